//! The figures of an experiment, and their tables.

mod files;
mod passes;

use crate::record::Record;
use crate::trial::Outcome;
use crate::{Cell, Experiment, Table};

/// What follows a ratio that may well be 1.
const NOISE: &str = "(within noise)";
/// Starting a process takes about a millisecond, which hides much of any difference in a shorter run than this.
const SHORTEST_TELLING_MS: f64 = 10.0;

/// Something that is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Metric {
    /// The nodes in all graphs after the passes.
    Nodes,
    /// The nodes that the interpreter executes.
    NodesExecuted,
    /// The CPU time of the passes and of code generation, in milliseconds. Reading is not part of it.
    CompileTime,
    /// The bytes of code, constants and initialised data.
    CodeBytes,
    /// The instructions that QEMU executes, the C library's included.
    Instructions,
    /// The median time of a run on this machine, in milliseconds on the clock.
    RunTime,
}

impl Metric {
    const ALL: [Self; 6] = [
        Self::Nodes,
        Self::NodesExecuted,
        Self::CompileTime,
        Self::CodeBytes,
        Self::Instructions,
        Self::RunTime,
    ];

    fn title(self) -> &'static str {
        match self {
            Self::Nodes => "nodes",
            Self::NodesExecuted => "nodes executed",
            Self::CompileTime => "compile time",
            Self::CodeBytes => "code bytes",
            Self::Instructions => "instructions executed",
            Self::RunTime => "run time",
        }
    }
}

/// What an [`Experiment`] measured. Programs and variants go by their names; of two with one name, the first is meant.
#[derive(Clone, Debug)]
pub struct Results {
    program_count: usize,
    /// Those of one variant lie together.
    records: Vec<Record>,
    remarks: Vec<String>,
}

/// What a reader should know of one program's figures.
fn remarks_on(experiment: &Experiment, name: &str, baseline: &Outcome) -> Vec<String> {
    let mut remarks = Vec::new();
    remarks.extend(baseline.halt.iter().map(|halt| format!("{name} has no count of nodes, as {halt}")));
    let was_executed = baseline.emulated.is_some() || baseline.times.is_some();
    if !was_executed && baseline.interpreted.is_none() {
        remarks.push(format!("{name} was not run, so nothing has checked that its variants behave alike"));
    } else if !was_executed && experiment.variants.iter().any(|variant| variant.llvm.is_some()) {
        remarks.push(format!("{name} was only interpreted, so nothing has checked what LLVM makes of it"));
    }
    if baseline.times.as_ref().is_some_and(|times| times.median() < SHORTEST_TELLING_MS) {
        remarks.push(format!(
            "{name} runs for under {SHORTEST_TELLING_MS} ms, much of which is starting a process"
        ));
    }
    let mut originals =
        experiment.variants.iter().filter_map(|it| experiment.original_modules(name, it)).flatten();
    let has_optnone = |line: &str| line.starts_with("attributes ") && line.contains(" optnone ");
    if originals.any(|module| module.lines().any(has_optnone)) {
        remarks.push(format!(
            "{name} has functions marked `optnone`, as by clang -O0, which LLVM's passes skip"
        ));
    }
    remarks
}

impl Results {
    pub(crate) fn new(experiment: &Experiment, outcomes: &[Outcome]) -> Self {
        let Experiment { programs, variants, .. } = experiment;
        let mut records = Vec::new();
        for (position, outcome) in outcomes.iter().enumerate() {
            let (variant, program) = (position / programs.len(), position % programs.len());
            let baseline = (variant > 0).then(|| &outcomes[program]);
            records.push(Record::new(experiment, &programs[program], &variants[variant], outcome, baseline));
        }
        let baselines = programs.iter().zip(outcomes);
        let remarks =
            baselines.flat_map(|((name, _), baseline)| remarks_on(experiment, name, baseline)).collect();
        Self { program_count: programs.len(), records, remarks }
    }

    /// The names of the programs.
    pub fn programs(&self) -> impl Iterator<Item = &str> {
        self.records[..self.program_count].iter().map(|record| record.program.as_str())
    }

    /// The names of the variants, the baseline's first.
    pub fn variants(&self) -> impl Iterator<Item = &str> {
        self.records.chunks(self.program_count.max(1)).map(|records| records[0].variant.as_str())
    }

    /// Why some figures are missing, or some output was not compared.
    pub fn remarks(&self) -> &[String] {
        &self.remarks
    }

    /// One figure, if it was measured.
    pub fn value(&self, metric: Metric, variant: &str, program: &str) -> Option<f64> {
        let variant = self.variants().position(|name| name == variant)?;
        self.at(metric, variant, self.programs().position(|name| name == program)?)
    }

    /// Whether a variant's time on this machine cannot be told from the baseline's, if both were timed.
    pub fn is_within_noise(&self, variant: &str, program: &str) -> Option<bool> {
        let variant = self.variants().position(|name| name == variant)?;
        self.record(variant, self.programs().position(|name| name == program)?).within_noise
    }

    fn record(&self, variant: usize, program: usize) -> &Record {
        &self.records[variant * self.program_count + program]
    }

    fn at(&self, metric: Metric, variant: usize, program: usize) -> Option<f64> {
        let record = self.record(variant, program);
        match metric {
            Metric::Nodes => record.nodes.map(|count| count as f64),
            Metric::NodesExecuted => record.nodes_executed.map(|count| count as f64),
            Metric::CompileTime => Some(record.compile_ms),
            Metric::CodeBytes => Some(record.code_bytes as f64),
            Metric::Instructions => record.instructions.map(|count| count as f64),
            Metric::RunTime => record.run_ms,
        }
    }

    fn ratios(&self, metric: Metric, variant: usize) -> impl Iterator<Item = Option<f64>> {
        (0..self.program_count)
            .map(move |program| Some(self.at(metric, variant, program)? / self.at(metric, 0, program)?))
    }

    /// The geometric mean of a variant's ratios to the baseline, over the programs that have the figure.
    pub fn mean_ratio(&self, metric: Metric, variant: &str) -> Option<f64> {
        let variant = self.variants().position(|name| name == variant)?;
        Cell::geometric_mean(self.ratios(metric, variant).flatten()).as_ratio()
    }

    /// The metrics that were measured of some program.
    pub fn metrics(&self) -> impl Iterator<Item = Metric> {
        Metric::ALL
            .into_iter()
            .filter(|&it| (0..self.program_count).any(|program| self.at(it, 0, program).is_some()))
    }

    /// The baseline's figure for each program, and each other variant's ratios to those. Run times are all shown,
    /// each with its spread.
    pub fn table(&self, metric: Metric) -> Table {
        let mut table = Table::new(metric.title(), self.programs().chain(["geo. mean"]));
        for (variant, name) in self.variants().enumerate() {
            let cells = (0..self.program_count).map(|program| self.cell(metric, variant, program));
            table.push(name, cells.chain((variant > 0).then(|| self.mean_cell(metric, variant))));
        }
        table
    }

    fn cell(&self, metric: Metric, variant: usize, program: usize) -> Cell {
        let (Some(value), Some(baseline)) = (self.at(metric, variant, program), self.at(metric, 0, program))
        else {
            return Cell::missing();
        };
        let (record, ratio) = (self.record(variant, program), Cell::ratio(value / baseline));
        match metric {
            Metric::RunTime => {
                let spread = 100.0 * record.run_spread_ms.unwrap_or_default() / value;
                let time = format!("{value:.1} ms \u{b1} {spread:.1}%");
                match record.within_noise {
                    None => Cell::text(time),
                    Some(true) => ratio.clone().shown_as(format!("{time}: {ratio} {NOISE}")),
                    Some(false) => ratio.clone().shown_as(format!("{time}: {ratio}")),
                }
            }
            _ if variant > 0 => ratio,
            Metric::CompileTime => Cell::text(format!("{value:.1} ms")),
            _ => Cell::count(value as u64),
        }
    }

    /// A mean of run times is marked as noise if each of them is.
    fn mean_cell(&self, metric: Metric, variant: usize) -> Cell {
        let mean = Cell::geometric_mean(self.ratios(metric, variant).flatten());
        let mut verdicts =
            (0..self.program_count).filter_map(|program| self.record(variant, program).within_noise);
        if metric == Metric::RunTime && mean.as_ratio().is_some() && verdicts.all(|is_noise| is_noise) {
            return mean.clone().shown_as(format!("{mean} {NOISE}"));
        }
        mean
    }

    /// The [mean ratio](Self::mean_ratio) of each variant but the baseline, for each metric.
    pub fn summary(&self) -> Table {
        let mut table = Table::new(self.summary_title(), self.metrics().map(Metric::title));
        for (variant, name) in self.variants().enumerate().skip(1) {
            table.push(name, self.metrics().map(|metric| self.mean_cell(metric, variant)));
        }
        table
    }

    fn summary_title(&self) -> String {
        format!("geo. mean of ratios to {}", self.variants().next().unwrap_or("nothing"))
    }
}
