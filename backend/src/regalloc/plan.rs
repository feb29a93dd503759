//! What a spiller decides: which values are in registers at each point.

use firth_analysis::BlockId;

use crate::machine::{Liveness, MachineFunction, NextUses, Value};

/// Decides which values are in registers at each point, but not in which.
///
/// A plan must have every use in a register, and never more values than registers. Around an instruction that
/// has [`reserved`](crate::machine::Instruction::reserved) registers, the others must hold its free operands and
/// the values that stay in registers across it. Stores, and reloads on edges, follow from the plan.
///
/// This one only looks on. The manual's page on the back end names two that make plans of their own.
///
/// ```
/// use std::sync::{Arc, Mutex};
///
/// use firth_backend::machine::{Liveness, MachineFunction, NextUses};
/// use firth_backend::{FurthestUse, Options, SpillPlan, Spiller, compile};
/// use firth_irgraph::{Builder, Program, Signature};
///
/// /// Notes the highest register pressure in each block.
/// #[derive(Default)]
/// struct Gauge(Mutex<Vec<usize>>);
///
/// impl Spiller for Gauge {
///     fn plan(&self, function: &MachineFunction, liveness: &Liveness, next_uses: &NextUses) -> SpillPlan {
///         for block in function.flow().blocks() {
///             let pressures = function.registers().classes().map(|class| next_uses.pressure(block, class));
///             self.0.lock().unwrap().extend(pressures.max());
///         }
///         FurthestUse::default().plan(function, liveness, next_uses)
///     }
/// }
///
/// let mut program = Program::default();
/// let int = program.types().int(32);
/// let function = program.add_function("square", Signature::new([int], Some(int)));
/// let mut b = Builder::new(&program, function);
/// let x = b.parameter(0);
/// let product = b.mul(x, x);
/// b.ret(Some(product));
/// program.set_graph(b.finish());
///
/// let (mut options, gauge) = (Options::default(), Arc::new(Gauge::default()));
/// options.spiller = gauge.clone();
/// compile(program, &options, &Default::default())?;
/// assert_eq!(*gauge.0.lock().unwrap(), [1]);
/// # Ok::<(), firth_backend::Error>(())
/// ```
pub trait Spiller: Send + Sync {
    /// The plan for one function.
    fn plan(&self, function: &MachineFunction, liveness: &Liveness, next_uses: &NextUses) -> SpillPlan;

    /// The most values, parameters apart, that this spiller wants to be told of at the top of a block. A limit keeps
    /// time and memory linear where thousands are live through thousands of blocks. By default there is none.
    ///
    /// A value that does not fit is left out of every block's live set. It is stored at its definition, and the plan
    /// must reload it in each other block that uses it.
    fn live_set_limit(&self) -> Option<usize> {
        None
    }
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
    /// For each block.
    starts: Vec<Boundary>,
}

/// Where one block's entries and transfers end, and the next one's begin.
#[derive(Clone, Copy, Debug)]
struct Boundary {
    entries: usize,
    transfers: usize,
}

/// A guess at the values in registers at the top of a block, for reserving memory.
pub(super) const TYPICAL_ENTRY_SIZE: usize = 6;

impl SpillPlan {
    pub(super) fn for_blocks(count: usize) -> Self {
        let entries = Vec::with_capacity(TYPICAL_ENTRY_SIZE * count);
        Self { entries, transfers: Vec::with_capacity(count), starts: Vec::with_capacity(count) }
    }

    /// Begins the next of the function's [blocks](crate::machine::Flow::blocks), with these live-in values and
    /// parameters in registers. A block with one predecessor must have exactly those of its live-in values that are in
    /// registers at the end of that.
    pub fn begin_block(&mut self, entry: impl IntoIterator<Item = Value>) {
        self.starts.push(self.end());
        self.entries.extend(entry);
    }

    /// Adds a transfer at the instruction with this position in the current block. Positions must not decrease.
    pub fn push(&mut self, position: usize, transfer: Transfer) {
        self.transfers.push((position as u32, transfer));
    }

    fn end(&self) -> Boundary {
        Boundary { entries: self.entries.len(), transfers: self.transfers.len() }
    }

    fn end_of(&self, block: BlockId) -> Boundary {
        self.starts.get(block.index() + 1).copied().unwrap_or(self.end())
    }

    /// The values in registers at the top of a block. Panics if it has not been begun.
    pub fn entry(&self, block: BlockId) -> &[Value] {
        &self.entries[self.starts[block.index()].entries..self.end_of(block).entries]
    }

    /// A block's transfers, each with the position of its instruction. Panics if it has not been begun.
    pub fn transfers(&self, block: BlockId) -> &[(u32, Transfer)] {
        &self.transfers[self.starts[block.index()].transfers..self.end_of(block).transfers]
    }
}
