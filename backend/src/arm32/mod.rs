//! The ARMv7-A target.

pub mod emit;
pub mod inst;
