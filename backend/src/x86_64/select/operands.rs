//! A node as an operand: a constant, a place in memory, or else a register.
//!
//! Folding a load into its user makes it happen later, where the user is. That is right only if nothing writes memory in
//! between. So each node of a block has an *epoch*, the number of such nodes before it, and a load is folded only into an
//! instruction of its own epoch.

use firth_irgraph::{Graph, Mode, Node, NodeMap, Op, Output};

use super::Selector;
use crate::x86_64::inst::{Operand, Size};

#[derive(Default)]
pub(super) struct Epochs {
    of_node: NodeMap<u32>,
    /// That of the node which is being selected.
    now: u32,
}

impl Epochs {
    /// Numbers the nodes of a block, which come in their order, and moves to its end.
    pub(super) fn number(&mut self, graph: &Graph, nodes: &[Node]) {
        self.now = 0;
        for &node in nodes {
            self.of_node[node] = self.now;
            let may_write = match graph.op(node) {
                Op::Load(access) => !access.is_plain(),
                Op::Div(_) | Op::Mod(_) | Op::Slot(_) | Op::Sync | Op::LifetimeStart | Op::LifetimeEnd => {
                    false
                }
                op => !op.opcode().is_floating(),
            };
            self.now += u32::from(may_write);
        }
    }

    pub(super) fn move_to(&mut self, node: Node) {
        self.now = self.of_node[node];
    }
}

impl Selector<'_> {
    /// The size at which an integer or an address is computed.
    pub(super) fn size(&self, node: Node) -> Size {
        Size::holding(self.bits(node))
    }

    /// A constant as an instruction of its size takes it. One of fewer than 32 bits is extended with zeros.
    pub(super) fn immediate(&self, node: Node) -> Option<i64> {
        let bits = self.part_bits(node, 0)?;
        match self.size(node) {
            Size::Quad => i32::try_from(bits.cast_signed()).ok().map(i64::from),
            _ => Some((bits as i32).into()),
        }
    }

    /// The address from which the value is loaded, if the current instruction can load its low bits in its place.
    pub(super) fn foldable_load(&self, mut value: Node, bits: u16) -> Option<Node> {
        let graph = self.graph;
        if !self.optimise {
            return None;
        }
        while graph.only_user(value).is_some() {
            match (graph.op(value), graph.inputs(value)) {
                (Op::PtrToInt | Op::IntToPtr | Op::Trunc, &[operand]) if graph.mode(value) != Mode::I1 => {
                    value = operand
                }
                (Op::Proj(Output::Value(0)), &[load]) => {
                    let Op::Load(access) = graph.op(load) else { break };
                    let is_unchanged =
                        self.is_in_block(load) && self.state.epochs.of_node[load] == self.state.epochs.now;
                    let suits = access.is_plain() && self.bits(value) >= bits && !self.is_used(value);
                    return (is_unchanged && suits).then(|| graph.input(load, 1));
                }
                _ => break,
            }
        }
        None
    }

    /// The node as an operand of which so many bits are read.
    pub(super) fn reg_or_memory(&mut self, node: Node, bits: u16) -> Operand {
        match self.foldable_load(node, bits) {
            Some(pointer) => self.address(pointer).into(),
            None => self.reg(node).into(),
        }
    }

    /// An integer as the source of an instruction of this size.
    pub(super) fn source_operand(&mut self, node: Node, size: Size) -> Operand {
        match self.immediate(node) {
            Some(value) => value.into(),
            None => self.reg_or_memory(node, size.bits()),
        }
    }

    /// An integer as the source of an instruction whose destination may be in memory.
    pub(super) fn reg_or_immediate(&mut self, node: Node) -> Operand {
        match self.immediate(node) {
            Some(value) => value.into(),
            None => self.reg(node).into(),
        }
    }

    /// The operands of a commutative operation, such that the second is the one that needs no register.
    pub(super) fn best_order(&self, [left, right]: [Node; 2], bits: u16) -> [Node; 2] {
        let is_free = |node| self.immediate(node).is_some() || self.foldable_load(node, bits).is_some();
        if is_free(left) && !is_free(right) { [right, left] } else { [left, right] }
    }
}
