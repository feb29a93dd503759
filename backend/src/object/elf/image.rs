//! A module as the bytes and relocations of each section.
//!
//! Where a target keeps a relocation's addend in the field that it patches, the choice of symbol for a relocation
//! shows in the section's bytes. [`Image::relocate`] therefore chooses as the GNU assembler does.

use firth_irgraph::{Entity, Name, Reference, Run};
use object::elf::{self, RelocationType, SectionFlags, SectionType};

use crate::object::lsda::{Field, Lsda, Point};
use crate::object::module::Resolution;
use crate::object::sections::{Content, Piece, Position};
use crate::object::symbols::SymbolData;
use crate::object::{
    FunctionBody, Marks, Module, Relocation, RelocationClass, Section, Sym, Unwritable, debug, eh_frame,
};

pub(crate) struct Image<'a> {
    pub(in crate::object) module: &'a Module<'a>,
    /// The module's sections, at the same positions, and then those that derive from them.
    pub(crate) sections: Vec<SectionImage>,
}

pub(crate) struct SectionImage {
    pub(super) name: Vec<u8>,
    pub(crate) group: Option<Name>,
    pub(super) kind: SectionType,
    pub(super) flags: SectionFlags,
    pub(super) align: u64,
    /// The section that it describes.
    pub(crate) link: Option<usize>,
    /// The size of a section of zeros, which has no bytes in the file.
    pub(super) zeros: u64,
    pub(crate) bytes: Vec<u8>,
    pub(super) relocations: Vec<Entry>,
    /// Where a section of code changes between instructions and data.
    pub(super) mapping: Vec<Mapping>,
}

/// A relocation as the file has it.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) offset: u32,
    pub(super) kind: RelocationType,
    pub(super) referent: Referent,
    /// It is zero unless the target has explicit addends.
    pub(super) addend: i64,
}

/// What a relocation names.
#[derive(Clone, Copy)]
pub(crate) enum Referent {
    /// The module's symbol with this index.
    Symbol(usize),
    /// The start of the image's section at this position.
    Section(usize),
    /// A function's [implied routine](FunctionBody::implied_routine).
    Routine(&'static str),
}

/// From this offset on, a section holds instructions or else data.
#[derive(Clone, Copy)]
pub(super) struct Mapping {
    pub(super) offset: u32,
    pub(super) is_code: bool,
}

impl<'a> Image<'a> {
    pub(super) fn new(module: &'a Module<'a>) -> Result<Self, Unwritable> {
        let sections = module.sections.all();
        let empty = |section: &Section| SectionImage {
            group: section.group.clone(),
            ..SectionImage::new(section.name.clone(), section.kind, section.flags, section.align)
        };
        let mut image = Self { module, sections: sections.iter().map(empty).collect() };
        for (index, section) in sections.iter().enumerate() {
            image.fill(index, section)?;
            module.target.add_unwind_sections(&mut image, index, section);
        }
        if module.description.dwarf.has_eh_frame {
            eh_frame::add_sections(&mut image);
        }
        debug::add_sections(&mut image);
        // Without this note, the linker would make the stack executable.
        image.sections.push(SectionImage::unloaded(".note.GNU-stack", elf::SHT_PROGBITS));
        module.target.add_attribute_sections(&mut image);
        Ok(image)
    }

    /// The entity's own symbol, for a relocation.
    pub(crate) fn referent(&self, entity: Entity) -> Referent {
        Referent::Symbol(self.module.symbols.index(Sym::Entity(entity)))
    }

    /// Appends a function's LSDA to a section that the target is building.
    pub(crate) fn push_lsda(&self, section: &mut SectionImage, lsda: &Lsda, marks: &Marks) {
        let offset_of = |point| match point {
            Point::Start => 0,
            Point::At(label) => marks.labels[&label],
            Point::End => marks.size as u32,
        };
        for &field in &lsda.fields {
            match field {
                Field::Byte(byte) => section.bytes.push(byte),
                Field::Distance(from, to) => section.push_u32(offset_of(to) - offset_of(from)),
                Field::ShortDistance(from, to) => {
                    let distance =
                        u16::try_from(offset_of(to) - offset_of(from)).expect("the function is short");
                    section.bytes.extend(distance.to_le_bytes());
                }
                Field::Type(ty) => {
                    if let Some(ty) = ty {
                        section.relocate_next(self.module.description.type_info.kind, self.referent(ty));
                    }
                    section.push_u32(0);
                }
            }
        }
    }

    /// Records a relocation of a field that the section already has. Returns `None` if the addend belongs in the
    /// field and does not fit.
    pub(in crate::object) fn add_relocation(
        &mut self,
        field: Position,
        kind: RelocationType,
        referent: Referent,
        mut addend: i64,
    ) -> Option<()> {
        if !self.module.description.explicit_addends {
            self.add_to_field(field, kind, std::mem::take(&mut addend))?;
        }
        let entry = Entry { offset: field.offset as u32, kind, referent, addend };
        self.sections[field.section].relocations.push(entry);
        Some(())
    }

    fn add_to_field(&mut self, field: Position, kind: RelocationType, amount: i64) -> Option<()> {
        let bytes = &mut self.sections[field.section].bytes[field.offset as usize..];
        self.module.target.add_to_field(kind, bytes, amount)
    }

    fn fill(&mut self, index: usize, section: &Section) -> Result<(), Unwritable> {
        if section.kind == elf::SHT_NOBITS {
            self.sections[index].zeros = section.size;
            return Ok(());
        }
        self.sections[index].bytes.reserve(section.size as usize);
        for piece in &section.pieces {
            self.sections[index].bytes.resize(piece.offset as usize, 0);
            self.piece(index, piece).ok_or_else(|| Unwritable::TooLarge(section.name.as_slice().into()))?;
        }
        if section.has(elf::SHF_EXECINSTR) {
            self.sections[index].bytes.resize(section.size.next_multiple_of(section.align) as usize, 0);
        }
        Ok(())
    }

    /// Appends a piece, unless a call in it is out of reach.
    fn piece(&mut self, index: usize, piece: &Piece) -> Option<()> {
        let start = piece.offset as u32;
        self.sections[index].map(start, matches!(piece.content, Content::Code(_)));
        match &piece.content {
            Content::Hook => {
                let description = self.module.description;
                self.sections[index].push_zeros(description.address_bytes.into());
                let symbol = Sym::Entity(piece.entity);
                self.relocate(
                    index,
                    Relocation { offset: start, kind: description.absolute, symbol, addend: 0 },
                )
            }
            Content::Data(runs) => runs.iter().try_for_each(|run| self.run(index, run)),
            Content::Code(function) => self.function(index, start, function),
        }
    }

    fn function(&mut self, index: usize, start: u32, function: &FunctionBody) -> Option<()> {
        let section = &mut self.sections[index];
        section.bytes.extend_from_slice(&function.code.bytes);
        for &(from, to) in &function.marks.pools {
            section.map(start + from, false);
            if u64::from(to) < function.marks.size {
                section.map(start + to, true);
            }
        }
        for &relocation in &function.marks.relocations {
            self.relocate(index, Relocation { offset: start + relocation.offset, ..relocation })?;
        }
        Some(())
    }

    fn run(&mut self, index: usize, run: &Run) -> Option<()> {
        match run {
            Run::Bytes(bytes) => self.sections[index].bytes.extend_from_slice(bytes),
            Run::Zeros(count) => self.sections[index].push_zeros(*count as usize),
            Run::Reference(reference) => return self.reference(index, reference),
        }
        Some(())
    }

    fn reference(&mut self, index: usize, reference: &Reference) -> Option<()> {
        let description = self.module.description;
        let section = &mut self.sections[index];
        let here = section.bytes.len() as u64;
        let size = usize::from(reference.size);
        let (kind, bias) = match self.module.resolve(reference, index).expect("the module was checked") {
            Resolution::Known { distance } => {
                section
                    .bytes
                    .extend_from_slice(&distance.wrapping_add(reference.addend).to_le_bytes()[..size]);
                return Some(());
            }
            Resolution::Absolute => (description.absolute, 0),
            // The relocation measures from the field, and the reference from its origin.
            Resolution::Relative { origin } => {
                (description.distance_32.kind, here.wrapping_sub(origin).cast_signed())
            }
        };
        section.push_zeros(size);
        let symbol = Sym::of_address(reference.target);
        let addend = reference.addend.wrapping_add(bias);
        self.relocate(index, Relocation { offset: here as u32, kind, symbol, addend })
    }

    /// Makes a field of a section refer to a symbol, unless it is a call that cannot reach.
    ///
    /// A distance within the section is filled in at once, if the linker cannot choose another definition. Most
    /// other references to local symbols name the symbol's section, with its offset in the addend.
    fn relocate(&mut self, section: usize, relocation: Relocation) -> Option<()> {
        let Relocation { offset, kind, symbol, addend } = relocation;
        let field = Position { section, offset: offset.into() };
        let index = self.module.symbols.index(symbol);
        let symbol = &self.module.symbols.all()[index];
        let class = self.module.target.classify(kind);
        if let Some(home) = symbol.place.position() {
            let value = addend.wrapping_add_unsigned(home.offset);
            if home.section == section && is_bound_here(symbol, class) {
                return self.add_to_field(field, kind, value.wrapping_sub(offset.into()));
            }
            let is_offset = addend != 0 || class == RelocationClass::Distance;
            if class != RelocationClass::Symbolic && !self.must_be_named(symbol, home, section, is_offset) {
                return self.add_relocation(field, kind, Referent::Section(home.section), value);
            }
        }
        self.add_relocation(field, kind, Referent::Symbol(index), addend)
    }

    /// Whether a relocation in the section `user` needs the symbol itself, and its section will not do.
    fn must_be_named(&self, symbol: &SymbolData<'_>, home: Position, user: usize, is_offset: bool) -> bool {
        let section = &self.module.sections.all()[home.section];
        // The linker moves each merged string, so it must know which is meant when the sum points elsewhere.
        let points_off_merged_string = section.has(elf::SHF_MERGE) && is_offset;
        let crosses_into_group = section.group.is_some() && home.section != user && !symbol.is_private();
        symbol.binding() != elf::STB_LOCAL
            || matches!(symbol.kind, elf::STT_TLS | elf::STT_FUNC)
            || points_off_merged_string
            || crosses_into_group
    }
}

/// Whether a reference from the symbol's own section is certain to mean this definition.
fn is_bound_here(symbol: &SymbolData<'_>, class: RelocationClass) -> bool {
    match class {
        RelocationClass::Call => symbol.binding() == elf::STB_LOCAL,
        RelocationClass::Distance => symbol.binding() != elf::STB_WEAK,
        RelocationClass::Absolute | RelocationClass::Symbolic => false,
    }
}

impl SectionImage {
    pub(crate) fn new(name: Vec<u8>, kind: SectionType, flags: SectionFlags, align: u64) -> Self {
        let (bytes, relocations, mapping) = Default::default();
        Self { name, group: None, kind, flags, align, link: None, zeros: 0, bytes, relocations, mapping }
    }

    /// An empty section that is no part of the running program.
    pub(crate) fn unloaded(name: &str, kind: SectionType) -> Self {
        Self::new(name.into(), kind, SectionFlags::default(), 1)
    }

    pub(crate) fn push_u32(&mut self, value: u32) {
        self.bytes.extend(value.to_le_bytes());
    }

    /// Records a relocation of the field that is appended next, without an explicit addend.
    pub(crate) fn relocate_next(&mut self, kind: RelocationType, referent: Referent) {
        self.relocate_at(self.bytes.len() as u32, kind, referent);
    }

    /// Records a relocation without an explicit addend.
    pub(crate) fn relocate_at(&mut self, offset: u32, kind: RelocationType, referent: Referent) {
        self.relocations.push(Entry { offset, kind, referent, addend: 0 });
    }

    fn push_zeros(&mut self, count: usize) {
        self.bytes.resize(self.bytes.len() + count, 0);
    }

    /// Notes whether instructions or data start at the offset. Sections without instructions need no note.
    fn map(&mut self, offset: u32, is_code: bool) {
        let changes = self.mapping.last().is_none_or(|last| last.is_code != is_code);
        if changes && self.flags.contains(elf::SHF_EXECINSTR) {
            self.mapping.push(Mapping { offset, is_code });
        }
    }
}
