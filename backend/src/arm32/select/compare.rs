//! Comparisons, and what reads them: branches, truth values and `Mux`.
//!
//! The flags are never kept as a value. Each user of a comparison makes it again, straight before it reads them, and
//! `finish` removes the repeats that turn out to be needless.

use firth_irgraph::{Domain, Mode, Node, Op, Relation, Sign};
use firth_transform::Clamp;

use super::Selector;
use super::floats::precision;
use crate::arm32::inst::{
    AluOp, CompareOp, Condition, FloatUnaryOp, Kind, Operand2, Reg, Shift, ShiftOp, UnaryOp, compare, mov,
    move_immediate, shifted,
};

/// The condition that holds after `cmp`, or after `vcmp` and `vmrs`. Two float relations have none.
fn condition_code(relation: Relation) -> Option<Condition> {
    Some(match relation {
        Relation::EQ | Relation::FOEQ => Condition::Eq,
        Relation::NE | Relation::FUNE => Condition::Ne,
        Relation::ULT => Condition::Lo,
        Relation::ULE | Relation::FOLE => Condition::Ls,
        Relation::UGT | Relation::FUGT => Condition::Hi,
        Relation::UGE => Condition::Hs,
        Relation::SLT | Relation::FULT => Condition::Lt,
        Relation::SLE | Relation::FULE => Condition::Le,
        Relation::SGT | Relation::FOGT => Condition::Gt,
        Relation::SGE | Relation::FOGE => Condition::Ge,
        Relation::FOLT => Condition::Mi,
        Relation::FUGE => Condition::Pl,
        Relation::FUNO => Condition::Vs,
        Relation::FORD => Condition::Vc,
        _ => return None,
    })
}

fn integer_condition(relation: Relation) -> Condition {
    condition_code(relation).expect("every integer relation has a condition")
}

/// A comparison with a constant that one instruction can make.
struct ImmediateTest {
    op: CompareOp,
    operand: Operand2,
    cond: Condition,
}

impl ImmediateTest {
    fn new(relation: Relation, value: u32) -> Option<Self> {
        Self::exactly(relation, value).or_else(|| {
            let (relation, value) = with_neighbour(relation, value)?;
            Self::exactly(relation, value)
        })
    }

    fn exactly(relation: Relation, value: u32) -> Option<Self> {
        let cond = integer_condition(relation);
        if let Some(operand) = Operand2::immediate(value) {
            return Some(Self { op: CompareOp::Cmp, operand, cond });
        }
        let operand = Operand2::immediate(value.wrapping_neg())?;
        Some(Self { op: CompareOp::Cmn, operand, cond })
    }
}

/// The same test against the neighbouring constant, as `x < 257` is `x <= 256`.
fn with_neighbour(relation: Relation, value: u32) -> Option<(Relation, u32)> {
    let signed = value as i32;
    Some(match relation {
        Relation::ULT => (Relation::ULE, value.checked_sub(1)?),
        Relation::UGE => (Relation::UGT, value.checked_sub(1)?),
        Relation::ULE => (Relation::ULT, value.checked_add(1)?),
        Relation::UGT => (Relation::UGE, value.checked_add(1)?),
        Relation::SLT => (Relation::SLE, signed.checked_sub(1)? as u32),
        Relation::SGE => (Relation::SGT, signed.checked_sub(1)? as u32),
        Relation::SLE => (Relation::SLT, signed.checked_add(1)? as u32),
        Relation::SGT => (Relation::SGE, signed.checked_add(1)? as u32),
        _ => return None,
    })
}

impl Selector<'_> {
    /// Sets the flags from an `i1`, and returns the condition that stands for true.
    ///
    /// Ask for the operands of the instruction that reads the flags before this: an address may take a call.
    pub(super) fn set_flags_from(&mut self, condition: Node) -> Condition {
        let negated = self.operand_of(condition, &Op::Not);
        let node = negated.unwrap_or(condition);
        let cond = match (self.graph.op(node), self.graph.inputs(node)) {
            (&Op::Cmp(relation), &[left, right]) => self.compare(relation, left, right),
            (Op::Trunc, &[word]) => {
                let rn = self.reg(word);
                self.emit(Kind::Compare { op: CompareOp::Tst, rn, operand: Operand2::Imm(1) });
                Condition::Ne
            }
            _ => {
                let rn = self.reg(node);
                self.emit(compare(rn, Operand2::Imm(0)));
                Condition::Ne
            }
        };
        if negated.is_some() { cond.inverse() } else { cond }
    }

    fn compare(&mut self, relation: Relation, left: Node, right: Node) -> Condition {
        if relation.domain() == Domain::Float {
            return self.compare_floats(relation, left, right);
        }
        if self.graph.mode(left) == Mode::I64 {
            return self.compare_wide(relation, left, right);
        }
        if let Some(value) = self.immediate(right) {
            if value == 0 && relation.is_equality() && self.try_test_bits(left) {
                return integer_condition(relation);
            }
            if let Some(ImmediateTest { op, operand, cond }) = ImmediateTest::new(relation, value) {
                let rn = self.reg(left);
                self.emit(Kind::Compare { op, rn, operand });
                return cond;
            }
        }
        let is_swapped = self.compare_words(CompareOp::Cmp, left, right);
        integer_condition(if is_swapped { relation.swapped() } else { relation })
    }

    /// Compares two words, and tells whether it exchanged them.
    fn compare_words(&mut self, op: CompareOp, left: Node, right: Node) -> bool {
        let is_swapped = self.should_swap(left, right);
        let (first, second) = if is_swapped { (right, left) } else { (left, right) };
        let rn = self.reg(first);
        let operand = self.operand2(second);
        self.emit(Kind::Compare { op, rn, operand });
        is_swapped
    }

    /// Compares an `And` with zero by `tst`, if the node is one and that pays, and tells whether it did.
    fn try_test_bits(&mut self, node: Node) -> bool {
        if *self.graph.op(node) != Op::And || self.is_used(node) {
            return false;
        }
        let [value, mask] = self.graph.operands(node);
        let pays = match self.immediate(mask) {
            Some(mask) => Operand2::immediate(mask).is_some(),
            None => self.can_fold(node),
        };
        if pays {
            self.compare_words(CompareOp::Tst, value, mask);
        }
        pays
    }

    /// A subtraction with borrow leaves no usable zero flag, so only `<` and `>=` can be tested. The other two orders
    /// subtract the other way round.
    fn compare_wide(&mut self, relation: Relation, left: Node, right: Node) -> Condition {
        let is_swapped = matches!(relation, Relation::ULE | Relation::UGT | Relation::SLE | Relation::SGT);
        let ops = if is_swapped { [AluOp::Rsb, AluOp::Rsc] } else { [AluOp::Sub, AluOp::Sbc] };
        let left = self.words(left);
        let right = self.word_operands(right);
        for word in 0..2 {
            self.emit_word(|rd| Kind::Alu {
                op: ops[word],
                set_flags: true,
                rd,
                rn: left[word],
                operand: right[word],
            });
        }
        integer_condition(if is_swapped { relation.swapped() } else { relation })
    }

    fn compare_floats(&mut self, relation: Relation, left: Node, right: Node) -> Condition {
        let is_zero = self.graph.as_const(right).is_some_and(|value| value.to_f64() == Some(0.0));
        let rn = self.reg(left);
        let rm = if is_zero { None } else { Some(self.reg(right)) };
        self.emit(Kind::FloatCompare { precision: precision(self.graph.mode(left)), rn, rm });
        self.emit(Kind::FloatFlags);
        if let Some(cond) = condition_code(relation) {
            return cond;
        }
        // What is left is "unordered or equal" and its opposite. Comparing any register with itself, if the floats
        // are unordered, turns that into "equal".
        self.emit(compare(Reg::R0, Operand2::Reg(Reg::R0)).when(Condition::Vs));
        if relation == Relation::FUEQ { Condition::Eq } else { Condition::Ne }
    }

    /// Puts a comparison's outcome in a register, as 0 or 1.
    pub(super) fn select_comparison(&mut self, node: Node, relation: Relation) {
        let [left, right] = self.graph.operands(node);
        let rd = self.destination(node);
        let mut if_false = Operand2::Imm(0);
        if matches!(self.graph.mode(left), Mode::I32 | Mode::Ptr) && self.immediate(right) == Some(0) {
            let rm = self.reg(left);
            match relation {
                Relation::SLT => return self.emit(mov(rd, shifted(rm, ShiftOp::Lsr, 31))),
                Relation::EQ => {
                    // Only zero has 32 leading zeros, and only 32 has bit 5 set.
                    let zeros = self.emit_word(|rd| Kind::Unary { op: UnaryOp::Clz, rd, rm });
                    return self.emit(mov(rd, shifted(zeros, ShiftOp::Lsr, 5)));
                }
                // If the test fails the word itself is 0, and it may be in the result's register already.
                Relation::NE if *self.graph.op(left) != Op::And => if_false = Operand2::Reg(rm),
                _ => {}
            }
        }
        let cond = self.set_flags_from(node);
        self.emit_either(cond, mov(rd, Operand2::Imm(1)), mov(rd, if_false));
    }

    pub(super) fn select_mux(&mut self, node: Node) {
        let [condition, if_true, if_false] = self.graph.operands(node);
        let rd = self.destination(node);
        if let Some(kind) = self.as_saturation(rd, node) {
            return self.emit(kind);
        }
        let if_true = self.move_to(rd, if_true);
        let if_false = self.move_to(rd, if_false);
        let cond = self.set_flags_from(condition);
        self.emit_either(cond, if_true, if_false);
    }

    /// `ssat` or `usat`, if the `Mux` clamps a word to the numbers that fit in some bits.
    fn as_saturation(&mut self, rd: Reg, mux: Node) -> Option<Kind> {
        let Clamp { value, least, greatest, .. } = Clamp::of(self.graph, self.graph.operands(mux))?;
        let magnitude_bits = greatest.trailing_ones() as u8;
        if greatest < 0 || greatest >> magnitude_bits != 0 {
            return None;
        }
        let (sign, bits) = match least {
            0 => (Sign::Unsigned, magnitude_bits),
            _ if least == !greatest => (Sign::Signed, magnitude_bits + 1),
            _ => return None,
        };
        let folded =
            self.constant_shift(value).filter(|(_, shift)| matches!(shift.op, ShiftOp::Lsl | ShiftOp::Asr));
        let (source, shift) = folded.unwrap_or((value, Shift::NONE));
        Some(Kind::Saturate { sign, rd, bits, rn: self.reg(source), shift })
    }

    /// One instruction that puts the node's value in `rd`.
    fn move_to(&mut self, rd: Reg, node: Node) -> Kind {
        let mode = self.graph.mode(node);
        if mode.is_float() {
            return Kind::FloatUnary {
                op: FloatUnaryOp::Move,
                precision: precision(mode),
                rd,
                rm: self.reg(node),
            };
        }
        if let Some(kind) = self.immediate(node).and_then(|value| move_immediate(rd, value)) {
            return kind;
        }
        self.as_single_instruction(rd, node).unwrap_or_else(|| mov(rd, self.operand2(node)))
    }
}
