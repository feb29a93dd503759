//! What the source language's types say about two accesses.

use firth_irgraph::{AliasTag, AliasTagData, AliasType, AliasTypes};

/// The types that lie at an offset within a type, outermost first, and then the ever more general types of the
/// scalar there. Each comes with the offset that remains within it.
fn path(types: &AliasTypes, ty: AliasType, offset: u64) -> impl Iterator<Item = (AliasType, u64)> + '_ {
    std::iter::successors(Some((ty, offset)), |&(ty, offset)| {
        let members = &types.types()[ty.index()].members;
        let &(start, member) = members[..members.partition_point(|member| member.0 <= offset)].last()?;
        Some((member, offset - start))
    })
}

/// Whether `inner` can be an access within the object of `outer`, if their types decide it.
fn nests(types: &AliasTypes, outer: AliasTagData, inner: AliasTagData) -> Option<bool> {
    let (_, offset) = path(types, outer.base, outer.offset).find(|&(ty, _)| ty == inner.base)?;
    // An access of a whole object, or through a more general scalar type, covers every offset in it.
    Some(offset == inner.offset || inner.base == inner.access)
}

/// Whether a program that obeys its language's rules can make both accesses to the same bytes.
pub(super) fn may_alias(types: &AliasTypes, first: AliasTag, second: AliasTag) -> bool {
    if first == second {
        return true;
    }
    let [first, second] = [first, second].map(|tag| types.tags()[tag.index()]);
    let is_scalar = |tag: AliasTagData| types.types()[tag.access.index()].members.len() <= 1;
    let root = |tag: AliasTagData| path(types, tag.access, 0).last().map(|(root, _)| root);
    match [nests(types, first, second), nests(types, second, first)] {
        _ if !is_scalar(first) || !is_scalar(second) => true,
        [None, None] => root(first) != root(second),
        verdicts => verdicts.contains(&Some(true)),
    }
}
