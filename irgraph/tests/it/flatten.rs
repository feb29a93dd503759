//! Constants as runs of bytes, zeros and references.

use firth_irgraph::{
    Constant, ConstantKind, FlattenError, Mode, Op, Opcode, Program, Run, Scalar, Symbol, TypeKind,
};

fn int(program: &Program, bits: u16, value: i64) -> Constant {
    program.const_scalar(Scalar::int(Mode::Int(bits), value))
}

/// An expression that nothing has folded.
fn apply(program: &Program, op: Op, bits: u16, operands: &[Constant]) -> Constant {
    program.constants().intern(program.types().int(bits), ConstantKind::Expression(op, operands.into()))
}

fn compound(program: &Program, ty: TypeKind, elements: &[Constant]) -> Constant {
    program.const_elements(program.types().intern(ty).unwrap(), elements.into())
}

/// Two variables' addresses, as symbols and as integers.
fn addresses(program: &mut Program) -> ([Symbol; 2], [Constant; 2]) {
    let zero = int(program, 32, 0);
    let symbols = ["a", "b"].map(|name| Symbol::Address(program.add_global(name, zero)));
    (symbols, symbols.map(|symbol| apply(program, Op::PtrToInt, 32, &[program.const_symbol(symbol)])))
}

/// The leading reference, and the number of bytes after it.
fn reference(program: &Program, constant: Constant) -> (Symbol, Option<Symbol>, i64, u8, u64) {
    let runs = program.flatten(constant).unwrap();
    let Run::Reference(first) = runs[0] else { panic!("{runs:?}") };
    (first.target, first.minus, first.addend, first.size, runs[1..].iter().map(Run::size).sum())
}

#[test]
fn padding_is_zero_and_long_gaps_take_no_room() {
    let program = Program::default();
    let gap = program.types().intern(TypeKind::Array(program.types().int(32), 1 << 28)).unwrap();
    let fields = [int(&program, 8, 1), int(&program, 24, -1), program.const_zero(gap), int(&program, 16, 2)];
    let ty = TypeKind::Struct(fields.iter().map(|&field| program.constants().ty(field)).collect());
    let expected = [
        Run::Bytes(vec![1, 0, 0, 0, 255, 255, 255]),
        Run::Zeros((1 << 30) + 1),
        Run::Bytes(vec![2, 0, 0, 0]),
    ];
    assert_eq!(program.flatten(compound(&program, ty, &fields)).unwrap(), expected);
}

#[test]
fn narrow_lanes_are_packed() {
    let program = Program::default();
    let lanes = [1, 2, 7].map(|lane| int(&program, 3, lane));
    let vector = compound(&program, TypeKind::Vector(program.types().int(3), 3), &lanes);
    assert_eq!(program.flatten(vector).unwrap(), [Run::Bytes(vec![0b1101_0001, 1])]);
}

#[test]
fn addresses_go_through_sums_and_conversions() {
    let mut program = Program::default();
    let ([a, b], [x, y]) = addresses(&mut program);
    let difference =
        apply(&program, Op::Sub, 32, &[apply(&program, Op::Add, 32, &[x, int(&program, 32, -4)]), y]);
    assert_eq!(reference(&program, difference), (a, Some(b), -4, 4, 0));
    assert_eq!(reference(&program, apply(&program, Op::Trunc, 16, &[difference])), (a, Some(b), -4, 2, 0));
    assert_eq!(reference(&program, apply(&program, Op::Add, 32, &[difference, y])), (a, None, -4, 4, 0));
    assert_eq!(program.flatten(apply(&program, Op::Sub, 32, &[x, x])).unwrap(), [Run::Zeros(4)]);

    let wide = [x, y].map(|address| apply(&program, Op::ZExt, 64, &[address]));
    assert_eq!(reference(&program, wide[0]), (a, None, 0, 4, 4));
    let wide_difference = apply(&program, Op::Sub, 64, &wide);
    assert_eq!(program.flatten(wide_difference), Err(FlattenError::Address));
    assert_eq!(
        reference(&program, apply(&program, Op::Trunc, 32, &[wide_difference])),
        (a, Some(b), 0, 4, 0)
    );
    for (op, opcode) in [(Op::Add, Opcode::Add), (Op::Mul, Opcode::Mul)] {
        assert_eq!(program.flatten(apply(&program, op, 32, &[x, y])), Err(FlattenError::Operation(opcode)));
    }
}

#[test]
fn deep_expressions_do_not_recurse() {
    let mut program = Program::default();
    let ([a, _], [x, _]) = addresses(&mut program);
    let sum = (0..100_000).fold(x, |sum, _| apply(&program, Op::Add, 32, &[sum, int(&program, 32, 1)]));
    assert_eq!(reference(&program, sum), (a, None, 100_000, 4, 0));
}
