//! What is to be measured, and running all of it.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU32;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};

use firth_irgraph::Program;
use firth_transform::DriverOptions;

use crate::error::{Cause, cause};
use crate::timing::Race;
use crate::trial::{Outcome, Trial};
use crate::{Error, Results, Variant};

const DEFAULT_RUNS: NonZeroU32 = NonZeroU32::new(10).unwrap();

/// A variant that has been measured on a program. It displays as their names.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Step<'a> {
    /// The name of the program.
    pub program: &'a str,
    /// The name of the variant.
    pub variant: &'a str,
}

impl fmt::Display for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}", self.program, self.variant)
    }
}

/// Programs, and the variants to compare on them.
///
/// ```
/// use firth_irgraph::Program;
/// use firth_measure::{Experiment, Metric, Variant};
/// use firth_transform::{Pipeline, Registry};
///
/// let text = "firth 1
///     function @main: fn() -> i32 {
///     block %entry
///       (memory %memory) = Start
///       %zero: i32 = Sub i32 7, i32 7
///       Return %memory, %zero
///     }";
/// let mut experiment = Experiment::new(Variant::new("as it is", Pipeline::default()));
/// experiment.variants.push(Variant::new("folded", Pipeline::parse("fold", &Registry::default())?));
/// experiment.programs.push(("zero".into(), Program::from_text("zero.fir", text)?));
/// let results = experiment.run(|_| {})?;
/// assert!(results.mean_ratio(Metric::NodesExecuted, "folded").is_some_and(|ratio| ratio < 1.0));
/// println!("{}", results.summary());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Experiment {
    /// Each with its name. A program is run from `main`, without input.
    pub programs: Vec<(String, Program)>,
    /// The LLVM IR that a program was read from, by the program's name, with a text for each module.
    ///
    /// A variant that has [LLVM's passes](Variant::llvm) and none of Firth's starts from these, as they have flags
    /// such as `nsw` that Firth's graphs lack. Without them, it starts from the export of the program.
    pub llvm_modules: BTreeMap<String, Vec<String>>,
    /// The first is the baseline.
    pub variants: Vec<Variant>,
    /// What each program gets after its name.
    pub arguments: Vec<String>,
    /// Whether to count nodes in the interpreter. The default is on.
    pub interpret: bool,
    /// The interpreter gives up on a baseline after so many nodes. The default is no limit.
    pub max_steps: u64,
    /// The passes of which to find out how many changes the run executes, by their own names. The interpreter runs each
    /// variant once more for each run of one. Limited fuel would start afresh at each, so it is refused with these.
    pub coverage: Vec<String>,
    /// Whether to count instructions under QEMU, which needs that and a cross gcc. The default is off.
    pub arm: bool,
    /// Whether to time the programs on this machine, for which they must be. Clang links them. The default is off.
    pub native: bool,
    /// Whether LLVM generates all code, as it does for a target that Firth has no back end for. A variant of LLVM's then
    /// differs from the others only in its passes. The default is off.
    pub llvm_back_end: bool,
    /// How often each variant is timed on this machine. The default is ten times.
    pub runs: NonZeroU32,
    /// How often to compile. The shortest time counts. The default is once.
    pub repeats: NonZeroU32,
    /// How the passes are run.
    pub driver: DriverOptions,
    /// Whatever else it takes to repeat the experiment, such as a command line. It is saved with the results.
    pub command: String,
}

impl Experiment {
    /// An experiment with this baseline, and no programs yet.
    pub fn new(baseline: Variant) -> Self {
        Self {
            programs: Vec::new(),
            llvm_modules: BTreeMap::new(),
            variants: vec![baseline],
            arguments: Vec::new(),
            interpret: true,
            max_steps: u64::MAX,
            coverage: Vec::new(),
            arm: false,
            native: false,
            llvm_back_end: false,
            runs: DEFAULT_RUNS,
            repeats: NonZeroU32::MIN,
            driver: DriverOptions::default(),
            command: String::new(),
        }
    }

    /// Runs each variant on each program, as many at once as the current rayon pool has threads, and tells
    /// `progress` of each that is done. Times on this machine are taken after all else, one run at a time. Panics if
    /// there is no variant.
    pub fn run(&self, progress: impl Fn(Step) + Sync) -> Result<Results, Error> {
        let count = self.programs.len();
        let executables = tempfile::tempdir();
        let report = |program: usize, variant: usize| {
            progress(Step { program: &self.programs[program].0, variant: &self.variants[variant].name });
        };
        let run = |program: usize, variant: usize, baseline: Option<&Outcome>| {
            let failed = |cause| self.error(program, variant, cause);
            let folder = executables.as_ref().map_err(|error| failed(cause(error)))?;
            let trial = Trial {
                experiment: self,
                name: &self.programs[program].0,
                program: &self.programs[program].1,
                variant: &self.variants[variant],
                baseline,
                // A path is on the program's stack, where one of another length would shift all the rest.
                executable: folder.path().join(format!("{:08}", variant * count + program)),
            };
            let outcome = trial.run().map_err(failed)?;
            if outcome.executable.is_none() {
                report(program, variant);
            }
            Ok(outcome)
        };
        let mut outcomes = in_parallel(count, |program| run(program, 0, None))?;
        let others = in_parallel(count * (self.variants.len() - 1), |task| {
            run(task % count, task / count + 1, Some(&outcomes[task % count]))
        })?;
        outcomes.extend(others);
        for program in 0..count {
            if outcomes[program].executable.is_some() {
                self.time(program, outcomes.iter_mut().skip(program).step_by(count).collect())?;
                (0..self.variants.len()).for_each(|variant| report(program, variant));
            }
        }
        Ok(Results::new(self, &outcomes))
    }

    /// Times the variants of one program, each of which has one of these outcomes.
    fn time(&self, program: usize, outcomes: Vec<&mut Outcome>) -> Result<(), Error> {
        let race = Race {
            executables: outcomes.iter().filter_map(|outcome| outcome.executable.as_deref()).collect(),
            command_line: self.command_line_of(&self.programs[program].0),
            rounds: self.runs.get(),
        };
        let times = race.run().map_err(|(variant, cause)| self.error(program, variant, cause))?;
        for (outcome, times) in outcomes.into_iter().zip(times) {
            outcome.times = Some(times);
        }
        Ok(())
    }

    fn error(&self, program: usize, variant: usize, cause: Cause) -> Error {
        Error {
            program: self.programs[program].0.clone(),
            variant: self.variants[variant].name.clone(),
            cause,
        }
    }

    /// A program's name, and its arguments.
    pub(crate) fn command_line_of(&self, name: &str) -> Vec<String> {
        [name.to_owned()].into_iter().chain(self.arguments.iter().cloned()).collect()
    }

    /// The LLVM IR that this variant starts from, if that is what the program was read from.
    pub(crate) fn original_modules(&self, program: &str, variant: &Variant) -> Option<&[String]> {
        let is_llvm_alone = variant.llvm.is_some() && variant.pipeline.passes().is_empty();
        self.llvm_modules.get(program).filter(|_| is_llvm_alone).map(Vec::as_slice)
    }
}

/// Gives each task a pool of one thread, so that the time of that thread is all of the task's. None begins after
/// one has failed.
fn in_parallel<T: Send>(
    count: usize,
    task: impl Fn(usize) -> Result<T, Error> + Sync,
) -> Result<Vec<T>, Error> {
    let next = AtomicUsize::new(0);
    let work = || {
        let claim = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < count);
        let alone =
            rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("one more thread can start");
        let run = |index| {
            (index, alone.install(|| task(index)).inspect_err(|_| next.store(count, Ordering::Relaxed)))
        };
        std::iter::from_fn(claim).map(run).collect::<Vec<_>>()
    };
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..rayon::current_num_threads()).map(|_| scope.spawn(work)).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|panic| resume_unwind(panic)))
            .collect()
    });
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
