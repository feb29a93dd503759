//! What the arena holds for one node. Passes spend much of their time waiting for these, so every byte counts.

use super::edges::{List, NO_EDGE};
use crate::{Mode, Op};

const NO_MEMBERS: [u32; 3] = [NO_EDGE; 3];

#[derive(Clone, Debug)]
pub(super) struct NodeData {
    kind: Kind,
    pub(super) mode: Mode,
    pub(super) number: u32,
    /// Where its run of edges begins. See [`edges`](super::edges).
    pub(super) first_edge: u32,
    pub(super) arity: u32,
    /// The first edge of its list of uses.
    pub(super) uses: u32,
}

/// A block has no attribute, so its three further lists fit where another node has one.
#[derive(Clone, Debug)]
enum Kind {
    Block {
        members: [u32; 3],
    },
    Other(Op),
    /// Another node that has been given members. The verifier reports that, so an edit must allow it.
    MistakenForBlock(Box<Mistake>),
}

#[derive(Clone, Debug)]
struct Mistake {
    op: Op,
    members: [u32; 3],
}

impl Kind {
    #[inline]
    fn new(op: Op) -> Self {
        if matches!(op, Op::Block) { Self::Block { members: NO_MEMBERS } } else { Self::Other(op) }
    }

    #[cold]
    fn with_members(op: Op, members: [u32; 3]) -> Self {
        if matches!(op, Op::Block) {
            Self::Block { members }
        } else {
            Self::MistakenForBlock(Box::new(Mistake { op, members }))
        }
    }

    #[inline]
    fn members(&self) -> &[u32; 3] {
        match self {
            Self::Block { members } => members,
            Self::Other(_) => &NO_MEMBERS,
            Self::MistakenForBlock(mistake) => &mistake.members,
        }
    }

    #[inline]
    fn members_mut(&mut self) -> &mut [u32; 3] {
        if let Self::Other(op) = self {
            *self = Self::with_members(op.clone(), NO_MEMBERS);
        }
        match self {
            Self::Block { members } => members,
            Self::MistakenForBlock(mistake) => &mut mistake.members,
            Self::Other(_) => unreachable!("it has just been given its lists"),
        }
    }
}

impl NodeData {
    /// A node that nothing uses yet.
    #[inline]
    pub(super) fn new(op: Op, mode: Mode, number: u32, first_edge: u32, arity: u32) -> Self {
        Self { kind: Kind::new(op), mode, number, first_edge, arity, uses: NO_EDGE }
    }

    #[inline]
    pub(super) fn op(&self) -> &Op {
        match &self.kind {
            Kind::Block { .. } => &Op::Block,
            Kind::Other(op) => op,
            Kind::MistakenForBlock(mistake) => {
                std::hint::cold_path();
                &mistake.op
            }
        }
    }

    /// The operation of a node that is no block, and has never been taken for one.
    #[inline]
    pub(super) fn ordinary_op(&self) -> Option<&Op> {
        match &self.kind {
            Kind::Other(op) => Some(op),
            _ => None,
        }
    }

    /// The operation, for changing its attribute. A block has none.
    #[inline]
    pub(super) fn op_mut(&mut self) -> Option<&mut Op> {
        match &mut self.kind {
            Kind::Block { .. } => None,
            Kind::Other(op) => Some(op),
            Kind::MistakenForBlock(mistake) => Some(&mut mistake.op),
        }
    }

    pub(super) fn set_op(&mut self, op: Op) {
        self.kind =
            if self.has_members() { Kind::with_members(op, *self.kind.members()) } else { Kind::new(op) };
    }

    #[inline]
    pub(super) fn has_members(&self) -> bool {
        *self.kind.members() != NO_MEMBERS
    }

    /// The first edge of a list.
    #[inline]
    pub(super) fn head(&self, list: List) -> u32 {
        match list {
            List::Uses => self.uses,
            _ => self.kind.members()[list as usize],
        }
    }

    #[inline]
    pub(super) fn head_mut(&mut self, list: List) -> &mut u32 {
        match list {
            List::Uses => &mut self.uses,
            _ => &mut self.kind.members_mut()[list as usize],
        }
    }

    pub(super) fn clear_lists(&mut self) {
        self.uses = NO_EDGE;
        if self.has_members() {
            *self.kind.members_mut() = NO_MEMBERS;
        }
    }

    #[inline]
    pub(super) fn input_edge(&self, position: usize) -> u32 {
        assert!(position < self.arity as usize, "{} has no input {position}", self.op().opcode());
        self.first_edge + 1 + position as u32
    }

    /// Which of its block's lists the node is in.
    #[inline]
    pub(super) fn list_in_block(&self) -> List {
        match (self.op(), self.mode) {
            (Op::Phi, _) => List::Phis,
            (_, Mode::Control) => List::Exits,
            _ => List::Body,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_stay_small() {
        assert_eq!(size_of::<Option<NodeData>>(), 48);
    }
}
