//! The relocations of an object, whose addresses have 64 bits and whose addends are explicit.

use firth_irgraph::{Hook, Linkage, Location, Program, Signature, Target};
use object::elf::{self, RelocationType};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget};

use crate::object::debug::{Description, Event};
use crate::object::{Code, FileOptions, Format, FunctionBody, Marks, Relocation, Sym};
use crate::x86_64::emit::write;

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
    let object = write(&program, vec![body], &options).unwrap();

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
