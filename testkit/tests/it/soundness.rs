//! The prover against the interpreter: what one proves, the other must not refute.

use firth_irgraph::{Node, Op, Opcode};
use firth_testkit::generate::{Case, Features};
use firth_validate::{Options, Validator, Verdict};

const SEEDS: u64 = 24;

/// Turns one operation of `entry`, which the seed chooses, into a similar one.
fn mutate(case: &Case, seed: u64) -> Option<Case> {
    let mut mutant = case.clone();
    let graph = mutant.program.split_mut().1.get_mut(case.entry).unwrap();
    let candidates: Vec<Node> =
        graph.nodes_of([Opcode::Add, Opcode::Xor, Opcode::And, Opcode::LShr]).collect();
    let node = *candidates.get(seed as usize % candidates.len().max(1))?;
    let similar = match graph.op(node) {
        Op::Add => Op::Sub,
        Op::LShr => Op::AShr,
        _ => Op::Or,
    };
    graph.set_op(node, similar, graph.mode(node));
    Some(mutant)
}

#[test]
fn no_mutant_is_both_proved_and_refuted() {
    let mut only_proofs = Options::default();
    only_proofs.runs = 0;
    let mut only_runs = Options::default();
    only_runs.solver = vec!["no-such-solver".into()];
    let (prover, tester) = (Validator::new(only_proofs), Validator::new(only_runs));

    let mut refuted = 0;
    for seed in 0..SEEDS {
        let case = Case::from_seed(seed, &Features::none());
        let Some(mutant) = mutate(&case, seed) else { continue };
        if tester.compare(&case.program, &mutant.program).with(Verdict::Refuted).next().is_none() {
            continue;
        }
        refuted += 1;
        let report = prover.compare(&case.program, &mutant.program);
        let record = report.records.iter().find(|record| record.function == "entry").unwrap();
        assert_ne!(record.verdict, Verdict::Proved, "seed {seed}");
    }
    assert!(refuted >= SEEDS / 8, "only {refuted} mutants were harmful");
}
