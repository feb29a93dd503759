//! The virtual registers that hold a node's value.
//!
//! A value is a list of *parts* with a register each: an integer of two words has two, and a vector has one for each lane. Nodes
//! that only regroup parts, or that change no bit of one, have no registers of their own. Asking for part 0 of
//! `High(Concat(a, b))` gives the register of `b`, and no instruction is selected for either node.

use firth_irgraph::{Mode, Node, Op, Output, Sign, TypeKind};
use smallvec::SmallVec;

use super::shapes::scalars;
use super::{Patterns, Selector, USERS_SEARCHED};
use crate::code::Reg;
use crate::machine::Class;

pub(crate) type Regs<I> = SmallVec<[Reg<I>; 4]>;

/// Where the bits of a part come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    /// It is a word of zeros.
    Zero,
    /// It is the part of this node at this position.
    Part(Node, usize),
}

impl<I: Patterns> Selector<'_, I> {
    #[inline]
    pub(crate) fn part_count(&self, mode: Mode) -> usize {
        match mode {
            Mode::Int(bits) => bits.div_ceil(I::WORD_BITS).into(),
            Mode::Vector(vector) => self.parts_before(mode, vector.lanes().into()),
            Mode::Aggregate(ty) => self.parts_before(mode, self.declarations.types().element_count(ty)),
            _ => 1,
        }
    }

    /// The register to read a one-part value from.
    pub(crate) fn reg(&mut self, node: Node) -> Reg<I> {
        self.part(node, 0)
    }

    /// The registers to read all the parts from.
    pub(crate) fn regs(&mut self, node: Node) -> Regs<I> {
        match self.part_count(self.graph.mode(node)) {
            1 => Regs::from_slice(&[self.reg(node)]),
            count => (0..count).map(|index| self.part(node, index)).collect(),
        }
    }

    /// The register to read one part from. For the address of a thread-local this emits instructions, even a call.
    pub(crate) fn part(&mut self, node: Node, index: usize) -> Reg<I> {
        let Source::Part(node, index) = self.source(node, index) else { return self.constant(I::ZERO) };
        match I::constant_part(self, node, index) {
            Some(reg) => {
                self.credit_constant(reg, node);
                reg
            }
            None => self.destination(node).plus(index),
        }
    }

    /// Follows a part back through all the nodes that only pass it on.
    pub(crate) fn source(&self, mut node: Node, mut index: usize) -> Source {
        loop {
            match self.passed_on_from(node, index) {
                None => return Source::Part(node, index),
                Some(Source::Zero) => return Source::Zero,
                Some(Source::Part(input, position)) => (node, index) = (input, position),
            }
        }
    }

    /// The node that really computes a part, unless that is a word of zeros.
    pub(crate) fn source_node(&self, node: Node, index: usize) -> Option<Node> {
        match self.source(node, index) {
            Source::Zero => None,
            Source::Part(source, _) => Some(source),
        }
    }

    /// One step of [`source`](Self::source), or `None` if the node computes the part itself.
    fn passed_on_from(&self, node: Node, index: usize) -> Option<Source> {
        let graph = self.graph;
        let &operand = graph.inputs(node).first()?;
        let position = match *graph.op(node) {
            Op::PtrToInt | Op::IntToPtr => index,
            // The upper bits of a narrow integer are unspecified, but an `i1` must be 0 or 1.
            Op::Trunc if graph.mode(node) != Mode::I1 || I::active_bits(self, operand) <= 1 => index,
            Op::Bitcast if graph.mode(node) == graph.mode(operand) => index,
            Op::High => index + self.part_count(graph.mode(node)),
            Op::ZExt if index >= self.part_count(graph.mode(operand)) => return Some(Source::Zero),
            Op::ZExt if I::is_extended(self, operand, index, Sign::Unsigned) => index,
            Op::SExt if I::is_extended(self, operand, index, Sign::Signed) => index,
            Op::Extract(element) => index + self.parts_before(graph.mode(operand), element.into()),
            Op::Concat | Op::Compose => return Some(self.part_among_inputs(node, index)),
            _ => return None,
        };
        Some(Source::Part(operand, position))
    }

    /// The part at this position when those of all the node's inputs are put in a row.
    fn part_among_inputs(&self, node: Node, mut index: usize) -> Source {
        let nodes = self.graph.inputs(node);
        if let Some(count) = self.parts_of_each_element(self.graph.mode(node)) {
            return Source::Part(nodes[index / count], index % count);
        }
        for &node in nodes {
            let count = self.part_count(self.graph.mode(node));
            if index < count {
                return Source::Part(node, index);
            }
            index -= count;
        }
        unreachable!("the inputs have all the parts")
    }

    /// The number of parts in the elements before this one of a vector or aggregate.
    fn parts_before(&self, compound: Mode, element: u64) -> usize {
        if let Some(count) = self.parts_of_each_element(compound) {
            return element as usize * count;
        }
        let Mode::Aggregate(ty) = compound else { unreachable!("it is a struct") };
        let types = self.declarations.types();
        let earlier = (0..element).filter_map(|index| types.element(ty, index));
        earlier.filter_map(|(ty, _offset)| types.mode(ty)).map(|mode| self.part_count(mode)).sum()
    }

    /// The number of parts in each element of a vector or an array.
    fn parts_of_each_element(&self, mode: Mode) -> Option<usize> {
        let types = self.declarations.types();
        let element = match mode {
            Mode::Vector(vector) => vector.lane(),
            Mode::Aggregate(ty) => {
                let &TypeKind::Array(element, _) = types.kind(ty) else { return None };
                types.mode(element)?
            }
            _ => return None,
        };
        Some(self.part_count(element))
    }

    /// The first register that the node's own instructions write.
    pub(crate) fn destination(&mut self, node: Node) -> Reg<I> {
        if let Some(first) = self.registers[node] {
            return first;
        }
        let first = Reg::virt(self.out.values.len() as u32);
        self.add_regs(self.graph.mode(node));
        self.registers[node] = Some(first);
        first
    }

    /// All the registers that the node's own instructions write.
    pub(crate) fn destinations(&mut self, node: Node) -> Regs<I> {
        let first = self.destination(node);
        (0..self.part_count(self.graph.mode(node))).map(|index| first.plus(index)).collect()
    }

    /// Consecutive registers for the parts of a value.
    pub(crate) fn new_regs(&mut self, mode: Mode) -> Regs<I> {
        let first = self.out.values.len() as u32;
        self.add_regs(mode);
        (first..self.out.values.len() as u32).map(Reg::virt).collect()
    }

    /// Makes the next virtual registers those for the parts of a value.
    fn add_regs(&mut self, mode: Mode) {
        if let Mode::Vector(_) | Mode::Aggregate(_) = mode {
            return scalars(self.declarations.types(), mode).for_each(|scalar| self.add_regs(scalar));
        }
        let class = if mode.is_float() { Class::Float } else { Class::Integer };
        for _ in 0..self.part_count(mode) {
            self.new_reg(class);
        }
    }

    /// The registers to write a tuple's first value to, whether or not anything reads it.
    pub(crate) fn results(&mut self, tuple: Node, mode: Mode) -> Regs<I> {
        match self.graph.find_proj(tuple, Output::Value(0)) {
            Some(proj) => self.destinations(proj),
            None => self.new_regs(mode),
        }
    }

    /// Whether an instruction selected so far, which is to say a later one, reads a register of the node's own.
    pub(crate) fn is_used(&self, node: Node) -> bool {
        let Some(first) = self.registers[node] else { return false };
        (0..self.part_count(self.graph.mode(node))).any(|index| self.out.is_read(first.plus(index)))
    }

    /// A tuple's first value, if it [is used](Self::is_used).
    pub(crate) fn used_result(&self, tuple: Node) -> Option<Node> {
        self.graph.find_proj(tuple, Output::Value(0)).filter(|&value| self.is_used(value))
    }

    /// Whether computing the node as part of the current instruction spares computing it on its own. A node from
    /// another block is not folded, since it may have been hoisted out of this one.
    pub(crate) fn can_fold(&self, node: Node) -> bool {
        self.graph.only_user(node).is_some() && self.is_in_block(node)
    }

    /// Whether the node is placed in the current block.
    pub(crate) fn is_in_block(&self, node: Node) -> bool {
        self.graph.block(node) == Some(self.flow.cfg.node(self.block))
    }

    /// Whether the node is computed outside the current block's loop.
    pub(crate) fn is_hoisted(&self, node: Node) -> bool {
        let block = self.graph.block(node).and_then(|block| self.flow.cfg.id(block));
        block.is_some_and(|block| self.flow.loops.depth(block) < self.flow.loops.depth(self.block))
    }

    /// Whether `next`, which is computed from `variable`, flows back into it, as a loop's `i + 1` does into its `Phi`.
    pub(crate) fn steps(&self, next: Node, variable: Node) -> bool {
        self.graph.users(next).take(USERS_SEARCHED).any(|user| user == variable)
    }

    /// The width of an integer, a float or an address.
    pub(crate) fn bits(&self, node: Node) -> u16 {
        self.graph.mode(node).bits().unwrap_or(I::WORD_BITS)
    }

    /// The bits of a part, if it is one of a constant integer or address. They are zero-extended.
    pub(crate) fn part_bits(&self, node: Node, index: usize) -> Option<u64> {
        let Source::Part(node, index) = self.source(node, index) else { return Some(0) };
        let value = self.graph.as_const(node).filter(|value| !value.mode().is_float())?;
        let word_bits = u32::from(I::WORD_BITS);
        if let Some(bits) = value.to_u64() {
            let word_mask = u64::MAX >> (u64::BITS - word_bits);
            return Some(bits.unbounded_shr(word_bits * index as u32) & word_mask);
        }
        let word_bytes = usize::from(I::WORD_BITS / 8);
        let bytes = value.to_le_bytes(word_bytes * (index + 1));
        Some(bytes[word_bytes * index..].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }

    /// The operand of the node, if it is this unary operation.
    pub(crate) fn operand_of(&self, node: Node, op: &Op) -> Option<Node> {
        if self.graph.op(node) != op {
            return None;
        }
        let [operand] = self.graph.operands(node);
        Some(operand)
    }

    /// Whether an address has no inputs, as that of a symbol or a `Slot`, so that it can be rematerialised.
    pub(crate) fn is_fixed_address(&self, node: Node) -> bool {
        self.graph.inputs(node).is_empty()
    }
}
