//! The 64-bit operations that do not split into independent words. Each array of two has the low word first.

use firth_irgraph::{Node, Op, Sign};

use super::Selector;
use crate::arm32::inst::{AluOp, Condition, Kind, Operand2, Reg, ShiftOp, alu, mov};
use crate::machine::Class;

const LOW: usize = 0;
const HIGH: usize = 1;

/// The operations for the low word and, with the carry, for the high one.
const ADD: [AluOp; 2] = [AluOp::Add, AluOp::Adc];
const SUBTRACT: [AluOp; 2] = [AluOp::Sub, AluOp::Sbc];
const SUBTRACT_FROM: [AluOp; 2] = [AluOp::Rsb, AluOp::Rsc];

impl Selector<'_> {
    /// The registers of an `i64`.
    pub(super) fn words(&mut self, node: Node) -> [Reg; 2] {
        [LOW, HIGH].map(|word| self.part(node, word))
    }

    /// The words of an `i64` as second operands.
    pub(super) fn word_operands(&mut self, node: Node) -> [Operand2; 2] {
        [LOW, HIGH].map(|word| self.part_operand2(node, word))
    }

    pub(super) fn select_wide(&mut self, node: Node) {
        let first = self.destination(node);
        let results = [first, first.plus(HIGH)];
        match (self.graph.op(node), self.graph.inputs(node)) {
            (Op::Neg, &[operand]) => self.carry_chain(SUBTRACT_FROM, results, operand, [Operand2::Imm(0); 2]),
            (Op::Add, &[left, right]) => self.select_wide_add(results, left, right),
            (Op::Sub, &[left, right]) => {
                let right = self.word_operands(right);
                self.carry_chain(SUBTRACT, results, left, right);
            }
            (Op::Mul, &[left, right]) => self.select_wide_mul(results, left, right),
            (Op::Shl, &[value, amount]) => self.select_wide_shift(ShiftOp::Lsl, results, value, amount),
            (Op::LShr, &[value, amount]) => self.select_wide_shift(ShiftOp::Lsr, results, value, amount),
            (Op::AShr, &[value, amount]) => self.select_wide_shift(ShiftOp::Asr, results, value, amount),
            (other, _) => unreachable!("{other:?} is split into words"),
        }
    }

    fn carry_chain(&mut self, ops: [AluOp; 2], results: [Reg; 2], left: Node, right: [Operand2; 2]) {
        let left = self.words(left);
        for word in [LOW, HIGH] {
            let set_flags = word == LOW;
            self.emit(Kind::Alu {
                op: ops[word],
                set_flags,
                rd: results[word],
                rn: left[word],
                operand: right[word],
            });
        }
    }

    fn select_wide_add(&mut self, results: [Reg; 2], left: Node, right: Node) {
        if self.try_accumulate_long(results, left, right) || self.try_accumulate_long(results, right, left) {
            return;
        }
        let is_swapped = self.folded_words(left) > self.folded_words(right);
        let (left, right) = if is_swapped { (right, left) } else { (left, right) };
        if let Some(negated) = self.negated_immediates(right) {
            return self.carry_chain(SUBTRACT, results, left, negated);
        }
        let right = self.word_operands(right);
        self.carry_chain(ADD, results, left, right);
    }

    /// How many of its words are free as second operands.
    fn folded_words(&self, node: Node) -> usize {
        [LOW, HIGH].into_iter().filter(|&word| self.folds_into_operand2(node, word)).count()
    }

    /// The words of a constant's negative, if both are immediates.
    fn negated_immediates(&self, node: Node) -> Option<[Operand2; 2]> {
        let low = u64::from(self.part_immediate(node, LOW)?);
        let high = u64::from(self.part_immediate(node, HIGH)?);
        let negated = ((high << 32) | low).wrapping_neg();
        Some([Operand2::immediate(negated as u32)?, Operand2::immediate((negated >> 32) as u32)?])
    }

    /// The full product of the low words. Each product of a high word and the other low word is added to its upper
    /// half, unless that high word is zero.
    fn select_wide_mul(&mut self, results: [Reg; 2], left: Node, right: Node) {
        let mut crosses = vec![(left, right), (right, left)];
        crosses.retain(|&(with_high, _)| self.part_immediate(with_high, HIGH) != Some(0));
        // The upper half before each cross product is added, and after the last.
        let mut sums: Vec<Reg> = crosses.iter().map(|_| self.new_reg(Class::Integer)).collect();
        sums.push(results[HIGH]);

        let rn = self.part(left, LOW);
        let rm = self.part(right, LOW);
        self.emit(Kind::MulLong {
            sign: Sign::Unsigned,
            accumulate: false,
            low: results[LOW],
            high: sums[0],
            rn,
            rm,
        });
        for (step, (with_high, with_low)) in crosses.into_iter().enumerate() {
            let rn = self.part(with_high, HIGH);
            let rm = self.part(with_low, LOW);
            self.emit(Kind::MulAdd { subtract: false, rd: sums[step + 1], rn, rm, ra: sums[step] });
        }
    }

    /// Bits leave one word, the source, and enter the other, the sink. For a left shift by `n`:
    ///
    /// ```text
    /// high = high << n  |  low >> (32 - n)  |  low << (n - 32)
    /// low  = low << n
    /// ```
    ///
    /// A shift by a register gives zero for any amount from 32 to 255, and a negative amount reads as one of those. So
    /// the terms that are wrong for `n` vanish without a test. Only an arithmetic shift, which would give copies of the
    /// sign, needs the flags. The terms of a word that is zero are left out.
    fn select_wide_shift(&mut self, op: ShiftOp, results: [Reg; 2], value: Node, amount: Node) {
        let words = self.words(value);
        let amount = self.reg(amount);
        let (source, sink) = if op == ShiftOp::Lsl { (LOW, HIGH) } else { (HIGH, LOW) };
        let (along, against) =
            if op == ShiftOp::Lsl { (ShiftOp::Lsl, ShiftOp::Lsr) } else { (ShiftOp::Lsr, ShiftOp::Lsl) };
        let word_bits = Operand2::Imm(32);
        let kept = Operand2::ShiftedByReg(words[sink], along, amount);
        if self.part_immediate(value, source) == Some(0) {
            self.emit(mov(results[sink], kept));
            return self.emit(mov(results[source], Operand2::Imm(0)));
        }

        let shortfall = self.emit_word(|rd| alu(AluOp::Rsb, rd, amount, word_bits));
        let crossing = Operand2::ShiftedByReg(words[source], against, shortfall);
        let below_32 = if self.part_immediate(value, sink) == Some(0) {
            self.emit_word(|rd| mov(rd, crossing))
        } else {
            let kept = self.emit_word(|rd| mov(rd, kept));
            self.emit_word(|rd| alu(AluOp::Orr, rd, kept, crossing))
        };

        let set_flags = op == ShiftOp::Asr;
        let excess =
            self.emit_word(|rd| Kind::Alu { op: AluOp::Sub, set_flags, rd, rn: amount, operand: word_bits });
        let from_32 = Operand2::ShiftedByReg(words[source], op, excess);
        let rd = results[sink];
        if op == ShiftOp::Asr {
            self.emit_either(Condition::Pl, mov(rd, from_32), mov(rd, Operand2::Reg(below_32)));
        } else {
            self.emit(alu(AluOp::Orr, rd, below_32, from_32));
        }
        self.emit(mov(results[source], Operand2::ShiftedByReg(words[source], op, amount)));
    }
}
