//! Shorthands for the commonest instructions, and the sequences for constants that do not fit one.

use super::{Address, AluOp, CompareOp, Kind, Operand2, Reg, Shift, ShiftOp, Width};

/// `rd = rn op operand`, leaving the flags alone.
pub(crate) fn alu(op: AluOp, rd: Reg, rn: Reg, operand: Operand2) -> Kind {
    Kind::Alu { op, set_flags: false, rd, rn, operand }
}

pub(crate) fn mov(rd: Reg, operand: Operand2) -> Kind {
    Kind::Move { invert: false, set_flags: false, rd, operand }
}

/// `cmp rn, operand`.
pub(crate) fn compare(rn: Reg, operand: Operand2) -> Kind {
    Kind::Compare { op: CompareOp::Cmp, rn, operand }
}

pub(crate) fn load_word(rt: Reg, address: Address) -> Kind {
    Kind::Load { width: Width::Word, rt, address }
}

pub(crate) fn store_word(rt: Reg, address: Address) -> Kind {
    Kind::Store { width: Width::Word, rt, address }
}

/// A register that is shifted by a constant, as a second operand.
pub(crate) fn shifted(reg: Reg, op: ShiftOp, amount: u32) -> Operand2 {
    Operand2::Shifted(reg, Shift { op, amount: amount as u8 })
}

/// The one `mov`, `mvn` or `movw` that makes this constant, if there is one.
pub(crate) fn move_immediate(rd: Reg, value: u32) -> Option<Kind> {
    if let Some(operand) = Operand2::immediate(value) {
        return Some(mov(rd, operand));
    }
    if let Some(operand) = Operand2::immediate(!value) {
        return Some(Kind::Move { invert: true, set_flags: false, rd, operand });
    }
    let value = u16::try_from(value).ok()?;
    Some(Kind::Movw { rd, value })
}

/// The one or two instructions that make any constant.
pub(crate) fn move_word(rd: Reg, value: u32) -> impl Iterator<Item = Kind> {
    let kinds = match move_immediate(rd, value) {
        Some(only) => [Some(only), None],
        None => [
            Some(Kind::Movw { rd, value: value as u16 }),
            Some(Kind::Movt { rd, value: (value >> 16) as u16 }),
        ],
    };
    kinds.into_iter().flatten()
}

/// `rd = rn + value`, in as many instructions as the value needs. It changes neither flags nor other registers.
pub(crate) fn add_immediate(rd: Reg, rn: Reg, value: i32) -> impl Iterator<Item = Kind> {
    let op = if value < 0 { AluOp::Sub } else { AluOp::Add };
    let mut rest = value.unsigned_abs();
    let mut source = rn;
    std::iter::from_fn(move || {
        if rest == 0 && source == rd {
            return None;
        }
        // Each step takes the lowest eight bits that are left, from an even position, since that is an immediate.
        let position = rest.trailing_zeros() & !1;
        let chunk = rest & 0xffu32.unbounded_shl(position);
        let step = alu(op, rd, source, Operand2::Imm(chunk));
        rest -= chunk;
        source = rd;
        Some(step)
    })
}
