//! Cleaning up control flow, in four sweeps over the blocks:
//!
//! 1. A branch on a constant becomes a jump.
//! 2. An edge that decides the branch of the empty block that it enters goes round that block.
//! 3. From the last block to the first, so that nested empty branches collapse from the inside, a branch
//!    whose edges are equivalent becomes a jump and an empty block is bypassed.
//! 4. From the first block to the last, so that no node moves twice, a block is merged into its only
//!    predecessor.

mod empty_blocks;

use firth_analysis::Cfg;
use firth_irgraph::{Graph, Node, Opcode};

use super::thread_jumps::thread_empty_blocks;
use crate::toolkit::branches::{
    are_equivalent, branch, decided_edge, is_straight_line, remove_unreachable_blocks,
};
use crate::{GraphPass, PassContext, PassError};

/// The pass `simplify-cfg`: removes decided and needless branches, and unreachable, empty and chained blocks.
#[derive(Clone, Copy, Debug)]
#[expect(clippy::exhaustive_structs, reason = "a clean-up that other passes call, which has no options")]
pub struct SimplifyCfg;

impl GraphPass for SimplifyCfg {
    fn name(&self) -> &str {
        "simplify-cfg"
    }

    fn description(&self) -> &str {
        "Removes decided and needless branches, and unreachable, empty and chained blocks"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        if is_straight_line(graph) {
            return Ok(graph.remove_unreachable_blocks());
        }
        let before = graph.stamp();
        for &block in context.analysis::<Cfg>(graph).blocks() {
            if let Some(edge) = decided_edge(graph, block)
                && context.permit("constant branches")
            {
                graph.make_unconditional(edge);
            }
        }
        remove_unreachable_blocks(graph, context);

        thread_empty_blocks(graph, context);

        let cfg = context.analysis::<Cfg>(graph);
        for &block in cfg.blocks().iter().rev() {
            if let Some(edge) = indifferent_edge(graph, block)
                && context.permit("needless branches")
            {
                graph.make_unconditional(edge);
            }
            empty_blocks::bypass(graph, block, context);
        }
        for &block in cfg.blocks() {
            if graph.contains(block) && follows_jump(graph, block) && context.permit("merged blocks") {
                graph.merge_into_predecessor(block);
            }
        }
        Ok(graph.stamp() != before)
    }
}

/// An edge of the block's branch, if they all bring the same values to the same block.
fn indifferent_edge(graph: &Graph, block: Node) -> Option<Node> {
    branch(graph, block)?;
    let edge = graph.exits(block).next()?;
    let first = graph.destination(edge)?;
    let is_equivalent =
        |exit| graph.destination(exit).is_some_and(|other| are_equivalent(graph, first, other));
    graph.exits(block).skip(1).all(is_equivalent).then_some(edge)
}

fn follows_jump(graph: &Graph, block: Node) -> bool {
    matches!(*graph.inputs(block), [edge] if graph.opcode(edge) == Opcode::Jmp)
}
