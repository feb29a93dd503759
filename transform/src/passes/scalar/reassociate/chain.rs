//! Chains of sums, products and bitwise operations.

use firth_irgraph::{Graph, Mode, Node, Op, Scalar, evaluate};
use smallvec::{SmallVec, smallvec};

use super::{Ranks, family};

#[derive(Clone, Copy)]
struct Term {
    node: Node,
    /// It is subtracted.
    negated: bool,
    /// How many terms come before it in the chain as it was written.
    position: usize,
}

/// A part of the tree that is still to be flattened.
struct Branch {
    node: Node,
    negated: bool,
    /// It lies deeper than the operands of the root.
    is_buried: bool,
}

/// The terms and the constant, combined by one operation.
pub(super) struct Chain {
    op: Op,
    mode: Mode,
    rank: u32,
    terms: SmallVec<[Term; 8]>,
    constant: Option<Scalar>,
}

impl Chain {
    /// The chain that ends in this root, if building it again would improve it.
    pub(super) fn if_improvable(graph: &Graph, ranks: &Ranks, root: Node) -> Option<Self> {
        let (op, mode, rank) = (family(graph, root)?.clone(), graph.mode(root), ranks.of(root));
        let mut chain = Self { op, mode, rank, terms: SmallVec::new(), constant: None };
        let has_buried_constant = chain.flatten(graph, ranks, root);
        let written_terms = chain.terms.len();
        chain.cancel(graph);
        let has_cancelled = chain.terms.len() < written_terms;
        let invariants = chain.terms.iter().filter(|term| ranks.of(term.node) < rank).count();
        let joins_invariants = invariants > 1 || (invariants == 1 && chain.constant.is_some());
        (has_buried_constant || has_cancelled || joins_invariants).then_some(chain)
    }

    /// Collects the operands from left to right, and tells whether a constant was not an operand of the root.
    fn flatten(&mut self, graph: &Graph, ranks: &Ranks, root: Node) -> bool {
        let mut has_buried_constant = false;
        let mut pending: SmallVec<[Branch; 8]> =
            smallvec![Branch { node: root, negated: false, is_buried: false }];
        while let Some(Branch { node, negated, is_buried }) = pending.pop() {
            if let Some(value) = graph.as_const(node) {
                self.include(value, negated);
                has_buried_constant |= is_buried;
            } else if node == root || ranks.is_inner(graph, node) {
                let inputs = graph.inputs(node);
                for (position, &input) in inputs.iter().enumerate().rev() {
                    let is_subtracted =
                        matches!(graph.op(node), Op::Sub | Op::Neg) && position == inputs.len() - 1;
                    pending.push(Branch {
                        node: input,
                        negated: negated != is_subtracted,
                        is_buried: node != root,
                    });
                }
            } else {
                self.terms.push(Term { node, negated, position: self.terms.len() });
            }
        }
        has_buried_constant
    }

    /// Folds a value into the chain's constant.
    fn include(&mut self, value: &Scalar, negated: bool) {
        self.constant = match (&self.constant, negated) {
            (None, false) => Some(value.clone()),
            (None, true) => evaluate(&Op::Neg, self.mode, &[value]),
            (Some(known), false) => evaluate(&self.op, self.mode, &[known, value]),
            (Some(known), true) => evaluate(&Op::Sub, self.mode, &[known, value]),
        };
    }

    /// Drops `x - x`, `x ^ x` and the second operand of `x & x` and `x | x`.
    fn cancel(&mut self, graph: &Graph) {
        self.terms.sort_by_key(|term| graph.number(term.node));
        let mut kept = SmallVec::<[Term; 8]>::new();
        for &term in &self.terms {
            let twin = kept.last().filter(|last| last.node == term.node);
            match (&self.op, twin) {
                (Op::And | Op::Or, Some(_)) => {}
                (op, Some(twin)) if *op == Op::Xor || twin.negated != term.negated => {
                    kept.pop();
                }
                _ => kept.push(term),
            }
        }
        self.terms = kept;
    }

    /// The lowest ranks come first. The constant joins them, or else comes last.
    pub(super) fn build(mut self, graph: &mut Graph, ranks: &mut Ranks) -> Node {
        self.terms.sort_by_key(|term| (ranks.of(term.node), term.negated, term.position));
        let invariants = self.terms.partition_point(|term| ranks.of(term.node) < self.rank);
        if let Some(constant) = self.constant.take() {
            let position = if invariants > 0 { invariants } else { self.terms.len() };
            self.terms.insert(position, Term { node: graph.constant(constant), negated: false, position });
        }
        let Some((&first, others)) = self.terms.split_first() else {
            // Everything has cancelled.
            return graph.int(self.mode, 0);
        };
        let mut total = first;
        for &term in others {
            total = self.combine(graph, total, term);
            ranks.note(graph, total.node);
        }
        let result = if total.negated { graph.unary(Op::Neg, total.node) } else { total.node };
        ranks.note(graph, result)
    }

    /// `-a + -b` is kept as `-(a + b)`, so that it can be taken from the first term that is added, without a `Neg`.
    fn combine(&self, graph: &mut Graph, left: Term, right: Term) -> Term {
        let node = match (left.negated, right.negated) {
            (false, true) => graph.sub(left.node, right.node),
            (true, false) => graph.sub(right.node, left.node),
            _ => graph.binary(self.op.clone(), left.node, right.node),
        };
        Term { node, negated: left.negated && right.negated, ..right }
    }
}
