//! Tail merging, which spares bytes, and tail duplication, which spares frequent jumps.
//!
//! Both look at the blocks that jump to one target. *Merging* (also called cross-jumping) finds two that end with the
//! same instructions, and has the rarer jump into the other's end. *Duplication* copies a short target into the blocks
//! that jump to it, so that they need not.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Block, Body, Finishing, are_at_most};
use crate::code::{Exit, Isa, Item, MachineInst};
use crate::object::Label;

/// An interpreter's dispatch is copied into each handler if it has at most so many instructions. That also gives
/// each its own entry in the branch predictor.
const LONGEST_DISPATCH: usize = 6;

/// Another block may be copied if it has at most so many instructions.
const LONGEST_COPY: usize = 3;

/// Each instruction that the copy of a returning block adds must spare a jump in this share of the function's calls.
const JUMPS_FOR_EACH_INSTRUCTION: f32 = 0.2;

/// The copy of a block that jumps on still needs a jump, so it must run so many times as often to pay.
const JUMPING_COPY_FACTOR: f32 = 4.0;

/// A block is compared with at most so many others that have the same last instruction, which keeps merging linear.
const MOST_COMPARED: usize = 8;

/// The exit of a block that ends in a jump.
#[derive(Clone, Copy)]
struct Jump {
    from: Label,
    to: Label,
}

/// Where the instructions that two blocks end with begin among the items of each.
#[derive(Clone, Copy)]
struct CommonTail {
    own_start: usize,
    other_start: usize,
}

impl<I: Isa> Block<I> {
    /// The instructions at the end, last first, each with its position among the items.
    fn tail(&self) -> impl Iterator<Item = (usize, &I::Inst)> {
        let code = self.items.iter().enumerate().rev().filter(|(_, item)| !item.is_origin());
        code.map_while(|(position, item)| match item {
            Item::Inst(inst) => Some((position, inst)),
            _ => None,
        })
    }

    /// The longest end that two blocks share. It reads no flags from before it, since none pass between blocks.
    fn common_tail(&self, other: &Self) -> Option<CommonTail> {
        if self.has_frame != other.has_frame {
            return None;
        }
        let mut longest = None;
        let mut flags_are_live = false;
        for ((own_start, inst), (other_start, other_inst)) in self.tail().zip(other.tail()) {
            if inst != other_inst {
                break;
            }
            flags_are_live = inst.reads_flags() || (flags_are_live && !inst.sets_flags());
            if !flags_are_live {
                longest = Some(CommonTail { own_start, other_start });
            }
        }
        longest
    }

    /// How often a jump to this block, whose label this is, must run for a copy to pay. There is none if none ever does.
    fn duplication_threshold(&self, label: Label) -> Option<f32> {
        // A label or a note must not be repeated, and the size of inline assembly is not known.
        if !are_at_most(&self.items, LONGEST_DISPATCH)
            || !self.code().all(|item| matches!(item, Item::Inst(_)))
        {
            return None;
        }
        let length = self.length();
        let for_length = length as f32 * JUMPS_FOR_EACH_INSTRUCTION;
        match self.exit {
            Exit::Indirect(_) => Some(0.0),
            Exit::Return | Exit::TailCall { .. } if (1..=LONGEST_COPY).contains(&length) => Some(for_length),
            Exit::Jump(next) if length <= LONGEST_COPY && next != label => {
                Some(for_length * JUMPING_COPY_FACTOR)
            }
            _ => None,
        }
    }
}

impl<I: Finishing> Body<I> {
    /// The jumps of the live blocks: grouped by their target, and the most frequent first.
    fn jumps(&self) -> Vec<Jump> {
        let mut jumps = Vec::new();
        for from in self.labels() {
            if let Exit::Jump(to) = self[from].exit
                && self[from].entries > 0
            {
                jumps.push(Jump { from, to });
            }
        }
        jumps.sort_by(|a, b| {
            let by_target = a.to.index().cmp(&b.to.index());
            by_target.then(self[b.from].frequency.total_cmp(&self[a.from].frequency))
        });
        jumps
    }

    /// Of two blocks that end alike and go to the same place, the rarer jumps into the other's end instead.
    pub(crate) fn merge_tails(&mut self) {
        // The blocks of the current group that keep their ends, by their last instruction.
        let mut keepers = FxHashMap::<I::Inst, SmallVec<[Label; 2]>>::default();
        for group in self.jumps().chunk_by(|a, b| a.to == b.to).filter(|group| group.len() > 1) {
            keepers.clear();
            for &jump in group.iter().filter(|jump| jump.from != jump.to) {
                let Some((_, &last)) = self[jump.from].tail().next() else { continue };
                self.merge_with_one_of(jump, keepers.entry(last).or_default());
            }
        }
    }

    /// Has a block share the longest end that it can with one of these. If there is none, it becomes one of them.
    fn merge_with_one_of(&mut self, jump: Jump, keepers: &mut SmallVec<[Label; 2]>) {
        let block = &self[jump.from];
        let candidates = keepers.iter().enumerate().take(MOST_COMPARED);
        let matches =
            candidates.filter_map(|(index, &keeper)| Some((index, block.common_tail(&self[keeper])?)));
        let Some((index, common)) = matches.min_by_key(|(_, common)| common.own_start) else {
            return keepers.push(jump.from);
        };
        let tail = self.split_block(keepers[index], common.other_start);
        keepers[index] = tail;
        self[jump.from].items.truncate(common.own_start);
        self[jump.from].exit = Exit::Jump(tail);
        self[tail].frequency += self[jump.from].frequency;
        self[tail].entries += 1;
        self[jump.to].entries -= 1;
    }

    /// The block that begins at this position of another. It is new unless that has no code before it.
    fn split_block(&mut self, label: Label, position: usize) -> Label {
        let block = &mut self[label];
        if block.items[..position].iter().all(Item::is_origin) {
            return label;
        }
        // The last origin may name only a node, and leave the line to one before it, so the tail gets them all.
        let mut items: Vec<Item<I>> =
            block.items[..position].iter().filter(|item| item.is_origin()).cloned().collect();
        items.extend(block.items.drain(position..));
        let tail = Block { items, entries: 1, ..*block };
        let tail = self.add_block(tail);
        self[label].exit = Exit::Jump(tail);
        tail
    }

    /// Replaces jumps to short blocks by copies. The most frequent jump stays, as the layout will make it free.
    pub(crate) fn duplicate_tails(&mut self) {
        for group in self.jumps().chunk_by(|a, b| a.to == b.to) {
            let target = group[0].to;
            let Some(threshold) = self[target].duplication_threshold(target) else { continue };
            let original = self[target].clone();
            for &Jump { from, .. } in &group[1..] {
                let frequency = self[from].frequency;
                if frequency < threshold || self[from].has_frame != original.has_frame {
                    continue;
                }
                self[from].items.extend_from_slice(&original.items);
                self[from].exit = original.exit;
                self[target].frequency = (self[target].frequency - frequency).max(0.0);
                self[target].entries -= 1;
                if let Exit::Jump(next) = original.exit {
                    self[next].entries += 1;
                }
            }
        }
    }
}
