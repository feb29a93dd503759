//! Campaigns over many seeds, as `firth fuzz` runs them.
//!
//! A seed alone decides its program, its arguments and its random passes, so ranges of seeds are independent. They
//! are checked in batches, one task each on the current rayon pool; the machine code of a batch is one executable.

mod blame;
mod caller;
mod compiled;
mod executable;
mod report;
mod tool_error;
mod unit;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use firth_corpus::{Error, Toolchain};
use firth_irgraph::Opcode;
use firth_transform::{Pass, Pipeline};
use rayon::prelude::*;

use self::compiled::Job;
pub use self::report::Report;
pub use self::tool_error::ToolError;
use crate::check::invariants::Subject;
use crate::check::sample::Sample;
use crate::check::trial::Reference;
use crate::check::{Counterexample, Inputs};
use crate::generate::Features;
use crate::inputs::Supply;
use crate::random::Dice;

/// With so many seeds in an executable, starting the tools takes a small part of the time.
const BATCH: u64 = 100;
const RUNS_FOR_EACH_SEED: usize = 4;
const MAX_RANDOM_PASSES: usize = 12;
/// One seed in so many has a pass checked for determinism and unreported changes, each pass in its turn.
const AUDIT_INTERVAL: u64 = 16;

/// What to fuzz, and how.
///
/// ```
/// use firth_testkit::fuzz::Campaign;
/// use firth_transform::{Pipeline, Registry};
///
/// let campaign = Campaign::new(Pipeline::parse("fold,dead-code", &Registry::default())?);
/// let report = campaign.run(0..20, &())?;
/// assert!(report.findings.is_empty() && report.summary.changes["fold"] > 0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Campaign {
    /// The passes.
    pub pipeline: Pipeline,
    /// Runs a random sequence of the pipeline's passes on each program. The default is off.
    pub random_passes: bool,
    /// How many optional changes the passes may make to each program. The default is no limit.
    pub fuel: Option<u64>,
    /// Also compiles each program with Firth's back end at both levels, and runs it: directly if this machine is the
    /// target, and otherwise under QEMU. The default is off.
    pub back_end: bool,
    /// Also exports each program, compiles it with LLVM's -O2, and runs that in the same way. The default is off.
    pub llvm: bool,
    /// Your own programs, generator and library. Those programs run only in the interpreter.
    pub inputs: Inputs,
    /// What generated programs may contain, and their target.
    pub features: Features,
    /// Where each finding gets a folder `seed-N`. The default is not to save them.
    pub folder: Option<PathBuf>,
    /// After so many findings, no more seeds are begun. The default is 10.
    pub max_findings: usize,
}

/// Is told how a campaign is going, from several threads at once. `()` ignores it all.
pub trait Progress: Sync {
    /// So many more seeds are done.
    fn advance(&self, _seeds: u64) {}

    /// A seed's compiled code is wrong in this way. Its reduction begins, which runs the outside tools for each step
    /// and so may take minutes.
    fn reducing(&self, _seed: u64, _failure: &str) {}

    /// A failure has been reduced and saved.
    fn found(&self, _finding: &Counterexample) {}
}

impl Progress for () {}

/// A seed whose passes are right, waiting for the rest of its batch to be compiled.
struct Checked {
    sample: Sample,
    subject: Subject,
    references: Vec<Reference>,
}

impl Campaign {
    /// A campaign for this pipeline, with the defaults.
    pub fn new(pipeline: Pipeline) -> Self {
        let features = Features::default();
        Self {
            pipeline,
            random_passes: false,
            fuel: None,
            back_end: false,
            llvm: false,
            inputs: Inputs::default(),
            features,
            folder: None,
            max_findings: 10,
        }
    }

    /// Checks each seed, on the current rayon pool. It is an error if outside tools are needed and do not work, or
    /// if one of the [`inputs`](Self::inputs) cannot be run.
    pub fn run(&self, seeds: Range<u64>, progress: &dyn Progress) -> Result<Report, ToolError> {
        self.check_tools().map_err(ToolError)?;
        let supply = Supply::new(&self.inputs, &self.features, RUNS_FOR_EACH_SEED);
        let supply = supply.map_err(|cause| ToolError(Error::Unexpected(cause)))?;
        let run = Run { campaign: self, supply, progress, findings: AtomicUsize::new(0) };
        let batch = |index: u64| {
            let first = seeds.start + index * BATCH;
            run.batch(first..first.saturating_add(BATCH).min(seeds.end))
        };
        let batches = (0..seeds.end.saturating_sub(seeds.start).div_ceil(BATCH)).into_par_iter();
        let reports = batches.take_any_while(|_| run.wants_more()).map(batch);
        let merged = reports.try_reduce(Report::default, |first, second| Ok(first.merged(second)));
        let mut report = merged.map_err(ToolError)?;
        report.is_emulated = !self.toolchain().is_native();
        report.findings.sort_by_key(Counterexample::seed);
        report.unconfirmed.sort_unstable();
        report.unconfirmed.dedup();
        for pass in self.pipeline.passes() {
            report.summary.changes.entry(pass.name().into()).or_default();
        }
        Ok(report)
    }

    fn toolchain(&self) -> Toolchain {
        Toolchain::new(self.features.target)
    }

    fn compiles(&self) -> bool {
        self.back_end || self.llvm
    }

    fn check_tools(&self) -> firth_corpus::Result<()> {
        let target = self.features.target;
        if self.back_end && !firth_backend::has_back_end(target) {
            let message = format!("Firth has no back end for {target}");
            return Err(Error::Unexpected(message));
        }
        if self.compiles() && !self.inputs.are_built_in() {
            return Err(Error::Unexpected(
                "only generated programs can be compared with compiled code".into(),
            ));
        }
        if self.compiles() { executable::check_tools(self.toolchain(), self.llvm) } else { Ok(()) }
    }

    fn subject(&self, seed: u64) -> Subject {
        let passes = self.passes(seed);
        let turn = (seed / AUDIT_INTERVAL).checked_rem(passes.len() as u64);
        let audited = turn.filter(|_| seed.is_multiple_of(AUDIT_INTERVAL)).map(|turn| turn as usize);
        Subject { passes, fuel: self.fuel, audited, shuffle: seed, ..Subject::default() }
    }

    fn passes(&self, seed: u64) -> Vec<Pass> {
        let passes = self.pipeline.passes();
        if !self.random_passes || passes.is_empty() {
            return passes.into();
        }
        let mut dice = Dice::new(!seed);
        (0..=dice.below(MAX_RANDOM_PASSES)).map(|_| dice.pick(passes)).collect()
    }
}

/// A campaign in progress.
struct Run<'a> {
    campaign: &'a Campaign,
    supply: Supply<'a>,
    progress: &'a dyn Progress,
    findings: AtomicUsize,
}

impl Run<'_> {
    fn wants_more(&self) -> bool {
        self.findings.load(Ordering::Relaxed) < self.campaign.max_findings
    }

    fn batch(&self, seeds: Range<u64>) -> firth_corpus::Result<Report> {
        let (mut report, mut to_compile) = (Report::default(), Vec::new());
        for seed in seeds.take_while(|_| self.wants_more()) {
            let sample = self.supply.sample(seed).map_err(Error::Unexpected)?;
            let subject = self.campaign.subject(seed);
            let (mut references, mut summary) = sample.trial().references();
            for graph in sample.program.graphs().iter() {
                let unreachable = graph.nodes().filter(|&node| graph.opcode(node) == Opcode::Unreachable);
                report.unreachable_nodes += unreachable.count() as u64;
            }
            match subject.examine_against(sample.trial(), &mut references, &mut summary) {
                Ok(()) if self.campaign.compiles() => {
                    to_compile.push(Checked { sample, subject, references })
                }
                Ok(()) => {}
                Err(violation) => self.record(blame::explain(&sample, &subject, violation), &mut report),
            }
            report.summary.absorb(summary);
            self.progress.advance(1);
        }
        if self.campaign.back_end {
            let jobs: Vec<Job> = to_compile.iter().flat_map(Job::for_back_end).collect();
            self.compare_compiled(&jobs, &mut report)?;
        }
        if self.campaign.llvm {
            let jobs: Vec<Job> = to_compile.iter().map(Job::for_llvm).collect();
            self.compare_compiled(&jobs, &mut report)?;
        }
        Ok(report)
    }

    fn compare_compiled(&self, jobs: &[Job], report: &mut Report) -> firth_corpus::Result<()> {
        let toolchain = self.campaign.toolchain();
        report.compiled_runs += jobs.iter().map(|job| job.references.len() as u64).sum::<u64>();
        for (job, suspicion) in jobs.iter().zip(compiled::examine(toolchain, jobs)?) {
            // A seed has one folder, and so one finding.
            let is_known = report.findings.iter().any(|finding| finding.seed() == job.seed);
            if suspicion.is_none() || is_known || !self.wants_more() {
                continue;
            }
            match job.explain(toolchain, self.progress)? {
                Some(finding) => self.record(finding, report),
                None => report.unconfirmed.push(job.seed),
            }
        }
        Ok(())
    }

    fn record(&self, mut finding: Counterexample, report: &mut Report) {
        self.findings.fetch_add(1, Ordering::Relaxed);
        if let Some(folder) = &self.campaign.folder {
            finding.save(Ok(folder.join(format!("seed-{}", finding.seed()))));
        }
        self.progress.found(&finding);
        report.findings.push(finding);
    }
}
