//! `firth measure`.

mod variants;

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::IsTerminal;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use firth_measure::{Experiment, Metric, Results, Variant};
use firth_transform::{Level, Pipeline, Registry};
use indicatif::{ProgressBar, ProgressStyle};

use self::variants::VariantText;
use crate::cli::compile::Target;
use crate::cli::error::{Error, Result};
use crate::cli::files::Files;
use crate::cli::input::Input;
use crate::cli::output;
use crate::cli::pipeline::PassOptions;
use crate::cli::source::parse_target;

/// What `--ablate` stands for if it names no pass.
const ALL: &str = "all";
const FILES: &str = "A program each: a C, C++, .ll, .bc, .fir or .json file, or a folder of those to link";

#[derive(Debug, clap::Args)]
#[command(mut_args(|argument| if argument.get_id() == "files" { argument.help(FILES) } else { argument }))]
pub(super) struct Measure {
    #[command(flatten)]
    input: Input,
    /// Compare these passes with the baseline's, as in O1, O2,mine, O2,mine.rules, name=fold,dead-code, opt:mem2reg,gvn or clang:O2
    #[arg(long, value_name = "[NAME=]PASS,...")]
    variant: Vec<String>,
    /// Take each of these passes out of the baseline in turn [default: all of its passes]
    #[arg(long, value_name = "PASS,...", num_args = 0..=1, value_delimiter = ',', default_missing_value = ALL)]
    ablate: Vec<String>,
    /// Try each of these values of a parameter, in the baseline and in each variant that runs the pass
    #[arg(long, value_name = "PASS(NAME=VALUE,...)")]
    sweep: Vec<String>,
    /// Say how many of the blocks that these passes change are executed
    #[arg(long, value_name = "PASS,...", value_delimiter = ',', conflicts_with = "fuel")]
    coverage: Vec<String>,
    /// Also print the passes' counters, which the files always have
    #[arg(long)]
    stats: bool,
    /// Also count the instructions executed under QEMU
    #[arg(long)]
    arm: bool,
    /// Time each variant on this machine; implies --target host and --no-interpreter
    #[arg(long, conflicts_with = "arm")]
    native: bool,
    /// Have LLVM generate the code, in place of Firth's back end
    #[arg(long)]
    llvm_back_end: bool,
    /// Time each variant so often [default: 10]
    #[arg(long, value_name = "N", requires = "native")]
    runs: Option<NonZeroU32>,
    /// Do not count nodes in the interpreter, which takes longest
    #[arg(long)]
    no_interpreter: bool,
    /// Have the interpreter give up on a baseline after so many nodes [default: no limit]
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    /// Compile so many times, and take the shortest time
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZeroU32,
    /// Save the figures as .csv or .json, or their chart as .svg; may be repeated
    #[arg(short, long, value_name = "OUT", value_parser = parse_output)]
    output: Vec<PathBuf>,
    /// The programs' arguments
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<String>,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    passes: PassOptions,
    /// All the words of the command, for the record.
    #[arg(skip)]
    pub command_line: Vec<OsString>,
}

/// A mistake here should not show only when the experiment is over.
fn parse_output(text: &str) -> std::result::Result<PathBuf, &'static str> {
    let path = Path::new(text);
    if !output::has_extension(path, &["csv", "json", "svg"]) {
        return Err("the name must end in .csv, .json or .svg");
    }
    let has_folder = path.parent().is_none_or(|folder| folder.as_os_str().is_empty() || folder.is_dir());
    if has_folder { Ok(path.into()) } else { Err("there is no such folder") }
}

/// The best measure of speed that there is. Programs that cannot run leave only that of the compiler.
fn speed_metric(results: &Results) -> Metric {
    let best_first = [Metric::RunTime, Metric::Instructions, Metric::NodesExecuted];
    best_first
        .into_iter()
        .find(|&wanted| results.metrics().any(|it| it == wanted))
        .unwrap_or(Metric::CompileTime)
}

fn quoted(command_line: &[OsString]) -> String {
    let words: Vec<String> = command_line.iter().map(|word| word.to_string_lossy().into()).collect();
    let words = ["firth"].into_iter().chain(words.iter().skip(1).map(String::as_str));
    shlex::Quoter::new().allow_nul(true).join(words).expect("only a NUL can be refused")
}

fn run_with_progress(experiment: &Experiment) -> Result<Results> {
    let total = experiment.programs.len() * experiment.variants.len();
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len}, {eta} left; done: {wide_msg}");
    let bar = ProgressBar::new(total as u64).with_style(style.expect("the template is valid"));
    bar.tick();
    let results = experiment.run(|done| {
        bar.set_message(done.to_string());
        bar.inc(1);
        // The bar shows only on a terminal.
        if !std::io::stderr().is_terminal() {
            output::note(format_args!("[{}/{total}] {done}\n", bar.position()));
        }
    });
    bar.finish_and_clear();
    results.map_err(|error| Error::Failed(error.to_string()))
}

impl Measure {
    pub fn files(&self) -> Files {
        let own_rules =
            self.variant.iter().filter_map(|text| VariantText::split(text).ok()).flat_map(|text| text.rules);
        self.input.files().reading(&self.passes.rules).reading(own_rules).writing(&self.output)
    }

    pub fn run(mut self, registry: &Registry) -> Result {
        if self.native {
            self.aim_at_host()?;
        }
        let mut experiment = self.experiment(registry)?;
        if let Some(path) = self.output.iter().find(|path| self.input.would_read(path)) {
            return Err(Error::Usage(format!(
                "{} is among the programs: save the results elsewhere",
                path.display()
            )));
        }
        let results = self.passes.threads(false)?.install(|| {
            let needs_llvm_ir = experiment.variants.iter().any(|variant| variant.llvm.is_some());
            for (name, mut input) in self.input.programs() {
                if needs_llvm_ir {
                    input.keep_llvm_modules();
                }
                experiment.programs.push((name.clone(), input.load()?));
                experiment.llvm_modules.extend(input.take_llvm_modules().map(|modules| (name, modules)));
            }
            run_with_progress(&experiment)
        })?;
        results.remarks().iter().for_each(|remark| output::note(format_args!("warning: {remark}\n")));
        let summary = (experiment.variants.len() > 1).then(|| results.summary());
        let coverage = experiment.coverage.iter().map(|pass| results.coverage_table(pass));
        let counters = self.stats.then(|| results.counters());
        let tables = results
            .metrics()
            .map(|metric| results.table(metric))
            .chain(counters)
            .chain(coverage)
            .chain(summary);
        output::print(&tables.map(|table| table.to_string()).collect::<Vec<_>>().join("\n"))?;
        for path in &self.output {
            let text = if output::has_extension(path, &["csv"]) {
                results.to_csv()
            } else if output::has_extension(path, &["json"]) {
                results.to_json()
            } else if self.sweep.is_empty() {
                results.summary().chart()
            } else {
                results.scatter_chart(Metric::CodeBytes, speed_metric(&results))
            };
            output::write(path, text.as_bytes())?;
        }
        Ok(())
    }

    fn aim_at_host(&mut self) -> Result {
        let host = parse_target("host").map_err(|cause| Error::Usage(format!("`--native`: {cause}")))?;
        match self.input.sources.target.replace(host) {
            Some(other) if other != host => Err(Error::Usage(format!(
                "`--native` runs programs on this machine, which is {host} and not {other}"
            ))),
            _ => Ok(()),
        }
    }

    fn experiment(&self, registry: &Registry) -> Result<Experiment> {
        let level = self.passes.level_or(Level::O2);
        let pipeline = self.passes.pipeline_or(Pipeline::for_level(level, registry), registry)?;
        let mut experiment = Experiment::new(self.variant("baseline", pipeline, level));
        let ablations = self.ablations(&experiment.variants[0], registry)?;
        for text in &self.variant {
            experiment.variants.push(self.parse_variant(text, registry)?);
        }
        let sweeps = self.sweeps(&experiment.variants, registry)?;
        experiment.variants.extend(sweeps);
        experiment.variants.extend(ablations);
        experiment.coverage = self.covered_passes(&experiment.variants, registry)?;
        self.check(&experiment.variants)?;
        // A program that runs long enough to be timed would take minutes in the interpreter.
        experiment.interpret = !self.no_interpreter && !self.native;
        (experiment.arm, experiment.native, experiment.repeats) = (self.arm, self.native, self.repeat);
        experiment.llvm_back_end = self.llvm_back_end;
        experiment.runs = self.runs.unwrap_or(experiment.runs);
        (experiment.arguments, experiment.command) = (self.arguments.clone(), quoted(&self.command_line));
        experiment.max_steps = self.max_steps.unwrap_or(experiment.max_steps);
        experiment.driver = self.passes.driver_options();
        Ok(experiment)
    }

    /// The own names of the passes of `--coverage`.
    fn covered_passes(&self, variants: &[Variant], registry: &Registry) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for name in &self.coverage {
            let name = registry.find(name)?.name();
            if !variants.iter().any(|variant| variants::runs(variant, name)) {
                return Err(Error::Usage(format!("`--coverage`: no pipeline runs `{name}`")));
            }
            names.push(name.to_owned());
        }
        Ok(names)
    }

    fn check(&self, variants: &[Variant]) -> Result {
        let mut names = HashSet::new();
        if let Some(Variant { name, .. }) =
            variants.iter().find(|it| it.name.is_empty() || !names.insert(&it.name))
        {
            return Err(Error::Usage(format!(
                "each variant needs a name of its own, and `{name}` is none: write NAME=PASS,..."
            )));
        }
        if variants.len() == 1 && self.output.iter().any(|path| output::has_extension(path, &["svg"])) {
            return Err(Error::Usage(
                "a chart compares with the baseline: give --variant, --sweep or --ablate".into(),
            ));
        }
        Ok(())
    }
}
