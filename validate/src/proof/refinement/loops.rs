//! Pairing each loop of the new version with one of the original, and showing that they go round in step.
//!
//! Each variable of the new loop is [guessed](super::guesses) to be some function of the old loop's variables. That
//! must hold on entry, and if it holds at the top of an iteration, it must hold at the top of the next. The old loop
//! must be entered whenever the new one is, and repeat whenever that does. By induction they agree for any number of
//! iterations, and the new loop ends if the old one does.
//!
//! A guess that fails at a back edge is dropped for the next, and the walk is made again.

use rustc_hash::FxHashMap;

use super::guesses::{Guess, guesses};
use super::{Refinement, coincides, is_same, may_coincide};
use crate::proof::original::OriginalLoop;
use crate::proof::side::{LoopEntry, Point};
use crate::proof::walk::State;
use crate::proof::{Gap, Model, Proof};
use crate::smt::{Effort, Term};

/// A variable of the new version: the position of its loop in the walk, and its own among those that the loop carries.
type Variable = (usize, usize);

pub(super) struct PairedLoop {
    /// The position among the original's loops.
    partner: usize,
    reach: Term,
    guesses: Vec<Guess>,
}

/// What is learnt from one walk for the next.
#[derive(Default)]
pub(super) struct Attempt {
    /// How many guesses have been dropped for each variable.
    dropped: FxHashMap<Variable, usize>,
    /// The variables whose guesses have just failed.
    refuted: Vec<Variable>,
    /// Those whose guess has not been through a back edge yet, and that have a further one.
    doubtful: Vec<Variable>,
}

impl Refinement<'_> {
    /// After a walk that has failed, prepares another with other guesses. Returns whether there are any.
    pub(in crate::proof) fn revise_guesses(&mut self) -> bool {
        let attempt = &mut self.attempt;
        if attempt.refuted.is_empty() {
            attempt.refuted.extend(attempt.doubtful.pop());
        }
        let has_any = !attempt.refuted.is_empty();
        for variable in attempt.refuted.drain(..) {
            *attempt.dropped.entry(variable).or_default() += 1;
        }
        attempt.doubtful.clear();
        self.loops.clear();
        has_any
    }

    pub(super) fn pair_loop(&mut self, model: &mut Model, entry: &LoopEntry) -> Proof<(usize, Vec<Term>)> {
        let partner = self
            .partner(model, entry)
            .ok_or_else(|| Gap::not_shown(entry.at, "the original enters a loop there"))?;
        let (old, number) = (&self.original.loops[partner], self.loops.len());
        let first_values: Vec<Term> = old.carried.iter().map(|carried| carried.first).collect();
        let (mut chosen, mut values) = (Vec::new(), Vec::new());
        for (position, carried) in entry.carried.iter().enumerate() {
            let candidates = guesses(model, self.original, old, carried, self.trusts_numbers);
            let is_essential = position <= State::SHARED_MEMORY;
            let effort = if is_essential || candidates.len() == 1 { Effort::Full } else { Effort::Brief };
            let mut holding = candidates.into_iter().filter(|guess| {
                let first = guess.value(model, &first_values);
                first.is_some_and(|first| is_same(model, entry.at.reach, first, carried.first, effort))
            });
            let guess = holding.nth(self.attempt.dropped.get(&(number, position)).copied().unwrap_or(0));
            if guess.is_some_and(|guess| guess.is_by_shape()) && holding.next().is_some() {
                self.attempt.doubtful.push((number, position));
            }
            if guess.is_none() && is_essential {
                return Err(Gap::not_shown(entry.at, "memory is as in the original"));
            }
            let guess = guess.unwrap_or(Guess::Anything);
            let sort = model.terms().sort(carried.first);
            values.push(guess.value(model, &old.current).unwrap_or_else(|| model.terms().variable(sort)));
            chosen.push(guess);
        }
        self.loops.push(PairedLoop { partner, reach: entry.at.reach, guesses: chosen });
        Ok((number, values))
    }

    /// The original's loop that is entered whenever this one is.
    fn partner(&self, model: &mut Model, entry: &LoopEntry) -> Option<usize> {
        let parent = entry.parent.map(|parent| self.loops[parent].partner);
        let siblings = self.original.loops.iter().enumerate().filter(|(_, old)| old.parent == parent);
        let mut candidates: Vec<(usize, &OriginalLoop)> =
            siblings.filter(|(_, old)| may_coincide(model, old.at, entry.at)).collect();
        let is_taken = |partner: usize| self.loops.iter().any(|paired| paired.partner == partner);
        candidates.sort_by_key(|&(partner, old)| {
            (is_taken(partner), old.at.node != entry.at.node, old.at.reach != entry.at.reach)
        });
        let mut fits = |&(partner, old): &(usize, &OriginalLoop), effort| {
            // Two loops may stand for one only if no run goes through both.
            let mut claims = vec![coincides(model, old.at, entry.at)];
            for rival in self.loops.iter().filter(|paired| paired.partner == partner) {
                claims.push(model.terms().not(rival.reach));
            }
            let claim = model.terms().all(claims);
            model.prover.proves(entry.at.reach, claim, effort)
        };
        let found = candidates.iter().find(|candidate| fits(candidate, Effort::Brief));
        found
            .or_else(|| candidates.first().filter(|candidate| fits(candidate, Effort::Full)))
            .map(|&(partner, _)| partner)
    }

    pub(super) fn check_repetition(
        &mut self,
        model: &mut Model,
        number: usize,
        at: Point,
        next: &[Term],
    ) -> Proof<()> {
        let paired = &self.loops[number];
        let old = &self.original.loops[paired.partner];
        let same_edge = old.repetitions.iter().find(|repetition| repetition.reach == at.reach);
        let repetition = same_edge.cloned().unwrap_or_else(|| old.merged_repetition(model));
        if !model.prover.proves(at.reach, repetition.reach, Effort::Full) {
            return Err(Gap::not_shown(at, "the original's loop repeats whenever this one does"));
        }
        for (position, (guess, &new)) in paired.guesses.iter().zip(next).enumerate() {
            let Some(expected) = guess.value(model, &repetition.next) else { continue };
            if is_same(model, at.reach, expected, new, Effort::Full) {
                self.attempt.doubtful.retain(|&variable| variable != (number, position));
            } else if position > State::SHARED_MEMORY {
                self.attempt.refuted.push((number, position));
            } else {
                return Err(Gap::not_shown(at, "an iteration leaves memory as the original's does"));
            }
        }
        if self.attempt.refuted.is_empty() {
            Ok(())
        } else {
            Err(Gap::not_shown(at, "the loop's variables keep in step"))
        }
    }
}
