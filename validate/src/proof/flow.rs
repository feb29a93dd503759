//! The order in which a graph is walked, and its loops.

use firth_analysis::{BlockId, Cfg, Dominators};
use firth_irgraph::{Graph, Mode, Node, Opcode};

use super::{Gap, Proof};

/// A natural loop.
pub(super) struct Loop {
    pub header: BlockId,
    /// Its blocks, those of inner loops included, in order.
    pub blocks: Vec<BlockId>,
}

impl Loop {
    pub fn contains(&self, block: BlockId) -> bool {
        self.blocks.binary_search(&block).is_ok()
    }
}

/// Blocks are numbered in reverse postorder. Without the back edges, each comes after all that lead to it.
pub(super) struct Flow {
    pub cfg: Cfg,
    pub dominators: Dominators,
    /// Outer loops come before inner ones.
    pub loops: Vec<Loop>,
    /// The position in `loops` of the innermost loop around each block.
    innermost: Vec<Option<usize>>,
    /// Each block's pinned nodes but for `Proj`s, in an order in which they can run.
    schedules: Vec<Vec<Node>>,
}

impl Flow {
    pub fn new(graph: &Graph) -> Proof<Self> {
        let cfg = Cfg::new(graph);
        let dominators = Dominators::new(&cfg);
        let (mut loops, mut innermost) = (Vec::new(), vec![None; cfg.len()]);
        for header in cfg.ids() {
            let latches: Vec<BlockId> =
                cfg.predecessors(header).iter().copied().filter(|&from| from >= header).collect();
            if latches.iter().any(|&latch| !dominators.dominates(header, latch)) {
                return Err(Gap::not_modelled("a loop with several entries"));
            }
            if !latches.is_empty() {
                let blocks = blocks_of_loop(&cfg, header, latches);
                blocks.iter().for_each(|block| innermost[block.index()] = Some(loops.len()));
                loops.push(Loop { header, blocks });
            }
        }
        let mut schedules = vec![Vec::new(); cfg.len()];
        for (block, mut nodes) in graph.block_by_block() {
            nodes.retain(|&node| !graph.opcode(node).is_floating() && graph.opcode(node) != Opcode::Proj);
            schedules[cfg.id(block).expect("the block is reachable").index()] = nodes;
        }
        Ok(Self { cfg, dominators, loops, innermost, schedules })
    }

    pub fn schedule(&self, block: BlockId) -> &[Node] {
        &self.schedules[block.index()]
    }

    pub fn innermost_loop(&self, block: BlockId) -> Option<&Loop> {
        Some(&self.loops[self.innermost[block.index()]?])
    }

    pub fn loop_headed_by(&self, block: BlockId) -> Option<&Loop> {
        self.innermost_loop(block).filter(|found| found.header == block)
    }

    /// The header of the loop around the one that this block heads.
    pub fn enclosing_header(&self, header: BlockId) -> Option<BlockId> {
        let outer = self.loops.iter().rfind(|outer| outer.header != header && outer.contains(header));
        outer.map(|outer| outer.header)
    }

    /// If a block ends in a `Cond` whose arms only compute, the block in which they meet again. The interpreter takes
    /// that for a `Mux`, so its condition may be unspecified.
    pub fn end_of_mux(&self, graph: &Graph, block: BlockId) -> Option<BlockId> {
        let end_of_arm = |first: BlockId| match self.schedule(first) {
            _ if graph.inputs(self.cfg.node(first)).len() > 1 => Some(first),
            &[jump] if graph.opcode(jump) == Opcode::Jmp => Some(self.cfg.successors(first)[0]),
            _ => None,
        };
        let &[first, second] = self.cfg.successors(block) else { return None };
        let is_cond =
            graph.terminator(self.cfg.node(block)).is_some_and(|last| graph.opcode(last) == Opcode::Cond);
        end_of_arm(first).filter(|&end| is_cond && end_of_arm(second) == Some(end))
    }

    /// Whether a block is the [end of a `Mux`](Self::end_of_mux), so that the edge into it may be unspecified.
    pub fn ends_mux(&self, graph: &Graph, join: BlockId) -> bool {
        let is_branch = |block: &BlockId| self.end_of_mux(graph, *block) == Some(join);
        self.cfg
            .predecessors(join)
            .iter()
            .any(|from| is_branch(from) || matches!(self.cfg.predecessors(*from), [only] if is_branch(only)))
    }

    /// Whether every order in which a block's nodes may run gives what [`schedule`](Self::schedule) gives. That is so
    /// if its operations on memory form one chain, or if none of them has an effect.
    pub fn has_one_meaning(&self, graph: &Graph, block: BlockId) -> bool {
        let takes_memory = |node: &Node| {
            graph.opcode(*node) != Opcode::Phi
                && graph.inputs(*node).first().is_some_and(|&input| graph.mode(input) == Mode::Memory)
        };
        let mut operations: Vec<Node> = self.schedule(block).iter().copied().filter(takes_memory).collect();
        // Whatever ends the block runs last.
        operations.retain(|&node| !graph.opcode(node).is_terminator());
        let follows = |&[earlier, later]: &[Node; 2]| graph.skip_proj(graph.memory_input(later)) == earlier;
        operations.array_windows().all(follows) || !operations.iter().any(|&node| graph.op(node).has_effect())
    }
}

/// The blocks from which a latch is reached without passing the header, and the header.
fn blocks_of_loop(cfg: &Cfg, header: BlockId, mut pending: Vec<BlockId>) -> Vec<BlockId> {
    let mut blocks = std::collections::BTreeSet::from([header]);
    while let Some(block) = pending.pop() {
        if blocks.insert(block) {
            pending.extend(cfg.predecessors(block));
        }
    }
    blocks.into_iter().collect()
}
