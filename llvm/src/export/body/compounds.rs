//! Vectors and aggregates as values.

use firth_irgraph::{Align, Mode, TypeKind};

use super::{Body, Value};
use crate::export::text::commas;

/// Room on the stack through which the members of a union are read and written.
struct Scratch {
    address: String,
    align: u64,
}

impl Body<'_, '_> {
    pub(super) fn compose(&mut self, mode: Mode, elements: &[Value]) -> Value {
        if matches!(mode, Mode::Vector(_)) && elements.iter().all(Value::is_constant) {
            return self.typed(mode, format!("<{}>", commas(elements)));
        }
        // The members of a union need not cover it. Any other poison is overwritten, element by element.
        let is_covered = !elements.is_empty() && self.union_alignment(mode).is_none();
        let mut compound = self.typed(mode, if is_covered { "poison" } else { "zeroinitializer" });
        let name = self.wanted_name.take();
        for (index, element) in elements.iter().enumerate() {
            if index + 1 == elements.len() {
                self.wanted_name = name;
            }
            compound = self.insert(&compound, index as u32, element);
        }
        compound
    }

    pub(super) fn extract(&mut self, compound: &Value, index: u32, mode: Mode) -> Value {
        if let Some(Scratch { address, align }) = self.union_in_memory(compound) {
            let ty = self.module.types.of_mode(mode);
            return self.define(mode, format_args!("load {ty}, ptr {address}, align {align}"));
        }
        match compound.mode {
            Mode::Vector(_) => self.define(mode, format_args!("extractelement {compound}, i32 {index}")),
            _ => self.define(mode, format_args!("extractvalue {compound}, {index}")),
        }
    }

    pub(super) fn insert(&mut self, compound: &Value, index: u32, element: &Value) -> Value {
        let mode = compound.mode;
        if let Some(Scratch { address, align }) = self.union_in_memory(compound) {
            self.emit(format_args!("store {element}, ptr {address}, align {align}"));
            let with_padding =
                self.step(mode, format_args!("load {}, ptr {address}, align {align}", compound.ty));
            return self.freeze(&with_padding);
        }
        match mode {
            Mode::Vector(_) => {
                self.define(mode, format_args!("insertelement {compound}, {element}, i32 {index}"))
            }
            _ => self.define(mode, format_args!("insertvalue {compound}, {element}, {index}")),
        }
    }

    /// The alignment of a union, and `None` for any other mode.
    fn union_alignment(&self, mode: Mode) -> Option<Align> {
        let types = self.module.program.types();
        match mode {
            Mode::Aggregate(ty) if matches!(types.kind(ty), TypeKind::Union(_)) => {
                Some(types.layout(ty)?.align)
            }
            _ => None,
        }
    }

    /// Stores a union in room of its own. It does nothing for any other value.
    fn union_in_memory(&mut self, compound: &Value) -> Option<Scratch> {
        let align = self.union_alignment(compound.mode)?.bytes();
        let address = format!("%{}", self.scope.fresh(b"union"));
        self.scratch_slots += &format!("  {address} = alloca {}, align {align}\n", compound.ty);
        self.emit(format_args!("store {compound}, ptr {address}, align {align}"));
        Some(Scratch { address, align })
    }
}
