//! Cutting, joining, shifting and dividing integers.

use firth_irgraph::Sign;

use super::terms::{mask, signed};
use super::{Binary, Kind, MAX_BITS, Sort, Term, Terms};

impl Terms {
    /// So many bits of a value, from bit `low` upwards.
    pub fn extract(&mut self, value: Term, mut low: u16, bits: u16) -> Term {
        let mut value = self.as_integer(value);
        debug_assert!(low + bits <= self.bits(value));
        loop {
            match (self.kind(value), self.operands(value)) {
                _ if bits == self.bits(value) => return value,
                (&Kind::Constant(number), _) => return self.constant(Sort::Bits(bits), number >> low),
                (&Kind::Extract(inner), &[whole]) => (value, low) = (whole, low + inner),
                (Kind::Binary(Binary::Concat), &[_, lower]) | (Kind::SignExtend, &[lower])
                    if low + bits <= self.bits(lower) =>
                {
                    value = lower;
                }
                (Kind::Binary(Binary::Concat), &[upper, lower]) if low >= self.bits(lower) => {
                    (value, low) = (upper, low - self.bits(lower));
                }
                (Kind::Binary(Binary::Concat), &[upper, lower]) if self.as_constant(upper) == Some(0) => {
                    let rest = self.extract(lower, low, self.bits(lower) - low);
                    return self.resize(rest, bits, Sign::Unsigned);
                }
                (Kind::SignExtend, &[narrow]) if low == 0 => return self.resize(narrow, bits, Sign::Signed),
                _ => return self.make(Kind::Extract(low), Sort::Bits(bits), &[value]),
            }
        }
    }

    /// The bits of `high` above those of `low`. Together they have no more than [`MAX_BITS`].
    pub fn concat(&mut self, high: Term, low: Term) -> Term {
        let [high, low] = [high, low].map(|part| self.as_integer(part));
        let (low_bits, sort) = (self.bits(low), Sort::Bits(self.bits(high) + self.bits(low)));
        debug_assert!(self.bits_of(sort) <= MAX_BITS);
        match (self.kind(high), self.kind(low)) {
            (&Kind::Constant(upper), &Kind::Constant(lower)) => {
                self.constant(sort, upper << low_bits | lower)
            }
            (&Kind::Extract(upper), &Kind::Extract(lower))
                if upper == lower + low_bits && self.operands(high) == self.operands(low) =>
            {
                self.extract(self.operands(low)[0], lower, self.bits_of(sort))
            }
            (Kind::Constant(0), Kind::Binary(Binary::Concat)) if self.is_false(self.operands(low)[0]) => {
                self.resize(self.operands(low)[1], self.bits_of(sort), Sign::Unsigned)
            }
            _ => self.make(Kind::Binary(Binary::Concat), sort, &[high, low]),
        }
    }

    /// A value cut or extended to a width.
    pub fn resize(&mut self, value: Term, bits: u16, sign: Sign) -> Term {
        let (value, old_bits) = (self.as_integer(value), self.bits(value));
        if bits <= old_bits {
            return self.extract(value, 0, bits);
        }
        let has_leading_zero =
            self.as_binary(value, Binary::Concat).is_some_and(|[high, _]| self.is_false(high));
        match (self.kind(value), sign) {
            (&Kind::Constant(number), Sign::Signed) => {
                self.constant(Sort::Bits(bits), signed(number, old_bits) as u128)
            }
            (Kind::SignExtend, Sign::Signed) => {
                self.make(Kind::SignExtend, Sort::Bits(bits), &[self.operands(value)[0]])
            }
            (_, Sign::Signed) if !has_leading_zero => self.make(Kind::SignExtend, Sort::Bits(bits), &[value]),
            _ => {
                let zeros = self.constant(Sort::Bits(bits - old_bits), 0);
                self.concat(zeros, value)
            }
        }
    }

    /// `Shl`, `LShr` or `AShr`. Only an amount below the width means anything.
    pub fn shift(&mut self, operation: Binary, value: Term, amount: Term) -> Term {
        let bits = self.bits(value);
        match (self.as_constant(amount).filter(|&amount| amount < bits.into()), operation) {
            (Some(amount), Binary::Shl) => self.scale(value, 1 << amount),
            (Some(amount), _) => {
                let kept = self.extract(value, amount as u16, bits - amount as u16);
                self.resize(kept, bits, if operation == Binary::AShr { Sign::Signed } else { Sign::Unsigned })
            }
            (None, _) => self.make(Kind::Binary(operation), Sort::Bits(bits), &[value, amount]),
        }
    }

    /// `Div` or `Rem`. Only a division that does not fault means anything.
    pub fn divide(&mut self, operation: Binary, left: Term, right: Term) -> Term {
        let bits = self.bits(left);
        let folded =
            self.as_constant(left).zip(self.as_constant(right)).and_then(|(first, second)| match operation {
                Binary::Div(Sign::Unsigned) => first.checked_div(second),
                Binary::Rem(Sign::Unsigned) => first.checked_rem(second),
                Binary::Div(Sign::Signed) => {
                    signed(first, bits).checked_div(signed(second, bits)).map(|result| result as u128)
                }
                _ => signed(first, bits).checked_rem(signed(second, bits)).map(|result| result as u128),
            });
        match folded {
            Some(result) => self.constant_like(left, result),
            None => self.make(Kind::Binary(operation), Sort::Bits(bits), &[left, right]),
        }
    }

    /// The value with only its highest bit set.
    pub fn sign_bit(&mut self, bits: u16) -> Term {
        self.constant(Sort::Bits(bits), mask(bits) ^ mask(bits) >> 1)
    }
}
