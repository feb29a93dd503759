//! Calls with an exception edge, which LLVM calls `invoke`, and resuming.
//!
//! Such a call ends its block. What it returns, or what it throws, arrives in fixed registers at the top of the
//! successor, which no other edge enters. The unwinder restores the callee-saved registers, so values live across
//! the exception edge exactly as they do across the regular one.

use firth_irgraph::{CallSite, Node, Op, Output, ops};
use firth_transform::PassError;

use super::Selector;
use super::marshal::Fixups;
use super::output::{Operands, read_from, written_to};
use crate::arm32::code::{Code, Exit};
use crate::arm32::emit::Site;
use crate::arm32::inst::{Label, Reg};

/// The positions of a call's edges among its block's successors.
const REGULAR_EDGE: usize = 0;
const EXCEPTION_EDGE: usize = 1;

impl Selector<'_> {
    fn personality(&self) -> Option<&[u8]> {
        Some(self.declarations.name(self.attributes.personality?).as_bytes())
    }

    pub(super) fn select_invoke(&mut self, node: Node, site: &CallSite) -> Result<(), PassError> {
        let (Some(clauses), Some(_)) = (site.clauses.clone(), self.personality()) else {
            return Err(self.unsupported("an exception edge without clauses: ", node));
        };
        let call = self.prepare_call(node, site);
        let position = self.handlers.sites.len() as u32;
        self.emit_call(Code::Invoke(call.instruction().into(), position), &call.operands);
        // The span gets its labels when the call is expanded.
        self.handlers.sites.push(Site { span: [Label(0); 2], pad: self.successor(EXCEPTION_EDGE), clauses });
        self.emit_exit(Exit::Jump(self.successor(REGULAR_EDGE)), &[]);
        Ok(())
    }

    /// Receives what the edge into the block brings, if it leaves a call.
    pub(super) fn receive_from_invoke(&mut self, block: Node) {
        let graph = self.graph;
        let &[edge] = graph.inputs(block) else { return };
        let call = graph.skip_proj(edge);
        let Some(site) = graph.call_site(call) else { return };
        let mut operands = Operands::new();
        let mut fixups = Fixups::default();
        if *graph.op(edge) == Op::Proj(Output::Regular) {
            fixups = self.receive_result(call, site, &mut operands);
        } else {
            for (output, physical) in [(Output::Thrown, Reg::R0), (Output::Selector, Reg::R1)] {
                if let Some(proj) = graph.find_proj(call, output) {
                    operands.push(written_to(self.destination(proj), physical));
                }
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
