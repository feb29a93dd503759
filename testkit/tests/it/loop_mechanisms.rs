//! Each mechanism on loops, applied wherever it does not decline.

use firth_analysis::Aliases;
use firth_irgraph::{Graph, Op, Opcode, Program};
use firth_testkit::check::Check;
use firth_transform::loops::{self, Declined, Loop, LoopMemory, MAX_BLOCKS, for_each_loop};
use firth_transform::{Pass, PassContext, Registry};

type Policy = fn(&mut Graph, &mut PassContext, &Loop) -> Result<(), Declined>;

/// Checks the policy on loops with their test at the top and at the bottom.
fn check(policy: Policy) {
    let pass = Pass::from_fn("mechanism", "", move |graph, context| {
        Ok(for_each_loop(graph, context, MAX_BLOCKS, |graph, context, body| {
            // Copies of copies of a nest would take long to run.
            body.size_within(graph, 80)?;
            let before = graph.stamp();
            let outcome = policy(graph, context, body);
            assert!(outcome.is_ok() || graph.stamp() == before, "a mechanism that declines changes nothing");
            outcome
        }))
    });
    let check = Check::default().cases(32);
    let rotate = Registry::default().find("rotate-loops").unwrap().clone();
    for check in [check.clone(), check.seed(1000).after(rotate)] {
        let summary = check.pass(pass.clone()).unwrap();
        assert!(summary.changes["mechanism"] > 0);
    }
}

#[test]
fn peeling_keeps_the_meaning() {
    check(|graph, context, body| loops::peel(graph, context, body, 2));
}

#[test]
fn complete_unrolling_keeps_the_meaning() {
    check(|graph, context, body| match body.constant_exit() {
        Some((_, trips)) if trips > 20 => Err(Declined::Unprofitable),
        _ => loops::unroll_completely(graph, context, body),
    });
}

#[test]
fn unrolling_with_a_remainder_keeps_the_meaning() {
    check(|graph, context, body| loops::unroll(graph, context, body, 2));
    check(|graph, context, body| loops::unroll(graph, context, body, 3));
    check(|graph, context, body| loops::unroll(graph, context, body, 4));
}

#[test]
fn unswitching_keeps_the_meaning() {
    check(|graph, context, body| {
        let branches: Vec<_> =
            body.members(graph).filter(|&node| graph.opcode(node) == Opcode::Cond).collect();
        let is_done = branches.into_iter().any(|cond| loops::unswitch(graph, context, body, cond).is_ok());
        if is_done { Ok(()) } else { Err(Declined::NotInvariant) }
    });
}

#[test]
fn closed_exits_keep_the_meaning_and_leave_no_other_way_to_a_value_of_the_loop() {
    check(|graph, context, body| {
        let exits = loops::close_exits(graph, context, body)?;
        for value in body.members(graph).filter(|&node| graph.mode(node).is_data()) {
            for user in graph.users(value).filter(|&user| !graph.opcode(user).is_floating()) {
                assert!(body.holds(graph, user) || exits.contains(&graph.block_of(user)));
            }
        }
        Ok(())
    });
}

#[test]
fn hoisting_and_promoting_check_what_they_are_given() {
    check(|graph, context, body| {
        let aliases = context.analysis::<Aliases>(graph);
        let memory = LoopMemory::new(graph, body, &aliases)?;
        for operation in body.operations(graph).collect::<Vec<_>>() {
            let is_store = graph.contains(operation) && matches!(graph.op(operation), Op::Store(_));
            let mechanism = if is_store { LoopMemory::promote } else { LoopMemory::hoist };
            _ = mechanism(&memory, graph, context, operation);
        }
        Ok(())
    });
}

/// A loop that stores three times the word at one distance, between two stores of a byte at other distances.
fn recurrence(seed: u64) -> Program {
    let mut random = fastrand::Rng::with_seed(seed);
    let [first, last] = [(); 2].map(|()| random.i32(-9..9));
    let read = [-4, -4, -4, -8, -3, 0][random.usize(..6)];
    let text = format!(
        "firth 2
         global @a: [16 x i32], initialiser [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16]
         function @main: fn() -> i32 {{
         block %entry
           (memory %m0) = Start
           %enter = Jmp
         block %loop <- %enter, %again
           %m1: memory = Phi %m0, %m5
           %i: i32 = Phi i32 16, %next
           %place = Offset @a, %i
           %first = Offset %place, i32 {first}
           %read = Offset %place, i32 {read}
           %last = Offset %place, i32 {last}
           (memory %m2) = Store(mode i8, align 1) %m1, %first, i8 99
           (memory %m3, value 0 %old: i32) = Load(mode i32, align 1) %m2, %read
           %new: i32 = Mul %old, i32 3
           (memory %m4) = Store(mode i32, align 4) %m3, %place, %new
           (memory %m5) = Store(mode i8, align 1) %m4, %last, i8 77
           %next: i32 = Add %i, i32 4
           %more = Cmp(ne) %next, i32 40
           (true %again, false %leave) = Cond %more
         block %exit <- %leave
           Return %m5, %new
         }}"
    );
    Program::from_text("recurrence.fir", &text).unwrap()
}

#[test]
fn a_load_is_carried_only_past_stores_that_miss_its_bytes() {
    let hoist = Registry::default().find("hoist-accesses").unwrap().clone();
    let summary = Check::default().cases(200).generator(recurrence).pass(hoist).unwrap();
    assert!((40..100).contains(&summary.changed), "{}", summary.changed);
}
