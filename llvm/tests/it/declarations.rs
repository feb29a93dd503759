use firth_irgraph::{
    ConstantKind, Convention, EntityKind, Extension, Hook, Inlining, Linkage, MemoryEffect, Op, Opcode,
    Visibility,
};

use crate::{graph, ops, read};

pub const SAMPLE: &str = include_str!("samples/declarations.ll");

#[test]
fn entities_come_in_the_order_of_the_file() {
    let program = read(SAMPLE);
    let names: Vec<String> = program.entities().map(|entity| program.name(entity).to_string()).collect();
    assert_eq!(names.join(" "), "table inside zeros shape elsewhere second print mark inlined calls frexp");
}

#[test]
fn globals_keep_their_attributes_and_values() {
    let program = read(SAMPLE);
    let data = |name| program.entity(program.find(name).unwrap());
    let value = |name| data(name).as_global().unwrap().initialiser.unwrap();
    let (table, inside) = (data("table"), data("inside"));
    assert!(
        table.retained && table.unnamed_address && table.dso_local && table.as_global().unwrap().read_only
    );
    assert_eq!((table.section.clone(), table.align.unwrap().bytes()), (Some(".mine".into()), 16));
    assert_eq!((inside.linkage, inside.visibility), (Linkage::WeakOdr, Visibility::Hidden));
    assert_eq!(inside.comdat, Some("group".into()));
    assert_eq!(value("inside"), program.const_address(program.find("table").unwrap(), 8));
    assert_eq!(
        data("second").kind,
        EntityKind::Alias(program.const_address(program.find("table").unwrap(), 4))
    );
    assert_eq!(*program.constants().kind(value("zeros")), ConstantKind::Zero);
    assert!(data("zeros").as_global().unwrap().thread_local);
    assert!(!program.is_defined(program.find("elsewhere").unwrap()));
    assert_eq!(*program.types().layout(data("shape").ty).unwrap().offsets, [0, 1, 12]);
    assert_eq!(program.constructors, [Hook::new(program.find("calls").unwrap(), 101)]);
    assert_eq!(program.assembly, [".globl marker".into()]);
}

#[test]
fn functions_keep_their_promises() {
    let program = read(SAMPLE);
    let function = |name| program.entity(program.find(name).unwrap()).as_function().unwrap();
    let inlining = ["calls", "print", "inlined"].map(|name| function(name).inlining);
    assert_eq!(inlining, [Inlining::Default, Inlining::Never, Inlining::Always]);
    assert_eq!(function("inlined").memory, MemoryEffect::Read);
}

#[test]
fn a_call_has_its_own_attributes_and_the_callees() {
    let program = read(SAMPLE);
    let [Op::Call(print), Op::Call(mark), _] = ops(graph(&program, "calls"), Opcode::Call)[..] else {
        panic!()
    };
    assert!(print.no_unwind && !print.tail && mark.returns_twice && mark.tail);
    let signature = program.types().signature(print.signature).unwrap();
    assert_eq!((signature.variadic_from, signature.convention), (Some(1), Convention::SoftFloat));
    assert!(signature.no_return && signature.parameters[0].no_alias);
    assert_eq!(signature.result.unwrap().extension, Extension::Sign);
    assert_eq!(signature.parameters[1].extension, Extension::Zero);
    assert_eq!(signature.parameters[2].by_value.unwrap().1.bytes(), 8);
}

#[test]
fn an_assembler_name_may_be_another_name_of_a_definition() {
    let program = read("define i32 @f() {\n ret i32 0\n}\n declare void @\"\\01f\"()");
    assert_eq!(program.entities().count(), 1);
    assert!(program.signature(program.find("f").unwrap()).result.is_some());
}

#[test]
fn line_ends_tabs_and_a_byte_order_mark_make_no_difference() {
    let text = [SAMPLE, crate::control::SAMPLE].concat();
    let saved = format!("\u{feff}; größe\r\n{}", text.replace('\n', "\r\n").replace("  ", "\t").trim_end());
    assert_eq!(read(&saved).to_text(), read(&text).to_text());
}

#[test]
fn the_number_of_threads_makes_no_difference() {
    let text = [SAMPLE, crate::control::SAMPLE].concat();
    let on = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| read(&text))
    };
    assert_eq!(on(1).to_text(), on(4).to_text());
}

#[test]
fn every_kind_of_line_end_gives_the_same_program() {
    for text in [include_str!("samples/control.ll"), include_str!("samples/declarations.ll")] {
        let text = format!("; A comment.\n{}", text.replace("{\n", "{ ; Another, with a }.\n"));
        for end in ["\r\n", "\r"] {
            assert_eq!(read(&text.replace('\n', end)).to_text(), read(&text).to_text());
        }
    }
}
