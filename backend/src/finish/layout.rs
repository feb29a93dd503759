//! The order of the blocks. [`order_blocks`] chooses it, and this module tells that what each fall-through would save.

use super::block_order::{Edge, order_blocks};
use super::{Block, Body, ENTRY, Finishing};
use crate::code::{Exit, Item};
use crate::object::Label;

/// What it costs on a target when control does not fall through.
pub(crate) struct BranchCosts {
    /// An unconditional jump.
    pub(crate) jump: f32,
    /// The jump after a branch of which neither successor is next.
    pub(crate) second_jump: f32,
    /// What a branch that is taken costs more than one that is not.
    pub(crate) taken: f32,
}

impl<I: Finishing> Body<I> {
    /// The blocks that are to be written, in their order.
    pub(crate) fn order(&mut self, is_written: &[bool], prologue_block: Label) -> Vec<Label> {
        self.symbol_labels.sort_by_key(|(_, label)| label.index());
        if self.blocks.len() == 1 {
            return vec![ENTRY];
        }
        let frequencies: Vec<f32> = self.blocks.iter().map(|block| block.frequency).collect();
        let order = order_blocks(&frequencies, self.fall_through_edges(is_written));
        let mut order: Vec<Label> = order.into_iter().map(Label::of_block).collect();
        order.retain(|label| is_written[label.index()]);
        if I::FRAMELESS_BLOCKS_GO_FIRST && prologue_block != ENTRY {
            order.sort_by_key(|&label| match self[label].has_frame {
                false => 0,
                true if label == prologue_block => 1,
                true => 2,
            });
        }
        order
    }

    /// The items that give a block its symbolic labels, once the order is known.
    pub(crate) fn symbol_labels_of(&self, block: Label) -> impl Iterator<Item = Item<I>> {
        let first = self.symbol_labels.partition_point(|(_, label)| label.index() < block.index());
        let own = self.symbol_labels[first..].iter().take_while(move |&&(_, label)| label == block);
        own.map(|&(number, _)| Item::SymbolLabel(number))
    }

    /// The edges that could fall through, each with the jumps that this would save.
    fn fall_through_edges(&self, is_written: &[bool]) -> Vec<Edge> {
        let costs = I::BRANCH_COSTS;
        let mut edges = Vec::with_capacity(2 * (self.blocks.len() - 1));
        for (from, block) in self.blocks.iter().enumerate().filter(|&(from, _)| is_written[from]) {
            match block.exit {
                Exit::Jump(target) => {
                    edges.push(Edge { from, to: target.index(), saving: costs.jump * block.frequency })
                }
                Exit::Branch { taken, otherwise, .. } => {
                    let if_taken = self.frequency_taken(block, taken, otherwise);
                    let if_not = block.frequency - if_taken;
                    // A branch with neither successor next to it needs a jump too, on its rarer side.
                    let saving = costs.second_jump * if_taken.min(if_not);
                    edges.push(Edge { from, to: taken.index(), saving: saving + costs.taken * if_taken });
                    edges.push(Edge { from, to: otherwise.index(), saving: saving + costs.taken * if_not });
                }
                _ => {}
            }
        }
        edges.retain(|edge| {
            let gains_frame = self.blocks[edge.from].has_frame != self.blocks[edge.to].has_frame;
            is_written[edge.to] && !(gains_frame && I::FRAMELESS_BLOCKS_GO_FIRST)
        });
        edges
    }

    /// How often a block's branch is taken. A successor that has no other predecessor tells.
    fn frequency_taken(&self, block: &Block<I>, taken: Label, otherwise: Label) -> f32 {
        if self[taken].entries == 1 {
            self[taken].frequency.min(block.frequency)
        } else if self[otherwise].entries == 1 {
            block.frequency - self[otherwise].frequency.min(block.frequency)
        } else {
            block.frequency * block.taken_share
        }
    }
}
