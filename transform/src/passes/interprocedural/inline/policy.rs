//! The built-in inlining policy. It uses only what [`Candidate`] offers to any other.

use firth_analysis::Heat;
use firth_irgraph::{Graph, Inlining, Linkage};

use crate::inlining::{Candidate, Inliner};
use crate::{GraphPass, PassContext, PassError};

crate::parameters! {
    /// The pass `inline`.
    pub(crate) struct Inline {
        /// By how many instructions an ordinary call may grow. The default admits an accessor, or a wrapper with a test.
        threshold: u32 = 12;
        /// How many more thresholds a frequent call may take, since it saves its time in each iteration.
        frequent_bonus: f32 = 2.5, within 0.0..=1000.0;
        /// How many more a callee that is declared `inline` may take, since its author expects as much.
        hint_bonus: f32 = 3.0, within 0.0..=1000.0;
        /// How many more a callee from a header may take without that: a template, or a method defined in its class.
        header_bonus: f32 = 2.5, within 0.0..=1000.0;
        /// How many more a call that is hot in a profile may take.
        hot_bonus: f32 = 15.0, within 0.0..=1000.0;
        /// A call that runs less often than this for each run of its caller is rare, and may not grow.
        rare_below: f32 = 0.05;
        /// A call that runs at least so often for each run of its caller is frequent, which takes a loop.
        frequent_from: f32 = 2.0;
        /// The instructions that inlining saves beside one for each argument: the call, the return, and a move of the result.
        call_overhead: u32 = Inliner::default().call_overhead;
        /// No callee with more nodes is weighed.
        max_callee_nodes: usize = 1000;
        /// The most bytes that a callee may add to the frame, which weighs on recursion most.
        max_stack_bytes: u64 = 256;
        /// Nothing more is inlined into a function of so many nodes.
        max_caller_nodes: usize = Inliner::default().max_caller_nodes;
        /// Within how many inlined bodies a call is still looked at.
        max_depth: u32 = Inliner::default().max_depth, within 0..=64;
    }
}

impl Inline {
    fn accepts(&self, call: &Candidate) -> bool {
        if call.callee().node_count() > self.max_callee_nodes
            || call.is_recursive()
            || call.stack_bytes() > self.max_stack_bytes
        {
            return false;
        }
        // Most calls are too large however often they run, and then the caller's frequencies are not needed.
        let Some(growth) = call.growth_within(self.allowed_growth(call, f32::INFINITY)) else { return false };
        growth == 0 || growth <= self.allowed_growth(call, call.frequency())
    }

    fn allowed_growth(&self, call: &Candidate, frequency: f32) -> u32 {
        (self.threshold as f32 * self.factor(call, frequency)) as u32
    }

    /// What the time that a call saves is worth, beside that of an ordinary call.
    fn factor(&self, call: &Candidate, frequency: f32) -> f32 {
        match call.heat() {
            Some(Heat::Cold) => 0.0,
            Some(Heat::Warm) => 1.0,
            Some(Heat::Hot) => 1.0 + self.hot_bonus,
            None if frequency < self.rare_below => 0.0,
            None if frequency < self.frequent_from => 1.0 + self.bonus_for_callee(call),
            None => 1.0 + self.bonus_for_callee(call) + self.frequent_bonus,
        }
    }

    fn bonus_for_callee(&self, call: &Candidate) -> f32 {
        let linkage = call.context().declarations().entity(call.callee().function()).linkage;
        if call.attributes().inlining == Inlining::Hint {
            self.hint_bonus
        } else if matches!(linkage, Linkage::LinkOnceOdr | Linkage::AvailableExternally) {
            self.header_bonus
        } else {
            0.0
        }
    }
}

impl GraphPass for Inline {
    fn name(&self) -> &str {
        "inline"
    }

    fn description(&self) -> &str {
        "Replaces calls of small functions by their bodies"
    }

    fn wants_callees(&self) -> bool {
        true
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let inliner = Inliner {
            max_caller_nodes: self.max_caller_nodes,
            max_depth: self.max_depth,
            call_overhead: self.call_overhead,
        };
        Ok(inliner.run(graph, context, |call| self.accepts(call)))
    }
}
