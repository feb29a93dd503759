//! Turning a pass's error, its panic or its invalid output into a [`Failure`].

use std::panic::{AssertUnwindSafe, catch_unwind};

use firth_irgraph::{Declarations, Entity};

use crate::{Failure, FailureKind, PassError};

/// A failure before it is known which pass and which function to blame.
pub(super) struct Fault {
    pub(super) kind: FailureKind,
    pub(super) message: String,
}

impl Fault {
    /// An error that a pass has returned, with its place in the source.
    pub(super) fn of_error(declarations: &Declarations, error: &PassError) -> Self {
        let mut message = error.to_string();
        if let Some(location) = error.location()
            && let Some(file) = declarations.source_files().get(location.file().index())
        {
            message = format!("{file}:{}:{}: {message}", location.line(), location.column());
        }
        Self { kind: FailureKind::Error, message }
    }

    pub(super) fn blame(self, pass: &str, declarations: &Declarations, function: Option<Entity>) -> Failure {
        let function = function.map(|function| declarations.name(function).clone());
        Failure { pass: pass.to_owned(), function, kind: self.kind, message: self.message }
    }
}

pub(super) fn catching_panics<T>(work: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let literal = payload.downcast_ref::<&str>().copied();
        let message = formatted.or(literal).unwrap_or("no message").to_owned();
        Err(Fault { kind: FailureKind::Panic, message })
    })
}
