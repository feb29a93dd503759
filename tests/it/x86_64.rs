//! The back end for x86-64. Programs print what clang's build of them prints, and work with gdb and the dynamic linker.
//!
//! A `NAME.peer.c` is compiled by gcc and linked in. A program with a comment that begins `Needs an assembler:` is
//! compiled only to assembly, and one with `Only for ARM:` is left out. One with `Not for LLVM:` must print its `NAME.out`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use firth::irgraph::Target;
use firth_corpus::{Error, IrKind, Result, Source, Toolchain, output};
use rayon::prelude::*;

use crate::support::{Scratch, cache, must};

const X86_64: Toolchain = Toolchain::new(Target::X86_64);

fn programs() -> Vec<PathBuf> {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
    let files = ["programs", "targets", "x86-64"].map(|folder| fs::read_dir(tests.join(folder)).unwrap());
    let is_program = |path: &PathBuf| {
        let name = path.to_str().unwrap();
        (name.ends_with(".c") || name.ends_with(".cpp")) && !name.ends_with(".peer.c")
    };
    let all = files.into_iter().flatten().map(|entry| entry.unwrap().path()).filter(is_program);
    all.filter(|path| !says(path, "Only for ARM:")).collect()
}

fn says(path: &Path, words: &str) -> bool {
    fs::read_to_string(path).unwrap().contains(words)
}

/// The object that another compiler makes of a source file.
fn by_other(mut compiler: Command, scratch: &Scratch, source: &Path) -> Result<PathBuf> {
    let object = scratch.path(source.file_name().unwrap()).with_extension("other.o");
    output(compiler.args(["-O1", "-w", "-Wno-psabi", "-c"]).arg(source).arg("-o").arg(&object))
        .map(|_| object)
}

fn check(source: &Path) -> Result<()> {
    let scratch = Scratch::new();
    let peer = Some(source.with_extension("peer.c")).filter(|peer| peer.exists());
    let peer = peer.map(|peer| by_other(X86_64.gcc(), &scratch, &peer)).transpose()?;
    let printed = |object: PathBuf| {
        let objects: Vec<PathBuf> = [object].into_iter().chain(peer.clone()).collect();
        X86_64.link(&objects, &scratch.path("executable"))?;
        X86_64.run(&scratch.path("executable"))
    };
    let expected = if says(source, "Not for LLVM:") {
        fs::read_to_string(source.with_extension("out"))?
    } else {
        printed(by_other(X86_64.clang(), &scratch, source)?)?
    };
    let direct = if says(source, "Needs an assembler:") { "s" } else { "o" };
    let builds =
        [(IrKind::Debug, "-O0", direct), (IrKind::Raw, "-O2", direct), (IrKind::Optimised, "-O2", "s")];
    for (kind, level, extension) in builds {
        let ir = Source::new(source).ir_for(X86_64, kind, &cache())?;
        let compiled = scratch.compile(&ir, &[level, "--verify-each"], extension)?;
        let found = printed(compiled)?;
        if found != expected {
            return Err(Error::Unexpected(format!("{kind:?} {level} prints\n{found}\nand not\n{expected}")));
        }
    }
    Ok(())
}

#[test]
fn programs_print_what_clangs_build_prints() {
    let failure =
        |source: &PathBuf| check(source).err().map(|error| format!("{}: {error}", source.display()));
    let failures: Vec<String> = programs().par_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[track_caller]
fn cc(scratch: &Scratch, arguments: &str) {
    must(output(&mut scratch.command(&format!("cc --target=x86-64 {arguments}"))));
}

#[test]
fn an_object_cannot_have_assembly_that_needs_an_assembler() {
    let scratch = Scratch::with("a.c", "void spin(void) { __asm__(\"1: jmp 1b\"); }");
    let ended = scratch.with_tools("compile a.c --target x86-64 -o a.o");
    assert!(ended.code == Some(1) && ended.said.contains("\"spin\" has inline assembly"), "{ended:?}");
    cc(&scratch, "-c a.c");
}

#[test]
fn a_shared_library_has_thread_locals_throws_and_can_be_interposed() {
    let library = "thread_local int calls = 40;\nint shared = 1;\nint hook() { return 0; }\n\
                   struct Note { ~Note() { shared *= 2; } };\n\
                   int work(int x) { Note note; static thread_local int own; calls += ++own; if (x) throw calls + hook(); return 0; }";
    let main = "#include <cstdio>\n#include <thread>\nextern thread_local int calls;\nextern int shared;\nint work(int);\n\
                int hook() { return 100; }\n\
                int main() { std::thread([] { work(0); }).join(); work(0);\n\
                try { work(1); } catch (int thrown) { printf(\"%d %d %d\\n\", thrown, calls, shared); } }";
    let scratch = Scratch::with_files(&[("library.cpp", library), ("main.cpp", main)]);
    for level in ["-O0", "-O2"] {
        cc(
            &scratch,
            &format!("{level} -fPIC -fsemantic-interposition -shared library.cpp -Wl,-z,text -o libwork.so"),
        );
        cc(&scratch, &format!("{level} main.cpp -L. -lwork -Wl,-rpath,$ORIGIN"));
        assert_eq!(must(X86_64.run(&scratch.path("a.out"))), "143 43 8\n");
    }
}

#[test]
fn the_stack_is_protected_when_that_is_asked_for() {
    let overrun = "#include <string.h>\nvolatile int size = 24;\n\
                   __attribute__((noinline)) int fill(void) { char bytes[16]; memset(bytes, 1, size + 16); return bytes[size / 8]; }\n\
                   int main(void) { return fill() - 1; }";
    let large =
        "void use(char *);\nvoid large(long n) { char fixed[100000], dynamic[n]; use(fixed); use(dynamic); }";
    let scratch = Scratch::with_files(&[("overrun.c", overrun), ("large.c", large)]);
    cc(&scratch, "-O2 -fstack-protector-strong overrun.c");
    let error = X86_64.run(&scratch.path("a.out")).unwrap_err().to_string();
    assert!(error.contains("stack smashing detected"), "{error}");

    cc(&scratch, "-O2 -S large.c -o plain.s");
    cc(&scratch, "-O2 -S -fstack-clash-protection -fcf-protection large.c -o hardened.s");
    let counts = |name| ["testb $0, (%r11)", "endbr64"].map(|text| scratch.read(name).matches(text).count());
    assert_eq!(counts("plain.s"), [0, 0]);
    assert_eq!(counts("hardened.s"), [2, 1], "{}", scratch.read("hardened.s"));
}

#[test]
fn gdb_shows_a_backtrace_with_lines() {
    if !X86_64.is_native() {
        return;
    }
    let scratch = Scratch::with("frames.c", crate::debugging::FRAMES);
    for options in ["-O0", "-O2", "-O2 -Wa,--fatal-warnings"] {
        cc(&scratch, &format!("-g {options} frames.c"));
        let mut gdb = Command::new("gdb-multiarch");
        gdb.args(["-nx", "-batch", "-ex", "break frames.c:6", "-ex", "run", "-ex", "backtrace", "a.out"]);
        let shown = must(output(gdb.current_dir(scratch.path(""))));
        let frames: Vec<&str> = shown.lines().filter(|line| line.starts_with('#')).collect();
        let expected = [("leaf", 6), ("variadic", 12), ("framed", 19), ("main", 23)];
        assert_eq!(frames.len(), expected.len(), "{shown}");
        for (frame, (function, line)) in frames.iter().zip(expected) {
            assert!(frame.contains(function) && frame.ends_with(&format!("frames.c:{line}")), "{shown}");
        }
    }
}

/// How often each text occurs in the optimised code of this C.
fn counts<const N: usize>(source: &str, texts: [&str; N]) -> [usize; N] {
    let scratch = Scratch::with("a.c", source);
    cc(&scratch, "-O2 -S a.c");
    texts.map(|text| scratch.read("a.s").matches(text).count())
}

#[test]
fn a_short_arm_is_speculated_unless_its_branch_is_predictable() {
    let source = "unsigned f(unsigned x) { return TEST ? x << 1 ^ 0x1021 : x << 1; }";
    assert_eq!(counts(&source.replace("TEST", "x & 0x8000"), ["\tcmov", "\tj"]), [1, 0]);
    assert_eq!(counts(&source.replace("TEST", "__builtin_expect(x & 0x8000, 0)"), ["\tcmov"]), [0]);
}

#[test]
fn a_struct_of_two_floats_stays_in_registers() {
    let source = "typedef struct { float x, y; } V;\nstatic V add(V a, V b) { V sum = { a.x + b.x, a.y + b.y }; return sum; }\n\
                  float f(V *p) { V sum = add(add(p[0], p[1]), p[2]); return sum.x * sum.y; }";
    assert_eq!(counts(source, ["addss", "%rsp"]), [4, 0]);
}

#[test]
fn a_loop_neither_extends_its_counter_nor_loads_what_it_updates() {
    let source = "void f(int *a, int n) { for (int i = 0; i < n; i++) a[i] += i; }";
    let [extensions, updates] = counts(source, ["movslq", "\taddl %e"]);
    assert!(extensions <= 1 && updates == 1, "{extensions} {updates}");
    assert_eq!(counts(source, ["\tmovl (", "\tlea"]), [0, 0]);
}

#[test]
fn a_frame_is_probed_before_an_allocation_that_could_then_span_a_page() {
    let source =
        "void use(char *, char *);\nvoid f(long n) { char fixed[4000], dynamic[n]; use(fixed, dynamic); }";
    let scratch = Scratch::with("a.c", source);
    cc(&scratch, "-O2 -S -fstack-clash-protection a.c");
    assert_eq!(scratch.read("a.s").matches("testb $0, (%r11)").count(), 2);
}

#[test]
fn tail_calls_that_must_not_be_merged_stay_apart() {
    let source = "__attribute__((nomerge)) void die(int);\nvoid a(void), b(void);\nvoid f(int x, int y) {\n\
                  if (__builtin_expect(x == 3, 0)) { a(); die(1); return; }\n\
                  if (__builtin_expect(y == 9, 0)) { b(); die(1); return; } }";
    assert_eq!(counts(source, ["die@PLT"]), [2]);
}

#[test]
fn a_users_instruction_may_change_the_flags() {
    let rules = "firth-rules 2\noperation tz(x:i64), cost 1,\n\
                 instruction x86-64 \"11110011 01001r0a 00001111 10111100 11rrraaa\" \"tzcnt {a}, {r}\" => ctz(x)\n\
                 make-tz: ctz(x:i64) => tz(x)\n";
    let source = "__attribute__((noinline)) long f(long a, long b, long c, long *p) {\n\
                  long both = *p = a & b, zeros = __builtin_ctzl(c); return both ? zeros : c; }\n\
                  int main(int n, char **words) { long both; __builtin_printf(\"%ld\", f(n, 3 * n, 8 * n + 1, &both)); }";
    let scratch = Scratch::with_files(&[("a.c", source), ("tz.rules", rules)]);
    cc(&scratch, "-O2 -Xfirth --rules=tz.rules -S a.c");
    assert!(scratch.read("a.s").contains("tzcnt"));
    cc(&scratch, "-O2 -Xfirth --rules=tz.rules a.c");
    assert_eq!(must(X86_64.run(&scratch.path("a.out"))), "0");
}
