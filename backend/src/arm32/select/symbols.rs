//! The addresses of functions, variables and thread-locals, in position-independent code.
//!
//! | Entity | How it is found |
//! |---|---|
//! | Certain to be in this executable or shared object | At a fixed distance from `pc` |
//! | Any other | In the global offset table (GOT) |
//! | A thread-local of a module that is loaded with the program | Initial-exec: the thread pointer plus an offset from the GOT |
//! | Any other thread-local | General-dynamic: a call of `__tls_get_addr` |
//!
//! ELF's other two models are special cases of these. Local-exec is compiled as initial-exec, and local-dynamic as
//! general-dynamic.

use firth_irgraph::{Entity, EntityKind, Global, Linkage, TlsModel, Visibility};
use rustc_hash::FxHashSet;

use super::Selector;
use super::constants::Constant;
use super::output::{read_from, written_to};
use crate::arm32::inst::{AluOp, Kind, Operand2, Reg, Sym, Via, alu};
use crate::machine::Class;

impl<'a> Selector<'a> {
    /// The register for an address at an offset from an entity, unless that takes an addition of its own.
    pub(super) fn entity_address(&mut self, entity: Entity, offset: i32) -> Option<Reg> {
        let symbol = Sym::Entity(entity);
        let thread_local = self.variable_behind(entity).filter(|variable| variable.thread_local);
        if thread_local.is_none() && self.is_dso_local(entity) {
            return Some(self.constant(Constant::Symbol(symbol, Via::Pc, offset)));
        }
        if offset != 0 {
            return None;
        }
        Some(match thread_local {
            None => self.constant(Constant::Symbol(symbol, Via::Got, 0)),
            Some(variable) if self.is_in_static_tls(entity, variable) => self.initial_exec_address(symbol),
            Some(_) => self.general_dynamic_address(symbol),
        })
    }

    /// Whether the entity is certain to be in the module that is being linked. A weak one may be absent.
    fn is_dso_local(&self, entity: Entity) -> bool {
        let data = self.declarations.entity(entity);
        let cannot_be_preempted = data.dso_local || data.visibility != Visibility::Default;
        data.linkage.is_local() || (cannot_be_preempted && data.linkage != Linkage::Weak)
    }

    /// The variable that the entity is, or that it is an alias of.
    fn variable_behind(&self, mut entity: Entity) -> Option<&'a Global> {
        let declarations = self.declarations;
        let mut aliases = FxHashSet::default();
        loop {
            match &declarations.entity(entity).kind {
                EntityKind::Global(global) => return Some(global),
                EntityKind::Alias(value) if aliases.insert(entity) => {
                    (entity, _) = declarations.constants().as_address(*value)?;
                }
                _ => return None,
            }
        }
    }

    /// Whether a thread-local is certain to be in the block that each thread starts with. That block has little room
    /// to spare, so `dlopen` refuses a library that needs a place there.
    fn is_in_static_tls(&self, entity: Entity, variable: &Global) -> bool {
        let declarations = self.declarations;
        let may_be_library =
            declarations.target_flag("PIC Level") > 0 && declarations.target_flag("PIE Level") == 0;
        variable.tls_model >= TlsModel::InitialExec || (!may_be_library && self.is_dso_local(entity))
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
