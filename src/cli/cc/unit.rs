//! Taking one source file through clang, Firth and the assembler, as far as it is to go.
//!
//! The tools write only into a temporary folder, since they remove their outputs when they fail.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use clap::Parser;
use firth_backend::{Format, needs_assembler};
use firth_irgraph::Program;
use firth_transform::{Driver, Pipeline, Registry};

use super::arguments::{Arguments, Stage};
use super::run_tool;
use crate::cli::compile::backend_options;
use crate::cli::edits::refuse_back_end_edits;
use crate::cli::error::{Error, Result};
use crate::cli::input::Input;
use crate::cli::language::{Language, Step};
use crate::cli::output;
use crate::cli::pipeline::PipelineOptions;

/// What makes clang a front end only. Without the marks of `-O0`, every `optnone` is one that the source asked for.
const TO_PLAIN_IR: &[&str] =
    &["-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-Xclang", "-disable-O0-optnone"];
/// Makefiles give gcc's warnings and levels, and the same flags for every step.
const LENIENT: [&str; 3] = ["-Wno-unknown-warning-option", "-Wno-deprecated-ofast", "-Qunused-arguments"];

#[derive(Clone, Copy)]
pub(super) struct Unit<'a> {
    pub arguments: &'a Arguments,
    pub source: &'a Path,
    pub language: Language,
}

// Firth's own part of the work, in the words of `firth compile`.
#[derive(Parser)]
#[command(name = "firth cc -Xfirth")]
struct Job {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    pipeline: PipelineOptions,
}

/// What Firth's part ends with.
enum Generated {
    /// The kind of file that was asked for.
    Finished(Vec<u8>),
    ForAssembler(Vec<u8>),
    ForLlvm(String),
}

impl Unit<'_> {
    /// The files that `-Xfirth` has Firth read.
    pub fn further_inputs(&self) -> Result<Vec<PathBuf>> {
        let Job { input, pipeline } = self.job(self.source)?;
        Ok([&input.paths(), &input.profiles.files, pipeline.rules()].concat())
    }

    /// The files that the user gets for this source, but for a linked program.
    pub fn outputs(&self) -> Vec<PathBuf> {
        let result = match self.arguments.stage {
            _ if self.is_idle() => return Vec::new(),
            Stage::Preprocess => self.arguments.output.clone(),
            Stage::Assembly | Stage::Object => Some(self.target()),
            Stage::Check | Stage::Link => None,
        };
        result.into_iter().chain(self.dependency_file()).collect()
    }

    /// Whether the source is past the last stage already.
    fn is_idle(&self) -> bool {
        matches!(
            (self.language.first_step, self.arguments.stage),
            (Step::Firth | Step::Assembler, Stage::Preprocess | Stage::Check)
                | (Step::Preprocessor, Stage::Check)
                | (Step::Assembler, Stage::Assembly)
        )
    }

    /// The file that the user gets, or that make should take to depend on this source.
    fn target(&self) -> PathBuf {
        let is_assembly = self.language.first_step == Step::Preprocessor;
        let extension = match self.arguments.stage {
            Stage::Assembly if self.arguments.emit_llvm && !is_assembly => "ll",
            Stage::Assembly => "s",
            _ => "o",
        };
        self.arguments.output.clone().unwrap_or_else(|| self.named(extension))
    }

    fn dependency_file(&self) -> Option<PathBuf> {
        let dependencies = &self.arguments.dependencies;
        if matches!(self.language.first_step, Step::Firth | Step::Assembler) {
            None
        } else if dependencies.are_extra {
            Some(dependencies.file.clone().unwrap_or_else(|| self.target().with_extension("d")))
        } else {
            dependencies.file.clone().filter(|_| dependencies.are_output)
        }
    }

    fn named(&self, extension: &str) -> PathBuf {
        let stem = self.source.file_stem().filter(|&stem| stem != "-").unwrap_or("stdin".as_ref());
        Path::new(stem).with_added_extension(extension)
    }

    fn job(&self, ir: &Path) -> Result<Job> {
        let options = self.arguments.for_firth.iter().map(OsStr::new);
        let words =
            [OsStr::new("firth cc -Xfirth")].into_iter().chain(options).chain(["--".as_ref(), ir.as_ref()]);
        let mut job = Job::try_parse_from(words).map_err(|error| {
            Error::Usage(error.to_string().trim_start_matches("error: ").trim_end().into())
        })?;
        if !job.input.sources.is_empty() {
            return Err(Error::Usage("give `--target`, `-I` and `-D` without `-Xfirth`".into()));
        }
        job.input.sources.target = Some(self.arguments.target);
        job.input.is_unmarked = self.language.first_step == Step::FrontEnd;
        Ok(job)
    }

    /// Does the work, with a folder of its own for intermediate files. If an object is to be linked, it is there.
    pub fn run(self, registry: &Registry, scratch: &Path) -> Result<Option<PathBuf>> {
        let work = Work { unit: self, arguments: self.arguments, registry, scratch };
        let result = match (self.language.first_step, self.arguments.stage) {
            _ if self.is_idle() => return Ok(None),
            (_, Stage::Preprocess) => return work.preprocess().map(|()| None),
            (_, Stage::Check) => return work.clang(&["-fsyntax-only"], None).map(|()| None),
            (Step::Header, _) => {
                return Err(Error::in_file(self.source.display(), "headers cannot be precompiled"));
            }
            (Step::FrontEnd, _) => work.compile_source()?,
            (Step::Firth, _) if self.arguments.emit_llvm => work.convert_ir()?,
            (Step::Firth, _) => work.compile(self.source)?,
            (Step::Preprocessor, _) => work.assemble_source()?,
            (Step::Assembler, _) => work.assemble(self.source, &self.arguments.processor)?,
        };
        let links = self.arguments.stage == Stage::Link;
        let destination = if links { work.temporary("o") } else { self.target() };
        output::write(&destination, &result)?;
        Ok(links.then_some(destination))
    }
}

/// A unit that is being compiled.
struct Work<'a> {
    unit: Unit<'a>,
    arguments: &'a Arguments,
    registry: &'a Registry,
    scratch: &'a Path,
}

impl Work<'_> {
    fn temporary(&self, extension: &str) -> PathBuf {
        self.scratch.join(self.unit.named(extension))
    }

    fn clang(&self, action: &[&str], output: Option<&Path>) -> Result {
        let Unit { arguments, source, language } = self.unit;
        let mut clang = arguments.toolchain().clang();
        // As under gcc, a program may replace what a shared library exports, also for the library's own calls.
        clang.args(["-fPIE", "-fsemantic-interposition"]).args(LENIENT);
        clang.args(&arguments.for_clang).args(action);
        let dependency_file = self.unit.dependency_file();
        if dependency_file.is_some() {
            clang.arg("-MF").arg(self.temporary("d"));
        }
        // Left to itself, clang would name the rule after the intermediate file.
        if arguments.dependencies.are_extra && !arguments.dependencies.has_target {
            clang.arg("-MQ").arg(self.unit.target());
        }
        if let Some(output) = output {
            clang.arg("-o").arg(output);
        }
        clang.args(["-x", language.name]).arg(source);
        run_tool(&mut clang, arguments).map_err(|error| {
            arguments.toolchain().missing_headers(language.is_cxx()).map_or(error, Error::Failed)
        })?;
        match dependency_file {
            Some(file) if self.temporary("d").exists() => output::write(&file, &read(&self.temporary("d"))?),
            _ => Ok(()),
        }
    }

    fn preprocess(&self) -> Result {
        let Some(destination) = &self.arguments.output else { return self.clang(&["-E"], None) };
        let text = self.temporary("i");
        self.clang(&["-E"], Some(&text))?;
        // With `-M -MF`, there is nothing else to write.
        if text.exists() { output::write(destination, &read(&text)?) } else { Ok(()) }
    }

    fn compile_source(&self) -> Result<Vec<u8>> {
        let ir = self.temporary("ll");
        self.clang(TO_PLAIN_IR, Some(&ir))?;
        if self.arguments.emit_llvm {
            return read(&ir);
        }
        // Only the reader's messages point into the IR. The others should not name a file that is gone.
        self.compile(&ir).map_err(|error| match error {
            Error::Read(_) => {
                let source = self.unit.source.display();
                output::note(format_args!("In the LLVM IR of {source}, which `-S -emit-llvm` writes:\n"));
                error
            }
            Error::Failed(message) => {
                Error::Failed(message.replace(&*ir.to_string_lossy(), &self.unit.source.to_string_lossy()))
            }
            Error::Usage(_) => error,
        })
    }

    /// A file of IR in any form, as LLVM IR.
    fn convert_ir(&self) -> Result<Vec<u8>> {
        let input = self.unit.job(self.unit.source)?.input;
        let text = firth_llvm::write(&input.load()?).map_err(|error| Error::in_file(input.name(), error))?;
        Ok(text.into())
    }

    fn compile(&self, ir: &Path) -> Result<Vec<u8>> {
        // A thread can join only one pool in its life, so each unit gets a thread of its own.
        let ended = std::thread::scope(|scope| scope.spawn(|| self.optimise(ir)).join());
        match ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))? {
            Generated::Finished(code) => Ok(code),
            Generated::ForAssembler(text) => {
                let assembly = self.temporary("s");
                output::write(&assembly, &text)?;
                self.assemble(&assembly, &[])
            }
            Generated::ForLlvm(text) => self.generate_with_llvm(&text),
        }
    }

    fn optimise(&self, ir: &Path) -> Result<Generated> {
        let job = self.unit.job(ir)?;
        job.pipeline.prepare(
            &job.input,
            self.arguments.level(),
            self.registry,
            |mut program, pipeline, driver| {
                driver
                    .run(pipeline, &mut program)
                    .map_err(|failure| Error::in_file(job.input.name(), failure))?;
                if firth_backend::has_back_end(program.target()) && !self.arguments.llvm_back_end {
                    return self.generate(program, &job, pipeline, driver);
                }
                refuse_back_end_edits(pipeline)?;
                let text = firth_llvm::write_for_code_generator(&program);
                text.map(Generated::ForLlvm).map_err(|error| Error::in_file(job.input.name(), error))
            },
        )
    }

    fn generate(
        &self,
        program: Program,
        job: &Job,
        pipeline: &Pipeline,
        driver: &Driver,
    ) -> Result<Generated> {
        let arguments = self.arguments;
        let wants_text = arguments.stage == Stage::Assembly;
        let is_for_assembler =
            !wants_text && (needs_assembler(&program) || !arguments.for_assembler.is_empty());
        let format = if wants_text || is_for_assembler { Format::Assembly } else { Format::Object };
        let mut options = backend_options(format, job.pipeline.level_or(arguments.level()));
        options.edits = pipeline.back_end_edits().to_vec();
        options.cpu = arguments.cpu();
        options.function_sections = arguments.function_sections;
        options.data_sections = arguments.data_sections;
        let compiled = firth_backend::compile_with_warnings(program, &options, driver)
            .map_err(|error| Error::in_file(job.input.name(), error))?;
        for warning in compiled.warnings.iter().filter(|_| arguments.warnings.are_shown()) {
            if arguments.warnings.are_errors() {
                return Err(Error::Failed(format!("{warning} [-Werror]")));
            }
            output::note(format_args!("warning: {warning}\n"));
        }
        let code = compiled.bytes;
        Ok(if is_for_assembler { Generated::ForAssembler(code) } else { Generated::Finished(code) })
    }

    fn generate_with_llvm(&self, text: &str) -> Result<Vec<u8>> {
        let (ir, code) = (self.temporary("firth.ll"), self.temporary("code"));
        output::write(&ir, text.as_bytes())?;
        let mut clang = self.arguments.toolchain().code_generator();
        clang.args(LENIENT).args(&self.arguments.for_generator).args(&self.arguments.for_assembler);
        clang.args((self.arguments.stage == Stage::Assembly).then_some("-S"));
        run_tool(clang.arg(&ir).arg("-o").arg(&code), self.arguments)?;
        read(&code)
    }

    fn assemble_source(&self) -> Result<Vec<u8>> {
        let assembly = self.temporary("s");
        self.clang(&["-E"], Some(&assembly))?;
        if self.arguments.stage == Stage::Assembly {
            return read(&assembly);
        }
        self.assemble(&assembly, &self.arguments.processor)
    }

    /// Assembles a file for the processor that these options name. Firth's own code names its processor itself.
    fn assemble(&self, assembly: &Path, processor: &[String]) -> Result<Vec<u8>> {
        let (mut driver, object) = (self.arguments.toolchain().driver(false), self.temporary("o"));
        driver
            .args(processor)
            .args(&self.arguments.for_assembler)
            .args(["-c", "-x", "assembler"])
            .arg(assembly);
        run_tool(driver.arg("-o").arg(&object), self.arguments)?;
        read(&object)
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|error| Error::in_file(path.display(), error))
}
