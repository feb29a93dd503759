//! A walk over the nodes that reachable blocks need, operands before users, which revisits after a change.
//!
//! Blocks are taken in an order that has dominators first. A floating node comes with the first block that
//! needs it; the input of a `Phi` is needed by the predecessor. When a node is replaced, its users that have
//! been visited queue up behind all first visits, so a `Phi` with many inputs is not revisited for each.

use std::collections::VecDeque;

use firth_irgraph::{Graph, Node, NodeMap, Opcode};
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum State {
    #[default]
    Due,
    AwaitingOperands,
    Visited,
}

/// A node on the path of the depth-first search.
#[derive(Debug)]
struct Frame {
    node: Node,
    /// The position of the next input to look at.
    next_input: usize,
}

/// A walk over the nodes that some blocks need, operands before users. After a change it visits the users again, so a
/// pass that makes its changes through it reaches a fixed point in one run.
///
/// ```
/// use firth_analysis::Cfg;
/// use firth_transform::{Pass, Worklist};
///
/// Pass::from_fn("refold", "Folds until nothing more does", |graph, context| {
///     let before = graph.stamp();
///     let cfg = context.analysis::<Cfg>(graph);
///     let mut worklist = Worklist::new(graph, cfg.blocks().iter().copied());
///     while let Some(node) = worklist.next(graph) {
///         if let Some(simpler) = graph.refold(node) {
///             worklist.replace(graph, node, simpler);
///         }
///     }
///     Ok(graph.stamp() != before)
/// });
/// ```
#[derive(Debug)]
pub struct Worklist {
    queue: VecDeque<Node>,
    path: Vec<Frame>,
    states: NodeMap<State>,
    is_wanted: fn(Opcode) -> bool,
}

impl Worklist {
    /// A walk over all but constants and blocks. The blocks must be reachable, and come after their dominators.
    pub fn new(graph: &Graph, blocks: impl Iterator<Item = Node>) -> Self {
        Self::of_some(graph, blocks, |opcode| !matches!(opcode, Opcode::Const | Opcode::Block))
    }

    /// A walk that passes over the other nodes. It does not order two nodes that only those connect.
    #[inline]
    pub fn of_some(graph: &Graph, blocks: impl Iterator<Item = Node>, is_wanted: fn(Opcode) -> bool) -> Self {
        let mut queue = VecDeque::with_capacity(graph.node_count() / 2);
        for block in blocks.filter(|&block| block != graph.end_block()) {
            graph.members(block).for_each(|node| match graph.opcode(node) {
                Opcode::Proj | Opcode::Jmp => {}
                opcode if is_wanted(opcode) => queue.push_back(node),
                _ => queue.extend(graph.inputs(node).iter().filter(|&&input| is_wanted(graph.opcode(input)))),
            });
            for entry in graph.exits(block).filter_map(|exit| graph.destination(exit)) {
                queue.extend(graph.phis(entry.user).map(|phi| graph.input(phi, entry.position)));
            }
        }
        Self { queue, path: Vec::with_capacity(32), states: NodeMap::new(graph), is_wanted }
    }

    /// A walk over these nodes alone, as if all the others had been visited. Changes still bring in users and new nodes.
    pub fn of_nodes(graph: &Graph, nodes: Vec<Node>, is_wanted: fn(Opcode) -> bool) -> Self {
        let mut states = NodeMap::new(graph);
        states.fill(State::Visited);
        for &node in &nodes {
            states[node] = State::Due;
        }
        Self { queue: nodes.into(), path: Vec::new(), states, is_wanted }
    }

    /// The next node to visit. Its operands have been visited, unless it is a `Phi`.
    pub fn next(&mut self, graph: &Graph) -> Option<Node> {
        loop {
            let candidate = match self.path.last_mut() {
                None => self.queue.pop_front()?,
                // The visit of one of its operands has replaced it.
                Some(frame) if !graph.contains(frame.node) => {
                    self.path.pop();
                    continue;
                }
                Some(frame) => match graph.inputs(frame.node).get(frame.next_input) {
                    Some(&input) if graph.opcode(frame.node) != Opcode::Phi => {
                        frame.next_input += 1;
                        input
                    }
                    _ => {
                        let node = frame.node;
                        self.path.pop();
                        self.states[node] = State::Visited;
                        return Some(node);
                    }
                },
            };
            if self.states[candidate] == State::Due
                && graph.contains(candidate)
                && (self.is_wanted)(graph.opcode(candidate))
            {
                self.descend_into(candidate);
            }
        }
    }

    #[inline]
    fn descend_into(&mut self, node: Node) {
        self.states[node] = State::AwaitingOperands;
        self.path.push(Frame { node, next_input: 0 });
    }

    /// Has a node visited, if it has not been yet. A new pinned node needs this, since no walk from a user leads to it.
    pub(crate) fn add(&mut self, node: Node) {
        self.queue.push_back(node);
    }

    /// Has the node's users visited again, as is needed before their input changes.
    pub fn revisit_users(&mut self, graph: &Graph, node: Node) {
        for user in graph.users(node) {
            self.revisit(user);
        }
    }

    /// Has a node visited again. False if it is waiting for a visit anyway.
    fn revisit(&mut self, node: Node) -> bool {
        let was_visited = self.states[node] == State::Visited;
        if was_visited {
            self.states[node] = State::Due;
            self.queue.push_back(node);
        }
        was_visited
    }

    /// As [`replace`](Self::replace), for a pass whose patterns look past a node's operands or count uses. It
    /// also revisits the users' users and the last user of an operand, and visits a new replacement at once.
    pub fn replace_in_depth(&mut self, graph: &mut Graph, old: Node, new: Node) {
        for user in graph.users(old) {
            if !self.revisit(user) {
                continue;
            }
            match graph.opcode(user) {
                Opcode::Div | Opcode::Mod => {
                    graph.users(user).for_each(|proj| self.revisit_users(graph, proj))
                }
                opcode if opcode.is_floating() => self.revisit_users(graph, user),
                _ => {}
            }
        }
        let operands: SmallVec<[Node; 4]> = graph.inputs(old).into();
        graph.replace(old, new);
        for operand in operands {
            graph.kill_if_unused(operand);
            if graph.contains(operand)
                && let Some(user) = graph.only_user(operand)
            {
                self.revisit(user);
            }
        }
        if self.states[new] == State::Due && graph.contains(new) && graph.opcode(new).is_floating() {
            self.descend_into(new);
        }
    }

    /// Replaces a node, and kills the operands that only it used.
    pub fn replace(&mut self, graph: &mut Graph, old: Node, new: Node) {
        self.revisit_users(graph, old);
        let operands: SmallVec<[Node; 4]> = graph.inputs(old).into();
        graph.replace(old, new);
        for operand in operands {
            graph.kill_if_unused(operand);
        }
    }

    /// Removes an operation from the memory chain, once nothing uses its value.
    pub fn remove_memory_operation(&mut self, graph: &mut Graph, operation: Node) {
        graph.users(operation).for_each(|proj| self.revisit_users(graph, proj));
        graph.remove_memory_operation(operation);
    }
}
