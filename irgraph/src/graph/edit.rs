//! The primitive edits. Each keeps the out-edges and the edit counts current.

use smallvec::SmallVec;

use super::arena::Marks;
use super::edges::List;
use super::{Graph, Node, NodeData};
use crate::{Location, Mode, Op};

impl Graph {
    #[inline]
    fn count_edit(&mut self, node: Node) {
        self.nodes.tag_mut(node).marks = Marks::empty();
        self.count_edit_in(self.mode(node));
    }

    /// Counts an edit of a node with this mode.
    #[inline]
    fn count_edit_in(&mut self, mode: Mode) {
        match mode {
            Mode::Block | Mode::Control => self.stamp.control += 1,
            _ => self.stamp.data += 1,
        }
    }

    /// Adds exactly this node, with no folding and no value numbering.
    pub fn new_node(&mut self, op: Op, mode: Mode, block: Option<Node>, inputs: &[Node]) -> Node {
        self.new_node_with_room(op, mode, block, inputs, inputs.len())
    }

    /// As [`new_node`](Self::new_node), for a node that will have so many inputs.
    #[inline]
    pub(super) fn new_node_with_room(
        &mut self,
        op: Op,
        mode: Mode,
        block: Option<Node>,
        inputs: &[Node],
        room: usize,
    ) -> Node {
        let first_edge = self.edges.targets.len() as u32;
        let data = NodeData::new(op, mode, self.next_number, first_edge, inputs.len() as u32);
        self.next_number += 1;
        let list = data.list_in_block();
        let node = self.nodes.push(data, self.current_location);
        self.edges.allocate(node, room + 1);
        if let Some(block) = block {
            self.link(first_edge, block, list);
        }
        for (edge, &input) in (first_edge + 1..).zip(inputs) {
            self.link(edge, input, List::Uses);
        }
        self.count_edit_in(mode);
        node
    }

    /// Changes one input, and drops whatever the node assumed about the old one. Panics if there is no input
    /// at that position.
    pub fn set_input(&mut self, node: Node, position: usize, input: Node) {
        let data = self.data_mut(node);
        let edge = data.input_edge(position);
        if let Some(op) = data.op_mut() {
            op.forget_input(position);
        }
        self.unlink(edge);
        self.link(edge, input, List::Uses);
        self.count_edit(node);
    }

    /// Adds an input after the others.
    pub fn push_input(&mut self, node: Node, input: Node) {
        self.append_inputs(node, &[input]);
    }

    #[inline]
    pub(super) fn append_inputs(&mut self, node: Node, inputs: &[Node]) {
        self.reserve_inputs(node, self.inputs(node).len() + inputs.len());
        let data = self.data_mut(node);
        let first_edge = data.first_edge + 1 + data.arity;
        data.arity += inputs.len() as u32;
        for (edge, &input) in (first_edge..).zip(inputs) {
            self.link(edge, input, List::Uses);
        }
        self.count_edit(node);
    }

    /// Removes an input in O(1) by moving the last one into its place. Panics if there is none at that position.
    pub fn swap_remove_input(&mut self, node: Node, position: usize) {
        let data = self.data(node);
        let (removed, last) = (data.input_edge(position), data.first_edge + data.arity);
        self.unlink(removed);
        if removed != last {
            let moved = self.unlink(last);
            self.link(removed, moved, List::Uses);
        }
        self.data_mut(node).arity -= 1;
        self.count_edit(node);
    }

    /// Changes all the inputs, and maybe their number.
    pub fn set_inputs(&mut self, node: Node, inputs: &[Node]) {
        for last in (inputs.len()..self.inputs(node).len()).rev() {
            self.swap_remove_input(node, last);
        }
        let (common, further) = inputs.split_at(self.inputs(node).len());
        for (position, &input) in common.iter().enumerate() {
            if self.input(node, position) != input {
                self.set_input(node, position, input);
            }
        }
        if !further.is_empty() {
            self.append_inputs(node, further);
        }
    }

    /// Changes the node's operation or attribute, and its mode.
    pub fn set_op(&mut self, node: Node, op: Op, mode: Mode) {
        self.count_edit(node);
        // Branch probabilities and switch tables are part of what control-flow analyses read.
        self.stamp.control += u64::from(op.opcode().is_terminator());
        *self.nodes.tag_mut(node) = self.nodes.admit(&op);
        let data = self.data_mut(node);
        data.set_op(op);
        data.mode = mode;
        self.move_to(node, self.block(node));
    }

    /// Moves the node, with its `Proj`s, to a block; or, with `None`, sets a floating node free.
    pub fn set_block(&mut self, node: Node, block: Option<Node>) {
        self.move_to(node, block);
        if self.mode(node) == Mode::Tuple {
            let projs: SmallVec<[Node; 4]> = self.users(node).collect();
            projs.into_iter().for_each(|proj| self.move_to(proj, block));
        }
    }

    pub(super) fn move_to(&mut self, node: Node, block: Option<Node>) {
        let data = self.data(node);
        let (edge, list) = (data.first_edge, data.list_in_block());
        self.unlink(edge);
        if let Some(block) = block {
            self.link(edge, block, list);
        }
        self.count_edit(node);
    }

    /// Changes where in the source code the node comes from.
    pub fn set_location(&mut self, node: Node, location: Option<Location>) {
        self.nodes.set_location(node, location);
    }

    /// Sets the location that new nodes get.
    pub fn set_current_location(&mut self, location: Option<Location>) {
        self.current_location = location;
    }

    /// Makes every user of `old` use `new`, which must have the same value wherever they do.
    pub fn replace_uses(&mut self, old: Node, new: Node) {
        if old == new {
            return;
        }
        self.note_replacement(old, new);
        self.inherit_source_name(None, old, new);
        if self.has_users(old) {
            self.count_edit(old);
        }
        while self.has_users(old) {
            let edge = self.data(old).uses;
            self.unlink(edge);
            self.link(edge, new, List::Uses);
            self.nodes.tag_mut(self.edges.user(edge)).marks = Marks::empty();
        }
    }

    /// Makes every user of `old` use `new`, and kills `old`.
    pub fn replace(&mut self, old: Node, new: Node) {
        if old != new {
            self.replace_uses(old, new);
            self.kill(old);
        }
    }

    /// Removes a node. Panics if another node still has it as an input, or is pinned in it.
    pub fn kill(&mut self, node: Node) {
        self.kill_all(&[node]);
    }

    /// Removes distinct nodes that may use one another. Floating nodes placed in removed blocks are set free.
    /// Panics if a remaining node has one of them as an input, or is pinned in one.
    pub fn kill_all(&mut self, nodes: &[Node]) {
        nodes.iter().for_each(|&node| self.unlink_all(node));
        for &node in nodes {
            if self.has_users(node) || self.data(node).has_members() {
                self.release_members(node);
            }
            let killed = self.nodes.remove(node);
            self.count_edit_in(killed.mode);
        }
    }

    fn release_members(&mut self, node: Node) {
        let floating: Vec<Node> =
            self.body(node).filter(|&member| self.opcode(member).is_floating()).collect();
        floating.into_iter().for_each(|member| self.move_to(member, None));
        if let Some(user) = self.users(node).chain(self.members(node)).next() {
            let [killed, user] =
                [node, user].map(|node| format!("{} {}", self.opcode(node), self.number(node)));
            panic!("cannot kill {killed}: {user} still needs it");
        }
    }

    /// Kills the node if it is an unused floating node or `Phi`, and then likewise each of its inputs.
    pub fn kill_if_unused(&mut self, node: Node) {
        let mut pending: SmallVec<[Node; 8]> = smallvec::smallvec![node];
        while let Some(node) = pending.pop() {
            let removable = |op: &Op| op.opcode().is_floating() || matches!(op, Op::Phi);
            if self.contains(node) && !self.has_users(node) && removable(self.op(node)) {
                pending.extend_from_slice(self.inputs(node));
                self.kill(node);
            }
        }
    }
}
