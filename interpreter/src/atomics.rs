//! The atomic operations that both read and write. There is one thread, so each is a load and a store.

use firth_irgraph::{Access, Mode, Op, Relation, Sign, Update};

use super::{Interpreter, Stop, Value, pure};

impl Interpreter<'_> {
    pub(super) fn update(
        &mut self,
        update: Update,
        access: Access,
        address: u64,
        operand: Value,
    ) -> Result<Value, Stop> {
        let (old, types) = (self.load(access, address)?, self.types());
        let apply = |op: Op, mode| pure::apply(types, &op, mode, &[old.clone(), operand.clone()]);
        let keep_old_if = |relation| {
            let keeps = apply(Op::Cmp(relation), Mode::I1);
            pure::apply(types, &Op::Mux, access.mode, &[keeps, old.clone(), operand.clone()])
        };
        let new = match update {
            Update::Add => apply(Op::Add, access.mode),
            Update::Sub => apply(Op::Sub, access.mode),
            Update::And => apply(Op::And, access.mode),
            Update::Nand => pure::apply(types, &Op::Not, access.mode, &[apply(Op::And, access.mode)]),
            Update::Or => apply(Op::Or, access.mode),
            Update::Xor => apply(Op::Xor, access.mode),
            Update::Min(Sign::Signed) => keep_old_if(Relation::SLT),
            Update::Min(Sign::Unsigned) => keep_old_if(Relation::ULT),
            Update::Max(Sign::Signed) => keep_old_if(Relation::SGT),
            Update::Max(Sign::Unsigned) => keep_old_if(Relation::UGT),
            Update::Exchange => operand.clone(),
            _ => {
                return Err(Stop::Unsupported(format!(
                    "the interpreter cannot execute the update {update:?}"
                )));
            }
        };
        self.store(access, address, new)?;
        Ok(old)
    }

    pub(super) fn exchange(
        &mut self,
        access: Access,
        address: u64,
        expected: Value,
        replacement: Value,
    ) -> Result<Value, Stop> {
        let old = self.load(access, address)?;
        if !(old.is_specified() && expected.is_specified()) {
            return Err(Stop::unspecified("what is compared and exchanged"));
        }
        if old.cells == expected.cells {
            self.store(access, address, replacement)?;
        }
        Ok(old)
    }
}
