//! Unrolling of innermost loops with a constant trip count.
//!
//! A short loop is unrolled completely, and then perhaps the loop around it. A longer one of a single small block is
//! unrolled in part, by a factor that divides the number of its iterations.

use firth_irgraph::{Graph, Node, Op};

use super::allowance;
use crate::loops::{Declined, Loop, MAX_BLOCKS, for_each_innermost_loop, unroll, unroll_completely};
use crate::passes::{Fold, SimplifyCfg};
use crate::{GraphPass, Pass, PassContext, PassError, Tuning};

/// The instructions that set up, step and test a counter, which complete unrolling saves.
const LOOP_OVERHEAD: u32 = 4;
/// The branch of the counted test. It is part of an iteration's size, but not of its copies.
const TEST_BRANCH: u32 = 1;

crate::parameters! {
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
    pub struct UnrollLoops {
        /// The most iterations of a loop that is unrolled completely.
        max_iterations: u32 = 16;
        /// The most instructions by which that may grow the code.
        max_growth: u32 = 48;
        /// Beside a call the counting hardly matters, so such a loop's growth is divided by this.
        call_penalty: u32 = 4, within 1..=1000;
        /// The most iterations that partial unrolling puts into one. It takes a number that divides their count.
        max_factor: u32 = 4;
        /// The largest body that partial unrolling makes.
        max_partial_size: u32 = 12;
        /// How many levels of a nest may be unrolled.
        max_depth: u32 = 3;
        /// What the limits on size are multiplied by for a loop that a profile shows to be hot. Its other loops do not grow.
        hot_factor: u32 = 4;
        /// The most blocks of a loop that is looked at.
        max_blocks: usize = MAX_BLOCKS;
    }
}

impl GraphPass for UnrollLoops {
    fn name(&self) -> &str {
        "unroll-loops"
    }

    fn description(&self) -> &str {
        "Unrolls small loops with a constant trip count, completely or in part"
    }

    fn tuning(&self) -> Option<Tuning> {
        Some(Tuning::new(*self, Pass::graph))
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let before = graph.stamp();
        for _ in 0..self.max_depth {
            let mut frees_a_parent = false;
            for_each_innermost_loop(graph, context, self.max_blocks, |graph, context, body| {
                let (_, trips) = body.constant_exit().ok_or(Declined::UnknownTripCount)?;
                if self.fits_completely(graph, body, trips) {
                    unroll_completely(graph, context, body)?;
                    frees_a_parent |= body.is_nested();
                    return Ok(());
                }
                let factor = self.partial_factor(graph, body, trips).ok_or(Declined::Unprofitable)?;
                unroll(graph, context, body, factor)
            });
            if !frees_a_parent {
                break;
            }
            // The loop around is judged by what is left of the copies.
            Fold.run(graph, context)?;
            SimplifyCfg.run(graph, context)?;
        }
        Ok(graph.stamp() != before)
    }
}

impl UnrollLoops {
    fn fits_completely(&self, graph: &Graph, body: &Loop, trips: u64) -> bool {
        if trips == 0 {
            // Nothing is copied.
            return true;
        }
        if trips >= self.max_iterations.into() {
            return false;
        }
        let max_growth = allowance(body, self.max_growth, self.hot_factor);
        let growth = if body.has_calls(graph) { max_growth / self.call_penalty.max(1) } else { max_growth };
        let size_of_a_copy = growth.saturating_add(LOOP_OVERHEAD) / trips as u32;
        let limit = size_of_a_copy.saturating_add(TEST_BRANCH);
        body.size_without(graph, limit, |node| folds_away(graph, body, node)).is_ok()
    }

    /// The most iterations that can be put into one.
    fn partial_factor(&self, graph: &Graph, body: &Loop, trips: u64) -> Option<u32> {
        if body.blocks().len() != 1 || body.has_calls(graph) {
            return None;
        }
        let max_size = allowance(body, self.max_partial_size, self.hot_factor);
        let iterations = trips.checked_add(1)?;
        let size = body.size_without(graph, max_size, |node| only_counts(graph, body, node)).ok()?;
        let size_of_a_copy = size.saturating_sub(TEST_BRANCH).max(1);
        let largest = self.max_factor.min(max_size / size_of_a_copy);
        (2..=largest).rev().find(|&factor| iterations % u64::from(factor) == 0)
    }
}

/// Whether a node is part of the stepping and testing, which the copies in a partly unrolled loop share.
fn only_counts(graph: &Graph, body: &Loop, node: Node) -> bool {
    match graph.op(node) {
        Op::Cmp(_) => folds_away(graph, body, node),
        _ => body.affine(graph, node).is_some(),
    }
}

/// Whether a node becomes a constant, or a constant displacement, when the iteration is known.
fn folds_away(graph: &Graph, body: &Loop, node: Node) -> bool {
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
