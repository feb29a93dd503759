//! `firth compile`, `firth demo`, and the options for LLVM IR.

use std::fs;

use firth_corpus::Toolchain;

use crate::support::{Scratch, must};

const SLOT: &str = r#"
target datalayout = "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64"
target triple = "armv7-unknown-linux-gnueabihf"

define i32 @five() {
  %slot = alloca i32, align 4
  %sum = add i32 2, 3
  store i32 %sum, ptr %slot, align 4
  %value = load i32, ptr %slot, align 4
  ret i32 %value
}
"#;

#[test]
fn the_demo_needs_no_other_tool_and_its_program_runs() {
    let scratch = Scratch::new();
    let printed = scratch.succeeds("demo").printed;
    assert!(printed.contains("function @steps"));
    let count = |line: &str| {
        line.strip_suffix(" nodes executed, and prints: 6171 takes 261 steps")?
            .rsplit(' ')
            .next()?
            .parse()
            .ok()
    };
    let counts: Vec<u64> = printed.lines().filter_map(count).collect();
    assert!(matches!(counts[..], [before, after] if after < before), "{printed}");
    let object = scratch.path("firth-demo/collatz.o");
    assert_eq!(must(scratch.link_and_run(&[object])), "6171 takes 261 steps\n");
    scratch.succeeds("opt firth-demo/collatz.fir");
    assert!(scratch.read("firth-demo/collatz.dot").starts_with("digraph"));
    let trace = scratch.read("firth-demo/collatz.html");
    assert!(trace.contains("n = 3 * n + 1;"));
    must(Toolchain::ARM32.assemble(&scratch.path("firth-demo/collatz.s"), &scratch.path("assembled.o")));
}

#[test]
fn the_name_of_the_output_chooses_its_format() {
    let scratch = Scratch::with("five.ll", SLOT);
    for (options, file, is_object) in [("", "a.o", true), ("", "a.s", false), ("--emit asm", "b.o", false)] {
        scratch.succeeds(&format!("compile five.ll {options} -o {file}"));
        assert_eq!(fs::read(scratch.path(file)).unwrap().starts_with(b"\x7fELF"), is_object);
    }
    assert_eq!(scratch.succeeds("compile five.ll -o -").printed, scratch.read("a.s"));
    scratch.fails("compile five.ll", 2, "--output");
}

#[test]
fn slots_and_folding_can_be_left_alone() {
    let scratch = Scratch::with("five.ll", SLOT);
    for (options, kept) in
        [("", [false, false]), ("--keep-slots", [true, false]), ("--no-fold", [false, true])]
    {
        let text = scratch.succeeds(&format!("opt five.ll -O0 {options}")).printed;
        assert_eq!(["= Slot", "= Add"].map(|op| text.contains(op)), kept, "{text}");
    }
}

#[test]
fn bad_llvm_ir_is_located_and_leaves_the_output_alone() {
    let scratch = Scratch::with("kept.o", "kept");
    let ended = scratch.run_with_input("compile - -o kept.o", &SLOT.replace("add i32", "plus i32"));
    assert!(ended.code == Some(1) && ended.said.contains("<stdin>:7:10"), "{ended:?}");
    assert_eq!(scratch.read("kept.o"), "kept");
}
