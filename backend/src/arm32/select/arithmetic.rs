//! Integer arithmetic on words, with shifts and constants folded into the flexible second operand.

use firth_irgraph::{Mode, Node, Op, Sign};

use super::Selector;
use super::extension::extend;
use crate::arm32::code::{alu, mov};
use crate::arm32::inst::{AluOp, Kind, Operand2, Reg, Shift, ShiftOp, UnaryOp};

pub(super) fn shifted(reg: Reg, op: ShiftOp, amount: u32) -> Operand2 {
    Operand2::Shifted(reg, Shift { op, amount: amount as u8 })
}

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

    /// The operand and the shift of a shift by a constant that is not worth a register of its own.
    pub(super) fn constant_shift(&self, node: Node) -> Option<(Node, Shift)> {
        let op = self.shift_op(node).filter(|_| !self.is_used(node))?;
        let [value, amount] = self.graph.operands(node);
        Some((value, Shift { op, amount: self.immediate(amount)? as u8 & 31 }))
    }

    fn shift_operand(&mut self, node: Node, op: ShiftOp) -> Operand2 {
        let [value, amount] = self.graph.operands(node);
        match self.immediate(amount) {
            Some(amount) => shifted(self.reg(value), op, amount & 31),
            None => Operand2::ShiftedByReg(self.reg(value), op, self.reg(amount)),
        }
    }

    /// The shift that the node is, if its user should perform it.
    fn foldable_shift(&self, node: Node) -> Option<(Node, ShiftOp)> {
        let (node, _) = self.origin(node, 0)?;
        let op = self.shift_op(node)?;
        (self.constant_shift(node).is_some() || self.is_exclusive(node)).then_some((node, op))
    }

    pub(super) fn operand2(&mut self, node: Node) -> Operand2 {
        match self.foldable_shift(node) {
            Some((shift, op)) => self.shift_operand(shift, op),
            None => self.part_operand(node, 0),
        }
    }

    /// An immediate if the part fits one, and else its register.
    pub(super) fn part_operand(&mut self, node: Node, index: usize) -> Operand2 {
        self.part_immediate(node, index)
            .and_then(Operand2::immediate)
            .unwrap_or_else(|| Operand2::Reg(self.part(node, index)))
    }

    /// Whether the left operand is the one that the second operand of an instruction can absorb.
    pub(super) fn prefers_swap(&self, left: Node, right: Node) -> bool {
        let absorbs = |node| {
            self.immediate(node).and_then(Operand2::immediate).is_some()
                || self.foldable_shift(node).is_some()
        };
        absorbs(left) && !absorbs(right)
    }

    /// `rd = left op right`, or `rd = right reversed left` if that folds more.
    fn binary(&mut self, rd: Reg, [op, reversed]: [AluOp; 2], left: Node, right: Node) -> Kind {
        let (op, left, right) =
            if self.prefers_swap(left, right) { (reversed, right, left) } else { (op, left, right) };
        alu(op, rd, self.reg(left), self.operand2(right))
    }

    /// The factors of a product that only the current node needs, and that takes a real multiplication.
    fn product(&mut self, node: Node) -> Option<(Reg, Reg)> {
        let is_product = *self.graph.op(node) == Op::Mul && self.is_exclusive(node);
        let [left, right] = is_product.then(|| self.graph.operands(node))?;
        Some((self.reg(left), self.reg(right)))
    }

    pub(super) fn select_add(&mut self, node: Node) {
        let (rd, [left, right]) = (self.destination(node), self.graph.operands(node));
        let with = |op, value: i32| Some((op, Operand2::immediate(value as u32)?));
        let immediate = self
            .signed_immediate(right)
            .and_then(|value| with(AluOp::Add, value).or(with(AluOp::Sub, value.wrapping_neg())));
        let kind = if let Some((op, operand)) = immediate {
            alu(op, rd, self.reg(left), operand)
        } else if let Some(((rn, rm), other)) =
            self.product(right).zip(Some(left)).or_else(|| self.product(left).zip(Some(right)))
        {
            Kind::MulAdd { subtract: false, rd, rn, rm, ra: self.reg(other) }
        } else if *self.graph.op(right) == Op::Neg {
            self.binary(rd, [AluOp::Sub, AluOp::Rsb], left, self.graph.input(right, 0))
        } else {
            self.binary(rd, [AluOp::Add; 2], left, right)
        };
        self.emit(kind);
    }

    pub(super) fn select_sub(&mut self, node: Node) {
        let (rd, [left, right]) = (self.destination(node), self.graph.operands(node));
        let kind = match self.product(right) {
            Some((rn, rm)) => Kind::MulAdd { subtract: true, rd, rn, rm, ra: self.reg(left) },
            None => self.binary(rd, [AluOp::Sub, AluOp::Rsb], left, right),
        };
        self.emit(kind);
    }

    pub(super) fn select_mul(&mut self, node: Node) {
        let (rd, [left, right]) = (self.destination(node), self.graph.operands(node));
        let rn = self.reg(left);
        let by_shift = |op, power: u32| {
            power.is_power_of_two().then(|| alu(op, rd, rn, shifted(rn, ShiftOp::Lsl, power.ilog2())))
        };
        let by_constant = |factor: u32| {
            by_shift(AluOp::Add, factor.wrapping_sub(1)).or(by_shift(AluOp::Rsb, factor.wrapping_add(1)))
        };
        let kind = self.immediate(right).and_then(by_constant);
        let kind = kind.unwrap_or_else(|| Kind::Mul { set_flags: false, rd, rn, rm: self.reg(right) });
        self.emit(kind);
    }

    pub(super) fn select_mul_high(&mut self, node: Node, sign: Sign) {
        let (high, [left, right]) = (self.destination(node), self.graph.operands(node));
        let (rn, rm) = (self.reg(left), self.reg(right));
        match sign {
            Sign::Signed => _ = self.emit(Kind::MulHigh { rd: high, rn, rm }),
            Sign::Unsigned => {
                _ = self.word(|low| Kind::MulLong { sign, accumulate: false, low, high, rn, rm })
            }
        }
    }

    pub(super) fn select_and(&mut self, node: Node) {
        let (rd, [left, right]) = (self.destination(node), self.graph.operands(node));
        if self.immediate(right).is_some_and(|mask| self.select_mask(rd, left, mask)) {
            return;
        }
        let complement = |node| (*self.graph.op(node) == Op::Not).then(|| self.graph.input(node, 0));
        let kind = match (complement(left), complement(right)) {
            (_, Some(cleared)) => alu(AluOp::Bic, rd, self.reg(left), self.operand2(cleared)),
            (Some(cleared), _) => alu(AluOp::Bic, rd, self.reg(right), self.operand2(cleared)),
            _ => self.binary(rd, [AluOp::And; 2], left, right),
        };
        self.emit(kind);
    }

    /// Masks with one instruction other than `and`, if that is better, and tells whether it did.
    fn select_mask(&mut self, rd: Reg, value: Node, mask: u32) -> bool {
        let low_bits = (mask != 0 && mask.checked_add(1).is_some_and(u32::is_power_of_two))
            .then(|| mask.count_ones() as u16);
        if let Some(kind) = low_bits.and_then(|bits| self.extract_bits(rd, value, bits, Sign::Unsigned)) {
            self.emit(kind);
            return true;
        }
        let (lsb, width) = (mask.trailing_ones(), mask.count_zeros());
        match (Operand2::immediate(mask), Operand2::immediate(!mask), low_bits, self.reg(value)) {
            (Some(_), ..) => return false,
            (_, Some(cleared), _, rn) => self.emit(alu(AluOp::Bic, rd, rn, cleared)),
            (_, _, Some(bits), rn) => self.emit(extend(rd, rn, bits, Sign::Unsigned)),
            (.., rn) if lsb + width + mask.leading_ones() == 32 => {
                self.emit_update(Kind::BitInsert { rd, rn: None, lsb: lsb as u8, width: width as u8 }, &[rn])
            }
            _ => return false,
        };
        true
    }

    pub(super) fn select_bitwise(&mut self, node: Node) {
        let (rd, [left, right]) = (self.destination(node), self.graph.operands(node));
        let op = if *self.graph.op(node) == Op::Or { AluOp::Orr } else { AluOp::Eor };
        let kind = self.binary(rd, [op; 2], left, right);
        self.emit(kind);
    }

    pub(super) fn select_shift(&mut self, node: Node) {
        let op = self.shift_op(node).expect("wider shifts are lowered or selected apart");
        let kind = mov(self.destination(node), self.shift_operand(node, op));
        self.emit(kind);
    }

    pub(super) fn select_unary(&mut self, node: Node) {
        let (rd, operand) = (self.destination(node), self.graph.input(node, 0));
        let kind = match self.graph.op(node) {
            Op::Not if self.graph.mode(node) == Mode::I1 => {
                alu(AluOp::Eor, rd, self.reg(operand), Operand2::Imm(1))
            }
            Op::Not => Kind::Move { invert: true, set_flags: false, rd, operand: self.operand2(operand) },
            Op::Neg => alu(AluOp::Rsb, rd, self.reg(operand), Operand2::Imm(0)),
            Op::Trunc => alu(AluOp::And, rd, self.reg(operand), Operand2::Imm(1)),
            Op::Clz => Kind::Unary { op: UnaryOp::Clz, rd, rm: self.reg(operand) },
            Op::ByteSwap => Kind::Unary { op: UnaryOp::Rev, rd, rm: self.reg(operand) },
            Op::BitReverse => Kind::Unary { op: UnaryOp::Rbit, rd, rm: self.reg(operand) },
            _ => {
                let rm = self.reg(operand);
                Kind::Unary {
                    op: UnaryOp::Clz,
                    rd,
                    rm: self.word(|rd| Kind::Unary { op: UnaryOp::Rbit, rd, rm }),
                }
            }
        };
        self.emit(kind);
    }
}
