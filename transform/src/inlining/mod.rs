//! Inlining, as a mechanism for your own policies.
//!
//! There are three ways in, of which each is made of the next.
//!
//! | To | Use |
//! |---|---|
//! | Decide which calls are inlined | An [`Inliner`], which shows your policy each [`Candidate`] |
//! | Inline one call of a program | [`inline_call`] |
//! | Inline within a pass of your own | [`InlinableCall`], which checks first and edits afterwards |
//!
//! The mechanism never asks whether inlining pays. Where it would be wrong, it says why with a [`Declined`].
//!
//! ```text
//! caller                     callee(%x)                caller afterwards
//!   A                          if %x < 0                 A
//!   %r = Call callee, %a         Return 0                if %a < 0  goto rest
//!   B(%r)                      Return %x                 goto rest
//!                                                      rest:
//!                                                        %r = Phi 0, %a
//!                                                        B(%r)
//! ```
//!
//! The callee's `Slot`s, which are LLVM's static `alloca`s, are copied to the caller's start block. So a call in a loop
//! uses the same ones in each iteration.
//!
//! A `FrameAddress` or a `ReturnAddress` is copied like any other node, and so comes to mean the caller's. That is
//! what C programs expect of an always-inline function.

mod attributes;
mod call;
mod callee;
mod candidate;
mod estimate;
mod exceptions;
mod finished;
mod inliner;
mod reached;
mod selectors;
mod splice;

pub use self::call::{Declined, InlinableCall, inline_call};
pub use self::callee::Callee;
pub use self::candidate::Candidate;
pub(crate) use self::finished::Finished;
pub use self::inliner::Inliner;
