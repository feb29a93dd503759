//! What the written text says. `tests/it/export.rs` in the top folder has clang compile and run it.

use firth_irgraph::Program;

use crate::read;

fn program(fir: &str) -> Program {
    Program::from_text("test.fir", &format!("firth 2\n{fir}")).unwrap_or_else(|error| panic!("{error}"))
}

/// The text, which must also read back.
fn written(program: &Program) -> String {
    let text = firth_llvm::write(program).unwrap_or_else(|error| panic!("{error}"));
    read(&text);
    text
}

/// A function of `%x: i32` and `%p: ptr` that runs these lines, with `%m` for its first memory.
fn function(lines: &str) -> String {
    format!(
        "function @f: fn(i32, ptr) -> i32 {{\nblock %entry\n\
         (memory %m, value 0 %x: i32 as \"x\", value 1 %p: ptr as \"p\") = Start\n{lines}\n}}"
    )
}

#[track_caller]
fn assert_has(text: &str, pieces: &[&str]) {
    pieces.iter().for_each(|piece| assert!(text.contains(piece), "there is no `{piece}` in\n{text}"));
}

#[test]
fn what_could_be_poison_is_frozen_and_nothing_else_is() {
    let freezes = |operation: &str| {
        let lines = format!(
            "%masked: i32 = And %x, i32 31\n%float: f32 = Bitcast %x\n%r: i32 = {operation}\nReturn %m, %r"
        );
        written(&program(&function(&lines))).matches("freeze").count()
    };
    for operation in ["Shl %x, %x", "LShr %x, i32 32", "FloatToInt(signed) %float", "Unknown"] {
        assert_eq!(freezes(operation), 1, "{operation}");
    }
    for operation in ["Shl %x, %masked", "AShr %x, i32 31", "Rotr %x, %x", "Clz %x", "Add %x, %x"] {
        assert_eq!(freezes(operation), 0, "{operation}");
    }
}

#[test]
fn flags_are_not_written_back() {
    let text = written(&read(
        "define ptr @f(ptr %p, i32 %i) {
           %next = add nuw nsw i32 %i, 1
           %element = getelementptr inbounds i8, ptr %p, i32 %next
           ret ptr %element
         }",
    ));
    assert_has(&text, &["%next = add i32 %i, 1", "%element = getelementptr i8, ptr %p, i32 %next"]);
}

#[test]
fn only_the_optimiser_needs_loads_frozen() {
    let program =
        program(&function("(memory %n, value 0 %r: i32) = Load(mode i32, align 4) %m, %p\nReturn %n, %r"));
    assert!(written(&program).contains("freeze"));
    assert!(!firth_llvm::write_for_code_generator(&program).unwrap().contains("freeze"));
}

#[test]
fn a_slot_that_is_used_before_its_start_has_no_markers() {
    let has_markers = |first: &str, second: &str| {
        let lines = format!(
            "%slot = Slot(type i32, align 4)\n{}\n{}\n%m3 = LifetimeEnd %m2, %slot\nReturn %m3, %x",
            first.replace("OUT", "%m1").replace("IN", "%m"),
            second.replace("OUT", "%m2").replace("IN", "%m1"),
        );
        written(&program(&function(&lines))).contains("llvm.lifetime")
    };
    let (start, store) =
        ("OUT = LifetimeStart IN, %slot", "(memory OUT) = Store(mode i32, align 4) IN, %slot, %x");
    assert!(has_markers(start, store));
    assert!(!has_markers(store, start));
}

const CLEANS_UP: &str = "
declare void @work()
declare void @escape(ptr)
declare i32 @__gxx_personality_v0(...)
define void @f(i1 %which) personality ptr @__gxx_personality_v0 {
  %slot = alloca { ptr, i32 }
  br i1 %which, label %left, label %right
left:
  invoke void @work() to label %done unwind label %pad
right:
  invoke void @escape(ptr %slot) to label %done unwind label %pad
pad:
  %caught = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %caught
done:
  ret void
}";

#[test]
fn a_resume_gets_its_selector_back_or_is_never_inlined() {
    let text = written(&read(CLEANS_UP));
    assert!(text.contains("phi i32") && !text.contains("noinline"), "{text}");
    let through_memory = "%loaded = load { ptr, i32 }, ptr %slot\n resume { ptr, i32 } %loaded";
    assert_has(
        &written(&read(&CLEANS_UP.replace("resume { ptr, i32 } %caught", through_memory))),
        &["noinline"],
    );
}

#[test]
fn what_the_linker_and_the_optimiser_are_told_survives() {
    let text = written(&read(
        r#"
        $x = comdat any
        @x = linkonce_odr hidden global i32 1, section "own", comdat, align 8
        @t = internal thread_local(initialexec) global [2 x ptr] [ptr @x, ptr getelementptr (i8, ptr @x, i32 2)]
        @a = weak alias i32, ptr @x
        @llvm.used = appending global [1 x ptr] [ptr @t], section "llvm.metadata"
        @llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 7, ptr @init, ptr @x }]
        declare extern_weak void @init()
        define signext i8 @f(ptr noalias %p, i1 %flag) nounwind sspstrong "frame-pointer"="all" !dbg !6 {
          br i1 %flag, label %rare, label %done, !prof !0
        rare:
          store atomic i32 1, ptr %p release, align 4, !tbaa !1, !dbg !7
          br label %done
        done:
          ret i8 0
        }
        !0 = !{!"branch_weights", i32 1, i32 4}
        !1 = !{!2, !2, i64 0}
        !2 = !{!"int", !3, i64 0}
        !3 = !{!"root"}
        !5 = !DIFile(filename: "f.c", directory: "")
        !6 = distinct !DISubprogram(name: "f", file: !5, line: 3)
        !7 = !DILocation(line: 4, column: 9, scope: !6)
        "#,
    ));
    assert_has(
        &text,
        &[
            "$x = comdat any",
            r#"hidden global i32 1, section "own", comdat($x), align 8"#,
            "thread_local(initialexec) global [2 x ptr] [ptr @x, ptr getelementptr (i8, ptr @x, i32 2)]",
            "@a = weak alias i32, ptr @x",
            "@llvm.used = appending global [1 x ptr] [ptr @t]",
            "{ i32 7, ptr @init, ptr @x }",
            "declare extern_weak void @init()",
            "define signext i8 @f(ptr noalias %p, i1 %flag)",
            r#"nounwind sspstrong "frame-pointer"="all""#,
            "label %rare, label %done, !prof",
            "store atomic i32 1, ptr %p release, align 4, !tbaa",
            r#"!"branch_weights", i32 13107, i32 52428"#,
            "!DILocation(line: 4, column: 9",
        ],
    );
}

#[test]
fn odd_names_stay_names() {
    let name = r#"a\" = global i8 0\n;\xff"#;
    let original =
        program(&format!("global @\"{name}\": i8, section \"{name}\", comdat \"{name}\", initialiser 1"));
    let again = read(&written(&original));
    let [before, after] = [&original, &again].map(|program| {
        let describe = |entity| {
            let data = program.entity(entity);
            (program.name(entity).clone(), data.section.clone(), data.comdat.clone())
        };
        program.entities().map(describe).collect::<Vec<_>>()
    });
    assert_eq!(before, after);
}

#[test]
fn a_local_name_captures_no_call_of_the_library() {
    let lines = "(memory %n, value 0 %r: ptr) = Alloc(type i8, align 1, region heap) %m, %x\nReturn %n, %x";
    let text = written(&program(&format!(
        "global @calloc: i8, linkage internal, initialiser 1\n{}",
        function(lines)
    )));
    assert_has(&text, &["@local.calloc = internal global", "declare ptr @calloc(i32, i32)"]);
}

#[test]
fn what_llvm_cannot_say_is_refused_by_name() {
    let refusal = |fir: &str| firth_llvm::write(&program(fir)).unwrap_err().to_string();
    assert!(refusal("global @x: i8\nalias @a: i8, target @x").starts_with("in `a`: an alias"));
    assert!(refusal("global @llvm.x: i8").contains("`llvm.x`"));
    assert!(refusal("data_layout (pointer_bits 16, max_align 2)").contains("16 bits"));
    let atomic =
        "(memory %n, value 0 %r: i24) = Load(mode i24, align 4, order acquire) %m, %p\nReturn %n, %x";
    assert_eq!(refusal(&function(atomic)), "in `f`: LLVM has no atomic access to an i24");
    assert!(refusal(&function("Return %m, %p")).contains("must be i32"));
}

/// LLVM would exchange the two stores of `retype`, and the load of `peek` with the store that follows its call.
#[test]
fn an_access_loses_its_tag_where_a_store_of_another_type_may_follow() {
    let text = written(&read(
        r#"
        define i32 @retype(ptr %p, ptr %q) {
          store i32 1, ptr %p, !tbaa !1
          store float 2.0, ptr %q, !tbaa !2
          %kept = load i32, ptr %p, !tbaa !1
          ret i32 %kept
        }
        define i32 @peek(ptr %r) {
          %dropped = load i32, ptr %r, !tbaa !1
          ret i32 %dropped
        }
        define void @caller(ptr %s) {
          call i32 @peek(ptr %s)
          store float 3.0, ptr %s, !tbaa !2
          ret void
        }
        !1 = !{!3, !3, i64 0}
        !2 = !{!4, !4, i64 0}
        !3 = !{!"int", !5, i64 0}
        !4 = !{!"float", !5, i64 0}
        !5 = !{!"root"}
        "#,
    ));
    let accesses = text.lines().filter(|line| line.contains("store") || line.contains("load"));
    let are_tagged: Vec<bool> = accesses.map(|line| line.contains("!tbaa")).collect();
    assert_eq!(are_tagged, [false, true, true, false, true], "{text}");
}

#[test]
fn a_programs_own_function_is_not_taken_for_the_librarys() {
    let definition = |linkage: &str, name: &str| {
        written(&read(&format!("define {linkage} i32 @{name}(i32 %x) {{ ret i32 42 }}")))
    };
    assert_has(&definition("internal", "abs"), &["@abs(", "nobuiltin"]);
    assert_has(&definition("weak", "abs"), &["nobuiltin"]);
    assert!(!definition("available_externally", "abs").contains("nobuiltin"));
    assert_has(&definition("internal", "puts"), &["@local.puts("]);
    assert_has(&definition("internal", "sincosf"), &["@local.sincosf("]);
}

#[test]
fn a_call_cannot_force_the_inlining_of_handlers_that_would_go_wrong() {
    let caller = "define void @g() {\n call void @f(i1 true) alwaysinline\n ret void\n}";
    assert_has(&written(&read(&[CLEANS_UP, caller].concat())), &["alwaysinline"]);
    let through_memory = "%loaded = load { ptr, i32 }, ptr %slot\n resume { ptr, i32 } %loaded";
    let callee = CLEANS_UP.replace("resume { ptr, i32 } %caught", through_memory);
    assert!(!written(&read(&[&callee, caller].concat())).contains("alwaysinline"));
}

#[test]
fn a_common_variable_keeps_its_section() {
    assert_has(
        &written(&read("@x = common global i8 0, section \"own\"")),
        &["weak global i8 0, section \"own\""],
    );
}

#[test]
fn a_kept_intrinsic_never_throws() {
    assert_has(&written(&read("declare void @llvm.arm.hint(i32)")), &["nounwind"]);
}

#[test]
fn what_llvm_would_reject_or_get_wrong_is_refused() {
    for (text, cause) in [
        ("define fp128 @f(fp128 %x) {\n%r = frem fp128 %x, %x\nret fp128 %r\n}", "no `fmod` of an f128"),
        ("define void @f({ ptr, i32 } %e) { resume { ptr, i32 } %e }", "personality"),
        ("declare void @g(i8)\ndefine void @f() {\nmusttail call void @g(i8 1)\nret void\n}", "signature"),
        ("declare void @f(ptr sret(i8), ptr sret(i8))", "address of a result"),
        ("declare void @f(i32 sret(i8))", "address of a result"),
        ("declare void @f(ptr inreg byval(i8))", "by-value"),
        ("@x = global i8 1\n@a = weak alias i8, ptr @x\n@b = alias i8, ptr @a", "in `b`: an alias"),
        ("@x = common global i8 0\n@a = alias i8, ptr @x", "common"),
        ("@x = global i8 1\n@a = available_externally alias i8, ptr @x", "elsewhere"),
    ] {
        let refusal = firth_llvm::write(&read(text)).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
    let copy = "%n = CopyMemory(align 1, may_overlap, inline) %m, %p, %p, %x\nReturn %n, %x";
    assert!(firth_llvm::write(&program(&function(copy))).unwrap_err().to_string().contains("overlap"));
}
