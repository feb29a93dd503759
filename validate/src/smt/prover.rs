//! Deciding whether a claim holds wherever a path condition does.
//!
//! Most claims are settled by their form: they are true, or a part of the path condition. For the rest the solver is
//! asked with a small [cone](super::cone) first, and with larger ones only if that finds no proof.

use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

use super::cone::Cone;
use super::script::{Script, symbol};
use super::solver::Answer;
use super::{Binary, Kind, Solver, Sort, Tag, Term, Terms};

/// How hard to try.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effort {
    /// For a guess that will often be wrong, or that would only save work.
    Brief,
    /// For a claim without which there is no proof.
    Full,
}

/// How much of the formulas one query holds. Each number counts terms, conditions or facts.
struct Breadth {
    /// Terms that lead to only one side of the claim.
    differing: usize,
    /// Terms below those that the sides share.
    shared: usize,
    /// The latest conditions on the path, and as many again that mention something in the cone.
    conditions: usize,
    /// Terms below each condition or fact.
    below_premise: usize,
    facts: usize,
    /// Whether loads and floats are spelled out. Otherwise they are unknown functions, which is much quicker.
    is_exact: bool,
}

const BREADTHS: [Breadth; 4] = [
    Breadth { differing: 80, shared: 0, conditions: 2, below_premise: 1, facts: 0, is_exact: false },
    Breadth { differing: 200, shared: 40, conditions: 8, below_premise: 10, facts: 16, is_exact: false },
    Breadth { differing: 1000, shared: 500, conditions: 50, below_premise: 30, facts: 80, is_exact: false },
    Breadth { differing: 150, shared: 40, conditions: 8, below_premise: 10, facts: 16, is_exact: true },
];

/// A brief attempt gets this share of the time limit for a query.
const BRIEF_SHARE: f64 = 0.25;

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
        let is_proved = self.terms.is_true(goal.claim) || self.ask_solver(&goal, effort);
        self.results.insert((path, claim), if is_proved { Ok(()) } else { Err(effort) });
        is_proved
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

    fn ask_solver(&mut self, goal: &Goal, effort: Effort) -> bool {
        let (breadths, limit) = match effort {
            Effort::Brief => (&BREADTHS[..2], self.query_limit.mul_f64(BRIEF_SHARE)),
            Effort::Full => (&BREADTHS[..], self.query_limit),
        };
        let mut previous_script = String::new();
        for breadth in breadths {
            let (cone, assertions) = self.query(goal, breadth);
            let script = Script::of(&self.terms, &cone, &assertions, breadth.is_exact);
            if script == previous_script {
                continue;
            }
            let is_wanted = |input: &Term| effort == Effort::Full && cone.mentioned.contains(input);
            let wanted: Vec<String> = self.inputs.iter().copied().filter(is_wanted).map(symbol).collect();
            match self.run(&script, &wanted, limit) {
                Answer::Unsatisfiable => return true,
                // Only the exact cone is no larger than the one before it.
                Answer::Undecided if breadth.differing < BREADTHS[2].differing => return false,
                Answer::Undecided => {}
                Answer::Satisfiable(values) if !values.is_empty() => {
                    let mut values = values.into_iter();
                    self.counterexample =
                        self.inputs.iter().map(|input| is_wanted(input).then(|| values.next())?).collect();
                }
                Answer::Satisfiable(_) => {}
            }
            previous_script = script;
        }
        false
    }

    fn run(&mut self, script: &str, wanted: &[String], limit: Duration) -> Answer {
        let Some(solver) = &mut self.solver else { return Answer::Undecided };
        let left = self.deadline.saturating_duration_since(Instant::now());
        let answer =
            if left.is_zero() { Ok(Answer::Undecided) } else { solver.ask(script, wanted, limit.min(left)) };
        self.ran_out_of_time |= matches!(answer, Ok(Answer::Undecided));
        answer.unwrap_or_else(|failure| {
            (self.solver, self.solver_failure) = (None, Some(failure));
            Answer::Undecided
        })
    }

    /// The terms to spell out, and the assertions that contradict one another if the goal holds.
    fn query(&mut self, goal: &Goal, breadth: &Breadth) -> (Cone, Vec<Term>) {
        let denial = self.terms.not(goal.claim);
        let (nearest, further) = goal.conditions.split_at(breadth.conditions.min(goal.conditions.len()));
        let mut cone = Cone::new(breadth.is_exact);
        let shared = match goal.sides {
            Some([old, new]) => {
                let shared = cone.add_difference(&self.terms, [&[old], &[new]], breadth.differing);
                cone.add_above(&self.terms, denial, [old, new]);
                shared
            }
            None => cone.add_difference(&self.terms, [&[denial], nearest], breadth.differing),
        };
        cone.add_nearest(&self.terms, &shared, breadth.shared);

        let related = further.iter().filter(|&&condition| cone.is_related(&self.terms, condition));
        let mut premises: Vec<Term> =
            nearest.iter().chain(related.take(breadth.conditions)).copied().collect();
        premises.iter().for_each(|&premise| cone.add_nearest(&self.terms, &[premise], breadth.below_premise));
        for fact in self.facts_for(&cone, goal, breadth.facts) {
            cone.add_nearest(&self.terms, &[fact], breadth.below_premise);
            premises.push(fact);
        }
        premises.push(denial);
        cone.mentioned.extend(&premises);
        (cone, premises)
    }

    /// Facts about what the cone mentions. Those whose guard is on the path come first, and need no guard.
    fn facts_for(&mut self, cone: &Cone, goal: &Goal, most: usize) -> Vec<Term> {
        let relevant = cone.mentioned.iter().rev().filter_map(|term| self.facts.get(term)).flatten();
        let (certain, guarded): (Vec<Fact>, Vec<Fact>) =
            relevant.partition(|fact| goal.known.contains(&fact.guard));
        let mut seen = FxHashSet::default();
        let mut chosen: Vec<Term> =
            certain.iter().map(|fact| fact.claim).filter(|&claim| seen.insert(claim)).collect();
        for &guard in self.impossible.iter().rev().take(most / 2) {
            chosen.push(self.terms.not(guard));
        }
        for fact in guarded.iter().filter(|fact| !seen.contains(&fact.claim)).take(most) {
            chosen.push(self.terms.implies(fact.guard, fact.claim));
        }
        chosen.truncate(most);
        chosen
    }
}
