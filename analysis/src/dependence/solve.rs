//! The iterations in which two accesses may overlap.
//!
//! With `i` the iteration of the first access and `i + d` that of the second, their addresses differ by
//!
//! ```text
//! (c2 + s2 * (i + d)) - (c1 + s1 * i)   =   (c2 - c1) + s2 * d + (s2 - s1) * i
//! ```
//!
//! and by a like pair of terms for each further loop. They overlap if that is less than their sizes. Each unknown has an
//! interval, which shrinks to what the others leave possible (Banerjee's bounds), once the sum has been rounded to a
//! multiple of what divides all its terms (the GCD test). The sign of each distance is fixed in turn, from the outside
//! in, and a combination is dropped as soon as an interval is empty.

use super::Distance;
use super::subscripts::Subscript;

/// It stands for the last iteration of a loop without a trip count. Any sum with it counts as one that may wrap.
const ENDLESS: i128 = 1 << 65;
/// How often the intervals are narrowed.
const MAX_ROUNDS: usize = 8;
/// No object fills all but so many bytes of the address space. So steps of at most this, each of which stays within an
/// object, do not wrap round.
const MAX_STEP: i128 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Interval {
    least: i128,
    greatest: i128,
}

impl Interval {
    fn meet(self, other: Self) -> Option<Self> {
        let met = Self { least: self.least.max(other.least), greatest: self.greatest.min(other.greatest) };
        (met.least <= met.greatest).then_some(met)
    }

    fn times(self, factor: i128) -> Self {
        let (one, other) = (self.least * factor, self.greatest * factor);
        Self { least: one.min(other), greatest: one.max(other) }
    }

    /// The whole numbers whose product with the factor lies in it. The result may be empty.
    fn divided(self, factor: i128) -> Self {
        let Self { least, greatest } = self.times(factor.signum());
        let divisor = factor.abs();
        Self { least: -(-least).div_euclid(divisor), greatest: greatest.div_euclid(divisor) }
    }

    /// What a summand must be, if the sum is in this interval and the rest of it in the other.
    fn minus(self, other: Self) -> Self {
        Self { least: self.least - other.greatest, greatest: self.greatest - other.least }
    }
}

/// A multiple of an unknown.
#[derive(Clone, Copy)]
struct Term {
    factor: i128,
    unknown: Interval,
}

/// That a sum of terms lies in an interval.
#[derive(Clone)]
pub(super) struct Overlap {
    /// The distances in the common loops, then the iterations of the first access, then the other iterations of the second.
    terms: Vec<Term>,
    sum: Interval,
    /// The number of common loops.
    depth: usize,
}

impl Overlap {
    /// Accesses that may overlap in any iterations, given the last iteration of each loop around each.
    pub(super) fn anywhere(last_iterations: [Vec<Option<u64>>; 2], depth: usize) -> Self {
        let [first, second] = last_iterations.map(|loops| {
            let iterations =
                |last: Option<u64>| Interval { least: 0, greatest: last.map_or(ENDLESS, i128::from) };
            loops.into_iter().map(iterations).collect::<Vec<_>>()
        });
        let distances = (0..depth).map(|level| second[level].minus(first[level]));
        let unknowns = distances.chain(first.iter().copied()).chain(second[depth..].iter().copied());
        let terms = unknowns.map(|unknown| Term { factor: 0, unknown }).collect();
        Self { terms, sum: Interval { least: 0, greatest: 0 }, depth }
    }

    /// Takes the addresses into account, if they differ only in their iterations and a constant.
    pub(super) fn restrict(&mut self, first: &Subscript, second: &Subscript, address_bits: u16) {
        let (Some(from), Some(to)) = (&first.form, &second.form) else { return };
        if from.symbols != to.symbols {
            return;
        }
        let (common, own) = to.strides.split_at(self.depth);
        let of_first =
            from.strides.iter().enumerate().map(|(level, stride)| common.get(level).unwrap_or(&0) - stride);
        let factors = common.iter().copied().chain(of_first).chain(own.iter().copied());
        let terms: Vec<Term> =
            self.terms.iter().zip(factors).map(|(&term, factor)| Term { factor, ..term }).collect();
        let gap = to.constant - from.constant;
        let sum =
            Interval { least: 1 - i128::from(second.size) - gap, greatest: i128::from(first.size) - 1 - gap };

        // The addresses would also meet if they differed by a multiple of the size of the address space.
        let miss = sum.minus(total(&terms));
        let is_too_near_to_wrap = miss.least.abs().max(miss.greatest.abs()) < 1 << address_bits;
        // An access that always runs reaches each of its addresses from its first, by steps within one object.
        let has_small_steps =
            from.strides.iter().chain(&to.strides).chain([&gap]).all(|step| step.abs() <= MAX_STEP);
        let walks_within_object = first.always_runs && second.always_runs && has_small_steps;
        if is_too_near_to_wrap || walks_within_object {
            (self.terms, self.sum) = (terms, sum);
        }
    }

    /// Bounds on the distances, for each combination of their signs that is possible.
    pub(super) fn distances(self) -> Vec<Vec<Distance>> {
        let signs =
            [(-ENDLESS, -1), (0, 0), (1, ENDLESS)].map(|(least, greatest)| Interval { least, greatest });
        let depth = self.depth;
        let mut cases = vec![self];
        for level in 0..depth {
            let refined =
                cases.iter().flat_map(|case| signs.iter().filter_map(|&sign| case.with(level, sign)));
            cases = refined.collect();
        }
        let saturated = |bound: i128| bound.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        let distance = |term: &Term| Distance {
            least: saturated(term.unknown.least),
            greatest: saturated(term.unknown.greatest),
        };
        cases.iter().map(|case| case.terms[..depth].iter().map(distance).collect()).collect()
    }

    /// The case in which one distance lies in an interval, unless that has no solution.
    fn with(&self, level: usize, interval: Interval) -> Option<Self> {
        let mut case = self.clone();
        case.terms[level].unknown = case.terms[level].unknown.meet(interval)?;
        for _ in 0..MAX_ROUNDS {
            if !case.narrow()? {
                break;
            }
        }
        Some(case)
    }

    /// Narrows each unknown once, and tells whether any has changed. It is `None` if there is no solution.
    fn narrow(&mut self) -> Option<bool> {
        let is_open = |term: &Term| term.factor != 0 && term.unknown.least < term.unknown.greatest;
        let divisor =
            self.terms.iter().filter(|term| is_open(term)).fold(0, |divisor, term| gcd(divisor, term.factor));
        let fixed: i128 = self
            .terms
            .iter()
            .filter(|term| !is_open(term))
            .map(|term| term.factor * term.unknown.least)
            .sum();
        let mut sum = self.sum.meet(total(&self.terms))?;
        if divisor != 0 {
            let multiples = sum.minus(Interval { least: fixed, greatest: fixed }).divided(divisor);
            sum = sum.meet(Interval {
                least: multiples.least * divisor + fixed,
                greatest: multiples.greatest * divisor + fixed,
            })?;
        }

        let mut has_changed = false;
        for position in 0..self.terms.len() {
            let term = self.terms[position];
            if is_open(&term) {
                let (all, own) = (total(&self.terms), term.unknown.times(term.factor));
                let others = Interval { least: all.least - own.least, greatest: all.greatest - own.greatest };
                let narrowed = term.unknown.meet(sum.minus(others).divided(term.factor))?;
                has_changed |= narrowed != term.unknown;
                self.terms[position].unknown = narrowed;
            }
        }
        Some(has_changed)
    }
}

/// The values that the sum of the terms can take.
fn total(terms: &[Term]) -> Interval {
    let parts = terms.iter().map(|term| term.unknown.times(term.factor));
    parts.fold(Interval { least: 0, greatest: 0 }, |sum, part| Interval {
        least: sum.least + part.least,
        greatest: sum.greatest + part.greatest,
    })
}

fn gcd(mut one: i128, mut other: i128) -> i128 {
    while other != 0 {
        (one, other) = (other, one % other);
    }
    one.abs()
}
