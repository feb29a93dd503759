//! The options of a check, and the search for a counterexample.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use firth_irgraph::{Declarations, Graph, Program, Target};
use firth_transform::{Level, Pass, Pipeline, Registry};

use super::invariants::Subject;
use super::passes::transformed;
use super::sample::Sample;
use super::trial::Trial;
use super::violation::Violation;
use super::{Counterexample, Summary, facts};
use crate::generate::Features;
use firth_interpreter::Probe;

const RUNS_FOR_EACH_CASE: usize = 12;

/// Why a check failed. `Debug` prints the same as `Display`, so that `unwrap` tells the whole story.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// An invariant is broken.
    #[error("{0}")]
    Broken(Box<Counterexample>),
    /// Too few runs were defined for the check to mean anything.
    #[error("the check shows nothing: {} of its {} runs were void", .0.void_runs, .0.runs)]
    Vacuous(Summary),
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The options of a property test. Within one release, the same options always test the same programs.
///
/// ```
/// use firth_testkit::check::Check;
/// use firth_transform::passes::{DeadCode, Fold};
///
/// let summary = Check::default().cases(20).after(Fold).no_growth().pass(DeadCode).unwrap();
/// assert!(summary.changes["dead-code"] > 0);
/// ```
#[derive(Clone)]
#[must_use]
pub struct Check {
    cases: u64,
    seed: u64,
    features: Features,
    /// It takes the place of the features' own, whichever was given first.
    target: Option<Target>,
    first: Vec<Pass>,
    subject: Subject,
    folder: Option<PathBuf>,
}

impl Default for Check {
    fn default() -> Self {
        let (features, subject) = (Features::default(), Subject::default());
        Self { cases: 256, seed: 0, features, target: None, first: Vec::new(), subject, folder: None }
    }
}

impl Check {
    /// Tests so many programs. The default is 256.
    pub fn cases(self, cases: u64) -> Self {
        Self { cases, ..self }
    }

    /// Begins with the program of this seed, and counts up. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Generates only programs with these features.
    pub fn features(self, features: Features) -> Self {
        Self { features, ..self }
    }

    /// Generates programs for this target. The default is that of the features, which is 32-bit ARM.
    pub fn target(self, target: Target) -> Self {
        Self { target: Some(target), ..self }
    }

    /// Runs a pass on each program first, after any given earlier.
    pub fn after(mut self, pass: impl Into<Pass>) -> Self {
        self.first.push(pass.into());
        self
    }

    /// Also requires that a second run of the pass changes nothing.
    pub fn idempotent(mut self) -> Self {
        self.subject.idempotent = true;
        self
    }

    /// Also requires that the output executes no more nodes than the input.
    pub fn no_growth(mut self) -> Self {
        self.subject.no_growth = true;
        self
    }

    /// Also requires this of the programs before and after the pass.
    pub fn predicate(mut self, holds: impl Fn(&Program, &Program) -> bool + Send + Sync + 'static) -> Self {
        self.subject.predicate = Some(Arc::new(holds));
        self
    }

    /// Writes a failure's dumps into this folder. The default is a new one among the temporary files.
    pub fn dump_to(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// Tests a pass, which consults any oracle that was given to [`after`](Self::after). An oracle itself is tested by
    /// what the passes of -O2 do with its answers.
    pub fn pass(&self, pass: impl Into<Pass>) -> Result<Summary, Failure> {
        let mut passes: Vec<Pass> = self.first.iter().filter(|it| it.oracle().is_some()).cloned().collect();
        let position = passes.len();
        passes.push(pass.into());
        if passes[position].oracle().is_some() {
            passes.extend_from_slice(Pipeline::for_level(Level::O2, &Registry::default()).passes());
        }
        let subject = Subject { passes, audited: Some(position), ..self.subject.clone() };
        self.search(&subject, Subject::examine)
    }

    /// Tests an analysis, as [`check_fact`](super::check_fact) does.
    pub fn fact<A>(
        &self,
        analyse: impl Fn(&Declarations, &Graph) -> A,
        holds: impl Fn(&A, &Probe) -> bool,
    ) -> Result<Summary, Failure> {
        self.search(&Subject::default(), |_, trial| facts::examine(trial, &analyse, &holds))
    }

    fn search(
        &self,
        subject: &Subject,
        examine: impl Fn(&Subject, Trial) -> Result<Summary, Violation>,
    ) -> Result<Summary, Failure> {
        let mut features = self.features.clone();
        features.target = self.target.unwrap_or(features.target);
        let mut summary = Summary::default();
        for seed in (0..self.cases).map(|index| self.seed.wrapping_add(index)) {
            let subject = Subject { shuffle: seed, ..subject.clone() };
            let test = |trial: Trial| {
                examine(&subject, Trial { program: &transformed(&self.first, trial.program, None)?, ..trial })
            };
            let sample = Sample::new(seed, &features, RUNS_FOR_EACH_CASE);
            match test(sample.trial()) {
                Ok(more) => summary.absorb(more),
                Err(violation) => {
                    let fails = |trial: Trial| test(trial).err();
                    let (sample, violation) = sample.shrink(&features, violation, fails);
                    let (program, violation) = sample.trial().minimise(violation, fails);
                    let input = transformed(&self.first, &program, None).unwrap_or(program);
                    let found = Counterexample::new(seed, &subject, input, &sample.entry, violation);
                    return Err(self.saved(found));
                }
            }
        }
        if summary.is_vacuous() { Err(Failure::Vacuous(summary)) } else { Ok(summary) }
    }

    fn saved(&self, mut counterexample: Counterexample) -> Failure {
        let temporary = || Ok(tempfile::Builder::new().prefix("firth-check-").tempdir()?.keep());
        counterexample.save(self.folder.clone().map_or_else(temporary, Ok));
        Failure::Broken(counterexample.into())
    }
}

impl fmt::Debug for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Check").field("cases", &self.cases).field("seed", &self.seed).finish_non_exhaustive()
    }
}
