use firth_irgraph::{CallRules, MemoryEffect, Op, Opcode, Program, Symbol};

use crate::refusals::refused;
use crate::{entity, graph, nodes, ops, read, returned};

/// The name of the only function that `f` calls.
fn callee(program: &Program) -> String {
    let graph = graph(program, "f");
    let [call] = nodes(graph, Opcode::Call)[..] else { panic!("not one call") };
    let &Op::SymConst(Symbol::Address(function)) = graph.op(graph.input(call, 1)) else { panic!("indirect") };
    program.name(function).to_string()
}

#[test]
fn library_calls_suit_the_target_and_the_float() {
    const ARM32: &str = "armv7-linux-gnueabihf";
    const X86_64: &str = "x86_64-linux-gnu";
    const AARCH64: &str = "aarch64-linux-gnu";
    for (triple, result, intrinsic, parameters, function) in [
        (ARM32, "i32", "lrint.i32.f32", "float", "lrintf"),
        (ARM32, "i64", "lrint.i64.f64", "double", "llrint"),
        (X86_64, "i64", "lround.i64.f80", "x86_fp80", "lroundl"),
        (X86_64, "i32", "lrint.i32.f64", "double", "llvm.lrint.i32.f64"),
        (X86_64, "fp128", "ldexp.f128.i32", "fp128, i32", "ldexpf128"),
        (AARCH64, "fp128", "ldexp.f128.i32", "fp128, i32", "ldexpl"),
        (AARCH64, "{ fp128, i32 }", "frexp.f128.i32", "fp128", "frexpl"),
        (AARCH64, "half", "roundeven.f16", "half", "llvm.roundeven.f16"),
        (X86_64, "x86_fp80", "powi.f80.i32", "x86_fp80, i32", "__powixf2"),
        (X86_64, "<2 x float>", "powi.v2f32.i32", "<2 x float>, i32", "llvm.powi.v2f32.i32"),
        (ARM32, "ptr", "thread.pointer", "", "__aeabi_read_tp"),
        (AARCH64, "ptr", "thread.pointer", "", "llvm.thread.pointer"),
    ] {
        let arguments: Vec<String> =
            parameters.split_terminator(", ").map(|ty| format!("{ty} undef")).collect();
        let program = read(&format!(
            "target triple = \"{triple}\"\n declare {result} @llvm.{intrinsic}({parameters})\n\
             define void @f() {{\n %r = call {result} @llvm.{intrinsic}({})\n ret void\n}}",
            arguments.join(", ")
        ));
        assert_eq!(callee(&program), function);
    }
}

#[test]
fn a_static_function_does_not_take_the_librarys_calls() {
    let program = read(
        "define internal void @roundeven() { ret void }
        declare double @llvm.roundeven.f64(double)
        define double @f(double %x) {
            %r = call double @llvm.roundeven.f64(double %x)
            ret double %r
        }",
    );
    assert_eq!(callee(&program), "roundeven");
    assert!(!program.is_defined(program.find("roundeven").unwrap()));
}

#[test]
fn an_unknown_intrinsic_is_kept_as_a_call_with_its_attributes() {
    let program = read(
        "declare i32 @llvm.novel.i32(i32, i8 immarg) nounwind willreturn memory(none)
        define i32 @f(i32 %x) {
            %r = call i32 @llvm.novel.i32(i32 %x, i8 3)
            ret i32 %r
        }",
    );
    assert_eq!(callee(&program), "llvm.novel.i32");
    assert_eq!(entity(&program, "llvm.novel.i32").as_function().unwrap().memory, MemoryEffect::None);
    let [Op::Call(site)] = ops(graph(&program, "f"), Opcode::Call)[..] else { unreachable!() };
    assert!(site.no_unwind && site.rules == CallRules::NO_MERGE);
}

#[test]
fn an_intrinsic_that_is_more_than_a_call_is_refused() {
    for (call, cause) in [
        ("call i32 §@llvm.arm.ldrex.p0(ptr elementtype(i32) null)", "`elementtype`"),
        ("call i8 §@llvm.arm.ldrex.p0(ptr null)", "other types"),
        ("call i32 @f(ptr §@llvm.arm.ldrex.p0)", "has no address"),
    ] {
        refused(
            &format!("declare i32 @llvm.arm.ldrex.p0(ptr)\ndefine void @f() {{\n{call}\nret void\n}}"),
            cause,
        );
    }
}

#[test]
fn promises_vanish_and_demands_stay() {
    let program = read(
        r#"define void @f(ptr %p) {
        call void @llvm.assume(i1 true) [ "align"(ptr %p, i64 16), "nonnull"(ptr %p) ]
        call void @llvm.memset.inline.p0.i32(ptr %p, i8 0, i32 64, i1 false)
        call void @llvm.debugtrap()
        ret void
    }"#,
    );
    let graph = graph(&program, "f");
    assert!(matches!(ops(graph, Opcode::FillMemory)[..], [Op::FillMemory(access)] if access.inline));
    assert_eq!([Opcode::DebugTrap, Opcode::Trap, Opcode::Call].map(|it| nodes(graph, it).len()), [1, 0, 0]);
}

#[test]
fn an_outer_frame_is_found_through_the_chain() {
    let program = read(
        "target triple = \"x86_64-linux-gnu\"
        define ptr @f() {
            %r = call ptr @llvm.returnaddress(i32 1)
            ret ptr %r
        }",
    );
    let graph = graph(&program, "f");
    let address_of = |loaded| graph.input(graph.skip_proj(loaded), 1);
    let [outer_frame, offset] = graph.operands(address_of(returned(graph)));
    assert_eq!(graph.as_i64(offset), Some(8));
    assert_eq!(graph.opcode(address_of(outer_frame)), Opcode::FrameAddress);
}
