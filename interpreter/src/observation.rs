//! What can be seen of a run from outside: its events, and the values of its nodes.

use firth_irgraph::{Graph, Name, Node, Types};

use super::Value;
use super::cell::Cell;
use super::code::Code;

/// Something that the world outside the program could see.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// A call of a library function, with all its arguments.
    Call(Name, Vec<Value>),
    /// A volatile read of this value at this address.
    Read(u64, Value),
    /// A volatile write of this value to this address.
    Write(u64, Value),
    /// A `DebugTrap`.
    DebugTrap,
}

/// A data node that has just been executed, as an observer sees it.
#[derive(Debug)]
pub struct Probe<'a> {
    pub(super) code: &'a Code<'a>,
    pub(super) types: &'a Types,
    pub(super) cells: &'a [Cell],
    pub(super) node: Node,
}

impl Probe<'_> {
    /// The graph that is running. It has the handles of the program's, and perhaps more blocks on exception edges.
    pub fn graph(&self) -> &Graph {
        &self.code.graph
    }

    /// The node.
    pub fn node(&self) -> Node {
        self.node
    }

    /// The node's value.
    pub fn value(&self) -> Value {
        self.code.read(self.types, self.cells, self.node)
    }

    /// The latest value in this call of another data node. That means nothing unless it dominates this one.
    pub fn value_of(&self, node: Node) -> Option<Value> {
        self.code.cell_of[node].map(|_| self.code.read(self.types, self.cells, node))
    }
}
