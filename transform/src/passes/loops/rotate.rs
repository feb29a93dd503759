//! Loop rotation: a short test at the top of a loop is copied in front of it, which leaves the original at the bottom.
//!
//! ```text
//! while (i < n) { body; }        =>        if (i < n) do { body; } while (i < n);
//! ```
//!
//! An iteration then takes one branch and not two. The body heads the loop and runs whenever that is entered, so what
//! is invariant in it can move out.

use firth_analysis::{BlockId, Cfg, LoopId, Loops};
use firth_irgraph::{Copies, Graph, Node, Op, Opcode};
use smallvec::SmallVec;

use crate::loops::{entries, join_edges};
use crate::passes::{Fold, SimplifyCfg};
use crate::toolkit::branches::{CondBranch, entry, is_phi_of, remove_unreachable_blocks};
use crate::toolkit::copying::{has_choices, splits_a_choice};
use crate::{CostModel, GraphPass, PassContext, PassError};

crate::parameters! {
    /// The pass `rotate-loops`.
    pub(crate) struct RotateLoops {
        /// The most instructions in a test that is copied. The default is enough for a load or two and a comparison.
        max_test_size: u32 = 8;
        /// The most nodes in such a test, with those that cost no instruction.
        max_test_nodes: usize = 48, within 0..=10000;
    }
}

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
        remove_unreachable_blocks(graph, context);
        let (cfg, loops) = (context.analysis::<Cfg>(graph), context.analysis::<Loops>(graph));
        let mut any_choices = None;
        let top_tested: Vec<LoopId> =
            loops.ids().filter(|&id| is_top_tested(graph, &cfg, &loops, id)).collect();
        for id in top_tested {
            let header = cfg.node(loops.header(id));
            if !is_short_test(graph, context.costs(), header, *self) {
                continue;
            }
            if *any_choices.get_or_insert_with(|| has_choices(graph)) && splits_a_choice(graph, &[header]) {
                continue;
            }
            if context.permit("loops") {
                split_edges_to_headers(graph, &cfg, &loops, loops.header(id));
                let entry_position = match entries(&cfg, &loops, id)[..] {
                    [only] => only,
                    ref several => join_edges(graph, header, several),
                };
                rotate(graph, header, entry_position);
            }
        }
        // The `Phi`s and blocks that rotation leaves would hide the counters from the other passes on loops, and a
        // test of constants would make an inner loop seem uncertain to run.
        if graph.stamp() != before {
            Fold.run(graph, context)?;
            SimplifyCfg.run(graph, context)?;
        }
        Ok(graph.stamp() != before)
    }
}

/// Whether a loop is left from its header and not from its bottom. A `break` at the end of a counted loop's body does not
/// make that its bottom.
fn is_top_tested(graph: &Graph, cfg: &Cfg, loops: &Loops, id: LoopId) -> bool {
    let header = loops.header(id);
    let is_exiting = |block| cfg.successors(block).iter().any(|&successor| !loops.contains(id, successor));
    if !loops.is_reducible(id) || !is_exiting(header) {
        return false;
    }
    let counts = |block| tests_counter(graph, cfg.node(header), cfg.node(block));
    let is_break = |latch| counts(header) && !counts(latch);
    let mut latches = cfg.predecessors(header).iter().copied().filter(|&source| loops.contains(id, source));
    latches.all(|latch| !is_exiting(latch) || is_break(latch))
}

/// Whether a block ends by comparing a `Phi` of the header that has a constant step, or the sum that steps it.
fn tests_counter(graph: &Graph, header: Node, block: Node) -> bool {
    let Some(branch) = CondBranch::ending(graph, block) else { return false };
    let is_step = |sum: Node| {
        let (Op::Add | Op::Offset, &[phi, step]) = (graph.op(sum), graph.inputs(sum)) else { return false };
        is_phi_of(graph, phi, header) && graph.as_const(step).is_some() && graph.inputs(phi).contains(&sum)
    };
    let is_counter = |&value: &Node| {
        is_step(value)
            || (is_phi_of(graph, value, header) && graph.inputs(value).iter().copied().any(is_step))
    };
    graph.opcode(branch.condition) == Opcode::Cmp && graph.inputs(branch.condition).iter().any(is_counter)
}

/// Whether the header ends in a `Cond`, and is cheap to copy with the expressions that it needs.
fn is_short_test(graph: &Graph, costs: CostModel, header: Node, limits: RotateLoops) -> bool {
    if graph.terminator(header).is_none_or(|node| graph.opcode(node) != Opcode::Cond) {
        return false;
    }
    let pinned = graph.body(header).filter(|&node| !graph.opcode(node).is_floating());
    let mut nodes: SmallVec<[Node; 32]> = pinned.take(limits.max_test_nodes + 1).collect();
    let mut next = 0;
    while let Some(&node) = nodes.get(next) {
        if nodes.len() > limits.max_test_nodes || matches!(graph.op(node), Op::Asm(_) | Op::Call(_)) {
            return false;
        }
        for &input in graph.inputs(node) {
            if graph.opcode(input).is_floating() && !nodes.contains(&input) {
                nodes.push(input);
            }
        }
        next += 1;
    }
    nodes.iter().map(|&node| costs.size(graph, node)).sum::<u32>() <= limits.max_test_size
}

/// The block's copy must not add an edge to the header of a neighbouring loop, whose edges are known by position.
fn split_edges_to_headers(graph: &mut Graph, cfg: &Cfg, loops: &Loops, block: BlockId) {
    for (&edge, &target) in cfg.exits(block).iter().zip(cfg.successors(block)) {
        if loops.headed_by(target).is_some() {
            graph.split_edge(edge);
        }
    }
}

/// Gives the edge that enters the loop a copy of the header.
fn rotate(graph: &mut Graph, header: Node, entry_position: usize) {
    let mut copies = graph.copy_region(&[header]);
    for head in graph.phis(header).chain([header]).collect::<SmallVec<[Node; 8]>>() {
        graph.set_inputs(copy_of(&copies, head), &[graph.input(head, entry_position)]);
    }
    graph.remove_predecessor(header, entry_position);
    for exit in graph.exits(header).collect::<SmallVec<[Node; 2]>>() {
        let target = entry(graph, exit);
        graph.push_predecessor(target.user, copy_of(&copies, exit), |graph, phi| {
            graph.value_in_copy(&mut copies, graph.input(phi, target.position))
        });
    }
    graph.repair_ssa_of_copies(copies.pairs());
}

fn copy_of(copies: &Copies, node: Node) -> Node {
    copies.get(node).expect("it is in the header")
}
