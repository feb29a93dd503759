//! Aggressive dead code elimination (DCE): mark what an effect or control flow needs, and sweep the rest.
//!
//! Every effect needs the memory chain before it, so plain marking would keep each load on that chain. But some links
//! of the chain are there only for the sake of another node, their *owner*:
//!
//! - The memory that a plain load, a division or a call without effect yields belongs to that operation.
//! - A lifetime marker belongs to its slot.
//!
//! Marking passes over such a link to the memory before it, without marking its owner. If nothing else marks the owner,
//! the sweep takes the link out of the chain.

use firth_analysis::CallEffects;
use firth_irgraph::{Declarations, Graph, Mode, Node, NodeSet, Op, Opcode, Output};

use crate::{GraphPass, PassContext, PassError};

/// The graph is compacted once less than this percentage of its places have a node. Doing so sooner costs more time than
/// the smaller graph saves.
const LEAST_OCCUPANCY: usize = 60;
/// A guess at the nodes for each link of the memory chain that has an owner, for reserving memory.
const TYPICAL_NODES_PER_LINK: usize = 8;

/// The pass `dead-code`. It may compact the graph, and then every handle is stale.
#[derive(Clone, Copy, Debug)]
#[expect(clippy::exhaustive_structs, reason = "a clean-up that other passes call, which has no options")]
pub struct DeadCode;

impl GraphPass for DeadCode {
    fn name(&self) -> &str {
        "dead-code"
    }

    fn description(&self) -> &str {
        "Removes unused values, Phi cycles, loads, divisions, calls without effect and stack slots"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let effects = context.analysis::<CallEffects>(graph);
        let calls = &Calls { declarations: context.declarations(), effects: &effects };
        let Marks { dead, dead_links } = mark(calls, graph);
        if dead.is_empty() || !context.permit("sweeps") {
            return Ok(false);
        }
        context.count("nodes", dead.len() as u64);
        // Oldest first, so that the users at the end of a chain of dead links move only once.
        for &link in dead_links.iter().rev() {
            graph.replace_uses(link, memory_before(graph, link));
        }
        graph.kill_all(&dead);
        // The places of killed nodes take memory, and an entry in each side table.
        if 100 * graph.node_count() < LEAST_OCCUPANCY * graph.index_bound() {
            graph.compact();
        }
        Ok(true)
    }
}

/// What tells whether a call has an effect.
struct Calls<'a> {
    declarations: &'a Declarations,
    effects: &'a CallEffects,
}

/// The node that a link of the memory chain stays or goes with.
#[inline]
fn owner(calls: &Calls, graph: &Graph, node: Node) -> Option<Node> {
    match graph.op(node) {
        Op::Proj(Output::Memory) => {
            let [operation] = graph.operands(node);
            (!has_effect(calls, graph, operation)).then_some(operation)
        }
        Op::LifetimeStart | Op::LifetimeEnd => {
            let [_memory, slot] = graph.operands(node);
            (graph.opcode(slot) == Opcode::Slot).then_some(slot)
        }
        _ => None,
    }
}

#[inline]
fn has_effect(calls: &Calls, graph: &Graph, node: Node) -> bool {
    match graph.op(node) {
        Op::Call(_) => !calls.effects.of(calls.declarations, graph, node).is_removable(),
        op => op.has_effect(),
    }
}

fn memory_before(graph: &Graph, link: Node) -> Node {
    graph.memory_input(graph.skip_proj(link))
}

#[inline]
fn is_root(calls: &Calls, graph: &Graph, node: Node) -> bool {
    matches!(graph.mode(node), Mode::Block | Mode::Control)
        || matches!(graph.op(node), Op::Proj(Output::Memory))
        || has_effect(calls, graph, node)
}

struct Marks {
    /// All that is not needed, oldest first.
    dead: Vec<Node>,
    /// The links of the memory chain whose owners are not needed, newest first.
    dead_links: Vec<Node>,
}

/// Most inputs are older than their users. A scan from the newest node to the oldest therefore finds most of them
/// marked when it gets to them, and reads the graph in order, which a search does not. Only an input that the scan has
/// passed already needs a search.
fn mark(calls: &Calls, graph: &Graph) -> Marks {
    let mut needed = NodeSet::new(graph);
    let mut owned_links = Vec::with_capacity(graph.node_count() / TYPICAL_NODES_PER_LINK);
    let mut passed = Vec::new();
    // The nodes that were not needed when the scan got to them.
    let mut dead = Vec::new();
    for scanned in graph.nodes().rev() {
        if !needed.contains(scanned) && !is_root(calls, graph, scanned) {
            dead.push(scanned);
            continue;
        }
        needed.insert(scanned);
        let mut inputs = graph.inputs(scanned);
        // A link is a root, so the scan finds each one, and no search does.
        if let Some(owner) = owner(calls, graph, scanned) {
            owned_links.push((scanned, owner));
            inputs = &graph.inputs(graph.skip_proj(scanned))[..1];
        }
        loop {
            for &input in inputs {
                let is_new = needed.insert(input);
                if input > scanned && is_new {
                    passed.push(input);
                }
            }
            let Some(node) = passed.pop() else { break };
            inputs = graph.inputs(node);
        }
    }
    dead.retain(|&node| !needed.contains(node));
    let is_dead = |&(_, owner): &(Node, Node)| !needed.contains(owner);
    let dead_links: Vec<Node> = owned_links.into_iter().filter(is_dead).map(|(link, _)| link).collect();
    dead.extend(&dead_links);
    dead.sort_unstable();
    Marks { dead, dead_links }
}
