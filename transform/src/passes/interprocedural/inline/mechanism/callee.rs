//! What a body holds that inlining must take care of.

use firth_irgraph::{CallRules, Graph, Op, Opcode, Region, Symbol};

use super::Declined;

/// A body with what one scan of it has found. A policy makes one for all the calls of a function.
#[derive(Clone, Copy)]
pub(crate) struct Callee<'a> {
    pub(crate) graph: &'a Graph,
    /// It has an `Alloc` on the stack, which its return would give back.
    pub(crate) allocates_on_stack: bool,
    /// It has a `FrameAddress` or a `ReturnAddress`.
    pub(crate) asks_for_its_frame: bool,
    /// It has a call that must be a tail call.
    pub(super) has_must_tail_call: bool,
    /// It has a call with clauses.
    pub(super) has_clauses: bool,
    /// It has a `Resume`.
    pub(super) resumes: bool,
    /// It has a `Raise`, or an exception edge that catches one.
    pub(super) uses_raise: bool,
    has_labels: bool,
    reads_variadic_arguments: bool,
    has_call_that_returns_twice: bool,
}

impl<'a> Callee<'a> {
    pub(crate) fn new(graph: &'a Graph) -> Self {
        use Opcode::{Alloc, Call, FrameAddress, IJmp, ReturnAddress, SymConst, VaStart};
        let mut callee = Self {
            graph,
            allocates_on_stack: false,
            asks_for_its_frame: false,
            has_must_tail_call: false,
            has_clauses: false,
            resumes: false,
            uses_raise: false,
            has_labels: false,
            reads_variadic_arguments: false,
            has_call_that_returns_twice: false,
        };
        for node in graph.nodes_of([IJmp, SymConst, VaStart, FrameAddress, ReturnAddress, Call, Alloc]) {
            match graph.op(node) {
                Op::IJmp | Op::SymConst(Symbol::Label(..)) => callee.has_labels = true,
                Op::VaStart => callee.reads_variadic_arguments = true,
                Op::FrameAddress | Op::ReturnAddress => callee.asks_for_its_frame = true,
                Op::Alloc(storage) => callee.allocates_on_stack |= storage.region == Region::Stack,
                Op::Call(site) => {
                    callee.has_call_that_returns_twice |= site.returns_twice;
                    callee.has_must_tail_call |= site.rules.contains(CallRules::MUST_TAIL);
                    callee.has_clauses |= site.clauses.is_some();
                    callee.uses_raise |= site.clauses.is_none() && graph.has_exception_edge(node);
                }
                _ => {}
            }
        }
        for &exit in graph.inputs(graph.end_block()) {
            callee.resumes |= graph.opcode(exit) == Opcode::Resume;
            callee.uses_raise |= graph.opcode(exit) == Opcode::Raise;
        }
        callee
    }

    /// Whether the body can do without being a function of its own.
    pub(super) fn check_is_movable(&self) -> Result<(), Declined> {
        if self.has_labels {
            // A label names its function, and a function has only one `IJmp`.
            Err(Declined::HasLabels)
        } else if self.reads_variadic_arguments {
            Err(Declined::ReadsVariadicArguments)
        } else if self.has_call_that_returns_twice {
            // The caller's variables would be exposed to a `longjmp`, and its author has not made them volatile.
            Err(Declined::ReturnsTwice)
        } else {
            Ok(())
        }
    }
}
