//! The options of a check, and the search for a counterexample.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use firth_interpreter::{Library, Probe};
use firth_irgraph::{Declarations, Graph, Program, Target};
use firth_transform::{Level, Pass, Pipeline, Registry};

use super::invariants::Subject;
use super::passes::transformed;
use super::sample::Sample;
use super::trial::Trial;
use super::validation::Validation;
use super::violation::Violation;
use super::{Counterexample, Failure, Inputs, Summary, facts};
use crate::generate::Features;
use crate::inputs::Supply;

const RUNS_FOR_EACH_CASE: usize = 12;
/// By default, a change must be executed in one program for each so many `cases`.
const CASES_FOR_EACH_CHANGE: u64 = 8;
/// A check gives up after so many programs in a row in which no change is executed. A pass that fires on one program
/// in 200 gets its 32 changes 999 times in 1,000.
const PATIENCE: u64 = 2048;

/// Tests one program.
type Examine<'a> = &'a dyn Fn(&Subject, Trial) -> Result<Summary, Violation>;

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
    min_changed: Option<u64>,
    seed: u64,
    inputs: Inputs,
    features: Features,
    /// It takes the place of the features' own, whichever was given first.
    target: Option<Target>,
    first: Vec<Pass>,
    subject: Subject,
    validation: Option<firth_validate::Options>,
    folder: Option<PathBuf>,
}

impl Default for Check {
    fn default() -> Self {
        Self {
            cases: 256,
            min_changed: None,
            seed: 0,
            inputs: Inputs::default(),
            features: Features::default(),
            target: None,
            first: Vec::new(),
            subject: Subject::default(),
            validation: None,
            folder: None,
        }
    }
}

impl Check {
    /// Tests at least so many programs. The default is 256.
    pub fn cases(self, cases: u64) -> Self {
        Self { cases, ..self }
    }

    /// Draws programs until runs have executed the pass's changes in so many. The default is an eighth of the cases.
    pub fn min_changed(self, programs: u64) -> Self {
        Self { min_changed: Some(programs), ..self }
    }

    /// Requires that the pass changes no program, as one that only counts or reports does.
    pub fn expect_no_change(mut self) -> Self {
        self.subject.expects_no_change = true;
        self
    }

    /// Tests this program and variants of it, and those given earlier, in the place of generated ones.
    ///
    /// [`Inputs`] says how it is run.
    ///
    /// ```
    /// use firth_testkit::check::Check;
    /// use firth_transform::passes::Fold;
    ///
    /// let program = firth_irgraph::Program::from_text(
    ///     "third.fir",
    ///     "firth 1
    ///      function @third: fn(ptr) -> i32 {
    ///      block %entry
    ///        (memory %memory, value 0 %words: ptr) = Start
    ///        %distance: i32 = Mul i32 2, i32 4
    ///        %address: ptr = Offset %words, %distance
    ///        (memory %after, value 0 %word: i32) = Load(mode i32, align 4) %memory, %address
    ///        Return %after, %word
    ///      }",
    /// )?;
    /// assert!(Check::default().cases(20).program(program).pass(Fold)?.exercised > 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn program(mut self, program: Program) -> Self {
        self.inputs.programs.push(program);
        self
    }

    /// Tests the programs that this makes of each seed, in the place of generated ones.
    pub fn generator(mut self, generate: impl Fn(u64) -> Program + Send + Sync + 'static) -> Self {
        self.inputs.generator = Some(Arc::new(move |seed| Ok(generate(seed))));
        self
    }

    /// Runs the programs with this library. The calls of its functions are compared, but for those of the C library.
    pub fn library(mut self, library: Library) -> Self {
        self.inputs.library = library;
        self
    }

    /// Takes a run of an input for void after so many steps. The default is 200,000.
    pub fn max_steps(mut self, steps: u64) -> Self {
        self.inputs.max_steps = steps;
        self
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

    /// Also requires that the validator refutes none of the changes. The [`Summary`] tells how many it proved.
    pub fn validate(self, options: firth_validate::Options) -> Self {
        Self { validation: Some(options), ..self }
    }

    /// Writes a failure's dumps into this folder. The default is a new one among the temporary files.
    pub fn dump_to(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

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

impl fmt::Debug for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Check").field("cases", &self.cases).field("seed", &self.seed).finish_non_exhaustive()
    }
}
