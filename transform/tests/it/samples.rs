//! Small functions that are written by hand.

use std::sync::LazyLock;

use firth_analysis::verify;
use firth_interpreter::{Interpreter, Library, Options, Value};
use firth_irgraph::{Access, Align, Builder, Graph, Mode, Node, Opcode, Program, Scalar, Signature};
use firth_transform::{GraphPass, Registry};

/// The built-in graph pass of this name.
pub fn graph_pass(name: &str) -> &'static dyn GraphPass {
    static REGISTRY: LazyLock<Registry> = LazyLock::new(Registry::default);
    REGISTRY.find(name).unwrap().as_graph().unwrap()
}

pub fn word() -> Access {
    Access::new(Mode::I32, Align::new(4).unwrap())
}

/// The globals of a [`function`]'s program, with their first values.
const CELLS: [(&str, i64); 2] = [("first", 3), ("second", 1)];

/// The address of one of the two [`CELLS`].
pub fn cell(b: &mut Builder, index: usize) -> Node {
    let global = b.declarations().find(CELLS[index].0).unwrap();
    b.address(global)
}

/// Adds a function from two `i32`s to one, and returns its verified graph.
pub fn define(program: &mut Program, name: &str, body: impl FnOnce(&mut Builder, [Node; 2])) -> Graph {
    let int = program.types().int(32);
    let function = program.add_function(name, Signature::new([int, int], Some(int)));
    let mut b = Builder::new(program, function);
    let parameters = [b.parameter(0), b.parameter(1)];
    body(&mut b, parameters);
    let graph = b.finish();
    verify(program, &graph).unwrap();
    graph
}

pub fn function(body: impl FnOnce(&mut Builder, [Node; 2])) -> (Program, Graph) {
    let mut program = Program::default();
    for (name, value) in CELLS {
        let initialiser = program.const_scalar(Scalar::int(Mode::I32, value));
        program.add_global(name, initialiser);
    }
    let graph = define(&mut program, "f", body);
    (program, graph)
}

pub fn nodes_of(graph: &Graph, opcode: Opcode) -> Vec<Node> {
    graph.nodes().filter(|&node| graph.opcode(node) == opcode).collect()
}

/// What a version of a function returns in the interpreter.
pub fn run(program: &Program, graph: &Graph, arguments: [i64; 2]) -> i64 {
    verify(program, graph).unwrap();
    let mut program = program.clone();
    program.set_graph(graph.clone());
    let library = Library::empty();
    let mut interpreter = Interpreter::new(&program, &library, Options::default()).unwrap();
    let arguments = arguments.map(|argument| Value::int(Mode::I32, argument));
    let result = interpreter.run(graph.function(), &arguments).unwrap();
    result.unwrap().to_i64().unwrap()
}
