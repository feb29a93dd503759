//! Running clang and the cross gcc.

use std::process::Command;

use firth_corpus::Toolchain;

use crate::cli::error::{Error, Result};
use crate::cli::output;

pub(super) struct Tool {
    pub command: Command,
}

impl Tool {
    pub fn clang() -> Self {
        let mut command = Toolchain::ARM32.clang();
        // As under gcc, a program may replace what a shared library exports, also for the library's own calls.
        command.arg("-fsemantic-interposition");
        // Makefiles give gcc's warnings, and the same flags for every step.
        command.args(["-Wno-unknown-warning-option", "-Qunused-arguments"]);
        Self { command }
    }

    /// The cross compiler's driver: `gcc` or `g++`.
    pub fn gnu(driver: &str) -> Self {
        Self { command: Toolchain::ARM32.gnu(driver) }
    }

    /// Runs the tool, which speaks for itself on standard error.
    pub fn run(mut self, verbose: bool) -> Result {
        if verbose {
            output::note(format_args!("{:?}\n", self.command));
        }
        let message = match self.command.status() {
            Ok(status) if status.success() => return Ok(()),
            Ok(status) => format!("{} failed ({status})", self.command.get_program().display()),
            Err(error) => firth_corpus::Error::missing(&self.command, error).to_string(),
        };
        Err(Error::Failed(message))
    }
}
