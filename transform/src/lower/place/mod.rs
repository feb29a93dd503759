//! Global code motion (GCM; Click 1995): a block for each floating node.
//!
//! A node may be in any block on the path of the dominator tree between two. Its *earliest* block is the first that has
//! all its inputs, and its *latest* is the last that dominates all its uses.
//!
//! ```text
//! entry:  a, b and n are known          <- the earliest block of a * b
//! loop:   if (i is odd)
//! then:       store(a * b)              <- its latest
//! ```
//!
//! 1. A walk from the pinned nodes orders the floating ones, inputs first, and kills those that it misses ([`mod@sweep`]).
//! 2. In that order, each gets its earliest block.
//! 3. In the reverse order, so that its users have their blocks, each goes to its latest block, where it runs on the
//!    fewest paths. From there it may be cloned towards uses that are rare ([`sinking`]), or leave loops ([`hoisting`]),
//!    as `a * b` does.
//! 4. The steps of loops' variables move up ([`steps`]).
//!
//! A `Freeze` always goes to its earliest block, and is never cloned. It then runs once for each value of its operand,
//! so all its users see one value.
//!
//! Each node takes time logarithmic in the number of blocks, for each of its uses.

mod addresses;
mod hoisting;
mod sinking;
mod steps;
mod sweep;

use std::sync::Arc;

use firth_analysis::{BlockId, Cfg, Dominators, Frequencies, Loops};
use firth_irgraph::{Graph, Node, NodeMap, Op, Opcode, Output, TargetDescription, Use};
use smallvec::SmallVec;

use self::hoisting::Hoisting;
use self::sinking::Sinking;
use self::sweep::sweep;
use crate::PassContext;
use crate::toolkit::branches::block_of_use;

/// A use of a node, and the block in which the value is needed.
#[derive(Clone, Copy)]
struct Demand {
    block: BlockId,
    edge: Use,
}

crate::parameters! {
    pub(super) struct PlaceCode {
        /// Whether to look at loops and frequencies, or else take the latest block.
        optimise: bool = true;
        /// The integer registers, and the float registers, that hoisted values may take in a loop.
        hoisting_budget: u32 = 6;
        /// The most loops that a node leaves, which bounds its time in a very deep nest.
        max_loops_left: usize = 16;
        /// How often the copies of a node may run in all, for each run of the node that they replace. Copies cost space.
        max_clone_frequency: f32 = 0.7, within 0.0..=1.0;
        /// How much more often the step of a loop's variable may run than before, for the jump that moving it saves.
        max_step_frequency: f32 = 1.15, within 0.0..=1000.0;
        /// The most uses of a loop's variable whose step is moved.
        max_step_uses: usize = 16;
    }
}

pub(super) fn place(graph: &mut Graph, context: &mut PassContext, options: &PlaceCode) -> usize {
    if graph.is_placed() {
        return 0;
    }
    let cfg = prepare_blocks(graph, context);
    let order = sweep(graph);
    let dominators = context.analysis::<Dominators>(graph);
    let mut placer = Placer {
        target: context.target(),
        options,
        cfg: &cfg,
        dominators: &dominators,
        earliest: NodeMap::filled(graph, BlockId::START),
    };
    // With only a start and an end block there is nothing to choose.
    let optimise = options.optimise && cfg.len() > 2;
    let may_hoist = optimise && !context.analysis::<Loops>(graph).is_empty();
    if may_hoist || order.iter().any(|&node| graph.opcode(node) == Opcode::Freeze) {
        placer.find_earliest_blocks(graph, &order);
    }
    if optimise {
        let (loops, frequencies) = (context.analysis::<Loops>(graph), context.analysis::<Frequencies>(graph));
        let mut hoisting =
            Hoisting::new(graph, &order, context.costs(), &dominators, &loops, &frequencies, options);
        let mut sinking =
            Sinking::new(&dominators, &frequencies, graph.node_count(), options.max_clone_frequency);
        placer.place_by_frequency(graph, &order, &mut hoisting, &mut sinking);
        placer.raise_steps(graph, &loops, &frequencies);
        context.count("hoisted", hoisting.hoisted);
        context.count("cloned", sinking.cloned);
    } else {
        placer.place_late(graph, &order);
    }
    graph.mark_placed();
    graph.node_count()
}

/// Removes unreachable blocks, and makes sure that what is born on an edge has a block to be used in.
fn prepare_blocks(graph: &mut Graph, context: &PassContext) -> Arc<Cfg> {
    let is_throwing = |&proj: &Node| matches!(graph.op(proj), Op::Proj(Output::Regular | Output::Exception));
    let throwers = graph.nodes().filter(|&node| graph.has_exception_edge(node));
    let edges: Vec<Node> = throwers.flat_map(|node| graph.users(node)).filter(is_throwing).collect();
    if graph.nodes_of([Opcode::Block]).count() > context.analysis::<Cfg>(graph).len() {
        graph.remove_unreachable_blocks();
    }
    for edge in edges {
        if graph.contains(edge) && graph.users(edge).any(|block| graph.phis(block).next().is_some()) {
            graph.split_edge(edge);
        }
    }
    context.analysis(graph)
}

struct Placer<'a> {
    target: &'static TargetDescription,
    options: &'a PlaceCode,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    /// It is filled in only if something may move up from its latest block.
    earliest: NodeMap<BlockId>,
}

impl Placer<'_> {
    fn id(&self, block: Node) -> BlockId {
        self.cfg.id(block).expect("unreachable blocks have been removed")
    }

    fn put(&self, graph: &mut Graph, node: Node, block: BlockId) {
        graph.set_block(node, Some(self.cfg.node(block)));
    }

    /// The first block in which a value that has a block can be used. For the result of an operation with an exception
    /// edge, that is beyond one of its two edges.
    fn available_from(&self, graph: &Graph, value: Node) -> BlockId {
        let block = self.id(graph.block_of(value));
        let needed_edge = match graph.op(value) {
            Op::Proj(Output::Value(_)) => Output::Regular,
            Op::Proj(Output::Thrown | Output::Selector) => Output::Exception,
            _ => return block,
        };
        match (self.cfg.exits(block), self.cfg.successors(block)) {
            (&[first, second], &[after_first, after_second])
                if graph.skip_proj(first) == graph.skip_proj(value) =>
            {
                if *graph.op(second) == Op::Proj(needed_edge) { after_second } else { after_first }
            }
            _ => block,
        }
    }

    fn find_earliest_blocks(&mut self, graph: &Graph, order: &[Node]) {
        for &node in order {
            // The inputs' blocks all lie on one path from the start, along which the numbers rise.
            let mut earliest = BlockId::START;
            for &input in graph.inputs(node) {
                let is_floating = graph.opcode(input).is_floating();
                let block =
                    if is_floating { self.earliest[input] } else { self.available_from(graph, input) };
                earliest = earliest.max(block);
            }
            self.earliest[node] = earliest;
        }
    }

    /// Where the node's users, which have been placed, need it.
    fn demands<'g>(&'g self, graph: &'g Graph, node: Node) -> impl Iterator<Item = Demand> + 'g {
        graph.uses(node).map(|edge| Demand { block: self.id(block_of_use(graph, edge)), edge })
    }

    /// The last block that dominates all the demands.
    fn latest(&self, demands: impl Iterator<Item = Demand>) -> BlockId {
        let common =
            |latest, block| if latest == block { block } else { self.dominators.common(latest, block) };
        demands.map(|demand| demand.block).reduce(common).expect("unused nodes have been killed")
    }

    /// The block of a node whose users have no say in it. A back end makes a constant again wherever it needs it.
    fn fixed_block(&self, graph: &Graph, node: Node) -> Option<BlockId> {
        if graph.inputs(node).is_empty() {
            Some(BlockId::START)
        } else if graph.opcode(node) == Opcode::Freeze {
            Some(self.earliest[node])
        } else {
            None
        }
    }

    fn place_late(&self, graph: &mut Graph, order: &[Node]) {
        for &node in order.iter().rev() {
            let block =
                self.fixed_block(graph, node).unwrap_or_else(|| self.latest(self.demands(graph, node)));
            self.put(graph, node, block);
        }
    }

    fn place_by_frequency(
        &self,
        graph: &mut Graph,
        order: &[Node],
        hoisting: &mut Hoisting,
        sinking: &mut Sinking,
    ) {
        let mut demands = Vec::new();
        for &node in order.iter().rev() {
            if let Some(block) = self.fixed_block(graph, node) {
                self.put(graph, node, block);
                continue;
            }
            demands.clear();
            demands.extend(self.demands(graph, node));
            let earliest = self.earliest[node];

            self.split_off_displaced_accesses(graph, node, &mut demands);

            // Where a single copy would go.
            let mut latest = self.latest(demands.iter().copied());
            let mut single = hoisting.best_block(graph, node, earliest, latest);
            if single == latest
                && let Some(rarer) =
                    self.split_off_indexed_accesses(graph, node, &mut demands, latest, sinking)
            {
                latest = rarer;
                single = hoisting.best_block(graph, node, earliest, latest);
            }

            // Each group of demands gets a copy, and the first gets the node itself.
            let is_free_to_copy = self.steps_past_dispatch(graph, node, latest);
            let mut end = demands.len();
            for (number, group) in
                sinking.groups(&mut demands, latest, single, is_free_to_copy).iter().enumerate().rev()
            {
                let served = &demands[group.first_demand..end];
                let copy = if number == 0 { node } else { clone_for(graph, node, served) };
                let block = hoisting.best_block(graph, node, earliest, group.latest);
                hoisting.commit(graph, node, group.latest, block);
                self.put(graph, copy, block);
                end = group.first_demand;
            }
        }
    }
}

/// A copy of the node that takes over these uses.
fn clone_for(graph: &mut Graph, node: Node, demands: &[Demand]) -> Node {
    let inputs = SmallVec::<[Node; 4]>::from_slice(graph.inputs(node));
    let copy = graph.new_node(graph.op(node).clone(), graph.mode(node), None, &inputs);
    graph.set_location(copy, graph.location(node));
    for Demand { edge, .. } in demands {
        graph.set_input(edge.user, edge.position, copy);
    }
    copy
}
