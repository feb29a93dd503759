//! The graph's editing methods keep the meaning of generated programs.

use firth_analysis::Cfg;
use firth_irgraph::{Graph, Mode, Node, Op, Opcode, Relation, Scalar};
use firth_testkit::check::Check;
use firth_testkit::generate::Features;
use firth_transform::Pass;

/// Integers and memory, under control flow of every kind.
pub fn flow_features() -> Features {
    let mut features = Features::none();
    features.size = 200;
    features.branches = true;
    features.switches = true;
    features.loops = true;
    features.irreducible_loops = true;
    features.memory = true;
    features.division = true;
    features.exceptions = true;
    features
}

fn check_edit(edit: impl Fn(&mut Graph) + Send + Sync + 'static) {
    let pass = Pass::from_fn("edit", "", move |graph, _| {
        edit(graph);
        graph.update_keep_alives();
        Ok(true)
    });
    Check::default().cases(100).features(flow_features()).pass(pass).unwrap();
}

/// The pinned nodes at which to split a block. None is outside the chain of memory.
fn operations(graph: &Graph) -> Vec<Node> {
    let opcodes = [Opcode::Load, Opcode::Store, Opcode::Div, Opcode::Mod, Opcode::Cond, Opcode::Return];
    let candidates = graph.nodes().filter(|&node| opcodes.contains(&graph.opcode(node)));
    candidates.filter(|&node| graph.opcode(graph.input(node, 0)) != Opcode::NoMem).collect()
}

/// Copies some blocks, and moves some of the edges that enter them to the copies.
fn duplicate(graph: &mut Graph, mut choices: impl Iterator<Item = bool>) {
    let cfg = Cfg::new(graph);
    let region: Vec<Node> =
        cfg.blocks()[1..cfg.len() - 1].iter().copied().filter(|_| choices.next().unwrap()).collect();
    let mut copies = graph.copy_region(&region);
    let edges: Vec<Node> = cfg.blocks().iter().flat_map(|&block| graph.exits(block)).collect();
    for edge in edges {
        let entry = graph.destination(edge).unwrap();
        match (copies.get(edge), copies.get(entry.user)) {
            (Some(leaving), None) => graph.push_predecessor(entry.user, leaving, |graph, phi| {
                graph.value_in_copy(&mut copies, graph.input(phi, entry.position))
            }),
            (None, Some(entered)) if choices.next().unwrap() => {
                let values: Vec<_> =
                    graph.phis(entry.user).map(|phi| (phi, graph.input(phi, entry.position))).collect();
                graph.remove_predecessor(entry.user, entry.position);
                graph.push_predecessor(entered, edge, |_, copy| {
                    values.iter().find(|&&(phi, _)| copies.get(phi) == Some(copy)).unwrap().1
                });
            }
            _ => {}
        }
    }
    graph.repair_ssa_of_copies(copies.pairs());
    graph.remove_unreachable_blocks();
}

#[test]
fn split_edges_merge_back() {
    check_edit(|graph| {
        let blocks =
            graph.nodes().filter(|&node| graph.opcode(node) == Opcode::Block && node != graph.end_block());
        let edges: Vec<Node> = blocks.flat_map(|block| graph.inputs(block).to_vec()).collect();
        for edge in edges {
            let (source, target) = (graph.block_of(edge), graph.destination(edge).unwrap().user);
            let middle = graph.split_edge(edge);
            assert!(graph.predecessors(middle).eq([source]) && graph.successors(middle).eq([target]));
            if graph.opcode(edge) == Opcode::Jmp {
                assert_eq!(graph.merge_into_predecessor(middle), source);
            }
        }
    });
}

#[test]
fn splitting_blocks_keeps_the_meaning() {
    for after in [false, true] {
        check_edit(move |graph| {
            for node in operations(graph) {
                let after = after && graph.terminator(graph.block_of(node)) != Some(node);
                let split =
                    if after { graph.split_block_after(node) } else { graph.split_block_before(node) };
                assert_eq!(graph.block_of(node), if after { split.upper } else { split.lower });
                assert_eq!(graph.block_of(split.jump), split.upper);
                assert_eq!(graph.inputs(split.lower), [split.jump]);
            }
        });
    }
}

#[test]
fn inserted_branches_keep_the_meaning() {
    for triangle in [false, true] {
        check_edit(move |graph| {
            for node in operations(graph) {
                let operand = *graph.inputs(node).last().unwrap();
                let zero = graph.constant(Scalar::zero(graph.mode(operand)));
                let condition = graph.compare(Relation::EQ, operand, zero);
                let insert = if triangle { Graph::insert_triangle } else { Graph::insert_diamond };
                let diamond = insert(graph, node, condition, None);
                assert_eq!(graph.block_of(node), diamond.join);
                assert_eq!(diamond.if_false == diamond.head, triangle);
                assert!(graph.predecessors(diamond.join).eq([diamond.if_true, diamond.if_false]));
                assert_eq!(diamond.memory.is_none(), graph.opcode(node) == Opcode::Cond);
            }
        });
    }
}

#[test]
fn a_copied_region_with_repaired_ssa_keeps_the_meaning() {
    for pattern in [0x5a3c_691e_u32, 0x7fbd_edb7] {
        check_edit(move |graph| {
            // An odd period, so that blocks and edges meet the bits in many ways.
            let choices = (0..31).map(|position| pattern >> position & 1 == 1);
            duplicate(graph, choices.cycle().skip(graph.node_count()));
        });
    }
}

#[test]
fn a_body_copied_to_another_graph_keeps_its_meaning() {
    check_edit(|source| {
        let mut graph = Graph::new(source.function());
        let mut bindings = Vec::new();
        for (output, proj) in source.projs(source.start()) {
            bindings.push((proj, graph.new_proj(graph.start(), output, source.mode(proj))));
        }
        for slot in source.nodes().filter(|&node| source.opcode(node) == Opcode::Slot) {
            bindings.push((slot, graph.pinned(graph.start_block(), source.op(slot).clone(), Mode::Ptr, &[])));
        }
        let copies = graph.copy_region_from(source, Cfg::new(source).blocks(), &bindings);
        let [entry, exit] =
            [source.start_block(), source.end_block()].map(|block| copies.get(block).unwrap());
        let jump = graph.pinned(graph.start_block(), Op::Jmp, Mode::Control, &[]);
        graph.push_input(entry, jump);
        let returns = graph.inputs(exit).to_vec();
        graph.kill(exit);
        graph.set_inputs(graph.end_block(), &returns);
        *source = graph;
    });
}
