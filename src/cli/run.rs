//! `firth run`.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use firth_interpreter::{Counts, Interpreter, Library, Options, Stop};
use firth_irgraph::Program;
use firth_transform::{Level, Registry};

use super::error::{Error, Result};
use super::input::Input;
use super::output;
use super::pipeline::PipelineOptions;

/// What a shell reports of a process that aborted.
const ABORTED: u8 = 134;

#[derive(Debug, clap::Args)]
pub(super) struct Run {
    #[command(flatten)]
    input: Input,
    /// Stop after executing so many nodes [default: no limit]
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    /// Stop when more calls than this are in progress
    #[arg(long, value_name = "N", default_value_t = Options::default().max_call_depth)]
    max_call_depth: usize,
    /// Stop when the program needs more memory than this
    #[arg(long, value_name = "BYTES", default_value_t = Options::default().max_memory)]
    max_memory: u64,
    /// Print how often each opcode was executed on standard error
    #[arg(long)]
    counts: bool,
    /// Run each block in a random topological order, which exposes a missing memory edge
    #[arg(long, value_name = "SEED")]
    shuffle: Option<u64>,
    /// Stop at a load of bytes that were last stored with an incompatible alias tag
    #[arg(long)]
    check_alias_tags: bool,
    /// Stop where a function's own accesses break the promise of a `restrict` parameter
    #[arg(long)]
    check_no_alias: bool,
    /// The program's arguments
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
    #[command(flatten)]
    pipeline: PipelineOptions,
}

fn table(counts: &Counts) -> String {
    let mut rows: Vec<_> = counts.opcodes().collect();
    rows.sort_by_key(|&(_, count)| Reverse(count));
    let rows: String = rows.iter().map(|(opcode, count)| format!("{count:14} {opcode}\n")).collect();
    format!("{rows}{:14} nodes executed\n", counts.total())
}

impl Run {
    pub fn run(self, registry: &Registry) -> Result<ExitCode> {
        let program = self.pipeline.run(&self.input, Level::O0, registry, |program, _| {
            firth_analysis::verify_program(&program).map_err(|error| self.failed(error))?;
            Ok(program)
        })?;
        self.interpret(&program)
    }

    fn failed(&self, cause: impl std::fmt::Display) -> Error {
        Error::in_file(self.input.name(), cause)
    }

    fn options(&self) -> Options {
        let mut options = Options::default();
        options.max_steps = self.max_steps.unwrap_or(options.max_steps);
        options.max_call_depth = self.max_call_depth;
        options.max_memory = self.max_memory;
        options.check_alias_tags = self.check_alias_tags;
        options.check_no_alias = self.check_no_alias;
        options.shuffle = self.shuffle;
        options
    }

    fn interpret(&self, program: &Program) -> Result<ExitCode> {
        let (library, name) = (Library::default(), self.input.name());
        let mut interpreter =
            Interpreter::new(program, &library, self.options()).map_err(|halt| self.failed(halt))?;
        interpreter.set_input(io::stdin().lock());
        interpreter.send_output(io::stdout(), io::stderr());
        let given = self.arguments.iter().map(|argument| argument.as_encoded_bytes());
        let outcome = interpreter.run_main(&[name.as_bytes()].into_iter().chain(given).collect::<Vec<_>>());
        // The end of a run that failed should still come before the message. Its own failure would add nothing.
        _ = io::stdout().flush();
        if self.counts {
            output::note(table(&interpreter.counts()));
        }
        match outcome {
            Ok(status) => Ok(ExitCode::from(status as u8)),
            Err(halt) if matches!(halt.stop, Stop::Abort | Stop::Throw(_)) => {
                self.failed(halt).report();
                Ok(ExitCode::from(ABORTED))
            }
            Err(halt) => Err(self.failed(halt)),
        }
    }
}
