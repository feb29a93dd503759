//! Tests of the LLVM IR reader. Whatever they read goes through the verifier.

mod attributes;
mod control;
mod declarations;
mod export;
mod instructions;
mod intrinsics;
mod memory;
mod mutations;
mod names;
mod optimised;
mod refusals;
mod subnormals;
mod targets;

use firth_irgraph::{EntityData, Graph, Node, Op, Opcode, Program};
use firth_llvm::Options;

fn read_with(text: &str, options: &Options) -> Program {
    let program = firth_llvm::read("test.ll", text, options).unwrap_or_else(|error| panic!("{error}"));
    firth_analysis::verify_program(&program).unwrap_or_else(|error| panic!("{error}\nin\n{text}"));
    program
}

fn plain_options() -> Options {
    let mut options = Options::default();
    (options.fold, options.promote_slots) = (false, false);
    options
}

/// Reads with the default options, having checked that the opposite ones work too.
fn read(text: &str) -> Program {
    read_with(text, &plain_options());
    read_with(text, &Options::default())
}

fn entity<'a>(program: &'a Program, name: &str) -> &'a EntityData {
    program.entity(program.find(name).unwrap())
}

fn graph<'a>(program: &'a Program, name: &str) -> &'a Graph {
    program.graph(program.find(name).unwrap()).unwrap()
}

/// The nodes of one operation, oldest first.
fn nodes(graph: &Graph, opcode: Opcode) -> Vec<Node> {
    let mut nodes: Vec<Node> = graph.nodes().filter(|&node| graph.opcode(node) == opcode).collect();
    nodes.sort_by_key(|&node| graph.number(node));
    nodes
}

fn ops(graph: &Graph, opcode: Opcode) -> Vec<&Op> {
    nodes(graph, opcode).into_iter().map(|node| graph.op(node)).collect()
}

fn returned(graph: &Graph) -> Node {
    graph.input(nodes(graph, Opcode::Return)[0], 1)
}

/// A value as an expression, in which parameters are `Value(0)` and so on.
fn expression(graph: &Graph, node: Node) -> String {
    let inputs = || graph.inputs(node).iter().map(|&input| expression(graph, input)).collect::<Vec<_>>();
    match graph.op(node) {
        Op::Const(value) => value.to_string(),
        Op::Proj(output) => format!("{output:?}"),
        op => format!("{op:?}[{}]", inputs().join(", ")),
    }
}
