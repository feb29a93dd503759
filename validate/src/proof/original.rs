//! The original's side of a proof. It proves nothing: it invents the answers, takes it as given that behaviour is
//! defined, and notes all that the new version may later have to match.

use firth_irgraph::MemoryEffect;
use rustc_hash::FxHashMap;

use super::memory::Read;
use super::side::{Access, Answer, Carried, Event, Load, LoopEntry, Place, Point, Role, Side};
use super::walk::State;
use super::{Model, Proof};
use crate::smt::{Sort, Term};

/// A back edge, with the next value of each variable that the loop carries.
#[derive(Clone)]
pub(super) struct Repetition {
    pub reach: Term,
    pub next: Vec<Term>,
}

pub(super) struct OriginalLoop {
    pub at: Point,
    pub parent: Option<usize>,
    pub carried: Vec<Carried>,
    /// The value of each at the start of any one iteration.
    pub current: Vec<Term>,
    pub repetitions: Vec<Repetition>,
    /// How many loops had been entered by its last back edge. Those are the ones before it and within it.
    pub loops_so_far: usize,
}

impl OriginalLoop {
    /// All its back edges as one.
    pub fn merged_repetition(&self, model: &mut Model) -> Repetition {
        let terms = model.terms();
        let reach = terms.any(self.repetitions.iter().map(|repetition| repetition.reach));
        let next_value = |variable: usize| {
            let arms: Vec<_> = self
                .repetitions
                .iter()
                .map(|repetition| (repetition.reach, repetition.next[variable]))
                .collect();
            if arms.is_empty() { self.current[variable] } else { terms.select(&arms) }
        };
        Repetition { reach, next: (0..self.current.len()).map(next_value).collect() }
    }
}

#[derive(Default)]
pub(super) struct Original {
    /// Whether an access says nothing of its address being null.
    pub null_is_valid: bool,
    pub places: FxHashMap<Place, Term>,
    /// By their addresses without the constant part. Loads are among them.
    pub accesses: FxHashMap<Term, Vec<Access>>,
    /// Each with its value.
    pub loads: Vec<(Load, Term)>,
    /// The positions among those of the loads that have a tag, by their addresses.
    pub tagged_loads: FxHashMap<Term, Vec<usize>>,
    /// Where each pure call is made.
    pub pure_calls: FxHashMap<Term, Vec<Term>>,
    /// By their operation.
    pub events: FxHashMap<String, Vec<(Event, Answer)>>,
    pub loops: Vec<OriginalLoop>,
}

impl Side for Original {
    fn align(&mut self, _: &mut Model, place: Place, _: Term, term: Term) -> Term {
        self.places.insert(place, term);
        term
    }

    fn require(&mut self, model: &mut Model, at: Point, claim: Term, subject: Term, _: &str) -> Proof<()> {
        model.prover.assume(at.reach, claim, subject);
        Ok(())
    }

    fn rely_on(&mut self, model: &mut Model, at: Point, value: Term, _: &str) -> Proof<()> {
        model.note_specified(at.reach, value);
        Ok(())
    }

    fn access(&mut self, model: &mut Model, access: Access) -> Proof<()> {
        let terms = model.terms();
        let (base, _) = terms.split_constant(access.address);
        self.accesses.entry(base).or_default().push(access);
        let (root, has_bytes) =
            (terms.root(access.address), terms.as_constant(access.size).is_some_and(|size| size > 0));
        model.note_specified(access.at.reach, if has_bytes { base } else { access.size });
        // No object lies at null, and no offset leads from there to one.
        if has_bytes && !self.null_is_valid {
            let is_not_null = model.terms().is_nonzero(root);
            model.prover.assume(access.at.reach, is_not_null, root);
        }
        Ok(())
    }

    fn load(&mut self, model: &mut Model, load: Load) -> Proof<Term> {
        self.access(model, load.access)?;
        let value =
            model.load(load.memory, Read { address: load.access.address, sort: load.sort, tag: load.tag });
        if load.tag != 0 {
            self.tagged_loads.entry(load.access.address).or_default().push(self.loads.len());
        }
        self.loads.push((load, value));
        Ok(value)
    }

    fn pure_call(&mut self, _: &mut Model, at: Point, call: Term) -> Proof<()> {
        self.pure_calls.entry(call).or_default().push(at.reach);
        Ok(())
    }

    fn event(&mut self, model: &mut Model, event: Event) -> Proof<Answer> {
        let (history, promises) = (model.new_history(), &event.promises);
        let terms = model.terms();
        let returns = match (promises.never_returns, promises.ends && promises.never_throws) {
            (true, _) => terms.truth(false),
            (false, true) => terms.truth(true),
            (false, false) => terms.variable(Sort::Bits(1)),
        };
        let is_caught = if promises.never_throws {
            terms.truth(false)
        } else {
            let conditions = [terms.not(returns), terms.variable(Sort::Bits(1))];
            terms.all(conditions)
        };
        let memory =
            if promises.memory == MemoryEffect::Write { terms.variable(Sort::Memory) } else { event.memory };
        let results = event.results.iter().map(|&sort| terms.variable(sort)).collect();
        let answer = Answer { history, memory, results, returns, is_caught };
        self.events.entry(event.operation.clone()).or_default().push((event, answer.clone()));
        Ok(answer)
    }

    fn enter_loop(&mut self, model: &mut Model, entry: LoopEntry) -> Proof<(usize, Vec<Term>)> {
        let any_value = |carried: &Carried| match carried.role {
            _ if !carried.varies => carried.first,
            Role::State(State::HISTORY) => model.new_history(),
            _ => {
                let sort = model.terms().sort(carried.first);
                model.terms().variable(sort)
            }
        };
        let current: Vec<Term> = entry.carried.iter().map(any_value).collect();
        for (carried, &current) in entry.carried.iter().zip(&current) {
            if carried.varies && matches!(carried.role, Role::Phi { step: Some(_), .. }) {
                model.objects.counters.insert(current, carried.first);
            }
        }
        let memory = entry.carried[State::SHARED_MEMORY];
        if let Some(writes) = entry.writes.filter(|_| memory.varies) {
            model.memories.loops.insert(current[State::SHARED_MEMORY], (memory.first, writes));
        }
        let LoopEntry { at, parent, carried, .. } = entry;
        let loops_so_far = self.loops.len() + 1;
        self.loops.push(OriginalLoop {
            at,
            parent,
            carried,
            current: current.clone(),
            repetitions: Vec::new(),
            loops_so_far,
        });
        Ok((self.loops.len() - 1, current))
    }

    fn repeat_loop(&mut self, _: &mut Model, number: usize, at: Point, next: Vec<Term>) -> Proof<()> {
        let loops_so_far = self.loops.len();
        let repeated = &mut self.loops[number];
        debug_assert!(
            repeated.carried.iter().zip(&next).all(|(carried, &next)| carried.varies
                || carried.first == next
                || matches!(carried.role, Role::Phi { .. })),
            "the walk has changed what it said that the loop leaves alone"
        );
        repeated.repetitions.push(Repetition { reach: at.reach, next });
        repeated.loops_so_far = loops_so_far;
        Ok(())
    }
}
