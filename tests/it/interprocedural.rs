//! `firth dot --view interprocedural`.

use std::process::Command;

use crate::support::{Scratch, must};

const PROGRAM: &str = r#"
target datalayout = "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64"
target triple = "armv7-unknown-linux-gnueabihf"

declare i32 @outside(i32)

define internal i32 @"a \22quoted\22 name"(i32 %x) {
  %y = call i32 @"a \22quoted\22 name"(i32 %x)
  %z = mul i32 %y, %x
  ret i32 %z
}

define i32 @main() {
  %a = call i32 @"a \22quoted\22 name"(i32 3)
  %b = call i32 @outside(i32 %a)
  ret i32 %b
}
"#;

#[test]
fn graphviz_accepts_the_whole_view_and_one_function_with_its_neighbours() {
    let scratch = Scratch::with("a.ll", PROGRAM);
    for (options, shows_callee) in [("", true), ("--function main", false)] {
        scratch.succeeds(&format!("dot a.ll --view interprocedural {options} -o a.dot"));
        let picture = must(firth_corpus::output(Command::new("dot").arg("-Tsvg").arg(scratch.path("a.dot"))));
        let labels = ["CallBegin", "EndReg", "EndExcept", "Filter", "unknown caller", "unknown callee"];
        assert!(labels.iter().all(|label| picture.contains(label)), "{picture}");
        assert!(picture.contains("a &quot;quoted&quot; name"));
        assert_eq!(["Mul", "stroke-dasharray"].map(|it| picture.contains(it)), [shows_callee; 2]);
    }
    assert!(!scratch.succeeds("dot a.ll").printed.contains("Filter"));
}
