//! Runs one reproduction on the corpus, prints its tables, and saves them with a chart.

mod clock;
mod combined;
mod dominators;
mod motion;
mod passes;
mod pgo;
mod profile;
mod registers;
mod setting;
mod ssa;
mod timing;
mod validation;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use firth::measure::Table;

use crate::setting::Setting;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// A reproduction's name, its question, and what answers that. The first of its tables is charted.
type Paper = (&'static str, &'static str, fn(&Setting) -> Result<Vec<Table>>);

const PAPERS: [Paper; 9] = [
    ("ssa", "Braun et al. 2013: SSA construction, against Cytron et al. and mem2reg", ssa::run),
    ("combined", "Click and Cooper 1995: one combined analysis, against its parts in turn", combined::run),
    ("motion", "Click 1995: global code motion, against earliest and latest placement", motion::run),
    (
        "dominators",
        "Cooper, Harvey and Kennedy 2001: iterative dominators, against Semi-NCA",
        dominators::run,
    ),
    (
        "registers",
        "Hack et al. 2006, Braun and Hack 2009: chordal interference, and spilling",
        registers::run,
    ),
    ("passes", "What each pass of -O2 and the list scheduler gain, and what they cost", passes::run),
    ("clock", "Code motion, spilling, the scheduler and each pass, by run time on x86-64", clock::run),
    ("pgo", "What a profile gives, trained and measured on different inputs", pgo::run),
    (
        "validation",
        "Necula 2000: the share of the changes of -O2 that is proved, and its cost",
        validation::run,
    ),
];

/// What stands before and after the result on a page.
const MARK: &str = "<!-- result -->\n";

/// Reproductions of published results on graph-based SSA.
#[derive(Debug, Parser)]
struct Arguments {
    /// The reproduction to run
    #[arg(required_unless_present = "list", value_parser = PAPERS.map(|paper| paper.0))]
    name: Option<String>,
    /// Name the reproductions
    #[arg(long, exclusive = true)]
    list: bool,
    /// Use only zlib, on a short input, and small graphs
    #[arg(long)]
    quick: bool,
    /// The folder for NAME.md, NAME.svg and the corpus
    #[arg(short, long, value_name = "DIR", default_value = "target/papers")]
    output: PathBuf,
    /// Also put the result on the reproduction's page
    #[arg(long, conflicts_with = "quick")]
    update_page: bool,
}

fn update_page(name: &str, tables: &str, chart: &str) -> Result<()> {
    let page = Path::new(env!("CARGO_MANIFEST_DIR")).join("pages").join(name).with_extension("md");
    let text = fs::read_to_string(&page)?;
    let [before, _, after] = text.split(MARK).collect::<Vec<_>>()[..] else {
        return Err(format!("{} lacks the two marks around its result", page.display()).into());
    };
    fs::write(&page, format!("{before}{MARK}\n{tables}\n{MARK}{after}"))?;
    Ok(fs::write(page.with_extension("svg"), chart)?)
}

fn run(&(name, _, reproduce): &Paper, arguments: &Arguments) -> Result<()> {
    fs::create_dir_all(&arguments.output)?;
    let tables = reproduce(&Setting::new(arguments.quick, &arguments.output.canonicalize()?.join("corpus")))?;
    let (text, chart) =
        (tables.iter().map(Table::to_string).collect::<Vec<_>>().join("\n"), tables[0].chart());
    print!("{text}");
    let stem = arguments.output.join(name);
    fs::write(stem.with_extension("md"), &text)?;
    fs::write(stem.with_extension("svg"), &chart)?;
    eprintln!("Written to {0}.md and {0}.svg", stem.display());
    if arguments.update_page { update_page(name, &text, &chart) } else { Ok(()) }
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let Some(paper) = PAPERS.iter().find(|paper| Some(paper.0) == arguments.name.as_deref()) else {
        PAPERS.iter().for_each(|(name, question, _)| println!("{name:12}{question}"));
        return ExitCode::SUCCESS;
    };
    run(paper, &arguments)
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
