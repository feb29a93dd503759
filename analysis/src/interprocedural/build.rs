//! Building the view: first number every vertex, then list the edges of each in turn.
//!
//! A junction and its `Filter`s go through the same list of ways in, which keeps their inputs in step.

use firth_irgraph::{Entity, Graph, Mode, Node, NodeMap, NodeSet, Op, Output, Program};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::calls::{Calls, Site};
use super::{Edges, Junction, Record, Vertex, VertexId, Vertices};
use crate::lists::Lists;
use crate::{Cfg, Loops};

pub(super) fn build(program: &Program) -> (Vertices, Edges) {
    let mut vertices = Vertices::default();
    vertices.add(Vertex::UnknownCaller, Mode::Control, None);
    vertices.add(Vertex::UnknownCallee, Mode::Control, None);
    for graph in program.graphs().iter() {
        vertices.add_function(program, graph);
    }

    let count = vertices.records.len();
    let mut edges = Edges {
        dependencies: Lists::with_capacity(count),
        has_block: FixedBitSet::with_capacity(count),
        is_backedge: Vec::new(),
    };
    let backedges = program.graphs().iter().map(|graph| (graph.function(), loop_backedges(graph))).collect();
    let joiner = Joiner { program, vertices: &vertices, calls: Calls::new(program), backedges };
    let mut list = Vec::new();
    for (index, record) in vertices.records.iter().enumerate() {
        list.clear();
        list.extend(joiner.block(record.vertex).map(forward));
        edges.has_block.set(index, !list.is_empty());
        joiner.inputs(record, &mut list);
        edges.dependencies.push(list.iter().map(|input| input.vertex));
        edges.is_backedge.extend(list.iter().map(|input| input.is_backedge));
    }
    (vertices, edges)
}

fn loop_backedges(graph: &Graph) -> NodeSet {
    let mut backedges = NodeSet::new(graph);
    for &edge in Loops::new(&Cfg::new(graph)).backedges() {
        backedges.insert(edge);
    }
    backedges
}

impl Vertices {
    fn add(&mut self, vertex: Vertex, mode: Mode, node: Option<Node>) -> VertexId {
        let id = VertexId::new(self.records.len());
        self.records.push(Record { vertex, mode, node });
        if !matches!(vertex, Vertex::Node(..)) {
            self.added.insert(vertex, id);
        }
        id
    }

    fn add_function(&mut self, program: &Program, graph: &Graph) {
        let function = graph.function();
        let memory = |junction| Vertex::Filter(function, junction, Output::Memory);
        let mut ids = NodeMap::new(graph);
        for node in graph.nodes() {
            let vertex = filter_for(graph, node).unwrap_or(Vertex::Node(function, node));
            ids[node] = Some(self.add(vertex, graph.mode(node), Some(node)));
            if matches!(graph.op(node), Op::Call(_)) {
                self.add(Vertex::CallBegin(function, node), Mode::Control, None);
                // The function's `EndExcept` may need a memory that its graph does not read.
                if graph.find_proj(node, Output::Memory).is_none() {
                    self.add(memory(Junction::Call(node)), Mode::Memory, None);
                }
            }
        }
        self.of_nodes.insert(function, ids);
        self.add(Vertex::EndReg(function), Mode::Control, None);
        self.add(memory(Junction::EndReg), Mode::Memory, None);
        if let Some(mode) = program.signature(function).result.and_then(|it| program.types().mode(it.ty)) {
            self.add(Vertex::Filter(function, Junction::EndReg, Output::Value(0)), mode, None);
        }
        self.add(Vertex::EndExcept(function), Mode::Control, None);
        self.add(memory(Junction::EndExcept), Mode::Memory, None);
    }
}

/// The `Filter` that takes a node's place.
fn filter_for(graph: &Graph, node: Node) -> Option<Vertex> {
    let Op::Proj(output @ (Output::Memory | Output::Value(_))) = *graph.op(node) else { return None };
    let tuple = graph.input(node, 0);
    match graph.op(tuple) {
        Op::Start => Some(Vertex::Filter(graph.function(), Junction::Entry, output)),
        Op::Call(_) => Some(Vertex::Filter(graph.function(), Junction::Call(tuple), output)),
        _ => None,
    }
}

struct Input {
    vertex: VertexId,
    is_backedge: bool,
}

/// An input that is not a backedge.
fn forward(vertex: VertexId) -> Input {
    Input { vertex, is_backedge: false }
}

/// What is wanted of each way into a junction: a `Filter`'s value of this mode, or else the control edge.
type Wanted = Option<(Output, Mode)>;

/// Finds the block and the inputs of each vertex.
struct Joiner<'a> {
    program: &'a Program,
    vertices: &'a Vertices,
    calls: Calls,
    backedges: FxHashMap<Entity, NodeSet>,
}

impl Joiner<'_> {
    fn graph(&self, function: Entity) -> &Graph {
        self.program.graph(function).expect("only functions with graphs have vertices")
    }

    fn node(&self, function: Entity, node: Node) -> VertexId {
        self.vertices.of_node(function, node).expect("every node has a vertex")
    }

    fn added(&self, vertex: Vertex) -> VertexId {
        self.vertices.added[&vertex]
    }

    fn block(&self, vertex: Vertex) -> Option<VertexId> {
        let graph = self.graph(vertex.function()?);
        match vertex {
            Vertex::Node(function, node) if matches!(graph.op(node), Op::Call(_)) => {
                Some(self.added(Vertex::CallBegin(function, node)))
            }
            Vertex::Node(function, node) | Vertex::CallBegin(function, node) => {
                let block = graph.block(node).filter(|_| !graph.opcode(node).is_floating());
                block.map(|block| self.node(function, block))
            }
            Vertex::Filter(function, junction, _) => Some(match junction {
                Junction::Entry => self.node(function, graph.start_block()),
                Junction::Call(call) => self.node(function, call),
                Junction::EndReg => self.added(Vertex::EndReg(function)),
                Junction::EndExcept => self.added(Vertex::EndExcept(function)),
            }),
            _ => None,
        }
    }

    fn inputs(&self, record: &Record, list: &mut Vec<Input>) {
        match record.vertex {
            Vertex::UnknownCaller => {}
            Vertex::UnknownCallee => {
                list.extend(self.calls.sites(None).iter().map(|&site| forward(self.call_begin(site))));
            }
            Vertex::CallBegin(function, call) => self.own_inputs(function, call, list),
            Vertex::Node(function, node) => {
                let graph = self.graph(function);
                if node == graph.start_block() {
                    self.ways_into(function, Junction::Entry, None, list);
                } else if matches!(graph.op(node), Op::Call(_)) {
                    self.ways_into(function, Junction::Call(node), None, list);
                } else {
                    self.own_inputs(function, node, list);
                }
            }
            Vertex::EndReg(function) => self.ways_into(function, Junction::EndReg, None, list),
            Vertex::EndExcept(function) => self.ways_into(function, Junction::EndExcept, None, list),
            Vertex::Filter(function, junction, output) => {
                self.ways_into(function, junction, Some((output, record.mode)), list);
            }
        }
    }

    /// Lists what is wanted of each way into a junction.
    fn ways_into(&self, function: Entity, junction: Junction, wanted: Wanted, list: &mut Vec<Input>) {
        match junction {
            Junction::Entry => self.ways_from_callers(function, wanted, list),
            Junction::Call(call) => self.ways_from_callees(function, call, wanted, list),
            Junction::EndReg => self.ways_to_return(function, wanted, list),
            Junction::EndExcept => self.ways_to_unwind(function, wanted, list),
        }
    }

    fn call_begin(&self, site: Site) -> VertexId {
        self.added(Vertex::CallBegin(site.caller, site.call))
    }

    /// Lists the inputs that a node has in its own graph.
    fn own_inputs(&self, function: Entity, node: Node, list: &mut Vec<Input>) {
        let graph = self.graph(function);
        let entries = match graph.op(node) {
            Op::Block => graph.inputs(node),
            Op::Phi => graph.inputs(graph.block_of(node)),
            _ => &[],
        };
        list.extend(graph.inputs(node).iter().enumerate().map(|(position, &input)| Input {
            vertex: self.node(function, input),
            is_backedge: entries.get(position).is_some_and(|&edge| self.backedges[&function].contains(edge)),
        }));
    }

    fn ways_from_callers(&self, function: Entity, wanted: Wanted, list: &mut Vec<Input>) {
        let unknown = self.added(Vertex::UnknownCaller);
        if self.calls.has_unknown_caller(function) {
            list.push(forward(unknown));
        }
        for &site in self.calls.sites(Some(function)) {
            let vertex = match wanted {
                None => self.call_begin(site),
                Some((output, mode)) => self.argument(site, function, output, mode).unwrap_or(unknown),
            };
            list.push(Input { vertex, is_backedge: self.calls.is_backedge(site.caller, function) });
        }
    }

    /// What a call passes for a parameter or for memory. C allows calls with the wrong signature, and the
    /// address that a `by_value` parameter holds is that of a copy.
    fn argument(&self, site: Site, callee: Entity, output: Output, mode: Mode) -> Option<VertexId> {
        let parameters = &self.program.signature(callee).parameters;
        let graph = self.graph(site.caller);
        let argument = match output {
            Output::Value(index) if parameters[index as usize].by_value.is_some() => return None,
            Output::Value(index) => *graph.call_arguments(site.call).get(index as usize)?,
            _ => graph.memory_input(site.call),
        };
        (graph.mode(argument) == mode).then(|| self.node(site.caller, argument))
    }

    fn ways_from_callees(&self, caller: Entity, call: Node, wanted: Wanted, list: &mut Vec<Input>) {
        let targets = self.calls.targets(caller, call).iter();
        let is_result = matches!(wanted, Some((Output::Value(_), _)));
        let regular = targets.clone().map(|target| (target.callee, Junction::EndReg));
        let throwing = targets.filter(|target| target.may_throw && !is_result);
        for (callee, exit) in regular.chain(throwing.map(|target| (target.callee, Junction::EndExcept))) {
            let vertex = callee.and_then(|callee| self.exit(callee, exit, wanted));
            list.push(Input {
                vertex: vertex.unwrap_or(self.added(Vertex::UnknownCallee)),
                is_backedge: callee.is_some_and(|callee| self.calls.is_backedge(caller, callee)),
            });
        }
    }

    /// A callee's exit or one of its `Filter`s, unless the caller expects a result that it does not give.
    fn exit(&self, callee: Entity, exit: Junction, wanted: Wanted) -> Option<VertexId> {
        match (wanted, exit) {
            (None, Junction::EndReg) => Some(self.added(Vertex::EndReg(callee))),
            (None, _) => Some(self.added(Vertex::EndExcept(callee))),
            (Some((output, mode)), _) => {
                let filter = *self.vertices.added.get(&Vertex::Filter(callee, exit, output))?;
                (self.vertices.records[filter.index()].mode == mode).then_some(filter)
            }
        }
    }

    fn ways_to_return(&self, function: Entity, wanted: Wanted, list: &mut Vec<Input>) {
        let graph = self.graph(function);
        let returns =
            graph.inputs(graph.end_block()).iter().filter(|&&it| matches!(graph.op(it), Op::Return));
        list.extend(returns.map(|&exit| forward(self.leaving_by(function, exit, wanted))));
    }

    fn ways_to_unwind(&self, function: Entity, wanted: Wanted, list: &mut Vec<Input>) {
        let graph = self.graph(function);
        let exits = graph.inputs(graph.end_block()).iter();
        let throws = exits.filter(|&&exit| !matches!(graph.op(exit), Op::Return | Op::Unreachable));
        list.extend(throws.map(|&exit| forward(self.leaving_by(function, exit, wanted))));
        for call in graph.nodes().filter(|&node| self.calls.unwinds_out_of(graph, node)) {
            list.push(forward(match wanted {
                None => self.node(function, call),
                Some((output, _)) => self.added(Vertex::Filter(function, Junction::Call(call), output)),
            }));
        }
    }

    /// A terminator that leaves the function, or its memory or result.
    fn leaving_by(&self, function: Entity, exit: Node, wanted: Wanted) -> VertexId {
        let graph = self.graph(function);
        let node = match wanted {
            None => exit,
            Some((Output::Value(_), _)) => {
                let [_memory, result] = graph.operands(exit);
                result
            }
            Some(_) => graph.memory_input(exit),
        };
        self.node(function, node)
    }
}
