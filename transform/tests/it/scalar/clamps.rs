//! Clamps are recognised by what they compute.

use firth_irgraph::{Builder, Mode, Program, Relation, Signature};
use firth_transform::Clamp;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

/// `if relation(subject, bound) { arms[0] } else { arms[1] }`, over the operands so far, of which the first is `x`.
#[derive(Clone, Debug)]
struct Step {
    subject: usize,
    relation: Relation,
    bound: i32,
    arms: [Result<usize, i32>; 2],
}

fn step(operands: usize) -> impl Strategy<Value = Step> {
    let arm = || prop_oneof![(0..operands).prop_map(Ok), (-1..3).prop_map(Err)];
    (0..operands, select(&Relation::ALL[..10]), -1..3, [arm(), arm()])
        .prop_map(|(subject, relation, bound, arms)| Step { subject, relation, bound, arms })
}

fn run(steps: &[Step], x: i32) -> i32 {
    let mut values = vec![x];
    for Step { subject, relation, bound, arms } in steps {
        let bias = if *relation == relation.unsigned() { i32::MIN } else { 0 };
        let holds = relation.holds(Some((values[*subject] ^ bias).cmp(&(bound ^ bias))));
        values.push(arms[usize::from(!holds)].map_or_else(|constant| constant, |operand| values[operand]));
    }
    values[steps.len()]
}

#[test]
fn a_choice_is_taken_for_a_clamp_only_if_it_is_one() {
    let config =
        Config { cases: 20_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let mut program = Program::default();
    let int = program.types().int(32);
    let function = program.add_function("f", Signature::new([int], None));
    let found = std::cell::Cell::new(0);
    proptest!(config, |(steps in [step(1).boxed(), step(2).boxed()])| {
        let mut b = Builder::new(&program, function);
        b.set_folding(false);
        let mut nodes = vec![b.parameter(0)];
        for Step { subject, relation, bound, arms } in &steps {
            let bound = b.int(Mode::I32, (*bound).into());
            let condition = b.compare(*relation, nodes[*subject], bound);
            let [yes, no] = arms.map(|arm| arm.map_or_else(|constant| b.int(Mode::I32, constant.into()), |operand| nodes[operand]));
            nodes.push(b.mux(condition, yes, no));
        }
        if let Some(Clamp { value, least, greatest, .. }) = Clamp::of(&b, b.operands(nodes[2])) {
            prop_assert_eq!(value, nodes[0]);
            for x in (-6..6).chain([i32::MIN, i32::MIN + 9, i32::MAX - 9, i32::MAX]) {
                prop_assert_eq!(run(&steps, x), x.clamp(least, greatest));
            }
            found.set(found.get() + 1);
        }
    });
    assert!(found.get() > 500, "{}", found.get());
}
