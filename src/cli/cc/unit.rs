//! Taking one source file through clang, Firth and the assembler, as far as it is to go.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use clap::Parser;
use firth_backend::Format;
use firth_irgraph::{Graph, Op, Program};
use firth_transform::{Level, Registry};

use super::arguments::{Arguments, Stage};
use super::tools::Tool;
use crate::cli::compile::backend_options;
use crate::cli::error::{Error, Result};
use crate::cli::input::Input;
use crate::cli::language::{Language, Step};
use crate::cli::output;
use crate::cli::pipeline::PipelineOptions;

pub(super) struct Unit<'a> {
    pub arguments: &'a Arguments,
    pub registry: &'a Registry,
    pub source: &'a Path,
    pub language: Language,
    /// A folder for this unit's intermediate files alone.
    pub scratch: PathBuf,
}

/// Firth's own part of the work, in the words of `firth compile`.
#[derive(Parser)]
#[command(name = "firth cc -Xfirth")]
struct Job {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    pipeline: PipelineOptions,
}

impl Unit<'_> {
    /// Where the result goes: into the scratch folder if it is to be linked.
    pub fn destination(&self) -> PathBuf {
        match self.arguments.stage {
            Stage::Link => self.temporary("o"),
            _ => self.target(),
        }
    }

    /// The file that the user gets, or that make should take to depend on this source.
    fn target(&self) -> PathBuf {
        let extension = match self.arguments.stage {
            Stage::Assembly if self.arguments.emit_llvm => "ll",
            Stage::Assembly => "s",
            _ => "o",
        };
        self.arguments.output.clone().unwrap_or_else(|| self.named(extension))
    }

    fn named(&self, extension: &str) -> PathBuf {
        let stem = self.source.file_stem().filter(|&stem| stem != "-").unwrap_or("stdin".as_ref());
        Path::new(stem).with_added_extension(extension)
    }

    fn temporary(&self, extension: &str) -> PathBuf {
        self.scratch.join(self.named(extension))
    }

    pub fn run(&self) -> Result {
        let result = match (self.language.first_step, self.arguments.stage) {
            (Step::Firth | Step::Assembler, Stage::Preprocess | Stage::Check)
            | (Step::Preprocessor, Stage::Check)
            | (Step::Assembler, Stage::Assembly) => return Ok(()),
            (_, Stage::Preprocess) => return self.clang(&["-E"], self.arguments.output.as_deref()),
            (_, Stage::Check) => return self.clang(&["-fsyntax-only"], None),
            (Step::Header, _) => {
                return Err(Error::in_file(self.source.display(), "headers cannot be precompiled"));
            }
            (Step::FrontEnd, _) => self.compile_source()?,
            (Step::Firth, _) => self.compile(self.source)?,
            (Step::Preprocessor, _) => self.assemble_source()?,
            (Step::Assembler, _) => self.assemble(self.source)?,
        };
        output::write(&self.destination(), &result)
    }

    fn clang(&self, action: &[&str], output: Option<&Path>) -> Result {
        let mut clang = Tool::clang();
        clang.command.args(&self.arguments.for_clang).args(action);
        // Left to itself, clang would name the dependency file and its rule after the intermediate file.
        let dependencies = &self.arguments.dependencies;
        if dependencies.wanted && self.arguments.stage > Stage::Check {
            if !dependencies.has_file {
                clang.command.arg("-MF").arg(self.target().with_extension("d"));
            }
            if !dependencies.has_target {
                clang.command.arg("-MQ").arg(self.target());
            }
        }
        if let Some(output) = output {
            clang.command.arg("-o").arg(output);
        }
        clang.command.args(["-x", self.language.name]).arg(self.source);
        clang.run(self.arguments.verbose)
    }

    fn compile_source(&self) -> Result<Vec<u8>> {
        let ir = self.temporary("ll");
        self.clang(&["-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"], Some(&ir))?;
        if self.arguments.emit_llvm {
            return read(&ir);
        }
        self.compile(&ir).inspect_err(|error| {
            if !matches!(error, Error::Usage(_)) {
                let source = self.source.display();
                output::note(format_args!("In the LLVM IR of {source}, which `-S -emit-llvm` writes:\n"));
            }
        })
    }

    fn compile(&self, ir: &Path) -> Result<Vec<u8>> {
        let wants_text = self.arguments.stage == Stage::Assembly;
        // A thread can join only one pool in its life, so each unit gets a thread of its own.
        let ended = std::thread::scope(|scope| scope.spawn(|| self.generate(ir, wants_text)).join());
        let (code, is_text) = ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        if is_text == wants_text {
            return Ok(code);
        }
        let assembly = self.temporary("s");
        output::write(&assembly, &code)?;
        self.assemble(&assembly)
    }

    /// Firth's code, and whether it is assembly.
    fn generate(&self, ir: &Path, wants_text: bool) -> Result<(Vec<u8>, bool)> {
        let options = self.arguments.for_firth.iter().map(OsStr::new);
        let words =
            [OsStr::new("firth cc -Xfirth")].into_iter().chain(options).chain(["--".as_ref(), ir.as_ref()]);
        let Job { input, pipeline } = Job::try_parse_from(words).map_err(|error| {
            Error::Usage(error.to_string().trim_start_matches("error: ").trim_end().into())
        })?;
        let level = [Level::O0, Level::O1, Level::O2][usize::from(self.arguments.level)];
        pipeline.run(&input, level, self.registry, |program, driver| {
            let is_text = wants_text || needs_assembler(&program);
            let format = if is_text { Format::Assembly } else { Format::Object };
            let mut options = backend_options(format, pipeline.level_or(level));
            options.cpu = self.arguments.cpu;
            let code = firth_backend::compile(program, &options, driver);
            code.map(|code| (code, is_text)).map_err(|error| Error::in_file(input.name(), error))
        })
    }

    fn assemble_source(&self) -> Result<Vec<u8>> {
        let assembly = self.temporary("s");
        self.clang(&["-E"], Some(&assembly))?;
        if self.arguments.stage == Stage::Assembly { read(&assembly) } else { self.assemble(&assembly) }
    }

    fn assemble(&self, assembly: &Path) -> Result<Vec<u8>> {
        let (mut gcc, object) = (Tool::gnu("gcc"), self.temporary("o"));
        gcc.command.args(&self.arguments.for_assembler).args(["-c", "-x", "assembler"]).arg(assembly);
        gcc.command.arg("-o").arg(&object);
        gcc.run(self.arguments.verbose)?;
        read(&object)
    }
}

/// Whether the back end would refuse to write an object. Asking first saves compiling twice.
fn needs_assembler(program: &Program) -> bool {
    let is_text = |op: &Op| matches!(op, Op::Asm(assembly) if !assembly.template.as_bytes().is_empty());
    let has_text = |graph: &Graph| graph.nodes().any(|node| is_text(graph.op(node)));
    !program.assembly.is_empty() || program.graphs().iter().any(has_text)
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|error| Error::in_file(path.display(), error))
}
