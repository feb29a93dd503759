//! Turning a function's last call of itself into a jump to its beginning.
//!
//! Where the function returns the sum or product of the call's result and another value, those other values are
//! gathered on the way down instead, and each remaining `Return` takes them in. Wrapping arithmetic is associative
//! and commutative, so the result is the same.

use firth_irgraph::{CallRules, Graph, Mode, Node, Op, Output};

use super::{LastCall, has_private_frame};
use crate::toolkit::attributes::{attributes_of, has_rule};
use crate::toolkit::branches::returns;
use crate::{GraphPass, PassContext, PassError};

/// The pass `tail-recursion`.
pub(crate) struct TailRecursion;

impl GraphPass for TailRecursion {
    fn name(&self) -> &str {
        "tail-recursion"
    }

    fn description(&self) -> &str {
        "Turns a function's last calls of itself into a loop, also under a sum or a product"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let (function, mut calls) = (context.declarations().entity(graph.function()), LastCall::all(graph));
        calls.retain(|last| {
            graph.direct_callee(last.call) == Some(graph.function())
                && matches!(graph.op(last.call), Op::Call(site) if site.signature == function.ty)
        });
        let operator = calls.iter().find_map(|&last| Some(graph.op(combination(graph, last)?).clone()));
        let operator =
            operator.filter(|_| !graph.nodes().any(|node| has_rule(graph, node, CallRules::MUST_TAIL)));
        calls.retain(|&last| {
            last.passes_result_on(graph)
                || combination(graph, last).is_some_and(|node| Some(graph.op(node)) == operator.as_ref())
        });
        if calls.is_empty()
            || function.is_replaceable()
            || attributes_of(context.declarations(), graph).no_tail_calls
            || !has_private_frame(graph, context)
            || !context.permit("functions")
        {
            return Ok(false);
        }
        make_loop(graph, &calls, operator);
        Ok(true)
    }
}

/// The returned sum or product, if the call's result is one of its operands and has no other use.
fn combination(graph: &Graph, last: LastCall) -> Option<Node> {
    let node = graph.only_user(last.result(graph)?).filter(|&user| Some(user) == last.returned)?;
    let is_simple = graph.mode(node).is_int() && graph.only_user(node).is_some();
    (is_simple && matches!(graph.op(node), Op::Add | Op::Mul) && graph.input(node, 0) != graph.input(node, 1))
        .then_some(node)
}

fn make_loop(graph: &mut Graph, calls: &[LastCall], operator: Option<Op>) {
    let (header, phis) = make_header(graph);
    let accumulator = operator.zip(calls[0].returned).map(|(op, returned)| {
        let neutral = graph.int(graph.mode(returned), i64::from(op == Op::Mul));
        (graph.pinned(header, Op::Phi, graph.mode(returned), &[neutral]), op)
    });
    for &last in calls {
        graph.set_current_location(graph.location(last.call));
        let (result, combined) = (last.result(graph), combination(graph, last));
        last.remove_exit(graph);
        let jump = graph.pinned(graph.block_of(last.call), Op::Jmp, Mode::Control, &[]);
        graph.push_input(header, jump);
        phis.iter().for_each(|&(phi, position)| graph.push_input(phi, graph.input(last.call, position)));
        if let Some((phi, op)) = &accumulator {
            let other =
                combined.and_then(|node| graph.inputs(node).iter().copied().find(|&it| Some(it) != result));
            let gathered = other.map_or(*phi, |other| graph.binary(op.clone(), *phi, other));
            graph.push_input(*phi, gathered);
        }
        combined.into_iter().for_each(|node| graph.kill(node));
        graph.remove_memory_operation(last.call);
    }
    graph.remove_unreachable_blocks();
    let Some((phi, op)) = accumulator else { return };
    for exit in returns(graph).collect::<Vec<Node>>() {
        let total = graph.binary(op.clone(), phi, graph.input(exit, 1));
        graph.set_input(exit, 1, total);
    }
}

/// Moves the function's code out of the start block. Returns its new block, and the `Phi`s there that stand for the
/// memory and the parameters, each with the position of the matching input of a call.
fn make_header(graph: &mut Graph) -> (Node, Vec<(Node, usize)>) {
    let start_block = graph.start_block();
    let is_code = |&node: &Node| !matches!(graph.op(node), Op::Start | Op::Slot(_) | Op::Proj(_));
    let code: Vec<Node> = graph.members(start_block).filter(is_code).collect();
    let jump = graph.pinned(start_block, Op::Jmp, Mode::Control, &[]);
    let header = graph.new_block(&[jump]);
    code.into_iter().for_each(|node| graph.set_block(node, Some(header)));
    let mut phis = Vec::new();
    for (output, proj) in graph.projs(graph.start()).collect::<Vec<_>>() {
        let phi = graph.pinned(header, Op::Phi, graph.mode(proj), &[]);
        graph.replace_uses(proj, phi);
        graph.push_input(phi, proj);
        phis.push((phi, if let Output::Value(index) = output { 2 + index as usize } else { 0 }));
    }
    (header, phis)
}
