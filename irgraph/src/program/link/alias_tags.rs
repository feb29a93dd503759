//! Merging the modules' alias tags, so that no two descriptions of one type come to look like two types.
//!
//! Alias types are interned by structure, so those that modules describe alike become one. But compilers differ:
//!
//! ```text
//! struct S { int a; int *p; };
//!
//! clang 19    S = { int, any pointer }
//! clang 22    S = { int, p1 int }          where `p1 int` is a kind of `any pointer`
//! ```
//!
//! As they stand, these are two structs whose fields `a` cannot alias. And the first one's `p` seems unable to alias
//! a plain `p1 int`. So a tag keeps only what all modules can agree with:
//!
//! 1. A name is *disputed* if several modules use it and they do not all describe one type by it. A tag drops a
//!    disputed struct, and takes the next more general type for a disputed scalar.
//! 2. A tag also drops its struct if the field's type has kinds that its module does not know of, since the field
//!    may be of one of those.
//!
//! A tag that says less is compatible with more, so this is always safe. Names are compared within one language,
//! as the tags of different languages are compatible anyway.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{AliasTag, AliasTagData, AliasType, AliasTypeData, AliasTypes, Name};

/// Adds each module's types and tags to `merged`, and returns for each module the new handle of each of its tags.
pub(super) fn merge(modules: &[&AliasTypes], merged: &mut AliasTypes) -> Vec<Vec<AliasTag>> {
    let handles: Vec<Vec<AliasType>> = modules.iter().map(|module| import_types(module, merged)).collect();
    let disputed = disputed_types(merged, &handles);
    let kinds = count_kinds(merged, merged.types().iter());
    let mut tags = Vec::new();
    for (module, handles) in modules.iter().zip(&handles) {
        let known_kinds = count_kinds(merged, handles.iter().map(|ty| &merged.types()[ty.index()]));
        let mut imported = Vec::new();
        for tag in module.tags() {
            let base = handles[tag.base.index()];
            let access = handles[tag.access.index()];
            let has_unknown_kinds = known_kinds[access.index()] < kinds[access.index()];
            let data = if disputed.contains(&base) || disputed.contains(&access) || has_unknown_kinds {
                let scalar = first_undisputed(merged, &disputed, access);
                AliasTagData::new(scalar, scalar, 0)
            } else {
                AliasTagData::new(base, access, tag.offset)
            };
            imported.push(merged.add_tag(data));
        }
        tags.push(imported);
    }
    tags
}

/// The new handle of each of a module's types.
fn import_types(module: &AliasTypes, merged: &mut AliasTypes) -> Vec<AliasType> {
    let mut handles: Vec<AliasType> = Vec::new();
    for AliasTypeData { name, members } in module.types() {
        let members = members.iter().map(|&(offset, member)| (offset, handles[member.index()])).collect();
        handles.push(merged.add_type(AliasTypeData::new(name.clone(), members)));
    }
    handles
}

/// What the modules mean by one name.
#[derive(Default)]
struct Meanings {
    types: FxHashSet<AliasType>,
    modules: FxHashSet<usize>,
}

fn disputed_types(merged: &AliasTypes, handles: &[Vec<AliasType>]) -> FxHashSet<AliasType> {
    // The position of the root that each type leads to. A type comes after its members.
    let mut languages: Vec<usize> = Vec::new();
    for (position, ty) in merged.types().iter().enumerate() {
        let language = ty.members.first().map_or(position, |&(_, member)| languages[member.index()]);
        languages.push(language);
    }
    let mut by_name = FxHashMap::<(usize, &Name), Meanings>::default();
    for (module, types) in handles.iter().enumerate() {
        for &ty in types {
            let meanings =
                by_name.entry((languages[ty.index()], &merged.types()[ty.index()].name)).or_default();
            meanings.types.insert(ty);
            meanings.modules.insert(module);
        }
    }
    let disputes = by_name.into_values().filter(|it| it.types.len() > 1 && it.modules.len() > 1);
    disputes.flat_map(|meanings| meanings.types).collect()
}

/// For each merged type, how many of these types are directly a kind of it.
///
/// A struct with one field is described just as a scalar is, and so counts too, which errs on the safe side.
fn count_kinds<'a>(merged: &AliasTypes, types: impl Iterator<Item = &'a AliasTypeData>) -> Vec<u32> {
    let mut counts = vec![0; merged.types().len()];
    for ty in types {
        if let [(0, general)] = ty.members[..] {
            counts[general.index()] += 1;
        }
    }
    counts
}

/// The scalar type itself, or else the first more general one that is not disputed.
fn first_undisputed(merged: &AliasTypes, disputed: &FxHashSet<AliasType>, mut ty: AliasType) -> AliasType {
    // An access of a whole struct is compatible with every other as it is.
    while disputed.contains(&ty)
        && let [(_, general)] = merged.types()[ty.index()].members[..]
    {
        ty = general;
    }
    ty
}
