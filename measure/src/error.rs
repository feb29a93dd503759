//! Why an experiment has no results.

/// What went wrong, in words that follow the names of a program and a variant.
pub(crate) type Cause = String;

pub(crate) fn cause(error: impl ToString) -> Cause {
    error.to_string()
}

/// A variant could not be built or run, or changed what a program does.
#[derive(Debug, thiserror::Error)]
#[error("{program}, {variant}: {cause}")]
pub struct Error {
    pub(crate) program: String,
    pub(crate) variant: String,
    pub(crate) cause: String,
}

impl Error {
    /// The name of the program.
    pub fn program(&self) -> &str {
        &self.program
    }

    /// The name of the variant.
    pub fn variant(&self) -> &str {
        &self.variant
    }
}
