//! The `minijava` command.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use firth::backend::{Format, Options, compile};
use firth::irgraph::Target;
use firth::prelude::{Driver, Level, Pipeline, Program, Registry};

/// Compiles a subset of Java to Firth's IR or to machine code
#[derive(Parser)]
struct Arguments {
    /// The source file
    file: PathBuf,
    /// Firth's text (.fir), assembly (.s), or else an ELF object
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The machine to compile for: arm32, x86-64 or host
    #[arg(long, default_value_t)]
    target: Target,
    /// How much to optimise
    #[arg(short = 'O', default_value_t = 2, value_parser = clap::value_parser!(u8).range(..=2))]
    level: u8,
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("{message}");
            ExitCode::FAILURE
        }
    }
}

fn run(Arguments { file, output, target, level }: &Arguments) -> Result<(), String> {
    let name = file.to_string_lossy();
    let source = fs::read(file).map_err(|error| format!("error: cannot read {name}: {error}"))?;
    let program = minijava::translate(&name, &String::from_utf8_lossy(&source), *target)
        .map_err(|error| error.to_string())?;
    let level = [Level::O0, Level::O1, Level::O2][usize::from(*level)];
    let bytes = emit(program, level, output).map_err(|error| format!("error: {name}: {error}"))?;
    fs::write(output, bytes).map_err(|error| format!("error: cannot write {}: {error}", output.display()))
}

fn emit(mut program: Program, level: Level, output: &Path) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let driver = Driver::default();
    driver.run(&Pipeline::for_level(level, &Registry::default()), &mut program)?;
    let mut options = Options::default();
    options.optimise = level > Level::O0;
    options.format = match output.extension().and_then(|extension| extension.to_str()) {
        Some("fir") => return Ok(program.to_text().into()),
        Some("s") => Format::Assembly,
        _ => Format::Object,
    };
    Ok(compile(program, &options, &driver)?)
}
