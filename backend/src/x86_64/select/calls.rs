//! Calls, from the caller's side.
//!
//! A call is one instruction with a fixed use for each argument register and a fixed definition for each result
//! register. It clobbers the caller-saved registers. Stack arguments are stored before it into the outgoing area,
//! which is part of the frame, so `rsp` does not move round a call.

use firth_irgraph::{CallRules, CallSite, Entity, Mode, Node};
use firth_transform::PassError;

use super::Selector;
use super::blocks::MAX_BLOCK_BYTES;
use super::constants::Constant;
use super::marshal::Fixup;
use crate::machine::{self, Effect, RegisterSet};
use crate::must_tail;
use crate::object::Sym;
use crate::select::{Operands, Reach, read_from};
use crate::x86_64::abi::{self, Argument, Assigner, Returned};
use crate::x86_64::code::Code;
use crate::x86_64::inst::{Address, Area, Base, Inst, Op, Operand, Reg};
use crate::x86_64::registers::CALL_CLOBBERED;

/// A call whose arguments are in place.
pub(super) struct PreparedCall {
    /// A function, or the register that has its address.
    pub(super) target: Operand,
    pub(super) operands: Operands,
    /// So many bytes of arguments are in the outgoing area.
    pub(super) stack_size: u32,
}

pub(super) fn call_instruction(target: Operand, operands: &[machine::Operand]) -> Inst {
    let passed: RegisterSet =
        operands.iter().filter(|operand| operand.is_use()).filter_map(|operand| operand.fixed).collect();
    Inst::taking(Op::Call, target).with_third(passed.0 as i32)
}

impl Selector<'_> {
    pub(super) fn emit_call(&mut self, code: Code, operands: &[machine::Operand]) {
        self.needs.has_calls = true;
        self.emit_code(code, operands, Effect::Barrier, CALL_CLOBBERED);
    }

    pub(super) fn select_call(&mut self, node: Node, site: &CallSite) -> Result<(), PassError> {
        if site.rules.contains(CallRules::MUST_TAIL) {
            return Err(must_tail::refusal(self.graph, node, "its block does not return"));
        }
        if self.try_intrinsic(node, site)? {
            return Ok(());
        }
        let mut call = self.prepare_call(node, site, false)?;
        let fixups = self.receive_result(node, site, &mut call.operands);
        let inst = call_instruction(call.target, &call.operands);
        let code = if site.returns_twice && self.subtarget.marks_branch_targets {
            // `longjmp` comes back by an indirect jump.
            Code::Sequence(vec![inst, Inst::bare(Op::BranchTarget)])
        } else if self.may_merge(node, site) {
            Code::Plain(inst)
        } else {
            Code::UnmergeableCall(inst)
        };
        self.emit_call(code, &call.operands);
        self.emit_fixups(fixups);
        Ok(())
    }

    /// Puts the arguments in place.
    pub(super) fn prepare_call(
        &mut self,
        call: Node,
        site: &CallSite,
        is_tail: bool,
    ) -> Result<PreparedCall, PassError> {
        let types = self.declarations.types();
        let signature = self.signature_of(site);
        self.check_vectors(signature, call)?;
        let returned = Returned::of(types, signature);
        let mut operands = Operands::new();
        self.returns_twice |= site.returns_twice;

        if returned == Returned::InMemory {
            let address = if is_tail {
                self.own_result_address()
            } else {
                let buffer = self.result_buffer(call, signature);
                self.constant(Constant::Address(Base::Frame(Area::Locals), buffer))
            };
            operands.push(read_from(self.source_for_copy(address), Reg::RDI));
        }

        let mut assigner = Assigner::for_parameters(signature, &returned);
        for (parameter, &argument) in signature.parameters.iter().zip(self.graph.call_arguments(call)) {
            match assigner.parameter(types, parameter) {
                Argument::Value(assignments) => {
                    let parts = self.outgoing(argument, parameter.extension);
                    self.send(self.graph.mode(argument), &parts, &assignments, &mut operands);
                }
                Argument::Object { offset, size } => self.pass_object(argument, offset, size),
            }
        }
        self.reserve_outgoing(&assigner);

        // A variadic function is told in `al` how many `xmm` registers it must save.
        let is_variadic = signature.variadic_from.is_some();
        if is_variadic {
            let count = self.word_constant(assigner.floats.into());
            operands.push(read_from(self.source_for_copy(count), Reg::RAX));
        }
        let address = self.graph.callee_address(call);
        let target = match self.as_function_symbol(address).filter(|&callee| !self.avoids_plt(callee)) {
            Some(callee) => Operand::Function(Sym::Entity(callee)),
            None => {
                let physical = if is_tail || is_variadic { Reg::R11 } else { Reg::RAX };
                let address = self.reg(address);
                operands.push(read_from(self.source_for_copy(address), physical));
                physical.into()
            }
        };
        Ok(PreparedCall { target, operands, stack_size: assigner.stack_size })
    }

    /// Whether a function is to be called through its entry in the GOT, as `-fno-plt` asks.
    fn avoids_plt(&self, callee: Entity) -> bool {
        let attributes = self.declarations.entity(callee).as_function();
        attributes.is_some_and(|it| it.target_attribute("nonlazybind").is_some())
            && self.reach(callee) == Reach::Got
    }

    pub(super) fn reserve_outgoing(&mut self, assigner: &Assigner) {
        self.needs.outgoing_size = self.needs.outgoing_size.max(assigner.stack_size);
        self.needs.outgoing_align = self.needs.outgoing_align.max(assigner.stack_align);
    }

    /// Copies an object that is passed by value to its place on the stack.
    fn pass_object(&mut self, pointer: Node, offset: u32, size: u32) {
        let place = Address::in_frame(Area::Outgoing, offset as i32);
        if size <= MAX_BLOCK_BYTES {
            let object = self.address(pointer);
            return self.copy_block(place, object, size, false);
        }
        let to = self.moving_address(place);
        let from = self.reg(pointer);
        let count = self.word_constant(size.into());
        self.call_routine("memcpy", &[(Mode::Ptr, &[to]), (Mode::Ptr, &[from]), (Mode::I64, &[count])], None);
    }

    /// Adds the definitions for a call's result, and returns what must follow.
    pub(super) fn receive_result(
        &mut self,
        call: Node,
        site: &CallSite,
        operands: &mut Operands,
    ) -> Vec<Fixup> {
        let types = self.declarations.types();
        let signature = self.signature_of(site);
        let mut fixups = Vec::new();
        let (Some(result), Some(mode)) = (signature.result, abi::result_mode(types, signature)) else {
            return fixups;
        };
        let parts = self.results(call, mode);
        match Returned::of_mode(types, mode) {
            Returned::InRegisters(assignments) => {
                self.receive((mode, result.extension), &parts, &assignments, operands, &mut fixups)
            }
            _ => fixups.push(Fixup::Load { mode, buffer: self.result_buffer(call, signature), parts }),
        }
        fixups
    }
}
