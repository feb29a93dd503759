//! Node handles, and dense side tables keyed by them.

use std::ops::{Index, IndexMut};

use slotmap::Key;

slotmap::new_key_type! {
    /// A handle to a node of one [`Graph`](crate::Graph). Using it after the node is killed panics.
    pub struct Node;
}

impl Node {
    /// A small number that no other live node of the graph has, below
    /// [`Graph::index_bound`](crate::Graph::index_bound). A later node may reuse that of a killed one.
    #[inline]
    pub fn index(self) -> usize {
        self.data().as_ffi() as u32 as usize
    }

    /// Tells apart the nodes that have had one index. It is never 0.
    #[inline]
    fn generation(self) -> u32 {
        (self.data().as_ffi() >> 32) as u32
    }
}

/// A value for every node. It is the default for nodes never written, such as those made later.
#[derive(Clone, Debug, Default)]
pub struct NodeMap<T> {
    entries: Vec<(u32, T)>,
    default: T,
}

impl<T: Clone> NodeMap<T> {
    /// A map with room for the graph's nodes, all of which have the value `default`.
    pub fn filled(graph: &crate::Graph, default: T) -> Self {
        Self { entries: vec![(0, default.clone()); graph.index_bound()], default }
    }

    /// A map with room for the graph's nodes.
    pub fn new(graph: &crate::Graph) -> Self
    where
        T: Default,
    {
        Self::filled(graph, T::default())
    }
}

impl<T> Index<Node> for NodeMap<T> {
    type Output = T;

    #[inline]
    fn index(&self, node: Node) -> &T {
        match self.entries.get(node.index()) {
            Some((generation, value)) if *generation == node.generation() => value,
            _ => &self.default,
        }
    }
}

impl<T: Clone> IndexMut<Node> for NodeMap<T> {
    #[inline]
    fn index_mut(&mut self, node: Node) -> &mut T {
        if node.index() >= self.entries.len() {
            self.entries.resize(node.index() + 1, (0, self.default.clone()));
        }
        let entry = &mut self.entries[node.index()];
        if entry.0 != node.generation() {
            *entry = (node.generation(), self.default.clone());
        }
        &mut entry.1
    }
}

/// A set of nodes. It holds at most one of the nodes that have had the same index.
#[derive(Clone, Debug, Default)]
pub struct NodeSet {
    generations: Vec<u32>,
}

impl NodeSet {
    /// An empty set with room for the graph's nodes.
    pub fn new(graph: &crate::Graph) -> Self {
        Self { generations: vec![0; graph.index_bound()] }
    }

    /// Adds the node, and tells whether it was new.
    #[inline]
    pub fn insert(&mut self, node: Node) -> bool {
        if node.index() >= self.generations.len() {
            self.generations.resize(node.index() + 1, 0);
        }
        std::mem::replace(&mut self.generations[node.index()], node.generation()) != node.generation()
    }

    /// Removes the node, and tells whether it was there.
    #[inline]
    pub fn remove(&mut self, node: Node) -> bool {
        let present = self.contains(node);
        if present {
            self.generations[node.index()] = 0;
        }
        present
    }

    /// Whether the node is in the set.
    #[inline]
    pub fn contains(&self, node: Node) -> bool {
        self.generations.get(node.index()) == Some(&node.generation())
    }
}
