//! `firth cc`: a driver with gcc's arguments, with clang in front of Firth and the cross gcc behind it.

mod arguments;
mod tools;
mod unit;

use std::fs;
use std::path::{Path, PathBuf};

use firth_transform::Registry;

use self::arguments::{Arguments, Item, Stage};
use self::tools::Tool;
use self::unit::Unit;
use super::error::{Error, Result};
use super::files::Files;
use super::output;

const MACHINE: &str = "arm-linux-gnueabihf";
const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Debug, clap::Args)]
pub(super) struct Cc {
    /// Files and options as for gcc; `-Xfirth OPTION` passes on an option of `firth compile`
    #[arg(value_name = "ARGUMENT", allow_hyphen_values = true, trailing_var_arg = true)]
    words: Vec<String>,
}

impl Cc {
    pub fn files(&self) -> Result<Files> {
        let arguments = Arguments::parse(&self.words)?;
        Ok(Files::default().reading(arguments.sources().map(|(path, _)| path)).writing(&arguments.output))
    }

    pub fn run(self, registry: &Registry) -> Result {
        let arguments = Arguments::parse(&self.words)?;
        match &arguments.question {
            Some(question) => return answer(question),
            None if arguments.verbose && arguments.items.is_empty() => return answer("--version"),
            None => check(&arguments)?,
        }
        arguments.warnings.iter().for_each(|warning| output::note(format_args!("warning: {warning}\n")));
        let no_scratch = |error| Error::Failed(format!("cannot make a temporary folder: {error}"));
        let scratch = tempfile::tempdir().map_err(no_scratch)?;
        let (mut objects, mut failure) = (Vec::new(), None::<Error>);
        for (number, (source, language)) in arguments.sources().enumerate() {
            let scratch = scratch.path().join(number.to_string());
            fs::create_dir(&scratch).map_err(no_scratch)?;
            let unit = Unit { arguments: &arguments, registry, source, language, scratch };
            match unit.run() {
                Ok(()) => objects.push(unit.destination()),
                Err(error @ Error::Usage(_)) => return Err(error),
                // As with gcc, a bad file does not keep the others from being compiled.
                Err(error) => _ = failure.replace(error).map(Error::report),
            }
        }
        match failure {
            Some(error) => Err(error),
            None if arguments.stage == Stage::Link => link(&arguments, &objects),
            None => Ok(()),
        }
    }
}

fn answer(question: &str) -> Result {
    match question {
        "--version" => output::print(&format!("firth cc {VERSION}\nTarget: {MACHINE}\n")),
        "-dumpversion" => output::print(&format!("{VERSION}\n")),
        "-dumpmachine" => output::print(&format!("{MACHINE}\n")),
        _ => {
            let mut gcc = Tool::gnu("gcc");
            gcc.command.arg(question);
            gcc.run(false)
        }
    }
}

/// Refuses arguments that make no sense together, before any file is written.
fn check(arguments: &Arguments) -> Result {
    let usage = |message: &str| Err(Error::Usage(message.into()));
    let links = arguments.stage == Stage::Link;
    if arguments.items.iter().all(|item| matches!(item, Item::LinkerOption(_)))
        && (!links || arguments.items.is_empty())
    {
        return usage("no input files");
    }
    if !links && arguments.output.is_some() && arguments.sources().count() > 1 {
        return usage("`-o` names one file, but `-c`, `-S` and `-E` write one for each input");
    }
    if arguments.emit_llvm && arguments.stage > Stage::Assembly {
        return usage("`-emit-llvm` needs `-S`");
    }
    let output =
        arguments.output.as_ref().filter(|path| path.is_file()).and_then(|path| path.canonicalize().ok());
    for item in &arguments.items {
        let (Item::Source(path, _) | Item::Linked(path)) = item else { continue };
        if path == Path::new("-") {
            continue;
        }
        fs::metadata(path).map_err(|error| Error::in_file(path.display(), error))?;
        if output.is_some() && output == path.canonicalize().ok() {
            return usage(&format!("{} is both an input and the output", path.display()));
        }
        if !links && matches!(item, Item::Linked(_)) {
            output::note(format_args!("warning: {} is unused, as nothing is linked\n", path.display()));
        }
    }
    Ok(())
}

/// Links, with each source's object in that source's place among the other files and options.
fn link(arguments: &Arguments, objects: &[PathBuf]) -> Result {
    let is_cxx = arguments.links_cxx || arguments.sources().any(|(_, language)| language.is_cxx());
    let mut linker = Tool::gnu(if is_cxx { "g++" } else { "gcc" });
    let mut objects = objects.iter();
    for item in &arguments.items {
        match item {
            Item::Source(..) => linker.command.args(objects.next()),
            Item::Linked(path) => linker.command.arg(path),
            Item::LinkerOption(word) => linker.command.arg(word),
        };
    }
    if let Some(output) = &arguments.output {
        linker.command.arg("-o").arg(output);
    }
    linker.run(arguments.verbose)
}
