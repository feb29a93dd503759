//! `firth measure`.

use std::collections::HashSet;
use std::io::IsTerminal;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use firth_backend::Format;
use firth_measure::{Experiment, LlvmPipeline, Results, Variant};
use firth_transform::{Level, Pipeline, Registry};
use indicatif::{ProgressBar, ProgressStyle};

use super::compile::Target;
use super::error::{Error, Result};
use super::files::Files;
use super::input::Input;
use super::output;
use super::pipeline::PassOptions;
use super::source::parse_target;

/// What `--ablate` stands for if it names no pass.
const ALL: &str = "all";
/// The levels that may follow `clang:`.
const CLANG_LEVELS: [&str; 6] = ["O0", "O1", "O2", "O3", "Os", "Oz"];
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
    /// Also count the instructions executed under QEMU
    #[arg(long)]
    arm: bool,
    /// Time each variant on this machine, with LLVM as the code generator; implies --target host and --no-interpreter
    #[arg(long, conflicts_with = "arm")]
    native: bool,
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
}

/// The parts of `[NAME=]PASS,...[,opt:PASSES|,clang:LEVEL]`.
struct VariantText<'a> {
    name: &'a str,
    passes: Vec<&'a str>,
    rules: Vec<&'a str>,
    llvm: Option<LlvmPipeline>,
}

impl<'a> VariantText<'a> {
    fn split(text: &'a str) -> Self {
        // LLVM's part may have commas and equals signs of its own, so it is taken off first.
        let starts = [0].into_iter().chain(text.match_indices([',', '=']).map(|(at, _)| at + 1));
        let mut llvm_parts = starts.filter_map(|start| Some((start, llvm_pipeline(&text[start..])?)));
        let (own, llvm) = match llvm_parts.next() {
            Some((start, pipeline)) => (text[..start].trim_end_matches(','), Some(pipeline)),
            None => (text, None),
        };
        let (name, list) = own.split_once('=').unwrap_or((text, own));
        let (rules, passes) =
            list.split(',').partition(|item| output::has_extension(Path::new(item), &["rules"]));
        Self { name, passes, rules, llvm }
    }
}

fn llvm_pipeline(text: &str) -> Option<LlvmPipeline> {
    match text.split_once(':')? {
        ("opt", passes) => Some(LlvmPipeline::Opt(passes.into())),
        ("clang", level) => Some(LlvmPipeline::Clang(level.trim_start_matches('-').into())),
        _ => None,
    }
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

fn command_line() -> String {
    let words: Vec<String> = std::env::args_os().map(|word| word.to_string_lossy().into()).collect();
    let words = ["firth"].into_iter().chain(words.iter().skip(1).map(String::as_str));
    shlex::try_join(words).expect("no argument of a process has a NUL in it")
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
        let own_rules = self.variant.iter().flat_map(|text| VariantText::split(text).rules);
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
        let tables = results.metrics().map(|metric| results.table(metric)).chain(summary);
        output::print(&tables.map(|table| table.to_string()).collect::<Vec<_>>().join("\n"))?;
        for path in &self.output {
            let text = if output::has_extension(path, &["csv"]) {
                results.to_csv()
            } else if output::has_extension(path, &["json"]) {
                results.to_json()
            } else {
                results.summary().chart()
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
        experiment.variants.extend(ablations);
        self.check(&experiment.variants)?;
        // A program that runs long enough to be timed would take minutes in the interpreter.
        experiment.interpret = !self.no_interpreter && !self.native;
        (experiment.arm, experiment.native, experiment.repeats) = (self.arm, self.native, self.repeat);
        experiment.runs = self.runs.unwrap_or(experiment.runs);
        (experiment.arguments, experiment.command) = (self.arguments.clone(), command_line());
        experiment.max_steps = self.max_steps.unwrap_or(experiment.max_steps);
        experiment.driver = self.passes.driver_options();
        Ok(experiment)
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
                "a chart compares with the baseline: give --variant or --ablate".into(),
            ));
        }
        Ok(())
    }

    fn parse_variant(&self, text: &str, registry: &Registry) -> Result<Variant> {
        let VariantText { name, passes, rules, llvm } = VariantText::split(text);
        if let Some(LlvmPipeline::Clang(level)) = &llvm
            && !CLANG_LEVELS.contains(&level.as_str())
        {
            return Err(Error::Usage(format!("`{text}`: clang's levels are {}", CLANG_LEVELS.join(", "))));
        }
        let mut pipeline = Pipeline::parse(&passes.join(","), registry)?;
        // The options for Firth's passes have nothing to adjust in a variant that is LLVM's alone.
        if llvm.is_none() || !pipeline.passes().is_empty() {
            pipeline = self.passes.adjust(pipeline, &rules, registry)?;
        }
        let is_unoptimised = passes == ["O0"] && rules.is_empty() && llvm.is_none();
        let mut variant = self.variant(name, pipeline, if is_unoptimised { Level::O0 } else { Level::O2 });
        variant.llvm = llvm;
        Ok(variant)
    }

    fn variant(&self, name: &str, pipeline: Pipeline, level: Level) -> Variant {
        let mut variant = Variant::new(name, pipeline);
        variant.backend = self.target.options(Format::Object, level);
        variant
    }

    fn ablations(&self, baseline: &Variant, registry: &Registry) -> Result<Vec<Variant>> {
        let all = baseline.ablations();
        if self.ablate == [ALL] {
            return Ok(all);
        }
        let find = |name: &String| {
            let wanted = format!("without {}", registry.find(name)?.name());
            let found = all.iter().find(|variant| variant.name == wanted).cloned();
            found.ok_or_else(|| {
                Error::Usage(format!("`{name}` cannot be taken out, as the baseline does not run it"))
            })
        };
        self.ablate.iter().map(find).collect()
    }
}
