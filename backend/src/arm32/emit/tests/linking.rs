//! What the linker must be able to do with a file: drop, keep and order its sections, and bind its names.

use firth_irgraph::{Entity, EntityKind, Hook, Linkage, Symbol};
use object::read::elf::{ElfFile32, SectionHeader};
use object::{Endianness, Object, ObjectSymbol, SymbolKind, elf};

use super::module::address_of;
use super::tools::{Unit, gnu_assemble, inst, link_and_run, ret, section_bytes, section_of};
use crate::arm32::emit::Item;
use crate::arm32::inst::{Kind, Reg, Sym, Via};
use crate::object::{Format, Unwritable};

impl Unit {
    /// The file as Firth writes it, and as the GNU assembler makes it from the text.
    fn both_objects(&self) -> [Vec<u8>; 2] {
        [self.checked_object(), gnu_assemble(&self.emit(Format::Assembly).unwrap())]
    }

    /// An internal function that prints a letter.
    fn printer(&mut self, letter: char) -> Entity {
        self.define("print", Linkage::Internal, vec![set_r0(letter as u16), jump(Sym::Runtime("putchar"))])
    }

    fn put_in(&mut self, entity: Entity, section: &str) {
        self.program.entity_mut(entity).section = Some(section.into());
    }
}

fn set_r0(value: u16) -> Item {
    inst(Kind::Movw { rd: Reg::core(0), value })
}

fn jump(callee: Sym) -> Item {
    inst(Kind::TailCall { callee })
}

fn has_symbol(file: &[u8], name: &str) -> bool {
    ElfFile32::<Endianness>::parse(file).unwrap().symbol_by_name(name).is_some()
}

fn keyed(function: Entity, key: Entity) -> Hook {
    let mut hook = Hook::new(function, u16::MAX);
    hook.key = Some(key);
    hook
}

#[test]
fn the_linker_drops_what_is_unused_but_not_what_is_retained() {
    let mut unit = Unit::new();
    unit.own_sections = true;
    unit.define("live", Linkage::External, vec![set_r0(5), ret()]);
    unit.define("dead_code", Linkage::External, vec![ret()]);
    let mut retained = vec![unit.define("kept_code", Linkage::Internal, vec![ret()])];
    for (name, traits, value) in [("data", "", 1), ("zeros", "", 0), ("constant", "r", 1), ("thread", "t", 1)]
    {
        unit.global(&format!("dead_{name}"), Linkage::External, traits, unit.int(value));
        retained.push(unit.global(&format!("kept_{name}"), Linkage::Internal, traits, unit.int(value)));
    }
    retained.push(unit.global("kept_common", Linkage::Common, "", unit.int(0)));
    retained.push(unit.global("kept_string", Linkage::Internal, "ru", unit.bytes(b"text\0")));
    for &entity in &retained {
        unit.program.entity_mut(entity).linker_retained = true;
    }
    for object in unit.both_objects() {
        assert_eq!(section_of(&object, "live").unwrap(), ".text.live");
        assert_eq!(section_bytes(&object, ".ARM.exidx.text.live").len(), 8);
        let source = r#"extern "C" int live(); int main() { printf("%d", live()); }"#;
        let linked = link_and_run(&[&object], source, &["-Wl,--gc-sections"]);
        assert_eq!(linked.printed, "5");
        for entity in unit.program.entities() {
            let name = unit.program.name(entity).to_string();
            assert_eq!(has_symbol(&linked.executable, &name), !name.starts_with("dead"), "{name}");
        }
    }
}

#[test]
fn a_variables_name_does_not_change_how_its_section_is_treated() {
    let mut unit = Unit::new();
    unit.own_sections = true;
    unit.global("rel.ro", Linkage::Internal, "", unit.int(1));
    unit.global("text", Linkage::Private, "ru", unit.bytes(b"a\0"));
    unit.global("str1.1", Linkage::Internal, "r", unit.int(1));
    let object = unit.checked_object();
    assert_eq!(section_of(&object, "rel.ro").unwrap(), ".data._rel.ro");
    let file = ElfFile32::<Endianness>::parse(&*object).unwrap();
    let shared = file.section_by_name(".rodata.str1.1").unwrap();
    assert_eq!(shared.elf_section_header().sh_flags(file.endian()), elf::SHF_ALLOC);
}

#[test]
fn a_keyed_hook_runs_once_and_in_its_turn() {
    let module = |[before, after]: [char; 2]| {
        let mut unit = Unit::new();
        let inline = unit.global("inline", Linkage::LinkOnceOdr, "c", unit.int(0));
        let weak = unit.global("weak", Linkage::WeakOdr, "", unit.int(0));
        let elsewhere = unit.global("elsewhere", Linkage::External, "d", unit.int(0));
        let [before, once, also_once, never, after] = [before, 'I', 'W', '!', after].map(|c| unit.printer(c));
        unit.program.entity_mut(once).comdat = Some("inline".into());
        let [before, after] = [before, after].map(|function| Hook::new(function, u16::MAX));
        let hooks = [before, keyed(once, inline), keyed(also_once, weak), keyed(never, elsewhere), after];
        unit.program.constructors.extend(hooks);
        unit.both_objects()
    };
    for (first, second) in module(['a', 'b']).iter().zip(&module(['c', 'd'])) {
        assert_eq!(link_and_run(&[first, second], "int main() {}", &[]).printed, "aIWbcd");
    }
}

#[test]
fn a_well_known_name_gives_a_section_its_type() {
    let mut unit = Unit::new();
    let early = unit.declare("early", Linkage::External);
    let cases = [
        (".preinit_array", unit.address(Symbol::Address(early), 0), elf::SHT_PREINIT_ARRAY),
        (".init_array.00200", unit.address(Symbol::Address(early), 0), elf::SHT_INIT_ARRAY),
        (".bss.mine", unit.int(0), elf::SHT_NOBITS),
        (".noinit", unit.int(0), elf::SHT_NOBITS),
        (".note.mine", unit.int(0), elf::SHT_NOTE),
        (".bssy", unit.int(0), elf::SHT_PROGBITS),
    ];
    for (section, value, _) in cases {
        let traits = if section.starts_with(".note") { "r" } else { "" };
        let variable = unit.global("v", Linkage::Internal, traits, value);
        unit.put_in(variable, section);
    }
    let object = unit.checked_object();
    let file = ElfFile32::<Endianness>::parse(&*object).unwrap();
    for (section, _, kind) in cases {
        let found = file.section_by_name(section).unwrap().elf_section_header().sh_type(file.endian());
        assert_eq!(found, kind, "{section}");
    }
}

#[test]
fn what_cannot_share_a_section_is_refused() {
    // Each member is a function, or a variable with these traits.
    let outcome = |section: &str, members: &[&str]| {
        let mut unit = Unit::new();
        for &member in members {
            let entity = match member {
                "code" => unit.define("f", Linkage::External, vec![ret()]),
                traits => unit.global("v", Linkage::External, traits, unit.int(1)),
            };
            unit.put_in(entity, section);
        }
        unit.emit(Format::Object).map(|_| unit.checked_object())
    };
    for members in [&["r", ""][..], &["code", "r"], &["t", "t"]] {
        assert!(outcome("mine", members).is_ok(), "{members:?}");
    }
    let conflicts: [(&str, &[&str]); 8] = [
        ("mine", &["code", ""]),
        ("mine", &["t", ""]),
        ("mine", &["r", "t"]),
        (".data", &["t"]),
        (".tdata", &[""]),
        (".text.mine", &[""]),
        (".ARM.exidx", &["r"]),
        (".symtab", &["r"]),
    ];
    for (section, members) in conflicts {
        let result = outcome(section, members);
        assert!(matches!(result, Err(Unwritable::SectionConflict { .. })), "{section} with {members:?}");
    }
}

#[test]
fn a_static_name_does_not_capture_a_library_call() {
    let mut unit = Unit::new();
    let own = unit.define("toupper", Linkage::Internal, vec![set_r0('s'.try_into().unwrap()), ret()]);
    unit.define("call_own", Linkage::External, vec![address_of(Via::Pc, own, 0), jump(Sym::Entity(own))]);
    unit.define("call_library", Linkage::External, vec![jump(Sym::Runtime("toupper"))]);
    unit.global("__aeabi_unwind_cpp_pr0", Linkage::Internal, "", unit.int(1));
    let source = r#"extern "C" int call_own(), call_library(int);
        int main() { printf("%c%c", call_own(), call_library('l')); }"#;
    for object in unit.both_objects() {
        assert_eq!(section_of(&object, "toupper.1").unwrap(), ".text");
        assert_eq!(section_of(&object, "__aeabi_unwind_cpp_pr0"), None);
        assert_eq!(link_and_run(&[&object], source, &[]).printed, "sL");
    }
    unit.define("by_text", Linkage::External, vec![Item::Assembly("b toupper".into())]);
    assert_eq!(unit.emit(Format::Assembly), Err(Unwritable::AmbiguousInAssembly("toupper".into())));
}

#[test]
fn a_static_is_not_taken_for_a_mapping_symbol() {
    let mut unit = Unit::new();
    unit.define("$t", Linkage::Internal, vec![ret()]);
    assert!(!has_symbol(&unit.checked_object(), "$t"));
}

#[test]
fn a_distance_to_a_weak_symbol_follows_the_definition_that_wins() {
    let mut unit = Unit::new();
    let weak = unit.global("chosen", Linkage::Weak, "", unit.int(1));
    let origin = unit.global("origin", Linkage::External, "", unit.int(2));
    unit.global(
        "distance",
        Linkage::External,
        "",
        unit.distance(Symbol::Address(weak), Symbol::Address(origin)),
    );
    let source = r#"extern "C" { int chosen = 9; extern char origin[]; extern int distance; }
        int main() { printf("%d", *(int *)(origin + distance)); }"#;
    assert_eq!(unit.run_with(source), "9");
}

#[test]
fn an_alias_of_a_thread_local_is_thread_local() {
    let mut unit = Unit::new();
    let variable = unit.global("variable", Linkage::Internal, "t", unit.int(1));
    let inner = unit.alias("inner", Linkage::Internal, variable, 0);
    unit.alias("outer", Linkage::External, inner, 0);
    let object = unit.checked_object();
    let file = ElfFile32::<Endianness>::parse(&*object).unwrap();
    assert_eq!(file.symbol_by_name("outer").unwrap().kind(), SymbolKind::Tls);
}

#[test]
fn a_string_that_is_initialised_from_outside_is_not_merged() {
    let mut unit = Unit::new();
    let text = unit.global("text", Linkage::Internal, "ru", unit.bytes(b"patch me\0"));
    let EntityKind::Global(global) = &mut unit.program.entity_mut(text).kind else { unreachable!() };
    global.externally_initialised = true;
    assert_eq!(section_of(&unit.checked_object(), "text").unwrap(), ".rodata");
}

#[test]
fn attributes_record_the_variant_of_the_abi() {
    let has = |unit: &Unit, attribute: [u8; 2]| {
        section_bytes(&unit.checked_object(), ".ARM.attributes").windows(2).any(|pair| pair == attribute)
    };
    let (short_wchar, small_enums, word_enums, unaligned) = ([18, 2], [26, 1], [26, 2], [34, 1]);
    let mut unit = Unit::new();
    let function = unit.define("f", Linkage::External, vec![ret()]);
    assert!(has(&unit, unaligned) && !has(&unit, word_enums));
    unit.program.min_enum_size = Some(4);
    assert!(has(&unit, word_enums));
    unit.program.min_enum_size = Some(1);
    unit.program.wchar_size = Some(2);
    let EntityKind::Function(attributes) = &mut unit.program.entity_mut(function).kind else {
        unreachable!()
    };
    attributes.strict_align = true;
    assert!(has(&unit, short_wchar) && has(&unit, small_enums) && !has(&unit, unaligned));
}
