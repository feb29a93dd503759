//! petgraph's visit traits for the control-flow graph, the call graph and the interprocedural view.

use std::hash::Hash;
use std::iter::Copied;
use std::slice::Iter;

use firth_irgraph::Entity;
use petgraph::visit::{
    Data, GraphBase, GraphProp, IntoEdgeReferences, IntoEdges, IntoEdgesDirected, IntoNeighbors,
    IntoNeighborsDirected, IntoNodeIdentifiers, NodeCompactIndexable, NodeCount, NodeIndexable, VisitMap,
    Visitable,
};
use petgraph::{Directed, Direction};
use rustc_hash::FxHashSet;

use crate::{BlockId, CallGraph, Cfg, Interprocedural, VertexId};

/// What a petgraph search has visited in a [`Cfg`], a [`CallGraph`] or an [`Interprocedural`] view.
#[derive(Clone, Debug)]
pub struct VisitSet<N>(FxHashSet<N>);

impl<N> Default for VisitSet<N> {
    fn default() -> Self {
        Self(FxHashSet::default())
    }
}

impl<N: Hash + Eq> VisitMap<N> for VisitSet<N> {
    fn visit(&mut self, node: N) -> bool {
        self.0.insert(node)
    }

    fn is_visited(&self, node: &N) -> bool {
        self.0.contains(node)
    }

    fn unvisit(&mut self, node: N) -> bool {
        self.0.remove(&node)
    }
}

type Boxed<'a, T> = Box<dyn Iterator<Item = T> + 'a>;

/// Implements the traits for a graph that has densely numbered nodes, and slices of their neighbours.
///
/// `outgoing` and `incoming` name the methods that give those slices. The last three arguments are functions of the
/// graph: its number of nodes, a node's index, and the node at an index.
macro_rules! visitable {
    ($graph:ty, $node:ty, $outgoing:ident, $incoming:ident, $count:expr, $to_index:expr, $from_index:expr) => {
        impl GraphBase for $graph {
            type NodeId = $node;
            type EdgeId = ($node, $node);
        }

        impl GraphProp for $graph {
            type EdgeType = Directed;
        }

        impl Data for $graph {
            type NodeWeight = ();
            type EdgeWeight = ();
        }

        impl NodeCount for $graph {
            fn node_count(&self) -> usize {
                $count(self)
            }
        }

        impl NodeIndexable for $graph {
            fn node_bound(&self) -> usize {
                self.node_count()
            }

            fn to_index(&self, node: $node) -> usize {
                $to_index(self, node)
            }

            fn from_index(&self, index: usize) -> $node {
                $from_index(self, index)
            }
        }

        impl NodeCompactIndexable for $graph {}

        impl Visitable for $graph {
            type Map = VisitSet<$node>;

            fn visit_map(&self) -> Self::Map {
                VisitSet::default()
            }

            fn reset_map(&self, map: &mut Self::Map) {
                map.0.clear();
            }
        }

        impl<'a> IntoNodeIdentifiers for &'a $graph {
            type NodeIdentifiers = Boxed<'a, $node>;

            fn node_identifiers(self) -> Self::NodeIdentifiers {
                Box::new((0..self.node_count()).map(move |index| self.from_index(index)))
            }
        }

        impl<'a> IntoNeighbors for &'a $graph {
            type Neighbors = Copied<Iter<'a, $node>>;

            fn neighbors(self, node: $node) -> Self::Neighbors {
                self.$outgoing(node).iter().copied()
            }
        }

        impl<'a> IntoNeighborsDirected for &'a $graph {
            type NeighborsDirected = Copied<Iter<'a, $node>>;

            fn neighbors_directed(self, node: $node, direction: Direction) -> Self::NeighborsDirected {
                match direction {
                    Direction::Outgoing => self.$outgoing(node).iter().copied(),
                    Direction::Incoming => self.$incoming(node).iter().copied(),
                }
            }
        }

        impl<'a> IntoEdgeReferences for &'a $graph {
            type EdgeRef = ($node, $node, &'a ());
            type EdgeReferences = Boxed<'a, Self::EdgeRef>;

            fn edge_references(self) -> Self::EdgeReferences {
                Box::new(self.node_identifiers().flat_map(move |node| self.edges(node)))
            }
        }

        impl<'a> IntoEdges for &'a $graph {
            type Edges = Boxed<'a, Self::EdgeRef>;

            fn edges(self, node: $node) -> Self::Edges {
                self.edges_directed(node, Direction::Outgoing)
            }
        }

        impl<'a> IntoEdgesDirected for &'a $graph {
            type EdgesDirected = Boxed<'a, Self::EdgeRef>;

            fn edges_directed(self, node: $node, direction: Direction) -> Self::EdgesDirected {
                Box::new(self.neighbors_directed(node, direction).map(move |other| match direction {
                    Direction::Outgoing => (node, other, &()),
                    Direction::Incoming => (other, node, &()),
                }))
            }
        }
    };
}

visitable! {
    Cfg, BlockId, successors, predecessors,
    Cfg::len, |_, block: BlockId| block.index(), |_, index| BlockId::new(index)
}

visitable! {
    CallGraph, Entity, callees, callers,
    |calls: &CallGraph| calls.functions().len(), CallGraph::index, |calls: &CallGraph, index: usize| calls.functions()[index]
}

visitable! {
    Interprocedural, VertexId, dependencies, dependents,
    Interprocedural::vertex_count, |_, id: VertexId| id.index(), |_, index| VertexId::new(index)
}
