//! The ways in which a check fails.

use std::fmt;

use super::{Counterexample, Summary};

const HOW_TO_GIVE_PROGRAMS: &str = "\
Give it programs on which it fires. They are varied and shrunk too:
    let program = firth::llvm::read(\"kernel.ll\", &text, &Default::default())?;
    Check::default().program(program).pass(my_pass)?;
`Check::generator` takes a generator of your own, and `Check::after` a pass that prepares each program.
If the pass is meant to change nothing, say so with `Check::expect_no_change`.";

/// Why a check failed. `Debug` prints the same as `Display`, so that `unwrap` tells the whole story.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// An invariant is broken.
    #[error("{0}")]
    Broken(Box<Counterexample>),
    /// Too few runs were defined for the check to mean anything.
    #[error("the check shows nothing: {} of its {} runs were void{}", .0.void_runs, .0.runs, first_cause(.0))]
    Vacuous(Summary),
    /// The pass changed too few programs, or too few runs executed its changes.
    #[error(
        "the check shows too little: the pass changed {} of {} programs, and runs executed the change in {}, \
         where {wanted} are wanted.\n{HOW_TO_GIVE_PROGRAMS}",
        summary.changed, summary.cases, summary.exercised
    )]
    #[non_exhaustive]
    TooFewChanges {
        /// What was tested.
        summary: Box<Summary>,
        /// In how many programs a change had to be executed.
        wanted: u64,
    },
    /// One of the user's programs is invalid or cannot be run, or the user's generator has failed.
    #[error("{0}")]
    BadInput(String),
}

fn first_cause(summary: &Summary) -> String {
    summary.first_void_cause().map(|cause| format!(". The first {cause}")).unwrap_or_default()
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
