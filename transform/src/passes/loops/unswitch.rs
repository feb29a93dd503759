//! Loop unswitching: a small innermost loop that branches on an invariant gets a version for each outcome.
//!
//! ```text
//! do { if (c) a(); else b(); } while (t);        =>        if (c) do a(); while (t);
//!                                                          else   do b(); while (t);
//! ```

use firth_irgraph::Graph;

use super::allowance;
use crate::loops::{Declined, Loop, MAX_BLOCKS, for_each_innermost_loop, unswitch};
use crate::toolkit::branches::CondBranch;
use crate::{GraphPass, PassContext, PassError};

crate::parameters! {
    /// The pass `unswitch-loops`.
    pub(crate) struct UnswitchLoops {
        /// The most instructions that are copied. Unswitching saves about two in each iteration.
        max_size: u32 = 20;
        /// What the limits on size are multiplied by for a loop that a profile shows to be hot. Its other loops do not grow.
        hot_factor: u32 = 4;
        /// The most blocks of a loop that is looked at.
        max_blocks: usize = MAX_BLOCKS;
    }
}

impl GraphPass for UnswitchLoops {
    fn name(&self) -> &str {
        "unswitch-loops"
    }

    fn description(&self) -> &str {
        "Moves a branch on an invariant out of a small loop, which it copies"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        Ok(for_each_innermost_loop(graph, context, self.max_blocks, |graph, context, body| {
            let branch = invariant_branch(graph, body).ok_or(Declined::NotInvariant)?;
            body.size_within(graph, allowance(body, self.max_size, self.hot_factor))?;
            unswitch(graph, context, body, branch.cond)?;
            Ok(())
        }))
    }
}

/// The first branch on an invariant that every iteration runs.
fn invariant_branch(graph: &Graph, body: &Loop) -> Option<CondBranch> {
    let blocks = body.blocks().iter().filter(|&&block| body.always_runs(block));
    let mut branches = blocks.filter_map(|&block| CondBranch::ending(graph, block));
    branches.find(|branch| body.is_invariant(graph, branch.condition))
}
