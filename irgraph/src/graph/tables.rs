//! Node handles, and dense side tables keyed by them.

use std::fmt;
use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};

use crate::Graph;

/// A handle to a node of one [`Graph`]. Using it after the node is killed panics.
///
/// A graph never gives out the same handle twice, and later nodes have greater ones. The default names no node.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(pub(super) NonZeroU32);

impl Node {
    pub(super) const NONE: Self = Self(NonZeroU32::MAX);

    /// How far the handle is above `first`. For one below, that is beyond any table.
    #[inline]
    pub(super) fn above(self, first: u32) -> usize {
        self.0.get().wrapping_sub(first) as usize
    }

    /// The length that a table from `first` needs in order to hold this node.
    #[cold]
    fn table_length(self, first: u32) -> usize {
        assert!(
            self != Self::NONE && self.0.get() >= first,
            "{self:?} is older than the table, or names no node"
        );
        self.above(first) + 1
    }
}

impl Default for Node {
    fn default() -> Self {
        Self::NONE
    }
}

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Node({})", self.0)
    }
}

/// A value for every node. It is the default for nodes never written, such as those made later.
///
/// A map or set serves one graph until that is [compacted](Graph::compact). Writing to it may panic for a node of
/// any other, and does for the default `Node`.
///
/// ```
/// # use firth_irgraph::{Mode, NodeMap};
/// # let mut program = firth_irgraph::Program::default();
/// # let mut graph = firth_irgraph::Graph::new(program.add_function("f", Default::default()));
/// let mut visits = NodeMap::<u32>::new(&graph);
/// let later = graph.int(Mode::I32, 7);
/// visits[later] += 1;
/// assert_eq!((visits[later], visits[graph.start()]), (1, 0));
/// ```
#[derive(Clone, Debug, Default)]
pub struct NodeMap<T> {
    first: u32,
    entries: Vec<T>,
    default: T,
}

impl<T: Clone> NodeMap<T> {
    /// A map with room for the graph's nodes, all of which have the value `default`.
    pub fn filled(graph: &Graph, default: T) -> Self {
        Self { first: graph.nodes.first(), entries: vec![default.clone(); graph.index_bound()], default }
    }

    /// Gives this value to every node that the map has room for. Nodes that are made later still have the default.
    pub fn fill(&mut self, value: T) {
        self.entries.fill(value);
    }

    /// A map with room for the graph's nodes.
    pub fn new(graph: &Graph) -> Self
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
        self.entries.get(node.above(self.first)).unwrap_or(&self.default)
    }
}

impl<T: Clone> IndexMut<Node> for NodeMap<T> {
    #[inline]
    fn index_mut(&mut self, node: Node) -> &mut T {
        let index = node.above(self.first);
        if index >= self.entries.len() {
            self.entries.resize(node.table_length(self.first), self.default.clone());
        }
        &mut self.entries[index]
    }
}

/// A set of nodes.
///
/// ```
/// # use firth_irgraph::NodeSet;
/// # let mut program = firth_irgraph::Program::default();
/// # let mut graph = firth_irgraph::Graph::new(program.add_function("f", Default::default()));
/// let mut seen = NodeSet::new(&graph);
/// assert!(seen.insert(graph.start()) && !seen.insert(graph.start()));
/// assert!(!seen.contains(graph.end()));
/// ```
#[derive(Clone, Debug, Default)]
pub struct NodeSet {
    first: u32,
    words: Vec<u64>,
}

impl NodeSet {
    /// An empty set with room for the graph's nodes.
    pub fn new(graph: &Graph) -> Self {
        Self { first: graph.nodes.first(), words: vec![0; graph.index_bound().div_ceil(64)] }
    }

    /// Adds the node, and tells whether it was new.
    #[inline]
    pub fn insert(&mut self, node: Node) -> bool {
        let index = node.above(self.first);
        if index / 64 >= self.words.len() {
            self.words.resize(node.table_length(self.first).div_ceil(64), 0);
        }
        let (word, bit) = (&mut self.words[index / 64], 1 << (index % 64));
        std::mem::replace(word, *word | bit) & bit == 0
    }

    /// Removes the node, and tells whether it was there.
    #[inline]
    pub fn remove(&mut self, node: Node) -> bool {
        let (index, present) = (node.above(self.first), self.contains(node));
        if present {
            self.words[index / 64] &= !(1 << (index % 64));
        }
        present
    }

    /// Whether the node is in the set.
    #[inline]
    pub fn contains(&self, node: Node) -> bool {
        let index = node.above(self.first);
        self.words.get(index / 64).is_some_and(|word| word >> (index % 64) & 1 != 0)
    }
}
