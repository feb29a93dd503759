//! Emitting ARM instructions, whose operands and effects follow from what they are.

use super::Selector;
use crate::arm32::code::{Area, Code};
use crate::arm32::inst::{self, Condition, Inst, Kind, Reg};
use crate::machine::{Class, Effect, Operand, RegisterSet, Role, Value};
pub(super) use crate::select::{Operands, read, read_from, written_to};

/// Uses in r0, r1 and so on.
pub(super) fn read_from_r0_on(regs: impl IntoIterator<Item = Reg>) -> Operands {
    regs.into_iter().zip(0..).map(|(reg, number)| read_from(reg, Reg::core(number))).collect()
}

/// Adds an instruction's virtual registers. Each that it modifies starts as the next of `old`.
fn collect_operands(kind: Kind, mut old: &[Reg], operands: &mut Operands) {
    Inst::from(kind).visit_regs(|&mut reg, role| {
        let Some(value) = reg.virtual_index().map(Value) else { return };
        match role {
            inst::Role::Use => operands.push(Operand::new(value, Role::Use)),
            // The two instructions of a `Code::Either` share their result.
            inst::Role::Def if operands.contains(&Operand::new(value, Role::Def)) => {}
            inst::Role::Def => operands.push(Operand::new(value, Role::Def)),
            inst::Role::Modify => {
                let old = *old.split_off_first().expect("a modified register has an old value");
                operands.extend([read(old), Operand::new(value, Role::Update)]);
            }
        }
    });
}

impl Selector<'_> {
    /// Adds an instruction, whose operands and effect follow from what it is.
    fn emit_inst(&mut self, inst: Inst, area: Option<Area>, old: &[Reg]) {
        let mut operands = Operands::new();
        collect_operands(inst.kind, old, &mut operands);
        let effect = if inst.writes_memory() {
            Effect::Writes
        } else if inst.reads_memory() {
            Effect::Reads
        } else {
            Effect::None
        };
        let code = area.map_or(Code::Plain(inst), |area| Code::Framed(inst, area));
        self.emit_code(code, &operands, effect, RegisterSet::default());
    }

    pub(super) fn emit(&mut self, inst: impl Into<Inst>) {
        self.emit_inst(inst.into(), None, &[]);
    }

    /// Adds a two-address instruction: one that modifies its results, which start as copies of `old`.
    pub(super) fn emit_update(&mut self, kind: Kind, old: &[Reg]) {
        self.emit_inst(kind.into(), None, old);
    }

    /// Adds an instruction whose base, if there is an area, is the bottom of that.
    pub(super) fn emit_in(&mut self, area: Option<Area>, kind: Kind) {
        self.emit_inst(kind.into(), area, &[]);
    }

    /// Adds two ways to compute one result, chosen by the flags.
    pub(super) fn emit_either(&mut self, cond: Condition, if_true: Kind, if_false: Kind) {
        let mut operands = Operands::new();
        collect_operands(if_true, &[], &mut operands);
        collect_operands(if_false, &[], &mut operands);
        let code = Code::Either(if_true.when(cond), if_false.when(cond.inverse()));
        self.emit_code(code, &operands, Effect::None, RegisterSet::default());

        // If the result takes the register of a value that is only copied, that copy disappears.
        let copied = [if_true.copied_register(), if_false.copied_register()];
        for (position, operand) in operands.iter().enumerate() {
            if copied.contains(&Some(operand.value.into())) {
                self.prefer_in_place(position);
            }
        }
    }

    /// Adds the instruction that `make` gives for a new register, and returns that register.
    pub(super) fn emit_to_new(&mut self, class: Class, make: impl FnOnce(Reg) -> Kind) -> Reg {
        let rd = self.new_reg(class);
        self.emit(make(rd));
        rd
    }

    /// The same for a core register.
    pub(super) fn emit_word(&mut self, make: impl FnOnce(Reg) -> Kind) -> Reg {
        self.emit_to_new(Class::Integer, make)
    }
}
