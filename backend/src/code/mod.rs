//! The forms of a function's code that all targets share, each generic over an instruction set.
//!
//! A target says through [`Isa`] what its instructions are. Everything round them is the same for all: registers, the
//! parts of the frame, the ways in which a block ends, a function [after selection](Selected), and one
//! [in its final order](FunctionCode).

mod area;
mod dump;
mod exit;
mod finished;
mod lister;
mod register;
mod selected;

use std::fmt::Debug;
use std::hash::Hash;

use firth_irgraph::Declarations;

pub(crate) use self::area::Area;
pub(crate) use self::exit::{Exit, JumpTable};
pub(crate) use self::finished::{FunctionCode, Item, Origin};
pub(crate) use self::lister::listing;
pub(crate) use self::register::Reg;
pub(crate) use self::selected::Selected;
use crate::object::{Label, Sym};

/// The types of one instruction set, and the little that shared code must know of them.
pub(crate) trait Isa: Copy + Debug + Ord + Hash + 'static {
    /// A real instruction.
    type Inst: MachineInst;
    /// What a conditional branch tests.
    type Condition: Copy + Debug + Eq + Hash;
    /// The registers that a jump through a table reads.
    type TableIndex: Copy + Debug + Eq + Hash;
    /// What unwinding must know of an instruction that builds the frame.
    type FrameNote: Copy + Debug;
    /// One instruction as the scheduler and the allocator count them: a real one, or a pseudo-instruction.
    type Code: Clone + Debug;
    /// The processor and the conventions that one function is compiled for.
    type Subtarget: Copy;
    /// What selection asks of the frame.
    type FrameNeeds: Default;

    /// What messages call the target.
    const NAME: &str;
    /// The name of each physical register.
    const REGISTER_NAMES: &[&str];
    /// What begins a comment in assembly.
    const COMMENT: &str;

    /// The code that ends a block in this way.
    fn exit(exit: Exit<Self>) -> Self::Code;

    /// How the code ends its block, if it does.
    fn as_exit(code: &Self::Code) -> Option<&Exit<Self>>;

    /// Whether the code only loads a value from the frame.
    fn is_reload(code: &Self::Code) -> bool;

    /// The code as a line of a dump.
    fn describe(code: &Self::Code, selected: &Selected<Self>, declarations: &Declarations) -> String;
}

/// What shared code asks of a real instruction.
pub(crate) trait MachineInst: Copy + Debug + Eq + Hash {
    fn reads_flags(&self) -> bool;

    fn sets_flags(&self) -> bool;

    /// Whether it is a call that returns to this function.
    fn is_call(&self) -> bool;

    /// What it calls, if it is a direct call and the target cares to tell. That only shortens exception tables.
    fn callee(&self) -> Option<Sym> {
        None
    }

    /// Whether it stops the program, and so should keep an address of its own.
    fn is_trap(&self) -> bool {
        false
    }

    /// Whether control may go on to the next instruction.
    fn falls_through(&self) -> bool;

    /// Where it jumps, if it does.
    fn jump(&self) -> Option<Jump>;

    /// The label that it jumps to, if it names one.
    fn target_mut(&mut self) -> Option<&mut Label>;
}

/// Where an instruction jumps.
#[derive(Clone, Copy)]
pub(crate) enum Jump {
    To(Label),
    /// Through the table at this position. Some instructions also go to the table's default.
    Table {
        table: u32,
        has_default: bool,
    },
    /// To the address in a register.
    Indirect,
}
