//! Asking the solver about a goal, with a small [cone](crate::smt::cone) first, and with larger ones only if that finds no
//! proof.

use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;

use super::{Effort, Fact, Goal, Prover};
use crate::smt::cone::Cone;
use crate::smt::script::{Script, symbol};
use crate::smt::solver::Answer;
use crate::smt::{Term, search};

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
    /// Further connectives below all those.
    logic: usize,
    /// Whether loads and floats are spelled out. Otherwise they are unknown functions, which is much quicker.
    is_exact: bool,
}

const BREADTHS: [Breadth; 4] = [
    Breadth {
        differing: 80,
        shared: 0,
        conditions: 2,
        below_premise: 1,
        facts: 0,
        logic: 0,
        is_exact: false,
    },
    Breadth {
        differing: 200,
        shared: 40,
        conditions: 8,
        below_premise: 10,
        facts: 16,
        logic: 600,
        is_exact: false,
    },
    Breadth {
        differing: 600,
        shared: 200,
        conditions: 30,
        below_premise: 30,
        facts: 80,
        logic: 2000,
        is_exact: false,
    },
    Breadth {
        differing: 150,
        shared: 40,
        conditions: 8,
        below_premise: 10,
        facts: 16,
        logic: 600,
        is_exact: true,
    },
];

/// A brief attempt gets this share of the time limit for a query.
const BRIEF_SHARE: f64 = 0.25;

impl Prover<'_> {
    pub(super) fn ask_solver(&mut self, goal: &Goal, effort: Effort) -> bool {
        if !self.has_time() {
            self.ran_out_of_time = true;
            return false;
        }
        let (breadths, limit) = match effort {
            Effort::Brief => (&BREADTHS[..2], self.query_limit.mul_f64(BRIEF_SHARE)),
            Effort::Full => (&BREADTHS[..], self.query_limit),
        };
        let mut previous = None;
        for breadth in breadths {
            let (cone, assertions) = self.query(goal, breadth);
            let is_wanted = |input: &Term| effort == Effort::Full && cone.mentioned.contains(input);
            let wanted: Vec<Term> = self.inputs.iter().copied().filter(is_wanted).collect();
            let found = search::satisfy(&self.terms, &cone, &assertions)
                .map(|assignment| wanted.iter().map(|&input| assignment.value(input)).collect());
            let answer = match found {
                Some(values) => Answer::Satisfiable(values),
                None => {
                    let script = Script::of(&self.terms, &cone, &assertions);
                    if previous.as_ref() == Some(&script) {
                        continue;
                    }
                    let name = |input: &Term| symbol(cone.mentioned.range(..input).count());
                    self.run(previous.insert(script), &wanted.iter().map(name).collect::<Vec<_>>(), limit)
                }
            };
            match answer {
                Answer::Unsatisfiable => return true,
                // Only the exact cone is no larger than the one before it.
                Answer::Undecided if breadth.differing < BREADTHS[2].differing => return false,
                Answer::Satisfiable(values) if !values.is_empty() => {
                    let mut values = values.into_iter();
                    self.counterexample =
                        self.inputs.iter().map(|input| is_wanted(input).then(|| values.next())?).collect();
                }
                Answer::Undecided | Answer::Satisfiable(_) => {}
            }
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
        cone.add_logic(&self.terms, breadth.logic);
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
