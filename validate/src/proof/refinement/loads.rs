//! Showing that a load of the new version is defined, and finding its value.
//!
//! A load with a tag promises something of the last store to its bytes. The original's load must have made the same
//! promise of the same store.

use super::accesses::{meets, nearest};
use super::{Refinement, coincides};
use crate::proof::memory::Read;
use crate::proof::side::Load;
use crate::proof::{Model, Proof};
use crate::smt::{Effort, Term};

impl Refinement<'_> {
    pub(super) fn check_load(&self, model: &mut Model, load: Load) -> Proof<Term> {
        if let Some(value) = self.value_by_tagged_twin(model, load) {
            return Ok(value);
        }
        if load.tag != 0 {
            return self.value_by_solver(model, load);
        }
        self.check_access(model, load.access)?;
        Ok(model.load(load.memory, Read { address: load.access.address, sort: load.sort, tag: 0 }))
    }

    /// The value, if the original loads from the very same address with a tag, and its load looks back to the memory that
    /// this one reads. The promise of that tag then holds here too, even if this load has dropped it.
    fn value_by_tagged_twin(&self, model: &mut Model, load: Load) -> Option<Term> {
        let Load { access, memory, sort, .. } = load;
        let at_address = self
            .original
            .tagged_loads
            .get(&access.address)?
            .iter()
            .map(|&position| &self.original.loads[position]);
        let twins =
            at_address.filter(|(twin, _)| twin.sort == sort && (load.tag == 0 || load.tag == twin.tag));
        let is_identical = |twin: &Load| {
            (twin.access.at.reach, twin.access.at.history, twin.memory)
                == (access.at.reach, access.at.history, memory)
        };
        if let Some(&(_, value)) = twins.clone().find(|(twin, _)| is_identical(twin)) {
            return Some(value);
        }

        let twins = nearest(model, twins.map(|(twin, _)| (twin.access, twin)).collect(), access);
        let read = Read { address: access.address, sort, tag: twins.first()?.tag };
        let source = model.last_write(memory, Read { tag: 0, ..read });
        let mut alternatives = Vec::new();
        for twin in twins.iter().filter(|twin| twin.tag == read.tag) {
            let claims =
                [coincides(model, twin.access.at, access.at), model.looks_back_to(twin.memory, source, read)];
            alternatives.push(model.terms().all(claims));
        }
        let is_promised = model.terms().any(alternatives);
        let effort = if load.tag == 0 { Effort::Brief } else { Effort::Full };
        let holds =
            !model.terms().is_false(is_promised) && model.prover.proves(access.at.reach, is_promised, effort);
        holds.then(|| model.load(source, read))
    }

    /// The value of a load of the original's with this tag, which only the solver can tell to be of the same bytes.
    fn value_by_solver(&self, model: &mut Model, load: Load) -> Proof<Term> {
        let Load { access, sort, tag, .. } = load;
        let alike = self.original.loads.iter().filter(|(other, _)| (other.sort, other.tag) == (sort, tag));
        let candidates = nearest(model, alike.map(|entry| (entry.0.access, entry)).collect(), access);
        let mut arms = Vec::new();
        for &(other, value) in candidates {
            let claims = [meets(model, other.access, access), same_bytes(model, other, load)];
            arms.push((model.terms().all(claims), value));
        }
        if let Some(&(likeliest, value)) = arms.first()
            && model.prover.proves(access.at.reach, likeliest, Effort::Brief)
        {
            return Ok(value);
        }
        let any_twin = model.terms().any(arms.iter().map(|&(claim, _)| claim));
        if !arms.is_empty() && model.prover.proves(access.at.reach, any_twin, Effort::Full) {
            // Where several of the conditions hold, their values are the same.
            return Ok(model.terms().select(&arms));
        }
        self.unless_unreachable(model, access, "it loads what the original loads, with that tag")?;
        Ok(model.terms().variable(sort))
    }
}

/// That the new load finds the bytes and tags in its memory that the old one does.
fn same_bytes(model: &mut Model, old: Load, new: Load) -> Term {
    let untagged = Read { address: new.access.address, sort: new.sort, tag: 0 };
    if model.last_write(old.memory, untagged) == model.last_write(new.memory, untagged) {
        return model.terms().truth(true);
    }
    if old.access.address == new.access.address
        && model.prover.proves_same(new.access.at.reach, old.memory, new.memory, Effort::Brief)
    {
        return model.terms().truth(true);
    }
    let mut claims = Vec::new();
    for offset in 0..model.terms().bits_of(new.sort) / 8 {
        let address = model.terms().add_constant(new.access.address, offset.into());
        claims.push(model.prover.same_cell(old.memory, new.memory, address));
    }
    model.terms().all(claims)
}
