//! Showing that an access of the new version is defined.
//!
//! Nothing says which addresses can be accessed, but for the sizes of globals and slots. So an access is *covered*:
//! the original, whose behaviour is defined, accesses the same bytes with the same history. Only an event can end an
//! object, so the bytes are there for the new version too.
//!
//! A load with a tag also promises something of the last store to its bytes. The original's load must have made the
//! same promise of the same store.

use firth_irgraph::Sign;

use super::{Refinement, coincides, may_coincide};
use crate::proof::memory::Read;
use crate::proof::side::{Access, Load};
use crate::proof::{Gap, Model, Proof};
use crate::smt::{Effort, Term};

/// An access of up to so many bytes may be covered by several, byte by byte.
const MAX_PIECED_BYTES: u128 = 256;
/// So many of the original's accesses are offered to the solver when none has the very same address.
const MAX_CANDIDATES: usize = 8;

impl Refinement<'_> {
    pub(super) fn check_access(&self, model: &mut Model, access: Access) -> Proof<()> {
        let claims = [Self::within_object, Self::covered_at_same_base, Self::covered_elsewhere]
            .map(|claim| claim(self, model, access));
        let is_shown = |effort| {
            claims.iter().any(|&claim| {
                !model.terms().is_false(claim) && model.prover.proves(access.at.reach, claim, effort)
            })
        };
        if [Effort::Brief, Effort::Full].into_iter().any(is_shown) {
            return Ok(());
        }
        self.unless_unreachable(model, access, "it accesses only a live object")
    }

    fn unless_unreachable(&self, model: &mut Model, access: Access, what: &str) -> Proof<()> {
        let never = model.terms().truth(false);
        if model.prover.proves(access.at.reach, never, Effort::Brief) {
            Ok(())
        } else {
            Err(Gap::not_shown(access.at, what))
        }
    }

    /// That the bytes lie in the global or slot that the address is an offset from. Only a constant offset is looked
    /// at if the original has the same access, which is the quicker reason.
    fn within_object(&self, model: &mut Model, access: Access) -> Term {
        let root = model.terms().root(access.address);
        let size = model.objects.at(root).map_or(0, |object| object.lasting_size);
        let terms = model.terms();
        let (base, _) = terms.split_constant(access.address);
        if size == 0 || (base != root && self.original.accesses.contains_key(&base)) {
            return terms.truth(false);
        }
        let [address, start] = [access.address, root].map(|address| terms.as_integer(address));
        let (offset, size) = (terms.sub(address, start), terms.index(size.into()));
        let room = terms.sub(size, offset);
        let bounds =
            [terms.at_most(Sign::Unsigned, offset, size), terms.at_most(Sign::Unsigned, access.size, room)];
        terms.all(bounds)
    }

    /// That each byte is accessed by the original, at an address that differs from this one by a constant.
    fn covered_at_same_base(&self, model: &mut Model, access: Access) -> Term {
        let (base, offset) = model.terms().split_constant(access.address);
        let others = self
            .original
            .accesses
            .get(&base)
            .into_iter()
            .flatten()
            .filter(|other| other.writes || !access.writes);
        let twins: Vec<Access> = others
            .clone()
            .filter(|other| (other.address, other.size) == (access.address, access.size))
            .copied()
            .collect();
        if twins.iter().any(|twin| (twin.at.reach, twin.at.history) == (access.at.reach, access.at.history)) {
            return model.terms().truth(true);
        }
        let Some(size) = model.terms().as_constant(access.size).filter(|&size| size <= MAX_PIECED_BYTES)
        else {
            return any_coincides(model, &twins, access);
        };
        let mut ranges = Vec::new();
        for &other in others {
            let (_, start) = model.terms().split_constant(other.address);
            ranges.push((start..start + model.terms().as_constant(other.size).unwrap_or(0) as i128, other));
        }
        let mut claims = Vec::new();
        for byte in offset..offset + size as i128 {
            let covering: Vec<Access> =
                ranges.iter().filter(|(range, _)| range.contains(&byte)).map(|&(_, other)| other).collect();
            claims.push(any_coincides(model, &covering, access));
        }
        claims.dedup();
        model.terms().all(claims)
    }

    /// That one of the original's accesses of this size has the same address, which only the solver can tell.
    fn covered_elsewhere(&self, model: &mut Model, access: Access) -> Term {
        let (base, _) = model.terms().split_constant(access.address);
        let twins = self.original.accesses.get(&base).into_iter().flatten();
        if twins.clone().any(|twin| twin.address == access.address && twin.at.reach == access.at.reach) {
            return model.terms().truth(false);
        }
        let others = self
            .original
            .accesses
            .values()
            .flatten()
            .filter(|other| other.size == access.size && (other.writes || !access.writes));
        let mut claims = Vec::new();
        for other in nearest(model, others.map(|&other| (other, other)).collect(), access) {
            claims.push(meets(model, other, access));
        }
        model.terms().any(claims)
    }

    pub(super) fn check_load(&self, model: &mut Model, load: Load) -> Proof<Term> {
        let Load { access, memory, sort, tag } = load;
        let read = Read { address: access.address, sort, tag };
        if tag == 0 {
            return self.check_access(model, access).map(|()| model.load(memory, read));
        }
        let alike = self.original.loads.iter().filter(|(other, _)| (other.sort, other.tag) == (sort, tag));
        // A load of the original's has read this memory, or has looked past all the stores that follow it.
        if model.has_been_read(memory, read) {
            let twins: Vec<Access> = alike
                .clone()
                .map(|(other, _)| other.access)
                .filter(|other| other.address == access.address)
                .collect();
            let is_covered = any_coincides(model, &twins, access);
            if model.prover.proves(access.at.reach, is_covered, Effort::Full) {
                return Ok(model.load(memory, read));
            }
        }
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

fn any_coincides(model: &mut Model, others: &[Access], access: Access) -> Term {
    if others.iter().any(|other| (other.at.reach, other.at.history) == (access.at.reach, access.at.history)) {
        return model.terms().truth(true);
    }
    let mut claims = Vec::new();
    for other in nearest(model, others.iter().map(|&other| (other, other)).collect(), access) {
        claims.push(coincides(model, other.at, access.at));
    }
    model.terms().any(claims)
}

/// That the original makes an access when the new version does, at the same address.
fn meets(model: &mut Model, old: Access, new: Access) -> Term {
    let claims = [coincides(model, old.at, new.at), model.terms().equal(old.address, new.address)];
    model.terms().all(claims)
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

/// The few of the original's accesses that are likeliest to be this one, each by what it came with.
fn nearest<T>(model: &mut Model, mut others: Vec<(Access, T)>, access: Access) -> Vec<T> {
    let root = model.terms().root(access.address);
    others.retain(|(other, _)| {
        let other_root = model.terms().root(other.address);
        let is_elsewhere =
            other_root != root && [root, other_root].iter().all(|&root| model.objects.at(root).is_some());
        let is_beside =
            model.terms().distance(other.address, access.address).is_some_and(|distance| distance != 0)
                && other.size == access.size;
        !is_elsewhere && !is_beside && may_coincide(model, other.at, access.at)
    });
    others.sort_by_cached_key(|(other, _)| {
        let has_other_number = other.at.node.is_none() || other.at.node != access.at.node;
        let age_gap = other.at.reach.index().abs_diff(access.at.reach.index());
        (has_other_number, other.address != access.address, age_gap, other.at.node)
    });
    others.into_iter().take(MAX_CANDIDATES).map(|(_, item)| item).collect()
}
