//! A program as loaded: an address for each function, global, label and class.

use std::collections::BTreeMap;

use firth_irgraph::{Entity, EntityKind, Linkage, Mode, Program, Reference, Run, Symbol, Type, Types};
use rustc_hash::FxHashMap;

use super::memory::{Memory, Permission};
use super::{Library, Stop, Value};

/// Labels lie beyond any memory, so that their numbers can be read back from their addresses.
pub(super) const FIRST_LABEL: u32 = 0xf000_0000;
/// The size of a global that the program only declares, if its type does not say more.
const FOREIGN_SIZE: u64 = 16;

#[derive(Debug)]
pub(super) struct Image<'p> {
    pub(super) program: &'p Program,
    addresses: FxHashMap<Entity, u32>,
    /// Each function and global by its address, with its size.
    pub(super) entities: BTreeMap<u32, (Entity, u32)>,
    /// Each class with the address that is its tag.
    pub(super) tags: Vec<(Type, u32)>,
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
        if program.data_layout().pointer_bits != 32 {
            return Err(Stop::Unsupported("the interpreter's addresses have 32 bits".into()));
        }
        let mut image =
            Self { program, addresses: FxHashMap::default(), entities: BTreeMap::new(), tags: Vec::new() };
        for entity in program.entities() {
            let Some(size) = loaded_size(program, library, entity) else { continue };
            let data = program.entity(entity);
            let natural = program.types().layout(data.ty).map(|layout| layout.align);
            let address = memory.reserve(size, data.align.or(natural).unwrap_or_default().bytes())?;
            image.addresses.insert(entity, address);
            image.entities.insert(address, (entity, size as u32));
        }
        for class in program.types().classes() {
            image.tags.push((class, memory.reserve(0, 1)?));
        }
        image.entities.iter().try_for_each(|(&address, &(entity, size))| {
            image.initialise(library, memory, entity, address, size)
        })?;
        Ok(image)
    }

    fn initialise(
        &self,
        library: &Library,
        memory: &mut Memory,
        entity: Entity,
        start: u32,
        size: u32,
    ) -> Result<(), Stop> {
        let Some(global) = self.program.entity(entity).as_global() else { return Ok(()) };
        memory.fill(start, &Value::int(Mode::I8, 0), size.into())?;
        let Some(initialiser) = global.initialiser else {
            return memory.write(start, library.global(self.program.name(entity)).unwrap_or_default());
        };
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
            address += run.size() as u32;
        }
        if global.read_only {
            memory.permit(start, size, Permission::Read);
        }
        Ok(())
    }

    fn resolve(&self, reference: &Reference) -> u64 {
        let origin = reference.minus.map_or(0, |minus| self.symbol(minus));
        self.symbol(reference.target).wrapping_sub(origin).wrapping_add_signed(reference.addend)
    }

    pub(super) fn types(&self) -> &'p Types {
        self.program.types()
    }

    /// The address of an entity; null for a weak one that is absent, or an alias that leads nowhere.
    pub(super) fn address(&self, mut entity: Entity) -> u32 {
        let mut offset = 0u32;
        for _ in self.program.entities() {
            let EntityKind::Alias(target) = self.program.entity(entity).kind else { break };
            let Some((next, addend)) = self.program.constants().as_address(target) else { break };
            (entity, offset) = (next, offset.wrapping_add(addend as u32));
        }
        self.addresses.get(&entity).map_or(0, |address| address.wrapping_add(offset))
    }

    pub(super) fn symbol(&self, symbol: Symbol) -> u64 {
        let layout = |ty| self.types().layout(ty);
        match symbol {
            Symbol::Address(entity) | Symbol::CatchId(Some(entity)) => self.address(entity).into(),
            Symbol::CatchId(None) => 1,
            Symbol::Label(_, number) => FIRST_LABEL.wrapping_add(number).into(),
            Symbol::Size(ty) => layout(ty).map_or(0, |layout| layout.size),
            Symbol::Align(ty) => layout(ty).map_or(1, |layout| layout.align.bytes()),
            Symbol::Offset(field) => match self.program.entity(field).kind {
                EntityKind::Field(owner, position) => {
                    self.types().element(owner, position.into()).map_or(0, |field| field.1)
                }
                _ => 0,
            },
            Symbol::Tag(class) => self.tags.iter().find(|tag| tag.0 == class).map_or(0, |tag| tag.1.into()),
            _ => unreachable!("the interpreter does not know {symbol:?}"),
        }
    }
}
