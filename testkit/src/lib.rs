//! An interpreter for Firth graphs, and property tests for passes.

pub mod interpreter;
pub mod reduce;
