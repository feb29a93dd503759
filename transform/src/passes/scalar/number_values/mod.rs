//! Global value numbering (GVN): of two nodes that are certain to have the same value, one is kept.
//!
//! Floating nodes are equal when their parts are, and so are the `Phi`s of one block. A pinned operation can
//! stand in only for one that it dominates. Blocks are visited in preorder of the dominator tree, so an entry
//! in the table that does not dominate the current block will never dominate another, and is overwritten.
//!
//! Reads are part of the memory chain, so two loads never have the same memory input. They are numbered by
//! the last write instead, which is found through reads, and through the `Phi`s that merge only reads:
//!
//! ```text
//! m1      = Store m0, q, v
//! (m2, a) = Load m1, p            the last write is m1
//! (m3, b) = Load m2, p            the last write is m1 too, so b is a
//! ```

mod phi_cycles;

use std::hash::BuildHasher;
use std::sync::Arc;

use firth_analysis::{Cfg, Dominators};
use firth_irgraph::{Graph, Mode, Node, NodeMap, NodeSet, Op, Opcode, Output, Sign};
use rustc_hash::{FxBuildHasher, FxHashMap};

use self::phi_cycles::remove_redundant_cycles;
use crate::toolkit::worklist::Worklist;
use crate::{GraphPass, PassContext, PassError};

crate::parameters! {
    /// The pass `number-values`.
    pub(crate) struct NumberValues {
        /// How many cycles of `Phi`s within cycles are searched. The limit keeps the search linear.
        max_nesting: u32 = 4;
    }
}

impl GraphPass for NumberValues {
    fn name(&self) -> &str {
        "number-values"
    }

    fn description(&self) -> &str {
        "Merges equal expressions and Phis, and repeated loads and divisions"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let before = graph.stamp();
        let mut table = Table::new(graph, context);
        remove_redundant_cycles(graph, &table.cfg, context, self.max_nesting);
        let blocks = table.dominators.preorder().iter().map(|&block| table.cfg.node(block));
        let mut worklist = Worklist::new(graph, blocks);
        while let Some(node) = worklist.next(graph) {
            let (twin, counter) = match graph.opcode(node) {
                Opcode::Phi => (table.equal_phi(graph, node), "Phis"),
                Opcode::Load => (table.earlier_read(graph, node), "loads"),
                Opcode::Div | Opcode::Mod => (table.earlier_read(graph, node), "divisions"),
                _ => (graph.find_twin(node), "expressions"),
            };
            let Some(twin) = twin else { continue };
            if !context.permit(counter) {
                continue;
            }
            if graph.mode(node) != Mode::Tuple {
                worklist.replace(graph, node, twin);
                continue;
            }
            if let Some(value) = graph.find_proj(node, Output::Value(0)) {
                let earlier = graph.proj(twin, Output::Value(0), graph.mode(value));
                worklist.replace(graph, value, earlier);
            }
            worklist.remove_memory_operation(graph, node);
        }
        Ok(graph.stamp() != before)
    }
}

/// All that the value of a pinned operation depends on.
#[derive(PartialEq, Eq, Hash)]
enum Read {
    Load { mode: Mode, address: Node, last_write: Node },
    Division { opcode: Opcode, sign: Sign, left: Node, right: Node },
}

struct Table {
    cfg: Arc<Cfg>,
    dominators: Arc<Dominators>,
    /// `Phi`s by the hash that their parts had when they were entered.
    phis: FxHashMap<u64, Node>,
    reads: FxHashMap<Read, Node>,
    entered_reads: NodeSet,
    /// For a memory value that no write yields, an earlier one with the same content.
    last_writes: NodeMap<Option<Node>>,
}

/// A `Phi`'s inputs, with `None` where it keeps its value.
fn phi_inputs(graph: &Graph, phi: Node) -> impl Iterator<Item = Option<Node>> {
    graph.inputs(phi).iter().map(move |&input| (input != phi).then_some(input))
}

impl Table {
    fn new(graph: &Graph, context: &PassContext) -> Self {
        Self {
            cfg: context.analysis(graph),
            dominators: context.analysis(graph),
            phis: FxHashMap::default(),
            reads: FxHashMap::default(),
            entered_reads: NodeSet::new(graph),
            last_writes: NodeMap::new(graph),
        }
    }

    fn last_write(&self, memory: Node) -> Node {
        self.last_writes[memory].unwrap_or(memory)
    }

    /// The one value that the `Phi` merges, or else an earlier `Phi` of its block with the same inputs.
    fn equal_phi(&mut self, graph: &Graph, phi: Node) -> Option<Node> {
        if let Some(value) = graph.trivial_phi_value(phi) {
            return Some(value);
        }
        if graph.mode(phi) == Mode::Memory {
            self.last_writes[phi] = self.common_last_write(graph.inputs(phi));
        }
        let block = graph.block(phi);
        let mix = |hash, input| FxBuildHasher.hash_one((hash, input));
        let hash = phi_inputs(graph, phi).fold(mix(0, block), mix);
        // The entry may have been edited or killed since, so it is compared as it is now.
        let known = self.phis.entry(hash).or_insert(phi);
        let is_equal = *known != phi
            && graph.contains(*known)
            && graph.block(*known) == block
            && phi_inputs(graph, *known).eq(phi_inputs(graph, phi));
        if is_equal {
            return Some(*known);
        }
        *known = phi;
        None
    }

    fn common_last_write(&self, memories: &[Node]) -> Option<Node> {
        let mut writes = memories.iter().map(|&memory| self.last_write(memory));
        let first = writes.next()?;
        writes.all(|write| write == first).then_some(first)
    }

    /// A dominating load or division with the same value. Only a first visit is in dominator order, so a read is
    /// numbered once.
    fn earlier_read(&mut self, graph: &Graph, node: Node) -> Option<Node> {
        if graph.op(node).has_effect() || !self.entered_reads.insert(node) {
            return None;
        }
        let last_write = self.last_write(graph.memory_input(node));
        if let Some(memory) = graph.find_proj(node, Output::Memory) {
            self.last_writes[memory] = Some(last_write);
        }
        if graph.has_exception_edge(node) {
            return None;
        }
        let read = match (graph.op(node), graph.inputs(node)) {
            (Op::Load(access), &[_memory, address]) => Read::Load { mode: access.mode, address, last_write },
            (op @ (Op::Div(sign) | Op::Mod(sign)), &[_memory, left, right]) => {
                Read::Division { opcode: op.opcode(), sign: *sign, left, right }
            }
            _ => return None,
        };
        let known = self.reads.entry(read).or_insert(node);
        let known_block = self.cfg.id(graph.block_of(*known))?;
        let own_block = self.cfg.id(graph.block_of(node))?;
        if *known != node && self.dominators.dominates(known_block, own_block) {
            return Some(*known);
        }
        *known = node;
        None
    }
}
