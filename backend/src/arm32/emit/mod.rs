//! From finished instructions to ARM's part of a file.
//!
//! [`assemble`] turns one function into text or machine code, and needs no other, so functions can go through
//! it in parallel. [`write()`] hands the results to the [object writer](crate::object), together with what ARM adds
//! to ELF: relocations (`elf`), unwinding tables (`unwind`, `ehabi`) and build attributes (`attributes`).

mod attributes;
mod code;
mod ehabi;
mod elf;
mod function;
#[cfg(test)]
mod tests;
mod tracker;
mod unwind;

pub(crate) use code::{FrameNote, FunctionCode, Item};
pub(crate) use elf::write;
pub(crate) use function::{AssembledFunction, assemble, list};

pub(crate) use crate::code::{JumpTable, Origin};
