//! `firth fuzz`.

use std::num::{NonZeroUsize, ParseIntError};
use std::ops::Range;
use std::path::PathBuf;

use firth_irgraph::Target;
use firth_testkit::check::Counterexample;
use firth_testkit::fuzz::{Campaign, Progress};
use firth_transform::{Level, LoweringOptions, Pipeline, Registry, lowerings, program_lowerings};
use indicatif::{ProgressBar, ProgressStyle};

use super::edits::refuse_back_end_edits;
use super::error::{Error, Result};
use super::files::Files;
use super::output;
use super::own_programs::OwnPrograms;
use super::pipeline::PassOptions;

#[derive(Debug, clap::Args)]
pub(super) struct Fuzz {
    /// Test the programs of the seeds from A up to, but not including, B
    #[arg(long, value_name = "A..B", value_parser = parse_seeds)]
    seeds: Range<u64>,
    /// Run a random sequence of passes on each program, drawn from --passes or else from all
    #[arg(long, conflicts_with = "level")]
    random_passes: bool,
    #[command(flatten)]
    own: OwnPrograms,
    /// Also compile each program with the ARM32 back end at both levels, and compare under QEMU
    #[arg(long)]
    arm: bool,
    /// Also compile each program with the target's back end at both levels, and compare [default: on for this machine's target]
    #[arg(long, overrides_with = "no_back_end")]
    back_end: bool,
    /// Do not compile with the back end, even for this machine's target
    #[arg(long, overrides_with = "back_end", conflicts_with = "arm")]
    no_back_end: bool,
    /// Also export each program, compile it with clang -O2, and compare [default: on for a target with no back end]
    #[arg(long, overrides_with = "no_llvm")]
    llvm: bool,
    /// Do not compile with clang, even for a target with no back end
    #[arg(long, overrides_with = "llvm")]
    no_llvm: bool,
    /// Where to save each reduced case, in a folder seed-N
    #[arg(short, long, value_name = "DIR", default_value = "firth-fuzz")]
    output: PathBuf,
    /// Stop after so many failures
    #[arg(long, value_name = "N", default_value = "10")]
    max_findings: NonZeroUsize,
    #[command(flatten)]
    passes: PassOptions,
}

fn parse_seeds(text: &str) -> std::result::Result<Range<u64>, String> {
    let (start, end) = text.split_once("..").ok_or("expected a range such as 0..1000")?;
    let number = |text: &str| text.parse().map_err(|error: ParseIntError| format!("`{text}`: {error}"));
    Some(number(start)?..number(end)?).filter(|seeds| !seeds.is_empty()).ok_or("the range is empty".into())
}

struct Bar(ProgressBar);

impl Progress for Bar {
    fn advance(&self, seeds: u64) {
        self.0.inc(seeds);
    }

    fn reducing(&self, seed: u64, failure: &str) {
        self.0.suspend(|| output::note(format_args!("reducing seed {seed}, where {failure}\n")));
    }

    fn found(&self, finding: &Counterexample) {
        self.0.suspend(|| output::note(format_args!("{finding}\n")));
    }
}

impl Fuzz {
    /// An earlier finding may be given as an input, and a new one would be saved in its place.
    pub fn files(&self) -> Files {
        let paths = self.own.paths();
        let namesake = |path: &PathBuf| {
            let path = path.canonicalize().ok()?;
            let folder = path.parent()?.file_name()?.to_str()?;
            let seed = folder.strip_prefix("seed-")?.parse().ok()?;
            self.seeds.contains(&seed).then_some(self.output.join(folder).join(path.file_name()?))
        };
        let written: Vec<PathBuf> = paths.iter().filter_map(namesake).collect();
        Files::default().reading(paths).writing(written)
    }

    pub fn run(self, registry: &Registry) -> Result {
        let threads = self.passes.threads(false)?;
        let campaign = threads.install(|| self.campaign(registry))?;
        let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} seeds, {eta} left");
        let bar = ProgressBar::new(self.seeds.end - self.seeds.start);
        let bar = Bar(bar.with_style(style.expect("the template is valid")));
        let report = threads.install(|| campaign.run(self.seeds, &bar));
        bar.0.finish_and_clear();
        let report = report.map_err(|error| Error::Failed(error.to_string()))?;
        output::print(&report.to_string())?;
        match report.findings.len() {
            0 if report.summary.is_vacuous() => Err(Error::Failed("nearly all runs were void".into())),
            0 if !report.unconfirmed.is_empty() => {
                Err(Error::Failed("a batch of compiled programs went wrong".into()))
            }
            0 => Ok(()),
            count => {
                Err(Error::Failed(format!("{count} of the seeds failed; see {}", self.output.display())))
            }
        }
    }

    fn campaign(&self, registry: &Registry) -> Result<Campaign> {
        let target = self.own.input.sources.target.unwrap_or_default();
        if self.own.are_given() && (self.arm || self.back_end || self.llvm) {
            return Err(Error::Usage(
                "--arm, --back-end and --llvm take only Firth's generated programs".into(),
            ));
        }
        if self.arm && target != Target::Arm32 {
            return Err(Error::Usage(format!(
                "--arm cannot compile for {target}; use --back-end or --llvm for that target"
            )));
        }
        let pipeline = self.pipeline(registry)?;
        refuse_back_end_edits(&pipeline)?;
        let mut campaign = Campaign::new(pipeline);
        campaign.inputs = self.own.load()?;
        campaign.features.target = target;
        campaign.random_passes = self.random_passes;
        let runs_here =
            Target::host() == Some(target) && firth_backend::has_back_end(target) && !self.own.are_given();
        campaign.back_end = self.arm || self.back_end || (runs_here && !self.no_back_end);
        let needs_llvm = !firth_backend::has_back_end(target) && !self.own.are_given();
        campaign.llvm = self.llvm || (needs_llvm && !self.no_llvm);
        campaign.fuel = self.passes.fuel;
        campaign.folder = Some(self.output.clone());
        campaign.max_findings = self.max_findings.get();
        Ok(campaign)
    }

    fn pipeline(&self, registry: &Registry) -> Result<Pipeline> {
        if self.random_passes {
            return self.passes.pipeline_or(registry.passes().iter().cloned().collect(), registry);
        }
        let mut standard = Pipeline::for_level(self.passes.level_or(Level::O2), registry);
        let mut options = LoweringOptions::default();
        options.optimise = self.passes.level_or(Level::O2) > Level::O0;
        program_lowerings().into_iter().chain(lowerings(options)).for_each(|pass| standard.push(pass));
        self.passes.pipeline_or(standard, registry)
    }
}
