//! Which passes run, and in what order.

use std::fmt;

use self::Level::{O0, O1, O2};
use crate::{Pass, Registry, UnknownPass};

/// Each step of the standard pipeline, with the lowest level that takes it.
const STEPS: &[(&str, Level)] = &[
    ("inline-always", O0),
    ("devirtualise", O2),
    ("read-only-globals", O2),
    ("propagate-arguments", O2),
    ("infer-effects", O2),
    ("inline-single-calls", O2),
    ("inline", O2),
    ("simplify-calls", O2),
    ("replace-scalars", O1),
    ("answer-known-queries", O1),
    ("expand-copies", O1),
    ("rewrite", O1),
    ("simplify-cfg", O1),
    ("tail-recursion", O2),
    ("forward-loads", O2),
    ("thread-jumps", O2),
    ("decide-by-ranges", O2),
    ("dead-code", O1),
    ("simplify-cfg", O1),
    ("rotate-loops", O2),
    ("hoist-accesses", O2),
    ("dead-loops", O2),
    ("replace-loops", O2),
    ("unroll-loops", O2),
    ("convert-ifs", O2),
    ("rewrite", O2),
    ("merge-accesses", O2),
    ("number-values", O1),
    ("forward-loads", O2),
    ("dead-stores", O2),
    ("narrow", O2),
    ("dead-code", O2),
    ("reassociate", O2),
    ("rewrite", O1),
    ("simplify-cfg", O2),
    ("reduce-strength", O2),
    ("mark-tail-calls", O2),
    ("dead-code", O1),
    ("switch-to-table", O2),
    ("answer-queries", O1),
    ("dead-entities", O1),
];

/// How hard to optimise. The passes of a level may change between releases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Level {
    /// No more than some programs need in order to link.
    O0,
    /// With the cheap passes.
    O1,
    /// With every pass that pays.
    O2,
}

/// A sequence of passes. The default is empty.
///
/// ```
/// use firth_transform::{Level, Pipeline, Registry};
///
/// let registry = Registry::default();
/// let mut pipeline = Pipeline::parse("fold,narrow,dead-code", &registry)?;
/// pipeline.skip("narrow", &registry)?;
/// assert_eq!(pipeline.to_string(), "fold,dead-code");
/// assert!(Pipeline::for_level(Level::O2, &registry).passes().len() > 2);
/// # Ok::<(), firth_transform::UnknownPass>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Pipeline {
    passes: Vec<Pass>,
}

fn names(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|name| !name.is_empty())
}

impl Pipeline {
    /// The standard pipeline of a level.
    pub fn for_level(level: Level, registry: &Registry) -> Self {
        let steps = STEPS.iter().filter(|&&(_, lowest)| lowest <= level);
        steps
            .map(|(name, _)| registry.find(name).expect("a registry has every built-in name").clone())
            .collect()
    }

    /// The passes in a list such as `fold,dead-code`. `O0`, `O1` and `O2` stand for all those of that level.
    pub fn parse(list: &str, registry: &Registry) -> Result<Self, UnknownPass> {
        let mut passes = Vec::new();
        for name in names(list) {
            match [("O0", O0), ("O1", O1), ("O2", O2)].into_iter().find(|&(spelling, _)| spelling == name) {
                Some((_, level)) => passes.extend(Self::for_level(level, registry).passes),
                None => passes.push(registry.find(name)?.clone()),
            }
        }
        Ok(Self { passes })
    }

    /// Takes out every run of the passes in a list such as `fold,dead-code`.
    pub fn skip(&mut self, list: &str, registry: &Registry) -> Result<(), UnknownPass> {
        let skipped = Self::parse(list, registry)?;
        self.passes.retain(|pass| skipped.passes.iter().all(|other| other.name() != pass.name()));
        Ok(())
    }

    /// Adds a pass at the end.
    pub fn push(&mut self, pass: Pass) {
        self.passes.push(pass);
    }

    /// The passes, in order.
    pub fn passes(&self) -> &[Pass] {
        &self.passes
    }
}

/// The names of the passes, as [`Pipeline::parse`] reads them.
impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.passes.iter().map(Pass::name).collect::<Vec<_>>().join(","))
    }
}

impl FromIterator<Pass> for Pipeline {
    fn from_iter<I: IntoIterator<Item = Pass>>(passes: I) -> Self {
        Self { passes: passes.into_iter().collect() }
    }
}
