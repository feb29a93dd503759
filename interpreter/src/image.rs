//! A program as loaded: an address for each function, global, label and class.

use std::collections::BTreeMap;

use firth_irgraph::{Entity, EntityKind, Linkage, Mode, Program, Reference, Run, Symbol, Type, Types};
use rustc_hash::FxHashMap;

use super::memory::{Memory, Permission};
use super::{Library, Stop, Value};

/// The size of a global that the program only declares, if its type does not say more.
const FOREIGN_SIZE: u64 = 16;

/// A function or global that has an address.
#[derive(Clone, Copy, Debug)]
pub(super) struct Loaded {
    pub(super) entity: Entity,
    pub(super) size: u64,
}

#[derive(Debug)]
pub(super) struct Image<'p> {
    pub(super) program: &'p Program,
    addresses: FxHashMap<Entity, u64>,
    /// Each function and global by its address.
    pub(super) entities: BTreeMap<u64, Loaded>,
    /// Each class with the address that is its tag.
    tags: Vec<(Type, u64)>,
    /// Labels lie beyond any object, so that their numbers can be read back from their addresses.
    pub(super) first_label: u64,
}

/// The bytes that an entity takes, unless it has no address of its own, or is weak and nothing defines it.
fn loaded_size(program: &Program, library: &Library, entity: Entity) -> Option<u64> {
    let (data, name) = (program.entity(entity), program.name(entity));
    let provided = library.global(name);
    let is_defined = program.is_defined(entity) || provided.is_some() || library.get(name).is_some();
    let size = || program.types().layout(data.ty).map_or(0, |layout| layout.size);
    match &data.kind {
        _ if data.linkage == Linkage::Weak && !is_defined => None,
        EntityKind::Global(global) if global.initialiser.is_some() => Some(size()),
        EntityKind::Global(_) => Some(size().max(provided.map_or(FOREIGN_SIZE, |bytes| bytes.len() as u64))),
        EntityKind::Function(_) => Some(0),
        _ => None,
    }
}

impl<'p> Image<'p> {
    pub(super) fn load(program: &'p Program, library: &Library, memory: &mut Memory) -> Result<Self, Stop> {
        if program.data_layout().pointer_bits < 32 {
            return Err(Stop::Unsupported("the interpreter needs addresses of at least 32 bits".into()));
        }
        let mut image = Self {
            program,
            addresses: FxHashMap::default(),
            entities: BTreeMap::new(),
            tags: Vec::new(),
            first_label: memory.end_address(),
        };
        for entity in program.entities() {
            let Some(size) = loaded_size(program, library, entity) else { continue };
            let data = program.entity(entity);
            let natural = program.types().layout(data.ty).map(|layout| layout.align);
            let address = memory.reserve(size, data.align.or(natural).unwrap_or_default().bytes())?;
            image.addresses.insert(entity, address);
            image.entities.insert(address, Loaded { entity, size });
        }
        for class in program.types().classes() {
            image.tags.push((class, memory.reserve(0, 1)?));
        }
        for (&address, &loaded) in &image.entities {
            image.initialise(library, memory, address, loaded)?;
        }
        Ok(image)
    }

    /// Whether everything has the same address in another image of the program.
    pub(super) fn lies_as(&self, other: &Self) -> bool {
        self.addresses == other.addresses && self.tags == other.tags && self.first_label == other.first_label
    }

    fn initialise(
        &self,
        library: &Library,
        memory: &mut Memory,
        start: u64,
        loaded: Loaded,
    ) -> Result<(), Stop> {
        let Loaded { entity, size } = loaded;
        let Some(global) = self.program.entity(entity).as_global() else { return Ok(()) };
        memory.fill(start, &Value::int(Mode::I8, 0), size)?;
        let provided = library.global(self.program.name(entity)).unwrap_or_default();
        let Some(initialiser) = global.initialiser else { return memory.write(start, provided) };
        let runs = self.program.flatten(initialiser);
        let runs = runs.map_err(|error| {
            Stop::Unsupported(format!("in the value of `{}`: {error}", self.program.name(entity)))
        })?;
        let mut address = start;
        for run in &runs {
            match run {
                Run::Bytes(bytes) => memory.write(address, bytes)?,
                Run::Zeros(_) => {}
                Run::Reference(reference) => {
                    memory.write(address, &self.resolve(reference).to_le_bytes()[..reference.size.into()])?
                }
            }
            address += run.size();
        }
        if global.externally_initialised {
            memory.write(start, provided)?;
        }
        if global.read_only {
            memory.permit(start, size, Permission::Read);
        }
        Ok(())
    }

    /// Keeps a run from using the globals that nothing defines. A whole program would have them from a real library.
    pub(super) fn withhold_undefined_globals(&self, library: &Library, memory: &mut Memory) {
        for (&address, &Loaded { entity, size }) in &self.entities {
            let name = self.program.name(entity);
            let is_declared =
                self.program.entity(entity).as_global().is_some() && !self.program.is_defined(entity);
            if is_declared && library.global(name).is_none() {
                memory.withhold(address, size, name.clone());
            }
        }
    }

    fn resolve(&self, reference: &Reference) -> u64 {
        let origin = reference.minus.map_or(0, |minus| self.symbol(minus));
        self.symbol(reference.target).wrapping_sub(origin).wrapping_add_signed(reference.addend)
    }

    pub(super) fn types(&self) -> &'p Types {
        self.program.types()
    }

    /// The address of an entity; null for a weak one that is absent, or an alias that leads nowhere.
    pub(super) fn address(&self, mut entity: Entity) -> u64 {
        let mut offset = 0;
        for _ in self.program.entities() {
            let EntityKind::Alias(target) = self.program.entity(entity).kind else { break };
            let Some((next, addend)) = self.program.constants().as_address(target) else { break };
            entity = next;
            offset = addend.wrapping_add(offset);
        }
        self.addresses.get(&entity).map_or(0, |address| address.wrapping_add_signed(offset))
    }

    /// The class for which an address is the tag.
    pub(super) fn class_with_tag(&self, address: u64) -> Option<Type> {
        self.tags.iter().find(|&&(_, tag)| tag == address).map(|&(class, _)| class)
    }

    pub(super) fn symbol(&self, symbol: Symbol) -> u64 {
        let layout = |ty| self.types().layout(ty);
        match symbol {
            Symbol::Address(entity) => self.address(entity),
            // The lower halves of addresses tell objects apart too.
            Symbol::CatchId(Some(entity)) => self.address(entity) & u64::from(u32::MAX),
            Symbol::CatchId(None) => 1,
            Symbol::Label(_, number) => self.first_label + u64::from(number),
            Symbol::Size(ty) => layout(ty).map_or(0, |layout| layout.size),
            Symbol::Align(ty) => layout(ty).map_or(1, |layout| layout.align.bytes()),
            Symbol::Offset(field) => match self.program.entity(field).kind {
                EntityKind::Field(owner, position) => {
                    self.types().element(owner, position.into()).map_or(0, |field| field.1)
                }
                _ => 0,
            },
            Symbol::Tag(class) => {
                self.tags.iter().find(|&&(known, _)| known == class).map_or(0, |&(_, tag)| tag)
            }
            _ => unreachable!("the interpreter does not know {symbol:?}"),
        }
    }
}
