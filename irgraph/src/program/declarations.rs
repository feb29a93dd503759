//! The part of a program that all its functions share.

use rustc_hash::FxHashMap;
use slotmap::SlotMap;

use super::entity::EntityKey;
use super::rewrite::Rewrite;
use crate::{
    AliasTypes, Constant, Constants, DataLayout, Entity, EntityData, EntityKind, Function, Global, Hook,
    Linkage, Name, Signature, SourceFile, Target, Types,
};

/// Everything in a program but its graphs: what a pass over one function may read while others are edited.
///
/// Methods that read or change an entity panic if it has been removed.
#[derive(Clone, Debug, Default)]
pub struct Declarations {
    pub(super) target: Target,
    pub(super) types: Types,
    pub(super) constants: Constants,
    pub(super) entities: SlotMap<EntityKey, (Name, EntityData)>,
    pub(super) by_name: FxHashMap<Name, Entity>,
    pub(super) source_files: Vec<Name>,
    pub(super) files_by_path: FxHashMap<Name, SourceFile>,
    /// The source language's types, for alias analysis.
    pub alias_types: AliasTypes,
    /// The functions that run before `main`.
    pub constructors: Vec<Hook>,
    /// The functions that run at exit.
    pub destructors: Vec<Hook>,
    /// Assembly outside any function, line by line.
    pub assembly: Vec<Name>,
    /// The name of the source file that the program was compiled from.
    pub source_name: Option<Name>,
    /// The bytes in a `wchar_t`, if the front end says. Objects record it, for the linker to check.
    pub wchar_size: Option<u8>,
    /// The bytes in the smallest enum, if the front end says. Objects record it, for the linker to check.
    pub min_enum_size: Option<u8>,
    /// What only a code generator needs, as LLVM's module flags: `PIC Level`, `cf-protection-branch` and the like.
    /// Each is a level, of which an absent flag has 0. Linking keeps the lowest level that any module has.
    pub target_flags: Vec<(Name, u32)>,
}

impl Declarations {
    pub(super) fn new(target: Target, data_layout: DataLayout) -> Self {
        Self { target, types: Types::new(data_layout), ..Self::default() }
    }

    /// The machine that the program is for.
    #[inline]
    pub fn target(&self) -> Target {
        self.target
    }

    /// The level of one of the [`target_flags`](Self::target_flags), which is 0 if it is absent.
    pub fn target_flag(&self, name: impl AsRef<[u8]>) -> u32 {
        let found = self.target_flags.iter().find(|(flag, _)| flag.as_bytes() == name.as_ref());
        found.map_or(0, |&(_, level)| level)
    }

    /// How the target lays out data.
    #[inline]
    pub fn data_layout(&self) -> DataLayout {
        self.types.data_layout()
    }

    /// The types.
    #[inline]
    pub fn types(&self) -> &Types {
        &self.types
    }

    /// The types, for declaring and defining named ones.
    pub fn types_mut(&mut self) -> &mut Types {
        &mut self.types
    }

    /// The constants.
    pub fn constants(&self) -> &Constants {
        &self.constants
    }

    /// Adds an entity. If its name is taken, it gets that name with a dot and a number after it.
    pub fn add_entity(&mut self, name: impl Into<Name>, mut data: EntityData) -> Entity {
        data.rewrite(&mut |ty| self.types.resolve(ty));
        let name = self.unused_name(name.into());
        let entity = Entity(self.entities.insert((name.clone(), data)));
        self.by_name.insert(name, entity);
        entity
    }

    /// Declares an external function. [`Program::set_graph`](crate::Program::set_graph) defines it.
    pub fn add_function(&mut self, name: impl Into<Name>, signature: Signature) -> Entity {
        let ty = self.types.function(signature);
        self.add_entity(name, EntityData::new(ty, EntityKind::Function(Function::default())))
    }

    /// Defines an external, writable global variable with this first value.
    pub fn add_global(&mut self, name: impl Into<Name>, initialiser: Constant) -> Entity {
        let global = Global { initialiser: Some(initialiser), ..Global::default() };
        self.add_entity(name, EntityData::new(self.constants.ty(initialiser), EntityKind::Global(global)))
    }

    /// Defines a private, read-only global with these bytes and a zero after them.
    pub fn add_c_string(&mut self, name: impl Into<Name>, text: impl AsRef<[u8]>) -> Entity {
        let bytes = self.const_string(&[text.as_ref(), &[0]].concat());
        let global = Global { initialiser: Some(bytes), read_only: true, ..Global::default() };
        let data = EntityData::new(self.constants.ty(bytes), EntityKind::Global(global));
        self.add_entity(name, EntityData { linkage: Linkage::Private, unnamed_address: true, ..data })
    }

    fn unused_name(&self, wanted: Name) -> Name {
        let (mut name, mut suffix) = (wanted.clone(), self.entities.len());
        while self.by_name.contains_key(&name) {
            name = [wanted.as_bytes(), format!(".{suffix}").as_bytes()].concat().as_slice().into();
            suffix += 1;
        }
        name
    }

    /// Renames an entity, by the rule of [`add_entity`](Self::add_entity).
    pub fn rename(&mut self, entity: Entity, name: impl Into<Name>) {
        self.by_name.remove(&self.entities[entity.0].0);
        let name = self.unused_name(name.into());
        self.entities[entity.0].0 = name.clone();
        self.by_name.insert(name, entity);
    }

    pub(super) fn remove_entity(&mut self, entity: Entity) {
        if let Some((name, _)) = self.entities.remove(entity.0) {
            self.by_name.remove(&name);
        }
    }

    /// Every entity, in the order of their making; a new one takes the place of a removed one.
    pub fn entities(&self) -> impl Iterator<Item = Entity> + '_ {
        self.entities.keys().map(Entity)
    }

    /// Whether the entity has not been removed.
    pub fn has_entity(&self, entity: Entity) -> bool {
        self.entities.contains_key(entity.0)
    }

    /// The entity with this name.
    pub fn find(&self, name: impl AsRef<[u8]>) -> Option<Entity> {
        self.by_name.get(name.as_ref()).copied()
    }

    /// The entity's name, which no other has.
    pub fn name(&self, entity: Entity) -> &Name {
        &self.entities[entity.0].0
    }

    /// The entity's type and attributes.
    #[inline]
    pub fn entity(&self, entity: Entity) -> &EntityData {
        &self.entities[entity.0].1
    }

    /// The entity's type and attributes, for editing.
    pub fn entity_mut(&mut self, entity: Entity) -> &mut EntityData {
        &mut self.entities[entity.0].1
    }

    /// A function's signature. Panics unless the entity has a function type.
    #[inline]
    pub fn signature(&self, function: Entity) -> &Signature {
        self.types.signature(self.entity(function).ty).expect("the entity is not a function")
    }

    /// The handle of the source file with this path, or `None` if the program already has 65,536 others.
    pub fn add_source_file(&mut self, path: impl Into<Name>) -> Option<SourceFile> {
        let path = path.into();
        if let Some(&known) = self.files_by_path.get(&path) {
            return Some(known);
        }
        let file = SourceFile(self.source_files.len().try_into().ok()?);
        self.source_files.push(path.clone());
        self.files_by_path.insert(path, file);
        Some(file)
    }

    /// The path of each source file, by [`SourceFile::index`].
    pub fn source_files(&self) -> &[Name] {
        &self.source_files
    }
}
