//! Which passes run, and in what order.

mod edit;
mod syntax;

use std::cmp::Reverse;
use std::fmt;

use self::Level::{O0, O1, O2, Os};
pub use self::edit::Edit;
use self::syntax::Item;
pub use self::syntax::split_list;
use crate::{LoweringOptions, ParameterError, Pass, Registry, UnknownPass, lowerings, program_lowerings};

/// Each step of the standard pipeline, with the lowest level that takes it.
const STEPS: &[(&str, Level)] = &[
    ("inline-always", O0),
    ("devirtualise", O2),
    ("read-only-globals", O2),
    ("propagate-arguments", O2),
    ("infer-effects", O2),
    ("share-personality", O2),
    // Bottom-up and with cheap clean-ups, so that each layer of wrappers is simplified once, and then mostly goes.
    ("inline", O2),
    ("replace-scalars", O2),
    ("expand-copies", O2),
    ("rewrite", O2),
    ("simplify-cfg", O2),
    ("forward-loads", O2),
    ("dead-code", O2),
    ("dead-entities", O2),
    ("specialise", O2),
    ("dead-entities", O2),
    // What is left may now have constant arguments, fewer effects, a single call, or calls that are direct.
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
    ("widen-counters", O2),
    ("hoist-accesses", O2),
    ("dead-loops", O2),
    ("replace-loops", O2),
    ("unroll-loops", O2),
    ("convert-ifs", O2),
    // Branches and unrolling have made sizes constant, as in comparing a `std::string_view` with a literal.
    ("simplify-calls", O2),
    ("rewrite", O2),
    // Unrolling has made subscripts constant.
    ("replace-scalars", O2),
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
    ("unroll-at-run-time", O2),
    ("mark-tail-calls", O2),
    ("dead-code", O1),
    ("switch-to-table", O2),
    ("answer-queries", O1),
    ("dead-entities", O1),
];

/// How `-Os` differs from `-O2`.
const FOR_SIZE: &[&str] = &[
    "set(inline(threshold=1))",
    "set(specialise(max_passed_nodes=0))",
    "skip(unroll-loops,unroll-at-run-time)",
    "set(thread-jumps(max_growth=1))",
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
    /// As `O2`, but without what makes the code larger.
    Os,
}

/// How a list of passes names each level.
const LEVELS: &[(&str, Level)] = &[("O0", O0), ("O1", O1), ("O2", O2), ("Os", Os)];

/// A sequence of passes, and the edits that a back end is to make to its own. The default is empty.
///
/// ```
/// use firth_transform::{Level, Pipeline, Registry};
///
/// let registry = Registry::default();
/// let mut pipeline = Pipeline::parse("fold,narrow,dead-code", &registry)?;
/// pipeline.skip("narrow", &registry)?;
/// assert_eq!(pipeline.to_string(), "fold,dead-code");
/// assert!(Pipeline::for_level(Level::O2, &registry).passes().len() > 2);
/// # Ok::<(), firth_transform::PipelineError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Pipeline {
    passes: Vec<Pass>,
    back_end_edits: Vec<Edit>,
}

impl Pipeline {
    /// The standard pipeline of a level.
    pub fn for_level(level: Level, registry: &Registry) -> Self {
        let steps = STEPS.iter().filter(|&&(_, lowest)| lowest <= level);
        let passes = steps.map(|(name, _)| registry.find(name).expect("a registry has every built-in name"));
        let mut pipeline: Self = passes.cloned().collect();
        if level == Os {
            for edit in FOR_SIZE {
                // A user's pass may have taken the name of a built-in one, and need not have its parameters.
                let _ = pipeline.append(edit, registry);
            }
        }
        pipeline
    }

    /// Reads a list such as `fold,thread-jumps(max_growth=8)`. `O0`, `O1`, `O2` and `Os` stand for all the passes of that level.
    ///
    /// An item may also be an [`Edit`] of what comes before it: `set(TARGET(NAME=VALUE))`, `skip(TARGET)`,
    /// `replace(TARGET,PASS,...)`, `insert-before(TARGET,PASS,...)` or `insert-after(TARGET,PASS,...)`.
    pub fn parse(list: &str, registry: &Registry) -> Result<Self, PipelineError> {
        let mut pipeline = Self::default();
        pipeline.append(list, registry)?;
        Ok(pipeline)
    }

    /// Adds the passes of a further list, and makes its edits. After an error, the items before the wrong one have had
    /// their effect.
    pub fn append(&mut self, list: &str, registry: &Registry) -> Result<(), PipelineError> {
        for text in split_list(list)? {
            let item = Item::parse(text)?;
            if !registry.has(item.name)
                && let Some(edits) = Edit::parse(&item, registry)?
            {
                self.edit_all(edits, registry)?;
            } else {
                self.passes.extend(Self::passes_in(&[text], registry)?);
            }
        }
        Ok(())
    }

    /// The passes of these items, each of which is a pass or a level.
    fn passes_in(items: &[&str], registry: &Registry) -> Result<Vec<Pass>, PipelineError> {
        let mut passes = Vec::new();
        for &text in items {
            let item = Item::parse(text)?;
            match LEVELS.iter().find(|&&(spelling, _)| spelling == item.name) {
                None => passes.push(item.pass(registry)?),
                Some(&(_, level)) if item.arguments.is_empty() => {
                    passes.extend(Self::for_level(level, registry).passes);
                }
                Some((level, _)) => {
                    return Err(PipelineError::new(format_args!(
                        "a level has no parameters of its own; write `{level},set(PASS(NAME=VALUE))`"
                    )));
                }
            }
        }
        Ok(passes)
    }

    /// Takes out the passes in a list such as `fold,rewrite@2`: every run of one, unless its number is given.
    pub fn skip(&mut self, list: &str, registry: &Registry) -> Result<(), PipelineError> {
        let edits = Edit::parse_skipped(&split_list(list)?, registry)?;
        self.edit_all(edits, registry)
    }

    /// Makes the edits of one item. Runs are numbered as they were before the first, so the later ones go first.
    fn edit_all(&mut self, mut edits: Vec<Edit>, registry: &Registry) -> Result<(), PipelineError> {
        if edits.iter().all(Edit::is_skip) {
            edits.sort_by_key(|edit| Reverse(edit.run().ok()));
        }
        edits.into_iter().try_for_each(|edit| self.edit(edit, registry))
    }

    /// Makes a change. If the target is a lowering that the pipeline lacks, the edit is checked and kept among the
    /// [`back_end_edits`](Self::back_end_edits).
    pub fn edit(&mut self, edit: Edit, registry: &Registry) -> Result<(), PipelineError> {
        let name = edit.pass().to_owned();
        if self.has(&name) {
            return edit.apply(&mut self.passes);
        }
        let name = registry.find(&name)?.name();
        let edit = edit.aimed_at(name);
        if self.has(name) {
            edit.apply(&mut self.passes)
        } else if self.edits_a_lowering(&edit)? {
            self.back_end_edits.push(edit);
            Ok(())
        } else if edit.is_skip() {
            edit.run().map(drop)
        } else {
            Err(PipelineError::new(format_args!("the pipeline does not run `{name}`; {}", self.choices())))
        }
    }

    fn has(&self, name: &str) -> bool {
        self.passes.iter().any(|pass| pass.name() == name)
    }

    /// Tries the edit on the passes that a back end would run.
    fn edits_a_lowering(&self, edit: &Edit) -> Result<bool, PipelineError> {
        for mut passes in [program_lowerings(), lowerings(LoweringOptions::default())] {
            let runs_on_graphs = passes[0].as_graph().is_some();
            self.back_end_edits.iter().try_for_each(|earlier| earlier.apply(&mut passes))?;
            if passes.iter().all(|pass| pass.name() != edit.pass()) {
                continue;
            }
            edit.apply(&mut passes)?;
            // A back end takes each function through all of these on its own, and sees no other function.
            let sees_more = |pass: &&Pass| pass.as_graph().is_none_or(|pass| pass.wants_callees());
            if runs_on_graphs && let Some(pass) = passes.iter().find(sees_more) {
                return Err(PipelineError::new(format_args!(
                    "`{}` needs more than one function, so it cannot run beside `{}`; put it before `lower-classes`",
                    pass.name(),
                    edit.pass()
                )));
            }
            return Ok(true);
        }
        Ok(false)
    }

    fn choices(&self) -> String {
        let mut names: Vec<&str> = Vec::new();
        for pass in &self.passes {
            if !names.contains(&pass.name()) {
                names.push(pass.name());
            }
        }
        if names.is_empty() { "it is empty".to_owned() } else { format!("it runs {}", names.join(", ")) }
    }

    /// Adds a pass at the end.
    pub fn push(&mut self, pass: Pass) {
        self.passes.push(pass);
    }

    /// Keeps only the passes for which `is_kept` holds.
    pub fn retain(&mut self, is_kept: impl FnMut(&Pass) -> bool) {
        self.passes.retain(is_kept);
    }

    /// The passes, in order.
    pub fn passes(&self) -> &[Pass] {
        &self.passes
    }

    /// The edits of lowerings, which a back end runs and a [`Driver`](crate::Driver) does not. They belong in
    /// the back end's options.
    pub fn back_end_edits(&self) -> &[Edit] {
        &self.back_end_edits
    }
}

/// The edits for the back end, and the passes with their settings, as [`Pipeline::parse`] reads them.
impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The edits go first, where no pass of the pipeline can be taken for their target.
        let edits = self.back_end_edits.iter().map(Edit::to_string);
        let items: Vec<String> = edits.chain(self.passes.iter().map(Pass::to_string)).collect();
        f.write_str(&items.join(","))
    }
}

impl FromIterator<Pass> for Pipeline {
    fn from_iter<I: IntoIterator<Item = Pass>>(passes: I) -> Self {
        Self { passes: passes.into_iter().collect(), back_end_edits: Vec::new() }
    }
}

/// Why a list of passes or an [`Edit`] was refused. The message gives the choices.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct PipelineError(String);

impl PipelineError {
    fn new(message: impl fmt::Display) -> Self {
        Self(message.to_string())
    }

    fn in_pass(pass: &str, error: &ParameterError) -> Self {
        Self(format!("in `{pass}`, {error}"))
    }
}

impl From<UnknownPass> for PipelineError {
    fn from(error: UnknownPass) -> Self {
        Self::new(error)
    }
}
