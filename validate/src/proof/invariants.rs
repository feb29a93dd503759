//! What holds at the top of every iteration of the original's loops.
//!
//! A pass that knows `i < n` in a loop may rely on it, but the walk takes `i` to be anything. So candidates are
//! guessed from a few patterns. Each that does not hold on entry is dropped, and so is each that an iteration does not
//! preserve, given all that are left. What remains at the end is inductive. This is the Houdini algorithm of Flanagan
//! and Leino.

use firth_irgraph::Sign;
use rustc_hash::FxHashSet;

use super::Model;
use super::original::{Original, OriginalLoop};
use super::side::Role;
use crate::smt::{Binary, Effort, Kind, Sort, Term, Terms};

/// The most candidates for one loop.
const MAX_CANDIDATES: usize = 48;
/// How many terms of a back edge's condition are searched for the bounds of the loop.
const TERMS_SEARCHED: usize = 64;

/// A variable goes by its position among those that the loop carries.
#[derive(Clone, Copy, PartialEq)]
enum Pattern {
    AtMost {
        variable: usize,
        sign: Sign,
        bound: Term,
    },
    AtLeast {
        variable: usize,
        sign: Sign,
        bound: Term,
    },
    /// It is `factor * other + distance`, in its own width, as it was at first.
    Linear {
        variable: usize,
        other: usize,
        factor: i128,
        distance: Term,
    },
    /// So many of its lowest bits are those of its first value.
    KeepsLowBits {
        variable: usize,
        bits: u16,
        first: Term,
    },
}

impl Pattern {
    fn variable(self) -> usize {
        let (Self::AtMost { variable, .. }
        | Self::AtLeast { variable, .. }
        | Self::Linear { variable, .. }
        | Self::KeepsLowBits { variable, .. }) = self;
        variable
    }

    fn claim(self, terms: &mut Terms, values: &[Term]) -> Term {
        let value = terms.as_integer(values[self.variable()]);
        match self {
            Self::AtMost { sign, bound, .. } => terms.at_most(sign, value, bound),
            Self::AtLeast { sign, bound, .. } => terms.at_most(sign, bound, value),
            Self::Linear { other, factor, distance, .. } => {
                let multiple = multiple(terms, values[other], factor, value);
                let expected = terms.add(multiple, distance);
                terms.equal(value, expected)
            }
            Self::KeepsLowBits { bits, first, .. } => {
                let [now, then] = [value, first].map(|value| terms.extract(value, 0, bits));
                terms.equal(now, then)
            }
        }
    }
}

/// A multiple of a value, in the width of `like`.
fn multiple(terms: &mut Terms, value: Term, factor: i128, like: Term) -> Term {
    let resized = terms.resize(value, terms.bits(like), Sign::Signed);
    terms.scale(resized, factor as u128)
}

/// Finds invariants, and gives them to the prover as facts. Returns whether there are any.
pub(super) fn assume_invariants(model: &mut Model, original: &Original) -> bool {
    let mut patterns: Vec<Vec<Pattern>> =
        original.loops.iter().map(|body| candidates(model.terms(), body)).collect();
    loop {
        let count = patterns.iter().map(Vec::len).sum::<usize>();
        for number in 0..patterns.len() {
            drop_failures(model, original, &mut patterns, number);
        }
        if count == patterns.iter().map(Vec::len).sum::<usize>() {
            break;
        }
    }
    for (body, patterns) in original.loops.iter().zip(&patterns) {
        for pattern in patterns {
            let claim = pattern.claim(model.terms(), &body.current);
            model.prover.assume(body.at.reach, claim, body.current[pattern.variable()]);
            if let &Pattern::Linear { other, .. } = pattern {
                model.prover.assume(body.at.reach, claim, body.current[other]);
            }
        }
    }
    model.prover.forget_failures();
    patterns.iter().any(|patterns| !patterns.is_empty())
}

fn drop_failures(model: &mut Model, original: &Original, patterns: &mut [Vec<Pattern>], number: usize) {
    let body = &original.loops[number];
    let first_values: Vec<Term> = body.carried.iter().map(|carried| carried.first).collect();
    let repetition = body.merged_repetition(model);
    // Only loops whose headers have been passed may be relied on.
    let checks =
        [(number, body.at.reach, &first_values), (body.loops_so_far, repetition.reach, &repetition.next)];
    for (loops_passed, reach, values) in checks {
        let mut premises = vec![reach];
        for (passed, patterns) in original.loops.iter().zip(&*patterns).take(loops_passed) {
            let is_on_path = model.prover.is_evident(reach, passed.at.reach);
            for pattern in patterns.iter().filter(|_| is_on_path) {
                premises.push(pattern.claim(model.terms(), &passed.current));
            }
        }
        let path = model.terms().all(premises);
        patterns[number].retain(|pattern| {
            let claim = pattern.claim(model.terms(), values);
            model.prover.proves(path, claim, Effort::Brief)
        });
    }
}

fn candidates(terms: &mut Terms, body: &OriginalLoop) -> Vec<Pattern> {
    let is_phi = |&variable: &usize| {
        matches!(body.carried[variable].role, Role::Phi { .. }) && body.carried[variable].varies
    };
    let phis: Vec<usize> = (0..body.carried.len()).filter(is_phi).collect();
    let step_of = |variable: usize| match body.carried[variable].role {
        Role::Phi { step, .. } => step,
        Role::State(_) => None,
    };
    let mut found = bounds(terms, body, &phis);
    for &variable in &phis {
        let first = terms.as_integer(body.carried[variable].first);
        let is_integer = terms.sort(body.current[variable]) != Sort::Pointer;
        match step_of(variable) {
            Some(step) if is_integer && step > 0 => {
                found.extend([Sign::Signed, Sign::Unsigned].map(|sign| Pattern::AtLeast {
                    variable,
                    sign,
                    bound: first,
                }));
            }
            Some(_) if is_integer => {
                found.extend([Sign::Signed, Sign::Unsigned].map(|sign| Pattern::AtMost {
                    variable,
                    sign,
                    bound: first,
                }));
            }
            _ => {}
        }
        if let Some(bits @ 1..) = step_of(variable).map(|step| step.trailing_zeros() as u16) {
            found.push(Pattern::KeepsLowBits { variable, bits: bits.min(terms.bits(first)), first });
        }
        for &other in phis.iter().filter(|&&other| other != variable) {
            let other_first = body.carried[other].first;
            let factor = match (step_of(variable), step_of(other)) {
                (Some(step), Some(other_step)) if step % other_step == 0 => step / other_step,
                (None, None) if other_first == body.carried[variable].first => 1,
                _ => continue,
            };
            let is_stated_otherwise =
                factor.abs() == 1 && other > variable && terms.bits(other_first) == terms.bits(first);
            if !is_stated_otherwise {
                let multiple = multiple(terms, other_first, factor, first);
                found.push(Pattern::Linear { variable, other, factor, distance: terms.sub(first, multiple) });
            }
        }
        if is_integer && step_of(variable).is_none() {
            for bits in [8, 16, terms.bits(first) - 1]
                .into_iter()
                .filter(|&bits| 0 < bits && bits < terms.bits(first))
                .collect::<Vec<_>>()
            {
                found.push(Pattern::AtMost {
                    variable,
                    sign: Sign::Unsigned,
                    bound: terms.constant_like(first, (1 << bits) - 1),
                });
            }
        }
    }
    found.truncate(MAX_CANDIDATES);
    found
}

/// For each comparison on the way to a back edge of a variable with something fixed: that the variable stays on one side.
fn bounds(terms: &mut Terms, body: &OriginalLoop, phis: &[usize]) -> Vec<Pattern> {
    let Some(oldest) = phis.iter().map(|&phi| body.current[phi]).min() else { return Vec::new() };
    let mut pending: Vec<Term> = body.repetitions.iter().map(|repetition| repetition.reach).collect();
    let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
    while let Some(term) = pending.pop().filter(|_| seen.len() < TERMS_SEARCHED) {
        let signs: &[Sign] = match *terms.kind(term) {
            _ if term < oldest || !seen.insert(term) => continue,
            Kind::Binary(Binary::Less(Sign::Signed)) => &[Sign::Signed],
            Kind::Binary(Binary::Less(Sign::Unsigned)) => &[Sign::Unsigned],
            Kind::Binary(Binary::Equal) => &[Sign::Signed, Sign::Unsigned],
            Kind::Binary(Binary::And | Binary::Or) | Kind::Not => {
                pending.extend(terms.operands(term));
                continue;
            }
            _ => continue,
        };
        let &[left, right] = terms.operands(term) else { unreachable!("a comparison has two operands") };
        for (tested, limit) in [(left, right), (right, left)] {
            let is_fixed = limit < oldest || terms.as_constant(limit).is_some();
            let offset_from = |&variable: &usize| {
                let current = body.current[variable];
                Some((
                    variable,
                    (terms.sort(current) == terms.sort(tested))
                        .then(|| terms.distance(tested, current))??,
                ))
            };
            let Some((variable, offset)) = phis.iter().find_map(offset_from).filter(|_| is_fixed) else {
                continue;
            };
            let limit = terms.as_integer(limit);
            // The test may be of this value or of the next, and strict or not.
            for bound in [0, -offset].map(|shift| terms.add_constant(limit, shift)) {
                for &sign in signs {
                    for pattern in [
                        Pattern::AtMost { variable, sign, bound },
                        Pattern::AtLeast { variable, sign, bound },
                    ] {
                        if !found.contains(&pattern) {
                            found.push(pattern);
                        }
                    }
                }
            }
        }
    }
    found
}
