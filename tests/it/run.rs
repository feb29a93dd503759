//! `firth run`.

use std::path::Path;
use std::process::Command;

use firth::irgraph::Target;
use firth_corpus::Toolchain;

use crate::support::{Scratch, must};

/// Prints its last argument and a character of its input, and exits with 12 divided by the number of arguments.
const ECHO: &str = r#"
@stderr = external global ptr
declare i32 @puts(ptr)
declare i32 @getchar()
declare i32 @fputc(i32, ptr)

define i32 @main(i32 %count, ptr %vector) {
  %given = sub i32 %count, 1
  %status = udiv i32 12, %given
  %place = getelementptr ptr, ptr %vector, i32 %given
  %last = load ptr, ptr %place
  call i32 @puts(ptr %last)
  %read = call i32 @getchar()
  %stream = load ptr, ptr @stderr
  call i32 @fputc(i32 %read, ptr %stream)
  ret i32 %status
}"#;

#[test]
fn the_program_gets_arguments_and_streams_and_gives_the_exit_code() {
    let scratch = Scratch::with("echo.ll", ECHO);
    let ended = scratch.run_with_input("run echo.ll -O2 --shuffle 1 -- one --two", "xyz");
    assert_eq!((ended.code, &*ended.printed, &*ended.said), (Some(6), "--two\n", "x"));
    let said = scratch.run_with_input("run echo.ll --counts -- one", "\n").said;
    assert!(said.contains(" 3 Call\n") && said.ends_with(" nodes executed\n"), "{said}");
}

#[test]
fn a_run_that_goes_wrong_says_why() {
    let scratch = Scratch::with("echo.ll", ECHO);
    scratch.fails("run echo.ll", 1, "echo.ll: undefined behaviour: a division by zero");
    scratch.fails("run echo.ll --max-steps 3", 1, "the limit on steps");
    scratch.fails("run echo.ll --max-call-depth 0", 1, "the limit on call depth");
    scratch.fails("run echo.ll --max-memory 100", 1, "the limit on memory");
    Scratch::with("empty.fir", "firth 1\n").fails("run empty.fir", 1, "does not define `main`");
    let aborting = "declare void @abort()\ndefine i32 @main() {\n  call void @abort()\n  unreachable\n}";
    Scratch::with("abort.ll", aborting).fails("run abort.ll", 134, "the program aborts\n  at Call");
}

/// `firth run` on a source file, with clang at hand.
fn run_source(source: &Path, target: Target) -> Command {
    let mut firth = Command::new(env!("CARGO_BIN_EXE_firth"));
    firth.arg("run").arg(source).args(["--target", target.name(), "--check-alias-tags"]);
    firth
}

#[test]
fn the_library_does_what_glibc_does_on_each_target() {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
    let sources = [
        "targets/variadics.c",
        "targets/wide-types.c",
        "targets/operators.cpp",
        "programs/c-library.c",
        "programs/catch-conversions.cpp",
    ];
    for source in sources.map(|name| tests.join(name)) {
        for &target in Target::ALL {
            let (toolchain, scratch) = (Toolchain::new(target), Scratch::new());
            let (object, executable) = (scratch.path("real.o"), scratch.path("real"));
            must(firth_corpus::output(
                toolchain.clang().args(["-c", "-fPIE"]).arg(&source).arg("-o").arg(&object),
            ));
            must(toolchain.link(&[object], &executable));
            let expected = must(toolchain.run(&executable));
            let printed = must(firth_corpus::output(&mut run_source(&source, target)));
            assert_eq!(printed, expected, "{} for {target}", source.display());
        }
    }
}

#[test]
fn a_fortified_function_aborts_rather_than_overflow() {
    let source = r#"
        #include <stdio.h>
        int main(int count, char **words) {
            char buffer[4];
            switch (words[1][0]) {
            case 'c': __builtin___strcpy_chk(buffer, words[2], sizeof buffer); break;
            case 'p': __builtin___sprintf_chk(buffer, 0, sizeof buffer, "%s", words[2]); break;
            default: __builtin___memcpy_chk(buffer, words[2], __builtin_strlen(words[2]) + 1, sizeof buffer);
            }
            __builtin___printf_chk(0, "[%s]", buffer);
        }"#;
    let scratch = Scratch::with("fortified.c", source);
    for way in ["copy", "print", "memory"] {
        let [fitting, overflowing] = ["abc", "abcd"].map(|text| {
            run_source(&scratch.path("fortified.c"), Target::X86_64).args(["--", way, text]).output().unwrap()
        });
        assert_eq!(fitting.stdout, b"[abc]", "{fitting:?}");
        assert_eq!(overflowing.status.code(), Some(134));
        assert!(overflowing.stderr.starts_with(b"*** buffer overflow detected"), "{overflowing:?}");
    }
}

#[test]
fn alias_tags_are_checked_on_request() {
    let source = "int pun(float *real, int *whole) { *real = 1; return *whole >> 29; }
        int main(void) { float real; return pun(&real, (int *)&real); }";
    let scratch = Scratch::with("pun.c", source);
    let ended = run_source(&scratch.path("pun.c"), Target::Arm32).output().unwrap();
    let said = String::from_utf8_lossy(&ended.stderr);
    assert!(said.contains("bytes that were stored as `float` are read as `int`"), "{said}");
}
