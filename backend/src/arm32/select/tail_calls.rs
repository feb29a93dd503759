//! Tail calls. [`crate::select`] finds them, by what this module tells it of the calling convention.

use firth_irgraph::{Node, Signature, Types};
use firth_transform::PassError;

use super::Selector;
use crate::arm32::abi::{Assigner, Assignments, Returned};
use crate::arm32::code::{A32, Exit};
use crate::select::TailCallRules;

impl TailCallRules for A32 {
    type ResultPlaces = Assignments;

    fn stack_size(types: &Types, signature: &Signature) -> u32 {
        Assigner::after_parameters(types, signature).stack_size()
    }

    fn returned(types: &Types, signature: &Signature) -> Returned {
        Returned::of(types, signature)
    }
}

impl Selector<'_> {
    /// Ends the block with a tail call in place of this `Return` or `Unreachable`, and tells whether it did.
    pub(super) fn try_tail_call(&mut self, exit: Node, nodes: &[Node]) -> Result<bool, PassError> {
        let Some((node, site)) = self.take_tail_call(exit, nodes)? else { return Ok(false) };
        let call = self.prepare_call(node, site);
        self.needs.tail_calls_through_ip |= call.callee.is_none();
        // The stack arguments are copied through `lr`.
        self.needs.saves_lr |= call.stack_size > 0;
        let may_merge = self.may_merge(node, site);
        let exit = Exit::TailCall { callee: call.callee, stack_size: call.stack_size, may_merge };
        self.emit_exit(exit, &call.operands);
        Ok(true)
    }
}
