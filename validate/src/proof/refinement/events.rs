//! Finding the original's event for each of the new version's.

use super::{Refinement, coincides, is_same, may_coincide};
use crate::proof::side::{Answer, Event};
use crate::proof::{Gap, Model, Proof};
use crate::smt::{Effort, Term};

/// Whether the new event promises no more than the old one, and catches the same.
fn is_as_careful(old: &Event, new: &Event) -> bool {
    let (given, made) = (&old.promises, &new.promises);
    given.memory <= made.memory
        && given.never_returns >= made.never_returns
        && given.never_throws >= made.never_throws
        && given.ends >= made.ends
        && given.spares_frame >= made.spares_frame
        && (made.callees.is_none() || made.callees == given.callees)
        && (given.never_throws || old.catches == new.catches)
}

impl Refinement<'_> {
    pub(super) fn match_event(&self, model: &mut Model, event: &Event) -> Proof<Answer> {
        let alike = self.original.events.get(&event.operation).into_iter().flatten();
        let mut candidates: Vec<&(Event, Answer)> = alike
            .filter(|(old, _)| old.operands.len() == event.operands.len() && old.results == event.results)
            .filter(|(old, _)| is_as_careful(old, event) && may_coincide(model, old.at, event.at))
            .collect();
        candidates.sort_by_key(|(old, _)| {
            (old.at.reach != event.at.reach, old.at.node != event.at.node, old.operands != event.operands)
        });

        // The original may have one event for this, or several, on different paths.
        let likeliest = candidates.first().filter(|(old, _)| {
            let is_there = coincides(model, old.at, event.at);
            model.prover.proves(event.at.reach, is_there, Effort::Brief)
        });
        let (old, answer) = match likeliest {
            Some(&found) => found.clone(),
            None => {
                let conditions: Vec<Term> =
                    candidates.iter().map(|(old, _)| coincides(model, old.at, event.at)).collect();
                let is_there = model.terms().any(conditions.iter().copied());
                if !model.prover.proves(event.at.reach, is_there, Effort::Full) {
                    return Err(Gap::not_shown(event.at, "the original does the same there"));
                }
                if candidates.is_empty() {
                    return Ok(answer_where_unreachable(model, event));
                }
                merge(model, &candidates, &conditions)
            }
        };
        for (&old, &new) in old.operands.iter().zip(&event.operands) {
            if !is_same(model, event.at.reach, old, new, Effort::Full) {
                return Err(Gap::not_shown(event.at, "its operands are the original's"));
            }
        }
        if !is_same(model, event.at.reach, old.memory, event.memory, Effort::Full) {
            return Err(Gap::not_shown(event.at, "memory is as in the original"));
        }
        Ok(answer)
    }
}

fn answer_where_unreachable(model: &mut Model, event: &Event) -> Answer {
    let terms = model.terms();
    let (never, results) =
        (terms.truth(false), event.results.iter().map(|&sort| terms.variable(sort)).collect());
    Answer { history: event.at.history, memory: event.memory, results, returns: never, is_caught: never }
}

/// One event that is whichever of several has its condition. Each event changes the history, so no two conditions hold.
fn merge(model: &mut Model, candidates: &[&(Event, Answer)], conditions: &[Term]) -> (Event, Answer) {
    let mut select = |part: &dyn Fn(&Event, &Answer) -> Term| {
        let parts = candidates.iter().map(|(event, answer)| part(event, answer));
        let arms: Vec<(Term, Term)> = conditions.iter().copied().zip(parts).collect();
        model.terms().select(&arms)
    };
    let (mut event, mut answer) = candidates[0].clone();
    for (position, operand) in event.operands.iter_mut().enumerate() {
        *operand = select(&|event, _| event.operands[position]);
    }
    for (position, result) in answer.results.iter_mut().enumerate() {
        *result = select(&|_, answer| answer.results[position]);
    }
    event.memory = select(&|event, _| event.memory);
    answer.history = select(&|_, answer| answer.history);
    answer.memory = select(&|_, answer| answer.memory);
    answer.returns = select(&|_, answer| answer.returns);
    answer.is_caught = select(&|_, answer| answer.is_caught);
    (event, answer)
}
