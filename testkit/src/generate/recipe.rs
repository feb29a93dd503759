//! The record of the choices that made a value.
//!
//! A generator is ordinary code that asks [`Choices`] for each decision. They come from a seed or from a recipe,
//! and either way are recorded as a tree with a part for each function, list, statement and expression. *Every*
//! recipe is valid: a choice that is missing or not allowed reads as the first and simplest alternative. So
//! shrinking may cut a recipe up freely, and an edit of one part does not change how the others are read.

use std::vec::IntoIter;

use crate::random::SplitMix;

/// What a part of a recipe makes. A part can stand in for another of its kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Kind {
    #[default]
    Whole,
    Function,
    Routine,
    List,
    Statement,
    Value,
    Condition,
    Address,
    Object,
    Compound,
    Constant,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Recipe {
    pub(super) kind: Kind,
    /// For a value, the position of its mode in the program's palette.
    pub(super) mode: u64,
    pub(super) choices: Vec<u64>,
    pub(super) parts: Vec<Recipe>,
}

/// A part that is being made, and what is left of the one that it follows.
#[derive(Default)]
struct Open {
    made: Recipe,
    choices: IntoIter<u64>,
    parts: IntoIter<Recipe>,
}

impl Open {
    fn following(kind: Kind, given: Recipe) -> Self {
        let made = Recipe { kind, ..Recipe::default() };
        Self { made, choices: given.choices.into_iter(), parts: given.parts.into_iter() }
    }
}

pub(super) struct Choices {
    random: Option<SplitMix>,
    current: Open,
    outer: Vec<Open>,
}

/// The weight of an alternative that is only sometimes allowed.
pub(super) fn when(allowed: bool, weight: u32) -> u32 {
    if allowed { weight } else { 0 }
}

impl Choices {
    pub(super) fn random(seed: u64) -> Self {
        Self { random: Some(SplitMix(SplitMix(seed).next())), current: Open::default(), outer: Vec::new() }
    }

    pub(super) fn replay(recipe: Recipe) -> Self {
        Self { random: None, current: Open::following(Kind::Whole, recipe), outer: Vec::new() }
    }

    /// The choices that were really used.
    pub(super) fn finish(self) -> Recipe {
        self.current.made
    }

    pub(super) fn open(&mut self, kind: Kind) {
        let given = self.current.parts.next().filter(|part| part.kind == kind).unwrap_or_default();
        self.outer.push(std::mem::replace(&mut self.current, Open::following(kind, given)));
    }

    pub(super) fn close(&mut self) {
        let outer = self.outer.pop().expect("a part is open");
        let made = std::mem::replace(&mut self.current, outer).made;
        self.current.made.parts.push(made);
    }

    pub(super) fn note_mode(&mut self, position: usize) {
        self.current.made.mode = position as u64;
    }

    /// Whether the open list has another item. `wanted` decides that unless there is a recipe.
    pub(super) fn more(&self, wanted: bool) -> bool {
        if self.random.is_some() { wanted } else { self.current.parts.len() > 0 }
    }

    /// A number below the bound that is not recorded, for deciding what is wanted of `more` and `usually`.
    pub(super) fn whim(&mut self, bound: usize) -> usize {
        self.random.as_mut().map_or(0, |random| random.below(bound))
    }

    fn draw(&mut self, fresh: impl FnOnce(&mut SplitMix) -> u64, allowed: impl FnOnce(u64) -> bool) -> u64 {
        let choice = match &mut self.random {
            Some(random) => fresh(random),
            None => self.current.choices.next().filter(|&choice| allowed(choice)).unwrap_or(0),
        };
        self.current.made.choices.push(choice);
        choice
    }

    pub(super) fn bits(&mut self) -> u64 {
        self.draw(SplitMix::next, |_| true)
    }

    pub(super) fn below(&mut self, bound: usize) -> usize {
        self.draw(|random| random.next() % bound as u64, |choice| choice < bound as u64) as usize
    }

    /// `wanted`, unless a recipe has another number below the bound.
    pub(super) fn usually(&mut self, wanted: usize, bound: usize) -> usize {
        self.draw(|_| wanted as u64, |choice| choice < bound as u64) as usize
    }

    pub(super) fn one_in(&mut self, odds: u32) -> bool {
        self.weighted(&[(odds - 1, false), (1, true)])
    }

    pub(super) fn pick<T: Clone>(&mut self, alternatives: &[T]) -> T {
        alternatives[self.below(alternatives.len())].clone()
    }

    /// One of the alternatives. A weight of 0 rules one out, but the first must always be allowed.
    pub(super) fn weighted<T: Clone>(&mut self, alternatives: &[(u32, T)]) -> T {
        let weights = || alternatives.iter().map(|&(weight, _)| u64::from(weight));
        let fresh = |random: &mut SplitMix| {
            let mut roll = random.next() % weights().sum::<u64>();
            for (index, weight) in (0..).zip(weights()) {
                if roll < weight {
                    return index;
                }
                roll -= weight;
            }
            unreachable!("the roll is below the sum of the weights")
        };
        let allowed = |choice| (0..).zip(weights()).any(|(index, weight)| index == choice && weight > 0);
        alternatives[self.draw(fresh, allowed) as usize].1.clone()
    }
}
