//! An interpreter for Firth graphs, and property tests for passes.

pub mod interpreter;
mod libc;
pub mod reduce;
