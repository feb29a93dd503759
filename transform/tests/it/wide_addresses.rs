//! The passes on memory, for the targets with 64-bit addresses and with floats of other sizes.

use firth_irgraph::Opcode;

use crate::texts::{after, count, keeps_results};

const TARGETS: [&str; 2] = ["x86_64", "aarch64"];

/// A `@main` of one `i64`, whose code takes the memory `%m0` to `%m` and leaves `%result`.
fn program(target: &str, code: &str) -> String {
    format!(
        r#"target {target}
        global @bytes: [16 x i8], align 16, initialiser zero
        global @text: [3 x i8], read_only, initialiser bytes "hi\x00"
        function @strlen: fn(ptr) -> i64
        function @main: fn(i64) -> i64 {{
        block %entry
          (memory %m0, value 0 %x: i64) = Start
          {code}
          Return %m, %result
        }}"#
    )
}

#[test]
fn size_t_is_as_wide_as_an_address() {
    let code = "(memory %m, value 0 %result: i64) = Call(signature fn(ptr) -> i64) %m0, @strlen, @text";
    for target in TARGETS {
        assert_eq!(count(&after("simplify-calls", &program(target, code)), "main", Opcode::Call), 0);
    }
}

#[test]
fn stores_merge_up_to_a_whole_word() {
    let code = "%high = Offset @bytes, i64 4
        (memory %m1) = Store(mode i32, align 4) %m0, @bytes, i32 2
        (memory %m2) = Store(mode i32, align 4) %m1, %high, i32 1
        (memory %m, value 0 %result: i64) = Load(mode i64, align 4) %m2, @bytes";
    for target in TARGETS {
        let program = keeps_results("merge-accesses", &program(target, code), &[(0, (1 << 32) + 2)]);
        assert_eq!(count(&program, "main", Opcode::Store), 1);
    }
}

#[test]
fn offsets_that_differ_only_above_32_bits_are_not_the_same_place() {
    let code = "%far = Offset @bytes, i64 4294967296
        (memory %m1) = Store(mode i64, align 8) %m0, @bytes, %x
        (memory %m, value 0 %result: i64) = Load(mode i64, align 8) %m1, %far";
    for target in TARGETS {
        assert_eq!(count(&after("forward-loads", &program(target, code)), "main", Opcode::Load), 1);
    }
}

#[test]
fn every_kind_of_float_survives_a_copy_between_slots() {
    for (target, float) in [("x86_64", "f16"), ("x86_64", "f80"), ("aarch64", "f128")] {
        let code = format!(
            "%first = Slot(type [16 x i8], align 16)
            %second = Slot(type [16 x i8], align 16)
            %real: {float} = IntToFloat(signed) %x
            %m1 = FillMemory(align 16) %m0, %first, i8 0, i64 16
            (memory %m2) = Store(mode {float}, align 16) %m1, %first, %real
            %m3 = CopyMemory(align 16) %m2, %second, %first, i64 16
            (memory %m, value 0 %copy: {float}) = Load(mode {float}, align 16) %m3, %second
            %result: i64 = FloatToInt(signed) %copy"
        );
        let program = keeps_results("replace-scalars", &program(target, &code), &[(-1000, -1000)]);
        assert_eq!(count(&program, "main", Opcode::Slot), 0, "{float}");
    }
}
