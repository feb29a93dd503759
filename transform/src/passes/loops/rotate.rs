//! Loop rotation: a short test at the top of a loop is copied in front of it, which leaves the original at the bottom.
//!
//! The body then heads the loop and runs whenever that is entered, so what is invariant in it can move out.

use firth_analysis::{Cfg, LoopId, Loops};
use firth_irgraph::{Graph, Node, Op};
use smallvec::SmallVec;

use super::nest::{entries, join_edges};
use crate::passes::SimplifyCfg;
use crate::toolkit::copying::instructions;
use crate::{GraphPass, PassContext, PassError};

/// The most instructions in a test that is copied.
const MAX_TEST: u32 = 8;
/// The most nodes that are looked at to count those.
const MAX_NODES: usize = 48;

/// The pass `rotate-loops`.
pub(crate) struct RotateLoops;

impl GraphPass for RotateLoops {
    fn name(&self) -> &str {
        "rotate-loops"
    }

    fn description(&self) -> &str {
        "Moves the test of a loop from its top to its bottom"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        if context.analysis::<Loops>(graph).is_empty() {
            return Ok(false);
        }
        let before = graph.stamp();
        graph.remove_unreachable_blocks();
        let (cfg, loops) = (context.analysis::<Cfg>(graph), context.analysis::<Loops>(graph));
        for id in loops.ids().filter(|&id| is_top_tested(&cfg, &loops, id)) {
            let header = cfg.node(loops.header(id));
            let branches = graph.terminator(header).is_some_and(|node| matches!(graph.op(node), Op::Cond(_)));
            if branches && is_short(graph, header) && context.permit("loops") {
                // The copy must not add an edge to the header of a neighbour, whose edges are known by position.
                for (&edge, &target) in
                    cfg.exits(loops.header(id)).iter().zip(cfg.successors(loops.header(id)))
                {
                    if loops.headed_by(target).is_some() {
                        graph.split_edge(edge);
                    }
                }
                let entry = match entries(&cfg, &loops, id)[..] {
                    [only] => only,
                    ref several => join_edges(graph, header, several),
                };
                rotate(graph, header, entry);
            }
        }
        // The `Phi`s and blocks that rotation leaves would hide the counters from the other passes on loops.
        if graph.stamp() != before {
            SimplifyCfg.run(graph, context)?;
        }
        Ok(graph.stamp() != before)
    }
}

/// Whether a loop is left from its header and not from its bottom.
fn is_top_tested(cfg: &Cfg, loops: &Loops, id: LoopId) -> bool {
    let header = loops.header(id);
    let leaves = |block| cfg.successors(block).iter().any(|&successor| !loops.contains(id, successor));
    let tests_at_bottom =
        || cfg.predecessors(header).iter().any(|&latch| loops.contains(id, latch) && leaves(latch));
    loops.is_reducible(id) && leaves(header) && !tests_at_bottom()
}

fn is_short(graph: &Graph, header: Node) -> bool {
    let mut nodes: SmallVec<[Node; MAX_NODES]> =
        graph.body(header).filter(|&node| !graph.opcode(node).is_floating()).take(MAX_NODES + 1).collect();
    let mut next = 0;
    while let Some(&node) = nodes.get(next).filter(|_| nodes.len() <= MAX_NODES) {
        if matches!(graph.op(node), Op::Asm(_) | Op::Call(_)) {
            return false;
        }
        for &input in graph.inputs(node) {
            if graph.opcode(input).is_floating() && !nodes.contains(&input) {
                nodes.push(input);
            }
        }
        next += 1;
    }
    nodes.len() <= MAX_NODES && nodes.iter().map(|&node| instructions(graph, node)).sum::<u32>() <= MAX_TEST
}

fn rotate(graph: &mut Graph, header: Node, entry: usize) {
    let mut copies = graph.copy_region(&[header]);
    let image = |copies: &firth_irgraph::Copies, node| copies.get(node).expect("it is in the header");
    for phi in graph.phis(header).chain([header]).collect::<SmallVec<[Node; 8]>>() {
        graph.set_inputs(image(&copies, phi), &[graph.input(phi, entry)]);
    }
    graph.remove_predecessor(header, entry);
    for exit in graph.exits(header).collect::<SmallVec<[Node; 2]>>() {
        let (target, copy) =
            (graph.destination(exit).expect("the edge enters a block"), image(&copies, exit));
        graph.push_predecessor(target.user, copy, |graph, phi| {
            graph.value_in_copy(&mut copies, graph.input(phi, target.position))
        });
    }
    graph.repair_ssa_of_copies(copies.pairs());
}
