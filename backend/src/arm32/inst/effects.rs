//! What an instruction reads and writes: registers, flags, memory and the program counter.

use super::{
    Address, AluOp, Condition, FloatOp, FloatUnaryOp, Half, Indexing, Inst, Kind, Offset, Operand2, Reg,
};

/// What an instruction does with a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    Use,
    Def,
    /// Both reads and writes it, or writes only a part.
    Modify,
}

use Role::{Def, Modify, Use};

fn modify_if(modifies: bool, otherwise: Role) -> Role {
    if modifies { Modify } else { otherwise }
}

impl Inst {
    /// Visits every register field, in the order of the assembly syntax.
    ///
    /// A conditional instruction may leave its results as they were, so it modifies them. Register lists,
    /// and registers that are implied (`sp` in `push`, `lr` in `bl`), are not fields.
    #[inline]
    pub(crate) fn visit_regs(&mut self, mut visit: impl FnMut(&mut Reg, Role)) {
        let def = if self.cond == Condition::Al { Def } else { Modify };
        macro_rules! each {
            ($($reg:expr => $role:expr),*) => {{ $(visit($reg, $role);)* }};
        }
        match &mut self.kind {
            Kind::Alu { rd, rn, operand, .. } => {
                each!(rd => def, rn => Use);
                operand.visit_regs(visit);
            }
            Kind::Move { rd, operand, .. } => {
                visit(rd, def);
                operand.visit_regs(visit);
            }
            Kind::Compare { rn, operand, .. } => {
                visit(rn, Use);
                operand.visit_regs(visit);
            }
            Kind::Movw { rd, .. }
            | Kind::ThreadPointer { rd }
            | Kind::FloatMoveImmediate { rd, .. }
            | Kind::Literal { rd, .. }
            | Kind::FloatLiteral { rd, .. }
            | Kind::SymbolAddress { rd, .. }
            | Kind::LoadSymbol { rt: rd, .. }
            | Kind::LabelAddress { rd, .. } => visit(rd, def),
            Kind::Movt { rd, .. } | Kind::BitInsert { rd, rn: None, .. } => visit(rd, Modify),
            Kind::BitInsert { rd, rn: Some(rn), .. } => each!(rd => Modify, rn => Use),
            Kind::Mul { rd, rn, rm, .. }
            | Kind::MulHigh { rd, rn, rm }
            | Kind::MulHalves { rd, rn, rm, add: None, .. }
            | Kind::Div { rd, rn, rm, .. }
            | Kind::Extend { rd, add: Some(rn), rm, .. }
            | Kind::StoreExclusive { status: rd, rt: rn, base: rm, .. }
            | Kind::CoreToDouble { rd, low: rn, high: rm } => each!(rd => def, rn => Use, rm => Use),
            Kind::MulAdd { rd, rn, rm, ra, .. }
            | Kind::MulHalves { rd, rn, rm, add: Some(ra), .. }
            | Kind::StoreExclusivePair { status: rd, rt: rn, rt2: rm, base: ra } => {
                each!(rd => def, rn => Use, rm => Use, ra => Use);
            }
            Kind::MulLong { accumulate, low, high, rn, rm, .. } => {
                let result = modify_if(*accumulate, def);
                each!(low => result, high => result, rn => Use, rm => Use);
            }
            Kind::Extend { rd, add: None, rm, .. }
            | Kind::BitExtract { rd, rn: rm, .. }
            | Kind::Saturate { rd, rn: rm, .. }
            | Kind::Unary { rd, rm, .. }
            | Kind::LoadExclusive { rt: rd, base: rm, .. }
            | Kind::FloatUnary { rd, rm, .. }
            | Kind::CoreToSingle { rd, rm }
            | Kind::SingleToCore { rd, rm }
            | Kind::Convert { rd, rm, .. }
            | Kind::FloatLoad { rt: rd, base: rm, .. } => each!(rd => def, rm => Use),
            Kind::FloatLoadAndStep { rt, base, .. } => each!(rt => def, base => Modify),
            Kind::FloatStoreAndStep { rt, base, .. } => each!(rt => Use, base => Modify),
            Kind::Load { rt, address, .. } => {
                visit(rt, def);
                address.visit_regs(visit);
            }
            Kind::Store { rt, address, .. } => {
                visit(rt, Use);
                address.visit_regs(visit);
            }
            Kind::LoadPair { rt, rt2, address } => {
                each!(rt => def, rt2 => def);
                address.visit_regs(visit);
            }
            Kind::StorePair { rt, rt2, address } => {
                each!(rt => Use, rt2 => Use);
                address.visit_regs(visit);
            }
            Kind::LoadMultiple { base, write_back, .. } | Kind::StoreMultiple { base, write_back, .. } => {
                visit(base, modify_if(*write_back, Use));
            }
            Kind::LoadExclusivePair { rt: low, rt2: high, base: rm }
            | Kind::DoubleToCore { low, high, rm } => {
                each!(low => def, high => def, rm => Use);
            }
            Kind::BranchReg { rm }
            | Kind::CallReg { rm }
            | Kind::Preload { base: rm, offset: Offset::Imm(_) }
            | Kind::FloatCompare { rn: rm, rm: None, .. }
            | Kind::JumpTable { index: rm, .. } => visit(rm, Use),
            Kind::Preload { base: rn, offset: Offset::Reg { index: rm, .. } }
            | Kind::FloatCompare { rn, rm: Some(rm), .. }
            | Kind::FloatStore { rt: rn, base: rm, .. } => each!(rn => Use, rm => Use),
            Kind::Float { op, rd, rn, rm, .. } => {
                let accumulates = matches!(op, FloatOp::MulAdd | FloatOp::MulSub);
                each!(rd => modify_if(accumulates, def), rn => Use, rm => Use);
            }
            Kind::MoveHalf { rd, to, rm, .. } => each!(rd => modify_if(*to == Half::High, def), rm => Use),
            Kind::Custom(custom) => {
                visit(&mut custom.rd, def);
                custom.operands_mut().iter_mut().for_each(|operand| visit(operand, Use));
            }
            Kind::Push { .. }
            | Kind::Pop { .. }
            | Kind::FloatPush { .. }
            | Kind::FloatPop { .. }
            | Kind::ClearExclusive
            | Kind::Barrier
            | Kind::Undefined { .. }
            | Kind::Breakpoint
            | Kind::Nop
            | Kind::Branch { .. }
            | Kind::Call { .. }
            | Kind::TailCall { .. }
            | Kind::FloatFlags => {}
        }
    }

    /// Whether it may change the flags, as any call does. The VFP's flags count too, so that nothing which
    /// minds flags comes between `vcmp` and `vmrs`.
    pub(crate) fn sets_flags(&self) -> bool {
        match self.kind {
            Kind::Alu { set_flags, .. } | Kind::Move { set_flags, .. } | Kind::Mul { set_flags, .. } => {
                set_flags
            }
            Kind::Compare { .. } | Kind::FloatCompare { .. } | Kind::FloatFlags => true,
            _ => self.is_call(),
        }
    }

    /// Whether it depends on the core's or the VFP's flags.
    pub(crate) fn reads_flags(&self) -> bool {
        self.cond != Condition::Al || self.kind.consumes_flags()
    }

    /// Whether it may read memory that can change, which literals and the GOT cannot.
    pub(crate) fn reads_memory(&self) -> bool {
        self.orders_memory()
            || matches!(
                self.kind,
                Kind::Load { .. }
                    | Kind::LoadSymbol { .. }
                    | Kind::LoadPair { .. }
                    | Kind::LoadMultiple { .. }
                    | Kind::Pop { .. }
                    | Kind::FloatPop { .. }
                    | Kind::FloatLoad { .. }
                    | Kind::FloatLoadAndStep { .. }
            )
    }

    /// Whether it may write memory.
    pub(crate) fn writes_memory(&self) -> bool {
        self.orders_memory()
            || matches!(
                self.kind,
                Kind::Store { .. }
                    | Kind::StorePair { .. }
                    | Kind::StoreMultiple { .. }
                    | Kind::Push { .. }
                    | Kind::FloatPush { .. }
                    | Kind::FloatStore { .. }
                    | Kind::FloatStoreAndStep { .. }
            )
    }

    /// Whether no access may move past it, so that it counts as both a read and a write.
    fn orders_memory(&self) -> bool {
        self.is_call()
            || matches!(
                self.kind,
                Kind::LoadExclusive { .. }
                    | Kind::StoreExclusive { .. }
                    | Kind::LoadExclusivePair { .. }
                    | Kind::StoreExclusivePair { .. }
                    | Kind::ClearExclusive
                    | Kind::Barrier
                    | Kind::Undefined { .. }
                    | Kind::Breakpoint
            )
    }

    /// Whether it calls a function, be it as a tail call.
    pub(crate) fn is_call(&self) -> bool {
        matches!(self.kind, Kind::Call { .. } | Kind::TailCall { .. } | Kind::CallReg { .. })
    }

    /// Whether it can have a condition.
    pub(crate) fn is_predicable(&self) -> bool {
        !matches!(
            self.kind,
            Kind::ClearExclusive
                | Kind::Barrier
                | Kind::Preload { .. }
                | Kind::Custom(_)
                | Kind::Undefined { .. }
                | Kind::Breakpoint
        )
    }

    /// Whether the instruction after it may run next.
    pub(crate) fn falls_through(&self) -> bool {
        let jumps = match self.kind {
            Kind::JumpTable { .. } => return false,
            Kind::Branch { .. } | Kind::TailCall { .. } | Kind::BranchReg { .. } => true,
            Kind::Pop { regs } | Kind::LoadMultiple { regs, .. } => regs.contains(Reg::PC),
            Kind::Load { rt, .. } => rt == Reg::PC,
            _ => false,
        };
        !jumps || self.cond != Condition::Al
    }
}

impl Kind {
    /// Whether flags are among its operands, as the carry is for `adc`.
    pub(crate) fn consumes_flags(&self) -> bool {
        matches!(self, Self::Alu { op: AluOp::Adc | AluOp::Sbc | AluOp::Rsc, .. } | Self::FloatFlags)
    }

    /// The register that it does nothing but copy.
    pub(crate) fn copied_register(&self) -> Option<Reg> {
        match *self {
            Self::Move { invert: false, operand: Operand2::Reg(rm), .. }
            | Self::FloatUnary { op: FloatUnaryOp::Move, rm, .. } => Some(rm),
            _ => None,
        }
    }
}

impl Operand2 {
    #[inline]
    fn visit_regs(&mut self, mut visit: impl FnMut(&mut Reg, Role)) {
        match self {
            Self::Imm(_) => {}
            Self::Reg(rm) | Self::Shifted(rm, _) => visit(rm, Use),
            Self::ShiftedByReg(rm, _, amount) => {
                visit(rm, Use);
                visit(amount, Use);
            }
        }
    }
}

impl Address {
    #[inline]
    fn visit_regs(&mut self, mut visit: impl FnMut(&mut Reg, Role)) {
        visit(&mut self.base, if self.indexing == Indexing::Offset { Use } else { Modify });
        if let Offset::Reg { index, .. } = &mut self.offset {
            visit(index, Use);
        }
    }
}
