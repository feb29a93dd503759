//! Which section each function and variable goes to, and where in it.
//!
//! An entity that names a section goes there. One that the linker must be able to keep or drop by itself gets a
//! section of its own, such as `.text.main`: a member of a comdat group, a retained one, and any under
//! function sections or data sections. The rest share the usual section of their [`SectionKind`].

use firth_irgraph::{Declarations, Entity, Name, Run};
use object::elf::{self, SectionFlags, SectionType};
use rustc_hash::FxHashMap;

use super::names::symbol_name;
use super::section_kind::{SectionKind, conflict, has_stem, is_zero};
use super::{ElfDescription, FileOptions, FunctionBody, Sym, Unwritable};

/// The sections that the writer or the assembler fills, whatever the target.
const RESERVED_NAMES: [&str; 12] = [
    ".group",
    ".note.GNU-stack",
    ".shstrtab",
    ".strtab",
    ".symtab",
    ".symtab_shndx",
    ".debug_abbrev",
    ".debug_frame",
    ".debug_info",
    ".debug_line",
    ".debug_ranges",
    ".debug_str",
];

pub(crate) struct Section {
    pub(crate) name: Vec<u8>,
    pub(crate) group: Option<Name>,
    /// Tells it from an earlier section of the same name and group, if there is one.
    pub(super) unique: Option<usize>,
    pub(super) kind: SectionType,
    pub(super) flags: SectionFlags,
    pub(super) align: u64,
    pub(super) size: u64,
    pub(super) pieces: Vec<Piece>,
}

/// What one entity takes of a section.
pub(super) struct Piece {
    pub(super) entity: Entity,
    pub(super) offset: u64,
    pub(super) align: u64,
    pub(super) content: Content,
}

pub(super) enum Content {
    Code(Box<FunctionBody>),
    Data(Vec<Run>),
    /// The entity's address, in an array of constructors or destructors.
    Hook,
}

/// A place in a section.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Position {
    pub(super) section: usize,
    pub(super) offset: u64,
}

/// The sections, in the order of their first use.
pub(super) struct Sections<'a> {
    declarations: &'a Declarations,
    description: &'static ElfDescription,
    options: FileOptions,
    sections: Vec<Section>,
    /// The latest section of each name and group.
    by_name: FxHashMap<(Vec<u8>, Option<Name>), usize>,
    /// The section that took the latest hook of each array.
    last_of_array: FxHashMap<String, usize>,
    /// How many sections of ordinary code are full, and the size of the one that is not.
    full_text: usize,
    text_size: u64,
}

impl<'a> Sections<'a> {
    pub(super) fn new(
        declarations: &'a Declarations,
        description: &'static ElfDescription,
        options: FileOptions,
    ) -> Self {
        let (sections, by_name, last_of_array) = Default::default();
        Self {
            declarations,
            description,
            options,
            sections,
            by_name,
            last_of_array,
            full_text: 0,
            text_size: 0,
        }
    }

    pub(super) fn all(&self) -> &[Section] {
        &self.sections
    }

    pub(super) fn functions(&self) -> impl Iterator<Item = &FunctionBody> {
        self.sections.iter().flat_map(Section::functions).map(|(_, function)| function)
    }

    /// Places a function or variable.
    pub(super) fn add(
        &mut self,
        entity: Entity,
        kind: SectionKind,
        align: u64,
        content: Content,
    ) -> Result<Position, Unwritable> {
        let data = self.declarations.entity(entity);
        let size = self.size_of(&content);
        let (name, section_type) = match &data.section {
            Some(name) if name.as_bytes().starts_with(b".note") => (name.as_bytes().to_vec(), elf::SHT_NOTE),
            // Zeros take room in the file here, since another module may put more than zeros in the section.
            Some(name) => (name.as_bytes().to_vec(), elf::SHT_PROGBITS),
            None => (self.choose_name(entity, kind, align, size), kind.section_type()),
        };
        let is_reserved = self.is_reserved(&name);
        let index = self.find_or_open(name, data.comdat.clone(), section_type, kind.flags());
        let section = &mut self.sections[index];

        let entity_name = || self.declarations.name(entity).clone();
        if section.kind == elf::SHT_NOBITS && !matches!(&content, Content::Data(runs) if is_zero(runs)) {
            return Err(Unwritable::NotZero(entity_name()));
        }
        let reason = match is_reserved {
            true => Some("the compiler fills that section itself"),
            false => conflict(kind.flags(), section.flags),
        };
        if let Some(reason) = reason {
            let section = section.name.as_slice().into();
            return Err(Unwritable::SectionConflict { entity: entity_name(), section, reason });
        }
        section.gain_flags(kind.flags());
        let offset = section.append(entity, align, size, content)?;
        Ok(Position { section: index, offset })
    }

    /// Adds a function's address to an array of constructors or destructors.
    ///
    /// The linker joins the sections of an array in the order of the file. So a hook goes to the last section of its
    /// array, or else to a new one, and never back to an earlier one.
    pub(super) fn add_hook(
        &mut self,
        array: &str,
        group: Option<Name>,
        function: Entity,
    ) -> Result<(), Unwritable> {
        let index = match self.last_of_array.get(array) {
            Some(&last) if self.sections[last].group == group => last,
            Some(_) => self.open(array.into(), group, elf::SHT_PROGBITS, elf::SHF_ALLOC),
            None => self.find_or_open(array.into(), group, elf::SHT_PROGBITS, elf::SHF_ALLOC),
        };
        self.last_of_array.insert(array.into(), index);
        let size = self.size_of(&Content::Hook);
        self.sections[index].append(function, size, size, Content::Hook)?;
        Ok(())
    }

    /// Makes the linker keep a section even if nothing refers to it.
    pub(super) fn retain(&mut self, section: usize) {
        self.sections[section].flags |= elf::SHF_GNU_RETAIN;
    }

    /// Whether a section of this name may be in the file without holding any of the program's entities.
    pub(super) fn is_reserved(&self, name: &[u8]) -> bool {
        RESERVED_NAMES.iter().any(|reserved| name == reserved.as_bytes())
            || has_stem(name, ".rel")
            || has_stem(name, ".rela")
            || self.description.reserved_sections.iter().any(|prefix| name.starts_with(prefix.as_bytes()))
    }

    fn size_of(&self, content: &Content) -> u64 {
        match content {
            Content::Code(function) => function.marks.size,
            Content::Data(runs) => runs.iter().map(Run::size).sum(),
            Content::Hook => self.description.address_bytes.into(),
        }
    }

    /// The section for an entity that names none.
    fn choose_name(&mut self, entity: Entity, kind: SectionKind, align: u64, size: u64) -> Vec<u8> {
        let data = self.declarations.entity(entity);
        let is_asked_apart = match kind {
            SectionKind::Code => self.options.function_sections,
            _ => self.options.data_sections,
        };
        match kind {
            SectionKind::Strings => format!("{}.{align}", kind.usual_name()).into(),
            _ if is_asked_apart || data.comdat.is_some() || data.linker_retained => {
                self.own_name(entity, kind)
            }
            SectionKind::Code => self.text_with_room(size + align).into(),
            _ => kind.usual_name().into(),
        }
    }

    /// The name of a section that holds one entity alone.
    fn own_name(&self, entity: Entity, kind: SectionKind) -> Vec<u8> {
        let usual = kind.usual_name().as_bytes();
        let symbol = symbol_name(self.declarations, Sym::Entity(entity));
        let name = [usual, b".", &symbol].concat();
        // The linker would make a variable that is called `rel.ro` read-only, by the name of its section.
        if kind == SectionKind::Data && has_stem(&name, SectionKind::Relocated.usual_name()) {
            return [usual, b"._", &symbol].concat();
        }
        name
    }

    /// The section of ordinary code that has room for so many more bytes.
    fn text_with_room(&mut self, bytes: u64) -> String {
        if self.text_size > 0 && self.text_size + bytes > self.description.max_text_bytes {
            self.full_text += 1;
            self.text_size = 0;
        }
        self.text_size += bytes;
        if self.full_text == 0 { ".text".into() } else { format!(".text.part{}", self.full_text) }
    }

    fn find_or_open(
        &mut self,
        name: Vec<u8>,
        group: Option<Name>,
        kind: SectionType,
        flags: SectionFlags,
    ) -> usize {
        let key = (name, group);
        match self.by_name.get(&key) {
            Some(&index) => index,
            None => self.open(key.0, key.1, kind, flags),
        }
    }

    /// Adds an empty section. A well-known name overrules the type, and has flags of its own.
    fn open(&mut self, name: Vec<u8>, group: Option<Name>, kind: SectionType, flags: SectionFlags) -> usize {
        let (kind, flags) = match SectionKind::of_name(&name) {
            Some(implied) => (implied.section_type(), implied.flags()),
            None => (kind, flags),
        };
        let index = self.sections.len();
        let namesake = self.by_name.insert((name.clone(), group.clone()), index);
        let unique = namesake.map(|_| index);
        self.sections.push(Section {
            name,
            group,
            unique,
            kind,
            flags,
            align: 1,
            size: 0,
            pieces: Vec::new(),
        });
        index
    }
}

impl Section {
    /// Its functions, each with its offset.
    pub(crate) fn functions(&self) -> impl Iterator<Item = (u64, &FunctionBody)> {
        self.pieces.iter().filter_map(|piece| match &piece.content {
            Content::Code(function) => Some((piece.offset, &**function)),
            _ => None,
        })
    }

    pub(super) fn has(&self, flag: SectionFlags) -> bool {
        self.flags.contains(flag)
    }

    /// Takes on the flags of a piece that is about to be added. The linker may merge the content of a section only
    /// if every piece allows it.
    fn gain_flags(&mut self, flags: SectionFlags) {
        let stays_mergeable =
            flags.contains(elf::SHF_MERGE) && (self.pieces.is_empty() || self.has(elf::SHF_MERGE));
        self.flags |= flags;
        if !stays_mergeable {
            self.flags.0 &= !(elf::SHF_MERGE | elf::SHF_STRINGS).0;
        }
    }

    /// Adds a piece, and returns its offset.
    fn append(&mut self, entity: Entity, align: u64, size: u64, content: Content) -> Result<u64, Unwritable> {
        let offset = self.size.next_multiple_of(align);
        self.size = offset + size;
        self.align = self.align.max(align);
        if self.size > u32::MAX.into() {
            return Err(Unwritable::TooLarge(self.name.as_slice().into()));
        }
        self.pieces.push(Piece { entity, offset, align, content });
        Ok(offset)
    }
}
