//! Strategies that shrink a value by editing its recipe.
//!
//! A sweep visits the parts of the recipe from the outside in, and offers variants of each: one sweep cuts parts
//! away, the next lowers choices. A variant is offered only if it makes a smaller value, or one of equal size from a
//! simpler recipe, so shrinking ends. It ends when neither sweep finds a variant that still fails.

use std::fmt;
use std::sync::Arc;

use proptest::prelude::Rng;
use proptest::strategy::{NewTree, Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use super::recipe::{Choices, Kind, Recipe};

pub(super) struct Generator<T> {
    make: Arc<dyn Fn(&mut Choices) -> T + Send + Sync>,
    size: fn(&T) -> usize,
}

impl<T> Generator<T> {
    pub(super) fn new(
        make: impl Fn(&mut Choices) -> T + Send + Sync + 'static,
        size: fn(&T) -> usize,
    ) -> Self {
        Self { make: Arc::new(make), size }
    }

    fn sample(&self, mut choices: Choices) -> Sample<T> {
        let value = (self.make)(&mut choices);
        let recipe = choices.finish();
        let parts = preorder(&recipe);
        let sum_of_choices =
            parts.iter().flat_map(|part| &part.choices).map(|&choice| u128::from(choice)).sum();
        let rank = Rank { size: (self.size)(&value), parts: parts.len(), sum_of_choices };
        Sample { value, recipe, rank }
    }

    pub(super) fn tree(&self, seed: u64) -> Shrinker<T> {
        let best = self.sample(Choices::random(seed));
        Shrinker { generator: self.clone(), best, offered: None, cursor: Cursor::default(), idle_sweeps: 0 }
    }
}

impl<T> Clone for Generator<T> {
    fn clone(&self) -> Self {
        Self { make: Arc::clone(&self.make), size: self.size }
    }
}

impl<T> fmt::Debug for Generator<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Generator").finish_non_exhaustive()
    }
}

impl<T: Clone + fmt::Debug> Strategy for Generator<T> {
    type Tree = Shrinker<T>;
    type Value = T;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        Ok(self.tree(runner.rng().next_u64()))
    }
}

struct Sample<T> {
    value: T,
    recipe: Recipe,
    rank: Rank,
}

/// What shrinking minimises. Earlier fields matter more.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    size: usize,
    parts: usize,
    sum_of_choices: u128,
}

/// The variant to try next.
#[derive(Default)]
struct Cursor {
    lowers_choices: bool,
    part: usize,
    variant: usize,
}

pub(super) struct Shrinker<T> {
    generator: Generator<T>,
    /// The smallest sample that is known to fail.
    best: Sample<T>,
    offered: Option<Sample<T>>,
    cursor: Cursor,
    /// The sweeps that have ended since the best sample was found.
    idle_sweeps: u32,
}

impl<T> Shrinker<T> {
    fn next_offer(&mut self) -> Option<Sample<T>> {
        // The rest of the sweep that found the best sample, and then a whole one of each sort.
        while self.idle_sweeps < 3 {
            let parts = preorder(&self.best.recipe);
            while let Some(part) = parts.get(self.cursor.part) {
                let variants = if self.cursor.lowers_choices { lowered(part) } else { cut(part) };
                for variant in variants.into_iter().skip(self.cursor.variant) {
                    self.cursor.variant += 1;
                    let recipe = replaced(&self.best.recipe, part, &variant);
                    let sample = self.generator.sample(Choices::replay(recipe));
                    if sample.rank < self.best.rank {
                        return Some(sample);
                    }
                }
                (self.cursor.part, self.cursor.variant) = (self.cursor.part + 1, 0);
            }
            self.cursor = Cursor { lowers_choices: !self.cursor.lowers_choices, ..Cursor::default() };
            self.idle_sweeps += 1;
        }
        None
    }

    fn accept(&mut self, sample: Sample<T>) {
        (self.best, self.idle_sweeps) = (sample, 0);
        // What follows the variant that was taken has moved up into its place.
        self.cursor.variant -= 1;
    }

    pub(super) fn minimise(mut self, mut fails: impl FnMut(&T) -> bool) -> T {
        while let Some(sample) = self.next_offer() {
            if fails(&sample.value) {
                self.accept(sample);
            }
        }
        self.best.value
    }
}

impl<T: Clone + fmt::Debug> ValueTree for Shrinker<T> {
    type Value = T;

    fn current(&self) -> T {
        self.offered.as_ref().unwrap_or(&self.best).value.clone()
    }

    fn simplify(&mut self) -> bool {
        if let Some(sample) = self.offered.take() {
            self.accept(sample);
        }
        self.offered = self.next_offer();
        self.offered.is_some()
    }

    fn complicate(&mut self) -> bool {
        let had_offer = self.offered.is_some();
        if had_offer {
            self.offered = self.next_offer();
        }
        had_offer
    }
}

fn preorder(recipe: &Recipe) -> Vec<&Recipe> {
    let (mut order, mut pending) = (Vec::new(), vec![recipe]);
    while let Some(part) = pending.pop() {
        order.push(part);
        pending.extend(part.parts.iter().rev());
    }
    order
}

/// A copy of the recipe with one part replaced. Generators bound how deep recipes nest.
fn replaced(recipe: &Recipe, old: &Recipe, new: &Recipe) -> Recipe {
    if std::ptr::eq(recipe, old) {
        return new.clone();
    }
    with_parts(recipe, recipe.parts.iter().map(|part| replaced(part, old, new)).collect())
}

fn with_parts(recipe: &Recipe, parts: Vec<Recipe>) -> Recipe {
    Recipe { kind: recipe.kind, mode: recipe.mode, choices: recipe.choices.clone(), parts }
}

/// The variants of a part that have less in them, the boldest first.
fn cut(part: &Recipe) -> Vec<Recipe> {
    let inner = |kind| preorder(part).into_iter().skip(1).filter(move |inner| inner.kind == kind);
    let mut variants = vec![Recipe { kind: part.kind, ..Recipe::default() }];
    match part.kind {
        Kind::Whole => variants.extend(inner(Kind::Function).map(|function| as_entry(part, function))),
        Kind::List => variants.extend(shorter_lists(part)),
        Kind::Statement => variants.extend(inner(Kind::Value).chain(inner(Kind::Condition)).map(observation)),
        kind => variants.extend(inner(kind).cloned()),
    }
    variants
}

/// The program whose only function is this one. The entry is a program's last function, and the routines follow it.
fn as_entry(program: &Recipe, function: &Recipe) -> Recipe {
    let functions = program.parts.iter().filter(|part| part.kind == Kind::Function).count();
    let mut parts = vec![Recipe::default(); functions - 1];
    parts.push(function.clone());
    parts.extend_from_slice(&program.parts[functions..]);
    with_parts(program, parts)
}

/// The first kind of statement, which observes a value, or the second, which observes a condition.
fn observation(value: &Recipe) -> Recipe {
    let choices = if value.kind == Kind::Value { vec![0, value.mode] } else { vec![1] };
    Recipe { kind: Kind::Statement, mode: 0, choices, parts: vec![value.clone()] }
}

/// The list without a half, without an item, and with the lists inside an item in that item's place.
fn shorter_lists(list: &Recipe) -> Vec<Recipe> {
    let items = &list.parts;
    let splice = |start: usize, end: usize, new: &[Recipe]| {
        with_parts(list, [&items[..start], new, &items[end..]].concat())
    };
    let mut variants = Vec::new();
    if items.len() > 3 {
        variants.extend([splice(items.len() / 2, items.len(), &[]), splice(0, items.len() / 2, &[])]);
    }
    for (index, item) in items.iter().enumerate() {
        variants.push(splice(index, index + 1, &[]));
        let bodies = item.parts.iter().filter(|part| part.kind == Kind::List && !part.parts.is_empty());
        variants.extend(bodies.map(|body| splice(index, index + 1, &body.parts)));
    }
    variants
}

/// The variants of a part that have one choice lower.
fn lowered(part: &Recipe) -> Vec<Recipe> {
    let mut variants = Vec::new();
    for (index, &choice) in part.choices.iter().enumerate().filter(|(_, choice)| **choice > 0) {
        let mut lower = vec![0, 1, choice >> 16, choice / 2];
        lower.extend((choice < 32).then_some(choice - 1));
        lower.sort_unstable();
        lower.dedup();
        for lower in lower.into_iter().filter(|&lower| lower < choice) {
            let mut variant = part.clone();
            variant.choices[index] = lower;
            variants.push(variant);
        }
    }
    variants
}
