//! Comparisons of integers, and tests of their bits.
//!
//! The flags are never kept as a value. Each user of a comparison makes it again, straight before it reads them, and
//! `finish` removes the repeats that turn out to be needless.

use firth_irgraph::{Domain, Mode, Node, Op as NodeOp, Relation, Sign};

use super::Selector;
use crate::x86_64::inst::{Condition, Inst, Op, Operand, Size};

/// The condition that holds after `cmp`.
pub(super) fn integer_condition(relation: Relation) -> Condition {
    match relation {
        Relation::EQ => Condition::Equal,
        Relation::NE => Condition::NotEqual,
        Relation::ULT => Condition::Below,
        Relation::ULE => Condition::BelowOrEqual,
        Relation::UGT => Condition::Above,
        Relation::UGE => Condition::AboveOrEqual,
        Relation::SLT => Condition::Less,
        Relation::SLE => Condition::LessOrEqual,
        Relation::SGT => Condition::Greater,
        Relation::SGE => Condition::GreaterOrEqual,
        _ => unreachable!("{relation:?} is a relation of floats"),
    }
}

/// An integer that is extended, and of which an instruction could read just the bytes that it has.
#[derive(Clone, Copy)]
struct Narrow {
    value: Node,
    size: Size,
    sign: Sign,
}

impl Narrow {
    /// Whether extending some narrow integer gives this number.
    fn covers(self, number: i64) -> bool {
        let bits = self.size.bits();
        match self.sign {
            Sign::Unsigned => (0..1 << bits).contains(&number),
            Sign::Signed => (-1 << (bits - 1)..1 << (bits - 1)).contains(&number),
        }
    }

    /// The relation between narrow integers that stands for one between their extensions. Zeros make no number negative.
    fn relation(self, relation: Relation) -> Relation {
        if self.sign == Sign::Unsigned { relation.unsigned() } else { relation }
    }
}

impl Selector<'_> {
    /// Sets the flags from an `i1`, and returns the condition that stands for true.
    ///
    /// Ask for the operands of the instruction that reads the flags before this: an address may take a call.
    pub(super) fn set_flags_from(&mut self, condition: Node) -> Condition {
        let negated = self.operand_of(condition, &NodeOp::Not);
        let node = negated.unwrap_or(condition);
        let cond = match (self.graph.op(node), self.graph.inputs(node)) {
            (&NodeOp::Cmp(relation), &[left, right]) if relation.domain() == Domain::Float => {
                self.compare_floats(relation, left, right)
            }
            (&NodeOp::Cmp(relation), &[left, right]) => self.compare_integers(relation, left, right),
            (NodeOp::Trunc, &[word]) if !self.is_used(node) => self.test_mask(word, 1),
            _ => {
                let truth = self.reg(node);
                self.emit(Inst::new(Op::Test, Size::Byte, truth, truth));
                Condition::NotEqual
            }
        };
        if negated.is_some() { cond.inverse() } else { cond }
    }

    /// As [`set_flags_from`](Self::set_flags_from), for a reader that can make only one test.
    pub(super) fn set_flags_for_one_test(&mut self, condition: Node) -> Condition {
        let cond = self.set_flags_from(condition);
        if !cond.takes_two_tests() {
            return cond;
        }
        let [equal, ordered] = [Condition::Equal, Condition::NoParity]
            .map(|part| self.emit_word(|byte| Inst::new(Op::Set(part), Size::Byte, byte, Operand::None)));
        self.emit(Inst::new(Op::Test, Size::Byte, equal, ordered));
        if cond == Condition::EqualAndOrdered { Condition::NotEqual } else { Condition::Equal }
    }

    /// Puts a comparison's outcome in a register.
    pub(super) fn select_comparison(&mut self, node: Node) {
        let result = self.destination(node);
        let cond = self.set_flags_for_one_test(node);
        self.emit(Inst::new(Op::Set(cond), Size::Byte, result, Operand::None));
    }

    fn compare_integers(&mut self, relation: Relation, left: Node, right: Node) -> Condition {
        if self.bits(left) > 64 {
            return self.compare_wide(relation, left, right);
        }
        if let Some(constant) = self.graph.as_i64(right) {
            return self.compare_with_constant(relation, left, right, constant);
        }
        if let (Some(first), Some(second)) = (self.as_narrow(left), self.as_narrow(right))
            && (first.size, first.sign) == (second.size, second.sign)
        {
            return self.compare_values(first.relation(relation), first.value, second.value, first.size);
        }
        self.compare_values(relation, left, right, self.size(left))
    }

    fn compare_values(&mut self, relation: Relation, left: Node, right: Node, size: Size) -> Condition {
        let first = self.reg_or_memory(left, size.bits());
        let second =
            if first.is_memory() { self.reg_or_immediate(right) } else { self.source_operand(right, size) };
        self.emit_comparison(relation, first, second, size)
    }

    fn compare_with_constant(
        &mut self,
        relation: Relation,
        left: Node,
        right: Node,
        constant: i64,
    ) -> Condition {
        if constant == 0
            && relation.is_equality()
            && let Some(is_set) = self.try_test_bits(left)
        {
            return if relation == Relation::NE { is_set } else { is_set.inverse() };
        }
        match self.as_narrow(left).filter(|narrow| narrow.covers(constant)) {
            Some(narrow) => {
                let first = self.reg_or_memory(narrow.value, narrow.size.bits());
                self.emit_comparison(
                    narrow.relation(relation),
                    first,
                    i64::from(constant as i32).into(),
                    narrow.size,
                )
            }
            None => self.compare_values(relation, left, right, self.size(left)),
        }
    }

    /// A test of the sign or of zero is made such that `finish` may find the flags set already.
    fn emit_comparison(
        &mut self,
        relation: Relation,
        first: Operand,
        second: Operand,
        size: Size,
    ) -> Condition {
        let cond = match (relation, first, second) {
            (Relation::SLT, Operand::Reg(_), Operand::Immediate(0))
            | (Relation::SLE, Operand::Reg(_), Operand::Immediate(-1)) => Condition::Sign,
            (Relation::SGE, Operand::Reg(_), Operand::Immediate(0))
            | (Relation::SGT, Operand::Reg(_), Operand::Immediate(-1)) => Condition::NoSign,
            (_, Operand::Reg(_), Operand::Immediate(0)) => integer_condition(relation),
            _ => {
                self.emit(Inst::new(Op::Cmp, size, first, second));
                return integer_condition(relation);
            }
        };
        self.emit(Inst::new(Op::Test, size, first, first));
        cond
    }

    /// The narrow integer that the node extends, if reading that saves an instruction or a byte.
    fn as_narrow(&self, node: Node) -> Option<Narrow> {
        let (sign, value) = match (self.graph.op(node), self.graph.inputs(node)) {
            (NodeOp::ZExt, &[value]) => (Sign::Unsigned, value),
            (NodeOp::SExt, &[value]) => (Sign::Signed, value),
            _ => return None,
        };
        let is_truth = self.graph.mode(value) == Mode::I1 && sign == Sign::Unsigned;
        let size = if is_truth { Size::Byte } else { Size::of_bits(self.bits(value))? };
        let is_free = self.is_extended(value, 0, sign);
        let pays = if self.can_fold(node) && self.foldable_load(value, size.bits()).is_some() {
            true
        } else if is_free {
            // If the extension has other users, so has the value, and its load must not be folded.
            size == Size::Long && self.foldable_load(value, size.bits()).is_none()
        } else {
            !self.is_used(node) && self.is_in_block(node)
        };
        pays.then_some(Narrow { value, size, sign })
    }

    /// Tests whether an `And` has any bit set without computing it, if the node is one and that pays. Returns the
    /// condition which says that it has.
    fn try_test_bits(&mut self, node: Node) -> Option<Condition> {
        let and = self.operand_of(node, &NodeOp::ZExt).unwrap_or(node);
        if *self.graph.op(and) != NodeOp::And || self.is_used(and) || !self.is_in_block(and) {
            return None;
        }
        let [value, mask] = self.graph.operands(and);
        if let Some(mask) = self.part_bits(mask, 0) {
            let mask = mask & u64::MAX >> (64 - self.bits(and));
            if mask.is_power_of_two() || u32::try_from(mask).is_ok() {
                return Some(self.test_mask(value, mask));
            }
        }
        let size = Size::of_bits(self.bits(and)).filter(|_| self.can_fold(and))?;
        for (bit, tested) in [(mask, value), (value, mask)] {
            if let (NodeOp::Shl, &[one, position]) = (self.graph.op(bit), self.graph.inputs(bit))
                && self.part_bits(one, 0) == Some(1)
                && self.can_fold(bit)
                && size >= Size::Long
            {
                return Some(self.test_bit_at(tested, position, size));
            }
        }
        let [in_register, other] = self.best_order([value, mask], size.bits());
        let source = self.reg(in_register);
        let tested = self.reg_or_memory(other, size.bits());
        self.emit(Inst::new(Op::Test, size, tested, source));
        Some(Condition::NotEqual)
    }

    /// Tests the bits of a mask that is one bit, or lies within the lower 32.
    fn test_mask(&mut self, value: Node, mask: u64) -> Condition {
        if let (1, NodeOp::LShr, &[shifted, position]) =
            (mask, self.graph.op(value), self.graph.inputs(value))
            && self.can_fold(value)
            && self.bits(value) <= 64
        {
            return self.test_bit_at(shifted, position, self.size(value));
        }
        // In memory any byte can be tested by itself.
        let lowest_byte = mask.trailing_zeros() / 8 % 8;
        let within_byte = mask >> (8 * lowest_byte);
        if within_byte <= u8::MAX.into()
            && let Some(pointer) = self.foldable_load(value, 8 * (lowest_byte as u16 + 1))
        {
            let address = self.address(pointer).plus(lowest_byte as i32);
            self.emit(Inst::new(Op::Test, Size::Byte, address, within_byte as i64));
            return Condition::NotEqual;
        }
        let Ok(mask) = u32::try_from(mask) else {
            let tested = self.reg(value);
            self.emit(Inst::new(Op::BitTest, Size::Quad, tested, i64::from(mask.ilog2())));
            return Condition::Below;
        };
        let size = if mask <= u8::MAX.into() { Size::Byte } else { Size::Long };
        let tested = self.reg_or_memory(value, size.bits());
        self.emit(Inst::new(Op::Test, size, tested, i64::from(mask.cast_signed())));
        Condition::NotEqual
    }

    fn test_bit_at(&mut self, value: Node, position: Node, size: Size) -> Condition {
        let tested = self.reg(value);
        let position: Operand = match self.part_bits(position, 0) {
            Some(position) => ((position % u64::from(size.bits())) as i64).into(),
            None => self.reg(self.shift_count(position, size)).into(),
        };
        self.emit(Inst::new(Op::BitTest, size, tested, position));
        Condition::Below
    }
}
