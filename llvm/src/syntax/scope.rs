//! What the names in a module's text stand for.

use std::borrow::Cow;

use firth_irgraph::{Entity, Mode, Program, Type};
use rustc_hash::FxHashMap;

use super::attributes::Attribute;
use super::labels::Labels;
use super::types::CommonTypes;

/// All that the grammar needs to know of a module. `module` fills it in, and parsers only read it.
pub(crate) struct Scope<'a> {
    pub(crate) text: &'a str,
    /// It holds the types, constants and entities that the text stands for.
    pub(crate) program: Program,
    pub(crate) common: CommonTypes,
    pub(crate) named_types: FxHashMap<Cow<'a, [u8]>, Type>,
    /// Functions, globals and aliases by their names in the text. Intrinsics are not among them.
    pub(crate) entities: FxHashMap<Cow<'a, [u8]>, Entity>,
    pub(crate) attribute_groups: FxHashMap<u32, Vec<Attribute>>,
    pub(crate) labels: Labels<'a>,
}

impl<'a> Scope<'a> {
    /// A scope in which no name is defined yet.
    pub(crate) fn new(text: &'a str, program: Program) -> Self {
        Self {
            text,
            common: CommonTypes::new(program.types()),
            program,
            named_types: FxHashMap::default(),
            entities: FxHashMap::default(),
            attribute_groups: FxHashMap::default(),
            labels: Labels::default(),
        }
    }

    /// The mode of offsets and sizes.
    pub(crate) fn index_mode(&self) -> Mode {
        self.program.data_layout().index_mode()
    }
}
