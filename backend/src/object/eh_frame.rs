//! The tables by which an exception or a backtrace passes each function, on a target that unwinds by DWARF.
//!
//! | Section | Has |
//! |---|---|
//! | `.eh_frame` | For each function, where the caller's registers are at each instruction; and the addresses of its personality routine and its LSDA, if it has landing pads |
//! | `.gcc_except_table` | The LSDAs. Each section of code has one, in its own comdat group, so that the two are dropped together. |
//! | `.data.rel.ro` | A word with the address of each personality routine, which may be in another module |
//!
//! In assembly, the assembler makes `.eh_frame` from `.cfi` directives.

use firth_irgraph::Entity;
use gimli::write::{Address, EhFrame, FrameDescriptionEntry, FrameTable, RelocationTarget};
use gimli::{DW_EH_PE_indirect, DW_EH_PE_pcrel, DW_EH_PE_sdata4, DwEhPe};
use object::elf;

use super::assembly::{data_directive, print_lsda};
use super::debug::common_frame;
use super::names::{bound_name, put, put_name, string};
use super::recorder::Recorder;
use super::sections::Position;
use super::{FunctionBody, Image, Module, Referent, Section, SectionImage, Sym};

/// Each address is stored as its distance from the field, in 32 bits.
const RELATIVE: DwEhPe = DwEhPe(DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0);
/// That of a personality routine is the distance to a word which has it.
const INDIRECT: DwEhPe = DwEhPe(DW_EH_PE_indirect.0 | RELATIVE.0);
/// The alignment of the entries, and of each LSDA.
const ALIGN: u8 = 4;

const POINTER_SECTION: &str = ".data.rel.ro";

/// The personality routines, in the order of their first use.
fn personalities(module: &Module<'_>) -> Vec<Entity> {
    let mut routines = Vec::new();
    for lsda in module.sections.functions().filter_map(|function| function.lsda.as_ref()) {
        if !routines.contains(&lsda.personality) {
            routines.push(lsda.personality);
        }
    }
    routines
}

/// The name of the section for the LSDAs of a section of code.
fn table_name(code: &Section) -> Vec<u8> {
    let suffix = code.name.strip_prefix(b".text").unwrap_or(&code.name);
    let dot: &[u8] = if suffix.is_empty() || suffix.starts_with(b".") { b"" } else { b"." };
    [b".gcc_except_table", dot, suffix].concat()
}

/// To `gimli`, each section of the image is a symbol.
fn address_of(place: Position) -> Address {
    Address::Symbol { symbol: place.section, addend: place.offset as i64 }
}

/// Adds the tables to an object.
pub(super) fn add_sections(image: &mut Image<'_>) {
    let module = image.module;
    let routines = personalities(module);
    let pointers = add_pointers(image, &routines);
    let mut frames = FrameTable::default();
    for (position, code) in module.sections.all().iter().enumerate() {
        let mut table = SectionImage::new(table_name(code), elf::SHT_PROGBITS, elf::SHF_ALLOC, ALIGN.into());
        table.group = code.group.clone();
        for (offset, function) in code.functions() {
            let Some(events) = &function.marks.unwinding else { continue };
            let mut common = common_frame(module.description, ALIGN);
            common.fde_address_encoding = RELATIVE;
            let start = address_of(Position { section: position, offset });
            let mut entry = FrameDescriptionEntry::new(start, function.marks.size as u32);
            for &(offset, event) in events {
                entry.add_instruction(offset, event.instruction().expect("it describes the frame"));
            }
            if let Some(lsda) = &function.lsda {
                let index =
                    routines.iter().position(|&routine| routine == lsda.personality).expect("all are listed");
                let offset = index as u64 * u64::from(module.description.address_bytes);
                common.personality = Some((INDIRECT, address_of(Position { section: pointers, offset })));
                common.lsda_encoding = Some(RELATIVE);
                // The table is the next section to be added.
                table.bytes.resize(table.bytes.len().next_multiple_of(ALIGN.into()), 0);
                entry.lsda = Some(address_of(Position {
                    section: image.sections.len(),
                    offset: table.bytes.len() as u64,
                }));
                image.push_lsda(&mut table, lsda, &function.marks);
            }
            let common = frames.add_cie(common);
            frames.add_fde(common, entry);
        }
        if !table.bytes.is_empty() {
            image.sections.push(table);
        }
    }
    if frames.fde_count() > 0 {
        add_frames(image, &frames);
    }
}

/// Adds the words with the addresses of these routines, and returns the position of their section.
fn add_pointers(image: &mut Image<'_>, routines: &[Entity]) -> usize {
    let description = image.module.description;
    let flags = elf::SHF_ALLOC | elf::SHF_WRITE;
    let mut section =
        SectionImage::new(POINTER_SECTION.into(), elf::SHT_PROGBITS, flags, description.address_bytes.into());
    for &routine in routines {
        section.relocate_next(description.absolute, image.referent(routine));
        section.bytes.extend(std::iter::repeat_n(0, description.address_bytes.into()));
    }
    let position = image.sections.len();
    if !routines.is_empty() {
        image.sections.push(section);
    }
    position
}

fn add_frames(image: &mut Image<'_>, frames: &FrameTable) {
    let mut written = EhFrame(Recorder::default());
    frames.write_eh_frame(&mut written).expect("all that is described can be encoded");
    let Recorder { bytes, relocations } = written.0;
    let mut section = SectionImage::new(".eh_frame".into(), elf::SHT_PROGBITS, elf::SHF_ALLOC, ALIGN.into());
    section.bytes = bytes.into_vec();
    let position = image.sections.len();
    image.sections.push(section);
    let kind = image.module.description.distance_32.kind;
    for relocation in relocations {
        let RelocationTarget::Symbol(target) = relocation.target else {
            unreachable!("the frames name no debug section")
        };
        let field = Position { section: position, offset: relocation.offset as u64 };
        image
            .add_relocation(field, kind, Referent::Section(target), relocation.addend)
            .expect("an offset fits in 32 bits");
    }
}

fn pointer_name(routine: Entity) -> String {
    bound_name(routine, "personality")
}

/// Prints the directives that name a function's personality routine and its LSDA, if it has those.
pub(super) fn print_handlers(function: &FunctionBody, out: &mut Vec<u8>) {
    if let Some(lsda) = &function.lsda {
        put!(out, "\t.cfi_personality {:#x}, {}\n", INDIRECT.0, pointer_name(lsda.personality));
        put!(out, "\t.cfi_lsda {:#x}, {}\n", RELATIVE.0, bound_name(function.function, "lsda"));
    }
}

/// Prints the sections that the assembler does not make from directives.
pub(super) fn print_sections(module: &Module<'_>, out: &mut Vec<u8>) {
    for code in module.sections.all() {
        for (_, function) in code.functions() {
            let Some(lsda) = &function.lsda else { continue };
            put!(out, "\t.section {},", string(&table_name(code)));
            match &code.group {
                Some(group) => put!(out, "\"aG\",%progbits,{},comdat\n", string(group.as_bytes())),
                None => put!(out, "\"a\",%progbits\n"),
            }
            put!(out, "\t.balign {ALIGN}, 0\n{}:\n", bound_name(function.function, "lsda"));
            print_lsda(module, function.function, lsda, out);
        }
    }
    let address_bytes = module.description.address_bytes;
    for routine in personalities(module) {
        put!(out, "\t.section {POINTER_SECTION},\"aw\",%progbits\n\t.balign {address_bytes}, 0\n");
        put!(out, "{}:\n{}", pointer_name(routine), data_directive(address_bytes));
        put_name(out, module.name_of(Sym::Entity(routine)));
        out.push(b'\n');
    }
}
