//! A diamond or triangle without pinned nodes, as a `Mux` for each `Phi`.
//!
//! The operands of a `Mux` are computed on both paths, while a back end can make a short arm conditional. So a
//! branch is converted only if the values are at hand anyway, or for an absolute value.

use firth_irgraph::{Graph, Mode, Node, Op, Opcode, Sign, Use};
use smallvec::SmallVec;

use super::private_block;
use crate::PassContext;
use crate::toolkit::branches::{Fork, entry, remove_edge};

/// The most conditional moves that may replace a branch. A third costs more than the branch on one path.
const MAX_MOVES: u32 = 2;
/// The constants that one instruction makes.
const SMALL: std::ops::RangeInclusive<i64> = -256..=0xffff;

pub(super) fn convert(graph: &mut Graph, block: Node, context: &mut PassContext) {
    let Some(fork) = Fork::ending(graph, block) else { return };
    let [(yes, yes_arm), (no, no_arm)] = [true, false].map(|truth| through_arm(graph, fork.edge(truth)));
    let join = yes.user;
    if no.user != join || !pays(graph, fork, yes, no) || !context.permit("branches") {
        return;
    }
    graph.set_current_location(graph.location(fork.cond));
    let phis: SmallVec<[Node; 8]> = graph.phis(join).collect();
    for &phi in &phis {
        let value =
            choice(graph, fork.condition, graph.input(phi, yes.position), graph.input(phi, no.position));
        graph.set_input(phi, yes.position, value);
    }
    graph.set_current_location(None);
    graph.make_unconditional(fork.edge(true));
    if let Some(arm) = no_arm {
        remove_edge(graph, graph.input(join, no.position));
        graph.replace(arm, block);
    }
    if let Some(arm) = yes_arm {
        graph.merge_into_predecessor(arm);
    }
    if graph.inputs(join).len() == 1 {
        phis.into_iter().for_each(|phi| graph.replace(phi, graph.input(phi, 0)));
    }
}

/// Where an edge arrives, and the bare block of its own that it passes on the way.
fn through_arm(graph: &Graph, edge: Node) -> (Use, Option<Node>) {
    let arm = private_block(graph, edge);
    match arm.and_then(|arm| graph.exits(arm).next()) {
        Some(jump) if graph.opcode(jump) == Opcode::Jmp => (entry(graph, jump), arm),
        _ => (entry(graph, edge), None),
    }
}

fn pays(graph: &Graph, fork: Fork, yes: Use, no: Use) -> bool {
    let is_only_fork = graph.inputs(yes.user).len() == 2;
    let mut moves = 0;
    for phi in graph.phis(yes.user) {
        let values = [yes, no].map(|edge| graph.input(phi, edge.position));
        if values[0] == values[1] {
            continue;
        }
        let is_free = |value: Node, other: Node| match graph.op(value) {
            // In a larger join, a constant may yet decide a branch on its edge.
            Op::Const(constant) => {
                is_only_fork && (constant.is_zero() || constant.to_i64().is_some_and(|n| SMALL.contains(&n)))
            }
            _ => is_at_hand(graph, fork.condition, value) || negates(graph, value, other),
        };
        if !graph.mode(phi).is_scalar() || !is_free(values[0], values[1]) || !is_free(values[1], values[0]) {
            return false;
        }
        moves += match graph.mode(phi) {
            Mode::Int(bits) => u32::from(bits.div_ceil(32)),
            _ => 1,
        };
    }
    moves <= if fork.is_weighted(graph) { 1 } else { MAX_MOVES }
}

/// Whether a value has been computed by the time that the condition has.
fn is_at_hand(graph: &Graph, condition: Node, value: Node) -> bool {
    let is_compared = matches!(graph.op(condition), Op::Cmp(_)) && graph.inputs(condition).contains(&value);
    is_compared || !graph.opcode(value).is_floating()
}

fn negates(graph: &Graph, value: Node, other: Node) -> bool {
    match (graph.op(value), graph.inputs(value)) {
        (Op::Neg | Op::FNeg, &[operand]) => operand == other,
        (Op::Sub, &[zero, operand]) => operand == other && graph.as_i64(zero) == Some(0),
        _ => false,
    }
}

/// One of two values: the condition itself if they are 1 and 0.
fn choice(graph: &mut Graph, condition: Node, if_true: Node, if_false: Node) -> Node {
    let mode = graph.mode(if_true);
    let truth = match (graph.as_const(if_true), graph.as_const(if_false)) {
        _ if if_true == if_false => return if_true,
        (Some(yes), Some(no)) if mode.is_int() && yes.is_one() && no.is_zero() => condition,
        (Some(yes), Some(no)) if mode.is_int() && yes.is_zero() && no.is_one() => {
            graph.unary(Op::Not, condition)
        }
        _ => return graph.mux(condition, if_true, if_false),
    };
    graph.resize(truth, mode, Sign::Unsigned)
}
