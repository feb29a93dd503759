//! Constants have one form for each value, and expressions fold.

use firth_irgraph::{ConstantKind, Graph, Mode, Op, Program, Scalar, Signature, Symbol, TypeKind};

#[test]
fn equal_compounds_are_one_constant() {
    let p = Program::default();
    let byte = |value| p.const_scalar(Scalar::int(Mode::I8, value));
    let array = p.types().intern(TypeKind::Array(p.types().int(8), 2)).unwrap();
    assert_eq!(p.const_elements(array, vec![byte(104), byte(105)]), p.const_string(b"hi"));
    assert_eq!(p.const_splat(array, byte(0)), p.const_string(&[0, 0]));
    assert_eq!(p.const_splat(array, p.const_undef(p.types().int(8))), p.const_undef(array));
    assert_eq!(p.const_element(p.const_zero(array), 1), Some(byte(0)));
    assert_eq!(p.const_element(p.const_zero(array), 2), None);
    let union = p.types().intern(TypeKind::Union(vec![array, p.types().of_mode(Mode::F32)])).unwrap();
    assert_eq!(p.const_member(union, 1, p.const_scalar(0.0f32)), p.const_zero(union));
    assert_ne!(p.const_member(union, 1, p.const_scalar(-0.0f32)), p.const_zero(union));
}

#[test]
fn addresses_fold_to_one_offset() {
    let mut p = Program::default();
    let (long, pointer) = (p.types().int(64), p.types().pointer());
    let zero = p.const_zero(long);
    let global = p.add_global("g", zero);
    let step = |from, count| {
        let operands = [p.const_address(global, from), p.const_scalar(Scalar::int(Mode::I32, count))];
        p.const_expression(Op::SelElement(long), pointer, &operands)
    };
    assert_eq!(p.constants().as_address(step(4, 2)), Some((global, 20)));
    assert_eq!(*p.constants().kind(step(8, -1)), ConstantKind::Symbol(Symbol::Address(global)));
}

#[test]
fn vectors_fold_by_lane_and_become_nodes() {
    let mut p = Program::default();
    let mut graph = Graph::new(p.add_function("f", Signature::default()));
    let ty = p.types().of_mode(Mode::vector(Mode::I16, 2));
    let lane = |value| p.const_scalar(Scalar::int(Mode::I16, value));
    let changed = p.const_expression(Op::Insert(1), ty, &[p.const_zero(ty), lane(5)]);
    let sum = p.const_expression(Op::Add, ty, &[changed, p.const_splat(ty, lane(2))]);
    assert_eq!(sum, p.const_elements(ty, vec![lane(2), lane(7)]));
    let node = graph.materialise(&p, sum).unwrap();
    assert_eq!(graph.operands(node).map(|lane| graph.as_i64(lane)), [Some(2), Some(7)]);
}
