//! The one def-use structure.
//!
//! Each node owns a run of edges in a pool: first the edge to its block, then its inputs. Every edge is also
//! a link in a doubly linked list that hangs off the node it points to. So a node costs no allocation, its
//! inputs are a slice, and an edge is added or removed in O(1).

use super::arena::Marks;
use super::{Graph, Node, Use};

pub(super) const NO_EDGE: u32 = u32::MAX;

/// The lists that hang off a node. Only blocks have the first three.
#[derive(Clone, Copy)]
pub(super) enum List {
    Phis,
    Body,
    Exits,
    Uses,
}

impl List {
    const ALL: [Self; 4] = [Self::Phis, Self::Body, Self::Exits, Self::Uses];
}

/// The first edge of a list has this plus the list's number as its `previous`.
const HEAD: u32 = u32::MAX - 4;

#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    user: Node,
    previous: u32,
    next: u32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct EdgePool {
    pub(super) targets: Vec<Node>,
    links: Vec<Link>,
}

impl EdgePool {
    pub(super) fn reserve(&mut self, more: usize) {
        self.targets.reserve(more);
        self.links.reserve(more);
    }

    /// The node that owns an edge.
    #[inline]
    pub(super) fn user(&self, edge: u32) -> Node {
        self.links[edge as usize].user
    }

    /// A run of `count` edges that point nowhere yet.
    #[inline]
    pub(super) fn allocate(&mut self, user: Node, count: usize) -> u32 {
        let (first, end) = (self.targets.len(), self.targets.len() + count);
        assert!(end < HEAD as usize, "a graph has too many edges");
        // For so few, this is quicker than filling them by `resize`.
        for _ in 0..count {
            self.targets.push(Node::NONE);
            self.links.push(Link { user, previous: NO_EDGE, next: NO_EDGE });
        }
        first as u32
    }
}

impl Graph {
    #[inline(always)]
    pub(super) fn link(&mut self, edge: u32, target: Node, list: List) {
        let next = std::mem::replace(self.data_mut(target).head_mut(list), edge);
        if next != NO_EDGE {
            self.edges.links[next as usize].previous = edge;
        }
        let link = &mut self.edges.links[edge as usize];
        (link.previous, link.next) = (HEAD + list as u32, next);
        self.edges.targets[edge as usize] = target;
    }

    /// Makes the edge point nowhere, and returns where it pointed.
    #[inline]
    pub(super) fn unlink(&mut self, edge: u32) -> Node {
        let target = std::mem::take(&mut self.edges.targets[edge as usize]);
        if target != Node::NONE {
            self.nodes.tag_mut(target).marks.remove(Marks::SETTLED);
            let Link { previous, next, .. } = self.edges.links[edge as usize];
            match previous.checked_sub(HEAD) {
                Some(list) => *self.data_mut(target).head_mut(List::ALL[list as usize]) = next,
                None => self.edges.links[previous as usize].next = next,
            }
            if next != NO_EDGE {
                self.edges.links[next as usize].previous = previous;
            }
        }
        target
    }

    pub(super) fn unlink_all(&mut self, node: Node) {
        let data = self.data(node);
        for edge in data.first_edge..=data.first_edge + data.arity {
            self.unlink(edge);
        }
    }

    /// Moves the node's edges to a longer run if that is needed to hold `arity` inputs.
    #[inline]
    pub(super) fn reserve_inputs(&mut self, node: Node, arity: usize) {
        // Room that the node has not filled yet is already marked as its own.
        let last = self.edges.links.get(self.data(node).first_edge as usize + arity);
        if last.is_none_or(|link| link.user != node) {
            self.move_edges(node, arity);
        }
    }

    fn move_edges(&mut self, node: Node, arity: usize) {
        let data = self.data(node);
        let (old, old_arity, list) = (data.first_edge, data.arity, data.list_in_block());
        let capacity = arity.max(2 * old_arity as usize).max(2);
        let new = self.edges.allocate(node, capacity + 1);
        for offset in 0..=old_arity {
            let target = self.unlink(old + offset);
            if target != Node::NONE {
                self.link(new + offset, target, if offset == 0 { list } else { List::Uses });
            }
        }
        self.data_mut(node).first_edge = new;
    }

    /// The edges in one of a node's lists, each with the node that owns it.
    #[inline]
    pub(super) fn list(&self, node: Node, list: List) -> impl Iterator<Item = (u32, Node)> + Clone + '_ {
        let mut edge = self.data(node).head(list);
        std::iter::from_fn(move || {
            let link = self.edges.links.get(edge as usize)?;
            Some((std::mem::replace(&mut edge, link.next), link.user))
        })
    }

    /// The node's out-edges: each input of another node that is this one, in no particular order.
    #[inline]
    pub fn uses(&self, node: Node) -> impl Iterator<Item = Use> + Clone + '_ {
        self.list(node, List::Uses)
            .map(|(edge, user)| Use { user, position: (edge - self.data(user).first_edge - 1) as usize })
    }

    /// The user of each of the node's out-edges.
    #[inline]
    pub fn users(&self, node: Node) -> impl Iterator<Item = Node> + Clone + '_ {
        self.list(node, List::Uses).map(|(_, user)| user)
    }

    /// Whether the node is an input of any.
    #[inline]
    pub fn has_users(&self, node: Node) -> bool {
        self.data(node).uses != NO_EDGE
    }

    /// The node's user, if it has exactly one out-edge.
    #[inline]
    pub fn only_user(&self, node: Node) -> Option<Node> {
        let mut users = self.users(node);
        users.next().filter(|_| users.next().is_none())
    }

    /// A block's `Phi`s.
    #[inline]
    pub fn phis(&self, block: Node) -> impl Iterator<Item = Node> + Clone + '_ {
        self.list(block, List::Phis).map(|(_, node)| node)
    }

    /// The nodes of a block that are neither its `Phi`s nor its exits, in no particular order.
    #[inline]
    pub fn body(&self, block: Node) -> impl Iterator<Item = Node> + Clone + '_ {
        self.list(block, List::Body).map(|(_, node)| node)
    }

    /// The control edges that leave a block: its nodes of mode `Control`, in no particular order.
    #[inline]
    pub fn exits(&self, block: Node) -> impl Iterator<Item = Node> + Clone + '_ {
        self.list(block, List::Exits).map(|(_, node)| node)
    }

    /// All the nodes of a block: its `Phi`s, its body and its exits.
    pub fn members(&self, block: Node) -> impl Iterator<Item = Node> + Clone + '_ {
        self.phis(block).chain(self.body(block)).chain(self.exits(block))
    }
}
