//! The options of every command that runs passes, and the run itself.

use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use firth_irgraph::Program;
use firth_transform::passes::Rewrite;
use firth_transform::{Driver, DriverOptions, Edit, Level, Pass, Pipeline, Registry};

use super::dumps::Dumps;
use super::edits::{Edits, refuse_back_end_edits};
use super::error::{Error, Result};
use super::input::{Input, read_rules};
use super::output;

// Which passes run, and how. A doc comment would replace the command's own in its help.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Pipeline")]
pub(super) struct PassOptions {
    /// Run the standard pipeline of this level [default: 2; 0 for `run`, and for `dot` but its machine view]
    #[arg(short = 'O', value_parser = level_parser(), conflicts_with = "passes", overrides_with = "level")]
    level: Option<Level>,
    /// Run exactly these passes, in this order, as in fold,thread-jumps(max_growth=8); O0, O1, O2 and Os stand for those of that level
    #[arg(long, value_name = "PASS,...")]
    passes: Option<String>,
    #[command(flatten)]
    edits: Edits,
    /// Have the pass `rewrite` try the rules in this file before the built-in ones
    #[arg(long, value_name = "FILE.rules")]
    pub rules: Vec<PathBuf>,
    /// Use so many threads [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = parse_jobs)]
    jobs: Option<NonZeroU16>,
    /// Verify the program before the first pass and after each
    #[arg(long)]
    verify_each: bool,
    /// Stop optimising after so many changes, to bisect for a wrong one
    #[arg(long, value_name = "N")]
    pub fuel: Option<u64>,
}

// The passes, and what to show of their work.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Pipeline")]
pub(super) struct PipelineOptions {
    #[command(flatten)]
    choice: PassOptions,
    /// List each function on standard error after these passes or phases, or after `all`; implies -j 1
    #[arg(long, value_name = "PASS,...", value_delimiter = ',')]
    dump_after: Vec<String>,
    /// Dump only this function
    #[arg(long, value_name = "NAME", requires = "dump_after")]
    dump_function: Option<String>,
    /// Print the passes' counters on standard error
    #[arg(long)]
    stats: bool,
    /// Print the time of each pass on standard error
    #[arg(long)]
    time_passes: bool,
}

fn level_parser() -> impl TypedValueParser<Value = Level> {
    PossibleValuesParser::new(["0", "1", "2", "s"]).map(|digit| match digit.as_str() {
        "0" => Level::O0,
        "1" => Level::O1,
        "s" => Level::Os,
        _ => Level::O2,
    })
}

fn parse_jobs(text: &str) -> std::result::Result<NonZeroU16, String> {
    let advice = "or leave the option out to have one for each core";
    text.parse().map_err(|_| format!("give a number of threads from 1 to {}, {advice}", NonZeroU16::MAX))
}

fn with_rules(mut pipeline: Pipeline, files: &[&Path], registry: &Registry) -> Result<Pipeline> {
    let mut rewrite = Rewrite::default();
    for file in files {
        rewrite = rewrite.with_rules(read_rules(file)?);
    }
    if pipeline.passes().iter().any(|pass| pass.name() == "rewrite") {
        pipeline.edit(Edit::replace("rewrite", [Pass::graph(rewrite)]), registry)?;
    } else {
        output::note("warning: the rules have no effect, as the pipeline lacks the pass `rewrite`\n");
    }
    Ok(pipeline)
}

impl PassOptions {
    pub fn level_or(&self, default: Level) -> Level {
        self.level.unwrap_or(default)
    }

    /// The passes that are named, or else the standard ones, after the edits.
    pub fn pipeline_or(&self, standard: Pipeline, registry: &Registry) -> Result<Pipeline> {
        let chosen = self.passes.as_ref().map_or(Ok(standard), |list| Pipeline::parse(list, registry))?;
        self.adjust(chosen, &[], registry)
    }

    /// The pipeline after the edits, and with the rules of the options and of these further files.
    pub fn adjust(
        &self,
        mut pipeline: Pipeline,
        more_rules: &[&str],
        registry: &Registry,
    ) -> Result<Pipeline> {
        self.edits.apply(&mut pipeline, registry)?;
        let files: Vec<&Path> =
            more_rules.iter().map(Path::new).chain(self.rules.iter().map(PathBuf::as_path)).collect();
        if files.is_empty() { Ok(pipeline) } else { with_rules(pipeline, &files, registry) }
    }

    pub fn driver_options(&self) -> DriverOptions {
        let mut options = DriverOptions::default();
        (options.verify_each, options.fuel) = (self.verify_each, self.fuel);
        options
    }

    /// A pool of which the calling thread is one, so that `-j 1` starts no other.
    pub fn threads(&self, only_one: bool) -> Result<rayon::ThreadPool> {
        let jobs = if only_one { 1 } else { self.jobs.map_or(0, NonZeroU16::get) };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs.into()).use_current_thread().build();
        pool.map_err(|error| Error::Failed(format!("cannot start the threads: {error}")))
    }
}

impl PipelineOptions {
    pub fn level_or(&self, default: Level) -> Level {
        self.choice.level_or(default)
    }

    /// The files of rules that will be read.
    pub fn rules(&self) -> &[PathBuf] {
        &self.choice.rules
    }

    /// Loads the input, runs the pipeline, and hands the program to `finish` with the driver that ran it. No back
    /// end follows.
    pub fn run<T: Send>(
        &self,
        input: &Input,
        default: Level,
        registry: &Registry,
        finish: impl FnOnce(Program, &Driver) -> Result<T> + Send,
    ) -> Result<T> {
        self.prepare(input, default, registry, |mut program, pipeline, driver| {
            refuse_back_end_edits(pipeline)?;
            driver.run(pipeline, &mut program).map_err(|failure| Error::in_file(input.name(), failure))?;
            finish(program, driver)
        })
    }

    /// Loads the input, and hands the program to `work` with the pipeline and a driver to run it.
    pub fn prepare<T: Send>(
        &self,
        input: &Input,
        default: Level,
        registry: &Registry,
        work: impl FnOnce(Program, &Pipeline, &Driver) -> Result<T> + Send,
    ) -> Result<T> {
        let pipeline =
            self.choice.pipeline_or(Pipeline::for_level(self.level_or(default), registry), registry)?;
        let dumps = Dumps::new(&self.dump_after, self.dump_function.as_deref());
        let mut driver = Driver::new(self.driver_options()).with_oracles_of(&pipeline);
        if !self.dump_after.is_empty() {
            driver = driver.with_observer(&dumps);
        }
        let result = self.choice.threads(!self.dump_after.is_empty())?.install(|| {
            let began = Instant::now();
            let program = input.load()?;
            if self.time_passes {
                output::note(format_args!(
                    "{:10.1} ms elapsed in reading\n",
                    1e3 * began.elapsed().as_secs_f64()
                ));
            }
            self.verify(&program, input)?;
            work(program, &pipeline, &driver)
        });
        output::note(driver.report());
        result.inspect(|_| dumps.warn_of_unused())
    }

    /// The driver checks only graphs, and nothing at all if the pipeline is empty.
    fn verify(&self, program: &Program, input: &Input) -> Result {
        let verdict = if self.choice.verify_each { firth_analysis::verify_program(program) } else { Ok(()) };
        verdict.map_err(|error| Error::in_file(input.name(), format_args!("invalid as read: {error}")))
    }

    fn driver_options(&self) -> DriverOptions {
        let mut options = self.choice.driver_options();
        (options.timing, options.statistics) = (self.time_passes, self.stats);
        options
    }
}
