//! The ranges of values, refined by the branches that lead to a place. LLVM's counterpart is lazy value info.
//!
//! There is one engine, in two halves. [`implications`] works backwards from a branch: the true edge of
//! `x + 1 <u 10` implies that the comparison is 1, that `x + 1` is in `0..=9`, and that `x` is in `-1..=8`.
//! [`query`] works forwards from those facts: it combines what is recorded for a node with what follows from the
//! ranges of its operands, to a fixed depth. Nothing iterates to a fixed point.
//!
//! A fact holds wherever its edge dominates. No path from the edge can compute one of those values again and get
//! there without taking the edge once more.
//!
//! The facts are kept in one of two ways. [`ValueRanges`] records those of the whole function in one walk, which suits
//! a pass that asks about every block. [`EdgeFacts`] gathers only those of the nearest branches before one edge, which
//! suits a pass that asks about few. What oracles say joins the facts of both, from [`advised`].

mod advised;
mod edge_facts;
mod implications;
mod non_null;
mod orders;
mod query;
mod range;
mod scoped;
mod transfer;
mod value_ranges;

pub use self::advised::AdvisedRanges;
pub use self::edge_facts::EdgeFacts;
pub use self::non_null::NonNull;
pub use self::range::Range;
pub use self::value_ranges::ValueRanges;
