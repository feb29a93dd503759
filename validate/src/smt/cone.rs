//! The part of the formulas that goes to the solver.
//!
//! A term may depend on a whole function, but the reason why two terms are equal is nearly always close to them.
//! So only the terms in a *cone* are spelled out, and any other that they mention becomes a variable. What holds for
//! every value of that variable holds for the term, so this loses proofs but never makes a false one.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use rustc_hash::FxHashSet;

use super::{Kind, Sort, Term, Terms};

pub(super) struct Cone {
    /// Whether loads read their memory and floats follow IEEE 754. Otherwise they are unknown functions.
    pub is_exact: bool,
    /// The terms that are spelled out.
    pub expanded: FxHashSet<Term>,
    /// Those, their operands and the roots, oldest first.
    pub mentioned: BTreeSet<Term>,
}

impl Cone {
    pub fn new(is_exact: bool) -> Self {
        Self { is_exact, expanded: FxHashSet::default(), mentioned: BTreeSet::new() }
    }

    /// The operands that a term is spelled out in.
    fn parts<'t>(&self, terms: &'t Terms, term: Term) -> &'t [Term] {
        match (terms.kind(term), terms.operands(term)) {
            (Kind::Load, [_memory, address @ ..]) if !self.is_exact => address,
            (_, operands) => operands,
        }
    }

    fn expand(&mut self, terms: &Terms, term: Term) -> bool {
        self.mentioned.insert(term);
        self.mentioned.extend(self.parts(terms, term));
        !terms.operands(term).is_empty() && self.expanded.insert(term)
    }

    /// Spells out up to `budget` terms that lead to only one of two sides, newest first. Returns the terms at which
    /// it stopped, above all those that the sides share.
    pub fn add_difference(&mut self, terms: &Terms, sides: [&[Term]; 2], mut budget: usize) -> Vec<Term> {
        const BOTH: u8 = 0b11;
        let mut pending = BTreeMap::<Term, u8>::new();
        for (side, roots) in sides.into_iter().enumerate() {
            roots.iter().for_each(|&root| *pending.entry(root).or_default() |= 1 << side);
        }
        let mut frontier = Vec::new();
        // All users of a term are newer, so by its turn it has heard from every side that leads to it.
        while let Some((term, reached_from)) = pending.pop_last() {
            self.mentioned.insert(term);
            if reached_from == BOTH || budget == 0 {
                frontier.push(term);
            } else if !terms.operands(term).is_empty() {
                self.expand(terms, term);
                budget -= 1;
                self.parts(terms, term)
                    .iter()
                    .for_each(|&operand| *pending.entry(operand).or_default() |= reached_from);
            }
        }
        frontier
    }

    /// Spells out up to `budget` more terms, nearest to the roots first.
    pub fn add_nearest(&mut self, terms: &Terms, roots: &[Term], mut budget: usize) {
        self.mentioned.extend(roots);
        let mut queue: VecDeque<Term> = roots.iter().copied().collect();
        while budget > 0
            && let Some(term) = queue.pop_front()
        {
            let is_wanted = self.is_exact || terms.sort(term) != Sort::Memory;
            if is_wanted && self.expand(terms, term) {
                budget -= 1;
                queue.extend(self.parts(terms, term));
            }
        }
    }

    /// Spells out up to `budget` more conjunctions, disjunctions and negations, newest first. They tell which paths exclude
    /// one another, and cost the solver little.
    pub fn add_logic(&mut self, terms: &Terms, mut budget: usize) {
        let mut newest = self.mentioned.last().copied();
        while let Some(term) = newest.filter(|_| budget > 0) {
            if terms.is_connective(term) && self.expand(terms, term) {
                budget -= 1;
            }
            newest = self.mentioned.range(..term).next_back().copied();
        }
    }

    /// Spells out the few terms by which a claim compares its two sides, which are in the cone already.
    pub fn add_above(&mut self, terms: &Terms, claim: Term, sides: [Term; 2]) {
        const MOST_TERMS: usize = 16;
        let mut queue = VecDeque::from([claim]);
        for _ in 0..MOST_TERMS {
            let Some(term) = queue.pop_front() else { break };
            if !sides.contains(&term) && self.expand(terms, term) {
                queue.extend(self.parts(terms, term));
            }
        }
    }

    /// Whether a term, or one a few steps below it, is mentioned already.
    pub fn is_related(&self, terms: &Terms, root: Term) -> bool {
        const TERMS_SEARCHED: usize = 16;
        let mut queue = VecDeque::from([root]);
        for _ in 0..TERMS_SEARCHED {
            let Some(term) = queue.pop_front() else { break };
            if self.mentioned.contains(&term) && terms.as_constant(term).is_none() {
                return true;
            }
            queue.extend(terms.operands(term));
        }
        false
    }
}
