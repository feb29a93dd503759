//! One variant on one program, as it is saved: a line of CSV, or an object in JSON.

use std::collections::BTreeMap;

use firth_irgraph::{Program, spreadsheet_text};
use serde::Serialize;

use crate::timing::Times;
use crate::trial::Outcome;
use crate::{Coverage, Experiment, Variant};

/// Scripts may count the columns, so a new one goes at the end.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Record {
    pub program: String,
    pub variant: String,
    pub nodes: Option<usize>,
    pub nodes_executed: Option<u64>,
    pub compile_ms: f64,
    pub code_bytes: u64,
    pub instructions: Option<u64>,
    passes: String,
    cpu: String,
    optimising_backend: bool,
    firth_version: &'static str,
    command: String,
    target: &'static str,
    llvm_passes: Option<String>,
    pub run_ms: Option<f64>,
    pub run_spread_ms: Option<f64>,
    /// Whether the time cannot be told from the baseline's. The baseline itself has no answer.
    pub within_noise: Option<bool>,
    /// The time of each run, with spaces between them.
    all_runs_ms: Option<String>,
    pub sweep: Option<String>,
    pub sweep_value: Option<String>,
    blocks: Option<usize>,
    blocks_executed: Option<usize>,
    /// Each experiment has other columns for these two, which the files add themselves.
    #[serde(skip)]
    pub changes: BTreeMap<String, Coverage>,
    /// By `PASS: COUNTER`.
    #[serde(skip)]
    pub counters: BTreeMap<String, u64>,
}

/// Drops what arithmetic has left beyond the microseconds that were measured.
fn rounded(milliseconds: f64) -> f64 {
    (milliseconds * 1e3).round() / 1e3
}

impl Record {
    /// `baseline` is the baseline's outcome on the same program, unless that is the one to record.
    pub fn new(
        experiment: &Experiment,
        (name, program): &(String, Program),
        variant: &Variant,
        outcome: &Outcome,
        baseline: Option<&Outcome>,
    ) -> Self {
        let times = outcome.times.as_ref();
        let baseline_times = baseline.and_then(|baseline| baseline.times.as_ref());
        let listed = |times: &Times| times.0.iter().map(f64::to_string).collect::<Vec<_>>().join(" ");
        let coverage = outcome.interpreted.as_ref().and_then(|run| run.coverage);
        let counters = outcome.report.counters();
        Self {
            program: name.clone(),
            variant: variant.name.clone(),
            nodes: outcome.nodes,
            nodes_executed: outcome.interpreted.as_ref().map(|run| run.executed),
            compile_ms: outcome.compile_time.as_micros() as f64 / 1e3,
            code_bytes: outcome.code_bytes,
            instructions: outcome.emulated.as_ref().map(|run| run.executed),
            passes: variant.pipeline.to_string(),
            cpu: variant.backend.cpu.to_string(),
            optimising_backend: variant.backend.optimise,
            firth_version: env!("CARGO_PKG_VERSION"),
            command: experiment.command.clone(),
            target: program.target().name(),
            llvm_passes: variant.llvm.as_ref().map(ToString::to_string),
            run_ms: times.map(|times| rounded(times.median())),
            run_spread_ms: times.map(|times| rounded(times.spread())),
            within_noise: times.zip(baseline_times).map(|(ours, theirs)| ours.is_within_noise_of(theirs)),
            all_runs_ms: times.map(listed),
            sweep: variant.point.as_ref().map(|point| point.sweep.clone()),
            sweep_value: variant.point.as_ref().map(|point| point.value.clone()),
            blocks: coverage.map(|it| it.blocks),
            blocks_executed: coverage.map(|it| it.executed),
            changes: outcome.changes.clone(),
            counters: counters.map(|(pass, counter, sum)| (format!("{pass}: {counter}"), sum)).collect(),
        }
    }

    pub fn counter(&self, name: &str) -> u64 {
        self.counters.get(name).copied().unwrap_or(0)
    }

    /// The same, with no text that a spreadsheet would run.
    pub fn for_spreadsheets(&self) -> Self {
        let texts = [&self.program, &self.variant, &self.passes, &self.command];
        let [program, variant, passes, command] = texts.map(|text| spreadsheet_text(text));
        Self {
            program,
            variant,
            passes,
            command,
            sweep: self.sweep.as_deref().map(spreadsheet_text),
            ..self.clone()
        }
    }
}
