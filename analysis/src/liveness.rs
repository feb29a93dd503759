//! Liveness of data values at the borders of blocks, by path exploration (Brandner and others, 2011).
//!
//! Each value is followed backwards from its uses until its own block. That needs no fixed point, is right for
//! irreducible loops too, and takes time in proportion to the answer.

use firth_irgraph::{Declarations, Graph, Node, NodeMap, Op, Use};

use crate::lists::Lists;
use crate::{Analyses, Analysis, BlockId, Cfg, Dominators};

/// The data values that are live into and out of each block.
///
/// In a placed graph each node is in its block. Otherwise a floating node counts as being in the last block that
/// dominates all its uses, where the interpreter runs it, and one without inputs, such as a constant, is never live.
/// A `Phi` uses an input at the end of the matching predecessor, and is not live into its own block.
///
/// ```
/// use firth_analysis::{Analyses, BlockId, Liveness};
/// use firth_irgraph::{Builder, Program, Signature};
///
/// let mut program = Program::default();
/// let word = program.types().int(32);
/// let function = program.add_function("square", Signature::new([word], Some(word)));
/// let mut b = Builder::new(&program, function);
/// let (x, next) = (b.parameter(0), b.new_block());
/// let square = b.mul(x, x);
/// b.jump(next);
/// b.switch_to(next);
/// b.ret(Some(square));
/// let liveness = Analyses::default().get::<Liveness>(&program, &b.finish());
/// assert_eq!(liveness.live_in(BlockId::new(1)), [x]);
/// ```
#[derive(Clone, Debug)]
pub struct Liveness {
    homes: NodeMap<Option<BlockId>>,
    live_in: Lists<Node>,
    live_out: Lists<Node>,
}

impl Liveness {
    /// The values that are live when the block is entered, operands before their users.
    pub fn live_in(&self, block: BlockId) -> &[Node] {
        &self.live_in[block.index()]
    }

    /// The values that are live when the block is left, operands before their users.
    pub fn live_out(&self, block: BlockId) -> &[Node] {
        &self.live_out[block.index()]
    }

    /// The block that a node counts as being in, unless no reachable block has or needs it.
    pub fn home(&self, node: Node) -> Option<BlockId> {
        self.homes[node]
    }
}

impl Analysis for Liveness {
    fn compute(declarations: &Declarations, graph: &Graph, analyses: &Analyses) -> Self {
        let cfg = analyses.get::<Cfg>(declarations, graph);
        let order = graph.topological_order();
        let homes = homes(graph, &cfg, &analyses.get(declarations, graph), &order);
        let mut live_in = Marks::new(&cfg);
        let mut live_out = Marks::new(&cfg);
        let mut pending = Vec::new();
        for &value in &order {
            if !can_be_live(graph, value) {
                continue;
            }
            for site in graph.uses(value) {
                let Some(block) = block_of_use(graph, &cfg, &homes, site) else { continue };
                if *graph.op(site.user) == Op::Phi {
                    live_out.insert(block, value);
                }
                pending.push(block);
            }
            while let Some(block) = pending.pop() {
                if Some(block) != homes[value] && live_in.insert(block, value) {
                    for &predecessor in cfg.predecessors(block) {
                        if live_out.insert(predecessor, value) {
                            pending.push(predecessor);
                        }
                    }
                }
            }
        }
        Self { homes, live_in: live_in.into_lists(), live_out: live_out.into_lists() }
    }
}

/// Whether a node is data that has to be kept. A constant can be made wherever it is used, until it has been placed.
fn can_be_live(graph: &Graph, node: Node) -> bool {
    if !graph.mode(node).is_data() {
        return false;
    }
    graph.is_placed() || !graph.opcode(node).is_floating() || !graph.inputs(node).is_empty()
}

/// The block that each node counts as being in. `order` has operands before their users.
fn homes(graph: &Graph, cfg: &Cfg, dominators: &Dominators, order: &[Node]) -> NodeMap<Option<BlockId>> {
    let mut homes = NodeMap::new(graph);
    for &node in order.iter().rev() {
        homes[node] = if graph.opcode(node).is_floating() && !graph.is_placed() {
            let blocks = graph.uses(node).filter_map(|site| block_of_use(graph, cfg, &homes, site));
            blocks.reduce(|first, second| dominators.common(first, second))
        } else {
            graph.block(node).and_then(|block| cfg.id(block))
        };
    }
    homes
}

fn block_of_use(graph: &Graph, cfg: &Cfg, homes: &NodeMap<Option<BlockId>>, site: Use) -> Option<BlockId> {
    match graph.op(site.user) {
        Op::End => None,
        Op::Phi => {
            let edge = graph.input(graph.block_of(site.user), site.position);
            cfg.id(graph.block_of(edge))
        }
        _ => homes[site.user],
    }
}

/// A set of values for each block, filled one value at a time.
struct Marks {
    /// For each block, the last value that it got. That is the only one which can come again.
    latest: Vec<Option<Node>>,
    pairs: Vec<(usize, Node)>,
}

impl Marks {
    fn new(cfg: &Cfg) -> Self {
        Self { latest: vec![None; cfg.len()], pairs: Vec::new() }
    }

    fn insert(&mut self, block: BlockId, value: Node) -> bool {
        let is_new = self.latest[block.index()].replace(value) != Some(value);
        if is_new {
            self.pairs.push((block.index(), value));
        }
        is_new
    }

    fn into_lists(self) -> Lists<Node> {
        Lists::grouped(self.latest.len(), self.pairs.iter().copied())
    }
}
