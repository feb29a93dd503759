//! Calls, from the caller's side.
//!
//! A call is one instruction with a fixed use for each argument register and a fixed definition for each result
//! register. It clobbers the caller-saved registers. Stack arguments are stored before it into the outgoing area,
//! which is part of the frame, so `sp` does not move round a call.

use firth_irgraph::{Align, CallRules, CallSite, Node};
use firth_transform::PassError;

use super::Selector;
use super::constants::Constant;
use super::marshal::Fixups;
use super::output::{Operands, read_from, read_from_r0_on};
use crate::arm32::abi::{self, Argument, Assigner, Assignment, Part, Returned, Span, Variant};
use crate::arm32::code::{Area, Code};
use crate::arm32::inst::{Address, AluOp, Kind, Operand2, Reg, ShiftOp, Sym, Width, alu, shifted};
use crate::arm32::registers::CALL_CLOBBERED;
use crate::machine::{Class, Effect, Operand};
use crate::must_tail;

/// An object passed by value is copied word by word if no more than this many bytes go on the stack. Beyond that,
/// calling `memcpy` is shorter.
const LARGEST_INLINE_COPY: u32 = 64;

/// A call whose arguments are in place.
pub(super) struct PreparedCall {
    /// Without one, the address is in `ip`.
    pub(super) callee: Option<Sym>,
    pub(super) operands: Operands,
    /// So many bytes of arguments are in the outgoing area.
    pub(super) stack_size: u32,
}

impl PreparedCall {
    pub(super) fn instruction(&self) -> Kind {
        match self.callee {
            Some(callee) => Kind::Call { callee },
            None => Kind::CallReg { rm: Reg::IP },
        }
    }
}

impl Selector<'_> {
    pub(super) fn emit_call(&mut self, code: Code, operands: &[Operand]) {
        self.needs.has_calls = true;
        self.emit_code(code, operands, Effect::Barrier, CALL_CLOBBERED);
    }

    /// Calls a function of the C library or of the compiler's runtime.
    pub(super) fn call_routine(&mut self, name: &'static str, operands: &[Operand]) {
        self.emit_call(Code::Plain(Kind::Call { callee: Sym::Runtime(name) }.into()), operands);
    }

    pub(super) fn select_call(&mut self, node: Node, site: &CallSite) -> Result<(), PassError> {
        if site.rules.contains(CallRules::MUST_TAIL) {
            return Err(must_tail::refusal(self.graph, node, "its block does not return"));
        }
        let mut call = self.prepare_call(node, site);
        let fixups = self.receive_result(node, site, &mut call.operands);
        let inst = call.instruction().into();
        let code = if self.may_merge(node, site) { Code::Plain(inst) } else { Code::UnmergeableCall(inst) };
        self.emit_call(code, &call.operands);
        self.emit_fixups(fixups);
        Ok(())
    }

    /// Puts the arguments in place.
    pub(super) fn prepare_call(&mut self, call: Node, site: &CallSite) -> PreparedCall {
        let types = self.declarations.types();
        let signature = self.signature_of(site);
        let returned = Returned::of(types, signature);
        let mut operands = Operands::new();
        self.returns_twice |= site.returns_twice;

        if returned == Returned::InMemory {
            let address = if site.rules.contains(CallRules::MUST_TAIL) {
                self.own_result_address()
            } else {
                let buffer = self.result_buffer(call, signature);
                let address = self.constant(Constant::Frame(Area::Locals, buffer));
                self.source_for_copy(address)
            };
            operands.push(read_from(address, Reg::R0));
        }

        let mut assigner = Assigner::for_parameters(signature, &returned);
        for (parameter, &argument) in signature.parameters.iter().zip(self.graph.call_arguments(call)) {
            match assigner.parameter(types, parameter) {
                Argument::Value(assignments) => {
                    let regs = self.outgoing(argument, parameter.extension);
                    self.send(&assignments, &regs, &mut operands);
                }
                Argument::Object { span, size, align } => {
                    self.pass_object(argument, span, size, align, &mut operands)
                }
            }
        }
        let stack_size = assigner.stack_size();
        self.needs.outgoing_size = self.needs.outgoing_size.max(stack_size);

        let address = self.graph.callee_address(call);
        let callee = self.as_function_symbol(address).map(Sym::Entity);
        if callee.is_none() {
            operands.push(read_from(self.reg(address), Reg::IP));
        }
        PreparedCall { callee, operands, stack_size }
    }

    /// Adds the definitions for a call's result, and returns the instructions that must follow.
    pub(super) fn receive_result(&mut self, call: Node, site: &CallSite, operands: &mut Operands) -> Fixups {
        let types = self.declarations.types();
        let signature = self.signature_of(site);
        let mut fixups = Fixups::default();
        let (Some(result), Some(mode)) = (signature.result, abi::result_mode(types, signature)) else {
            return fixups;
        };
        let regs = self.results(call, mode);
        if let Returned::InRegisters(assignments) = Returned::of(types, signature) {
            let passed = self.incoming(mode, result.extension, &regs, &mut fixups);
            self.receive(&assignments, &passed, operands, &mut fixups);
        } else {
            fixups.moves = self.load_result(call, signature, &regs);
        }
        fixups
    }

    /// Copies an object that is passed by value to its registers and its place on the stack.
    fn pass_object(&mut self, address: Node, span: Span, size: u32, align: Align, operands: &mut Operands) {
        let source = self.reg(address);
        let on_stack = size.saturating_sub(span.in_registers);
        let mut copied_by_words = size;
        if on_stack > LARGEST_INLINE_COPY {
            let destination = self.new_reg(Class::Integer);
            self.emit_moving_address(destination, Area::Outgoing, span.stack_offset as i32);
            let rest = self.emit_word(|rd| alu(AluOp::Add, rd, source, Operand2::Imm(span.in_registers)));
            let count = self.word_constant(on_stack);
            self.call_routine("memcpy", &read_from_r0_on([destination, rest, count]));
            copied_by_words = span.in_registers;
        }
        let widest = self.widest_access(align);
        for offset in (0..copied_by_words).step_by(4) {
            // The object may end at the end of a page, so nothing beyond it is read.
            let word = self.load_bytes(source, offset, (size - offset).min(4), widest);
            self.send(&[Assignment { part: Part::Word, place: span.place(offset) }], &[word], operands);
        }
    }

    /// Gathers up to four bytes in a word, by loads of at most `widest` bytes.
    fn load_bytes(&mut self, base: Reg, offset: u32, count: u32, widest: u32) -> Reg {
        let mut gathered = None;
        let mut done = 0;
        while done < count {
            let width = Width::at_most((count - done).min(widest));
            let address = Address::at(base, (offset + done) as i32);
            let piece = self.emit_word(|rt| Kind::Load { width, rt, address });
            gathered = Some(match gathered {
                None => piece,
                Some(low) => {
                    self.emit_word(|rd| alu(AluOp::Orr, rd, low, shifted(piece, ShiftOp::Lsl, 8 * done)))
                }
            });
            done += width.bytes();
        }
        gathered.expect("there is at least one byte")
    }

    /// Computes a node by calling a routine on its data inputs. The run-time ABI's own follow the base standard.
    pub(super) fn select_as_routine(&mut self, node: Node, name: &'static str, variant: Variant) {
        let graph = self.graph;
        let types = self.declarations.types();
        let mut assigner = Assigner::new(variant);
        let mut operands = Operands::new();
        for &input in graph.inputs(node).iter().filter(|&&input| graph.mode(input).is_data()) {
            let regs = self.regs(input);
            self.send(&assigner.value(types, graph.mode(input)), &regs, &mut operands);
        }
        let mut fixups = Fixups::default();
        let mode = graph.mode(node);
        if mode.is_data() {
            let assignments = Assigner::new(variant).value(types, mode);
            let results = self.destinations(node);
            self.receive(&assignments, &results, &mut operands, &mut fixups);
        }
        self.call_routine(name, &operands);
        self.emit_fixups(fixups);
    }

    pub(super) fn select_library_call(&mut self, node: Node) {
        self.select_as_routine(node, self.library_function(node), Variant::Base);
    }
}
