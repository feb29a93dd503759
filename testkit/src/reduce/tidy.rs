//! Clearing away what an edit has left without a purpose. The graph may be invalid, with cycles among its values.

use firth_irgraph::{Graph, Mode, Node, NodeSet, Op, Output};

/// Sweeps, and removes trivial `Phi`s and empty or chained blocks.
pub(super) fn thoroughly(graph: &mut Graph) {
    loop {
        sweep(graph, &[]);
        let clutter: Vec<Node> = graph.nodes().filter(|&node| is_clutter(graph, node)).collect();
        if clutter.is_empty() {
            return;
        }
        graph.set_inputs(graph.end(), &[]);
        for node in clutter {
            if graph.contains(node) {
                clear(graph, node);
            }
        }
    }
}

/// Kills unreachable blocks, and the values that neither an operation nor one of `spared` needs.
pub(super) fn sweep(graph: &mut Graph, spared: &[Node]) {
    graph.remove_unreachable_blocks();
    graph.set_inputs(graph.end(), &[]);
    let mut pending: Vec<Node> = graph.nodes().filter(|&node| !is_only_a_value(graph, node)).collect();
    pending.extend(spared.iter().filter(|&&node| graph.contains(node)));
    let mut needed = NodeSet::new(graph);
    while let Some(node) = pending.pop() {
        if needed.insert(node) {
            pending.extend(graph.inputs(node));
        }
    }
    let dead: Vec<Node> = graph.nodes().filter(|&node| !needed.contains(node)).collect();
    graph.kill_all(&dead);
    graph.update_keep_alives();
}

/// Whether the node matters only if it is used.
fn is_only_a_value(graph: &Graph, node: Node) -> bool {
    match graph.op(node) {
        Op::Phi | Op::Sync | Op::Slot(_) => true,
        Op::Proj(output) => *output != Output::Memory && graph.mode(node) != Mode::Control,
        op => op.opcode().is_floating(),
    }
}

pub(super) fn is_unused(graph: &Graph, node: Node) -> bool {
    is_only_a_value(graph, node) && !graph.has_users(node)
}

enum Clutter {
    Unused,
    /// A `Phi` that merges only this value.
    TrivialPhi(Node),
    /// A block that only one `Jmp` enters.
    Chained,
    /// A block that holds nothing but this `Jmp`.
    Empty(Node),
}

fn classify(graph: &Graph, node: Node) -> Option<Clutter> {
    let jumps_out = |edge: Node, block: Node| *graph.op(edge) == Op::Jmp && graph.block_of(edge) != block;
    match (graph.op(node), graph.inputs(node)) {
        _ if is_unused(graph, node) => Some(Clutter::Unused),
        (Op::Phi, _) => graph.trivial_phi_value(node).map(Clutter::TrivialPhi),
        (Op::Block, &[edge]) if jumps_out(edge, node) => Some(Clutter::Chained),
        (Op::Block, [_, ..]) if graph.members(node).nth(1).is_none() => {
            let jump = graph.exits(node).next()?;
            jumps_out(jump, graph.destination(jump)?.user).then_some(Clutter::Empty(jump))
        }
        _ => None,
    }
}

pub(super) fn is_clutter(graph: &Graph, node: Node) -> bool {
    classify(graph, node).is_some()
}

/// Kills the node if it is clutter.
pub(super) fn clear(graph: &mut Graph, node: Node) {
    match classify(graph, node) {
        Some(Clutter::Unused) => graph.kill(node),
        Some(Clutter::TrivialPhi(value)) => graph.replace(node, value),
        Some(Clutter::Chained) => _ = graph.merge_into_predecessor(node),
        Some(Clutter::Empty(jump)) => bypass(graph, node, jump),
        None => {}
    }
}

fn bypass(graph: &mut Graph, block: Node, jump: Node) {
    let entry = graph.destination(jump).expect("the jump enters a block");
    let edges = graph.inputs(block).to_vec();
    graph.set_input(entry.user, entry.position, edges[0]);
    for &edge in &edges[1..] {
        graph.push_predecessor(entry.user, edge, |graph, phi| graph.input(phi, entry.position));
    }
    graph.kill_all(&[jump, block]);
}
