//! Calls, from the callee's side: parameters, variadic arguments and the result.

use firth_irgraph::{Extension, Node, ops};

use super::constants::Constant;
use super::{Regs, Selector};
use crate::machine::Class;
use crate::select::{Operands, Rematerialisable, read_from, written_to};
use crate::x86_64::abi::{Argument, Assigner, Returned, XMM_BYTES};
use crate::x86_64::code::{Code, Exit};
use crate::x86_64::inst::{Address, Area, Base, Inst, Reg, Size};
use crate::x86_64::registers::{FLOAT_ARGUMENTS, INTEGER_ARGUMENTS};

/// A variadic function's save area has the general argument registers, and from this offset on the `xmm` ones.
const FIRST_SAVED_XMM: u32 = 8 * INTEGER_ARGUMENTS.len() as u32;
const SAVE_AREA_BYTES: u32 = FIRST_SAVED_XMM + XMM_BYTES * FLOAT_ARGUMENTS;

/// The offsets of the fields of a `va_list`.
const GENERAL_CURSOR: i32 = 0;
const FLOAT_CURSOR: i32 = 4;
const NEXT_ON_STACK: i32 = 8;
const SAVE_AREA: i32 = 16;

impl Selector<'_> {
    /// Defines all the parameters by one empty instruction at the top of the function.
    pub(super) fn receive_parameters(&mut self) {
        let types = self.declarations.types();
        let signature = self.own_signature();
        let returned = Returned::of(types, signature);
        let mut assigner = Assigner::for_parameters(signature, &returned);
        let mut operands = Operands::new();
        let mut fixups = Vec::new();
        // The start block is selected last, so it is known whether anything wants this address.
        if returned == Returned::InMemory {
            operands.extend(self.result_address.take().map(|address| written_to(address, Reg::RDI)));
        }

        for (parameter, proj) in signature.parameters.iter().zip(self.parameter_projs()) {
            let mode = types.mode(parameter.ty).expect("a parameter is a value");
            let parts = match proj {
                Some(proj) => self.destinations(proj),
                None if let Some(address) = self.result_address.take_if(|_| parameter.struct_return) => {
                    Regs::from_elem(address, 1)
                }
                None => self.new_regs(mode),
            };
            match assigner.parameter(types, parameter) {
                Argument::Object { offset, .. } => {
                    let address = Constant::Address(Base::Frame(Area::Incoming), offset as i32);
                    self.set_recipe(parts[0], address.code(parts[0]), true);
                }
                Argument::Value(assignments) => self.receive(
                    (mode, parameter.extension),
                    &parts,
                    &assignments,
                    &mut operands,
                    &mut fixups,
                ),
            }
        }
        let saves = self.receive_variadic_registers(&assigner, &mut operands);
        self.emit_barrier(Code::Nothing, &operands);
        saves.into_iter().for_each(|save| self.emit(save));
        self.emit_fixups(fixups);
    }

    /// Receives the argument registers that the named parameters leave, if anything reads a `va_list`. Returns the
    /// instructions that save them.
    fn receive_variadic_registers(&mut self, named: &Assigner, operands: &mut Operands) -> Vec<Inst> {
        let Some(area) = self.state.save_area else { return Vec::new() };
        let place = |offset: u32| Address::in_frame(Area::Locals, area + offset as i32);
        let mut saves = Vec::new();
        for (number, &physical) in (0..).zip(&INTEGER_ARGUMENTS).skip(named.integers as usize) {
            let word = self.new_reg(Class::Integer);
            operands.push(written_to(word, physical));
            saves.push(Inst::mov(Size::Quad, place(8 * number), word));
        }
        for number in named.floats..FLOAT_ARGUMENTS {
            let float = self.new_reg(Class::Float);
            operands.push(written_to(float, Reg::xmm(number)));
            saves.push(Inst::move_float(16, place(FIRST_SAVED_XMM + XMM_BYTES * number), float));
        }
        saves
    }

    pub(super) fn select_va_start(&mut self, node: Node) {
        let ops::VaStart { list, .. } = self.graph.view(node).expect("it is a VaStart");
        let named = Assigner::after_parameters(self.declarations.types(), self.own_signature());
        let area = self.state.save_area.unwrap_or_else(|| self.reserve_local(SAVE_AREA_BYTES.into()));
        self.state.save_area = Some(area);

        let list = self.address(list);
        let first_float = FIRST_SAVED_XMM + XMM_BYTES * named.floats;
        for (field, cursor) in [(GENERAL_CURSOR, 8 * named.integers), (FLOAT_CURSOR, first_float)] {
            self.emit(Inst::mov(Size::Long, list.plus(field), i64::from(cursor)));
        }
        for (field, area, offset) in
            [(NEXT_ON_STACK, Area::Incoming, named.stack_size as i32), (SAVE_AREA, Area::Locals, area)]
        {
            let address = self.constant(Constant::Address(Base::Frame(area), offset));
            self.emit(Inst::mov(Size::Quad, list.plus(field), address));
        }
    }

    pub(super) fn select_return(&mut self, node: Node) {
        let signature = self.own_signature();
        let mut operands = Operands::new();
        if let (Some(value), Some(result)) = (self.returned_value(node), signature.result) {
            let mode = self.graph.mode(value);
            match Returned::of(self.declarations.types(), signature) {
                Returned::InRegisters(assignments) => {
                    // No caller may count on the bits above a `bool`, a `char` or a `short`.
                    let is_c_type =
                        matches!((self.bits(value), result.extension), (8 | 16, _) | (1, Extension::Zero));
                    let parts =
                        if is_c_type { self.regs(value) } else { self.outgoing(value, result.extension) };
                    self.send(mode, &parts, &assignments, &mut operands);
                }
                Returned::InMemory => {
                    let parts = self.regs(value);
                    let buffer = self.own_result_address();
                    self.store_value(mode, &parts, Address::at(buffer, 0));
                    operands.push(read_from(buffer, Reg::RAX));
                }
                Returned::Nothing => {}
            }
        } else if let Some(address) = self.struct_return_address() {
            operands.push(read_from(address, Reg::RAX));
        }
        self.needs.results |= operands.iter().filter_map(|operand| operand.fixed).collect();
        self.emit_barrier(Code::Exit(Exit::Return), &operands);
    }

    /// The register of the parameter through which the function returns a struct, if it has one and no other result.
    fn struct_return_address(&mut self) -> Option<Reg> {
        let signature = self.own_signature();
        let position = signature.parameters.iter().position(|parameter| parameter.struct_return)?;
        if signature.result.is_some() {
            return None;
        }
        Some(match self.parameter_projs()[position] {
            Some(proj) => self.reg(proj),
            None => self.own_result_address(),
        })
    }
}
