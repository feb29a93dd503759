//! What becomes of each kind of option.

use std::fs;
use std::process::Command;

use firth_corpus::{Toolchain, output};

use super::{ANSWER, MAIN, cc, command, fails, run};
use crate::support::{Scratch, must};

fn inspect(scratch: &Scratch, tool: &str, arguments: &str) -> String {
    must(output(Toolchain::ARM32.gnu(tool).args(arguments.split(' ')).current_dir(scratch.path(""))))
}

/// The assembly for one source, with these options.
fn assembly(source: &str, options: &str) -> String {
    cc(&Scratch::with_files(&[("a.c", source)]), &format!("-S a.c -o - {options}"))
}

#[test]
fn an_option_that_cannot_be_honoured_is_refused_by_name() {
    let scratch = Scratch::with_files(&[ANSWER]);
    for option in [
        "-fmade-up",
        "-mmade-up",
        "--made-up",
        "-finstrument-functions",
        "-fsanitize-coverage=trace-pc",
        "--coverage",
        "-fprofile-instr-generate",
        "-fpatchable-function-entry=2",
        "-mexecute-only",
        "-mcpu=cortex-m4",
        "-mcpu=cortex-a9+nofp",
        "-march=armv6",
        "-mfpu=vfpv3xd",
        "-mbranch-protection=standard",
        "-fcf-protection",
        "-fno-zero-initialized-in-bss",
        "-frounding-math",
        "-gsplit-dwarf",
        "-Xclang -fsanitize=address",
        "--target=thumbv7em-none-eabihf",
        "--target=armv7-linux-gnueabi",
        "-target riscv64-linux-gnu",
    ] {
        scratch.fails(&format!("cc -c answer.c {option}"), 1, &format!("`{option}`"));
    }
    scratch.fails("cc -c answer.c -Wp,-DA,-femulated-tls", 1, "`-femulated-tls`");
    assert!(!scratch.path("answer.o").exists());
}

#[test]
fn an_option_that_is_taken_back_is_not_refused() {
    let options = "-mfloat-abi=soft -mfloat-abi=hard -fsanitize=address -fno-sanitize=address -mcpu=cortex-m3 \
                   -mcpu=cortex-a9 -fno-tree-pre --param max-inline-insns-auto=9";
    assert_eq!(run(&Scratch::with_files(&[MAIN, ANSWER]), &format!("main.c answer.c {options}")), "42\n");
}

#[test]
fn the_last_core_wins_within_the_architecture() {
    for (options, divides) in [
        ("-mcpu=cortex-a7", true),
        ("-mcpu=cortex-a5 -mcpu=cortex-a15", true),
        ("-mcpu=cortex-a15 -mcpu=cortex-a5", false),
        ("-march=armv7-a -mcpu=cortex-a7", false),
        ("-march=armv7ve -mcpu=cortex-a7", true),
    ] {
        assert_eq!(
            assembly("int f(int a, int b) { return a / b; }", options).contains("sdiv"),
            divides,
            "{options}"
        );
    }
}

#[test]
fn every_spelling_of_a_linker_option_reaches_the_linker() {
    let scratch = Scratch::with_files(&[
        ("main.c", "int main(void) { return 0; }"),
        ("extra.c", "int extra = 1;"),
        ("outer", "@inner"),
        ("inner", "-u extra"),
        ("endless", "@endless"),
    ]);
    cc(&scratch, "-c main.c extra.c");
    inspect(&scratch, "ar", "rc libextra.a extra.o");
    let has_extra = |options: &str| {
        cc(&scratch, &format!("main.o {options} --library-directory . -l extra --output=prog"));
        inspect(&scratch, "nm", "prog").contains(" D extra")
    };
    assert!(!has_extra(""));
    for spelling in
        ["-uextra", "-u extra", "--force-link=extra", "--force-link extra", "--for-linker=-uextra", "@outer"]
    {
        assert!(has_extra(spelling), "{spelling}");
    }
    for (spelling, sign) in [
        ("-znow", "BIND_NOW"),
        ("-z now", "BIND_NOW"),
        ("-rpath /made/up", "/made/up"),
        ("--shared -Wl,-soname,named", "named"),
        ("--static", "no dynamic section"),
    ] {
        cc(&scratch, &format!("main.o {spelling}"));
        assert!(inspect(&scratch, "readelf", "-d a.out").contains(sign), "{spelling}");
    }
    scratch.fails("cc @endless", 1, "name each other without end");
}

#[test]
fn specs_that_could_change_a_compilation_are_refused() {
    let scratch = Scratch::with_files(&[
        MAIN,
        ANSWER,
        ("link", "*link:\n+ -z now\n"),
        ("compile", "*cc1_options:\n+ -fPIE\n"),
    ]);
    cc(&scratch, "main.c answer.c --specs link");
    assert!(inspect(&scratch, "readelf", "-d a.out").contains("BIND_NOW"));
    scratch.fails("cc -c main.c -specs=compile", 1, "`-specs=compile`");
}

#[test]
fn the_assembler_gets_its_options_and_the_processor() {
    let scratch = Scratch::with_files(&[ANSWER, ("neon.s", "vadd.i32 q0, q1, q2\n")]);
    cc(&scratch, "-c answer.c -Wa,--defsym,marker=7");
    assert!(inspect(&scratch, "nm", "answer.o").contains("marker"));
    cc(&scratch, "-c neon.s -mfpu=neon");
    fails(&mut command(&scratch, "-c neon.s"), 1, "vadd");
}

#[test]
fn functions_and_variables_get_sections_of_their_own() {
    let scratch = Scratch::with_files(&[("a.c", "int table[4] = {1}; int get(void) { return table[0]; }")]);
    for (options, expected) in [
        ("-ffunction-sections", [true, false]),
        ("-fdata-sections", [false, true]),
        ("-ffunction-sections -fno-function-sections", [false, false]),
        ("--target=aarch64 -ffunction-sections -fdata-sections", [true, true]),
    ] {
        cc(&scratch, &format!("-c a.c {options}"));
        let sections = inspect(&scratch, "readelf", "-SW a.o");
        assert_eq!([".text.get", ".data.table"].map(|name| sections.contains(name)), expected, "{options}");
    }
}

#[test]
fn options_reach_the_code_as_attributes() {
    let buffer = "void use(char *); void f(void) { char b[64]; use(b); }";
    let large = "void use(char *); void f(void) { char b[100000]; use(b); }";
    let tail = "int g(int); int f(int x) { return g(x); }";
    let null = "int g(int); int f(int *p) { int x = *p; return p ? x : g(x); }";
    let packed = "struct __attribute__((packed)) s { int x; }; int f(struct s *p) { return p->x; }";
    let local = "__thread int t; int f(void) { return t; }";
    let copy = "#include <string.h>\nchar b[8]; void f(const char *s) { strcpy(b, s); }";
    for (source, option, sign) in [
        (buffer, "-fstack-protector", "__stack_chk_fail"),
        (tail, "-fstack-protector-all", "__stack_chk_fail"),
        (copy, "-D_FORTIFY_SOURCE=2", "__strcpy_chk"),
        (tail, "-fno-optimize-sibling-calls", " bl g"),
        (null, "-fno-delete-null-pointer-checks", "cmp "),
        (packed, "-mno-unaligned-access", "ldrb"),
        (local, "-fPIC", "__tls_get_addr"),
    ] {
        let has_sign = |options: &str| assembly(source, options).replace('\t', " ").contains(sign);
        assert!(!has_sign("-O2") && has_sign(&format!("-O2 {option}")), "{option}");
    }
    assert!(!assembly(local, "-O2 -fPIC -ftls-model=initial-exec").contains("__tls_get_addr"));
    for (source, option) in [(large, "-fstack-clash-protection"), (buffer, "-fno-omit-frame-pointer")] {
        assert_ne!(assembly(source, "-O2"), assembly(source, &format!("-O2 {option}")), "{option}");
    }
    assert_eq!(
        assembly(large, "-O2"),
        assembly(large, "-O2 -fstack-clash-protection -fno-stack-clash-protection")
    );
}

#[test]
fn only_an_optnone_that_the_source_asks_for_stops_the_passes() {
    let sum = "int f(int x) { int y = x * 12345; return y - x * 12345 + (x & 0); }";
    let multiplies = |attribute: &str, options: &str| {
        assembly(&format!("{attribute} {sum}"), &format!("{options} -Xfirth --no-fold")).contains("12345")
    };
    assert!(multiplies("__attribute__((optnone))", "-O2"));
    assert!(multiplies("__attribute__((optnone))", "-O0 -Xfirth -O2"));
    assert!(!multiplies("", "-O0 -Xfirth -O2"));
}

#[test]
fn a_call_that_is_warned_of_obeys_the_options_for_warnings() {
    let scratch = Scratch::with_files(&[(
        "a.c",
        "__attribute__((warning(\"too slow\"))) void slow(void); void f(void) { slow(); }",
    )]);
    assert!(scratch.with_tools("cc -c a.c").said.contains("too slow"));
    assert_eq!(scratch.with_tools("cc -c a.c -Werror -Wno-attribute-warning").said, "");
    fails(&mut command(&scratch, "-c a.c -Werror"), 1, "too slow");
}

#[test]
fn debians_flags_build_a_program_for_each_target() {
    let text = "#include <stdio.h>\n#include <string.h>\n\
                int main(int count, char **words) { char b[9]; strcpy(b, count > 1 ? words[1] : \"fits\"); puts(b); }";
    let scratch = Scratch::with_files(&[("main.c", text)]);
    let common = "-Wdate-time -D_FORTIFY_SOURCE=2 -g -O2 -Werror=implicit-function-declaration \
                  -ffile-prefix-map=/build=. -fstack-protector-strong -fstack-clash-protection -Wformat \
                  -Werror=format-security -Wl,-z,relro";
    for (target, own) in [
        ("arm32", "-D_LARGEFILE_SOURCE -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64"),
        ("x86-64", "-fcf-protection"),
        ("aarch64", "-mbranch-protection=standard"),
    ] {
        cc(&scratch, &format!("--target={target} {common} {own} main.c"));
        let toolchain = Toolchain::new(target.parse().unwrap());
        assert_eq!(must(toolchain.run(&scratch.path("a.out"))), "fits\n");
        let mut overflow: Command = toolchain.launcher(&scratch.path("a.out"));
        let said = overflow.arg("much too long").current_dir(scratch.path("")).output().unwrap().stderr;
        assert!(String::from_utf8_lossy(&said).contains("buffer overflow detected"), "{target}");
    }
    let body = "int f(int (*g)(void)) { return g() + 1; }";
    assert!(assembly(body, "--target=x86-64 -O2 -fcf-protection").contains("endbr64"));
    let signed = assembly(body, "--target=aarch64 -O2 -mbranch-protection=standard");
    assert!(signed.contains("paciasp") || signed.contains("#25"), "{signed}");
}

#[test]
fn llvm_only_generates_code_for_a_target_without_a_back_end() {
    let source =
        "static int inner(int x) { return x + 1; } int outer(int x) { return inner(x) * inner(2 * x); }";
    assert!(!assembly(source, "--target=x86_64-linux-gnu -O2").contains("inner"));
    assert!(assembly(source, "--target=x86_64-linux-gnu -O2 -Xfirth --passes=fold").contains("inner"));

    let throws = "#include <stdexcept>\nextern \"C\" int answer() {\n\
        try { throw std::runtime_error(\"*\"); } catch (const std::exception &e) { return *e.what(); } }";
    let scratch = Scratch::with_files(&[MAIN, ("answer.cpp", throws)]);
    for target in ["host", "aarch64"] {
        cc(&scratch, &format!("--target {target} -O2 main.c answer.cpp"));
        assert_eq!(must(Toolchain::new(target.parse().unwrap()).run(&scratch.path("a.out"))), "42\n");
    }
    cc(&scratch, "--target=aarch64 -S -emit-llvm main.c");
    scratch.fails("cc -c main.ll", 1, "the file is for aarch64, but the target is arm32");
    assert_eq!(cc(&scratch, "--target=aarch64 -dumpmachine"), "aarch64-linux-gnu\n");
    fs::remove_file(scratch.path("a.out")).unwrap();
    scratch.fails("compile main.ll -o a.out", 1, "no back end for aarch64");
}
