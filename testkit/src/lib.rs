//! Property tests for passes and analyses.
//!
//! | To | Start from |
//! |---|---|
//! | Test a pass or an analysis | [`check::check_pass`], [`check::check_fact`] |
//! | Test a pipeline on many seeds | `fuzz::Campaign`, with the feature `fuzz` |
//! | Get random programs for a test of your own | [`generate::programs`] |
//! | Run a program | [`interpreter::Interpreter`] |
//! | Shrink a program | [`reduce::reduce`] |

pub mod check;
#[cfg(feature = "fuzz")]
pub mod fuzz;
pub mod generate;
mod inputs;
mod random;
pub mod reduce;

pub use firth_interpreter as interpreter;
pub use proptest;
