//! What a function's attributes, and a call's rules, forbid.

use firth_irgraph::{CallRules, Mode, Op, Opcode, Program, Target};

use super::{after, count, program, with_attributes};

/// The address that is tested is an accessed one on one edge, and that of a global on the other.
const NULL_TEST_AFTER_JOIN: &str = "global @cell: i32, initialiser 0
    function @f: fn(i1, ptr) -> i32 {
    block %entry
      (memory %m0, value 0 %c: i1, value 1 %p: ptr) = Start
      %field = Offset %p, word 4
      (memory %m1, value 0 %x: i32) = Load(mode i32, align 4) %m0, %field
      (true %first, false %second) = Cond %c
    block %join <- %first, %second
      %address: ptr = Phi %p, @cell
      %is_null = Cmp(eq) %address, ptr 0
      (true %yes, false %no) = Cond %is_null
    block %then <- %yes
      Return %m1, i32 -1
    block %else <- %no
      Return %m1, %x
    }";

#[test]
fn a_test_for_null_stays_where_null_is_valid() {
    let tests_accessed = NULL_TEST_AFTER_JOIN.replace("Cmp(eq) %address", "Cmp(eq) %p");
    let tests_global = NULL_TEST_AFTER_JOIN.replace("Cmp(eq) %address", "Cmp(eq) @cell");
    let cases = [
        ("thread-jumps", NULL_TEST_AFTER_JOIN),
        ("decide-by-ranges", &tests_accessed),
        ("decide-by-ranges", &tests_global),
    ];
    for (pass, text) in cases {
        for &target in Target::ALL {
            let valid = with_attributes(program(target, text), "f", |f| f.null_is_valid = true);
            assert_eq!(count(&after(program(target, text), pass), Opcode::Return), 1, "{pass}");
            assert_eq!(count(&after(valid, pass), Opcode::Return), 2, "{pass}");
        }
    }
}

#[test]
fn a_weak_global_and_a_volatile_access_show_nothing_about_null() {
    let weak = NULL_TEST_AFTER_JOIN.replace("i32, initialiser 0", "i32, linkage weak");
    let volatile = NULL_TEST_AFTER_JOIN.replace("align 4", "align 4, volatile");
    for text in [weak, volatile] {
        let graph = after(program(Target::Arm32, &text), "thread-jumps,decide-by-ranges");
        assert_eq!(count(&graph, Opcode::Return), 2, "{text}");
    }
}

fn two_calls(second_argument: i32) -> Program {
    let text = format!(
        "function @g: fn(i32)
         function @f: fn(i1) {{
         block %entry
           (memory %m0, value 0 %c: i1) = Start
           (true %yes, false %no) = Cond %c
         block %then <- %yes
           (memory %m1) = Call(signature fn(i32)) %m0, @g, i32 1
           %from_then = Jmp
         block %else <- %no
           (memory %m2) = Call(signature fn(i32)) %m0, @g, i32 {second_argument}
           %from_else = Jmp
         block %join <- %from_then, %from_else
           %m3: memory = Phi %m1, %m2
           Return %m3
         }}"
    );
    program(Target::Arm32, &text)
}

fn with_rules(mut program: Program, rules: CallRules) -> Program {
    let (_, graphs) = program.split_mut();
    for graph in graphs.iter_mut() {
        for call in graph.nodes_of([Opcode::Call]).collect::<Vec<_>>() {
            let mut site = graph.call_site(call).unwrap().clone();
            site.rules = rules;
            graph.set_op(call, Op::Call(site), Mode::Tuple);
        }
    }
    program
}

#[test]
fn calls_that_must_stay_apart_are_not_merged() {
    // With equal arguments the blocks are equal, and otherwise the calls would sink.
    for argument in [1, 2] {
        let calls = |program| count(&after(program, "merge-tails"), Opcode::Call);
        assert_eq!(calls(two_calls(argument)), 1);
        assert_eq!(calls(with_rules(two_calls(argument), CallRules::NO_MERGE)), 2);
        assert_eq!(calls(with_attributes(two_calls(argument), "g", |g| g.no_merge = true)), 2);
    }
}

pub(super) const FILLING_LOOP: &str = "function @f: fn(ptr, word) {
    block %entry
      (memory %m0, value 0 %a: ptr, value 1 %n: word) = Start
      %enter = Jmp
    block %loop <- %enter, %again
      %m1: memory = Phi %m0, %m2
      %i: word = Phi word 0, %next
      %bytes: word = Shl %i, word 2
      %element = Offset %a, %bytes
      (memory %m2) = Store(mode i32, align 4) %m1, %element, i32 0
      %next: word = Add %i, word 1
      %more = Cmp(ne) %next, %n
      (true %again, false %leave) = Cond %more
    block %exit <- %leave
      Return %m2
    }";

#[test]
fn a_loop_does_not_become_a_function_that_is_barred() {
    for &target in Target::ALL {
        let fills = |barred: &str| {
            let program =
                with_attributes(program(target, FILLING_LOOP), "f", |f| f.no_builtins = vec![barred.into()]);
            count(&after(program, "replace-loops"), Opcode::FillMemory)
        };
        assert_eq!((fills("memcpy"), fills("memset")), (1, 0));
    }
}

pub(super) const PICKING_SWITCH: &str = "function @f: fn(i32) -> i32 {
    block %entry
      (memory %m, value 0 %x: i32) = Start
      (target 0 %d, target 1 %a, target 2 %b, target 3 %c) = Switch(cases [[i32 0, 1], [i32 1, 2], [i32 2, 3]]) %x
    block %join <- %d, %a, %b, %c
      %y: i32 = Phi i32 0, i32 1000, i32 70, i32 5000
      Return %m, %y
    }";

#[test]
fn a_switch_stays_where_tables_or_optimisation_are_barred() {
    let plain = || program(Target::Arm32, PICKING_SWITCH);
    let switches = |program| count(&after(program, "switch-to-table"), Opcode::Switch);
    let no_tables = vec![("no-jump-tables".into(), "true".into())];
    assert_eq!(switches(plain()), 0);
    assert_eq!(switches(with_attributes(plain(), "f", |f| f.no_optimise = true)), 1);
    assert_eq!(switches(with_attributes(plain(), "f", |f| f.target_attributes = no_tables)), 1);
}
