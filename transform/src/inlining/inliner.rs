//! The inliner that a policy drives.
//!
//! It works in rounds. The first offers the policy the caller's own calls, and each later one the calls that came with
//! the bodies of the round before: in their new place they may run more often, have constant arguments, or have become
//! direct. All the calls of a round are decided before any is inlined, so that the analyses are computed once for it.

use std::sync::Arc;

use firth_irgraph::{Graph, Node};

use super::splice::splice;
use super::{Candidate, InlinableCall};
use crate::toolkit::attributes::attributes_of;
use crate::{GraphPass, Parameters, Pass, PassContext, PassError};

/// Inlines the calls that a policy accepts, from the bottom of the call graph up.
///
/// Whatever the policy says, it leaves a call that the mechanism [declines](super::Declined), or whose callee is not
/// [free to move](super::Callee::check_is_free_to_move). The pass's counters say how often, and why.
///
/// ```
/// use firth_transform::inlining::Inliner;
/// use firth_transform::{Pipeline, Registry};
///
/// let mut registry = Registry::default();
/// let in_loops = Inliner::default().pass("in-loops", "Inlines in loops", (), |call, ()| call.loop_depth() > 0);
/// registry.register(in_loops);
/// let pipeline = Pipeline::parse("O2,replace(inline,in-loops)", &registry)?;
/// assert!(pipeline.to_string().contains("in-loops"));
/// # Ok::<(), firth_transform::PipelineError>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Inliner {
    /// Nothing more is inlined into a function of so many nodes, which bounds the time to compile it.
    pub max_caller_nodes: usize,
    /// The greatest [depth](Candidate::depth) of a call that is offered.
    pub max_depth: u32,
    /// The instructions that a call takes beside one for each argument: the call, the return, and a move of the result.
    pub call_overhead: u32,
}

impl Default for Inliner {
    fn default() -> Self {
        Self { max_caller_nodes: 30_000, max_depth: 3, call_overhead: 3 }
    }
}

impl Inliner {
    /// A pass that inlines what the policy accepts. The policy also gets the pass's parameters, which may be `()`.
    pub fn pass<P: Parameters>(
        self,
        name: impl Into<String>,
        description: impl Into<String>,
        parameters: P,
        policy: impl Fn(&Candidate, &P) -> bool + Send + Sync + 'static,
    ) -> Pass {
        let (name, description, policy) = (name.into(), description.into(), Arc::new(policy));
        Pass::tunable(parameters, move |parameters| {
            let policy = policy.clone();
            Pass::graph(PolicyPass {
                name: name.clone(),
                description: description.clone(),
                inliner: self,
                policy: Box::new(move |candidate| policy(candidate, &parameters)),
            })
        })
    }

    /// Inlines into one graph, and tells whether it did. The pass that calls this must
    /// [want callees](GraphPass::wants_callees).
    pub fn run(
        self,
        graph: &mut Graph,
        context: &mut PassContext,
        mut policy: impl FnMut(&Candidate) -> bool,
    ) -> bool {
        let before = graph.stamp();
        let mut calls = Vec::new();
        for &(call, callee) in &graph.references().calls {
            if callee.and_then(|callee| context.callee(callee)).is_some() {
                calls.push(call);
            }
        }
        if calls.is_empty() {
            return false;
        }
        graph.remove_unreachable_blocks();
        calls.retain(|&call| graph.contains(call));
        for depth in 0..=self.max_depth {
            let accepted = choose(graph, context, &calls, depth, self.call_overhead, &mut policy);
            if accepted.is_empty() {
                break;
            }
            calls.clear();
            let mut has_cut_paths = false;
            for call in accepted {
                if graph.node_count() < self.max_caller_nodes && context.permit("calls") {
                    let spliced = splice(context.declarations(), graph, &call);
                    calls.extend(spliced.calls);
                    has_cut_paths |= spliced.has_cut_paths;
                }
            }
            if has_cut_paths {
                graph.remove_unreachable_blocks();
                calls.retain(|&call| graph.contains(call));
            }
        }
        graph.stamp() != before
    }
}

/// Those of the calls that the policy accepts, and that can be inlined.
fn choose<'a>(
    graph: &Graph,
    context: &mut PassContext<'a>,

    calls: &[Node],
    depth: u32,
    call_overhead: u32,
    policy: &mut impl FnMut(&Candidate) -> bool,
) -> Vec<InlinableCall<'a>> {
    let declarations = context.declarations();
    let mut accepted = Vec::new();
    for &call in calls {
        let Some(body) =
            graph.direct_callee(call).and_then(|callee| context.finished?.body(declarations, callee))
        else {
            continue;
        };
        if !policy(&Candidate { graph, context, call, body, depth, call_overhead }) {
            continue;
        }
        let callee = body.callee();
        let verdict = callee
            .check_is_free_to_move(declarations, attributes_of(declarations, graph))
            .and_then(|()| InlinableCall::new(declarations, graph, call, callee));
        match verdict {
            Ok(inlinable) => accepted.push(inlinable),
            Err(reason) => context.count(format!("declined as {reason}"), 1),
        }
    }
    accepted
}

struct PolicyPass {
    name: String,
    description: String,
    inliner: Inliner,
    policy: Box<dyn Fn(&Candidate) -> bool + Send + Sync>,
}

impl GraphPass for PolicyPass {
    fn name(&self) -> &str {
        &self.name
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn wants_callees(&self) -> bool {
        true
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        Ok(self.inliner.run(graph, context, &self.policy))
    }
}
