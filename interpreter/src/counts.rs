//! How often nodes were executed.

use std::collections::BTreeMap;

use firth_irgraph::{Entity, Node, Opcode};
use rustc_hash::FxHashMap;

use super::Function;

/// How often each opcode, block, edge and function was executed.
///
/// An execution of a block counts the block, its pinned nodes with their `Proj`s (of the edges, the one taken), and
/// the floating nodes that are placed in it, constants included. Leaving a function counts its end block and `End`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    opcodes: BTreeMap<Opcode, u64>,
    blocks: FxHashMap<(Entity, Node), u64>,
    edges: FxHashMap<(Entity, Node), u64>,
    calls: FxHashMap<Entity, u64>,
}

impl Counts {
    pub(super) fn add(&mut self, function: &Function) {
        let (code, graph) = (&*function.code, &*function.code.graph);
        let mut runs = vec![0; code.cfg.len()];
        runs[0] = function.calls;
        if function.calls > 0 {
            self.calls.insert(graph.function(), function.calls);
        }
        for (edge, &count) in code.edges.iter().zip(&function.edge_counts).filter(|(_, count)| **count > 0) {
            runs[edge.block.index()] += count;
            self.edges.insert((graph.function(), edge.node), count);
            if graph.opcode(edge.node) == Opcode::Proj {
                *self.opcodes.entry(Opcode::Proj).or_default() += count;
            }
        }
        for (nodes, count) in code.counted.iter().zip(runs).filter(|&(_, count)| count > 0) {
            self.blocks.insert((graph.function(), nodes[0]), count);
            nodes.iter().for_each(|&node| *self.opcodes.entry(graph.opcode(node)).or_default() += count);
        }
    }

    /// The number of nodes executed.
    pub fn total(&self) -> u64 {
        self.opcodes.values().sum()
    }

    /// Each opcode that was executed, in the order of their declaration, and how often.
    pub fn opcodes(&self) -> impl Iterator<Item = (Opcode, u64)> + '_ {
        self.opcodes.iter().map(|(&opcode, &count)| (opcode, count))
    }

    /// How often a block of a function was entered.
    pub fn block(&self, function: Entity, block: Node) -> u64 {
        self.blocks.get(&(function, block)).copied().unwrap_or(0)
    }

    /// How often an edge of a function was taken: a `Jmp`, a `Return` or a `Proj` of control.
    pub fn edge(&self, function: Entity, edge: Node) -> u64 {
        self.edges.get(&(function, edge)).copied().unwrap_or(0)
    }

    /// How often a function that the program defines was called.
    pub fn calls(&self, function: Entity) -> u64 {
        self.calls.get(&function).copied().unwrap_or(0)
    }
}
