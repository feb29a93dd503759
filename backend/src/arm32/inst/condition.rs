//! Condition codes.

/// A test of the flags, in the order of the encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Condition {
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
    pub(crate) const ALL: [Self; 15] = {
        use Condition::*;
        [Eq, Ne, Hs, Lo, Mi, Pl, Vs, Vc, Hi, Ls, Ge, Lt, Gt, Le, Al]
    };

    /// The condition that holds when this one does not. Panics for `Al`.
    pub(crate) fn inverse(self) -> Self {
        // The encodings of opposite conditions differ in their lowest bit.
        Self::ALL[self as usize ^ 1]
    }

    /// The condition that tests the same after a comparison of the operands in the other order, if one does.
    pub(crate) fn swapped(self) -> Option<Self> {
        use Condition::*;
        Some(match self {
            Eq | Ne => self,
            Hs => Ls,
            Ls => Hs,
            Lo => Hi,
            Hi => Lo,
            Ge => Le,
            Le => Ge,
            Lt => Gt,
            Gt => Lt,
            Mi | Pl | Vs | Vc | Al => return None,
        })
    }

    /// Whether `other` holds of any flags of which this does.
    pub(crate) fn implies(self, other: Self) -> bool {
        use Condition::*;
        self == other
            || matches!((self, other), (Eq, Ls | Le) | (Lo, Ls) | (Hi, Hs | Ne) | (Lt, Le) | (Gt, Ge | Ne))
    }

    /// What follows the mnemonic.
    pub(crate) fn suffix(self) -> &'static str {
        ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", ""]
            [self as usize]
    }
}
