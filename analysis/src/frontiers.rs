//! Dominance frontiers, found on demand (Sreedhar and Gao 1995).
//!
//! All frontiers together can be quadratic in size, so only the join edges are kept: those whose source is not
//! the immediate dominator of their target. A block's frontier is the targets of the join edges that leave its
//! subtree for a block no deeper than itself. Subtrees without such an edge are skipped.

use std::collections::BinaryHeap;
use std::sync::Arc;

use firth_irgraph::{Declarations, Graph};
use fixedbitset::FixedBitSet;

use crate::lists::Lists;
use crate::{Analyses, Analysis, BlockId, Cfg, Dominators};

/// Where the dominance of each block ends.
///
/// ```
/// use firth_analysis::{Analyses, BlockId, DominanceFrontiers};
/// use firth_irgraph::Program;
///
/// let program = Program::from_text(
///     "example.fir",
///     "firth 1
///      function @f: fn(i1) {
///      block %entry
///        (memory %memory, value 0 %condition: i1) = Start
///        (true %yes, false %no) = Cond %condition
///      block %then <- %yes
///        %done = Jmp
///      block %join <- %no, %done
///        Return %memory
///      }",
/// )?;
/// let graph = program.graph(program.find("f").unwrap()).unwrap();
/// let frontiers = Analyses::default().get::<DominanceFrontiers>(&program, graph);
/// let [entry, then, join] = [0, 1, 2].map(BlockId::new);
/// assert_eq!(frontiers.of(entry), []);
/// assert_eq!(frontiers.iterated([entry, then]), [join]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct DominanceFrontiers {
    dominators: Arc<Dominators>,
    /// For each block, the targets of the join edges that leave it.
    joins: Lists<BlockId>,
    /// The least depth of any block that a join edge from each subtree enters.
    reach: Vec<u32>,
}

impl Analysis for DominanceFrontiers {
    const CONTROL_ONLY: bool = true;

    fn compute(declarations: &Declarations, graph: &Graph, analyses: &Analyses) -> Self {
        let cfg = analyses.get::<Cfg>(declarations, graph);
        let dominators = analyses.get::<Dominators>(declarations, graph);
        let mut joins = Lists::with_capacity(cfg.len());
        for block in cfg.ids() {
            let targets = cfg.successors(block).iter().copied();
            joins.push(targets.filter(|&target| dominators.immediate(target) != Some(block)));
        }
        let mut reach = vec![u32::MAX; cfg.len()];
        for block in cfg.ids().rev() {
            let own = joins[block.index()].iter().map(|&target| dominators.depth(target));
            let below = dominators.children(block).iter().map(|child| reach[child.index()]);
            reach[block.index()] = own.chain(below).min().unwrap_or(u32::MAX);
        }
        Self { dominators, joins, reach }
    }
}

impl DominanceFrontiers {
    /// The blocks that `block` does not strictly dominate, though it dominates a predecessor. Ascending.
    pub fn of(&self, block: BlockId) -> Vec<BlockId> {
        let mut frontier = Vec::new();
        self.scan(block, |_| true, |target| frontier.push(target));
        frontier.sort_unstable();
        frontier.dedup();
        frontier
    }

    /// The iterated frontier: where a variable that is set in these blocks needs a `Phi`. Ascending.
    pub fn iterated(&self, blocks: impl IntoIterator<Item = BlockId>) -> Vec<BlockId> {
        let by_depth = |block| (self.dominators.depth(block), block);
        let mut pending: BinaryHeap<_> = blocks.into_iter().map(by_depth).collect();
        let mut scanned = FixedBitSet::with_capacity(self.reach.len());
        let mut found = FixedBitSet::with_capacity(self.reach.len());
        // Deepest first, so a subtree that was scanned before has nothing more to give.
        while let Some((_, block)) = pending.pop() {
            let is_unscanned = |below: BlockId| !scanned.put(below.index());
            self.scan(block, is_unscanned, |target| {
                let was_found = found.put(target.index());
                if !was_found {
                    pending.push(by_depth(target));
                }
            });
        }
        found.ones().map(BlockId::new).collect()
    }

    /// Reports the frontier of `root`, less what lies below the blocks that `enter` refuses.
    fn scan(&self, root: BlockId, mut enter: impl FnMut(BlockId) -> bool, mut report: impl FnMut(BlockId)) {
        let depth = self.dominators.depth(root);
        // The subtree is in preorder, so skipping a block's own subtree is skipping a run of it.
        let mut rest = self.dominators.subtree(root);
        while let Some(&block) = rest.first() {
            if self.reach[block.index()] <= depth && enter(block) {
                for &target in &self.joins[block.index()] {
                    if self.dominators.depth(target) <= depth {
                        report(target);
                    }
                }
                rest = &rest[1..];
            } else {
                rest = &rest[self.dominators.subtree(block).len()..];
            }
        }
    }
}
