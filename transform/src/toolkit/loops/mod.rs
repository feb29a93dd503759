//! What the passes on loops are made of. `docs/loops.md` is the guide.
//!
//! A *mechanism* makes one change to one loop, or says why it [declines](Declined) and leaves the graph as it was. It
//! asks the context's [`permit`](crate::PassContext::permit) itself, and never judges whether the change pays. That is
//! for a *policy*, which [`for_each_loop`] or [`for_each_innermost_loop`] calls:
//!
//! ```
//! use firth_transform::Pass;
//! use firth_transform::loops::{MAX_BLOCKS, for_each_innermost_loop, unroll};
//!
//! Pass::from_fn("unroll-by-4", "Unrolls each loop of up to 10 instructions", |graph, context| {
//!     Ok(for_each_innermost_loop(graph, context, MAX_BLOCKS, |graph, context, body| {
//!         body.size_within(graph, 10)?;
//!         unroll(graph, context, body, 4)
//!     }))
//! });
//! ```
//!
//! A [`Loop`] describes the graph as it was, so it serves for one mechanism that copies blocks. Each mechanism leaves a
//! graph that verifies, with constants to fold and blocks to merge.

mod body;
mod carry;
mod copies;
mod counters;
mod declined;
mod exits;
pub(crate) mod formulas;
mod hoist;
mod nest;
mod promote;
mod unroll;
mod version;
mod visit;

pub use self::body::Loop;
pub(crate) use self::body::{Side, is_quiet};
pub use self::counters::{add_variable, count_down, iterations};
pub use self::declined::Declined;
pub use self::exits::close_exits;
pub use self::hoist::LoopMemory;
pub use self::nest::{LoopNest, MAX_BLOCKS};
pub(crate) use self::nest::{entries, join_edges};
pub use self::unroll::{peel, unroll, unroll_completely};
pub use self::version::{Version, unswitch, version};
pub use self::visit::{decide, for_each_innermost_loop, for_each_loop};
