//! Changes to a sequence of passes.

use std::fmt;
use std::num::NonZeroUsize;

use super::PipelineError;
use super::syntax::Item;
use crate::{Pass, Pipeline, Registry};

/// One change to a [`Pipeline`]: a pass is skipped, set or replaced, or others are inserted beside it.
///
/// The *target* is the name of a pass, which means every run of it, or a name and a number, as in `rewrite@2`, which
/// means its second run. An edit displays as [`Pipeline::parse`] reads it.
///
/// ```
/// use firth_transform::{Edit, Pipeline, Registry};
///
/// let registry = Registry::default();
/// let mut pipeline = Pipeline::parse("fold,thread-jumps,fold", &registry)?;
/// let narrow = registry.find("narrow")?.clone();
/// pipeline.edit(Edit::insert_after("fold@2", [narrow]), &registry)?;
/// pipeline.edit(Edit::set("thread-jumps", "max_growth", 8), &registry)?;
/// assert_eq!(pipeline.to_string(), "fold,thread-jumps(max_growth=8),fold,narrow");
/// # Ok::<(), firth_transform::PipelineError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Edit {
    target: String,
    action: Action,
}

#[derive(Clone, Debug)]
enum Action {
    Skip,
    Set { name: String, value: String },
    Replace(Vec<Pass>),
    InsertBefore(Vec<Pass>),
    InsertAfter(Vec<Pass>),
}

impl Edit {
    /// Leaves the target out. It is no error if the pipeline lacks it.
    pub fn skip(target: &str) -> Self {
        Self::new(target, Action::Skip)
    }

    /// Sets one of the target's parameters.
    pub fn set(target: &str, name: &str, value: impl fmt::Display) -> Self {
        Self::new(target, Action::Set { name: name.to_owned(), value: value.to_string() })
    }

    /// Runs these passes in the target's place.
    pub fn replace(target: &str, passes: impl IntoIterator<Item = Pass>) -> Self {
        Self::new(target, Action::Replace(passes.into_iter().collect()))
    }

    /// Runs these passes just before the target.
    pub fn insert_before(target: &str, passes: impl IntoIterator<Item = Pass>) -> Self {
        Self::new(target, Action::InsertBefore(passes.into_iter().collect()))
    }

    /// Runs these passes just after the target.
    pub fn insert_after(target: &str, passes: impl IntoIterator<Item = Pass>) -> Self {
        Self::new(target, Action::InsertAfter(passes.into_iter().collect()))
    }

    fn new(target: &str, action: Action) -> Self {
        Self { target: target.trim().to_owned(), action }
    }

    /// The edits that an item such as `replace(inline,my-inline)` stands for, unless its name is not that of an edit.
    pub(super) fn parse(item: &Item, registry: &Registry) -> Result<Option<Vec<Self>>, PipelineError> {
        let with_passes = |action: fn(Vec<Pass>) -> Action| match item.arguments.as_slice() {
            [target, passes @ ..] if !passes.is_empty() => {
                Ok(vec![Self::new(target, action(Pipeline::passes_in(passes, registry)?))])
            }
            _ => Err(PipelineError::new(format_args!("write `{}(TARGET,PASS,...)`", item.name))),
        };
        let edits = match item.name {
            "skip" => Self::parse_skipped(&item.arguments, registry)?,
            "set" => Self::parse_settings(&item.arguments)?,
            "replace" => with_passes(Action::Replace)?,
            "insert-before" => with_passes(Action::InsertBefore)?,
            "insert-after" => with_passes(Action::InsertAfter)?,
            _ => return Ok(None),
        };
        Ok(Some(edits))
    }

    /// Each is a target, or a level, which stands for all its passes. Their settings are checked and play no part.
    pub(super) fn parse_skipped(items: &[&str], registry: &Registry) -> Result<Vec<Self>, PipelineError> {
        let mut edits = Vec::new();
        for &text in items {
            let item = Item::parse(text)?;
            if item.name.contains('@') {
                edits.push(Self::skip(item.name));
            } else {
                edits.extend(
                    Pipeline::passes_in(&[text], registry)?.iter().map(|pass| Self::skip(pass.name())),
                );
            }
        }
        Ok(edits)
    }

    /// Each is `target(name=value,...)`.
    fn parse_settings(items: &[&str]) -> Result<Vec<Self>, PipelineError> {
        let mut edits = Vec::new();
        for &text in items {
            let item = Item::parse(text)?;
            if item.arguments.is_empty() {
                return Err(PipelineError::new(format_args!(
                    "`{text}` sets nothing; write `PASS(NAME=VALUE)`"
                )));
            }
            edits.extend(item.settings()?.into_iter().map(|(name, value)| Self::set(item.name, name, value)));
        }
        Ok(edits)
    }

    /// The name of the pass that it aims at, without the number of a run.
    pub fn pass(&self) -> &str {
        self.target.split_once('@').map_or(&self.target, |(name, _)| name)
    }

    /// Whether it leaves its target out.
    pub fn is_skip(&self) -> bool {
        matches!(self.action, Action::Skip)
    }

    /// The same edit, with the pass's own name in place of an alias.
    pub(super) fn aimed_at(mut self, name: &str) -> Self {
        self.target.replace_range(..self.pass().len(), name);
        self
    }

    /// Which run of the pass it aims at, unless it aims at all.
    pub(super) fn run(&self) -> Result<Option<NonZeroUsize>, PipelineError> {
        let Some((name, number)) = self.target.split_once('@') else { return Ok(None) };
        let invalid =
            |_| PipelineError::new(format_args!("`{}` names no run; the first is `{name}@1`", self.target));
        number.parse().map(Some).map_err(invalid)
    }

    /// Makes the change in these passes. If none has the target's name, nothing happens.
    pub fn apply(&self, passes: &mut Vec<Pass>) -> Result<(), PipelineError> {
        let name = self.pass();
        let mut positions: Vec<usize> = (0..passes.len()).filter(|&i| passes[i].name() == name).collect();
        if let Some(run) = self.run()?
            && !positions.is_empty()
        {
            let Some(&position) = positions.get(run.get() - 1) else {
                let last = positions.len();
                return Err(PipelineError::new(format_args!(
                    "there is no `{}`; the last run of that pass is `{name}@{last}`",
                    self.target
                )));
            };
            positions = vec![position];
        }
        // Going backwards keeps the remaining positions right.
        for position in positions.into_iter().rev() {
            let replacement = self.in_place_of(&passes[position])?;
            passes.splice(position..=position, replacement);
        }
        Ok(())
    }

    fn in_place_of(&self, target: &Pass) -> Result<Vec<Pass>, PipelineError> {
        let kept = std::slice::from_ref(target);
        Ok(match &self.action {
            Action::Skip => Vec::new(),
            Action::Set { name, value } => {
                vec![
                    target
                        .with(name, value)
                        .map_err(|error| PipelineError::in_pass(target.name(), &error))?,
                ]
            }
            Action::Replace(passes) => passes.clone(),
            Action::InsertBefore(passes) => [passes, kept].concat(),
            Action::InsertAfter(passes) => [kept, passes].concat(),
        })
    }
}

impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let target = &self.target;
        let (verb, passes) = match &self.action {
            Action::Set { name, value } => return write!(f, "set({target}({name}={value}))"),
            Action::Skip => return write!(f, "skip({target})"),
            Action::Replace(passes) => ("replace", passes),
            Action::InsertBefore(passes) => ("insert-before", passes),
            Action::InsertAfter(passes) => ("insert-after", passes),
        };
        write!(f, "{verb}({target}")?;
        passes.iter().try_for_each(|pass| write!(f, ",{pass}"))?;
        f.write_str(")")
    }
}
