//! The analyses of values against the values that nodes really have.

use std::sync::atomic::{AtomicU64, Ordering};

use firth_analysis::{AllKnownBits, Analyses, DemandedBits, KnownBits, Liveness, ValueRanges};
use firth_interpreter::Probe;
use firth_irgraph::{Mode, Node, Op, Scalar};
use firth_testkit::check::{check_fact, check_pass};
use firth_transform::Pass;

/// A bit that the interpreter calls unspecified is not held against a fact, since it errs towards too many.
fn has_known_bits(known: KnownBits, probe: &Probe, informative: &AtomicU64) -> bool {
    if known.zero_mask() | known.one_mask() == 0 {
        return true;
    }
    if probe.graph().as_const(probe.node()).is_none() {
        informative.fetch_add(1, Ordering::Relaxed);
    }
    let [bits, unspecified] =
        [probe.value().specified_bits(), probe.value().unspecified_bits()].map(|bits| bits.to_u64().unwrap());
    (bits & known.zero_mask() | !bits & known.one_mask()) & !unspecified == 0
}

#[test]
fn known_bits_have_their_values() {
    let informative = [AtomicU64::new(0), AtomicU64::new(0)];
    check_fact(
        |declarations, graph| Analyses::default().get::<AllKnownBits>(declarations, graph),
        |all, probe| {
            has_known_bits(KnownBits::of(probe.graph(), probe.node()), probe, &informative[0])
                && has_known_bits(all.of(probe.graph(), probe.node()), probe, &informative[1])
        },
    );
    let [near, all] = informative.map(AtomicU64::into_inner);
    assert!(1000 < near && near < all, "{near} and {all}");
}

#[test]
fn bits_that_are_not_demanded_can_all_be_flipped() {
    static FLIPPED: AtomicU64 = AtomicU64::new(0);
    check_pass(Pass::from_fn("flip", "Flips every bit that is not demanded", |graph, context| {
        let demanded = context.analysis::<DemandedBits>(graph);
        let is_word = |&node: &Node| matches!(graph.mode(node), Mode::Int(..=64));
        let before = graph.stamp();
        for node in graph.nodes().filter(is_word).collect::<Vec<_>>() {
            let spare = Scalar::from_bits(graph.mode(node), !demanded.of(node));
            if !spare.is_zero() {
                FLIPPED.fetch_add(1, Ordering::Relaxed);
                let spare = graph.new_node(Op::Const(spare), graph.mode(node), None, &[]);
                let flipped = graph.new_node(Op::Xor, graph.mode(node), None, &[spare]);
                graph.replace_uses(node, flipped);
                graph.push_input(flipped, node);
            }
        }
        Ok(graph.stamp() != before)
    }));
    assert!(FLIPPED.load(Ordering::Relaxed) > 1000);
}

/// Whether a node and its operands are in their ranges at the block in which it runs.
pub fn is_in_range(ranges: &ValueRanges, liveness: &Liveness, probe: &Probe) -> bool {
    let (graph, node) = (probe.graph(), probe.node());
    let operands = if *graph.op(node) == Op::Phi { &[] } else { graph.inputs(graph.skip_proj(node)) };
    let Some(block) = liveness.home(node) else { return true };
    operands.iter().chain([&node]).filter(|&&node| graph.mode(node).is_scalar()).all(|&node| {
        let value = probe.value_of(node).and_then(|value| value.to_scalar());
        value.is_none_or(|value| ranges.at(graph, node, block).contains(&value))
    })
}

#[test]
fn values_are_in_their_ranges() {
    check_fact(
        |declarations, graph| {
            let analyses = Analyses::default();
            (analyses.get::<ValueRanges>(declarations, graph), analyses.get::<Liveness>(declarations, graph))
        },
        |(ranges, liveness), probe| is_in_range(ranges, liveness, probe),
    );
}
