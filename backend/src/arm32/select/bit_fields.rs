//! Masks, and the instructions that extract, insert or extend a field of a word.
//!
//! | Pattern | Instruction |
//! |---|---|
//! | `(x >> n) & low_ones`, `(x << m) >> n` | `ubfx`, `sbfx` |
//! | `x & ~field` | `bic`, `bfc` |
//! | `(x & ~field) \| (y << n & field)` | `bfi` |
//! | `x + extend(y >> 8 * n)` | `uxtab`, `sxtah` and their kin |
//! | `byte_swap(x) >> 16` with the sign, `rotate(byte_swap(x), 16)` | `revsh`, `rev16` |

use firth_irgraph::{Mode, Node, Op, Sign};

use super::Selector;
use super::extension::extend;
use crate::arm32::inst::{AluOp, Kind, Operand2, Reg, UnaryOp, Width, alu};
use crate::select::Source;

/// Neighbouring bits of a word.
#[derive(Clone, Copy)]
struct BitField {
    lsb: u8,
    width: u8,
}

impl BitField {
    /// The bits of a mask, if they are neighbours.
    fn of_mask(mask: u32) -> Option<Self> {
        let lsb = mask.trailing_zeros();
        let width = mask.count_ones();
        let is_contiguous = mask != 0 && lsb + width + mask.leading_zeros() == 32;
        is_contiguous.then_some(Self { lsb: lsb as u8, width: width as u8 })
    }
}

impl Selector<'_> {
    /// The other operand and the constant, if the node is this operation on a word and a constant.
    fn with_constant(&self, node: Node, op: &Op) -> Option<(Node, u32)> {
        if self.graph.op(node) != op || self.graph.mode(node) != Mode::I32 {
            return None;
        }
        let [operand, constant] = self.graph.operands(node);
        Some((operand, self.immediate(constant)?))
    }

    /// The other operand, if the node is this operation on a word and exactly this constant.
    pub(super) fn with_exact_constant(&self, node: Node, op: &Op, wanted: u32) -> Option<Node> {
        let (operand, constant) = self.with_constant(node, op)?;
        (constant == wanted).then_some(operand)
    }

    /// The word and the amount, if the node is a right shift of either kind by a constant.
    fn shifted_right(&self, node: Node) -> Option<(Node, u32)> {
        let shift = self.source_node(node, 0)?;
        let (word, amount) = self.with_constant(shift, &Op::LShr).or(self.with_constant(shift, &Op::AShr))?;
        (amount < 32).then_some((word, amount))
    }

    /// Masks with one instruction other than `and`, if that is better, and tells whether it did.
    pub(super) fn try_mask(&mut self, rd: Reg, value: Node, mask: u32) -> bool {
        let low_field = BitField::of_mask(mask).filter(|field| field.lsb == 0 && field.width < 32);
        if let Some(field) = low_field
            && let Some(kind) = self.extract_bits(rd, value, field.width.into(), Sign::Unsigned)
        {
            self.emit(kind);
            return true;
        }
        let rn = self.reg(value);
        if Operand2::immediate(mask).is_some() {
            return false;
        }
        if let Some(cleared) = Operand2::immediate(!mask) {
            self.emit(alu(AluOp::Bic, rd, rn, cleared));
        } else if let Some(field) = low_field {
            self.emit(extend(rd, rn, field.width.into(), Sign::Unsigned));
        } else if let Some(BitField { lsb, width }) = BitField::of_mask(!mask) {
            self.emit_update(Kind::BitInsert { rd, rn: None, lsb, width }, &[rn]);
        } else {
            return false;
        }
        true
    }

    /// One instruction for the extended low bits of a word that is shifted right by a constant.
    pub(super) fn extract_bits(&mut self, rd: Reg, node: Node, bits: u16, sign: Sign) -> Option<Kind> {
        let (word, lsb) = self.shifted_right(node)?;
        // The field must not take in the bits that the shift brought.
        if lsb + u32::from(bits) > 32 {
            return None;
        }
        Some(Kind::BitExtract { sign, rd, rn: self.reg(word), lsb: lsb as u8, width: bits as u8 })
    }

    /// One instruction for a right shift together with the left shift or the byte swap that it follows.
    pub(super) fn shifted_field(&mut self, rd: Reg, node: Node) -> Option<Kind> {
        let (operand, right) = self.shifted_right(node)?;
        if self.is_used(operand) {
            return None;
        }
        let sign = if *self.graph.op(node) == Op::AShr { Sign::Signed } else { Sign::Unsigned };
        if right == 16
            && sign == Sign::Signed
            && let Some(word) = self.operand_of(operand, &Op::ByteSwap)
        {
            return Some(Kind::Unary { op: UnaryOp::Revsh, rd, rm: self.reg(word) });
        }
        let (word, left) = self.with_constant(operand, &Op::Shl)?;
        if left == 0 || left > right {
            return None;
        }
        Some(Kind::BitExtract {
            sign,
            rd,
            rn: self.reg(word),
            lsb: (right - left) as u8,
            width: 32 - right as u8,
        })
    }

    /// `rev16` for a byte swap that is rotated by half a word.
    pub(super) fn swapped_halves(&mut self, rd: Reg, node: Node) -> Option<Kind> {
        let rotated = self.with_exact_constant(node, &Op::Rotr, 16)?;
        let word = self.operand_of(rotated, &Op::ByteSwap)?;
        Some(Kind::Unary { op: UnaryOp::Rev16, rd, rm: self.reg(word) })
    }

    /// `rd = base + term` as `uxtab` or the like, if the term is an extension that can be folded.
    pub(super) fn add_extended(&mut self, rd: Reg, base: Node, term: Node) -> Option<Kind> {
        if self.graph.mode(term) != Mode::I32 || !self.can_fold(term) {
            return None;
        }
        // An extension of a value that is known to be extended costs nothing as it is.
        if self.source(term, 0) != Source::Part(term, 0) {
            return None;
        }
        let (narrow, from) = self.as_extension(term)?;
        // The instruction can first rotate by whole bytes, which does for a shift if the field does not wrap round.
        let shift = self.shifted_right(narrow);
        let shift = shift.filter(|&(_, amount)| amount % 8 == 0 && amount + 8 * from.bytes() <= 32);
        let (word, rotate) = shift.unwrap_or((narrow, 0));
        let add = Some(self.reg(base));
        Some(Kind::Extend { from, rd, add, rm: self.reg(word), rotate: rotate as u8 })
    }

    /// The value whose low byte or half the node extends, and how it does.
    fn as_extension(&self, node: Node) -> Option<(Node, Width)> {
        match (self.graph.op(node), self.graph.inputs(node)) {
            (Op::ZExt, &[narrow]) => Some((narrow, Width::new(self.bits(narrow), Sign::Unsigned)?)),
            (Op::SExt, &[narrow]) => Some((narrow, Width::new(self.bits(narrow), Sign::Signed)?)),
            (Op::And, &[word, mask]) => match self.immediate(mask)? {
                0xff => Some((word, Width::U8)),
                0xffff => Some((word, Width::U16)),
                _ => None,
            },
            _ => None,
        }
    }

    /// Selects `bfi` if `kept` is a word with a field cleared and `inserted` fills that, and tells whether it did.
    pub(super) fn try_insert_bits(&mut self, rd: Reg, kept: Node, inserted: Node) -> bool {
        let Some((word, mask)) = self.with_constant(kept, &Op::And) else { return false };
        if !self.can_fold(kept) || !self.can_fold(inserted) {
            return false;
        }
        let Some(field) = BitField::of_mask(!mask) else { return false };
        let Some(source) = self.field_source(inserted, field) else { return false };
        let rn = self.reg(source);
        let old = self.reg(word);
        self.emit_update(Kind::BitInsert { rd, rn: Some(rn), lsb: field.lsb, width: field.width }, &[old]);
        true
    }

    /// The word whose lowest bits the node holds in this field, with zeros elsewhere.
    fn field_source(&self, node: Node, field: BitField) -> Option<Node> {
        let low_ones = u32::MAX >> (32 - field.width);
        // (source << lsb) & field
        if let Some(unmasked) = self.with_exact_constant(node, &Op::And, low_ones << field.lsb)
            && let Some(source) = self.before_left_shift(unmasked, field.lsb)
        {
            return Some(source);
        }
        // (source & low_ones) << lsb
        let unshifted = self.before_left_shift(node, field.lsb)?;
        if let Some(source) = self.with_exact_constant(unshifted, &Op::And, low_ones) {
            return Some(source);
        }
        // source << lsb, where the source has no further bits or the shift drops them
        let fits = field.lsb + field.width == 32 || self.active_bits(unshifted) <= field.width.into();
        fits.then_some(unshifted)
    }

    /// The value that gives the node when it is shifted left by this amount.
    fn before_left_shift(&self, node: Node, amount: u8) -> Option<Node> {
        if amount == 0 { Some(node) } else { self.with_exact_constant(node, &Op::Shl, amount.into()) }
    }
}
