//! The one driver that runs every pass.
//!
//! Consecutive graph passes form a stage, in which each function, or each [`Batch`] of small ones, is one task on the
//! current rayon pool. If a pass of the stage wants callees, the functions go in waves: a function's wave is the one
//! after the last of its callees', apart from those at which a cycle of calls is cut. A task sees the earlier waves and
//! nothing else, so the result does not depend on the threads.
//!
//! *Fuel* is the number of optional changes that are still allowed, like LLVM's `-opt-bisect-limit` but counted by
//! change and not by pass. It is one count for the whole run, so with a limit the tasks run one after another, in a
//! fixed order.

mod batch;
mod bisect;
mod fault;
mod observer;
mod report;
mod runner;
mod waves;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use firth_analysis::{Advice, Oracle, Oracles, verify};
use firth_irgraph::{Declarations, Entity, Graph, Program};
use rustc_hash::FxHashMap;

pub use self::batch::Batch;
pub use self::bisect::bisect_by_fuel;
use self::fault::{Fault, catching_panics};
pub use self::observer::{Observer, Outcome};
pub use self::report::Report;
pub use self::runner::FunctionRunner;
use self::waves::bottom_up_waves;
use crate::inlining::Finished;
use crate::{Failure, FailureKind, GraphPass, Pass, Pipeline, ProgramContext, ProgramPass};

/// The name under which the oracles' study of a program is timed and blamed.
const STUDY_PHASE: &str = "oracles";

/// How a [`Driver`] runs passes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DriverOptions {
    /// Verify the input, and what each pass leaves.
    pub verify_each: bool,
    /// How many optional changes a run of a pipeline may make. Bisecting on it finds the first wrong one.
    pub fuel: Option<u64>,
    /// Add up the time that each pass takes, for the [`Report`].
    pub timing: bool,
    /// Add up each pass's counters, for the [`Report`].
    pub statistics: bool,
}

/// Runs passes, and gives each one timing, counters, verification, fuel and located failures.
///
/// ```
/// use firth_irgraph::Program;
/// use firth_transform::{Driver, DriverOptions, Pipeline, Registry};
///
/// let mut program = Program::from_text(
///     "example.fir",
///     "firth 1
///      function @three: fn() -> i32 {
///      block %entry
///        (memory %memory) = Start
///        %sum: i32 = Add i32 1, i32 2
///        Return %memory, %sum
///      }",
/// )?;
/// let mut options = DriverOptions::default();
/// (options.verify_each, options.statistics) = (true, true);
/// let driver = Driver::new(options);
/// driver.run(&Pipeline::parse("fold,dead-code", &Registry::default())?, &mut program)?;
/// assert!(!program.to_text().contains("Add"));
/// assert!(driver.report().counters().any(|(pass, _counter, sum)| pass == "fold" && sum > 0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// A driver and its clones add to one [`Report`].
#[derive(Clone, Default)]
pub struct Driver<'a> {
    options: DriverOptions,
    observers: Vec<&'a dyn Observer>,
    oracles: Oracles,
    /// What the oracles have found out about the program that is being worked on.
    advice: Advice,
    report: Arc<Mutex<Report>>,
}

impl<'a> Driver<'a> {
    /// A driver with no observer.
    pub fn new(options: DriverOptions) -> Self {
        Self { options, ..Self::default() }
    }

    /// The same driver, telling one more observer of every pass and phase.
    #[must_use]
    pub fn with_observer(mut self, observer: &'a dyn Observer) -> Self {
        self.observers.push(observer);
        self
    }

    /// The same driver, consulting one more oracle.
    #[must_use]
    pub fn with_oracle(mut self, oracle: Oracle) -> Self {
        self.oracles.push(oracle);
        self
    }

    /// A driver that also consults the oracles that a pipeline names. [`run`](Self::run) sees to that by itself, so
    /// this is for what comes after the pipeline, such as a back end.
    #[must_use]
    pub fn with_oracles_of(&self, pipeline: &Pipeline) -> Self {
        pipeline.passes().iter().filter_map(Pass::oracle).cloned().fold(self.clone(), Self::with_oracle)
    }

    /// A driver whose oracles have studied the program as it is now, so that its [runners](Self::runner) can consult
    /// them. [`run`](Self::run) sees to that by itself.
    pub fn advised_on(&self, program: &Program) -> Result<Self, Failure> {
        let mut driver = self.clone();
        if !self.oracles.is_empty() {
            let began = Instant::now();
            let advice = catching_panics(|| Ok(self.oracles.study(program)));
            driver.advice = advice.map_err(|fault| fault.blame(STUDY_PHASE, program, None))?;
            self.lock_report().record(&self.options, STUDY_PHASE, began.elapsed(), &[]);
        }
        Ok(driver)
    }

    /// How it runs passes.
    pub fn options(&self) -> &DriverOptions {
        &self.options
    }

    /// The times and counters of all that it has run, its dropped [`FunctionRunner`]s included.
    pub fn report(&self) -> Report {
        self.lock_report().clone()
    }

    fn lock_report(&self) -> MutexGuard<'_, Report> {
        self.report.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A runner for one function, for callers with a parallel loop of their own. It has no limit on fuel, and
    /// consults oracles only if the driver has been [advised](Self::advised_on).
    pub fn runner<'r>(&'r self, declarations: &'r Declarations, function: Entity) -> FunctionRunner<'r> {
        FunctionRunner::new(self, declarations, function)
    }

    /// Runs a pipeline. After a failure the program has all its graphs, but the failed one may be invalid.
    pub fn run(&self, pipeline: &Pipeline, program: &mut Program) -> Result<(), Failure> {
        if let Some(first) = pipeline.passes().first() {
            self.verify_all(first.name(), program, FailureKind::InvalidInput)?;
        }
        let mut fuel = self.options.fuel;
        let unadvised = self.with_oracles_of(pipeline);
        for stage in pipeline.passes().chunk_by(|a, b| a.as_graph().is_some() && b.as_graph().is_some()) {
            let driver = unadvised.advised_on(program)?;
            if let [Pass::Program(pass)] = stage {
                driver.run_program_pass(&**pass, program, &mut fuel)?;
            } else {
                let passes: Vec<&dyn GraphPass> = stage.iter().filter_map(Pass::as_graph).collect();
                driver.run_stage(&passes, program, &mut fuel)?;
            }
        }
        Ok(())
    }

    fn verify(&self, declarations: &Declarations, graph: &Graph, kind: FailureKind) -> Result<(), Fault> {
        if !self.options.verify_each {
            return Ok(());
        }
        verify(declarations, graph).map_err(|error| Fault { kind, message: error.to_string() })
    }

    fn verify_all(&self, pass: &str, program: &Program, kind: FailureKind) -> Result<(), Failure> {
        program.graphs().iter().try_for_each(|graph| {
            catching_panics(|| self.verify(program, graph, kind))
                .map_err(|fault| fault.blame(pass, program, Some(graph.function())))
        })
    }

    fn run_program_pass(
        &self,
        pass: &dyn ProgramPass,
        program: &mut Program,
        fuel: &mut Option<u64>,
    ) -> Result<(), Failure> {
        let control_edits: FxHashMap<Entity, u64> =
            program.graphs().iter().map(|graph| (graph.function(), graph.stamp().control)).collect();
        let mut context = ProgramContext { advice: self.advice.clone(), ..ProgramContext::default() };
        let began = Instant::now();
        context.meter.fuel = *fuel;
        let result = catching_panics(|| {
            let changed =
                pass.run(program, &mut context).map_err(|error| Fault::of_error(program, &error))?;
            let (_, graphs) = program.split_mut();
            for graph in graphs.iter_mut() {
                // Only an edit of control flow can make or break an endless loop.
                if control_edits.get(&graph.function()) != Some(&graph.stamp().control) {
                    graph.update_keep_alives();
                }
            }
            Ok(changed)
        });
        let changed = result.map_err(|fault| fault.blame(pass.name(), program, None))?;
        let outcome = Outcome { changed, time: began.elapsed() };
        *fuel = context.meter.fuel;
        self.lock_report().record(&self.options, pass.name(), outcome.time, &context.meter.counters);
        for observer in &self.observers {
            observer.after_program_pass(pass.name(), program, outcome);
        }
        self.verify_all(pass.name(), program, FailureKind::InvalidOutput)
    }

    fn run_stage(
        &self,
        passes: &[&dyn GraphPass],
        program: &mut Program,
        fuel: &mut Option<u64>,
    ) -> Result<(), Failure> {
        let waves = if passes.iter().any(|pass| pass.wants_callees()) {
            bottom_up_waves(program)
        } else {
            vec![program.graphs().iter().map(Graph::function).collect()]
        };
        let (declarations, graphs) = program.split_mut();
        let mut finished = Finished::default();
        let mut result = Ok(());
        // After a failure the remaining waves are only moved, so that the program keeps all its graphs.
        for wave in waves {
            let mut tasks: Vec<Graph> =
                wave.into_iter().filter_map(|function| graphs.remove(function)).collect();
            if result.is_ok() {
                result = self.run_wave(passes, declarations, &finished, &mut tasks, fuel);
            }
            for graph in tasks {
                finished.insert(graph);
            }
        }
        *graphs = finished.into_graphs();
        result
    }

    fn run_wave(
        &self,
        passes: &[&dyn GraphPass],
        declarations: &Declarations,
        finished: &Finished,
        graphs: &mut [Graph],
        fuel: &mut Option<u64>,
    ) -> Result<(), Failure> {
        if fuel.is_some() {
            for graph in graphs {
                self.runner(declarations, graph.function()).run_on_fuel(passes, graph, finished, fuel)?;
            }
            return Ok(());
        }
        let done = self.in_batches(declarations, graphs.iter_mut().collect(), |mut batch| {
            for &pass in passes {
                batch.edit(|graph, runner| runner.run_in_stage(pass, graph, finished));
            }
            batch
        });
        done.map(drop)
    }
}

impl fmt::Debug for Driver<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Driver").field("options", &self.options).finish_non_exhaustive()
    }
}
