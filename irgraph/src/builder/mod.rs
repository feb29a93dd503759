//! Building a graph in SSA form from variables and jumps.

mod control;
mod memory;
mod objects;
pub(crate) mod variables;

use std::ops::{Deref, DerefMut};

pub use self::variables::Variable;
use self::variables::Variables;
use crate::{Declarations, Entity, Graph, Mode, Node, NodeSet, Op, Opcode, Output};

/// Builds the graph of one function, block by block.
///
/// The builder makes the `Phi`s for its variables, threads memory, and keeps endless loops alive. It
/// dereferences to the [`Graph`], whose constructors make the floating nodes. Every handle stays valid until
/// [`finish`](Self::finish). For a graph with exactly the nodes asked for, call `set_folding(false)` first.
///
/// ```
/// use firth_irgraph::{Builder, Mode, Program, Relation, Signature};
///
/// // int count_down(int n) { while (n > 0) n -= 3; return n; }
/// let mut program = Program::default();
/// let int = program.types().int(32);
/// let function = program.add_function("count_down", Signature::new([int], Some(int)));
/// let mut b = Builder::new(&program, function);
/// let (n, argument) = (b.variable(Mode::I32), b.parameter(0));
/// b.set_value(n, argument);
/// let [test, body, exit] = [(); 3].map(|()| b.new_block());
/// b.jump(test);
///
/// b.switch_to(test);
/// let (value, zero, three) = (b.get_value(n), b.int(Mode::I32, 0), b.int(Mode::I32, 3));
/// let positive = b.compare(Relation::SGT, value, zero);
/// b.branch(positive, body, exit);
///
/// b.switch_to(body);
/// let smaller = b.sub(value, three);
/// b.set_value(n, smaller);
/// b.jump(test);
///
/// b.switch_to(exit);
/// let result = b.get_value(n);
/// b.ret(Some(result));
/// let graph = b.finish();
/// assert_eq!(graph.phis(test).collect::<Vec<_>>(), [value]);
/// program.set_graph(graph);
/// ```
#[derive(Debug)]
pub struct Builder<'a> {
    declarations: &'a Declarations,
    graph: Graph,
    variables: Variables,
    memory: Variable,
    parameters: Vec<Node>,
    current: Option<Node>,
    blocks: Vec<Node>,
}

impl<'a> Builder<'a> {
    /// Begins the body of `function`, in its start block. Panics unless the entity has a function type
    /// whose parameters have a layout.
    pub fn new(declarations: &'a Declarations, function: Entity) -> Self {
        Self::with_capacity(declarations, function, 0)
    }

    /// As [`new`](Self::new), with room for about so many nodes, which spares growing step by step.
    pub fn with_capacity(declarations: &'a Declarations, function: Entity, nodes: usize) -> Self {
        let mut graph = Graph::with_capacity(function, nodes);
        let (start, start_block) = (graph.start(), graph.start_block());
        let mut variables = Variables::default();
        variables.reserve(nodes);
        variables.mature(&mut graph, start_block);
        let memory = variables.declare(Mode::Memory);
        variables.write(memory, start_block, graph.new_proj(start, Output::Memory, Mode::Memory));
        let parameters = (0..)
            .zip(&declarations.signature(function).parameters)
            .map(|(index, parameter)| {
                let mode = declarations.types().mode(parameter.ty).expect("a parameter is a value");
                graph.new_proj(start, Output::Value(index), mode)
            })
            .collect();
        Self {
            declarations,
            graph,
            variables,
            memory,
            parameters,
            current: Some(start_block),
            blocks: Vec::new(),
        }
    }

    /// The rest of the program.
    pub fn declarations(&self) -> &'a Declarations {
        self.declarations
    }

    /// The value of a parameter. Panics if the function has none at that position.
    pub fn parameter(&self, position: usize) -> Node {
        self.parameters[position]
    }

    /// A new variable. It is `Unknown` wherever it has not been set.
    pub fn variable(&mut self, mode: Mode) -> Variable {
        self.variables.declare(mode)
    }

    /// Assigns to a variable in the current block.
    pub fn set_value(&mut self, variable: Variable, value: Node) {
        let block = self.current_block();
        self.variables.write(variable, block, value);
    }

    /// The value that a variable has at this point.
    pub fn get_value(&mut self, variable: Variable) -> Node {
        let block = self.current_block();
        self.variables.read(&mut self.graph, variable, block)
    }

    /// A new block, which can be jumped to until it is matured.
    pub fn new_block(&mut self) -> Node {
        let block = self.graph.new_block(&[]);
        self.blocks.push(block);
        block
    }

    /// Promises that no more jumps to the block will be made.
    ///
    /// This is optional, but the sooner it is said, the fewer needless `Phi`s are made and removed again.
    pub fn mature(&mut self, block: Node) {
        self.variables.mature(&mut self.graph, block);
    }

    /// Makes this the block that operations are added to.
    pub fn switch_to(&mut self, block: Node) {
        self.current = Some(block);
    }

    /// Whether there is a current block. There is none after a jump or return.
    pub fn is_in_block(&self) -> bool {
        self.current.is_some()
    }

    /// The block that operations are added to. After a jump or return, that is a new, unreachable one.
    pub fn current_block(&mut self) -> Node {
        self.current.unwrap_or_else(|| {
            let block = self.graph.new_block(&[]);
            self.mature(block);
            *self.current.insert(block)
        })
    }

    /// Matures every block and removes unreachable blocks and needless `Phi`s.
    ///
    /// Each reachable block must have been ended; the verifier reports one that was not. Nodes that are
    /// removed here include those that fold once a `Phi` is gone, so a handle from before may be stale.
    pub fn finish(mut self) -> Graph {
        for block in std::mem::take(&mut self.blocks) {
            self.mature(block);
        }
        let mut graph = self.graph;
        graph.remove_unreachable_blocks();
        remove_trivial_phis(&mut graph);
        graph.update_keep_alives();
        graph.set_current_location(None);
        graph
    }
}

/// Replaces each `Phi` that merges one value by that value, and folds what that uncovers.
fn remove_trivial_phis(graph: &mut Graph) {
    let mut pending: std::collections::VecDeque<Node> = graph.nodes_of([Opcode::Phi]).collect();
    let mut queued = NodeSet::new(graph);
    pending.iter().for_each(|&phi| _ = queued.insert(phi));
    while let Some(node) = pending.pop_front() {
        queued.remove(node);
        let replacement = match graph.op(node) {
            Op::Phi => graph.trivial_phi_value(node),
            _ if graph.is_folding() => graph.refold(node),
            _ => None,
        };
        if let Some(replacement) = replacement {
            pending.extend(graph.users(node).filter(|&user| user != node && queued.insert(user)));
            graph.replace(node, replacement);
        }
    }
}

impl Deref for Builder<'_> {
    type Target = Graph;

    fn deref(&self) -> &Graph {
        &self.graph
    }
}

impl DerefMut for Builder<'_> {
    fn deref_mut(&mut self) -> &mut Graph {
        &mut self.graph
    }
}
