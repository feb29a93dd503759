//! The program and the arguments that a seed stands for.

use std::sync::Arc;

use firth_irgraph::Program;

use super::arguments::{self, Arguments};
use super::trial::{Setting, Trial};
use super::violation::Violation;
use crate::generate::{Case, Features};

pub(crate) struct Sample {
    pub seed: u64,
    pub program: Program,
    pub entry: String,
    arguments: Vec<Arguments>,
    setting: Arc<Setting>,
}

impl Sample {
    pub fn new(Case { program, entry, .. }: Case, seed: u64, runs: usize, setting: Arc<Setting>) -> Self {
        let name = program.name(entry).to_string();
        // There is only one way to run a whole program.
        let arguments = if name == "main" {
            vec![Arguments::new()]
        } else {
            arguments::choose(&program, entry, seed, runs, setting.has_own_programs)
        };
        Self { seed, entry: name, program, arguments, setting }
    }

    pub fn trial(&self) -> Trial<'_> {
        Trial {
            program: &self.program,
            entry: &self.entry,
            arguments: &self.arguments,
            setting: &self.setting,
        }
    }

    /// The simplest sample that the generator's own shrinking finds to break the same invariant.
    pub fn shrink(
        self,
        features: &Features,
        violation: Violation,
        test: impl Fn(Trial) -> Option<Violation>,
    ) -> (Self, Violation) {
        let failing = |case: Case| {
            let sample = Self::new(case, self.seed, self.arguments.len(), self.setting.clone());
            let found = test(sample.trial()).filter(|found| found.invariant == violation.invariant)?;
            Some((sample, found))
        };
        let simplest = Case::shrink_seed(self.seed, features, |case| failing(case.clone()).is_some());
        failing(simplest).unwrap_or((self, violation))
    }
}
