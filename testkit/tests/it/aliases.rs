//! Alias analysis against the addresses that accesses really have.

use std::sync::atomic::{AtomicU64, Ordering};

use firth_analysis::{Aliases, Analyses, Footprint};
use firth_irgraph::{Node, Op};
use firth_testkit::check::check_fact;

/// The addresses and sizes of two accesses.
type Pair = [(Node, u64); 2];

#[test]
fn accesses_that_are_said_to_be_apart_never_overlap() {
    let checked = AtomicU64::new(0);
    check_fact(
        |declarations, graph| {
            let aliases = Analyses::default().get::<Aliases>(declarations, graph);
            let is_access = |&node: &Node| matches!(graph.op(node), Op::Load(_) | Op::Store(_));
            let mut pairs: Vec<(Node, Pair)> = Vec::new();
            // A load's value is probed when both its address and those of the accesses before it are current.
            for load in graph.nodes().filter(|&node| matches!(graph.op(node), Op::Load(_))) {
                let earlier = std::iter::successors(Some(load), |&node| {
                    Some(graph.skip_proj(graph.input(node, 0))).filter(is_access)
                });
                for other in earlier.skip(1).filter(|&other| graph.block(other) == graph.block(load)) {
                    let [first, second] =
                        [other, load].map(|node| Footprint::of(declarations, graph, node).unwrap());
                    if !aliases.may_alias(declarations, graph, &first, &second) {
                        pairs.push((
                            load,
                            [
                                (graph.input(other, 1), first.size.unwrap()),
                                (graph.input(load, 1), second.size.unwrap()),
                            ],
                        ));
                    }
                }
            }
            pairs
        },
        |pairs, probe| {
            let here = pairs.iter().filter(|(load, _)| *load == probe.graph().skip_proj(probe.node()));
            here.into_iter().all(|(_, pair)| {
                checked.fetch_add(1, Ordering::Relaxed);
                let [first, second] = pair.map(|(address, size)| {
                    let start = probe.value_of(address).and_then(|value| value.to_u64()).unwrap();
                    start..start + size
                });
                first.end <= second.start || second.end <= first.start
            })
        },
    );
    assert!(checked.into_inner() > 100);
}
