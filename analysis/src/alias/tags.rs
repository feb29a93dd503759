//! What the source language's types say about a store and a later load: struct-path TBAA.
//!
//! A tag names a scalar by the type of an enclosing object and an offset in it. From there a *path* leads inwards
//! through the fields at that offset, and then on through the ever more general types of the scalar.
//!
//! ```text
//! struct point { int x, y; };   struct line { struct point from, to; };
//!
//! line.to.y    (line, 12) -> (point, 4) -> (int, 0) -> (char, 0) -> (root, 0)
//! point.y                    (point, 4) -> ...       It begins on the first path, so the two may be one scalar.
//! point.x                    (point, 0) -> ...       It meets that path at another offset, so they are not.
//! ```

use firth_irgraph::{AliasTag, AliasTagData, AliasType, AliasTypes};

/// A type on a path, with the offset that remains within it.
#[derive(Clone, Copy)]
struct Step {
    ty: AliasType,
    offset: u64,
}

impl Step {
    /// The field that holds the offset, or the more general type of a scalar.
    fn next(self, types: &AliasTypes) -> Option<Self> {
        let members = &types.types()[self.ty.index()].members;
        let reached = members.partition_point(|&(start, _)| start <= self.offset);
        let &(start, member) = members[..reached].last()?;
        Some(Self { ty: member, offset: self.offset - start })
    }

    fn path(self, types: &AliasTypes) -> impl Iterator<Item = Self> + '_ {
        std::iter::successors(Some(self), |step| step.next(types))
    }
}

/// How one access lies relative to the path of another.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Nesting {
    /// It may be the same scalar.
    SameField,
    /// It is another field of a struct on the path.
    OtherField,
    /// Its type is not on the path.
    Unrelated,
}

fn nesting(types: &AliasTypes, outer: AliasTagData, inner: AliasTagData) -> Nesting {
    let start = Step { ty: outer.base, offset: outer.offset };
    let Some(step) = start.path(types).find(|step| step.ty == inner.base) else { return Nesting::Unrelated };
    // An access of a whole object, or through a more general scalar type, covers every offset in it.
    let covers_all = inner.base == inner.access;
    if covers_all || step.offset == inner.offset { Nesting::SameField } else { Nesting::OtherField }
}

fn accesses_a_struct(types: &AliasTypes, tag: AliasTagData) -> bool {
    types.types()[tag.access.index()].members.len() > 1
}

/// The root of the types of the language that a tag comes from.
fn language(types: &AliasTypes, tag: AliasTagData) -> Option<AliasType> {
    let start = Step { ty: tag.access, offset: 0 };
    start.path(types).last().map(|root| root.ty)
}

/// Whether a load with one of these tags may read bytes whose last store had the other.
///
/// The order of the two makes no difference. Tags of different languages, such as C and C++, are always compatible.
/// This is the test that the interpreter checks programs by. A pass asks
/// [`Aliases::may_clobber`](crate::Aliases::may_clobber), which applies it only where it is valid.
///
/// ```
/// use firth_analysis::tags_are_compatible;
/// use firth_irgraph::{AliasTagData, AliasTypeData, AliasTypes};
///
/// let mut types = AliasTypes::default();
/// let char = types.add_type(AliasTypeData::new("char", Vec::new()));
/// let [int, float] = ["int", "float"].map(|name| types.add_type(AliasTypeData::new(name, vec![(0, char)])));
/// let [char, int, float] = [char, int, float].map(|ty| types.add_tag(AliasTagData::new(ty, ty, 0)));
/// assert!(tags_are_compatible(&types, int, char));
/// assert!(!tags_are_compatible(&types, int, float));
/// ```
pub fn tags_are_compatible(types: &AliasTypes, stored: AliasTag, loaded: AliasTag) -> bool {
    if stored == loaded {
        return true;
    }
    let stored = types.tags()[stored.index()];
    let loaded = types.tags()[loaded.index()];
    if accesses_a_struct(types, stored) || accesses_a_struct(types, loaded) {
        return true;
    }
    match (nesting(types, stored, loaded), nesting(types, loaded, stored)) {
        (Nesting::SameField, _) | (_, Nesting::SameField) => true,
        (Nesting::Unrelated, Nesting::Unrelated) => language(types, stored) != language(types, loaded),
        _ => false,
    }
}
