//! The graph of one function: its storage and how to read it.

mod arena;
mod backedges;
mod compact;
mod construct;
mod copy;
mod diamond;
mod edges;
mod edit;
mod handles;
mod journal;
mod keep_alive;
mod named_inputs;
mod node_data;
mod numbering;
mod reachable;
mod references;
mod repair;
mod restore;
mod rewire;
mod settled;
mod source_names;
mod split;
mod ssa_variables;
mod tables;

use rustc_hash::FxHashMap;

use self::arena::Arena;
use self::backedges::Backedges;
pub use self::copy::Copies;
pub use self::diamond::Diamond;
use self::edges::EdgePool;
pub use self::journal::Edit;
use self::node_data::NodeData;
use self::numbering::ValueTable;
use self::references::LatestReferences;
pub use self::references::References;
pub use self::split::Split;
pub use self::ssa_variables::SsaVariables;
pub use self::tables::{Node, NodeMap, NodeSet};
use crate::{Entity, Location, Mode, Name, Op, OpView, Opcode, Output, Scalar, Symbol};

/// The body of a function, as a sea of nodes.
///
/// Pinned nodes belong to a block. Floating ones ([`Opcode::is_floating`]) have none until code motion
/// places them. Every edit keeps the out-edges current. Methods panic when given a killed node.
///
/// ```
/// use firth_irgraph::{Graph, Mode, Program, Signature, ops};
///
/// let mut program = Program::default();
/// let mut graph = Graph::new(program.add_function("f", Signature::default()));
/// let (x, y, one) = (graph.unknown(Mode::I32), graph.unknown(Mode::I32), graph.int(Mode::I32, 1));
/// let sum = graph.add(x, one);
/// assert_eq!(graph.add(one, x), sum);
///
/// graph.replace(x, y);
/// assert_eq!(graph.view::<ops::Add>(sum).map(|add| add.left), Some(y));
/// assert!(graph.users(y).eq([sum]) && !graph.contains(x));
/// ```
#[derive(Clone, Debug)]
pub struct Graph {
    function: Entity,
    nodes: Arena,
    edges: EdgePool,
    values: ValueTable,
    start: Node,
    end: Node,
    /// The count of control edits at which every block was last known to be reachable.
    all_reachable_at: Option<u64>,
    /// The same for when every block was last known to reach the end block.
    all_reach_end_at: Option<u64>,
    next_number: u32,
    stamp: Stamp,
    backedges: Option<Backedges>,
    placed_at: Option<Stamp>,
    folding: bool,
    current_location: Option<Location>,
    source_names: FxHashMap<Node, Name>,
    journal: Option<Vec<Edit>>,
    references: LatestReferences,
}

/// How often a graph has been edited. Facts computed at one stamp hold while the graph still has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stamp {
    /// Edits to blocks and to the edges between them.
    pub control: u64,
    /// All other edits.
    pub data: u64,
}

/// An out-edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(clippy::exhaustive_structs, reason = "a user and a position name an edge completely")]
pub struct Use {
    /// The node that has the input.
    pub user: Node,
    /// Which of its inputs it is.
    pub position: usize,
}

impl Graph {
    /// A graph for `function` with a start block that holds `Start`, and an end block that holds `End`.
    pub fn new(function: Entity) -> Self {
        Self::with_capacity(function, 0)
    }

    pub(crate) fn with_capacity(function: Entity, nodes: usize) -> Self {
        let mut graph = Self {
            function,
            nodes: Arena::new(),
            edges: EdgePool::default(),
            values: ValueTable::default(),
            start: Node::NONE,
            end: Node::NONE,
            all_reachable_at: None,
            all_reach_end_at: None,
            next_number: 0,
            stamp: Stamp::default(),
            backedges: None,
            placed_at: None,
            folding: true,
            current_location: None,
            source_names: FxHashMap::default(),
            journal: None,
            references: LatestReferences::default(),
        };
        graph.reserve(nodes);
        let start_block = graph.new_block(&[]);
        graph.start = graph.pinned(start_block, Op::Start, Mode::Tuple, &[]);
        let end_block = graph.new_block(&[]);
        graph.end = graph.pinned(end_block, Op::End, Mode::Tuple, &[]);
        graph
    }

    #[inline]
    fn data(&self, node: Node) -> &NodeData {
        self.nodes.get(node)
    }

    #[inline]
    fn data_mut(&mut self, node: Node) -> &mut NodeData {
        self.nodes.get_mut(node)
    }

    /// The function whose body this is.
    #[inline]
    pub fn function(&self) -> Entity {
        self.function
    }

    /// The `Start` node.
    #[inline]
    pub fn start(&self) -> Node {
        self.start
    }

    /// The `End` node.
    #[inline]
    pub fn end(&self) -> Node {
        self.end
    }

    /// The block in which execution begins. It has no predecessors.
    #[inline]
    pub fn start_block(&self) -> Node {
        self.block_of(self.start)
    }

    /// The block that every `Return`, and every other way out of the function, leads to.
    #[inline]
    pub fn end_block(&self) -> Node {
        self.block_of(self.end)
    }

    /// The edit counts. How much an edit adds to them is not specified.
    #[inline]
    pub fn stamp(&self) -> Stamp {
        self.stamp
    }

    /// The number of nodes that have not been killed.
    #[inline]
    pub fn node_count(&self) -> usize {
        self.nodes.count()
    }

    /// A small number that no other node has had since the graph was last compacted.
    #[inline]
    pub fn index(&self, node: Node) -> usize {
        node.above(self.nodes.first())
    }

    /// A bound on [`index`](Self::index).
    #[inline]
    pub fn index_bound(&self) -> usize {
        self.nodes.places()
    }

    /// Every node that has not been killed, used or not, oldest first.
    #[inline]
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = Node> + '_ {
        self.nodes.all()
    }

    /// Those of the [`nodes`](Self::nodes) that have one of these opcodes. It does not touch the others.
    #[inline]
    pub fn nodes_of<const N: usize>(&self, opcodes: [Opcode; N]) -> impl Iterator<Item = Node> + '_ {
        self.nodes.with_opcodes(opcodes)
    }

    /// Whether the node has not been killed.
    #[inline]
    pub fn contains(&self, node: Node) -> bool {
        self.nodes.tag(node).is_some_and(|tag| tag.opcode.is_some())
    }

    /// The node's operation and attribute. Where the [`opcode`](Self::opcode) will do, that reads less memory.
    #[inline]
    pub fn op(&self, node: Node) -> &Op {
        self.nodes.op(node)
    }

    /// The node's operation.
    #[inline]
    pub fn opcode(&self, node: Node) -> Opcode {
        self.nodes.opcode(node)
    }

    /// What the node yields.
    #[inline]
    pub fn mode(&self, node: Node) -> Mode {
        self.data(node).mode
    }

    /// The number that names the node in dumps. It keeps it for life; later nodes have higher ones.
    #[inline]
    pub fn number(&self, node: Node) -> u32 {
        self.data(node).number
    }

    /// Where in the source code the node comes from.
    #[inline]
    pub fn location(&self, node: Node) -> Option<Location> {
        self.nodes.location(node)
    }

    /// The node's inputs, in order. Its block is not one of them.
    #[inline]
    pub fn inputs(&self, node: Node) -> &[Node] {
        let data = self.data(node);
        let first = data.first_edge as usize + 1;
        &self.edges.targets[first..first + data.arity as usize]
    }

    /// One input. Panics if there is none at that position.
    #[inline]
    pub fn input(&self, node: Node, position: usize) -> Node {
        self.inputs(node)[position]
    }

    /// The first `N` inputs, as in `let [left, right] = graph.operands(sum)`. Panics if there are fewer.
    #[inline]
    pub fn operands<const N: usize>(&self, node: Node) -> [Node; N] {
        *self.inputs(node).first_chunk().expect("the node has fewer inputs")
    }

    /// The node's parts by name if it is of the operation `V`, as in `graph.view::<ops::Load>(node)`.
    #[inline]
    pub fn view<V: OpView>(&self, node: Node) -> Option<V> {
        V::of(self, node)
    }

    /// The node's block. Blocks have none, nor do floating nodes that have not been placed.
    #[inline]
    pub fn block(&self, node: Node) -> Option<Node> {
        let block = self.edges.targets[self.data(node).first_edge as usize];
        (block != Node::NONE).then_some(block)
    }

    /// The block of a pinned or placed node. Panics for any other.
    #[inline]
    pub fn block_of(&self, node: Node) -> Node {
        self.block(node).expect("the node is in no block")
    }

    /// The value of a `Const`.
    #[inline]
    pub fn as_const(&self, node: Node) -> Option<&Scalar> {
        match self.op(node) {
            Op::Const(value) => Some(value),
            _ => None,
        }
    }

    /// The value of a `Const` as a signed number, if that fits.
    #[inline]
    pub fn as_i64(&self, node: Node) -> Option<i64> {
        self.as_const(node)?.to_i64()
    }

    /// A tuple's `Proj`s, each with what it reads. A tuple has at most one for each output.
    #[inline]
    pub fn projs(&self, tuple: Node) -> impl Iterator<Item = (Output, Node)> + Clone + '_ {
        self.users(tuple).filter_map(|user| match *self.op(user) {
            Op::Proj(output) => Some((output, user)),
            _ => None,
        })
    }

    /// The `Proj` that reads this output of a tuple, if there is one.
    #[inline]
    pub fn find_proj(&self, tuple: Node, output: Output) -> Option<Node> {
        self.projs(tuple).find_map(|(read, proj)| (read == output).then_some(proj))
    }

    /// Whether the node is an operation that ends its block with a regular and an exception edge.
    #[inline]
    pub fn has_exception_edge(&self, node: Node) -> bool {
        // The first three tests spare a walk over the users of a value, or over the targets of a large switch.
        self.nodes.has_had_exception_edge()
            && self.mode(node) == Mode::Tuple
            && !matches!(self.opcode(node), Opcode::Start | Opcode::Switch | Opcode::IJmp)
            && self.find_proj(node, Output::Exception).is_some()
    }

    /// The function that a `Call` names, if it does not go through a computed address. It may be an alias.
    #[inline]
    pub fn direct_callee(&self, call: Node) -> Option<Entity> {
        let &[_, address, ..] = (self.opcode(call) == Opcode::Call).then(|| self.inputs(call))? else {
            return None;
        };
        match *self.op(address) {
            Op::SymConst(Symbol::Address(callee)) => Some(callee),
            _ => None,
        }
    }

    /// The tuple that a `Proj` reads; any other node itself.
    #[inline(always)]
    pub fn skip_proj(&self, node: Node) -> Node {
        if self.opcode(node) == Opcode::Proj { self.input(node, 0) } else { node }
    }

    /// The node that ends a block: a terminator, or an operation with an exception edge.
    #[inline]
    pub fn terminator(&self, block: Node) -> Option<Node> {
        self.exits(block).next().map(|exit| self.skip_proj(exit))
    }

    /// The block that a control edge enters, and the edge's position among that block's inputs.
    #[inline]
    pub fn destination(&self, edge: Node) -> Option<Use> {
        self.uses(edge).next()
    }

    /// The block that each of a block's inputs leaves, in order.
    #[inline]
    pub fn predecessors(&self, block: Node) -> impl ExactSizeIterator<Item = Node> + Clone + '_ {
        self.inputs(block).iter().map(|&edge| self.block_of(edge))
    }

    /// The block that each of a block's exits enters, in no particular order.
    #[inline]
    pub fn successors(&self, block: Node) -> impl Iterator<Item = Node> + Clone + '_ {
        self.exits(block).filter_map(|exit| self.users(exit).next())
    }

    /// Whether code motion has given every floating node a block, and nothing has been edited since.
    pub fn is_placed(&self) -> bool {
        self.placed_at == Some(self.stamp)
    }

    /// Declares that every floating node now has a block that its inputs dominate and that dominates its uses.
    pub fn mark_placed(&mut self) {
        self.placed_at = Some(self.stamp);
    }
}
