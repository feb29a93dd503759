//! Calls with an exception edge, which LLVM calls `invoke`, and resuming.
//!
//! Such a call ends its block. What it returns, or what it throws, arrives in fixed registers at the top of the
//! successor, which no other edge enters. The unwinder restores the callee-saved registers, so values live across
//! the exception edge exactly as they do across the regular one.

use firth_irgraph::{CallSite, Node, ops};
use firth_transform::PassError;

use super::Selector;
use super::marshal::Fixups;
use super::output::{Operands, read_from, written_to};
use crate::arm32::code::{Code, Exit};
use crate::arm32::inst::Reg;
use crate::select::Arrival;

impl Selector<'_> {
    pub(super) fn select_invoke(&mut self, node: Node, site: &CallSite) -> Result<(), PassError> {
        let position = self.add_invoke_site(node, site)?;
        let call = self.prepare_call(node, site);
        self.emit_call(Code::Invoke(call.instruction().into(), position), &call.operands);
        self.leave_by_regular_edge();
        Ok(())
    }

    /// Receives what the edge into the block brings, if it leaves a call.
    pub(super) fn receive_from_invoke(&mut self, block: Node) {
        let mut operands = Operands::new();
        let mut fixups = Fixups::default();
        match self.arrival(block) {
            None => return,
            Some(Arrival::Regular { call, site }) => fixups = self.receive_result(call, site, &mut operands),
            Some(Arrival::Exception { thrown, selector }) => {
                operands.extend(thrown.map(|thrown| written_to(self.destination(thrown), Reg::R0)));
                operands.extend(selector.map(|selector| written_to(self.destination(selector), Reg::R1)));
            }
        }
        self.emit_barrier(Code::Nothing, &operands);
        self.emit_fixups(fixups);
    }

    /// ARM's C++ runtime keeps track of the exception that is being cleaned up after, and must be told of the end.
    pub(super) fn select_resume(&mut self, node: Node) {
        if self.personality() == Some(b"__gxx_personality_v0") {
            self.call_routine("__cxa_end_cleanup", &[]);
        } else {
            let ops::Resume { thrown, .. } = self.graph.view(node).expect("it is a Resume");
            let thrown = self.reg(thrown);
            self.call_routine("_Unwind_Resume", &[read_from(thrown, Reg::R0)]);
        }
        self.emit_exit(Exit::Unreachable, &[]);
    }
}
