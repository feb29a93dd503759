//! Registers, and sets of core registers.

use std::fmt;

/// A register: 0 to 15 are `r0` to `r15`, 16 to 31 are `d0` to `d15`, and the rest are virtual.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Reg(pub(crate) u32);

impl Reg {
    pub(crate) const R0: Self = Self(0);
    pub(crate) const R1: Self = Self(1);
    pub(crate) const R2: Self = Self(2);
    pub(crate) const R3: Self = Self(3);
    pub(crate) const IP: Self = Self(12);
    pub(crate) const SP: Self = Self(13);
    pub(crate) const LR: Self = Self(14);
    pub(crate) const PC: Self = Self(15);
    /// The number of physical registers.
    pub(crate) const PHYSICAL: u32 = 32;

    /// `r<number>`.
    pub(crate) const fn core(number: u32) -> Self {
        Self(number)
    }

    /// `d<number>`.
    pub(crate) const fn double(number: u32) -> Self {
        Self(16 + number)
    }

    /// `v<index>`.
    pub(crate) const fn virt(index: u32) -> Self {
        Self(Self::PHYSICAL + index)
    }

    /// The register so many after this one.
    pub(crate) const fn plus(self, count: usize) -> Self {
        Self(self.0 + count as u32)
    }

    pub(crate) const fn is_core(self) -> bool {
        self.0 < 16
    }

    pub(crate) const fn is_double(self) -> bool {
        matches!(self.0, 16..Self::PHYSICAL)
    }

    /// The index of a virtual register.
    pub(crate) const fn virtual_index(self) -> Option<u32> {
        self.0.checked_sub(Self::PHYSICAL)
    }

    /// A physical register's number in its bank.
    pub(crate) const fn number(self) -> u32 {
        self.0 % 16
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NAMES: [&str; 32] = [
            "r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "ip", "sp", "lr", "pc",
            "d0", "d1", "d2", "d3", "d4", "d5", "d6", "d7", "d8", "d9", "d10", "d11", "d12", "d13", "d14",
            "d15",
        ];
        match self.virtual_index() {
            Some(index) => write!(f, "v{index}"),
            None => f.write_str(NAMES[self.0 as usize]),
        }
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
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

    /// The first register of a list that is not empty.
    pub(crate) fn lowest(self) -> Reg {
        debug_assert!(!self.is_empty());
        Reg::core(self.0.trailing_zeros())
    }

    /// The last register of a list that is not empty.
    pub(crate) fn highest(self) -> Reg {
        Reg::core(self.0.ilog2())
    }

    /// The registers, lowest first.
    pub(crate) fn iter(self) -> impl Iterator<Item = Reg> {
        (0..16).map(Reg::core).filter(move |&reg| self.contains(reg))
    }

    /// The register, if there is exactly one.
    pub(crate) fn single(self) -> Option<Reg> {
        self.0.is_power_of_two().then(|| self.lowest())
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
