//! The registers that instructions name, before and after allocation.

use std::fmt;
use std::marker::PhantomData;

use super::Isa;
use crate::machine::{Register, Value};

/// How many numbers are set aside for physical registers. The allocator's [`Register`]s have the same numbers.
const PHYSICAL_REGISTERS: u32 = 64;

/// A physical or virtual register of an instruction set.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Reg<I>(pub(crate) u32, PhantomData<I>);

impl<I> Reg<I> {
    pub(crate) const fn new(number: u32) -> Self {
        Self(number, PhantomData)
    }

    /// `v<index>`.
    pub(crate) const fn virt(index: u32) -> Self {
        Self::new(PHYSICAL_REGISTERS + index)
    }

    /// The register so many after this one.
    pub(crate) const fn plus(self, count: usize) -> Self {
        Self::new(self.0 + count as u32)
    }

    /// The index of a virtual register.
    pub(crate) const fn virtual_index(self) -> Option<u32> {
        self.0.checked_sub(PHYSICAL_REGISTERS)
    }

    /// The allocator's name for a virtual register.
    pub(crate) fn value(self) -> Value {
        Value(self.virtual_index().expect("the register is virtual"))
    }
}

impl<I> From<Value> for Reg<I> {
    fn from(value: Value) -> Self {
        Self::virt(value.0)
    }
}

impl<I> From<Register> for Reg<I> {
    fn from(register: Register) -> Self {
        Self::new(register.0.into())
    }
}

impl<I> From<Reg<I>> for Register {
    fn from(reg: Reg<I>) -> Self {
        debug_assert!(reg.0 < PHYSICAL_REGISTERS);
        Self(reg.0 as u8)
    }
}

impl<I: Isa> fmt::Display for Reg<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.virtual_index() {
            Some(index) => write!(f, "v{index}"),
            None => f.write_str(I::REGISTER_NAMES[self.0 as usize]),
        }
    }
}

impl<I: Isa> fmt::Debug for Reg<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
