//! Marking the calls that may reuse their caller's frame, which a back end then makes into jumps (sibling calls).
//!
//! A back end looks only within one block. So a call that reaches a shared `Return` by a jump gets a `Return` of its
//! own, but only if the target passes all its arguments in registers. Otherwise it may well stay a call, and the copy
//! of the epilogue would be wasted.

use firth_irgraph::{Declarations, Graph, Mode, Op, Output};

use super::{LastCall, may_give_up_frame};
use crate::toolkit::attributes::edit_call_site;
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
        let before = graph.stamp();
        let mut calls = LastCall::all(graph);
        calls
            .retain(|&last| last.passes_result_on(graph) && should_mark(context.declarations(), graph, last));
        if calls.is_empty() || !may_give_up_frame(graph, context) {
            return Ok(false);
        }
        for last in calls {
            if !context.permit("calls") {
                break;
            }
            edit_call_site(graph, last.call, |site| site.tail = true);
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

/// Whether the call can be a jump, and is not yet ready to be one.
fn should_mark(declarations: &Declarations, graph: &Graph, last: LastCall) -> bool {
    let site = graph.call_site(last.call).expect("it is a call");
    let used = declarations.types().signature(site.signature).expect("a call has a function type");
    let own = declarations.signature(graph.function());
    // One of LLVM's intrinsics has no address to jump to.
    let callee = graph.direct_callee(last.call);
    if callee.is_some_and(|callee| declarations.name(callee).as_bytes().starts_with(b"llvm.")) {
        return false;
    }
    // A result that must be widened or moved to another register is still work for the caller.
    let result_is_passed_alike = own.result.is_none_or(|result| {
        used.result.is_some_and(|it| it.extension == result.extension) && used.convention == own.convention
    });
    if !result_is_passed_alike || used.parameters.iter().any(|parameter| parameter.by_value.is_some()) {
        return false;
    }
    match graph.op(last.exit) {
        Op::Jmp => declarations.target().description().passes_in_registers(declarations.types(), used),
        _ => !site.tail,
    }
}

fn add_return(graph: &mut Graph, last: LastCall) {
    last.remove_exit(graph);
    graph.set_current_location(graph.location(last.call));
    let mut inputs = vec![graph.proj(last.call, Output::Memory, Mode::Memory)];
    inputs.extend(last.returned);
    let exit = graph.pinned(graph.block_of(last.call), Op::Return, Mode::Control, &inputs);
    graph.push_input(graph.end_block(), exit);
}
