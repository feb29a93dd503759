//! What a body holds that inlining must take care of.

use firth_irgraph::{CallRules, Declarations, Function, Graph, Op, Opcode, Region, Scalar, Symbol};

use super::Declined;
use super::attributes::are_compiled_alike;
use super::estimate::Estimate;
use super::reached::Evaluator;
use crate::CostModel;
use crate::toolkit::attributes::attributes_of;

/// A body with what one scan of it has found. A policy makes one for all the calls of a function.
#[derive(Clone, Copy, Debug)]
pub struct Callee<'a> {
    pub(super) graph: &'a Graph,
    pub(super) contents: Contents,
}

/// What the scan finds.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Contents {
    /// It has an `Alloc` on the stack, which its return would give back.
    pub(super) allocates_on_stack: bool,
    /// It has a `FrameAddress` or a `ReturnAddress`.
    asks_for_its_frame: bool,
    pub(super) calls_itself: bool,
    /// It has a call that must be a tail call.
    pub(super) has_must_tail_call: bool,
    /// It has a call with clauses.
    pub(super) has_clauses: bool,
    /// It has a `Resume`.
    pub(super) resumes: bool,
    /// It has a `Raise`.
    pub(super) raises: bool,
    /// It has an exception edge without clauses.
    pub(super) catches_raise: bool,
    has_labels: bool,
    reads_variadic_arguments: bool,
    has_call_that_returns_twice: bool,
}

impl<'a> Callee<'a> {
    /// Scans a function's graph.
    pub fn new(graph: &'a Graph) -> Self {
        use Opcode::{Alloc, Call, FrameAddress, IJmp, ReturnAddress, SymConst, VaStart};
        let mut contents = Contents::default();
        for node in graph.nodes_of([IJmp, SymConst, VaStart, FrameAddress, ReturnAddress, Call, Alloc]) {
            match graph.op(node) {
                Op::IJmp | Op::SymConst(Symbol::Label(..)) => contents.has_labels = true,
                Op::VaStart => contents.reads_variadic_arguments = true,
                Op::FrameAddress | Op::ReturnAddress => contents.asks_for_its_frame = true,
                Op::Alloc(storage) => contents.allocates_on_stack |= storage.region == Region::Stack,
                Op::Call(site) => {
                    contents.calls_itself |= graph.direct_callee(node) == Some(graph.function());
                    contents.has_call_that_returns_twice |= site.returns_twice;
                    contents.has_must_tail_call |= site.rules.contains(CallRules::MUST_TAIL);
                    contents.has_clauses |= site.clauses.is_some();
                    contents.catches_raise |= site.clauses.is_none() && graph.has_exception_edge(node);
                }
                _ => {}
            }
        }
        for &exit in graph.inputs(graph.end_block()) {
            contents.resumes |= graph.opcode(exit) == Opcode::Resume;
            contents.raises |= graph.opcode(exit) == Opcode::Raise;
        }
        Self { graph, contents }
    }

    /// The size of what is left of the body if the arguments that are `Some` are those constants.
    pub fn size_with(
        &self,
        costs: CostModel,
        arguments: impl IntoIterator<Item = Option<&'a Scalar>>,
    ) -> u32 {
        Estimate::new(costs, self.graph, Evaluator::with(self.graph, arguments)).size_of_reached(u32::MAX)
    }

    /// The bytes that a caller's frame gains, for the slots and for copies of by-value arguments.
    pub fn stack_bytes(&self, declarations: &Declarations) -> u64 {
        let graph = self.graph;
        let slots = graph.nodes_of([Opcode::Slot]).filter_map(|node| match graph.op(node) {
            Op::Slot(storage) => Some(storage.ty),
            _ => None,
        });
        let parameters = &declarations.signature(graph.function()).parameters;
        let copies = parameters.iter().filter_map(|parameter| parameter.by_value).map(|(ty, _)| ty);
        let layouts = slots.chain(copies).filter_map(|ty| declarations.types().layout(ty));
        layouts.fold(0, |bytes, layout| bytes.saturating_add(layout.size))
    }

    /// Whether the body may go into a caller with these attributes although the source has not asked for that.
    ///
    /// The mechanism can do more, as it must for an always-inline function. But that has effects which a program can
    /// see, or which an optimiser should not choose.
    pub fn check_is_free_to_move(
        &self,
        declarations: &Declarations,
        caller: &Function,
    ) -> Result<(), Declined> {
        if self.contents.asks_for_its_frame {
            Err(Declined::AsksForItsFrame)
        } else if self.contents.allocates_on_stack {
            Err(Declined::AllocatesOnStack)
        } else if !are_compiled_alike(caller, attributes_of(declarations, self.graph)) {
            Err(Declined::CompiledOtherwise)
        } else {
            Ok(())
        }
    }

    /// Whether the body can do without being a function of its own.
    pub(super) fn check_is_movable(&self) -> Result<(), Declined> {
        if self.contents.has_labels {
            // A label names its function, and a function has only one `IJmp`.
            Err(Declined::HasLabels)
        } else if self.contents.reads_variadic_arguments {
            Err(Declined::ReadsVariadicArguments)
        } else if self.contents.has_call_that_returns_twice {
            // The caller's variables would be exposed to a `longjmp`, and its author has not made them volatile.
            Err(Declined::ReturnsTwice)
        } else {
            Ok(())
        }
    }
}
