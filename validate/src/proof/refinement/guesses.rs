//! What a variable of a new loop may be, in terms of the variables of the original's loop.

use firth_irgraph::Sign;

use crate::proof::Model;
use crate::proof::memory::Read;
use crate::proof::original::{Original, OriginalLoop};
use crate::proof::side::{Carried, Role};
use crate::proof::walk::State;
use crate::smt::{Binary, Sort, Term};

/// At most so many guesses of each kind are made for a variable.
const MAX_OF_A_KIND: usize = 4;

/// Variables of the original's loop go by their positions.
#[derive(Clone, Copy)]
pub(super) enum Guess {
    /// The same part of the state, or the `Phi` of the same number.
    Counterpart(usize),
    /// A `Phi`, cut or extended to this sort.
    Converted { variable: usize, sort: Sort, sign: Sign },
    /// `first + factor * ((variable - its first value) >> shift)`, as strength reduction makes it.
    Linear { variable: usize, variable_first: Term, shift: u32, factor: i128, first: Term },
    /// What a part of the state has at an address, as when memory is kept in a register.
    Stored { part: usize, read: Read },
    /// The loop does not change it.
    Fixed(Term),
    /// Nothing is known of it, which is always true.
    Anything,
}

impl Guess {
    /// Whether it rests on a likeness alone.
    pub fn is_by_shape(self) -> bool {
        !matches!(self, Self::Counterpart(_) | Self::Fixed(_))
    }

    /// What the new variable is when the old ones have these values.
    pub fn value(self, model: &mut Model, old: &[Term]) -> Option<Term> {
        let terms = model.terms();
        Some(match self {
            Self::Counterpart(variable) => old[variable],
            Self::Converted { variable, sort, .. } if terms.sort(old[variable]) == sort => old[variable],
            Self::Converted { variable, sort, sign } => {
                let resized = terms.resize(old[variable], terms.bits_of(sort), sign);
                terms.reinterpret(resized, sort)
            }
            Self::Linear { variable, variable_first, shift, factor, first } => {
                let [now, then] = [old[variable], variable_first]
                    .map(|value| terms.resize(value, terms.bits(first), Sign::Signed));
                let distance = terms.sub(now, then);
                let amount = terms.constant_like(distance, shift.into());
                let distance = terms.shift(Binary::AShr, distance, amount);
                let scaled = terms.scale(distance, factor as u128);
                terms.add(first, scaled)
            }
            Self::Stored { part, read } => model.load(old[part], read),
            Self::Fixed(value) => value,
            Self::Anything => return None,
        })
    }
}

/// The guesses for a variable, likeliest first.
pub(super) fn guesses(
    model: &mut Model,
    original: &Original,
    old: &OriginalLoop,
    new: &Carried,
    trusts_numbers: bool,
) -> Vec<Guess> {
    let (node, step, shape) = match new.role {
        Role::State(part) if new.varies || part <= State::SHARED_MEMORY => {
            return vec![Guess::Counterpart(part)];
        }
        Role::Phi { node, step, shape } if new.varies => (node, step, shape),
        _ => return vec![Guess::Fixed(new.first)],
    };
    let sort = model.terms().sort(new.first);
    let (mut counterparts, mut alike, mut linear, mut converted) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (variable, carried) in old.carried.iter().enumerate() {
        let Role::Phi { node: old_node, step: old_step, shape: old_shape } = carried.role else { continue };
        let old_sort = model.terms().sort(carried.first);
        let may_keep_step = step.is_none() || old_step.is_none() || step == old_step;
        let converted_with = |sign| Guess::Converted { variable, sort, sign };
        if trusts_numbers && node.is_some() && old_node == node && old_sort == sort {
            counterparts.push(Guess::Counterpart(variable));
        } else if old_sort == sort && may_keep_step {
            let unlikeness = (carried.first != new.first, old_step != step, old_shape != shape);
            alike.push((unlikeness, converted_with(Sign::Unsigned)));
        } else if may_keep_step && old_sort != Sort::Pointer && sort != Sort::Pointer {
            converted.extend([Sign::Unsigned, Sign::Signed].map(converted_with));
        }
        if let Some((step, old_step)) = step.zip(old_step).filter(|&(_, old_step)| old_step != 0) {
            // A count of iterations goes up more slowly than the variable of an unrolled loop, or than an address.
            let shift = old_step.trailing_zeros().saturating_sub(step.trailing_zeros());
            if step % (old_step >> shift) == 0 && shift < model.terms().bits(new.first).into() {
                let factor = step / (old_step >> shift);
                linear.push(Guess::Linear {
                    variable,
                    variable_first: carried.first,
                    shift,
                    factor,
                    first: new.first,
                });
            }
        }
    }
    alike.sort_by_key(|&(unlikeness, _)| unlikeness);
    let (same_start, other_start): (Vec<_>, Vec<_>) =
        alike.into_iter().partition(|((differs, ..), _)| !differs);
    let [same_start, other_start] =
        [same_start, other_start].map(|ranked| ranked.into_iter().map(|(_, guess)| guess).collect());
    let kinds: [Vec<Guess>; 6] =
        [counterparts, same_start, stored(model, original, old, new), other_start, linear, converted];
    kinds.into_iter().flat_map(|kind| kind.into_iter().take(MAX_OF_A_KIND)).collect()
}

/// The places in memory from which the original loads, and that hold the variable's first value when the loop begins.
fn stored(model: &mut Model, original: &Original, old: &OriginalLoop, new: &Carried) -> Vec<Guess> {
    let sort = model.terms().sort(new.first);
    // A term that is older than all the loop's variables cannot depend on them.
    let varying = old.carried.iter().zip(&old.current).filter(|(carried, _)| carried.varies);
    let oldest_variable = varying
        .map(|(_, &current)| current)
        .filter(|&current| model.prover.terms.as_constant(current).is_none())
        .min();
    let (mut found, mut seen) = (Vec::new(), Vec::new());
    for (load, _) in original.loads.iter().filter(|(load, _)| load.sort == sort) {
        let address = load.access.address;
        let (base, _) = model.terms().split_constant(address);
        if oldest_variable.is_none_or(|oldest| base >= oldest) || seen.contains(&address) {
            continue;
        }
        seen.push(address);
        let root = model.terms().root(address);
        let part = model
            .objects
            .at(root)
            .and_then(|object| object.private)
            .map_or(State::SHARED_MEMORY, State::slot_memory);
        // With its tag, the read would have a value only where the original really makes it.
        let read = Read { address, sort, tag: 0 };
        if model.load(old.carried[part].first, read) == new.first {
            found.push(Guess::Stored { part, read });
        }
    }
    found
}
