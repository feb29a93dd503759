//! Faults, and `Raise` among Firth's frames and those of C++.

use firth::irgraph::{Align, Storage};
use firth_corpus::Source;

use super::*;
use crate::support::cache;

#[test]
fn accesses_fault_on_null_and_the_handler_sees_earlier_stores() {
    let mut program = Program::default();
    let zero = program.const_scalar(Scalar::zero(Mode::I64));
    let [progress, cell] = ["progress", "cell"].map(|name| program.add_global(name, zero));
    let copy = define(&mut program, "copy", &[Mode::Ptr, Mode::Ptr], |b| {
        or_minus_one(b, |b, handler| {
            let (to, from, progress) = (b.parameter(0), b.parameter(1), b.address(progress));
            let [one, two] = [1, 2].map(|step| b.int(Mode::I32, step));
            b.store_value(progress, one);
            let value = b.load_value(Mode::I64, from);
            b.on_exception(value, handler);
            b.store_value(progress, two);
            let store = b.store_value(to, value);
            b.on_exception(store, handler);
            b.resize(value, Mode::I32, Sign::Signed)
        })
    });
    define_main(&mut program, |b, console| {
        let (null, cell, progress) = (address(b, 0), b.address(cell), b.address(progress));
        for arguments in [[cell, null], [null, progress], [cell, progress]] {
            let result = b.call(copy, &arguments);
            for value in [result, b.load_value(Mode::I32, progress), b.load_value(Mode::I32, cell)] {
                console.print(b, value);
            }
        }
    });
    assert_prints(&program, &[-1, 1, 0, -1, 2, 0, 1, 2, 1]);
}

#[test]
fn divisions_fault_on_zero_and_on_overflow() {
    let mut program = Program::default();
    let modes = [Mode::I8, Mode::I32, Mode::I64];
    let functions = modes.map(|mode| {
        [Op::Div(Sign::Signed), Op::Mod(Sign::Signed), Op::Mod(Sign::Unsigned)].map(|op| {
            define(&mut program, "divide", &[mode, mode], |b| {
                or_minus_one(b, |b, handler| {
                    let operands = [b.parameter(0), b.parameter(1)];
                    let value = b.effect_value(op, mode, &operands);
                    b.on_exception(value, handler);
                    let is_zero = [value, b.int(mode, 0)];
                    let is_zero = b.compare(Relation::EQ, is_zero[0], is_zero[1]);
                    b.resize(is_zero, Mode::I32, Sign::Unsigned)
                })
            })
        })
    });
    define_main(&mut program, |b, console| {
        for (mode, functions) in modes.into_iter().zip(functions) {
            let minimum = i64::MIN >> (64 - mode.bits().unwrap());
            for operands in [[6, 3], [6, 0], [minimum, -1]] {
                let operands = operands.map(|value| b.int(mode, value));
                for function in functions {
                    let result = b.call(function, &operands);
                    console.print(b, result);
                }
            }
        }
    });
    assert_prints(&program, &[0, 1, 1, -1, -1, -1, -1, -1, 0].repeat(3));
}

#[test]
fn allocation_faults_when_the_heap_cannot_hold_it() {
    let mut program = Program::default();
    let (long, align) = (program.types().int(64), Align::new(8).unwrap());
    define_main(&mut program, |b, console| {
        let heap = Storage::heap(long, align);
        for (storage, count) in [(heap, 3), (heap, 1 << 30), (Storage::stack(long, align), 3)] {
            let result = or_minus_one(b, |b, handler| {
                let count = b.int(Mode::I32, count);
                let room = b.alloc(storage, count);
                b.on_exception(room, handler);
                b.store_value(room, count);
                b.load_value(Mode::I32, room)
            });
            console.print(b, result);
        }
    });
    assert_prints(&program, &[3, -1, 3]);
}

/// `raise_odd(n)` raises the address `n` if that is odd, and otherwise returns `n`.
fn define_raise_odd(program: &mut Program) -> Entity {
    define(program, "raise_odd", &[Mode::I32], |b| {
        let (number, [odd, even]) = (b.parameter(0), [(); 2].map(|()| b.new_block()));
        let is_odd = b.resize(number, Mode::I1, Sign::Unsigned);
        b.branch(is_odd, odd, even);
        b.switch_to(odd);
        let thrown = b.floating(Op::IntToPtr, Mode::Ptr, &[number]);
        b.raise(thrown);
        b.switch_to(even);
        number
    })
}

/// What the function returns, or else the negative of what it raises.
fn call_and_catch(b: &mut Builder, function: Entity, argument: Node) -> Node {
    let (caught, result, [handler, join]) =
        (b.variable(Mode::Ptr), b.variable(Mode::I32), [(); 2].map(|()| b.new_block()));
    let returned = b.call(function, &[argument]);
    b.catch(returned, caught, handler);
    b.set_value(result, returned);
    b.jump(join);
    b.switch_to(handler);
    let thrown = b.get_value(caught);
    let number = b.floating(Op::PtrToInt, Mode::I32, &[thrown]);
    let negative = b.unary(Op::Neg, number);
    b.set_value(result, negative);
    b.jump(join);
    b.switch_to(join);
    b.get_value(result)
}

#[test]
fn a_raise_passes_through_callers_to_a_handler_in_a_loop() {
    let mut program = Program::default();
    let raise_odd = define_raise_odd(&mut program);
    let twice = define(&mut program, "twice", &[Mode::I32], |b| {
        let argument = b.parameter(0);
        let result = b.call(raise_odd, &[argument]);
        b.add(result, result)
    });
    define_main(&mut program, |b, console| {
        let (counter, [body, exit]) = (b.variable(Mode::I32), [(); 2].map(|()| b.new_block()));
        let [one, five] = [1, 5].map(|value| b.int(Mode::I32, value));
        b.set_value(counter, one);
        b.jump(body);
        b.switch_to(body);
        let number = b.get_value(counter);
        let result = call_and_catch(b, twice, number);
        console.print(b, result);
        let next = b.add(number, one);
        b.set_value(counter, next);
        let goes_on = b.compare(Relation::SLE, next, five);
        b.branch(goes_on, body, exit);
        b.switch_to(exit);
    });
    assert_prints(&program, &[-1, 4, -3, 8, -5]);
}

const PEER: &str = r#"
#include <cstdio>
namespace firth { struct Raised { void *thrown; }; }
struct Guard { ~Guard() { std::puts("100"); } };
extern "C" int raise_odd(int), guarded(int);
extern "C" int through_cxx(int n) {
    Guard guard;
    if (n == 5) throw firth::Raised{(void *)55};
    if (n == 7) throw (void *)77;
    return raise_odd(n);
}
int main() {
    for (int n : (int[]){2, 3, 5, 7})
        try { std::printf("%d\n", guarded(n)); } catch (void *other) { std::printf("%d\n", (int)other); }
    try { raise_odd(9); } catch (firth::Raised raised) { std::printf("%d\n", (int)raised.thrown); }
}
"#;

#[test]
fn a_raise_is_a_cxx_exception_and_no_other_is_caught_as_one() {
    let mut program = Program::default();
    define_raise_odd(&mut program);
    let peer = declare(&mut program, "through_cxx", &[Mode::I32]);
    define(&mut program, "guarded", &[Mode::I32], |b| call_and_catch(b, peer, b.parameter(0)));
    let scratch = Scratch::with("peer.cpp", PEER);
    let peer = must(Source::new(scratch.path("peer.cpp")).reference_object(&cache()));
    assert_prints_with(&program, &[peer], &[100, 2, 100, -3, 100, -55, 100, 77, 9]);
}

#[test]
fn catching_under_another_personality_is_refused() {
    let mut program = Program::default();
    let raise_odd = define_raise_odd(&mut program);
    let guarded =
        define(&mut program, "guarded", &[Mode::I32], |b| call_and_catch(b, raise_odd, b.parameter(0)));
    if let firth::irgraph::EntityKind::Function(function) = &mut program.entity_mut(guarded).kind {
        function.personality = Some(raise_odd);
    }
    Scratch::with("other.fir", program.to_text()).fails(
        "compile other.fir -O0 -o other.o",
        1,
        "needs the personality",
    );
}
