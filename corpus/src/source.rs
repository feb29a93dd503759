//! Source files, and what clang and gcc make of them.

use std::path::PathBuf;

use crate::{Cache, Result, Toolchain};

/// The kinds of LLVM IR that users bring.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IrKind {
    /// From `-O2` with LLVM's passes off, which leaves all the work to Firth.
    Raw,
    /// From `-O0 -g`.
    Debug,
    /// From `-O2`.
    Optimised,
}

impl IrKind {
    /// Every kind.
    pub const ALL: [Self; 3] = [Self::Raw, Self::Debug, Self::Optimised];

    fn flags(self) -> &'static [&'static str] {
        match self {
            Self::Raw => &["-O2", "-Xclang", "-disable-llvm-passes"],
            Self::Debug => &["-O0", "-g"],
            Self::Optimised => &["-O2"],
        }
    }
}

/// A C, C++ or LLVM IR file.
#[derive(Clone, Debug)]
pub struct Source {
    /// Where it is.
    pub path: PathBuf,
    /// What the preprocessor needs for it.
    pub flags: Vec<String>,
}

impl Source {
    /// A file that needs no flags.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), flags: Vec::new() }
    }

    /// Whether it is LLVM's or Firth's IR already, and so the same for every kind.
    pub fn is_ir(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "ll" || extension == "fir")
    }

    /// The file as LLVM IR for ARM32.
    pub fn ir(&self, kind: IrKind, cache: &Cache) -> Result<PathBuf> {
        self.ir_for(Toolchain::ARM32, kind, cache)
    }

    /// The file as LLVM IR for this toolchain's target.
    pub fn ir_for(&self, toolchain: Toolchain, kind: IrKind, cache: &Cache) -> Result<PathBuf> {
        if self.is_ir() {
            return Ok(self.path.clone());
        }
        let mut clang = toolchain.clang();
        clang.args(kind.flags()).args(&self.flags).args(["-w", "-S", "-emit-llvm"]);
        cache.compiled(&mut clang, &self.path, "ll")
    }

    /// The ARM32 object file that gcc makes of it.
    pub fn reference_object(&self, cache: &Cache) -> Result<PathBuf> {
        cache.compiled(Toolchain::ARM32.gcc().args(["-O1", "-w", "-c"]).args(&self.flags), &self.path, "o")
    }
}
