//! The ways of compiling that an experiment compares.

use std::fmt;

use firth_transform::Pipeline;

use crate::sweep::SweepPoint;

/// One way of compiling.
///
/// ```
/// use firth_measure::Variant;
/// use firth_transform::{Pipeline, Registry};
///
/// let tidy = Variant::new("tidy", Pipeline::parse("fold,dead-code,fold", &Registry::default())?);
/// assert_eq!(tidy.ablations()[0].pipeline.to_string(), "dead-code");
/// # Ok::<(), firth_transform::PipelineError>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Variant {
    /// Its name in tables and in [`Results`](crate::Results).
    pub name: String,
    /// The passes, and the edits of the lowerings, which follow any in `backend`.
    pub pipeline: Pipeline,
    /// How code is generated after them. The format is always an object. Where LLVM generates the code, only
    /// `optimise` counts.
    pub backend: firth_backend::Options,
    /// What LLVM does after the passes. The default is nothing.
    pub llvm: Option<LlvmPipeline>,
    pub(crate) point: Option<SweepPoint>,
}

impl Variant {
    /// These passes, and then the default back end.
    pub fn new(name: impl Into<String>, pipeline: Pipeline) -> Self {
        Self {
            name: name.into(),
            pipeline,
            backend: firth_backend::Options::default(),
            llvm: None,
            point: None,
        }
    }

    /// For each of its passes, the same without any run of that pass, under the name `without PASS`.
    pub fn ablations(&self) -> Vec<Self> {
        let passes = self.pipeline.passes();
        let is_first =
            |&position: &usize| passes[..position].iter().all(|it| it.name() != passes[position].name());
        let without = |position: usize| {
            let left_out = passes[position].name();
            let mut variant = Self { name: format!("without {left_out}"), point: None, ..self.clone() };
            variant.pipeline.retain(|pass| pass.name() != left_out);
            variant
        };
        (0..passes.len()).filter(is_first).map(without).collect()
    }
}

/// A pipeline of LLVM's. It displays as `--variant` spells it.
///
/// ```
/// use firth_measure::{LlvmPipeline, Variant};
///
/// let mut rival = Variant::new("LLVM's GVN", Default::default());
/// rival.llvm = Some(LlvmPipeline::Opt("mem2reg,gvn".into()));
/// assert_eq!(LlvmPipeline::Clang("O2".into()).to_string(), "clang:O2");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LlvmPipeline {
    /// These passes, as `opt -passes=` takes them, and then LLVM's code generator.
    Opt(String),
    /// All that clang does at this level, such as `O2`.
    Clang(String),
}

impl fmt::Display for LlvmPipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Opt(passes) => write!(f, "opt:{passes}"),
            Self::Clang(level) => write!(f, "clang:{level}"),
        }
    }
}
