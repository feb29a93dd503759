//! Bitwise operations, comparisons and choices. On single bits, the first are the logical ones.

use firth_irgraph::Sign;

use super::terms::{mask, signed};
use super::{Binary, Kind, Sort, Term, Terms};

impl Terms {
    /// A commutative operation, with a constant last and otherwise the older operand first.
    pub(super) fn commutative(&mut self, operation: Binary, sort: Sort, left: Term, right: Term) -> Term {
        let [left, right] = self.in_order(left, right);
        self.make(Kind::Binary(operation), sort, &[left, right])
    }

    fn in_order(&self, left: Term, right: Term) -> [Term; 2] {
        let rank = |term: Term| (self.as_constant(term).is_some(), term);
        if rank(left) <= rank(right) { [left, right] } else { [right, left] }
    }

    pub fn not(&mut self, operand: Term) -> Term {
        match *self.kind(operand) {
            Kind::Constant(value) => self.constant_like(operand, !value),
            Kind::Not => self.operands(operand)[0],
            _ => self.make(Kind::Not, self.sort(operand), &[operand]),
        }
    }

    /// Whether a term is a conjunction, a disjunction or a negation of truth values.
    pub(super) fn is_connective(&self, term: Term) -> bool {
        matches!(self.kind(term), Kind::Not | Kind::Binary(Binary::And | Binary::Or))
            && self.sort(term) == Sort::Bits(1)
    }

    fn are_complements(&self, left: Term, right: Term) -> bool {
        let negates =
            |outer: Term, inner: Term| *self.kind(outer) == Kind::Not && self.operands(outer) == [inner];
        negates(left, right) || negates(right, left)
    }

    pub fn and(&mut self, left: Term, right: Term) -> Term {
        let ([left, right], bits) = (self.in_order(left, right), self.bits(left));
        match (self.as_constant(left), self.as_constant(right)) {
            (Some(first), Some(second)) => self.constant_like(left, first & second),
            (_, Some(0)) => right,
            (_, Some(kept)) if kept == mask(bits) => left,
            (_, Some(kept)) if (kept + 1).is_power_of_two() => {
                let low = self.extract(left, 0, kept.count_ones() as u16);
                self.resize(low, bits, Sign::Unsigned)
            }
            _ if left == right => left,
            _ if self.are_complements(left, right) => self.constant_like(left, 0),
            _ => self.commutative(Binary::And, Sort::Bits(bits), left, right),
        }
    }

    pub fn or(&mut self, left: Term, right: Term) -> Term {
        let ([left, right], bits) = (self.in_order(left, right), self.bits(left));
        match (self.as_constant(left), self.as_constant(right)) {
            (Some(first), Some(second)) => self.constant_like(left, first | second),
            (_, Some(0)) => left,
            (_, Some(set)) if set == mask(bits) => right,
            _ if left == right => left,
            _ if self.are_complements(left, right) => self.constant_like(left, u128::MAX),
            _ => match self.common_factor(left, right) {
                Some(common) => common,
                None => self.commutative(Binary::Or, Sort::Bits(bits), left, right),
            },
        }
    }

    /// The `a` of `a & c` and `a & !c`, which is what holds where the two arms of a branch meet again.
    fn common_factor(&self, left: Term, right: Term) -> Option<Term> {
        let [a, b] = self.as_binary(left, Binary::And)?;
        let [c, d] = self.as_binary(right, Binary::And)?;
        let pairings = [(a, c, b, d), (a, d, b, c), (b, c, a, d), (b, d, a, c)];
        let found = pairings
            .into_iter()
            .find(|&(same, twin, rest, other)| same == twin && self.are_complements(rest, other));
        found.map(|(common, ..)| common)
    }

    pub fn xor(&mut self, left: Term, right: Term) -> Term {
        let ([left, right], bits) = (self.in_order(left, right), self.bits(left));
        match (self.as_constant(left), self.as_constant(right)) {
            (Some(first), Some(second)) => self.constant_like(left, first ^ second),
            (_, Some(0)) => left,
            (_, Some(flipped)) if flipped == mask(bits) => self.not(left),
            _ if left == right => self.constant_like(left, 0),
            _ => self.commutative(Binary::Xor, Sort::Bits(bits), left, right),
        }
    }

    pub fn implies(&mut self, premise: Term, conclusion: Term) -> Term {
        let excused = self.not(premise);
        self.or(excused, conclusion)
    }

    pub fn all(&mut self, conditions: impl IntoIterator<Item = Term>) -> Term {
        let always = self.truth(true);
        conditions.into_iter().fold(always, |so_far, condition| self.and(so_far, condition))
    }

    pub fn any(&mut self, conditions: impl IntoIterator<Item = Term>) -> Term {
        let never = self.truth(false);
        conditions.into_iter().fold(never, |so_far, condition| self.or(so_far, condition))
    }

    /// Whether two values of one width have the same bits.
    pub fn equal(&mut self, left: Term, right: Term) -> Term {
        debug_assert_eq!(self.bits(left), self.bits(right));
        let [left, right] = self.in_order(left, right);
        if let Some(distance) = self.distance(left, right) {
            return self.truth(distance == 0);
        }
        let Some(wanted) = self.as_constant(right) else {
            return self.commutative(Binary::Equal, Sort::Bits(1), left, right);
        };
        if self.bits(left) == 1 {
            return if wanted == 1 { left } else { self.not(left) };
        }
        // A value that has been extended with zeros is compared in its own width.
        if let Some([high, low]) = self.as_binary(left, Binary::Concat)
            && let Some(upper) = self.as_constant(high)
        {
            let narrow = self.constant_like(low, wanted);
            return if wanted >> self.bits(low) == upper {
                self.equal(low, narrow)
            } else {
                self.truth(false)
            };
        }
        self.commutative(Binary::Equal, Sort::Bits(1), left, right)
    }

    pub fn is_zero(&mut self, value: Term) -> Term {
        let zero = self.constant_like(value, 0);
        self.equal(value, zero)
    }

    pub fn is_nonzero(&mut self, value: Term) -> Term {
        let is_zero = self.is_zero(value);
        self.not(is_zero)
    }

    pub fn less(&mut self, sign: Sign, left: Term, right: Term) -> Term {
        let bits = self.bits(left);
        match (self.as_constant(left), self.as_constant(right), sign) {
            (Some(first), Some(second), Sign::Unsigned) => self.truth(first < second),
            (Some(first), Some(second), Sign::Signed) => {
                self.truth(signed(first, bits) < signed(second, bits))
            }
            (_, Some(0), Sign::Unsigned) => self.truth(false),
            (Some(0), _, Sign::Unsigned) => self.is_nonzero(right),
            _ if left == right => self.truth(false),
            // `c < x` and `c + 1 <= x` are one test.
            (Some(bound), None, _) => {
                let highest = if sign == Sign::Signed { mask(bits) >> 1 } else { mask(bits) };
                if bound == highest {
                    return self.truth(false);
                }
                let next = self.constant_like(left, bound.wrapping_add(1));
                self.at_most(sign, next, right)
            }
            (None, Some(1), Sign::Unsigned) => self.is_zero(left),
            _ => self.make(Kind::Binary(Binary::Less(sign)), Sort::Bits(1), &[left, right]),
        }
    }

    pub fn at_most(&mut self, sign: Sign, left: Term, right: Term) -> Term {
        let is_greater = self.less(sign, right, left);
        self.not(is_greater)
    }

    /// One of two values or memories.
    pub fn ite(&mut self, condition: Term, if_true: Term, if_false: Term) -> Term {
        match *self.kind(condition) {
            _ if if_true == if_false => if_true,
            Kind::Constant(0) => if_false,
            Kind::Constant(_) => if_true,
            Kind::Not => self.ite(self.operands(condition)[0], if_false, if_true),
            _ if self.sort(if_true) == Sort::Bits(1) && self.as_constant(if_false).is_some() => {
                if self.is_false(if_false) {
                    self.and(condition, if_true)
                } else {
                    self.implies(condition, if_true)
                }
            }
            _ if self.sort(if_true) == Sort::Bits(1) && self.as_constant(if_true).is_some() => {
                let opposite = self.not(condition);
                if self.is_false(if_true) {
                    self.and(opposite, if_false)
                } else {
                    self.or(condition, if_false)
                }
            }
            _ => self.make(Kind::Ite, self.sort(if_true), &[condition, if_true, if_false]),
        }
    }

    /// The value of the arm whose condition holds. There is at least one arm, and no two conditions hold at once.
    /// The result does not depend on the order of the arms.
    pub fn select(&mut self, arms: &[(Term, Term)]) -> Term {
        let mut sorted = arms.to_vec();
        sorted.sort_unstable_by_key(|&(condition, value)| (value, condition));
        let mut groups = sorted.chunk_by(|first, second| first.1 == second.1);
        let mut selected = groups.next().expect("there is an arm")[0].1;
        for group in groups {
            let condition = self.any(group.iter().map(|&(condition, _)| condition));
            selected = self.ite(condition, group[0].1, selected);
        }
        selected
    }
}
