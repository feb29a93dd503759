//! Calling a policy for one loop after another, with analyses that are fit for each.
//!
//! The control-flow analyses are computed once for a *round*. They stay true of a loop while other loops beside it are
//! edited, but not once a loop within it has gained blocks. So a loop around one that has changed waits for the next
//! round. For the same reason no edge is removed during a round, since that may make other loops unreachable.

use firth_irgraph::{Graph, Mode, Node, Op, Opcode, Output};
use rustc_hash::FxHashSet;

use super::copies::remove_trivial_phis;
use super::{Declined, Loop, LoopNest};
use crate::PassContext;
use crate::toolkit::branches::decided_edge;
use crate::toolkit::operands::SELECTOR_INPUT;

/// Loops that would have to wait for more rounds are left alone, which keeps the work on a deep nest linear.
const MAX_ROUNDS: usize = 8;

/// Calls the policy once for each loop that holds no other, has one entry and has at most so many blocks. Tells whether
/// the graph has changed.
pub fn for_each_innermost_loop(
    graph: &mut Graph,
    context: &mut PassContext,
    max_blocks: usize,
    mut policy: impl FnMut(&mut Graph, &mut PassContext, &Loop) -> Result<(), Declined>,
) -> bool {
    let before = graph.stamp();
    if let Some(nest) = LoopNest::new(graph, context, max_blocks) {
        let mut changed_headers = Vec::new();
        for id in nest.innermost() {
            let Ok(body) = nest.get(graph, id) else { continue };
            let before = graph.stamp();
            // A loop that is declined simply stays.
            _ = policy(graph, context, &body);
            if graph.stamp() != before {
                changed_headers.push(body.header());
            }
        }
        end_round(graph, &changed_headers);
    }
    graph.stamp() != before
}

/// As [`for_each_innermost_loop`], for the loops at every depth, each after those within it. The copies that the policy
/// makes are not visited.
pub fn for_each_loop(
    graph: &mut Graph,
    context: &mut PassContext,
    max_blocks: usize,
    mut policy: impl FnMut(&mut Graph, &mut PassContext, &Loop) -> Result<(), Declined>,
) -> bool {
    let before = graph.stamp();
    // The headers of the loops that are still to be visited. In the first round that is all.
    let mut due: Option<FxHashSet<Node>> = None;
    for _ in 0..MAX_ROUNDS {
        let Some(nest) = LoopNest::new(graph, context, max_blocks) else { break };
        let mut is_outdated = vec![false; nest.loops.len()];
        let mut waiting = FxHashSet::default();
        let mut changed_headers = Vec::new();
        for id in nest.loops.ids().rev() {
            let header = nest.cfg.node(nest.loops.header(id));
            let is_due = nest.is_small(id) && due.as_ref().is_none_or(|due| due.contains(&header));
            let before = graph.stamp();
            if is_due && is_outdated[id.index()] {
                waiting.insert(header);
            } else if is_due && let Ok(body) = nest.get(graph, id) {
                _ = policy(graph, context, &body);
            }
            let has_changed = graph.stamp() != before;
            if has_changed {
                changed_headers.push(header);
            }
            if let Some(parent) = nest.loops.parent(id) {
                is_outdated[parent.index()] |= is_outdated[id.index()] || has_changed;
            }
        }
        end_round(graph, &changed_headers);
        if waiting.is_empty() {
            break;
        }
        due = Some(waiting);
    }
    graph.stamp() != before
}

/// Makes a `Cond` always take this edge, by giving it a constant condition. The other edge goes at the end of the round,
/// or else in `simplify-cfg`. Panics unless the edge is one of a `Cond`.
pub fn decide(graph: &mut Graph, edge: Node) {
    let cond = graph.skip_proj(edge);
    assert_eq!(graph.opcode(cond), Opcode::Cond, "only an edge of a Cond can be decided");
    let is_true_edge = *graph.op(edge) == Op::Proj(Output::True);
    let condition = graph.int(Mode::I1, is_true_edge.into());
    graph.set_input(cond, SELECTOR_INPUT, condition);
}

/// Removes the edges that are never taken, and the `Phi`s of the loops that have thereby ceased to be loops.
fn end_round(graph: &mut Graph, changed_headers: &[Node]) {
    if changed_headers.is_empty() {
        return;
    }
    let branches = graph.nodes_of([Opcode::Cond]);
    let decided: Vec<Node> = branches.filter_map(|cond| decided_edge(graph, graph.block_of(cond))).collect();
    for edge in decided {
        graph.make_unconditional(edge);
    }
    graph.remove_unreachable_blocks();
    for &header in changed_headers {
        if graph.contains(header) {
            remove_trivial_phis(graph, header);
        }
    }
}
