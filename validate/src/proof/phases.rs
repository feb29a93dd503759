//! Bringing two loops into phase.
//!
//! A proof pairs the top of one loop with the top of another. After rotation or peeling, the top of the new loop is
//! in the middle of the old one, or an iteration later. So a copy of the original is given the same shape, by copying
//! blocks in front of its loop. Copying changes no behaviour whichever blocks it takes, so here too the choice is only
//! a guess.

use firth_analysis::BlockId;
use firth_irgraph::{Graph, Node, Opcode};
use rustc_hash::FxHashSet;

use super::flow::{Flow, Loop};

/// So many iterations are peeled off a loop that has vanished, in case it has been unrolled whole.
const UNROLLED_ITERATIONS: usize = 17;
/// No more nodes than this are made by that.
const MAX_UNROLLED_NODES: usize = 4000;

/// The numbers of a graph's loop headers.
pub(super) fn header_numbers(graph: &Graph, flow: &Flow) -> FxHashSet<u32> {
    flow.loops.iter().map(|body| graph.number(flow.cfg.node(body.header))).collect()
}

/// A copy in which each loop is rotated that is left only from above its bottom and whose header is not among `kept`.
/// There is none if no loop is such.
pub(super) fn rotated(graph: &Graph, flow: &Flow, kept: &FxHashSet<u32>) -> Option<Graph> {
    let is_wanted =
        |body: &&Loop| is_top_tested(flow, body) && !kept.contains(&graph.number(flow.cfg.node(body.header)));
    let headers: Vec<Node> =
        flow.loops.iter().filter(is_wanted).map(|body| flow.cfg.node(body.header)).collect();
    let mut copy = graph.clone();
    for &header in &headers {
        // The block after the test becomes the header, and must not be that of another loop too.
        for exit in copy.exits(header).collect::<Vec<Node>>() {
            copy.split_edge(exit);
        }
        copy_ahead(&mut copy, header, |_| vec![header])?;
    }
    (!headers.is_empty()).then_some(copy)
}

/// A copy in which the first iterations of each small innermost loop are peeled, unless its header is among `kept`.
pub(super) fn unrolled(graph: &Graph, flow: &Flow, kept: &FxHashSet<u32>) -> Option<Graph> {
    let is_innermost = |body: &Loop| {
        body.blocks
            .iter()
            .all(|&block| flow.innermost_loop(block).is_some_and(|inner| inner.header == body.header))
    };
    let is_wanted =
        |body: &&Loop| is_innermost(body) && !kept.contains(&graph.number(flow.cfg.node(body.header)));
    let headers: Vec<Node> =
        flow.loops.iter().filter(is_wanted).map(|body| flow.cfg.node(body.header)).collect();
    let mut copy = graph.clone();
    for &header in &headers {
        for _ in 0..UNROLLED_ITERATIONS {
            copy_ahead(&mut copy, header, |blocks| blocks)?;
            if copy.node_count() > graph.node_count() + MAX_UNROLLED_NODES {
                return None;
            }
        }
    }
    (!headers.is_empty()).then_some(copy)
}

/// How many loops are left from their top and not from their bottom.
pub(super) fn count_top_tested(graph: &Graph) -> usize {
    Flow::new(graph).map_or(0, |flow| flow.loops.iter().filter(|body| is_top_tested(&flow, body)).count())
}

fn is_top_tested(flow: &Flow, body: &Loop) -> bool {
    let leaves = |block: BlockId| flow.cfg.successors(block).iter().any(|&next| !body.contains(next));
    let latches = flow.cfg.predecessors(body.header).iter().filter(|&&from| body.contains(from));
    let stays = flow.cfg.successors(body.header).iter().filter(|&&next| body.contains(next)).count();
    leaves(body.header) && stays == 1 && !latches.clone().any(|&latch| leaves(latch))
}

/// Makes the edges that enter a loop enter a copy of some of its blocks, the header among them. `choose` picks those
/// from all of the loop's.
fn copy_ahead(graph: &mut Graph, header: Node, choose: impl FnOnce(Vec<Node>) -> Vec<Node>) -> Option<()> {
    let flow = Flow::new(graph).ok()?;
    let body = flow.loop_headed_by(flow.cfg.id(header)?)?;
    let region = choose(body.blocks.iter().map(|&block| flow.cfg.node(block)).collect());
    if region
        .iter()
        .any(|&block| graph.terminator(block).is_some_and(|last| graph.opcode(last) == Opcode::IJmp))
    {
        return None;
    }
    let is_entry = |edge: Node| flow.cfg.id(graph.block_of(edge)).is_none_or(|from| !body.contains(from));
    let entries: Vec<usize> =
        (0..graph.inputs(header).len()).filter(|&position| is_entry(graph.input(header, position))).collect();

    let mut copies = graph.copy_region(&region);
    for node in graph.phis(header).chain([header]).collect::<Vec<Node>>() {
        let inputs: Vec<Node> = entries.iter().map(|&position| graph.input(node, position)).collect();
        graph.set_inputs(copies.get(node)?, &inputs);
    }
    entries.iter().rev().for_each(|&position| graph.remove_predecessor(header, position));
    for exit in region.iter().flat_map(|&block| graph.exits(block)).collect::<Vec<Node>>() {
        let target = graph.destination(exit)?;
        if target.user == header || !region.contains(&target.user) {
            graph.push_predecessor(target.user, copies.get(exit)?, |graph, phi| {
                graph.value_in_copy(&mut copies, graph.input(phi, target.position))
            });
        }
    }
    graph.repair_ssa(copies.pairs());
    Some(())
}
