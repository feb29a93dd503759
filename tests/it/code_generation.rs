//! What the source can demand of the back end, apart from the frame: it is honoured, or refused by name.

use std::fs;

use firth_corpus::{Toolchain, output};

use crate::frames::{assembly_of, body, ir_of, prints};
use crate::support::{Scratch, must};

#[test]
fn tail_calls_can_be_forbidden() {
    let source = "
        int callee(int);
        __attribute__((not_tail_called)) int shy(int);
        int free_to(int x) { return callee(x); }
        int calls_shy(int x) { return shy(x); }
        __attribute__((disable_tail_calls)) int barred(int x) { return callee(x); }
        int obliged(int x) { __attribute__((musttail)) return callee(x); }";
    let cases =
        [("", [false, true, true, false]), ("-fno-optimize-sibling-calls", [true, true, true, false])];
    for (flags, expected) in cases {
        let assembly = assembly_of(source, flags);
        let calls =
            ["free_to", "calls_shy", "barred", "obliged"].map(|name| body(&assembly, name).contains("bl "));
        assert_eq!(calls, expected, "{flags}");
    }
}

#[test]
fn a_call_of_a_weak_function_stays_a_call() {
    let source = "__attribute__((weak)) void hook(void); void run(void) { hook(); }";
    let assembly = assembly_of(source, "");
    assert!(body(&assembly, "run").contains("\tbl hook"), "{assembly}");
}

#[test]
fn a_musttail_call_that_cannot_reuse_the_frame_is_an_error() {
    let cases = [
        (
            "%r = musttail call i32 @g(i32 %x, i32 1, i32 2, i32 3, i32 4)\nret i32 %r",
            "passes more on the stack",
        ),
        ("%r = musttail call i32 @h(i32 %x)\nret i32 %x", "returns another value"),
        ("%r = musttail call i32 @h(i32 %x)\nstore i32 0, ptr @v\nret i32 %r", "more to do"),
    ];
    for (code, message) in cases {
        let declarations = "@v = global i32 1\ndeclare i32 @g(i32, i32, i32, i32, i32)\ndeclare i32 @h(i32)";
        let scratch =
            Scratch::with("f.ll", format!("{declarations}\ndefine i32 @f(i32 %x) {{\n{code}\n}}\n"));
        scratch.fails("compile f.ll -O0 -o f.s", 1, message);
    }
}

#[test]
fn calls_that_must_not_be_merged_stay_apart() {
    let source = "
        ATTRIBUTE void report(void);
        void left(void), right(void), done(int);
        void f(int x) { if (x) { left(); report(); } else { right(); report(); } done(1); done(2); }";
    assert_eq!(assembly_of(source, "-DATTRIBUTE=").matches("\tbl report").count(), 1);
    assert_eq!(assembly_of(source, "-DATTRIBUTE=__attribute__((nomerge))").matches("\tbl report").count(), 2);
}

#[test]
fn a_function_that_asks_not_to_be_optimised_is_compiled_as_at_level_0() {
    let source = "__attribute__((optnone, noinline)) int f(int *p) { if (p) *p = 1; return 0; } int g(void) { return 0; }";
    let scratch = Scratch::new();
    let ir = ir_of(&scratch, source, "");
    let [plain, optimised] =
        ["-O0", "-O2"].map(|level| fs::read_to_string(must(scratch.compile(&ir, &[level], "s"))).unwrap());
    assert_eq!(body(&plain, "f"), body(&optimised, "f"));
}

#[test]
fn an_unaligned_object_is_passed_byte_by_byte_under_strict_alignment() {
    let module = |features: &str| {
        format!(
            "declare void @take(ptr byval([7 x i8]) align 1)
             define void @f(ptr %p) \"target-features\"=\"{features}\" {{
               call void @take(ptr byval([7 x i8]) align 1 %p)
               ret void
             }}"
        )
    };
    for (features, byte_loads) in [("-strict-align", 1), ("+strict-align", 7)] {
        let assembly = Scratch::with("f.ll", module(features)).succeeds("compile f.ll -o -").printed;
        assert_eq!(assembly.matches("ldrb").count(), byte_loads, "{assembly}");
    }
}

#[test]
fn a_debug_trap_is_a_breakpoint() {
    let source = r#"
        #include <signal.h>
        #include <stdio.h>
        #include <stdlib.h>
        static void stopped(int number) { printf("%d\n", number == SIGTRAP); exit(0); }
        int main(void) { signal(SIGTRAP, stopped); __builtin_debugtrap(); }"#;
    prints(source, "", "1\n");
}

#[test]
fn long_calls_go_through_a_register() {
    let source = r#"
        #include <stdio.h>
        __attribute__((noinline)) int quotient(int a, int b) { return printf("%d\n", a / b); }
        int main(int count, char **words) { quotient(84, count + 1); }"#;
    prints(source, "-mlong-calls", "42\n");
    let assembly = assembly_of(source, "-mlong-calls");
    assert!(!assembly.contains("\tbl ") && !assembly.contains("\tb printf"), "{assembly}");
}

#[test]
fn an_atomic_double_is_accessed_indivisibly() {
    let program = "firth 2
        function @swap: fn(ptr, f64) -> f64 {
        block %entry
          (memory %m0, value 0 %address: ptr, value 1 %new: f64) = Start
          (memory %m1, value 0 %old: f64) = Load(mode f64, align 8, order sequential) %m0, %address
          (memory %m2) = Store(mode f64, align 8, order sequential) %m1, %address, %new
          Return %m2, %old
        }";
    let assembly = Scratch::with("f.fir", program).succeeds("compile f.fir --verify-each -o -").printed;
    assert_eq!(["ldrexd", "strexd", "vldr", "vstr"].map(|name| assembly.matches(name).count()), [2, 1, 0, 0]);
}

#[test]
fn a_library_with_thread_locals_of_any_kind_can_be_loaded_late() {
    // Each array alone is more than the loader keeps spare in the static block.
    let library = r#"
        static __thread char own[8192];
        __attribute__((visibility("hidden"))) __thread char hidden[8192];
        __attribute__((tls_model("local-dynamic"))) static __thread char modelled[8192];
        __thread int exported = 4;
        extern __thread int alias __attribute__((alias("exported")));
        int bump(int at) { return ++own[at] + ++hidden[at] + ++modelled[at] + ++alias + 10 * (&alias == &exported); }"#;
    let main = r#"
        #include <dlfcn.h>
        #include <stdio.h>
        int main(void) {
            void *library = dlopen(LIBRARY, RTLD_NOW);
            if (library) printf("%d\n", ((int (*)(int))dlsym(library, "bump"))(100));
            else puts(dlerror());
        }"#;
    let scratch = Scratch::new();
    let shared = scratch.path("library.so");
    fs::write(scratch.path("main.c"), format!("#define LIBRARY {shared:?}\n{main}")).unwrap();
    let ir = ir_of(&scratch, library, "-fPIC");
    for (level, extension) in [("-O0", "s"), ("-O2", "o")] {
        let code = must(scratch.compile(&ir, &[level, "--verify-each"], extension));
        must(output(Toolchain::ARM32.gcc().arg("-shared").arg(code).arg("-o").arg(&shared)));
        assert_eq!(must(scratch.link_and_run(&[scratch.path("main.c")])), "18\n", "{level}");
    }
}

#[test]
fn position_dependent_input_agrees_with_a_library_on_the_address_of_its_function() {
    let main = r#"
        #include <stdio.h>
        void *own_address(void);
        int main(void) { printf("%d\n", own_address() == (void *)own_address); }"#;
    let scratch = Scratch::with("library.c", "void *own_address(void) { return (void *)own_address; }");
    let [source, shared, program] = ["library.c", "library.so", "program"].map(|name| scratch.path(name));
    must(output(Toolchain::ARM32.gcc().args(["-shared", "-fPIC"]).arg(source).arg("-o").arg(&shared)));
    let ir = ir_of(&scratch, main, "-fno-pic");
    assert!(fs::read_to_string(&ir).unwrap().contains("declare dso_local"));
    let code = must(scratch.compile(&ir, &["-O2"], "o"));
    must(output(Toolchain::ARM32.gcc().arg("-no-pie").args([code, shared]).arg("-o").arg(&program)));
    assert_eq!(must(Toolchain::ARM32.run(&program)), "1\n");
}

#[test]
fn a_thread_local_needs_no_call_where_its_place_is_fixed() {
    let source = "static __thread int own; int *address(void) { return &own; }";
    let cases =
        [("-fPIC", true), ("-fPIE", false), ("-fno-pic", false), ("-fPIC -ftls-model=initial-exec", false)];
    for (flags, calls) in cases {
        assert_eq!(assembly_of(source, flags).contains("__tls_get_addr"), calls, "{flags}");
    }
}

#[test]
fn a_call_that_is_left_of_a_marked_function_is_reported_with_its_place() {
    let source = r#"__attribute__((KIND("too long"))) void marked(void);
        static void check(int n) { if (n > 3) marked(); }
        void f(void) { check(LENGTH); }"#;
    let scratch = Scratch::new();
    ir_of(&scratch, source, "-g -DKIND=error -DLENGTH=3");
    assert_eq!(scratch.succeeds("compile unit.ll -o unit.s").said, "");
    ir_of(&scratch, source, "-g -DKIND=error -DLENGTH=4");
    scratch.fails(
        "compile unit.ll -o unit.s",
        1,
        "unit.c:2:47: it calls `marked`, which is declared with an error: too long",
    );
    ir_of(&scratch, source, "-g -DKIND=warning -DLENGTH=4");
    let said = scratch.succeeds("compile unit.ll -o unit.s").said;
    assert!(
        said.contains("unit.c:2:47: `f` calls `marked`, which is declared with a warning: too long"),
        "{said}"
    );
}

#[test]
fn what_the_back_end_cannot_honour_is_refused_by_name() {
    let features =
        ["+execute-only", "+soft-float", "+armv6", "+armv8-m.main", "-fp64", "+harden-sls-blr", "+novel"];
    for feature in features {
        let module =
            format!("define void @f() \"target-features\"=\"+neon,-d32,{feature}\" {{\nret void\n}}\n");
        Scratch::with("f.ll", module).fails(
            "compile f.ll -o f.s",
            1,
            &format!("feature \"{feature}\" is not"),
        );
    }
    let cases = [
        (r#"define void @f() "target-cpu"="cortex-m4" { ret void }"#, "cortex-m4"),
        (r#"define void @f() "probe-stack"="probe" { ret void }"#, "probe-stack"),
        (r#"define void @f() "zero-call-used-regs"="all" { ret void }"#, "zero-call-used-regs"),
        ("define void @f() shadowcallstack { ret void }", "shadowcallstack"),
        ("define float @f(half %unused, float %x) { ret float %x }", "f16 is not supported"),
        ("define void @f(ptr %p) { %x = load volatile fp128, ptr %p\nret void }", "f128 is not supported"),
        (
            "declare void @llvm.arm.hint(i32)\ndefine void @f() { call void @llvm.arm.hint(i32 1)\nret void }",
            "the intrinsic `llvm.arm.hint`",
        ),
        (
            r#"define void @f() "target-features"="+thumb-mode" { call void asm "mov r0, PC", "~{r0}"() ret void }"#,
            "`pc` is meant for Thumb",
        ),
        ("target triple = \"aarch64-unknown-linux-gnu\"", "no back end for aarch64"),
    ];
    for (module, message) in cases {
        let module = module.replace("{ ", "{\n").replace(" }", "\n}\n");
        Scratch::with("f.ll", module).fails("compile f.ll -o f.s", 1, message);
    }
}
