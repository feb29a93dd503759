//! The passes that work on loops.
//!
//! All but rotation want a loop with one entry, which [`nest::Nest`] provides, and do best after rotation and
//! `dead-code`. They leave constants to fold and blocks to merge.

mod body;
mod copies;
mod formulas;
mod hoist;
mod mark_backedges;
mod nest;
mod peel;
mod remove;
mod rotate;
mod strength;
mod unroll;
mod unswitch;

pub(super) use self::hoist::HoistAccesses;
pub(super) use self::mark_backedges::MarkBackedges;
pub(super) use self::peel::PeelLoops;
pub(super) use self::remove::{DeadLoops, ReplaceLoops};
pub(super) use self::rotate::RotateLoops;
pub(super) use self::strength::ReduceStrength;
pub use self::unroll::UnrollLoops;
pub(super) use self::unswitch::UnswitchLoops;
