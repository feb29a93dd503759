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
    let mut scheduler = Scheduler {
        graph,
        blocks: place(graph, cfg, follow_placement),
        waiting: NodeMap::new(graph),
        random: seed.map(fastrand::Rng::with_seed),
    };
    let mut ready = vec![Vec::new(); cfg.len()];
    for node in graph.nodes().filter(|&node| is_listed(graph, node)) {
        let Some(block) = scheduler.blocks[node] else { continue };
        let inputs = graph.inputs(node).iter().map(|&input| graph.skip_proj(input));
        let awaited = inputs.filter(|&input| scheduler.must_precede(input, node)).count();
        scheduler.waiting[node] = awaited;
        if awaited == 0 {
            ready[block.index()].push(node);
        }
    }
    cfg.ids().zip(ready).map(|(block, ready)| scheduler.order_block(cfg.node(block), ready)).collect()
}

/// Whether a node has a place of its own in its block's order.
fn is_listed(graph: &Graph, node: Node) -> bool {
    graph.mode(node) != Mode::Control && !matches!(graph.op(node), Op::Phi | Op::Proj(_))
}

/// Sorts each block topologically, by Kahn's algorithm.
struct Scheduler<'a> {
    graph: &'a Graph,
    blocks: NodeMap<Option<BlockId>>,
    /// How many of each node's inputs in its own block are not in the order yet.
    waiting: NodeMap<usize>,
    random: Option<fastrand::Rng>,
}

impl Scheduler<'_> {
    fn must_precede(&self, input: Node, user: Node) -> bool {
        self.blocks[input] == self.blocks[user] && is_listed(self.graph, input) && is_listed(self.graph, user)
    }

    fn order_block(&mut self, block: Node, mut ready: Vec<Node>) -> Vec<Node> {
        let graph = self.graph;
        let terminator = graph.terminator(block);
        let mut order = Vec::new();
        while !ready.is_empty() {
            let position = match &mut self.random {
                // A `u32`, since the numbers for a `usize` depend on the host.
                Some(random) => random.u32(..ready.len() as u32) as usize,
                None => ready.len() - 1,
            };
            let node = ready.swap_remove(position);
            if Some(node) != terminator {
                order.push(node);
            }
            let results = graph.projs(node).map(|(_, proj)| proj).chain([node]);
            for user in results.flat_map(|result| graph.users(result)) {
                if self.must_precede(node, user) {
                    self.waiting[user] -= 1;
                    if self.waiting[user] == 0 {
                        ready.push(user);
                    }
                }
            }
        }
        order.extend(terminator);
        order
    }
}

/// The block of each node that can be executed. A floating node is placed once all its users are.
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
        if unplaced_uses[node] == 0 {
            ready.push(node);
        }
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
            if unplaced_uses[input] == 0 {
                ready.push(input);
            }
        }
    }
    blocks
}
