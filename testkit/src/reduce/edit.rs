//! Edits to a graph.
//!
//! An edit may be applied long after it was proposed. It is void once a node that it names has gone; until then
//! what dominated its place still does, because no edit adds a path.

use std::sync::Arc;

use firth_irgraph::{Entity, Graph, Mode, Node, Op, Output, Program};

use super::values::Value;
use super::{entities, inline, tidy};

pub(super) enum Edit {
    /// Always takes this edge.
    Decide(Node),
    /// Sends the values that take this edge of a `Switch` to its default.
    DropCase(Node),
    Return(Exit),
    /// Removes an operation from the memory chain, and uses the value for its results.
    Remove(Node, Value),
    Replace(Node, Value),
    /// Moves the body of what this calls here, and leaves that function only declared.
    Inline(Node),
    /// Takes one step of tidying.
    Clear(Node),
}

/// A `Return` in the place of a block's terminator.
pub(super) struct Exit {
    pub block: Node,
    pub memory: Node,
    pub value: Value,
    /// An operation that has so far kept the value in use, and that is removed.
    pub user: Option<Node>,
    /// Whether the function may get the value's type for its result.
    pub may_retype: bool,
}

/// Applies edits that are grouped by function.
pub(super) fn apply_all(program: &mut Program, edits: &[(Entity, Edit)], tidily: bool) {
    for group in edits.chunk_by(|first, second| first.0 == second.0) {
        let Some(mut graph) = program.split_mut().1.remove(group[0].0) else { continue };
        let unused: Vec<Node> = graph.nodes().filter(|&node| tidy::is_unused(&graph, node)).collect();
        graph.set_inputs(graph.end(), &[]);
        for (_, edit) in group {
            if edit.applies(&graph) {
                edit.apply(program, &mut graph);
            }
        }
        if tidily {
            tidy::thoroughly(&mut graph);
        } else {
            tidy::sweep(&mut graph, &unused);
        }
        program.set_graph(graph);
    }
}

impl Edit {
    pub fn applies(&self, graph: &Graph) -> bool {
        match self {
            Self::Decide(node) | Self::DropCase(node) | Self::Inline(node) | Self::Clear(node) => {
                graph.contains(*node)
            }
            Self::Remove(node, value) | Self::Replace(node, value) => {
                graph.contains(*node) && value.exists(graph)
            }
            Self::Return(exit) => {
                graph.contains(exit.block) && graph.contains(exit.memory) && exit.value.exists(graph)
            }
        }
    }

    fn apply(&self, program: &mut Program, graph: &mut Graph) {
        match *self {
            Self::Decide(edge) => decide(graph, edge),
            Self::DropCase(edge) => drop_case(graph, edge),
            Self::Return(ref exit) => exit.apply(program, graph),
            Self::Remove(operation, ref value) => remove(graph, operation, value),
            Self::Replace(node, ref value) => replace(graph, node, value),
            Self::Inline(call) => {
                let callee = inline::callee(program, graph, call);
                if let Some(body) = callee.and_then(|callee| entities::take_body(program, callee)) {
                    inline::splice(graph, call, &body);
                }
            }
            Self::Clear(node) => tidy::clear(graph, node),
        }
    }
}

fn replace(graph: &mut Graph, node: Node, value: &Value) {
    let new = value.make(graph, graph.mode(node));
    graph.replace_uses(node, new);
}

fn remove(graph: &mut Graph, operation: Node, value: &Value) {
    for (output, result) in graph.projs(operation).collect::<Vec<_>>() {
        if let Output::Value(_) = output {
            replace(graph, result, value);
        }
    }
    graph.remove_memory_operation(operation);
}

fn decide(graph: &mut Graph, mut edge: Node) {
    if *graph.op(edge) == Op::Proj(Output::Exception) {
        let completes = graph.int(Mode::I1, 0);
        [_, edge] = graph.branch_instead_of_throwing(graph.skip_proj(edge), completes, None);
    }
    graph.make_unconditional(edge);
}

fn drop_case(graph: &mut Graph, edge: Node) {
    let switch = graph.skip_proj(edge);
    if let (&Op::Proj(Output::Target(dropped)), Op::Switch(table)) = (graph.op(edge), graph.op(switch)) {
        let mut table = Arc::clone(table);
        Arc::make_mut(&mut table).cases.retain(|&(_, target)| target != dropped);
        graph.set_op(switch, Op::Switch(table), Mode::Tuple);
        cut(graph, edge);
    }
}

fn cut(graph: &mut Graph, edge: Node) {
    if let Some(entry) = graph.destination(edge) {
        graph.remove_predecessor(entry.user, entry.position);
    }
    graph.kill(edge);
}

impl Exit {
    fn apply(&self, program: &mut Program, graph: &mut Graph) {
        let exits = || graph.exits(self.block);
        let Some(exit) = exits().find(|&exit| *graph.op(exit) != Op::Proj(Output::Exception)) else { return };
        let jump = graph.make_unconditional(exit);
        cut(graph, jump);
        if let (true, &Value::Node(value)) = (self.may_retype, &self.value) {
            retype(program, graph, graph.mode(value));
        }
        let result = result_mode(program, graph).map(|mode| self.value.make(graph, mode));
        let inputs: Vec<Node> = [self.memory].into_iter().chain(result).collect();
        let exit = graph.pinned(self.block, Op::Return, Mode::Control, &inputs);
        graph.push_input(graph.end_block(), exit);
        if let Some(user) = self.user.filter(|&user| graph.contains(user)) {
            remove(graph, user, &Value::Zero);
        }
    }
}

fn result_mode(program: &Program, graph: &Graph) -> Option<Mode> {
    program.types().mode(program.signature(graph.function()).result?.ty)
}

/// Makes the function's result one of this mode. The `Return`s that it has so far give zero.
fn retype(program: &mut Program, graph: &mut Graph, mode: Mode) {
    if result_mode(program, graph) == Some(mode) {
        return;
    }
    let mut signature = program.signature(graph.function()).clone();
    signature.result = Some(program.types().of_mode(mode).into());
    program.entity_mut(graph.function()).ty = program.types().function(signature);
    let zero = Value::Zero.make(graph, mode);
    for exit in graph.inputs(graph.end_block()).to_vec() {
        if *graph.op(exit) == Op::Return {
            graph.set_inputs(exit, &[graph.input(exit, 0), zero]);
        }
    }
}
