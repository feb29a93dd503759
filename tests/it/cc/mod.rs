//! `firth cc`.

mod classes;
mod options;

use std::env;
use std::fs;
use std::path::Path;
use std::process::Command;

use firth_corpus::{Program, Toolchain, output};

use crate::support::{Scratch, cache, must};

const MAIN: (&str, &str) =
    ("main.c", "#include <stdio.h>\nint answer(void);\nint main(void) { printf(\"%d\\n\", answer()); }\n");
const ANSWER: (&str, &str) = ("answer.c", "int answer(void) { return 42; }\n");

fn command(scratch: &Scratch, arguments: &str) -> Command {
    scratch.command(&format!("cc {arguments}"))
}

#[track_caller]
fn cc(scratch: &Scratch, arguments: &str) -> String {
    must(output(&mut command(scratch, arguments)))
}

#[track_caller]
fn fails(command: &mut Command, code: i32, message: &str) {
    let ended = command.output().unwrap();
    let said = String::from_utf8_lossy(&ended.stderr);
    assert!(ended.status.code() == Some(code) && said.contains(message), "{}: {said}", ended.status);
}

/// Links these arguments, and returns what the program prints.
#[track_caller]
fn run(scratch: &Scratch, arguments: &str) -> String {
    cc(scratch, arguments);
    must(Toolchain::ARM32.run(&scratch.path("a.out")))
}

#[test]
fn every_level_compiles_and_links_several_files() {
    let scratch = Scratch::with_files(&[MAIN, ANSWER]);
    for level in ["", "-O", "-O0 -g", "-O2 -g", "-O3 -pipe", "-Os -static", "-Og -fno-pie -no-pie -mthumb"] {
        let arguments = format!("{level} -Wall -Werror -Wlogical-op -Xfirth --verify-each main.c answer.c");
        assert_eq!(run(&scratch, &arguments), "42\n", "{level}");
    }
}

#[test]
fn each_stage_names_its_output_and_the_next_reads_it() {
    let scratch = Scratch::with_files(&[MAIN, ("src/my.answer.c", ANSWER.1)]);
    cc(&scratch, "-c main.c src/my.answer.c");
    cc(&scratch, "-S src/my.answer.c");
    cc(&scratch, "-S -emit-llvm src/my.answer.c");
    cc(&scratch, "-E src/my.answer.c -omy.answer.i");
    scratch.succeeds("opt my.answer.ll -o my.answer.fir");
    for extension in ["o", "s", "ll", "i", "fir"] {
        assert_eq!(run(&scratch, &format!("main.o my.answer.{extension}")), "42\n");
    }
    must(output(
        Command::new("ar").args(["rcs", "libanswer.a", "my.answer.o"]).current_dir(scratch.path("")),
    ));
    assert_eq!(run(&scratch, "main.c libanswer.a"), "42\n");
    assert_eq!(run(&scratch, "main.c -L . -lanswer -Wl,-Map,map"), "42\n");
    assert!(scratch.read("map").contains("libanswer.a"));
    fails(&mut command(&scratch, "-L. -lanswer main.c"), 1, "undefined reference");
}

#[test]
fn the_linkers_own_outputs_are_named_after_the_real_program() {
    let scratch = Scratch::with_files(&[MAIN, ANSWER]);
    cc(&scratch, "-c main.c answer.c");
    cc(&scratch, "main.o answer.o -o unused -Wl,--output=prog,-Map=%,--dependency-file,prog.d");
    assert_eq!(must(Toolchain::ARM32.run(&scratch.path("prog"))), "42\n");
    assert!(!scratch.path("unused").exists());
    assert!(scratch.read("prog.map").contains("answer.o"));
    let rules = scratch.read("prog.d");
    assert!(rules.starts_with("prog: ") && rules.contains("answer.o"), "{rules}");
}

#[test]
fn an_allocator_that_states_its_size_is_fortified() {
    let text = r#"
        #include <stdio.h>
        #include <stdlib.h>
        #define APART __attribute__((noinline))
        APART __attribute__((alloc_size(1, 2))) void *table(int rows, int width) { return calloc(rows, width); }
        APART __attribute__((alloc_size(2))) static void *tagged(int unused, size_t size, int extra) {
            return malloc(size + extra);
        }
        static inline __attribute__((always_inline)) void show(void *p) {
            printf("%d/%d ", (int)__builtin_object_size(p, 0), (int)__builtin_dynamic_object_size(p, 0));
        }
        int main(int count, char **words) {
            show(table(3, 5));
            show((char *)table(count, 7) + 2);
            show(tagged(count, 9, count + 20));
            show(tagged(count, count + 3, count));
        }"#;
    let scratch = Scratch::with_files(&[("main.c", text)]);
    assert_eq!(run(&scratch, "-O2 main.c"), "15/15 -1/5 9/9 -1/4 ");
}

#[test]
fn preprocessor_options_reach_clang() {
    let text = "#include <a.h>\n#ifndef GONE\nint answer(void) { return A + B + C + __STDC_VERSION__ / 100; }\n#endif\n";
    let options = ("options", "-I 'my headers' -include b.h\r\n-DC=3 -D GONE -UGONE\r\n");
    let scratch = Scratch::with_files(&[
        MAIN,
        options,
        ("text", text),
        ("my headers/a.h", "#define A 1"),
        ("b.h", "#define B 2"),
    ]);
    assert_eq!(run(&scratch, "@options -std=c99 -x c text -x none main.c"), "2005\n");
    let piped =
        output(command(&scratch, "-E -P @options -").stdin(fs::File::open(scratch.path("text")).unwrap()));
    assert!(must(piped).contains("1 + 2 + 3"));
}

#[test]
fn dependency_files_name_the_real_output() {
    let scratch = Scratch::with_files(&[
        ("a.c", "#include \"a.h\"\nint main(void) {}"),
        ("a.h", ""),
        ("out/.keep", ""),
    ]);
    assert_eq!(cc(&scratch, "-MM a.c"), "a.o: a.c a.h\n");
    for (arguments, file, rule) in [
        ("-MMD -c", "a.d", "a.o: a.c a.h\n"),
        ("-MMD -MP -c -o out/b.o", "out/b.d", "out/b.o: a.c a.h\na.h:\n"),
        ("-MMD -MF deps -MT goal -c", "deps", "goal: a.c a.h\n"),
        ("-Wp,-MMD,kernel -c -o out/c.o", "kernel", "out/c.o: a.c a.h\n"),
        ("-MMD -o prog", "prog.d", "prog: a.c a.h\n"),
    ] {
        cc(&scratch, &format!("a.c {arguments}"));
        assert_eq!(scratch.read(file).replace("\n\n", "\n"), rule);
    }
}

#[test]
fn assembly_goes_to_the_assembler_wherever_it_is() {
    let function = ".text; .global answer; .type answer, %function; answer: mov r0, #VALUE; bx lr";
    let whole = format!("{function}\n.section .note.GNU-stack,\"\",%progbits\n").replace('#', "$ ");
    let top_level = format!("__asm__(\"{}\");", function.replace("VALUE", "5"));
    let inline = "int answer(void) { int r; __asm__(\"add %0, %1, #1\" : \"=r\"(r) : \"r\"(6)); return r; }";
    let scratch =
        Scratch::with_files(&[MAIN, ("whole.S", &whole), ("top.c", &top_level), ("inline.c", inline)]);
    for (arguments, printed) in [("-DVALUE=3 whole.S", "3\n"), ("top.c", "5\n"), ("-O2 inline.c", "7\n")] {
        cc(&scratch, &format!("-c {arguments} -o answer.o"));
        assert_eq!(run(&scratch, "main.c answer.o"), printed);
    }
}

#[test]
fn cxx_is_linked_with_its_library() {
    let text = "#include <stdexcept>\nextern \"C\" int answer() {\n\
        try { throw std::runtime_error(\"*\"); } catch (const std::exception &e) { return *e.what(); } }";
    let scratch = Scratch::with_files(&[MAIN, ("answer.cpp", text)]);
    assert_eq!(run(&scratch, "-O2 main.c answer.cpp"), "42\n");
    cc(&scratch, "-std=c++17 -c answer.cpp");
    assert_eq!(run(&scratch, "--driver-mode=g++ main.c answer.o"), "42\n");
}

#[test]
fn a_shared_library_shares_data_and_thread_locals_and_can_be_interposed() {
    let library = "int data = 1; int *pointer = &data; __thread int each = 10; static __thread int own = 100;
        int hook(void) { return 0; }
        int step(void) { return ++*pointer + ++each + ++own + hook(); }";
    let program = r#"#include <pthread.h>
        #include <stdio.h>
        extern int data; extern __thread int each; __thread int mine = 5; int step(void);
        int hook(void) { return 1000; }
        static void *report(void *unused) { int sum = step(); printf("%d %d %d %d\n", sum, data, each, mine++); return 0; }
        int main(void) {
            pthread_t thread;
            report(0); pthread_create(&thread, 0, report, 0); pthread_join(thread, 0); report(0);
        }"#;
    let scratch = Scratch::with_files(&[("library.c", library), ("program.c", program)]);
    for level in ["-O0", "-O2"] {
        cc(&scratch, &format!("{level} -fPIC -shared -Wl,-z,text library.c -o libshared.so"));
        let printed = run(&scratch, &format!("{level} -pthread program.c -L. -lshared -Wl,-rpath,$ORIGIN"));
        assert_eq!(printed, "1114 2 11 5\n1115 3 11 5\n1118 4 12 6\n");
    }
}

#[test]
fn mistakes_are_reported_and_lose_nothing() {
    let scratch =
        Scratch::with_files(&[MAIN, ANSWER, ("bad.c", "int f(void) { return x; }"), ("bad.o", "kept")]);
    fails(&mut command(&scratch, "-c bad.c answer.c"), 1, "bad.c:1:22");
    assert!(scratch.read("bad.o") == "kept" && scratch.path("answer.o").exists());
    for (arguments, code, message) in [
        ("-c", 2, "no input files"),
        ("main.c -o", 2, "`-o` needs a value"),
        ("-c main.c answer.c -o both.o", 2, "names one file"),
        ("answer.c -o ./answer.c", 2, "both an input"),
        ("-x fortran main.c", 2, "the languages are"),
        ("-c main.c -mfloat-abi=soft", 1, "hard floats"),
        ("-c main.c -fsanitize=address", 1, "does not instrument"),
        ("-c main.c -Xfirth --passes=nonsense", 2, "nonsense"),
        ("absent.c", 1, "absent.c"),
        ("-fsyntax-only bad.c", 1, "undeclared"),
    ] {
        fails(&mut command(&scratch, arguments), code, message);
    }
    assert_eq!(scratch.read(ANSWER.0), ANSWER.1);
}

#[test]
fn a_missing_tool_is_named_with_its_package() {
    let scratch = Scratch::with_files(&[MAIN, ("a.o", "")]);
    assert!(scratch.succeeds("cc --version").printed.starts_with("firth cc "));
    assert_eq!(scratch.succeeds("cc -dumpmachine").printed, "arm-linux-gnueabihf\n");
    scratch.fails("cc a.o", 1, "package gcc-arm-linux-gnueabihf");
    scratch.fails("cc --driver-mode=g++ a.o", 1, "package g++-arm-linux-gnueabihf");
    fails(command(&scratch, "main.c").env("PATH", ""), 1, "package clang-19");
    fails(command(&scratch, "main.c").env("FIRTH_CLANG", "my-clang"), 1, "cannot find my-clang");
}

#[test]
fn bzip2_builds_from_its_own_makefile() {
    let scratch = Scratch::new();
    for file in fs::read_dir(must(Program::BZIP2.folder(&cache()))).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), scratch.path(file.file_name())).unwrap();
    }
    let firth = Path::new(env!("CARGO_BIN_EXE_firth")).parent().unwrap().to_owned();
    let path = env::join_paths([firth].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap())));
    let mut make = Command::new("make");
    must(output(
        make.args(["CC=firth cc", "bzip2"]).env("PATH", path.unwrap()).current_dir(scratch.path("")),
    ));

    let bzip2 = |arguments: [&str; 2]| {
        let ended = Toolchain::ARM32
            .launcher("bzip2".as_ref())
            .args(arguments)
            .current_dir(scratch.path(""))
            .output()
            .unwrap();
        assert!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr));
        ended.stdout
    };
    for level in 1..=3 {
        let (plain, packed) = (format!("sample{level}.ref"), format!("sample{level}.bz2"));
        assert!(bzip2([&format!("-c{level}"), &plain]) == fs::read(scratch.path(&packed)).unwrap());
        assert!(bzip2(["-dc", &packed]) == fs::read(scratch.path(&plain)).unwrap());
    }
}

#[test]
fn a_freestanding_loop_does_not_become_a_call_of_the_memset_that_it_serves() {
    let fill =
        "void fill(char *to, char byte, unsigned count) { if (count) do *to++ = byte; while (--count); }\n";
    let main = r#"
        int puts(const char *);
        void fill(char *, char, unsigned);
        void *memset(void *to, int byte, unsigned count) { fill(to, byte, count); return to; }
        char text[8];
        int main(void) { fill(text, 'x', 3); puts(text); return 0; }
    "#;
    let scratch = Scratch::with_files(&[("fill.c", fill), ("main.c", main)]);
    for option in ["-ffreestanding", "-fno-builtin", "-fno-builtin-memset"] {
        assert_eq!(run(&scratch, &format!("-O2 {option} main.c fill.c")), "xxx\n", "{option}");
    }
}

#[test]
fn unwind_tables_let_a_backtrace_pass_functions_that_never_throw() {
    let main = r#"
        #include <execinfo.h>
        #include <stdio.h>
        __attribute__((noinline)) int depth(void) { void *frames[16]; return backtrace(frames, 16); }
        __attribute__((noinline)) int twice_deeper(void) { return 2 * depth(); }
        int main(void) { printf("%d\n", twice_deeper() / 2 - depth()); }
    "#;
    let scratch = Scratch::with_files(&[("main.c", main)]);
    for level in ["-O0", "-O2"] {
        assert_eq!(run(&scratch, &format!("{level} -funwind-tables main.c")), "1\n", "{level}");
    }
}
