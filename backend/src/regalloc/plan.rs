//! What a spiller decides: which values are in registers at each point.

use std::ops::Range;

use firth_analysis::BlockId;

use crate::machine::{Liveness, MachineFunction, NextUses, Value};

/// Decides which values are in registers at each point, but not in which.
///
/// A plan must have every use in a register, and never more values than registers. Around an instruction that
/// has [`reserved`](crate::machine::Instruction::reserved) registers, the others must hold its free operands and
/// the values that stay in registers across it. Stores, and reloads on edges, follow from the plan.
pub trait Spiller: Send + Sync {
    /// The plan for one function.
    fn plan(&self, function: &MachineFunction, liveness: &Liveness, next_uses: &NextUses) -> SpillPlan;
}

/// A value entering or leaving the registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transfer {
    /// The value gets a register before the instruction.
    Reload(Value),
    /// The value gives up its register: before the instruction or, if that uses it, as it does so.
    Evict(Value),
}

/// Which values are in registers at each point of a function. Definitions enter them, and last uses leave them.
#[derive(Clone, Debug, Default)]
pub struct SpillPlan {
    entries: Vec<Value>,
    transfers: Vec<(u32, Transfer)>,
    /// Where each block's entries and transfers begin.
    starts: Vec<(usize, usize)>,
}

impl SpillPlan {
    /// Begins the next block, with these live-in values and parameters in registers. A block with one
    /// predecessor must have exactly those of its live-in values that are in registers at the end of that.
    pub fn begin_block(&mut self, entry: impl IntoIterator<Item = Value>) {
        self.starts.push((self.entries.len(), self.transfers.len()));
        self.entries.extend(entry);
    }

    /// Adds a transfer at the instruction with this position in the current block. Positions must not decrease.
    pub fn push(&mut self, position: usize, transfer: Transfer) {
        self.transfers.push((position as u32, transfer));
    }

    fn ranges(&self, block: BlockId) -> (Range<usize>, Range<usize>) {
        let start = self.starts[block.index()];
        let end =
            self.starts.get(block.index() + 1).copied().unwrap_or((self.entries.len(), self.transfers.len()));
        (start.0..end.0, start.1..end.1)
    }

    /// The values in registers at the top of a block.
    pub fn entry(&self, block: BlockId) -> &[Value] {
        &self.entries[self.ranges(block).0]
    }

    /// A block's transfers, each with the position of its instruction.
    pub fn transfers(&self, block: BlockId) -> &[(u32, Transfer)] {
        &self.transfers[self.ranges(block).1]
    }
}
