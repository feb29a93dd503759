//! Showing that an access of the new version is defined.
//!
//! Nothing says which addresses can be accessed, but for the sizes of globals and slots. So an access is *covered*:
//! the original, whose behaviour is defined, accesses the same bytes with the same history. Only an event can end an
//! object, so the bytes are there for the new version too.

use firth_irgraph::Sign;

use super::{Refinement, coincides, may_coincide};
use crate::proof::objects::{Object, Origin};
use crate::proof::side::Access;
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
        let is_shown = |model: &mut Model, claim: Term, effort| {
            !model.terms().is_false(claim) && model.prover.proves(access.at.reach, claim, effort)
        };
        let [is_within, covers @ ..] = claims;
        for effort in [Effort::Brief, Effort::Full] {
            // An address that the original accesses is specified. Any other must be shown to be.
            let is_specified = |model: &mut Model| {
                [access.address, access.size].iter().all(|&value| model.is_specified(access.at.reach, value))
            };
            if covers.iter().any(|&claim| model.terms().is_true(claim))
                || (is_shown(model, is_within, effort) && is_specified(model))
                || covers.iter().any(|&claim| is_shown(model, claim, effort))
            {
                return Ok(());
            }
        }
        self.unless_unreachable(model, access, "it accesses only a live object")
    }

    pub(super) fn unless_unreachable(&self, model: &mut Model, access: Access, what: &str) -> Proof<()> {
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
        // A `no_alias` parameter may point into a variable, which must then not be accessed by its name.
        let may_be_lent = |object: &Object| {
            model.objects.has_no_alias_parameter
                && object.origin == Origin::Global
                && object.contents.is_none()
        };
        let size = model
            .objects
            .at(root)
            .filter(|object| !may_be_lent(object))
            .map_or(0, |object| object.lasting_size);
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
pub(super) fn meets(model: &mut Model, old: Access, new: Access) -> Term {
    let claims = [
        coincides(model, old.at, new.at),
        model.terms().equal(old.address, new.address),
        model.keeps_origin(old.address, new.address),
    ];
    model.terms().all(claims)
}

/// The few of the original's accesses that are likeliest to be this one, each by what it came with.
pub(super) fn nearest<T>(model: &mut Model, mut others: Vec<(Access, T)>, access: Access) -> Vec<T> {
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
