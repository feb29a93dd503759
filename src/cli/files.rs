//! The one check that keeps a command from writing over what it reads.

use std::fs;
use std::path::{Path, PathBuf};

use same_file::Handle;

use super::error::{Error, Result};
use super::output::STANDARD_OUTPUT;

/// The files that a command is going to read and write. `-` stands for standard input or output.
#[derive(Debug, Default)]
pub(super) struct Files {
    read: Vec<PathBuf>,
    written: Vec<PathBuf>,
}

impl Files {
    pub fn reading(mut self, paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        self.read.extend(paths.into_iter().map(Into::into));
        self
    }

    pub fn writing(mut self, paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        self.written.extend(paths.into_iter().map(Into::into));
        self
    }

    /// Refuses an output that is an input, however the two are spelled or linked.
    pub fn check(&self) -> Result {
        for output in self.written.iter().filter(|&path| path != Path::new(STANDARD_OUTPUT)) {
            let Some(written) = open_plain_file(output) else { continue };
            let is_output = |input: &&PathBuf| open_input(input).is_some_and(|read| read == written);
            let Some(input) = self.read.iter().find(is_output) else { continue };
            let other_name = match input.to_str() {
                _ if input == output => String::new(),
                Some("-") => " (on standard input)".into(),
                _ => format!(" (as {})", input.display()),
            };
            return Err(Error::Usage(format!(
                "{} is both an input{other_name} and the output: write to another file",
                output.display()
            )));
        }
        Ok(())
    }
}

/// Nothing is lost by writing to a device or a pipe, and opening one may block.
fn open_plain_file(path: &Path) -> Option<Handle> {
    fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    Handle::from_path(path).ok()
}

fn open_input(path: &Path) -> Option<Handle> {
    if path == Path::new("-") { Handle::stdin().ok() } else { open_plain_file(path) }
}
