//! The roles that the procedure call standard (AAPCS) gives the registers, and its rules for the stack.

use super::inst::{Precision, Reg};
use crate::machine::{Register, RegisterFile, RegisterSet};

/// Points into the frame of a function that keeps a frame record, or that moves `sp` at run time.
pub(super) const FRAME_POINTER: Reg = Reg::core(11);

/// The caller-saved registers: r0-r3, ip, lr, and d0-d7, which are s0-s15.
pub(super) const CALL_CLOBBERED: RegisterSet = RegisterSet(0xffff_00ff_500f);

/// Those that a function may change without saving them: the caller-saved ones but lr.
pub(super) const SCRATCH: RegisterSet = RegisterSet(0xffff_00ff_100f);

/// All the core registers but sp and pc.
const CORE: RegisterSet = RegisterSet(0x5fff);

/// d0-d15.
const DOUBLES: RegisterSet = RegisterSet(0xffff_0000);

/// s0-s31.
const SINGLES: RegisterSet = RegisterSet(0xffff_ffff_0000_0000);

/// `ldrd` and `strd` take an even register and the next, and so does an access to two singles as one double.
const PAIR_STARTS: RegisterSet = RegisterSet(0x5555_5555_0000_5555);

/// The caller-saved registers go first, from the top, which leaves those that carry arguments free for as long as
/// possible. The callee-saved ones follow from the bottom, so that those which must be saved form one range.
const CORE_ORDER: [Register; 14] = Register::numbered(0, [14, 12, 3, 2, 1, 0, 4, 5, 6, 7, 8, 9, 10, 11]);
const DOUBLE_ORDER: [Register; 16] =
    Register::numbered(16, [7, 6, 5, 4, 3, 2, 1, 0, 8, 9, 10, 11, 12, 13, 14, 15]);
const SINGLE_ORDER: [Register; 32] = Register::numbered(
    32,
    [
        15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27,
        28, 29, 30, 31,
    ],
);

/// Arguments go in r0 to r3.
pub(super) const ARGUMENT_REGISTERS: u32 = 4;

/// The callee-saved VFP registers are d8 to d15.
pub(super) const FIRST_CALLEE_SAVED_DOUBLE: u8 = 8;

/// What `sp` is a multiple of at each call.
pub(super) const STACK_ALIGN: u32 = 8;

/// The fewest bytes below a stack that Linux and its C libraries make inaccessible.
pub(super) const GUARD_PAGE: u32 = 4096;

pub(super) fn set_of(regs: impl IntoIterator<Item = Reg>) -> RegisterSet {
    regs.into_iter().map(Register::from).collect()
}

/// What the allocator may use. A function that makes calls saves lr anyway, so using that costs it nothing more.
/// Its floats are all in S registers or all in D registers, so that no two registers overlap.
pub(super) fn register_file(has_calls: bool, unavailable: RegisterSet, floats: Precision) -> RegisterFile {
    let (float_registers, float_order): (RegisterSet, &[Register]) = match floats {
        Precision::Single => (SINGLES, &SINGLE_ORDER),
        Precision::Double => (DOUBLES, &DOUBLE_ORDER),
    };
    RegisterFile {
        classes: [CORE - unavailable, float_registers],
        caller_saved: CALL_CLOBBERED,
        scratch: SCRATCH,
        free_of_charge: if has_calls { CALL_CLOBBERED } else { SCRATCH },
        allocation_order: [&CORE_ORDER, float_order],
        pair_starts: PAIR_STARTS,
    }
}
