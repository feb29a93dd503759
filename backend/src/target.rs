//! The one interface between the target-neutral phases and an instruction set.
//!
//! A function passes through four forms. The target makes the last three, with the help of [`crate::select`] and
//! [`crate::finish`], which hold all of that work that is the same for every instruction set.
//!
//! | Form | Made by | Shared phases that work on it |
//! |---|---|---|
//! | A lowered graph | The lowerings and [`Backend::preparations`] | |
//! | [`Selected`] | [`Backend::select`] | Liveness, scheduling, spilling, register assignment |
//! | [`FunctionCode`] | [`Backend::finish`] | |
//! | [`Backend::Assembled`] | [`Backend::assemble`] | Sections, symbols, ELF and DWARF |
//!
//! What the lowerings need to know of a target, such as the width of a word, is not here: they ask the program's
//! [`TargetDescription`](firth_irgraph::TargetDescription), as every pass does.

use firth_irgraph::{Declarations, Function, Graph, Update};
use firth_transform::{LoweringOptions, Pass, PassError};

use crate::code::{FunctionCode, Isa, Selected};
use crate::machine::Flow;
use crate::object::FileOptions;
use crate::regalloc::Allocation;
use crate::{EmitError, Format, Listing};

/// A code generator for one instruction set and its ABI.
pub(crate) trait Backend: Sync {
    /// Its instructions.
    type Isa: Isa;
    /// A function as text or machine code, with its relocations and unwinding information.
    type Assembled: Send;

    /// The size in bytes of the widest atomic access that [`select`](Self::select) takes. Wider ones call libatomic.
    const WIDEST_ATOMIC: u64;

    /// Whether `select` takes an atomic update of this kind. Any other becomes a loop round a `CompareExchange`.
    fn has_atomic_update(update: Update, is_result_used: bool) -> bool;

    /// Whether `select` has an instruction for the `llvm.*` function of this name. A call of any other is refused.
    fn has_intrinsic(_name: &[u8]) -> bool {
        false
    }

    /// Adapts the lowerings of a function that is optimised, as by leaving it the copies that `select` has better code for.
    fn tune_lowerings(options: &mut LoweringOptions);

    /// Refuses a program whose target flags ask for what the target cannot give.
    fn check_program(&self, declarations: &Declarations) -> Result<(), String>;

    /// Graph passes that reshape a lowered graph for better selection. They run only when optimising, just before
    /// critical edges are split and code is placed.
    fn preparations(&self) -> Vec<Pass>;

    /// Chooses instructions, and describes in the machine function the registers that they may have. It refuses by
    /// name any node or attribute that it cannot honour.
    fn select(&self, function: LoweredFunction) -> Result<Selected<Self::Isa>, PassError>;

    /// Lays out the frame, puts the allocator's registers and copies in, and orders the blocks.
    fn finish(
        &self,
        selected: &Selected<Self::Isa>,
        allocation: &Allocation,
    ) -> Result<FunctionCode<Self::Isa>, PassError>;

    /// Encodes or prints one function. It needs no other, so functions go through it in parallel.
    fn assemble(
        &self,
        declarations: &Declarations,
        code: FunctionCode<Self::Isa>,
        format: Format,
    ) -> Result<Self::Assembled, EmitError>;

    /// Prints one function for people to read.
    fn list(&self, declarations: &Declarations, code: &FunctionCode<Self::Isa>)
    -> Result<Listing, EmitError>;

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
