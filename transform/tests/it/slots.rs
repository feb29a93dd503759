//! What keeps a small object in memory after inlining, and the passes that remove it.

use firth_irgraph::{Mode, Op, Opcode, Program};

use crate::texts::{after, attributes, count, graph, keeps_results};

const CLEAN: &str = "replace-scalars,dead-code";

fn main_with(globals: &str, body: &str) -> String {
    format!(
        "{globals}\nfunction @main: fn(i32) -> i32 {{\nblock %entry\n(memory %m0, value 0 %x: i32) = Start\n{body}\n}}"
    )
}

fn slots(program: &Program) -> usize {
    count(program, "main", Opcode::Slot)
}

#[test]
fn a_struct_that_is_loaded_and_stored_whole_becomes_values() {
    let text = main_with(
        "",
        "%a = Slot(type [2 x i32], align 4)
        %b = Slot(type [2 x i32], align 4)
        %a1 = Offset %a, i32 4
        %b1 = Offset %b, i32 4
        (memory %m1) = Store(mode i32, align 4) %m0, %a1, %x
        (memory %m2, value 0 %pair: [2 x i32]) = Load(mode [2 x i32], align 4) %m1, %a
        (memory %m3) = Store(mode [2 x i32], align 4) %m2, %b, %pair
        (memory %m4, value 0 %y: i32) = Load(mode i32, align 4) %m3, %b1
        Return %m4, %y",
    );
    assert_eq!(slots(&keeps_results(CLEAN, &text, &[(7, 7)])), 0);
}

fn through_an_integer(offset: i32) -> String {
    main_with(
        "",
        &format!(
            "%object = Slot(type i32, align 4)
            %closure = Slot(type ptr, align 4)
            %address = Offset %object, i32 {offset}
            (memory %m1) = Store(mode i32, align 4) %m0, %object, %x
            (memory %m2) = Store(mode ptr, align 4) %m1, %closure, %address
            (memory %m3, value 0 %number: i32) = Load(mode i32, align 4) %m2, %closure
            %again = IntToPtr %number
            %start = Offset %again, i32 -{offset}
            (memory %m4, value 0 %y: i32) = Load(mode i32, align 4) %m3, %start
            Return %m4, %y"
        ),
    )
}

#[test]
fn an_address_comes_back_from_an_integer_unless_it_is_the_end_of_its_object() {
    assert_eq!(slots(&keeps_results(CLEAN, &through_an_integer(2), &[(7, 7)])), 0);
    let program = keeps_results(CLEAN, &through_an_integer(4), &[(7, 7)]);
    assert_eq!(count(&program, "main", Opcode::IntToPtr), 1);
}

#[test]
fn a_float_that_is_copied_as_an_integer_stays_a_float() {
    let text = "function @main: fn(ptr) {
        block %entry
          (memory %m0, value 0 %p: ptr) = Start
          %copy = Slot(type f32, align 4)
          (memory %m1, value 0 %bits: i32) = Load(mode i32, align 4) %m0, %p
          (memory %m2) = Store(mode i32, align 4) %m1, %copy, %bits
          (memory %m3, value 0 %x: f32) = Load(mode f32, align 4) %m2, %copy
          %square: f32 = FMul %x, %x
          %result: i32 = Bitcast %square
          (memory %m4) = Store(mode i32, align 4) %m3, %p, %result
          Return %m4
        }";
    let program = after(CLEAN, text);
    let graph = graph(&program, "main");
    assert_eq!(count(&program, "main", Opcode::Bitcast), 0);
    assert!(graph.nodes().any(|node| matches!(graph.op(node), Op::Load(access) if access.mode == Mode::F32)));
}

#[test]
fn a_copy_of_a_constant_is_read_in_place_unless_it_is_written_or_compared() {
    let text = |more: &str| {
        let body = format!(
            "%table = Slot(type [4 x i8], align 1)
            %m1 = CopyMemory(align 1) %m0, %table, @primes, i32 4
            %place = Offset %table, %x
            (memory %m2, value 0 %prime: i8) = Load(mode i8, align 1) %m1, %place
            %y: i32 = ZExt %prime
            {more}"
        );
        main_with("global @primes: [4 x i8], read_only, initialiser [2, 3, 5, 7]", &body)
    };
    assert_eq!(slots(&keeps_results(CLEAN, &text("Return %m2, %y"), &[(0, 2), (3, 7)])), 0);
    let writes = "(memory %m3) = Store(mode i8, align 1) %m2, %place, i8 0\nReturn %m3, %y";
    assert_eq!(slots(&keeps_results(CLEAN, &text(writes), &[(3, 7)])), 1);
    let compares = "%same = Cmp(eq) %place, @primes\n%z: i32 = ZExt %same\nReturn %m2, %z";
    keeps_results(CLEAN, &text(compares), &[(0, 0)]);
}

/// The lesser of `%x` and 10, by reference. `between` runs after the choice, and yields `%m3`.
fn minimum(choice: &str, between: &str) -> String {
    let body = format!(
        "%a = Slot(type i32, align 4)
        %b = Slot(type i32, align 4)
        (memory %m1) = Store(mode i32, align 4) %m0, %a, %x
        (memory %m2) = Store(mode i32, align 4) %m1, %b, i32 10
        %other = Slot(type i32, align 4)
        %less = Cmp(slt) %x, i32 10
        {choice}
        (memory %m3) = Store(mode i32, align 4) %m2, {between}, i32 -1
        (memory %m4, value 0 %y: i32) = Load(mode i32, align 4) %m3, %least
        Return %m4, %y"
    );
    main_with("", &body)
}

const BY_MUX: &str = "%least: ptr = Mux %less, %a, %b";
const BY_PHI: &str =
    "(true %yes, false %no) = Cond %less\nblock %join <- %yes, %no\n%least: ptr = Phi %a, %b";

#[test]
fn a_load_from_one_of_two_addresses_becomes_one_of_two_values() {
    let passes = "forward-loads,dead-code,replace-scalars";
    assert_eq!(slots(&keeps_results(passes, &minimum(BY_MUX, "%other"), &[(3, 3), (30, 10)])), 0);
    assert_eq!(slots(&keeps_results(passes, &minimum(BY_PHI, "%other"), &[(3, 3), (30, 10)])), 0);
    for choice in [BY_MUX, BY_PHI] {
        keeps_results(passes, &minimum(choice, "%a"), &[(3, -1), (30, 10)]);
    }
}

#[test]
fn a_function_returns_if_its_loops_are_counted() {
    let text = |step: &str| {
        main_with(
            "",
            &format!(
                "%enter = Jmp
                block %body <- %enter, %again
                  %i: i32 = Phi i32 0, %next
                  %next: i32 = {step}
                  %goes_on = Cmp(ne) %next, %x
                  (true %again, false %leave) = Cond %goes_on
                block %exit <- %leave
                  Return %m0, %i"
            ),
        )
    };
    let will_return = |step| attributes(&after("infer-effects", &text(step)), "main").will_return;
    assert!(will_return("Add %i, i32 1"));
    assert!(!will_return("Add %i, i32 2") && !will_return("Mul %i, i32 3"));
}

#[test]
fn an_address_is_followed_through_a_struct_of_integers() {
    let text = main_with(
        "",
        "%object = Slot(type i32, align 4)
        %closure = Slot(type ptr, align 4)
        (memory %m1) = Store(mode i32, align 4) %m0, %object, %x
        (memory %m2) = Store(mode ptr, align 4) %m1, %closure, %object
        (memory %m3, value 0 %passed: [1 x i32]) = Load(mode [1 x i32], align 4) %m2, %closure
        %number: i32 = Extract(0) %passed
        %address = IntToPtr %number
        (memory %m4, value 0 %y: i32) = Load(mode i32, align 4) %m3, %address
        Return %m4, %y",
    );
    assert_eq!(slots(&keeps_results(CLEAN, &text, &[(7, 7)])), 0);
}

#[test]
fn an_address_that_may_have_left_its_object_keeps_its_round_trip() {
    let round_trips = |object: &str, bytes: i32| {
        let text = format!(
            "function @malloc: fn(i32) -> ptr
            global @global: [2 x i32]
            function @f: fn(ptr) -> ptr {{
            block %entry
              (memory %m0, value 0 %parameter: ptr) = Start
              %slot = Slot(type [2 x i32], align 4)
              (memory %m1, value 0 %allocated: ptr) = Call(signature fn(i32) -> ptr) %m0, @malloc, i32 8
              (memory %m2, value 0 %loaded: ptr) = Load(mode ptr, align 4) %m1, %parameter
              %address = Offset {object}, i32 {bytes}
              %number: i32 = PtrToInt %address
              %again = IntToPtr %number
              Return %m2, %again
            }}"
        );
        count(&after(CLEAN, &text), "f", Opcode::IntToPtr)
    };
    for object in ["%slot", "@global", "%allocated", "%parameter"] {
        assert_eq!(round_trips(object, 8), 1, "{object}");
    }
    for object in ["%slot", "@global", "%loaded"] {
        assert_eq!(round_trips(object, 4), 0, "{object}");
    }
}
