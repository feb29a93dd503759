//! Tail merging, which spares bytes, and tail duplication, which spares frequent jumps.
//!
//! *Merging* (also called cross-jumping) finds two blocks that end with the same instructions and the same exit, and has
//! the rarer jump into the other's end. *Duplication* copies a short block into those that jump to it, so that they
//! need not.

use rustc_hash::FxHashMap;

use super::{Block, Body, Finishing, are_at_most};
use crate::code::{Exit, Isa, Item, MachineInst};
use crate::object::Label;

/// An interpreter's dispatch is copied into each handler if it has at most so many instructions. That also gives
/// each its own entry in the branch predictor.
const LONGEST_DISPATCH: usize = 6;

/// Another block may be copied if it has at most so many instructions.
const LONGEST_COPY: usize = 3;

/// The same for one that ends in a branch.
const LONGEST_TEST: usize = 2;

/// Each instruction that the copy of such a test adds must replace so many jumps in each call of the function.
const JUMPS_FOR_EACH_OF_TEST: f32 = 0.6;

/// Each instruction that the copy of a returning block adds must spare a jump in this share of the function's calls.
const JUMPS_FOR_EACH_INSTRUCTION: f32 = 0.2;

/// The copy of a block that jumps on still needs a jump, so it must run so many times as often to pay.
const JUMPING_COPY_FACTOR: f32 = 4.0;

/// Merging a block that leaves the function adds a jump. That may run in this share of the function's calls for each
/// instruction that is saved.
const JUMPS_FOR_EACH_SAVED: f32 = 0.03;

/// The same for a block that jumps anyway. It needs a second jump only if the shared end cannot fall through.
const JUMPS_FOR_EACH_SHARED: f32 = 0.5;

/// How a block ends. Only blocks that agree in this can share a tail.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Ending<I: Isa> {
    last: I::Inst,
    exit: Exit<I>,
    has_frame: bool,
}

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
    length: usize,
}

impl<I: Isa> Block<I> {
    /// The instructions at the end, last first, each with its position among the items.
    fn tail(&self) -> impl Iterator<Item = (usize, &I::Inst)> {
        let code = self.items.iter().enumerate().rev().filter(|(_, item)| !item.is_origin());
        code.map_while(|(position, item)| match item {
            // A trap's address is all that tells which check has failed.
            Item::Inst(inst) if !inst.is_trap() => Some((position, inst)),
            _ => None,
        })
    }

    fn ending(&self) -> Option<Ending<I>> {
        let (_, &last) = self.tail().next()?;
        Some(Ending { last, exit: self.exit, has_frame: self.has_frame })
    }

    /// The longest end that two blocks share. It reads no flags from before it, since none pass between blocks.
    fn common_tail(&self, other: &Self) -> Option<CommonTail> {
        let mut longest = None;
        let mut flags_are_live = false;
        for (length, ((own_start, inst), (other_start, other_inst))) in
            (1..).zip(self.tail().zip(other.tail()))
        {
            if inst != other_inst {
                break;
            }
            flags_are_live = inst.reads_flags() || (flags_are_live && !inst.sets_flags());
            if !flags_are_live {
                longest = Some(CommonTail { own_start, other_start, length });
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
            // The copy spares a jump whenever its branch is taken, and may need a jump of its own.
            Exit::Branch { .. } if length <= LONGEST_TEST => {
                Some((length + 1) as f32 * JUMPS_FOR_EACH_OF_TEST)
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

    /// Of two blocks that end alike, the rarer jumps into the other's end instead.
    pub(crate) fn merge_tails(&mut self) {
        let mut candidates: Vec<Label> = self.labels().filter(|&label| self.may_share_tail(label)).collect();
        candidates.sort_by(|&a, &b| self[b].frequency.total_cmp(&self[a].frequency));
        // The blocks that keep their ends. They form a trie of instructions, last first, whose edges are jumps.
        let mut keepers = FxHashMap::<Ending<I>, Label>::default();
        for label in candidates {
            // Each round takes instructions from the block, and moves one level down the trie.
            while let Some(ending) = self[label].ending() {
                let keeper = *keepers.entry(ending).or_insert(label);
                let Some(common) = self.tail_to_share(label, keeper) else { break };
                let tail = self.split_block(keeper, common.other_start);
                if tail != keeper {
                    keepers.insert(ending, tail);
                    keepers.extend(self[keeper].ending().map(|ending| (ending, keeper)));
                }
                if let Exit::Jump(target) = ending.exit {
                    self[target].entries -= 1;
                }
                self[label].items.truncate(common.own_start);
                self[label].exit = Exit::Jump(tail);
                self[tail].frequency += self[label].frequency;
                self[tail].entries += 1;
            }
        }
    }

    fn may_share_tail(&self, label: Label) -> bool {
        let has_suitable_exit = match self[label].exit {
            // A computed goto is about to be copied into the block, which then needs no jump.
            Exit::Jump(target) => {
                target != label && self[target].entries > 1 && !matches!(self[target].exit, Exit::Indirect(_))
            }
            Exit::TailCall { may_merge, .. } => may_merge,
            Exit::Return | Exit::Unreachable => true,
            _ => false,
        };
        has_suitable_exit && self[label].entries > 0
    }

    /// The end that a block should give up for that of another which ends alike.
    fn tail_to_share(&self, label: Label, keeper: Label) -> Option<CommonTail> {
        if label == keeper {
            return None;
        }
        let block = &self[label];
        let common = block.common_tail(&self[keeper])?;
        let goes_whole = block.items[..common.own_start].iter().all(Item::is_origin);
        let pays = match block.exit {
            Exit::Jump(_) => goes_whole || block.frequency <= JUMPS_FOR_EACH_SHARED * common.length as f32,
            Exit::Unreachable => true,
            _ => goes_whole || block.frequency <= JUMPS_FOR_EACH_SAVED * common.length as f32,
        };
        pays.then_some(common)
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
                self[from].taken_share = original.taken_share;
                for &mut next in original.exit.clone().targets_mut() {
                    self[next].entries += 1;
                }
            }
        }
    }
}
