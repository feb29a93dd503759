//! Tail merging (cross-jumping), with the sinking and hoisting of common code: what several paths repeat is done once.
//!
//! ```text
//! if (c) { a = 1; f(x); } else { b = 2; f(y); }        =>        if (c) a = 1; else b = 2;
//!                                                                f(Phi(x, y));
//! ```
//!
//! At each join that heads no loop, predecessors that are [`equal_blocks`] become one, and equal last operations
//! are moved into the join ([`sinking`]). At each branch, equal first operations of the arms rise ([`hoisting`]).
//! Every path executes the same operations as before. The blocks that end in `Unreachable`, which mostly report
//! errors, count as predecessors of the end block.
//!
//! A *tail* here is the `Jmp` or `Unreachable` by which a predecessor enters the join.

mod equal_blocks;
mod hoisting;
mod sinking;

use std::hash::Hash;

use firth_analysis::Cfg;
use firth_irgraph::{Declarations, Graph, Mode, Node, Op, Opcode};
use rustc_hash::FxHashMap;

use crate::toolkit::attributes;
use crate::toolkit::branches::{entry, merged};
use crate::{GraphPass, PassContext, PassError};

crate::parameters! {
    /// The pass `merge-tails`.
    pub(crate) struct MergeTails {
        /// The most nodes of a block that is compared with others. Longer blocks are rarely equal.
        max_nodes: usize = 64;
        /// The most `Phi`s of values that a block between some predecessors and their join may need. Each is a copy.
        max_new_phis: usize = 1;
        /// The most users of one memory that are searched for a pair of accesses to hoist.
        max_users: usize = 8;
    }
}

impl GraphPass for MergeTails {
    fn name(&self) -> &str {
        "merge-tails"
    }

    fn description(&self) -> &str {
        "Shares the operations that end the paths into a join, or begin both arms of a branch"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let before = graph.stamp();
        graph.remove_unreachable_blocks();
        let cfg = context.analysis::<Cfg>(graph);
        for join in cfg.ids().filter(|&id| super::is_forward_join(&cfg, id)) {
            equal_blocks::merge(graph, cfg.node(join), context, self.max_nodes);
            sinking::sink(graph, cfg.node(join), context, self.max_new_phis);
        }
        for &block in cfg.blocks().iter().rev() {
            hoisting::hoist(graph, block, context, self.max_users);
        }
        if graph.stamp() != before {
            graph.remove_unreachable_blocks();
        }
        Ok(graph.stamp() != before)
    }
}

/// The edges into a join that are their blocks' only way on, if there are several.
fn tails(graph: &Graph, join: Node) -> Vec<Node> {
    let is_tail = |&edge: &Node| matches!(graph.opcode(edge), Opcode::Jmp | Opcode::Unreachable);
    let tails = graph.inputs(join).iter().copied().filter(is_tail);
    if tails.clone().nth(1).is_some() { tails.collect() } else { Vec::new() }
}

/// Whether one node may stand for this one and its equals on other paths.
fn may_be_merged(declarations: &Declarations, graph: &Graph, node: Node) -> bool {
    let returns_twice = graph.call_site(node).is_some_and(|site| site.returns_twice);
    !returns_twice && attributes::may_be_merged(declarations, graph, node)
}

/// The items that share a key with others, in groups. Both are in the order of the items.
fn groups<K: Eq + Hash, T>(keyed: impl Iterator<Item = (K, T)>) -> Vec<Vec<T>> {
    let mut numbers = FxHashMap::default();
    let mut groups = Vec::new();
    for (key, item) in keyed {
        let number = *numbers.entry(key).or_insert(groups.len());
        if number == groups.len() {
            groups.push(Vec::new());
        }
        groups[number].push(item);
    }
    groups.retain(|group| group.len() > 1);
    groups
}

/// Leads some of a join's tails through a new block, which it returns.
fn split_predecessors(graph: &mut Graph, join: Node, tails: &[Node]) -> Node {
    let block = graph.new_block(&[]);
    if join == graph.end_block() {
        let memories: Vec<Node> = tails.iter().map(|&tail| graph.memory_input(tail)).collect();
        let memory = graph.pinned(block, Op::Phi, Mode::Memory, &memories);
        let exit = graph.pinned(block, Op::Unreachable, Mode::Control, &[memory]);
        graph.push_input(join, exit);
    } else {
        let jump = graph.pinned(block, Op::Jmp, Mode::Control, &[]);
        graph.push_predecessor(join, jump, |graph, phi| {
            let values: Vec<Node> =
                tails.iter().map(|&tail| graph.input(phi, entry(graph, tail).position)).collect();
            merged(graph, block, &values)
        });
    }
    for &tail in tails {
        graph.remove_predecessor(join, entry(graph, tail).position);
        graph.set_inputs(tail, &[]);
        graph.set_op(tail, Op::Jmp, Mode::Control);
        graph.push_input(block, tail);
    }
    block
}
