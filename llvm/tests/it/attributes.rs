use firth_irgraph::{
    CallDiagnostic, CallRules, FramePointer, Function, Inlining, Op, Opcode, Program, StackProtector,
    TlsModel,
};
use firth_llvm::Options;

use crate::{entity, graph, ops, read, read_with};

fn function<'a>(program: &'a Program, name: &str) -> &'a Function {
    entity(program, name).as_function().unwrap()
}

fn passed_on(function: &Function) -> String {
    function.target_attributes.iter().map(|(name, value)| format!("{name}={value};")).collect()
}

#[test]
fn a_definition_keeps_what_is_demanded_of_its_code() {
    let program = read(
        r#"define void @f() #0 { ret void }
        declare void @g() #0
        attributes #0 = { sspstrong null_pointer_is_valid nomerge nobuiltin nonlazybind noredzone alignstack=32
            optsize "frame-pointer"="non-leaf" "stack-protector-buffer-size"="4" "no-builtin-strlen"
            "disable-tail-calls"="true" "target-features"="+neon,+strict-align" "probe-stack"="inline-asm"
            "dontcall-error"="too \22big\22" "no-trapping-math"="true" "split-stack"="false" }"#,
    );
    let (defined, declared) = (function(&program, "f"), function(&program, "g"));
    assert_eq!((defined.stack_protector, defined.protected_buffer_size), (StackProtector::Strong, Some(4)));
    assert_eq!(defined.frame_pointer, FramePointer::NonLeaf);
    assert!(defined.null_is_valid && defined.no_tail_calls && defined.strict_align);
    assert!(!defined.allows_builtin("strlen") && defined.allows_builtin("memcpy"));
    assert_eq!(
        passed_on(defined),
        "alignstack=32;nonlazybind=;noredzone=;probe-stack=inline-asm;target-features=+neon,+strict-align;"
    );
    assert!(declared.no_merge && declared.no_builtin);
    assert_eq!(declared.diagnostic, Some(CallDiagnostic::Error("too \"big\"".into())));
    assert_eq!(passed_on(declared), "nonlazybind=;");

    let again = read(&firth_llvm::write(&program).unwrap());
    assert_eq!(passed_on(function(&again, "f")), passed_on(defined));
}

#[test]
fn what_concerns_only_a_body_is_harmless_elsewhere() {
    let program = read("declare void @g() naked \"interrupt\"\n attributes #0 = { novel }");
    assert_eq!(*function(&program, "g"), Function::default());
}

#[test]
fn a_call_keeps_its_rules() {
    for (call, rules) in [
        ("musttail call void @f()", CallRules::MUST_TAIL),
        ("notail call void @f() nomerge", CallRules::NO_TAIL | CallRules::NO_MERGE),
        ("call void @f() nobuiltin noinline", CallRules::NO_BUILTIN | CallRules::NO_INLINE),
        ("call void @f() alwaysinline \"no-builtins\" noredzone", CallRules::ALWAYS_INLINE),
        ("tail call void @f() builtin", CallRules::empty()),
    ] {
        let program = read(&format!("define void @f() {{\n {call}\n ret void\n}}"));
        let [Op::Call(site)] = ops(graph(&program, "f"), Opcode::Call)[..] else { panic!("not one call") };
        assert_eq!(site.rules, rules, "{call}");
    }
}

#[test]
fn optnone_is_honoured_unless_it_is_clangs_mark_of_o0() {
    let marked = "define void @f() noinline optnone { ret void }\n";
    let clang = "!llvm.ident = !{!0}\n!0 = !{!\"Debian clang version 14.0.6\"}\n";
    let outcome = |program: Program| (function(&program, "f").no_optimise, function(&program, "f").inlining);
    assert_eq!(outcome(read(&[marked, clang].concat())), (false, Inlining::Default));

    let mut options = Options::default();
    options.honour_optnone = true;
    assert_eq!(outcome(read_with(&[marked, clang].concat(), &options)), (true, Inlining::Never));
    assert_eq!(outcome(read(marked)), (true, Inlining::Never));
    for sign_of_optimisation in [
        "define void @g() { ret void }",
        "declare void @llvm.lifetime.start.p0(ptr)",
        "!1 = !{!2, !2, i64 0}\n!2 = !{!\"int\", !3, i64 0}\n!3 = !{!\"root\"}",
    ] {
        assert_eq!(outcome(read(&[marked, clang, sign_of_optimisation].concat())), (true, Inlining::Never));
    }
}

#[test]
fn an_old_clangs_branch_protection_moves_to_its_functions() {
    let program = read(
        r#"target triple = "aarch64-linux-gnu"
        define void @f() { ret void }
        define void @g() "branch-target-enforcement"="false" "sign-return-address"="none" { ret void }
        !llvm.module.flags = !{!0, !1, !2}
        !llvm.ident = !{!3}
        !0 = !{i32 1, !"branch-target-enforcement", i32 1}
        !1 = !{i32 1, !"sign-return-address", i32 1}
        !2 = !{i32 1, !"sign-return-address-all", i32 0}
        !3 = !{!"clang version 14.0.6"}"#,
    );
    assert_eq!(
        passed_on(function(&program, "f")),
        "branch-target-enforcement=true;sign-return-address=non-leaf;sign-return-address-key=a_key;"
    );
    assert_eq!(passed_on(function(&program, "g")), "sign-return-address=none;sign-return-address-key=a_key;");
}

#[test]
fn module_flags_are_kept() {
    let program = read(
        r#"@g = global i8 0
        !llvm.module.flags = !{!0, !1, !2, !3, !4, !5}
        !llvm.linker.options = !{}
        !novel = !{!6}
        !0 = !{i32 1, !"wchar_size", i32 2}
        !1 = !{i32 1, !"min_enum_size", i32 1}
        !2 = !{i32 8, !"PIC Level", i32 2}
        !3 = !{i32 8, !"cf-protection-branch", i32 0}
        !4 = !{i32 1, !"SemanticInterposition", i32 1}
        !5 = !{i32 7, !"debug-info-assignment-tracking", i1 true}
        !6 = !{i32 1, !"no flag", i32 1}
        ^0 = module: (path: "a summary", hash: (0, 0))"#,
    );
    assert_eq!((program.wchar_size, program.min_enum_size), (Some(2), Some(1)));
    assert_eq!(program.target_flags, [("PIC Level".into(), 2)]);
    assert!(entity(&program, "g").interposable);
}

#[test]
fn the_section_pragma_places_each_entity_by_its_kind() {
    let program = read(
        r#"@zero = global [2 x i8] zeroinitializer #0
        @one = global i8 1 #0
        @fixed = constant i8 0 #0
        @table = constant [1 x ptr] [ptr @one] #0
        @own = global i8 0, section "mine" #0
        @each = thread_local global i8 0 #0
        define void @code() "implicit-section-name"="T" { ret void }
        attributes #0 = { "bss-section"="B" "data-section"="D" "relro-section"="L" "rodata-section"="R" }
        !llvm.module.flags = !{!0}
        !0 = !{i32 8, !"PIC Level", i32 2}"#,
    );
    let section = |name| entity(&program, name).section.clone().unwrap_or_default().to_string();
    let sections = ["zero", "one", "fixed", "table", "own", "each", "code"].map(section);
    assert_eq!(sections, ["B", "D", "R", "L", "mine", "", "T"]);
}

#[test]
fn globals_keep_what_the_linker_and_loader_need() {
    let program = read(
        "@a = thread_local(localexec) externally_initialized global i8 0, no_sanitize_address
        @b = linkonce_odr global i8 0
        @c = external global i8
        declare void @f()
        @llvm.used = appending global [1 x ptr] [ptr @a]
        @llvm.compiler.used = appending global [1 x ptr] [ptr @b]
        @llvm.global_ctors = appending global [2 x { i32, ptr, ptr }]
            [{ i32, ptr, ptr } { i32 1, ptr @f, ptr @b }, { i32, ptr, ptr } { i32 2, ptr @f, ptr @c }]",
    );
    let global = entity(&program, "a").as_global().unwrap();
    assert_eq!((global.tls_model, global.externally_initialised), (TlsModel::LocalExec, true));
    let kept =
        ["a", "b"].map(|name| (entity(&program, name).retained, entity(&program, name).linker_retained));
    assert_eq!(kept, [(true, true), (true, false)]);
    assert_eq!(program.constructors.iter().map(|hook| hook.key).collect::<Vec<_>>(), [program.find("b")]);
}

#[test]
fn assembly_keeps_its_dialect_and_pointees() {
    let program = read(
        r#"define void @f(ptr %p) {
        call void asm sideeffect alignstack inteldialect "", "=*m,r"(ptr elementtype(i16) %p, ptr %p)
        ret void
    }"#,
    );
    let [Op::Asm(assembly)] = ops(graph(&program, "f"), Opcode::Asm)[..] else { panic!("not one Asm") };
    assert!(assembly.intel_syntax && assembly.align_stack);
    assert_eq!(assembly.pointees, [program.types().int(16)]);
}
