use crate::refusals::refused;
use crate::{graph, read, returned};

/// The bits that an instruction folds to, in which `TINY` is the negative single nearest to zero.
fn folded(attributes: &str, ty: &str, instruction: &str) -> u128 {
    let instruction = instruction.replace("TINY", "0xB6A0000000000000");
    let program = read(&format!("define {ty} @f() {attributes} {{\n%r = {instruction}\nret {ty} %r\n}}"));
    let graph = graph(&program, "f");
    graph.as_const(returned(graph)).unwrap().to_u128().unwrap()
}

const TINY: u128 = 0x8000_0001;
const MINUS_ZERO: u128 = 0x8000_0000;
const FLUSHES: &str = r#""denormal-fp-math"="preserve-sign,preserve-sign""#;

#[test]
fn the_mode_for_operands_decides_what_is_folded() {
    for (attributes, bits) in [
        ("", TINY),
        (FLUSHES, MINUS_ZERO),
        (r#""denormal-fp-math"="positive-zero""#, 0),
        (r#""denormal-fp-math"="preserve-sign,ieee""#, TINY),
        (r#""denormal-fp-math-f32"="preserve-sign""#, MINUS_ZERO),
        (r#""denormal-fp-math"="preserve-sign" "denormal-fp-math-f32"="ieee""#, TINY),
        (r#""denormal-fp-math"="preserve-sign" "unsafe-fp-math"="true""#, TINY),
        (r#""denormal-fp-math"="preserve-sign" "unsafe-fp-math"="false""#, MINUS_ZERO),
    ] {
        assert_eq!(folded(attributes, "float", "fmul float TINY, 1.0"), bits, "{attributes}");
    }
    refused("define void @f() §\"denormal-fp-math\"=\"dynamic\" { ret void }", "denormal-fp-math");
}

#[test]
fn only_what_computes_with_a_subnormal_flushes_it() {
    for (ty, instruction, bits) in [
        ("i1", "fcmp oeq float TINY, 0.0", 1),
        ("double", "fpext float TINY to double", 1 << 63),
        ("float", "call float @llvm.canonicalize.f32(float TINY)", MINUS_ZERO),
        ("float", "call float @llvm.floor.f32(float TINY)", MINUS_ZERO),
        ("float", "fadd float 1.0, 1.0", 2f32.to_bits().into()),
        ("float", "call float @llvm.fabs.f32(float TINY)", 1),
        ("float", "fneg float TINY", 1),
        ("i32", "bitcast float TINY to i32", TINY),
    ] {
        assert_eq!(folded(FLUSHES, ty, instruction), bits, "{instruction}");
    }
}
