use firth_llvm::Options;

/// `marked` has a `§` where the error should point.
#[track_caller]
pub fn refused(marked: &str, cause: &str) {
    let before = &marked[..marked.find('§').unwrap()];
    let (line, column) =
        (before.split('\n').count(), before.rsplit('\n').next().unwrap().chars().count() + 1);
    let result = firth_llvm::read("bad.ll", &marked.replace('§', ""), &Options::default());
    let message = result.err().unwrap_or_else(|| panic!("accepted: {marked}")).to_string();
    let heading = message.lines().next().unwrap();
    assert!(heading.contains(&format!("bad.ll:{line}:{column}:")) && heading.contains(cause), "{message}");
}

#[test]
fn bad_bodies() {
    for (body, cause) in [
        ("%x = §juggle i8 1", "`juggle` is not an instruction"),
        ("ret i8 §%x", "`%x` is not defined"),
        ("br label §%x", "is not a block"),
        ("%x = add i16 §%n, 1", "is i8, but is used as i16"),
        ("ret §i16 0", "expected i8"),
        ("%x = §fadd i8 %n, %n", "cannot take i8"),
        ("%x = §zext i8 %n to i4", "cannot turn i8 into i4"),
        ("§%n = add i8 1, 1", "defined twice"),
        ("%x = add i8 §%x, 1", "does not dominate"),
        (
            "br i1 %c, label %a, label %b\na: %x = add i8 %n, 1\nbr label %b\nb: ret i8 §%x",
            "does not dominate",
        ),
        ("br i1 %c, label %a, label %b\na: br label %b\nb: %x = §phi i8 [1, %a]", "lacks a value"),
        ("br label %a\na: br label %b\nb: %x = phi i8 [1, %a], [2, §%0]", "does not jump"),
        ("br label %a\na: %x = add i8 1, 1\n%y = §phi i8 [1, %0]", "at the start"),
        ("br §label %a\nindirectbr ptr null, [label %a]\na: ret i8 0", "as well as"),
        ("br label §%0", "entry block"),
        ("%x = add i8 1, 1\n§a: ret i8 0", "ends the block"),
        ("ret i8 0\n§ret i8 0", "expected a label"),
        ("ret i8 0\ndead: §oops", "not an instruction"),
        ("br label %b\na: §first\nb: second", "`first`"),
        ("switch i8 %n, label %a [i8 1, label %a i8 §1, label %a]\na: ret i8 0", "two cases"),
        ("§%x = store i8 1, ptr null", "has no result"),
        ("%x = getelementptr { i8 }, ptr null, i32 0, i32 §1", "no element"),
        ("%x = load §[4000000000 x {}], ptr null", "4194304 parts"),
        ("%x = load <§65536 x i8>, ptr null", "at most 65535 lanes"),
        ("%x = load §bfloat, ptr null", "`bfloat` is not supported"),
        ("%x = load i8, ptr null, align §3", "power of two"),
        ("call void §@llvm.mystery()", "`@llvm.mystery` is not declared"),
        ("call void §@llvm.eh.unwind.init()", "control flow"),
        ("%x = call double §@llvm.experimental.constrained.sqrt.f64(double 1.0, metadata !0)", "round"),
        ("call void @f() [ §\"deopt\"(i8 1) ]", "managed runtime"),
        ("call void @f() [ §\"novel\"() ]", "`\"novel\"` is not supported"),
        ("call void @f() §nocf_check", "on a call"),
        ("call void @f() §noduplicate", "`noduplicate` is not supported"),
        ("call void @f(ptr §nest null)", "`nest` is not supported"),
        ("call void asm §unwind \"\", \"\"()", "cannot throw"),
        ("%x = alloca §inalloca i8", "`inalloca` is not supported"),
        ("%x = alloca i8, align 1, §addrspace(5)", "one address space"),
        ("%x = load <§vscale x 2 x i8>, ptr null", "no such type"),
        ("store i8 1, ptr null, §!pcsections !{}", "`!pcsections` is not supported"),
        ("%x = getelementptr <8 x i1>, ptr null, i32 0, i32 §1", "no addresses"),
        ("%x = call i8 §@llvm.smax.i8(i8 1, i16 1)", "wrong types"),
        ("call void (i8) §@f(i16 1)", "do not match"),
        ("§callbr void asm \"\", \"\"() to label %a []\na: ret i8 0", "asm goto"),
        ("ret i8 0, !dbg §!4", "not defined"),
    ] {
        refused(&format!("define i8 @f(i8 %n, i1 %c) {{\n{body}\n}}"), cause);
    }
}

#[test]
fn bad_declarations() {
    for (text, cause) in [
        ("@a = global i8 0\n§@a = global i8 0", "defined twice"),
        ("@a = global ptr §@b", "not defined"),
        ("@a = global [2 x i8] §c\"abc\"", "is expected"),
        ("@a = global [2 x i32] §[i32 1]", "has 1 elements"),
        ("@a = global §i1025 0", "1024 bits"),
        ("@a = global §[3000000000 x i8] zeroinitializer", "too large"),
        ("@a = global §%t zeroinitializer", "not a defined type"),
        ("@a = §ifunc void (), ptr @a", "not supported"),
        ("§%a = type { %b }\n%b = type { [1 x %a] }", "contains itself"),
        ("declare §swiftcc void @f()", "not supported"),
        ("declare §x86_64_sysvcc void @f()", "not a calling convention of arm32"),
        ("define §coldcc void @f() {\nret void\n}", "other modules"),
        ("$c = comdat §nodeduplicate", "only kind of comdat"),
        ("@a = global i8 0, §partition \"p\"", "`partition` is not supported"),
        ("@a = global i8 0, §!associated !{}", "`!associated` is not supported"),
        ("@a = global i8 0 §\"target-cpu\"=\"x\"", "on a global"),
        ("define void @f() §prefix i8 0 {\nret void\n}", "data in its code"),
        ("declare void @f() #0\nattributes #0 = { cold §novel(3) }", "`novel` is not supported"),
        ("declare void @f() §\"novel\"=\"1\"", "does not know this attribute"),
        ("define void @f() §sanitize_address {\nret void\n}", "no sanitizers"),
        ("define void @f() §\"instrument-function-entry\"=\"g\" {\nret void\n}", "no instrumentation"),
        ("define void @f() §\"frame-pointer\"=\"some\" {\nret void\n}", "this value"),
        ("!llvm.module.flags = !{!0}\n!0 = !{i32 1, !§\"novel\", i32 1}", "does not know this module flag"),
        ("!llvm.module.flags = !{!0}\n!0 = !{i32 1, !§\"kcfi\", i32 1}", "cannot check"),
        ("!llvm.module.flags = !{!0}\n!0 = !{i32 1, !§\"PIC Level\", !\"high\"}", "must be a number"),
        ("§!llvm.dependent-libraries = !{!0}\n!0 = !{!\"m\"}", "when you link"),
        ("declare i32 §@llvm.novel(metadata)", "cannot be kept as a call"),
        ("declare void @f() §#3", "not defined"),
        ("define void @f() §naked {\nunreachable\n}", "not supported"),
        ("define void @f() {\n  ret void§\n", "cut short"),
        ("define void @f() {\n§one\n}\ndefine void @g() {\ntwo\n}", "`one`"),
    ] {
        refused(text, cause);
    }
}

#[test]
fn other_kinds_of_input_get_the_command_that_makes_the_right_one() {
    refused("§#include <stdio.h>\nint main(void) { return 0; }", "-emit-llvm");
    refused("§BC\u{fffd}\u{fffd}5\u{14}", "llvm-dis");
    refused("target datalayout = \"e-i64:64\"\ntarget triple = §\"riscv64-linux-gnu\"", "riscv64");
    refused("target triple = §\"armv7-unknown-linux-gnueabi\"", "--target=armv7-linux-gnueabihf");
}

#[test]
fn nesting_is_limited() {
    let nested = |depth| format!("{}i8{}", "{".repeat(depth), "}".repeat(depth));
    crate::read(&format!("@a = global {} undef", nested(256)));
    refused(&format!("@a = global {}§{} undef", "{".repeat(257), nested(100_000)), "nested");
    let casts = format!("{}ptr null{}", "ptr bitcast (".repeat(255), " to ptr)".repeat(255));
    crate::read(&format!("define ptr @f() {{\n ret {casts}\n}}"));
    let link = |n| format!("{}%t{n} = type {{ %t{} }}\n", if n == 256 { "§" } else { "" }, n - 1);
    refused(&format!("%t0 = type {{ i8 }}\n{}", (1..300).map(link).collect::<String>()), "nested");
}
