//! The search for a counterexample, which goes on until enough has been tested.

use firth_interpreter::Probe;
use firth_irgraph::{Declarations, Graph};
use firth_transform::{Level, Pass, Pipeline, Registry};

use super::invariants::Subject;
use super::passes::transformed;
use super::sample::Sample;
use super::trial::Trial;
use super::validation::Validation;
use super::violation::Violation;
use super::{Check, Counterexample, Failure, Summary, facts};
use crate::inputs::Supply;

const RUNS_FOR_EACH_CASE: usize = 12;
/// By default, a change must be executed in one program for each so many `cases`.
const CASES_FOR_EACH_CHANGE: u64 = 8;
/// A check gives up after so many programs in a row in which no change is executed. A pass that fires on one program
/// in 200 gets its 32 changes 999 times in 1,000.
const PATIENCE: u64 = 2048;

/// Tests one program.
type Examine<'a> = &'a dyn Fn(&Subject, Trial) -> Result<Summary, Violation>;

impl Check {
    /// Tests a pass, which consults any oracle that was given to [`after`](Self::after). An oracle itself is tested by
    /// what the passes of -O2 do with its answers, and its changes are those that they do not make without it.
    pub fn pass(&self, pass: impl Into<Pass>) -> Result<Summary, Failure> {
        let mut passes: Vec<Pass> = self.first.iter().filter(|it| it.oracle().is_some()).cloned().collect();
        let position = passes.len();
        passes.push(pass.into());
        let oracle = passes[position].oracle().map(|_| position);
        if oracle.is_some() {
            passes.extend_from_slice(Pipeline::for_level(Level::O2, &Registry::default()).passes());
        }
        let subject = Subject { passes, audited: Some(position), oracle, ..self.subject.clone() };
        let usual = if subject.expects_no_change { 0 } else { self.cases.div_ceil(CASES_FOR_EACH_CHANGE) };
        let wanted = self.min_changed.unwrap_or(usual);
        let Some(options) = &self.validation else {
            return self.search(&subject, wanted, &Subject::examine, &Subject::examine);
        };
        let examine = with_validation(Validation::new(options.clone()));
        let examine_candidate = with_validation(Validation::for_shrinking(options.clone()));
        self.search(&subject, wanted, &examine, &examine_candidate)
    }

    /// Tests an analysis, as [`check_fact`](super::check_fact) does.
    pub fn fact<A>(
        &self,
        analyse: impl Fn(&Declarations, &Graph) -> A,
        holds: impl Fn(&A, &Probe) -> bool,
    ) -> Result<Summary, Failure> {
        let examine = |_: &Subject, trial: Trial| facts::examine(trial, &analyse, &holds);
        self.search(&Subject::default(), 0, &examine, &examine)
    }

    /// Tests the cases, and then as many more as it takes to see the wanted number of changes executed.
    fn search(
        &self,
        subject: &Subject,
        wanted: u64,
        examine: Examine,
        examine_candidate: Examine,
    ) -> Result<Summary, Failure> {
        let mut features = self.features.clone();
        features.target = self.target.unwrap_or(features.target);
        let supply = Supply::new(&self.inputs, &features, RUNS_FOR_EACH_CASE).map_err(Failure::BadInput)?;
        let (mut summary, mut idle_cases) = (Summary::default(), 0);
        loop {
            let is_extra = summary.cases >= self.cases;
            if is_extra {
                if self.cases == 0 || (summary.runs > 0 && summary.is_vacuous()) {
                    return Err(Failure::Vacuous(summary));
                }
                if summary.exercised >= wanted {
                    return Ok(summary);
                }
                if idle_cases >= PATIENCE {
                    return Err(Failure::TooFewChanges { summary: summary.into(), wanted });
                }
            }

            let seed = self.seed.wrapping_add(summary.cases);
            let subject = Subject { shuffle: seed, skips_unchanged: is_extra, ..subject.clone() };
            let sample = supply.sample(seed).map_err(Failure::BadInput)?;
            match self.test(&subject, sample.trial(), examine) {
                Ok(more) => {
                    idle_cases = if more.exercised > 0 { 0 } else { idle_cases + 1 };
                    summary.absorb(more);
                }
                Err(violation) => {
                    return Err(self.explain(&supply, &subject, sample, violation, examine_candidate));
                }
            }
        }
    }

    fn test(&self, subject: &Subject, trial: Trial, examine: Examine) -> Result<Summary, Violation> {
        if self.first.is_empty() {
            return examine(subject, trial);
        }
        examine(subject, Trial { program: &transformed(&self.first, trial.program, None)?, ..trial })
    }

    /// Shrinks a failing sample, and saves it.
    fn explain(
        &self,
        supply: &Supply,
        subject: &Subject,
        sample: Sample,
        violation: Violation,
        examine: Examine,
    ) -> Failure {
        let fails = |trial: Trial| self.test(subject, trial, examine).err();
        let (sample, violation) = match supply.features() {
            Some(features) => sample.shrink(features, violation, fails),
            None => (sample, violation),
        };
        let (program, violation) = sample.trial().minimise(violation, fails);
        let input = transformed(&self.first, &program, None).unwrap_or(program);
        let mut counterexample = Counterexample::new(sample.seed, subject, input, sample.trial(), violation);
        let temporary = || Ok(tempfile::Builder::new().prefix("firth-check-").tempdir()?.keep());
        counterexample.save(self.folder.clone().map_or_else(temporary, Ok));
        Failure::Broken(counterexample.into())
    }
}

fn with_validation(validation: Validation) -> impl Fn(&Subject, Trial) -> Result<Summary, Violation> {
    move |subject, trial| {
        let mut summary = subject.examine(trial)?;
        if summary.changed > 0 {
            validation.judge(&subject.passes, trial.program, &mut summary)?;
        }
        Ok(summary)
    }
}
