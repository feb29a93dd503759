//! What later passes remove from the copies of an iteration, and so does not count towards their size.

use firth_analysis::Aliases;
use firth_irgraph::{Declarations, Graph, Node, Op, Output, Symbol};

use crate::loops::Loop;
use crate::toolkit::memory::address_of;

/// Whether a node is part of the stepping and testing, which the copies in a partly unrolled loop share.
pub(super) fn only_counts(graph: &Graph, body: &Loop, node: Node) -> bool {
    match graph.op(node) {
        Op::Cmp(_) => compares_in_step(graph, body, node),
        _ => graph.opcode(node).is_floating() && body.affine(graph, node).is_some(),
    }
}

/// Whether the operands of a comparison are a known distance apart in each iteration.
fn compares_in_step(graph: &Graph, body: &Loop, comparison: Node) -> bool {
    let [Some(left), Some(right)] = graph.operands(comparison).map(|operand| body.affine(graph, operand))
    else {
        return false;
    };
    left.start.offset_from(&right.start).is_some() && left.step.offset_from(&right.step).is_some()
}

/// A loop that is to be unrolled completely, so that each copy knows its iteration.
pub(super) struct Unrolled<'a> {
    pub(super) declarations: &'a Declarations,
    pub(super) graph: &'a Graph,
    pub(super) body: &'a Loop<'a>,
    pub(super) aliases: &'a Aliases,
    /// How deep an expression is searched for a part that stays variable.
    pub(super) max_depth: u32,
}

impl Unrolled<'_> {
    /// Whether a node becomes a constant, a constant displacement, a jump, or an access that `replace-scalars` removes.
    pub(super) fn folds_away(&self, node: Node) -> bool {
        let (graph, body) = (self.graph, self.body);
        match (graph.op(node), graph.inputs(node)) {
            (Op::Cmp(_), _) if compares_in_step(graph, body, node) => true,
            (Op::Cond(_), &[condition]) => {
                graph.opcode(condition).is_floating() && self.folds_away(condition)
            }
            // Blocks are merged.
            (Op::Jmp, _) => true,
            (Op::Offset, &[base, offset]) => {
                let moves_by_constant =
                    body.affine(graph, node).is_some_and(|it| it.step.as_const().is_some());
                moves_by_constant
                    || (body.is_invariant(graph, base) && self.is_constant(offset, self.max_depth))
            }
            (Op::Load(_) | Op::Store(_), _) => {
                let root = self.root_at_constant_distance(address_of(graph, node), self.max_depth);
                root.is_some_and(|root| self.aliases.is_private_slot(root) || self.is_constant_table(root))
            }
            _ => self.is_constant(node, self.max_depth),
        }
    }

    /// Whether a value, or the result of an operation, is a constant in each copy.
    fn is_constant(&self, node: Node, depth: u32) -> bool {
        let graph = self.graph;
        let Some(depth) = depth.checked_sub(1) else { return false };
        let are_constant =
            |operands: &[Node]| operands.iter().all(|&operand| self.is_constant(operand, depth));
        match (graph.op(node), graph.inputs(node)) {
            (Op::Const(_), _) => true,
            (Op::Phi, _) => self.body.variables().iter().any(|variable| {
                variable.phi == node
                    && variable.value.start.as_const().and(variable.value.step.as_const()).is_some()
            }),
            (Op::Proj(Output::Value(_)), operation) => are_constant(operation),
            (Op::Div(_) | Op::Mod(_), [_memory, operands @ ..]) => are_constant(operands),
            (Op::Load(_), &[_memory, address]) => self
                .root_at_constant_distance(address, depth)
                .is_some_and(|root| self.is_constant_table(root)),
            (op, operands) => op.opcode().is_floating() && !operands.is_empty() && are_constant(operands),
        }
    }

    /// The address without its displacements, if each is a constant in each copy.
    fn root_at_constant_distance(&self, mut address: Node, depth: u32) -> Option<Node> {
        for _ in 0..depth {
            let (Op::Offset, &[base, offset]) = (self.graph.op(address), self.graph.inputs(address)) else {
                break;
            };
            if !self.is_constant(offset, depth) {
                return None;
            }
            address = base;
        }
        // A pointer that steps through an array begins somewhere in it.
        let Some(variable) = self.body.variables().iter().find(|variable| variable.phi == address) else {
            return Some(address);
        };
        match (variable.value.start.terms(), variable.value.step.as_const()) {
            ([root], Some(_)) => Some(root.value),
            _ => None,
        }
    }

    fn is_constant_table(&self, root: Node) -> bool {
        let Op::SymConst(Symbol::Address(entity)) = *self.graph.op(root) else { return false };
        let global = self.declarations.entity(entity).as_global();
        global.is_some_and(|global| global.read_only && global.initialiser.is_some())
    }
}
