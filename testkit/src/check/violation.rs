//! The invariants by name, and the record of one that is broken.

use std::fmt;

use firth_irgraph::Scalar;

use super::arguments::Arguments;

/// What a pass or an analysis must keep to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Invariant {
    /// The pass neither panics nor returns an error.
    Completes,
    /// The verifier accepts its output.
    Verifies,
    /// Wherever the input's run is defined, the output does the same.
    Refines,
    /// The same input gives the same output.
    Deterministic,
    /// If it says that it changed nothing, it changed nothing.
    ReportsChanges,
    /// A second run changes nothing.
    Idempotent,
    /// The output executes no more nodes than the input.
    NoGrowth,
    /// The pass changes nothing.
    Unchanged,
    /// The validator refutes none of the changes.
    Validates,
    /// The user's predicate holds.
    Predicate,
    /// The user's fact holds.
    Fact,
    /// The back end, or LLVM from the export, compiles the program to code that does what the interpreter does.
    Compiles,
}

/// How an invariant was broken.
#[derive(Clone, Debug)]
pub(crate) struct Violation {
    pub invariant: Invariant,
    pub message: String,
    pub arguments: Option<Arguments>,
    /// What should have happened, and what did.
    pub outcomes: Option<[String; 2]>,
}

impl Violation {
    pub fn new(invariant: Invariant, message: impl fmt::Display) -> Self {
        Self { invariant, message: message.to_string(), arguments: None, outcomes: None }
    }

    pub fn on(self, arguments: &[Scalar], outcomes: Option<[String; 2]>) -> Self {
        Self { arguments: Some(arguments.into()), outcomes, ..self }
    }
}
