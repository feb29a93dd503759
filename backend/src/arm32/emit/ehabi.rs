//! The tables of the ARM exception-handling ABI (EHABI).
//!
//! Each section of code has an index of its own, `.ARM.exidx` followed by the section's name, which is linked to it
//! and is in its comdat group. So the linker keeps, drops and orders the two together. The index has two words for
//! each function: its address, and its [`Unwind`] instructions or their address in the table `.ARM.extab`.

use firth_irgraph::Entity;
use object::elf;
use rustc_hash::FxHashMap;

use super::unwind::Unwind;
use crate::object::lsda::Dialect;
use crate::object::names::put_name;
use crate::object::{FunctionBody, Image, Module, Referent, Section, SectionImage, Sym, print_lsda};

/// How personality routines read an LSDA under the EHABI.
pub(super) const LSDA_DIALECT: Dialect =
    Dialect { filters_hold_references: true, references_are_addresses: true };

/// The second word of the index entry for a function that cannot be unwound.
const CANNOT_UNWIND: u32 = 1;

/// Adds the index and the table for the functions of the section at this position.
pub(super) fn add_sections(
    image: &mut Image<'_>,
    code_position: usize,
    code: &Section,
    unwinding: &FxHashMap<Entity, Unwind>,
) {
    let mut index =
        empty_section(code, ".ARM.exidx", elf::SHT_ARM_EXIDX, elf::SHF_ALLOC | elf::SHF_LINK_ORDER);
    index.link = Some(code_position);
    let mut table = empty_section(code, ".ARM.extab", elf::SHT_PROGBITS, elf::SHF_ALLOC);
    // The table is the next section to be added, if anything refers to it.
    let table_position = image.sections.len();
    let mut routines = Vec::new();
    for (offset, function) in code.functions() {
        let entry = index.bytes.len() as u32;
        push_prel31(&mut index, Referent::Section(code_position), offset as u32);
        if let Some(routine) = function.implied_routine
            && !routines.contains(&routine)
        {
            // This patches nothing, and makes the linker bring the routine in.
            index.relocate_at(entry, elf::R_ARM_NONE, Referent::Routine(routine));
            routines.push(routine);
        }
        match &unwinding[&function.function] {
            Unwind::Never => index.push_u32(CANNOT_UNWIND),
            Unwind::Inline(word) => index.push_u32(*word),
            Unwind::Table(words) | Unwind::Handled(words) => {
                push_prel31(&mut index, Referent::Section(table_position), table.bytes.len() as u32);
                push_table_entry(image, &mut table, function, words);
            }
        }
    }
    image.sections.extend([table, index].into_iter().filter(|section| !section.bytes.is_empty()));
}

fn empty_section(
    code: &Section,
    prefix: &str,
    kind: elf::SectionType,
    flags: elf::SectionFlags,
) -> SectionImage {
    let suffix = if code.name == b".text" { &[] } else { code.name.as_slice() };
    let mut section = SectionImage::new([prefix.as_bytes(), suffix].concat(), kind, flags, 4);
    section.group = code.group.clone();
    section
}

/// Appends the distance to so many bytes after the referent, in the 31 bits that the tables have for it.
fn push_prel31(section: &mut SectionImage, referent: Referent, offset: u32) {
    section.relocate_next(elf::R_ARM_PREL31, referent);
    section.push_u32(offset);
}

/// Appends a function's unwinding instructions, between its personality routine and its LSDA if it has those.
fn push_table_entry(image: &Image<'_>, table: &mut SectionImage, function: &FunctionBody, words: &[u32]) {
    if let Some(lsda) = &function.lsda {
        push_prel31(table, image.referent(lsda.personality), 0);
    }
    for &word in words {
        table.push_u32(word);
    }
    if let Some(lsda) = &function.lsda {
        image.push_lsda(table, lsda, &function.marks);
    }
}

/// Prints what the assembler needs for a function's entry, besides the notes in its prologue.
pub(super) fn print_entry(module: &Module<'_>, function: &FunctionBody, unwind: &Unwind, out: &mut Vec<u8>) {
    if *unwind == Unwind::Never {
        out.extend(b"\t.cantunwind\n");
    }
    if let Some(lsda) = &function.lsda {
        out.extend(b"\t.personality ");
        put_name(out, module.name_of(Sym::Entity(lsda.personality)));
        out.extend(b"\n\t.handlerdata\n");
        print_lsda(module, function.function, lsda, out);
    }
}
