//! `VaArg` and `VaCopy` follow each target's `va_list`.

use firth_irgraph::{Mode, Op, Program, Scalar, Target, TypeKind};

use super::Function;
use super::machine::{Machine, address, pattern};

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

/// Where the list lies that is copied, and where its copy does.
const ORIGINAL: usize = 8;
const COPY: usize = 48;
/// Where the arguments on the stack begin. It is not aligned for a value of 16 bytes.
const STACK: u64 = 808;

/// Copies a list, takes arguments of these modes from the copy, and checks that each comes from its address.
fn check(target: Target, list: &[u8], arguments: &[(Mode, usize)]) {
    for (taken, &(mode, place)) in arguments.iter().enumerate() {
        let function = Function::new(Program::new(target), &[Mode::Ptr; 2], Some(mode), |b, lists| {
            b.effect(Op::VaCopy, lists);
            let mut last = None;
            for &(mode, _) in &arguments[..=taken] {
                let ty = b.declarations().types().of_mode(mode);
                last = Some(b.effect_value(Op::VaArg(ty), mode, &lists[..1]));
            }
            b.ret(last);
        });
        let function = function.lowered();
        let lists = [COPY, ORIGINAL].map(|place| address(place as u64));
        let mut machine = function.machine(&lists);
        machine.memory[ORIGINAL..][..list.len()].copy_from_slice(list);
        // The pattern repeats, so each argument is marked.
        machine.memory[place..][..2].copy_from_slice(b"ok");
        let size = usize::from(mode.bits().unwrap() / 8);
        let expected = Scalar::from_le_bytes(mode, &machine.memory[place..][..size]);
        assert_eq!(machine.run(), Some(expected), "argument {taken} for {target}");
    }
}

fn system_v_list(general_cursor: u32, float_cursor: u32, save_area: u64) -> Vec<u8> {
    [
        &general_cursor.to_le_bytes()[..],
        &float_cursor.to_le_bytes(),
        &STACK.to_le_bytes(),
        &save_area.to_le_bytes(),
    ]
    .concat()
}

#[test]
fn system_v_leaves_a_register_that_a_pair_cannot_use() {
    // Two general registers are left, and one float register.
    let arguments = [
        (Mode::I32, 128 + 32),
        (Mode::F80, 816),
        (Mode::F64, 128 + 160),
        (Mode::F64, 832),
        (Mode::Int(128), 848),
        (Mode::I64, 128 + 40),
        (Mode::I32, 864),
    ];
    check(Target::X86_64, &system_v_list(32, 160, 128), &arguments);
}

#[test]
fn aapcs64_begins_a_pair_at_an_even_register() {
    let list = |general_cursor: i32| {
        let addresses = [STACK, 256, 512].map(u64::to_le_bytes).concat();
        [addresses, [general_cursor, -16].map(i32::to_le_bytes).concat()].concat()
    };
    let arguments = [
        (Mode::Int(128), 256 - 16),
        (Mode::F128, 512 - 16),
        (Mode::I32, 808),
        (Mode::F64, 816),
        (Mode::F128, 832),
    ];
    check(Target::AArch64, &list(-24), &arguments);
    check(Target::AArch64, &list(-8), &[(Mode::Int(128), 816), (Mode::I64, 832)]);
}

#[test]
fn an_aggregate_is_taken_scalar_by_scalar() {
    let program = Program::new(Target::X86_64);
    let fields = [Mode::F64, Mode::I32].map(|mode| program.types().of_mode(mode));
    let record = program.types().intern(TypeKind::Struct(fields.into())).unwrap();
    let function = Function::new(program, &[Mode::Ptr], Some(Mode::I32), |b, list| {
        let whole = b.effect_value(Op::VaArg(record), Mode::Aggregate(record), list);
        let second = b.floating(Op::Extract(1), Mode::I32, &[whole]);
        b.ret(Some(second));
    });
    let (function, list) = (function.lowered(), [address(ORIGINAL as u64)]);
    let mut machine = function.machine(&list);
    machine.memory[ORIGINAL..][..24].copy_from_slice(&system_v_list(8, 48, 128));
    assert_eq!(machine.run(), Some(Scalar::from_le_bytes(Mode::I32, &pattern()[136..140])));
    assert_eq!(machine.memory[ORIGINAL..][..24], system_v_list(16, 64, 128));
}
