//! What the policies on loops choose.

use firth_irgraph::{Opcode, Program, Target};

use super::{after, count, program, with_attributes};

/// A loop of stores that runs up to `limit`, and goes round with this probability.
fn fill(limit: &str, cond: &str) -> Program {
    let text = format!(
        "function @f: fn(ptr, i32) {{
         block %entry
           (memory %m0, value 0 %a: ptr, value 1 %n: i32) = Start
           %enter = Jmp
         block %loop <- %enter, %again
           %m1: memory = Phi %m0, %m2
           %i: i32 = Phi i32 0, %next
           %place = Offset %a, %i
           (memory %m2) = Store(mode i32, align 1) %m1, %place, %n
           %next: i32 = Add %i, i32 1
           %more = Cmp(ne) %next, {limit}
           (true %again, false %leave) = {cond} %more
         block %exit <- %leave
           Return %m2
         }}"
    );
    program(Target::Arm32, &text)
}

fn profiled(program: Program, entries: u64, hot: u64) -> Program {
    with_attributes(program, "f", |function| {
        (function.entry_count, function.hot_count) = (Some(entries), Some(hot))
    })
}

#[test]
fn a_profile_keeps_all_but_hot_loops_from_growing() {
    let stores = |program| count(&after(program, "unroll-loops"), Opcode::Store);
    assert_eq!(stores(fill("i32 12", "Cond")), 12);
    assert_eq!(stores(profiled(fill("i32 12", "Cond"), 0, 100)), 1);
    assert_eq!(stores(profiled(fill("i32 12", "Cond"), 1, 1_000_000)), 1);
    assert_eq!(stores(profiled(fill("i32 12", "Cond"), 1000, 100)), 12);
}

#[test]
fn a_remainder_is_made_only_for_a_loop_that_the_profile_shows_to_be_hot_and_long() {
    let stores = |program| count(&after(program, "unroll-at-run-time"), Opcode::Store);
    assert_eq!(stores(fill("%n", "Cond")), 1);
    assert_eq!(stores(profiled(fill("%n", "Cond(0.99)"), 1000, 100)), 3);
    assert_eq!(stores(profiled(fill("%n", "Cond(0.5)"), 1000, 100)), 1);
    assert_eq!(stores(profiled(fill("%n", "Cond(0.99)"), 1, 1_000_000)), 1);
}

#[test]
fn a_load_that_may_not_run_leaves_its_loop_only_if_it_cannot_fault() {
    let is_hoisted = |global: &str, offset: i32| {
        let text = format!(
            "{global}
             function @f: fn(i32) -> i32 {{
             block %entry
               (memory %m0, value 0 %n: i32) = Start
               %enter = Jmp
             block %loop <- %enter, %again
               %m1: memory = Phi %m0, %m2
               %i: i32 = Phi i32 0, %next
               %more = Cmp(slt) %i, %n
               (true %stay, false %leave) = Cond %more
             block %body <- %stay
               %place = Offset @g, i32 {offset}
               (memory %m2, value 0 %step: i32) = Load(mode i32, align 4) %m1, %place
               %next: i32 = Add %i, %step
               %again = Jmp
             block %exit <- %leave
               Return %m1, %i
             }}"
        );
        let graph = after(program(Target::Arm32, &text), "hoist-accesses");
        graph.nodes_of([Opcode::Load]).all(|load| graph.block_of(load) == graph.start_block())
    };
    assert!(is_hoisted("global @g: i64", 4));
    assert!(!is_hoisted("global @g: i64", 8));
    assert!(!is_hoisted("global @g: i64", -4));
    assert!(!is_hoisted("global @g: i64", 2));
    assert!(!is_hoisted("global @g: i64, linkage weak", 4));
}
