//! Each term of a rule as a bit vector.

use super::floats::Format;
use super::{OBJECT_BITS, OUTCOMES};
use crate::{Kind, Operator, RELATIONS, Rule, Sort, TermId, Widths};

pub(super) fn number(value: i64, bits: u16) -> String {
    let magnitude = format!("(_ bv{} {bits})", value.unsigned_abs());
    if value < 0 { format!("(bvneg {magnitude})") } else { magnitude }
}

pub(super) fn resize(value: &str, from: u16, to: u16) -> String {
    match to.checked_sub(from) {
        Some(more) => format!("((_ zero_extend {more}) {value})"),
        None => extract(value, 0, to),
    }
}

pub(super) fn extract(value: &str, lowest: u16, count: u16) -> String {
    format!("((_ extract {} {lowest}) {value})", lowest + count - 1)
}

fn is_set(value: &str, bit: u16) -> String {
    format!("(= {} #b1)", extract(value, bit, 1))
}

fn sign_bit(bits: u16) -> String {
    format!("(bvshl {} {})", number(1, bits), number(i64::from(bits) - 1, bits))
}

/// The value with its groups of so many bits in reverse order.
fn reversed(value: &str, bits: u16, group: u16) -> String {
    let groups = (0..bits / group).map(|index| extract(value, index * group, group));
    groups.reduce(|high, low| format!("(concat {high} {low})")).unwrap_or_default()
}

/// How many bits come before the first set one, if they are looked at in this order.
fn count_to_set_bit(value: &str, bits: u16, positions: impl DoubleEndedIterator<Item = u16>) -> String {
    positions.rev().zip((0..bits).rev()).fold(number(bits.into(), bits), |otherwise, (position, count)| {
        format!("(ite {} {} {otherwise})", is_set(value, position), number(count.into(), bits))
    })
}

pub(super) struct Encoder<'a> {
    pub rule: &'a Rule,
    pub widths: &'a Widths,
}

impl Encoder<'_> {
    pub fn bits(&self, id: TermId) -> u16 {
        self.widths.of(self.rule.terms[id].sort)
    }

    pub fn stored_bits(&self, id: TermId) -> u16 {
        match self.rule.terms[id].sort {
            Sort::Ptr => self.bits(id) + OBJECT_BITS,
            sort if sort.is_float() => self.format(id).bits(),
            _ => self.bits(id),
        }
    }

    pub fn format(&self, id: TermId) -> Format {
        Format::of(self.bits(id))
    }

    pub fn sort(&self, id: TermId) -> String {
        format!("(_ BitVec {})", self.stored_bits(id))
    }

    /// The term as a number, which for an address leaves out the object.
    fn plain(&self, id: TermId) -> String {
        extract(&format!("t{id}"), 0, self.bits(id))
    }

    pub fn declare(&self, id: TermId) -> String {
        let (term, sort) = (&self.rule.terms[id], self.sort(id));
        let free = format!("(declare-const t{id} {sort})\n");
        let defined = || format!("(define-fun t{id} () {sort} {})\n", self.value(id));
        let subject = term.operand(0);
        match term.kind {
            Kind::Variable(_) if term.sort.is_relation() => {
                let (on_integers, on_floats) = OUTCOMES.split_at(RELATIONS.len());
                let choices = if term.sort == Sort::Relation { on_integers } else { on_floats };
                let cases: String =
                    choices.iter().map(|outcomes| format!(" (= t{id} (_ bv{outcomes} 4))")).collect();
                format!("{free}(assert (or{cases}))\n")
            }
            Kind::Variable(_) => free,
            Kind::Apply(operator) if operator.asks_target() => free,
            Kind::Apply(Operator::Zeros) => {
                format!("{free}(assert (= t{id} (bvand t{id} (bvnot t{subject}))))\n")
            }
            Kind::Apply(Operator::Ones) => format!("{free}(assert (= t{id} (bvand t{id} t{subject})))\n"),
            Kind::Apply(operator) if operator.is_shift() => {
                let guard = if term.is_constant { self.is_in_range(id) } else { "true".into() };
                format!("(declare-const u{id} {sort})\n{}(assert {guard})\n", defined())
            }
            Kind::Apply(operator) if operator.is_division() && (term.is_constant || id <= self.rule.root) => {
                format!("{}(assert (not {}))\n", defined(), self.faults(id))
            }
            Kind::Apply(Operator::FConv) => {
                let is_nan = self.format(id).is_nan(&format!("u{id}"));
                format!("(declare-const u{id} {sort})\n(assert {is_nan})\n{}", defined())
            }
            _ => defined(),
        }
    }

    /// Whether a division is undefined. It is if the divisor is an over-wide shift, whose bits might all be zero.
    pub fn faults(&self, division: TermId) -> String {
        let (term, bits) = (&self.rule.terms[division], self.bits(division));
        let (dividend, divisor) = (term.operand(0), term.operand(1));
        let mut causes = format!("(= t{divisor} {})", number(0, bits));
        if matches!(term.operator(), Some(Operator::SDiv | Operator::SRem)) {
            causes +=
                &format!(" (and (= t{dividend} {}) (= t{divisor} {}))", sign_bit(bits), number(-1, bits));
        }
        if self.rule.terms[divisor].is(Operator::is_shift) {
            causes += &format!(" (not {})", self.is_in_range(divisor));
        }
        format!("(or false {causes})")
    }

    fn multiplies(&self) -> bool {
        self.rule.terms.iter().any(|term| term.operator() == Some(Operator::Mul))
    }

    fn is_in_range(&self, shift: TermId) -> String {
        let bits = self.bits(shift);
        format!("(bvult t{} {})", self.rule.terms[shift].operand(1), number(bits.into(), bits))
    }

    pub fn value(&self, id: TermId) -> String {
        let bits = self.bits(id);
        match self.rule.terms[id].kind {
            Kind::Integer(value) => resize(&number(value, bits), bits, self.stored_bits(id)),
            Kind::Relation(relation) => number(OUTCOMES[usize::from(relation)].into(), bits),
            Kind::Apply(operator) => self.operation(id, operator),
            Kind::Real(double) => self.format(id).literal(double),
            Kind::Variable(_) => unreachable!("variables are free"),
        }
    }

    fn operation(&self, id: TermId, operator: Operator) -> String {
        use Operator::*;
        let term = &self.rule.terms[id];
        let (bits, from) = (self.bits(id), self.bits(term.operand(0)));
        let [a, b, c, _] = term.slots.map(|operand| format!("t{operand}"));
        let (name, width) = (operator.name(), number(bits.into(), bits));
        match operator {
            // Beside a product, a remainder is what the quotient leaves, which the solver then sees without a search.
            URem if self.multiplies() => format!("(bvsub {a} (bvmul (bvudiv {a} {b}) {b}))"),
            SRem if self.multiplies() => format!("(bvsub {a} (bvmul (bvsdiv {a} {b}) {b}))"),
            // The solver knows that an unsigned remainder by a power of two is a mask, but not a signed one.
            SRem => {
                let with_sign_of = |signed: &str, value: &str| {
                    format!("(ite {} (bvneg {value}) {value})", is_set(signed, bits - 1))
                };
                with_sign_of(&a, &format!("(bvurem {} {})", with_sign_of(&a, &a), with_sign_of(&b, &b)))
            }
            Add | Sub | Mul | UDiv | SDiv | URem | And | Or | Xor => format!("(bv{name} {a} {b})"),
            Neg | Not => format!("(bv{name} {a})"),
            // Among products, one more lets the solver normalise them all instead of searching.
            Shl if self.multiplies() => {
                format!("(ite {} (bvmul {a} (bvshl {} {b})) u{id})", self.is_in_range(id), number(1, bits))
            }
            Shl | LShr | AShr => format!("(ite {} (bv{name} {a} {b}) u{id})", self.is_in_range(id)),
            Rotr => format!(
                "(let ((n (bvurem {b} {width}))) (bvor (bvlshr {a} n) (bvshl {a} (bvsub {width} n))))"
            ),
            Clz => count_to_set_bit(&a, bits, (0..bits).rev()),
            Ctz => count_to_set_bit(&a, bits, 0..bits),
            Popcount => {
                let enough = bits.ilog2() as u16 + 1;
                let each: String = (0..bits).map(|bit| resize(&extract(&a, bit, 1), 1, enough)).collect();
                resize(&format!("(bvadd {} {each})", number(0, enough)), enough, bits)
            }
            ByteSwap => reversed(&a, bits, 8),
            BitReverse => reversed(&a, bits, 1),
            Cmp => {
                let [left, right] = [1, 2].map(|position| self.plain(term.operand(position)));
                let less = format!("(ite {} (bvslt {left} {right}) (bvult {left} {right}))", is_set(&a, 3));
                let [if_less, if_equal, if_greater] = [0, 1, 2].map(|bit| extract(&a, bit, 1));
                format!("(ite (= {left} {right}) {if_equal} (ite {less} {if_less} {if_greater}))")
            }
            Mux => format!("(ite (= {a} #b1) {b} {c})"),
            Trunc | ZExt => resize(&a, from, bits),
            SExt => format!("((_ sign_extend {}) {a})", bits - from),
            Offset => format!(
                "(concat {} (bvadd {} {b}))",
                extract(&a, bits, OBJECT_BITS),
                self.plain(term.operand(0))
            ),
            PtrToInt => self.plain(term.operand(0)),
            Width => number(from.into(), bits),
            SignBit => sign_bit(bits),
            Swapped => format!("(concat {} {})", extract(&a, 3, 1), reversed(&a, 3, 1)),
            Inverse if term.sort == Sort::FloatRelation => format!("(bvnot {a})"),
            Inverse => format!("(bvxor {a} #x7)"),
            Unsigned => format!("(bvand {a} #x7)"),
            IsOneBit => {
                let (zero, one) = (number(0, from), number(1, from));
                format!("(bvand (bvnot (bvcomp {a} {zero})) (bvcomp (bvand {a} (bvsub {a} {one})) {zero}))")
            }
            IsSigned => extract(&a, 3, 1),
            IsEquality => format!("(bvcomp {} {})", extract(&a, 0, 1), extract(&a, 2, 1)),
            WordBits | IsImmediate | IsDisplacement => unreachable!("the target's answers are free"),
            FNeg => format!("(bvxor {a} {})", sign_bit(self.stored_bits(id))),
            FAbs => format!("(bvand {a} (bvnot {}))", sign_bit(self.stored_bits(id))),
            FConv if from == bits => a,
            FConv => self.format(id).converted(&a, Format::of(from), &format!("u{id}")),
            FCmp => self.format(term.operand(1)).compare(&a, &b, &c),
            Zeros | Ones => unreachable!("known bits are free"),
            FAdd | FSub | FMul | FDiv | HasReciprocal | Custom { .. } => unreachable!("see `is_encodable`"),
        }
    }
}
