//! How passes fail.

use std::error::Error;
use std::fmt;

use firth_irgraph::{Location, Name};

/// Why a pass gave up. The driver adds the names of the pass and the function.
///
/// Inside a pass, `?` turns any [`std::error::Error`] into one. For that reason it does not implement that trait itself,
/// but `?` does turn it into a `Box<dyn Error>`.
///
/// ```
/// use firth_transform::Pass;
///
/// Pass::from_fn("check", "Verifies the graph", |graph, context| {
///     firth_analysis::verify(context.declarations(), graph)?;
///     Ok(false)
/// });
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PassError {
    message: String,
    location: Option<Location>,
}

impl PassError {
    /// An error with this message.
    pub fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), location: None }
    }

    /// The same error, blamed on this place in the source code.
    #[must_use]
    pub fn at(self, location: Option<Location>) -> Self {
        Self { location, ..self }
    }

    /// The place in the source code that it is blamed on.
    pub fn location(&self) -> Option<Location> {
        self.location
    }
}

impl fmt::Display for PassError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl<E: Error> From<E> for PassError {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}

impl From<PassError> for Box<dyn Error> {
    fn from(error: PassError) -> Self {
        error.message.into()
    }
}

impl From<PassError> for Box<dyn Error + Send + Sync> {
    fn from(error: PassError) -> Self {
        error.message.into()
    }
}

/// What stopped the driver.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct Failure {
    /// The pass or phase.
    pub pass: String,
    /// The function, unless the whole program was being worked on.
    pub function: Option<Name>,
    /// What kind of thing went wrong.
    pub kind: FailureKind,
    /// The message of the error, the panic or the verifier.
    pub message: String,
}

/// What kind of thing stopped the driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FailureKind {
    /// The pass returned an error.
    Error,
    /// The pass panicked.
    Panic,
    /// The verifier refused the input, before the first pass had run.
    InvalidInput,
    /// The verifier refused what the pass left.
    InvalidOutput,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let happened = match self.kind {
            FailureKind::Error => "failed",
            FailureKind::Panic => "panicked",
            FailureKind::InvalidInput => "was given invalid input",
            FailureKind::InvalidOutput => "left invalid output",
        };
        write!(f, "pass `{}` {happened}", self.pass)?;
        if let Some(function) = &self.function {
            write!(f, " in function `{function}`")?;
        }
        write!(f, ": {}", self.message)
    }
}
