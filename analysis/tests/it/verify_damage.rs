//! Whatever is done to a graph, the verifier answers; and what it accepts, the analyses can handle.

use firth_analysis::{Analyses, Frequencies, PostDominators, verify};
use firth_irgraph::{Graph, Node};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::shapes::{any_shape, build_busy, seeded};

fn damage(graph: &mut Graph, kind: u8, [first, second, third]: [Index; 3]) {
    let nodes: Vec<Node> = graph.nodes().collect();
    let (node, arbitrary) = (*first.get(&nodes), *second.get(&nodes));
    let position = (!graph.inputs(node).is_empty()).then(|| third.index(graph.inputs(node).len()));
    // Damage that keeps the modes right gets through to the later stages.
    let like =
        |model| *second.get(&Vec::from_iter(graph.nodes().filter(|&n| graph.mode(n) == graph.mode(model))));
    match (kind, position) {
        (0, _) => graph.set_op(node, graph.op(arbitrary).clone(), graph.mode(node)),
        (1, _) => graph.set_op(node, graph.op(arbitrary).clone(), graph.mode(arbitrary)),
        (2, _) => graph.push_input(node, arbitrary),
        (3, _) => graph.set_block(node, Some(arbitrary)),
        (4 | 5, _) => graph.set_block(node, graph.block(arbitrary)),
        (6, _) => graph.mark_placed(),
        (7, _) if !graph.has_users(node) && graph.members(node).next().is_none() => graph.kill(node),
        (8, Some(position)) => graph.swap_remove_input(node, position),
        (9, Some(position)) => graph.set_input(node, position, arbitrary),
        (_, Some(position)) => graph.set_input(node, position, like(graph.input(node, position))),
        (_, None) => {}
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn the_verifier_never_panics(
        shape in any_shape(),
        edits in prop::collection::vec((0..16u8, any::<[Index; 3]>()), 1..4),
    ) {
        let shaped = build_busy(&shape);
        let (program, mut graph) = (&shaped.program, shaped.graph);
        edits.into_iter().for_each(|(kind, choices)| damage(&mut graph, kind, choices));
        match verify(program, &graph) {
            Err(error) => prop_assert!(error.node().is_none_or(|node| graph.contains(node))),
            Ok(()) => {
                let analyses = Analyses::default();
                let tree = analyses.get::<PostDominators>(program, &graph);
                let frequencies = analyses.get::<Frequencies>(program, &graph);
                prop_assert!(tree.preorder().iter().all(|&block| frequencies.block(block) > 0.0));
                prop_assert_eq!(graph.block_by_block().count(), tree.preorder().len());
            }
        }
    }
}
