//! The roles that the procedure call standard (AAPCS) gives the registers, and its rules for the stack.

use super::inst::Reg;
use crate::machine::{Register, RegisterFile, RegisterSet};

/// Points into the frame of a function that keeps a frame record, or that moves `sp` at run time.
pub(super) const FRAME_POINTER: Reg = Reg::core(11);

/// The caller-saved registers: r0-r3, ip, lr and d0-d7.
pub(super) const CALL_CLOBBERED: RegisterSet = RegisterSet(0x00ff_500f);

/// Those that a function may change without saving them: the caller-saved ones but lr.
pub(super) const SCRATCH: RegisterSet = RegisterSet(0x00ff_100f);

/// All the core registers but sp and pc.
const CORE: RegisterSet = RegisterSet(0x5fff);

/// d0-d15.
const DOUBLES: RegisterSet = RegisterSet(0xffff_0000);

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
pub(super) fn register_file(has_calls: bool, unavailable: RegisterSet) -> RegisterFile {
    RegisterFile {
        classes: [CORE - unavailable, DOUBLES],
        call_clobbered: CALL_CLOBBERED,
        scratch: SCRATCH,
        free_of_charge: if has_calls { CALL_CLOBBERED } else { SCRATCH },
    }
}

impl From<Reg> for Register {
    fn from(reg: Reg) -> Self {
        debug_assert!(reg.virtual_index().is_none());
        Self(reg.0 as u8)
    }
}

impl From<Register> for Reg {
    fn from(register: Register) -> Self {
        Self(register.0.into())
    }
}
