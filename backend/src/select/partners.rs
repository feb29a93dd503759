//! Pairs of nodes that one instruction computes.
//!
//! One multiplication gives both halves of a product, and one division gives both the quotient and the remainder, but the
//! graph has a node for each result. The two nodes are *partners*. Selection meets the later one first, which only
//! notes itself in [`Selector::partners`]. The earlier one then emits the instruction for both.

use firth_irgraph::{Node, Op, Sign};

use super::{Patterns, Selector};

/// So many users of an operand are searched for a node's partner.
const PARTNER_SEARCH: usize = 16;

/// A division, and which of its results are wanted.
pub(crate) struct Division {
    pub(crate) sign: Sign,
    pub(crate) dividend: Node,
    pub(crate) divisor: Node,
    pub(crate) quotient: Option<Node>,
    pub(crate) remainder: Option<Node>,
}

impl<I: Patterns> Selector<'_, I> {
    /// Leaves the node's result to a partner that comes earlier in the block, and tells whether there is one.
    pub(crate) fn leave_to_partner(&mut self, node: Node, is_counterpart: impl Fn(&Op) -> bool) -> bool {
        // A node that a later one relies on cannot pass the work on again.
        if self.partners.contains_key(&node) {
            return false;
        }
        let graph = self.graph;
        // A division has the memory before these two.
        let Some(operands @ &[left, _right]) = graph.inputs(node).last_chunk::<2>() else { return false };
        let partner = graph.users(left).take(PARTNER_SEARCH).find(|&other| {
            is_counterpart(graph.op(other))
                && graph.inputs(other).ends_with(operands)
                && self.is_in_block(other)
                && !self.visited.contains(other)
                && !self.partners.contains_key(&other)
        });
        let Some(partner) = partner else { return false };
        self.partners.insert(partner, node);
        true
    }

    /// What to compute for a `Div` or `Mod`, unless that is left to a partner or nothing is wanted.
    pub(crate) fn division(&mut self, node: Node, sign: Sign) -> Option<Division> {
        let is_remainder = matches!(self.graph.op(node), Op::Mod(_));
        let counterpart = if is_remainder { Op::Div(sign) } else { Op::Mod(sign) };
        let own_result = self.used_result(node);
        if own_result.is_some() && self.leave_to_partner(node, |op| *op == counterpart) {
            return None;
        }
        let partners_result = self.partners.get(&node).and_then(|&partner| self.used_result(partner));
        if own_result.is_none() && partners_result.is_none() {
            return None;
        }
        let (quotient, remainder) =
            if is_remainder { (partners_result, own_result) } else { (own_result, partners_result) };
        let [_memory, dividend, divisor] = self.graph.operands(node);
        Some(Division { sign, dividend, divisor, quotient, remainder })
    }
}
