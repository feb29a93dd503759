//! What a conditional instruction tests.

/// The first sixteen are in the order of their codes, so that each is next to its opposite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Condition {
    Overflow,
    NoOverflow,
    Below,
    AboveOrEqual,
    Equal,
    NotEqual,
    BelowOrEqual,
    Above,
    Sign,
    NoSign,
    /// After a comparison of floats, they are unordered.
    Parity,
    NoParity,
    Less,
    GreaterOrEqual,
    LessOrEqual,
    Greater,
    /// Two floats are equal. No instruction tests this or its opposite, so a branch on either takes two.
    EqualAndOrdered,
    UnequalOrUnordered,
}

use Condition::*;

/// Each condition, with the suffix of its instructions.
const TABLE: [(Condition, &str); 18] = [
    (Overflow, "o"),
    (NoOverflow, "no"),
    (Below, "b"),
    (AboveOrEqual, "ae"),
    (Equal, "e"),
    (NotEqual, "ne"),
    (BelowOrEqual, "be"),
    (Above, "a"),
    (Sign, "s"),
    (NoSign, "ns"),
    (Parity, "p"),
    (NoParity, "np"),
    (Less, "l"),
    (GreaterOrEqual, "ge"),
    (LessOrEqual, "le"),
    (Greater, "g"),
    (EqualAndOrdered, "e_and_np"),
    (UnequalOrUnordered, "ne_or_p"),
];

impl Condition {
    pub(in crate::x86_64) fn inverse(self) -> Self {
        TABLE[self as usize ^ 1].0
    }

    pub(in crate::x86_64) fn suffix(self) -> &'static str {
        TABLE[self as usize].1
    }

    /// The condition with this suffix, or with one of the other spellings that assemblers know.
    pub(in crate::x86_64) fn of_suffix(suffix: &str) -> Option<Self> {
        let positive = |suffix: &str| match suffix {
            "c" => Some(Below),
            "z" => Some(Equal),
            _ => TABLE[..16].iter().find(|&&(_, known)| known == suffix).map(|&(condition, _)| condition),
        };
        match suffix.strip_prefix('n') {
            Some(rest) => positive(rest).map(Self::inverse),
            None => positive(suffix),
        }
    }

    /// The low four bits of an opcode that tests it.
    pub(in crate::x86_64) fn code(self) -> u8 {
        debug_assert!(!self.takes_two_tests());
        self as u8
    }

    pub(in crate::x86_64) fn takes_two_tests(self) -> bool {
        matches!(self, EqualAndOrdered | UnequalOrUnordered)
    }

    /// Whether it reads only the zero and sign flags, which arithmetic sets as a test of its result would.
    pub(in crate::x86_64) fn tests_only_result(self) -> bool {
        matches!(self, Equal | NotEqual | Sign | NoSign)
    }
}
