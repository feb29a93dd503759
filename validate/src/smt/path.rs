//! Simplifying terms by what a path condition says in so many words.
//!
//! When a pass copies a block or threads a jump, the new version has one arm of a choice where the original has the whole
//! choice. The path condition picks that arm, and it takes no solver to see so.

use std::collections::{BTreeSet, VecDeque};

use rustc_hash::FxHashMap;

use super::{Binary, Kind, Term, Terms};

/// The most terms that are simplified for one claim, nearest to it first.
const MAX_TERMS: usize = 1000;

impl Terms {
    /// Terms that have the values of `roots` wherever the path condition holds.
    pub(super) fn simplified_on<const N: usize>(&mut self, path: Term, roots: [Term; N]) -> [Term; N] {
        let mut images = self.truths_on(path);
        let (mut region, mut queue) = (BTreeSet::new(), VecDeque::from(roots));
        while region.len() < MAX_TERMS
            && let Some(term) = queue.pop_front()
        {
            let is_logic = self.is_connective(term)
                || matches!(self.kind(term), Kind::Ite | Kind::Binary(Binary::Equal));
            if is_logic && !images.contains_key(&term) && region.insert(term) {
                queue.extend(self.operands(term));
            }
        }
        // Operands are older than their users, and so come first.
        for term in region {
            let operands: Vec<Term> =
                self.operands(term).iter().map(|operand| *images.get(operand).unwrap_or(operand)).collect();
            let image = match (self.kind(term), &operands[..]) {
                _ if operands == self.operands(term) => continue,
                (Kind::Not, &[operand]) => self.not(operand),
                (Kind::Binary(Binary::And), &[left, right]) => self.and(left, right),
                (Kind::Binary(Binary::Or), &[left, right]) => self.or(left, right),
                (Kind::Binary(Binary::Equal), &[left, right]) => self.equal(left, right),
                (Kind::Ite, &[condition, if_true, if_false]) => self.ite(condition, if_true, if_false),
                _ => unreachable!("no other term is in the region"),
            };
            images.insert(term, *images.get(&image).unwrap_or(&image));
        }
        roots.map(|root| *images.get(&root).unwrap_or(&root))
    }

    /// The constant that each part of a path condition must be.
    fn truths_on(&mut self, path: Term) -> FxHashMap<Term, Term> {
        let (mut truths, mut pending) = (FxHashMap::default(), vec![(path, true)]);
        while let Some((term, holds)) = pending.pop() {
            if truths.insert(term, self.truth(holds)).is_some() {
                continue;
            }
            match (self.kind(term), holds) {
                (Kind::Not, _) => pending.push((self.operands(term)[0], !holds)),
                (Kind::Binary(Binary::And), true) | (Kind::Binary(Binary::Or), false) => {
                    pending.extend(self.operands(term).iter().map(|&operand| (operand, holds)));
                }
                _ => {}
            }
        }
        truths
    }
}
