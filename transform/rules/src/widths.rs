//! A rule at particular widths.

use crate::{Kind, MAX_OPEN_SORTS, Rule, Sort, fits};

const FLOAT_WIDTHS: [u16; 5] = [32, 64, 16, 80, 128];
const ADDRESS_WIDTHS: [u16; 2] = [32, 64];

/// A width for each of a rule's open sorts, and then for addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Widths([u16; MAX_OPEN_SORTS + 1]);

fn position(sort: Sort) -> Option<usize> {
    match sort {
        Sort::OpenInt(number) | Sort::OpenFloat(number) | Sort::OpenScalar(number) => Some(number.into()),
        Sort::Ptr | Sort::Index => Some(MAX_OPEN_SORTS),
        Sort::Int(_) | Sort::Float(_) | Sort::Relation | Sort::FloatRelation => None,
    }
}

impl Widths {
    /// The number of bits of a sort. A relation has four: less, equal, greater, and signed or unordered.
    pub fn of(&self, sort: Sort) -> u16 {
        match (sort, position(sort)) {
            (Sort::Int(bits) | Sort::Float(bits), _) => bits,
            (_, Some(position)) => self.0[position],
            (_, None) => 4,
        }
    }
}

impl Rule {
    /// Every way to give these widths to the open integers for which the conversions and numbers make sense. Open
    /// floats and addresses get each width that they can have.
    pub fn instances(&self, widths: &[u16]) -> Vec<Widths> {
        let mut instances = vec![Widths([0; MAX_OPEN_SORTS + 1])];
        let mut is_chosen = [false; MAX_OPEN_SORTS + 1];
        for term in self.terms.iter() {
            let Some(position) = position(term.sort).filter(|&position| !is_chosen[position]) else {
                continue;
            };
            is_chosen[position] = true;
            let choices = match term.sort {
                Sort::OpenInt(_) | Sort::OpenScalar(_) => widths,
                Sort::OpenFloat(_) => &FLOAT_WIDTHS,
                _ => &ADDRESS_WIDTHS,
            };
            let with_each_choice = |mut instance: Widths| {
                choices.iter().map(move |&bits| {
                    instance.0[position] = bits;
                    instance
                })
            };
            instances = instances.into_iter().flat_map(with_each_choice).collect();
        }
        instances.retain(|widths| self.makes_sense_at(widths));
        instances
    }

    fn makes_sense_at(&self, widths: &Widths) -> bool {
        self.terms.iter().enumerate().all(|(id, term)| {
            let (from, to) = (widths.of(self.terms[term.operand(0)].sort), widths.of(term.sort));
            match term.kind {
                Kind::Integer(number) => fits(number, to),
                Kind::Real(bits) if to == 16 => fits_in_half(f64::from_bits(bits)),
                Kind::Apply(operator) if operator.is_conversion() && from == to => id > self.root,
                Kind::Apply(operator) => operator.accepts(from, to),
                _ => true,
            }
        })
    }
}

/// Whether an `f16` holds the number exactly: it has 11 digits, the lowest of which is worth at least 2^-24.
fn fits_in_half(number: f64) -> bool {
    const GREATEST: f64 = 65504.0;
    let units = number.abs() * f64::from(1 << 24);
    if number.abs() > GREATEST || units.fract() != 0.0 {
        return false;
    }
    let units = units as u64;
    units.unbounded_shr(units.trailing_zeros()) < 1 << 11
}
