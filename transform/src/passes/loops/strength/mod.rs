//! Loop strength reduction (LSR) and linear function test replacement, in innermost loops.
//!
//! A value that grows by the same amount in each iteration can be a variable of its own, which one addition keeps up to
//! date, instead of being computed from a counter. Once nothing else needs the counter, it can count down to zero,
//! which needs no comparison. With elements of 12 bytes:
//!
//! ```text
//! i = 0;                                  p = a;  left = n;
//! do {                                    do {
//!     sum += *(a + 12 * i);                   sum += *p;
//!     sum += *(a + 12 * i + 4);       =>      sum += *(p + 4);
//!     i += 1;                                 p += 12;  left -= 1;
//! } while (i != n);                       } while (left != 0);
//! use(i);                                 use(n);
//! ```
//!
//! The induction analysis ([`Evolution`](firth_analysis::Evolution)) supplies the facts. An *induction variable* is a
//! `Phi` of the header with an invariant step, here `i`. A value is *affine* if it is `start + k * step` in iteration
//! `k`, as both addresses are. A *counted exit* is a test whose trip count is known. That is how often the test stays
//! in the loop, which LLVM calls the backedge-taken count: here it is `n - 1`. Each loop goes through four steps:
//!
//! 1. A variable that keeps a constant distance from another is replaced by that one plus the distance.
//! 2. [`uses`] finds each *site* at which an affine value is consumed by something that is not affine. Sites whose
//!    values differ by small constants form a *family*, which one new variable can serve. The two addresses above are
//!    one family.
//! 3. [`profit`] counts the instructions that each change would save on the target, and makes a plan: which families
//!    get a variable, and which old variables go.
//! 4. [`rewrite`] carries the plan out.
//!
//! Every formula is exact in wrapping arithmetic, so each use gets the very value that it had, and only profit is in
//! question. The pass gives up on a value that is reached through an extension or a truncation, as that is not affine.
//! A new address is a `Phi`, behind which the alias analysis does not see its object, so the pass runs late.

mod profit;
mod rewrite;
mod uses;

use firth_analysis::InductionVariable;
use firth_irgraph::{Graph, Mode, Node};
use smallvec::SmallVec;

use self::profit::Plan;
use self::uses::Uses;
use crate::loops::formulas::advance;
use crate::loops::{Loop, LoopNest, MAX_BLOCKS};
use crate::{GraphPass, PassContext, PassError};

crate::parameters! {
    /// The pass `reduce-strength`.
    pub(crate) struct ReduceStrength {
        /// The percentage of the general registers that new variables may take. Each mostly takes over that of its base.
        register_share: u32 = 40, within 0..=1000;
        /// The same in a loop that makes calls, of the callee-saved registers, for which all that lives across a call competes.
        callee_saved_share: u32 = 25, within 0..=1000;
        /// The most blocks of a loop that is looked at.
        max_blocks: usize = MAX_BLOCKS;
        /// The most affine values in such a loop, whose lists are searched linearly.
        max_values: usize = 96;
        /// The most uses of those values.
        max_uses: usize = 192;
    }
}

impl GraphPass for ReduceStrength {
    fn name(&self) -> &str {
        "reduce-strength"
    }

    fn description(&self) -> &str {
        "Steps addresses and products through a loop, and counts it down to zero"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let before = graph.stamp();
        let Some(nest) = LoopNest::new(graph, context, self.max_blocks) else { return Ok(false) };
        for id in nest.innermost() {
            let Ok(mut body) = nest.get(graph, id) else { continue };
            if merge_variables(graph, context, &body) {
                // The analysis names `Phi`s that have gone.
                let Ok(fresh) = nest.get(graph, id) else { continue };
                body = fresh;
            }
            if let Some(uses) = Uses::of(graph, &body, self)
                && let Some(plan) = Plan::new(graph, &body, &uses, self.max_new_variables(graph, &body))
                && context.permit("loops")
            {
                rewrite::carry_out(graph, context, &body, &uses, &plan);
            }
        }
        Ok(graph.stamp() != before)
    }
}

impl ReduceStrength {
    fn max_new_variables(&self, graph: &Graph, body: &Loop) -> usize {
        let registers = &body.nest.costs.target().registers;
        let count = if body.has_calls(graph) {
            registers.general_callee_saved * self.callee_saved_share / 100
        } else {
            registers.general * self.register_share / 100
        };
        count as usize
    }
}

/// Replaces each variable that keeps a constant distance from an earlier one, and tells whether there was any.
fn merge_variables(graph: &mut Graph, context: &mut PassContext, body: &Loop) -> bool {
    let mut kept = SmallVec::<[&InductionVariable; 8]>::new();
    for variable in body.variables() {
        if let Some((leader, distance)) = find_leader(graph, &kept, variable)
            && context.permit("merged")
        {
            let distance = graph.int(Mode::Int(variable.value.step.bits()), distance);
            let value = advance(graph, leader, distance);
            graph.replace(variable.phi, value);
        } else {
            kept.push(variable);
        }
    }
    kept.len() < body.variables().len()
}

/// The `Phi` of the first candidate that moves in step with the variable, and how far ahead of that the variable is.
fn find_leader(
    graph: &Graph,
    candidates: &[&InductionVariable],
    variable: &InductionVariable,
) -> Option<(Node, i64)> {
    for candidate in candidates {
        if graph.mode(candidate.phi) == graph.mode(variable.phi)
            && candidate.value.step == variable.value.step
            && let Some(distance) = variable.value.start.offset_from(&candidate.value.start)
        {
            return Some((candidate.phi, distance));
        }
    }
    None
}
