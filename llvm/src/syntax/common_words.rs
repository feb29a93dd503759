//! The words that the lexer tells apart, because they are asked about several times in nearly every instruction.

/// Any other word is compared as text, where it is looked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CommonWord {
    // The names of types come first, in the order in which `types` lists their modes.
    Ptr,
    I1,
    I8,
    I16,
    I32,
    I64,
    Float,
    Double,
    AddrSpace,
    Align,
    Atomic,
    Volatile,
    Load,
    Store,
    Label,
    Bitcast,
    LandingPad,
    IndirectBr,
}

impl CommonWord {
    #[inline(always)]
    pub(super) fn of(word: &[u8]) -> Option<Self> {
        Some(match word {
            b"ptr" => Self::Ptr,
            b"i1" => Self::I1,
            b"i8" => Self::I8,
            b"i16" => Self::I16,
            b"i32" => Self::I32,
            b"i64" => Self::I64,
            b"float" => Self::Float,
            b"double" => Self::Double,
            b"addrspace" => Self::AddrSpace,
            b"align" => Self::Align,
            b"atomic" => Self::Atomic,
            b"volatile" => Self::Volatile,
            b"load" => Self::Load,
            b"store" => Self::Store,
            b"label" => Self::Label,
            b"bitcast" => Self::Bitcast,
            b"landingpad" => Self::LandingPad,
            b"indirectbr" => Self::IndirectBr,
            _ => return None,
        })
    }
}
