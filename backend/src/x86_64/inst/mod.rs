//! The baseline instructions of x86-64: the integer ones, SSE2, and as much of the x87 as `long double` needs.
//!
//! One type serves from selection to emission. An instruction has an operation, a size, a destination and a source, of
//! which at most one is in memory. What each operation does with them is a row of the table in `operation`, from which
//! its effects, its text and its encoding all follow.

mod condition;
mod display;
mod effects;
mod encode;
mod intrinsic;
mod operand;
mod operation;

pub(super) use self::condition::Condition;
pub(super) use self::display::{Names, general_register, register_name};
pub(super) use self::encode::Reference;
pub(super) use self::intrinsic::{IntrinsicId, Shape};
pub(super) use self::operand::{Address, Base, Literal, Operand, Size, Via};
pub(super) use self::operation::{FloatOp, Op, Precision, Role, X87};
pub(super) use super::registers::Reg;
pub(super) use crate::code::Area;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Inst {
    pub(super) op: Op,
    /// The size of its general registers, and of the memory that an integer operation accesses.
    pub(super) size: Size,
    /// The operand that AT&T's syntax names last. A comparison only reads it.
    pub(super) destination: Operand,
    pub(super) source: Operand,
    /// The constant of an operation with three operands. For a call it has a bit for each register that is passed.
    pub(super) third: i32,
    /// It has the prefix `lock`.
    pub(super) is_locked: bool,
}

impl Inst {
    pub(super) fn new(
        op: Op,
        size: Size,
        destination: impl Into<Operand>,
        source: impl Into<Operand>,
    ) -> Self {
        Self { op, size, destination: destination.into(), source: source.into(), third: 0, is_locked: false }
    }

    /// An instruction on `xmm` registers, on which the size has no bearing.
    pub(super) fn sse(op: Op, destination: impl Into<Operand>, source: impl Into<Operand>) -> Self {
        Self::new(op, Size::Long, destination, source)
    }

    /// An instruction that has only a source, such as a jump or a push.
    pub(super) fn taking(op: Op, source: impl Into<Operand>) -> Self {
        Self::new(op, Size::Quad, Operand::None, source)
    }

    /// An instruction without operands.
    pub(super) fn bare(op: Op) -> Self {
        Self::taking(op, Operand::None)
    }

    pub(super) fn with_third(self, third: i32) -> Self {
        Self { third, ..self }
    }

    pub(super) fn mov(size: Size, destination: impl Into<Operand>, source: impl Into<Operand>) -> Self {
        Self::new(Op::Mov, size, destination, source)
    }

    pub(super) fn lea(destination: Reg, address: Address) -> Self {
        Self::new(Op::Lea, Size::Quad, destination, address)
    }

    /// Moves 4, 8 or 16 bytes between an `xmm` register and memory.
    pub(super) fn move_float(bytes: u8, destination: impl Into<Operand>, source: impl Into<Operand>) -> Self {
        Self::sse(Op::MoveFloat(bytes), destination, source)
    }

    /// The shortest instruction that puts these bits in a register, and leaves the flags alone.
    pub(super) fn move_immediate(destination: Reg, bits: u64) -> Self {
        let size = if u32::try_from(bits).is_ok() { Size::Long } else { Size::Quad };
        Self::mov(size, destination, bits.cast_signed())
    }
}
