//! Integers narrower than a register.
//!
//! The upper bits of their registers are unspecified, except that the lowest byte of an `i1` is 0 or 1. But loads, and all
//! instructions on 32 bits, clear the upper bits, so extending with zeros often takes no instruction. Finding that out is
//! a small known-bits analysis on registers, not on values, so it must agree with what the other patterns emit.

use firth_irgraph::{Mode, Node, Op as NodeOp, Output, Sign};

use super::Selector;
use crate::machine::Class;
use crate::x86_64::inst::{Inst, Op, Operand, Reg, Size};

/// How far below a node its upper bits are looked for.
const SEARCH_DEPTH: u32 = 3;

/// The inputs of a `Phi` are looked at only if there are at most so many.
const MOST_PHI_INPUTS: usize = 8;

/// The bits that a count of zeros, at most 64, can have.
const BITS_OF_A_COUNT: u16 = 7;

impl Selector<'_> {
    /// Whether a part of an integer is already what extending the integer would make it.
    pub(super) fn is_extended(&self, node: Node, part: usize, sign: Sign) -> bool {
        let bits = self.bits(node);
        let is_whole_word = part < usize::from(bits / 64);
        match sign {
            _ if is_whole_word => true,
            _ if bits > 64 => false,
            Sign::Unsigned => self.active_bits(node) <= bits,
            Sign::Signed => self.active_bits(node) < bits,
        }
    }

    /// How many of the low bits of the node's register may be set.
    pub(super) fn active_bits(&self, node: Node) -> u16 {
        self.active_bits_within(node, SEARCH_DEPTH)
    }

    fn active_bits_within(&self, node: Node, depth: u32) -> u16 {
        let graph = self.graph;
        if self.bits(node) > 64 {
            return 64;
        }
        let of = |input: Node| if depth == 0 { 64 } else { self.active_bits_within(input, depth - 1) };
        // What an instruction that computes the node writes.
        let written = self.size(node).bits();
        match (graph.op(node), graph.inputs(node)) {
            (NodeOp::Const(value), _) => value.to_u64().map_or(64, |bits| 64 - bits.leading_zeros() as u16),
            (NodeOp::Trunc, _) if graph.mode(node) == Mode::I1 => 1,
            (NodeOp::Trunc, &[operand]) => of(operand),
            (NodeOp::ZExt, &[operand]) => of(operand).min(self.bits(operand)),
            (NodeOp::And, &[left, right]) => of(left).min(of(right)).min(written),
            (NodeOp::Or | NodeOp::Xor, &[left, right]) | (NodeOp::Mux, &[_, left, right]) => {
                of(left).max(of(right)).min(written)
            }
            (NodeOp::LShr, &[value, amount]) => {
                let least_amount = graph.as_i64(amount).map_or(0, |amount| amount as u16 % written);
                of(value).min(written).saturating_sub(least_amount)
            }
            (NodeOp::Clz | NodeOp::Ctz, _) => BITS_OF_A_COUNT,
            (NodeOp::Phi, inputs) if written < 64 && inputs.len() <= MOST_PHI_INPUTS => {
                inputs.iter().copied().filter(|&input| input != node).map(of).max().unwrap_or(64)
            }
            (NodeOp::Proj(Output::Value(0)), &[tuple]) => match graph.op(tuple) {
                NodeOp::Load(_) => self.bits(node),
                NodeOp::Div(_) | NodeOp::Mod(_) => written,
                _ => 64,
            },
            (NodeOp::Add | NodeOp::Sub | NodeOp::Mul | NodeOp::MulHigh(_) | NodeOp::Neg | NodeOp::Not, _) => {
                written
            }
            (NodeOp::Shl | NodeOp::AShr | NodeOp::Rotr | NodeOp::ByteSwap | NodeOp::SExt, _) => written,
            _ => 64,
        }
    }

    /// The bits of its register that stand for a narrow integer.
    fn meaningful_bits(&self, node: Node) -> u16 {
        if self.graph.mode(node) == Mode::I1 { 8 } else { self.bits(node) }
    }

    /// The register of an integer of at most 64 bits, extended to this size.
    pub(super) fn extended(&mut self, node: Node, sign: Sign, to: Size) -> Reg {
        if self.bits(node) >= to.bits() || self.is_extended(node, 0, sign) {
            return self.reg(node);
        }
        if let Some(value) = self.graph.as_i64(node) {
            // The register of a constant is extended with zeros, so this one wants the sign.
            return self.word_constant(value.cast_unsigned() & u64::MAX >> (64 - to.bits()));
        }
        let result = self.new_reg(Class::Integer);
        self.extend_node(result, node, sign, to);
        result
    }

    fn extend_node(&mut self, result: Reg, node: Node, sign: Sign, to: Size) {
        if self.graph.mode(node) == Mode::I1 && sign == Sign::Signed {
            let bit = self.extended(node, Sign::Unsigned, to);
            return self.compute_into(result, Op::Neg, to, bit, Operand::None);
        }
        let bits = self.meaningful_bits(node);
        let source = if Size::of_bits(bits).is_some() {
            self.reg_or_memory(node, bits)
        } else {
            self.reg(node).into()
        };
        self.extend(result, source, bits, sign, to);
    }

    /// Extends the lowest bits of an operand. It may be in memory only if they are a byte, a word or a long.
    pub(super) fn extend(&mut self, result: Reg, source: Operand, bits: u16, sign: Sign, to: Size) {
        if let Some(from) = Size::of_bits(bits) {
            let size = if sign == Sign::Unsigned { Size::Long } else { to };
            return self.emit(Inst::new(Op::Extend(sign, from), size, result, source));
        }
        let source = source.as_reg().expect("an odd width is in a register");
        if sign == Sign::Unsigned && bits < 32 {
            return self.compute_into(result, Op::And, Size::Long, source, (1i64 << bits) - 1);
        }
        let spare_bits = i64::from(to.bits() - bits);
        let raised = self.compute(Op::Shl, to, source, spare_bits);
        self.compute_into(
            result,
            if sign == Sign::Signed { Op::Sar } else { Op::Shr },
            to,
            raised,
            spare_bits,
        );
    }

    /// Only the part in which the operand ends needs an instruction.
    pub(super) fn select_extension(&mut self, node: Node) {
        let [operand] = self.graph.operands(node);
        let sign = if *self.graph.op(node) == NodeOp::SExt { Sign::Signed } else { Sign::Unsigned };
        let part = usize::from(self.bits(operand) / 64);
        let result = self.destinations(node)[part];
        if part == 0 {
            return self.extend_node(result, operand, sign, self.size(node));
        }
        let source = self.part(operand, part);
        self.extend(result, source.into(), self.bits(operand) % 64, sign, Size::Quad);
    }

    /// Selects a `Trunc` to an `i1`. Any other takes no instruction.
    pub(super) fn select_truth_bit(&mut self, node: Node) {
        let [operand] = self.graph.operands(node);
        let result = self.destination(node);
        let source = self.reg(operand);
        self.compute_into(result, Op::And, Size::Long, source, 1);
    }

    pub(super) fn note_narrow_phis(&mut self, block: Node) {
        for phi in self.data_phis(block) {
            if self.bits(phi) <= 32 {
                let value = self.destination(phi).value();
                self.note_narrow(value);
            }
        }
    }
}
