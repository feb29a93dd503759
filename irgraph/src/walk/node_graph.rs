//! petgraph's visit traits for the nodes of a graph.

use petgraph::visit::{
    Data, EdgeRef, GraphBase, GraphProp, IntoEdgeReferences, IntoEdges, IntoEdgesDirected, IntoNeighbors,
    IntoNeighborsDirected, IntoNodeIdentifiers, NodeCompactIndexable, NodeCount, NodeIndexable, Visitable,
};
use petgraph::{Directed, Direction};

use crate::{Graph, Node, NodeMap, NodeSet};

/// A [`Graph`] as petgraph sees it. Edges lead from a node to its block, if it has one, and to its inputs.
///
/// ```
/// use firth_irgraph::walk::NodeGraph;
/// use firth_irgraph::{Builder, Program, Signature, petgraph};
///
/// let mut program = Program::default();
/// let function = program.add_function("nothing", Signature::default());
/// let mut b = Builder::new(&program, function);
/// b.ret(None);
/// let graph = b.finish();
/// let users_first = petgraph::algo::toposort(&NodeGraph::new(&graph), None).unwrap();
/// assert_eq!(users_first.last(), Some(&graph.start_block()));
/// ```
#[derive(Clone, Debug)]
pub struct NodeGraph<'a> {
    graph: &'a Graph,
    // petgraph wants indices without gaps, which killed nodes leave among the graph's own.
    nodes: Vec<Node>,
    indices: NodeMap<usize>,
}

impl<'a> NodeGraph<'a> {
    /// All the graph's nodes, used or not.
    pub fn new(graph: &'a Graph) -> Self {
        let (nodes, mut indices) = (graph.nodes().collect::<Vec<_>>(), NodeMap::new(graph));
        nodes.iter().enumerate().for_each(|(index, &node)| indices[node] = index);
        Self { graph, nodes, indices }
    }
}

/// An edge of a [`NodeGraph`]. Its weight is the input's position, or `None` for the edge to a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    user: Node,
    position: Option<usize>,
    target: Node,
}

impl EdgeRef for Edge {
    type NodeId = Node;
    type EdgeId = (Node, Option<usize>);
    type Weight = Option<usize>;

    fn source(&self) -> Node {
        self.user
    }

    fn target(&self) -> Node {
        self.target
    }

    fn weight(&self) -> &Option<usize> {
        &self.position
    }

    fn id(&self) -> Self::EdgeId {
        (self.user, self.position)
    }
}

impl GraphBase for NodeGraph<'_> {
    type NodeId = Node;
    type EdgeId = (Node, Option<usize>);
}

impl GraphProp for NodeGraph<'_> {
    type EdgeType = Directed;
}

impl Data for NodeGraph<'_> {
    type NodeWeight = ();
    type EdgeWeight = Option<usize>;
}

impl NodeCount for NodeGraph<'_> {
    fn node_count(&self) -> usize {
        self.nodes.len()
    }
}

impl NodeIndexable for NodeGraph<'_> {
    fn node_bound(&self) -> usize {
        self.nodes.len()
    }

    fn to_index(&self, node: Node) -> usize {
        self.indices[node]
    }

    fn from_index(&self, index: usize) -> Node {
        self.nodes[index]
    }
}

impl NodeCompactIndexable for NodeGraph<'_> {}

impl Visitable for NodeGraph<'_> {
    type Map = NodeSet;

    fn visit_map(&self) -> NodeSet {
        NodeSet::new(self.graph)
    }

    fn reset_map(&self, map: &mut NodeSet) {
        *map = self.visit_map();
    }
}

type Boxed<'a, T> = Box<dyn Iterator<Item = T> + 'a>;

impl<'a> IntoNodeIdentifiers for &'a NodeGraph<'_> {
    type NodeIdentifiers = Boxed<'a, Node>;

    fn node_identifiers(self) -> Self::NodeIdentifiers {
        Box::new(self.nodes.iter().copied())
    }
}

impl<'a> IntoNeighbors for &'a NodeGraph<'_> {
    type Neighbors = Boxed<'a, Node>;

    fn neighbors(self, node: Node) -> Self::Neighbors {
        self.neighbors_directed(node, Direction::Outgoing)
    }
}

impl<'a> IntoNeighborsDirected for &'a NodeGraph<'_> {
    type NeighborsDirected = Boxed<'a, Node>;

    fn neighbors_directed(self, node: Node, direction: Direction) -> Self::NeighborsDirected {
        let far_end =
            move |edge: Edge| if direction == Direction::Outgoing { edge.target } else { edge.user };
        Box::new(self.edges_directed(node, direction).map(far_end))
    }
}

impl<'a> IntoEdgeReferences for &'a NodeGraph<'_> {
    type EdgeRef = Edge;
    type EdgeReferences = Boxed<'a, Edge>;

    fn edge_references(self) -> Self::EdgeReferences {
        Box::new(self.nodes.iter().flat_map(move |&node| self.edges(node)))
    }
}

impl<'a> IntoEdges for &'a NodeGraph<'_> {
    type Edges = Boxed<'a, Edge>;

    fn edges(self, user: Node) -> Self::Edges {
        let block = self.graph.block(user).map(|target| Edge { user, position: None, target });
        let inputs = self.graph.inputs(user).iter().enumerate();
        Box::new(block.into_iter().chain(inputs.map(move |(at, &target)| Edge {
            user,
            position: Some(at),
            target,
        })))
    }
}

impl<'a> IntoEdgesDirected for &'a NodeGraph<'_> {
    type EdgesDirected = Boxed<'a, Edge>;

    fn edges_directed(self, node: Node, direction: Direction) -> Self::EdgesDirected {
        if direction == Direction::Outgoing {
            return self.edges(node);
        }
        let members = self.graph.members(node).map(|user| (user, None));
        let uses = self.graph.uses(node).map(|edge| (edge.user, Some(edge.position)));
        Box::new(members.chain(uses).map(move |(user, position)| Edge { user, position, target: node }))
    }
}
