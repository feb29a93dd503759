//! A function's finished code: what emission starts from.

use firth_irgraph::{CustomOp, Entity, Location, Name};

use super::Handlers;
use crate::arm32::inst::{Inst, Label, Reg, RegList};
use crate::listing::Purpose;

/// A function's instructions in their final order, with physical registers.
#[derive(Clone, Debug)]
pub(crate) struct FunctionCode {
    pub(crate) function: Entity,
    pub(crate) items: Vec<Item>,
    /// The tables that [`Kind::JumpTable`](crate::arm32::inst::Kind::JumpTable) refers to by position.
    pub(crate) jump_tables: Vec<JumpTable>,
    /// The users' operations that instructions refer to by position.
    pub(crate) operations: Vec<CustomOp>,
    pub(crate) handlers: Handlers,
}

/// Where a switch goes.
#[derive(Clone, Debug)]
pub(crate) struct JumpTable {
    /// Where it goes if the instruction's condition fails. Without a condition, any label will do.
    pub(crate) default: Label,
    pub(crate) targets: Vec<Label>,
}

impl JumpTable {
    /// The targets, and then the default.
    pub(crate) fn labels(&self) -> impl Iterator<Item = Label> {
        self.targets.iter().copied().chain([self.default])
    }
}

/// An instruction, or a fact about a place between instructions.
#[derive(Clone, Debug)]
pub(crate) enum Item {
    Inst(Inst),
    Label(Label),
    /// Defines this function's [`Symbol::Label`](firth_irgraph::Symbol::Label) with this number. One that is
    /// never defined stands for the function's start.
    SymbolLabel(u32),
    /// Where the instructions that follow come from. It must make no difference to the code.
    Origin(Origin),
    /// Inline assembly, with its operands filled in.
    Assembly(Name),
    Frame(FrameNote),
}

impl Item {
    #[inline]
    pub(crate) fn is_origin(&self) -> bool {
        matches!(self, Self::Origin(_))
    }
}

/// Where an instruction comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Origin {
    pub(crate) location: Option<Location>,
    /// The number of the node that it was selected for, or whose value it moves, if a listing is wanted.
    pub(crate) node: Option<u32>,
    /// What it does for that node, if a listing is wanted.
    pub(crate) purpose: Purpose,
}

/// What the prologue's instruction before this note did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FrameNote {
    /// Pushed these registers.
    SaveCore(RegList),
    /// Pushed so many D registers, from `d<first>`.
    SaveFloat { first: u8, count: u8 },
    /// Lowered `sp` by so many bytes, a multiple of 4.
    Allocate(u32),
    /// Set the register to `sp + offset`. From here on `sp` may move without a note, unless more is saved.
    SetFramePointer { reg: Reg, offset: u32 },
}
