//! Register allocation on SSA form: spill, assign, then resolve the copies.

mod assign;
mod belady;
mod checker;
mod entry;
mod frameless;
mod parallel_copy;
mod plan;
mod resolve;
mod slots;
mod state;
mod wishes;

pub use self::belady::FurthestUse;
pub(crate) use self::checker::check;
pub use self::plan::{SpillPlan, Spiller, Transfer};
pub(crate) use self::slots::Slot;
use crate::machine::{Class, Instruction, Liveness, MachineFunction, NextUses, Register, RegisterSet, Value};
use crate::per_block::PerBlock;

/// Where a value can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Register(Register),
    Slot(Slot),
}

/// Where a copy gets its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Place(Place),
    Constant(Value),
}

/// One thing that allocated code does.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    Run(Instruction),
    /// At least one side is a register.
    Copy {
        class: Class,
        /// The value that arrives. A register that is only borrowed for another copy has none.
        value: Option<Value>,
        from: Source,
        to: Place,
    },
}

/// A function's code with every value in a register or a stack slot.
#[derive(Debug)]
pub(crate) struct Allocation {
    pub(crate) blocks: PerBlock<Step>,
    /// Parallel to the function's operands.
    registers: Vec<Register>,
    /// The class of each slot.
    pub(crate) slots: Vec<Class>,
    /// Every register that is written.
    pub(crate) used: RegisterSet,
}

impl Allocation {
    /// Gives registers to the values that the plan wants in them.
    pub(crate) fn new(
        function: &MachineFunction,
        liveness: &Liveness,
        next_uses: &NextUses,
        plan: &SpillPlan,
    ) -> Self {
        resolve::resolve(function, liveness, assign::assign(function, next_uses, plan))
    }

    /// The register of each of an instruction's operands.
    pub(crate) fn registers(&self, instruction: &Instruction) -> &[Register] {
        &self.registers[instruction.operand_range()]
    }
}
