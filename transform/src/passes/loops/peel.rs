//! Loop peeling: the first iteration of a small innermost loop is copied before it, if it differs from all the others.
//!
//! ```text
//! for (i = 0; i < n; i++) {               put(a[0]);
//!     if (i != 0) put(',');       =>      for (i = 1; i < n; i++) {
//!     put(a[i]);                              put(','); put(a[i]);
//! }                                       }
//! ```

use firth_irgraph::{Graph, Node, Relation, ops};
use smallvec::SmallVec;

use super::allowance;
use crate::loops::{Declined, Loop, MAX_BLOCKS, Side, decide, for_each_innermost_loop, peel};
use crate::toolkit::branches::CondBranch;
use crate::{GraphPass, PassContext, PassError};

crate::parameters! {
    /// The pass `peel-loops`.
    pub(crate) struct PeelLoops {
        /// The most instructions that are copied. Peeling saves only one or two in each iteration.
        max_size: u32 = 20;
        /// What the limits on size are multiplied by for a loop that a profile shows to be hot. Its other loops do not grow.
        hot_factor: u32 = 4;
        /// The most blocks of a loop that is looked at.
        max_blocks: usize = MAX_BLOCKS;
    }
}

impl GraphPass for PeelLoops {
    fn name(&self) -> &str {
        "peel-loops"
    }

    fn description(&self) -> &str {
        "Peels the first iteration of a loop where that makes a Phi invariant or decides a branch"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        Ok(for_each_innermost_loop(graph, context, self.max_blocks, |graph, context, body| {
            let blocks = body.blocks().iter();
            let later_edges: SmallVec<[Node; 2]> =
                blocks.filter_map(|&block| edge_after_first_iteration(graph, body, block)).collect();
            if later_edges.is_empty()
                && !graph.phis(body.header()).any(|phi| becomes_invariant(graph, body, phi))
            {
                return Err(Declined::Unprofitable);
            }
            body.size_within(graph, allowance(body, self.max_size, self.hot_factor))?;
            peel(graph, context, body, 1)?;
            for edge in later_edges {
                decide(graph, edge);
            }
            Ok(())
        }))
    }
}

/// Whether a `Phi` that the loop uses has one value from the second iteration on, and another in the first.
fn becomes_invariant(graph: &Graph, body: &Loop, phi: Node) -> bool {
    let Some(next) = body.next_value(graph, phi) else { return false };
    graph.mode(phi).is_data()
        && next != graph.input(phi, body.entry())
        && body.is_invariant(graph, next)
        && graph.users(phi).any(|user| body.may_reach(graph, user, Side::Inside))
}

/// The edge that a block takes in every iteration but the first, if it tests for that one.
fn edge_after_first_iteration(graph: &Graph, body: &Loop, block: Node) -> Option<Node> {
    let branch = CondBranch::ending(graph, block)?;
    let ops::Cmp { relation, left, right, .. } = graph.view(branch.condition)?;
    if !relation.is_equality() {
        return None;
    }
    let (left, right) = (body.affine(graph, left)?, body.affine(graph, right)?);
    // With an odd step the two meet again only when they have wrapped, and a counter no wider ends the loop before.
    let has_odd_step = left.step.offset_from(&right.step)? % 2 != 0;
    let ends_before_wrapping = body.exits().iter().any(|exit| exit.count.distance.bits() <= left.step.bits());
    let are_equal_only_at_first = left.start == right.start && has_odd_step && ends_before_wrapping;
    are_equal_only_at_first.then(|| branch.edge(relation == Relation::NE))
}
