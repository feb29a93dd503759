//! One variant on one program, as it is saved: a line of CSV, or an object in JSON.

use firth_irgraph::Program;
use serde::Serialize;

use crate::timing::Times;
use crate::trial::Outcome;
use crate::{Experiment, Variant};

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
}

/// A spreadsheet takes text that begins like a formula for one, unless an apostrophe is before it.
fn defused(text: &str) -> String {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}") } else { text.into() }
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
        }
    }

    /// The same, with no text that a spreadsheet would run.
    pub fn for_spreadsheets(&self) -> Self {
        let texts = [&self.program, &self.variant, &self.passes, &self.command];
        let [program, variant, passes, command] = texts.map(|text| defused(text));
        Self { program, variant, passes, command, ..self.clone() }
    }
}
