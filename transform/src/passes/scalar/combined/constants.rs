//! The lattice of constants. An `Unknown` counts as varying: taking it for a constant in one `Phi` would choose its
//! bits for that user alone.

use firth_analysis::{DataFlow, Solution};
use firth_irgraph::{Graph, Mode, Node, Op, Opcode, Output, Scalar, evaluate};
use smallvec::SmallVec;

use super::Parts;

/// A fact is the value, or `None` if that varies.
pub(super) struct Constants(pub(super) Parts);

impl DataFlow for Constants {
    type Fact = Option<Scalar>;

    fn transfer(&self, graph: &Graph, node: Node, facts: &Solution<Self::Fact>) -> Self::Fact {
        match graph.op(node) {
            Op::Const(value) => Some(value.clone()),
            _ if self.0.constants => constant_result(graph, node, |operand| facts.get(operand)?.as_ref()),
            _ => None,
        }
    }

    fn join(&self, first: &Self::Fact, second: &Self::Fact) -> Self::Fact {
        if first == second { first.clone() } else { None }
    }

    fn as_const(&self, fact: &Self::Fact) -> Option<Scalar> {
        fact.clone().filter(|_| self.0.reachability)
    }

    fn tracks(&self, mode: Mode) -> bool {
        mode.is_scalar()
    }
}

/// The value of a node other than a `Phi`, if that follows from the operands that have constant values.
pub(super) fn constant_result<'a>(
    graph: &Graph,
    node: Node,
    value: impl Fn(Node) -> Option<&'a Scalar>,
) -> Option<Scalar> {
    let (op, operands) = match (graph.op(node), graph.inputs(node)) {
        (Op::Proj(Output::Value(_)), &[tuple]) if matches!(graph.op(tuple), Op::Div(_) | Op::Mod(_)) => {
            (graph.op(tuple), &graph.inputs(tuple)[1..])
        }
        (Op::Mux, &[condition, if_true, if_false]) => {
            return match value(condition) {
                Some(truth) => value(if truth.is_zero() { if_false } else { if_true }).cloned(),
                None => value(if_true).filter(|&arm| Some(arm) == value(if_false)).cloned(),
            };
        }
        (op, operands) if op.opcode().is_floating() => (op, operands),
        _ => return None,
    };
    let absorbs = |operand: &&Scalar| match op {
        Op::Mul | Op::And => operand.is_zero(),
        Op::Or => operand.is_all_ones(),
        _ => false,
    };
    let known: SmallVec<[&Scalar; 3]> = operands.iter().filter_map(|&operand| value(operand)).collect();
    if known.len() == operands.len() {
        evaluate(op, graph.mode(node), &known)
    } else {
        known.into_iter().find(absorbs).cloned()
    }
}

/// Every finding begins with a `Const` that enters a `Phi`, decides a branch or fixes a result.
pub(super) fn may_find_any(graph: &Graph) -> bool {
    let has_constant_result =
        |node| constant_result(graph, node, |operand| graph.as_const(operand)).is_some();
    let mut users_of_constants = graph.nodes_of([Opcode::Const]).flat_map(|constant| graph.users(constant));
    users_of_constants.any(|user| match graph.op(user) {
        Op::Phi | Op::Cond(_) | Op::Switch(_) => true,
        Op::Div(_) | Op::Mod(_) => graph.users(user).any(has_constant_result),
        // It has no scalar result, and may have so many inputs that asking for each would be quadratic.
        Op::Compose => false,
        _ => has_constant_result(user),
    })
}
