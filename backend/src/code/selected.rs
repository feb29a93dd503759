//! A function after instruction selection.
//!
//! The scheduler and the allocator work on [`Selected::machine`], which has only operands and effects. Each of its
//! instructions refers by position to an [`Isa::Code`], which says what it is on the target.

use firth_irgraph::CustomOp;

use super::{Isa, JumpTable, Origin};
use crate::listing::Provenance;
use crate::machine::MachineFunction;
use crate::object::Label;
use crate::object::lsda::Handlers;

pub(crate) struct Selected<I: Isa> {
    pub(crate) machine: MachineFunction,
    /// What each machine instruction and each recipe for a constant stands for.
    pub(crate) codes: Vec<(I::Code, Origin)>,
    pub(crate) subtarget: I::Subtarget,
    pub(crate) needs: I::FrameNeeds,
    /// Their pads are block numbers.
    pub(crate) handlers: Handlers,
    /// Their labels are block numbers.
    pub(crate) jump_tables: Vec<JumpTable>,
    /// The users' operations that instructions refer to by position.
    pub(crate) operations: Vec<CustomOp>,
    /// The block that each of the function's symbolic labels names.
    pub(crate) symbol_labels: Vec<(u32, Label)>,
    /// It is there if a listing is wanted.
    pub(crate) provenance: Option<Provenance>,
}
