//! The user's programs, generator and library for `firth fuzz`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use firth_irgraph::{EntityKind, Inlining, Program};
use firth_testkit::check::{Generator, Inputs};

use super::error::{Error, Result};
use super::input::Input;

#[derive(Debug, clap::Args)]
#[command(mut_arg("files", |files| files.required(false).help(
    "Test these programs and variants of them, in the place of generated ones. Each file or folder is one program"
)))]
#[command(mut_arg("target", |target| target.help(
    "Make programs for arm32, x86-64, aarch64, host or a triple [default: arm32]"
)))]
pub(super) struct OwnPrograms {
    #[command(flatten)]
    pub input: Input,
    /// Test the program that this command prints for each seed. The seed replaces {}, or else is appended
    #[arg(long, value_name = "COMMAND")]
    generator: Option<String>,
    /// The kind of file that the generator prints
    #[arg(long, value_name = "KIND", default_value = "c", requires = "generator")]
    #[arg(value_parser = ["c", "cpp", "ll", "fir", "json"])]
    generates: String,
    /// Link each of your programs with this file or folder, whose functions no pass optimises
    #[arg(long, value_name = "FILE")]
    library: Option<PathBuf>,
    /// Take a run of an input for void after so many steps
    #[arg(long, value_name = "N", default_value_t = Inputs::default().max_steps)]
    max_steps: u64,
}

/// A module to link with, and its name in messages.
type LibraryModule = Option<(String, Program)>;

impl OwnPrograms {
    pub fn are_given(&self) -> bool {
        self.input.programs().next().is_some() || self.generator.is_some()
    }

    /// The files that will be read.
    pub fn paths(&self) -> Vec<PathBuf> {
        let library = self.library.iter().flat_map(|path| self.input.with_file(path).paths());
        self.input.paths().into_iter().chain(library).collect()
    }

    pub fn load(&self) -> Result<Inputs> {
        if self.library.is_some() && !self.are_given() {
            return Err(Error::Usage("--library needs programs of your own, or --generator".into()));
        }
        let library = self.load_library()?;
        let mut inputs = Inputs::default();
        inputs.max_steps = self.max_steps;
        for (_, input) in self.input.programs() {
            inputs.programs.push(load_and_link(&input, &library)?);
        }
        if let Some(command) = &self.generator {
            inputs.generator = Some(self.generator(command, library)?);
        }
        Ok(inputs)
    }

    fn load_library(&self) -> Result<LibraryModule> {
        let Some(path) = &self.library else { return Ok(None) };
        let mut module = self.input.with_file(path).load()?;
        let functions: Vec<_> = module.graphs().iter().map(|graph| graph.function()).collect();
        for function in functions {
            if let EntityKind::Function(attributes) = &mut module.entity_mut(function).kind {
                attributes.no_optimise = true;
                attributes.inlining = Inlining::Never;
            }
        }
        Ok(Some((path.display().to_string(), module)))
    }

    fn generator(&self, command: &str, library: LibraryModule) -> Result<Generator> {
        let words = shlex::split(command).filter(|words| !words.is_empty());
        let mut words =
            words.ok_or(Error::Usage("--generator is empty, or a quote in it is not closed".into()))?;
        if !command.contains("{}") {
            words.push("{}".into());
        }
        let name = PathBuf::from("generated").with_extension(&self.generates);
        let reader = self.input.with_file(&name);
        let generate = move |seed: u64| {
            let words: Vec<String> = words.iter().map(|word| word.replace("{}", &seed.to_string())).collect();
            let text = firth_corpus::output(Command::new(&words[0]).args(&words[1..]));
            let text = text.map_err(|error| Error::Failed(error.to_string()))?;
            let folder = tempfile::tempdir().map_err(|error| Error::in_file("a temporary folder", error))?;
            let path = folder.path().join(&name);
            fs::write(&path, text).map_err(|error| Error::in_file(path.display(), error))?;
            load_and_link(&reader.with_file(&path), &library)
        };
        Ok(Arc::new(move |seed| {
            generate(seed).map_err(|error| match error {
                Error::Failed(cause) => cause,
                other => other.to_string(),
            })
        }))
    }
}

fn load_and_link(input: &Input, library: &LibraryModule) -> Result<Program> {
    let modules = [(input.name().into_owned(), input.load()?)].into_iter().chain(library.clone());
    Program::link(modules).map_err(|error| Error::Failed(error.to_string()))
}
