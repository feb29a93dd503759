//! The ways round in which a pattern is tried.
//!
//! An order is a set of terms, one bit each: the operations whose inputs are exchanged, and the relation
//! variables of the comparisons among them.

use std::collections::HashSet;

use crate::{Kind, Operator, Rule, TermId};

/// The operations of the pattern that may match either way round. One with a constant cannot, as folding puts that last.
pub(crate) fn swappable(rule: &Rule) -> impl Iterator<Item = TermId> {
    (0..=rule.root).filter(|&id| {
        let term = &rule.terms[id];
        term.operator().is_some_and(Operator::is_swappable)
            && !term.inputs(false).last().is_some_and(|last| rule.terms[last].is_constant)
    })
}

impl Rule {
    /// The orders in which to try the pattern, less those that match only what an earlier one does.
    pub fn orders(&self) -> Vec<u64> {
        let mut orders = vec![0u64];
        for id in swappable(self) {
            let first = self.terms[id].operand(0);
            let names_relation = self.terms[id].is(Operator::is_comparison)
                && matches!(self.terms[first].kind, Kind::Variable(_));
            let bits = if names_relation { (1 << id) | (1 << first) } else { 1 << id };
            orders.extend(orders.clone().into_iter().map(|order| order | bits));
        }
        let mut seen = HashSet::new();
        orders.retain(|&order| seen.insert(self.shape(order)));
        orders
    }

    /// The pattern and the conditions, with the variables numbered as they are met. Two orders of one shape
    /// apply to the same nodes.
    fn shape(&self, order: u64) -> String {
        let (mut text, mut met) = (String::new(), Vec::new());
        for &id in [self.root].iter().chain(&*self.conditions) {
            self.describe(id, order, &mut met, &mut text);
        }
        // A result's constants and conversions are conditions too, as they may have no value.
        if self.terms[self.root + 1..].iter().any(|term| term.is(Operator::is_partial)) {
            self.describe(self.result, order, &mut met, &mut text);
        }
        text
    }

    fn describe(&self, id: TermId, order: u64, met: &mut Vec<TermId>, text: &mut String) {
        if let Some(position) = met.iter().position(|&other| other == id) {
            *text += &format!("#{position} ");
            return;
        }
        met.push(id);
        let term = &self.terms[id];
        let swapped = id <= self.root && order & (1 << id) != 0;
        let kind = if let Kind::Variable(_) = term.kind { Kind::Variable(swapped.into()) } else { term.kind };
        *text += &format!("{:?} ", (kind, term.sort, term.is_constant, term.once));
        if term.is(Operator::is_comparison) {
            // The first two relations are `==` and `!=`.
            let is_symmetric = matches!(self.terms[term.operand(0)].kind, Kind::Relation(0 | 1));
            if swapped && !is_symmetric {
                *text += "swapped ";
            }
            self.describe(term.operand(0), order, met, text);
        }
        for input in term.inputs(swapped) {
            self.describe(input, order, met, text);
        }
    }
}
