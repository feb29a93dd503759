//! The writer alone, with a made-up 64-bit target that has explicit addends. The tests of each back end cover its own.

use std::sync::Arc;

use firth_irgraph::{Clause, Hook, Linkage, Location, Program, Signature, Target};
use object::elf::{self, RelocationType};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget};

use super::debug::{Description, Event};
use super::lsda::{Dialect, Field, Handlers, Landmark, Site};
use super::*;

static DESCRIPTION: ElfDescription = ElfDescription {
    machine: elf::EM_X86_64,
    flags: elf::FileFlags(0),
    address_bytes: 8,
    explicit_addends: true,
    absolute: elf::R_X86_64_64,
    absolute_32: elf::R_X86_64_32,
    distance_32: NamedRelocation { kind: elf::R_X86_64_PC32, name: "R_X86_64_PC32" },
    type_info: TypeReference { kind: elf::R_X86_64_GOTPCREL, before: "\t.long ", after: "@GOTPCREL\n" },
    mapping_symbols: None,
    function_align: 16,
    max_text_bytes: u64::MAX,
    reserved_sections: &[],
    dwarf: DwarfDescription {
        instruction_bytes: 1,
        stack_pointer: gimli::X86_64::RSP,
        return_address: gimli::X86_64::RA,
        pushed_by_call: 8,
        has_eh_frame: false,
    },
};

/// A target without unwinding tables or attributes.
struct Wide;

impl ObjectTarget for Wide {
    fn description(&self) -> &'static ElfDescription {
        &DESCRIPTION
    }

    fn classify(&self, kind: RelocationType) -> RelocationClass {
        if kind == elf::R_X86_64_PLT32 { RelocationClass::Call } else { RelocationClass::Absolute }
    }

    fn add_to_field(&self, _: RelocationType, bytes: &mut [u8], amount: i64) -> Option<()> {
        *bytes.first_chunk_mut()? = i32::try_from(amount).ok()?.to_le_bytes();
        Some(())
    }

    fn add_unwind_sections(&self, _: &mut Image<'_>, _: usize, _: &Section) {}
    fn add_attribute_sections(&self, _: &mut Image<'_>) {}
    fn print_header(&self, _: &mut Vec<u8>) {}
    fn print_reset(&self, _: &mut Vec<u8>) {}
    fn print_function_start(&self, _: &mut Vec<u8>) {}
    fn print_function_end(&self, _: &Module<'_>, _: &FunctionBody, _: &mut Vec<u8>) {}
}

/// A section's relocations, each as its kind, the name of its symbol or section, and its addend.
fn relocations(file: &ElfFile64<'_, Endianness>, section: &str) -> Vec<(RelocationType, String, i64)> {
    let describe = |(_, relocation): (u64, object::Relocation)| {
        let RelocationFlags::Elf { r_type } = relocation.flags() else { panic!("it is not of ELF") };
        let RelocationTarget::Symbol(index) = relocation.target() else { panic!("it has no symbol") };
        let symbol = file.symbol_by_index(index).unwrap();
        let name = match symbol.name().unwrap() {
            "" => file.section_by_index(symbol.section_index().unwrap()).unwrap().name().unwrap(),
            name => name,
        };
        (r_type, name.to_owned(), relocation.addend())
    };
    file.section_by_name(section).unwrap().relocations().map(describe).collect()
}

#[test]
fn addends_are_explicit_and_addresses_wide() {
    let mut program = Program::new(Target::X86_64);
    let function = program.add_function("f", Signature::default());
    program.entity_mut(function).linkage = Linkage::Internal;
    program.constructors.push(Hook::new(function, u16::MAX));
    program.add_c_string("first", "ab");
    let bytes = program.const_string(b"abcdefgh");
    let variable = program.add_global("variable", bytes);
    program.entity_mut(variable).linkage = Linkage::Internal;
    let address = program.const_address(variable, 3);
    program.add_global("pointer", address);

    let call = |offset, symbol| Relocation { offset, kind: elf::R_X86_64_PLT32, symbol, addend: -4 };
    let location = Location::new(program.add_source_file("f.c").unwrap(), 1, 1).unwrap();
    let marks = Marks {
        size: 10,
        relocations: vec![call(1, Sym::Runtime("puts")), call(6, Sym::Entity(function))],
        description: Some(Description { location, events: vec![(0, Event::Line(location))] }),
        ..Marks::default()
    };
    let code = Code::machine(vec![0xe8, 0, 0, 0, 0, 0xe9, 0, 0, 0, 0]);
    let body =
        FunctionBody { function, format: Format::Object, code, marks, lsda: None, implied_routine: None };
    let options = FileOptions { format: Format::Object, function_sections: false, data_sections: false };
    let object = write(&program, vec![body], &Wide, &options).unwrap();

    let file = ElfFile64::<Endianness>::parse(&*object).unwrap();
    let bytes_of = |name| file.section_by_name(name).unwrap().data().unwrap();
    assert_eq!(relocations(&file, ".text"), [(elf::R_X86_64_PLT32, "puts".into(), -4)]);
    assert_eq!(bytes_of(".text")[6..10], (-10i32).to_le_bytes());
    assert_eq!(relocations(&file, ".data"), [(elf::R_X86_64_64, ".data".into(), 3)]);
    assert_eq!(bytes_of(".data")[8..], [0; 8]);
    assert_eq!(relocations(&file, ".init_array"), [(elf::R_X86_64_64, "f".into(), 0)]);
    assert_eq!(bytes_of(".init_array").len(), 8);
    let info = relocations(&file, ".debug_info");
    assert!(info.contains(&(elf::R_X86_64_64, ".text".into(), 10)));
    assert!(info.contains(&(elf::R_X86_64_32, ".debug_abbrev".into(), 0)));
}

#[test]
fn a_filter_lists_references_or_selectors() {
    let mut program = Program::default();
    let [personality, ty] =
        ["personality", "type"].map(|name| program.add_function(name, Signature::default()));
    let site =
        Site { span: [Label(0), Label(1)], pad: Label(2), clauses: Arc::new(vec![Clause::Filter(vec![ty])]) };
    let fields = |is_ehabi| {
        let dialect = Dialect { filters_hold_references: is_ehabi, references_are_addresses: is_ehabi };
        let landmarks = [Landmark::Label(Label(0)), Landmark::Call, Landmark::Label(Label(1))];
        let handlers = Handlers { sites: vec![site.clone()], types: Vec::new() };
        handlers.into_lsda(personality, dialect, landmarks.into_iter(), 12).fields
    };
    assert!(fields(true).ends_with(&[Field::Type(Some(ty)), Field::Type(None)]));
    assert!(fields(false).ends_with(&[Field::Type(Some(ty)), Field::Byte(1), Field::Byte(0)]));
}
