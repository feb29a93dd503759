//! `firth corpus`.

use std::fs;
use std::path::PathBuf;

use firth_corpus::{Cache, IrKind, Program, Toolchain};
use firth_irgraph::Target;

use super::error::{Error, Result};
use super::output;
use super::source::parse_target;

#[derive(Debug, clap::Args)]
pub(super) struct Corpus {
    /// The programs to prepare [default: all]
    #[arg(value_name = "NAME", value_parser = Program::ALL.map(|program| program.name))]
    names: Vec<String>,
    /// The folder in which each gets a folder of LLVM IR
    #[arg(short, long, value_name = "DIR", default_value = "firth-corpus")]
    output: PathBuf,
    /// arm32, x86-64, aarch64, host or a triple
    #[arg(long, value_name = "TARGET", value_parser = parse_target, default_value_t)]
    target: Target,
}

impl Corpus {
    pub fn run(self) -> Result {
        let is_wanted =
            |program: &&Program| self.names.is_empty() || self.names.iter().any(|it| it == program.name);
        for program in Program::ALL.into_iter().filter(is_wanted) {
            output::note(format_args!("Preparing {}\n", program.name));
            self.prepare(program)?;
        }
        let how = if Toolchain::new(self.target).is_native() { " --native" } else { "" };
        output::print(&format!("Now try: firth measure {}/* --variant O1{how}\n", self.output.display()))
    }

    fn prepare(&self, program: &Program) -> Result {
        let failed = |error| Error::in_file(program.name, error);
        let (toolchain, scratch) = (Toolchain::new(self.target), tempfile::tempdir().map_err(failed)?);
        let files = program.ir_for(toolchain, IrKind::Raw, &Cache::new(scratch.path())).map_err(|error| {
            Error::in_file(
                program.name,
                toolchain.missing_headers(program.is_cxx()).unwrap_or_else(|| error.to_string()),
            )
        })?;
        let folder = self.output.join(program.name);
        fs::create_dir_all(&folder).map_err(|error| Error::in_file(folder.display(), error))?;
        files
            .iter()
            .try_for_each(|file| output::install(file, &folder.join(file.file_name().unwrap_or_default())))
    }
}
