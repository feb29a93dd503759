//! The new version's side of a proof. For all that its walk reports, it must show that the original does the same.
//!
//! Whenever a term has been shown to equal one of the original's, the walk goes on with the original's. So the two
//! versions keep making the very same terms, and each query is about one change alone.

mod accesses;
mod events;
mod guesses;
mod loads;
mod loops;

use rustc_hash::FxHashSet;

use self::loops::{Attempt, PairedLoop};
use super::original::Original;
use super::side::{Access, Answer, Event, Load, LoopEntry, Place, Point, Side};
use super::{Gap, Model, Proof};
use crate::smt::{Effort, Sort, Term};

pub(super) struct Refinement<'o> {
    original: &'o Original,
    /// Whether nodes of one number are likely to be the same node.
    trusts_numbers: bool,
    loops: Vec<PairedLoop>,
    attempt: Attempt,
    differing_memories: FxHashSet<[Term; 2]>,
}

impl<'o> Refinement<'o> {
    pub fn new(original: &'o Original, trusts_numbers: bool) -> Self {
        Self {
            original,
            trusts_numbers,
            loops: Vec::new(),
            attempt: Attempt::default(),
            differing_memories: FxHashSet::default(),
        }
    }
}

/// Whether `new` is certain to be `old`. An address must also have its origin, whatever its bits.
fn is_same(model: &mut Model, reach: Term, old: Term, new: Term, effort: Effort) -> bool {
    if old != new && [old, new].iter().all(|&term| model.terms().sort(term) == Sort::Pointer) {
        let same_origin = model.keeps_origin(old, new);
        let is_hopeless = effort == Effort::Brief && model.terms().is_false(same_origin);
        if is_hopeless || !model.prover.proves(reach, same_origin, effort) {
            return false;
        }
    }
    model.prover.proves_same(reach, old, new, effort)
}

fn check_is_specified(model: &mut Model, at: Point, value: Term, what: &str) -> Proof<()> {
    if !model.is_specified(at.reach, value) {
        return Err(Gap::not_shown(at, &format!("{what} is settled by values that the original relies on")));
    }
    model.note_specified(at.reach, value);
    Ok(())
}

/// That the original is at a point of its own, with the same history, when the new version is at this one.
fn coincides(model: &mut Model, old: Point, new: Point) -> Term {
    let same_history = model.terms().equal(old.history, new.history);
    model.terms().and(old.reach, same_history)
}

/// Whether two points can have the same history at all.
fn may_coincide(model: &mut Model, old: Point, new: Point) -> bool {
    let terms = model.terms();
    old.history == new.history || {
        let histories = terms.choices(new.history);
        terms.choices(old.history).iter().any(|history| histories.contains(history))
    }
}

impl Side for Refinement<'_> {
    fn align(&mut self, model: &mut Model, place: Place, reach: Term, term: Term) -> Term {
        let Some(&old) = self.original.places.get(&place).filter(|_| self.trusts_numbers) else {
            return term;
        };
        // One difference in memory would otherwise be asked about at every access that follows it.
        if self.differing_memories.contains(&[old, term]) {
            return term;
        }
        if is_same(model, reach, old, term, Effort::Brief) {
            return old;
        }
        if model.terms().sort(term) == Sort::Memory {
            self.differing_memories.insert([old, term]);
        }
        term
    }

    fn require(&mut self, model: &mut Model, at: Point, claim: Term, _: Term, what: &str) -> Proof<()> {
        if model.prover.proves(at.reach, claim, Effort::Full) {
            Ok(())
        } else {
            Err(Gap::not_shown(at, what))
        }
    }

    fn rely_on(&mut self, model: &mut Model, at: Point, value: Term, what: &str) -> Proof<()> {
        check_is_specified(model, at, value, what)
    }

    fn access(&mut self, model: &mut Model, access: Access) -> Proof<()> {
        self.check_access(model, access)
    }

    fn load(&mut self, model: &mut Model, load: Load) -> Proof<Term> {
        self.check_load(model, load)
    }

    /// The callee's behaviour may be undefined for these arguments, so the original must make the call too.
    fn pure_call(&mut self, model: &mut Model, at: Point, call: Term) -> Proof<()> {
        let is_made = model.terms().any(self.original.pure_calls.get(&call).into_iter().flatten().copied());
        self.require(model, at, is_made, call, "the original makes its call")
    }

    fn event(&mut self, model: &mut Model, event: Event) -> Proof<Answer> {
        self.match_event(model, &event)
    }

    fn enter_loop(&mut self, model: &mut Model, entry: LoopEntry) -> Proof<(usize, Vec<Term>)> {
        self.pair_loop(model, &entry)
    }

    fn repeat_loop(&mut self, model: &mut Model, number: usize, at: Point, next: Vec<Term>) -> Proof<()> {
        self.check_repetition(model, number, at, &next)
    }
}
