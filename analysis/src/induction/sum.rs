//! Symbolic sums, in the arithmetic of a wrapping integer.

use firth_irgraph::{Graph, Mode, Node, Op};
use smallvec::SmallVec;

use crate::words::{low_bits, signed};

/// Longer sums are not worth building again.
const MAX_TERMS: usize = 6;

/// A multiple of one value, or of the product of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Term {
    /// The multiplier. It is never 0.
    pub factor: i64,
    /// An integer, or an address taken as one.
    pub value: Node,
    /// The other value of a product.
    pub times: Option<Node>,
}

/// A constant plus some [`Term`]s, modulo a power of two. One that stands for an address has its base as a term.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sum {
    bits: u16,
    constant: i64,
    /// Sorted by their values.
    terms: SmallVec<[Term; 2]>,
}

/// The low bits, sign-extended.
fn wrap(value: i64, bits: u16) -> i64 {
    signed(value as u64, bits.into())
}

impl Sum {
    /// The constant of this width. Panics unless that is from 1 to 64.
    pub fn of_constant(value: i64, bits: u16) -> Self {
        assert!((1..=64).contains(&bits), "a sum has 1 to 64 bits");
        Self { bits, constant: wrap(value, bits), terms: SmallVec::new() }
    }

    /// A node as one term, apart from a constant that it is or adds.
    pub(super) fn of_node(graph: &Graph, node: Node, bits: u16) -> Self {
        match (graph.op(node), graph.inputs(node)) {
            // A constant address stays a term, since a sum for an address needs a base.
            (Op::Const(value), _)
                if value.mode() != Mode::Ptr
                    && let Some(value) = value.to_i64() =>
            {
                Self::of_constant(value, bits)
            }
            (Op::Add | Op::Offset, &[left, right]) if let Some(addend) = graph.as_i64(right) => {
                Self::of_term(left, bits).plus_constant(addend)
            }
            _ => Self::of_term(node, bits),
        }
    }

    pub(super) fn of_term(value: Node, bits: u16) -> Self {
        let mut sum = Self::of_constant(0, bits);
        sum.add_term(Term { factor: 1, value, times: None });
        sum
    }

    /// A node with its additions and multiplications expanded, to a depth, except where `is_leaf` says.
    pub(super) fn expand(
        graph: &Graph,
        node: Node,
        bits: u16,
        depth: u32,
        is_leaf: &impl Fn(Node) -> bool,
    ) -> Self {
        let is_arithmetic =
            matches!(graph.op(node), Op::Add | Op::Offset | Op::Sub | Op::Neg | Op::Not | Op::Mul | Op::Shl);
        if !is_arithmetic || depth == 0 || is_leaf(node) {
            return Self::of_node(graph, node, bits);
        }
        let expand = |operand| Self::expand(graph, operand, bits, depth - 1, is_leaf);
        let expanded = match (graph.op(node), graph.inputs(node)) {
            (Op::Add | Op::Offset, &[left, right]) => Some(expand(left).plus(&expand(right))),
            (Op::Sub, &[left, right]) => Some(expand(left).minus(&expand(right))),
            (Op::Neg, &[operand]) => Some(expand(operand).scaled(-1)),
            (Op::Not, &[operand]) => Some(expand(operand).scaled(-1).plus_constant(-1)),
            (Op::Mul, &[left, right]) => expand(left).times(&expand(right)),
            (Op::Shl, &[value, amount]) => {
                let amount = graph.as_i64(amount).filter(|amount| (0..bits.into()).contains(amount));
                amount.map(|amount| expand(value).scaled(1 << amount))
            }
            _ => None,
        };
        match expanded {
            Some(sum) if sum.terms.len() <= MAX_TERMS => sum,
            _ => Self::of_node(graph, node, bits),
        }
    }

    /// The sum with each value put through `image`, unless that fails or gives a product of three.
    pub(super) fn substitute(&self, image: impl Fn(Node) -> Option<Self>) -> Option<Self> {
        self.terms.iter().try_fold(Self::of_constant(self.constant, self.bits), |sum, term| {
            let mut part = image(term.value)?.scaled(term.factor);
            if let Some(other) = term.times {
                part = part.times(&image(other)?)?;
            }
            Some(sum.plus(&part))
        })
    }

    /// Adds a term, which joins any that differs from it only in its factor.
    fn add_term(&mut self, term: Term) {
        let key = |term: &Term| (term.value, term.times);
        let position = self.terms.partition_point(|other| key(other) < key(&term));
        let mut factor = term.factor;
        if self.terms.get(position).is_some_and(|other| key(other) == key(&term)) {
            factor = factor.wrapping_add(self.terms.remove(position).factor);
        }
        let factor = wrap(factor, self.bits);
        if factor != 0 {
            self.terms.insert(position, Term { factor, ..term });
        }
    }

    /// The width of the arithmetic.
    pub fn bits(&self) -> u16 {
        self.bits
    }

    /// The constant part, sign-extended.
    pub fn constant(&self) -> i64 {
        self.constant
    }

    /// The other parts.
    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// The value, sign-extended, if there are no terms.
    pub fn as_const(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// How much greater this is than the other, if that is a constant.
    pub fn offset_from(&self, other: &Self) -> Option<i64> {
        (self.bits == other.bits && self.terms == other.terms)
            .then(|| wrap(self.constant.wrapping_sub(other.constant), self.bits))
    }

    /// The sum with a constant added.
    pub fn plus_constant(&self, addend: i64) -> Self {
        Self { constant: wrap(self.constant.wrapping_add(addend), self.bits), ..self.clone() }
    }

    /// The sum of two of the same width.
    pub fn plus(&self, other: &Self) -> Self {
        let mut sum = self.plus_constant(other.constant);
        other.terms.iter().for_each(|&term| sum.add_term(term));
        sum
    }

    /// The difference of two of the same width.
    pub fn minus(&self, other: &Self) -> Self {
        self.plus(&other.scaled(-1))
    }

    /// The sum multiplied by a constant.
    pub fn scaled(&self, factor: i64) -> Self {
        let mut sum = Self::of_constant(self.constant.wrapping_mul(factor), self.bits);
        for &term in &self.terms {
            sum.add_term(Term { factor: term.factor.wrapping_mul(factor), ..term });
        }
        sum
    }

    /// The product of two of the same width, unless it has a product of three values.
    pub fn times(&self, other: &Self) -> Option<Self> {
        let mut product = self.scaled(other.constant);
        for right in &other.terms {
            product.add_term(Term { factor: right.factor.wrapping_mul(self.constant), ..*right });
            for left in &self.terms {
                if left.times.or(right.times).is_some() {
                    return None;
                }
                let (value, times) = (left.value.min(right.value), Some(left.value.max(right.value)));
                product.add_term(Term { factor: left.factor.wrapping_mul(right.factor), value, times });
            }
        }
        Some(product)
    }

    /// The sum's bits, zero-extended, given those of its values.
    pub fn evaluate(&self, value_of: impl Fn(Node) -> Option<u64>) -> Option<u64> {
        let number = self.substitute(|node| Some(Self::of_constant(value_of(node)? as i64, self.bits)))?;
        Some(number.constant as u64 & low_bits(self.bits.into()))
    }
}
