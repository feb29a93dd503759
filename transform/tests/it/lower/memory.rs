//! Lowered accesses touch the bytes that they should, and no others.

use firth_irgraph::{
    Access, Align, BulkAccess, EntityData, EntityKind, Graph, Mode, Op, Opcode, Program, Scalar, Symbol,
    TypeKind,
};
use proptest::prelude::*;

use super::integers::{FLOATS, bytes, width};
use super::machine::{Machine, address, pattern, run};
use super::{Function, TARGETS, config};

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn loads_and_stores(
        mode in prop_oneof![6 => width().prop_map(Mode::Int), 3 => prop::sample::select(FLOATS.to_vec())],
        target in prop::sample::select(TARGETS.to_vec()),
        align in (0..5u32).prop_map(|log| 1u64 << log),
        strict_align: bool,
        volatile: bool,
        throws: bool,
        value in bytes(),
    ) {
        let mut access = Access::new(mode, Align::new(align).unwrap());
        access.volatile = volatile;
        let mut exchange = Function::new(Program::new(target), &[Mode::Ptr, mode], Some(mode), |b, parameters| {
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
        exchange.attributes().strict_align = strict_align;
        let (original, lowered) = (exchange.graph.clone(), exchange.lowered().graph);
        prop_assert!(!strict_align || is_aligned_throughout(&lowered));
        for at in [3 * align].into_iter().chain(throws.then_some(0)) {
            let arguments = [address(at), Scalar::from_le_bytes(mode, &value)];
            let [mut before, mut after] = [&original, &lowered].map(|graph| Machine::new(graph, &arguments));
            prop_assert_eq!(after.run(), before.run());
            prop_assert_eq!(after.memory, before.memory);
        }
    }

    #[test]
    fn copies_and_fills(
        target in prop::sample::select(TARGETS.to_vec()),
        align in prop::sample::select(vec![1, 1, 2, 4, 8]),
        size in prop_oneof![0..40usize, (0..12usize).prop_map(|count| 8 * count)],
        places in [1..12usize, 1..12usize],
        byte: u8,
        [inline, strict_align, size_is_known]: [bool; 3],
    ) {
        const FILLED: usize = 400;
        let [to, from] = places.map(|place| place * align);
        let mut bulk = BulkAccess::new(Align::new(align as u64).unwrap());
        bulk.may_overlap = to.abs_diff(from) < size;
        bulk.inline = inline;
        let word = target.description().word();
        let modes = [Mode::Ptr, Mode::Ptr, Mode::I8, word];
        let mut function = Function::new(Program::new(target), &modes, None, |b, parameters| {
            let size = if size_is_known { b.int(word, size as i64) } else { parameters[3] };
            b.effect(Op::CopyMemory(bulk), &[parameters[0], parameters[1], size]);
            let distance = b.int(word, FILLED as i64);
            let beyond = b.offset(parameters[0], distance);
            b.effect(Op::FillMemory(bulk), &[beyond, parameters[2], size]);
            b.ret(None);
        });
        function.attributes().strict_align = strict_align;
        let function = function.lowered();
        let is_left = !inline && (size > 32 || !size_is_known);
        prop_assert_eq!([Opcode::CopyMemory, Opcode::FillMemory].map(|op| function.count(op)), [usize::from(is_left); 2]);
        prop_assert!(!strict_align || is_aligned_throughout(&function.graph));
        let size_argument = Scalar::int(word, size as i64);
        let arguments = [address(to as u64), address(from as u64), Scalar::int(Mode::I8, byte.into()), size_argument];
        let (mut machine, mut expected) = (function.machine(&arguments), pattern());
        machine.run();
        expected.copy_within(from..from + size, to);
        expected[to + FILLED..][..size].fill(byte);
        prop_assert_eq!(machine.memory, expected);
    }
}

/// Whether each access to an integer or a float is aligned to its size.
fn is_aligned_throughout(graph: &Graph) -> bool {
    graph.nodes().all(|node| match graph.op(node) {
        Op::Load(access) | Op::Store(access) => {
            access.mode.bits().is_some_and(|bits| 8 * access.align.bytes() >= bits.into())
        }
        _ => true,
    })
}

#[test]
fn an_address_is_copied_in_bytes_where_it_may_be_unaligned() {
    for target in TARGETS {
        let access = Access::new(Mode::Ptr, Align::BYTE);
        let mut function = Function::new(Program::new(target), &[Mode::Ptr; 2], None, |b, parameters| {
            let value = b.load(access, parameters[0]);
            b.store(access, parameters[1], value);
            b.ret(None);
        });
        function.attributes().strict_align = true;
        let function = function.lowered();
        let size = target.description().word_bytes() as usize;
        assert_eq!([Opcode::Load, Opcode::Store].map(|op| function.count(op)), [size; 2]);
        let arguments = [address(3), address(21)];
        let (mut machine, mut expected) = (function.machine(&arguments), pattern());
        machine.run();
        expected.copy_within(3..3 + size, 21);
        assert_eq!(machine.memory, expected);
    }
}

#[test]
fn a_large_assignment_calls_no_library_that_the_function_rules_out() {
    let copies_left = |prepare: fn(&mut Function)| {
        let program = Program::default();
        let array = program.types().intern(TypeKind::Array(program.types().int(8), 100)).unwrap();
        let access = Access::new(Mode::Aggregate(array), Align::BYTE);
        let mut function = Function::new(program, &[Mode::Ptr; 2], None, |b, parameters| {
            let value = b.load(access, parameters[0]);
            b.store(access, parameters[1], value);
            b.ret(None);
        });
        prepare(&mut function);
        let function = function.lowered();
        let arguments = [address(3), address(21)];
        let (mut machine, mut expected) = (function.machine(&arguments), pattern());
        machine.run();
        expected.copy_within(3..103, 21);
        assert_eq!(machine.memory, expected);
        function.count(Opcode::CopyMemory)
    };
    assert_eq!(copies_left(|_| {}), 1);
    assert_eq!(copies_left(|function| function.attributes().freestanding = true), 0);
    assert_eq!(copies_left(|function| function.attributes().no_builtins.push("memcpy".into())), 0);
    assert_eq!(copies_left(|function| function.program.rename(function.graph.function(), "memmove")), 0);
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
