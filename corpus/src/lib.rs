//! Programs in C and C++, and the outside tools that build, run and measure them.
//!
//! A [`Toolchain`] finds and runs clang, the linker and QEMU for one target. A [`Program`] is Firth's own, or gets
//! its sources from the crate that packages it. Clang turns each [`Source`] into LLVM IR, and the cross gcc makes reference builds.
//! Whatever does not depend on Firth is kept in a [`Cache`].
//!
//! This crate serves the command line, the fuzzer, and Firth's tests and papers. Its interface may change in any
//! release.

#![allow(clippy::exhaustive_enums, clippy::exhaustive_structs, reason = "only Firth's own crates use it")]

mod bitcode;
mod cache;
mod counter;
mod objects;
mod process;
mod programs;
mod source;
mod toolchain;

pub use bitcode::is_bitcode;
pub use cache::Cache;
pub use counter::{Counted, run_counted};
pub use objects::code_bytes;
pub use process::{Cost, Ended, Error, PATIENCE, Result, finish, measure, output, output_for};
pub use programs::Program;
pub use source::{IrKind, Source};
pub use toolchain::Toolchain;
