//! Every built-in pass keeps the invariants, and each invariant can fail.

use std::sync::atomic::{AtomicI64, Ordering};

use firth_irgraph::{Graph, Mode, Node, NodeMap, Op, Opcode, Program, ops};
use firth_testkit::check::{Check, Failure, Invariant, check_fact, check_pass};
use firth_transform::passes::{DeadCode, Fold};
use firth_transform::{Pass, Registry};
use rayon::prelude::*;

use crate::wrong_passes::{caught, rewriting};

#[test]
fn every_registered_pass_keeps_the_invariants() {
    let failure = |pass: &Pass| {
        Check::default().pass(pass.clone()).err().map(|failure| format!("{}: {failure}", pass.name()))
    };
    let failures: Vec<String> = Registry::default().passes().par_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
#[should_panic(expected = "The input, shrunk to")]
fn one_call_fails_the_test_of_a_wrong_pass() {
    check_pass(subtracting());
}

/// Subtracts where there was an addition, and asks for fuel each time.
pub fn subtracting() -> Pass {
    Pass::from_fn("subtracting", "Is wrong", |graph, context| {
        let is_sum = |&node: &Node| *graph.op(node) == Op::Add && context.permit("add-to-sub");
        let sums: Vec<Node> = graph.nodes().filter(is_sum).collect();
        sums.iter().for_each(|&node| graph.set_op(node, Op::Sub, graph.mode(node)));
        Ok(!sums.is_empty())
    })
}

/// Rightly turns `~x` into `~~~x`.
fn padding(graph: &mut Graph, node: Node) -> Option<()> {
    let (mut operand, mode) = (graph.view::<ops::Not>(node)?.operand, graph.mode(node));
    (0..2).for_each(|_| operand = graph.new_node(Op::Not, mode, None, &[operand]));
    graph.set_input(node, 0, operand);
    Some(())
}

#[test]
fn a_failure_tells_the_whole_story_and_can_be_repeated() {
    let folder = tempfile::tempdir().unwrap();
    let Err(Failure::Broken(found)) = Check::default().seed(40).dump_to(folder.path()).pass(subtracting())
    else {
        panic!("it is not caught")
    };
    let story = found.to_string();
    let [seed, arguments] = [format!("seed {}:", found.seed()), format!("{:?}", found.arguments().unwrap())];
    for part in [&seed, &arguments, "before: ", "after: ", "`add-to-sub`", &found.program().to_text()] {
        assert!(story.contains(part), "no {part} in {story}");
    }
    let dumps = ["before.fir", "before.dot", "after.fir", "after.dot"].map(|name| folder.path().join(name));
    assert_eq!(found.dumps(), dumps);
    for (dump, opcode) in dumps.iter().zip(["Add", "Add", "Sub", "Sub"]) {
        assert!(
            story.contains(dump.to_str().unwrap()) && std::fs::read_to_string(dump).unwrap().contains(opcode)
        );
    }
    let again = caught(Check::default().seed(found.seed()).cases(1), subtracting());
    assert_eq!(again.program().to_text(), found.program().to_text());
}

#[test]
fn an_invalid_output_and_a_panic_are_caught() {
    let truncating = rewriting("truncating", |graph, node| {
        (*graph.op(node) == Op::ZExt).then(|| graph.set_op(node, Op::Trunc, graph.mode(node)))
    });
    assert_eq!(caught(Check::default(), truncating).invariant(), Invariant::Verifies);
    let panicking =
        rewriting("panicking", |graph, node| (*graph.op(node) == Op::Mul).then(|| panic!("a product")));
    let found = caught(Check::default(), panicking);
    assert!(found.invariant() == Invariant::Completes && found.to_string().contains("a product"), "{found}");
}

#[test]
fn a_pass_with_a_memory_of_its_own_is_not_deterministic() {
    static RUNS: AtomicI64 = AtomicI64::new(1 << 20);
    let counting = Pass::from_fn("counting", "Hides a value behind a new key each time", |graph, _| {
        let Some(node) =
            graph.nodes().find(|&node| *graph.op(node) == Op::Not && graph.mode(node) == Mode::I32)
        else {
            return Ok(true);
        };
        let (key, mut operand) =
            (graph.int(Mode::I32, RUNS.fetch_add(1, Ordering::Relaxed)), graph.input(node, 0));
        (0..2).for_each(|_| operand = graph.new_node(Op::Xor, Mode::I32, None, &[operand, key]));
        graph.set_input(node, 0, operand);
        Ok(true)
    });
    assert_eq!(caught(Check::default(), counting).invariant(), Invariant::Deterministic);
}

#[test]
fn a_change_must_be_reported() {
    let silent = rewriting("silent", |graph, node| padding(graph, node).and(None));
    assert_eq!(caught(Check::default(), silent).invariant(), Invariant::ReportsChanges);
}

#[test]
fn the_optional_invariants_apply_only_on_request() {
    let (check, pass) = (Check::default().cases(32), rewriting("padding", padding));
    assert!(check.pass(pass.clone()).unwrap().changes["padding"] > 0);
    let size = |program: &Program| program.graphs().iter().map(Graph::node_count).sum::<usize>();
    let never_larger = check.clone().predicate(move |before, after| size(after) <= size(before));
    let checks = [check.clone().idempotent(), check.no_growth(), never_larger];
    for (check, invariant) in
        checks.into_iter().zip([Invariant::Idempotent, Invariant::NoGrowth, Invariant::Predicate])
    {
        assert_eq!(caught(check.clone(), pass.clone()).invariant(), invariant);
        check.after(Fold).pass(DeadCode).unwrap();
    }
}

#[test]
fn a_check_whose_runs_are_void_fails() {
    let ruining = rewriting("ruining", |graph, node| {
        let memory = graph.view::<ops::Return>(node)?.memory;
        graph.set_op(node, Op::Unreachable, Mode::Control);
        graph.set_inputs(node, &[memory]);
        Some(())
    });
    let untrapping = rewriting("untrapping", |graph, node| {
        (*graph.op(node) == Op::Trap).then(|| graph.remove_memory_operation(node))
    });
    let result = Check::default().cases(16).after(ruining).after(untrapping).pass(DeadCode);
    assert!(matches!(result, Err(Failure::Vacuous(_))), "{result:?}");
}

/// For each node that counts bits, its width less `slack`.
fn greatest_counts(graph: &Graph, slack: u64) -> NodeMap<u64> {
    let mut greatest = NodeMap::filled(graph, u64::MAX);
    for node in graph.nodes().filter(|&node| matches!(graph.opcode(node), Opcode::Clz | Opcode::Ctz)) {
        greatest[node] = graph.mode(node).bits().map_or(u64::MAX, |bits| u64::from(bits) - slack);
    }
    greatest
}

#[test]
fn a_range_is_held_against_every_value() {
    let holds = |greatest: &NodeMap<u64>, probe: &firth_interpreter::Probe| {
        probe.value().to_u64().is_none_or(|value| value <= greatest[probe.node()])
    };
    check_fact(|_, graph| greatest_counts(graph, 0), holds);
    let folder = tempfile::tempdir().unwrap();
    let off_by_one =
        Check::default().dump_to(folder.path()).fact(|_, graph| greatest_counts(graph, 1), holds);
    let Err(Failure::Broken(found)) = off_by_one else { panic!("it is not caught") };
    assert!(found.invariant() == Invariant::Fact && found.node_count() <= 30, "{found}");
}

#[test]
fn a_fact_can_relate_two_nodes() {
    // An address differs from its base if the distance is a constant other than zero, but not if it is a variable.
    let check = |applies: fn(&Graph, Node) -> bool| {
        let folder = tempfile::tempdir().unwrap();
        Check::default().cases(64).dump_to(folder.path()).fact(
            |_, _| (),
            |(), probe| {
                let (graph, node) = (probe.graph(), probe.node());
                let is_claimed = matches!(graph.opcode(node), Opcode::Offset | Opcode::SelElement)
                    && applies(graph, graph.input(node, 1));
                !is_claimed || probe.value_of(graph.input(node, 0)) != Some(probe.value())
            },
        )
    };
    check(|graph, offset| graph.as_i64(offset).is_some_and(|offset| offset != 0)).unwrap();
    assert!(matches!(check(|graph, offset| graph.as_i64(offset) != Some(0)), Err(Failure::Broken(_))));
}
