//! Looking into object files.

use std::collections::BTreeMap;
use std::path::Path;

use object::read::elf::{ElfFile, FileHeader, SectionHeader};
use object::{LittleEndian, elf};

use crate::{Result, Toolchain, output};

impl Toolchain {
    /// The lines of a hexadecimal dump of each section that holds code, by name.
    pub fn code_sections(self, object: &Path) -> Result<BTreeMap<String, Vec<String>>> {
        let headers = output(self.gnu("objdump").args(["--section-headers", "--wide"]).arg(object))?;
        let is_code = |line: &&str| line.split([' ', ',']).any(|flag| flag == "CODE");
        let names: Vec<&str> =
            headers.lines().filter(is_code).filter_map(|line| line.split_whitespace().nth(1)).collect();
        // An empty section has no dump.
        let dump = output(self.gnu("objdump").arg("--full-contents").arg(object))?;
        let sections = dump.split("\nContents of section ").filter_map(|section| section.split_once(":\n"));
        let code = sections.filter(|(name, _)| names.contains(name));
        Ok(code.map(|(name, lines)| (name.into(), lines.lines().map(String::from).collect())).collect())
    }
}

/// The bytes of code, constants and initialised data in a little-endian ELF object, if it is one.
pub fn code_bytes(object: &[u8]) -> Option<u64> {
    loaded_bytes::<elf::FileHeader32<LittleEndian>>(object)
        .or_else(|| loaded_bytes::<elf::FileHeader64<LittleEndian>>(object))
}

fn loaded_bytes<Header: FileHeader<Endian = LittleEndian>>(object: &[u8]) -> Option<u64> {
    let file = ElfFile::<Header>::parse(object).ok()?;
    let sections = file.elf_section_table().iter();
    let loaded = sections.filter(|section| section.sh_flags(LittleEndian).contains(elf::SHF_ALLOC));
    Some(loaded.filter_map(|section| section.file_range(LittleEndian)).map(|(_, size)| size).sum())
}
