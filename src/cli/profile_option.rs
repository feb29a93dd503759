//! The option `--profile`, which every command that reads a program has.

use std::path::PathBuf;
use std::sync::OnceLock;

use firth_irgraph::{Name, Program};
use firth_profile::Profile;

use super::error::{Error, Result};
use super::input::read_with;
use super::output;

/// How many functions a warning names.
const MOST_NAMED: usize = 10;

// A doc comment would replace the command's own in its help.
#[derive(Clone, Debug, clap::Args)]
pub(super) struct Profiles {
    /// Use the counts that `firth profile` has recorded; those of several files are added up
    #[arg(id = "profile", long, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// A file may be a pipe, so what was read is kept.
    #[arg(skip)]
    sum: OnceLock<Profile>,
}

impl Profiles {
    /// The counts that have been [applied](Self::apply), if there were any.
    pub fn sum(&self) -> Option<&Profile> {
        self.sum.get()
    }

    /// Gives the program the counts of all the files, each of which must be for it.
    pub fn apply(&self, program: &mut Program) -> Result {
        let Some(first) = self.files.first() else { return Ok(()) };
        let mut sum = Profile::default();
        for file in &self.files {
            let profile = read_with(file, Profile::from_text)?;
            let fit = profile.check(program).map_err(|error| Error::in_file(file.display(), error))?;
            for (cause, functions) in [("has changed since", &fit.changed), ("is not in", &fit.unknown)] {
                warn(functions, &format!("{cause} the profile {}", file.display()));
            }
            sum.merge(profile);
        }
        sum.apply(program).map_err(|error| Error::in_file(first.display(), error))?;
        self.sum.get_or_init(|| sum);
        Ok(())
    }
}

fn warn(functions: &[Name], cause: &str) {
    for function in functions.iter().take(MOST_NAMED) {
        let symbol = function.to_string();
        let name = firth_view::demangle(&symbol).unwrap_or(symbol);
        output::note(format_args!("warning: `{name}` {cause}, and gets no counts from it\n"));
    }
    if functions.len() > MOST_NAMED {
        output::note(format_args!("warning: the same goes for {} more\n", functions.len() - MOST_NAMED));
    }
}
