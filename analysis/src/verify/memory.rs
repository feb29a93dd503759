//! The checks that memory orders all effects: none is lost, and no two on one path are left unordered.
//!
//! A state is the result of a write, seen through any reads after it. Without `Sync`, a write uses its state
//! up: nothing that it dominates may write to that state again, leave the function with it, or carry it into a
//! `Phi`. Whether forks are sound in a graph with `Sync` is a question for alias analysis, and is not checked.

use firth_irgraph::{Mode, Node, NodeMap, NodeSet, Op, Output};

use super::{Fault, Verifier};
use crate::{BlockId, Cfg, Dominators};

/// The position of the memory among the inputs of an operation that takes one.
const MEMORY_INPUT: usize = 0;

impl Verifier<'_> {
    pub(super) fn check_memory(
        self,
        cfg: &Cfg,
        dominators: &Dominators,
        operands_first: &[Node],
    ) -> Result<(), Fault> {
        let graph = self.graph;
        let needed = self.needed_by_end();
        // For each value of memory, its state: the write, `Phi` or `Start` that it comes from.
        let mut states = NodeMap::new(graph);
        let mut has_sync = false;
        for &node in operands_first {
            has_sync |= matches!(graph.op(node), Op::Sync);
            if self.is_write(node) && !self.memory_result(node).is_some_and(|memory| needed.contains(memory))
            {
                return Err((node, "it has an effect, but its memory result does not reach End".into()));
            }
            if graph.mode(node) == Mode::Memory {
                let source = graph.skip_proj(node);
                let is_read = source != node && !graph.op(source).has_effect();
                states[node] = match graph.op(node) {
                    Op::NoMem => None,
                    _ if is_read => states[graph.input(source, 0)],
                    _ => Some(node),
                };
            }
        }
        if has_sync { Ok(()) } else { self.check_forks(cfg, dominators, &states, &needed) }
    }

    /// Whether the node has an effect that memory orders.
    fn is_write(self, node: Node) -> bool {
        let graph = self.graph;
        graph.op(node).has_effect()
            && graph.inputs(node).first().is_some_and(|&memory| !matches!(graph.op(memory), Op::NoMem))
    }

    fn memory_result(self, node: Node) -> Option<Node> {
        if self.graph.mode(node) == Mode::Tuple {
            self.graph.find_proj(node, Output::Memory)
        } else {
            Some(node)
        }
    }

    /// The nodes that `End` depends on, through inputs and blocks.
    fn needed_by_end(self) -> NodeSet {
        let graph = self.graph;
        let (mut needed, mut pending) = (NodeSet::new(graph), vec![graph.end()]);
        while let Some(node) = pending.pop() {
            let operands = graph.inputs(node).iter().copied().chain(graph.block(node));
            pending.extend(operands.filter(|&operand| needed.insert(operand)));
        }
        needed
    }

    /// Checks that nothing consumes a state which a dominating write has used up.
    fn check_forks(
        self,
        cfg: &Cfg,
        dominators: &Dominators,
        states: &NodeMap<Option<Node>>,
        needed: &NodeSet,
    ) -> Result<(), Fault> {
        let graph = self.graph;
        // In preorder, the latest write to a state is the only one that can dominate the block at hand.
        let mut writes: NodeMap<Option<(Node, BlockId)>> = NodeMap::new(graph);
        for &block in dominators.preorder().iter().filter(|&&block| block != cfg.end()) {
            let mut consume = |user: Node, position: usize| {
                let Some(state) = states[graph.input(user, position)] else { return Ok(()) };
                if let Some((write, _)) = writes[state].filter(|&(_, at)| dominators.dominates(at, block)) {
                    let (state, write) = (self.name(state), self.name(write));
                    let rule = format!("memory forks without a Sync: {write} also takes it from {state}");
                    return Err((user, rule));
                }
                if graph.op(user).has_effect() {
                    writes[state] = Some((user, block));
                }
                Ok(())
            };
            for write in graph.body(cfg.node(block)).filter(|&node| self.is_write(node)) {
                consume(write, MEMORY_INPUT)?;
            }
            for &exit in cfg.exits(block) {
                let Some(entry) = graph.destination(exit) else { continue };
                if entry.user == graph.end_block() {
                    consume(exit, MEMORY_INPUT)?;
                }
                let carries_memory = |&phi: &Node| graph.mode(phi) == Mode::Memory && needed.contains(phi);
                for phi in graph.phis(entry.user).filter(carries_memory) {
                    consume(phi, entry.position)?;
                }
            }
        }
        Ok(())
    }
}
