//! Moving one module into the linked program.
//!
//! An entity gets its new handle when it is first mentioned, and its content later, from a queue. So a local
//! member of a discarded group comes along only if something that is kept refers to it.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::LinkError;
use super::symbols::{Symbols, is_shared};
use crate::program::merge::Shift;
use crate::program::rewrite::{Handles, Rewrite};
use crate::{
    AliasTag, Constant, ConstantKind, Declarations, Entity, EntityData, EntityKind, Global, Graphs, Hook,
    Linkage, Name, Program, SourceFile, Symbol, Type, Visibility,
};

pub(super) struct Importer<'a> {
    module: &'a Declarations,
    graphs: Graphs,
    position: usize,
    shift: Shift,
    symbols: &'a mut Symbols,
    linked: &'a mut Program,
    entities: FxHashMap<Entity, Entity>,
    /// The local copies of definitions that lost their name, but that an alias stands for.
    copies: FxHashMap<Entity, Entity>,
    constants: FxHashMap<Constant, Constant>,
    alias_tags: Vec<AliasTag>,
    source_files: Vec<SourceFile>,
    /// The entities that have no content yet, each with its new handle.
    queue: VecDeque<(Entity, Entity)>,
}

impl Importer<'_> {
    pub fn run(
        module: Program,
        position: usize,
        shift: Shift,
        alias_tags: Vec<AliasTag>,
        symbols: &mut Symbols,
        linked: &mut Program,
    ) -> Result<(), LinkError> {
        let Program { declarations: module, graphs } = module;
        let source_files: Option<Vec<SourceFile>> =
            module.source_files().iter().map(|path| linked.add_source_file(path.clone())).collect();
        let mut importer = Importer {
            source_files: source_files.ok_or(LinkError::TooManySourceFiles)?,
            alias_tags,
            module: &module,
            graphs,
            position,
            shift,
            symbols,
            linked,
            entities: FxHashMap::default(),
            copies: FxHashMap::default(),
            constants: FxHashMap::default(),
            queue: VecDeque::new(),
        };
        importer.import();
        Ok(())
    }

    fn import(&mut self) {
        // Without `..`, so that a new field cannot be forgotten.
        let Declarations {
            target: _,
            wchar_size: _,
            min_enum_size: _,
            target_flags: _,
            types: _,
            constants: _,
            by_name: _,
            source_files: _,
            files_by_path: _,
            alias_types: _,
            entities,
            constructors,
            destructors,
            assembly,
            source_name,
        } = self.module;
        for (key, (_, data)) in entities {
            let entity = Entity(key);
            if is_shared(data) || !self.is_discarded(entity) {
                self.entity(entity);
            }
        }
        let [constructors, destructors] = [constructors, destructors].map(|hooks| self.hooks(hooks));
        self.linked.constructors.extend(constructors);
        self.linked.destructors.extend(destructors);
        self.linked.assembly.extend_from_slice(assembly);
        self.linked.source_name = self.linked.source_name.take().or(source_name.clone());
        while let Some((entity, new)) = self.queue.pop_front() {
            self.fill(entity, new);
        }
    }

    fn is_discarded(&self, entity: Entity) -> bool {
        self.symbols.is_discarded(self.position, self.module.entity(entity))
    }

    /// Whether the entity's name stands for something other than what this module defines.
    fn is_replaced(&self, entity: Entity) -> bool {
        is_shared(self.module.entity(entity))
            && (self.symbols.shared[self.module.name(entity)].module != self.position
                || self.is_discarded(entity))
    }

    fn hooks(&mut self, hooks: &[Hook]) -> Vec<Hook> {
        let is_lost = |entity: Entity| self.is_discarded(entity) || self.is_replaced(entity);
        let is_kept = |hook: &Hook| !self.is_discarded(hook.function) && !hook.key.is_some_and(is_lost);
        let kept: Vec<Hook> = hooks.iter().copied().filter(is_kept).collect();
        kept.rewritten(self)
    }

    /// A new entity that has only a name.
    fn reserve(&mut self, name: Name) -> Entity {
        let blank = EntityData::new(self.linked.types().pointer(), EntityKind::Global(Global::default()));
        self.linked.add_entity(name, blank)
    }

    fn add_shared(&mut self, entity: Entity) -> Entity {
        let name = self.module.name(entity);
        let new = self.symbols.shared[name].linked.unwrap_or_else(|| self.reserve(name.clone()));
        let shared = self.symbols.shared.get_mut(name).expect("every shared name was resolved");
        shared.linked = Some(new);
        if shared.module == self.position {
            self.queue.push_back((entity, new));
        }
        new
    }

    fn add_local(&mut self, entity: Entity) -> Entity {
        let name = self.symbols.free_name(self.module.name(entity), self.position, self.linked);
        let new = self.reserve(name);
        self.queue.push_back((entity, new));
        new
    }

    fn add_member(&mut self, entity: Entity, owner: Type, position: Option<u32>) -> Entity {
        let key = (self.module.name(entity).clone(), self.ty(owner), position);
        let Some(&known) = self.symbols.members.get(&key) else {
            let new = self.add_local(entity);
            self.symbols.members.insert(key, new);
            return new;
        };
        // A module that only calls a method need not know its function.
        let is_implemented =
            |data: &EntityData| data.as_method().is_some_and(|it| it.implementation.is_some());
        if is_implemented(self.module.entity(entity)) && !is_implemented(self.linked.entity(known)) {
            self.queue.push_back((entity, known));
        }
        known
    }

    /// Gives `new` the attributes and the definition of `entity`.
    fn fill(&mut self, entity: Entity, new: Entity) {
        let (name, mut data) = (self.module.name(entity), self.module.entity(entity).clone());
        let is_copy = self.copies.get(&entity) == Some(&new);
        let is_shared = is_shared(&data) && !is_copy;
        let has_content = !is_shared || self.symbols.shared[name].is_defined();
        data.comdat.take_if(|_| is_copy || self.is_discarded(entity));
        if !has_content {
            data.kind = declared(data.kind);
        }
        data.rewrite(self);
        if let (&EntityKind::Alias(old), EntityKind::Alias(target)) =
            (&self.module.entity(entity).kind, &mut data.kind)
        {
            *target = self.replaced_address(old).unwrap_or(*target);
        }
        if is_shared {
            self.symbols.shared[name].impose(self.linked, &mut data);
        } else if is_copy {
            (data.linkage, data.visibility, data.dso_local) = (Linkage::Internal, Visibility::Default, true);
        }
        *self.linked.entity_mut(new) = data;
        if has_content && let Some(mut graph) = self.graphs.remove(entity) {
            graph.rewrite(self);
            graph.set_function(new);
            self.linked.set_graph(graph);
        }
    }

    /// An alias stands for bytes, not for a name. If their definition lost, this is their address in a copy.
    fn replaced_address(&mut self, target: Constant) -> Option<Constant> {
        let (base, offset) = self.module.constants().as_address(target)?;
        if !self.copies.contains_key(&base) {
            let data = self.module.entity(base);
            let is_defined = self.graphs.get(base).is_some() || declared(data.kind.clone()) != data.kind;
            if !(is_defined && self.is_replaced(base)) {
                return None;
            }
            let copy = self.add_local(base);
            self.copies.insert(base, copy);
        }
        Some(self.linked.const_address(self.copies[&base], offset))
    }

    /// Imports a constant whose parts have been imported.
    fn add_constant(&mut self, constant: Constant) -> Constant {
        let constants = self.module.constants();
        let kind = match *constants.kind(constant) {
            // The body that is taken need not have such a label, and the one that would jump there is gone.
            ConstantKind::Symbol(Symbol::Label(function, _))
                if self.is_replaced(function) && !self.copies.contains_key(&function) =>
            {
                ConstantKind::Symbol(Symbol::Address(self.entity(function)))
            }
            ref kind => kind.rewritten(self),
        };
        let ty = self.ty(constants.ty(constant));
        self.linked.constants().intern(ty, kind)
    }
}

impl Handles for Importer<'_> {
    fn ty(&mut self, ty: Type) -> Type {
        self.linked.types().resolve(self.shift.apply(ty))
    }

    fn entity(&mut self, entity: Entity) -> Entity {
        if let Some(&new) = self.entities.get(&entity) {
            return new;
        }
        // A node that nothing uses may outlive the entity that it names.
        if !self.module.has_entity(entity) {
            return Entity::default();
        }
        let data = self.module.entity(entity);
        let new = match &data.kind {
            &EntityKind::Field(owner, position) => self.add_member(entity, owner, Some(position)),
            EntityKind::Method(method) => self.add_member(entity, method.owner, None),
            _ if is_shared(data) => self.add_shared(entity),
            _ => self.add_local(entity),
        };
        self.entities.insert(entity, new);
        new
    }

    fn constant(&mut self, root: Constant) -> Constant {
        if let Some(&new) = self.constants.get(&root) {
            return new;
        }
        let mut pending = vec![(root, false)];
        while let Some((constant, parts_are_done)) = pending.pop() {
            if parts_are_done {
                let new = self.add_constant(constant);
                self.constants.insert(constant, new);
            } else if !self.constants.contains_key(&constant) {
                pending.push((constant, true));
                pending
                    .extend(self.module.constants().kind(constant).parts().iter().map(|&part| (part, false)));
            }
        }
        self.constants[&root]
    }

    fn alias_tag(&mut self, tag: AliasTag) -> AliasTag {
        self.alias_tags[tag.index()]
    }

    fn source_file(&mut self, file: SourceFile) -> SourceFile {
        self.source_files[file.index()]
    }

    fn adds_callees(&self) -> bool {
        true
    }
}

/// The same kind of entity, without its definition.
fn declared(kind: EntityKind) -> EntityKind {
    match kind {
        EntityKind::Global(global) => EntityKind::Global(Global { initialiser: None, ..global }),
        EntityKind::Alias(_) => EntityKind::Global(Global::default()),
        kind => kind,
    }
}
