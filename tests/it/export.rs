//! Programs that only Firth's own forms can express go through LLVM's verifier and optimiser, on every target.
//! `programs.rs` and `built/` export their programs too.

use firth::irgraph::Target;
use firth::prelude::*;
use firth::testkit::interpreter::Options;
use firth_corpus::Toolchain;

use crate::support::{Scratch, interpret, must};

/// Lines of `.fir` that compute `%r: i32` from `%x: i32`, which is 0x01020304, and lead from the memory `%m` to `%n`.
/// `INDEX` stands for the integer that is as wide as an address.
const CASES: [(&str, i32); 11] = [
    ("%a: i24 = Trunc %x\n%b: i24 = ByteSwap %a\n%r: i32 = ZExt %b\n%n = Sync %m", 0x04_03_02),
    ("%r: i32 = MulHigh(signed) %x, i32 -256\n%n = Sync %m", -2),
    (
        "%a: i64 = Concat i32 0, %x\n%b: i64 = Rotr %a, i64 72\n%r: i32 = High %b\n%n = Sync %m",
        0x01_02_03,
    ),
    (
        "%slot = Slot(type i32, align 4)
         (memory %m1) = Store(mode i32, align 4) %m, %slot, %x
         (memory %n, value 0 %odd: i12) = Load(mode i12, align 2) %m1, %slot
         %r: i32 = ZExt %odd",
        0x304,
    ),
    (
        "%unknown: $either = Unknown\n%whole: $either = Insert(0) %unknown, %x
         %bytes: [4 x i8] = Extract(1) %whole\n%byte: i8 = Extract(2) %bytes\n%r: i32 = ZExt %byte\n%n = Sync %m",
        2,
    ),
    ("%at = Offset @mixed, INDEX 4\n(memory %n, value 0 %r: i32) = Load(mode i32, align 4) %m, %at", 0x0807),
    (
        "%slot = Slot(type f32, align 4)
         %float: f32 = Bitcast %x
         (memory %m1) = Store(mode f32, align 4) %m, %slot, %float
         (memory %m2, value 0 %old: f32) = CompareExchange(mode f32, align 4, order release) %m1, %slot, %float, f32 1.0
         (memory %n, value 0 %r: i32) = Load(mode i32, align 4, order release) %m2, %slot",
        0x3f80_0000,
    ),
    (
        "%y: f64 = IntToFloat(signed) %x\n%pair: <2 x f64> = Compose %y, f64 0.0
         %angles: <2 x f64> = Math(atan2) %pair, %pair\n%angle: f64 = Extract(0) %angles
         %scaled: f64 = FMul %angle, f64 1000.0\n%r: i32 = FloatToInt(signed) %scaled\n%n = Sync %m",
        785,
    ),
    // LLVM's selector for AArch64 at -O0 gets this wrong if it is written plainly.
    (
        "%slot = Slot(type i32, align 4)
         (memory %m1) = Store(mode i32, align 4) %m, %slot, %x
         (memory %m2, value 0 %half: i16) = Load(mode i16, align 4) %m1, %slot
         %low: i8 = Trunc %half
         (memory %m3) = Store(mode i8, align 4) %m2, %slot, %low
         (memory %n, value 0 %r: i32) = Load(mode i32, align 4) %m3, %slot",
        0x01_02_03_04,
    ),
    // The amount is 90 modulo the width.
    (
        "%a: i170 = ZExt %x\n%b: i170 = Shl %a, i170 90\n%c: i170 = Add %a, i170 80\n%d: i170 = Rotr %b, %c
         %r: i32 = Trunc %d\n%n = Sync %m",
        0x01_02_03_04,
    ),
    // Whatever an over-wide shift gives, it gives the same to both its users.
    (
        "%any: i32 = Shl %x, %x\n%fixed: i32 = Freeze %any\n%next: i32 = Add %fixed, i32 5
         %r: i32 = Sub %next, %fixed\n%n = Sync %m",
        5,
    ),
];

/// Further cases for x86-64. LLVM's code generator for ARM refuses to convert such wide integers.
const WIDE_CONVERSIONS: [(&str, i32); 2] = [
    (
        "%a: i300 = ZExt %x\n%b: i300 = Shl %a, i300 200\n%c: f32 = IntToFloat(unsigned) %b
         %r: i32 = Bitcast %c\n%n = Sync %m",
        0x7f80_0000,
    ),
    (
        "%a: i300 = ZExt %x\n%b: i300 = Mul %a, i300 -1\n%c: i300 = Shl %b, i300 200\n%d: f32 = IntToFloat(signed) %c
         %r: i32 = Bitcast %d\n%n = Sync %m",
        -0x80_0000,
    ),
];

fn cases(target: Target) -> Vec<(&'static str, i32)> {
    let further: &[_] = if target == Target::X86_64 { &WIDE_CONVERSIONS } else { &[] };
    [&CASES[..], further].concat()
}

fn program(target: Target) -> Program {
    let index = target.data_layout().index_mode();
    let mut text = format!(
        "firth 2
         target {}
         type $either: union [i32, [4 x i8]]
         global @mixed: struct [i8, $either], read_only, initialiser [1, member [1, [7, 8, 0, 0]]]
         global @format: [4 x i8], read_only, initialiser bytes \"%d\\n\\x00\"
         function @printf: fn(ptr, ...) -> i32\n",
        target.name().replace('-', "_")
    );
    let mut calls = String::new();
    for (number, (lines, _)) in cases(target).iter().enumerate() {
        text += &format!(
            "function @case{number}: fn(i32) -> i32, inlining never {{
             block %entry\n(memory %m, value 0 %x: i32) = Start\n{}\nReturn %n, %r\n}}\n",
            lines.replace("INDEX", &index.to_string())
        );
        calls += &format!(
            "(memory %c{number}, value 0 %r{number}: i32) = Call(signature fn(i32) -> i32) %m{number}, @case{number}, i32 0x01020304
             (memory %m{}) = Call(signature fn(ptr, ..., i32) -> i32) %c{number}, @printf, @format, %r{number}\n",
            number + 1
        );
    }
    let last = cases(target).len();
    text += &format!(
        "function @main: fn() -> i32 {{\nblock %entry\n(memory %m0) = Start\n{calls}Return %m{last}, i32 0\n}}"
    );
    Program::from_text("cases.fir", &text).unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn operations_that_llvm_lacks_mean_the_same_there() {
    for &target in Target::ALL {
        let expected: String = cases(target).iter().map(|(_, result)| format!("{result}\n")).collect();
        let (program, toolchain) = (program(target), Toolchain::new(target));
        assert_eq!(interpret(&program, Options::default()), expected, "{target} in the interpreter");
        let scratch = Scratch::with("cases.fir", program.to_text());
        for level in ["-O0", "-O2"] {
            let object = must(scratch.compile_by_llvm(toolchain, &scratch.path("cases.fir"), level));
            must(toolchain.link(&[object], &scratch.path("cases")));
            assert_eq!(must(toolchain.run(&scratch.path("cases"))), expected, "{target} at {level}");
        }
    }
}
