//! The one interface between the target-neutral phases and an instruction set.
//!
//! A function passes through four forms. The target owns the last three, and the neutral phases see only the
//! [`MachineFunction`] within the second.
//!
//! | Form | Made by | Shared phases that work on it |
//! |---|---|---|
//! | A lowered graph | The lowerings and [`Backend::preparations`] | |
//! | [`Backend::Selected`] | [`Backend::select`] | Liveness, scheduling, spilling, register assignment |
//! | [`Backend::Finished`] | [`Backend::finish`] | |
//! | [`Backend::Assembled`] | [`Backend::assemble`] | Sections, symbols, ELF and DWARF |
//!
//! What the lowerings need to know of a target, such as the width of a word, is not here: they ask the program's
//! [`TargetDescription`](firth_irgraph::TargetDescription), as every pass does.

use std::fmt::Display;

use firth_irgraph::{Declarations, Function, Graph};
use firth_transform::{Pass, PassError};

use crate::machine::{Flow, MachineFunction};
use crate::object::FileOptions;
use crate::regalloc::Allocation;
use crate::{EmitError, Format, Listing};

/// A code generator for one instruction set and its ABI.
pub(crate) trait Backend: Sync {
    /// A function as the target's instructions on virtual registers.
    type Selected: SelectedCode;
    /// A function as real instructions in their final order, with its prologue and epilogues.
    type Finished;
    /// A function as text or machine code, with its relocations and unwinding information.
    type Assembled: Send;

    /// The size in bytes of the widest atomic access that [`select`](Self::select) takes. Wider ones call libatomic.
    const WIDEST_ATOMIC: u64;
    /// The least size of an aligned copy of whole words for which `select` has better code than loads and stores.
    const MIN_BLOCK_BYTES: u64;

    /// Refuses a program whose data layout or target flags ask for what the target cannot give.
    fn check_program(&self, declarations: &Declarations) -> Result<(), String>;

    /// Graph passes that reshape a lowered graph for better selection. They run only when optimising, just before
    /// critical edges are split and code is placed.
    fn preparations(&self) -> Vec<Pass>;

    /// Chooses instructions, and describes in the machine function the registers that they may have. It refuses by
    /// name any node or attribute that it cannot honour.
    fn select(&self, function: LoweredFunction) -> Result<Self::Selected, PassError>;

    /// Lays out the frame, puts the allocator's registers and copies in, and orders the blocks.
    fn finish(&self, selected: &Self::Selected, allocation: &Allocation)
    -> Result<Self::Finished, PassError>;

    /// Encodes or prints one function. It needs no other, so functions go through it in parallel.
    fn assemble(
        &self,
        declarations: &Declarations,
        code: Self::Finished,
        format: Format,
    ) -> Result<Self::Assembled, EmitError>;

    /// Prints one function for people to read.
    fn list(&self, declarations: &Declarations, code: &Self::Finished) -> Result<Listing, EmitError>;

    /// Makes the file from these functions and the program's data. It hands them to the shared
    /// [writer](crate::object), with the target's relocations, unwinding tables and other ELF facts as an
    /// [`ObjectTarget`](crate::object::ObjectTarget).
    fn write(
        &self,
        declarations: &Declarations,
        functions: Vec<Self::Assembled>,
        options: &FileOptions,
    ) -> Result<Vec<u8>, EmitError>;
}

/// What instruction selection starts from.
pub(crate) struct LoweredFunction<'a> {
    pub(crate) declarations: &'a Declarations,
    /// It is as [`check_lowered_for`](firth_transform::check_lowered_for) demands.
    pub(crate) graph: &'a Graph,
    pub(crate) attributes: &'a Function,
    pub(crate) flow: Flow,
    pub(crate) optimise: bool,
    /// Whether each instruction is to know its node, as a listing needs.
    pub(crate) names_nodes: bool,
}

/// What the neutral phases need of a function after selection.
pub(crate) trait SelectedCode {
    /// The operands, effects and registers of its instructions.
    fn machine(&self) -> &MachineFunction;

    /// The same, for the scheduler to reorder.
    fn machine_mut(&mut self) -> &mut MachineFunction;

    /// The code as text, for `--dump-after`. The text is made only when it is displayed.
    fn dump<'a>(&'a self, declarations: &'a Declarations) -> impl Display + 'a;
}
