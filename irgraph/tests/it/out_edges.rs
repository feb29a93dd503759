//! Out-edges against inputs, and inputs against a plain model, after random edits.

use std::collections::BTreeMap;

use firth_irgraph::{Graph, Mode, Node, Op, Program, Signature, Use};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// The block and inputs of each node, all by number.
type Model = BTreeMap<u32, (u32, Vec<u32>)>;

fn handle(graph: &Graph, number: u32) -> Node {
    graph.nodes().find(|&node| graph.number(node) == number).unwrap()
}

fn edit(graph: &mut Graph, model: &mut Model, stale: &mut Vec<Node>, (choice, picks): (u8, [usize; 3])) {
    let [a, b] = [0, 1].map(|pick| *model.keys().nth(picks[pick] % model.len()).unwrap());
    let [node, other] = [a, b].map(|number| handle(graph, number));
    let block = [graph.start_block(), graph.end_block()][picks[2] % 2];
    let (home, inputs) = model.get_mut(&a).unwrap();
    let position = picks[2].checked_rem(inputs.len());
    match (choice, position) {
        (0, Some(position)) => {
            graph.set_input(node, position, other);
            inputs[position] = b;
        }
        (1, Some(position)) => {
            graph.swap_remove_input(node, position);
            inputs.swap_remove(position);
        }
        (2, _) => {
            graph.push_input(node, other);
            inputs.push(b);
        }
        (3, _) => {
            graph.set_inputs(node, &vec![other; picks[2] % 6]);
            *inputs = vec![b; picks[2] % 6];
        }
        (4, _) => {
            graph.set_block(node, Some(block));
            *home = graph.number(block);
        }
        (5, _) if a != b => {
            graph.replace(node, other);
            stale.push(node);
            model.remove(&a);
            let inputs = model.values_mut().flat_map(|(_, inputs)| inputs);
            inputs.filter(|input| **input == a).for_each(|input| *input = b);
        }
        (6, _) => {
            stale.extend(graph.nodes());
            assert_eq!(graph.compact()[node], Some(handle(graph, a)));
        }
        _ => {
            let new =
                graph.pinned(block, [Op::Phi, Op::Sync][picks[1] % 2].clone(), Mode::Memory, &[node, other]);
            model.insert(graph.number(new), (graph.number(block), vec![a, b]));
        }
    }
}

fn check(graph: &Graph, model: &Model) {
    let blocks = [graph.start_block(), graph.end_block()];
    assert_eq!(graph.node_count(), model.len() + 4);
    assert_eq!(blocks.iter().flat_map(|&block| graph.members(block)).count(), model.len() + 2);
    for (&number, (block, inputs)) in model {
        let node = handle(graph, number);
        assert_eq!(graph.block(node), Some(handle(graph, *block)));
        assert!(graph.members(graph.block_of(node)).any(|member| member == node));
        assert_eq!(&graph.inputs(node).iter().map(|&input| graph.number(input)).collect::<Vec<_>>(), inputs);
        let mut uses: Vec<_> =
            graph.uses(node).map(|Use { user, position }| (graph.number(user), position)).collect();
        uses.sort_unstable();
        let all_edges = model
            .iter()
            .flat_map(|(&user, (_, inputs))| (0..).zip(inputs).map(move |(at, &to)| (user, at, to)));
        let expected: Vec<_> =
            all_edges.filter(|edge| edge.2 == number).map(|(user, at, _)| (user, at)).collect();
        assert_eq!(uses, expected);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn out_edges_mirror_inputs_and_stale_handles_stay_stale(edits in vec((0..9u8, any::<[usize; 3]>()), 0..80)) {
        let mut graph = Graph::new(Program::default().add_function("f", Signature::default()));
        let first = graph.pinned(graph.start_block(), Op::Sync, Mode::Memory, &[]);
        let mut model = Model::from([(graph.number(first), (graph.number(graph.start_block()), Vec::new()))]);
        let mut stale = Vec::new();
        for step in edits {
            edit(&mut graph, &mut model, &mut stale, step);
            check(&graph, &model);
            prop_assert!(stale.iter().all(|&node| !graph.contains(node)));
        }
    }
}
