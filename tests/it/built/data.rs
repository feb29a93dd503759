//! Types, constants and operations on memory.

use firth::irgraph::{Align, Storage};

use super::*;

fn named(program: &mut Program, name: &str, kind: TypeKind) -> Type {
    let ty = program.types_mut().declare(name);
    program.types_mut().define(ty, kind).unwrap();
    ty
}

#[test]
fn fields_and_elements_are_selected_on_the_heap() {
    let mut program = Program::default();
    let [byte, int, long] = [8, 32, 64].map(|bits| program.types().int(bits));
    let either = named(&mut program, "either", TypeKind::Union(vec![byte, long]));
    let record = named(&mut program, "record", TypeKind::Struct(vec![byte, either, int]));
    let [content, last] = [("content", 1), ("last", 2)].map(|(name, at)| program.add_field(record, name, at));
    let [small, large] = [("small", 0), ("large", 1)].map(|(name, at)| program.add_field(either, name, at));
    define_main(&mut program, |b, console| {
        let [two, three] = [2, 3].map(|value| b.int(Mode::I32, value));
        let records = b.alloc(Storage::heap(record, Align::new(8).unwrap()), three);
        let third = b.sel_element(record, records, two);
        let (union, after) = (b.sel(content, third), b.sel(last, third));
        let (wide, narrow, value) =
            (b.sel(large, union), b.sel(small, union), b.int(Mode::I64, 0x1_0000_012a));
        b.store_value(wide, value);
        let [from, to] = [records, after].map(|address| b.floating(Op::PtrToInt, Mode::I32, &[address]));
        for value in [b.load_value(Mode::I8, narrow), b.load_value(Mode::I32, after), b.sub(to, from)] {
            console.print(b, value);
        }
        b.free(records);
        for symbol in
            [Symbol::Size(record), Symbol::Align(record), Symbol::Offset(last), Symbol::Size(either)]
        {
            let value = b.symbol(symbol);
            console.print(b, value);
        }
    });
    assert_prints(&program, &[42, 0, 64, 24, 8, 16, 8]);
}

#[test]
fn a_heap_alignment_beyond_the_allocators_is_refused() {
    let mut program = Program::default();
    let int = program.types().int(32);
    define_main(&mut program, |b, console| {
        let one = b.int(Mode::I32, 1);
        let room = b.alloc(Storage::heap(int, Align::new(64).unwrap()), one);
        console.print(b, room);
    });
    Scratch::with("wide.fir", program.to_text()).fails(
        "compile wide.fir -o wide.o",
        1,
        "aligned to more than 8",
    );
}

#[test]
fn a_union_constant_sets_one_member_and_zeroes_the_rest() {
    let mut program = Program::default();
    let [short, long] = [16, 64].map(|bits| program.types().int(bits));
    let either = named(&mut program, "either", TypeKind::Union(vec![short, long]));
    let members = [(0, Scalar::int(Mode::I16, -1)), (1, Scalar::int(Mode::I64, 7 << 32 | 5))]
        .map(|(position, value)| program.const_member(either, position, program.const_scalar(value)));
    let pair = program.types().intern(TypeKind::Array(either, 2)).unwrap();
    let initialiser = program.const_elements(pair, members.into());
    let (global, int) = (program.add_global("pair", initialiser), program.types().int(32));
    define_main(&mut program, |b, console| {
        for index in 0..4 {
            let (base, index) = (b.address(global), b.int(Mode::I32, index));
            let word = b.sel_element(int, base, index);
            let value = b.load_value(Mode::I32, word);
            console.print(b, value);
        }
    });
    assert_prints(&program, &[0xffff, 0, 5, 7]);
}

#[test]
fn variadic_arguments_are_taken_by_their_types() {
    let mut program = Program::default();
    let console = Console::new(&mut program);
    let modes = [Mode::I64, Mode::I32, Mode::F64, Mode::Ptr];
    let types = modes.map(|mode| program.types().of_mode(mode));
    let variadic = signature(&program, &[Mode::I32], None).variadic();
    let show = program.add_function("show", variadic);
    let mut b = Builder::new(&program, show);
    let [list, copy] = [(); 2].map(|()| b.slot(Storage::stack(types[3], Align::new(4).unwrap())));
    b.effect(Op::VaStart, &[list]);
    b.effect(Op::VaCopy, &[copy, list]);
    for (list, position) in [(list, 0), (list, 1), (list, 2), (list, 3), (copy, 0)] {
        let value = b.effect_value(Op::VaArg(types[position]), modes[position], &[list]);
        let value = match modes[position] {
            Mode::I64 => b.floating(Op::High, Mode::I32, &[value]),
            Mode::F64 => b.floating(Op::FloatToInt(Sign::Signed), Mode::I32, &[value]),
            _ => value,
        };
        console.print(&mut b, value);
    }
    b.ret(None);
    program.set_graph(b.finish());
    define(&mut program, "main", &[], |b| {
        let zero = b.int(Mode::I32, 0);
        let arguments =
            [zero, b.int(Mode::I64, 11 << 32), b.int(Mode::I32, 22), b.constant(33.5f64), address(b, 44)];
        b.call(show, &arguments);
        zero
    });
    assert_prints(&program, &[11, 22, 33, 44, 11]);
}
