//! A quick search for values with which a query's assertions all hold.
//!
//! Most queries are about wrong guesses, and the solver takes a hundred times as long to say so as this does. It is a
//! local search by propagation, after Niemetz, Preiner and Biere: from an assertion that fails, the value that would mend
//! it is passed down through one operand after another, until it reaches something that can be chosen.

use fastrand::Rng;

use super::assignment::{Assignment, Cell, arbitrary};
use super::cone::Cone;
use super::terms::mask;
use super::{Binary, Kind, Sort, Term, Terms};

/// How often the failing assertions are mended before the solver is asked.
const ROUNDS: usize = 160;
/// The share of them that one round mends. Mending all at once may go round in circles.
const MENDED_SHARE: f64 = 0.7;

/// A term, and the value that it should have.
type Target = (Term, u128);

struct Search<'t> {
    assignment: Assignment<'t>,
    terms: &'t Terms,
    random: Rng,
}

/// Values that satisfy the assertions. If none are found, there may still be some.
pub(super) fn satisfy<'t>(terms: &'t Terms, cone: &'t Cone, assertions: &[Term]) -> Option<Assignment<'t>> {
    if cone.is_exact && cone.expanded.iter().any(|&term| matches!(terms.kind(term), Kind::Float(..))) {
        return None;
    }
    let mut search = Search { assignment: Assignment::new(terms, cone), terms, random: Rng::with_seed(0) };
    for _ in 0..ROUNDS {
        search.assignment.evaluate();
        let failing: Vec<Term> = assertions.iter().copied().filter(|&term| search.value(term) == 0).collect();
        if failing.is_empty() {
            return Some(search.assignment);
        }
        for &assertion in &failing {
            if failing.len() == 1 || search.random.f64() < MENDED_SHARE {
                search.propagate((assertion, 1));
            }
        }
    }
    None
}

/// The number that gives 1 when multiplied by this odd one. Each of Newton's steps doubles the 3 bits that are right.
fn inverse(odd: u128) -> u128 {
    (0..6).fold(odd, |guess, _| guess.wrapping_mul(2u128.wrapping_sub(odd.wrapping_mul(guess))))
}

impl Search<'_> {
    fn value(&self, term: Term) -> u128 {
        self.assignment.value(term)
    }

    fn propagate(&mut self, target: Target) {
        let mut next = Some(target);
        while let Some((term, wanted)) = next {
            let wanted = wanted & mask(self.terms.bits(term));
            if let Some(choice) = self.assignment.choice_for(term) {
                self.assignment.chosen.insert(choice, wanted);
                return;
            }
            next = self.step_down(term, wanted);
        }
    }

    /// An operand to change, so that a term has the wanted value, or is at least likelier to.
    fn step_down(&mut self, term: Term, wanted: u128) -> Option<Target> {
        let (terms, operands) = (self.terms, self.terms.operands(term));
        match (terms.kind(term), operands) {
            (Kind::Not, &[operand]) => Some((operand, !wanted)),
            (Kind::Cast | Kind::SignExtend, &[operand]) => Some((operand, wanted)),
            (&Kind::Extract(low), &[whole]) => {
                Some((whole, self.value(whole) ^ (self.value(term) ^ wanted) << low))
            }
            (Kind::Sum { factors, .. }, _) => {
                let position = self.random.usize(..operands.len());
                let (operand, zeros) = (operands[position], factors[position].trailing_zeros());
                let shortfall = wanted.wrapping_sub(self.value(term)) >> zeros;
                let addend = shortfall.wrapping_mul(inverse(factors[position] >> zeros))
                    & mask(terms.bits(term) - zeros as u16);
                Some((operand, self.value(operand).wrapping_add(addend)))
            }
            (Kind::Ite, &[condition, if_true, if_false]) => {
                let [taken, other] =
                    if self.value(condition) == 1 { [if_true, if_false] } else { [if_false, if_true] };
                let turns = terms.as_constant(taken).is_some()
                    || self.value(other) == wanted
                    || self.random.u8(..4) == 0;
                Some(if turns { (condition, !self.value(condition)) } else { (taken, wanted) })
            }
            (&Kind::Binary(operation), &[left, right]) => {
                self.step_down_binary(operation, [left, right], wanted)
            }
            (Kind::Load, &[memory, address]) if self.random.bool() => {
                for offset in 0..terms.bits(term) / 8 {
                    if let Cell::Open(choice) =
                        self.assignment.cell(memory, self.value(address) + u128::from(offset))
                    {
                        self.assignment.chosen.insert(choice, wanted >> (8 * offset));
                    }
                }
                None
            }
            (Kind::Load | Kind::Cell, &[memory, address]) => self.disturb_memory(memory, address, wanted),
            _ => None,
        }
    }

    fn step_down_binary(&mut self, operation: Binary, operands: [Term; 2], wanted: u128) -> Option<Target> {
        let terms = self.terms;
        let low_bits = terms.bits(operands[1]);
        // An operand that is right already is left alone.
        let is_at_fault = |side: usize| match (operation, self.value(operands[side])) {
            (Binary::And | Binary::Or, value) => value != wanted,
            (Binary::Concat, value) => value != [wanted >> low_bits, wanted & mask(low_bits)][side],
            _ => true,
        };
        let sides: Vec<usize> =
            (0..2).filter(|&side| terms.as_constant(operands[side]).is_none() && is_at_fault(side)).collect();
        let side = self.random.choice(sides)?;
        let (operand, other) = (operands[side], self.value(operands[1 - side]));
        let (current, any) = (self.value(operand), arbitrary(terms.sort(operand), &mut self.random));
        let value = match operation {
            Binary::And => wanted | current & !other,
            Binary::Or => wanted & !other | current & wanted,
            Binary::Xor => wanted ^ other,
            Binary::Concat => [wanted >> low_bits, wanted][side],
            Binary::Equal if wanted == 1 => other,
            Binary::Equal if terms.bits(operand) == 1 => !other,
            Binary::Less(_) if self.random.u8(..4) > 0 => {
                let gap = wanted + self.random.u128(..2) * self.random.u128(..16);
                let is_below = (side == 0) == (wanted == 1);
                if is_below { other.wrapping_sub(gap) } else { other.wrapping_add(gap) }
            }
            Binary::Shl if side == 0 && other < low_bits.into() => wanted >> other,
            Binary::LShr | Binary::AShr if side == 0 && other < low_bits.into() => wanted << other,
            _ => any,
        };
        Some((operand, value))
    }

    /// Picks one of the writes and choices that lead to a memory, and aims the address at it or changes it.
    fn disturb_memory(&mut self, mut memory: Term, address: Term, wanted: u128) -> Option<Target> {
        let mut targets = Vec::new();
        while self.assignment.cone.expanded.contains(&memory) {
            match (self.terms.kind(memory), self.terms.operands(memory)) {
                (Kind::Ite, &[condition, if_true, if_false]) => {
                    targets.push((condition, !self.value(condition)));
                    memory = if self.value(condition) == 1 { if_true } else { if_false };
                }
                (_, &[earlier, start, .., last]) => {
                    if self.value(start) == self.value(address) {
                        return Some(if self.random.bool() {
                            (last, wanted)
                        } else {
                            (address, arbitrary(Sort::Pointer, &mut self.random))
                        });
                    }
                    targets.push((address, self.value(start)));
                    memory = earlier;
                }
                _ => break,
            }
        }
        self.random.choice(targets)
    }
}
