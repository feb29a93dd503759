//! What selection produces: ARM instructions on virtual registers, and pseudo-instructions that can be expanded
//! only once the registers and the frame are known.
//!
//! The scheduler and the allocator work on [`Selected::machine`], which has only operands and effects. Each of its
//! instructions refers by position to a [`Code`], which says what it is on ARM.

use firth_irgraph::CustomOp;

use super::emit::{Handlers, JumpTable, Origin};
use super::inst::{Condition, Inst, Label, Reg, Sym};
use super::subtarget::Subtarget;
use super::template::Template;
use crate::listing::Provenance;
use crate::machine::{MachineFunction, RegisterSet, Value};

/// A function after selection.
pub(crate) struct Selected {
    pub(crate) machine: MachineFunction,
    /// What each machine instruction and each recipe for a constant stands for.
    pub(super) codes: Vec<(Code, Origin)>,
    pub(super) subtarget: Subtarget,
    pub(super) needs: FrameNeeds,
    /// Their pads are block numbers.
    pub(super) handlers: Handlers,
    /// Their labels are block numbers.
    pub(super) jump_tables: Vec<JumpTable>,
    /// The users' operations that instructions refer to by position.
    pub(super) operations: Vec<CustomOp>,
    /// The block that each of the function's symbolic labels names.
    pub(super) symbol_labels: Vec<(u32, Label)>,
    /// It is there if a listing is wanted.
    pub(super) provenance: Option<Provenance>,
}

/// What selection asks of the frame.
#[derive(Clone, Debug, Default)]
pub(super) struct FrameNeeds {
    pub(super) locals_size: u64,
    /// The most bytes that one call passes on the stack.
    pub(super) outgoing_size: u32,
    /// So many bytes of argument registers, up to r3, must be stored just below the stack arguments.
    pub(super) home_size: u32,
    /// The offset among the locals of the stack protector's guard.
    pub(super) guard: Option<i32>,
    /// It makes calls other than tail calls.
    pub(super) has_calls: bool,
    /// Inline assembly needs the stack to be aligned as for a call.
    pub(super) aligns_stack: bool,
    /// A tail call has its target in `ip`, which the epilogue must leave alone.
    pub(super) tail_calls_through_ip: bool,
    /// It moves `sp` at run time, so the rest of the frame is reached from the frame pointer.
    pub(super) moves_stack: bool,
    /// The frame pointer must point to a frame record: the caller's frame pointer, and the return address above it.
    pub(super) has_frame_record: bool,
    /// The frame pointer holds other values between calls, so it must be set again before each.
    pub(super) lends_frame_pointer: bool,
    /// The frame must exist on every path, so it is not shrink-wrapped.
    pub(super) is_always_built: bool,
    /// `lr` must be saved, because the code reads it from the frame or borrows the register.
    pub(super) saves_lr: bool,
    /// Callee-saved registers that must not even be pushed and popped as padding.
    pub(super) untouchable: RegisterSet,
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
    /// The saved frame pointer, in a function that has a frame record.
    FrameRecord,
    /// The saved `lr`.
    ReturnAddress,
    /// The caller's outgoing arguments.
    Incoming,
}

/// One instruction as the scheduler and the allocator count them.
#[derive(Clone, Debug)]
pub(super) enum Code {
    Plain(Inst),
    /// Two instructions with opposite conditions and the same result.
    Either(Inst, Inst),
    /// A load, a store or an `add` of an immediate, whose base `sp` stands for the bottom of this area. It is what
    /// LLVM calls a frame index.
    Framed(Inst, Area),
    /// The call of the handlers' site at this position.
    Invoke(Inst, u32),
    /// A call that tail merging must keep apart from all others.
    UnmergeableCall(Inst),
    /// Any 32-bit constant.
    Word(Reg, u32),
    /// Moves `sp` so that [`Area::Dynamic`] begins at this address.
    SetStack(Reg),
    /// A loop into which the allocator must put nothing. It branches to [`LOOP_START`] and [`LOOP_END`].
    Loop(Vec<Inst>),
    BlockMove(Box<BlockMove>),
    Assembly(Template),
    /// No instruction: a place where fixed registers get their values from outside, or where values must exist.
    Nothing,
    Exit(Exit),
}

impl Code {
    /// Whether it is a call that returns to this function.
    pub(super) fn is_call(&self) -> bool {
        match self {
            Self::Plain(inst) => inst.is_call(),
            Self::Invoke(..) | Self::UnmergeableCall(_) => true,
            _ => false,
        }
    }
}

/// A copy or a fill of whole words by `ldm` and `stm`. If there are more words than temporaries, it steps its addresses.
#[derive(Clone, Debug)]
pub(super) struct BlockMove {
    pub(super) destination: Reg,
    pub(super) source: BlockSource,
    pub(super) words: u32,
    pub(super) temporaries: Vec<Reg>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum BlockSource {
    Address(Reg),
    /// What each word is filled with.
    Word(u32),
}

/// The first instruction of a [`Code::Loop`].
pub(super) const LOOP_START: Label = Label(0);
/// What follows the last instruction of a [`Code::Loop`].
pub(super) const LOOP_END: Label = Label(1);

/// How a block ends. Labels are block numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    Jump(Label),
    Branch {
        cond: Condition,
        taken: Label,
        otherwise: Label,
    },
    /// Goes through the jump table at this position, or to its default if the condition fails.
    Table {
        cond: Condition,
        index: Reg,
        table: u32,
    },
    Indirect(Reg),
    Return,
    /// Gives up the frame and jumps to another function.
    TailCall {
        /// Without one, the address is in `ip`.
        callee: Option<Sym>,
        /// So many bytes of arguments must first move from [`Area::Outgoing`] to [`Area::Incoming`].
        stack_size: u32,
    },
    /// Control never gets here.
    Unreachable,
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

/// The allocator's name for a virtual register.
pub(super) fn value_of(reg: Reg) -> Value {
    Value(reg.virtual_index().expect("the register is virtual"))
}
