//! Integer arithmetic on words.
//!
//! Most A32 instructions have a *flexible second operand*: an immediate, or a register that may be shifted. So
//! `a + (b << 2)` is one `add`. Only the second operand is flexible, so the patterns exchange the two where that folds
//! more, and turn `sub` into `rsb` to make up for it.

use firth_irgraph::{Mode, Node, Op};

use super::Selector;
use crate::arm32::inst::{AluOp, Kind, Operand2, Reg, Shift, ShiftOp, UnaryOp, alu, mov, shifted};

/// The position of `rn` among the operands of a [`Kind::Alu`], after `rd`.
const FIRST_SOURCE: usize = 1;

impl Selector<'_> {
    /// The direction of a shift of one word.
    fn shift_op(&self, node: Node) -> Option<ShiftOp> {
        let op = match self.graph.op(node) {
            Op::Shl => ShiftOp::Lsl,
            Op::LShr => ShiftOp::Lsr,
            Op::AShr => ShiftOp::Asr,
            Op::Rotr => ShiftOp::Ror,
            _ => return None,
        };
        (self.bits(node) <= 32).then_some(op)
    }

    /// The operand and the shift of a shift by a constant. Such a shift is free as part of another instruction, so it
    /// is folded into each user, unless one has already asked for its register.
    pub(super) fn constant_shift(&self, node: Node) -> Option<(Node, Shift)> {
        let op = self.shift_op(node)?;
        if self.is_used(node) {
            return None;
        }
        let [value, amount] = self.graph.operands(node);
        let amount = self.immediate(amount)? % 32;
        Some((value, Shift { op, amount: amount as u8 }))
    }

    /// A shift node as a second operand.
    fn shift_operand(&mut self, node: Node, op: ShiftOp) -> Operand2 {
        let [value, amount] = self.graph.operands(node);
        let rm = self.reg(value);
        match self.immediate(amount) {
            Some(amount) => shifted(rm, op, amount % 32),
            None => Operand2::ShiftedByReg(rm, op, self.reg(amount)),
        }
    }

    /// The shift that a part of the node is, if its user should perform it.
    fn foldable_shift(&self, node: Node, index: usize) -> Option<(Node, ShiftOp)> {
        let shift = self.source_node(node, index)?;
        let op = self.shift_op(shift)?;
        let pays = self.constant_shift(shift).is_some() || self.can_fold(shift);
        pays.then_some((shift, op))
    }

    /// A one-part value as a second operand.
    pub(super) fn operand2(&mut self, node: Node) -> Operand2 {
        self.part_operand2(node, 0)
    }

    /// A part as a shifted register or an immediate if it can be, and else as its register.
    pub(super) fn part_operand2(&mut self, node: Node, index: usize) -> Operand2 {
        if let Some((shift, op)) = self.foldable_shift(node, index) {
            return self.shift_operand(shift, op);
        }
        let immediate = self.part_immediate(node, index).and_then(Operand2::immediate);
        immediate.unwrap_or_else(|| Operand2::Reg(self.part(node, index)))
    }

    /// Whether a part that would take an instruction takes none as a second operand.
    pub(super) fn folds_into_operand2(&self, node: Node, index: usize) -> bool {
        self.part_immediate(node, index).and_then(Operand2::immediate).is_some()
            || self.foldable_shift(node, index).is_some()
    }

    /// Whether only the left operand would gain from being the second.
    pub(super) fn should_swap(&self, left: Node, right: Node) -> bool {
        self.folds_into_operand2(left, 0) && !self.folds_into_operand2(right, 0)
    }

    /// `rd = left op right`, with the operands exchanged if that folds more.
    fn binary(&mut self, op: AluOp, rd: Reg, left: Node, right: Node) -> Kind {
        if self.should_swap(left, right) {
            let reversed = if op == AluOp::Sub { AluOp::Rsb } else { op };
            return self.in_order(reversed, rd, right, left);
        }
        self.in_order(op, rd, left, right)
    }

    /// `rd = first op second`.
    fn in_order(&mut self, op: AluOp, rd: Reg, first: Node, second: Node) -> Kind {
        let rn = self.reg(first);
        alu(op, rd, rn, self.operand2(second))
    }

    /// The one instruction for a `Sub`.
    fn difference(&mut self, rd: Reg, left: Node, right: Node) -> Kind {
        if let Some(value) = self.immediate(right)
            && let (None, Some(negated)) =
                (Operand2::immediate(value), Operand2::immediate(value.wrapping_neg()))
        {
            return alu(AluOp::Add, rd, self.reg(left), negated);
        }
        match self.fold_product(right) {
            Some([rn, rm]) => Kind::MulAdd { subtract: true, rd, rn, rm, ra: self.reg(left) },
            None => self.binary(AluOp::Sub, rd, left, right),
        }
    }

    /// The one instruction for an `Add` or an `Offset`.
    fn sum(&mut self, rd: Reg, left: Node, right: Node) -> Kind {
        if let Some(value) = self.signed_immediate(right) {
            if let Some(operand) = Operand2::immediate(value as u32) {
                return alu(AluOp::Add, rd, self.reg(left), operand);
            }
            if let Some(operand) = Operand2::immediate(value.wrapping_neg() as u32) {
                return alu(AluOp::Sub, rd, self.reg(left), operand);
            }
        }
        for (term, other) in [(right, left), (left, right)] {
            if let Some([rn, rm]) = self.fold_product(term) {
                return Kind::MulAdd { subtract: false, rd, rn, rm, ra: self.reg(other) };
            }
        }
        if let Some(subtrahend) = self.operand_of(right, &Op::Neg) {
            return self.binary(AluOp::Sub, rd, left, subtrahend);
        }
        for (term, other) in [(right, left), (left, right)] {
            if let Some(kind) = self.add_extended(rd, other, term) {
                return kind;
            }
        }
        self.binary(AluOp::Add, rd, left, right)
    }

    fn sum_or_difference(&mut self, rd: Reg, node: Node) -> Kind {
        let [left, right] = self.graph.operands(node);
        if *self.graph.op(node) == Op::Sub {
            self.difference(rd, left, right)
        } else {
            self.sum(rd, left, right)
        }
    }

    /// Adds or subtracts one under a condition, if `truth` is a comparison's outcome as a number. Tells whether it is.
    fn try_count(&mut self, op: AluOp, rd: Reg, value: Node, truth: Node) -> bool {
        let Some(condition) = self.operand_of(truth, &Op::ZExt) else { return false };
        let is_foldable = matches!(self.graph.op(condition), Op::Cmp(_))
            && self.can_fold(truth)
            && self.can_fold(condition);
        if !is_foldable || self.immediate(value).is_some() {
            return false;
        }
        let rn = self.reg(value);
        let cond = self.set_flags_from(condition);
        self.emit_either(cond, alu(op, rd, rn, Operand2::Imm(1)), mov(rd, Operand2::Reg(rn)));
        true
    }

    pub(super) fn select_sum(&mut self, node: Node) {
        let [left, right] = self.graph.operands(node);
        let rd = self.destination(node);
        let is_counted = match self.graph.op(node) {
            Op::Sub => self.try_count(AluOp::Sub, rd, left, right),
            Op::Add => {
                self.try_count(AluOp::Add, rd, left, right) || self.try_count(AluOp::Add, rd, right, left)
            }
            _ => self.try_count(AluOp::Add, rd, left, right),
        };
        if is_counted {
            return;
        }
        let kind = self.sum_or_difference(rd, node);
        self.emit(kind);
        // An address that stays in its register can be computed by the access, which writes it back. A loop's
        // variable that does needs no copy.
        let is_update = *self.graph.op(node) == Op::Offset || self.steps(node, left);
        if is_update && matches!(kind, Kind::Alu { .. }) {
            self.prefer_in_place(FIRST_SOURCE);
        }
    }

    /// The one instruction that computes a node, if the node can be folded and the instruction made conditional.
    pub(super) fn as_single_instruction(&mut self, rd: Reg, node: Node) -> Option<Kind> {
        let graph = self.graph;
        if !matches!(graph.mode(node), Mode::I32 | Mode::Ptr) || !self.can_fold(node) {
            return None;
        }
        match (graph.op(node), graph.inputs(node)) {
            (Op::Offset, &[base, _]) if self.is_fixed_address(base) => None,
            (Op::Add | Op::Sub | Op::Offset, _) => Some(self.sum_or_difference(rd, node)),
            (Op::And | Op::Or | Op::Xor, &[_, right]) => {
                let needs_constant =
                    self.immediate(right).is_some_and(|mask| Operand2::immediate(mask).is_none());
                if needs_constant { None } else { Some(self.bitwise(rd, node)) }
            }
            (Op::Neg, &[operand]) => Some(alu(AluOp::Rsb, rd, self.reg(operand), Operand2::Imm(0))),
            _ => None,
        }
    }

    /// The one instruction for an `And`, an `Or` or an `Xor`.
    fn bitwise(&mut self, rd: Reg, node: Node) -> Kind {
        let [left, right] = self.graph.operands(node);
        match self.graph.op(node) {
            Op::Or => self.binary(AluOp::Orr, rd, left, right),
            Op::Xor => self.binary(AluOp::Eor, rd, left, right),
            _ if let Some(cleared) = self.operand_of(right, &Op::Not) => {
                self.in_order(AluOp::Bic, rd, left, cleared)
            }
            _ if let Some(cleared) = self.operand_of(left, &Op::Not) => {
                self.in_order(AluOp::Bic, rd, right, cleared)
            }
            _ => self.binary(AluOp::And, rd, left, right),
        }
    }

    pub(super) fn select_bitwise(&mut self, node: Node) {
        let [left, right] = self.graph.operands(node);
        let rd = self.destination(node);
        let is_done = match self.graph.op(node) {
            Op::And => self.immediate(right).is_some_and(|mask| self.try_mask(rd, left, mask)),
            Op::Or => self.try_insert_bits(rd, left, right) || self.try_insert_bits(rd, right, left),
            _ => false,
        };
        if !is_done {
            let kind = self.bitwise(rd, node);
            self.emit(kind);
        }
    }

    pub(super) fn select_shift(&mut self, node: Node) {
        let op = self.shift_op(node).expect("wider shifts are lowered or selected apart");
        let rd = self.destination(node);
        let special = self.shifted_field(rd, node).or_else(|| self.swapped_halves(rd, node));
        let kind = special.unwrap_or_else(|| mov(rd, self.shift_operand(node, op)));
        self.emit(kind);
    }

    pub(super) fn select_unary(&mut self, node: Node) {
        let [operand] = self.graph.operands(node);
        let rd = self.destination(node);
        let kind = match self.graph.op(node) {
            Op::Not if self.graph.mode(node) == Mode::I1 => {
                alu(AluOp::Eor, rd, self.reg(operand), Operand2::Imm(1))
            }
            Op::Not => Kind::Move { invert: true, set_flags: false, rd, operand: self.operand2(operand) },
            Op::Neg => alu(AluOp::Rsb, rd, self.reg(operand), Operand2::Imm(0)),
            // Only a truncation to `i1` has an instruction.
            Op::Trunc => alu(AluOp::And, rd, self.reg(operand), Operand2::Imm(1)),
            Op::Clz => Kind::Unary { op: UnaryOp::Clz, rd, rm: self.reg(operand) },
            Op::ByteSwap => Kind::Unary { op: UnaryOp::Rev, rd, rm: self.reg(operand) },
            Op::BitReverse => Kind::Unary { op: UnaryOp::Rbit, rd, rm: self.reg(operand) },
            Op::Ctz => {
                let rm = self.reg(operand);
                let reversed = self.emit_word(|rd| Kind::Unary { op: UnaryOp::Rbit, rd, rm });
                Kind::Unary { op: UnaryOp::Clz, rd, rm: reversed }
            }
            other => unreachable!("{other:?} is no unary operation"),
        };
        self.emit(kind);
    }
}
