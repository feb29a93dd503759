//! A whole file: sections, what lies in them, and symbols.

use firth_irgraph::{Declarations, Entity, EntityKind, Global, Linkage, Reference, Run};
use object::elf;
use rustc_hash::FxHashSet;

use super::names::{can_be_spelled, is_mentioned};
use super::section_kind::{SectionKind, is_zero, references};
use super::sections::{Content, Piece, Position, Sections};
use super::symbols::{Place, Symbols};
use super::{ElfDescription, FileOptions, Format, FunctionBody, ObjectTarget, Sym, Unwritable};

/// The description of a file, from which either format is made. Everything that can be wrong with a program is
/// found while it is built.
pub(crate) struct Module<'a> {
    pub(super) declarations: &'a Declarations,
    pub(super) target: &'a dyn ObjectTarget,
    pub(super) description: &'static ElfDescription,
    pub(super) sections: Sections<'a>,
    pub(super) symbols: Symbols<'a>,
}

/// How a reference in data gets its value.
#[derive(Clone, Copy)]
pub(super) enum Resolution {
    /// The linker stores an address.
    Absolute,
    /// It is the distance between two places in one section, which nothing can change.
    Known { distance: i64 },
    /// The linker stores the distance from this offset in the reference's own section.
    Relative { origin: u64 },
}

impl<'a> Module<'a> {
    pub(super) fn new(
        declarations: &'a Declarations,
        functions: Vec<FunctionBody>,
        target: &'a dyn ObjectTarget,
        options: &FileOptions,
    ) -> Result<Self, Unwritable> {
        let description = target.description();
        let sections = Sections::new(declarations, description, *options);
        let mut module =
            Self { declarations, target, description, sections, symbols: Symbols::new(declarations) };
        let is_emitted = |entity| declarations.entity(entity).linkage != Linkage::AvailableExternally;
        for function in functions.into_iter().filter(|function| is_emitted(function.function)) {
            module.add_function(function)?;
        }
        let mut aliases = Vec::new();
        for entity in declarations.entities().filter(|&entity| is_emitted(entity)) {
            match &declarations.entity(entity).kind {
                EntityKind::Global(global) => module.add_global(entity, global)?,
                EntityKind::Alias(_) => aliases.push(entity),
                _ => {}
            }
        }
        for alias in aliases {
            module.symbols.define_alias(alias)?;
        }
        module.add_hooks()?;
        module.retain_sections();
        module.declare_what_is_used()?;
        module.make_way_for_routines()?;
        Ok(module)
    }

    /// The name that a symbol has in the file.
    pub(crate) fn name_of(&self, symbol: Sym) -> &[u8] {
        &self.symbols.get(symbol).name
    }

    fn add_function(&mut self, function: FunctionBody) -> Result<(), Unwritable> {
        let entity = function.function;
        let size = function.marks.size;
        let labels = function.marks.symbol_labels.clone();
        let asked = self.declarations.entity(entity).align.unwrap_or_default();
        let align = asked.bytes().max(self.description.function_align);
        let start = self.sections.add(entity, SectionKind::Code, align, Content::Code(Box::new(function)))?;
        self.symbols.define(Sym::Entity(entity), elf::STT_FUNC, Place::At(start), size);
        for (number, within) in labels {
            let position = Position { offset: start.offset + u64::from(within), ..start };
            self.symbols.define(Sym::Label(entity, number), elf::STT_NOTYPE, Place::At(position), 0);
        }
        Ok(())
    }

    fn add_global(&mut self, entity: Entity, global: &Global) -> Result<(), Unwritable> {
        let Some(initialiser) = global.initialiser else { return Ok(()) };
        let declarations = self.declarations;
        let data = declarations.entity(entity);
        let name = || declarations.name(entity).clone();
        let runs = declarations.flatten(initialiser).map_err(|error| Unwritable::Constant(name(), error))?;
        let natural = declarations.types().layout(data.ty).map(|layout| layout.align);
        let align = data.align.or(natural).unwrap_or_default().bytes();
        let size: u64 = runs.iter().map(Run::size).sum();
        let symbol_type = if global.thread_local { elf::STT_TLS } else { elf::STT_OBJECT };

        // A common symbol has no section to be named, retained or thread-local, so such a variable is weak instead.
        let needs_section = global.thread_local || data.section.is_some() || data.linker_retained;
        if data.linkage == Linkage::Common && !needs_section {
            if !is_zero(&runs) {
                return Err(Unwritable::NotZero(name()));
            }
            self.symbols.define(Sym::Entity(entity), symbol_type, Place::Common { align }, size.max(1));
        } else {
            let kind = SectionKind::of_global(data, global, &runs);
            let position = self.sections.add(entity, kind, align, Content::Data(runs))?;
            self.symbols.define(Sym::Entity(entity), symbol_type, Place::At(position), size);
        }
        Ok(())
    }

    /// Shields from `--gc-sections` each section in which a retained function, variable or alias lies.
    fn retain_sections(&mut self) {
        for entity in self.declarations.entities() {
            if self.declarations.entity(entity).linker_retained
                && let Some(position) = self.symbols.position_of(Sym::Entity(entity))
            {
                self.sections.retain(position.section);
            }
        }
    }

    /// Makes a symbol for everything that is referred to but not defined, and checks the references in data.
    fn declare_what_is_used(&mut self) -> Result<(), Unwritable> {
        for section in self.sections.all() {
            for piece in &section.pieces {
                require_symbols(&mut self.symbols, piece)?;
            }
        }
        for (index, section) in self.sections.all().iter().enumerate() {
            for piece in &section.pieces {
                let Content::Data(runs) = &piece.content else { continue };
                let name = || self.declarations.name(piece.entity).clone();
                for reference in references(runs) {
                    self.resolve(reference, index)
                        .map_err(|reason| Unwritable::Relocation(name(), reason))?;
                }
            }
        }
        Ok(())
    }

    /// How a reference in this section gets its value, or why it cannot get one.
    pub(super) fn resolve(&self, reference: &Reference, section: usize) -> Result<Resolution, &'static str> {
        let target = self.symbols.get(Sym::of_address(reference.target));
        if target.kind == elf::STT_TLS {
            return Err("a thread-local has no fixed address");
        }
        if !reference.size.is_power_of_two() {
            return Err("an address is cut to an odd size");
        }
        let Some(minus) = reference.minus else {
            let is_whole = reference.size == self.description.address_bytes;
            return if is_whole {
                Ok(Resolution::Absolute)
            } else {
                Err("an address is stored in too few bits")
            };
        };
        let origin = self.symbols.position_of(Sym::of_address(minus));
        // The linker may take another module's definition of a weak symbol, which lies elsewhere.
        let stays_put = target.binding() != elf::STB_WEAK || minus == reference.target;
        match (target.place.position(), origin) {
            (Some(to), Some(from)) if to.section == from.section && stays_put => {
                Ok(Resolution::Known { distance: to.offset.wrapping_sub(from.offset).cast_signed() })
            }
            (_, Some(from)) if from.section == section && reference.size == 4 => {
                Ok(Resolution::Relative { origin: from.offset })
            }
            (_, Some(from)) if from.section == section => {
                Err("a distance that the linker must compute does not have 32 bits")
            }
            _ => {
                Err("an address is subtracted that is neither in the other's section nor in this variable's")
            }
        }
    }

    /// Renames each internal entity that has the name of a library routine which the generated code calls. Without
    /// this, a `static` function called `memcpy` would receive the copies of structs.
    fn make_way_for_routines(&mut self) -> Result<(), Unwritable> {
        let implied = self.sections.functions().filter_map(|function| function.implied_routine);
        let mut routines: Vec<&str> = self.symbols.routines().chain(implied).collect();
        routines.sort_unstable();
        routines.dedup();
        for routine in routines {
            let Some(entity) = self.declarations.find(routine) else { continue };
            if self.declarations.entity(entity).linkage != Linkage::Internal {
                continue;
            }
            let inline = self.sections.functions().flat_map(|function| &function.code.inline_assembly);
            let mut assembly = inline.chain(&self.declarations.assembly);
            if assembly.any(|text| is_mentioned(routine.as_bytes(), text.as_bytes())) {
                return Err(Unwritable::AmbiguousInAssembly(routine.into()));
            }
            self.symbols.add_suffix(entity);
        }
        Ok(())
    }

    /// The name for the symbol that tells which file the local ones come from.
    pub(super) fn source_name(&self) -> Option<&'a [u8]> {
        self.declarations.source_name.as_ref().map(|name| name.as_bytes()).filter(|name| !name.contains(&0))
    }

    /// Checks that the format can express the name of every symbol, section and group.
    pub(super) fn check_names(&self, format: Format) -> Result<(), Unwritable> {
        let sections = self.sections.all();
        let visible = self.symbols.all().iter().filter(|symbol| !symbol.linkage.is_local());
        let symbol_names = visible.map(|symbol| &*symbol.name);
        let section_names = sections.iter().map(|section| &*section.name);
        let group_names = sections.iter().filter_map(|section| Some(section.group.as_ref()?.as_bytes()));
        for name in symbol_names.chain(section_names.clone()).chain(group_names) {
            if name.is_empty() || name.contains(&0) {
                return Err(Unwritable::Name(name.into()));
            }
        }
        if format != Format::Assembly {
            return Ok(());
        }
        // The assembler has a symbol for each section, and would take a symbol of the same name for that one.
        let always_made: [&[u8]; 3] = [b".text", b".data", b".bss"];
        let section_names: FxHashSet<&[u8]> = section_names.chain(always_made).collect();
        for symbol in self.symbols.all().iter().filter(|symbol| !symbol.is_private()) {
            let name = &*symbol.name;
            let names_section = section_names.contains(name)
                || self.sections.is_reserved(name)
                || name.starts_with(b".debug_");
            if names_section || !can_be_spelled(name) {
                return Err(Unwritable::NameInAssembly(name.into()));
            }
        }
        Ok(())
    }
}

/// Makes sure that there is a symbol for everything that the piece refers to.
fn require_symbols(symbols: &mut Symbols<'_>, piece: &Piece) -> Result<(), Unwritable> {
    match &piece.content {
        Content::Code(function) => {
            for relocation in &function.marks.relocations {
                symbols.require(relocation.symbol)?;
            }
            for entity in function.lsda.iter().flat_map(|lsda| lsda.references()) {
                symbols.require(Sym::Entity(entity))?;
            }
        }
        Content::Hook => symbols.require(Sym::Entity(piece.entity))?,
        Content::Data(runs) => {
            for reference in references(runs) {
                symbols.require(Sym::of_address(reference.target))?;
                if let Some(minus) = reference.minus {
                    symbols.require(Sym::of_address(minus))?;
                }
            }
        }
    }
    Ok(())
}
