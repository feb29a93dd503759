//! The `firth` command, with the built-in passes.

use std::process::ExitCode;

use firth::transform::Registry;

fn main() -> ExitCode {
    firth::cli::main(Registry::default())
}
