//! Matching sums with the one addressing mode, `base + (index << shift) + displacement`.
//!
//! Every access computes such a sum at no cost, and `lea` computes it for its own sake. What has to be weighed is
//! registers: a sum that is folded keeps its terms alive in place of itself.

use firth_irgraph::{Node, Op};

use super::Selector;
use crate::select::USERS_SEARCHED;
use crate::x86_64::inst::{Address, Base};

/// So many constant offsets in a row are added up. Only a graph that was not folded has more than one or two.
const LONGEST_OFFSET_CHAIN: usize = 4;

/// An index is multiplied by at most 8.
const LARGEST_SHIFT: i64 = 3;

/// A sum, taken apart.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    base: Option<Node>,
    index: Option<Node>,
    shift: u8,
    displacement: i32,
}

impl Terms {
    /// How many additions and shifts it stands for.
    pub(super) fn operations(self) -> usize {
        let has_two_registers = self.base.is_some() && self.index.is_some();
        [has_two_registers, self.shift > 0, self.displacement != 0]
            .into_iter()
            .filter(|&is_there| is_there)
            .count()
    }
}

impl Selector<'_> {
    /// The addressing mode for a pointer.
    pub(super) fn address(&mut self, pointer: Node) -> Address {
        let (node, displacement) = self.without_constants(pointer, 0, 0);
        let whole = Terms { base: Some(node), index: None, shift: 0, displacement };
        let terms = if self.should_fold_sum(node) { self.split_sum(node, displacement) } else { whole };
        self.address_of(terms)
    }

    /// The terms of an `Add` or an `Offset` that is to be computed.
    pub(super) fn terms(&self, sum: Node) -> Terms {
        let [left, right] = self.graph.operands(sum);
        let Some(constant) = self.displacement(right) else { return self.split_sum(sum, 0) };
        if self.is_sum(left) && self.displacement(self.graph.input(left, 1)).is_none() && self.can_fold(left)
        {
            return self.split_sum(left, constant);
        }
        match self.as_scaled(left).filter(|_| self.can_fold(left)) {
            // Without a base the displacement takes four bytes, so a doubled index is its own base.
            Some((index, 1)) => {
                Terms { base: Some(index), index: Some(index), shift: 0, displacement: constant }
            }
            Some((index, shift)) => Terms { base: None, index: Some(index), shift, displacement: constant },
            None => Terms { base: Some(left), index: None, shift: 0, displacement: constant },
        }
    }

    pub(super) fn address_of(&mut self, terms: Terms) -> Address {
        let Terms { base, index, shift, displacement } = terms;
        let fixed = base.and_then(|base| self.static_address(base, displacement));
        let address = match (base, fixed) {
            // An address that is found from `rip` takes no index.
            (_, Some(fixed)) if index.is_none() || matches!(fixed.base, Base::Frame(_)) => fixed,
            (Some(base), _) => Address::at(self.reg(base), displacement),
            (None, _) => Address::new(Base::None, displacement),
        };
        match index {
            Some(index) => address.indexed(self.reg(index), shift),
            None => address,
        }
    }

    /// A constant that an address can hold. It leaves room to add the offset of a place in the frame.
    pub(super) fn displacement(&self, node: Node) -> Option<i32> {
        const LIMIT: i64 = 1 << 29;
        self.graph.as_i64(node).filter(|value| (-LIMIT..LIMIT).contains(value)).map(|value| value as i32)
    }

    fn is_sum(&self, node: Node) -> bool {
        matches!(self.graph.op(node), Op::Add | Op::Offset)
    }

    /// Whether an access should add two registers itself. It should if no other instruction needs their sum.
    fn should_fold_sum(&self, node: Node) -> bool {
        let graph = self.graph;
        if *graph.op(node) != Op::Offset
            || graph.as_const(graph.input(node, 1)).is_some()
            || self.is_used(node)
        {
            return false;
        }
        let takes_address = |user: Node| match *graph.inputs(user) {
            [_, offset] if *graph.op(user) == Op::Offset => graph.as_const(offset).is_some(),
            [_memory, _address] => matches!(graph.op(user), Op::Load(_) | Op::Prefetch),
            [_memory, _address, value] => matches!(graph.op(user), Op::Store(_)) && value != node,
            _ => false,
        };
        // In another block it would keep two registers alive on the way here.
        self.is_in_block(node) && graph.users(node).take(USERS_SEARCHED).all(takes_address)
    }

    /// The terms of a sum of two values.
    fn split_sum(&self, sum: Node, displacement: i32) -> Terms {
        let [left, right] = self.graph.operands(sum);
        let (left, displacement) = self.without_constants(left, 0, displacement);
        let (right, displacement) = self.without_constants(right, 0, displacement);
        let scaled = |term: Node| self.as_scaled(term).filter(|_| self.should_fold_shift(term));
        let (base, (index, shift)) = match (scaled(left), scaled(right)) {
            (Some(index), None) => (right, index),
            (_, index) => (left, index.unwrap_or((right, 0))),
        };
        let (index, displacement) = self.without_constants(index, shift, displacement);
        Terms { base: Some(base), index: Some(index), shift, displacement }
    }

    fn as_scaled(&self, node: Node) -> Option<(Node, u8)> {
        if *self.graph.op(node) != Op::Shl {
            return None;
        }
        let [value, amount] = self.graph.operands(node);
        let amount = self.graph.as_i64(amount).filter(|amount| (1..=LARGEST_SHIFT).contains(amount))?;
        Some((value, amount as u8))
    }

    fn should_fold_shift(&self, shifted: Node) -> bool {
        !self.is_hoisted(shifted) && (self.is_in_block(shifted) || !self.is_used(shifted))
    }

    /// Moves constants from a term, which is shifted by so much, to the displacement, for as long as that pays.
    fn without_constants(&self, mut term: Node, shift: u8, mut displacement: i32) -> (Node, i32) {
        for _ in 0..LONGEST_OFFSET_CHAIN {
            if !self.is_sum(term) {
                break;
            }
            let [inner, constant] = self.graph.operands(term);
            let total =
                self.displacement(constant).map(|step| (i64::from(step) << shift) + i64::from(displacement));
            match total.filter(|total| total.unsigned_abs() < 1 << 29) {
                Some(total) if !self.is_better_term(term, inner) => {
                    (term, displacement) = (inner, total as i32)
                }
                _ => break,
            }
        }
        (term, displacement)
    }

    /// Whether an address should start from `sum`, which is `inner` plus a constant, rather than from `inner`.
    fn is_better_term(&self, sum: Node, inner: Node) -> bool {
        if self.is_fixed_address(inner) {
            return false;
        }
        if *self.graph.op(sum) == Op::Add && !self.is_in_block(sum) {
            return true;
        }
        // A stepped variable may take the register of its old value only if the access does not need that.
        self.optimise && self.is_used(sum) && (!self.is_used(inner) || self.steps(sum, inner))
    }
}
