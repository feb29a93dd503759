//! `firth validate`.

use std::path::PathBuf;
use std::time::Duration;

use firth_irgraph::Program;
use firth_transform::{Level, Pipeline, Registry};
use firth_validate::{Options, Progress, Record, Report, Validator, Verdict};
use indicatif::{ProgressBar, ProgressStyle};

use super::edits::refuse_back_end_edits;
use super::error::{Error, Result};
use super::files::Files;
use super::input::Input;
use super::output;
use super::pipeline::PassOptions;

#[derive(Debug, clap::Args)]
pub(super) struct Validate {
    #[command(flatten)]
    input: Input,
    /// Judge whether this program's functions refine those of the same name, in place of running passes
    #[arg(long, value_name = "OTHER", conflicts_with_all = ["level", "passes", "skip", "rules", "fuel"])]
    against: Option<PathBuf>,
    /// Judge only this function
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Write a record of each change to this .json or .csv file
    #[arg(short, long, value_name = "OUT", value_parser = parse_output)]
    output: Vec<PathBuf>,
    /// A solver that reads SMT-LIB from its standard input, or `none` [default: z3 -in]
    #[arg(long, value_name = "COMMAND")]
    solver: Option<String>,
    /// The longest that the solver may take over one query [default: 1, and 3 with --against]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    query_limit: Option<Duration>,
    /// The longest that the proof of one change may take [default: 3, and 9 with --against]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    proof_limit: Option<Duration>,
    /// How many runs look for a difference where there is no proof [default: 300, and 5000 with --against]
    #[arg(long, value_name = "N")]
    runs: Option<u32>,
    /// Make up other arguments and memories
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    passes: PassOptions,
}

/// Two programs have one change for each function where a pipeline has dozens, so each can have more runs and more time.
const RUNS_AGAINST: u32 = 5000;
const PATIENCE_AGAINST: u32 = 3;

fn parse_output(text: &str) -> std::result::Result<PathBuf, &'static str> {
    let path = PathBuf::from(text);
    if output::has_extension(&path, &["json", "csv"]) {
        Ok(path)
    } else {
        Err("the name must end in .json or .csv")
    }
}

fn parse_seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    const LONGEST: f64 = 1e6;
    let seconds = text.parse().ok().filter(|seconds| (0.0..=LONGEST).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give a number of seconds from 0 to 1,000,000")
}

impl Validate {
    pub fn files(&self) -> Files {
        let other = self.against.iter().flat_map(|path| self.input.with_file(path).paths());
        self.input.files().reading(other).reading(&self.passes.rules).writing(&self.output)
    }

    pub fn run(self, registry: &Registry) -> Result {
        let pipeline = self
            .passes
            .pipeline_or(Pipeline::for_level(self.passes.level_or(Level::O2), registry), registry)?;
        refuse_back_end_edits(&pipeline)?;
        let report = self.passes.threads(false)?.install(|| self.judge(&pipeline))?;
        for path in &self.output {
            let text =
                if output::has_extension(path, &["json"]) { report.to_json() } else { report.to_csv() };
            output::write(path, text.as_bytes())?;
        }
        let mut summary = String::new();
        for record in &report.records {
            summary += &self.describe(record, &pipeline);
        }
        output::print(&format!("{summary}{report}"))?;
        match report.with(Verdict::Refuted).count() {
            0 => Ok(()),
            1 => Err(Error::Failed("1 change is refuted".into())),
            count => Err(Error::Failed(format!("{count} changes are refuted"))),
        }
    }

    fn options(&self, program: &Program) -> Result<Options> {
        let mut options = Options::default();
        match self.solver.as_deref() {
            Some("none") => options.solver.clear(),
            Some(command) => {
                options.solver = shlex::split(command)
                    .ok_or_else(|| Error::Usage("a quote in --solver is not closed".into()))?;
            }
            None => {}
        }
        if self.against.is_some() {
            options.runs = RUNS_AGAINST;
            options.query_limit *= PATIENCE_AGAINST;
            options.proof_limit *= PATIENCE_AGAINST;
        }
        options.query_limit = self.query_limit.unwrap_or(options.query_limit);
        options.proof_limit = self.proof_limit.unwrap_or(options.proof_limit);
        options.runs = self.runs.unwrap_or(options.runs);
        options.seed = self.seed;
        if let Some(name) = &self.function {
            options.function = Some(program.name(self.input.function(program, name)?).clone());
        }
        Ok(options)
    }

    fn judge(&self, pipeline: &Pipeline) -> Result<Report> {
        let program = load_verified(&self.input)?;
        let options = self.options(&program)?;
        let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} changes, {eta} left")
            .expect("the template is valid");
        let bar = ProgressBar::no_length().with_style(style);
        let validator = Validator::new(options.clone()).with_progress(|progress: Progress| {
            bar.set_length(progress.total as u64);
            bar.inc(1);
        });
        if let Some(reason) = validator.without_solver().filter(|_| !options.solver.is_empty()) {
            output::note(format_args!("warning: {reason}. Debian's package is `z3`.\n"));
        }
        let report = match &self.against {
            Some(path) => {
                let other_input = self.input.with_file(path);
                let other = load_verified(&other_input)?;
                if let Some(name) = &options.function {
                    other_input.function(&other, &name.to_string())?;
                }
                let report = validator.compare(&program, &other);
                if report.records.is_empty() {
                    return Err(Error::in_file(
                        other_input.name(),
                        format_args!("it defines none of the functions of {}", self.input.name()),
                    ));
                }
                report
            }
            None => validator
                .validate_with(&program, pipeline, self.passes.driver_options())
                .map_err(|failure| Error::in_file(self.input.name(), failure))?,
        };
        bar.finish_and_clear();
        Ok(report)
    }

    /// A refutation in full. Where two programs are compared, every other verdict gets a line too.
    fn describe(&self, record: &Record, pipeline: &Pipeline) -> String {
        let Record { function, pass, step, verdict, detail, .. } = record;
        let indented: String = detail.lines().map(|line| format!("  {line}\n")).collect();
        match (verdict, &self.against) {
            (Verdict::Refuted, Some(_)) => format!("`{function}` is refuted:\n{indented}"),
            (Verdict::Refuted, None) => {
                // A pass displays with its parameters.
                let names: Vec<String> = pipeline.passes()[..*step].iter().map(ToString::to_string).collect();
                let rules = self.passes.rules.iter().map(|file| format!("--rules={}", file.display()));
                let mut words: Vec<String> = self.input.arguments().into_iter().chain(rules).collect();
                words.extend(self.passes.fuel.map(|fuel| format!("--fuel={fuel}")));
                words.extend([
                    format!("--function={function}"),
                    format!("--passes={}", names.join(",")),
                    "-o".into(),
                    "trace.html".into(),
                ]);
                let words = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
                format!(
                    "`{pass}` is refuted on `{function}`, at step {step}:\n{indented}  To see the change: firth trace {words}\n\n"
                )
            }
            (Verdict::Proved, Some(_)) => format!("`{function}` is proved\n"),
            (_, Some(_)) => format!("`{function}` is {verdict}: {detail}\n"),
            (_, None) => String::new(),
        }
    }
}

fn load_verified(input: &Input) -> Result<Program> {
    let program = input.load()?;
    firth_analysis::verify_program(&program).map_err(|error| Error::in_file(input.name(), error))?;
    Ok(program)
}
