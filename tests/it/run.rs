//! `firth run`.

use crate::support::Scratch;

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
