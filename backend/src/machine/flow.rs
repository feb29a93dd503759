//! The control flow of one function, which the graph and its machine code share.

use std::sync::Arc;

use firth_analysis::{Analyses, BlockId, Cfg, Dominators, Frequencies, Loops};
use firth_irgraph::{Declarations, Graph};
use fixedbitset::FixedBitSet;

/// A function's blocks, with the facts about them that guide code generation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Flow {
    /// The blocks and their edges.
    pub cfg: Arc<Cfg>,
    /// The dominator tree.
    pub dominators: Arc<Dominators>,
    /// The loop tree.
    pub loops: Arc<Loops>,
    /// How often each block is estimated to run.
    pub frequencies: Arc<Frequencies>,
    /// The blocks that a back edge enters. Each of the thousands of edges into a join may ask.
    headers: FixedBitSet,
}

impl Flow {
    pub(crate) fn new(analyses: &Analyses, declarations: &Declarations, graph: &Graph) -> Self {
        let cfg: Arc<Cfg> = analyses.get(declarations, graph);
        let is_header = |&block: &BlockId| cfg.predecessors(block).iter().any(|&source| source >= block);
        Self {
            headers: cfg.ids().filter(is_header).map(BlockId::index).collect(),
            cfg,
            dominators: analyses.get(declarations, graph),
            loops: analyses.get(declarations, graph),
            frequencies: analyses.get(declarations, graph),
        }
    }

    /// The blocks that hold code, in reverse postorder: all but the end block.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = BlockId> + use<> {
        (0..self.block_count()).map(BlockId::new)
    }

    /// The end block is the last, so this is also its index.
    pub(crate) fn block_count(&self) -> usize {
        self.cfg.len() - 1
    }

    /// A block's successors. One that leaves the function has none.
    #[inline]
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        match self.cfg.successors(block) {
            [only] if only.index() == self.block_count() => &[],
            successors => successors,
        }
    }

    /// A block's predecessors.
    #[inline]
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.cfg.predecessors(block)
    }

    /// How often a block is estimated to run for each call of the function.
    #[inline]
    pub fn frequency(&self, block: BlockId) -> f32 {
        self.frequencies.block(block)
    }

    /// The predecessors that come before a block, which a walk in order has visited when it gets there.
    pub(crate) fn forward_predecessors(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        self.predecessors(block).iter().copied().filter(move |&predecessor| predecessor < block)
    }

    /// The other predecessors: those from which a back edge leads to the block.
    pub(crate) fn latches(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        self.predecessors(block).iter().copied().filter(move |&predecessor| predecessor >= block)
    }

    /// Whether a back edge enters a block, as one does a loop's header.
    pub(crate) fn has_back_edge(&self, block: BlockId) -> bool {
        self.headers.contains(block.index())
    }
}
