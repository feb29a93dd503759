//! The walkers of `firth-irgraph`, on the random graphs of this suite and against petgraph.

use std::collections::{BTreeMap, BTreeSet};

use firth_analysis::{Cfg, Loops};
use firth_irgraph::walk::{NodeGraph, Predecessors, Users, Walk};
use firth_irgraph::{Node, Opcode};
use petgraph::algo::{has_path_connecting, kosaraju_scc, tarjan_scc};
use petgraph::visit::{DfsEvent, Reversed, depth_first_search};
use proptest::prelude::*;

use crate::shapes::{any_shape, build_busy, seeded};

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn depth_first_orders_match_petgraph(shape in any_shape()) {
        let graph = build_busy(&shape).graph;
        let (mut entered, mut left) = (Vec::new(), Vec::new());
        depth_first_search(&NodeGraph::new(&graph), [graph.end()], |event| match event {
            DfsEvent::Discover(node, _) => entered.push(node),
            DfsEvent::Finish(node, _) => left.push(node),
            _ => {}
        });
        prop_assert_eq!(graph.preorder().collect::<Vec<_>>(), entered);
        prop_assert_eq!(graph.postorder().collect::<Vec<_>>(), left);
    }

    #[test]
    fn edges_are_the_same_from_either_end(shape in any_shape()) {
        let graph = build_busy(&shape).graph;
        let nodes = NodeGraph::new(&graph);
        let sets = |lists: Vec<Vec<Node>>| lists.into_iter().map(BTreeSet::from_iter).collect::<BTreeSet<_>>();
        prop_assert_eq!(sets(tarjan_scc(&nodes)), sets(kosaraju_scc(Reversed(&nodes))));
        let affected: BTreeSet<_> = Users(&graph).postorder([graph.start()]).collect();
        for node in graph.nodes() {
            let has_affected_input = graph.inputs(node).iter().any(|input| affected.contains(input));
            prop_assert_eq!(affected.contains(&node), has_affected_input || node == graph.start());
        }
        let (cfg, before) = (Cfg::new(&graph), BTreeSet::from_iter(Predecessors(&graph).preorder([graph.end_block()])));
        for block in cfg.ids() {
            prop_assert_eq!(before.contains(&cfg.node(block)), has_path_connecting(&cfg, block, cfg.end(), None));
        }
    }

    #[test]
    fn inputs_come_first_except_along_backedges(shape in any_shape()) {
        let mut graph = build_busy(&shape).graph;
        graph.set_backedges(Loops::new(&Cfg::new(&graph)).backedges().iter().copied());
        let order = graph.topological_order();
        let positions: BTreeMap<Node, usize> = order.iter().copied().zip(0..).collect();
        prop_assert_eq!(positions.len(), order.len());
        prop_assert!(graph.preorder().all(|node| positions.contains_key(&node)));
        for &node in &order {
            let merges = matches!(graph.opcode(node), Opcode::Phi | Opcode::Block);
            for (at, input) in graph.inputs(node).iter().enumerate() {
                prop_assert!(positions[input] < positions[&node] || (merges && graph.is_backedge(node, at) == Some(true)));
            }
        }
        for (block, nodes) in graph.block_by_block() {
            prop_assert_eq!(BTreeSet::from_iter(nodes.iter().copied()), graph.members(block).collect());
            prop_assert!(nodes.is_sorted_by_key(|node| positions[node]));
            let stage = |&node: &Node| (graph.opcode(node) != Opcode::Phi, Some(graph.skip_proj(node)) == graph.terminator(block));
            prop_assert!(nodes.is_sorted_by_key(stage));
        }
    }
}
