//! How a block ends. An exit becomes instructions only once the order of the blocks is known.

use std::fmt;

use super::{Isa, Reg};
use crate::object::{Label, Sym};

/// How a block ends. Labels are block numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Exit<I: Isa> {
    Jump(Label),
    Branch {
        cond: I::Condition,
        taken: Label,
        otherwise: Label,
    },
    /// Goes through the jump table at this position, or to its default if the condition fails.
    Table {
        cond: I::Condition,
        index: I::TableIndex,
        table: u32,
    },
    Indirect(Reg<I>),
    Return,
    /// Gives up the frame and jumps to another function.
    TailCall {
        /// Without one, the address is in a scratch register of the target's choice.
        callee: Option<Sym>,
        /// So many bytes of outgoing arguments must first be copied over the incoming ones.
        stack_size: u32,
        /// Whether it may share its jump with another call, which `no_merge` forbids.
        may_merge: bool,
    },
    /// Control never gets here.
    Unreachable,
}

impl<I: Isa> Exit<I> {
    /// The blocks that it names. Those of a table are not among them.
    pub(crate) fn targets_mut(&mut self) -> impl Iterator<Item = &mut Label> {
        let targets = match self {
            Self::Jump(target) => [Some(target), None],
            Self::Branch { taken, otherwise, .. } => [Some(taken), Some(otherwise)],
            _ => [None, None],
        };
        targets.into_iter().flatten()
    }
}

/// Where a switch goes.
#[derive(Clone, Debug)]
pub(crate) struct JumpTable {
    /// Where it goes if the exit's condition fails. Without a condition, any label will do.
    pub(crate) default: Label,
    pub(crate) targets: Vec<Label>,
}

impl JumpTable {
    /// The targets, and then the default.
    pub(crate) fn labels(&self) -> impl Iterator<Item = Label> {
        self.targets.iter().copied().chain([self.default])
    }
}

impl fmt::Display for JumpTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let targets: Vec<String> = self.targets.iter().map(Label::to_string).collect();
        write!(f, "[{}], else {}", targets.join(", "), self.default)
    }
}
