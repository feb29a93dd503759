//! Lowered accesses touch the bytes that they should, and no others.

use firth_irgraph::{
    Access, Align, BulkAccess, EntityData, EntityKind, Mode, Op, Opcode, Program, Scalar, Symbol, TypeKind,
};
use proptest::prelude::*;

use super::integers::{bytes, width};
use super::machine::{Machine, address, pattern, run};
use super::{Function, config};

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn loads_and_stores(
        mode in prop_oneof![6 => width().prop_map(Mode::Int), 1 => Just(Mode::F32), 1 => Just(Mode::F64)],
        align in (0..4u32).prop_map(|log| 1u64 << log),
        volatile: bool,
        throws: bool,
        value in bytes(),
    ) {
        let mut access = Access::new(mode, Align::new(align).unwrap());
        access.volatile = volatile;
        let exchange = Function::new(Program::default(), &[Mode::Ptr, mode], Some(mode), |b, parameters| {
            let (old, handler) = (b.load(access, parameters[0]), b.new_block());
            if throws {
                b.on_exception(old, handler);
            }
            let store = b.store(access, parameters[0], parameters[1]);
            if throws {
                b.on_exception(store, handler);
            }
            b.ret(Some(old));
            b.switch_to(handler);
            b.ret(Some(parameters[1]));
        });
        let (original, lowered) = (exchange.graph.clone(), exchange.lowered().graph);
        for at in [3 * align].into_iter().chain(throws.then_some(0)) {
            let arguments = [address(at), Scalar::from_le_bytes(mode, &value)];
            let [mut before, mut after] = [&original, &lowered].map(|graph| Machine::new(graph, &arguments));
            prop_assert_eq!(after.run(), before.run());
            prop_assert_eq!(after.memory, before.memory);
        }
    }

    #[test]
    fn copies_and_fills(size in 0..40usize, to in 1..50usize, from in 1..50usize, byte: u8) {
        let mut bulk = BulkAccess::new(Align::BYTE);
        bulk.may_overlap = to.abs_diff(from) < size;
        let function = Function::new(Program::default(), &[Mode::Ptr, Mode::Ptr, Mode::I8], None, |b, parameters| {
            let size = b.int(Mode::I32, size as i64);
            b.effect(Op::CopyMemory(bulk), &[parameters[0], parameters[1], size]);
            let distance = b.int(Mode::I32, 100);
            let beyond = b.offset(parameters[0], distance);
            b.effect(Op::FillMemory(bulk), &[beyond, parameters[2], size]);
            b.ret(None);
        });
        let function = function.lowered();
        prop_assert_eq!([Opcode::CopyMemory, Opcode::FillMemory].map(|op| function.count(op)), [usize::from(size > 32); 2]);
        let arguments = [address(to as u64), address(from as u64), Scalar::int(Mode::I8, byte.into())];
        let (mut machine, mut expected) = (Machine::new(&function.graph, &arguments), pattern());
        machine.run();
        expected.copy_within(from..from + size, to);
        expected[to + 100..][..size].fill(byte);
        prop_assert_eq!(machine.memory, expected);
    }
}

#[test]
fn selections_and_sizes_follow_the_layout() {
    let mut program = Program::default();
    let [byte, long] = [8, 64].map(|bits| program.types().int(bits));
    let record = program.types().intern(TypeKind::Struct(vec![byte, long, byte])).unwrap();
    let field = program.add_entity("last", EntityData::new(byte, EntityKind::Field(record, 2)));
    let function = Function::new(program, &[Mode::Ptr, Mode::I32], Some(Mode::Ptr), |b, parameters| {
        let element = b.floating(Op::SelElement(record), Mode::Ptr, parameters);
        let mut result = b.unary(Op::Sel(field), element);
        for symbol in [Symbol::Size(record), Symbol::Align(record), Symbol::Offset(field)] {
            let bytes = b.floating(Op::SymConst(symbol), Mode::I32, &[]);
            result = b.offset(result, bytes);
        }
        b.ret(Some(result));
    });
    let result = run(&function.lowered().graph, &[address(1000), Scalar::int(Mode::I32, -2)]);
    assert_eq!(result, Some(address(1000 - 2 * 24 + 16 + 24 + 8 + 16)));
}

#[test]
fn variadic_arguments_lie_in_aligned_words() {
    let function = Function::new(Program::default(), &[Mode::Ptr; 2], Some(Mode::I64), |b, lists| {
        b.effect(Op::VaCopy, lists);
        let [_, long] = [8, 64].map(|bits| {
            let ty = b.declarations().types().int(bits);
            b.effect_value(Op::VaArg(ty), Mode::Int(bits), &lists[..1])
        });
        b.ret(Some(long));
    });
    let (graph, lists) = (function.lowered().graph, [address(4), address(8)]);
    for (first, long) in [(32u32, 40), (36, 40), (40, 48)] {
        let mut machine = Machine::new(&graph, &lists);
        machine.memory[8..12].copy_from_slice(&first.to_le_bytes());
        assert_eq!(machine.run(), Some(Scalar::from_le_bytes(Mode::I64, &pattern()[long..long + 8])));
        assert_eq!(machine.memory[4..12], [long as u32 + 8, first].map(u32::to_le_bytes).concat());
    }
}
