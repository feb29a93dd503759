//! The operations, and the table that gives each its mnemonic, its encoding and its effects.

use firth_irgraph::Sign;

use super::{Condition, IntrinsicId, Shape, Size};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Mov,
    /// Extends the source, which has this size.
    Extend(Sign, Size),
    Lea,
    /// Clears its destination, and so changes the flags.
    Zero,
    Add,
    AddWithCarry,
    Sub,
    SubWithBorrow,
    And,
    Or,
    Xor,
    Cmp,
    Test,
    Inc,
    Dec,
    Neg,
    Not,
    Imul,
    /// Multiplies the source by the third operand.
    ImulBy,
    /// Multiplies `rax` by the source, into `rdx` and `rax`.
    MulWide(Sign),
    /// Divides `rdx` and `rax` by the source. The quotient goes to `rax`, and the remainder to `rdx`.
    Div(Sign),
    /// Fills `rdx` with the sign of `rax`.
    SignFill,
    /// The source of a shift or a rotation is a constant or `rcx`.
    Shl,
    Shr,
    Sar,
    Rol,
    Ror,
    /// Shifts by `rcx`, and fills with bits of the source.
    ShlDouble,
    ShrDouble,
    /// The position of the highest set bit. If the source is zero, the destination stays as it is.
    BitScanReverse,
    /// The same for the lowest. A processor that has `tzcnt` runs this as that, and gives the width for zero.
    BitScanForward,
    /// Copies the destination's bit at the source's position to the carry flag.
    BitTest,
    ByteSwap,
    Set(Condition),
    Cmov(Condition),

    /// These two also write their source.
    Exchange,
    ExchangeAdd,
    /// It expects the value in `rax`, and leaves the old one there.
    CompareExchange,
    Fence,
    Prefetch,

    Push,
    Pop,
    Call,
    /// Calls `__tls_get_addr` on the source's address, in the very bytes that the linker looks for.
    TlsCall,
    Jump,
    /// An indirect jump to an entry of the jump table at this position.
    JumpThroughTable {
        table: u32,
        is_untracked: bool,
    },
    JumpIf(Condition),
    Return,
    Trap,
    Breakpoint,
    /// Marks a place that an indirect branch may go to, under control-flow enforcement.
    BranchTarget,

    /// Moves so many bytes between an `xmm` register and memory.
    MoveFloat(u8),
    /// Copies an `xmm` register.
    CopyFloat,
    /// The same behind a short branch, since SSE has no conditional move.
    CopyFloatIf(Condition),
    ZeroFloat,
    /// These move bits between a general register and an `xmm` one.
    ToXmm,
    FromXmm,
    Float(FloatOp, Precision),
    /// Sets the flags as for unsigned integers, or else the zero, parity and carry flags if the floats are unordered.
    CompareFloats(Precision),
    /// All ones if the floats stand in the relation that the third operand names, and else zero.
    FloatMask(Precision),
    AndFloat,
    /// The source without the bits of the destination.
    AndNotFloat,
    OrFloat,
    XorFloat,
    /// Converts to this precision from the other.
    ConvertTo(Precision),
    IntToFloat(Precision),
    FloatToInt(Precision),
    /// Makes the source's first single the destination's second.
    InterleaveSingles,
    /// Makes the source's lower half the destination's upper.
    JoinHalves,
    /// Picks each 32 bits from the source, by two bits of the third operand.
    Shuffle,

    Intrinsic(IntrinsicId),
    X87(X87),
    /// The user's operation at this position among the function's.
    Custom(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Precision {
    Single,
    Double,
}

impl Precision {
    pub(in crate::x86_64) fn bytes(self) -> u8 {
        if self == Self::Single { 4 } else { 8 }
    }

    /// The prefix that makes an SSE instruction work on one such float.
    fn prefix(self) -> u8 {
        if self == Self::Single { 0xf3 } else { 0xf2 }
    }

    fn pick(self, [single, double]: [&'static str; 2]) -> &'static str {
        if self == Self::Single { single } else { double }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    /// The destination if it is less than the source, and else the source, NaNs and zeros included.
    Min,
    Max,
    Sqrt,
}

/// An operation on the x87's stack of registers. Each takes its operands from there, and pushes its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum X87 {
    /// Pushes a float of 4, 8 or 10 bytes.
    Load(u8),
    LoadInteger,
    Store(u8),
    Add,
    /// The one that was pushed first, less the other.
    Sub,
    Mul,
    Div,
    Sqrt,
    /// Compares the top with the one below, and pops only the top.
    Compare,
    Drop,
}

/// What an instruction does with its destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Read,
    Write,
    Modify,
}

/// What an instruction does with the flags.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flags {
    Untouched,
    Set,
    Read,
    ReadAndSet,
}

/// How an instruction is encoded. Where an opcode has a form for bytes, that is the one below it.
#[derive(Clone, Copy)]
pub(super) enum Form {
    /// One of the eight classic operations, by its number.
    Arithmetic(u8),
    Shift(u8),
    /// The destination is in the register field of the ModRM byte. There is no form for bytes.
    ToRegister(&'static [u8]),
    /// The source is.
    FromRegister(&'static [u8]),
    /// There is one operand, and this number is in the register field.
    Unary(&'static [u8], u8),
    /// The same, but with no regard to the size.
    Unsized(&'static [u8], u8),
    /// An instruction with this prefix, if it is not zero, and this byte after `0x0f`.
    Sse(u8, u8),
    Bytes(&'static [u8]),
    /// The encoder knows it by name.
    Special,
}

pub(super) struct Row {
    pub(super) mnemonic: &'static str,
    pub(super) form: Form,
    pub(super) role: Role,
    pub(super) flags: Flags,
}

impl Op {
    #[rustfmt::skip]
    #[inline]
    pub(super) fn row(self) -> Row {
        use Flags::{ReadAndSet, Set, Untouched};
        use Form::*;
        use Role::{Modify, Read, Write};

        let (mnemonic, form, role, flags) = match self {
            Self::Mov                     => ("mov",     Special,                    Write,  Untouched),
            Self::Extend(..)              => ("mov",     Special,                    Write,  Untouched),
            Self::Lea                     => ("lea",     ToRegister(&[0x8d]),        Write,  Untouched),
            Self::Zero                    => ("xor",     Special,                    Write,  Set),
            Self::Add                     => ("add",     Arithmetic(0),              Modify, Set),
            Self::Or                      => ("or",      Arithmetic(1),              Modify, Set),
            Self::AddWithCarry            => ("adc",     Arithmetic(2),              Modify, ReadAndSet),
            Self::SubWithBorrow           => ("sbb",     Arithmetic(3),              Modify, ReadAndSet),
            Self::And                     => ("and",     Arithmetic(4),              Modify, Set),
            Self::Sub                     => ("sub",     Arithmetic(5),              Modify, Set),
            Self::Xor                     => ("xor",     Arithmetic(6),              Modify, Set),
            Self::Cmp                     => ("cmp",     Arithmetic(7),              Read,   Set),
            Self::Test                    => ("test",    Special,                    Read,   Set),
            Self::Inc                     => ("inc",     Unary(&[0xff], 0),          Modify, Set),
            Self::Dec                     => ("dec",     Unary(&[0xff], 1),          Modify, Set),
            Self::Not                     => ("not",     Unary(&[0xf7], 2),          Modify, Untouched),
            Self::Neg                     => ("neg",     Unary(&[0xf7], 3),          Modify, Set),
            Self::MulWide(Sign::Unsigned) => ("mul",     Unary(&[0xf7], 4),          Read,   Set),
            Self::MulWide(Sign::Signed)   => ("imul",    Unary(&[0xf7], 5),          Read,   Set),
            Self::Div(Sign::Unsigned)     => ("div",     Unary(&[0xf7], 6),          Read,   Set),
            Self::Div(Sign::Signed)       => ("idiv",    Unary(&[0xf7], 7),          Read,   Set),
            Self::Imul                    => ("imul",    ToRegister(&[0x0f, 0xaf]),  Modify, Set),
            Self::ImulBy                  => ("imul",    Special,                    Write,  Set),
            Self::SignFill                => ("c",       Special,                    Read,   Untouched),
            Self::Rol                     => ("rol",     Shift(0),                   Modify, Set),
            Self::Ror                     => ("ror",     Shift(1),                   Modify, Set),
            Self::Shl                     => ("shl",     Shift(4),                   Modify, Set),
            Self::Shr                     => ("shr",     Shift(5),                   Modify, Set),
            Self::Sar                     => ("sar",     Shift(7),                   Modify, Set),
            Self::ShlDouble               => ("shld",    FromRegister(&[0x0f, 0xa5]), Modify, Set),
            Self::ShrDouble               => ("shrd",    FromRegister(&[0x0f, 0xad]), Modify, Set),
            Self::BitScanReverse          => ("bsr",     ToRegister(&[0x0f, 0xbd]),  Modify, Set),
            Self::BitScanForward          => ("rep bsf", Special,                    Modify, Set),
            Self::BitTest                 => ("bt",      Special,                    Read,   Set),
            Self::ByteSwap                => ("bswap",   Special,                    Modify, Untouched),
            Self::Set(_)                  => ("set",     Special,                    Write,  Flags::Read),
            Self::Cmov(_)                 => ("cmov",    Special,                    Modify, Flags::Read),

            Self::Exchange                => ("xchg",    FromRegister(&[0x87]),      Modify, Untouched),
            Self::ExchangeAdd             => ("xadd",    FromRegister(&[0x0f, 0xc1]), Modify, Set),
            Self::CompareExchange         => ("cmpxchg", FromRegister(&[0x0f, 0xb1]), Modify, Set),
            Self::Fence                   => ("mfence",  Bytes(&[0x0f, 0xae, 0xf0]), Read,   Untouched),
            Self::Prefetch                => ("prefetcht0", Unsized(&[0x0f, 0x18], 1), Read, Untouched),

            Self::Push                    => ("pushq",   Special,                    Read,   Untouched),
            Self::Pop                     => ("popq",    Special,                    Write,  Untouched),
            Self::Call                    => ("call",    Special,                    Read,   Set),
            Self::TlsCall                 => ("call",    Special,                    Read,   Set),
            Self::Jump                    => ("jmp",     Special,                    Read,   Untouched),
            Self::JumpThroughTable { .. } => ("jmp",     Special,                    Read,   Untouched),
            Self::JumpIf(_)               => ("j",       Special,                    Read,   Flags::Read),
            Self::Return                  => ("ret",     Bytes(&[0xc3]),             Read,   Untouched),
            Self::Trap                    => ("ud2",     Bytes(&[0x0f, 0x0b]),       Read,   Untouched),
            Self::Breakpoint              => ("int3",    Bytes(&[0xcc]),             Read,   Untouched),
            Self::BranchTarget            => ("endbr64", Bytes(&[0xf3, 0x0f, 0x1e, 0xfa]), Read, Untouched),

            Self::MoveFloat(4)            => ("movss",   Sse(0xf3, 0x10),            Write,  Untouched),
            Self::MoveFloat(8)            => ("movsd",   Sse(0xf2, 0x10),            Write,  Untouched),
            Self::MoveFloat(_)            => ("movups",  Sse(0, 0x10),               Write,  Untouched),
            Self::CopyFloat               => ("movaps",  Sse(0, 0x28),               Write,  Untouched),
            Self::CopyFloatIf(_)          => ("movaps",  Special,                    Modify, Flags::Read),
            Self::ZeroFloat               => ("xorps",   Sse(0, 0x57),               Write,  Untouched),
            Self::ToXmm                   => ("mov",     Sse(0x66, 0x6e),            Write,  Untouched),
            Self::FromXmm                 => ("mov",     Sse(0x66, 0x7e),            Write,  Untouched),
            Self::AndFloat                => ("andps",   Sse(0, 0x54),               Modify, Untouched),
            Self::AndNotFloat             => ("andnps",  Sse(0, 0x55),               Modify, Untouched),
            Self::OrFloat                 => ("orps",    Sse(0, 0x56),               Modify, Untouched),
            Self::XorFloat                => ("xorps",   Sse(0, 0x57),               Modify, Untouched),
            Self::InterleaveSingles       => ("unpcklps", Sse(0, 0x14),              Modify, Untouched),
            Self::JoinHalves              => ("movlhps", Sse(0, 0x16),               Modify, Untouched),
            Self::Shuffle                 => ("pshufd",  Sse(0x66, 0x70),            Write,  Untouched),
            Self::CompareFloats(Precision::Single) => ("ucomiss", Sse(0, 0x2e),      Read,   Set),
            Self::CompareFloats(Precision::Double) => ("ucomisd", Sse(0x66, 0x2e),   Read,   Set),
            Self::ConvertTo(Precision::Single) => ("cvtsd2ss", Sse(0xf2, 0x5a),      Write,  Untouched),
            Self::ConvertTo(Precision::Double) => ("cvtss2sd", Sse(0xf3, 0x5a),      Write,  Untouched),
            Self::FloatMask(p)  => (p.pick(["cmpss", "cmpsd"]),         Sse(p.prefix(), 0xc2), Modify, Untouched),
            Self::IntToFloat(p) => (p.pick(["cvtsi2ss", "cvtsi2sd"]),   Sse(p.prefix(), 0x2a), Write,  Untouched),
            Self::FloatToInt(p) => (p.pick(["cvttss2si", "cvttsd2si"]), Sse(p.prefix(), 0x2c), Write,  Untouched),
            Self::Float(op, p) => {
                let (mnemonics, opcode, role) = match op {
                    FloatOp::Add  => (["addss", "addsd"],   0x58, Modify),
                    FloatOp::Mul  => (["mulss", "mulsd"],   0x59, Modify),
                    FloatOp::Sub  => (["subss", "subsd"],   0x5c, Modify),
                    FloatOp::Min  => (["minss", "minsd"],   0x5d, Modify),
                    FloatOp::Div  => (["divss", "divsd"],   0x5e, Modify),
                    FloatOp::Max  => (["maxss", "maxsd"],   0x5f, Modify),
                    FloatOp::Sqrt => (["sqrtss", "sqrtsd"], 0x51, Write),
                };
                (p.pick(mnemonics), Sse(p.prefix(), opcode), role, Untouched)
            }

            Self::Intrinsic(id) => {
                let role = if matches!(id.get().shape, Shape::Binary | Shape::Shift) { Modify } else { Write };
                (id.get().mnemonic, Special, role, Untouched)
            }

            Self::X87(X87::Load(4))       => ("flds",    Unsized(&[0xd9], 0),        Read,   Untouched),
            Self::X87(X87::Load(8))       => ("fldl",    Unsized(&[0xdd], 0),        Read,   Untouched),
            Self::X87(X87::Load(_))       => ("fldt",    Unsized(&[0xdb], 5),        Read,   Untouched),
            Self::X87(X87::LoadInteger)   => ("fildll",  Unsized(&[0xdf], 5),        Read,   Untouched),
            Self::X87(X87::Store(4))      => ("fstps",   Unsized(&[0xd9], 3),        Write,  Untouched),
            Self::X87(X87::Store(8))      => ("fstpl",   Unsized(&[0xdd], 3),        Write,  Untouched),
            Self::X87(X87::Store(_))      => ("fstpt",   Unsized(&[0xdb], 7),        Write,  Untouched),
            // AT&T's syntax has the names of the plain and the reversed forms the wrong way round.
            Self::X87(X87::Sub)           => ("fsubrp %st, %st(1)",  Bytes(&[0xde, 0xe9]), Read, Untouched),
            Self::X87(X87::Div)           => ("fdivrp %st, %st(1)",  Bytes(&[0xde, 0xf9]), Read, Untouched),
            Self::X87(X87::Add)           => ("faddp %st, %st(1)",   Bytes(&[0xde, 0xc1]), Read, Untouched),
            Self::X87(X87::Mul)           => ("fmulp %st, %st(1)",   Bytes(&[0xde, 0xc9]), Read, Untouched),
            Self::X87(X87::Sqrt)          => ("fsqrt",               Bytes(&[0xd9, 0xfa]), Read, Untouched),
            Self::X87(X87::Compare)       => ("fucomip %st(1), %st", Bytes(&[0xdf, 0xe9]), Read, Set),
            Self::X87(X87::Drop)          => ("fstp %st(0)",         Bytes(&[0xdd, 0xd8]), Read, Untouched),

            Self::Custom(_)               => ("custom",  Special,                    Write,  Set),
        };
        Row { mnemonic, form, role, flags }
    }

    pub(in crate::x86_64) fn role(self) -> Role {
        self.row().role
    }

    /// The operation that gives the same result with its destination and its source exchanged, if there is one.
    pub(in crate::x86_64) fn commuted(self) -> Option<Self> {
        match self {
            Self::Add | Self::And | Self::Or | Self::Xor | Self::Imul => Some(self),
            Self::Float(FloatOp::Add | FloatOp::Mul, _) | Self::AndFloat | Self::OrFloat | Self::XorFloat => {
                Some(self)
            }
            Self::Cmov(condition) => Some(Self::Cmov(condition.inverse())),
            Self::CopyFloatIf(condition) => Some(Self::CopyFloatIf(condition.inverse())),
            _ => None,
        }
    }

    /// Whether it writes only the lowest float of its destination, and so waits for whatever wrote the rest.
    pub(in crate::x86_64) fn keeps_upper_lanes(self) -> bool {
        matches!(self, Self::Float(FloatOp::Sqrt, _) | Self::ConvertTo(_) | Self::IntToFloat(_))
    }

    pub(super) fn has_third(self) -> bool {
        match self {
            Self::Intrinsic(id) => id.get().has_immediate,
            _ => matches!(self, Self::ImulBy | Self::FloatMask(_) | Self::Shuffle),
        }
    }
}
