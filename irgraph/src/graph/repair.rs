//! Restoring SSA form after a value has gained more definitions.
//!
//! The definitions become the assignments of a variable, which the builder's search reads wherever one of them
//! was used. A floating user is in no block, and may be needed in several that different definitions reach.
//! So the search starts from the pinned nodes at the ends of the expressions, and each expression is built
//! again for each block that needs it. Those that come out the same are numbered as one.
//!
//! After copying, the search can stop sooner. An expression with an input from a block that the definitions
//! dominate reads them at that block: no path can meet one again on the way from there to the expression's uses.
//! So a long chain of expressions is not followed to its end for each small piece of code that feeds it.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::copy::Images;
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

/// Only beyond so many dependent expressions is it worth asking where they can be cut off.
const FEW_DEPENDANTS: usize = 16;
/// The search for whether the definitions dominate a block gives up after so many blocks.
const DOMINANCE_BUDGET: usize = 64;

struct Repair {
    /// A variable for each block with original definitions, if those were copied and the blocks are few.
    witnesses: Option<SmallVec<[Variable; 4]>>,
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
        self.repair(pairs, false);
    }

    /// As [`repair_ssa`](Self::repair_ssa), and quicker on long chains of expressions, where blocks were copied
    /// whole and every path through the copies stands for one through the originals.
    pub fn repair_ssa_of_copies(&mut self, pairs: &[(Node, Node)]) {
        self.repair(pairs, true);
    }

    fn repair(&mut self, pairs: &[(Node, Node)], are_copies: bool) {
        let first_new = self.next_number;
        let (mut repair, definitions) = Repair::new(self, pairs);
        repair.witnesses = are_copies.then(|| repair.witnesses(self, pairs)).flatten();
        let mut uses = repair.pinned_uses(self, definitions);
        uses.sort_by_key(|(place, _)| (place.block, place.at_end));
        let mut results = Vec::new();
        for group in uses.chunk_by(|a, b| a.0 == b.0) {
            let mut images = Images::default();
            for &(place, Use { user, position }) in group {
                let old = self.input(user, position);
                let new = self.rebuild(None, old, &mut images, |graph, node| repair.leaf(graph, node, place));
                if new != old {
                    self.set_input(user, position, new);
                    results.push(new);
                }
            }
        }
        // No result leads to these. Left in a loop's header, each would be copied and repaired with it in turn.
        results.append(&mut repair.variables.needless_phis);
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
            witnesses: None,
            variables: Variables::for_finished_graph(),
            variable_of: FxHashMap::default(),
            defining_blocks: FxHashSet::default(),
            dependants: FxHashSet::default(),
        };
        repair.variable_of.reserve(2 * pairs.len());
        repair.defining_blocks.reserve(2 * pairs.len());
        let mut definitions = Vec::with_capacity(2 * pairs.len());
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

    fn witnesses(&self, graph: &Graph, pairs: &[(Node, Node)]) -> Option<SmallVec<[Variable; 4]>> {
        let mut found = SmallVec::<[(Node, Variable); 4]>::new();
        for (original, _) in pairs {
            let Some(&variable) = self.variable_of.get(original) else { continue };
            let block = graph.block_of(*original);
            if found.iter().all(|known| known.0 != block) {
                if found.len() == found.inline_size() {
                    return None;
                }
                found.push((block, variable));
            }
        }
        Some(found.into_iter().map(|known| known.1).collect())
    }

    /// The block of one of a floating node's inputs that all the definitions are known to dominate.
    fn anchor(&self, graph: &Graph, node: Node) -> Option<Node> {
        let witnesses = self.witnesses.as_ref().filter(|_| self.dependants.len() > FEW_DEPENDANTS)?;
        let is_foreign =
            |input: &&Node| !graph.opcode(**input).is_floating() && !self.variable_of.contains_key(input);
        let mut blocks = graph.inputs(node).iter().filter(is_foreign).map(|&input| graph.block_of(input));
        blocks.find(|&block| witnesses.iter().all(|&variable| self.dominates(graph, variable, block)))
    }

    /// Whether a short search shows that every path to the block has passed a definition in another block.
    fn dominates(&self, graph: &Graph, variable: Variable, block: Node) -> bool {
        let is_defining = |block| self.defining_blocks.contains(&(variable, block));
        let (mut seen, mut next) = (SmallVec::<[Node; 16]>::from_elem(block, 1), 0);
        while let Some(&block) = seen.get(next) {
            if block == graph.start_block() || seen.len() + graph.inputs(block).len() > DOMINANCE_BUDGET {
                return false;
            }
            for predecessor in graph.predecessors(block).filter(|&predecessor| !is_defining(predecessor)) {
                if !seen.contains(&predecessor) {
                    seen.push(predecessor);
                }
            }
            next += 1;
        }
        !is_defining(block)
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
                    opcode if opcode.is_floating() && self.dependants.contains(&user) => {}
                    opcode if opcode.is_floating() => match self.anchor(graph, user) {
                        Some(block) => uses.push((Place { block, at_end: false }, edge)),
                        None => pending.extend(self.dependants.insert(user).then_some(user)),
                    },
                    // Within its own block a definition keeps its users.
                    _ if !graph.opcode(value).is_floating() && graph.block(user) == graph.block(value) => {}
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
        let inputs = self.variables.read_predecessors(graph, variable, block);
        Some(graph.pinned(block, Op::Phi, graph.mode(node), &inputs))
    }
}
