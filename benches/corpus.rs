//! Firth -O2 beside clang -O2 on the corpus: `cargo bench --bench corpus [-- PROGRAM...]`.
//!
//! Both compile the same unoptimised LLVM IR to objects, a file at a time on one thread. Each build must print
//! what gcc's prints. So must the interpreter, which is then timed on the three compressors at -O0.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Instant;

use firth::testkit::interpreter::{Interpreter, Library, Options};
use firth_corpus::{Cache, Cost, Error, IrKind, Program, Result};

const INTERPRETED: [&Program; 3] = [&Program::ZLIB, &Program::BZIP2, &Program::LZ4];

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
    let is_interpreted = |program: &&&Program| INTERPRETED.iter().any(|other| other.name == program.name);
    programs.iter().filter(is_interpreted).try_for_each(|program| time_interpreter(program, &cache))
}

fn unexpected(cause: impl ToString) -> Error {
    Error::Unexpected(cause.to_string())
}

/// The time covers loading and running the program, but not reading and linking its files.
fn time_interpreter(program: &Program, cache: &Cache) -> Result<()> {
    let read = |file: &PathBuf| {
        let name = file.display().to_string();
        let module = firth::llvm::read(&name, &std::fs::read_to_string(file)?, &Default::default());
        Ok((name, module.map_err(unexpected)?))
    };
    let modules = program.ir(IrKind::Raw, cache)?.iter().map(read).collect::<Result<Vec<_>>>()?;
    let (linked, library) = (firth::irgraph::Program::link(modules).map_err(unexpected)?, Library::default());
    let began = Instant::now();
    let mut interpreter = Interpreter::new(&linked, &library, Options::default()).map_err(unexpected)?;
    interpreter.run_main(&[program.name.as_bytes()]).map_err(unexpected)?;
    let (seconds, millions) = (began.elapsed().as_secs_f64(), interpreter.counts().total() as f64 / 1e6);
    if interpreter.output() != program.expected_output(cache)?.as_bytes() {
        return Err(unexpected(format_args!(
            "the interpreter printed\n{}",
            interpreter.output().escape_ascii()
        )));
    }
    let (name, rate) = (program.name, millions / seconds);
    println!(
        "{name:9} | interpreted: {millions:.0} million nodes in {seconds:.2} s, {rate:.1} million a second"
    );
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
