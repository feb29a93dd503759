//! Calls with an exception edge, which LLVM calls `invoke`, and resuming.
//!
//! Such a call ends its block. What it returns or throws arrives in fixed registers at the top of the successor.

use firth_irgraph::{CallSite, Node, ops};
use firth_transform::PassError;

use super::Selector;
use super::calls::call_instruction;
use crate::select::{Arrival, Operands, written_to};
use crate::x86_64::code::{Code, Exit};
use crate::x86_64::inst::Reg;

impl Selector<'_> {
    pub(super) fn select_invoke(&mut self, node: Node, site: &CallSite) -> Result<(), PassError> {
        let position = self.add_invoke_site(node, site)?;
        let call = self.prepare_call(node, site, false)?;
        self.emit_call(Code::Invoke(call_instruction(call.target, &call.operands), position), &call.operands);
        self.leave_by_regular_edge();
        Ok(())
    }

    /// Receives what the edge into the block brings, if it leaves a call.
    pub(super) fn receive_from_invoke(&mut self, block: Node) {
        let mut operands = Operands::new();
        let mut fixups = Vec::new();
        match self.arrival(block) {
            None => return,
            Some(Arrival::Regular { call, site }) => fixups = self.receive_result(call, site, &mut operands),
            Some(Arrival::Exception { thrown, selector }) => {
                operands.extend(thrown.map(|thrown| written_to(self.destination(thrown), Reg::RAX)));
                operands.extend(selector.map(|selector| written_to(self.destination(selector), Reg::RDX)));
            }
        }
        self.emit_barrier(Code::Nothing, &operands);
        self.emit_fixups(fixups);
    }

    pub(super) fn select_resume(&mut self, node: Node) {
        let ops::Resume { thrown, .. } = self.graph.view(node).expect("it is a Resume");
        self.call_routine_on_nodes("_Unwind_Resume", &[thrown], None);
        self.emit_barrier(Code::Exit(Exit::Unreachable), &[]);
    }
}
