//! What selection produces: ARM instructions on virtual registers, and a few things that become instructions
//! only once registers and the frame are known.

use super::emit::{Handlers, JumpTable, Origin};
use super::inst::{Condition, Inst, Label, Reg, Sym};
use super::select::Template;
use crate::listing::Provenance;
use crate::machine::{MachineFunction, Value};

/// A function after selection.
pub(crate) struct Selected {
    pub(crate) machine: MachineFunction,
    /// What each machine instruction and each recipe for a constant stands for.
    pub(super) codes: Vec<(Code, Origin)>,
    pub(super) needs: FrameNeeds,
    /// Their pads are block numbers.
    pub(super) handlers: Handlers,
    /// Their labels are block numbers.
    pub(super) jump_tables: Vec<JumpTable>,
    /// The block that each of the function's symbolic labels names.
    pub(super) symbol_labels: Vec<(u32, Label)>,
    /// It is there if a listing is wanted.
    pub(super) provenance: Option<Provenance>,
}

/// What selection asks of the frame.
#[derive(Clone, Debug, Default)]
pub(super) struct FrameNeeds {
    pub(super) locals_size: u64,
    pub(super) outgoing_size: u32,
    /// So many bytes of argument registers, up to r3, must be stored just below the stack arguments.
    pub(super) home_size: u32,
    pub(super) has_calls: bool,
    /// A tail call has its target in `ip`, which the epilogue must leave alone.
    pub(super) leaves_through_ip: bool,
    pub(super) moves_stack: bool,
    pub(super) reads_return_address: bool,
}

/// A part of the frame. Offsets count from its bottom.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Area {
    /// The arguments of calls, at `sp`.
    Outgoing,
    /// What lies above them: the last dynamic allocation, or else the spill slots.
    Dynamic,
    Spills,
    Locals,
    /// The saved `lr`.
    ReturnAddress,
    /// The caller's outgoing arguments.
    Incoming,
}

#[derive(Clone, Debug)]
pub(super) enum Code {
    Plain(Inst),
    /// Two instructions with opposite conditions and the same result.
    Either(Inst, Inst),
    /// A load, a store or an `add` of an immediate, whose base `sp` stands for the bottom of this area.
    Framed(Inst, Area),
    /// The call of the handlers' site at this position.
    Invoke(Inst, u32),
    /// Any 32-bit constant.
    Word(Reg, u32),
    /// Moves `sp` so that [`Area::Dynamic`] begins at this address.
    SetStack(Reg),
    /// A loop. Label 0 is its first instruction, and label 1 follows its last.
    Retry(Vec<Inst>),
    Assembly(Template),
    /// No instruction: a place where fixed registers get their values from outside.
    Nothing,
    Exit(Exit),
}

/// How a block ends. Labels are block numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    Jump(Label),
    Branch {
        cond: Condition,
        taken: Label,
        otherwise: Label,
    },
    Table {
        cond: Condition,
        index: Reg,
        table: u32,
    },
    Indirect(Reg),
    Return,
    /// Gives up the frame and jumps to this function, or else to the address in `ip`.
    TailCall(Option<Sym>),
    /// Control never gets here.
    Stop,
}

impl Exit {
    /// The blocks that it names. Those of a table are not among them.
    pub(super) fn targets_mut(&mut self) -> impl Iterator<Item = &mut Label> {
        let targets = match self {
            Self::Jump(target) => [Some(target), None],
            Self::Branch { taken, otherwise, .. } => [Some(taken), Some(otherwise)],
            _ => [None, None],
        };
        targets.into_iter().flatten()
    }
}

impl From<Value> for Reg {
    fn from(value: Value) -> Self {
        Self::virt(value.0)
    }
}

pub(super) fn value_of(reg: Reg) -> Value {
    Value(reg.virtual_index().expect("the register is virtual"))
}
