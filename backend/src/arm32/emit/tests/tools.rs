//! A small program builder, and the cross tools.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use firth_irgraph::{Entity, Linkage, Program, Signature};
use object::read::elf::{ElfFile32, SectionHeader};
use object::{Endianness, Object, ObjectSection, ObjectSymbol, RelocationTarget, SymbolKind, elf};

use crate::arm32::emit::function::{BRANCH_REACH, assemble_within};
use crate::arm32::emit::{FunctionCode, Item, write};
use crate::arm32::inst::{AluOp, Kind, Operand2, Reg};
use crate::object::{FileOptions, Format, Unwritable};

pub(super) struct Unit {
    pub(super) program: Program,
    pub(super) code: Vec<FunctionCode>,
    pub(super) reach: u64,
    /// Whether each function and variable gets a section of its own.
    pub(super) own_sections: bool,
}

impl Unit {
    pub(super) fn new() -> Self {
        Self { program: Program::default(), code: Vec::new(), reach: BRANCH_REACH, own_sections: false }
    }

    pub(super) fn declare(&mut self, name: &str, linkage: Linkage) -> Entity {
        let function = self.program.add_function(name, Signature::default());
        self.program.entity_mut(function).linkage = linkage;
        function
    }

    pub(super) fn define(&mut self, name: &str, linkage: Linkage, items: Vec<Item>) -> Entity {
        let function = self.declare(name, linkage);
        self.code.push(FunctionCode {
            function,
            items,
            operations: Vec::new(),
            jump_tables: Vec::new(),
            handlers: Default::default(),
        });
        function
    }

    pub(super) fn emit(&self, format: Format) -> Result<Vec<u8>, Unwritable> {
        let assemble = |code: &FunctionCode| assemble_within(&self.program, code.clone(), format, self.reach);
        let options =
            FileOptions { format, function_sections: self.own_sections, data_sections: self.own_sections };
        write(&self.program, self.code.iter().map(assemble).collect::<Result<_, _>>()?, &options)
    }

    /// The object, after checking that the GNU assembler makes the same of the text.
    pub(super) fn checked_object(&self) -> Vec<u8> {
        let ours = self.emit(Format::Object).unwrap();
        let (found, expected) =
            (describe(&ours), describe(&gnu_assemble(&self.emit(Format::Assembly).unwrap())));
        let differences: Vec<String> =
            (expected.keys().chain(found.keys().filter(|key| !expected.contains_key(*key))))
                .filter(|&key| found.get(key) != expected.get(key))
                .map(|key| format!("{key}:\n  ours {:?}\n  GNU  {:?}", found.get(key), expected.get(key)))
                .take(20)
                .collect();
        assert!(differences.is_empty(), "{}", differences.join("\n"));
        ours
    }

    /// What the program prints, once linked with this C++ source.
    pub(super) fn run_with(&self, source: &str) -> String {
        run_object(&self.checked_object(), source)
    }
}

pub(super) fn inst(kind: Kind) -> Item {
    Item::Inst(kind.into())
}

pub(super) fn ret() -> Item {
    inst(Kind::BranchReg { rm: Reg::LR })
}

/// `rd = rd op operand`
pub(super) fn update(op: AluOp, rd: Reg, operand: Operand2) -> Item {
    inst(Kind::Alu { op, set_flags: false, rd, rn: rd, operand })
}

/// Runs a tool, which must succeed without a warning.
fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && errors.is_empty(), "{command:?}: {}\n{errors:.3000}", output.status);
    String::from_utf8(output.stdout).unwrap()
}

pub(super) fn gnu_assemble(text: &[u8]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("unit.s"), text).unwrap();
    run(Command::new("arm-linux-gnueabihf-as").current_dir(&folder).args(["unit.s", "-o", "unit.o"]));
    fs::read(folder.path().join("unit.o")).unwrap()
}

/// Links with C++ that is compiled to Thumb, so that every call between the two has to interwork.
pub(super) fn run_object(object: &[u8], source: &str) -> String {
    link_and_run(&[object], source, &[]).printed
}

pub(super) struct Linked {
    pub(super) executable: Vec<u8>,
    pub(super) printed: String,
}

/// As [`run_object`], with several objects and further options for the linker.
pub(super) fn link_and_run(objects: &[&[u8]], source: &str, options: &[&str]) -> Linked {
    let folder = tempfile::tempdir().unwrap();
    let names: Vec<String> = (0..objects.len()).map(|number| format!("unit{number}.o")).collect();
    for (name, object) in names.iter().zip(objects) {
        fs::write(folder.path().join(name), object).unwrap();
    }
    fs::write(
        folder.path().join("main.cpp"),
        format!("extern \"C\" int printf(const char*, ...);\n{source}"),
    )
    .unwrap();
    let arguments = ["-mthumb", "-fPIE", "-pie", "-Wl,-z,text", "main.cpp", "-o", "main"];
    run(Command::new("arm-linux-gnueabihf-g++")
        .current_dir(&folder)
        .args(arguments)
        .args(names)
        .args(options));
    let printed = run(firth_corpus::Toolchain::ARM32.launcher("main".as_ref()).current_dir(&folder));
    Linked { executable: fs::read(folder.path().join("main")).unwrap(), printed }
}

pub(super) fn section_bytes(object: &[u8], name: &str) -> Vec<u8> {
    ElfFile32::<Endianness>::parse(object).unwrap().section_by_name(name).unwrap().data().unwrap().to_vec()
}

/// The section that a symbol is in.
pub(super) fn section_of(object: &[u8], symbol: &str) -> Option<String> {
    let file = ElfFile32::<Endianness>::parse(object).unwrap();
    let section = file.section_by_index(file.symbol_by_name(symbol)?.section_index()?).unwrap();
    Some(section.name().unwrap().into())
}

/// All that matters in an object, in a form that does not depend on the order of sections and symbols.
fn describe(object: &[u8]) -> BTreeMap<String, String> {
    let file = ElfFile32::<Endianness>::parse(object).unwrap();
    let section_name =
        |index| file.section_by_index(index).unwrap().name_bytes().unwrap().escape_ascii().to_string();
    let symbol_name = |index| match file.symbol_by_index(index).unwrap() {
        symbol if symbol.kind() == SymbolKind::Section => section_name(symbol.section_index().unwrap()),
        symbol => symbol.name_bytes().unwrap().escape_ascii().to_string(),
    };
    let mut facts = BTreeMap::new();
    facts.insert("system".into(), format!("{:?}", file.elf_header().e_ident.os_abi));
    for section in file.sections().filter(|section| section.size() > 0) {
        let (header, name) = (section.elf_section_header(), section_name(section.index()));
        let kind = header.sh_type(file.endian());
        if matches!(kind, elf::SHT_REL | elf::SHT_SYMTAB | elf::SHT_STRTAB | elf::SHT_GROUP) {
            continue;
        }
        // Sections of one name are told apart by their order.
        let name = (0..).map(|count| format!("{name}#{count}")).find(|key| !facts.contains_key(key)).unwrap();
        let link = (kind == elf::SHT_ARM_EXIDX).then(|| section_name(header.link(file.endian())));
        let shape =
            (section.flags(), section.size(), section.align(), header.sh_entsize(file.endian()), link);
        facts.insert(name.clone(), format!("{shape:?}"));
        for (line, bytes) in section.data().unwrap().chunks(32).enumerate() {
            facts.insert(format!("{name}+{:08x}", 32 * line), format!("{bytes:02x?}"));
        }
        for (offset, relocation) in section.relocations() {
            let RelocationTarget::Symbol(symbol) = relocation.target() else { panic!("no symbol") };
            facts.insert(format!("{name}+{offset:08x} {:?}", relocation.flags()), symbol_name(symbol));
        }
    }
    for symbol in file.symbols().filter(|symbol| symbol.kind() != SymbolKind::Section) {
        let (name, section) = (symbol_name(symbol.index()), symbol.section_index().map(section_name));
        if !matches!(name.as_str(), "$a" | "$d") {
            let facts_of_symbol =
                (symbol.flags(), section, symbol.is_common(), symbol.address(), symbol.size());
            facts.insert(format!("symbol {name}"), format!("{facts_of_symbol:?}"));
        }
    }
    for group in file.comdats() {
        use object::ObjectComdat;
        let is_empty = |&index: &_| file.section_by_index(index).unwrap().size() == 0;
        let mut members: Vec<String> =
            group.sections().filter(|index| !is_empty(index)).map(section_name).collect();
        members.sort();
        facts.insert(format!("group {}", symbol_name(group.symbol())), members.join(" "));
    }
    facts
}
