//! What selection produces: ARM instructions on virtual registers, and pseudo-instructions that can be expanded
//! only once the registers and the frame are known.

use firth_irgraph::Declarations;

use super::dump::Dump;
use super::emit::FrameNote;
use super::inst::{Condition, Inst, Kind, Label, Reg, Sym};
use super::subtarget::Subtarget;
use super::template::Template;
pub(super) use crate::code::Area;
use crate::code::{Isa, Jump, MachineInst};
use crate::machine::RegisterSet;

/// The A32 instruction set, as shared code knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct A32;

pub(super) type Selected = crate::code::Selected<A32>;
/// An indirect tail call has its target in `ip`.
pub(super) type Exit = crate::code::Exit<A32>;

/// What selection asks of the frame.
#[derive(Clone, Debug, Default)]
pub(crate) struct FrameNeeds {
    /// It is set when selection ends, as is the place of the guard.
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

/// One instruction as the scheduler and the allocator count them.
#[derive(Clone, Debug)]
pub(crate) enum Code {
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
    /// A loop into which the allocator must put nothing. It branches to `LOOP_START` and `LOOP_END`.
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
pub(crate) struct BlockMove {
    pub(super) destination: Reg,
    pub(super) source: BlockSource,
    pub(super) words: u32,
    pub(super) temporaries: Vec<Reg>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum BlockSource {
    Address(Reg),
    /// What each word is filled with.
    Word(u32),
}

impl Isa for A32 {
    type Inst = Inst;
    type Condition = Condition;
    type TableIndex = Reg;
    type FrameNote = FrameNote;
    type Code = Code;
    type Subtarget = Subtarget;
    type FrameNeeds = FrameNeeds;

    const NAME: &str = "ARM";
    const REGISTER_NAMES: &[&str] = &[
        "r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "ip", "sp", "lr", "pc",
        "d0", "d1", "d2", "d3", "d4", "d5", "d6", "d7", "d8", "d9", "d10", "d11", "d12", "d13", "d14", "d15",
        "s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "s12", "s13", "s14", "s15",
        "s16", "s17", "s18", "s19", "s20", "s21", "s22", "s23", "s24", "s25", "s26", "s27", "s28", "s29",
        "s30", "s31",
    ];
    const COMMENT: &str = "@";

    fn exit(exit: Exit) -> Code {
        Code::Exit(exit)
    }

    fn as_exit(code: &Code) -> Option<&Exit> {
        if let Code::Exit(exit) = code { Some(exit) } else { None }
    }

    fn is_reload(code: &Code) -> bool {
        matches!(code, Code::Framed(inst, _) if inst.reads_memory())
    }

    fn describe(code: &Code, selected: &Selected, declarations: &Declarations) -> String {
        Dump { selected, declarations }.code(code)
    }
}

impl MachineInst for Inst {
    fn reads_flags(&self) -> bool {
        self.reads_flags()
    }

    fn sets_flags(&self) -> bool {
        self.sets_flags()
    }

    fn is_call(&self) -> bool {
        self.is_call()
    }

    fn callee(&self) -> Option<Sym> {
        if let Kind::Call { callee } = self.kind { Some(callee) } else { None }
    }

    fn is_trap(&self) -> bool {
        matches!(self.kind, Kind::Undefined { .. })
    }

    fn falls_through(&self) -> bool {
        self.falls_through()
    }

    fn jump(&self) -> Option<Jump> {
        match self.kind {
            Kind::Branch { target } => Some(Jump::To(target)),
            Kind::JumpTable { table, .. } => {
                Some(Jump::Table { table, has_default: self.cond != Condition::Al })
            }
            Kind::BranchReg { .. } => Some(Jump::Indirect),
            _ => None,
        }
    }

    fn target_mut(&mut self) -> Option<&mut Label> {
        if let Kind::Branch { target } = &mut self.kind { Some(target) } else { None }
    }
}
