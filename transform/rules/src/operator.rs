//! The operators, each declared once with its name and the sorts that it takes and gives.

/// The relations between integers as they are written, in the order of the IR's list.
pub const RELATIONS: [&str; 10] = ["==", "!=", "<u", "<=u", ">u", ">=u", "<s", "<=s", ">s", ">=s"];

/// The relations between floats, which follow those in the IR's list. Each is written as a function.
pub const FLOAT_RELATIONS: [&str; 14] = [
    "foeq", "fone", "folt", "fole", "fogt", "foge", "ford", "funo", "fueq", "fune", "fult", "fule", "fugt",
    "fuge",
];

/// What an operator asks of an operand, or gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Slot {
    /// An integer, of one width wherever the operator has this slot. So too the next four.
    SameInt,
    SameFloat,
    SameWord,
    SameScalar,
    SameRelation,
    /// An integer of a width of its own.
    Int,
    Float,
    Truth,
    Ptr,
    Index,
    Relation,
    FloatRelation,
}

impl Slot {
    /// Whether all that have this slot in one operator have one sort.
    pub(crate) fn is_shared(self) -> bool {
        matches!(
            self,
            Self::SameInt | Self::SameFloat | Self::SameWord | Self::SameScalar | Self::SameRelation
        )
    }
}

macro_rules! operators {
    ($($group:ident { $($operator:ident $name:literal ($($operand:ident)*) $result:ident)* })*) => {
        /// What a term computes from its operands.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Operator {
            $($(#[doc = concat!("`", $name, "`.")] $operator,)*)*
            /// A user's operation.
            Custom {
                /// Its position among the operations that the file is given and then those that it defines.
                number: u8,
                /// How many operands it has.
                arity: u8,
                /// Whether it is declared to be commutative.
                commutes: bool,
            },
        }

        impl Operator {
            /// Every built-in operator.
            pub const ALL: &[Self] = &[$($(Self::$operator,)*)*];

            /// How it is called.
            pub fn name(self) -> &'static str {
                match self { $($(Self::$operator => $name,)*)* Self::Custom { .. } => "a user's operation" }
            }

            /// How many operands it has.
            #[inline]
            pub fn arity(self) -> usize {
                match self {
                    Self::Custom { arity, .. } => arity.into(),
                    _ => self.signature().0.len(),
                }
            }

            #[inline]
            pub(crate) fn signature(self) -> (&'static [Slot], Slot) {
                match self {
                    $($(Self::$operator => (&[$(Slot::$operand),*], Slot::$result),)*)*
                    Self::Custom { .. } => unreachable!("a user's operation has sorts, and no slots"),
                }
            }

            /// Whether it is an operation of the IR. The others only compute constants.
            pub fn is_operation(self) -> bool {
                match self {
                    $($(Self::$operator => stringify!($group) == "operations",)*)*
                    Self::Custom { .. } => true,
                }
            }
        }
    };
}

operators! {
    operations {
        Add "add" (SameInt SameInt) SameInt
        Sub "sub" (SameInt SameInt) SameInt
        Mul "mul" (SameInt SameInt) SameInt
        UDiv "udiv" (SameInt SameInt) SameInt
        SDiv "sdiv" (SameInt SameInt) SameInt
        URem "urem" (SameInt SameInt) SameInt
        SRem "srem" (SameInt SameInt) SameInt
        Neg "neg" (SameInt) SameInt
        Not "not" (SameInt) SameInt
        And "and" (SameInt SameInt) SameInt
        Or "or" (SameInt SameInt) SameInt
        Xor "xor" (SameInt SameInt) SameInt
        Shl "shl" (SameInt SameInt) SameInt
        LShr "lshr" (SameInt SameInt) SameInt
        AShr "ashr" (SameInt SameInt) SameInt
        Rotr "rotr" (SameInt SameInt) SameInt
        Clz "clz" (SameInt) SameInt
        Ctz "ctz" (SameInt) SameInt
        Popcount "popcount" (SameInt) SameInt
        ByteSwap "byteswap" (SameInt) SameInt
        BitReverse "bitreverse" (SameInt) SameInt
        Cmp "cmp" (Relation SameWord SameWord) Truth
        Mux "mux" (Truth SameScalar SameScalar) SameScalar
        Trunc "trunc" (Int) Int
        ZExt "zext" (Int) Int
        SExt "sext" (Int) Int
        Offset "offset" (Ptr Index) Ptr
        PtrToInt "ptrtoint" (Ptr) Index
        FAdd "fadd" (SameFloat SameFloat) SameFloat
        FSub "fsub" (SameFloat SameFloat) SameFloat
        FMul "fmul" (SameFloat SameFloat) SameFloat
        FDiv "fdiv" (SameFloat SameFloat) SameFloat
        FNeg "fneg" (SameFloat) SameFloat
        FAbs "fabs" (SameFloat) SameFloat
        FConv "fconv" (Float) Float
        FCmp "fcmp" (FloatRelation SameFloat SameFloat) Truth
    }
    helpers {
        Width "width" (Int) Int
        Zeros "zeros" (SameInt) SameInt
        Ones "ones" (SameInt) SameInt
        SignBit "sign_bit" () Int
        Swapped "swapped" (SameRelation) SameRelation
        Inverse "inverse" (SameRelation) SameRelation
        Unsigned "unsigned" (Relation) Relation
        IsSigned "is_signed" (Relation) Truth
        IsEquality "is_equality" (Relation) Truth
        IsOneBit "is_one_bit" (Int) Truth
        HasReciprocal "has_reciprocal" (Float) Truth
        WordBits "word_bits" () Int
        IsImmediate "is_immediate" (Int) Truth
        IsDisplacement "is_displacement" (Int) Truth
    }
}

impl Operator {
    /// Whether it also matches with its inputs exchanged. A comparison then has the swapped relation.
    pub(crate) fn is_swappable(self) -> bool {
        use Operator::{Add, And, Cmp, Custom, FAdd, FCmp, FMul, Mul, Or, Xor};
        matches!(self, Add | Mul | And | Or | Xor | FAdd | FMul | Cmp | FCmp | Custom { commutes: true, .. })
    }

    /// Whether its first operand is a relation, which is no input of its node.
    #[inline]
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Cmp | Self::FCmp)
    }

    /// Whether it is the value of a `Div` or a `Mod`, which is pinned and may fault.
    #[inline]
    pub fn is_division(self) -> bool {
        matches!(self, Self::UDiv | Self::SDiv | Self::URem | Self::SRem)
    }

    /// Whether it may have no value on constants, which keeps a rule from applying.
    pub(crate) fn is_partial(self) -> bool {
        self.is_shift() || self.is_conversion() || self.is_division() || matches!(self, Self::Custom { .. })
    }

    /// Whether it gives unspecified bits if its second operand is the width or more.
    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::LShr | Self::AShr)
    }

    /// Whether it changes the width. Outside a pattern it may also keep it, and then does nothing.
    #[inline]
    pub fn is_conversion(self) -> bool {
        matches!(self, Self::Trunc | Self::ZExt | Self::SExt | Self::FConv)
    }

    /// Whether it can take a first operand of one width to a result of the other.
    #[inline]
    pub fn accepts(self, from: u16, to: u16) -> bool {
        match self {
            Self::Trunc => from >= to,
            Self::ZExt | Self::SExt => from <= to,
            Self::ByteSwap => to.is_multiple_of(8),
            Self::Width => crate::fits(from.into(), to),
            _ => true,
        }
    }

    /// Whether it asks about the target. A rule must be right whatever the answer.
    pub fn asks_target(self) -> bool {
        matches!(self, Self::WordBits | Self::IsImmediate | Self::IsDisplacement)
    }

    /// The first version of the language that has it.
    pub(crate) fn first_version(self) -> u32 {
        let is_newer =
            self.asks_target() || self.is_division() || matches!(self, Self::FCmp | Self::Custom { .. });
        if is_newer { 2 } else { 1 }
    }

    /// Whether it asks about a matched node, and not for that node's value.
    pub(crate) fn inspects(self) -> bool {
        matches!(self, Self::Width | Self::Zeros | Self::Ones)
    }
}
