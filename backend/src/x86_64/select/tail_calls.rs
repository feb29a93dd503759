//! Tail calls. [`crate::select`] finds them, by what this module tells it of the calling convention.

use firth_irgraph::{Node, Signature, Types};
use firth_transform::PassError;

use super::Selector;
use crate::select::TailCallRules;
use crate::x86_64::X86_64;
use crate::x86_64::abi::{Assigner, Assignments, Returned};
use crate::x86_64::code::{Code, Exit};
use crate::x86_64::inst::Operand;

impl TailCallRules for X86_64 {
    type ResultPlaces = Assignments;

    fn stack_size(types: &Types, signature: &Signature) -> u32 {
        Assigner::after_parameters(types, signature).stack_size
    }

    fn returned(types: &Types, signature: &Signature) -> Returned {
        Returned::of(types, signature)
    }

    /// A result on the x87 must be popped even if it is unused, and the address of a struct must come back in `rax`.
    fn has_work_after(types: &Types, own: &Signature, callee: &Signature) -> bool {
        let returns_struct = own.parameters.iter().any(|parameter| parameter.struct_return);
        returns_struct || (own.result.is_none() && Returned::of(types, callee).uses_x87())
    }
}

impl Selector<'_> {
    /// Ends the block with a tail call in place of this `Return` or `Unreachable`, and tells whether it did.
    pub(super) fn try_tail_call(&mut self, exit: Node, nodes: &[Node]) -> Result<bool, PassError> {
        let Some((node, site)) = self.take_tail_call(exit, nodes)? else { return Ok(false) };
        // The arguments are computed where the call is, which is not the end of its epoch.
        self.state.epochs.move_to(node);
        let call = self.prepare_call(node, site, true)?;
        let callee = if let Operand::Function(callee) = call.target { Some(callee) } else { None };
        let may_merge = self.may_merge(node, site);
        let exit = Exit::TailCall { callee, stack_size: call.stack_size, may_merge };
        self.emit_barrier(Code::Exit(exit), &call.operands);
        Ok(true)
    }
}
