//! Registers, constants and addresses as operands.

use firth_irgraph::CustomOp;

use super::Reg;
use crate::code::Area;
use crate::object::{Label, Sym};

/// The size of an integer operand, by the names of AT&T's suffixes. Writing a `Long` clears a register's upper half.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Size {
    Byte,
    Word,
    Long,
    Quad,
}

impl Size {
    pub(in crate::x86_64) const ALL: [Self; 4] = [Self::Byte, Self::Word, Self::Long, Self::Quad];

    /// The size of exactly so many bits, if there is one.
    pub(in crate::x86_64) fn of_bits(bits: u16) -> Option<Self> {
        Self::ALL.into_iter().find(|size| size.bits() == bits)
    }

    /// The size at which to compute on integers of so many bits. Bytes and words would depend on the rest of their register.
    pub(in crate::x86_64) fn holding(bits: u16) -> Self {
        if bits <= 32 { Self::Long } else { Self::Quad }
    }

    pub(in crate::x86_64) fn bytes(self) -> u32 {
        1 << self as u32
    }

    pub(in crate::x86_64) fn bits(self) -> u16 {
        8 << self as u16
    }

    pub(in crate::x86_64) fn suffix(self) -> &'static str {
        ["b", "w", "l", "q"][self as usize]
    }

    /// The signed number that the low bits of this size stand for.
    pub(in crate::x86_64) fn wrap(self, value: i64) -> i64 {
        let spare_bits = 64 - self.bits();
        value << spare_bits >> spare_bits
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operand {
    None,
    Reg(Reg),
    Memory(Address),
    /// Only a move to a register takes more than 32 bits.
    Immediate(i64),
    Label(Label),
    /// The target of a call or a tail call.
    Function(Sym),
    /// The operands of a user's instruction.
    Several([Option<Reg>; CustomOp::MAX_OPERANDS]),
}

impl Operand {
    pub(in crate::x86_64) fn as_reg(self) -> Option<Reg> {
        if let Self::Reg(reg) = self { Some(reg) } else { None }
    }

    pub(in crate::x86_64) fn is_memory(self) -> bool {
        matches!(self, Self::Memory(_))
    }

    /// Visits the register that it is, or those from which its address is computed.
    pub(in crate::x86_64) fn visit_regs(&mut self, mut visit: impl FnMut(&mut Reg)) {
        match self {
            Self::Reg(reg) => visit(reg),
            Self::Memory(address) => {
                if let Base::Reg(base) = &mut address.base {
                    visit(base);
                }
                address.index.iter_mut().for_each(visit);
            }
            Self::Several(regs) => regs.iter_mut().flatten().for_each(visit),
            _ => {}
        }
    }

    pub(in crate::x86_64) fn mentions(mut self, wanted: Reg) -> bool {
        let mut is_found = false;
        self.visit_regs(|reg| is_found |= *reg == wanted);
        is_found
    }
}

impl From<Reg> for Operand {
    fn from(reg: Reg) -> Self {
        Self::Reg(reg)
    }
}

impl From<Address> for Operand {
    fn from(address: Address) -> Self {
        Self::Memory(address)
    }
}

impl From<i64> for Operand {
    fn from(value: i64) -> Self {
        Self::Immediate(value)
    }
}

impl From<Label> for Operand {
    fn from(label: Label) -> Self {
        Self::Label(label)
    }
}

/// `base + (index << shift) + displacement`. A base that is found from `rip` allows no index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    pub(in crate::x86_64) base: Base,
    pub(in crate::x86_64) index: Option<Reg>,
    pub(in crate::x86_64) shift: u8,
    pub(in crate::x86_64) displacement: i32,
}

impl Address {
    pub(in crate::x86_64) fn new(base: Base, displacement: i32) -> Self {
        Self { base, index: None, shift: 0, displacement }
    }

    pub(in crate::x86_64) fn at(base: Reg, displacement: i32) -> Self {
        Self::new(Base::Reg(base), displacement)
    }

    pub(in crate::x86_64) fn in_frame(area: Area, offset: i32) -> Self {
        Self::new(Base::Frame(area), offset)
    }

    pub(in crate::x86_64) fn indexed(self, index: Reg, shift: u8) -> Self {
        Self { index: Some(index), shift, ..self }
    }

    pub(in crate::x86_64) fn plus(self, bytes: i32) -> Self {
        Self { displacement: self.displacement.wrapping_add(bytes), ..self }
    }

    /// Whether no store changes what lies there.
    pub(in crate::x86_64) fn is_read_only(self) -> bool {
        matches!(self.base, Base::Literal(_) | Base::Table(_) | Base::Symbol(_, Via::Got | Via::TlsOffset))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Base {
    None,
    Reg(Reg),
    /// The bottom of a part of the frame, until that is laid out. It is what LLVM calls a frame index.
    Frame(Area),
    /// The thread's control block, through `fs`.
    Thread,
    Symbol(Sym, Via),
    /// A constant among those that follow the function's code.
    Literal(Literal),
    /// The function's jump table at this position.
    Table(u32),
}

/// What an address that names a symbol points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Via {
    /// The symbol itself.
    Direct,
    /// The entry of the GOT that has its address.
    Got,
    /// The entry that has a thread-local's offset from the thread pointer.
    TlsOffset,
    /// The entries that describe a thread-local to `__tls_get_addr`.
    TlsDescriptor,
}

/// A constant of 4, 8 or 16 bytes, which is aligned to its size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Literal {
    /// Little-endian. Those beyond the size are zero.
    pub(in crate::x86_64) content: [u8; 16],
    pub(in crate::x86_64) size: u8,
}

impl Literal {
    pub(in crate::x86_64) fn new(bits: u128, size: u8) -> Self {
        Self { content: bits.to_le_bytes(), size }
    }

    pub(in crate::x86_64) fn address(self) -> Address {
        Address::new(Base::Literal(self), 0)
    }
}
