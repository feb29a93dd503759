//! Chains of sums, products and bitwise operations.

use firth_irgraph::{Graph, Mode, Node, Op, Scalar, evaluate};
use smallvec::SmallVec;

use super::{Ranks, family};

#[derive(Clone, Copy)]
struct Term {
    node: Node,
    /// It is subtracted.
    negated: bool,
    /// How many terms come before it in the chain as it was written.
    position: usize,
}

pub(super) struct Chain {
    op: Op,
    mode: Mode,
    rank: u32,
    terms: SmallVec<[Term; 8]>,
    constant: Option<Scalar>,
}

impl Chain {
    /// The chain that ends in this root, if building it again would improve it.
    pub(super) fn improving(graph: &Graph, ranks: &Ranks, root: Node) -> Option<Self> {
        let (op, mode, rank) = (family(graph, root)?, graph.mode(root), ranks.of(root));
        let mut chain = Self { op, mode, rank, terms: SmallVec::new(), constant: None };
        let buried_constants = chain.flatten(graph, ranks, root);
        let written = chain.terms.len();
        chain.cancel(graph);
        let invariants = chain.terms.iter().filter(|term| ranks.of(term.node) < rank).count();
        let regroups = invariants > 1 || invariants == 1 && chain.constant.is_some();
        (buried_constants > 0 || chain.terms.len() < written || regroups).then_some(chain)
    }

    /// Collects the operands, and counts the constants that are not operands of the root.
    fn flatten(&mut self, graph: &Graph, ranks: &Ranks, root: Node) -> usize {
        let (mut pending, mut buried) = (SmallVec::<[_; 8]>::from_slice(&[(root, root, false)]), 0);
        while let Some((user, node, negated)) = pending.pop() {
            if let Some(value) = graph.as_const(node) {
                self.include(value, negated);
                if user != root {
                    buried += 1;
                }
            } else if node == root || ranks.is_inner(graph, node) {
                let inputs = graph.inputs(node);
                let subtracts = matches!(graph.op(node), Op::Sub | Op::Neg);
                let operands = inputs.iter().rev().enumerate();
                pending.extend(
                    operands
                        .map(|(from_last, &input)| (node, input, negated != (subtracts && from_last == 0))),
                );
            } else {
                self.terms.push(Term { node, negated, position: self.terms.len() });
            }
        }
        buried
    }

    fn include(&mut self, value: &Scalar, negated: bool) {
        self.constant = match (&self.constant, negated) {
            (None, false) => Some(value.clone()),
            (None, true) => evaluate(&Op::Neg, self.mode, &[value]),
            (Some(known), _) => {
                evaluate(if negated { &Op::Sub } else { &self.op }, self.mode, &[known, value])
            }
        };
    }

    /// Drops `x - x`, `x ^ x` and the second operand of `x & x` and `x | x`.
    fn cancel(&mut self, graph: &Graph) {
        self.terms.sort_by_key(|term| graph.number(term.node));
        let mut kept = SmallVec::<[Term; 8]>::new();
        for &term in &self.terms {
            match (&self.op, kept.last().filter(|last| last.node == term.node)) {
                (Op::And | Op::Or, Some(_)) => {}
                (op, Some(last)) if *op == Op::Xor || last.negated != term.negated => _ = kept.pop(),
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
        // What is subtracted before anything is added is summed, and then taken from the first that is.
        let mut so_far: Option<Term> = None;
        for &term in &self.terms {
            let Some(left) = so_far else {
                so_far = Some(term);
                continue;
            };
            let node = match (left.negated, term.negated) {
                (false, true) => graph.sub(left.node, term.node),
                (true, false) => graph.sub(term.node, left.node),
                _ => graph.binary(self.op.clone(), left.node, term.node),
            };
            so_far =
                Some(Term { node: ranks.note(graph, node), negated: left.negated && term.negated, ..term });
        }
        let result = match so_far {
            Some(Term { node, negated: true, .. }) => graph.unary(Op::Neg, node),
            Some(Term { node, .. }) => node,
            None => graph.int(self.mode, 0),
        };
        ranks.note(graph, result)
    }
}
