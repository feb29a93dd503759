//! The post-dominator tree, with a way out of each endless loop so that every block is in it.

use std::ops::Deref;

use firth_irgraph::{Declarations, Graph};

use crate::{Analyses, Analysis, BlockId, Cfg, Dominators};

/// The post-dominator tree: the [`Dominators`] of the reversed graph, with the end block as the root.
///
/// The last block of each loop that cannot be left counts as having an edge to the end block.
///
/// ```
/// use firth_analysis::{BlockId, Cfg, PostDominators};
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
/// let tree = PostDominators::new(&Cfg::new(graph));
/// let [entry, then, join] = [0, 1, 2].map(BlockId::new);
/// assert_eq!(tree.children(join), [entry, then]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct PostDominators {
    tree: Dominators,
    virtual_exits: Vec<BlockId>,
}

impl PostDominators {
    /// The post-dominators of the blocks.
    pub fn new(cfg: &Cfg) -> Self {
        let virtual_exits = virtual_exits(cfg);
        let tree = Dominators::solve(
            cfg.len(),
            cfg.end(),
            &virtual_exits,
            |b| cfg.predecessors(b),
            |b| cfg.successors(b),
        );
        Self { tree, virtual_exits }
    }

    /// The blocks that count as having an edge to the end block: one for each loop that cannot be left.
    pub fn virtual_exits(&self) -> &[BlockId] {
        &self.virtual_exits
    }
}

impl Analysis for PostDominators {
    const CONTROL_ONLY: bool = true;

    fn compute(declarations: &Declarations, graph: &Graph, analyses: &Analyses) -> Self {
        Self::new(&analyses.get(declarations, graph))
    }
}

impl Deref for PostDominators {
    type Target = Dominators;

    fn deref(&self) -> &Dominators {
        &self.tree
    }
}

/// The last block of each strongly connected component that no edge leaves, the end block apart.
fn virtual_exits(cfg: &Cfg) -> Vec<BlockId> {
    // Flooding backwards in reverse postorder finds one component at a time (Kosaraju).
    // For each block, the leader of its component, which is the first block of that.
    let mut component = vec![None; cfg.len()];
    // For each leader, the last block of its component, until an edge is found to leave that.
    let mut last_if_closed = vec![None; cfg.len()];
    let mut pending = Vec::new();
    for leader in cfg.ids() {
        if component[leader.index()].is_some() {
            continue;
        }
        pending.push(leader);
        while let Some(block) = pending.pop() {
            match component[block.index()] {
                None => {
                    component[block.index()] = Some(leader);
                    last_if_closed[leader.index()] = last_if_closed[leader.index()].max(Some(block));
                    pending.extend(cfg.predecessors(block));
                }
                // An edge leads from that component into this one, so it is not closed.
                Some(earlier) if earlier != leader => last_if_closed[earlier.index()] = None,
                Some(_) => {}
            }
        }
    }
    last_if_closed.into_iter().flatten().filter(|&block| block != cfg.end()).collect()
}
