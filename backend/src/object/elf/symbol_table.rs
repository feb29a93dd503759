//! An object's symbol table: the module's symbols, and those that only ELF needs.

use firth_irgraph::Visibility;
use object::elf;
use object::write::elf::{SectionIndex, Sym};
use rustc_hash::{FxHashMap, FxHashSet};

use super::file::Group;
use super::image::{Image, Referent};
use crate::object::symbols::{Place, SymbolData};

/// ELF's symbol table, without its null entry. The local symbols come first.
#[derive(Default)]
pub(super) struct SymbolTable<'a> {
    pub(super) entries: Vec<(&'a [u8], Sym)>,
    /// The index of the first symbol that is not local.
    pub(super) locals: u32,
    of_section: Vec<u32>,
    of_symbol: Vec<u32>,
    /// For finding groups' signatures and implied routines.
    pub(super) by_name: FxHashMap<&'a [u8], u32>,
}

impl<'a> SymbolTable<'a> {
    pub(super) fn new(
        image: &'a Image<'_>,
        groups: &[Group<'a>],
        index_of: impl Fn(usize) -> SectionIndex,
    ) -> Self {
        let symbols = image.module.symbols.all();
        let mut table = Self { of_symbol: vec![0; symbols.len()], ..Self::default() };
        let mut needed = vec![false; symbols.len()];
        let mut routines = Vec::new();
        for entry in image.sections.iter().flat_map(|section| &section.relocations) {
            match entry.referent {
                Referent::Symbol(position) => needed[position] = true,
                Referent::Routine(name) if !routines.contains(&name) => routines.push(name),
                _ => {}
            }
        }
        let is_listed =
            |&(position, symbol): &(usize, &SymbolData<'_>)| needed[position] || !symbol.is_private();
        let (locals, globals): (Vec<_>, Vec<_>) =
            symbols.iter().enumerate().filter(is_listed).partition(|(_, symbol)| symbol.linkage.is_local());

        table.add_file_and_sections(image, &index_of);
        let names: FxHashSet<&[u8]> =
            locals.iter().chain(&globals).map(|(_, symbol)| &*symbol.name).collect();
        for group in groups.iter().filter(|group| !names.contains(group.name)) {
            table.add_named(group.name, local(elf::STT_NOTYPE, group.index, 0));
        }
        table.locals = (table.entries.len() + locals.len() + 1) as u32;
        for (position, symbol) in locals.into_iter().chain(globals) {
            table.of_symbol[position] = table.add_named(&symbol.name, entry(symbol, &index_of));
        }
        for name in routines.into_iter().map(str::as_bytes).filter(|name| !names.contains(name)) {
            table.add_named(name, undefined(elf::STB_GLOBAL, elf::STT_NOTYPE));
        }
        table
    }

    fn add_file_and_sections(&mut self, image: &'a Image<'_>, index_of: impl Fn(usize) -> SectionIndex) {
        if let Some(name) = image.module.source_name() {
            self.add(name, Sym { st_shndx: elf::SHN_ABS, ..undefined(elf::STB_LOCAL, elf::STT_FILE) });
        }
        for (position, section) in image.sections.iter().enumerate() {
            let symbol = self.add(b"", local(elf::STT_SECTION, index_of(position), 0));
            self.of_section.push(symbol);
            let Some(names) = image.module.description.mapping_symbols else { continue };
            for mapping in &section.mapping {
                let name = if mapping.is_code { names.code } else { names.data };
                self.add(name.as_bytes(), local(elf::STT_NOTYPE, index_of(position), mapping.offset));
            }
        }
    }

    fn add(&mut self, name: &'a [u8], symbol: Sym) -> u32 {
        self.entries.push((name, symbol));
        self.entries.len() as u32
    }

    fn add_named(&mut self, name: &'a [u8], symbol: Sym) -> u32 {
        let index = self.add(name, symbol);
        self.by_name.insert(name, index);
        index
    }

    pub(super) fn index(&self, referent: Referent) -> u32 {
        match referent {
            Referent::Symbol(position) => self.of_symbol[position],
            Referent::Section(position) => self.of_section[position],
            Referent::Routine(name) => self.by_name[name.as_bytes()],
        }
    }
}

fn undefined(binding: elf::SymbolBind, kind: elf::SymbolType) -> Sym {
    let (st_info, st_other) = (elf::SymbolInfo::new(binding, kind), elf::SymbolOther::default());
    Sym { section: None, st_name: 0, st_info, st_other, st_shndx: elf::SHN_UNDEF, st_value: 0, st_size: 0 }
}

fn local(kind: elf::SymbolType, section: SectionIndex, offset: u32) -> Sym {
    Sym { section: Some(section.0), st_value: offset.into(), ..undefined(elf::STB_LOCAL, kind) }
}

fn entry(symbol: &SymbolData<'_>, index_of: impl Fn(usize) -> SectionIndex) -> Sym {
    let (section, st_shndx, st_value) = match symbol.place {
        Place::Undefined => (None, elf::SHN_UNDEF, 0),
        Place::Common { align } => (None, elf::SHN_COMMON, align),
        Place::At(position) => (Some(index_of(position.section).0), elf::SHN_UNDEF, position.offset),
    };
    let st_other = elf::SymbolOther::default().with_visibility(match symbol.visibility {
        Visibility::Default => elf::STV_DEFAULT,
        Visibility::Hidden => elf::STV_HIDDEN,
        Visibility::Protected => elf::STV_PROTECTED,
    });
    let st_info = elf::SymbolInfo::new(symbol.binding(), symbol.kind);
    Sym { section, st_name: 0, st_info, st_other, st_shndx, st_value, st_size: symbol.size }
}
