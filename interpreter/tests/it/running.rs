//! Limits, counts, orders, observers and libraries.

use std::collections::BTreeSet;

use firth_interpreter::{Event, Interpreter, Library, Limit, Options, Stop};
use firth_irgraph::Opcode;

use super::{call, int, program, run, run_with};

/// Adds up the square of `x`, `x` times. The product does not change in the loop, but is used only there.
const LOOP: &str = "%enter = Jmp
    block %50 <- %enter, %again
      %i: i32 = Phi i32 0, %next
      %total: i32 = Phi i32 0, %more
      %square: i32 = Mul %x, %x
      %more: i32 = Add %total, %square
      %next: i32 = Add %i, i32 1
      %below = Cmp(ult) %next, %x
      (true %again, false %finished) = Cond %below
    block %done <- %finished
      Return %m0, %more";

pub const RECURSION: &str = "%zero = Cmp(eq) %x, i32 0
      (true %yes, false %no) = Cond %zero
    block %bottom <- %yes
      Return %m0, %x
    block %deeper <- %no
      %less: i32 = Sub %x, i32 1
      (memory %m1, value 0 %r: i32) = Call(signature fn(i32) -> i32) %m0, @f, %less
      Return %m1, %r";

#[test]
fn nodes_are_counted_where_they_are_used_and_the_limit_on_steps_agrees() {
    let (program, library) = (program(LOOP), Library::empty());
    let mut interpreter = Interpreter::new(&program, &library, Options::default()).unwrap();
    assert_eq!(call(&mut interpreter, 10), Ok(int(1000)));
    let (counts, function) = (interpreter.counts(), program.find("f").unwrap());
    let count = |wanted| counts.opcodes().find(|&(opcode, _)| opcode == wanted).unwrap().1;
    let opcodes = [Opcode::Mul, Opcode::Add, Opcode::Phi, Opcode::Cond, Opcode::Proj, Opcode::Return];
    assert_eq!(opcodes.map(count), [10, 20, 20, 10, 12, 1]);
    let graph = program.graph(function).unwrap();
    assert_eq!(counts.block(function, graph.nodes().find(|&node| graph.number(node) == 50).unwrap()), 10);

    let within = |steps| run_with(LOOP, 10, |options| options.max_steps = steps).map_err(|halt| halt.stop);
    assert_eq!(within(counts.total()), Ok(int(1000)));
    assert_eq!(within(counts.total() - 1), Err(Stop::Limit(Limit::Steps)));
    interpreter.reset();
    assert_eq!(interpreter.counts().total(), 0);
}

#[test]
fn recursion_has_a_limit_and_does_not_use_the_hosts_stack() {
    assert_eq!(run(RECURSION, 90_000), Ok(int(0)));
    let shallow = |x| run_with(RECURSION, x, |options| options.max_call_depth = 5);
    assert_eq!(shallow(4), Ok(int(0)));
    let halt = shallow(5).unwrap_err();
    assert_eq!((halt.stop, halt.backtrace.len()), (Stop::Limit(Limit::CallDepth), 5));
}

#[test]
fn memory_has_a_limit() {
    let body = "(memory %m1) = Call(signature fn(i32) -> ptr) %m0, @malloc, %x\nReturn %m1, i32 0";
    let allocate =
        |size| run_with(body, size, |options| options.max_memory = 1 << 16).map_err(|halt| halt.stop);
    assert_eq!([1 << 15, 1 << 16].map(allocate), [Ok(int(0)), Err(Stop::Limit(Limit::Memory))]);
}

#[test]
fn shuffling_exposes_a_missing_memory_edge() {
    let results = |before_store: &str| -> BTreeSet<i64> {
        let body = format!(
            "(memory %m1, value 0 %v: i32) = Load(mode i32, align 4) %m0, @cell
            (memory %m2) = Store(mode i32, align 4) {before_store}, @cell, %x
            %m3 = Sync %m1, %m2
            Return %m3, %v"
        );
        let result =
            |seed| run_with(&body, 9, |options| options.shuffle = Some(seed)).unwrap().to_i64().unwrap();
        (0..16).map(result).collect()
    };
    assert_eq!(results("%m1"), [5].into());
    assert_eq!(results("%m0"), [5, 9].into());
}

#[test]
fn a_user_adds_a_function_with_state_of_its_own() {
    let program = program(
        "(memory %m1, value 0 %r: i32) = Call(signature fn(i32) -> i32) %m0, @outside, %x
        (memory %m2) = Store(mode i32, align 4, volatile) %m1, @cell, %r
        Return %m2, %r",
    );
    let (mut library, mut options) = (Library::empty(), Options::default());
    library.define("outside", |interpreter, arguments| {
        let sum = interpreter.state::<i64>();
        *sum += arguments[0].to_i64().unwrap();
        if *sum > 100 { Err(Stop::Exit(3)) } else { Ok(Some(int(*sum))) }
    });
    options.record_events = true;
    let mut interpreter = Interpreter::new(&program, &library, options).unwrap();
    assert_eq!([2, 5].map(|x| call(&mut interpreter, x).unwrap()), [int(2), int(7)]);
    let cell = interpreter.address(program.find("cell").unwrap());
    assert_eq!(
        interpreter.events()[2..],
        [Event::Call("outside".into(), vec![int(5)]), Event::Write(cell, int(7))]
    );
    assert_eq!(call(&mut interpreter, 100).unwrap_err().stop, Stop::Exit(3));
}

#[test]
fn an_observer_sees_each_value() {
    let (program, library, mut sums) = (program(LOOP), Library::empty(), Vec::new());
    let mut interpreter = Interpreter::new(&program, &library, Options::default()).unwrap();
    interpreter.observe(|probe| {
        if probe.graph().opcode(probe.node()) == Opcode::Add {
            sums.extend(probe.value().to_i64());
        }
    });
    call(&mut interpreter, 3).unwrap();
    drop(interpreter);
    sums.sort();
    assert_eq!(sums, [1, 2, 3, 9, 18, 27]);
}
