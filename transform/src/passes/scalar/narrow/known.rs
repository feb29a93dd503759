//! The rewrites that known bits allow. Each keeps the node's value, so the facts of the other nodes stay true.
//!
//! All are chosen before any is made, since a new node has no facts.

use firth_analysis::{AllKnownBits, KnownBits};
use firth_irgraph::{Domain, Graph, Node, Op, Opcode, Relation, Scalar, Sign};

use super::words::Word;
use super::{Narrow, before_truncation, low_bits, replace, width};
use crate::PassContext;

enum Rewrite {
    /// Every bit is known.
    Constant(Scalar),
    /// It is a mask that changes nothing.
    IdleMask,
    /// It is an extension that gives back the value that its operand was cut from.
    IdleExtension,
    /// Its operands are not negative, so it can be this operation.
    Unsigned(Op),
    /// It is wide, but is a word extended with zeros.
    Word,
    /// It is this comparison of words.
    WordComparison(Relation),
    /// It is this division of words, with this extension.
    WordDivision { op: Op, extension: Op },
}

pub(super) fn simplify(graph: &mut Graph, candidates: &[Node], context: &mut PassContext, limits: &Narrow) {
    if candidates.is_empty() {
        return;
    }
    let word = Word::of(context.target());
    let facts = Facts { graph, word, known: &context.analysis(graph), limits };
    let rewrites = candidates.iter().filter_map(|&node| Some((node, facts.rewrite(node)?)));
    // Shrinking changes operands, which an extension must find as they were.
    let (extensions, others): (Vec<_>, Vec<_>) =
        rewrites.partition(|(_, rewrite)| matches!(rewrite, Rewrite::IdleExtension));
    for (node, rewrite) in extensions.into_iter().chain(others) {
        if graph.contains(node) && graph.has_users(node) && context.permit(rewrite.counter()) {
            rewrite.apply(graph, word, node);
        }
    }
}

impl Rewrite {
    fn counter(&self) -> &'static str {
        match self {
            Self::Constant(_) => "constants",
            Self::IdleMask => "idle masks",
            Self::IdleExtension => "idle extensions",
            Self::Unsigned(_) => "signs",
            Self::Word | Self::WordComparison(_) | Self::WordDivision { .. } => "wide operations",
        }
    }

    fn apply(self, graph: &mut Graph, word: Word, node: Node) {
        match self {
            Self::Constant(value) => {
                let constant = graph.constant(value);
                replace(graph, node, constant);
            }
            Self::IdleMask => {
                let [value, _mask] = graph.operands(node);
                replace(graph, node, value);
            }
            Self::IdleExtension => {
                let [truncation] = graph.operands(node);
                let [whole] = graph.operands(truncation);
                replace(graph, node, whole);
            }
            Self::Unsigned(op) => graph.set_op(node, op, graph.mode(node)),
            Self::Word => word.shrink(graph, node),
            Self::WordComparison(relation) => word.shrink_comparison(graph, node, Op::Cmp(relation)),
            Self::WordDivision { op, extension } => word.shrink_division(graph, node, op, extension),
        }
    }
}

struct Facts<'a> {
    graph: &'a Graph,
    word: Word,
    known: &'a AllKnownBits,
    limits: &'a Narrow,
}

impl Facts<'_> {
    fn rewrite(&self, node: Node) -> Option<Rewrite> {
        let (graph, word) = (self.graph, self.word);
        if let Some(value) = self.of(node).as_const() {
            return Some(Rewrite::Constant(value));
        }
        match (graph.op(node), graph.inputs(node)) {
            (op @ (Op::Div(sign) | Op::Mod(sign)), &[_memory, left, right]) => {
                self.division(op, *sign, left, right)
            }
            (&Op::Cmp(relation), &[left, right]) => self.comparison(relation, left, right),
            (Op::ZExt, &[operand]) => self.extension(node, Sign::Unsigned, operand),
            (Op::SExt, &[operand]) => self.extension(node, Sign::Signed, operand),
            (op @ (Op::And | Op::Or), &[value, mask]) if self.changes_nothing(op, value, mask) => {
                Some(Rewrite::IdleMask)
            }
            (Op::AShr, &[value, _amount]) if self.of(value).is_non_negative() => {
                Some(Rewrite::Unsigned(Op::LShr))
            }
            // A right shift brings high bits down, so its operand must fit, and not only its result.
            (Op::LShr, &[value, _amount]) => {
                let fits = self.is_wide_unsigned_word(value) && word.shifts_by_less_than_a_word(graph, node);
                fits.then_some(Rewrite::Word)
            }
            _ if self.is_wide_unsigned_word(node) && word.has_own_low_word(graph, node) => {
                Some(Rewrite::Word)
            }
            _ => None,
        }
    }

    fn comparison(&self, relation: Relation, left: Node, right: Node) -> Option<Rewrite> {
        if self.is_wide_unsigned_word(left) && self.is_wide_unsigned_word(right) {
            Some(Rewrite::WordComparison(relation.unsigned()))
        } else if self.is_wide_signed_word(left) && self.is_wide_signed_word(right) {
            Some(Rewrite::WordComparison(relation))
        } else if relation.domain() == Domain::Signed && self.are_non_negative(left, right) {
            Some(Rewrite::Unsigned(Op::Cmp(relation.unsigned())))
        } else {
            None
        }
    }

    fn extension(&self, node: Node, sign: Sign, operand: Node) -> Option<Rewrite> {
        let bits = width(self.graph, operand)?;
        if let Some(whole) = before_truncation(self.graph, node) {
            let lost_nothing = match sign {
                Sign::Signed => self.fits_signed(whole, bits, self.limits.sign_search_depth),
                Sign::Unsigned => self.fits_unsigned(whole, bits),
            };
            if lost_nothing {
                return Some(Rewrite::IdleExtension);
            }
        }
        let may_be_unsigned =
            sign == Sign::Signed && self.of(operand).is_non_negative() && !self.is_wide_factor(node);
        may_be_unsigned.then_some(Rewrite::Unsigned(Op::ZExt))
    }

    /// A widening multiplication takes one instruction only if both its factors have the same extension.
    fn is_wide_factor(&self, node: Node) -> bool {
        let graph = self.graph;
        self.word.is_wide(graph, node) && graph.users(node).any(|user| graph.opcode(user) == Opcode::Mul)
    }

    fn division(&self, op: &Op, sign: Sign, left: Node, right: Node) -> Option<Rewrite> {
        let unsigned =
            if matches!(op, Op::Div(_)) { Op::Div(Sign::Unsigned) } else { Op::Mod(Sign::Unsigned) };
        if self.is_wide_unsigned_word(left) && self.is_wide_unsigned_word(right) {
            return Some(Rewrite::WordDivision { op: unsigned, extension: Op::ZExt });
        }
        if sign == Sign::Unsigned {
            return None;
        }
        if self.are_non_negative(left, right) {
            return Some(Rewrite::Unsigned(unsigned));
        }
        if !self.is_wide_signed_word(left) || !self.is_wide_signed_word(right) {
            return None;
        }
        // The least word divided by -1 has a result in the wide mode, but none in a word.
        let divisor_is_not_minus_one = self.of(right).zero_mask() != 0;
        let cannot_overflow = divisor_is_not_minus_one
            || self.fits_signed(left, self.word.bits - 1, self.limits.sign_search_depth);
        cannot_overflow.then(|| Rewrite::WordDivision { op: op.clone(), extension: Op::SExt })
    }

    fn of(&self, node: Node) -> KnownBits {
        self.known.of(self.graph, node)
    }

    fn are_non_negative(&self, left: Node, right: Node) -> bool {
        self.of(left).is_non_negative() && self.of(right).is_non_negative()
    }

    /// Whether an `And` or an `Or` with the mask leaves every bit of the value as it is.
    fn changes_nothing(&self, op: &Op, value: Node, mask: Node) -> bool {
        let unchanged = match op {
            Op::And => self.of(value).zero_mask() | self.of(mask).one_mask(),
            _ => self.of(value).one_mask() | self.of(mask).zero_mask(),
        };
        width(self.graph, value).map(low_bits) == Some(unchanged)
    }

    /// Whether the node is wide, but is the zero extension of its low word.
    fn is_wide_unsigned_word(&self, node: Node) -> bool {
        self.word.is_wide(self.graph, node) && self.fits_unsigned(node, self.word.bits)
    }

    /// Whether the node is wide, but is the sign extension of its low word.
    fn is_wide_signed_word(&self, node: Node) -> bool {
        self.word.is_wide(self.graph, node)
            && self.fits_signed(node, self.word.bits, self.limits.sign_search_depth)
    }

    /// Whether the node is the zero extension of its lowest `bits` bits.
    fn fits_unsigned(&self, node: Node, bits: u16) -> bool {
        width(self.graph, node)
            .is_some_and(|all| self.of(node).leading_zeros() + u32::from(bits) >= all.into())
    }

    /// Whether the node is the sign extension of its lowest `bits` bits.
    fn fits_signed(&self, node: Node, bits: u16, depth: u32) -> bool {
        let graph = self.graph;
        if self.fits_unsigned(node, bits - 1) {
            return true;
        }
        match (graph.op(node), graph.inputs(node)) {
            (Op::Const(value), _) => value.to_i64().is_some_and(|value| value >> (bits - 1) == -1),
            (Op::SExt, &[operand]) => width(graph, operand).is_some_and(|from| from <= bits),
            (Op::AShr, &[_value, amount]) => {
                let (Some(all), Some(amount)) = (width(graph, node), graph.as_i64(amount)) else {
                    return false;
                };
                amount < all.into() && amount >= i64::from(all) - i64::from(bits)
            }
            (Op::Mux, [_, arms @ ..]) | (Op::Phi, arms)
                if depth > 0 && arms.len() <= self.limits.sign_search_inputs =>
            {
                arms.iter().all(|&arm| arm == node || self.fits_signed(arm, bits, depth - 1))
            }
            _ => false,
        }
    }
}
