//! Unrolling of innermost loops with a constant trip count.
//!
//! A short loop is unrolled completely, and then perhaps the loop around it. A longer one of a single small block is
//! unrolled in part, by a factor that divides the number of its iterations.

mod folding;
mod run_time;

use firth_analysis::Aliases;
use firth_irgraph::Graph;

use self::folding::{Unrolled, only_counts};
pub(crate) use self::run_time::UnrollAtRunTime;
use super::allowance;
use crate::loops::{Declined, Loop, MAX_BLOCKS, for_each_innermost_loop, unroll, unroll_completely};
use crate::passes::{Fold, SimplifyCfg};
use crate::{GraphPass, Pass, PassContext, PassError, Tuning};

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
        /// The same for each loop of a nest, which is likely to be hot. A profile takes the place of this guess.
        max_nested_growth: u32 = 128;
        /// The instructions that set up, step and test a counter, which complete unrolling saves.
        loop_overhead: u32 = 4;
        /// How deep an expression may be that is expected to become a constant in each copy.
        max_folded_depth: u32 = 6, within 0..=16;
        /// Beside a call the counting hardly matters, so such a loop's growth is divided by this.
        call_penalty: u32 = 4, within 1..=1000;
        /// The most iterations that partial unrolling puts into one. It takes a number that divides their count.
        max_factor: u32 = 4;
        /// The largest body that partial unrolling makes.
        max_partial_size: u32 = 12;
        /// How many levels of a nest may be unrolled.
        max_depth: u32 = 4;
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
        let mut aliases = None;
        // The headers of the loops that held one which the latest round has removed.
        let mut parents = Vec::new();
        for _ in 0..self.max_depth {
            let previous_parents = std::mem::take(&mut parents);
            for_each_innermost_loop(graph, context, self.max_blocks, |graph, context, body| {
                let (_, trips) = body.constant_exit().ok_or(Declined::UnknownTripCount)?;
                let aliases = aliases.get_or_insert_with(|| context.analysis::<Aliases>(graph));
                let declarations = context.declarations();
                let unrolled =
                    Unrolled { declarations, graph, body, aliases, max_depth: self.max_folded_depth };
                let is_in_nest = body.is_nested() || previous_parents.contains(&body.header());
                if self.fits_completely(&unrolled, trips, is_in_nest) {
                    unroll_completely(graph, context, body)?;
                    let (cfg, loops) = (body.nest().cfg(), body.nest().loops());
                    parents.extend(loops.parent(body.id()).map(|parent| cfg.node(loops.header(parent))));
                    return Ok(());
                }
                let factor = self.partial_factor(graph, body, trips).ok_or(Declined::Unprofitable)?;
                unroll(graph, context, body, factor)
            });
            if parents.is_empty() {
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
    fn fits_completely(&self, unrolled: &Unrolled, trips: u64, is_in_nest: bool) -> bool {
        let Unrolled { graph, body, .. } = *unrolled;
        if trips == 0 {
            // Nothing is copied.
            return true;
        }
        if trips >= self.max_iterations.into() {
            return false;
        }
        let max_growth = match body.heat() {
            None if is_in_nest => self.max_nested_growth.max(self.max_growth),
            _ => allowance(body, self.max_growth, self.hot_factor),
        };
        let growth = if body.has_calls(graph) { max_growth / self.call_penalty.max(1) } else { max_growth };
        let size_of_a_copy = growth.saturating_add(self.loop_overhead) / trips as u32;
        body.size_without(graph, size_of_a_copy, |node| unrolled.folds_away(node)).is_ok()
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
