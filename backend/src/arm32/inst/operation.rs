//! The choices within each kind of instruction. A discriminant is the field's encoding.

use firth_irgraph::Sign;

/// A data-processing operation with two operands and a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum AluOp {
    And = 0,
    Eor = 1,
    Sub = 2,
    Rsb = 3,
    Add = 4,
    Adc = 5,
    Sbc = 6,
    Rsc = 7,
    Orr = 12,
    Bic = 14,
}

/// A data-processing operation that only sets the flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum CompareOp {
    Tst = 8,
    Cmp = 10,
    Cmn = 11,
}

/// An operation on the bits of one register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum UnaryOp {
    Clz,
    Rbit,
    Rev,
    Rev16,
    Revsh,
}

/// A half of a core or D register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Half {
    Low = 0,
    High = 1,
}

/// How many bits are accessed, and how they are extended to a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Width {
    U8,
    I8,
    U16,
    I16,
    Word,
}

impl Width {
    /// The width of so many bits, if an access can have it.
    pub(crate) fn new(bits: u16, sign: Sign) -> Option<Self> {
        Some(match (bits, sign) {
            (8, Sign::Unsigned) => Self::U8,
            (8, Sign::Signed) => Self::I8,
            (16, Sign::Unsigned) => Self::U16,
            (16, Sign::Signed) => Self::I16,
            (32, _) => Self::Word,
            _ => return None,
        })
    }

    /// The greatest unsigned width of no more than so many bytes, which are at least one.
    pub(crate) fn at_most(bytes: u32) -> Self {
        match bytes {
            ..2 => Self::U8,
            2..4 => Self::U16,
            4.. => Self::Word,
        }
    }

    pub(crate) fn bytes(self) -> u32 {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 => 2,
            Self::Word => 4,
        }
    }

    /// As many bits, extended with zeros.
    pub(crate) fn unsigned(self) -> Self {
        match self {
            Self::I8 => Self::U8,
            Self::I16 => Self::U16,
            other => other,
        }
    }
}

/// Whether `ldm` and `stm` increment or decrement the address, after or before each access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum MultipleMode {
    Da = 0,
    Ia = 1,
    Db = 2,
    Ib = 3,
}

/// The format of a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Precision {
    Single = 0,
    Double = 1,
}

impl Precision {
    pub(crate) fn bytes(self) -> i32 {
        4 << self as i32
    }
}

/// A VFP operation with two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    /// `vnmul`: the product, negated.
    NegMul,
    /// `vmla`: adds the rounded product to the result register.
    MulAdd,
    /// `vmls`: subtracts the rounded product from the result register.
    MulSub,
}

/// A VFP operation with one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FloatUnaryOp {
    Move,
    Abs,
    Neg,
    Sqrt,
}

/// What `vcvt` converts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Conversion {
    SingleToDouble,
    DoubleToSingle,
    IntToFloat(Sign, Precision),
    /// Rounds towards zero, and saturates.
    FloatToInt(Sign, Precision),
}

/// How position-independent code finds a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Via {
    /// At a fixed distance from the code.
    Pc,
    /// In the global offset table.
    Got,
    /// Yields a thread-local's offset from the thread pointer (initial-exec).
    TlsOffset,
    /// Yields the argument for `__tls_get_addr` (general-dynamic). The addend is zero.
    TlsDescriptor,
}
