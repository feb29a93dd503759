//! An interpreter for Firth graphs, and property tests for passes.

pub mod check;
pub mod fuzz;
pub mod generate;
pub mod interpreter;
mod libc;
pub mod reduce;

pub use proptest;
