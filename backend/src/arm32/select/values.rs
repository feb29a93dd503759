//! The registers that hold a node's value.
//!
//! A value is a list of parts with a register each. Nodes that only regroup parts, or that change no bit of one,
//! have no registers of their own: asking for theirs gives those of their operands.

use firth_irgraph::{Mode, Node, Op, Output, Sign};
use smallvec::SmallVec;

use super::Selector;
use crate::arm32::abi;
use crate::arm32::inst::Reg;

pub(super) type Regs = SmallVec<[Reg; 4]>;

/// What a part of a node is the same as.
enum Alias {
    Itself,
    Zero,
    Part(Node, usize),
}

impl Selector<'_> {
    pub(super) fn part_count(&self, mode: Mode) -> usize {
        match mode {
            Mode::Int(bits) => bits.div_ceil(32).into(),
            Mode::Vector(_) | Mode::Aggregate(_) => abi::parts(self.declarations.types(), mode).len(),
            _ => 1,
        }
    }

    /// The register to read a one-part value from.
    pub(super) fn reg(&mut self, node: Node) -> Reg {
        self.part(node, 0)
    }

    pub(super) fn regs(&mut self, node: Node) -> Regs {
        (0..self.part_count(self.graph.mode(node))).map(|index| self.part(node, index)).collect()
    }

    pub(super) fn part(&mut self, node: Node, index: usize) -> Reg {
        match self.origin(node, index) {
            None => self.word_constant(0),
            Some((node, index)) => match self.constant(node, index) {
                Some(reg) => {
                    self.credit_constant(reg, node);
                    reg
                }
                None => Reg(self.destination(node).0 + index as u32),
            },
        }
    }

    /// The node and part that a part really is, or `None` for a word of zeros.
    pub(super) fn origin(&self, mut node: Node, mut index: usize) -> Option<(Node, usize)> {
        loop {
            (node, index) = match self.alias(node, index) {
                Alias::Itself => return Some((node, index)),
                Alias::Zero => return None,
                Alias::Part(node, index) => (node, index),
            }
        }
    }

    fn alias(&self, node: Node, mut index: usize) -> Alias {
        let graph = self.graph;
        let operand = || graph.input(node, 0);
        match *graph.op(node) {
            Op::PtrToInt | Op::IntToPtr => Alias::Part(operand(), index),
            Op::Trunc if graph.mode(node) != Mode::I1 => Alias::Part(operand(), index),
            Op::Bitcast if graph.mode(node) == graph.mode(operand()) => Alias::Part(operand(), index),
            Op::High => Alias::Part(operand(), index + self.part_count(graph.mode(node))),
            Op::ZExt if index >= self.part_count(graph.mode(operand())) => Alias::Zero,
            Op::ZExt if self.is_extended(operand(), index, Sign::Unsigned) => Alias::Part(operand(), index),
            Op::SExt if self.is_extended(operand(), index, Sign::Signed) => Alias::Part(operand(), index),
            Op::Concat | Op::Compose => {
                for &input in graph.inputs(node) {
                    match index.checked_sub(self.part_count(graph.mode(input))) {
                        Some(rest) => index = rest,
                        None => return Alias::Part(input, index),
                    }
                }
                unreachable!("the inputs have all the parts")
            }
            Op::Extract(position) => {
                Alias::Part(operand(), index + self.parts_before(graph.mode(operand()), position))
            }
            _ => Alias::Itself,
        }
    }

    fn parts_before(&self, compound: Mode, position: u32) -> usize {
        let types = self.declarations.types();
        let element = |index: u32| match compound {
            Mode::Aggregate(ty) => types.mode(types.element(ty, index.into())?.0),
            vector => Some(vector.lane()),
        };
        (0..position).filter_map(element).map(|mode| self.part_count(mode)).sum()
    }

    /// The first register that the node's own instructions write.
    pub(super) fn destination(&mut self, node: Node) -> Reg {
        self.registers[node].unwrap_or_else(|| {
            let first = Reg::virt(self.out.values.len() as u32);
            self.new_regs(self.graph.mode(node));
            *self.registers[node].insert(first)
        })
    }

    pub(super) fn destinations(&mut self, node: Node) -> Regs {
        let first = self.destination(node);
        (0..self.part_count(self.graph.mode(node)) as u32).map(|index| Reg(first.0 + index)).collect()
    }

    pub(super) fn new_regs(&mut self, mode: Mode) -> Regs {
        abi::parts(self.declarations.types(), mode)
            .into_iter()
            .map(|part| self.new_reg(part.class()))
            .collect()
    }

    /// The registers to write a tuple's first value to, whether or not anything reads it.
    pub(super) fn results(&mut self, tuple: Node, mode: Mode) -> Regs {
        match self.graph.find_proj(tuple, Output::Value(0)) {
            Some(proj) => self.destinations(proj),
            None => self.new_regs(mode),
        }
    }

    /// Whether an instruction selected so far, which is to say a later one, reads a register of the node's own.
    pub(super) fn is_used(&self, node: Node) -> bool {
        self.registers[node].is_some_and(|first| {
            (0..self.part_count(self.graph.mode(node)) as u32)
                .any(|index| self.out.is_read(Reg(first.0 + index)))
        })
    }

    /// Whether computing the node as part of the current instruction spares computing it on its own.
    pub(super) fn is_exclusive(&self, node: Node) -> bool {
        self.graph.only_user(node).is_some() && self.is_here(node)
    }

    /// Whether the node is placed in the current block.
    pub(super) fn is_here(&self, node: Node) -> bool {
        self.graph.block(node) == Some(self.flow.cfg.node(self.block))
    }

    /// The bits of a constant word, zero-extended if its mode is narrower.
    pub(super) fn immediate(&self, node: Node) -> Option<u32> {
        self.part_immediate(node, 0)
    }

    pub(super) fn part_immediate(&self, node: Node, index: usize) -> Option<u32> {
        let Some((node, index)) = self.origin(node, index) else { return Some(0) };
        let value = self.graph.as_const(node).filter(|value| !value.mode().is_float())?;
        match value.to_u64() {
            Some(bits) => Some(bits.unbounded_shr(32 * index as u32) as u32),
            None => value.to_le_bytes(4 * index + 4).last_chunk().map(|&bytes| u32::from_le_bytes(bytes)),
        }
    }

    /// The value of a constant integer of at most a word, sign-extended.
    pub(super) fn signed_immediate(&self, node: Node) -> Option<i32> {
        self.graph.as_i64(node).map(|value| value as i32)
    }
}
