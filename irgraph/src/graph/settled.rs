//! Remembering which nodes a peephole optimiser has finished with, so that its next run can start from the others.

use super::arena::Marks;
use super::{Graph, Node};
use crate::Opcode;

impl Graph {
    /// Declares that the built-in folding and rewrite rules can do nothing for a node. That holds until the node is
    /// edited or loses a user. Only how much is optimised depends on it, never what the graph means.
    ///
    /// ```
    /// # use firth_irgraph::{Mode, Opcode};
    /// # let mut program = firth_irgraph::Program::default();
    /// # let mut graph = firth_irgraph::Graph::new(program.add_function("f", Default::default()));
    /// let (x, y) = (graph.unknown(Mode::I32), graph.unknown(Mode::I32));
    /// let sum = graph.add(x, y);
    /// graph.settle(sum);
    /// assert_eq!(graph.unsettled_nodes(|opcode| opcode == Opcode::Add).next(), None);
    /// graph.replace(y, x);
    /// assert!(!graph.is_settled(sum));
    /// ```
    #[inline]
    pub fn settle(&mut self, node: Node) {
        self.nodes.tag_mut(node).marks.insert(Marks::SETTLED);
    }

    /// Whether the node is [settled](Self::settle).
    #[inline]
    pub fn is_settled(&self, node: Node) -> bool {
        self.nodes.tag(node).is_some_and(|tag| tag.marks.contains(Marks::SETTLED))
    }

    /// The nodes with a wanted opcode that are not [settled](Self::settle), oldest first. It does not touch the others.
    #[inline]
    pub fn unsettled_nodes(&self, is_wanted: impl Fn(Opcode) -> bool) -> impl Iterator<Item = Node> {
        self.nodes.select(move |tag| !tag.marks.contains(Marks::SETTLED) & tag.opcode.is_some_and(&is_wanted))
    }
}
