//! If-conversion to conditional instructions.
//!
//! Almost any A32 instruction can have a condition, so a branch round a few of them is needless:
//!
//! ```text
//!     cmp r0, #0            cmp   r0, #0            cmp r0, #1            cmp   r0, #1
//!     beq join       =>     ldrne r1, [r0]          beq far        =>     cmpne r0, #7
//!     ldr r1, [r0]                                  cmp r0, #7            beq   far
//! join:                                             beq far
//! ```
//!
//! An instruction whose condition fails still takes its turn. So each rewrite weighs the instructions that it would
//! waste, by the blocks' frequencies, against the branches that it saves.

use smallvec::{SmallVec, smallvec};

use super::{Block, Body};
use crate::arm32::code::Exit;
use crate::arm32::emit::Item;
use crate::arm32::inst::{CompareOp, Condition, Inst, Kind, Label, Operand2, compare};
use crate::finish::are_at_most;

/// The most instructions in a block that is made conditional.
const LONGEST_ARM: usize = 8;

/// Conditional instructions may cost this many more executed instructions than the branch that they replace,
/// since they are shorter and cannot be mispredicted.
const PREDICATION_SLACK: f32 = 0.5;

/// The same for a second test that is made conditional on the first.
const CHAINING_SLACK: f32 = 0.2;

/// A block that a branch enters, and the condition under which it does.
#[derive(Clone, Copy)]
pub(super) struct Arm {
    pub(super) block: Label,
    pub(super) cond: Condition,
}

/// The arms of a branch that can be made conditional, and the block where its two sides meet.
struct Conversion {
    arms: SmallVec<[Arm; 2]>,
    join: Label,
}

/// The comparison and the exit of a block, written so that they can follow another block's test.
struct ChainedTest {
    comparison: Kind,
    exit: Exit,
}

fn can_be_conditional(items: &[Item]) -> bool {
    are_at_most(items, LONGEST_ARM)
        && items.iter().all(|item| match item {
            Item::Inst(inst) => inst.is_predicable() && !inst.sets_flags() && !inst.reads_flags(),
            other => other.is_origin(),
        })
}

impl Block {
    /// Where its last item is, origins aside.
    fn last_position(&self) -> Option<usize> {
        self.items.iter().rposition(|item| !item.is_origin())
    }

    /// This block's test, written so that it also goes to `far` if it is skipped with flags that meet `skipped`.
    fn chained_test(&self, skipped: Condition, far: Label) -> Option<ChainedTest> {
        let Exit::Branch { cond, taken, otherwise } = self.exit else { return None };
        let (mut to_far, otherwise) = match far {
            _ if far == taken => (cond, otherwise),
            _ if far == otherwise => (cond.inverse(), taken),
            _ => return None,
        };
        let last = self.last_position()?;
        let Item::Inst(Inst { cond: Condition::Al, kind: mut comparison }) = self.items[last] else {
            return None;
        };
        let Kind::Compare { op, rn, operand } = comparison else { return None };
        if !skipped.implies(to_far) {
            // With its operands exchanged, the comparison needs another condition, which may do.
            let (CompareOp::Cmp, Operand2::Reg(rm)) = (op, operand) else { return None };
            comparison = compare(rm, Operand2::Reg(rn));
            to_far = to_far.swapped().filter(|&swapped| skipped.implies(swapped))?;
        }
        let exit = Exit::Branch { cond: to_far, taken: far, otherwise };
        can_be_conditional(&self.items[..last]).then_some(ChainedTest { comparison, exit })
    }
}

impl Body {
    /// Replaces branches round short blocks by conditional execution, and appends blocks to their only predecessor.
    pub(super) fn convert_ifs(&mut self) {
        for label in self.labels() {
            // Each rewrite gives the block another exit, which may allow the next.
            while self[label].entries > 0 {
                if !(self.try_predicate_arms(label)
                    || self.try_append_successor(label)
                    || self.try_chain_tests(label))
                {
                    break;
                }
            }
        }
    }

    /// The share of the runs of a block that go on to this successor, which has no other predecessor.
    fn share(&self, successor: Label, of: Label) -> f32 {
        (self[successor].frequency / self[of].frequency).min(1.0)
    }

    /// Moves an arm's instructions to the end of the block that branches to it. The arm is then dead.
    pub(super) fn absorb_arm(&mut self, label: Label, arm: Arm) {
        let mut items = std::mem::take(&mut self[arm.block].items);
        for item in &mut items {
            if let Item::Inst(inst) = item {
                inst.cond = arm.cond;
            }
        }
        self[label].items.append(&mut items);
        self[arm.block].entries = 0;
    }

    /// The block that this one jumps to, if it has one predecessor and can be made conditional.
    pub(super) fn join_after(&self, label: Label) -> Option<Label> {
        let block = &self[label];
        let Exit::Jump(join) = block.exit else { return None };
        (block.entries == 1 && can_be_conditional(&block.items)).then_some(join)
    }

    /// Recognises a triangle or a diamond below the block.
    fn conversion(&self, label: Label) -> Option<Conversion> {
        let Exit::Branch { cond, taken, otherwise } = self[label].exit else { return None };
        let if_taken = Arm { block: taken, cond };
        let if_not = Arm { block: otherwise, cond: cond.inverse() };
        let (arms, join) = match (self.join_after(taken), self.join_after(otherwise)) {
            _ if taken == otherwise => (smallvec![], taken),
            (Some(join), _) if join == otherwise => (smallvec![if_taken], join),
            (_, Some(join)) if join == taken => (smallvec![if_not], join),
            (Some(join), Some(other_join)) if join == other_join => (smallvec![if_taken, if_not], join),
            _ => return None,
        };
        Some(Conversion { arms, join })
    }

    fn try_predicate_arms(&mut self, label: Label) -> bool {
        let Some(Conversion { arms, join }) = self.conversion(label) else { return false };
        let wasted: f32 = arms
            .iter()
            .map(|arm| self[arm.block].length() as f32 * (1.0 - self.share(arm.block, label)))
            .sum();
        // The branch goes. In a diamond, so does the jump from the rarer arm over the other.
        let mut saved = 1.0;
        if let [first, second] = arms[..] {
            saved += self.share(first.block, label).min(self.share(second.block, label));
        }
        if wasted > saved + PREDICATION_SLACK {
            return false;
        }
        for arm in arms {
            self.absorb_arm(label, arm);
        }
        self[join].entries -= 1;
        self[label].exit = Exit::Jump(join);
        true
    }

    /// Joins two tests that branch to the same far block. If the second comparison is skipped, the flags of the first
    /// must send the second branch the same way.
    fn try_chain_tests(&mut self, label: Label) -> bool {
        let Exit::Branch { cond, taken, otherwise } = self[label].exit else { return false };
        let sides = [
            (taken, Arm { block: otherwise, cond: cond.inverse() }),
            (otherwise, Arm { block: taken, cond }),
        ];
        for (far, second) in sides {
            if second.block == label || self[second.block].entries != 1 {
                continue;
            }
            let Some(test) = self[second.block].chained_test(second.cond.inverse(), far) else { continue };
            // The first branch goes whenever the second block runs, and that block is wasted whenever it would not.
            let share = self.share(second.block, label);
            let wasted = (1.0 - share) * self[second.block].length() as f32;
            if wasted > share + CHAINING_SLACK {
                return false;
            }
            let last = self[second.block].last_position().expect("the block ends with its comparison");
            self[second.block].items[last] = Item::Inst(test.comparison.into());
            self.absorb_arm(label, second);
            self[far].entries -= 1;
            self[label].exit = test.exit;
            self[label].taken_share = 1.0 - share / 2.0;
            return true;
        }
        false
    }
}
