//! Inlining small functions, from the bottom of the call graph up, once they have been optimised.

use firth_analysis::{Cfg, Frequencies};
use firth_irgraph::{Declarations, Graph, Inlining, Node, Op};
use rustc_hash::FxHashMap;

use super::splice::{direct_callee, splice};
use super::{MAX_CALLER_NODES, calls, travels_light};
use crate::toolkit::copying::instructions;
use crate::{GraphPass, PassContext, PassError};

/// No larger graph is weighed, as it cannot be small.
const MAX_SMALL_NODES: usize = 300;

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
        let chosen = choose(graph, context);
        let before = graph.stamp();
        for (call, callee) in chosen {
            if graph.node_count() < MAX_CALLER_NODES && context.permit("calls") {
                splice(graph, call, callee);
            }
        }
        if graph.stamp() != before {
            graph.remove_unreachable_blocks();
        }
        Ok(graph.stamp() != before)
    }
}

fn choose<'a>(graph: &Graph, context: &PassContext<'a>) -> Vec<(Node, &'a Graph)> {
    let (declarations, mut weights) = (context.declarations(), FxHashMap::default());
    let consider = |call: Node| {
        let callee = context.callee(direct_callee(declarations, graph, call)?)?;
        let weight = (*weights.entry(callee.function()).or_insert_with(|| weigh(declarations, callee)))?;
        let wish = declarations.entity(callee.function()).as_function()?.inlining;
        let fits = |frequency| weight <= allowance(graph, call, wish, frequency);
        let frequency = || {
            let block = context.analysis::<Cfg>(graph).id(graph.block_of(call))?;
            Some(context.analysis::<Frequencies>(graph).block(block))
        };
        (fits(0.0) || fits(f32::MAX) && fits(frequency()?)).then_some((call, callee))
    };
    calls(graph).into_iter().filter_map(consider).collect()
}

/// The number of instructions in a body that is small enough to think about.
fn weigh(declarations: &Declarations, body: &Graph) -> Option<u32> {
    let is_candidate = body.node_count() <= MAX_SMALL_NODES && travels_light(declarations, body);
    is_candidate.then(|| body.nodes().map(|node| instructions(body, node)).sum())
}

/// How many instructions a call may be replaced by: its own, and more the more often it runs and the more of its
/// arguments promise folding.
fn allowance(graph: &Graph, call: Node, wish: Inlining, frequency: f32) -> u32 {
    let arguments = &graph.inputs(call)[2..];
    let known = arguments
        .iter()
        .filter(|&&argument| matches!(graph.op(argument), Op::Const(_) | Op::Slot(_)))
        .count() as u32;
    let bonus = match frequency {
        ..0.05 => 0,
        _ if wish == Inlining::Hint => 60,
        ..2.0 => 12,
        _ => 40,
    };
    3 + arguments.len() as u32 + bonus + (4 * known).min(bonus)
}
