//! What the back end does about a function's frame on request: the stack protector, stack probes, frame records and
//! reserved registers.

use std::fs;
use std::path::PathBuf;

use firth_corpus::{Toolchain, output};

use crate::support::{Scratch, must};

const LEVELS: [&str; 2] = ["-O0", "-O2"];

/// Has clang turn C into IR in the folder, with these flags.
pub fn ir_of(scratch: &Scratch, source: &str, flags: &str) -> PathBuf {
    let [c, ir] = ["unit.c", "unit.ll"].map(|name| scratch.path(name));
    fs::write(&c, source).unwrap();
    let mut clang = Toolchain::ARM32.front_end();
    must(output(clang.args(flags.split_whitespace()).arg(&c).arg("-o").arg(&ir)));
    ir
}

/// Checks what a program prints at each level. It is built by way of assembly at the first, and as an object after.
#[track_caller]
pub fn prints(source: &str, flags: &str, expected: &str) {
    let scratch = Scratch::new();
    let ir = ir_of(&scratch, source, flags);
    for (level, extension) in LEVELS.into_iter().zip(["s", "o"]) {
        let code = must(scratch.compile(&ir, &[level, "--verify-each"], extension));
        assert_eq!(must(scratch.link_and_run(&[code])), expected, "{flags} {level}");
    }
}

/// The assembly for a unit at -O2.
pub fn assembly_of(source: &str, flags: &str) -> String {
    let scratch = Scratch::new();
    let ir = ir_of(&scratch, source, flags);
    fs::read_to_string(must(scratch.compile(&ir, &["-O2", "--verify-each"], "s"))).unwrap()
}

/// The lines of one function.
#[track_caller]
pub fn body<'a>(assembly: &'a str, function: &str) -> &'a str {
    let (_, rest) = assembly.split_once(&format!("\n{function}:\n")).expect("the function is defined");
    rest.split_once(".fnend").expect("the function ends").0
}

#[test]
fn each_form_of_the_stack_protector_guards_its_own_functions() {
    let source = "
        void use(void *);
        int plain(int x) { return x + 1; }
        void address_taken(void) { int x; use(&x); }
        void few_characters(void) { char x[7]; use(x); }
        void words(void) { int x[8]; use(x); }
        void characters(void) { char x[8]; use(x); }
        void within_struct(void) { struct { int a; struct { char b[40]; } c; } x; use(&x); }
        void dynamic(int n) { use(__builtin_alloca(n)); }
        __attribute__((no_stack_protector)) void exempt(void) { char x[64]; use(x); }";
    let functions = [
        "plain",
        "address_taken",
        "few_characters",
        "words",
        "characters",
        "within_struct",
        "dynamic",
        "exempt",
    ];
    let cases = [
        ("-fno-stack-protector", &functions[..0]),
        ("-fstack-protector --param=ssp-buffer-size=32", &functions[5..7]),
        ("-fstack-protector", &functions[4..7]),
        ("-fstack-protector-strong", &functions[1..7]),
        ("-fstack-protector-all", &functions[..7]),
    ];
    for (flags, expected) in cases {
        let assembly = assembly_of(source, flags);
        let mut guarded = functions.to_vec();
        guarded.retain(|function| body(&assembly, function).contains("__stack_chk_fail"));
        assert_eq!(guarded, expected, "{flags}");
    }
}

#[test]
fn an_overrun_is_caught_on_every_way_out_and_spares_the_scalars() {
    let source = r#"
        #include <setjmp.h>
        #include <stdio.h>
        #define APART __attribute__((noinline))
        static jmp_buf escape;
        void __stack_chk_fail(void) { longjmp(escape, 1); }
        APART void invert(volatile char *bytes, int count) { while (count--) bytes[count] ^= 0xff; }
        APART int done(int extra) { return 0; }
        int (*volatile indirect)(int) = done;
        int *volatile seen;

        APART int returning(int extra) {
            char bytes[16];
            int scalar = 5, small[1];
            seen = small, seen = &scalar;
            invert(bytes, sizeof bytes + extra);
            printf("%d ", scalar);
            return 0;
        }
        APART int far(int extra) { char bytes[70000]; invert(bytes, sizeof bytes + extra); return 0; }
        APART int jumping(int extra) {
            char bytes[16];
            invert(bytes, sizeof bytes + extra);
            __attribute__((musttail)) return done(extra);
        }
        APART int jumping_indirectly(int extra) {
            char bytes[16];
            invert(bytes, sizeof bytes + extra);
            __attribute__((musttail)) return indirect(extra);
        }
        APART int dynamic(int extra) { invert(__builtin_alloca(16 + !seen), 16 + 4 * extra); return 0; }

        int main(void) {
            int (*cases[])(int) = {returning, far, jumping, jumping_indirectly, dynamic};
            for (volatile int run = 0; run < 10; run++) {
                if (setjmp(escape)) puts("caught");
                else cases[run / 2](run % 2), puts("intact");
            }
        }"#;
    let expected = format!("5 intact\n5 caught\n{}", "intact\ncaught\n".repeat(4));
    prints(source, "-fstack-protector-strong", &expected);
}

#[test]
fn probes_meet_the_guard_page_before_anything_beyond_it_is_written() {
    // The thread's stack is the upper half of a region, with one inaccessible page below it.
    let source = r#"
        #include <pthread.h>
        #include <setjmp.h>
        #include <signal.h>
        #include <stdio.h>
        #include <sys/mman.h>
        #define APART __attribute__((noinline))
        enum { HALF = 256 << 10, PAGE = 4096 };
        static sigjmp_buf escape;
        static char handlers_stack[1 << 16];
        static void stop(int signal) { siglongjmp(escape, 1); }
        APART void touch(volatile char *bytes) { *bytes = 1; }
        APART void fits(int size) { char bytes[5001]; touch(bytes); touch(__builtin_alloca(size - HALF - 9 * PAGE)); }
        APART void fixed(int size) { char bytes[HALF + 9 * PAGE]; touch(bytes); }
        APART void dynamic(int size) { touch(__builtin_alloca(size)); }
        static void *run(void *function) {
            sigaltstack(&(stack_t){.ss_sp = handlers_stack, .ss_size = sizeof handlers_stack}, 0);
            if (sigsetjmp(escape, 1)) return "stopped";
            ((void (*)(int))function)(HALF + 9 * PAGE);
            return "returned";
        }
        int main(void) {
            char *region = mmap(0, 2 * HALF, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            mprotect(region + HALF - PAGE, PAGE, PROT_NONE);
            sigaction(SIGSEGV, &(struct sigaction){.sa_handler = stop, .sa_flags = SA_ONSTACK}, 0);
            void *cases[] = {fits, fixed, dynamic}, *outcome;
            for (int index = 0; index < 3; index++) {
                pthread_attr_t attributes;
                pthread_t thread;
                pthread_attr_init(&attributes);
                pthread_attr_setstack(&attributes, region + HALF, HALF);
                pthread_create(&thread, &attributes, run, cases[index]);
                pthread_join(thread, &outcome);
                puts(outcome);
            }
        }"#;
    prints(source, "", "returned\nreturned\nreturned\n");
    prints(source, "-Xclang -fstack-clash-protection", "returned\nstopped\nstopped\n");
}

#[test]
fn the_frame_chain_and_the_unwinder_find_the_same_callers() {
    let source = r#"
        #include <execinfo.h>
        #include <stdarg.h>
        #include <stdio.h>
        #define APART __attribute__((noinline))
        volatile double factor = 2;
        APART int walk(void *unused) {
            void *unwound[6], **record = __builtin_frame_address(0);
            int agreeing = 0;
            backtrace(unwound, 6);
            for (int depth = 1; depth < 6; depth++, record = record[0]) agreeing += record[1] == unwound[depth];
            return agreeing;
        }
        APART int dynamic(int size) {
            double kept = factor;
            volatile char local[5000];
            local[0] = 0;
            return walk(__builtin_alloca(size)) * kept + local[0];
        }
        APART int variadic(int first, ...) {
            va_list list;
            va_start(list, first);
            return dynamic(va_arg(list, int)) + first;
        }
        APART int borrowing(int x) {
            register int held __asm__("r11") = x;
            __asm__ volatile("" : "+r"(held));
            return variadic(held, 24) + held;
        }
        APART int plain(int x) { return borrowing(x) + 100; }
        int main(int count, char **words) { printf("%d\n", plain(count)); }"#;
    prints(source, "-fno-omit-frame-pointer -funwind-tables", "112\n");
}

#[test]
fn leaves_keep_a_frame_record_only_on_request() {
    let source = "int leaf(int x) { return x + 1; } int caller(int (*f)(void)) { return f() + 1; }";
    let cases = [
        ("-fomit-frame-pointer", [false, false]),
        ("-fno-omit-frame-pointer -momit-leaf-frame-pointer", [false, true]),
        ("-fno-omit-frame-pointer -mno-omit-leaf-frame-pointer", [true, true]),
    ];
    for (flags, expected) in cases {
        let assembly = assembly_of(source, flags);
        assert_eq!(
            ["leaf", "caller"].map(|name| body(&assembly, name).contains("add r11, sp")),
            expected,
            "{flags}"
        );
    }
}

#[test]
fn a_reserved_register_is_neither_used_nor_saved() {
    // With one value after another kept across a call, each register in turn is needed, or would pad the push.
    let mut source = String::from("volatile int v; void call(void);");
    for count in 1..12 {
        let loads: String = (0..count).map(|index| format!("int x{index} = v;")).collect();
        let stores: String = (0..count).map(|index| format!("v = x{index};")).collect();
        source += &format!("void keep{count}(void) {{ {loads} call(); {stores} }}");
    }
    assert!(assembly_of(&source, "").contains("r9"));
    assert!(!assembly_of(&source, "-ffixed-r9").contains("r9"));

    let scratch = Scratch::new();
    ir_of(&scratch, r#"void f(void) { __asm__ volatile("" ::: "r9"); }"#, "-ffixed-r9");
    scratch.fails("compile unit.ll -o unit.s", 1, "inline assembly needs r9, which is reserved");
}
