//! Calls, from the caller's side.
//!
//! A call is one instruction with a fixed use for each argument register and a fixed definition for each result
//! register. It clobbers the caller-saved registers. Stack arguments are stored before it into the outgoing area,
//! which is part of the frame, so `rsp` does not move round a call.
//!
//! A call with an exception edge ends its block. What it returns or throws arrives at the top of the successor.

use firth_irgraph::{CallRules, CallSite, Entity, Extension, Mode, Node, Signature, Types, ops};
use firth_transform::PassError;
use smallvec::SmallVec;

use super::blocks::MAX_BLOCK_BYTES;
use super::constants::Constant;
use super::marshal::Fixup;
use super::output::defined;
use super::{Regs, Selector};
use crate::machine::{self, Class, Effect, RegisterSet};
use crate::must_tail;
use crate::object::Sym;
use crate::select::{Arrival, Operands, Reach, TailCallRules, read_from, written_to};
use crate::x86_64::X86_64;
use crate::x86_64::abi::{self, Argument, Assigner, Returned};
use crate::x86_64::code::{Code, Exit};
use crate::x86_64::inst::{Address, Area, Base, Inst, Op, Operand, Reg};
use crate::x86_64::registers::CALL_CLOBBERED;

impl TailCallRules for X86_64 {
    fn stack_size(types: &Types, signature: &Signature) -> u32 {
        Assigner::after_parameters(types, signature).stack_size
    }

    fn returns_in_memory(types: &Types, signature: &Signature) -> bool {
        Returned::of(types, signature) == Returned::InMemory
    }

    fn return_alike(types: &Types, first: &Signature, second: &Signature) -> bool {
        Returned::of(types, first) == Returned::of(types, second)
    }

    /// A result on the x87 must be popped even if it is unused, and the address of a struct must come back in `rax`.
    fn has_work_after(types: &Types, own: &Signature, callee: &Signature) -> bool {
        let returns_struct = own.parameters.iter().any(|parameter| parameter.struct_return);
        returns_struct || (own.result.is_none() && Returned::of(types, callee).uses_x87())
    }
}

/// A call whose arguments are in place.
struct PreparedCall {
    /// A function, or the register that has its address.
    target: Operand,
    operands: Operands,
    /// So many bytes of arguments are in the outgoing area.
    stack_size: u32,
}

fn call_instruction(target: Operand, operands: &[machine::Operand]) -> Inst {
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

    pub(super) fn select_invoke(&mut self, node: Node, site: &CallSite) -> Result<(), PassError> {
        let position = self.add_invoke_site(node, site)?;
        let call = self.prepare_call(node, site, false)?;
        self.emit_call(Code::Invoke(call_instruction(call.target, &call.operands), position), &call.operands);
        self.leave_by_regular_edge();
        Ok(())
    }

    /// Ends the block with a tail call in place of this `Return` or `Unreachable`, and tells whether it did.
    pub(super) fn try_tail_call(&mut self, exit: Node, nodes: &[Node]) -> Result<bool, PassError> {
        let Some((node, site)) = self.take_tail_call(exit, nodes)? else { return Ok(false) };
        // The arguments are computed where the call is, which is not the end of its epoch.
        self.state.epochs.move_to(node);
        let call = self.prepare_call(node, site, true)?;
        let callee = if let Operand::Function(callee) = call.target { Some(callee) } else { None };
        let may_merge = self.may_merge(node, site);
        let exit = Exit::TailCall { callee, stack_size: call.stack_size, may_merge };
        self.emit_barrier(Code::Exit(exit), &call.operands);
        Ok(true)
    }

    /// Puts the arguments in place.
    fn prepare_call(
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

    fn reserve_outgoing(&mut self, assigner: &Assigner) {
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
    fn receive_result(&mut self, call: Node, site: &CallSite, operands: &mut Operands) -> Vec<Fixup> {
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

    /// Computes an address that moves with `rsp`, and so cannot be rematerialised.
    pub(super) fn moving_address(&mut self, address: Address) -> Reg {
        let result = self.new_reg(Class::Integer);
        self.emit_barrier(Code::Plain(Inst::lea(result, address)), &[defined(result)]);
        result
    }
}
