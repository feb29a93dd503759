//! Giving each call that must be a tail call a `Return` in its own block.
//!
//! A front end puts the return straight after such a call, but clang's code and Firth's passes may then share one
//! return among several paths:
//!
//! ```text
//! left:  %a = Call @f   Jmp join              left:  %a = Call @f   Return %a
//! right: %b = Call @g   Jmp join        =>    right: %b = Call @g   Return %b
//! join:  Return Phi(%a, %b)
//! ```
//!
//! The pass also checks that nothing is left to do after the call. It runs before the lowerings, which take a wide
//! result apart and put it together again, so that instruction selection can rely on it.

use firth_irgraph::{CallRules, Graph, Mode, Node, Op, Opcode, Output, Use};
use firth_transform::{GraphPass, PassContext, PassError};
use rustc_hash::FxHashSet;

/// Why a call cannot be a tail call.
type Obstacle = &'static str;

const WORK_FOLLOWS: Obstacle = "the function has more to do after it";

/// The calls that are marked [`CallRules::MUST_TAIL`].
pub(crate) fn calls(graph: &Graph) -> impl Iterator<Item = Node> + '_ {
    graph.nodes_of([Opcode::Call]).filter(|&call| is_must_tail(graph, call))
}

pub(crate) fn is_must_tail(graph: &Graph, node: Node) -> bool {
    graph.call_site(node).is_some_and(|site| site.rules.contains(CallRules::MUST_TAIL))
}

/// The error for a call that must be a tail call and cannot.
pub(crate) fn refusal(graph: &Graph, call: Node, obstacle: &str) -> PassError {
    PassError::new(format!("a `musttail` call cannot reuse the frame: {obstacle}")).at(graph.location(call))
}

pub(crate) struct IsolateMustTailCalls;

impl GraphPass for IsolateMustTailCalls {
    fn name(&self) -> &str {
        "isolate-must-tail-calls"
    }

    fn description(&self) -> &str {
        "Gives each call that must be a tail call its own Return"
    }

    fn run(&self, graph: &mut Graph, _: &mut PassContext) -> Result<bool, PassError> {
        let mut changed = false;
        for call in calls(graph).collect::<Vec<_>>() {
            changed |= isolate(graph, call).map_err(|obstacle| refusal(graph, call, obstacle))?;
        }
        if changed {
            graph.remove_unreachable_blocks();
        }
        Ok(changed)
    }
}

/// Makes the call's block leave the function, and tells whether it had to change anything.
fn isolate(graph: &mut Graph, call: Node) -> Result<bool, Obstacle> {
    if graph.has_exception_edge(call) {
        return Err("it has an exception edge");
    }
    check_rest_of_block(graph, call)?;
    let block = graph.block_of(call);
    let (exit, path) = path_to_exit(graph, block)?;

    let inputs = graph.inputs(exit).iter().map(|&input| value_before(graph, input, &path));
    let inputs = inputs.collect::<Result<Vec<Node>, _>>()?;
    if let [_memory, returned] = inputs[..] {
        let is_result = graph.find_proj(call, Output::Value(0)) == Some(returned);
        if !is_result && *graph.op(returned) != Op::Unknown {
            return Err("the function returns another value than its result");
        }
    }

    let Some(first_entry) = path.first() else { return Ok(false) };
    let jump = graph.input(first_entry.user, first_entry.position);
    graph.remove_predecessor(first_entry.user, first_entry.position);
    graph.kill(jump);
    graph.set_current_location(graph.location(exit));
    let own_exit = graph.pinned(block, graph.op(exit).clone(), Mode::Control, &inputs);
    graph.push_input(graph.end_block(), own_exit);
    Ok(true)
}

/// Whether the node must run. The end of a variable's lifetime need not, since the whole frame goes.
fn is_work(graph: &Graph, node: Node) -> bool {
    let op = graph.op(node);
    op.has_effect() && !op.opcode().is_terminator() && *op != Op::LifetimeEnd
}

/// Checks the nodes of the call's block that depend on its memory.
fn check_rest_of_block(graph: &Graph, call: Node) -> Result<(), Obstacle> {
    let block = graph.block(call);
    let mut seen = FxHashSet::default();
    let mut pending = vec![call];
    while let Some(node) = pending.pop() {
        for user in graph.users(node) {
            if graph.block(user) != block || graph.opcode(user) == Opcode::Phi || !seen.insert(user) {
                continue;
            }
            if is_work(graph, user) {
                return Err(WORK_FOLLOWS);
            }
            pending.push(user);
        }
    }
    Ok(())
}

/// The `Return` or `Unreachable` that the block jumps to through idle blocks, and where it enters each of those.
fn path_to_exit(graph: &Graph, mut block: Node) -> Result<(Node, Vec<Use>), Obstacle> {
    let mut path = Vec::new();
    let mut seen = FxHashSet::default();
    while seen.insert(block) {
        let terminator = graph.terminator(block).ok_or(WORK_FOLLOWS)?;
        let entry = match graph.op(terminator) {
            Op::Return | Op::Unreachable => return Ok((terminator, path)),
            Op::Jmp => graph.destination(terminator).ok_or(WORK_FOLLOWS)?,
            _ => break,
        };
        block = entry.user;
        if graph.body(block).any(|node| is_work(graph, node)) {
            break;
        }
        path.push(entry);
    }
    Err(WORK_FOLLOWS)
}

/// What a value or memory at the end of the path is at its start.
fn value_before(graph: &Graph, mut value: Node, path: &[Use]) -> Result<Node, Obstacle> {
    for entry in path.iter().rev() {
        let block = Some(entry.user);
        while graph.block(value) == block && *graph.op(value) == Op::LifetimeEnd {
            value = graph.memory_input(value);
        }
        if graph.block(value) == block {
            if *graph.op(value) != Op::Phi {
                return Err(WORK_FOLLOWS);
            }
            value = graph.input(value, entry.position);
        }
    }
    Ok(value)
}
