//! Marking the calls that may reuse their caller's frame, and putting a `Return` straight after them.

use firth_irgraph::{Declarations, Graph, Mode, Op, Output};

use super::{LastCall, has_private_frame};
use crate::toolkit::attributes::attributes_of;
use crate::{GraphPass, PassContext, PassError};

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
        if attributes_of(context.declarations(), graph).no_tail_calls {
            return Ok(false);
        }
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
    if graph
        .direct_callee(last.call)
        .is_some_and(|callee| declarations.name(callee).as_bytes().starts_with(b"llvm."))
    {
        return false;
    }
    let used = declarations.types().signature(site.signature).expect("a call has a function type");
    let own = declarations.signature(graph.function());
    // A result that must be widened or moved to another register is still work for the caller.
    let is_passed_alike = own.result.is_none_or(|result| {
        used.result.is_some_and(|it| it.extension == result.extension) && used.convention == own.convention
    });
    let is_due = if *graph.op(last.exit) == Op::Jmp {
        declarations.target().description().passes_in_registers(declarations.types(), used)
    } else {
        !site.tail
    };
    is_due && is_passed_alike && used.parameters.iter().all(|parameter| parameter.by_value.is_none())
}

fn add_return(graph: &mut Graph, last: LastCall) {
    last.remove_exit(graph);
    graph.set_current_location(graph.location(last.call));
    let memory = graph.proj(last.call, Output::Memory, Mode::Memory);
    let inputs = [&[memory], last.returned.as_slice()].concat();
    let exit = graph.pinned(graph.block_of(last.call), Op::Return, Mode::Control, &inputs);
    graph.push_input(graph.end_block(), exit);
}
