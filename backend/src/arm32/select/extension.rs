//! Integers narrower than a word.
//!
//! The upper bits of their registers are unspecified, except that an `i1` is 0 or 1. Where it is known what they
//! are, as after a load, extending takes no instruction. That is a small known-bits analysis on registers, not on
//! values, so it must agree with what the other patterns emit.

use firth_irgraph::{Extension, Mode, Node, Op, Output, Sign};
use smallvec::smallvec;

use super::Regs;
use super::{Selector, USERS_SEARCHED};
use crate::arm32::inst::{AluOp, Kind, Operand2, Reg, Width, alu};

/// How far below a node its upper bits are looked for.
const SEARCH_DEPTH: u32 = 3;

/// The inputs of a `Phi` are looked at only if there are at most so many.
const MOST_PHI_INPUTS: usize = 8;

/// The bits that a count of zeros in a word, at most 32, can have.
const BITS_OF_A_COUNT: u16 = 6;

/// Extends the lowest bits of `rm` to a word.
pub(super) fn extend(rd: Reg, rm: Reg, bits: u16, sign: Sign) -> Kind {
    match Width::new(bits, sign) {
        Some(from) => Kind::Extend { from, rd, add: None, rm, rotate: 0 },
        None if sign == Sign::Unsigned && bits < 8 => alu(AluOp::And, rd, rm, Operand2::Imm((1 << bits) - 1)),
        None => Kind::BitExtract { sign, rd, rn: rm, lsb: 0, width: bits as u8 },
    }
}

impl Selector<'_> {
    /// Whether a part of an integer is already what extending the integer would make it.
    pub(super) fn is_extended(&self, node: Node, part: usize, sign: Sign) -> bool {
        let bits = self.bits(node);
        let is_whole_word = part < usize::from(bits / 32);
        match sign {
            _ if is_whole_word => true,
            _ if bits > 32 => false,
            Sign::Unsigned => self.active_bits(node) <= bits,
            Sign::Signed => self.active_bits(node) < bits || self.given_extension(node) == Extension::Sign,
        }
    }

    /// How many of the low bits of the node's register may be set.
    pub(super) fn active_bits(&self, node: Node) -> u16 {
        self.active_bits_within(node, SEARCH_DEPTH)
    }

    fn active_bits_within(&self, node: Node, depth: u32) -> u16 {
        let graph = self.graph;
        if graph.mode(node) == Mode::I1 {
            return 1;
        }
        if self.bits(node) > 32 {
            return 32;
        }
        let of = |input: Node| if depth == 0 { 32 } else { self.active_bits_within(input, depth - 1) };
        match (graph.op(node), graph.inputs(node)) {
            (Op::Const(value), _) => value.to_u64().map_or(32, |bits| 64 - bits.leading_zeros() as u16),
            (Op::Trunc, &[operand]) => of(operand),
            (Op::ZExt, &[operand]) => of(operand).min(self.bits(operand)),
            (Op::And, &[left, right]) => of(left).min(of(right)),
            (Op::Or | Op::Xor, &[left, right]) => of(left).max(of(right)),
            (Op::LShr, &[value, amount]) => {
                let least_amount = graph.as_i64(amount).map_or(0, |amount| amount as u16 % 32);
                of(value).saturating_sub(least_amount)
            }
            (Op::Mux, &[_condition, if_true, if_false]) => of(if_true).max(of(if_false)),
            (Op::Phi, inputs) if self.bits(node) < 32 && inputs.len() <= MOST_PHI_INPUTS => {
                inputs.iter().copied().filter(|&input| input != node).map(of).max().unwrap_or(32)
            }
            (Op::Clz | Op::Ctz, _) => BITS_OF_A_COUNT,
            (Op::Proj(_), _) if self.given_extension(node) == Extension::Zero => self.bits(node),
            _ => 32,
        }
    }

    /// How the load, the caller or the callee that yields this value has extended it.
    fn given_extension(&self, node: Node) -> Extension {
        let graph = self.graph;
        let index = match *graph.op(node) {
            Op::Proj(Output::Value(index)) => index,
            Op::SExt => return Extension::Sign,
            _ => return Extension::None,
        };
        match graph.op(graph.skip_proj(node)) {
            _ if graph.mode(node) == Mode::I1 => Extension::Zero,
            Op::Load(_) if self.load_sign(node) == Sign::Signed => Extension::Sign,
            Op::Load(_) | Op::AtomicUpdate(_) | Op::CompareExchange(_) => Extension::Zero,
            Op::Start => self.own_signature().parameters[index as usize].extension,
            Op::Call(site) => {
                self.signature_of(site).result.map_or(Extension::None, |result| result.extension)
            }
            _ => Extension::None,
        }
    }

    /// A load extends with the sign if its first few users want that and none wants zeros.
    pub(super) fn load_sign(&self, value: Node) -> Sign {
        let is_signed =
            self.bits(value) < 32 && self.has_user(value, &Op::SExt) && !self.has_user(value, &Op::ZExt);
        if is_signed { Sign::Signed } else { Sign::Unsigned }
    }

    fn has_user(&self, node: Node, op: &Op) -> bool {
        self.graph.users(node).take(USERS_SEARCHED).any(|user| self.graph.op(user) == op)
    }

    /// The registers of a scalar, extended to a word if it is narrower.
    pub(super) fn extended_regs(&mut self, node: Node, sign: Sign) -> Regs {
        let bits = self.bits(node);
        if bits >= 32 {
            return self.regs(node);
        }
        // The register of a narrow constant is extended with zeros.
        if sign == Sign::Signed
            && let Some(value) = self.signed_immediate(node)
        {
            return smallvec![self.word_constant(value as u32)];
        }
        let reg = self.reg(node);
        if self.is_extended(node, 0, sign) {
            return smallvec![reg];
        }
        smallvec![self.emit_word(|rd| extend(rd, reg, bits, sign))]
    }

    /// Only the part in which the operand ends needs an instruction.
    pub(super) fn select_extension(&mut self, node: Node) {
        let [operand] = self.graph.operands(node);
        let sign = if *self.graph.op(node) == Op::SExt { Sign::Signed } else { Sign::Unsigned };
        let part = usize::from(self.bits(operand) / 32);
        let bits = self.bits(operand) % 32;
        let rd = self.destinations(node)[part];
        if part == 0
            && let Some(kind) = self.extract_bits(rd, operand, bits, sign)
        {
            return self.emit(kind);
        }
        let rm = self.part(operand, part);
        self.emit(extend(rd, rm, bits, sign));
    }
}
