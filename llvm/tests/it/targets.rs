use firth_irgraph::{Opcode, Target};
use firth_llvm::Options;

use crate::refusals::refused;
use crate::{entity, read, read_with};

const X86_64_BEFORE_18: &str = "e-m:e-p270:32:32-i64:64-f80:128-n8:16:32:64-S128";
const X86_64: &str = "e-m:e-p270:32:32-i64:64-i128:128-f80:128-n8:16:32:64-S128";
const AARCH64: &str = "e-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32";
const ARM32: &str = "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64";

#[test]
fn the_triple_names_the_target_and_the_data_layout_places_fields() {
    for (triple, layout, target, offsets) in [
        ("x86_64-pc-linux-gnu", X86_64_BEFORE_18, Target::X86_64, [0, 8, 24, 32, 64]),
        ("x86_64-unknown-linux-musl", X86_64, Target::X86_64, [0, 16, 32, 48, 64]),
        ("aarch64-unknown-linux-gnu", AARCH64, Target::AArch64, [0, 16, 32, 48, 64]),
        ("armv7-unknown-linux-gnueabihf", ARM32, Target::Arm32, [0, 8, 24, 32, 64]),
        ("arm-linux-musleabihf", "e-p:32:32-i64:64-i128:128", Target::Arm32, [0, 16, 32, 48, 64]),
    ] {
        let program = read(&format!(
            "target datalayout = \"{layout}\"\ntarget triple = \"{triple}\"\n\
             @g = external global {{ i8, i128, ptr, <4 x i32>, <8 x i32> }}"
        ));
        assert_eq!(program.target(), target);
        assert_eq!(*program.types().layout(entity(&program, "g").ty).unwrap().offsets, offsets, "{triple}");
    }
}

#[test]
fn a_module_without_a_triple_is_for_the_default_target() {
    assert_eq!(read("").target(), Target::Arm32);
    let mut options = Options::default();
    options.default_target = Target::AArch64;
    assert_eq!(read_with("", &options).target(), Target::AArch64);
    assert_eq!(read_with("target triple = \"x86_64-linux-gnu\"", &options).target(), Target::X86_64);
}

#[test]
fn a_data_layout_that_is_not_the_targets_is_refused() {
    refused(&format!("target datalayout = §\"{X86_64}\""), "without a `target triple`");
    for (layout, cause) in
        [("E-i64:64", "has `E`"), ("e", "aligns `i64` to 32 bits"), ("e-p:32:32", "has `p:32:32`")]
    {
        refused(&format!("target datalayout = §\"{layout}\"\ntarget triple = \"x86_64-linux-gnu\""), cause);
    }
}

#[test]
fn another_target_is_refused_with_advice_for_the_front_end() {
    for (triple, producer, advice) in [
        ("x86_64-apple-macosx14.0.0", "Apple clang version 15.0.0", "give clang --target="),
        (
            "thumbv7em-none-eabihf",
            "rustc version 1.95.0",
            "give rustc --target=armv7-unknown-linux-gnueabihf",
        ),
        ("armv6-unknown-linux-gnueabihf", "rustc version 1.95.0", "from ARMv7 on"),
        ("x86_64-linux-gnux32", "ldc", "have the front end"),
    ] {
        let text = format!("target triple = §\"{triple}\"\n!llvm.ident = !{{!0}}\n!0 = !{{!\"{producer}\"}}");
        refused(&text, triple);
        refused(&text, advice);
    }
}

#[test]
fn a_subscript_is_the_sum_of_the_extensions_only_where_it_has_nsw() {
    let extended = |flag: &str| {
        let program = read(&format!(
            "target triple = \"x86_64-pc-linux-gnu\"
             define ptr @f(ptr %a, i32 %i) {{
               %twin = add nsw i32 %i, 1
               %sum = add {flag} i32 %i, 1
               %index = sext i32 %sum to i64
               %place = getelementptr i8, ptr %a, i64 %index
               ret ptr %place
             }}"
        ));
        let graph = crate::graph(&program, "f");
        graph.opcode(graph.input(crate::returned(graph), 1))
    };
    assert_eq!(
        ["nsw", "nuw nsw", "nuw", ""].map(extended),
        [Opcode::Add, Opcode::Add, Opcode::SExt, Opcode::SExt]
    );
}
