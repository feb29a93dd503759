//! Putting the blocks in order, with the jumps and epilogues that this order needs.
//!
//! [`order_blocks`] chooses the order. This module tells it what each fall-through would save, and then writes the
//! blocks out. A block that is only a one-instruction return is not written: its predecessors return themselves, under
//! their own condition, as in `bxeq lr`.

use smallvec::{SmallVec, smallvec};

use super::frame::{Frame, append};
use super::{Block, Body, ENTRY};
use crate::arm32::code::Exit;
use crate::arm32::emit::{Item, JumpTable};
use crate::arm32::inst::{Condition, Kind, Label, Reg};
use crate::block_order::{Edge, order_blocks};

/// Either edge of a branch saves as much as the other by falling through. This share of an edge's own frequency is
/// added, so that the likelier one wins.
const TIE_BREAK: f32 = 0.01;

impl Block {
    /// The instructions that leave the function, if it ends here.
    fn epilogue(&self, frame: &Frame) -> SmallVec<[Kind; 4]> {
        let jump = match self.exit {
            Exit::Return => Kind::BranchReg { rm: Reg::LR },
            Exit::TailCall { callee: None, .. } => Kind::BranchReg { rm: Reg::IP },
            Exit::TailCall { callee: Some(callee), .. } => Kind::TailCall { callee },
            _ => return SmallVec::new(),
        };
        if self.has_frame { frame.epilogue(jump) } else { smallvec![jump] }
    }

    /// The one instruction that the block is, if it does nothing but leave the function.
    fn as_lone_exit(&self, frame: &Frame) -> Option<Kind> {
        if self.has_code() {
            return None;
        }
        match self.epilogue(frame)[..] {
            [only] => Some(only),
            _ => None,
        }
    }
}

impl Body {
    /// All the function's items in their final order.
    pub(super) fn linearise(&mut self, frame: &Frame, prologue_block: Label) -> Vec<Item> {
        let lone_exits = self.lone_exits(frame);
        let is_written: Vec<bool> = self
            .blocks
            .iter()
            .zip(&lone_exits)
            .map(|(block, lone)| block.entries > 0 && lone.is_none())
            .collect();
        let order = self.order(&is_written, prologue_block);

        // Each block adds a label and, as a rule, one instruction for its exit.
        let capacity = self.blocks.iter().map(|block| block.items.len() + 2).sum();
        let mut writer = Writer { items: Vec::with_capacity(capacity), frame, lone_exits };
        self.symbol_labels.sort_by_key(|(_, label)| label.index());
        for (position, &label) in order.iter().enumerate() {
            writer.items.extend(self.symbol_labels_of(label));
            writer.items.push(Item::Label(label));
            writer.items.append(&mut self[label].items);
            writer.write_exit(&self[label], order.get(position + 1).copied());
        }
        writer.items
    }

    fn order(&self, is_written: &[bool], prologue_block: Label) -> Vec<Label> {
        let frequencies: Vec<f32> = self.blocks.iter().map(|block| block.frequency).collect();
        let order = order_blocks(&frequencies, self.fall_through_edges(is_written));
        let mut order: Vec<Label> =
            order.into_iter().filter(|&index| is_written[index]).map(Label::of_block).collect();
        if prologue_block != ENTRY {
            // Debug information expects the blocks without a frame, then the prologue, and then the rest.
            order.sort_by_key(|&label| match self[label].has_frame {
                false => 0,
                true if label == prologue_block => 1,
                true => 2,
            });
        }
        order
    }

    /// What [`Writer::lone_exits`] holds. A block that is entered other than by a plain branch must stay.
    fn lone_exits(&self, frame: &Frame) -> Vec<Option<Kind>> {
        let mut exits: Vec<Option<Kind>> =
            self.blocks.iter().map(|block| block.as_lone_exit(frame)).collect();
        for label in self.jump_tables.iter().flat_map(JumpTable::labels).chain(self.roots()) {
            exits[label.index()] = None;
        }
        exits
    }

    /// The items that give a block its symbolic labels, which must be sorted by their blocks.
    fn symbol_labels_of(&self, block: Label) -> impl Iterator<Item = Item> {
        let first = self.symbol_labels.partition_point(|(_, label)| label.index() < block.index());
        let own = self.symbol_labels[first..].iter().take_while(move |&&(_, label)| label == block);
        own.map(|&(number, _)| Item::SymbolLabel(number))
    }

    /// The edges that could fall through, each with the jumps that this would save.
    fn fall_through_edges(&self, is_written: &[bool]) -> Vec<Edge> {
        let mut edges = Vec::new();
        for (from, block) in self.blocks.iter().enumerate().filter(|&(from, _)| is_written[from]) {
            match block.exit {
                Exit::Jump(target) => edges.push(Edge { from, to: target.index(), saving: block.frequency }),
                Exit::Branch { taken, otherwise, .. } => {
                    let if_taken = self.frequency_taken(block, taken, otherwise);
                    let if_not = block.frequency - if_taken;
                    // A branch with neither successor next to it needs a jump too, on its rarer side.
                    let saving = if_taken.min(if_not);
                    edges.push(Edge { from, to: taken.index(), saving: saving + TIE_BREAK * if_taken });
                    edges.push(Edge { from, to: otherwise.index(), saving: saving + TIE_BREAK * if_not });
                }
                _ => {}
            }
        }
        edges.retain(|edge| {
            is_written[edge.to] && self.blocks[edge.from].has_frame == self.blocks[edge.to].has_frame
        });
        edges
    }

    /// How often a block's branch is taken. A successor that has no other predecessor tells.
    fn frequency_taken(&self, block: &Block, taken: Label, otherwise: Label) -> f32 {
        if self[taken].entries == 1 {
            self[taken].frequency.min(block.frequency)
        } else if self[otherwise].entries == 1 {
            block.frequency - self[otherwise].frequency.min(block.frequency)
        } else {
            block.frequency / 2.0
        }
    }
}

struct Writer<'a> {
    items: Vec<Item>,
    frame: &'a Frame<'a>,
    /// For each block that does nothing but leave the function, the one instruction that its predecessors have instead.
    lone_exits: Vec<Option<Kind>>,
}

impl Writer<'_> {
    fn push(&mut self, kind: Kind, cond: Condition) {
        self.items.push(Item::Inst(kind.when(cond)));
    }

    /// Goes to a block, unless it is the `next`.
    fn write_jump(&mut self, target: Label, cond: Condition, next: Option<Label>) {
        if let Some(exit) = self.lone_exits[target.index()] {
            self.push(exit, cond);
        } else if Some(target) != next {
            self.push(Kind::Branch { target }, cond);
        }
    }

    fn write_exit(&mut self, block: &Block, next: Option<Label>) {
        match block.exit {
            Exit::Jump(target) => self.write_jump(target, Condition::Al, next),
            Exit::Branch { cond, taken, otherwise } => {
                // If neither side is next, the conditional branch takes the earlier, which is likely a loop's header.
                let is_otherwise_better = Some(otherwise) != next && otherwise.index() < taken.index();
                if Some(taken) == next || is_otherwise_better {
                    self.write_jump(otherwise, cond.inverse(), None);
                    self.write_jump(taken, Condition::Al, next);
                } else {
                    self.write_jump(taken, cond, None);
                    self.write_jump(otherwise, Condition::Al, next);
                }
            }
            Exit::Table { cond, index, table } => self.push(Kind::JumpTable { index, table }, cond),
            Exit::Indirect(rm) => self.push(Kind::BranchReg { rm }, Condition::Al),
            Exit::Return | Exit::TailCall { .. } => append(&mut self.items, block.epilogue(self.frame)),
            Exit::Unreachable => {}
        }
    }
}
