//! Leading an edge round an empty block whose branch it decides, as after C's `&&` and `||`.
//!
//! The edges that decide for one exit get a block of their own, with a copy of each `Phi`, that jumps to where
//! the exit leads. One repair of SSA form at the end serves all the copies. Loop headers are left alone, as a
//! way round one would make its loop irreducible.

use firth_analysis::Cfg;
use firth_irgraph::{Graph, Mode, Node, Op, Opcode, Output, Scalar, evaluate};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{branch, is_empty};
use crate::PassContext;

/// How many uses the expressions on a block's `Phi`s may have. The repair builds an expression again for each
/// block that uses it, which is quadratic for a long running sum.
const MAX_EXPRESSION_USES: usize = 64;

pub(super) fn thread_decided_edges(graph: &mut Graph, context: &mut PassContext) {
    let (cfg, before) = (context.analysis::<Cfg>(graph), graph.stamp());
    let mut copies = Vec::new();
    for id in cfg.ids() {
        let (block, predecessors) = (cfg.node(id), cfg.predecessors(id));
        if predecessors.len() < 2 || predecessors.iter().any(|&from| from >= id) || !is_empty(graph, block) {
            continue;
        }
        let mut decided = decided_edges(graph, block).unwrap_or_default();
        if decided.is_empty() || !has_small_expressions(graph, block) {
            continue;
        }
        decided.sort_by_key(|&(exit, _)| graph.number(exit));
        for group in decided.chunk_by(|a, b| a.0 == b.0) {
            if context.permit("threaded branches") {
                lead_round(graph, block, group[0].0, group.iter().map(|&(_, edge)| edge), &mut copies);
            }
        }
    }
    if graph.stamp() != before {
        graph.repair_ssa(&copies);
        graph.remove_unreachable_blocks();
    }
}

fn has_small_expressions(graph: &Graph, block: Node) -> bool {
    let is_floating = |&node: &Node| graph.opcode(node).is_floating();
    let mut pending: Vec<Node> =
        graph.phis(block).flat_map(|phi| graph.users(phi)).filter(is_floating).collect();
    let mut uses = 0;
    while let Some(expression) = pending.pop() {
        for user in graph.users(expression) {
            uses += 1;
            if uses > MAX_EXPRESSION_USES {
                return false;
            }
            pending.extend(Some(user).filter(is_floating));
        }
    }
    true
}

/// The edges that decide the block's branch, each after the exit that it decides for.
fn decided_edges(graph: &Graph, block: Node) -> Option<Vec<(Node, Node)>> {
    let branch = branch(graph, block)?;
    let (selector, edges) = (graph.input(branch, 0), graph.inputs(block).iter().enumerate());
    let mut values = edges
        .filter_map(|(position, &edge)| Some((value_on_edge(graph, selector, block, position)?, edge)))
        .peekable();
    values.peek()?;
    let exits: FxHashMap<Output, Node> = graph.projs(branch).collect();
    let targets: Option<FxHashMap<&Scalar, u32>> = match graph.op(branch) {
        Op::Switch(table) => Some(table.cases.iter().map(|(value, target)| (value, *target)).collect()),
        _ => None,
    };
    let output = |value: Scalar| match &targets {
        Some(targets) => Output::Target(targets.get(&value).copied().unwrap_or(0)),
        None if value.is_zero() => Output::False,
        None => Output::True,
    };
    values.map(|(value, edge)| Some((*exits.get(&output(value))?, edge))).collect()
}

/// The constant that a `Phi` of the block, or one operation on such `Phi`s and constants, has after an edge.
fn value_on_edge(graph: &Graph, node: Node, block: Node, position: usize) -> Option<Scalar> {
    let constant = |node: Node| match graph.opcode(node) {
        Opcode::Phi if graph.block(node) == Some(block) => graph.as_const(graph.input(node, position)),
        _ => graph.as_const(node),
    };
    if !graph.opcode(node).is_floating() {
        return constant(node).cloned();
    }
    let operands: Option<SmallVec<[&Scalar; 3]>> = graph.inputs(node).iter().copied().map(constant).collect();
    evaluate(graph.op(node), graph.mode(node), &operands?)
}

fn lead_round(
    graph: &mut Graph,
    block: Node,
    exit: Node,
    edges: impl Iterator<Item = Node>,
    copies: &mut Vec<(Node, Node)>,
) {
    let (detour, first_copy) = (graph.new_block(&[]), copies.len());
    let phis: SmallVec<[Node; 8]> = graph.phis(block).collect();
    copies.extend(phis.into_iter().map(|phi| (phi, graph.pinned(detour, Op::Phi, graph.mode(phi), &[]))));
    for edge in edges {
        let position = graph.destination(edge).expect("the edge enters the block").position;
        for &(phi, copy) in &copies[first_copy..] {
            graph.push_input(copy, graph.input(phi, position));
        }
        graph.remove_predecessor(block, position);
        graph.push_input(detour, edge);
    }
    let jump = graph.pinned(detour, Op::Jmp, Mode::Control, &[]);
    let entry = graph.destination(exit).expect("every exit enters a block");
    graph.push_predecessor(entry.user, jump, |graph, phi| graph.input(phi, entry.position));
}
