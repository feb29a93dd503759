//! Compiling and linking an instrumented program, and reading what its runs have counted.

use std::fmt::Display;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;

use firth_backend::{Format, has_back_end, needs_assembler};
use firth_corpus::Toolchain;
use firth_irgraph::Program;
use firth_transform::{Driver, Level, Pipeline, Registry};
use tempfile::TempDir;

use crate::Profile;
use crate::instrument::{COUNTER_BYTES, counter_count, instrument, profile_from_counters};

/// The files in a build's folder.
const EXECUTABLE: &str = "program";
const COUNTERS: &str = "counters";

/// Why an instrumented program could not be built, or has left no counts.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BuildError(String);

fn failed(cause: impl Display) -> BuildError {
    BuildError(cause.to_string())
}

/// An executable that counts its own calls and edges. It lies in a temporary folder until this is dropped.
///
/// Its code comes from Firth's back end, or from LLVM's if Firth has none for the target.
///
/// ```no_run
/// # let program = firth_irgraph::Program::default();
/// let build = firth_profile::InstrumentedBuild::new(&program)?;
/// for input in ["first.txt", "second.txt"] {
///     build.command().arg(input).status()?;
/// }
/// std::fs::write("both.profile", build.profile()?.to_text())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct InstrumentedBuild<'a> {
    program: &'a Program,
    folder: TempDir,
}

impl<'a> InstrumentedBuild<'a> {
    /// Instruments a copy of a whole program, compiles it, and links it with the C, C++ and maths libraries.
    pub fn new(program: &'a Program) -> Result<Self, BuildError> {
        let folder = tempfile::tempdir().map_err(failed)?;
        // The program may change its working directory.
        let counters = std::path::absolute(folder.path().join(COUNTERS)).map_err(failed)?;
        let mut instrumented = instrument(program, counters.as_os_str().as_encoded_bytes());
        // The counts are those of the program as it was given, whatever passes run from here on.
        let pipeline = Pipeline::for_level(Level::O1, &Registry::default());
        Driver::default().run(&pipeline, &mut instrumented).map_err(failed)?;
        let code = generate(instrumented, folder.path())?;
        Toolchain::new(program.target()).link(&[code], &folder.path().join(EXECUTABLE)).map_err(failed)?;
        Ok(Self { program, folder })
    }

    /// The command that runs it, under QEMU unless it is for this machine. It is waiting for the program's arguments.
    pub fn command(&self) -> Command {
        Toolchain::new(self.program.target()).launcher(&self.folder.path().join(EXECUTABLE))
    }

    /// The sum of the counts of all its runs so far. A run leaves them when it returns from `main` or calls `exit`.
    pub fn profile(&self) -> Result<Profile, BuildError> {
        let bytes = fs::read(self.folder.path().join(COUNTERS)).map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                failed("the program has left no counts: it must return from `main` or call `exit`")
            }
            _ => failed(error),
        })?;
        let mut totals = vec![0u64; counter_count(self.program)];
        if !bytes.len().is_multiple_of(totals.len() * COUNTER_BYTES) {
            return Err(failed("the program could not write all of its counts"));
        }
        // Every target is little-endian.
        let (words, _) = bytes.as_chunks::<COUNTER_BYTES>();
        for run in words.chunks(totals.len().max(1)) {
            for (total, &word) in totals.iter_mut().zip(run) {
                *total = total.saturating_add(u64::from_le_bytes(word));
            }
        }
        Ok(profile_from_counters(self.program, &totals))
    }
}

/// Writes the program's code into the folder, in a form that the linker's driver takes.
fn generate(program: Program, folder: &Path) -> Result<PathBuf, BuildError> {
    if !has_back_end(program.target()) {
        let ir = folder.join("program.ll");
        let object = ir.with_extension("o");
        fs::write(&ir, firth_llvm::write_for_code_generator(&program).map_err(failed)?).map_err(failed)?;
        let mut clang = Toolchain::new(program.target()).code_generator();
        firth_corpus::output(clang.arg("-O1").arg(&ir).arg("-o").arg(&object)).map_err(failed)?;
        return Ok(object);
    }
    let mut options = firth_backend::Options::default();
    let mut file = folder.join("program.o");
    if needs_assembler(&program) {
        options.format = Format::Assembly;
        file.set_extension("s");
    }
    let code = firth_backend::compile(program, &options, &Driver::default()).map_err(failed)?;
    fs::write(&file, code).map_err(failed)?;
    Ok(file)
}
