//! Compiling one variant of one program to object files, by Firth's back end or by LLVM's.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use cpu_time::ThreadTime;
use firth_backend::{Format, has_back_end, needs_assembler};
use firth_corpus::Toolchain;
use firth_irgraph::Program;
use firth_transform::{Driver, Report};

use crate::LlvmPipeline;
use crate::error::{Cause, cause};
use crate::trial::Trial;

pub(crate) struct Built {
    /// The program after Firth's passes.
    pub optimised: Program,
    pub objects: Vec<PathBuf>,
    /// The CPU time of the passes and of code generation, that of other processes included.
    pub time: Duration,
    /// What the passes and the back end counted.
    pub report: Report,
}

/// One compilation, whose files go into a folder of its own.
pub(crate) struct Build<'a> {
    trial: &'a Trial<'a>,
    folder: &'a Path,
    toolchain: Toolchain,
    time: Duration,
}

impl<'a> Build<'a> {
    pub fn run(trial: &'a Trial<'a>, folder: &'a Path) -> Result<Built, Cause> {
        let toolchain = Toolchain::new(trial.program.target());
        let mut build = Self { trial, folder, toolchain, time: Duration::ZERO };
        let mut options = trial.experiment.driver.clone();
        options.statistics = true;
        let driver = Driver::new(options).with_oracles_of(&trial.variant.pipeline);
        let mut optimised = trial.program.clone();
        build.timed(|| driver.run(&trial.variant.pipeline, &mut optimised)).map_err(cause)?;
        let objects = match &trial.variant.llvm {
            Some(pipeline) => {
                build.refuse_back_end_edits()?;
                build.optimise_with_llvm(&optimised, pipeline)?
            }
            None if trial.experiment.llvm_back_end || !has_back_end(optimised.target()) => {
                build.refuse_back_end_edits()?;
                vec![build.generate_with_llvm(&optimised)?]
            }
            None => vec![build.generate(optimised.clone(), &driver)?],
        };
        Ok(Built { optimised, objects, time: build.time, report: driver.report() })
    }

    /// LLVM generates the code, so Firth's lowerings do not run. To skip one is no mistake.
    fn refuse_back_end_edits(&self) -> Result<(), Cause> {
        match self.trial.variant.pipeline.back_end_edits().iter().find(|edit| !edit.is_skip()) {
            Some(edit) => Err(format!("`{edit}` would have no effect, as LLVM generates the code")),
            None => Ok(()),
        }
    }

    fn timed<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let began = ThreadTime::now();
        let result = work();
        self.time += began.elapsed();
        result
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<PathBuf, Cause> {
        let path = self.folder.join(name);
        fs::write(&path, content).map_err(|error| format!("cannot write a temporary file: {error}"))?;
        Ok(path)
    }

    /// Has a tool turn a file into one with another extension.
    fn convert(&mut self, tool: &mut Command, file: &Path, extension: &str) -> Result<PathBuf, Cause> {
        let converted = file.with_extension(extension);
        self.time += firth_corpus::measure(tool.arg(file).arg("-o").arg(&converted)).map_err(cause)?.cpu;
        Ok(converted)
    }

    fn generate(&mut self, program: Program, driver: &Driver) -> Result<PathBuf, Cause> {
        let mut options = self.trial.variant.backend.clone();
        options.edits.extend_from_slice(self.trial.variant.pipeline.back_end_edits());
        let is_text = needs_assembler(&program);
        options.format = if is_text { Format::Assembly } else { Format::Object };
        let code = self.timed(|| firth_backend::compile(program, &options, driver)).map_err(cause)?;
        if !is_text {
            return self.write("program.o", code);
        }
        let assembly = self.write("program.s", code)?;
        self.convert(self.toolchain.driver(false).arg("-c"), &assembly, "o")
    }

    fn generate_with_llvm(&mut self, program: &Program) -> Result<PathBuf, Cause> {
        let text = self.timed(|| firth_llvm::write_for_code_generator(program)).map_err(cause)?;
        let ir = self.write("program.ll", text)?;
        self.run_code_generator(&ir)
    }

    fn run_code_generator(&mut self, ir: &Path) -> Result<PathBuf, Cause> {
        let level = if self.trial.variant.backend.optimise { "-O2" } else { "-O0" };
        self.convert(self.toolchain.code_generator().arg(level), ir, "o")
    }

    fn optimise_with_llvm(
        &mut self,
        program: &Program,
        pipeline: &LlvmPipeline,
    ) -> Result<Vec<PathBuf>, Cause> {
        let exported;
        let modules = match self.trial.experiment.original_modules(self.trial.name, self.trial.variant) {
            Some(modules) => modules,
            None => {
                exported = [self.timed(|| firth_llvm::write(program)).map_err(cause)?];
                &exported
            }
        };
        let mut objects = Vec::new();
        for (number, text) in modules.iter().enumerate() {
            let ir = self.write(&format!("{number}.ll"), text)?;
            objects.push(match pipeline {
                LlvmPipeline::Clang(level) => {
                    self.convert(self.toolchain.ir_compiler().arg(format!("-{level}")), &ir, "o")?
                }
                LlvmPipeline::Opt(passes) => {
                    let mut opt = self.toolchain.opt();
                    let optimised = self.convert(opt.arg(format!("-passes={passes}")), &ir, "bc")?;
                    self.run_code_generator(&optimised)?
                }
            });
        }
        Ok(objects)
    }
}
