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
        let needed = mark(calls, graph);
        let dead: Vec<Node> = graph.nodes().filter(|&node| is_dead(calls, graph, &needed, node)).collect();
        if dead.is_empty() || !context.permit("sweeps") {
            return Ok(false);
        }
        context.count("nodes", dead.len() as u64);
        // They are oldest first, so the users at the end of a chain of dead links move only once.
        for &node in &dead {
            if owner(calls, graph, node).is_some() {
                graph.replace_uses(node, memory_before(graph, node));
            }
        }
        graph.kill_all(&dead);
        // Side tables have an entry for each index, so they waste time once most indices are unused.
        if graph.index_bound() > 2 * graph.node_count() {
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

#[inline]
fn is_dead(calls: &Calls, graph: &Graph, needed: &NodeSet, node: Node) -> bool {
    let may_have_owner =
        matches!(graph.opcode(node), Opcode::Proj | Opcode::LifetimeStart | Opcode::LifetimeEnd);
    let deciding = if may_have_owner { owner(calls, graph, node).unwrap_or(node) } else { node };
    !needed.contains(deciding)
}

/// The node that a link of the memory chain stays or goes with.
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

/// Most inputs are older than their users. A scan from the newest node to the oldest therefore finds most of them
/// marked when it gets to them, and reads the graph in order, which a search does not. Only an input that the scan has
/// passed already needs a search.
fn mark(calls: &Calls, graph: &Graph) -> NodeSet {
    let mut needed = NodeSet::new(graph);
    let mut pending = Vec::new();
    let nodes: Vec<Node> = graph.nodes().collect();
    for &scanned in nodes.iter().rev() {
        if needed.contains(scanned) || is_root(calls, graph, scanned) {
            needed.insert(scanned);
            pending.push(scanned);
        }
        while let Some(node) = pending.pop() {
            let inputs = match owner(calls, graph, node) {
                Some(_) => &[memory_before(graph, node)],
                None => graph.inputs(node),
            };
            for &input in inputs {
                if needed.insert(input) && graph.index(input) > graph.index(scanned) {
                    pending.push(input);
                }
            }
        }
    }
    needed
}
