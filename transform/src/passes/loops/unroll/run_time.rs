//! Unrolling of small loops whose trip count is known only when they run.

use firth_irgraph::Graph;

use super::folding::only_counts;
use crate::loops::{Declined, for_each_innermost_loop, unroll};
use crate::passes::loops::allowance;
use crate::passes::{Rewrite, SimplifyCfg};
use crate::toolkit::attributes::attributes_of;
use crate::{GraphPass, PassContext, PassError};

crate::parameters! {
    /// The pass `unroll-at-run-time`.
    pub(crate) struct UnrollAtRunTime {
        /// How many iterations are put into one. It is rounded down to a power of two.
        factor: u32 = 2, within 2..=64;
        /// The most instructions of an iteration, without its counting. The larger it is, the less the counting matters.
        max_size: u32 = 7;
        /// Whether only functions with a profile are unrolled. Most loops of most programs are too short to gain.
        needs_profile: bool = true;
        /// What the size is multiplied by for a loop that a profile shows to be hot. Its other loops are left alone.
        hot_factor: u32 = 2;
        /// The iterations that a loop must make on average, if a profile tells, to pay for the test of the remainder.
        min_iterations: f32 = 8.0;
    }
}

impl GraphPass for UnrollAtRunTime {
    fn name(&self) -> &str {
        "unroll-at-run-time"
    }

    fn description(&self) -> &str {
        "Unrolls small loops whose trip count is not constant, with a remainder"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        if self.needs_profile && attributes_of(context.declarations(), graph).entry_count.is_none() {
            return Ok(false);
        }
        let max_blocks = 1;
        let has_changed = for_each_innermost_loop(graph, context, max_blocks, |graph, context, body| {
            let is_short = body.average_iterations().is_some_and(|average| average < self.min_iterations);
            if is_short || body.constant_exit().is_some() || body.has_calls(graph) {
                return Err(Declined::Unprofitable);
            }
            let max_size = allowance(body, self.max_size, self.hot_factor);
            body.size_without(graph, max_size, |node| only_counts(graph, body, node))?;
            unroll(graph, context, body, 1 << self.factor.ilog2())
        });
        // The pass runs after the last clean-ups, and the copies' steps must be added up.
        if has_changed {
            Rewrite::default().run(graph, context)?;
            SimplifyCfg.run(graph, context)?;
        }
        Ok(has_changed)
    }
}
