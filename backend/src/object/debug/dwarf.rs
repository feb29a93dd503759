//! The DWARF sections of a file, as bytes and the fields in them that the linker must fill in.

use firth_irgraph::{Declarations, Entity};
use gimli::write::{
    Address, AttributeValue, CallFrameInstruction, CommonInformationEntry, DwarfUnit, FileId,
    FrameDescriptionEntry, FrameTable, LineProgram, LineString, Range, RangeList, Relocation,
    RelocationTarget, Sections, Unit,
};
use gimli::{Encoding, LineEncoding};

use super::{Description, Event};
use crate::object::ElfDescription;
use crate::object::recorder::Recorder;

fn encoding(target: &ElfDescription) -> Encoding {
    Encoding { address_size: target.address_bytes, format: gimli::Format::Dwarf32, version: 4 }
}

/// A function to describe.
pub(super) struct Subprogram<'a> {
    pub(super) function: Entity,
    pub(super) size: u32,
    pub(super) description: &'a Description,
}

/// What a field holds the address of.
#[derive(Clone, Copy)]
pub(super) enum Destination {
    /// The first byte of the subprogram at this position.
    Start(usize),
    /// The byte after its last.
    End(usize),
    /// An offset in the debug section of this name.
    Section(&'static str, u32),
}

impl Destination {
    /// Symbols are numbered as by [`bounds`].
    fn of(field: &Relocation) -> Self {
        match field.target {
            RelocationTarget::Symbol(symbol) if symbol % 2 == 0 => Self::Start(symbol / 2),
            RelocationTarget::Symbol(symbol) => Self::End(symbol / 2),
            RelocationTarget::Section(id) => Self::Section(id.name(), field.addend as u32),
        }
    }
}

pub(super) struct DebugSection {
    pub(super) name: &'static str,
    pub(super) bytes: Vec<u8>,
    /// In the order of their offsets.
    pub(super) references: Vec<(usize, Destination)>,
}

/// Each source file's path, in the order of their numbers. DWARF's are not empty and have no zero byte.
pub(super) fn file_paths(declarations: &Declarations) -> impl Iterator<Item = Vec<u8>> {
    declarations.source_files().iter().enumerate().map(|(index, path)| match path.as_bytes() {
        path if path.is_empty() || path.contains(&0) => format!("<file {index}>").into(),
        path => path.into(),
    })
}

/// The sections that describe these functions, of which there is at least one. Without `tables` the line table
/// has no rows and there is no frame information.
pub(super) fn sections(
    declarations: &Declarations,
    subprograms: &[Subprogram],
    target: &ElfDescription,
    tables: bool,
) -> Vec<DebugSection> {
    let paths: Vec<Vec<u8>> = file_paths(declarations).collect();
    let is_main = |path: &&Vec<u8>| {
        declarations.source_name.as_ref().is_some_and(|name| path.ends_with(name.as_bytes()))
    };
    let main =
        paths.iter().find(is_main).unwrap_or(&paths[subprograms[0].description.location.file().index()]);
    let (mut lines, files) = line_program(target, main, &paths);
    let mut dwarf = DwarfUnit::new(encoding(target));
    let mut frames = FrameTable::default();
    describe_unit(&mut dwarf.unit, declarations, subprograms, main);
    for (position, subprogram) in subprograms.iter().enumerate() {
        describe_function(&mut dwarf.unit, declarations, position, subprogram, &files);
        if tables {
            add_lines(&mut lines, position, subprogram, &files);
        }
        if tables && !target.dwarf.has_eh_frame {
            add_frame(&mut frames, target, position, subprogram);
        }
    }
    dwarf.unit.line_program = lines;
    encode(&mut dwarf, &frames).expect("all that is described fits DWARF 4")
}

/// A line table without rows, and its number for each path.
fn line_program(target: &ElfDescription, main: &[u8], paths: &[Vec<u8>]) -> (LineProgram, Vec<FileId>) {
    let minimum_instruction_length = target.dwarf.instruction_bytes;
    let line_encoding = LineEncoding { minimum_instruction_length, ..LineEncoding::default() };
    let [directory, name] = [Vec::new(), main.to_vec()].map(LineString::String);
    let mut lines = LineProgram::new(encoding(target), line_encoding, directory, None, name, None);
    let directory = lines.default_directory();
    let files =
        paths.iter().map(|path| lines.add_file(LineString::String(path.clone()), directory, None)).collect();
    (lines, files)
}

/// The sections that are not empty.
fn encode(dwarf: &mut DwarfUnit, frames: &FrameTable) -> gimli::write::Result<Vec<DebugSection>> {
    let mut written = Sections::new(Recorder::default());
    dwarf.write(&mut written)?;
    frames.write_debug_frame(&mut written.debug_frame)?;
    let mut sections = Vec::new();
    written.for_each_mut(|id, recorder| -> gimli::write::Result<()> {
        let bytes = recorder.bytes.take();
        let mut references: Vec<_> =
            recorder.relocations.iter().map(|field| (field.offset, Destination::of(field))).collect();
        references.sort_by_key(|&(offset, _)| offset);
        if !bytes.is_empty() {
            sections.push(DebugSection { name: id.name(), bytes, references });
        }
        Ok(())
    })?;
    Ok(sections)
}

/// To `gimli` the start and the end of each subprogram are a symbol each.
fn bounds(position: usize) -> [Address; 2] {
    [2 * position, 2 * position + 1].map(|symbol| Address::Symbol { symbol, addend: 0 })
}

fn is_mangled(declarations: &Declarations, subprogram: &Subprogram) -> bool {
    declarations.name(subprogram.function).as_bytes().starts_with(b"_Z")
}

fn describe_unit(unit: &mut Unit, declarations: &Declarations, subprograms: &[Subprogram], name: &[u8]) {
    let ranges = (0..subprograms.len()).map(bounds).map(|[begin, end]| Range::StartEnd { begin, end });
    let ranges = unit.ranges.add(RangeList(ranges.collect()));
    // A debugger demangles names only in a unit of C++.
    let language = match subprograms.iter().any(|subprogram| is_mangled(declarations, subprogram)) {
        true => gimli::DW_LANG_C_plus_plus,
        false => gimli::DW_LANG_C99,
    };
    let root = unit.get_mut(unit.root());
    root.set(gimli::DW_AT_producer, AttributeValue::String(b"Firth".into()));
    root.set(gimli::DW_AT_language, AttributeValue::Language(language));
    root.set(gimli::DW_AT_name, AttributeValue::String(name.into()));
    root.set(gimli::DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
    root.set(gimli::DW_AT_ranges, AttributeValue::RangeListRef(ranges));
}

fn describe_function(
    unit: &mut Unit,
    declarations: &Declarations,
    position: usize,
    subprogram: &Subprogram,
    files: &[FileId],
) {
    let (location, [start, end]) = (subprogram.description.location, bounds(position));
    let name = declarations.name(subprogram.function).as_bytes().iter().copied().filter(|&byte| byte != 0);
    let name = AttributeValue::String(name.collect());
    let id = unit.add(unit.root(), gimli::DW_TAG_subprogram);
    let entry = unit.get_mut(id);
    if is_mangled(declarations, subprogram) {
        entry.set(gimli::DW_AT_linkage_name, name.clone());
    }
    entry.set(gimli::DW_AT_name, name);
    if !declarations.entity(subprogram.function).linkage.is_local() {
        entry.set(gimli::DW_AT_external, AttributeValue::FlagPresent);
    }
    entry.set(gimli::DW_AT_decl_file, AttributeValue::FileIndex(Some(files[location.file().index()])));
    entry.set(gimli::DW_AT_decl_line, AttributeValue::Udata(location.line().into()));
    entry.set(gimli::DW_AT_low_pc, AttributeValue::Address(start));
    entry.set(gimli::DW_AT_high_pc, AttributeValue::Address(end));
}

/// Each function is a sequence of its own, so that the linker can drop it.
fn add_lines(lines: &mut LineProgram, position: usize, subprogram: &Subprogram, files: &[FileId]) {
    lines.begin_sequence(Some(bounds(position)[0]));
    for &(offset, event) in &subprogram.description.events {
        if let Event::Line(location) = event {
            let row = lines.row();
            row.address_offset = offset.into();
            row.file = files[location.file().index()];
            row.line = location.line().into();
            row.column = location.column().into();
            lines.generate_row();
        }
    }
    lines.end_sequence(subprogram.size.into());
}

/// The frame at a function's entry, which all functions share. Entries that refer to it are aligned to `address_size`.
pub(in crate::object) fn common_frame(target: &ElfDescription, address_size: u8) -> CommonInformationEntry {
    let dwarf = &target.dwarf;
    let encoding = Encoding { version: 1, address_size, ..encoding(target) };
    // Registers are saved in words below the CFA.
    let data_alignment = -target.address_bytes.cast_signed();
    let mut common =
        CommonInformationEntry::new(encoding, dwarf.instruction_bytes, data_alignment, dwarf.return_address);
    common.add_instruction(CallFrameInstruction::Cfa(dwarf.stack_pointer, dwarf.pushed_by_call));
    if dwarf.pushed_by_call > 0 {
        common.add_instruction(CallFrameInstruction::Offset(dwarf.return_address, -dwarf.pushed_by_call));
    }
    common
}

fn add_frame(frames: &mut FrameTable, target: &ElfDescription, position: usize, subprogram: &Subprogram) {
    let mut entry = FrameDescriptionEntry::new(bounds(position)[0], subprogram.size);
    for &(offset, event) in &subprogram.description.events {
        if let Some(instruction) = event.instruction() {
            entry.add_instruction(offset, instruction);
        }
    }
    let common = frames.add_cie(common_frame(target, target.address_bytes));
    frames.add_fde(common, entry);
}
