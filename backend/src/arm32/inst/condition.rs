//! Condition codes.

/// A test of the flags, in the order of the encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Eq,
    Ne,
    /// Unsigned higher or same: the carry is set.
    Hs,
    /// Unsigned lower: the carry is clear.
    Lo,
    Mi,
    Pl,
    Vs,
    Vc,
    Hi,
    Ls,
    Ge,
    Lt,
    Gt,
    Le,
    /// Always.
    Al,
}

impl Condition {
    pub const ALL: [Self; 15] = {
        use Condition::*;
        [Eq, Ne, Hs, Lo, Mi, Pl, Vs, Vc, Hi, Ls, Ge, Lt, Gt, Le, Al]
    };

    /// The condition that holds when this one does not. Panics for `Al`.
    pub fn inverse(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }

    /// What follows the mnemonic.
    pub fn suffix(self) -> &'static str {
        ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", ""]
            [self as usize]
    }
}
