//! The ARMv7-A target: A32 instructions, VFPv3-D16, and position-independent code for hard-float Linux.

mod abi;
mod code;
pub(crate) mod cpu;
mod dump;
pub(crate) mod emit;
mod finish;
mod inst;
mod prepare;
mod registers;
mod select;

pub(crate) use self::code::Selected;
pub(crate) use self::finish::finish;
pub(crate) use self::prepare::preparations;
pub(crate) use self::select::select;
