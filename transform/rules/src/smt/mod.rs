//! A rule at particular widths as a problem in SMT-LIB, which has a model exactly if the rule is wrong.
//!
//! - Every value is a bit vector, a truth value too. An address has extra bits on top that say which object it
//!   belongs to, so a rule cannot swap it for an equal address in another.
//! - `zeros(x)` and `ones(x)` are any masks that agree with `x`. What a rule asks about the target has any answer.
//! - An over-wide shift of constants keeps the rule from applying. Any other gives a value of which nothing is
//!   known. The rule may choose that value only if the shift vanishes with the root: see `choices`.
//! - The pattern's divisions have not faulted, or else nothing would have their values. The rule is wrong if one
//!   that the result adds can fault.

mod encoder;
mod floats;

use self::encoder::{Encoder, number, resize};
use self::floats::Format;
use crate::{FLOAT_RELATIONS, Kind, Operator, RELATIONS, Rule, Sort, TermId, Widths};

/// Enough to tell apart the objects of the few addresses that a rule names.
const OBJECT_BITS: u16 = 4;
/// Each relation as the outcomes for which it holds: 1 for less, 2 for equal, 4 for greater; 8 means signed for
/// integers, and unordered for floats.
const OUTCOMES: [u8; RELATIONS.len() + FLOAT_RELATIONS.len()] =
    [2, 5, 1, 3, 4, 6, 9, 11, 12, 14, 2, 5, 1, 3, 4, 6, 7, 8, 10, 13, 9, 11, 12, 14];

/// The parts of the problem. The term with the number `n` is called `tn`.
#[derive(Clone, Debug)]
pub struct Problem {
    /// Declares the terms, and asserts that the rule applies.
    pub applies: String,
    /// Asserts that the result differs from the pattern for the likely choices of unspecified bits.
    pub differs: String,
    /// Asserts that it does for every choice. This is empty if the rule has none, and has a quantifier otherwise.
    pub always_differs: String,
    /// The formula that says that a division of the result faults, which also counts as a difference.
    pub faults: String,
}

/// Whether [`encode`] takes the rule. It takes no arithmetic on floats, and users' operations must be expanded first.
pub fn is_encodable(rule: &Rule) -> bool {
    use Operator::{Custom, FAdd, FDiv, FMul, FSub, HasReciprocal};
    let is_beyond = |operator| matches!(operator, FAdd | FSub | FMul | FDiv | HasReciprocal | Custom { .. });
    !rule.terms.iter().any(|term| term.is(is_beyond))
}

/// The problem for a rule that [is encodable](is_encodable).
pub fn encode(rule: &Rule, widths: &Widths) -> Problem {
    let encoder = Encoder { rule, widths };
    let mut applies: String = (0..rule.terms.len()).map(|id| encoder.declare(id)).collect();
    applies.extend(rule.conditions.iter().map(|id| format!("(assert (= t{id} #b1))\n")));
    let (root, result, choices) = (rule.root, rule.result, choices(rule));
    let faults =
        rule.new_divisions().fold("false".into(), |rest, id| format!("(or {rest} {})", encoder.faults(id)));
    let is_wrong = |difference: String| format!("(assert (or {faults} {difference}))\n");
    let mut differs = is_wrong(encoder.result_differs());
    if choices.is_empty() {
        return Problem { applies, differs, always_differs: String::new(), faults };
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
        differs += &is_wrong(format!("(distinct t{result} (let ({values}) {pattern}))"));
    }
    let sorts = bind(&|id| encoder.sort(id));
    let always_differs = is_wrong(format!("(forall ({sorts}) (distinct t{result} {pattern}))"));
    Problem { applies, differs, always_differs, faults }
}

/// Assertions that are true wherever the rule applies, each of which lists the values of a term. Where shifts feed one
/// another, or a divisor is a power of two, a solver is much quicker with one case at a time.
pub fn cases(rule: &Rule, widths: &Widths) -> Vec<String> {
    let is_variable = |id: &TermId| matches!(rule.terms[*id].kind, Kind::Variable(_));
    let second_operands = |test: fn(Operator) -> bool| {
        rule.pattern().iter().filter(move |term| term.is(test)).map(|term| term.operand(1))
    };
    let mut amounts: Vec<TermId> = second_operands(Operator::is_shift).filter(is_variable).collect();
    let mut divisors = second_operands(Operator::is_division);
    let divides_by_shift = divisors.any(|id| rule.terms[id].is(Operator::is_shift));
    if amounts.len() != 2 && !(amounts.len() == 1 && divides_by_shift) {
        amounts.clear();
    }
    amounts.dedup();

    let is_one_bit = |id: &TermId| {
        let mut conditions = rule.conditions.iter().map(|&condition| &rule.terms[condition]);
        conditions.any(|term| term.operator() == Some(Operator::IsOneBit) && term.operand(0) == *id)
    };
    let powers = second_operands(Operator::is_division).filter(is_one_bit);

    let bits_of = |id: TermId| widths.of(rule.terms[id].sort);
    let each_amount = |id: TermId| {
        let bits = bits_of(id);
        let each: String =
            (0..bits).map(|amount| format!("(= t{id} {})", number(amount.into(), bits))).collect();
        format!("(assert (or {each} (bvuge t{id} {})))\n", number(bits.into(), bits))
    };
    let each_power = |id: TermId| {
        let bits = bits_of(id);
        let power = |exponent: u16| format!("(bvshl {} {})", number(1, bits), number(exponent.into(), bits));
        let each: String = (0..bits).map(|exponent| format!("(= t{id} {})", power(exponent))).collect();
        format!("(assert (or false {each}))\n")
    };
    amounts.into_iter().map(each_amount).chain(powers.map(each_power)).collect()
}

/// A value from a model, such as `#x1f`, as a reader of rules would write it.
pub fn show(value: &str, sort: Sort, widths: &Widths) -> String {
    let radix = if value.starts_with("#x") { 16 } else { 2 };
    let (Some(Ok(raw)), bits) =
        (value.get(2..).map(|digits| u128::from_str_radix(digits, radix)), widths.of(sort))
    else {
        return value.to_owned();
    };
    let named = |names: &[&str], outcomes: &[u8]| {
        let found = names.iter().zip(outcomes).find(|&(_, &outcomes)| raw == outcomes.into());
        found.map_or(value.to_owned(), |(name, _)| format!("`{name}`"))
    };
    match sort {
        Sort::Relation => named(&RELATIONS, &OUTCOMES),
        Sort::FloatRelation => named(&FLOAT_RELATIONS, &OUTCOMES[RELATIONS.len()..]),
        _ if sort.is_float() => format!("f{bits} {}", Format::of(bits).show(raw)),
        Sort::Ptr => format!("ptr {:#x} in object {}", raw & ((1 << bits) - 1), raw >> bits),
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
