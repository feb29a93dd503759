//! The validator as one more invariant.

use firth_irgraph::Program;
use firth_transform::{Pass, Pipeline};
use firth_validate::{Options, Validator, Verdict};

use super::summary::Summary;
use super::violation::{Invariant, Violation};

pub(super) struct Validation(Validator<'static>);

impl Validation {
    pub fn new(options: Options) -> Self {
        Self(Validator::new(options))
    }

    /// Shrinking asks only for refutations, and most of its candidates have none, so proofs would take all its time.
    pub fn for_shrinking(mut options: Options) -> Self {
        options.solver.clear();
        Self::new(options)
    }

    /// Judges each change that the passes make to the program, and counts the verdicts.
    pub fn judge(&self, passes: &[Pass], program: &Program, summary: &mut Summary) -> Result<(), Violation> {
        let pipeline: Pipeline = passes.iter().cloned().collect();
        let report = self.0.validate(program, &pipeline);
        let report = report.map_err(|failure| Violation::new(Invariant::Completes, failure))?;
        if let Some(record) = report.with(Verdict::Refuted).next() {
            let run: String = record.detail.lines().map(|line| format!("\n  {line}")).collect();
            let message = format!("the validator refutes the change to `{}`:{run}", record.function);
            return Err(Violation::new(Invariant::Validates, message));
        }
        summary.validated += report.records.len() as u64;
        summary.proved += report.with(Verdict::Proved).count() as u64;
        Ok(())
    }
}
