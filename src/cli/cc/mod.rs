//! `firth cc`: a driver with gcc's arguments, with clang in front of Firth and a linker behind it.
//!
//! `words` reads the command line, `options` says what becomes of each option, and `arguments` sorts them by tool.
//! Then each source is a `unit`, and `link` joins their objects.

mod arguments;
mod link;
mod options;
mod unit;
mod words;

use std::fs;
use std::path::Path;
use std::process::Command;

use firth_transform::Registry;

use self::arguments::{Arguments, Item, Stage};
use self::unit::Unit;
use super::error::{Error, Result};
use super::files::Files;
use super::output;

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Debug, clap::Args)]
pub(super) struct Cc {
    /// Files and options as for gcc; `-Xfirth OPTION` passes on an option of `firth compile`
    #[arg(value_name = "ARGUMENT", allow_hyphen_values = true, trailing_var_arg = true)]
    words: Vec<String>,
    /// A response file may be a pipe, so the words are read only once.
    #[arg(skip)]
    arguments: std::cell::OnceCell<Arguments>,
}

impl Cc {
    fn arguments(&self) -> Result<&Arguments> {
        if let Some(arguments) = self.arguments.get() {
            return Ok(arguments);
        }
        let arguments = Arguments::parse(&self.words)?;
        Ok(self.arguments.get_or_init(|| arguments))
    }

    pub fn files(&self) -> Result<Files> {
        let arguments = self.arguments()?;
        let mut files = Files::default().reading(arguments.input_files()).reading(&arguments.other_inputs);
        for (source, language) in arguments.sources() {
            let unit = Unit { arguments, source, language };
            let outputs = unit.outputs();
            if let [result, rules] = &outputs[..]
                && result == rules
                && result != Path::new("-")
            {
                return Err(Error::Usage(format!(
                    "{} is both the output and its dependency file",
                    result.display()
                )));
            }
            files = files.reading(unit.further_inputs()?).writing(outputs);
        }
        Ok(if arguments.stage == Stage::Link { link::add_files(files, arguments) } else { files })
    }

    pub fn run(self, registry: &Registry) -> Result {
        let arguments = self.arguments()?;
        match &arguments.question {
            Some(question) => return answer(question, arguments),
            None if arguments.verbose && arguments.items.is_empty() => return answer("--version", arguments),
            None => check(arguments)?,
        }
        let no_scratch = |error| Error::Failed(format!("cannot make a temporary folder: {error}"));
        let scratch = tempfile::tempdir().map_err(no_scratch)?;
        let (mut objects, mut failure) = (Vec::new(), None::<Error>);
        for (number, (source, language)) in arguments.sources().enumerate() {
            let scratch = scratch.path().join(number.to_string());
            fs::create_dir(&scratch).map_err(no_scratch)?;
            match (Unit { arguments, source, language }).run(registry, &scratch) {
                Ok(object) => objects.extend(object),
                Err(error @ Error::Usage(_)) => return Err(error),
                // As with gcc, a bad file does not keep the others from being compiled.
                Err(error) => _ = failure.replace(error).map(Error::report),
            }
        }
        match failure {
            Some(error) => Err(error),
            None if arguments.stage == Stage::Link => link::link(arguments, &objects),
            None => Ok(()),
        }
    }
}

fn answer(question: &str, arguments: &Arguments) -> Result {
    let machine = arguments.toolchain().machine();
    match question {
        "--version" => output::print(&format!("firth cc {VERSION}\nTarget: {machine}\n")),
        "-dumpversion" | "-dumpfullversion" => output::print(&format!("{VERSION}\n")),
        "-dumpmachine" => output::print(&format!("{machine}\n")),
        _ => run_tool(arguments.toolchain().driver(false).arg(question), arguments),
    }
}

/// Refuses arguments that make no sense together, before any file is written.
fn check(arguments: &Arguments) -> Result {
    let usage = |message: &str| Err(Error::Usage(message.into()));
    let links = arguments.stage == Stage::Link;
    if arguments.input_files().next().is_none() && (!links || arguments.items.is_empty()) {
        return usage("no input files");
    }
    if !links && arguments.output.is_some() && arguments.sources().count() > 1 {
        return usage("`-o` names one file, but `-c`, `-S` and `-E` write one for each input");
    }
    if arguments.emit_llvm && arguments.stage > Stage::Assembly {
        return usage("`-emit-llvm` needs `-S`");
    }
    for path in arguments.input_files().filter(|&path| path != Path::new("-")) {
        fs::metadata(path).map_err(|error| Error::in_file(path.display(), error))?;
    }
    for item in &arguments.items {
        if let (Item::Linked(path), false) = (item, links) {
            output::note(format_args!("warning: {} is unused, as nothing is linked\n", path.display()));
        }
    }
    Ok(())
}

/// Runs a tool, which speaks for itself on standard error.
fn run_tool(command: &mut Command, arguments: &Arguments) -> Result {
    if arguments.verbose {
        output::note(format_args!("{command:?}\n"));
    }
    let message = match command.status() {
        Ok(status) if status.success() => return Ok(()),
        Ok(status) => format!("{} failed ({status})", command.get_program().display()),
        Err(error) => firth_corpus::Error::missing(command, error).to_string(),
    };
    Err(Error::Failed(message))
}
