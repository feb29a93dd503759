//! Deciding whether a claim holds wherever a path condition does.
//!
//! Most claims are settled by their form: they are true, or a part of the path condition. The rest become [`queries`].

mod queries;

use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Binary, Kind, Solver, Sort, Tag, Term, Terms};

/// How hard to try.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effort {
    /// For a guess that will often be wrong, or that would only save work.
    Brief,
    /// For a claim without which there is no proof.
    Full,
}

/// Something that is true wherever its guard is.
#[derive(Clone, Copy)]
struct Fact {
    guard: Term,
    claim: Term,
}

/// A claim, and the path on which it must hold.
struct Goal {
    claim: Term,
    /// The two terms that it compares, if it does.
    sides: Option<[Term; 2]>,
    /// The conditions on the path that are no part of the claim, latest first.
    conditions: Vec<Term>,
    /// The path condition, and every conjunct of it.
    known: FxHashSet<Term>,
}

pub(crate) struct Prover<'s> {
    pub terms: Terms,
    solver: Option<&'s mut Solver>,
    query_limit: Duration,
    deadline: Instant,
    /// The facts that are worth sending when a term is in the cone.
    facts: FxHashMap<Term, Vec<Fact>>,
    /// For each claim that is a fact, the guards under which it is.
    guards: FxHashMap<Term, Vec<Term>>,
    /// Path conditions that never hold.
    impossible: Vec<Term>,
    /// For each path and claim: proved, or the effort with which it was not.
    results: FxHashMap<(Term, Term), Result<(), Effort>>,
    /// The address at which two memories are compared. It is a variable, and so stands for all.
    any_address: Term,
    /// The variables whose values make a counterexample.
    pub inputs: Vec<Term>,
    /// Their values in the latest case in which the solver found that a necessary claim may fail.
    pub counterexample: Vec<Option<u128>>,
    /// Whether a query has been cut short, or not been made for lack of time.
    pub ran_out_of_time: bool,
    /// Why the solver is no longer asked.
    pub solver_failure: Option<String>,
}

impl<'s> Prover<'s> {
    pub fn new(
        pointer_bits: u16,
        solver: Option<&'s mut Solver>,
        query_limit: Duration,
        total_limit: Duration,
    ) -> Self {
        let mut terms = Terms::new(pointer_bits);
        Self {
            any_address: terms.variable(Sort::Pointer),
            terms,
            solver,
            query_limit,
            deadline: Instant::now() + total_limit,
            facts: FxHashMap::default(),
            guards: FxHashMap::default(),
            impossible: Vec::new(),
            results: FxHashMap::default(),
            inputs: Vec::new(),
            counterexample: Vec::new(),
            ran_out_of_time: false,
            solver_failure: None,
        }
    }

    /// Forgets all terms and facts. The time that has been spent stays spent.
    pub fn start_afresh(&mut self) {
        self.terms = Terms::new(self.terms.pointer_bits());
        self.any_address = self.terms.variable(Sort::Pointer);
        self.facts.clear();
        self.guards.clear();
        self.impossible.clear();
        self.results.clear();
        self.inputs.clear();
    }

    pub fn has_solver(&self) -> bool {
        self.solver.is_some()
    }

    pub fn has_time(&self) -> bool {
        Instant::now() < self.deadline
    }

    /// Takes it as given that `claim` holds wherever `guard` does. The solver hears of it when `subject` is in a query.
    pub fn assume(&mut self, guard: Term, claim: Term, subject: Term) {
        if self.terms.is_false(claim) {
            self.impossible.push(guard);
        } else if !self.terms.is_true(claim) {
            self.guards.entry(claim).or_default().push(guard);
            self.facts.entry(subject).or_default().push(Fact { guard, claim });
        }
    }

    /// Forgets what could not be proved, since new facts may help.
    pub fn forget_failures(&mut self) {
        self.results.retain(|_, result| result.is_ok());
    }

    /// Whether the claim is certain to hold wherever the path condition does.
    pub fn proves(&mut self, path: Term, claim: Term, effort: Effort) -> bool {
        self.decide(path, claim, None, effort)
    }

    /// Whether the claim is a part of the path condition, which needs no solver.
    pub fn is_evident(&mut self, path: Term, claim: Term) -> bool {
        let goal = self.goal(path, claim, None);
        self.terms.is_true(goal.claim)
    }

    /// The conditions that a path condition has in so many words.
    pub fn evident_on(&mut self, path: Term) -> FxHashSet<Term> {
        let always = self.terms.truth(true);
        self.conjuncts(path, |_| false).into_iter().chain([always]).collect()
    }

    /// Whether `new` is certain to have the bits of `old`. A memory may also have lost tags.
    pub fn proves_same(&mut self, path: Term, old: Term, new: Term, effort: Effort) -> bool {
        if old == new {
            return true;
        }
        if self.terms.sort(old) != self.terms.sort(new) {
            return false;
        }
        let claim = match self.terms.sort(old) {
            Sort::Memory => self.same_cell(old, new, self.any_address),
            _ => self.terms.equal(old, new),
        };
        // Values that are certain to differ are the same only on a path that is never taken, which is seldom worth asking.
        (effort == Effort::Full || !self.terms.is_false(claim))
            && self.decide(path, claim, Some([old, new]), effort)
    }

    /// That the new memory has the old one's byte at an address, with its tag or with none.
    pub fn same_cell(&mut self, old: Term, new: Term, address: Term) -> Term {
        let terms = &mut self.terms;
        let [old, new] =
            [old, new].map(|memory| terms.make(Kind::Cell, Sort::Bits(Terms::CELL_BITS), &[memory, address]));
        let (byte, no_tag) = (terms.extract(old, 0, 8), terms.constant(Sort::Bits(Tag::BITS as u16), 0));
        let untagged = terms.concat(no_tag, byte);
        let alternatives = [terms.equal(new, old), terms.equal(new, untagged)];
        terms.any(alternatives)
    }

    fn decide(&mut self, path: Term, claim: Term, sides: Option<[Term; 2]>, effort: Effort) -> bool {
        if self.terms.is_true(claim) || self.terms.is_false(path) || path == claim {
            return true;
        }
        match self.results.get(&(path, claim)) {
            Some(Ok(())) => return true,
            Some(&Err(tried)) if tried >= effort => return false,
            _ => {}
        }
        let goal = self.goal(path, claim, sides);
        let is_proved = self.terms.is_true(goal.claim)
            || self.is_settled_by(path, &goal)
            || self.ask_solver(&goal, effort);
        self.results.insert((path, claim), if is_proved { Ok(()) } else { Err(effort) });
        is_proved
    }

    /// Whether the goal is plainly met once the choices that the path makes have been made.
    fn is_settled_by(&mut self, path: Term, goal: &Goal) -> bool {
        let (left, right) = match goal.sides {
            Some([old, new]) => (old, new),
            None => (goal.claim, self.terms.truth(true)),
        };
        let [left, right] = self.terms.simplified_on(path, [left, right]);
        left == right
    }

    /// A condition and all its conjuncts, latest first, without going below those for which `stops` holds.
    fn conjuncts(&self, condition: Term, stops: impl Fn(Term) -> bool) -> Vec<Term> {
        let (mut found, mut pending, mut seen) = (Vec::new(), vec![condition], FxHashSet::default());
        while let Some(term) = pending.pop() {
            if !stops(term) && seen.insert(term) {
                found.push(term);
                pending.extend(self.terms.as_binary(term, Binary::And).into_iter().flatten());
            }
        }
        found.sort_unstable_by(|first, second| second.cmp(first));
        found
    }

    /// Strips from the claim whatever the path condition, or a fact on that path, says in so many words.
    fn goal(&mut self, path: Term, claim: Term, sides: Option<[Term; 2]>) -> Goal {
        let on_path = self.conjuncts(path, |_| false);
        let mut known: FxHashSet<Term> = on_path.iter().copied().collect();
        known.insert(self.terms.truth(true));
        let is_evident = |term: Term| {
            known.contains(&term)
                || self
                    .guards
                    .get(&term)
                    .is_some_and(|guards| guards.iter().any(|guard| known.contains(guard)))
                || self
                    .terms
                    .as_binary(term, Binary::Or)
                    .is_some_and(|arms| arms.iter().any(|arm| known.contains(arm)))
        };
        let is_leaf = |term: &Term| self.terms.as_binary(*term, Binary::And).is_none();
        let open: Vec<Term> = self.conjuncts(claim, is_evident).into_iter().filter(is_leaf).collect();
        let mut conditions: Vec<Term> = on_path.into_iter().filter(is_leaf).collect();
        // What the claim shares with the path is less likely to be the reason for the rest of it.
        let in_claim: FxHashSet<Term> = self.conjuncts(claim, |_| false).into_iter().collect();
        conditions.sort_by_key(|condition| in_claim.contains(condition));
        let never_runs = self.impossible.iter().any(|guard| known.contains(guard));
        let claim = self.terms.all(open.into_iter().filter(|_| !never_runs));
        Goal { claim, sides, conditions, known }
    }
}
