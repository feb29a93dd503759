//! The addresses of functions, variables and thread-locals, in position-independent code.

use firth_irgraph::Entity;

use super::Selector;
use super::constants::Constant;
use super::output::{read_from, written_to};
use crate::arm32::inst::{AluOp, Kind, Operand2, Reg, Sym, Via, alu};
use crate::machine::Class;
use crate::select::Reach;

impl Selector<'_> {
    /// The register for an address at an offset from an entity, unless that takes an addition of its own.
    pub(super) fn entity_address(&mut self, entity: Entity, offset: i32) -> Option<Reg> {
        let symbol = Sym::Entity(entity);
        match self.reach(entity) {
            Reach::Direct if offset == 0 => {
                Some(self.address_constant(entity, Constant::Symbol(symbol, Via::Pc, 0)))
            }
            Reach::Direct => Some(self.constant(Constant::Symbol(symbol, Via::Pc, offset))),
            _ if offset != 0 => None,
            Reach::Got => Some(self.address_constant(entity, Constant::Symbol(symbol, Via::Got, 0))),
            Reach::InitialExec => Some(self.initial_exec_address(symbol)),
            Reach::GeneralDynamic => Some(self.general_dynamic_address(symbol)),
        }
    }

    fn initial_exec_address(&mut self, symbol: Sym) -> Reg {
        let offset = self.constant(Constant::Symbol(symbol, Via::TlsOffset, 0));
        let thread = self.emit_word(|rd| Kind::ThreadPointer { rd });
        self.emit_word(|rd| alu(AluOp::Add, rd, thread, Operand2::Reg(offset)))
    }

    fn general_dynamic_address(&mut self, symbol: Sym) -> Reg {
        let descriptor = self.constant(Constant::Symbol(symbol, Via::TlsDescriptor, 0));
        let address = self.new_reg(Class::Integer);
        self.call_routine("__tls_get_addr", &[read_from(descriptor, Reg::R0), written_to(address, Reg::R0)]);
        address
    }
}
