//! The verdict on each change, from the cheap steps to the dear ones.

use std::fmt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use firth_analysis::Cfg;
use firth_irgraph::{Graph, Program};
use firth_transform::{Driver, DriverOptions, Failure, Pipeline};
use rayon::prelude::*;

use crate::smt::{Prover, Solver};
use crate::testing::Tester;
use crate::{Change, Options, Reach, Record, Report, Verdict, Version, blame, pipeline, proof};

/// One run in so many comes before the attempt at a proof. Most wrong changes end there, and none of those is ever proved.
const FIRST_RUNS_DIVISOR: u32 = 32;

/// How far a validation has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'r> {
    /// The verdict that has just been reached.
    pub record: &'r Record,
    /// How many changes have one.
    pub done: usize,
    /// How many changes there are.
    pub total: usize,
}

type Listener<'a> = Box<dyn Fn(Progress) + Sync + 'a>;

/// Judges changes, in parallel on the current rayon pool.
///
/// ```
/// use firth_irgraph::Program;
/// use firth_transform::{Pipeline, Registry};
/// use firth_validate::{Options, Validator, Verdict};
///
/// let program = Program::from_text("sum.fir", "firth 2
/// function @f: fn(i32) -> i32 {
/// block %entry
///   (memory %memory, value 0 %x: i32) = Start
///   %more: i32 = Add %x, i32 1
///   %same: i32 = Sub %more, i32 1
///   Return %memory, %same
/// }")?;
/// let pipeline = Pipeline::parse("fold", &Registry::default())?;
/// let report = Validator::new(Options::default()).validate(&program, &pipeline)?;
/// assert_eq!(report.with(Verdict::Proved).count(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Validator<'a> {
    options: Options,
    listener: Option<Listener<'a>>,
    /// The solvers that no thread is using, or why there are none.
    solvers: Result<Mutex<Vec<Solver>>, String>,
}

impl fmt::Debug for Validator<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Validator").field("options", &self.options).finish_non_exhaustive()
    }
}

impl<'a> Validator<'a> {
    /// Tries the solver. If that cannot be used, the validator does without, and its reports say so.
    pub fn new(options: Options) -> Self {
        let mut solver = Solver::new(&options.solver);
        let checked =
            if options.solver.is_empty() { Err("no solver was named".into()) } else { solver.check() };
        Self { solvers: checked.map(|()| Mutex::new(vec![solver])), options, listener: None }
    }

    /// Why no solver is used, if none is.
    pub fn without_solver(&self) -> Option<&str> {
        self.solvers.as_ref().err().map(String::as_str)
    }

    /// The same validator, which calls `listener` after each verdict, from any thread.
    #[must_use]
    pub fn with_progress(self, listener: impl Fn(Progress) + Sync + 'a) -> Self {
        Self { listener: Some(Box::new(listener)), ..self }
    }

    /// Runs the pipeline on a copy of the program, and judges each change that each pass makes to each function.
    ///
    /// It fails if a pass does, or leaves a graph that does not verify.
    pub fn validate(&self, program: &Program, pipeline: &Pipeline) -> Result<Report, Failure> {
        self.validate_with(program, pipeline, DriverOptions::default())
    }

    /// As [`validate`](Self::validate), with options for running the passes. The verifier is on whatever they say.
    pub fn validate_with(
        &self,
        program: &Program,
        pipeline: &Pipeline,
        mut options: DriverOptions,
    ) -> Result<Report, Failure> {
        options.verify_each = true;
        let steps = pipeline::run(
            &mut program.clone(),
            pipeline,
            &Driver::new(options),
            self.options.function.as_ref(),
        )?;
        Ok(self.report(&steps, |step| {
            let mut record =
                Record { pass: step.pass.clone(), step: step.position, ..self.judge(&step.change()) };
            if record.verdict != Verdict::Refuted {
                return record;
            }
            let reasons = step.reasons();
            if let Some(rewrite) = blame::guilty_rewrite(step, pipeline, &self.options) {
                record.detail += &format!("The first wrong rewrite is `{rewrite}`.\n");
            } else if !reasons.is_empty() {
                record.detail += &format!("The pass applied: {}\n", reasons.join(", "));
            }
            record
        }))
    }

    /// Judges whether each function of `new` refines the one of the same name in `old`. Both must verify.
    ///
    /// A function that only one of them defines has no record.
    pub fn compare(&self, old: &Program, new: &Program) -> Report {
        let mut changes = Vec::new();
        for graph in old.graphs().iter() {
            let name = old.name(graph.function());
            let other = new.find(name).and_then(|function| new.graph(function));
            if let Some(other) =
                other.filter(|_| self.options.function.as_ref().is_none_or(|wanted| wanted == name))
            {
                changes.push(Change::new(
                    Version { program: old, graph },
                    Version { program: new, graph: other },
                    Reach::Function,
                ));
            }
        }
        changes.sort_by_key(|change| change.old.name());
        self.report(&changes, |change| self.judge(change))
    }

    fn report<T: Sync>(&self, items: &[T], judge: impl Fn(&T) -> Record + Sync) -> Report {
        let done = AtomicUsize::new(0);
        let judge_and_tell = |item: &T| {
            let record = judge(item);
            if let Some(listener) = &self.listener {
                listener(Progress {
                    record: &record,
                    done: done.fetch_add(1, Ordering::Relaxed) + 1,
                    total: items.len(),
                });
            }
            record
        };
        // The changes to one large function lie together, so they are handed out one by one.
        let records = items.par_iter().with_max_len(1).map(judge_and_tell).collect();
        Report { records, without_solver: self.without_solver().map(String::from) }
    }

    fn judge(&self, change: &Change) -> Record {
        let began = Instant::now();
        let (verdict, detail) = self.verdict(change);
        Record {
            function: change.old.name().to_string(),
            pass: String::new(),
            step: 0,
            verdict,
            loops: count_loops(change.old.graph),
            seconds: began.elapsed().as_secs_f64(),
            detail,
        }
    }

    fn verdict(&self, change: &Change) -> (Verdict, String) {
        let mut tester = Tester::new(change, self.options.seed);
        if let Ok(tester) = &mut tester
            && let Some(counterexample) = tester.search(self.options.runs.div_ceil(FIRST_RUNS_DIVISOR), &[])
        {
            return (Verdict::Refuted, counterexample);
        }
        let (why_unproved, suspected_arguments) = match self.prove(change) {
            Ok(()) => return (Verdict::Proved, String::new()),
            Err(failure) => failure,
        };
        let mut tester = match tester {
            Ok(tester) => tester,
            Err(why_untested) => return (Verdict::Unknown, format!("{why_unproved}; {why_untested}")),
        };
        match (tester.search(self.options.runs, &suspected_arguments), tester.agreeing_runs()) {
            (Some(counterexample), _) => (Verdict::Refuted, counterexample),
            (None, 0) => (
                Verdict::Unknown,
                format!("{why_unproved}; no run that could be compared reached the change"),
            ),
            (None, runs) => {
                (Verdict::Tested, format!("{why_unproved}; {runs} runs that reached the change agree"))
            }
        }
    }

    /// Without a proof, gives the reason, and the arguments for which the solver last suspected a difference.
    fn prove(&self, change: &Change) -> Result<(), (String, Vec<Option<u128>>)> {
        let idle = self.solvers.as_ref().ok();
        let lock = || idle.map(|idle| idle.lock().expect("nothing panics under the lock"));
        let mut solver =
            lock().map(|mut idle| idle.pop().unwrap_or_else(|| Solver::new(&self.options.solver)));
        let pointer_bits = change.old.program.data_layout().pointer_bits;
        let prover =
            Prover::new(pointer_bits, solver.as_mut(), self.options.query_limit, self.options.proof_limit);
        let (outcome, prover) = proof::prove(change, prover);
        let outcome = outcome.map_err(|gap| {
            let excuse = match &prover.solver_failure {
                Some(failure) => format!(" ({failure})"),
                None if !prover.has_solver() => " (without a solver)".into(),
                None if prover.ran_out_of_time => " (in the time allowed)".into(),
                None => String::new(),
            };
            (gap.into_reason() + &excuse, prover.counterexample)
        });
        if let Some(mut idle) = lock() {
            idle.extend(solver);
        }
        outcome
    }
}

/// The number of blocks that an edge leads back to.
fn count_loops(graph: &Graph) -> usize {
    let cfg = Cfg::new(graph);
    cfg.ids().filter(|&block| cfg.predecessors(block).iter().any(|&from| from >= block)).count()
}
