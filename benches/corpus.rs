//! Firth -O2 beside clang -O2 on the corpus: `cargo bench --bench corpus [-- PROGRAM...]`.
//!
//! Both compile the same unoptimised LLVM IR to objects, a file at a time on one thread. Each build must print
//! what gcc's prints. So must the interpreter, which is then timed on the three compressors at -O0.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Instant;

use firth::measure::{Cell, Table};
use firth::testkit::interpreter::{Interpreter, Library, Options};
use firth_corpus::{Cache, Cost, Error, IrKind, Program, Result, Toolchain, code_bytes};

const INTERPRETED: [&Program; 3] = [&Program::ZLIB, &Program::BZIP2, &Program::LZ4];

/// What is measured of a build, and how many decimals are shown of it.
const MEASURES: [(&str, usize); 4] =
    [("CPU s", 2), ("peak MiB", 0), ("million instructions", 1), ("KiB of code and data", 1)];

fn firth() -> Command {
    let mut firth = Command::new(env!("CARGO_BIN_EXE_firth"));
    firth.args(["compile", "-O2", "-j1", "--emit=obj"]);
    firth
}

fn clang() -> Command {
    let mut clang = Toolchain::ARM32.clang();
    clang.args(["-O2", "-w", "-c"]);
    clang
}

fn build(compiler: fn() -> Command, files: &[PathBuf], expected: &str, cache: &Cache) -> Result<[f64; 4]> {
    let scratch = tempfile::tempdir()?;
    let objects: Vec<PathBuf> =
        (0..files.len()).map(|index| scratch.path().join(format!("{index}.o"))).collect();
    let compile = |(file, object)| firth_corpus::measure(compiler().arg(file).arg("-o").arg(object));
    let compilation = files.iter().zip(&objects).map(compile).sum::<Result<Cost>>()?;
    let executable = scratch.path().join("program");
    Toolchain::ARM32.link(&objects, &executable)?;
    let run = firth_corpus::run_counted(&executable, &[], cache)?;
    if run.status != 0 || run.printed != expected.as_bytes() {
        return Err(unexpected(format_args!(
            "the build by {:?} printed\n{}",
            compiler(),
            run.printed.escape_ascii()
        )));
    }
    let size = |object| code_bytes(&std::fs::read(object)?).ok_or_else(|| unexpected("an object is not ELF"));
    let bytes = objects.iter().map(size).sum::<Result<u64>>()? as f64;
    let Cost { cpu, peak_bytes } = compilation;
    Ok([cpu.as_secs_f64(), peak_bytes as f64 / 1048576.0, run.instructions as f64 / 1e6, bytes / 1024.0])
}

fn compare(programs: &[&Program]) -> Result<()> {
    let cache = Cache::new(Path::new(env!("CARGO_TARGET_TMPDIR")).join("corpus"));
    let mut tables = MEASURES.map(|(title, _)| Table::new(title, ["Firth", "clang", "ratio"]));
    for program in programs {
        eprintln!("Measuring {}", program.name);
        let (files, expected) = (program.ir(IrKind::Raw, &cache)?, program.expected_output(&cache)?);
        let builds = [build(firth, &files, &expected, &cache)?, build(clang, &files, &expected, &cache)?];
        for (position, (table, (_, decimals))) in tables.iter_mut().zip(MEASURES).enumerate() {
            let [ours, theirs] = builds.map(|figures| figures[position]);
            let figures = [ours, theirs].map(|figure| Cell::text(format!("{figure:.decimals$}")));
            table.push(program.name, figures.into_iter().chain([Cell::ratio(ours / theirs)]));
        }
    }
    for mut table in tables {
        table.push_means();
        println!("{table}");
    }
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
    if names.is_empty() {
        Ok(Program::LIBRARIES.into())
    } else {
        names.iter().map(|name| Program::named(name)).collect()
    }
}

fn main() -> ExitCode {
    let Err(error) = chosen_programs().and_then(|programs| compare(&programs)) else {
        return ExitCode::SUCCESS;
    };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}
