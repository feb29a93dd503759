//! Saying, for a listing, why each allocated step is there.

use crate::code::{Exit, Isa, Origin, Selected};
use crate::listing::Purpose;
use crate::regalloc::{Place, Source, Step};

impl Origin {
    pub(crate) const PROLOGUE: Self = Self { location: None, node: None, purpose: Purpose::Prologue };

    /// This origin with the node and purpose of a step, if a listing is wanted. The source line stays, since for a
    /// debugger a copy belongs to the line of the instruction that it prepares for.
    #[inline]
    pub(super) fn of_step<I: Isa>(self, selected: &Selected<I>, step: &Step) -> Option<Self> {
        let provenance = selected.provenance.as_ref()?;
        let (node, purpose) = match *step {
            Step::Run(instruction) => match &selected.codes[instruction.code as usize] {
                (code, origin) if matches!(I::as_exit(code), Some(Exit::Indirect(_))) => {
                    (origin.node, Purpose::ComputedGoto)
                }
                (_, origin) => (origin.node, Purpose::Compute),
            },
            Step::Copy { from: Source::Constant(constant), .. } => {
                // To the allocator, a parameter on the stack is a constant whose recipe is a load.
                let code = &selected.codes[selected.machine.recipe(constant)?.code as usize].0;
                let is_load = I::is_reload(code);
                (provenance.node_of(constant), if is_load { Purpose::Reload } else { Purpose::Constant })
            }
            Step::Copy { value, from, to, .. } => {
                let purpose = match (from, to) {
                    (_, Place::Slot(_)) => Purpose::Spill,
                    (Source::Place(Place::Slot(_)), _) => Purpose::Reload,
                    _ => Purpose::Copy,
                };
                (value.and_then(|value| provenance.node_of(value)), purpose)
            }
        };
        Some(Self { node, purpose, ..self })
    }
}
