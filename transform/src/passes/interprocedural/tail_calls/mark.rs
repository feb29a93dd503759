//! Marking the calls that may reuse their caller's frame, and putting a `Return` straight after them.

use firth_irgraph::{Declarations, Graph, Mode, Op, Output, Signature};

use super::{LastCall, has_private_frame};
use crate::{GraphPass, PassContext, PassError};

/// A `Return` is copied only if the call can become a jump, for which its arguments must be in registers. The usual
/// calling conventions have at least so many for words.
const ARGUMENT_REGISTERS: u64 = 4;

/// The pass `mark-tail-calls`.
pub(crate) struct MarkTailCalls;

impl GraphPass for MarkTailCalls {
    fn name(&self) -> &str {
        "mark-tail-calls"
    }

    fn description(&self) -> &str {
        "Marks the calls that can be jumps, and gives each its own Return"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let (before, mut calls) = (graph.stamp(), LastCall::all(graph));
        calls.retain(|&last| last.passes_result_on(graph) && has_work(context.declarations(), graph, last));
        if calls.is_empty() || !has_private_frame(graph, context) {
            return Ok(false);
        }
        for last in calls.into_iter().filter(|_| context.permit("calls")) {
            if let Op::Call(mut site) = graph.op(last.call).clone() {
                site.tail = true;
                graph.set_op(last.call, Op::Call(site), Mode::Tuple);
            }
            if *graph.op(last.exit) == Op::Jmp {
                add_return(graph, last);
            }
        }
        if graph.stamp().control != before.control {
            graph.remove_unreachable_blocks();
        }
        Ok(graph.stamp() != before)
    }
}

fn has_work(declarations: &Declarations, graph: &Graph, last: LastCall) -> bool {
    let Op::Call(site) = graph.op(last.call) else { return false };
    let used = declarations.types().signature(site.signature).expect("a call has a function type");
    let own = declarations.signature(graph.function());
    // A result that must be widened or moved to another register is still work for the caller.
    let is_passed_alike = own.result.is_none_or(|result| {
        used.result.is_some_and(|it| it.extension == result.extension) && used.convention == own.convention
    });
    let is_due =
        if *graph.op(last.exit) == Op::Jmp { fits_in_registers(declarations, used) } else { !site.tail };
    is_due && is_passed_alike && used.parameters.iter().all(|parameter| parameter.by_value.is_none())
}

/// Floats have registers of their own, and a double word begins at an even one.
fn fits_in_registers(declarations: &Declarations, signature: &Signature) -> bool {
    let (layout, mut used) = (declarations.data_layout(), 0u64);
    for parameter in &signature.parameters {
        let Some(mode) = declarations.types().mode(parameter.ty).filter(|mode| mode.is_scalar()) else {
            return false;
        };
        if let Some(bits) =
            layout.bits(mode).filter(|_| !mode.is_float() || signature.variadic_from.is_some())
        {
            let words = bits.div_ceil(layout.pointer_bits.into());
            used = used.next_multiple_of(words) + words;
        }
    }
    used <= ARGUMENT_REGISTERS
}

fn add_return(graph: &mut Graph, last: LastCall) {
    last.remove_exit(graph);
    graph.set_current_location(graph.location(last.call));
    let memory = graph.proj(last.call, Output::Memory, Mode::Memory);
    let inputs = [&[memory], last.returned.as_slice()].concat();
    let exit = graph.pinned(graph.block_of(last.call), Op::Return, Mode::Control, &inputs);
    graph.push_input(graph.end_block(), exit);
}
