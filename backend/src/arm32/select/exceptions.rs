//! Calls with an exception edge, and resuming.
//!
//! Such a call ends its block. What it returns, or what it throws, arrives in fixed registers at the top of the
//! successor, which no other edge enters. The unwinder restores the preserved registers, so values live across
//! the exception edge exactly as they do across the regular one.

use firth_irgraph::{CallSite, Node, Op, Output};

use super::output::{Operands, read_from, written_to};
use super::{Refusal, Selector};
use crate::arm32::code::{Code, Exit};
use crate::arm32::emit::Site;
use crate::arm32::inst::{Kind, Label, Reg, Sym};
use crate::arm32::registers::CALL_CLOBBERED;
use crate::machine::{Effect, RegisterSet};

impl Selector<'_> {
    fn personality(&self) -> Option<&[u8]> {
        let routine = self.declarations.entity(self.graph.function()).as_function()?.personality?;
        Some(self.declarations.name(routine).as_bytes())
    }

    pub(super) fn select_invoke(&mut self, node: Node, site: &CallSite) -> Result<(), Refusal> {
        let clauses = site.clauses.clone().filter(|_| self.personality().is_some());
        let clauses = clauses
            .ok_or_else(|| format!("an exception edge without clauses: {}", self.unsupported(node)))?;
        let (call, operands) = self.pass_arguments(node, site);
        let code = Code::Invoke(call.into(), self.handlers.sites.len() as u32);
        self.needs.has_calls = true;
        self.emit_code(code, &operands, Effect::Barrier, CALL_CLOBBERED);
        // The span gets its labels when the call is expanded.
        self.handlers.sites.push(Site { span: [Label(0); 2], pad: self.successor(1), clauses });
        self.emit_exit(Exit::Jump(self.successor(0)), &[]);
        Ok(())
    }

    /// Receives what the edge into the block brings, if it leaves a call.
    pub(super) fn receive_from_invoke(&mut self, block: Node) {
        let graph = self.graph;
        let &[edge] = graph.inputs(block) else { return };
        let call = graph.skip_proj(edge);
        let Op::Call(site) = graph.op(call) else { return };
        let mut operands = Operands::new();
        let unpacking = if *graph.op(edge) == Op::Proj(Output::Regular) {
            self.expect_result(call, site, &mut operands)
        } else {
            for (output, number) in [(Output::Thrown, 0), (Output::Selector, 1)] {
                operands.extend(
                    graph
                        .find_proj(call, output)
                        .map(|proj| written_to(self.destination(proj), Reg::core(number))),
                );
            }
            Vec::new()
        };
        self.emit_code(Code::Nothing, &operands, Effect::Barrier, RegisterSet::default());
        unpacking.into_iter().for_each(|(area, kind)| _ = self.emit_in(area, kind));
    }

    /// ARM's C++ runtime keeps track of the exception that is being cleaned up after, and must be told of the end.
    pub(super) fn select_resume(&mut self, node: Node) {
        if self.personality() == Some(b"__gxx_personality_v0") {
            self.emit_call(Kind::Call { callee: Sym::Runtime("__cxa_end_cleanup") }, &[]);
        } else {
            let thrown = self.reg(self.graph.input(node, 1));
            self.emit_call(
                Kind::Call { callee: Sym::Runtime("_Unwind_Resume") },
                &[read_from(thrown, Reg::core(0))],
            );
        }
        self.emit_exit(Exit::Stop, &[]);
    }
}
