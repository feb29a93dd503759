//! Stack probes, which keep a large allocation from jumping over the guard page below the stack.
//!
//! The aim is that `sp` is never a whole guard page below the last address that was touched. A function may leave
//! [`MOST_UNPROBED`] bytes untouched. Any larger allocation, and any whose size is not known, first touches a word in
//! every [`INTERVAL`] bytes, down to where `sp` will be.

use super::inst::{AluOp, Condition, Inst, Kind, Operand2, Reg, alu};
use super::registers::GUARD_PAGE;
use crate::finish::LOOP_START;

/// The largest frame that needs no probe.
pub(super) const MOST_UNPROBED: u32 = GUARD_PAGE / 4;

/// It leaves room for the bytes that the caller has not touched.
const INTERVAL: u32 = GUARD_PAGE / 2;

/// The body of a loop that lowers `cursor` by `distance` bytes, and runs `touch` after each step. It changes both
/// registers and the flags. The last step is cut short, so the last probe is exactly at the end.
pub(super) fn probe_loop(cursor: Reg, distance: Reg, touch: Kind) -> Vec<Inst> {
    let step = Operand2::Imm(INTERVAL);
    vec![
        alu(AluOp::Sub, cursor, cursor, step).into(),
        Kind::Alu { op: AluOp::Sub, set_flags: true, rd: distance, rn: distance, operand: step }.into(),
        // After a borrow the distance is negative, so subtracting it takes back what was too much.
        alu(AluOp::Sub, cursor, cursor, Operand2::Reg(distance)).when(Condition::Lo),
        touch.into(),
        Kind::Branch { target: LOOP_START }.when(Condition::Hi),
    ]
}
