//! The language of Firth's rewrite rules: its reader, its encoding for a solver, and a generator of matchers.
//!
//! This crate is a part of `firth-transform`, which needs it both to build and to run. It knows nothing of
//! graphs, so that they are not compiled twice. Its interface may change in any release: use
//! `firth_transform::rules`.

#![allow(
    clippy::exhaustive_enums,
    clippy::exhaustive_structs,
    reason = "the crate is internal, and has no stable interface"
)]

mod check;
mod definition;
mod generate;
mod operator;
mod orders;
mod parse;
mod rule;
mod scan;
pub mod smt;
mod sorts;
mod widths;

use std::ops::Range;

pub use definition::{Definition, Instruction, Signature};
pub use generate::generate;
pub use operator::{FLOAT_RELATIONS, Operator, RELATIONS};
pub use parse::{File, parse};
pub use rule::{Kind, MAX_OPEN_SORTS, MAX_OPERANDS, Rule, Sort, Term, TermId, fits};
pub use widths::Widths;

/// The newest version of the language. Every version up to it is read.
///
/// Any addition to the language raises it, and brings a new sample under `transform/tests/formats`. A file keeps
/// the meaning that it had in its own version.
pub const VERSION: u32 = 2;

/// What is wrong with a file of rules.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The bytes of the text that are to blame.
    pub span: Range<usize>,
    /// What is wrong with them.
    pub cause: String,
}

type Result<T> = std::result::Result<T, Error>;

fn refuse<T>(span: &Range<usize>, cause: impl Into<String>) -> Result<T> {
    Err(Error { span: span.clone(), cause: cause.into() })
}
