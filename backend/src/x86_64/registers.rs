//! The registers, the roles that the System V ABI gives them, and its rules for the stack.

use super::X86_64;
use crate::machine::{Register, RegisterFile, RegisterSet};

/// A register: 0 to 15 are the general ones by their numbers in machine code, and 16 to 31 are `xmm0` to `xmm15`.
pub(super) type Reg = crate::code::Reg<X86_64>;

impl Reg {
    pub(super) const RAX: Self = Self::new(0);
    pub(super) const RCX: Self = Self::new(1);
    pub(super) const RDX: Self = Self::new(2);
    pub(super) const RSP: Self = Self::new(4);
    pub(super) const RBP: Self = Self::new(5);
    pub(super) const RSI: Self = Self::new(6);
    pub(super) const RDI: Self = Self::new(7);
    pub(super) const R8: Self = Self::new(8);
    pub(super) const R9: Self = Self::new(9);
    /// It carries no argument and no result, so prologues and epilogues may use it.
    pub(super) const R10: Self = Self::new(10);
    /// Nor does this one, which has the target of an indirect tail call.
    pub(super) const R11: Self = Self::new(11);

    pub(super) const fn xmm(number: u32) -> Self {
        Self::new(16 + number)
    }

    pub(super) const fn is_xmm(self) -> bool {
        matches!(self.0, 16..32)
    }

    /// A physical register's number in its bank.
    pub(super) const fn number(self) -> u8 {
        (self.0 % 16) as u8
    }

    /// The set of a physical register.
    pub(super) const fn as_set(self) -> RegisterSet {
        RegisterSet(1 << self.0)
    }

    /// A general register's number in DWARF.
    pub(super) fn dwarf(self) -> gimli::Register {
        const NUMBERS: [u16; 16] = [0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15];
        gimli::Register(NUMBERS[self.0 as usize])
    }
}

pub(super) const INTEGER_ARGUMENTS: [Reg; 6] = [Reg::RDI, Reg::RSI, Reg::RDX, Reg::RCX, Reg::R8, Reg::R9];
/// Arguments go in `xmm0` to `xmm7`.
pub(super) const FLOAT_ARGUMENTS: u32 = 8;
/// The ABI has only the first two. LLVM takes the third for values that C cannot return.
pub(super) const INTEGER_RESULTS: [Reg; 3] = [Reg::RAX, Reg::RDX, Reg::RCX];

/// `rbx`, `rbp` and `r12` to `r15`.
pub(super) const CALLEE_SAVED: RegisterSet = RegisterSet(0xf028);
/// All the others but `rsp`.
pub(super) const CALL_CLOBBERED: RegisterSet = RegisterSet(0xffff_0fc7);
pub(super) const EVERY_REGISTER: RegisterSet = RegisterSet(0xffff_ffff);

const GENERAL: RegisterSet = RegisterSet(0xffef);
const XMM: RegisterSet = RegisterSet(0xffff_0000);

/// The caller-saved registers go first, and those that need no REX prefix before the others. `r12` and `r13` go last,
/// since an address takes a byte more with either as its base.
pub(super) const GENERAL_ORDER: [Register; 15] =
    Register::numbered(0, [0, 1, 2, 6, 7, 8, 9, 10, 11, 3, 5, 14, 15, 12, 13]);
pub(super) const XMM_ORDER: [Register; 16] =
    Register::numbered(16, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]);

/// What `rsp` is a multiple of at each call.
pub(super) const STACK_ALIGN: u32 = 16;

/// So many bytes below `rsp` are safe from signal handlers.
pub(super) const RED_ZONE: u32 = 128;

/// The fewest bytes below a stack that Linux and its C libraries make inaccessible.
pub(super) const GUARD_PAGE: u32 = 4096;

/// What the allocator may use.
pub(super) fn register_file(unavailable: RegisterSet) -> RegisterFile {
    RegisterFile {
        classes: [GENERAL - unavailable, XMM],
        caller_saved: CALL_CLOBBERED,
        scratch: CALL_CLOBBERED,
        free_of_charge: CALL_CLOBBERED,
        allocation_order: [&GENERAL_ORDER, &XMM_ORDER],
        pair_starts: RegisterSet::default(),
    }
}
