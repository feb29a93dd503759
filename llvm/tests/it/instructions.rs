use crate::{expression, graph, read, returned};

/// What a function returns whose last value is `%r`.
fn result(parameters: &str, ty: &str, body: &str) -> String {
    let program = read(&format!(
        "%pair = type {{ i8, [4 x i64] }}\n define {ty} @f({parameters}) {{\n{body}\n ret {ty} %r\n}}"
    ));
    expression(graph(&program, "f"), returned(graph(&program, "f")))
}

#[test]
fn instructions_and_intrinsics_fold_to_their_values() {
    for (ty, instruction, value) in [
        ("i8", "add nuw nsw i8 100, 100", "-56"),
        ("i65", "lshr exact i65 -1, 1", "18446744073709551615"),
        ("i1", "icmp samesign ult i8 -1, 1", "0"),
        ("i1", "fcmp ult double 0x7FF8000000000000, 1.0", "1"),
        ("i1", "fcmp fast false float 1.0, 1.0", "0"),
        ("float", "fneg float 0x7FF4000000000000", "0xffa00000"),
        ("double", "frem double 7.5e+00, 2.0", "1.5"),
        ("double", "uitofp nneg i8 -1 to double", "255.0"),
        ("double", "sitofp i8 -1 to double", "-1.0"),
        ("i32", "bitcast float 1.0 to i32", "1065353216"),
        ("i64", "ptrtoint ptr inttoptr (i8 -1 to ptr) to i64", "255"),
        ("i32", "select i1 false, i32 1, i32 2", "2"),
        ("i8", "extractvalue { i1, [2 x i8] } { i1 true, [2 x i8] c\"a\\07\" }, 1, 1", "7"),
        ("i8", "extractelement <2 x i8> <i8 3, i8 4>, i64 1", "4"),
        (
            "<2 x i8>",
            "shufflevector <2 x i8> <i8 3, i8 4>, <2 x i8> splat (i8 9), <2 x i32> <i32 2, i32 1>",
            "Compose[9, 4]",
        ),
        ("i32", "freeze i32 sdiv (i32 -100, i32 7)", "-14"),
        ("i32", "freeze i32 srem (i32 -2147483648, i32 10)", "-8"),
        ("i32", "freeze i32 udiv (i32 -1, i32 3)", "1431655765"),
        ("i32", "freeze i32 sdiv (i32 -7, i32 4)", "-1"),
        ("i8", "call i8 @llvm.umax.i8(i8 -1, i8 1)", "-1"),
        ("i8", "call i8 @llvm.smax.i8(i8 -1, i8 1)", "1"),
        ("i8", "call i8 @llvm.ssub.sat.i8(i8 -100, i8 100)", "-128"),
        ("i8", "call i8 @llvm.fshl.i8(i8 1, i8 -128, i8 9)", "3"),
        ("i8", "call i8 @llvm.ctlz.i8(i8 1, i1 true)", "7"),
        ("i8", "call i8 @llvm.scmp.i8.i32(i32 -4, i32 2)", "-1"),
        ("i8", "call i8 @llvm.vector.reduce.umin.v3i8(<3 x i8> <i8 -1, i8 5, i8 6>)", "5"),
        ("{ i8, i1 }", "call { i8, i1 } @llvm.umul.with.overflow.i8(i8 16, i8 17)", "Compose[16, 1]"),
        ("double", "call double @llvm.fmuladd.f64(double 2.0, double 3.0, double 1.0)", "7.0"),
        ("i1", "call i1 @llvm.is.fpclass.f32(float -0.0, i32 32)", "1"),
        ("i1", "call i1 @llvm.is.fpclass.f32(float -0.0, i32 991)", "0"),
        ("i64", "call i64 @llvm.experimental.cttz.elts.i64.v3i1(<3 x i1> <i1 0, i1 1, i1 1>, i1 true)", "1"),
        ("i8", "call i8 @llvm.experimental.cttz.elts.i8.v3i8(<3 x i8> zeroinitializer, i1 false)", "3"),
        ("<2 x i8>", "call <2 x i8> @llvm.vector.reverse.v2i8(<2 x i8> <i8 1, i8 2>)", "Compose[2, 1]"),
        ("float", "call float @llvm.vector.reduce.fmax.v2f32(<2 x float> <float 1.0, float 2.0>)", "2.0"),
        ("double", "call double @llvm.minimumnum.f64(double 0.0, double -0.0)", "-0.0"),
        ("double", "call double @llvm.maximumnum.f64(double -0.0, double 0.0)", "0.0"),
        ("double", "call double @llvm.minimumnum.f64(double 0x7FF4000000000000, double 2.0)", "2.0"),
        ("double", "call double @llvm.maximumnum.f64(double -3.0, double 0x7FF8000000000000)", "-3.0"),
        ("float", "call float @llvm.canonicalize.f32(float 0x7FF4000000000000)", "0x7fe00000"),
        ("float", "call float @llvm.canonicalize.f32(float -0.0)", "-0.0"),
        ("double", "fpext half 0xH3E00 to double", "1.5"),
        ("double", "fptrunc x86_fp80 0xKC000A000000000000000 to double", "-2.5"),
        ("double", "fptrunc fp128 0xL00000000000000003FFF400000000000 to double", "1.25"),
        ("i64", "fptoui x86_fp80 0xK403EFFFFFFFFFFFFFFFF to i64", "-1"),
        ("i1", "call i1 @llvm.is.fpclass.f80(x86_fp80 0xK7FFF8000000000000000, i32 512)", "1"),
        ("i1", "call i1 @llvm.is.fpclass.f80(x86_fp80 0xK7FFFC000000000000000, i32 1021)", "0"),
        ("i1", "call i1 @llvm.is.fpclass.f128(fp128 0xL00000000000000018000000000000000, i32 16)", "1"),
        ("i1", "call i1 @llvm.is.fpclass.f16(half 0xH0400, i32 256)", "1"),
        ("i32", "call i32 @llvm.fptosi.sat.i32.f16(half 0xHFC00)", "-2147483648"),
        ("i8", "call i8 @llvm.fptoui.sat.i8.f128(fp128 0xL00000000000000004010000000000000)", "-1"),
    ] {
        assert_eq!(result("", ty, &format!("%r = {instruction}")), value, "{instruction}");
    }
}

#[test]
fn element_addresses_end_with_one_constant_offset() {
    let body = "%r = getelementptr inbounds nuw %pair, ptr %p, i16 %i, i32 1, i64 -3";
    let expected = "Offset[Offset[Value(0), Mul[SExt[Value(1)], 40]], -16]";
    assert_eq!(result("ptr %p, i16 %i", "ptr", body), expected);
}

#[test]
fn vectors_of_addresses_are_computed_by_lane() {
    let body =
        "%v = getelementptr i16, ptr %p, <2 x i32> <i32 1, i32 2>\n %r = ptrtoint <2 x ptr> %v to <2 x i32>";
    let expected = "Compose[PtrToInt[Offset[Value(0), 2]], PtrToInt[Offset[Value(0), 4]]]";
    assert_eq!(result("ptr %p", "<2 x i32>", body), expected);
}

#[test]
fn a_nested_insertion_rebuilds_each_level() {
    let expected = "Insert(1)[Value(0), Insert(2)[Extract(1)[Value(0)], 5]]";
    assert_eq!(result("%pair %p", "%pair", "%r = insertvalue %pair %p, i64 5, 1, 2"), expected);
}

#[test]
fn a_variable_lane_is_chosen_by_comparing() {
    let body = "%r = extractelement <2 x i8> <i8 3, i8 4>, i32 %0";
    assert_eq!(result("i32", "i8", body), "Mux[Cmp(eq)[Value(0), 1], 4, 3]");
}

#[test]
fn each_undef_is_its_own_unknown() {
    assert_eq!(result("", "i8", "%r = xor i8 undef, poison"), "Xor[Unknown[], Unknown[]]");
}

#[test]
fn a_field_may_be_chosen_by_a_vector() {
    let body = "%r = getelementptr %pair, ptr %p, <2 x i32> <i32 0, i32 1>, <2 x i32> <i32 1, i32 1>";
    let expected = "Compose[Offset[Value(0), 8], Offset[Value(0), 48]]";
    assert_eq!(result("ptr %p", "<2 x ptr>", body), expected);
}

#[test]
fn a_constant_may_be_a_vector_of_addresses() {
    let vector = "getelementptr (i16, ptr null, <2 x i32> <i32 1, i32 3>)";
    let body = format!("%p = extractelement <2 x ptr> {vector}, i32 1\n %r = ptrtoint ptr %p to i32");
    assert_eq!(result("", "i32", &body), "6");
}

#[test]
fn questions_and_freezes_are_left_for_passes() {
    assert_eq!(result("i8 %n", "i8", "%r = freeze i8 %n"), "Freeze[Value(0)]");
    assert_eq!(result("i8 %n", "i1", "%r = call i1 @llvm.is.constant.i8(i8 %n)"), "IsConstant[Value(0)]");
    let size = result("ptr %p", "i32", "%r = call i32 @llvm.objectsize.i32.p0(ptr %p, i1 1, i1 0, i1 1)");
    assert!(size.contains("minimum: true, null_is_unknown: false, dynamic: true"), "{size}");
}

#[test]
fn an_exact_division_is_a_shift_and_a_product() {
    assert_eq!(result("", "i64", "%r = sdiv exact i64 -1200000000012, 12"), "-100000000001");
    assert_eq!(result("i8 %n", "i8", "%r = udiv exact i8 %n, 6"), "Mul[LShr[Value(0), 1], -85]");
}
