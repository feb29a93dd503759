//! All the graphs of a program as one, joined at their calls.
//!
//! The view is a snapshot beside the program, which it does not change. Its vertices are numbered densely,
//! function by function, and its edges are stored in both directions. Its size, and the time to build it, are
//! linear in the nodes plus the arguments that each call passes to each of its callees: a function's `Return`s
//! meet in one `Filter`, so that callers and `Return`s are never paired.
//!
//! The names are Firm's. A `Filter` is a `Phi` whose inputs come from other functions, and has nothing to do with an
//! exception's filter. `EndReg` and `EndExcept` are a function's regular and exceptional ends.
//!
//! ```text
//! caller:  CallBegin(f, %x) ---> start block of f     Filter(Entry, Value 0)  = %x, or another call's argument
//!                                       ...
//!          Call <--------------- EndReg of f          Filter(EndReg, Value 0) = what each Return returns
//!                                                     Filter(Call, Value 0)   = that, for each callee
//! ```

mod build;
mod calls;

use firth_irgraph::walk::Walk;
use firth_irgraph::{Entity, Mode, Node, NodeMap, Output, Program};
use fixedbitset::FixedBitSet;
use petgraph::visit::VisitMap;
use rustc_hash::FxHashMap;

use crate::lists::Lists;

/// The number of a vertex in one [`Interprocedural`] view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VertexId(u32);

impl VertexId {
    pub(crate) fn new(index: usize) -> Self {
        Self(index as u32)
    }

    /// Its position in a side table of [`Interprocedural::vertex_count`] entries.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What a vertex stands for. The entity is always the function that it belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Vertex {
    /// A node, with its own inputs unless it is the start block or a `Call`: see [`Junction`].
    Node(Entity, Node),
    /// Where this `Call` leaves for its callees. It has the `Call`'s inputs, and one user for each callee.
    CallBegin(Entity, Node),
    /// The function's normal exit.
    EndReg(Entity),
    /// The function's exceptional exit.
    EndExcept(Entity),
    /// A parameter, result or memory as a `Phi`: its input at a position is its value when the junction was
    /// entered through the input at that position. At the entry and at a call it takes the place of a `Proj`.
    Filter(Entity, Junction, Output),
    /// Every caller that the view does not see, and any value that such a caller may pass.
    UnknownCaller,
    /// Every callee that the view does not see, and any value that it may return. Its inputs are the
    /// `CallBegin`s that may lead to it.
    UnknownCallee,
}

/// A place where control merges across functions. It is the [block](Interprocedural::block) of its `Filter`s.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Junction {
    /// The start block. Its inputs are `UnknownCaller`, if there is one, and the `CallBegin` of each call.
    Entry,
    /// This `Call`. Its inputs are the `EndReg` of each callee and then the `EndExcept` of each that may throw,
    /// or `UnknownCallee` for either. The `Filter` of its result has inputs only for the former.
    Call(Node),
    /// `EndReg`. Its inputs are the `Return`s.
    EndReg,
    /// `EndExcept`. Its inputs are the `Raise`s and `Resume`s that leave the function, and the `Call`s whose
    /// exceptions may.
    EndExcept,
}

impl Vertex {
    /// The function that it belongs to.
    pub fn function(self) -> Option<Entity> {
        match self {
            Self::Node(function, _)
            | Self::CallBegin(function, _)
            | Self::EndReg(function)
            | Self::EndExcept(function)
            | Self::Filter(function, ..) => Some(function),
            Self::UnknownCaller | Self::UnknownCallee => None,
        }
    }
}

/// A program's graphs, joined through the callee sets of their calls.
///
/// For petgraph, edges lead from a vertex to its [`dependencies`](Self::dependencies).
///
/// ```
/// use firth_analysis::{Interprocedural, Junction, Vertex};
/// use firth_irgraph::{Output, Program};
///
/// let program = Program::from_text(
///     "example.fir",
///     "firth 1
///      function @again: fn(i32) {
///      block %entry
///        (memory %before, value 0 %x: i32) = Start
///        (memory %after) = Call(signature fn(i32)) %before, @again, %x
///        Return %after
///      }",
/// )?;
/// let view = Interprocedural::new(&program);
/// let again = program.find("again").unwrap();
/// let x = view.find(Vertex::Filter(again, Junction::Entry, Output::Value(0))).unwrap();
/// assert_eq!(view.inputs(x), [view.find(Vertex::UnknownCaller).unwrap(), x]);
/// assert!(view.is_backedge(x, 1));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Interprocedural {
    vertices: Vertices,
    edges: Edges,
    dependents: Lists<VertexId>,
    users: Lists<VertexId>,
}

#[derive(Clone, Debug, Default)]
struct Vertices {
    records: Vec<Record>,
    of_nodes: FxHashMap<Entity, NodeMap<Option<VertexId>>>,
    /// Those that are no `Vertex::Node`.
    added: FxHashMap<Vertex, VertexId>,
}

#[derive(Clone, Copy, Debug)]
struct Record {
    vertex: Vertex,
    mode: Mode,
    node: Option<Node>,
}

#[derive(Clone, Debug)]
struct Edges {
    dependencies: Lists<VertexId>,
    /// For each vertex, whether its first dependency is its block.
    has_block: FixedBitSet,
    /// For each item of `dependencies`.
    is_backedge: Vec<bool>,
}

impl Vertices {
    fn of_node(&self, function: Entity, node: Node) -> Option<VertexId> {
        self.of_nodes.get(&function)?[node]
    }
}

impl Edges {
    fn inputs(&self, id: VertexId) -> &[VertexId] {
        &self.dependencies[id.index()][usize::from(self.has_block[id.index()])..]
    }
}

/// The edges from a vertex, turned round: the index of each target, with the vertex.
fn reversed(from: VertexId, targets: &[VertexId]) -> impl Iterator<Item = (usize, VertexId)> + Clone {
    targets.iter().map(move |to| (to.index(), from))
}

impl Interprocedural {
    /// The view of a valid program as it is now.
    pub fn new(program: &Program) -> Self {
        let (vertices, edges) = build::build(program);
        let count = vertices.records.len();
        let ids = (0..count).map(VertexId::new);
        let dependents = ids.clone().flat_map(|id| reversed(id, &edges.dependencies[id.index()]));
        let dependents = Lists::grouped(count, dependents);
        let users = Lists::grouped(count, ids.flat_map(|id| reversed(id, edges.inputs(id))));
        Self { vertices, edges, dependents, users }
    }

    /// The number of vertices.
    pub fn vertex_count(&self) -> usize {
        self.vertices.records.len()
    }

    /// Every vertex. Those of one function stand together.
    pub fn ids(&self) -> impl ExactSizeIterator<Item = VertexId> + Clone + use<> {
        (0..self.vertex_count()).map(VertexId::new)
    }

    /// What the vertex stands for.
    pub fn vertex(&self, id: VertexId) -> Vertex {
        self.vertices.records[id.index()].vertex
    }

    /// The number of a vertex, if the view has it. For the `Proj` of a parameter, result or memory this is the
    /// `Filter` in its place. A parameter or a call's result that has no `Proj` has no `Filter`.
    pub fn find(&self, vertex: Vertex) -> Option<VertexId> {
        match vertex {
            Vertex::Node(function, node) => self.vertices.of_node(function, node),
            _ => self.vertices.added.get(&vertex).copied(),
        }
    }

    /// The node that the vertex is, or the `Proj` that it takes the place of.
    pub fn node(&self, id: VertexId) -> Option<Node> {
        self.vertices.records[id.index()].node
    }

    /// The mode of a node or `Filter`. The other vertices have mode `Control`.
    pub fn mode(&self, id: VertexId) -> Mode {
        self.vertices.records[id.index()].mode
    }

    /// The block of a pinned node or a `CallBegin`, the junction of a `Filter`, or the `CallBegin` of a `Call`.
    pub fn block(&self, id: VertexId) -> Option<VertexId> {
        self.edges.has_block[id.index()].then(|| self.dependencies(id)[0])
    }

    /// The vertex's inputs, in order.
    pub fn inputs(&self, id: VertexId) -> &[VertexId] {
        self.edges.inputs(id)
    }

    /// Those that have the vertex as an input, once for each time that they do.
    pub fn users(&self, id: VertexId) -> &[VertexId] {
        &self.users[id.index()]
    }

    /// The vertex's block, if it has one, and then its inputs.
    pub fn dependencies(&self, id: VertexId) -> &[VertexId] {
        &self.edges.dependencies[id.index()]
    }

    /// Those that have the vertex as their block or as an input.
    pub fn dependents(&self, id: VertexId) -> &[VertexId] {
        &self.dependents[id.index()]
    }

    /// Whether the input at this position closes a loop, or belongs to a call that closes a cycle of calls.
    ///
    /// # Panics
    ///
    /// If the vertex has no such input.
    pub fn is_backedge(&self, id: VertexId, position: usize) -> bool {
        let flags = &self.edges.is_backedge[self.edges.dependencies.range(id.index())];
        flags[usize::from(self.edges.has_block[id.index()]) + position]
    }

    /// The walk from a vertex to its block and inputs, like [`Inputs`](firth_irgraph::walk::Inputs).
    pub fn walk_inputs(&self) -> impl Walk<Node = VertexId> + Copy {
        Along(&self.edges.dependencies)
    }

    /// The walk from a vertex to its users, like [`Users`](firth_irgraph::walk::Users).
    pub fn walk_users(&self) -> impl Walk<Node = VertexId> + Copy {
        Along(&self.users)
    }
}

/// A walk along a list of neighbours for each vertex.
#[derive(Clone, Copy)]
struct Along<'a>(&'a Lists<VertexId>);

impl Walk for Along<'_> {
    type Node = VertexId;
    type Visited = Visited;

    fn none_visited(&self) -> Visited {
        Visited(FixedBitSet::with_capacity(self.0.len()))
    }

    fn neighbours(&self, id: VertexId) -> impl Iterator<Item = VertexId> {
        self.0[id.index()].iter().copied()
    }
}

struct Visited(FixedBitSet);

impl VisitMap<VertexId> for Visited {
    fn visit(&mut self, id: VertexId) -> bool {
        self.0.visit(id.index())
    }

    fn is_visited(&self, id: &VertexId) -> bool {
        self.0.contains(id.index())
    }

    fn unvisit(&mut self, id: VertexId) -> bool {
        self.0.unvisit(id.index())
    }
}
