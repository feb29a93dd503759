//! Inlining small functions, from the bottom of the call graph up, once they have been optimised.

use firth_analysis::{Cfg, Frequencies};
use firth_irgraph::{Graph, Inlining, Node, Op};
use rustc_hash::FxHashMap;

use super::splice::{direct_callee, splice};
use super::{MAX_CALLER_NODES, calls, travels_light};
use crate::passes::size::instructions;
use crate::{GraphPass, PassContext, PassError};

/// No larger graph is weighed, as it cannot be small.
const MAX_SMALL_NODES: usize = 600;

/// The pass `inline`.
#[derive(Clone, Copy, Debug)]
pub struct Inline;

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
    let weigh = |callee: &Graph| {
        let is_candidate = callee.node_count() <= MAX_SMALL_NODES && travels_light(declarations, callee);
        is_candidate.then(|| callee.nodes().map(|node| instructions(callee, node)).sum::<u32>())
    };
    let consider = |call: Node| {
        let callee = context.callee(direct_callee(declarations, graph, call)?)?;
        let weight = (*weights.entry(callee.function()).or_insert_with(|| weigh(callee)))?;
        let wish = declarations.entity(callee.function()).as_function()?.inlining;
        let block = context.analysis::<Cfg>(graph).id(graph.block_of(call))?;
        let frequency = context.analysis::<Frequencies>(graph).block(block);
        (weight <= allowance(graph, call, wish, frequency)).then_some((call, callee))
    };
    calls(graph).into_iter().filter_map(consider).collect()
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
