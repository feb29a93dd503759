//! Putting the blocks in order, with the jumps, epilogues and unwinding notes that this order needs.
//!
//! Unwinding information describes the code from its first byte to its last. So where a block with a frame follows one
//! without, or follows an epilogue, the notes must say again how things stand.

use firth_irgraph::Sign;

use super::frame::{Frame, note};
use super::{Block, Body};
use crate::finish::ENTRY;
use crate::object::Label;
use crate::x86_64::code::{Exit, Item, Note, TableIndex};
use crate::x86_64::inst::{Address, Condition, Inst, Op, Operand, Reg, Size};

/// The top of a loop is aligned if it runs so many times for each call of the function, and for each time that control
/// falls into it through the padding.
const ALIGNED_LOOP_TRIPS: f32 = 4.0;

impl Body {
    /// All the function's items in their final order.
    pub(super) fn linearise(&mut self, frame: &Frame, prologue_block: Label, optimise: bool) -> Vec<Item> {
        let is_written: Vec<bool> = self.blocks.iter().map(|block| block.entries > 0).collect();
        let order = self.order(&is_written, prologue_block);
        let is_aligned = if optimise { self.loop_tops(&order) } else { vec![false; self.blocks.len()] };
        let mut is_branch_target = vec![false; self.blocks.len()];
        for root in self.roots().filter(|_| frame.subtarget.marks_branch_targets) {
            is_branch_target[root.index()] = true;
        }
        let is_lone_return = self.blocks.iter().map(|block| block.is_lone_return(frame)).collect();

        // Each block adds a label and, as a rule, one instruction for its exit.
        let capacity = self.blocks.iter().map(|block| block.items.len() + 2).sum();
        let mut writer = Writer {
            items: Vec::with_capacity(capacity),
            frame,
            is_lone_return,
            has_base: false,
            has_saves: false,
        };
        for (position, &label) in order.iter().enumerate() {
            if is_aligned[label.index()] {
                writer.items.push(Item::Frame(Note::Loop));
            }
            writer.items.extend(self.symbol_labels_of(label));
            writer.items.push(Item::Label(label));
            writer.describe_frame(self[label].has_frame && label != prologue_block);
            if is_branch_target[label.index()] {
                writer.push(Inst::bare(Op::BranchTarget));
            }
            writer.items.append(&mut self[label].items);
            (writer.has_base, writer.has_saves) = (self[label].has_frame, self[label].has_frame);
            writer.write_exit(self, &self[label], order.get(position + 1).copied());
        }
        // A function must have an address of its own, and a landing pad one within its function.
        if !writer.items.last().is_some_and(|item| matches!(item, Item::Inst(_))) {
            writer.push(Inst::bare(Op::Trap));
        }
        writer.items
    }

    /// For each block, whether it is the first in memory of a loop that is worth aligning.
    fn loop_tops(&self, order: &[Label]) -> Vec<bool> {
        let mut is_placed = vec![false; self.blocks.len()];
        // How often each block is entered by a jump from itself or from a later one.
        let mut returning = vec![0.0; self.blocks.len()];
        for &label in order {
            is_placed[label.index()] = true;
            for (target, frequency) in self[label].edges().filter(|(target, _)| is_placed[target.index()]) {
                returning[target.index()] += frequency;
            }
        }
        let mut is_top = vec![false; self.blocks.len()];
        for pair in order.windows(2) {
            let falling = self[pair[0]]
                .edges()
                .find(|&(target, _)| target == pair[1])
                .map_or(0.0, |(_, frequency)| frequency);
            is_top[pair[1].index()] =
                returning[pair[1].index()] >= ALIGNED_LOOP_TRIPS * falling.max(self[ENTRY].frequency);
        }
        is_top
    }
}

impl Block {
    /// The blocks that its exit names, each with how often it goes there.
    fn edges(&self) -> impl Iterator<Item = (Label, f32)> {
        let edges = match self.exit {
            Exit::Jump(target) => [Some((target, self.frequency)), None],
            Exit::Branch { taken, otherwise, .. } => [
                Some((taken, self.frequency * self.taken_share)),
                Some((otherwise, self.frequency * (1.0 - self.taken_share))),
            ],
            _ => [None, None],
        };
        edges.into_iter().flatten()
    }

    /// Whether all its code is one `ret`, which is shorter than a jump to it.
    fn is_lone_return(&self, frame: &Frame) -> bool {
        self.exit == Exit::Return && !self.has_code() && (!self.has_frame || frame.is_empty())
    }
}

struct Writer<'a> {
    items: Vec<Item>,
    frame: &'a Frame<'a>,
    /// For each block.
    is_lone_return: Vec<bool>,
    /// Whether the notes so far say that the caller's `rsp` is found as in the function's body.
    has_base: bool,
    /// Whether they say that the callee-saved registers are in the frame.
    has_saves: bool,
}

impl Writer<'_> {
    fn push(&mut self, inst: Inst) {
        self.items.push(Item::Inst(inst));
    }

    fn describe_frame(&mut self, has_frame: bool) {
        let frame = self.frame;
        if self.has_base != has_frame && !frame.is_empty() {
            self.items.push(note(if has_frame { frame.base_in_body() } else { frame.base_on_entry() }));
        }
        match (self.has_saves, has_frame) {
            (false, true) => self.items.extend(frame.saves().map(note)),
            (true, false) => self.items.extend(frame.restores().map(note)),
            _ => {}
        }
    }

    /// Goes to a block, unless it is the `next`.
    fn write_jump(&mut self, target: Label, next: Option<Label>) {
        if Some(target) != next {
            self.push(if self.is_lone_return[target.index()] {
                Inst::bare(Op::Return)
            } else {
                Inst::taking(Op::Jump, target)
            });
        }
    }

    fn write_branch(&mut self, cond: Condition, target: Label) {
        self.push(Inst::taking(Op::JumpIf(cond), target));
    }

    fn write_exit(&mut self, body: &Body, block: &Block, next: Option<Label>) {
        match block.exit {
            Exit::Jump(target) => self.write_jump(target, next),
            Exit::Branch { cond, taken, otherwise } if cond.takes_two_tests() => {
                let (if_equal, if_not) =
                    if cond == Condition::EqualAndOrdered { (taken, otherwise) } else { (otherwise, taken) };
                self.write_branch(Condition::NotEqual, if_not);
                self.write_two_ways(Condition::Parity, if_not, if_equal, false, next);
            }
            Exit::Branch { cond, taken, otherwise } => {
                self.write_two_ways(cond, taken, otherwise, block.taken_share >= 0.5, next)
            }
            Exit::Table { cond, index, table } => {
                if index.is_checked {
                    self.write_branch(cond.inverse(), body.jump_tables[table as usize].default);
                }
                self.write_table_jump(index, table);
            }
            Exit::Indirect(address) => self.push(Inst::taking(Op::Jump, address)),
            Exit::Return => self.leave(block, Inst::bare(Op::Return)),
            Exit::TailCall { callee, .. } => {
                self.leave(block, Inst::taking(Op::Jump, callee.map_or(Reg::R11.into(), Operand::Function)))
            }
            Exit::Unreachable => {}
        }
    }

    /// If neither side is next, the conditional branch takes the likelier.
    fn write_two_ways(
        &mut self,
        cond: Condition,
        taken: Label,
        otherwise: Label,
        is_likely: bool,
        next: Option<Label>,
    ) {
        if Some(taken) == next || (Some(otherwise) != next && !is_likely) {
            self.write_branch(cond.inverse(), otherwise);
            self.write_jump(taken, next);
        } else {
            self.write_branch(cond, taken);
            self.write_jump(otherwise, next);
        }
    }

    fn write_table_jump(&mut self, registers: TableIndex, table: u32) {
        let TableIndex { index, start, scratch, .. } = registers;
        let entry = Address::at(start, 0).indexed(index, 2);
        self.push(Inst::new(Op::Extend(Sign::Signed, Size::Long), Size::Quad, scratch, entry));
        self.push(Inst::new(Op::Add, Size::Quad, scratch, start));
        // The table is read-only and its index has been checked, so its targets need no mark.
        self.push(Inst::taking(
            Op::JumpThroughTable { table, is_untracked: self.frame.subtarget.marks_branch_targets },
            scratch,
        ));
    }

    fn leave(&mut self, block: &Block, last: Inst) {
        if block.has_frame {
            self.frame.write_epilogue(&mut self.items);
            self.has_base = false;
        }
        self.push(last);
    }
}
