//! Register allocation on SSA form: spill, assign, then resolve.
//!
//! # The idea
//!
//! In SSA form, the values that are live at a definition were all defined earlier on the way down the dominator
//! tree. So if no more values are ever live at once than there are registers, a single walk from the top can give
//! each value a free register, and never has to go back (Hack, Grund and Goos 2006). There is no interference graph,
//! and nothing iterates. The work falls into three steps, none of which undoes what an earlier one has decided:
//!
//! | Step | Decides | Where |
//! |---|---|---|
//! | Spilling | *Which* values are in registers at each point, so that the pressure never exceeds their number | [`belady`] makes a [`SpillPlan`] |
//! | Assignment | *Which register* each of those has, such that few copies are needed | [`assign`], guided by [`preferences`] |
//! | Resolution | Where spilled values are stored, their stack slots, and the copies on edges | [`resolve`], with [`slots`] and [`parallel_copy`] |
//!
//! [`checker`] verifies the result without trusting any of them. A user may replace the spiller, the choice of registers
//! ([`assigner`]) and the choice of copies to remove ([`coalescer`]).
//!
//! # An example
//!
//! Take a machine on which a call takes its argument and leaves its result in `A`, and overwrites the caller-saved
//! registers `A` and `B`. Only `C` is callee-saved.
//!
//! ```text
//! selected                 spilled                    assigned           resolved
//!
//! x = parameter [A]        x = parameter              A = parameter      A = parameter
//! y = load x               y = load x                 C = load A         C = load A
//! z = load x + 4           z = load x + 4             B = load A + 4     B = load A + 4
//!                                                                        slot = B
//! r = call f(x) [A]        r = call f(x); evict z     A = call f(A)      A = call f(A)
//! s = r + y                s = r + y                  A = A + C          A = A + C
//! t = s + z                reload z; t = s + z        reload B           B = slot
//!                                                     A = A + B          A = A + B
//! return t [A]             return t                   return A           return A
//! ```
//!
//! Both `y` and `z` live across the call, and only one register survives it, so the spiller evicts `z`, whose next
//! use is further off. The assigner has looked ahead: it knows at the definition of `y` that a call is to come, and
//! takes the callee-saved `C` at once. It also knows that `t` must end up in `A`. Neither then needs a copy.
//!
//! # What differs from the textbook
//!
//! - **A reload does not rename its value.** A value may be in one register, then in its slot, then in another
//!   register. The assigner tracks its place block by block, and resolution mends each edge on which the two ends
//!   disagree. So spilling needs no repair of SSA form. The same copies implement block parameters, which are the phis.
//! - **Coalescing is by preference.** Live ranges are never merged. Values that a copy would join merely prefer the
//!   same register, and a copy from a register to itself is left out.
//! - **Constants are rematerialised.** They have a recipe in place of a defining instruction, are never stored, and
//!   are "reloaded" by following the recipe.
//! - **No register is reserved** for the allocator's own use.
//!
//! # What the input must satisfy
//!
//! No edge is critical, so each edge into a join has a block of its own for copies. Blocks are numbered in reverse
//! postorder, so all the predecessors of a block come before it, but for back edges. Every value takes one register
//! of one class, and no two registers overlap. All that the allocator knows of the target's registers is in its
//! [`RegisterFile`](crate::machine::RegisterFile).

mod assign;
mod assigner;
mod belady;
mod checker;
mod coalescer;
mod parallel_copy;
mod plan;
mod preferences;
mod resolve;
mod slots;
mod sparse_set;
mod state;

pub(crate) use self::assign::{GREATEST_FRAMED_SHARE, MOST_SHARED};
pub use self::assigner::{Assigner, Choose, RegisterRequest};
pub use self::belady::FurthestUse;
pub(crate) use self::checker::check;
use self::coalescer::Coalesced;
pub use self::coalescer::{Affinity, Coalescer, Groups};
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
    /// It is rematerialised.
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
    /// Gives registers to the values that the plan wants in them. It fails only if a user's assigner is wrong.
    pub(crate) fn new(
        function: &MachineFunction,
        liveness: &Liveness,
        next_uses: &NextUses,
        plan: &SpillPlan,
        groups: Option<&Groups>,
        assigner: Option<&dyn Assigner>,
    ) -> Result<Self, String> {
        let choose = assigner.map(|assigner| assigner.begin(function, liveness, plan));
        let assignment = assign::assign(function, next_uses, plan, groups.map(Coalesced::new), choose)?;
        Ok(resolve::resolve(function, liveness, assignment))
    }

    /// The register of each of an instruction's operands.
    pub(crate) fn registers(&self, instruction: &Instruction) -> &[Register] {
        &self.registers[instruction.operand_range()]
    }
}
