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

use super::body::{Body, Side};
use super::copies::{Iterations, remove_trivial_phis};
use super::nest::Nest;
use crate::toolkit::branches::CondBranch;
use crate::{GraphPass, PassContext, PassError};

/// The most instructions that are copied. Peeling saves only one or two in each iteration.
const MAX_SIZE: u32 = 20;

/// The pass `peel-loops`.
pub(crate) struct PeelLoops;

impl GraphPass for PeelLoops {
    fn name(&self) -> &str {
        "peel-loops"
    }

    fn description(&self) -> &str {
        "Peels the first iteration of a loop where that makes a Phi invariant or decides a branch"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let before = graph.stamp();
        let Some(nest) = Nest::new(graph, context) else { return Ok(false) };
        let mut decided_edges = Vec::new();
        for id in nest.innermost() {
            let Some(body) = nest.body(graph, id).filter(|body| body.backedge(graph).is_some()) else {
                continue;
            };
            let later_edges: SmallVec<[Node; 2]> = body
                .blocks
                .iter()
                .filter_map(|&block| edge_after_first_iteration(graph, &body, block))
                .collect();
            let is_profitable = !later_edges.is_empty()
                || graph.phis(body.header()).any(|phi| becomes_invariant(graph, &body, phi));
            if is_profitable && body.can_be_copied_within(graph, MAX_SIZE) && context.permit("loops") {
                peel(graph, &body);
                decided_edges.extend(later_edges);
            }
        }
        // This may make other loops unreachable, so it waits until they are done.
        for edge in decided_edges {
            graph.make_unconditional(edge);
        }
        Ok(graph.stamp() != before)
    }
}

fn peel(graph: &mut Graph, body: &Body) {
    let first_iteration = Iterations::new(graph, body, 1);
    first_iteration.insert_on(graph, body.entry());
    first_iteration.finish(graph);
    remove_trivial_phis(graph, body.header());
}

/// Whether a `Phi` that the loop uses has one value from the second iteration on, and another in the first.
fn becomes_invariant(graph: &Graph, body: &Body, phi: Node) -> bool {
    let Some(next) = body.next_value(graph, phi) else { return false };
    graph.mode(phi).is_data()
        && next != graph.input(phi, body.entry())
        && body.is_invariant(graph, next)
        && graph.users(phi).any(|user| body.may_reach(graph, user, Side::Inside))
}

/// The edge that a block takes in every iteration but the first, if it tests for that one.
fn edge_after_first_iteration(graph: &Graph, body: &Body, block: Node) -> Option<Node> {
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
