//! The command line, as a library: call [`main`] with a registry that has your own pass in it.

mod cc;
mod compile;
mod completions;
mod corpus;
mod demo;
mod dot;
mod dumps;
mod edits;
mod error;
mod files;
mod form;
mod fuzz;
mod input;
mod language;
mod measure;
mod opt;
mod output;
mod own_programs;
mod passes;
mod pipeline;
mod profile;
mod profile_option;
mod prove;
#[cfg(unix)]
mod reduce;
mod run;
mod source;
mod tables;
mod temporary;
mod trace;
mod validate;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use firth_transform::Registry;

use self::error::{Error, Result};
use self::files::Files;
use self::temporary::TemporaryFiles;

/// Research on Firm-style graph-based SSA, from LLVM IR to ARM32 and x86-64.
#[derive(Debug, Parser)]
#[command(name = "firth", version, defer = true)]
enum Command {
    /// Take a small bundled program to a listing, a graph, a trace, assembly and an object file
    #[command(after_help = "Example: firth demo -o demo")]
    Demo(demo::Demo),
    /// Compile a program to an object file or to assembly
    #[command(after_help = "Example: firth compile prog.ll -O2 -o prog.o")]
    Compile(compile::Compile),
    /// Compile and link C and C++ as gcc does, with clang as the front end
    #[command(
        after_help = "The code is for ARM32, unless --target=host or --target=TRIPLE names another machine. \
                            --llvm-back-end has LLVM generate it.\n\n\
                            Example: firth cc -O2 main.c util.c -lm -o prog"
    )]
    Cc(cc::Cc),
    /// Run passes, and write the program as .fir text, JSON or LLVM IR
    #[command(after_help = "Example: firth opt prog.ll --passes fold,dead-code -o prog.fir")]
    Opt(opt::Opt),
    /// Interpret a program, and report undefined behaviour with its source line
    #[command(after_help = "Example: firth run prog.ll -O2 --counts -- first second")]
    Run(run::Run),
    /// Run a program, and record how often each function is called and each edge is taken
    #[command(after_help = "Example: firth profile prog.c -o prog.profile -- first second")]
    Profile(profile::Record),
    /// Draw a function or a program with Graphviz
    #[command(after_help = "Example: firth dot prog.c --function main --view cfg -o main.svg")]
    Dot(dot::Dot),
    /// Follow a function from pass to pass, in one page of HTML
    #[command(after_help = "Example: firth trace prog.ll --function main -o trace.html")]
    Trace(trace::Trace),
    /// Write the nodes and edges of the graphs as two tables in CSV
    #[command(after_help = "Example: firth tables prog.c -O2 -o graphs")]
    Tables(tables::Tables),
    /// Compare pipelines on programs, by size, compile time, what the programs execute, and their run time
    #[command(
        after_help = "Example: firth measure corpus/* --variant O2,combined --arm -o results.csv -o results.svg"
    )]
    Measure(measure::Measure),
    /// Prepare Lua, SQLite, three compressors, loop kernels and C++ as programs to measure
    #[command(after_help = "Example: firth corpus -o corpus")]
    Corpus(corpus::Corpus),
    /// Test passes on generated programs or on yours, and reduce those that go wrong
    #[command(
        after_help = "Without --passes, the lowerings follow the level's passes. The verifier is always on.\n\n\
                            Example: firth fuzz --seeds 0..10000"
    )]
    Fuzz(fuzz::Fuzz),
    /// Prove or refute each change that each pass makes to each function
    #[command(after_help = "Example: firth validate prog.c --passes rewrite,forward-loads -o verdicts.csv")]
    Validate(validate::Validate),
    /// Shrink a program for as long as a command keeps succeeding on it
    #[cfg(unix)]
    #[command(after_help = "Example: firth reduce prog.ll --test 'firth opt {} 2>&1 | grep -q panicked'")]
    Reduce(reduce::Reduce),
    /// Prove rewrite rules with z3, or show values for which they are wrong
    #[command(after_help = "Example: firth prove mine.rules")]
    Prove(prove::Prove),
    /// List the passes with their parameters, and the pipeline of each level
    #[command(after_help = "Example: firth passes thread-jumps")]
    Passes(passes::Passes),
    /// Print a script with which a shell completes commands and options
    #[command(
        after_help = "Example: firth completions bash > ~/.local/share/bash-completion/completions/firth"
    )]
    Completions(completions::Completions),
}

/// Runs the command that the process's arguments give, with the passes of `registry`.
///
/// The exit code is 0 on success, 1 for bad input or a failed check, and 2 for bad usage, but `run` exits as its
/// program does. Call it once, as the last thing that the process does: it sets up the threads, and does not
/// free the program.
///
/// ```no_run
/// use firth::prelude::*;
///
/// fn main() -> std::process::ExitCode {
///     let mut registry = Registry::default();
///     registry.register(Pass::from_fn("idle", "Changes nothing", |_graph, _context| Ok(false)));
///     firth::cli::main(registry)
/// }
/// ```
pub fn main(registry: Registry) -> ExitCode {
    let command = Command::from_arguments(std::env::args_os().collect()).unwrap_or_else(|error| error.exit());
    let temporary = command.makes_temporary_folders().then(TemporaryFiles::gather).transpose();
    temporary.and_then(|_kept| command.run(&registry)).unwrap_or_else(Error::report)
}

/// As [`main`], with these arguments in place of the process's. The first is the name of the program.
///
/// A process may call this any number of times, since it changes nothing that lasts. So it catches no signals, and a
/// command that is interrupted may leave temporary files.
pub fn main_with(registry: Registry, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    let command = match Command::from_arguments(arguments.into_iter().map(Into::into).collect()) {
        Ok(command) => command,
        Err(usage) => {
            _ = usage.print();
            return ExitCode::from(usage.exit_code() as u8);
        }
    };
    // The thread that runs a command joins its pool, and can never join another.
    let ended = std::thread::scope(|scope| scope.spawn(|| command.run(&registry)).join());
    ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).unwrap_or_else(Error::report)
}

impl Command {
    fn from_arguments(arguments: Vec<OsString>) -> clap::error::Result<Self> {
        let mut command = Self::try_parse_from(&arguments)?;
        if let Self::Measure(measure) = &mut command {
            measure.command_line = arguments;
        }
        Ok(command)
    }

    fn run(self, registry: &Registry) -> Result<ExitCode> {
        self.files()?.check()?;
        match self {
            Self::Demo(command) => command.run(registry),
            Self::Compile(command) => command.run(registry),
            Self::Cc(command) => command.run(registry),
            Self::Opt(command) => command.run(registry),
            Self::Run(command) => return command.run(registry),
            Self::Profile(command) => command.run(),
            Self::Dot(command) => command.run(registry),
            Self::Trace(command) => command.run(registry),
            Self::Tables(command) => command.run(registry),
            Self::Measure(command) => command.run(registry),
            Self::Corpus(command) => command.run(),
            Self::Fuzz(command) => command.run(registry),
            Self::Validate(command) => command.run(registry),
            #[cfg(unix)]
            Self::Reduce(command) => command.run(),
            Self::Prove(command) => command.run(),
            Self::Passes(command) => command.run(registry),
            Self::Completions(command) => command.run(),
        }?;
        Ok(ExitCode::SUCCESS)
    }

    fn files(&self) -> Result<Files> {
        Ok(match self {
            Self::Compile(command) => command.files(),
            Self::Cc(command) => command.files()?,
            Self::Opt(command) => command.files(),
            Self::Profile(command) => command.files(),
            Self::Dot(command) => command.files(),
            Self::Trace(command) => command.files(),
            Self::Tables(command) => command.files(),
            Self::Measure(command) => command.files(),
            Self::Fuzz(command) => command.files(),
            Self::Validate(command) => command.files(),
            #[cfg(unix)]
            Self::Reduce(command) => command.files(),
            // These read no program, and choose the names of their files themselves.
            Self::Demo(_) | Self::Corpus(_) => Files::default(),
            // These write no file.
            Self::Run(_) | Self::Prove(_) | Self::Passes(_) | Self::Completions(_) => Files::default(),
        })
    }

    /// The others do without the thread that waits for an interrupt, and work where there is no such folder.
    fn makes_temporary_folders(&self) -> bool {
        match self {
            Self::Cc(_) | Self::Measure(_) | Self::Corpus(_) | Self::Fuzz(_) => true,
            Self::Profile(command) => command.instrument,
            #[cfg(unix)]
            Self::Reduce(_) => true,
            _ => false,
        }
    }
}
