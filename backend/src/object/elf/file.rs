//! An image as a relocatable ELF file.
//!
//! This uses the `object` crate's low-level writer, since an unwinding index needs a link to its code. The writer
//! goes through the file twice in the same order, first to reserve and then to write: groups, each section
//! followed by its relocations, and the tables of symbols and names.

use object::write::StringId;
use object::write::elf::{FileHeader, Rel, SectionHeader, SectionIndex, Sym, SymbolIndex, Writer};
use object::{Endianness, elf};
use rustc_hash::FxHashMap;

use super::image::{Image, SectionImage};
use super::symbol_table::SymbolTable;
use crate::object::ElfDescription;

const WRITES_TO_MEMORY: &str = "names are checked, and memory takes any bytes";
/// An object is not loaded as it is, so a section's own alignment need not hold in the file.
const FILE_ALIGN: u64 = 4;

pub(super) fn write(image: &Image<'_>) -> Vec<u8> {
    let description = image.module.description;
    let relocation_name = |section: &SectionImage| [relocation_prefix(description), &section.name].concat();
    let relocation_names: Vec<Vec<u8>> = image.sections.iter().map(relocation_name).collect();
    let mut out = Vec::new();
    let mut writer = Writer::new(Endianness::Little, description.address_bytes == 8, &mut out);
    writer.reserve_file_header();
    let file = File::number_sections(&mut writer, image);
    let reserved = file.reserve(&mut writer, &relocation_names);
    writer.write_file_header(&header(image)).expect(WRITES_TO_MEMORY);
    file.write_contents(&mut writer, &reserved);
    file.write_section_headers(&mut writer, &reserved);
    drop(writer);
    out
}

fn relocation_prefix(description: &ElfDescription) -> &'static [u8] {
    if description.explicit_addends { b".rela" } else { b".rel" }
}

/// An image whose sections and symbols have their numbers.
struct File<'a> {
    description: &'static ElfDescription,
    sections: &'a [SectionImage],
    indices: Vec<WithRelocations<SectionIndex>>,
    groups: Vec<Group<'a>>,
    symbols: SymbolTable<'a>,
}

/// Something that a section has, and that its relocations, if it has any, have too.
#[derive(Clone, Copy)]
struct WithRelocations<T> {
    own: T,
    relocations: Option<T>,
}

/// Where a section's name and its content lie.
#[derive(Clone, Copy)]
struct Extent {
    /// For a section with relocations it is their name, which ends with the section's. That halves the names that the
    /// writer sorts to find such endings.
    name: StringId,
    offset: u64,
}

/// What the first trip through the file leaves for the second.
struct Reserved {
    groups: Vec<u64>,
    group_name: StringId,
    sections: Vec<WithRelocations<Extent>>,
    symbol_names: Vec<Option<StringId>>,
    symbol_table: SectionIndex,
}

impl<'a> File<'a> {
    fn number_sections(writer: &mut Writer<'_>, image: &'a Image<'_>) -> Self {
        writer.reserve_null_section_index();
        let mut groups = groups(image);
        groups.iter_mut().for_each(|group| group.index = writer.reserve_section_index());
        let number = |section: &SectionImage| WithRelocations {
            own: writer.reserve_section_index(),
            relocations: (!section.relocations.is_empty()).then(|| writer.reserve_section_index()),
        };
        let indices: Vec<_> = image.sections.iter().map(number).collect();
        let symbols = SymbolTable::new(image, &groups, |section| indices[section].own);
        Self { description: image.module.description, sections: &image.sections, indices, groups, symbols }
    }

    fn members(&self, group: &Group<'_>) -> impl Iterator<Item = SectionIndex> {
        let indices = group.sections.iter().map(|&section| self.indices[section]);
        indices.flat_map(|index| std::iter::once(index.own).chain(index.relocations))
    }

    fn reserve(&self, writer: &mut Writer<'a>, relocation_names: &'a [Vec<u8>]) -> Reserved {
        let groups =
            self.groups.iter().map(|group| writer.reserve_comdat(self.members(group).count())).collect();
        let named = self.sections.iter().zip(relocation_names);
        let sections =
            named.map(|(section, name)| reserve_section(writer, self.description, section, name)).collect();
        let group_name = writer.add_section_name(b".group");
        writer.reserve_null_symbol_index();
        let mut symbol_names = Vec::new();
        for (name, symbol) in &self.symbols.entries {
            writer.reserve_symbol_index(symbol.section.map(SectionIndex));
            symbol_names.push((!name.is_empty()).then(|| writer.add_string(name)));
        }
        Reserved { groups, group_name, sections, symbol_names, symbol_table: reserve_tables(writer) }
    }

    fn write_contents(&self, writer: &mut Writer<'_>, reserved: &Reserved) {
        for group in &self.groups {
            writer.write_comdat_header();
            self.members(group).for_each(|member| writer.write_comdat_entry(member));
        }
        for section in self.sections {
            write_content(writer, self.description, section, &self.symbols);
        }
        writer.write_null_symbol();
        for ((_, symbol), &name) in self.symbols.entries.iter().zip(&reserved.symbol_names) {
            writer.write_symbol(&Sym { st_name: writer.string_offset(name), ..symbol.clone() });
        }
        writer.write_symtab_shndx();
        writer.write_strtab();
        writer.write_shstrtab();
    }

    fn write_section_headers(&self, writer: &mut Writer<'_>, reserved: &Reserved) {
        let &Reserved { group_name, symbol_table, .. } = reserved;
        writer.write_null_section_header();
        for (group, &offset) in self.groups.iter().zip(&reserved.groups) {
            let signature = SymbolIndex(self.symbols.by_name[group.name]);
            let count = self.members(group).count();
            writer.write_comdat_section_header(group_name, symbol_table, signature, offset, count);
        }
        for ((section, extents), index) in self.sections.iter().zip(&reserved.sections).zip(&self.indices) {
            let mut name = writer.section_name_offset(Some(extents.own.name));
            if extents.relocations.is_some() {
                name += relocation_prefix(self.description).len() as u32;
            }
            let link = section.link.map_or(0, |link| self.indices[link].own.0);
            writer.write_section_header(&section_header(
                self.description,
                section,
                name,
                extents.own.offset,
                link,
            ));
            if let Some(Extent { name, offset }) = extents.relocations {
                let name = writer.section_name_offset(Some(name));
                let header = relocations_header(self.description, section, name, offset);
                writer.write_section_header(&SectionHeader {
                    sh_link: symbol_table.0,
                    sh_info: index.own.0,
                    ..header
                });
            }
        }
        writer.write_symtab_section_header(self.symbols.locals);
        writer.write_symtab_shndx_section_header();
        writer.write_strtab_section_header();
        writer.write_shstrtab_section_header();
    }
}

fn reserve_section<'a>(
    writer: &mut Writer<'a>,
    description: &ElfDescription,
    section: &'a SectionImage,
    relocation_name: &'a [u8],
) -> WithRelocations<Extent> {
    let count = section.relocations.len();
    let name = writer.add_section_name(if count == 0 { &section.name } else { relocation_name });
    let own = Extent { name, offset: writer.reserve(section.bytes.len() as u64, FILE_ALIGN) };
    let relocations = (count > 0)
        .then(|| Extent { name, offset: writer.reserve_relocations(count, description.explicit_addends) });
    WithRelocations { own, relocations }
}

fn header(image: &Image<'_>) -> FileHeader {
    // The flag is in the range that each system defines for itself, so the linker heeds it only in a file for GNU.
    let retains = image.sections.iter().any(|section| section.flags.contains(elf::SHF_GNU_RETAIN));
    FileHeader {
        os_abi: if retains { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE },
        abi_version: 0,
        e_type: elf::ET_REL,
        e_machine: image.module.description.machine,
        e_entry: 0,
        e_flags: image.module.description.flags,
    }
}

/// Reserves what follows the sections' content, and returns the symbol table's index.
fn reserve_tables(writer: &mut Writer<'_>) -> SectionIndex {
    let symbol_table = writer.reserve_symtab_section_index();
    writer.reserve_symtab();
    if writer.symtab_shndx_needed() {
        writer.reserve_symtab_shndx_section_index();
    }
    writer.reserve_symtab_shndx();
    writer.reserve_strtab_section_index();
    writer.reserve_strtab().expect(WRITES_TO_MEMORY);
    writer.reserve_shstrtab_section_index();
    writer.reserve_shstrtab().expect(WRITES_TO_MEMORY);
    writer.reserve_section_headers();
    symbol_table
}

fn write_content(
    writer: &mut Writer<'_>,
    description: &ElfDescription,
    section: &SectionImage,
    symbols: &SymbolTable<'_>,
) {
    writer.write_align(FILE_ALIGN);
    writer.write(&section.bytes);
    if !section.relocations.is_empty() {
        writer.write_align_relocation();
    }
    for entry in &section.relocations {
        let r_sym = symbols.index(entry.referent);
        let relocation =
            Rel { r_offset: entry.offset.into(), r_sym, r_type: entry.kind, r_addend: entry.addend };
        writer.write_relocation(description.explicit_addends, &relocation);
    }
}

fn group_flag(section: &SectionImage) -> elf::SectionFlags {
    if section.group.is_some() { elf::SHF_GROUP } else { elf::SectionFlags::default() }
}

fn section_header(
    description: &ElfDescription,
    section: &SectionImage,
    sh_name: u32,
    sh_offset: u64,
    sh_link: u32,
) -> SectionHeader {
    SectionHeader {
        sh_name,
        sh_type: section.kind,
        sh_flags: section.flags | group_flag(section),
        sh_offset,
        sh_size: section.zeros + section.bytes.len() as u64,
        sh_link,
        sh_addralign: section.align,
        sh_entsize: match section.kind {
            elf::SHT_PREINIT_ARRAY | elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY => {
                description.address_bytes.into()
            }
            _ => section.flags.contains(elf::SHF_MERGE).into(),
        },
        ..SectionHeader::default()
    }
}

fn relocations_header(
    description: &ElfDescription,
    section: &SectionImage,
    sh_name: u32,
    sh_offset: u64,
) -> SectionHeader {
    // An entry has an offset, a word for its symbol and its kind, and perhaps an addend.
    let (sh_type, fields) = if description.explicit_addends { (elf::SHT_RELA, 3) } else { (elf::SHT_REL, 2) };
    let field_bytes = u64::from(description.address_bytes);
    SectionHeader {
        sh_name,
        sh_type,
        sh_flags: elf::SHF_INFO_LINK | group_flag(section),
        sh_offset,
        sh_size: fields * field_bytes * section.relocations.len() as u64,
        sh_addralign: field_bytes,
        sh_entsize: fields * field_bytes,
        ..SectionHeader::default()
    }
}

/// A comdat group.
pub(super) struct Group<'a> {
    pub(super) name: &'a [u8],
    pub(super) index: SectionIndex,
    sections: Vec<usize>,
}

fn groups<'a>(image: &'a Image<'_>) -> Vec<Group<'a>> {
    let (mut groups, mut by_name) = (Vec::new(), FxHashMap::default());
    for (position, section) in image.sections.iter().enumerate() {
        let Some(name) = &section.group else { continue };
        let group = *by_name.entry(name).or_insert_with(|| {
            groups.push(Group { name: name.as_bytes(), index: SectionIndex(0), sections: Vec::new() });
            groups.len() - 1
        });
        groups[group].sections.push(position);
    }
    groups
}
