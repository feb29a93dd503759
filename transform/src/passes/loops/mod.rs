//! The passes that work on loops. Most are policies over the [mechanisms](crate::loops).
//!
//! All but rotation want a loop with one entry, which [`LoopNest`](crate::loops::LoopNest) provides, and do best after rotation and
//! `dead-code`. They leave constants to fold and blocks to merge.

mod hoist;
mod mark_backedges;
mod peel;
mod remove;
mod rotate;
mod strength;
mod unroll;
mod unswitch;
mod widen;

use firth_analysis::Heat;

pub(super) use self::hoist::HoistAccesses;
pub(super) use self::mark_backedges::MarkBackedges;
pub(super) use self::peel::PeelLoops;
pub(super) use self::remove::{DeadLoops, ReplaceLoops};
pub(super) use self::rotate::RotateLoops;
pub(super) use self::strength::ReduceStrength;
pub(super) use self::unroll::UnrollAtRunTime;
pub use self::unroll::UnrollLoops;
pub(super) use self::unswitch::UnswitchLoops;
pub(super) use self::widen::WidenCounters;
use crate::loops::Loop;

/// A limit on the growth of a loop, as a profile changes it. Only a hot loop is then worth any, and it is worth more.
fn allowance(body: &Loop, limit: u32, hot_factor: u32) -> u32 {
    match body.heat() {
        None => limit,
        Some(Heat::Hot) => limit.saturating_mul(hot_factor),
        Some(Heat::Warm | Heat::Cold) => 0,
    }
}
