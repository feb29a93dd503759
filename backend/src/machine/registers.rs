//! A target's registers, as far as scheduling and allocation need to know them.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

/// A kind of register. Ask [`RegisterFile::classes`] which kinds a function has.
///
/// With any of the present [`Options`](crate::Options), a value takes one register, no register is in two classes, and
/// none overlaps another, so a spiller need only count the values of each class. Registers that overlap, as those of
/// vector units do, would take a new option.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Class {
    /// Words and addresses.
    Integer,
    /// Floats, whatever their width.
    Float,
}

impl Class {
    pub(crate) const ALL: [Self; 2] = [Self::Integer, Self::Float];
}

/// A physical register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Register(pub(crate) u8);

impl Register {
    /// The registers with these numbers in the bank that begins at `first`.
    pub(crate) const fn numbered<const N: usize>(first: u8, numbers: [u8; N]) -> [Self; N] {
        let mut registers = [Self(0); N];
        let mut index = 0;
        while index < N {
            registers[index] = Self(first + numbers[index]);
            index += 1;
        }
        registers
    }

    /// A small number that no other register of any class has, for indexing tables. It need not be the one that
    /// assembly uses.
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// A set of physical registers.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct RegisterSet(pub(crate) u64);

impl RegisterSet {
    /// The set of one register.
    pub(crate) fn only(register: Register) -> Self {
        Self(1 << register.0)
    }

    /// Whether the register is in the set.
    pub fn contains(self, register: Register) -> bool {
        self.0 >> register.0 & 1 != 0
    }

    /// The number of registers.
    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The registers, lowest first.
    pub fn iter(self) -> impl Iterator<Item = Register> {
        let mut rest = self;
        std::iter::from_fn(move || {
            let register = rest.lowest()?;
            rest.remove(register);
            Some(register)
        })
    }

    pub(crate) fn lowest(self) -> Option<Register> {
        (!self.is_empty()).then(|| Register(self.0.trailing_zeros() as u8))
    }

    pub(crate) fn insert(&mut self, register: Register) {
        self.0 |= 1 << register.0;
    }

    pub(crate) fn remove(&mut self, register: Register) {
        self.0 &= !(1 << register.0);
    }

    /// The registers that are also in `preferred`, or all of them if none is.
    pub(crate) fn preferring(self, preferred: Self) -> Self {
        if (self & preferred).is_empty() { self } else { self & preferred }
    }

    /// The registers that are not in `avoided`, or all of them if all are.
    pub(crate) fn avoiding(self, avoided: Self) -> Self {
        self.preferring(self - avoided)
    }
}

impl BitOr for RegisterSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for RegisterSet {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for RegisterSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for RegisterSet {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl FromIterator<Register> for RegisterSet {
    fn from_iter<I: IntoIterator<Item = Register>>(registers: I) -> Self {
        registers.into_iter().fold(Self(0), |set, register| Self(set.0 | 1 << register.0))
    }
}

impl fmt::Debug for RegisterSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter().map(Register::index)).finish()
    }
}

/// The registers that one function may use. A target fills this in, and the allocator knows nothing else of them.
#[derive(Clone, Copy, Debug)]
pub struct RegisterFile {
    /// The allocatable registers of each class.
    pub(crate) classes: [RegisterSet; Class::ALL.len()],
    /// Those that a call may overwrite. The others are callee-saved.
    pub(crate) caller_saved: RegisterSet,
    /// Those that a function may overwrite without a frame. A link register is caller-saved, but not among them.
    pub(crate) scratch: RegisterSet,
    /// Those that this function can use without saving anything more than it must anyway.
    pub(crate) free_of_charge: RegisterSet,
    /// For each class, the order in which to take registers when nothing else speaks for one. It lists them all.
    pub(crate) allocation_order: [&'static [Register]; Class::ALL.len()],
    /// Each register that makes a pair with the next, such that one instruction can load or store both.
    pub(crate) pair_starts: RegisterSet,
}

impl RegisterFile {
    /// The classes that the function's values can have.
    pub fn classes(&self) -> impl Iterator<Item = Class> + use<> {
        Class::ALL.into_iter()
    }

    /// The registers that can hold values of a class.
    pub fn of(&self, class: Class) -> RegisterSet {
        self.classes[class as usize]
    }

    /// The registers of a class that keep their value across a call: the callee-saved ones.
    #[doc(alias = "callee_saved")]
    pub fn preserved(&self, class: Class) -> RegisterSet {
        self.of(class) - self.caller_saved
    }

    /// The first of some registers of a class in the allocation order, unless there are none.
    pub(crate) fn first_in_order(&self, class: Class, registers: RegisterSet) -> Option<Register> {
        self.allocation_order[class as usize].iter().copied().find(|&register| registers.contains(register))
    }

    /// The registers that begin a pair which one of these ends.
    pub(crate) fn lower_in_pairs(&self, uppers: RegisterSet) -> RegisterSet {
        RegisterSet(uppers.0 >> 1) & self.pair_starts
    }

    /// The registers that end a pair which one of these begins.
    pub(crate) fn upper_in_pairs(&self, lowers: RegisterSet) -> RegisterSet {
        RegisterSet((lowers & self.pair_starts).0 << 1)
    }
}
