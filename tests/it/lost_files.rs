//! No command destroys a file that it reads, or leaves temporary ones behind.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::symlink;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use crate::support::{Scratch, firth};

const MAIN: &str = "define i32 @main() {\n  ret i32 0\n}\n";
const RULES: &str = "firth-rules 1\nnothing: x + 0 => x\n";
const SOURCE: &str = "int main(void) { return 0; }\n";
const REFUSAL: &str = "is both an input";

#[test]
fn an_output_is_refused_if_it_is_an_input_by_any_name() {
    let scratch = Scratch::with_files(&[("in/k.ll", MAIN), ("my.rules", RULES), ("k.c", SOURCE)]);
    symlink("in/k.ll", scratch.path("soft.csv")).unwrap();
    symlink("my.rules", scratch.path("rules.csv")).unwrap();
    fs::hard_link(scratch.path("in/k.ll"), scratch.path("hard.fir")).unwrap();
    for arguments in [
        "compile in/k.ll -o in/k.ll",
        "compile in/k.ll -o in/../in/k.ll",
        "compile in -o soft.csv",
        "compile k.c -o k.c",
        "compile in/k.ll --rules my.rules -o my.rules",
        "dot soft.csv -o in/k.ll",
        "trace in/k.ll --function main -o hard.fir",
        "opt in/k.ll -o hard.fir",
        "opt in/k.ll --emit json -o in/k.ll",
        "opt k.c --emit llvm -o k.c",
        "opt in/k.ll --rules my.rules -o my.rules",
        "measure in/k.ll -o soft.csv",
        "measure in/k.ll --variant O2,my.rules -o rules.csv",
        "reduce in/k.ll --test true -o hard.fir",
    ] {
        scratch.fails(arguments, 2, REFUSAL);
    }
    let mut redirected = firth();
    redirected.args(["compile", "-", "-o", "in/k.ll"]).current_dir(scratch.path(""));
    let ended = redirected.stdin(fs::File::open(scratch.path("in/k.ll")).unwrap()).output().unwrap();
    assert_eq!(ended.status.code(), Some(2));
    assert_eq!(["in/k.ll", "my.rules", "k.c"].map(|name| scratch.read(name)), [MAIN, RULES, SOURCE]);
}

#[test]
fn cc_checks_the_files_that_it_names_itself() {
    let scratch = Scratch::with_files(&[
        ("k.ll", MAIN),
        ("k.c", SOURCE),
        ("k.S", ""),
        ("k.s", ""),
        ("k.o", ""),
        ("k.d", SOURCE),
        ("a.out", ""),
        ("my.rules", RULES),
        ("words", "k.c"),
    ]);
    for arguments in [
        "-S -emit-llvm k.ll",
        "-S k.S k.s",
        "-c k.c k.o",
        "-c -MD -x c k.d",
        "-c k.c -MD -MF k.c",
        "-c k.c -Wp,-MMD,k.c",
        "-E k.c -o k.c",
        "k.c a.out",
        "k.c -include k.d -o k.d",
        "k.c -T k.d -o k.d",
        "k.c -Wl,--version-script=k.d -o k.d",
        "k.c -Wl,-Map,k.c",
        "-c k.c -Xfirth --rules=my.rules -o my.rules",
        "@words -o words",
    ] {
        scratch.fails(&format!("cc {arguments}"), 2, REFUSAL);
    }
    scratch.fails("cc -c k.c -MD -o new.d", 2, "both the output and its dependency file");
}

#[test]
fn opt_may_rewrite_a_file_in_its_own_form() {
    let scratch = Scratch::with("k.ll", MAIN);
    scratch.succeeds("opt k.ll -o k.ll");
    assert!(scratch.read("k.ll").contains("target triple"));
    for name in ["k.fir", "k.json", "plain"] {
        scratch.succeeds(&format!("opt k.ll -o {name}"));
        scratch.succeeds(&format!("opt {name} -o {name}"));
    }
}

#[test]
fn a_tool_that_fails_leaves_the_earlier_files() {
    let scratch = Scratch::with_files(&[
        ("unlinkable.c", "int absent(void); int main(void) { return absent(); }"),
        ("broken.c", "#include \"absent.h\""),
        ("kept", "kept"),
        ("kept.d", "kept"),
    ]);
    for arguments in [
        "unlinkable.c",
        "unlinkable.c -Wl,--dependency-file=kept.d",
        "unlinkable.c -Wl,-o,kept",
        "-E broken.c",
        "-M broken.c",
        "-c -MD broken.c",
        "-S -emit-llvm broken.c",
    ] {
        assert_eq!(scratch.with_tools(&format!("cc {arguments} -o kept")).code, Some(1));
        assert_eq!([scratch.read("kept"), scratch.read("kept.d")], ["kept"; 2], "{arguments}");
    }
}

/// Sends a signal to `firth cc` while it waits for its input, and after that the input.
fn interrupt(signal: &str, preparation: &str) -> std::process::ExitStatus {
    let scratch = Scratch::with_files(&[("first.o", ""), ("temporary/.keep", "")]);
    let script = format!("{preparation} exec \"$0\" cc -c first.o -x ir -");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_firth")]).current_dir(scratch.path(""));
    shell.env("TMPDIR", scratch.path("temporary")).stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut child = shell.spawn().unwrap();
    // It warns of the unused object once it has made its folder.
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    let count_files = || fs::read_dir(scratch.path("temporary")).unwrap().count();
    assert_eq!(count_files(), 2);
    let mut input = child.stdin.take().unwrap();
    let kill = format!("kill -s {signal} {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    if !preparation.is_empty() {
        input.write_all(MAIN.as_bytes()).unwrap();
        drop(input);
    }
    let status = child.wait().unwrap();
    assert_eq!(count_files(), 1);
    status
}

#[test]
fn a_signal_leaves_no_temporary_folder() {
    assert_eq!(interrupt("TERM", "").signal(), Some(15));
    assert!(interrupt("HUP", "trap '' HUP;").success(), "a signal that is ignored must stay so");
}
