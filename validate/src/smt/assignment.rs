//! Values for all that a cone leaves open, and the values of its other terms that follow.
//!
//! Each term means here what it means in a [script](super::script). A mistake here could lose a proof, but never make
//! one: all that comes of an assignment is that a query is not sent.

use std::hash::{BuildHasher, Hash};

use fastrand::Rng;
use firth_irgraph::Sign;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::cone::Cone;
use super::terms::{mask, signed};
use super::{Binary, Kind, Sort, Term, Terms};

/// Stands for something that can be chosen: a variable, or what an unknown function or memory gives for some operands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Choice(u64);

impl Choice {
    fn of(description: impl Hash) -> Self {
        Self(FxBuildHasher.hash_one(description))
    }
}

/// What a memory has at an address.
pub(super) enum Cell {
    Written(u128),
    Open(Choice),
}

pub(super) struct Assignment<'t> {
    pub terms: &'t Terms,
    pub cone: &'t Cone,
    /// Any other choice has an arbitrary value of its own.
    pub chosen: FxHashMap<Choice, u128>,
    values: FxHashMap<Term, u128>,
}

/// A value that is likely to pass the usual tests: addresses are aligned, and many numbers are small.
pub(super) fn arbitrary(sort: Sort, random: &mut Rng) -> u128 {
    const ALIGNMENT_BITS: u32 = 6;
    const SMALL: u128 = 16;
    match sort {
        Sort::Pointer => random.u128(..) << ALIGNMENT_BITS,
        _ if random.bool() => random.u128(..SMALL),
        _ => random.u128(..),
    }
}

impl<'t> Assignment<'t> {
    pub fn new(terms: &'t Terms, cone: &'t Cone) -> Self {
        Self { terms, cone, chosen: FxHashMap::default(), values: FxHashMap::default() }
    }

    /// As of the latest [`evaluate`](Self::evaluate).
    pub fn value(&self, term: Term) -> u128 {
        self.values[&term]
    }

    pub fn evaluate(&mut self) {
        for &term in self.cone.mentioned.iter().filter(|&&term| self.terms.sort(term) != Sort::Memory) {
            let value = match self.choice_for(term) {
                Some(choice) => self.value_of_choice(choice, self.terms.sort(term)),
                None => self.compute(term),
            };
            self.values.insert(term, value & mask(self.terms.bits(term)));
        }
    }

    /// The choice that gives a term its value, unless its operands do.
    pub fn choice_for(&self, term: Term) -> Option<Choice> {
        let (kind, operands, bits) =
            (self.terms.kind(term), self.terms.operands(term), self.terms.bits(term));
        match kind {
            Kind::Constant(_) => None,
            _ if !self.cone.expanded.contains(&term) => Some(Choice::of(term)),
            Kind::Load if !self.cone.is_exact => {
                Some(Choice::of((operands[0], bits, self.value(operands[1]))))
            }
            Kind::Apply(_) | Kind::Float(..) => {
                let with_operand = |choice, &operand: &Term| Choice::of((choice, self.value(operand)));
                Some(operands.iter().fold(Choice::of((kind, bits)), with_operand))
            }
            _ => None,
        }
    }

    fn value_of_choice(&self, choice: Choice, sort: Sort) -> u128 {
        self.chosen.get(&choice).copied().unwrap_or_else(|| arbitrary(sort, &mut Rng::with_seed(choice.0)))
    }

    fn compute(&self, term: Term) -> u128 {
        let (terms, operands) = (self.terms, self.terms.operands(term));
        let operand = |position: usize| self.value(operands[position]);
        match terms.kind(term) {
            Kind::Constant(value) => *value,
            Kind::Sum { factors, constant } => {
                let multiples =
                    operands.iter().zip(factors).map(|(&term, factor)| factor.wrapping_mul(self.value(term)));
                multiples.fold(*constant, u128::wrapping_add)
            }
            &Kind::Binary(operation) => binary(operation, operand(0), operand(1), terms.bits(operands[1])),
            Kind::Not => !operand(0),
            Kind::Extract(low) => operand(0) >> low,
            Kind::SignExtend => signed(operand(0), terms.bits(operands[0])) as u128,
            Kind::Cast => operand(0),
            Kind::Ite => operand(if operand(0) == 1 { 1 } else { 2 }),
            Kind::Cell => self.value_of_cell(operands[0], operand(1)),
            Kind::Load => {
                let byte =
                    |offset: u16| self.value_of_cell(operands[0], operand(1) + u128::from(offset)) & 0xff;
                (0..terms.bits(term) / 8).rfold(0, |higher, offset| higher << 8 | byte(offset))
            }
            other => unreachable!("{other:?} is a memory or a choice"),
        }
    }

    fn value_of_cell(&self, memory: Term, address: u128) -> u128 {
        match self.cell(memory, address) {
            Cell::Written(cell) => cell,
            Cell::Open(choice) => self.value_of_choice(choice, Sort::Bits(8)) & 0xff,
        }
    }

    /// A cell that nothing in the cone writes has no tag.
    pub fn cell(&self, mut memory: Term, mut address: u128) -> Cell {
        let (terms, address_mask) = (self.terms, mask(self.terms.pointer_bits()));
        let mut keeps_tag = true;
        while self.cone.expanded.contains(&memory) {
            let offset_from = |start: Term| address.wrapping_sub(self.value(start)) & address_mask;
            match (terms.kind(memory), terms.operands(memory)) {
                (Kind::Ite, &[condition, if_true, if_false]) => {
                    memory = if self.value(condition) == 1 { if_true } else { if_false };
                }
                (&Kind::Store(tag), &[_, start, value])
                    if offset_from(start) < u128::from(terms.bits(value) / 8) =>
                {
                    let byte = (self.value(value) >> (8 * offset_from(start))) & 0xff;
                    return Cell::Written(if keeps_tag { u128::from(tag) << 8 | byte } else { byte });
                }
                (Kind::Copy, &[_, start, source_memory, source, size])
                    if offset_from(start) < self.value(size) =>
                {
                    (memory, address, keeps_tag) =
                        (source_memory, self.value(source) + offset_from(start), false);
                }
                (Kind::Fill, &[_, start, byte, size]) if offset_from(start) < self.value(size) => {
                    return Cell::Written(self.value(byte));
                }
                (Kind::Table(bytes), &[start]) => {
                    let byte = usize::try_from(offset_from(start)).ok().and_then(|offset| bytes.get(offset));
                    return Cell::Written(byte.copied().unwrap_or(0).into());
                }
                (_, operands) => memory = operands[0],
            }
        }
        Cell::Open(Choice::of((memory, address & address_mask)))
    }
}

/// An operation as SMT-LIB defines it, also for a divisor of zero and an over-wide shift. `bits` are those of `right`.
fn binary(operation: Binary, left: u128, right: u128, bits: u16) -> u128 {
    let (signed_left, signed_right) = (signed(left, bits), signed(right, bits));
    let amount = u32::try_from(right).unwrap_or(u32::MAX);
    match operation {
        Binary::And => left & right,
        Binary::Or => left | right,
        Binary::Xor => left ^ right,
        Binary::Mul => left.wrapping_mul(right),
        Binary::Div(Sign::Signed) if right == 0 && signed_left < 0 => 1,
        Binary::Div(_) if right == 0 => u128::MAX,
        Binary::Rem(_) if right == 0 => left,
        Binary::Div(Sign::Signed) => signed_left.wrapping_div(signed_right) as u128,
        Binary::Div(Sign::Unsigned) => left / right,
        Binary::Rem(Sign::Signed) => signed_left.wrapping_rem(signed_right) as u128,
        Binary::Rem(Sign::Unsigned) => left % right,
        Binary::Shl => left.unbounded_shl(amount),
        Binary::LShr => left.unbounded_shr(amount),
        Binary::AShr => signed_left.unbounded_shr(amount) as u128,
        Binary::Equal => (left == right).into(),
        Binary::Less(Sign::Signed) => (signed_left < signed_right).into(),
        Binary::Less(Sign::Unsigned) => (left < right).into(),
        Binary::Concat => left << bits | right,
    }
}
