//! What new floating nodes fold to.

use firth_irgraph::{Graph, Mode, Node, Op, Output, Program, Relation, Scalar, Sign, Signature, evaluate};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn graph_with<const N: usize>(modes: [Mode; N]) -> (Graph, [Node; N]) {
    let mut graph = Graph::new(Program::default().add_function("f", Signature::default()));
    let start = graph.start();
    let parameters =
        std::array::from_fn(|index| graph.new_proj(start, Output::Value(index as u32), modes[index]));
    (graph, parameters)
}

fn value(graph: &Graph, node: Node, argument: i64) -> Option<Scalar> {
    if let Op::Proj(_) = graph.op(node) {
        return Some(Scalar::int(graph.mode(node), argument));
    }
    let operands: Option<Vec<Scalar>> =
        graph.inputs(node).iter().map(|&input| value(graph, input, argument)).collect();
    evaluate(graph.op(node), graph.mode(node), &operands?.iter().collect::<Vec<_>>())
}

/// A chain of operations, each on the one before and a constant or itself.
fn chain(folding: bool, steps: &[(u8, i64, bool)]) -> (Graph, Node) {
    let (mut graph, [mut last]) = graph_with([Mode::I8]);
    graph.set_folding(folding);
    for &(choice, constant, with_itself) in steps {
        let (mode, index) = (graph.mode(last), constant.unsigned_abs() as usize);
        let right = if with_itself { last } else { graph.int(mode, constant) };
        let binary = [Op::Add, Op::Sub, Op::Mul, Op::And, Op::Or, Op::Xor, Op::Shl, Op::AShr, Op::Rotr];
        let width = Mode::Int([1, 8, 16, 32, 70][index]);
        last = match choice {
            ..9 => graph.binary(binary[usize::from(choice)].clone(), last, right),
            9 => graph.unary(Op::Not, last),
            10..13 => graph.resize(last, width, if with_itself { Sign::Signed } else { Sign::Unsigned }),
            13 => graph.floating(Op::Concat, Mode::Int(2 * mode.bits().unwrap()), &[last, right]),
            _ => graph.compare(Relation::ALL[usize::from(choice) - 14], last, right),
        };
        if graph.mode(last).bits() > Some(500) {
            break;
        }
    }
    (graph, last)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn folding_keeps_the_value(steps in vec((0..22u8, -2..5i64, prop::bool::weighted(0.2)), 1..6), argument in -128..128i64) {
        let ((plain, root), (folded, folded_root)) = (chain(false, &steps), chain(true, &steps));
        if let Some(expected) = value(&plain, root, argument) {
            prop_assert_eq!(value(&folded, folded_root, argument), Some(expected));
        }
    }
}

#[test]
fn arithmetic_takes_its_canonical_form() {
    let (mut graph, [x, p]) = graph_with([Mode::I32, Mode::Ptr]);
    let [three, eight, minus_three] = [3, 8, -3].map(|value| graph.int(Mode::I32, value));
    let less = graph.sub(x, three);
    assert_eq!(less, graph.add(minus_three, x));
    assert_eq!(graph.add(less, three), x);
    assert_eq!(graph.mul(eight, x), graph.shl(x, three));
    let further = graph.offset(p, three);
    assert_eq!(graph.offset(further, minus_three), p);
}

#[test]
fn a_widened_truth_value_is_tested_directly() {
    let (mut graph, [x, y]) = graph_with([Mode::F64; 2]);
    let (less, zero) = (graph.compare(Relation::FOLT, x, y), graph.int(Mode::I32, 0));
    let wide = graph.resize(less, Mode::I32, Sign::Unsigned);
    assert_eq!(graph.compare(Relation::NE, wide, zero), less);
    assert_eq!(graph.compare(Relation::EQ, wide, zero), graph.compare(Relation::FUGE, x, y));
}

#[test]
fn nans_and_vectors_are_minded() {
    let (mut graph, [float, vector]) = graph_with([Mode::F32, Mode::vector(Mode::I32, 4)]);
    let kept = [
        graph.compare(Relation::FOEQ, float, float),
        graph.binary(Op::FSub, float, float),
        graph.compare(Relation::EQ, vector, vector),
        graph.xor(vector, vector),
    ];
    assert!(kept.iter().all(|&node| graph.inputs(node).len() == 2));
    assert_eq!(graph.compare(Relation::FUEQ, float, float), graph.constant(true));
}

#[test]
fn parts_are_taken_from_what_made_the_whole() {
    let pair = Mode::vector(Mode::I32, 2);
    let (mut graph, [x, y]) = graph_with([Mode::I32; 2]);
    let (wide, composed) =
        (graph.floating(Op::Concat, Mode::I64, &[x, y]), graph.floating(Op::Compose, pair, &[x, x]));
    let inserted = graph.floating(Op::Insert(1), pair, &[composed, y]);
    let [float, bits] =
        [(Mode::F32, x), (pair, wide)].map(|(mode, node)| graph.floating(Op::Bitcast, mode, &[node]));
    for (op, whole, part) in [
        (Op::Trunc, wide, x),
        (Op::High, wide, y),
        (Op::Extract(0), inserted, x),
        (Op::Extract(1), inserted, y),
        (Op::Bitcast, float, x),
        (Op::Bitcast, bits, wide),
    ] {
        assert_eq!(graph.floating(op, graph.mode(part), &[whole]), part);
    }
}

#[test]
fn a_long_unfolded_chain_needs_no_stack() {
    let (mut graph, [x]) = graph_with([Mode::I32]);
    let [one, back] = [1, -200_000].map(|value| graph.int(Mode::I32, value));
    graph.set_folding(false);
    let sum = (0..200_000).fold(x, |sum, _| graph.add(sum, one));
    graph.set_folding(true);
    assert_eq!(graph.add(sum, back), x);
}

#[test]
#[should_panic(expected = "form a cycle")]
fn a_sum_that_is_its_own_operand_stops_folding() {
    let (mut graph, [x]) = graph_with([Mode::I32]);
    let one = graph.int(Mode::I32, 1);
    let sum = graph.add(x, one);
    graph.set_input(sum, 0, sum);
    graph.refold(sum);
}
