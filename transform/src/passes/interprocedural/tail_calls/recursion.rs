//! Tail recursion elimination: turning a function's last calls of itself into jumps to its beginning.
//!
//! The body becomes a loop, whose header has a `Phi` for the memory and for each parameter.
//!
//! Where the function returns the sum or the product of the call's result and another value, those other values are
//! gathered in an *accumulator* on the way down instead, and each remaining `Return` takes it in. Wrapping arithmetic
//! is associative and commutative, so the result is the same.
//!
//! ```text
//! factorial(n):                           factorial(n):
//!   if n == 0  return 1            =>       product = 1
//!   return n * factorial(n - 1)             while n != 0  { product *= n;  n -= 1 }
//!                                           return product * 1
//! ```

use firth_irgraph::{CallRules, Graph, Mode, Node, Op, Opcode, Output};

use super::{LastCall, RESULT, may_give_up_frame};
use crate::toolkit::attributes::has_rule;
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
        let function = context.declarations().entity(graph.function());
        let mut calls = LastCall::all(graph);
        calls.retain(|last| {
            graph.direct_callee(last.call) == Some(graph.function())
                && graph.call_site(last.call).is_some_and(|site| site.signature == function.ty)
        });
        let operator = accumulating_operator(graph, &calls);
        calls.retain(|&last| {
            last.passes_result_on(graph)
                || combination(graph, last).is_some_and(|node| Some(graph.op(node)) == operator.as_ref())
        });
        // A replaceable function's call of its own name may reach another definition.
        if calls.is_empty() || function.is_replaceable() || !may_give_up_frame(graph, context) {
            return Ok(false);
        }
        if !context.permit("functions") {
            return Ok(false);
        }
        make_loop(graph, &calls, operator);
        Ok(true)
    }
}

/// The returned sum or product, if the call's result is one of its operands and has no other use.
fn combination(graph: &Graph, last: LastCall) -> Option<Node> {
    let node = graph.only_user(last.result(graph)?)?;
    let (Op::Add | Op::Mul, &[left, right]) = (graph.op(node), graph.inputs(node)) else { return None };
    let is_only_returned = Some(node) == last.returned && graph.only_user(node).is_some();
    (is_only_returned && graph.mode(node).is_int() && left != right).then_some(node)
}

/// The operator of the accumulator. There is only one, so it is that of the first call which needs any.
fn accumulating_operator(graph: &Graph, calls: &[LastCall]) -> Option<Op> {
    let first = calls.iter().find_map(|&last| combination(graph, last))?;
    // Every `Return` would take the accumulator in, but nothing may come between a musttail call and its own.
    let has_must_tail_call =
        graph.nodes_of([Opcode::Call]).any(|call| has_rule(graph, call, CallRules::MUST_TAIL));
    (!has_must_tail_call).then(|| graph.op(first).clone())
}

/// The top of the new loop.
struct Header {
    block: Node,
    /// The `Phi` that stands for each output of `Start`.
    phis: Vec<(Output, Node)>,
}

struct Accumulator {
    phi: Node,
    operator: Op,
}

fn make_loop(graph: &mut Graph, calls: &[LastCall], operator: Option<Op>) {
    let header = Header::new(graph);
    let mut accumulator = None;
    if let (Some(operator), Some(returned)) = (operator, calls[0].returned) {
        let mode = graph.mode(returned);
        let neutral = graph.int(mode, if operator == Op::Mul { 1 } else { 0 });
        let phi = graph.pinned(header.block, Op::Phi, mode, &[neutral]);
        accumulator = Some(Accumulator { phi, operator });
    }
    for &last in calls {
        jump_instead_of_calling(graph, last, &header, accumulator.as_ref());
    }
    graph.remove_unreachable_blocks();

    let Some(Accumulator { phi, operator }) = accumulator else { return };
    for exit in returns(graph).collect::<Vec<Node>>() {
        let total = graph.binary(operator.clone(), phi, graph.input(exit, RESULT));
        graph.set_input(exit, RESULT, total);
    }
}

fn jump_instead_of_calling(
    graph: &mut Graph,
    last: LastCall,
    header: &Header,
    accumulator: Option<&Accumulator>,
) {
    graph.set_current_location(graph.location(last.call));
    let result = last.result(graph);
    let combined = combination(graph, last);
    last.remove_exit(graph);

    let jump = graph.pinned(graph.block_of(last.call), Op::Jmp, Mode::Control, &[]);
    graph.push_input(header.block, jump);
    for &(output, phi) in &header.phis {
        let passed = match output {
            Output::Value(index) => graph.call_arguments(last.call)[index as usize],
            _ => graph.memory_input(last.call),
        };
        graph.push_input(phi, passed);
    }
    if let Some(&Accumulator { phi, ref operator }) = accumulator {
        let mut gathered = phi;
        if let Some(combined) = combined {
            let [left, right] = graph.operands(combined);
            let other = if Some(left) == result { right } else { left };
            gathered = graph.binary(operator.clone(), phi, other);
        }
        graph.push_input(phi, gathered);
    }
    if let Some(combined) = combined {
        graph.kill(combined);
    }
    graph.remove_memory_operation(last.call);
}

impl Header {
    /// Moves the function's code out of the start block, which no edge may enter, into a block of its own.
    fn new(graph: &mut Graph) -> Self {
        let start_block = graph.start_block();
        let code: Vec<Node> = graph
            .members(start_block)
            .filter(|&node| !matches!(graph.op(node), Op::Start | Op::Slot(_) | Op::Proj(_)))
            .collect();
        let jump = graph.pinned(start_block, Op::Jmp, Mode::Control, &[]);
        let block = graph.new_block(&[jump]);
        for node in code {
            graph.set_block(node, Some(block));
        }
        let mut phis = Vec::new();
        for (output, proj) in graph.projs(graph.start()).collect::<Vec<_>>() {
            let phi = graph.pinned(block, Op::Phi, graph.mode(proj), &[]);
            graph.replace_uses(proj, phi);
            graph.push_input(phi, proj);
            phis.push((output, phi));
        }
        Self { block, phis }
    }
}
