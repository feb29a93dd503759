//! Inlining small functions, from the bottom of the call graph up, once they have been optimised.
//!
//! A call is inlined if the callee's size, by the cost model, is within the call's *threshold*:
//!
//! ```text
//! threshold = the size of the call itself
//!           + a bonus for how often the call runs, or a larger one if the callee is declared `inline`
//!           + a bonus for each argument that promises folding, which together are at most the first bonus
//! ```
//!
//! So a cold call is inlined only if the code does not grow. The calls that come with a body are not looked at again,
//! since this pass has already refused them in the callee. Nothing is inlined within a cycle of calls, as the driver
//! shows a pass only the callees that are finished.

use firth_analysis::{Cfg, Frequencies};
use firth_irgraph::{Entity, Graph, Inlining, Node, Op};
use rustc_hash::FxHashMap;

use super::mechanism::{Callee, InlinableCall, are_compiled_alike};
use super::{MAX_CALLER_NODES, calls, may_inline_by_choice};
use crate::toolkit::attributes::attributes_of;
use crate::{GraphPass, PassContext, PassError};

/// No larger graph is weighed, as it cannot be within any threshold that matters.
const MAX_CALLEE_NODES: usize = 300;

/// The instructions that a call takes beside one for each argument: the call, the return, and a move of the result.
const CALL_OVERHEAD: u32 = 3;
/// A call that runs less often than this for each run of its caller is cold, as one on a path for errors is.
const COLD_FREQUENCY: f32 = 0.05;
/// A call that runs at least so often for each run of its caller is hot, which takes a loop.
const HOT_FREQUENCY: f32 = 2.0;
/// The growth allowed at an ordinary call. It admits an accessor, or a wrapper with a test.
const ORDINARY_BONUS: u32 = 12;
/// The growth allowed at a hot call, where the time for calling is saved in each iteration.
const HOT_BONUS: u32 = 40;
/// The growth allowed for a callee that is declared `inline`, unless the call is cold. Its author expects as much.
const HINT_BONUS: u32 = 60;
/// What an argument is expected to save if it is a constant, which folds, or a slot, which may become a value.
const KNOWN_ARGUMENT_BONUS: u32 = 4;

/// The pass `inline`.
pub(crate) struct Inline;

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
        let before = graph.stamp();
        // All are chosen first, so that the frequencies are computed only once.
        for call in choose_calls(graph, context) {
            if graph.node_count() < MAX_CALLER_NODES && context.permit("calls") {
                call.inline(context.declarations(), graph);
            }
        }
        if graph.stamp() != before {
            graph.remove_unreachable_blocks();
        }
        Ok(graph.stamp() != before)
    }
}

/// A callee that may be inlined into the function at hand.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    callee: Callee<'a>,
    /// Its number of instructions.
    size: u32,
    has_hint: bool,
}

impl<'a> Candidate<'a> {
    fn new(caller: &Graph, context: &PassContext<'a>, function: Entity) -> Option<Self> {
        let declarations = context.declarations();
        let body = context.callee(function).filter(|body| body.node_count() <= MAX_CALLEE_NODES)?;
        let attributes = attributes_of(declarations, body);
        let callee = Callee::new(body);
        if !may_inline_by_choice(declarations, &callee)
            || !are_compiled_alike(attributes_of(declarations, caller), attributes)
        {
            return None;
        }
        let size = body.nodes().map(|node| context.costs().size(body, node)).sum();
        Some(Self { callee, size, has_hint: attributes.inlining == Inlining::Hint })
    }

    /// The greatest size that is inlined at a call which runs so often for each run of the caller.
    fn threshold(&self, graph: &Graph, call: Node, frequency: f32) -> u32 {
        let frequency_bonus = if frequency < COLD_FREQUENCY {
            0
        } else if self.has_hint {
            HINT_BONUS
        } else if frequency < HOT_FREQUENCY {
            ORDINARY_BONUS
        } else {
            HOT_BONUS
        };
        let arguments = graph.call_arguments(call);
        let is_known = |argument: Node| matches!(graph.op(argument), Op::Const(_) | Op::Slot(_));
        let known = arguments.iter().filter(|&&argument| is_known(argument)).count();
        let argument_bonus = (KNOWN_ARGUMENT_BONUS * known as u32).min(frequency_bonus);
        CALL_OVERHEAD + arguments.len() as u32 + frequency_bonus + argument_bonus
    }

    fn pays_at(&self, graph: &Graph, context: &PassContext, call: Node) -> bool {
        // Most calls are decided whatever their frequency, and most functions then need none computed.
        if self.size <= self.threshold(graph, call, 0.0) {
            return true;
        }
        if self.size > self.threshold(graph, call, HOT_FREQUENCY) {
            return false;
        }
        let Some(block) = context.analysis::<Cfg>(graph).id(graph.block_of(call)) else { return false };
        let frequency = context.analysis::<Frequencies>(graph).block(block);
        self.size <= self.threshold(graph, call, frequency)
    }
}

fn choose_calls<'a>(graph: &Graph, context: &PassContext<'a>) -> Vec<InlinableCall<'a>> {
    let declarations = context.declarations();
    let caller = attributes_of(declarations, graph);
    let mut candidates = FxHashMap::default();
    let mut chosen = Vec::new();
    for call in calls(graph) {
        let Some(function) = graph.direct_callee(call) else { continue };
        let candidate =
            candidates.entry(function).or_insert_with(|| Candidate::new(graph, context, function));
        if let Some(candidate) = candidate
            && candidate.pays_at(graph, context, call)
            && let Ok(inlinable) = InlinableCall::new(declarations, graph, caller, call, candidate.callee)
            // A pass over one graph cannot change a function's attributes.
            && inlinable.merged_attributes.is_none()
        {
            chosen.push(inlinable);
        }
    }
    chosen
}
