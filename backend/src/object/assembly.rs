//! A module as text for the GNU assembler.

use std::fmt::Display;

use firth_irgraph::{Entity, Reference, Run, Visibility};
use object::elf::{self, SectionFlags};

use super::lsda::{Field, Lsda, Point};
use super::module::Resolution;
use super::names::{bound_name, label_name, put, put_name, string};
use super::sections::{Content, Piece};
use super::symbols::{Place, SymbolData};
use super::{FunctionBody, Module, Section, Sym, debug, eh_frame};

const BYTES_PER_LINE: usize = 64;

/// How a `.section` directive spells each flag.
const FLAG_LETTERS: [(SectionFlags, char); 7] = [
    (elf::SHF_ALLOC, 'a'),
    (elf::SHF_WRITE, 'w'),
    (elf::SHF_EXECINSTR, 'x'),
    (elf::SHF_MERGE, 'M'),
    (elf::SHF_STRINGS, 'S'),
    (elf::SHF_TLS, 'T'),
    (elf::SHF_GNU_RETAIN, 'R'),
];

pub(super) fn print(module: &Module<'_>) -> Vec<u8> {
    let mut printer = Printer { module, out: Vec::new() };
    printer.header();
    for (index, section) in module.sections.all().iter().enumerate() {
        printer.section(index, section);
    }
    printer.out.push(b'\n');
    for symbol in module.symbols.all() {
        printer.symbol_without_content(symbol);
    }
    if module.description.dwarf.has_eh_frame {
        eh_frame::print_sections(module, &mut printer.out);
    }
    debug::print_sections(module, &mut printer.out);
    printer.out.extend(b"\t.section .note.GNU-stack,\"\",%progbits\n");
    printer.out
}

/// Prints a function's LSDA, in the section that the target has chosen.
pub(crate) fn print_lsda(module: &Module<'_>, function: Entity, lsda: &Lsda, out: &mut Vec<u8>) {
    for &field in &lsda.fields {
        match field {
            Field::Byte(byte) => put!(out, "\t.byte {byte:#x}\n"),
            Field::Distance(from, to) => {
                put!(out, "\t.4byte {}-{}\n", point_name(function, to), point_name(function, from));
            }
            Field::ShortDistance(from, to) => {
                put!(out, "\t.2byte {}-{}\n", point_name(function, to), point_name(function, from));
            }
            Field::Type(None) => out.extend(b"\t.4byte 0\n"),
            Field::Type(Some(ty)) => {
                out.extend(module.description.type_info.before.bytes());
                put_name(out, module.name_of(Sym::Entity(ty)));
                out.extend(module.description.type_info.after.bytes());
            }
        }
    }
}

/// Local labels keep the assembler from leaving the distances to the linker if the function is weak.
fn point_name(function: Entity, point: Point) -> String {
    match point {
        Point::Start => bound_name(function, "start"),
        Point::At(label) => label_name(function, label).to_string(),
        Point::End => bound_name(function, "end"),
    }
}

/// The directive that stores a number in so many bytes.
pub(super) fn data_directive(bytes: u8) -> &'static str {
    match bytes {
        1 => "\t.byte ",
        2 => "\t.2byte ",
        4 => "\t.4byte ",
        _ => "\t.8byte ",
    }
}

struct Printer<'a> {
    module: &'a Module<'a>,
    out: Vec<u8>,
}

impl Printer<'_> {
    fn header(&mut self) {
        self.module.target.print_header(&mut self.out);
        if let Some(name) = self.module.source_name() {
            put!(&mut self.out, "\t.file {}\n", string(name));
        }
        debug::print_header(self.module, &mut self.out);
        for line in &self.module.declarations.assembly {
            self.out.extend([line.as_bytes(), b"\n"].concat());
        }
        self.module.target.print_reset(&mut self.out);
    }

    /// Appends the symbol's name between two pieces of text.
    fn around(&mut self, before: &str, symbol: &SymbolData<'_>, after: impl Display) {
        self.out.extend(before.as_bytes());
        put_name(&mut self.out, &symbol.name);
        put!(&mut self.out, "{after}");
    }

    fn section(&mut self, index: usize, section: &Section) {
        self.section_directive(section);
        for piece in &section.pieces {
            self.piece(index, piece);
        }
        if section.has(elf::SHF_EXECINSTR) {
            // The assembler would round the size up itself, with a filling of its own.
            self.align(section.align);
        }
    }

    fn section_directive(&mut self, section: &Section) {
        let present = FLAG_LETTERS.into_iter().filter(|&(flag, _)| section.has(flag));
        let mut flags: String = present.map(|(_, letter)| letter).collect();
        if section.group.is_some() {
            flags.push('G');
        }
        let kind = match section.kind {
            elf::SHT_NOBITS => "nobits",
            elf::SHT_PREINIT_ARRAY => "preinit_array",
            elf::SHT_INIT_ARRAY => "init_array",
            elf::SHT_FINI_ARRAY => "fini_array",
            elf::SHT_NOTE => "note",
            _ => "progbits",
        };
        put!(&mut self.out, "\n\t.section {},\"{flags}\",%{kind}", string(&section.name));
        if section.has(elf::SHF_MERGE) {
            // The size of a character.
            self.out.extend(b",1");
        }
        if let Some(group) = &section.group {
            put!(&mut self.out, ",{},comdat", string(group.as_bytes()));
        }
        if let Some(number) = section.unique {
            put!(&mut self.out, ",unique,{number}");
        }
        self.out.push(b'\n');
    }

    fn align(&mut self, align: u64) {
        if align > 1 {
            put!(&mut self.out, "\t.balign {align}, 0\n");
        }
    }

    fn piece(&mut self, section: usize, piece: &Piece) {
        let symbol = self.module.symbols.get(Sym::Entity(piece.entity));
        self.out.push(b'\n');
        self.align(piece.align);
        match &piece.content {
            Content::Hook => self.around(data_directive(self.module.description.address_bytes), symbol, '\n'),
            Content::Code(function) => self.function(symbol, function),
            Content::Data(runs) => {
                self.declare(symbol);
                self.around("", symbol, ":\n");
                let mut offset = piece.offset;
                for run in runs {
                    self.run(section, offset, run);
                    offset += run.size();
                }
                self.around("\t.size ", symbol, format_args!(", {}\n", symbol.size));
            }
        }
    }

    /// Gives the symbol's binding, visibility and type.
    fn declare(&mut self, symbol: &SymbolData<'_>) {
        match symbol.binding() {
            elf::STB_GLOBAL => self.around("\t.globl ", symbol, '\n'),
            elf::STB_WEAK => self.around("\t.weak ", symbol, '\n'),
            _ => {}
        }
        match symbol.visibility {
            Visibility::Default => {}
            Visibility::Hidden => self.around("\t.hidden ", symbol, '\n'),
            Visibility::Protected => self.around("\t.protected ", symbol, '\n'),
        }
        match symbol.kind {
            elf::STT_FUNC => self.around("\t.type ", symbol, ", %function\n"),
            elf::STT_OBJECT => self.around("\t.type ", symbol, ", %object\n"),
            elf::STT_TLS => self.around("\t.type ", symbol, ", %tls_object\n"),
            _ => {}
        }
    }

    fn function(&mut self, symbol: &SymbolData<'_>, body: &FunctionBody) {
        let module = self.module;
        let function = body.function;
        self.declare(symbol);
        self.around("", symbol, ":\n");
        module.target.print_function_start(&mut self.out);
        for &number in module.symbols.labels_at_start(function) {
            self.around("", module.symbols.get(Sym::Label(function, number)), ":\n");
        }
        if body.lsda.is_some() {
            put!(&mut self.out, "{}:\n", point_name(function, Point::Start));
        }
        debug::print_function_start(body, &mut self.out);
        if body.marks.unwinding.is_some() {
            eh_frame::print_handlers(body, &mut self.out);
        }
        self.code(body);
        debug::print_function_end(body, &mut self.out);
        if body.lsda.is_some() {
            put!(&mut self.out, "{}:\n", point_name(function, Point::End));
        }
        module.target.print_function_end(module, body, &mut self.out);
        self.around("\t.size ", symbol, "");
        self.around(", .-", symbol, '\n');
    }

    /// Copies a function's text, with the new names of the entities that have made way for library routines.
    fn code(&mut self, body: &FunctionBody) {
        let text = &body.code.bytes;
        let mut copied = 0;
        for &(end_of_name, entity) in &body.code.internal_names {
            if let Some(suffix) = self.module.symbols.suffix(entity) {
                self.out.extend_from_slice(&text[copied..end_of_name]);
                self.out.extend(suffix.bytes());
                copied = end_of_name;
            }
        }
        self.out.extend_from_slice(&text[copied..]);
    }

    fn run(&mut self, section: usize, offset: u64, run: &Run) {
        match run {
            Run::Zeros(count) => put!(&mut self.out, "\t.zero {count}\n"),
            Run::Bytes(bytes) => {
                for line in bytes.chunks(BYTES_PER_LINE) {
                    put!(&mut self.out, "\t.ascii {}\n", string(line));
                }
            }
            Run::Reference(reference) => self.reference(section, offset, reference),
        }
    }

    fn reference(&mut self, section: usize, offset: u64, reference: &Reference) {
        let symbols = &self.module.symbols;
        let target = symbols.get(Sym::of_address(reference.target));
        if target.binding() == elf::STB_WEAK
            && let Ok(Resolution::Relative { origin }) = self.module.resolve(reference, section)
        {
            let addend = offset.wrapping_sub(origin).cast_signed().wrapping_add(reference.addend);
            return self.distance_to_weak_symbol(target, addend);
        }
        self.around(data_directive(reference.size), target, "");
        if let Some(minus) = reference.minus {
            self.around("-", symbols.get(Sym::of_address(minus)), "");
        }
        self.end_with_addend(reference.addend);
    }

    /// Left to itself, the assembler would bind a weak symbol in the same section for good.
    fn distance_to_weak_symbol(&mut self, target: &SymbolData<'_>, addend: i64) {
        let description = self.module.description;
        self.around(&format!("\t.reloc ., {}, ", description.distance_32.name), target, "");
        let (explicit, in_place) = if description.explicit_addends { (addend, 0) } else { (0, addend) };
        self.end_with_addend(explicit);
        put!(&mut self.out, "\t.4byte {}\n", in_place as i32);
    }

    /// Ends a line with the addend, which wraps as an address does.
    fn end_with_addend(&mut self, addend: i64) {
        let addend =
            if self.module.description.address_bytes == 4 { i64::from(addend as i32) } else { addend };
        if addend != 0 {
            put!(&mut self.out, "{addend:+}");
        }
        self.out.push(b'\n');
    }

    /// Describes a symbol that is undefined, common or an alias.
    fn symbol_without_content(&mut self, symbol: &SymbolData<'_>) {
        match (symbol.place, symbol.alias_of) {
            (Place::At(_), None) => {}
            (Place::Undefined, _) => self.declare(symbol),
            (Place::Common { align }, _) => {
                self.declare(symbol);
                self.around("\t.comm ", symbol, format_args!(", {}, {align}\n", symbol.size));
            }
            (Place::At(_), Some((base, addend))) => {
                self.around("\t.set ", symbol, "");
                self.around(", ", self.module.symbols.get(base), "");
                self.end_with_addend(addend);
                self.declare(symbol);
                if symbol.kind != elf::STT_FUNC {
                    self.around("\t.size ", symbol, format_args!(", {}\n", symbol.size));
                }
            }
        }
    }
}
