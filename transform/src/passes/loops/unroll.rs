//! Unrolling of innermost loops with a constant trip count.
//!
//! A short loop is unrolled completely. It gets a copy for each iteration but the last, and then loses its backedge. A
//! longer one of a single small block is unrolled in part. It gets copies on its backedge, of which only the last keeps
//! the test. The factor divides the number of iterations, so no remainder loop is needed.
//!
//! A trip count is how often the loop goes back to its header, which is one less than the number of its iterations.

use firth_analysis::CountedExit;
use firth_irgraph::{Graph, Node, Op};

use super::body::Body;
use super::copies::{Iterations, remove_trivial_phis};
use super::nest::Nest;
use crate::{GraphPass, PassContext, PassError};

/// The instructions that set up, step and test a counter, which complete unrolling saves.
const LOOP_OVERHEAD: u32 = 4;
/// The branch of the counted test. It is part of an iteration's size, but not of its copies.
const TEST_BRANCH: u32 = 1;
/// Beside a call the counting hardly matters, so such a loop's allowance is divided by this.
const CALL_PENALTY: u32 = 4;

/// The pass `unroll-loops`, with its limits. Sizes are estimates in instructions. The estimates and the
/// default limits may change between releases.
///
/// ```
/// use firth_transform::passes::UnrollLoops;
/// use firth_transform::{Level, Pass, Pipeline, Registry};
///
/// let mut eager = UnrollLoops::default();
/// eager.max_growth *= 4;
/// let mut registry = Registry::default();
/// registry.register(Pass::graph(eager));
/// // It takes the place of the built-in one.
/// assert_eq!(registry.passes().len(), Registry::default().passes().len());
/// assert!(Pipeline::for_level(Level::O2, &registry).to_string().contains("unroll-loops"));
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct UnrollLoops {
    /// The most iterations of a loop that is unrolled completely.
    pub max_iterations: u32,
    /// The most by which that may grow the code.
    pub max_growth: u32,
    /// The most iterations that partial unrolling puts into one. It takes a number that divides their count.
    pub max_factor: u32,
    /// The largest body that partial unrolling makes.
    pub max_partial_size: u32,
}

impl Default for UnrollLoops {
    fn default() -> Self {
        Self { max_iterations: 16, max_growth: 48, max_factor: 4, max_partial_size: 12 }
    }
}

impl GraphPass for UnrollLoops {
    fn name(&self) -> &str {
        "unroll-loops"
    }

    fn description(&self) -> &str {
        "Unrolls small loops with a constant trip count, completely or in part"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        Ok(Nest::in_rounds(graph, context, |graph, context, nest| self.round(graph, context, nest)))
    }
}

/// A loop that has been unrolled completely, and whose original is to be its last iteration.
struct LastIteration {
    header: Node,
    leave: Node,
}

impl UnrollLoops {
    /// Unrolls the innermost loops, and tells whether that may have made another loop innermost.
    fn round(&self, graph: &mut Graph, context: &mut PassContext, nest: &Nest) -> bool {
        let mut last_iterations = Vec::new();
        let mut frees_a_parent = false;
        for id in nest.innermost() {
            let Some(body) = nest.body(graph, id) else { continue };
            let Some(backedge) = body.backedge(graph) else { continue };
            let constant_counts = body.exits().iter().filter_map(|exit| Some((exit, exit.count.as_const()?)));
            let Some((exit, trips)) = constant_counts.min_by_key(|&(_, trips)| trips) else { continue };
            if self.fits_completely(graph, &body, trips) && context.permit("complete") {
                unroll_completely(graph, &body, exit, trips as usize);
                last_iterations.push(LastIteration { header: body.header(), leave: exit.leave });
                frees_a_parent |= body.is_nested();
            } else if let Some(factor) = self.partial_factor(graph, &body, trips)
                && context.permit("partial")
            {
                unroll_in_part(graph, &body, exit, backedge, factor as usize);
            }
        }
        // This may make other loops unreachable, so it waits until they are done.
        remove_backedges(graph, &last_iterations);
        frees_a_parent
    }

    fn fits_completely(&self, graph: &Graph, body: &Body, trips: u64) -> bool {
        if trips == 0 {
            // Nothing is copied.
            return true;
        }
        if trips >= self.max_iterations.into() {
            return false;
        }
        let growth = if body.has_calls(graph) { self.max_growth / CALL_PENALTY } else { self.max_growth };
        let size_of_a_copy = growth.saturating_add(LOOP_OVERHEAD) / trips as u32;
        let limit = size_of_a_copy.saturating_add(TEST_BRANCH);
        body.copied_size(graph, limit, |node| folds_away(graph, body, node)).is_some()
    }

    /// The most iterations that can be put into one.
    fn partial_factor(&self, graph: &Graph, body: &Body, trips: u64) -> Option<u32> {
        if body.blocks.len() != 1 || body.has_calls(graph) {
            return None;
        }
        let iterations = trips.checked_add(1)?;
        let size = body.copied_size(graph, self.max_partial_size, |node| only_counts(graph, body, node))?;
        let size_of_a_copy = size.saturating_sub(TEST_BRANCH).max(1);
        let largest = self.max_factor.min(self.max_partial_size / size_of_a_copy);
        (2..=largest).rev().find(|&factor| iterations % u64::from(factor) == 0)
    }
}

/// Whether a node is part of the stepping and testing, which the copies in a partly unrolled loop share.
fn only_counts(graph: &Graph, body: &Body, node: Node) -> bool {
    match graph.op(node) {
        Op::Cmp(_) => folds_away(graph, body, node),
        _ => body.affine(graph, node).is_some(),
    }
}

/// Whether a node becomes a constant, or a constant displacement, when the iteration is known.
fn folds_away(graph: &Graph, body: &Body, node: Node) -> bool {
    if let (Op::Cmp(_), &[left, right]) = (graph.op(node), graph.inputs(node)) {
        let (Some(left), Some(right)) = (body.affine(graph, left), body.affine(graph, right)) else {
            return false;
        };
        return left.start.offset_from(&right.start).is_some()
            && left.step.offset_from(&right.step).is_some();
    }
    let Some(value) = body.affine(graph, node) else { return false };
    value.step.as_const().is_some() && (*graph.op(node) == Op::Offset || value.start.as_const().is_some())
}

fn unroll_completely(graph: &mut Graph, body: &Body, exit: &CountedExit, trips: usize) {
    let iterations = Iterations::new(graph, body, trips);
    iterations.insert_on(graph, body.entry());
    for copy in 0..trips {
        graph.make_unconditional(iterations.image(copy, exit.stay));
    }
    iterations.finish(graph);
}

fn remove_backedges(graph: &mut Graph, last_iterations: &[LastIteration]) {
    if last_iterations.is_empty() {
        return;
    }
    for last in last_iterations {
        graph.make_unconditional(last.leave);
    }
    graph.remove_unreachable_blocks();
    for last in last_iterations {
        if graph.contains(last.header) {
            remove_trivial_phis(graph, last.header);
        }
    }
}

fn unroll_in_part(graph: &mut Graph, body: &Body, exit: &CountedExit, backedge: usize, factor: usize) {
    let copies = factor - 1;
    let iterations = Iterations::new(graph, body, copies);
    iterations.insert_on(graph, backedge);
    for copy in 0..copies - 1 {
        graph.make_unconditional(iterations.image(copy, exit.stay));
    }
    iterations.finish(graph);
    graph.make_unconditional(exit.stay);
}
