//! Firth -O2 beside clang -O2 on the corpus: `cargo bench --bench corpus [-- PROGRAM...]`.
//!
//! Both compile the same unoptimised LLVM IR to objects, a file at a time on one thread. Each build must print
//! what gcc's prints.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use firth_corpus::{Cache, Cost, Error, IrKind, Program, Result};

/// One build of one program.
struct Figures {
    compilation: Cost,
    instructions: u64,
    code_bytes: u64,
}

struct Column {
    title: &'static str,
    decimals: usize,
    value: fn(&Figures) -> f64,
}

const COLUMNS: [Column; 4] = [
    Column { title: "compile time, CPU s", decimals: 2, value: |of| of.compilation.cpu.as_secs_f64() },
    Column {
        title: "peak memory, MiB",
        decimals: 0,
        value: |of| of.compilation.peak_bytes as f64 / 1048576.0,
    },
    Column { title: "instructions, millions", decimals: 1, value: |of| of.instructions as f64 / 1e6 },
    Column { title: "code and data, KiB", decimals: 1, value: |of| of.code_bytes as f64 / 1024.0 },
];

fn firth() -> Command {
    let mut firth = Command::new(env!("CARGO_BIN_EXE_firth"));
    firth.args(["compile", "-O2", "-j1", "--emit=obj"]);
    firth
}

fn clang() -> Command {
    let mut clang = firth_corpus::clang();
    clang.args(["-O2", "-c"]);
    clang
}

fn build(compiler: fn() -> Command, files: &[PathBuf], expected: &str, cache: &Cache) -> Result<Figures> {
    let scratch = tempfile::tempdir()?;
    let objects: Vec<PathBuf> =
        (0..files.len()).map(|index| scratch.path().join(format!("{index}.o"))).collect();
    let compile = |(file, object)| firth_corpus::measure(compiler().arg(file).arg("-o").arg(object));
    let compilation = files.iter().zip(&objects).map(compile).sum::<Result<Cost>>()?;
    let executable = scratch.path().join("program");
    firth_corpus::link(&objects, &executable)?;
    let (printed, instructions) = firth_corpus::run_counted(&executable, cache)?;
    if printed != expected {
        return Err(Error::Unexpected(format!("the build by {:?} printed\n{printed}", compiler())));
    }
    Ok(Figures { compilation, instructions, code_bytes: firth_corpus::code_size(&objects)? })
}

fn print_row(label: &str, cell: impl Fn(&Column) -> String) {
    println!(
        "{label:9}{}",
        COLUMNS.iter().map(|column| format!(" | {:>22}", cell(column))).collect::<String>()
    );
}

fn compare(programs: &[&Program]) -> Result<()> {
    let cache = Cache::new(Path::new(env!("CARGO_TARGET_TMPDIR")).join("corpus"));
    print_row("", |column| column.title.into());
    print_row("", |_| format!("{:>7} {:>7} {:>6}", "Firth", "clang", "ratio"));
    let mut builds = Vec::new();
    for program in programs {
        let (files, expected) = (program.ir(IrKind::Raw, &cache)?, program.expected_output(&cache)?);
        let pair = [build(firth, &files, &expected, &cache)?, build(clang, &files, &expected, &cache)?];
        print_row(program.name, |&Column { decimals, value, .. }| {
            let [ours, theirs] = pair.each_ref().map(value);
            format!("{ours:7.decimals$} {theirs:7.decimals$} {:6.3}", ours / theirs)
        });
        builds.push(pair);
    }
    print_row("geo. mean", |Column { value, .. }| {
        let logarithms = builds.iter().map(|[ours, theirs]| (value(ours) / value(theirs)).ln());
        format!("{:.3}", (logarithms.sum::<f64>() / builds.len() as f64).exp())
    });
    Ok(())
}

fn chosen_programs() -> Result<Vec<&'static Program>> {
    let names: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let find = |name: &String| {
        let known = Program::ALL.map(|program| program.name).join(", ");
        let found = Program::ALL.into_iter().find(|program| program.name == name);
        found.ok_or(Error::Unexpected(format!("there is no program `{name}`; the programs are {known}")))
    };
    if names.is_empty() { Ok(Program::ALL.into()) } else { names.iter().map(find).collect() }
}

fn main() -> ExitCode {
    let Err(error) = chosen_programs().and_then(|programs| compare(&programs)) else {
        return ExitCode::SUCCESS;
    };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}
