//! Where and in what order the interpreter executes nodes.
//!
//! A floating node is executed in the last block that dominates all its uses, where a `Phi` uses its input at the
//! end of the matching predecessor. Nothing is hoisted or cloned, so this owes nothing to `place-code`.

use firth_analysis::{BlockId, Cfg, Dominators};
use firth_irgraph::{Graph, Mode, Node, NodeMap, Op};

/// The nodes of each block apart from its `Phi`s and exits, each after its inputs, and then its terminator.
pub(super) fn schedule(
    graph: &Graph,
    cfg: &Cfg,
    follow_placement: bool,
    seed: Option<u64>,
) -> Vec<Vec<Node>> {
    let blocks = place(graph, cfg, follow_placement);
    let is_listed =
        |node: Node| graph.mode(node) != Mode::Control && !matches!(graph.op(node), Op::Phi | Op::Proj(_));
    let is_before = |input: Node, user: Node| {
        blocks[input] == blocks[user] && is_listed(input) && !matches!(graph.op(user), Op::Phi)
    };
    let mut waiting = NodeMap::<usize>::new(graph);
    let mut ready = vec![Vec::new(); cfg.len()];
    for node in graph.nodes().filter(|&node| is_listed(node)) {
        let Some(block) = blocks[node] else { continue };
        waiting[node] =
            graph.inputs(node).iter().filter(|&&input| is_before(graph.skip_proj(input), node)).count();
        ready[block.index()].extend((waiting[node] == 0).then_some(node));
    }
    let mut random = seed.map(fastrand::Rng::with_seed);
    let order_block = |(block, mut ready): (BlockId, Vec<Node>)| {
        let (terminator, mut order) = (graph.terminator(cfg.node(block)), Vec::new());
        while !ready.is_empty() {
            let position = match &mut random {
                // A `u32`, since the numbers for a `usize` depend on the host.
                Some(random) => random.u32(..ready.len() as u32) as usize,
                None => ready.len() - 1,
            };
            let node = ready.swap_remove(position);
            if Some(node) != terminator {
                order.push(node);
            }
            let results = graph.projs(node).map(|(_, proj)| proj).chain([node]);
            let users = results.flat_map(|result| graph.users(result));
            for user in users.filter(|&user| is_listed(user) && is_before(node, user)) {
                waiting[user] -= 1;
                ready.extend((waiting[user] == 0).then_some(user));
            }
        }
        order.extend(terminator);
        order
    };
    cfg.ids().zip(ready).map(order_block).collect()
}

/// The block of each node that can be executed.
fn place(graph: &Graph, cfg: &Cfg, follow_placement: bool) -> NodeMap<Option<BlockId>> {
    let mut blocks = NodeMap::new(graph);
    let is_free = |node: Node| graph.opcode(node).is_floating() && !follow_placement;
    for node in graph.nodes().filter(|&node| !is_free(node)) {
        blocks[node] = graph.block(node).and_then(|block| cfg.id(block));
    }
    let mut unplaced_uses = NodeMap::<usize>::new(graph);
    let mut ready = Vec::new();
    for node in graph.nodes().filter(|&node| is_free(node)) {
        unplaced_uses[node] = graph.users(node).filter(|&user| is_free(user)).count();
        ready.extend((unplaced_uses[node] == 0).then_some(node));
    }
    let dominators = Dominators::new(cfg);
    while let Some(node) = ready.pop() {
        let demands = graph.uses(node).filter_map(|edge| match graph.op(edge.user) {
            Op::Phi => cfg.id(graph.block_of(graph.input(graph.block_of(edge.user), edge.position))),
            Op::End => None,
            _ => blocks[edge.user],
        });
        blocks[node] = demands.reduce(|first, second| dominators.common(first, second));
        for &input in graph.inputs(node).iter().filter(|&&input| is_free(input)) {
            unplaced_uses[input] -= 1;
            ready.extend((unplaced_uses[input] == 0).then_some(input));
        }
    }
    blocks
}
