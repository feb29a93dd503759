//! The programs that the reproductions run on.

use std::path::{Path, PathBuf};

use firth::irgraph::Target;
use firth::measure::{Experiment, Results, Variant};
use firth::prelude::*;
use firth_corpus::{Cache, IrKind, Toolchain};

use crate::Result;

/// The length of zlib's input in a quick run.
const QUICK_BYTES: &str = "3000";

pub struct Setting {
    pub is_quick: bool,
    cache: Cache,
}

pub fn read(file: &Path, options: &firth::llvm::Options) -> Result<Program> {
    Ok(firth::llvm::read(&file.to_string_lossy(), &std::fs::read_to_string(file)?, options)?)
}

/// The program that some files of LLVM IR make together.
pub fn link(files: &[PathBuf], options: &firth::llvm::Options) -> Result<Program> {
    let module = |file: &PathBuf| Ok((file.display().to_string(), read(file, options)?));
    Ok(Program::link(files.iter().map(module).collect::<Result<Vec<_>>>()?)?)
}

/// The standard pipeline of -O2.
pub fn standard() -> Pipeline {
    Pipeline::for_level(Level::O2, &Registry::default())
}

impl Setting {
    pub fn new(is_quick: bool, cache: &Path) -> Self {
        Self { is_quick, cache: Cache::new(cache) }
    }

    /// Each program's name, and its files of unoptimised LLVM IR.
    pub fn files(&self) -> Result<Vec<(&'static str, Vec<PathBuf>)>> {
        let programs = firth_corpus::Program::LIBRARIES.into_iter().filter(|it| self.takes(it));
        programs.map(|program| Ok((program.name, program.ir(IrKind::Raw, &self.cache)?))).collect()
    }

    /// Each program, linked but not optimised.
    pub fn programs(&self, options: &firth::llvm::Options) -> Result<Vec<(String, Program)>> {
        self.files()?.into_iter().map(|(name, files)| Ok((name.to_owned(), link(&files, options)?))).collect()
    }

    /// Each program of the corpus for x86-64, those in C++ too, linked but not optimised.
    pub fn native_programs(&self) -> Result<Vec<(String, Program)>> {
        let linked = |program: &firth_corpus::Program| {
            let files = program.ir_for(Toolchain::new(Target::X86_64), IrKind::Raw, &self.cache)?;
            Ok((program.name.to_owned(), link(&files, &Default::default())?))
        };
        firth_corpus::Program::ALL.into_iter().filter(|it| self.takes(it)).map(linked).collect()
    }

    fn takes(&self, program: &firth_corpus::Program) -> bool {
        !self.is_quick || program.name == "zlib"
    }

    /// One program, linked but not optimised.
    pub fn program(&self, name: &str) -> Result<Program> {
        link(&firth_corpus::Program::named(name)?.ir(IrKind::Raw, &self.cache)?, &Default::default())
    }

    /// Each program after -O2.
    pub fn optimised_programs(&self) -> Result<Vec<(String, Program)>> {
        let mut programs = self.programs(&Default::default())?;
        programs.iter_mut().try_for_each(|(_, program)| Driver::default().run(&standard(), program))?;
        Ok(programs)
    }

    pub fn cache(&self) -> &Cache {
        &self.cache
    }

    /// What the programs get after their names.
    pub fn arguments(&self) -> Vec<String> {
        Vec::from_iter(self.is_quick.then(|| QUICK_BYTES.into()))
    }

    /// Runs each variant of each program under QEMU. All must print what the first does.
    pub fn emulate(&self, programs: Vec<(String, Program)>, variants: Vec<Variant>) -> Result<Results> {
        let mut experiment = Experiment::new(variants[0].clone());
        (experiment.programs, experiment.variants, experiment.arguments) =
            (programs, variants, self.arguments());
        (experiment.interpret, experiment.arm) = (false, true);
        Ok(experiment.run(|done| eprintln!("{done}"))?)
    }
}
