//! Calls that the graph does not have: those of the routines that do what no instruction does.

use firth_irgraph::{Extension, Mode, Node};
use smallvec::SmallVec;

use super::calls::call_instruction;
use super::{Regs, Selector};
use crate::object::Sym;
use crate::select::Operands;
use crate::x86_64::abi::{Assigner, Returned};
use crate::x86_64::code::Code;
use crate::x86_64::inst::{Operand, Reg};

impl Selector<'_> {
    /// Calls a function of the C library or of the compiler's runtime. Each value is a mode and its parts.
    pub(super) fn call_routine(
        &mut self,
        name: &'static str,
        arguments: &[(Mode, &[Reg])],
        result: Option<(Mode, &[Reg])>,
    ) {
        let types = self.declarations.types();
        let mut assigner = Assigner::default();
        let mut operands = Operands::new();
        for &(mode, parts) in arguments {
            self.send(mode, parts, &assigner.value(types, mode), &mut operands);
        }
        self.reserve_outgoing(&assigner);
        let mut fixups = Vec::new();
        if let Some((mode, parts)) = result
            && let Returned::InRegisters(assignments) = Returned::of_mode(types, mode)
        {
            self.receive((mode, Extension::None), parts, &assignments, &mut operands, &mut fixups);
        }
        let inst = call_instruction(Operand::Function(Sym::Runtime(name)), &operands);
        self.emit_call(Code::Plain(inst), &operands);
        self.emit_fixups(fixups);
    }

    pub(super) fn call_routine_on_nodes(
        &mut self,
        name: &'static str,
        arguments: &[Node],
        result: Option<Node>,
    ) {
        let graph = self.graph;
        let parts: SmallVec<[Regs; 3]> = arguments.iter().map(|&argument| self.regs(argument)).collect();
        let values: SmallVec<[(Mode, &[Reg]); 3]> = arguments
            .iter()
            .zip(&parts)
            .map(|(&argument, parts)| (graph.mode(argument), &parts[..]))
            .collect();
        let result = result.map(|result| (graph.mode(result), self.destinations(result)));
        self.call_routine(name, &values, result.as_ref().map(|(mode, parts)| (*mode, &parts[..])));
    }

    /// Computes a node by calling a routine on its data inputs.
    pub(super) fn select_as_routine(&mut self, node: Node, name: &'static str) {
        let graph = self.graph;
        let inputs: SmallVec<[Node; 3]> =
            graph.inputs(node).iter().copied().filter(|&input| graph.mode(input).is_data()).collect();
        self.call_routine_on_nodes(name, &inputs, graph.mode(node).is_data().then_some(node));
    }
}
