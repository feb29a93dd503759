//! `firth reduce`.

use std::fs;
use std::process::Command;

use firth::irgraph::{Graph, Program};

use crate::support::{Ended, Scratch};

const PROGRAM: &str = "target triple = \"armv7-unknown-linux-gnueabihf\"
@table = global [3 x i32] [i32 1, i32 2, i32 3]
define i32 @square(i32 %x) {
  %y = mul i32 %x, %x
  ret i32 %y
}
define i32 @main(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %value = load i32, ptr @table
  %squared = call i32 @square(i32 %value)
  %mixed = xor i32 %squared, %i
  store i32 %mixed, ptr @table, !tbaa !2
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %mixed
}
!0 = !{!\"root\"}
!1 = !{!\"int\", !0, i64 0}
!2 = !{!1, !1, i64 0}
";

fn reduce(scratch: &Scratch, test: &str, options: &[&str]) -> Ended {
    let mut command = Command::new(env!("CARGO_BIN_EXE_firth"));
    command.args(["reduce", "my prog.ll", "--test", test]).args(options).current_dir(scratch.path(""));
    let output = command.env("FIRTH", env!("CARGO_BIN_EXE_firth")).output().unwrap();
    let [printed, said] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ended { code: output.status.code(), printed, said }
}

fn scratch() -> Scratch {
    Scratch::with("my prog.ll", PROGRAM)
}

#[test]
fn only_what_the_test_needs_remains_and_every_candidate_is_valid() {
    let scratch = scratch();
    let ended = reduce(&scratch, "\"$FIRTH\" opt -O0 {} || touch invalid; grep -q Xor {}", &[]);
    assert!(ended.code == Some(0) && ended.printed.is_empty(), "{ended:?}");
    let text = scratch.read("my prog.reduced.fir");
    let program = Program::from_text("reduced", &text).unwrap();
    assert!(text.contains("Xor") && program.entities().count() == 1, "{text}");
    assert!(program.graphs().iter().map(Graph::node_count).sum::<usize>() <= 8, "{text}");
    assert!(!scratch.path("invalid").exists());
    assert_eq!(scratch.read("my prog.ll"), PROGRAM);
}

#[test]
fn the_path_is_appended_and_the_output_chooses_the_form() {
    let scratch = scratch();
    assert_eq!(reduce(&scratch, "grep -q '\"Mul\"'", &["-o", "small.json"]).code, Some(0));
    let text = Program::from_json("small", &scratch.read("small.json")).unwrap().to_text();
    assert!(text.contains("Mul") && !text.contains("Store"), "{text}");
}

#[test]
fn the_best_so_far_is_on_disk_whenever_the_test_runs() {
    let scratch = scratch();
    let script = "[ ! -e best ] || cmp best out.fir || touch stale\ngrep -q Store \"$1\" && cp \"$1\" best";
    fs::write(scratch.path("test.sh"), script).unwrap();
    assert_eq!(reduce(&scratch, "sh test.sh", &["-o", "out.fir"]).code, Some(0));
    assert!(!scratch.path("stale").exists());
    assert_eq!(scratch.read("best"), scratch.read("out.fir"));
    assert!(!scratch.read("out.fir").contains("alias_tags"));
}

#[test]
fn an_input_that_is_not_interesting_is_an_error_that_shows_what_the_test_printed() {
    let scratch = scratch();
    fs::write(scratch.path("out.fir"), "older").unwrap();
    let ended = reduce(&scratch, "echo no luck; false", &["-o", "out.fir"]);
    assert!(ended.code == Some(1) && ended.said.starts_with("no luck\n"), "{ended:?}");
    assert!(ended.said.contains("my prog.ll: the program is not interesting"), "{ended:?}");
    assert_eq!(scratch.read("out.fir"), "older");
}

#[test]
fn a_test_that_hangs_fails_and_leaves_no_process_behind() {
    let scratch = scratch();
    // The reader sees the end of the pipe only once the sleeper, a grandchild of the command, is gone.
    assert!(Command::new("mkfifo").arg(scratch.path("pipe")).status().unwrap().success());
    let pipe = scratch.path("pipe");
    let reader = std::thread::spawn(|| fs::read_to_string(pipe).unwrap());
    let ended = reduce(&scratch, "(sleep 60; echo survived) > pipe; true", &["--timeout", "2"]);
    assert!(ended.code == Some(1) && ended.said.contains("ran out of time"), "{ended:?}");
    assert_eq!(reader.join().unwrap(), "");
}

#[test]
fn bad_options_are_bad_usage() {
    for options in [["--timeout", "0"], ["--timeout", "soon"], ["-o", "-"]] {
        assert_eq!(reduce(&scratch(), "true", &options).code, Some(2));
    }
}
