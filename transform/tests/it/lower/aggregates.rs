//! Split vectors and aggregates keep their values and their bytes.

use firth_irgraph::{
    Access, Align, Mode, Op, Opcode, Program, Relation, Scalar, Sign, Signature, TypeKind, evaluate,
};
use proptest::prelude::*;

use super::integers::bytes;
use super::machine::{Machine, address, pattern, run};
use super::{Function, TARGETS, config};

fn unaligned(mode: Mode) -> Access {
    Access::new(mode, Align::BYTE)
}

fn aggregate(program: &Program, kind: TypeKind) -> Mode {
    Mode::Aggregate(program.types().intern(kind).unwrap())
}

fn lane(whole: &Scalar, bits: u16, index: u16) -> Scalar {
    let mode = whole.mode();
    let shifted = evaluate(&Op::LShr, mode, &[whole, &Scalar::int(mode, (bits * index).into())]).unwrap();
    evaluate(&Op::Trunc, Mode::Int(bits), &[&shifted]).unwrap()
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn vectors_work_lane_by_lane(
        bits in prop::sample::select(vec![1, 3, 8, 12, 32, 64]),
        target in prop::sample::select(TARGETS.to_vec()),
        lanes in 2..7u16,
        left in bytes(),
        right in bytes(),
    ) {
        let (vector, whole) = (Mode::vector(Mode::Int(bits), lanes), Mode::Int(bits * lanes));
        // The left operand passes through memory as an integer, and the result as a vector.
        let function = Function::new(Program::new(target), &[whole, whole, Mode::Ptr], Some(whole), |b, parameters| {
            b.store(unaligned(whole), parameters[2], parameters[0]);
            let (left, right) = (b.load(unaligned(vector), parameters[2]), b.floating(Op::Bitcast, vector, &parameters[1..2]));
            let (is_above, difference) = (b.compare(Relation::UGT, left, right), b.sub(left, right));
            let one = b.int(Mode::Int(bits), 1);
            let ones = b.floating(Op::Compose, vector, &vec![one; lanes.into()]);
            let odd = b.or(right, ones);
            let quotient = b.div(Sign::Unsigned, left, odd);
            let chosen = b.mux(is_above, quotient, difference);
            b.store(unaligned(vector), parameters[2], chosen);
            let result = b.load(unaligned(whole), parameters[2]);
            b.ret(Some(result));
        });
        let [left, right] = [left, right].map(|bytes| Scalar::from_le_bytes(whole, &bytes));
        let result = run(&function.lowered().graph, &[left.clone(), right.clone(), address(5)]).unwrap();
        for index in 0..lanes {
            let [left, right] = [&left, &right].map(|whole| lane(whole, bits, index).to_u64().unwrap());
            let expected = if left > right { left / (right | 1) } else { left.wrapping_sub(right) };
            prop_assert_eq!(lane(&result, bits, index), Scalar::from_bits(Mode::Int(bits), expected));
        }
    }
}

#[test]
fn a_struct_merges_field_by_field() {
    let program = Program::default();
    let [byte, long] = [8, 64].map(|bits| program.types().int(bits));
    let bytes = program.types().intern(TypeKind::Array(byte, 3)).unwrap();
    let record = aggregate(&program, TypeKind::Struct(vec![bytes, long]));
    let function = Function::new(program, &[Mode::Ptr, Mode::Ptr, Mode::I1], None, |b, parameters| {
        let (value, [change, join]) = (b.variable(record), [(); 2].map(|()| b.new_block()));
        let loaded = b.load(unaligned(record), parameters[0]);
        b.set_value(value, loaded);
        b.branch(parameters[2], change, join);
        b.switch_to(change);
        let field = b.int(Mode::I64, -1);
        let changed = b.floating(Op::Insert(1), record, &[loaded, field]);
        b.set_value(value, changed);
        b.jump(join);
        b.switch_to(join);
        let merged = b.get_value(value);
        b.store(unaligned(record), parameters[1], merged);
        b.ret(None);
    });
    let graph = function.lowered().graph;
    for changes in [false, true] {
        let arguments = [address(16), address(64), changes.into()];
        let (mut machine, mut expected) = (Machine::new(&graph, &arguments), pattern());
        machine.run();
        expected.copy_within(16..19, 64);
        expected.copy_within(24..32, 72);
        expected[72..if changes { 80 } else { 72 }].fill(0xff);
        assert_eq!(machine.memory, expected);
    }
}

#[test]
fn the_members_of_a_union_share_their_bits() {
    let program = Program::default();
    let members = [Mode::F64, Mode::I16].map(|mode| program.types().of_mode(mode));
    let union = aggregate(&program, TypeKind::Union(members.into()));
    let function = Function::new(program, &[Mode::Ptr, Mode::I16], Some(Mode::F64), |b, parameters| {
        let loaded = b.load(unaligned(union), parameters[0]);
        let changed = b.floating(Op::Insert(1), union, &[loaded, parameters[1]]);
        let result = b.floating(Op::Extract(0), Mode::F64, &[changed]);
        b.ret(Some(result));
    });
    let expected = Scalar::from_le_bytes(Mode::F64, &[&[0x34, 0x12], &pattern()[10..16]].concat());
    assert_eq!(run(&function.lowered().graph, &[address(8), Scalar::int(Mode::I16, 0x1234)]), Some(expected));
}

#[test]
fn a_large_aggregate_is_copied_as_it_was_when_loaded() {
    for clobbers in [false, true] {
        let program = Program::default();
        let array = aggregate(&program, TypeKind::Array(program.types().int(8), 100));
        let function = Function::new(program, &[Mode::Ptr; 2], None, |b, parameters| {
            let (loaded, zero) = (b.load(unaligned(array), parameters[0]), b.int(Mode::I8, 0));
            if clobbers {
                b.store(unaligned(Mode::I8), parameters[0], zero);
            }
            b.store(unaligned(array), parameters[1], loaded);
            b.ret(None);
        });
        let (function, arguments) = (function.lowered(), [address(8), address(50)]);
        assert_eq!([Opcode::Load, Opcode::Slot].map(|op| function.count(op)), [0, clobbers.into()]);
        let mut machine = Machine::new(&function.graph, &arguments);
        machine.run();
        assert_eq!(machine.memory[50..150], pattern()[8..108]);
    }
}

#[test]
fn calls_keep_their_signatures_through_glue() {
    let mut program = Program::default();
    let types = program.types();
    let pair = types.of_mode(Mode::vector(Mode::F32, 2));
    let empty = types.intern(TypeKind::Struct(Vec::new())).unwrap();
    let record = types.intern(TypeKind::Struct(vec![types.int(8), pair, empty, types.int(72)])).unwrap();
    let callee = program.add_function("g", Signature::new([record], Some(record)));
    let mode = Mode::Aggregate(record);
    let function = Function::new(program, &[mode], Some(mode), |b, parameters| {
        let result = b.call(callee, parameters);
        b.ret(Some(result));
    });
    let function = function.lowered();
    let graph = &function.graph;
    let lanes = graph.input(graph.input(function.all(Opcode::Call)[0], 2), 1);
    for (index, &lane) in (0..).zip(graph.inputs(lanes)) {
        assert_eq!((graph.op(lane), graph.op(graph.input(lane, 0))), (&Op::Extract(index), &Op::Extract(1)));
    }
    assert_eq!(function.count(Opcode::Compose), 6);
}
