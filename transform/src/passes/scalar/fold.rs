//! Constant folding and the basic identities, again after edits, until nothing more folds.
//!
//! The graph remembers the nodes that `rewrite` has [settled](Graph::settle), so a run begins with those that have been
//! made or edited since, and with the nodes near enough to see them.
//!
//! An `Unknown` is left alone: a `Phi` that merges one with another value would choose its bits for that one
//! user, and all its users must see the same.

use firth_analysis::Cfg;
use firth_irgraph::{Graph, Node, NodeSet, Op, Opcode, Output, Scalar, evaluate};

use crate::toolkit::worklist::Worklist;
use crate::{GraphPass, PassContext, PassError};

/// How many levels of users may simplify once a node has changed. Few patterns look deeper.
const SEEN_FROM_LEVELS: usize = 2;

/// The pass `fold`: constants, the basic identities, and `Phi`s that merge one value.
#[derive(Clone, Copy, Debug)]
#[expect(clippy::exhaustive_structs, reason = "a clean-up that other passes call, which has no options")]
pub struct Fold;

impl GraphPass for Fold {
    fn name(&self) -> &str {
        "fold"
    }

    fn description(&self) -> &str {
        "Folds constants, basic identities and Phis that merge one value"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let before = graph.stamp();
        fold_with(graph, context, unsettled_nodes(graph), |_, _, _, _| Ok(()))?;
        Ok(graph.stamp() != before)
    }
}

/// The nodes that may fold and are not settled, and then the settled ones that can see them.
pub(super) fn unsettled_nodes(graph: &Graph) -> Vec<Node> {
    let mut nodes = Vec::with_capacity(graph.node_count());
    nodes.extend(graph.unsettled_nodes(may_fold));
    if !graph.nodes().any(|node| graph.is_settled(node)) {
        return nodes;
    }
    let mut added = NodeSet::new(graph);
    let mut level = 0..nodes.len();
    for _ in 0..SEEN_FROM_LEVELS {
        for position in level.clone() {
            // An address never changes, and may have very many users.
            if graph.opcode(nodes[position]) == Opcode::SymConst {
                continue;
            }
            for user in graph.users(nodes[position]) {
                if graph.is_settled(user) && added.insert(user) {
                    nodes.push(user);
                }
            }
        }
        level = level.end..nodes.len();
    }
    nodes
}

/// Folds these nodes and what their changes affect, and hands each node that does not fold to `further`.
pub(super) fn fold_with(
    graph: &mut Graph,
    context: &mut PassContext,
    nodes: Vec<Node>,
    mut further: impl FnMut(&mut Graph, &mut PassContext, &mut Worklist, Node) -> Result<(), PassError>,
) -> Result<(), PassError> {
    let mut worklist = Worklist::of_nodes(graph, nodes, may_fold);
    let mut with_exception_edges = Vec::new();
    while let Some(node) = worklist.next(graph) {
        if graph.opcode(node).is_floating() && !graph.has_users(node) {
            continue;
        }
        if let Some(result) = division_result(graph, node) {
            if !context.permit("divisions") {
                continue;
            }
            if let Some(value) = graph.find_proj(node, Output::Value(0)) {
                let constant = graph.constant(result);
                worklist.replace_in_depth(graph, value, constant);
            }
            // Dropping an edge may leave a loop unreachable, where folding need not end. So that waits.
            match graph.find_proj(node, Output::Exception) {
                Some(_) => with_exception_edges.push(node),
                None => worklist.remove_memory_operation(graph, node),
            }
        } else if let Some(simpler) = simpler(context, graph, node) {
            if context.permit("nodes") {
                worklist.replace_in_depth(graph, node, simpler);
            }
        } else {
            further(graph, context, &mut worklist, node)?;
        }
    }
    remove_with_exception_edges(graph, with_exception_edges);
    Ok(())
}

#[inline]
pub(super) fn may_fold(opcode: Opcode) -> bool {
    // Scans ask this of every node, and so it has no branch.
    let is_expression = opcode.is_floating() & (opcode != Opcode::Const);
    is_expression | (opcode == Opcode::Phi) | (opcode == Opcode::Div) | (opcode == Opcode::Mod)
}

fn remove_with_exception_edges(graph: &mut Graph, divisions: Vec<Node>) {
    if divisions.is_empty() {
        return;
    }
    for division in divisions {
        if graph.contains(division) {
            graph.remove_memory_operation(division);
        }
    }
    graph.remove_unreachable_blocks();
}

fn simpler(context: &PassContext, graph: &mut Graph, node: Node) -> Option<Node> {
    let declarations = context.declarations();
    match *graph.op(node) {
        Op::Phi => {
            let value = graph.trivial_phi_value(node)?;
            // In a loop that is never entered, the value may be computed from the `Phi` itself.
            context.analysis::<Cfg>(graph).id(graph.block_of(node)).map(|_| value)
        }
        Op::SymConst(symbol) => match declarations.layout_value(symbol) {
            Some(bytes) => Some(graph.constant(Scalar::from_bits(graph.mode(node), bytes))),
            None => graph.find_twin(node),
        },
        Op::Extract(index) => {
            let [compound] = graph.operands(node);
            let element = graph.extract(declarations.types(), compound, index);
            (element != node).then_some(element)
        }
        _ if graph.opcode(node).is_floating() => graph.refold(node),
        _ => None,
    }
}

fn division_result(graph: &Graph, node: Node) -> Option<Scalar> {
    let op @ (Op::Div(_) | Op::Mod(_)) = graph.op(node) else { return None };
    let [_, left, right] = graph.operands(node);
    evaluate(op, graph.mode(left), &[graph.as_const(left)?, graph.as_const(right)?])
}
