//! Sums, differences and constant multiples, in one normal form: `c + k1 * t1 + ... + kn * tn`, with the terms in order.
//!
//! So `(a + 1) + (b - a)` and `b + 1` are one term, and so are `i * 12` and `(i << 3) + (i << 2)`. An address is such a
//! sum in which one term, its *root*, is a pointer.

use std::collections::BTreeMap;

use super::terms::{mask, signed};
use super::{Binary, Kind, Sort, Term, Terms};

/// A sum with more terms than this is not taken apart again, which keeps long chains linear.
const MAX_SUMMANDS: usize = 24;

#[derive(Default)]
struct Linear {
    factors: BTreeMap<Term, u128>,
    constant: u128,
}

impl Terms {
    /// Adds a multiple of a term to a sum.
    fn accumulate(&self, sum: &mut Linear, term: Term, multiple: u128) {
        let mut add = |term: Term, factor: u128| {
            let total = sum.factors.entry(term).or_default();
            *total = total.wrapping_add(factor.wrapping_mul(multiple));
        };
        let constant = match self.kind(term) {
            Kind::Constant(value) => *value,
            Kind::Sum { factors, constant } if factors.len() <= MAX_SUMMANDS => {
                self.operands(term).iter().zip(factors).for_each(|(&term, &factor)| add(term, factor));
                *constant
            }
            _ => return add(term, 1),
        };
        sum.constant = sum.constant.wrapping_add(constant.wrapping_mul(multiple));
    }

    fn sum(&mut self, sort: Sort, sum: Linear) -> Term {
        let mask = mask(self.bits_of(sort));
        let reduced = sum.factors.into_iter().map(|(term, factor)| (term, factor & mask));
        let (terms, factors): (Vec<Term>, Vec<u128>) = reduced.filter(|&(_, factor)| factor != 0).unzip();
        let constant = sum.constant & mask;
        match (&terms[..], &factors[..]) {
            ([], _) => self.constant(sort, constant),
            (&[only], [1]) if constant == 0 && self.sort(only) == sort => only,
            _ => self.make(Kind::Sum { factors: factors.into(), constant }, sort, &terms),
        }
    }

    /// `left + multiple * right`, in the sort of `left`.
    fn add_multiple(&mut self, left: Term, right: Term, multiple: u128) -> Term {
        debug_assert!(self.sort(right) != Sort::Pointer && self.bits(left) == self.bits(right));
        let mut sum = Linear::default();
        self.accumulate(&mut sum, left, 1);
        self.accumulate(&mut sum, right, multiple);
        self.sum(self.sort(left), sum)
    }

    /// The sum of two integers, or of an address and an integer.
    pub fn add(&mut self, left: Term, right: Term) -> Term {
        self.add_multiple(left, right, 1)
    }

    pub fn add_constant(&mut self, term: Term, addend: i128) -> Term {
        let addend = self.constant(Sort::Bits(self.bits(term)), addend as u128);
        self.add(term, addend)
    }

    pub fn sub(&mut self, left: Term, right: Term) -> Term {
        self.add_multiple(left, right, u128::MAX)
    }

    pub fn scale(&mut self, term: Term, factor: u128) -> Term {
        let zero = self.constant_like(term, 0);
        self.add_multiple(zero, term, factor)
    }

    pub fn mul(&mut self, left: Term, right: Term) -> Term {
        match (self.as_constant(left), self.as_constant(right)) {
            (Some(factor), _) => self.scale(right, factor),
            (_, Some(factor)) => self.scale(left, factor),
            _ => self.commutative(Binary::Mul, self.sort(left), left, right),
        }
    }

    /// `left - right`, if that is a constant.
    pub fn distance(&self, left: Term, right: Term) -> Option<i128> {
        let (mut difference, bits) = (Linear::default(), self.bits(left));
        self.accumulate(&mut difference, left, 1);
        self.accumulate(&mut difference, right, u128::MAX);
        let cancels = difference.factors.values().all(|factor| factor & mask(bits) == 0);
        cancels.then(|| signed(difference.constant, bits))
    }

    /// A sum without its constant, and that constant.
    pub fn split_constant(&mut self, term: Term) -> (Term, i128) {
        let mut sum = Linear::default();
        self.accumulate(&mut sum, term, 1);
        let constant = signed(std::mem::take(&mut sum.constant), self.bits(term));
        (self.sum(self.sort(term), sum), constant)
    }

    /// The pointer that an address is an offset from.
    pub fn root(&self, mut address: Term) -> Term {
        while matches!(self.kind(address), Kind::Sum { .. })
            && let Some(&base) = self.operands(address).iter().find(|&&term| self.sort(term) == Sort::Pointer)
        {
            address = base;
        }
        address
    }

    /// A value's bits as an integer.
    pub fn as_integer(&mut self, value: Term) -> Term {
        if self.sort(value) != Sort::Pointer {
            return value;
        }
        let (sort, mut sum) = (Sort::Bits(self.pointer_bits()), Linear::default());
        self.accumulate(&mut sum, value, 1);
        let mut integers = Linear { factors: BTreeMap::new(), constant: sum.constant };
        for (term, factor) in sum.factors {
            let integer = match (self.sort(term), self.kind(term)) {
                (Sort::Pointer, Kind::Cast) => self.operands(term)[0],
                (Sort::Pointer, _) => self.make(Kind::Cast, sort, &[term]),
                _ => term,
            };
            self.accumulate(&mut integers, integer, factor);
        }
        self.sum(sort, integers)
    }

    /// An integer's bits in another sort of that width. An address that is made so may point into any object.
    pub fn reinterpret(&mut self, value: Term, sort: Sort) -> Term {
        match (self.as_constant(value), sort) {
            _ if self.sort(value) == sort => value,
            (Some(number), _) => self.constant(sort, number),
            (_, Sort::Pointer) => self.make(Kind::Cast, sort, &[value]),
            _ => self.as_integer(value),
        }
    }
}
