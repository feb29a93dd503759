//! Which values are certain to have no unspecified bits.
//!
//! Any argument, loaded value or result of a call may have some. Terms describe a run with one choice of those bits, and a
//! proof holds for every choice. That is enough for what is stored, passed or returned. But a branch, an address or a
//! divisor must not depend on the choice at all.
//!
//! The original's behaviour is defined, so whatever it uses in those ways is specified wherever it does so. The new
//! version may rely on a value that is computed from such values alone. Failing that, the solver compares two choices:
//! if they agree on what the original relies on, they must agree on this value.
//!
//! ```text
//! if (a) { if (b) f(); }   =>   if (a & b) f();     a == a' and (a implies b == b') give a & b == a' & b'
//! if (a & b) f();          =>   if (a) { .. }       a & b == a' & b' does not give a == a'
//! ```

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Model;
use crate::smt::{Binary, Effort, FloatOperation, Kind, Sort, Term, Terms};

/// How many terms below a value are searched for its reasons, and are spelled out for both choices.
const TERMS_SEARCHED: usize = 48;
/// How many of the original's uses are offered to the solver.
const MAX_USES: usize = 10;
/// How many of those are tried as the very same value.
const MAX_TWINS: usize = 3;

/// A value that is specified wherever its guard holds.
struct Use {
    guard: Term,
    value: Term,
    /// The value, and the nearest terms below it that may be unspecified.
    doubtful: BTreeSet<Term>,
}

#[derive(Default)]
pub(super) struct Specified {
    /// For each value, the path conditions under which it is specified.
    guards: FxHashMap<Term, Vec<Term>>,
}

/// The operands from which a term follows whatever the unspecified bits are. A term that may have its own has none.
fn determining_operands(terms: &Terms, term: Term) -> Option<&[Term]> {
    match terms.kind(term) {
        Kind::Float(FloatOperation::Compare(_), _) => Some(terms.operands(term)),
        Kind::Variable(_) | Kind::Load | Kind::Apply(_) | Kind::Float(..) => None,
        _ => Some(terms.operands(term)),
    }
}

/// The operand that can be recovered from a term's value, if it has one.
fn invertible_operand(terms: &Terms, term: Term) -> Option<Term> {
    match (terms.kind(term), terms.operands(term)) {
        (Kind::Not | Kind::Cast | Kind::SignExtend, &[operand]) => Some(operand),
        (Kind::Sum { factors, .. }, &[operand]) if factors[0] % 2 == 1 => Some(operand),
        (Kind::Binary(Binary::Concat), &[high, low]) if terms.as_constant(high).is_some() => Some(low),
        _ => None,
    }
}

impl Model<'_> {
    /// Takes it as given that a value is specified wherever `guard` holds.
    pub(super) fn note_specified(&mut self, guard: Term, value: Term) {
        let terms = &self.prover.terms;
        for value in std::iter::successors(Some(value), |&term| invertible_operand(terms, term)) {
            let guards = self.specified.guards.entry(value).or_default();
            if guards.last() != Some(&guard) {
                guards.push(guard);
            }
        }
    }

    pub(super) fn note_always_specified(&mut self, value: Term) {
        let always = self.terms().truth(true);
        self.note_specified(always, value);
    }

    /// Whether a value is certain to be specified wherever the path condition holds.
    pub(super) fn is_specified(&mut self, path: Term, value: Term) -> bool {
        let guards = self.specified.guards.get(&value).cloned().unwrap_or_default();
        if guards.contains(&path) {
            return true;
        }
        let known = self.prover.evident_on(path);
        let doubtful = self.doubtful_terms(&known, value);
        if doubtful.is_empty() {
            return true;
        }
        let is_relied_on = self.terms().any(guards.iter().copied());
        if !guards.is_empty() && self.prover.proves(path, is_relied_on, Effort::Brief) {
            return true;
        }
        let uses = self.related_uses(path, &known, &doubtful);
        if uses.iter().take(MAX_TWINS).any(|related| self.is_twin(path, related, value)) {
            return true;
        }
        let claim = self.agreement_of_two_choices(&known, value, doubtful, uses);
        self.prover.proves(path, claim, Effort::Full)
    }

    /// Whether a value is one that is specified, or is its opposite. Unlike a comparison of two choices, this can use the
    /// invariants of loops.
    fn is_twin(&mut self, path: Term, related: &Use, value: Term) -> bool {
        if self.terms().sort(related.value) != self.terms().sort(value) {
            return false;
        }
        let mut forms = vec![value];
        if self.terms().sort(value) == Sort::Bits(1) {
            forms.push(self.terms().not(value));
        }
        forms.into_iter().any(|form| self.prover.proves_same(path, related.value, form, Effort::Brief))
            && self.prover.proves(path, related.guard, Effort::Brief)
    }

    /// Whether a term is specified for a reason of its own. A counter is if it was before its loop.
    fn is_evidently_specified(&self, known: &FxHashSet<Term>, term: Term) -> bool {
        let has_reason = |term: Term| {
            let mut guards = self.specified.guards.get(&term).into_iter().flatten();
            self.prover.terms.as_constant(term).is_some() || guards.any(|guard| known.contains(guard))
        };
        std::iter::successors(Some(term), |term| self.objects.counters.get(term).copied()).any(has_reason)
    }

    /// The nearest terms below a value, itself included, through which unspecified bits may reach it.
    fn doubtful_terms(&self, known: &FxHashSet<Term>, value: Term) -> BTreeSet<Term> {
        let terms = &self.prover.terms;
        let (mut nearest, mut queue) = (BTreeSet::new(), VecDeque::from([value]));
        while nearest.len() < TERMS_SEARCHED
            && let Some(term) = queue.pop_front()
        {
            if !self.is_evidently_specified(known, term) && nearest.insert(term) {
                queue.extend(determining_operands(terms, term).unwrap_or_default());
            }
        }
        // Operands are older than their users, and so come first.
        let mut cleared = FxHashSet::default();
        for &term in &nearest {
            let is_clear =
                |operand: &Term| cleared.contains(operand) || self.is_evidently_specified(known, *operand);
            if determining_operands(terms, term).is_some_and(|operands| operands.iter().all(is_clear)) {
                cleared.insert(term);
            }
        }
        nearest.retain(|term| !cleared.contains(term));
        if nearest.contains(&value) { nearest } else { BTreeSet::new() }
    }

    /// The specified values that are likeliest to tell of these terms.
    fn related_uses(&self, path: Term, known: &FxHashSet<Term>, doubtful: &BTreeSet<Term>) -> Vec<Use> {
        let terms = &self.prover.terms;
        let oldest = *doubtful.first().expect("the value itself is doubtful");
        let mut uses = Vec::new();
        // A negation tells nothing that its operand does not.
        let candidates = self
            .specified
            .guards
            .iter()
            .filter(|&(&value, _)| value >= oldest && invertible_operand(terms, value).is_none());
        for (&value, guards) in candidates {
            let operands = determining_operands(terms, value).unwrap_or_default();
            let mut below: BTreeSet<Term> =
                operands.iter().flat_map(|&operand| self.doubtful_terms(known, operand)).collect();
            below.insert(value);
            if let Some(&nearest_shared) = below.intersection(doubtful).last() {
                for &guard in guards {
                    let distance =
                        if known.contains(&guard) { 0 } else { guard.index().abs_diff(path.index()) };
                    let rank = (Reverse(nearest_shared), distance, value, guard);
                    uses.push((rank, Use { guard, value, doubtful: below.clone() }));
                }
            }
        }
        uses.sort_unstable_by_key(|&(rank, _)| rank);
        uses.into_iter().take(MAX_USES).map(|(_, related)| related).collect()
    }

    /// The claim that any other choice of the unspecified bits gives the same value, if it changes nothing that is specified.
    fn agreement_of_two_choices(
        &mut self,
        known: &FxHashSet<Term>,
        value: Term,
        mut spelled_out: BTreeSet<Term>,
        uses: Vec<Use>,
    ) -> Term {
        spelled_out.extend(uses.iter().flat_map(|related| &related.doubtful));

        // What each term is with the other choice.
        let mut others: FxHashMap<Term, Term> = FxHashMap::default();
        for &term in &spelled_out {
            let (kind, sort) = (self.terms().kind(term).clone(), self.terms().sort(term));
            let other = match determining_operands(self.terms(), term).map(<[Term]>::to_vec) {
                Some(mut operands) => {
                    for operand in &mut operands {
                        *operand = *others
                            .entry(*operand)
                            .or_insert_with(|| self.with_another_choice(known, *operand));
                    }
                    self.terms().make(kind, sort, &operands)
                }
                None => self.with_another_choice(known, term),
            };
            others.insert(term, other);
        }
        let terms = self.terms();
        let mut premises = Vec::new();
        for Use { guard, value: used, .. } in uses {
            let agrees = terms.equal(used, others[&used]);
            premises.push(if known.contains(&guard) { agrees } else { terms.implies(guard, agrees) });
        }
        let (premise, agrees) = (terms.all(premises), terms.equal(value, others[&value]));
        terms.implies(premise, agrees)
    }

    /// The term itself if it is specified, and otherwise any value.
    fn with_another_choice(&mut self, known: &FxHashSet<Term>, term: Term) -> Term {
        let sort = self.terms().sort(term);
        if self.doubtful_terms(known, term).is_empty() { term } else { self.terms().variable(sort) }
    }
}
