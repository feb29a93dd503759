//! A rule at particular widths as a problem in SMT-LIB, which has a model exactly if the rule is wrong.
//!
//! - Every value is a bit vector, a truth value too. An address has extra bits on top that say which object it
//!   belongs to, so a rule cannot swap it for an equal address in another.
//! - `zeros(x)` and `ones(x)` are any masks that agree with `x`. What a rule asks about the target has any answer.
//! - An over-wide shift of constants keeps the rule from applying. Any other gives a value of which nothing is
//!   known. The rule may choose that value only if the shift vanishes with the root: see `choices`.

use crate::{Kind, Operator, RELATIONS, Rule, Sort, TermId, Widths};

/// Enough to tell apart the objects of the few addresses that a rule names.
const OBJECT_BITS: u16 = 4;
/// Each relation as the outcomes for which it holds: 1 for less, 2 for equal, 4 for greater; 8 means signed.
const OUTCOMES: [u8; 10] = [2, 5, 1, 3, 4, 6, 9, 11, 12, 14];

/// The parts of the problem. The term with the number `n` is called `tn`.
#[derive(Clone, Debug)]
pub struct Problem {
    /// Declares the terms, and asserts that the rule applies.
    pub applies: String,
    /// Asserts that the result differs from the pattern for the likely choices of unspecified bits.
    pub differs: String,
    /// Asserts that it does for every choice. This is empty if the rule has none, and has a quantifier otherwise.
    pub always_differs: String,
}

/// The problem for a rule without floats.
pub fn encode(rule: &Rule, widths: &Widths) -> Problem {
    let encoder = Encoder { rule, widths };
    let mut applies: String = (0..rule.terms.len()).map(|id| encoder.declare(id)).collect();
    applies.extend(rule.conditions.iter().map(|id| format!("(assert (= t{id} #b1))\n")));
    let (root, result, choices) = (rule.root, rule.result, choices(rule));
    let mut differs = format!("(assert (distinct t{root} t{result}))\n");
    if choices.is_empty() {
        return Problem { applies, differs, always_differs: String::new() };
    }
    let operations = (0..=root).filter(|&id| rule.terms[id].operator().is_some());
    let pattern = operations
        .rev()
        .fold(format!("t{root}"), |body, id| format!("(let ((t{id} {})) {body})", encoder.value(id)));
    let bind = |value: &dyn Fn(TermId) -> String| -> String {
        choices.iter().map(|&id| format!("(u{id} {})", value(id))).collect()
    };
    let like_result = |id| resize(&format!("t{result}"), encoder.stored_bits(result), encoder.bits(id));
    for values in [bind(&|id| number(0, encoder.bits(id))), bind(&like_result)] {
        differs += &format!("(assert (distinct t{result} (let ({values}) {pattern})))\n");
    }
    let sorts = bind(&|id| encoder.sort(id));
    Problem {
        applies,
        differs,
        always_differs: format!("(assert (forall ({sorts}) (distinct t{result} {pattern})))\n"),
    }
}

/// Assertions that are always true, each of which lists the values of a shift amount. Where shifts feed one
/// another, a solver is much quicker with one case at a time.
pub fn cases(rule: &Rule, widths: &Widths) -> Vec<String> {
    let shifts = rule.pattern().iter().filter(|term| term.operator().is_some_and(Operator::is_shift));
    let mut amounts: Vec<TermId> = shifts.map(|shift| shift.operand(1)).collect();
    amounts.retain(|&id| matches!(rule.terms[id].kind, Kind::Variable(_)));
    if amounts.len() != 2 {
        return Vec::new();
    }
    amounts.dedup();
    let listed = |id: TermId| {
        let bits = widths.of(rule.terms[id].sort);
        let each: String =
            (0..bits).map(|amount| format!("(= t{id} {})", number(amount.into(), bits))).collect();
        format!("(assert (or {each} (bvuge t{id} {})))\n", number(bits.into(), bits))
    };
    amounts.into_iter().map(listed).collect()
}

/// A value from a model, such as `#x1f`, as a reader of rules would write it.
pub fn show(value: &str, sort: Sort, widths: &Widths) -> String {
    let radix = if value.starts_with("#x") { 16 } else { 2 };
    let (Some(Ok(raw)), bits) =
        (value.get(2..).map(|digits| u128::from_str_radix(digits, radix)), widths.of(sort))
    else {
        return value.to_owned();
    };
    match (sort, OUTCOMES.iter().position(|&outcomes| raw == outcomes.into())) {
        (Sort::Relation, Some(relation)) => format!("`{}`", RELATIONS[relation]),
        (Sort::Ptr, _) => format!("ptr {:#x} in object {}", raw & ((1 << bits) - 1), raw >> bits),
        _ if (2..=128).contains(&bits) => {
            format!("i{bits} {}", (raw << (128 - bits)) as i128 >> (128 - bits))
        }
        _ => format!("i{bits} {raw}"),
    }
}

/// The shifts whose unspecified bits the rule may choose: those that nothing sees once the root is replaced.
fn choices(rule: &Rule) -> Vec<TermId> {
    let is_private = |id: TermId| {
        (0..rule.root).filter(|&outer| rule.contains(outer, id)).all(|outer| rule.terms[outer].once)
            && (id == rule.root || !rule.contains(rule.result, id))
    };
    (0..=rule.root)
        .filter(|&id| rule.terms[id].operator().is_some_and(Operator::is_shift) && is_private(id))
        .collect()
}

fn number(value: i64, bits: u16) -> String {
    let magnitude = format!("(_ bv{} {bits})", value.unsigned_abs());
    if value < 0 { format!("(bvneg {magnitude})") } else { magnitude }
}

fn resize(value: &str, from: u16, to: u16) -> String {
    match to.checked_sub(from) {
        Some(more) => format!("((_ zero_extend {more}) {value})"),
        None => extract(value, 0, to),
    }
}

fn extract(value: &str, lowest: u16, count: u16) -> String {
    format!("((_ extract {} {lowest}) {value})", lowest + count - 1)
}

fn is_set(value: &str, bit: u16) -> String {
    format!("(= {} #b1)", extract(value, bit, 1))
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

struct Encoder<'a> {
    rule: &'a Rule,
    widths: &'a Widths,
}

impl Encoder<'_> {
    fn bits(&self, id: TermId) -> u16 {
        self.widths.of(self.rule.terms[id].sort)
    }

    fn stored_bits(&self, id: TermId) -> u16 {
        self.bits(id) + if self.rule.terms[id].sort == Sort::Ptr { OBJECT_BITS } else { 0 }
    }

    fn sort(&self, id: TermId) -> String {
        format!("(_ BitVec {})", self.stored_bits(id))
    }

    /// The term as a number, which for an address leaves out the object.
    fn plain(&self, id: TermId) -> String {
        extract(&format!("t{id}"), 0, self.bits(id))
    }

    fn declare(&self, id: TermId) -> String {
        let (term, sort) = (&self.rule.terms[id], self.sort(id));
        let free = format!("(declare-const t{id} {sort})\n");
        let defined = || format!("(define-fun t{id} () {sort} {})\n", self.value(id));
        let subject = term.operand(0);
        match term.kind {
            Kind::Variable(_) if term.sort == Sort::Relation => {
                let cases = OUTCOMES.map(|outcomes| format!("(= t{id} (_ bv{outcomes} 4))"));
                format!("{free}(assert (or {}))\n", cases.join(" "))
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
            _ => defined(),
        }
    }

    fn is_in_range(&self, shift: TermId) -> String {
        let bits = self.bits(shift);
        format!("(bvult t{} {})", self.rule.terms[shift].operand(1), number(bits.into(), bits))
    }

    fn value(&self, id: TermId) -> String {
        let bits = self.bits(id);
        match self.rule.terms[id].kind {
            Kind::Integer(value) => resize(&number(value, bits), bits, self.stored_bits(id)),
            Kind::Relation(relation) => number(OUTCOMES[usize::from(relation)].into(), bits),
            Kind::Apply(operator) => self.operation(id, operator),
            Kind::Variable(_) | Kind::Real(_) => {
                unreachable!("variables are free, and floats are not encoded")
            }
        }
    }

    fn operation(&self, id: TermId, operator: Operator) -> String {
        use Operator::*;
        let term = &self.rule.terms[id];
        let (bits, from) = (self.bits(id), self.bits(term.operand(0)));
        let [a, b, c] = term.slots.map(|operand| format!("t{operand}"));
        let (name, width) = (operator.name(), number(bits.into(), bits));
        match operator {
            Add | Sub | Mul | And | Or | Xor => format!("(bv{name} {a} {b})"),
            Neg | Not => format!("(bv{name} {a})"),
            // Among products, one more lets the solver normalise them all instead of searching.
            Shl if self.rule.terms.iter().any(|term| term.operator() == Some(Mul)) => {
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
            SignBit => format!("(bvshl {} {})", number(1, bits), number(i64::from(bits) - 1, bits)),
            Swapped => format!("(concat {} {})", extract(&a, 3, 1), reversed(&a, 3, 1)),
            Inverse => format!("(bvxor {a} #x7)"),
            Unsigned => format!("(bvand {a} #x7)"),
            IsOneBit => {
                let (zero, one) = (number(0, from), number(1, from));
                format!("(bvand (bvnot (bvcomp {a} {zero})) (bvcomp (bvand {a} (bvsub {a} {one})) {zero}))")
            }
            IsSigned => extract(&a, 3, 1),
            IsEquality => format!("(bvcomp {} {})", extract(&a, 0, 1), extract(&a, 2, 1)),
            WordBits | IsImmediate | IsDisplacement => unreachable!("the target's answers are free"),
            Zeros | Ones | FAdd | FSub | FMul | FDiv | FNeg | FAbs | FConv | HasReciprocal => {
                unreachable!("known bits are free, and floats are not encoded")
            }
        }
    }
}
