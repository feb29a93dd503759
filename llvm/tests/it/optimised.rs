//! Attributes that are passed on, and that the optimiser must also heed.

use firth_irgraph::{Opcode, Program};
use firth_transform::{Driver, DriverOptions, Level, Pipeline, Registry};

use crate::{entity, graph, nodes, read, returned};

fn after(pipeline: &Pipeline, text: &str) -> Program {
    let mut program = read(text);
    Driver::new(DriverOptions::default()).run(pipeline, &mut program).unwrap();
    program
}

fn optimised(text: &str) -> Program {
    after(&Pipeline::for_level(Level::O2, &Registry::default()), text)
}

/// A function `@f` that returns the size of what this call allocates.
fn size_of(call: &str) -> String {
    format!(
        "define i32 @f(i8 %n) {{
            %p = call ptr {call}
            %size = call i32 @llvm.objectsize.i32.p0(ptr %p, i1 false, i1 true, i1 true)
            ret i32 %size
        }}"
    )
}

#[test]
fn an_allocator_of_the_programs_own_has_sizes() {
    let declaration = "declare ptr @grab(ptr, i8, i32) allocsize(1, 2)\n";
    let program = optimised(&[declaration, &size_of("@grab(ptr null, i8 200, i32 3)")].concat());
    assert_eq!(graph(&program, "f").as_i64(returned(graph(&program, "f"))), Some(600));
    assert!(firth_llvm::write(&program).unwrap().contains("{ allocsize(1, 2) }"));

    let program = optimised(&[declaration, &size_of("@grab(ptr null, i8 %n, i32 1)")].concat());
    assert_eq!(graph(&program, "f").opcode(returned(graph(&program, "f"))), Opcode::ZExt);
}

#[test]
fn a_size_is_not_taken_from_another_argument_once_one_is_removed() {
    let program = after(
        &Pipeline::parse("dead-arguments", &Registry::default()).unwrap(),
        "declare ptr @grab(i32, i32)
        define internal ptr @own(i32 %unused, i32 %size, i32 %flags) noinline allocsize(1) {
            %p = call ptr @grab(i32 %size, i32 %flags)
            ret ptr %p
        }
        define ptr @f(i32 %size, i32 %flags) {
            %p = call ptr @own(i32 0, i32 %size, i32 %flags)
            ret ptr %p
        }",
    );
    assert_eq!(program.signature(program.find("own").unwrap()).parameters.len(), 2);
    assert_eq!(entity(&program, "own").as_function().unwrap().target_attribute("allocsize"), None);
}

#[test]
fn hardened_code_stays_hardened_when_it_is_inlined() {
    let text = |attributes: &str| {
        format!(
            "define internal i8 @guarded(ptr %p) {attributes} {{
                %byte = load volatile i8, ptr %p
                ret i8 %byte
            }}
            define i8 @f(ptr %p) {{
                %byte = call i8 @guarded(ptr %p)
                ret i8 %byte
            }}"
        )
    };
    let calls = |program: &Program| nodes(graph(program, "f"), Opcode::Call).len();
    assert_eq!(calls(&optimised(&text(""))), 0);
    for hardening in ["speculative_load_hardening", "safestack"] {
        assert_eq!(calls(&optimised(&text(hardening))), 1, "{hardening}");
        let forced = optimised(&text(&format!("{hardening} alwaysinline")));
        assert_eq!(calls(&forced), 0);
        assert!(entity(&forced, "f").as_function().unwrap().target_attribute(hardening).is_some());
    }
}
