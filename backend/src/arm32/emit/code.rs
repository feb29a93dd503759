//! ARM's finished code, and what it tells of the frame.

use crate::arm32::code::A32;
use crate::arm32::inst::{Reg, RegList};

pub(crate) type FunctionCode = crate::code::FunctionCode<A32>;
pub(crate) type Item = crate::code::Item<A32>;

/// What the prologue's instruction before this note did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FrameNote {
    /// Pushed these registers.
    SaveCore(RegList),
    /// Pushed so many D registers, from `d<first>`.
    SaveFloat { first: u8, count: u8 },
    /// Lowered `sp` by so many bytes, a multiple of 4.
    Allocate(u32),
    /// Set the register to `sp + offset`. From here on `sp` may move without a note, unless more is saved.
    SetFramePointer { reg: Reg, offset: u32 },
}
