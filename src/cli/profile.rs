//! `firth profile`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

use firth_interpreter::{Interpreter, Library, Options};
use firth_irgraph::Program;
use firth_profile::{InstrumentedBuild, Profile};

use super::error::{Error, Result};
use super::files::Files;
use super::input::Input;
use super::output;

#[derive(Debug, clap::Args)]
pub(super) struct Record {
    #[command(flatten)]
    input: Input,
    /// Where to write the profile, to which the counts of any --profile are added
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Build the program with counters and run that, under QEMU if need be, instead of interpreting it
    #[arg(long)]
    pub instrument: bool,
    /// The program's arguments
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
}

impl Record {
    pub fn files(&self) -> Files {
        // Standard input is the program's, and may be the only copy of what it is trained on.
        self.input.files().reading(["-"]).writing([&self.output])
    }

    pub fn run(self) -> Result {
        let program = self.input.load()?;
        if program.find("main").is_none_or(|main| !program.is_defined(main)) {
            return Err(self.failed("there is no `main` to run: give all the files of the program"));
        }
        let (mut profile, status) =
            if self.instrument { self.build_and_run(&program)? } else { self.interpret(&program)? };
        if status != 0 {
            output::note(format_args!("warning: the profile is of a run that exited with {status}\n"));
        }
        if let Some(earlier) = self.input.profiles.sum() {
            profile.merge(earlier.clone());
        }
        output::write(&self.output, profile.to_text().as_bytes())
    }

    fn failed(&self, cause: impl std::fmt::Display) -> Error {
        Error::in_file(self.input.name(), cause)
    }

    /// The counts and the exit status of a run in the interpreter.
    fn interpret(&self, program: &Program) -> Result<(Profile, i32)> {
        let stopped = |halt| {
            self.failed(format_args!(
                "{halt}\nNo profile was written. With --instrument, no interpreter is needed."
            ))
        };
        let library = Library::default();
        let mut interpreter = Interpreter::new(program, &library, Options::default()).map_err(stopped)?;
        interpreter.set_input(io::stdin().lock());
        interpreter.send_output(io::stdout(), io::stderr());
        let name = self.input.name();
        let mut arguments = vec![name.as_bytes()];
        arguments.extend(self.arguments.iter().map(|argument| argument.as_encoded_bytes()));
        let outcome = interpreter.run_main(&arguments);
        // What the program has printed should come before any message. A failure here would add nothing.
        _ = io::stdout().flush();
        let status = outcome.map_err(stopped)?;
        Ok((Profile::from_counts(program, &interpreter.counts()), status))
    }

    /// The counts and the exit status of a run of an instrumented build.
    fn build_and_run(&self, program: &Program) -> Result<(Profile, i32)> {
        let build = InstrumentedBuild::new(program).map_err(|error| self.failed(error))?;
        let mut command = build.command();
        command.args(&self.arguments);
        let ended =
            command.status().map_err(|error| self.failed(firth_corpus::Error::missing(&command, error)))?;
        let Some(status) = ended.code() else {
            return Err(
                self.failed(format_args!("the program was stopped ({ended}), so no profile was written"))
            );
        };
        Ok((build.profile().map_err(|error| self.failed(error))?, status))
    }
}
