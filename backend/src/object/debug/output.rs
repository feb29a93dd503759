//! Putting debug information into an object or into assembly.

use object::elf::{self, SectionFlags};

use super::dwarf::{self, DebugSection, Destination, Subprogram};
use crate::object::assembly::data_directive;
use crate::object::names::{bound_name, put, string};
use crate::object::sections::Position;
use crate::object::{FunctionBody, Image, Module, Referent, SectionImage, Sym};

const LINE_TABLE: &str = ".debug_line";
const FRAME_TABLE: &str = ".debug_frame";
/// The size of an offset into another section, in 32-bit DWARF.
const OFFSET_BYTES: u8 = 4;

/// The functions that have source locations.
fn subprograms<'a>(module: &'a Module<'_>) -> impl Iterator<Item = Subprogram<'a>> {
    module.sections.functions().filter_map(|body| {
        let description = body.marks.description.as_ref()?;
        Some(Subprogram { function: body.function, size: body.marks.size as u32, description })
    })
}

/// Adds the debug sections to an object.
pub(in crate::object) fn add_sections(image: &mut Image<'_>) {
    let module = image.module;
    let target = module.description;
    let subprograms: Vec<_> = subprograms(module).collect();
    if subprograms.is_empty() {
        return;
    }
    let sections = dwarf::sections(module.declarations, &subprograms, target, true);
    let names: Vec<_> = sections.iter().map(|section| section.name).collect();
    let first = image.sections.len();
    for (index, DebugSection { name, bytes, references }) in (first..).zip(sections) {
        let align = if name == FRAME_TABLE { target.address_bytes.into() } else { 1 };
        let mut section = SectionImage::new(name.into(), elf::SHT_PROGBITS, SectionFlags::default(), align);
        section.bytes = bytes;
        image.sections.push(section);
        for (offset, destination) in references {
            let (kind, place) = match destination {
                Destination::Start(position) => (target.absolute, within(module, &subprograms[position], 0)),
                Destination::End(position) => {
                    let subprogram = &subprograms[position];
                    (target.absolute, within(module, subprogram, subprogram.size))
                }
                Destination::Section(name, offset) => {
                    let position = names.iter().position(|&other| other == name).expect("it is not empty");
                    (target.absolute_32, Position { section: first + position, offset: offset.into() })
                }
            };
            let field = Position { section: index, offset: offset as u64 };
            let added =
                image.add_relocation(field, kind, Referent::Section(place.section), place.offset as i64);
            added.expect("an offset in a section fits in 32 bits");
        }
    }
}

/// A place in a function. It is named by its section, since the function's symbol may come to stand for another
/// module's definition.
fn within(module: &Module<'_>, subprogram: &Subprogram, offset: u32) -> Position {
    let start =
        module.symbols.position_of(Sym::Entity(subprogram.function)).expect("the function is defined");
    Position { offset: start.offset + u64::from(offset), ..start }
}

/// Numbers the source files, before any code.
pub(in crate::object) fn print_header(module: &Module<'_>, out: &mut Vec<u8>) {
    if subprograms(module).next().is_some() {
        if !module.description.dwarf.has_eh_frame {
            put!(out, "\t.cfi_sections {FRAME_TABLE}\n");
        }
        for (path, number) in dwarf::file_paths(module.declarations).zip(1..) {
            put!(out, "\t.file {number} {}\n", string(&path));
        }
    }
}

/// Prints the marks that a function's description needs before its code.
pub(in crate::object) fn print_function_start(body: &FunctionBody, out: &mut Vec<u8>) {
    if body.marks.description.is_some() || body.marks.unwinding.is_some() {
        put!(out, "{}:\n\t.cfi_startproc\n", bound_name(body.function, "low"));
    }
}

/// Prints the marks that a function's description needs after its code.
pub(in crate::object) fn print_function_end(body: &FunctionBody, out: &mut Vec<u8>) {
    if body.marks.description.is_some() || body.marks.unwinding.is_some() {
        put!(out, "\t.cfi_endproc\n{}:\n", bound_name(body.function, "high"));
    }
}

/// Prints the sections that the assembler does not make from directives.
pub(in crate::object) fn print_sections(module: &Module<'_>, out: &mut Vec<u8>) {
    let subprograms: Vec<_> = subprograms(module).collect();
    if subprograms.is_empty() {
        return;
    }
    let address_bytes = module.description.address_bytes;
    for section in dwarf::sections(module.declarations, &subprograms, module.description, false) {
        let DebugSection { name, bytes, references } = section;
        put!(out, "\n\t.section {name},\"\",%progbits\n.L{name}:\n");
        if name == LINE_TABLE {
            continue;
        }
        let mut printed = 0;
        for (offset, destination) in references {
            let (size, value) = match destination {
                Destination::Start(position) => {
                    (address_bytes, bound_name(subprograms[position].function, "low"))
                }
                Destination::End(position) => {
                    (address_bytes, bound_name(subprograms[position].function, "high"))
                }
                Destination::Section(name, offset) => (OFFSET_BYTES, format!(".L{name}+{offset}")),
            };
            print_bytes(&bytes[printed..offset], out);
            put!(out, "{}{value}\n", data_directive(size));
            printed = offset + usize::from(size);
        }
        print_bytes(&bytes[printed..], out);
    }
}

fn print_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    if !bytes.is_empty() {
        put!(out, "\t.ascii {}\n", string(bytes));
    }
}
