//! The source language's types, as far as they tell which stores a load cannot see.
//!
//! A `Load` or a `Store` may have a tag. Tags promise one thing: a load does not read bytes whose last store had an
//! incompatible tag. A store may change the type of memory, so the tags of two stores never show that they are apart.

use std::num::NonZeroU32;

use crate::Name;

/// A handle to a source-language type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AliasType(u32);

/// A handle to the description of an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AliasTag(NonZeroU32);

/// A source-language type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct AliasTypeData {
    /// Its name.
    pub name: Name,
    /// A struct's fields with their offsets, in order. A scalar has one, at offset 0: the more general type
    /// that may alias it. The root of a language's types has none.
    pub members: Vec<(u64, AliasType)>,
}

impl AliasTypeData {
    /// A type with these members.
    pub fn new(name: impl Into<Name>, members: Vec<(u64, AliasType)>) -> Self {
        Self { name: name.into(), members }
    }
}

/// An access to a scalar of type `access`, which lies `offset` bytes into an object of type `base`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct AliasTagData {
    /// The type of the enclosing object.
    pub base: AliasType,
    /// The type of the scalar.
    pub access: AliasType,
    /// The scalar's offset.
    pub offset: u64,
}

impl AliasTagData {
    /// An access of this kind.
    pub fn new(base: AliasType, access: AliasType, offset: u64) -> Self {
        Self { base, access, offset }
    }
}

/// A program's source-language types and access tags, each interned by structure.
///
/// ```
/// use firth_irgraph::{AliasTagData, AliasTypeData, Program};
///
/// let mut program = Program::default();
/// let root = program.alias_types.add_type(AliasTypeData::new("C", Vec::new()));
/// let int = program.alias_types.add_type(AliasTypeData::new("int", vec![(0, root)]));
/// let tag = program.alias_types.add_tag(AliasTagData::new(int, int, 0));
/// assert_eq!(program.alias_types.tags()[tag.index()].access, int);
/// ```
#[derive(Clone, Debug, Default)]
pub struct AliasTypes {
    types: Vec<AliasTypeData>,
    tags: Vec<AliasTagData>,
    known_types: rustc_hash::FxHashMap<AliasTypeData, AliasType>,
    known_tags: rustc_hash::FxHashMap<AliasTagData, AliasTag>,
}

impl AliasTypes {
    /// The handle of this type.
    pub fn add_type(&mut self, data: AliasTypeData) -> AliasType {
        *self.known_types.entry(data).or_insert_with_key(|data| {
            self.types.push(data.clone());
            AliasType(self.types.len() as u32 - 1)
        })
    }

    /// The handle of this tag.
    pub fn add_tag(&mut self, data: AliasTagData) -> AliasTag {
        *self.known_tags.entry(data).or_insert_with(|| {
            self.tags.push(data);
            AliasTag(NonZeroU32::MIN.saturating_add(self.tags.len() as u32 - 1))
        })
    }

    /// The types, each after its members.
    pub fn types(&self) -> &[AliasTypeData] {
        &self.types
    }

    /// The tags.
    pub fn tags(&self) -> &[AliasTagData] {
        &self.tags
    }
}

impl AliasType {
    /// The position in [`AliasTypes::types`].
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl AliasTag {
    /// The position in [`AliasTypes::tags`].
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}
