//! Why a command failed, and the exit code that says so.

use std::fmt::Display;
use std::process::ExitCode;

use firth_irgraph::ReadError;
use firth_transform::{PipelineError, UnknownPass};

use super::output;

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    /// The arguments make no sense, whatever the files hold.
    #[error("error: {0}")]
    Usage(String),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("error: {0}")]
    Failed(String),
}

pub(super) type Result<T = ()> = std::result::Result<T, Error>;

impl Error {
    /// Something went wrong with this file, or with the program in it.
    pub fn in_file(file: impl Display, cause: impl Display) -> Self {
        Self::Failed(format!("{file}: {cause}"))
    }

    pub fn report(self) -> ExitCode {
        output::note(format_args!("{self}\n"));
        ExitCode::from(if matches!(self, Self::Usage(_)) { 2 } else { 1 })
    }
}

impl From<PipelineError> for Error {
    fn from(error: PipelineError) -> Self {
        Self::Usage(error.to_string())
    }
}

impl From<UnknownPass> for Error {
    fn from(error: UnknownPass) -> Self {
        Self::Usage(error.to_string())
    }
}
