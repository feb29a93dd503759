//! What a policy is shown of a call.

use firth_analysis::{BlockId, Cfg, Frequencies, Heat, Loops};
use firth_irgraph::{Function, Graph, Node};

use super::estimate::Estimate;
use super::finished::Body;
use crate::PassContext;
use crate::toolkit::attributes::attributes_of;

/// A direct call that an [`Inliner`](super::Inliner) offers to its policy.
///
/// Nothing is computed until it is asked for. Sizes are in instructions, by the [cost model](crate::CostModel).
#[derive(Debug)]
pub struct Candidate<'c, 'a> {
    pub(super) graph: &'c Graph,
    pub(super) context: &'c PassContext<'a>,
    pub(super) call: Node,
    pub(super) body: Body<'a>,
    pub(super) depth: u32,
    pub(super) call_overhead: u32,
}

impl<'c, 'a> Candidate<'c, 'a> {
    /// The graph that holds the call.
    pub fn caller(&self) -> &'c Graph {
        self.graph
    }

    /// The `Call`.
    pub fn call(&self) -> Node {
        self.call
    }

    /// The callee's graph, as the passes that run together with the inliner have left it.
    pub fn callee(&self) -> &'a Graph {
        self.body.graph
    }

    /// The callee's attributes.
    pub fn attributes(&self) -> &'a Function {
        attributes_of(self.context.declarations(), self.body.graph)
    }

    /// The caller's context, for its declarations and analyses.
    pub fn context(&self) -> &'c PassContext<'a> {
        self.context
    }

    /// How many inlined bodies the call lies within. It is 0 for a call that the caller had when the pass began.
    pub fn depth(&self) -> u32 {
        self.depth
    }

    /// The size of the whole callee.
    pub fn size(&self) -> u32 {
        self.body.size()
    }

    /// The size of the call, which inlining saves.
    pub fn call_size(&self) -> u32 {
        self.call_overhead.saturating_add(self.graph.call_arguments(self.call).len() as u32)
    }

    /// By how much the caller is expected to grow.
    ///
    /// This leaves out the call itself, what its constant arguments fold or make unreachable, and the accesses
    /// through an argument that points into a slot, which are likely to become values.
    pub fn growth(&self) -> u32 {
        self.growth_within(u32::MAX).expect("no growth exceeds that")
    }

    /// The [`growth`](Self::growth), unless it exceeds the limit. That is quicker for a large callee.
    pub fn growth_within(&self, limit: u32) -> Option<u32> {
        let estimate = Estimate::of_call(self.context.costs(), self.graph, self.call, self.body.graph);
        let size = estimate.size(self.size(), limit.saturating_add(self.call_size()));
        Some(size.saturating_sub(self.call_size())).filter(|&growth| growth <= limit)
    }

    /// The bytes that the caller's frame gains, for the callee's slots and for copies of by-value arguments.
    pub fn stack_bytes(&self) -> u64 {
        self.body.stack_bytes()
    }

    /// Whether the callee calls itself, so that inlining would only peel one level of the recursion.
    pub fn is_recursive(&self) -> bool {
        self.body.callee().contents.calls_itself
    }

    /// How often the call runs for each run of the caller.
    pub fn frequency(&self) -> f32 {
        if self.graph.block_of(self.call) == self.graph.start_block() {
            return 1.0;
        }
        self.context.analysis::<Frequencies>(self.graph).block(self.block())
    }

    /// How much the call ran in the caller's profile, if it has one.
    pub fn heat(&self) -> Option<Heat> {
        attributes_of(self.context.declarations(), self.graph).entry_count?;
        self.context.analysis::<Frequencies>(self.graph).heat(self.block())
    }

    /// The number of loops round the call.
    pub fn loop_depth(&self) -> u32 {
        self.context.analysis::<Loops>(self.graph).depth(self.block())
    }

    fn block(&self) -> BlockId {
        let cfg = self.context.analysis::<Cfg>(self.graph);
        cfg.id(self.graph.block_of(self.call)).expect("only reachable calls are offered")
    }
}
