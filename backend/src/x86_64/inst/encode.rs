//! Machine code for one instruction. Where there are several encodings it is the one that the GNU assembler takes.
//!
//! ```text
//! prefixes   REX   opcode   ModRM   SIB   displacement   immediate
//!            48    83       44      8b    10             01           addq $1, 16(%rbx,%rcx,4)
//! ```
//!
//! The ModRM byte has a register, or three more bits of the opcode, and a register or address. REX says that the operands
//! have 64 bits, and has the fourth bit of each register's number.

use firth_irgraph::Sign;

use super::operation::Form;
use super::{Address, Base, Inst, Op, Operand, Reg, Size, Via};
use crate::object::Sym;

const OPERAND_SIZE_PREFIX: u8 = 0x66;
const LOCK_PREFIX: u8 = 0xf0;
const REPEAT_PREFIX: u8 = 0xf3;
const FS_PREFIX: u8 = 0x64;
const NO_TRACK_PREFIX: u8 = 0x3e;
const REX: u8 = 0x40;
const REX_W: u8 = 0x48;

/// In the ModRM byte, the number of `rsp` says that a SIB byte follows. In that, it says that there is no index.
const ESCAPE: u8 = 4;
/// Without a displacement, the number of `rbp` says in the ModRM byte that the base is `rip`, and in the SIB byte that
/// there is none.
const NO_BASE: u8 = 5;

/// A field of 32 bits that is to hold the distance from the end of its instruction to some place.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reference {
    /// Where the field is among the bytes.
    pub(in crate::x86_64) position: usize,
    /// A symbol, a literal or a table.
    pub(in crate::x86_64) place: Base,
    /// What to add to the distance from the field itself.
    pub(in crate::x86_64) addend: i64,
    /// It is the target of a direct call or jump.
    pub(in crate::x86_64) is_branch: bool,
    pub(in crate::x86_64) has_rex: bool,
}

impl Inst {
    /// Appends the instruction, which must be neither a jump to a label nor a user's.
    pub(in crate::x86_64) fn encode(&self, bytes: &mut Vec<u8>, references: &mut Vec<Reference>) {
        let known = references.len();
        Encoder { inst: self, bytes, references, needs_rex: self.names_rex_byte() }.encode();
        // An immediate may follow the field.
        if let (Some(reference), true) = (references.get_mut(known), self.op != Op::TlsCall) {
            reference.addend -= (bytes.len() - reference.position - 4) as i64;
        }
    }

    /// Whether it names the low byte of `rsp`, `rbp`, `rsi` or `rdi`. Without REX those numbers mean `ah` to `bh`.
    fn names_rex_byte(&self) -> bool {
        let is_such = |operand: Operand| matches!(operand, Operand::Reg(reg) if (4..8).contains(&reg.0));
        match self.op {
            Op::Extend(_, Size::Byte) => is_such(self.source),
            _ => self.size == Size::Byte && (is_such(self.source) || is_such(self.destination)),
        }
    }
}

fn number(operand: Operand) -> u8 {
    operand.as_reg().expect("the operand must be a register").number()
}

fn fits_byte(value: i64) -> bool {
    i8::try_from(value).is_ok()
}

struct Encoder<'a> {
    inst: &'a Inst,
    bytes: &'a mut Vec<u8>,
    references: &'a mut Vec<Reference>,
    needs_rex: bool,
}

impl Encoder<'_> {
    fn encode(&mut self) {
        let Inst { op, size, destination, source, .. } = *self.inst;
        let only = if destination == Operand::None { source } else { destination };
        match op.row().form {
            Form::Arithmetic(number) => self.arithmetic(number),
            Form::Shift(number) => self.shift(number),
            Form::ToRegister(opcode) => self.sized(opcode, number(destination), source),
            Form::FromRegister(opcode) => self.sized(opcode, number(source), destination),
            Form::Unary(opcode, number) => self.sized(opcode, number, only),
            Form::Unsized(opcode, number) => self.with_modrm(0, false, opcode, number, only),
            Form::Sse(prefix, opcode) => self.sse(prefix, opcode, size == Size::Quad),
            Form::Bytes(bytes) => self.bytes.extend_from_slice(bytes),
            Form::Special => self.special(),
        }
    }

    fn special(&mut self) {
        let Inst { op, size, destination, source, third, .. } = *self.inst;
        let is_wide = size == Size::Quad;
        match (op, source) {
            (Op::Mov, _) => self.mov(),
            (Op::Extend(sign, from), _) => self.extend(sign, from),
            (Op::Zero, _) => self.sized(&[0x31], number(destination), destination),
            (Op::Test, Operand::Immediate(value)) => {
                self.accumulator_or_modrm(0xa9, 0xf7, 0);
                self.immediate(size, value);
            }
            (Op::Test, _) => self.sized(&[0x85], number(source), destination),
            (Op::ImulBy, _) => {
                let is_short = fits_byte(third.into());
                self.sized(&[if is_short { 0x6b } else { 0x69 }], number(destination), source);
                self.immediate(if is_short { Size::Byte } else { size }, third.into());
            }
            (Op::SignFill, _) => self.without_modrm(is_wide, &[0x99], 0),
            (Op::BitScanForward, _) => {
                self.with_modrm(REPEAT_PREFIX, is_wide, &[0x0f, 0xbc], number(destination), source)
            }
            (Op::BitTest, Operand::Immediate(position)) => {
                self.sized(&[0x0f, 0xba], 4, destination);
                self.immediate(Size::Byte, position);
            }
            (Op::BitTest, _) => self.sized(&[0x0f, 0xa3], number(source), destination),
            (Op::ByteSwap, _) => self.without_modrm(is_wide, &[0x0f, 0xc8], number(destination)),
            (Op::Set(condition), _) => {
                self.with_modrm(0, false, &[0x0f, 0x90 | condition.code()], 0, destination)
            }
            (Op::Cmov(condition), _) => {
                self.sized(&[0x0f, 0x40 | condition.code()], number(destination), source)
            }
            (Op::CopyFloatIf(condition), _) => {
                self.bytes.extend([0x70 | condition.inverse().code(), self.inst.float_copy_bytes()]);
                self.sse(0, 0x28, false);
            }
            (Op::Intrinsic(id), _) => {
                self.with_modrm(id.get().prefix, is_wide, id.get().opcode, number(destination), source);
                if op.has_third() {
                    self.immediate(Size::Byte, third.into());
                }
            }
            (Op::Push, _) => self.without_modrm(false, &[0x50], number(source)),
            (Op::Pop, _) => self.without_modrm(false, &[0x58], number(destination)),
            (Op::Call, Operand::Function(callee)) => self.direct_branch(0xe8, callee),
            (Op::Call, _) => self.with_modrm(0, false, &[0xff], 2, source),
            (Op::TlsCall, _) => {
                self.with_modrm(OPERAND_SIZE_PREFIX, true, &[0x8d], Reg::RDI.number(), source);
                self.bytes.extend([OPERAND_SIZE_PREFIX, OPERAND_SIZE_PREFIX, REX_W]);
                self.direct_branch(0xe8, Sym::Runtime("__tls_get_addr"));
            }
            (Op::Jump, Operand::Function(callee)) => self.direct_branch(0xe9, callee),
            (Op::JumpThroughTable { is_untracked: true, .. }, _) => {
                self.with_modrm(NO_TRACK_PREFIX, false, &[0xff], 4, source)
            }
            (Op::Jump | Op::JumpThroughTable { .. }, _) => self.with_modrm(0, false, &[0xff], 4, source),
            _ => unreachable!("{op:?} is encoded along with its function"),
        }
    }

    fn arithmetic(&mut self, operation: u8) {
        let Inst { size, destination, source, .. } = *self.inst;
        let first_opcode = operation << 3;
        match source {
            Operand::Immediate(value) if size != Size::Byte && fits_byte(size.wrap(value)) => {
                self.sized(&[0x83], operation, destination);
                self.immediate(Size::Byte, value);
            }
            Operand::Immediate(value) => {
                self.accumulator_or_modrm(first_opcode | 5, 0x81, operation);
                self.immediate(size, value);
            }
            Operand::Memory(_) => self.sized(&[first_opcode | 3], number(destination), source),
            _ => self.sized(&[first_opcode | 1], number(source), destination),
        }
    }

    /// An operation with a constant has a shorter opcode, without a ModRM byte, if its destination is `rax`.
    fn accumulator_or_modrm(&mut self, short_opcode: u8, opcode: u8, extension: u8) {
        let Inst { size, destination, .. } = *self.inst;
        if destination != Operand::Reg(Reg::RAX) {
            return self.sized(&[opcode], extension, destination);
        }
        if size == Size::Word {
            self.bytes.push(OPERAND_SIZE_PREFIX);
        }
        self.without_modrm(size == Size::Quad, &[short_opcode - u8::from(size == Size::Byte)], 0);
    }

    fn shift(&mut self, operation: u8) {
        let destination = self.inst.destination;
        match self.inst.source {
            Operand::Immediate(1) => self.sized(&[0xd1], operation, destination),
            Operand::Immediate(amount) => {
                self.sized(&[0xc1], operation, destination);
                self.immediate(Size::Byte, amount);
            }
            _ => self.sized(&[0xd3], operation, destination),
        }
    }

    fn mov(&mut self) {
        let Inst { size, destination, source, .. } = *self.inst;
        match (destination, source) {
            (Operand::Reg(reg), Operand::Immediate(value)) if self.inst.has_long_immediate() => {
                self.without_modrm(true, &[0xb8], reg.number());
                self.bytes.extend(value.to_le_bytes());
            }
            (Operand::Reg(reg), Operand::Immediate(value)) if size == Size::Long => {
                self.without_modrm(false, &[0xb8], reg.number());
                self.immediate(size, value);
            }
            (_, Operand::Immediate(value)) => {
                self.sized(&[0xc7], 0, destination);
                self.immediate(size, value);
            }
            (_, Operand::Memory(_)) => self.sized(&[0x8b], number(destination), source),
            _ => self.sized(&[0x89], number(source), destination),
        }
    }

    fn extend(&mut self, sign: Sign, from: Size) {
        let Inst { destination, source, .. } = *self.inst;
        let opcode: &[u8] = match (sign, from) {
            (Sign::Unsigned, Size::Byte) => &[0x0f, 0xb6],
            (Sign::Unsigned, Size::Word) => &[0x0f, 0xb7],
            (Sign::Unsigned, _) => return self.mov(),
            (Sign::Signed, Size::Byte) => &[0x0f, 0xbe],
            (Sign::Signed, Size::Word) => &[0x0f, 0xbf],
            (Sign::Signed, _) => &[0x63],
        };
        self.sized(opcode, number(destination), source);
    }

    fn sse(&mut self, prefix: u8, opcode: u8, is_wide: bool) {
        let Inst { op, destination, source, third, .. } = *self.inst;
        let (opcode, reg, other) = match op {
            Op::MoveFloat(_) if destination.is_memory() => (opcode + 1, source, destination),
            Op::FromXmm => (opcode, source, destination),
            Op::ZeroFloat => (opcode, destination, destination),
            _ => (opcode, destination, source),
        };
        self.with_modrm(prefix, is_wide, &[0x0f, opcode], number(reg), other);
        if op.has_third() {
            self.immediate(Size::Byte, third.into());
        }
    }

    fn direct_branch(&mut self, opcode: u8, target: Sym) {
        self.bytes.push(opcode);
        self.reference(Base::Symbol(target, Via::Direct), 0, true, false);
    }

    fn reference(&mut self, place: Base, displacement: i32, is_branch: bool, has_rex: bool) {
        let addend = i64::from(displacement) - 4;
        self.references.push(Reference { position: self.bytes.len(), place, addend, is_branch, has_rex });
        self.bytes.extend([0; 4]);
    }

    /// An operation on 64 bits has a constant of 32, which it extends with the sign.
    fn immediate(&mut self, size: Size, value: i64) {
        debug_assert!(size != Size::Quad || i32::try_from(value).is_ok());
        self.bytes.extend_from_slice(&value.to_le_bytes()[..size.min(Size::Long).bytes() as usize]);
    }

    /// An integer instruction of the present size, given the opcode for 32 bits.
    fn sized(&mut self, opcode: &[u8], reg: u8, other: Operand) {
        let size = self.inst.size;
        let prefix = if size == Size::Word { OPERAND_SIZE_PREFIX } else { 0 };
        let mut buffer = [0; 2];
        let own = &mut buffer[..opcode.len()];
        own.copy_from_slice(opcode);
        own[opcode.len() - 1] -= u8::from(size == Size::Byte);
        self.with_modrm(prefix, size == Size::Quad, own, reg, other);
    }

    /// An instruction that has the register's number, if it names one, in its opcode.
    fn without_modrm(&mut self, is_wide: bool, opcode: &[u8], reg: u8) {
        self.rex(is_wide, 0, 0, reg);
        self.bytes.extend_from_slice(opcode);
        *self.bytes.last_mut().expect("there is an opcode") |= reg & 7;
    }

    /// Appends a REX prefix if one is needed, and tells whether it did.
    fn rex(&mut self, is_wide: bool, reg: u8, index: u8, base: u8) -> bool {
        let rex = REX | u8::from(is_wide) << 3 | reg >> 3 << 2 | index >> 3 << 1 | base >> 3;
        let is_needed = rex != REX || self.needs_rex;
        if is_needed {
            self.bytes.push(rex);
        }
        is_needed
    }

    fn with_modrm(&mut self, prefix: u8, is_wide: bool, opcode: &[u8], reg: u8, other: Operand) {
        let (base, index) = match other {
            Operand::Memory(Address { base, index, .. }) => {
                if base == Base::Thread {
                    self.bytes.push(FS_PREFIX);
                }
                (if let Base::Reg(base) = base { base.number() } else { 0 }, index.map_or(0, Reg::number))
            }
            _ => (number(other), 0),
        };
        if prefix != 0 {
            self.bytes.push(prefix);
        }
        if self.inst.is_locked {
            self.bytes.push(LOCK_PREFIX);
        }
        let has_rex = self.rex(is_wide, reg, index, base);
        self.bytes.extend_from_slice(opcode);
        match other {
            Operand::Memory(address) => self.address(reg, address, has_rex),
            _ => self.fields(0b11, reg, base),
        }
    }

    /// A ModRM or SIB byte, which both have fields of two, three and three bits.
    fn fields(&mut self, high: u8, middle: u8, low: u8) {
        self.bytes.push(high << 6 | (middle & 7) << 3 | low & 7);
    }

    fn address(&mut self, reg: u8, address: Address, has_rex: bool) {
        let Address { base, index, shift, displacement } = address;
        debug_assert!(index != Some(Reg::RSP));
        let index_number = index.map_or(ESCAPE, Reg::number);
        let base = match base {
            Base::Reg(base) => base.number() & 7,
            Base::None | Base::Thread => {
                self.fields(0, reg, ESCAPE);
                self.fields(shift, index_number, NO_BASE);
                return self.bytes.extend(displacement.to_le_bytes());
            }
            Base::Frame(_) => unreachable!("the frame has been laid out"),
            _ => {
                self.fields(0, reg, NO_BASE);
                return self.reference(base, displacement, false, has_rex);
            }
        };
        let (kind, displacement_bytes) = match displacement {
            0 if base != NO_BASE => (0, 0),
            -128..=127 => (1, 1),
            _ => (2, 4),
        };
        if index.is_some() || base == ESCAPE {
            self.fields(kind, reg, ESCAPE);
            self.fields(shift, index_number, base);
        } else {
            self.fields(kind, reg, base);
        }
        self.bytes.extend_from_slice(&displacement.to_le_bytes()[..displacement_bytes]);
    }
}

impl Inst {
    /// Whether it is a move of a constant that needs all 64 bits.
    pub(super) fn has_long_immediate(&self) -> bool {
        self.size == Size::Quad
            && matches!(self.source, Operand::Immediate(value) if i32::try_from(value).is_err())
    }

    /// The length of the `movaps` in a conditional copy.
    pub(super) fn float_copy_bytes(&self) -> u8 {
        let is_high = |operand: Operand| operand.as_reg().is_some_and(|reg| reg.number() >= 8);
        3 + u8::from(is_high(self.destination) || is_high(self.source))
    }
}
