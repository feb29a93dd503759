//! Where a graph keeps its nodes: in the order of their making, with a gap for each that was killed.
//!
//! A handle is a position plus the handle of the first place. Compaction starts a new arena above the old one's last
//! handle, so no handle ever names a second node. What scans and rare readers want lies in arrays of its own, which
//! keeps a node small.

use std::num::NonZeroU32;

use super::{Node, NodeData};
use crate::{Location, Op, Opcode, Output};

/// What a scan needs to know of a place.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tag {
    /// `None` once the node is killed.
    pub(super) opcode: Option<Opcode>,
    pub(super) marks: Marks,
}

bitflags::bitflags! {
    /// What has been done for a node since it was last edited.
    #[derive(Clone, Copy, Debug)]
    pub(super) struct Marks: u8 {
        /// The value table has the node under its present operation and inputs.
        const NUMBERED = 1;
        /// See [`Graph::settle`](super::Graph::settle).
        const SETTLED = 2;
    }
}

/// A bit for each opcode.
type OpcodeSet = u128;
const _: () = assert!(Opcode::ALL.len() <= OpcodeSet::BITS as usize);

#[inline]
fn bit(opcode: Opcode) -> OpcodeSet {
    1 << opcode as u32
}

#[derive(Clone, Debug)]
pub(super) struct Arena {
    first: u32,
    nodes: Vec<Option<NodeData>>,
    tags: Vec<Tag>,
    /// It ends after the last node that has a location.
    locations: Vec<Option<Location>>,
    count: usize,
    /// The opcodes that any node has had. A scan for another ends at once.
    opcodes: OpcodeSet,
    /// Whether any node has been an exception edge. In C none has.
    has_had_exception_edge: bool,
}

#[cold]
fn stale(node: Node) -> ! {
    panic!("{node:?} was killed, or belongs to another graph")
}

#[inline]
fn handle(first: u32, index: usize) -> Option<Node> {
    NonZeroU32::new(first + index as u32).map(Node)
}

/// Which tags are wanted is hard to predict, so they are tested a word's worth at a time, without a branch.
#[inline]
fn select_among(tags: &[Tag], first: u32, is_wanted: impl Fn(Tag) -> bool) -> impl Iterator<Item = Node> {
    const CHUNK: usize = u64::BITS as usize;
    let mut chunks = tags.chunks(CHUNK).enumerate();
    // A bit for each wanted node of the latest chunk that is still to come, and where that chunk begins.
    let (mut wanted, mut start) = (0u64, 0);
    std::iter::from_fn(move || {
        while wanted == 0 {
            let (number, chunk) = chunks.next()?;
            start = number * CHUNK;
            wanted = chunk.iter().rev().fold(0, |bits, &tag| bits << 1 | u64::from(is_wanted(tag)));
        }
        let index = start + wanted.trailing_zeros() as usize;
        wanted &= wanted - 1;
        handle(first, index)
    })
}

impl Arena {
    pub(super) fn new() -> Self {
        Self {
            first: 1,
            nodes: Vec::new(),
            tags: Vec::new(),
            locations: Vec::new(),
            count: 0,
            opcodes: 0,
            has_had_exception_edge: false,
        }
    }

    /// An empty arena whose handles follow this one's.
    pub(super) fn successor(&self) -> Self {
        Self { first: self.next_handle().0.get(), ..Self::new() }
    }

    pub(super) fn reserve(&mut self, more: usize) {
        self.nodes.reserve(more);
        self.tags.reserve(more);
    }

    #[inline]
    pub(super) fn has_had_exception_edge(&self) -> bool {
        self.has_had_exception_edge
    }

    /// Notes that a node is about to have this operation, and returns its tag.
    #[inline]
    pub(super) fn admit(&mut self, op: &Op) -> Tag {
        self.opcodes |= bit(op.opcode());
        self.has_had_exception_edge |= matches!(op, Op::Proj(Output::Exception));
        Tag { opcode: Some(op.opcode()), marks: Marks::empty() }
    }

    #[inline]
    pub(super) fn first(&self) -> u32 {
        self.first
    }

    #[inline]
    pub(super) fn count(&self) -> usize {
        self.count
    }

    #[inline]
    pub(super) fn places(&self) -> usize {
        self.nodes.len()
    }

    #[inline]
    fn next_handle(&self) -> Node {
        let handle = NonZeroU32::new(self.first + self.nodes.len() as u32).map(Node);
        handle.filter(|&node| node != Node::NONE).expect("a graph has had too many nodes")
    }

    #[inline(always)]
    pub(super) fn push(&mut self, data: NodeData, location: Option<Location>) -> Node {
        let node = self.next_handle();
        let tag = self.admit(data.op());
        self.tags.push(tag);
        self.nodes.push(Some(data));
        self.count += 1;
        if location.is_some() {
            self.set_location(node, location);
        }
        node
    }

    #[inline]
    pub(super) fn remove(&mut self, node: Node) -> NodeData {
        let data =
            self.nodes.get_mut(node.above(self.first)).and_then(Option::take).unwrap_or_else(|| stale(node));
        *self.tag_mut(node) = Tag { opcode: None, marks: Marks::empty() };
        self.count -= 1;
        data
    }

    #[inline]
    pub(super) fn find(&self, node: Node) -> Option<&NodeData> {
        self.nodes.get(node.above(self.first))?.as_ref()
    }

    #[inline]
    pub(super) fn get(&self, node: Node) -> &NodeData {
        self.find(node).unwrap_or_else(|| stale(node))
    }

    #[inline]
    pub(super) fn get_mut(&mut self, node: Node) -> &mut NodeData {
        self.nodes.get_mut(node.above(self.first)).and_then(Option::as_mut).unwrap_or_else(|| stale(node))
    }

    /// This is inlined in thousands of places, so one test sends both blocks and stale handles out of line.
    #[inline]
    pub(super) fn op(&self, node: Node) -> &Op {
        match self.find(node).and_then(NodeData::ordinary_op) {
            Some(op) => op,
            None => self.any_op(node),
        }
    }

    #[inline(never)]
    fn any_op(&self, node: Node) -> &Op {
        self.get(node).op()
    }

    #[inline]
    pub(super) fn tag(&self, node: Node) -> Option<Tag> {
        self.tags.get(node.above(self.first)).copied()
    }

    #[inline]
    pub(super) fn tag_mut(&mut self, node: Node) -> &mut Tag {
        &mut self.tags[node.above(self.first)]
    }

    #[inline]
    pub(super) fn opcode(&self, node: Node) -> Opcode {
        self.tag(node).and_then(|tag| tag.opcode).unwrap_or_else(|| stale(node))
    }

    #[inline]
    pub(super) fn location(&self, node: Node) -> Option<Location> {
        *self.locations.get(node.above(self.first))?
    }

    #[inline]
    pub(super) fn set_location(&mut self, node: Node, location: Option<Location>) {
        let index = node.above(self.first);
        if location.is_some() || index < self.locations.len() {
            self.get(node);
            self.locations.resize(self.locations.len().max(index + 1), None);
            self.locations[index] = location;
        }
    }

    /// Every node, oldest first.
    #[inline]
    pub(super) fn all(&self) -> impl DoubleEndedIterator<Item = Node> {
        let first = self.first;
        self.tags.iter().enumerate().filter_map(move |(index, tag)| tag.opcode.and(handle(first, index)))
    }

    /// The nodes with a wanted tag, oldest first.
    #[inline]
    pub(super) fn select(&self, is_wanted: impl Fn(Tag) -> bool) -> impl Iterator<Item = Node> {
        select_among(&self.tags, self.first, is_wanted)
    }

    /// The nodes with one of these opcodes, oldest first.
    #[inline]
    pub(super) fn with_opcodes<const N: usize>(&self, opcodes: [Opcode; N]) -> impl Iterator<Item = Node> {
        let may_have_any = opcodes.iter().any(|&opcode| self.opcodes & bit(opcode) != 0);
        let tags = if may_have_any { &self.tags[..] } else { &[] };
        select_among(tags, self.first, move |tag| {
            opcodes.iter().fold(false, |is_one, &it| is_one | (tag.opcode == Some(it)))
        })
    }

    /// Every node's data, and every location, for an edit that leaves no node marked and no opcode changed.
    pub(super) fn contents_mut(&mut self) -> (impl Iterator<Item = &mut NodeData>, &mut [Option<Location>]) {
        self.tags.iter_mut().for_each(|tag| tag.marks = Marks::empty());
        (self.nodes.iter_mut().flatten(), &mut self.locations)
    }
}
