//! Running passes and other phases on one function.

use std::fmt;
use std::time::{Duration, Instant};

use firth_analysis::{Analyses, BlockId, Cfg};
use firth_irgraph::{Declarations, Entity, Graph};

use super::fault::{Fault, catching_panics};
use super::{Driver, Outcome, Report};
use crate::inlining::Finished;
use crate::toolkit::attributes::may_optimise;
use crate::toolkit::branches::is_straight_line;
use crate::{Failure, FailureKind, GraphPass, PassContext, PassError};

/// Runs passes and phases on one function, on the calling thread, and keeps its analyses between them.
///
/// Its times and counters go to the [`Driver`]'s report when it is dropped.
///
/// ```
/// use firth_irgraph::Program;
/// use firth_transform::Driver;
/// use firth_transform::passes::Fold;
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
/// let (declarations, graphs) = program.split_mut();
/// let driver = Driver::default();
/// for graph in graphs.iter_mut() {
///     let mut runner = driver.runner(declarations, graph.function());
///     assert!(runner.run(&Fold, graph)?);
///     assert!(runner.phase("count", |_context| Ok(graph.node_count()))? > 0);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct FunctionRunner<'a> {
    driver: &'a Driver<'a>,
    function: Entity,
    may_optimise: bool,
    context: PassContext<'a>,
    report: Report,
    /// The time of the latest pass or phase.
    last_time: Duration,
}

impl<'a> FunctionRunner<'a> {
    pub(super) fn new(driver: &'a Driver<'a>, declarations: &'a Declarations, function: Entity) -> Self {
        let context = PassContext::new(declarations).with_advice(driver.advice.clone());
        let may_optimise = may_optimise(declarations, function);
        Self { driver, function, may_optimise, context, report: Report::default(), last_time: Duration::ZERO }
    }

    /// Runs one pass of a pipeline's stage. `finished` has the graphs of the earlier waves.
    pub(super) fn run_in_stage(
        &mut self,
        pass: &dyn GraphPass,
        graph: &mut Graph,
        finished: &'a Finished,
    ) -> Result<(), Failure> {
        self.context.finished = Some(finished);
        if self.may_optimise || pass.is_required() {
            self.run(pass, graph)?;
        }
        Ok(())
    }

    /// Runs a whole stage, and takes what it uses from the fuel.
    pub(super) fn run_on_fuel(
        mut self,
        passes: &[&dyn GraphPass],
        graph: &mut Graph,
        finished: &'a Finished,
        fuel: &mut Option<u64>,
    ) -> Result<(), Failure> {
        self.context.meter.fuel = *fuel;
        for &pass in passes {
            self.run_in_stage(pass, graph, finished)?;
        }
        *fuel = self.context.meter.fuel;
        Ok(())
    }

    /// The analyses that the passes have asked for so far.
    pub fn analyses(&self) -> &Analyses {
        self.context.analyses()
    }

    /// Runs a pass on the function's graph, and tells whether it changed anything. Unlike a pipeline, this does so even
    /// if the function asks not to be optimised.
    pub fn run(&mut self, pass: &dyn GraphPass, graph: &mut Graph) -> Result<bool, Failure> {
        catching_panics(|| self.run_and_verify(pass, graph)).map_err(|fault| self.failure(pass.name(), fault))
    }

    fn run_and_verify(&mut self, pass: &dyn GraphPass, graph: &mut Graph) -> Result<bool, Fault> {
        let declarations = self.context.declarations();
        for observer in &self.driver.observers {
            observer.before_pass(pass.name(), declarations, graph);
        }
        let before = graph.stamp();
        let began = self.start_clock();
        let changed =
            pass.run(graph, &mut self.context).map_err(|error| Fault::of_error(declarations, &error))?;
        graph.set_current_location(None);
        if graph.stamp().control != before.control && self.may_need_keep_alives(graph) {
            graph.update_keep_alives();
        }
        let outcome = Outcome { changed, time: time_since(began) };
        self.record(pass.name(), outcome.time);
        for observer in &self.driver.observers {
            observer.after_pass(pass.name(), declarations, graph, outcome);
        }
        if changed || graph.stamp() != before {
            self.driver.verify(declarations, graph, FailureKind::InvalidOutput)?;
        }
        Ok(changed)
    }

    /// Whether the graph may have an endless loop, or had one. This is a quick test, on the control-flow graph that the
    /// next pass is likely to want anyway, and it may say yes for a loop that does end.
    ///
    /// No path leads from such a loop to `End`, so it would look dead. A *keep-alive* is an input of `End` that
    /// holds it.
    fn may_need_keep_alives(&self, graph: &Graph) -> bool {
        if !graph.inputs(graph.end()).is_empty() {
            return true;
        }
        if is_straight_line(graph) {
            return false;
        }
        let cfg = self.context.analysis::<Cfg>(graph);
        let mut reaches_end = vec![false; cfg.len()];
        reaches_end[cfg.end().index()] = true;
        // Going backwards finds the paths without a backedge, and then forwards those with one.
        let mut spread_to = |block: BlockId| {
            reaches_end[block.index()] |= cfg.successors(block).iter().any(|next| reaches_end[next.index()]);
            reaches_end[block.index()]
        };
        let unsure: Vec<BlockId> = cfg.ids().rev().filter(|&block| !spread_to(block)).collect();
        !unsure.into_iter().rev().all(spread_to)
    }

    /// Runs and times work that is not a graph pass. The context gives it analyses and counters.
    pub fn phase<T>(
        &mut self,
        name: &str,
        work: impl FnOnce(&mut PassContext<'a>) -> Result<T, PassError>,
    ) -> Result<T, Failure> {
        let declarations = self.context.declarations();
        let began = self.start_clock();
        let result = catching_panics(|| {
            work(&mut self.context).map_err(|error| Fault::of_error(declarations, &error))
        });
        self.record(name, time_since(began));
        result.map_err(|fault| self.failure(name, fault))
    }

    /// Shows the observers what the latest phase left. The dump is formatted only if one wants it.
    pub fn dump(&self, phase: &str, dump: &dyn fmt::Display) {
        for observer in &self.driver.observers {
            observer.after_phase(phase, self.context.declarations(), self.function, dump, self.last_time);
        }
    }

    /// The time now, if anything will ask how long a pass took. Reading the clock costs as much as many a pass does.
    fn start_clock(&self) -> Option<Instant> {
        (self.driver.options.timing || !self.driver.observers.is_empty()).then(Instant::now)
    }

    fn record(&mut self, name: &str, time: Duration) {
        self.report.record(&self.driver.options, name, time, &self.context.meter.counters);
        self.context.meter.counters.clear();
        self.last_time = time;
    }

    fn failure(&self, name: &str, fault: Fault) -> Failure {
        fault.blame(name, self.context.declarations(), Some(self.function))
    }
}

fn time_since(began: Option<Instant>) -> Duration {
    began.map_or(Duration::ZERO, |began| began.elapsed())
}

impl Drop for FunctionRunner<'_> {
    fn drop(&mut self) {
        self.driver.lock_report().absorb(std::mem::take(&mut self.report));
    }
}
