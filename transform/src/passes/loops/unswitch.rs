//! Loop unswitching: a small innermost loop that branches on an invariant gets a version for each outcome.
//!
//! ```text
//! do { if (c) a(); else b(); } while (t);        =>        if (c) do a(); while (t);
//!                                                          else   do b(); while (t);
//! ```
//!
//! The branch must be certain to run. Otherwise its condition might have unspecified bits, which the test before the
//! loop would then depend on.

use firth_irgraph::{Graph, Mode, Node, Output};
use smallvec::SmallVec;

use super::body::{Body, is_quiet, operations_in};
use super::copies::Iterations;
use super::nest::Nest;
use crate::toolkit::branches::CondBranch;
use crate::{GraphPass, PassContext, PassError};

/// The most instructions that are copied. Unswitching saves about two in each iteration.
const MAX_SIZE: u32 = 20;

/// The pass `unswitch-loops`.
pub(crate) struct UnswitchLoops;

impl GraphPass for UnswitchLoops {
    fn name(&self) -> &str {
        "unswitch-loops"
    }

    fn description(&self) -> &str {
        "Moves a branch on an invariant out of a small loop, which it copies"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let before = graph.stamp();
        let Some(nest) = Nest::new(graph, context) else { return Ok(false) };
        let mut decided_edges = Vec::new();
        for id in nest.innermost() {
            if let Some(body) = nest.body(graph, id)
                && let Some(branch) = invariant_branch(graph, &body)
                && body.can_be_copied_within(graph, MAX_SIZE)
                && context.permit("loops")
            {
                decided_edges.extend(unswitch(graph, &body, branch));
            }
        }
        // This may make other loops unreachable, so it waits until they are done.
        for edge in decided_edges {
            graph.make_unconditional(edge);
        }
        Ok(graph.stamp() != before)
    }
}

/// The first branch on an invariant that is certain to run.
fn invariant_branch(graph: &Graph, body: &Body) -> Option<CondBranch> {
    let reaches_its_end = |&block: &Node| operations_in(graph, block).all(|node| is_quiet(graph, node));
    let blocks = body.certain_blocks(graph).into_iter().filter(reaches_its_end);
    let mut branches = blocks.filter_map(|block| CondBranch::ending(graph, block));
    branches.find(|branch| body.is_invariant(graph, branch.condition))
}

/// Enters the loop if the condition holds, and a copy if not. Returns the edges that the two always take.
fn unswitch(graph: &mut Graph, body: &Body, branch: CondBranch) -> [Node; 2] {
    let (header, entry) = (body.header(), body.entry());
    let copy = Iterations::new(graph, body, 1);

    let guard_block = graph.new_block(&[graph.input(header, entry)]);
    let guard = graph.pinned(guard_block, graph.op(branch.cond).clone(), Mode::Tuple, &[branch.condition]);
    graph.set_location(guard, graph.location(branch.cond));
    let to_original = graph.new_proj(guard, Output::True, Mode::Control);
    let to_copy = graph.new_proj(guard, Output::False, Mode::Control);
    graph.set_input(header, entry, to_original);
    graph.push_input(copy.image(0, header), to_copy);
    for phi in graph.phis(header).collect::<SmallVec<[Node; 8]>>() {
        graph.push_input(copy.image(0, phi), graph.input(phi, entry));
    }

    let decided_edges = [branch.edge(true), copy.image(0, branch.edge(false))];
    copy.finish(graph);
    decided_edges
}
