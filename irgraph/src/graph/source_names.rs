//! What values and blocks were called in the source, for pictures and exported IR.
//!
//! Most graphs have no names, so they lie in a sparse table beside the nodes. A name means nothing to a program,
//! and passes need not know of them: the graph hands one on when its node is replaced or copied.

use super::{Graph, Node};
use crate::{Name, Opcode};

impl Graph {
    /// What the value or block was called in the source. Several nodes may have the same name.
    pub fn source_name(&self, node: Node) -> Option<&Name> {
        self.source_names.get(&node)
    }

    /// Changes what the value or block is called.
    pub fn set_source_name(&mut self, node: Node, name: Option<Name>) {
        match name {
            Some(name) => self.source_names.insert(node, name),
            None => self.source_names.remove(&node),
        };
    }

    /// Names a node that has no name yet. Constants get none, as all their users share them.
    pub fn suggest_source_name(&mut self, node: Node, name: &Name) {
        if !matches!(self.opcode(node), Opcode::Const | Opcode::SymConst) {
            self.source_names.entry(node).or_insert_with(|| name.clone());
        }
    }

    /// Offers `new` the name of `old`, which is a node of `source`, or else of this graph.
    #[inline]
    pub(super) fn inherit_source_name(&mut self, source: Option<&Self>, old: Node, new: Node) {
        if let Some(name) = source.unwrap_or(self).source_name(old).cloned() {
            self.suggest_source_name(new, &name);
        }
    }
}
