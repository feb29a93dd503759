//! One function's finished code, for people and their tools to read.

use std::fmt;

use firth_irgraph::Name;

use crate::machine::Value;

/// A function's assembly in blocks, from [`list`](crate::list). It displays as the lines of each in turn.
/// How labels are named and where blocks are cut may change with any release.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Listing {
    /// The function's name.
    pub function: Name,
    /// The blocks, in the order in which they lie in memory. The function begins with the first.
    pub blocks: Vec<ListedBlock>,
}

/// The lines from one label to the next.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ListedBlock {
    /// Its labels, instructions and literals.
    pub lines: Vec<ListedLine>,
    /// The positions of the blocks that it falls, branches or unwinds to. A computed goto may go to any
    /// block whose address is taken.
    pub successors: Vec<usize>,
}

/// A line of GNU assembly.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ListedLine {
    /// The line. Instructions and directives are indented, and labels are not. Inline assembly keeps its own layout.
    pub text: String,
    /// For an instruction, the [number](firth_irgraph::Graph::number) of the node that it computes, or whose
    /// value it moves.
    pub node: Option<u32>,
    /// What the instruction does for that node.
    pub purpose: Purpose,
}

/// Why there is an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Purpose {
    /// It was selected for its node. Lines that are no instructions have this purpose too, and no node.
    #[default]
    Compute,
    /// It was selected for its node, which jumps to a computed address.
    ComputedGoto,
    /// It stores a value in a stack slot, for want of registers.
    Spill,
    /// It loads a value from its stack slot.
    Reload,
    /// It moves a value to another register.
    Copy,
    /// It puts a constant or a fixed address in a register.
    Constant,
    /// It builds the frame.
    Prologue,
}

impl Purpose {
    /// What to write before the node, as in `spill for %12`. There is nothing to say of a selected instruction.
    pub fn caption(self) -> Option<&'static str> {
        match self {
            Self::Compute | Self::ComputedGoto => None,
            Self::Spill => Some("spill"),
            Self::Reload => Some("reload"),
            Self::Copy => Some("copy"),
            Self::Constant => Some("constant"),
            Self::Prologue => Some("prologue"),
        }
    }
}

/// The numbers of the nodes that the parts of a machine function stand for. It is kept only for listings.
#[derive(Debug)]
pub(crate) struct Provenance {
    /// For each value, the node that it is, or is a part of, or else the node that needs it as a temporary.
    pub(crate) values: Vec<Option<u32>>,
    pub(crate) blocks: Vec<u32>,
}

impl Provenance {
    pub(crate) fn node_of(&self, value: Value) -> Option<u32> {
        self.values[value.index()]
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.blocks.iter().flat_map(|block| &block.lines).try_for_each(|line| writeln!(f, "{}", line.text))
    }
}
