//! Registers, and sets of core registers.

use std::fmt;

use super::Half;
use crate::arm32::code::A32;

/// A register: 0 to 15 are `r0` to `r15`, 16 to 31 are `d0` to `d15`, 32 to 63 are `s0` to `s31`, and the rest are
/// virtual.
pub(crate) type Reg = crate::code::Reg<A32>;

impl Reg {
    pub(crate) const R0: Self = Self::new(0);
    pub(crate) const R1: Self = Self::new(1);
    pub(crate) const R2: Self = Self::new(2);
    pub(crate) const R3: Self = Self::new(3);
    pub(crate) const IP: Self = Self::new(12);
    pub(crate) const SP: Self = Self::new(13);
    pub(crate) const LR: Self = Self::new(14);
    pub(crate) const PC: Self = Self::new(15);

    /// `r<number>`.
    pub(crate) const fn core(number: u32) -> Self {
        Self::new(number)
    }

    /// `d<number>`.
    pub(crate) const fn double(number: u32) -> Self {
        Self::new(16 + number)
    }

    /// `s<number>`.
    pub(crate) const fn single(number: u32) -> Self {
        Self::new(32 + number)
    }

    pub(crate) const fn is_core(self) -> bool {
        self.0 < 16
    }

    pub(crate) const fn is_double(self) -> bool {
        matches!(self.0, 16..32)
    }

    pub(crate) const fn is_single(self) -> bool {
        matches!(self.0, 32..64)
    }

    /// The S register that is this half of a D register.
    pub(crate) const fn half(self, half: Half) -> Self {
        Self::single(2 * self.number() + half as u32)
    }

    /// The D register that this one is, or is a half of.
    pub(crate) const fn enclosing_double(self) -> Self {
        if self.is_single() { Self::double(self.number() / 2) } else { self }
    }

    /// A physical register's number in its bank.
    pub(crate) const fn number(self) -> u32 {
        if self.is_single() { self.0 % 32 } else { self.0 % 16 }
    }
}

/// A set of core registers, with a bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct RegList(pub(crate) u16);

impl RegList {
    pub(crate) fn contains(self, reg: Reg) -> bool {
        reg.is_core() && self.0 & (1 << reg.0) != 0
    }

    pub(crate) fn insert(&mut self, reg: Reg) {
        debug_assert!(reg.is_core());
        self.0 |= 1 << reg.0;
    }

    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The room that the registers take in memory.
    pub(crate) fn bytes(self) -> u32 {
        4 * self.0.count_ones()
    }

    /// The registers, lowest first.
    pub(crate) fn iter(self) -> impl Iterator<Item = Reg> {
        (0..16).map(Reg::core).filter(move |&reg| self.contains(reg))
    }

    /// The register, if there is exactly one.
    pub(crate) fn single(self) -> Option<Reg> {
        self.0.is_power_of_two().then(|| Reg::core(self.0.trailing_zeros()))
    }
}

impl FromIterator<Reg> for RegList {
    fn from_iter<I: IntoIterator<Item = Reg>>(regs: I) -> Self {
        let mut list = Self::default();
        for reg in regs {
            list.insert(reg);
        }
        list
    }
}

impl fmt::Display for RegList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("{")?;
        for (position, reg) in self.iter().enumerate() {
            write!(f, "{}{reg}", if position == 0 { "" } else { ", " })?;
        }
        f.write_str("}")
    }
}
