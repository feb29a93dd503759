//! Calls, from the callee's side: parameters, variadic arguments and the result.

use firth_irgraph::{Node, ops};

use super::Selector;
use super::constants::{Constant, frame_address};
use super::marshal::Fixups;
use super::memory::Unit;
use super::output::{Operands, written_to};
use crate::arm32::abi::{Argument, Assigner, Assignment, Place, Returned};
use crate::arm32::code::{Area, Code, Exit};
use crate::arm32::inst::{Address, Reg, store_word};

impl Selector<'_> {
    /// Defines all the parameters by one empty instruction at the top of the function.
    pub(super) fn receive_parameters(&mut self) {
        let types = self.declarations.types();
        let signature = self.own_signature();
        let mut assigner = Assigner::for_parameters(signature, &Returned::of(types, signature));
        let mut operands = Operands::new();
        let mut fixups = Fixups::default();
        // The start block is selected last, so it is known whether anything wants this address.
        operands.extend(self.result_address.map(|address| written_to(address, Reg::R0)));

        for (parameter, proj) in signature.parameters.iter().zip(self.parameter_projs()) {
            let mode = types.mode(parameter.ty).expect("a parameter is a value");
            let regs = match proj {
                Some(proj) => self.destinations(proj),
                None => self.new_regs(mode),
            };
            match assigner.parameter(types, parameter) {
                Argument::Object { span, .. } => {
                    let offset = span.callee_offset();
                    self.store_argument_registers_from(offset);
                    self.set_recipe(regs[0], frame_address(regs[0], Area::Incoming, offset), true);
                }
                Argument::Value(assignments) => {
                    let passed = self.incoming(mode, parameter.extension, &regs, &mut fixups);
                    self.receive(&assignments, &passed, &mut operands, &mut fixups);
                    self.leave_on_stack(&assignments, &passed);
                }
            }
        }
        self.emit_barrier(Code::Nothing, &operands);
        self.emit_fixups(fixups);
    }

    /// Has the prologue push the argument registers from this incoming offset on, if it lies among them.
    fn store_argument_registers_from(&mut self, offset: i32) {
        if offset < 0 {
            self.needs.home_size = self.needs.home_size.max(offset.unsigned_abs());
        }
    }

    /// Parts that arrive on the stack stay there, and are rematerialised by a load where they are needed.
    fn leave_on_stack(&mut self, assignments: &[Assignment], regs: &[Reg]) {
        for (&Assignment { part, place }, &rt) in assignments.iter().zip(regs) {
            if let Place::Stack(offset) = place {
                let load = Unit::from(part).load(rt, Address::mergeable(Reg::SP, offset as i32));
                self.set_recipe(rt, Code::Framed(load.into(), Area::Incoming), false);
            }
        }
    }

    /// A `va_list` is the address of the next argument. With the argument registers pushed, all lie in a row.
    pub(super) fn select_va_start(&mut self, node: Node) {
        let ops::VaStart { list, .. } = self.graph.view(node).expect("it is a VaStart");
        let offset =
            Assigner::after_parameters(self.declarations.types(), self.own_signature()).next_offset();
        self.store_argument_registers_from(offset);
        let first_argument = self.constant(Constant::Frame(Area::Incoming, offset));
        let list = self.reg(list);
        self.emit(store_word(first_argument, Address::at(list, 0)));
    }

    pub(super) fn select_return(&mut self, node: Node) {
        let signature = self.own_signature();
        let mut operands = Operands::new();
        if let (Some(value), Some(result)) = (self.returned_value(node), signature.result) {
            match Returned::of(self.declarations.types(), signature) {
                Returned::InRegisters(assignments) => {
                    let regs = self.outgoing(value, result.extension);
                    self.send(&assignments, &regs, &mut operands);
                }
                Returned::InMemory => {
                    let parts = self.regs(value);
                    self.store_result(&parts);
                }
                Returned::Nothing => {}
            }
        }
        self.emit_exit(Exit::Return, &operands);
    }
}
