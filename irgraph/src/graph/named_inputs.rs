//! Inputs by name, for the cases that a [view](Graph::view) does not suit: an input that many operations share,
//! and the parts of a `Call`, whose view copies its arguments.

use super::{Graph, Node};
use crate::{CallSite, Mode, Op, Opcode};

impl Graph {
    /// The memory that an operation such as a `Load`, a `Call` or a `Return` begins with.
    #[inline]
    pub fn memory_input(&self, node: Node) -> Node {
        let memory = self.input(node, 0);
        debug_assert_eq!(self.mode(memory), Mode::Memory, "{} takes no memory", self.opcode(node));
        memory
    }

    /// The attribute of a `Call`.
    #[inline]
    pub fn call_site(&self, node: Node) -> Option<&CallSite> {
        match self.op(node) {
            Op::Call(site) => Some(site),
            _ => None,
        }
    }

    /// The address that a `Call` goes to.
    #[inline]
    pub fn callee_address(&self, call: Node) -> Node {
        debug_assert_eq!(self.opcode(call), Opcode::Call);
        self.input(call, 1)
    }

    /// The arguments of a `Call`, in order.
    #[inline]
    pub fn call_arguments(&self, call: Node) -> &[Node] {
        debug_assert_eq!(self.opcode(call), Opcode::Call);
        &self.inputs(call)[2..]
    }
}
