//! Choosing one definition for each name that modules share, and combining what the others say about it.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::assembly::Mentions;
use super::{LinkError, Module, files};
use crate::{Align, Entity, EntityData, Linkage, Name, Program, Type, Visibility};

/// How firmly a module claims a name. The greatest claim wins, and among equals the first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    /// A declaration, or a member of a discarded group. What is called must stay a function.
    Reference {
        is_function: bool,
    },
    AvailableExternally,
    Weak,
    Common {
        size: u64,
    },
    Strong,
}

/// What all modules together say about a name.
pub(super) struct Shared {
    /// The position of the module whose entity is taken.
    pub module: usize,
    /// The entity in the linked program, once a module has mentioned it.
    pub linked: Option<Entity>,
    claim: Claim,
    /// The position of the first module that has a variable of this name, and whether it is thread-local.
    first_variable: Option<(usize, bool)>,
    visibility: Visibility,
    common_align: Option<Align>,
    unnamed_address: bool,
    retained: bool,
    linker_retained: bool,
    /// Every mention allows the symbol to be absent.
    is_optional: bool,
    /// Some definition must be emitted even if nothing uses it.
    is_promised: bool,
}

#[derive(Default)]
pub(super) struct Symbols {
    pub shared: FxHashMap<Name, Shared>,
    /// The members of types that have been linked, by name, owner and a field's position.
    pub members: FxHashMap<(Name, Type, Option<u32>), Entity>,
    /// The position of the module whose copy of each comdat group is kept.
    groups: FxHashMap<Name, usize>,
    in_assembly: Mentions,
    renamed: usize,
}

/// Whether modules that use the entity's name mean the same thing by it.
pub(super) fn is_shared(data: &EntityData) -> bool {
    !data.linkage.is_local() && !data.is_member()
}

impl Symbols {
    pub fn resolve(modules: &[Module]) -> Result<Self, LinkError> {
        let mut symbols = Self { in_assembly: Mentions::collect(modules), ..Self::default() };
        for (position, Module { program, .. }) in modules.iter().enumerate() {
            for entity in program.entities() {
                let data = program.entity(entity);
                let is_emitted = program.is_defined(entity) && data.linkage != Linkage::AvailableExternally;
                if let Some(group) = data.comdat.as_ref().filter(|_| is_emitted) {
                    symbols.groups.entry(group.clone()).or_insert(position);
                }
                if is_shared(data) {
                    symbols.mention(modules, position, entity)?;
                }
            }
        }
        symbols.check_statics_in_assembly(modules)?;
        Ok(symbols)
    }

    /// Checks that each internal entity that its module's assembly names can keep that name.
    fn check_statics_in_assembly(&self, modules: &[Module]) -> Result<(), LinkError> {
        for (position, Module { program, .. }) in modules.iter().enumerate() {
            for entity in
                program.entities().filter(|&entity| program.entity(entity).linkage == Linkage::Internal)
            {
                let name = program.name(entity);
                if !self.in_assembly.is_in(name, position) {
                    continue;
                }
                let sharer = self.shared.get(name).map(|shared| shared.module);
                if let Some(other) = sharer.or(self.in_assembly.other_than(name, position)) {
                    return Err(LinkError::StaticInAssembly {
                        name: name.clone(),
                        files: files(modules, [position, other]),
                    });
                }
            }
        }
        Ok(())
    }

    /// Whether the entity is in a group of which another module's copy is kept.
    pub fn is_discarded(&self, module: usize, data: &EntityData) -> bool {
        data.comdat.as_ref().and_then(|group| self.groups.get(group)).is_some_and(|&kept| kept != module)
    }

    /// A name for a module's local entity that no other has or will have, and that no other module's assembly uses.
    pub fn free_name(&mut self, wanted: &Name, module: usize, linked: &Program) -> Name {
        let mut name = wanted.clone();
        while self.shared.contains_key(&name)
            || linked.find(&name).is_some()
            || self.in_assembly.other_than(&name, module).is_some()
        {
            self.renamed += 1;
            name = [wanted.as_bytes(), format!(".{}", self.renamed).as_bytes()].concat().as_slice().into();
        }
        name
    }

    fn claim(&self, module: usize, program: &Program, entity: Entity) -> Claim {
        let data = program.entity(entity);
        match data.linkage {
            _ if !program.is_defined(entity) || self.is_discarded(module, data) => {
                Claim::Reference { is_function: data.as_function().is_some() }
            }
            Linkage::AvailableExternally => Claim::AvailableExternally,
            Linkage::Weak | Linkage::WeakOdr | Linkage::LinkOnce | Linkage::LinkOnceOdr => Claim::Weak,
            Linkage::Common => {
                Claim::Common { size: program.types().layout(data.ty).map_or(0, |of| of.size) }
            }
            Linkage::External | Linkage::Internal | Linkage::Private => Claim::Strong,
        }
    }

    fn mention(&mut self, modules: &[Module], module: usize, entity: Entity) -> Result<(), LinkError> {
        let program = &modules[module].program;
        let (name, claim) = (program.name(entity), self.claim(module, program, entity));
        let shared = match self.shared.entry(name.clone()) {
            Entry::Vacant(entry) => entry.insert(Shared::new(module, claim)),
            Entry::Occupied(entry) if claim == Claim::Strong && entry.get().claim == claim => {
                let files = files(modules, [entry.get().module, module]);
                return Err(LinkError::DefinedTwice { name: name.clone(), files });
            }
            Entry::Occupied(entry) => entry.into_mut(),
        };
        if claim > shared.claim {
            (shared.module, shared.claim) = (module, claim);
        }
        if let Some(global) = program.entity(entity).as_global() {
            let (first, thread_local) = *shared.first_variable.get_or_insert((module, global.thread_local));
            if thread_local != global.thread_local {
                let positions = if thread_local { [first, module] } else { [module, first] };
                return Err(LinkError::ThreadLocal { name: name.clone(), files: files(modules, positions) });
            }
        }
        shared.combine(program, entity);
        Ok(())
    }
}

impl Shared {
    fn new(module: usize, claim: Claim) -> Self {
        Self {
            module,
            linked: None,
            claim,
            first_variable: None,
            visibility: Visibility::Default,
            common_align: None,
            unnamed_address: true,
            retained: false,
            linker_retained: false,
            is_optional: true,
            is_promised: false,
        }
    }

    fn combine(&mut self, program: &Program, entity: Entity) {
        let (data, is_defined) = (program.entity(entity), program.is_defined(entity));
        if data.visibility == Visibility::Hidden || self.visibility == Visibility::Default {
            self.visibility = data.visibility;
        }
        if data.linkage == Linkage::Common {
            self.common_align = self.common_align.max(alignment(program, data));
        }
        self.unnamed_address &= data.unnamed_address;
        self.retained |= data.retained;
        self.linker_retained |= data.linker_retained;
        self.is_optional &= !is_defined && data.linkage == Linkage::Weak;
        self.is_promised |= is_defined && !data.linkage.is_discardable();
    }

    pub fn is_defined(&self) -> bool {
        !matches!(self.claim, Claim::Reference { .. })
    }

    /// Gives the entity that was taken, now in `linked`, the attributes that the others impose.
    pub fn impose(&self, linked: &Program, data: &mut EntityData) {
        data.linkage = match data.linkage {
            _ if self.is_optional => Linkage::Weak,
            _ if !self.is_defined() => Linkage::External,
            Linkage::LinkOnce if self.is_promised => Linkage::Weak,
            Linkage::LinkOnceOdr if self.is_promised => Linkage::WeakOdr,
            linkage => linkage,
        };
        if data.as_global().is_some() && self.common_align > alignment(linked, data) {
            data.align = self.common_align;
        }
        (data.visibility, data.unnamed_address) = (self.visibility, self.unnamed_address);
        (data.retained, data.linker_retained) = (self.retained, self.linker_retained);
        data.dso_local |= self.visibility != Visibility::Default && !self.is_optional;
        data.interposable &= !data.dso_local;
    }
}

fn alignment(program: &Program, data: &EntityData) -> Option<Align> {
    data.align.or(program.types().layout(data.ty).map(|layout| layout.align))
}
