//! Putting the blocks in order, with the jumps and epilogues that this order needs.
//!
//! A block that is only a one-instruction return is not written: its predecessors return themselves, under their own
//! condition, as in `bxeq lr`.

use smallvec::{SmallVec, smallvec};

use super::frame::{Frame, append};
use super::{Block, Body};
use crate::arm32::code::Exit;
use crate::arm32::emit::{Item, JumpTable};
use crate::arm32::inst::{Condition, Kind, Label, Reg};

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
        for (position, &label) in order.iter().enumerate() {
            writer.items.extend(self.symbol_labels_of(label));
            writer.items.push(Item::Label(label));
            writer.items.append(&mut self[label].items);
            writer.write_exit(&self[label], order.get(position + 1).copied());
        }
        writer.items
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
