//! Restoring SSA form after a value has gained more definitions.
//!
//! The definitions become the assignments of a variable, which the builder's search reads wherever one of them
//! was used. A floating user is in no block, and may be needed in several that different definitions reach.
//! So the search starts from the pinned nodes at the ends of the expressions, and each expression is built
//! again for each block that needs it. Those that come out the same are numbered as one.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Graph, Node, Use};
use crate::builder::variables::Variables;
use crate::{Mode, Op, Opcode, Variable};

/// Where a pinned node reads an input.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Place {
    block: Node,
    /// A `Phi` reads at the end of a predecessor, after any definition there.
    at_end: bool,
}

struct Repair {
    variables: Variables,
    variable_of: FxHashMap<Node, Variable>,
    defining_blocks: FxHashSet<(Variable, Node)>,
    /// The floating nodes that depend on a definition.
    dependants: FxHashSet<Node>,
}

impl Graph {
    /// Makes each pair of pinned values, an original and another, definitions of one variable, and gives every
    /// user of either the one that was last executed, through new `Phi`s where paths meet.
    ///
    /// An original may be in many pairs, but no two of its definitions in one block. Within its own block a
    /// definition keeps its users, and does not take over those of the others. Pairs that are neither data nor
    /// memory are ignored. Every control edge must be connected. No existing node is killed.
    pub fn repair_ssa(&mut self, pairs: &[(Node, Node)]) {
        let first_new = self.next_number;
        let (mut repair, definitions) = Repair::new(self, pairs);
        let mut uses = repair.pinned_uses(self, definitions);
        uses.sort_by_key(|(place, _)| (self.number(place.block), place.at_end));
        let mut results = Vec::new();
        for group in uses.chunk_by(|a, b| a.0 == b.0) {
            let mut images = FxHashMap::default();
            for &(place, Use { user, position }) in group {
                let old = self.input(user, position);
                let new = self.rebuild(None, old, &mut images, |graph, node| repair.leaf(graph, node, place));
                if new != old {
                    self.set_input(user, position, new);
                    results.push(new);
                }
            }
        }
        self.remove_needless(results, first_new);
    }

    /// Removes the trivial ones among the new `Phi`s, and the copies of expressions that only they caused.
    fn remove_needless(&mut self, mut unseen: Vec<Node>, first_new: u32) {
        let (mut queued, mut pending) = (FxHashSet::default(), Vec::new());
        while let Some(node) = unseen.pop() {
            if self.number(node) >= first_new && queued.insert(node) {
                pending.push(node);
                unseen.extend_from_slice(self.inputs(node));
            }
        }
        while let Some(node) = pending.pop() {
            queued.remove(&node);
            let replacement = match self.op(node) {
                Op::Phi => self.trivial_phi_value(node),
                _ => self.refold(node),
            };
            if let Some(replacement) = replacement {
                let is_new = |&user: &Node| user != node && self.number(user) >= first_new;
                pending.extend(self.users(node).filter(is_new).filter(|&user| queued.insert(user)));
                self.replace(node, replacement);
            }
        }
    }
}

impl Repair {
    fn new(graph: &Graph, pairs: &[(Node, Node)]) -> (Self, Vec<Node>) {
        let mut repair = Self {
            variables: Variables::for_finished_graph(),
            variable_of: FxHashMap::default(),
            defining_blocks: FxHashSet::default(),
            dependants: FxHashSet::default(),
        };
        let mut definitions = Vec::new();
        for &(original, other) in pairs {
            let mode = graph.mode(original);
            if !mode.is_data() && mode != Mode::Memory {
                continue;
            }
            let known = repair.variable_of.get(&original).copied();
            let variable = known.unwrap_or_else(|| repair.variables.declare(mode));
            for definition in [original, other] {
                if repair.variable_of.insert(definition, variable).is_none() {
                    let block = graph.block_of(definition);
                    repair.variables.write(variable, block, definition);
                    repair.defining_blocks.insert((variable, block));
                    definitions.push(definition);
                }
            }
        }
        (repair, definitions)
    }

    /// The inputs of pinned nodes that depend on these values, directly or through floating nodes.
    fn pinned_uses(&mut self, graph: &Graph, mut pending: Vec<Node>) -> Vec<(Place, Use)> {
        let mut uses = Vec::new();
        while let Some(value) = pending.pop() {
            for edge @ Use { user, position } in graph.uses(value) {
                match graph.opcode(user) {
                    Opcode::End => {}
                    Opcode::Phi => {
                        let block = graph.block_of(graph.input(graph.block_of(user), position));
                        uses.push((Place { block, at_end: true }, edge));
                    }
                    opcode if opcode.is_floating() => {
                        pending.extend(self.dependants.insert(user).then_some(user))
                    }
                    _ => uses.push((Place { block: graph.block_of(user), at_end: false }, edge)),
                }
            }
        }
        uses
    }

    /// What a node stands for at a place, or `None` if that depends on its inputs.
    fn leaf(&mut self, graph: &mut Graph, node: Node, Place { block, at_end }: Place) -> Option<Node> {
        let Some(&variable) = self.variable_of.get(&node) else {
            return (!self.dependants.contains(&node)).then_some(node);
        };
        if graph.block_of(node) == block {
            return Some(node);
        }
        if at_end || !self.defining_blocks.contains(&(variable, block)) {
            return Some(self.variables.read(graph, variable, block));
        }
        let predecessors: Vec<Node> = graph.predecessors(block).collect();
        let inputs: Vec<Node> =
            predecessors.into_iter().map(|from| self.variables.read(graph, variable, from)).collect();
        Some(graph.pinned(block, Op::Phi, graph.mode(node), &inputs))
    }
}
