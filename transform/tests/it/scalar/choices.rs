//! All the users of a `Freeze` see one value, and an `IsConstant` is not answered edge by edge.

use firth_irgraph::{Opcode, Target};

use super::{after, count, program};

/// A join whose branch one edge decides, and which stores a frozen value. One exit returns `result`.
fn join(result: &str) -> String {
    format!(
        "function @f: fn(i1, i1, i32, ptr) -> i32 {{
         block %entry
           (memory %m0, value 0 %c: i1, value 1 %d: i1, value 2 %x: i32, value 3 %p: ptr) = Start
           (true %first, false %second) = Cond %c
         block %join <- %first, %second
           %unspecified: i32 = Unknown
           %value: i32 = Phi %unspecified, %x
           %test: i1 = Phi i1 1, %d
           %frozen: i32 = Freeze %value
           (memory %m1) = Store(mode i32, align 4) %m0, %p, %frozen
           (true %yes, false %no) = Cond %test
         block %then <- %yes
           Return %m1, {result}
         block %else <- %no
           Return %m1, i32 0
         }}"
    )
}

#[test]
fn a_block_is_threaded_only_if_its_frozen_value_stays_inside() {
    let stores = |result| count(&after(program(Target::Arm32, &join(result)), "thread-jumps"), Opcode::Store);
    assert_eq!(stores("%frozen"), 1);
    assert_eq!(stores("%x"), 2);
}

/// A loop of four iterations that tests at its top, and there stores a frozen load.
fn counted_loop(result: &str) -> String {
    format!(
        "function @f: fn(ptr, ptr) -> i32 {{
         block %entry
           (memory %m0, value 0 %p: ptr, value 1 %q: ptr) = Start
           %enter = Jmp
         block %head <- %enter, %again
           %m1: memory = Phi %m0, %m3
           %i: i32 = Phi i32 0, %next
           (memory %m2, value 0 %loaded: i32) = Load(mode i32, align 4) %m1, %p
           %frozen: i32 = Freeze %loaded
           (memory %m3) = Store(mode i32, align 4) %m2, %q, %frozen
           %more = Cmp(ne) %i, i32 3
           (true %stay, false %leave) = Cond %more
         block %latch <- %stay
           %next: i32 = Add %i, i32 1
           %again = Jmp
         block %exit <- %leave
           Return %m3, {result}
         }}"
    )
}

#[test]
fn a_loop_is_copied_only_if_its_frozen_value_stays_inside() {
    for (pass, copies) in [("rotate-loops", 2), ("unroll-loops", 4)] {
        let loads = |result| count(&after(program(Target::Arm32, &counted_loop(result)), pass), Opcode::Load);
        assert_eq!(loads("%frozen"), 1, "{pass}");
        assert_eq!(loads("i32 0"), copies, "{pass}");
    }
}

#[test]
fn a_freeze_is_placed_once_beside_its_operand() {
    // Any other operation is cloned into the two rare blocks that need it.
    let text = "function @f: fn(i1, i1, i32) -> i32 {
        block %entry
          (memory %m, value 0 %c: i1, value 1 %d: i1, value 2 %x: i32) = Start
          %value: i32 = OPERATION %x
          (true %first, false %onward) = Cond(0.01) %c
        block %test <- %onward
          (true %second, false %usual) = Cond(0.01) %d
        block %common <- %usual
          Return %m, i32 0
        block %one <- %first
          Return %m, %value
        block %other <- %second
          Return %m, %value
        }";
    let placed =
        |operation| after(program(Target::Arm32, &text.replace("OPERATION", operation)), "place-code");
    assert_eq!(count(&placed("Neg"), Opcode::Neg), 2);
    let graph = placed("Freeze");
    let blocks: Vec<_> = graph.nodes_of([Opcode::Freeze]).map(|node| graph.block_of(node)).collect();
    assert_eq!(blocks, [graph.start_block()]);
}

#[test]
fn an_edge_does_not_answer_whether_a_phi_is_constant() {
    let text = "function @f: fn(i1, i32) -> i32 {
        block %entry
          (memory %m, value 0 %c: i1, value 1 %x: i32) = Start
          (true %first, false %second) = Cond %c
        block %join <- %first, %second
          %value: i32 = Phi i32 1, i32 2
          %known = IsConstant %value
          (true %yes, false %no) = Cond %known
        block %then <- %yes
          Return %m, %value
        block %else <- %no
          Return %m, %x
        }";
    let graph = after(program(Target::Arm32, text), "thread-jumps,simplify-cfg,dead-code");
    assert_eq!(count(&graph, Opcode::IsConstant), 1);
}

#[test]
fn known_bits_pass_through_a_freeze() {
    let text = "function @f: fn(i8) -> i32 {
        block %entry
          (memory %m, value 0 %byte: i8) = Start
          %extended: i32 = ZExt %byte
          %frozen: i32 = Freeze %extended
          %masked: i32 = And %frozen, i32 255
          Return %m, %masked
        }";
    let graph = after(program(Target::Arm32, text), "narrow,dead-code");
    assert_eq!((count(&graph, Opcode::And), count(&graph, Opcode::Freeze)), (0, 1));
}
