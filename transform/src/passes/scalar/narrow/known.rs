//! The rewrites that known bits allow. Each keeps the node's value, so the facts of the other nodes stay true.
//!
//! All are chosen before any is made, since a new node has no facts.

use firth_analysis::{AllKnownBits, KnownBits};
use firth_irgraph::{Domain, Graph, Node, Op, Opcode, Scalar, Sign};

use super::{WORD_BITS, before_truncation, low_bits, replace, width, words};
use crate::PassContext;

/// How many `Phi`s and `Mux`es are searched through for sign extensions, and the most inputs that one may have.
const SIGN_DEPTH: u32 = 2;
const SIGN_INPUTS: usize = 4;

enum Rewrite {
    Constant(Scalar),
    /// It is equal to its first operand.
    Operand,
    /// It is equal to the value that its operand was cut from.
    Untruncated,
    Unsigned(Op),
    /// It is a word, extended with zeros.
    Word,
    /// It is this comparison of words.
    WordComparison(Op),
    /// It is this division of words, with this extension.
    WordDivision(Op, Op),
}

pub(super) fn simplify(graph: &mut Graph, candidates: &[Node], context: &mut PassContext) {
    if candidates.is_empty() {
        return;
    }
    let facts = Facts { graph, known: &context.analysis(graph) };
    let rewrites: Vec<_> = candidates.iter().filter_map(|&node| Some((node, facts.rewrite(node)?))).collect();
    // Shrinking changes operands, which an extension must find as they were.
    let (first, last): (Vec<_>, Vec<_>) =
        rewrites.into_iter().partition(|(_, rewrite)| matches!(rewrite, Rewrite::Untruncated));
    for (node, rewrite) in first.into_iter().chain(last) {
        if graph.contains(node) && graph.has_users(node) {
            apply(graph, node, rewrite, context);
        }
    }
}

fn apply(graph: &mut Graph, node: Node, rewrite: Rewrite, context: &mut PassContext) {
    match rewrite {
        Rewrite::Constant(value) if context.permit("constants") => {
            let constant = graph.constant(value);
            replace(graph, node, constant);
        }
        Rewrite::Operand if context.permit("idle masks") => replace(graph, node, graph.input(node, 0)),
        Rewrite::Untruncated if context.permit("idle extensions") => {
            replace(graph, node, graph.input(graph.input(node, 0), 0));
        }
        Rewrite::Unsigned(op) if context.permit("signs") => graph.set_op(node, op, graph.mode(node)),
        Rewrite::Word if context.permit("wide operations") => words::shrink(graph, node),
        Rewrite::WordComparison(op) if context.permit("wide operations") => {
            let inputs = words::low_words_of_inputs(graph, node);
            let comparison = graph.new_node(op, graph.mode(node), None, &inputs);
            replace(graph, node, comparison);
        }
        Rewrite::WordDivision(op, extension) if context.permit("wide operations") => {
            words::shrink_division(graph, node, op, extension);
        }
        _ => {}
    }
}

struct Facts<'a> {
    graph: &'a Graph,
    known: &'a AllKnownBits,
}

impl Facts<'_> {
    fn of(&self, node: Node) -> KnownBits {
        self.known.of(self.graph, node)
    }

    /// Whether the node is the zero extension of its lowest `bits` bits.
    fn fits_unsigned(&self, node: Node, bits: u16) -> bool {
        width(self.graph, node)
            .is_some_and(|all| self.of(node).leading_zeros() + u32::from(bits) >= all.into())
    }

    /// Whether the node is the sign extension of its lowest `bits` bits.
    fn fits_signed(&self, node: Node, bits: u16, depth: u32) -> bool {
        let graph = self.graph;
        self.fits_unsigned(node, bits - 1)
            || match (graph.op(node), graph.inputs(node)) {
                (Op::Const(value), _) => value.to_i64().is_some_and(|value| value >> (bits - 1) == -1),
                (Op::SExt, &[operand]) => width(graph, operand).is_some_and(|from| from <= bits),
                (Op::AShr, &[_, amount]) => {
                    width(graph, node).zip(graph.as_i64(amount)).is_some_and(|(all, by)| {
                        (i64::from(all) - i64::from(bits)..i64::from(all)).contains(&by)
                    })
                }
                (Op::Mux, [_, arms @ ..]) | (Op::Phi, arms) if depth > 0 && arms.len() <= SIGN_INPUTS => {
                    arms.iter().all(|&arm| arm == node || self.fits_signed(arm, bits, depth - 1))
                }
                _ => false,
            }
    }

    fn rewrite(&self, node: Node) -> Option<Rewrite> {
        let graph = self.graph;
        if let Some(value) = self.of(node).as_const() {
            return Some(Rewrite::Constant(value));
        }
        let is_wide = width(graph, node) > Some(WORD_BITS);
        match (graph.op(node), graph.inputs(node)) {
            (Op::Div(_) | Op::Mod(_), &[_, left, right]) => self.division(graph.op(node), left, right),
            (&Op::Cmp(relation), &[left, right]) => {
                let is_wide = width(graph, left) > Some(WORD_BITS);
                if is_wide && self.fits_unsigned(left, WORD_BITS) && self.fits_unsigned(right, WORD_BITS) {
                    Some(Rewrite::WordComparison(Op::Cmp(relation.unsigned())))
                } else if is_wide && self.are_signed_words(left, right) {
                    Some(Rewrite::WordComparison(Op::Cmp(relation)))
                } else {
                    (relation.domain() == Domain::Signed && self.are_non_negative(left, right))
                        .then_some(Rewrite::Unsigned(Op::Cmp(relation.unsigned())))
                }
            }
            (Op::ZExt | Op::SExt, &[operand]) => self.extension(node, operand),
            (op @ (Op::And | Op::Or), &[left, right]) if self.changes_nothing(op, left, right) => {
                Some(Rewrite::Operand)
            }
            (Op::AShr, &[value, _]) if self.of(value).is_non_negative() => Some(Rewrite::Unsigned(Op::LShr)),
            (Op::LShr, &[value, _]) => {
                (is_wide && self.fits_unsigned(value, WORD_BITS) && words::shifts_within_word(graph, node))
                    .then_some(Rewrite::Word)
            }
            _ => (is_wide && self.fits_unsigned(node, WORD_BITS) && words::has_own_low_word(graph, node))
                .then_some(Rewrite::Word),
        }
    }

    fn are_non_negative(&self, left: Node, right: Node) -> bool {
        self.of(left).is_non_negative() && self.of(right).is_non_negative()
    }

    fn are_signed_words(&self, left: Node, right: Node) -> bool {
        self.fits_signed(left, WORD_BITS, SIGN_DEPTH) && self.fits_signed(right, WORD_BITS, SIGN_DEPTH)
    }

    fn changes_nothing(&self, op: &Op, value: Node, mask: Node) -> bool {
        let kept = match op {
            Op::And => self.of(value).zero_mask() | self.of(mask).one_mask(),
            _ => self.of(value).one_mask() | self.of(mask).zero_mask(),
        };
        width(self.graph, value).map(low_bits) == Some(kept)
    }

    fn extension(&self, node: Node, operand: Node) -> Option<Rewrite> {
        let (graph, bits) = (self.graph, width(self.graph, operand)?);
        let is_signed = graph.opcode(node) == Opcode::SExt;
        let fits = |whole| {
            if is_signed {
                self.fits_signed(whole, bits, SIGN_DEPTH)
            } else {
                self.fits_unsigned(whole, bits)
            }
        };
        if before_truncation(graph, node).is_some_and(fits) {
            return Some(Rewrite::Untruncated);
        }
        // A long multiplication takes one instruction only if both its factors have the same extension.
        let is_factor = || {
            width(graph, node) > Some(WORD_BITS)
                && graph.users(node).any(|user| graph.opcode(user) == Opcode::Mul)
        };
        (is_signed && self.of(operand).is_non_negative() && !is_factor())
            .then_some(Rewrite::Unsigned(Op::ZExt))
    }

    fn division(&self, op: &Op, left: Node, right: Node) -> Option<Rewrite> {
        let is_signed = matches!(op, Op::Div(Sign::Signed) | Op::Mod(Sign::Signed));
        let unsigned =
            if matches!(op, Op::Div(_)) { Op::Div(Sign::Unsigned) } else { Op::Mod(Sign::Unsigned) };
        let is_wide = width(self.graph, left) > Some(WORD_BITS);
        // The least word divided by -1 has a result in the wide mode, but none in a word.
        let cannot_overflow =
            || self.of(right).zero_mask() != 0 || self.fits_signed(left, WORD_BITS - 1, SIGN_DEPTH);
        if is_wide && self.fits_unsigned(left, WORD_BITS) && self.fits_unsigned(right, WORD_BITS) {
            Some(Rewrite::WordDivision(unsigned, Op::ZExt))
        } else if is_signed && self.are_non_negative(left, right) {
            Some(Rewrite::Unsigned(unsigned))
        } else {
            (is_wide && is_signed && self.are_signed_words(left, right) && cannot_overflow())
                .then(|| Rewrite::WordDivision(op.clone(), Op::SExt))
        }
    }
}
