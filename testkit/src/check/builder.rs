//! The options of a check.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use firth_interpreter::Library;
use firth_irgraph::{Program, Target};
use firth_transform::Pass;

use super::Inputs;
use super::invariants::Subject;
use crate::generate::Features;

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
    pub(super) cases: u64,
    pub(super) min_changed: Option<u64>,
    pub(super) seed: u64,
    pub(super) inputs: Inputs,
    pub(super) features: Features,
    /// It takes the place of the features' own, whichever was given first.
    pub(super) target: Option<Target>,
    pub(super) first: Vec<Pass>,
    pub(super) subject: Subject,
    pub(super) validation: Option<firth_validate::Options>,
    pub(super) folder: Option<PathBuf>,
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

    /// Also requires that the validator refutes none of the changes. The [`Summary`](super::Summary) tells how many it proved.
    pub fn validate(self, options: firth_validate::Options) -> Self {
        Self { validation: Some(options), ..self }
    }

    /// Writes a failure's dumps into this folder. The default is a new one among the temporary files.
    pub fn dump_to(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }
}

impl fmt::Debug for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Check").field("cases", &self.cases).field("seed", &self.seed).finish_non_exhaustive()
    }
}
