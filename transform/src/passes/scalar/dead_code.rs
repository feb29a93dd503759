//! Removing what neither an effect nor control flow needs: mark from those, and sweep the rest.
//!
//! Some links of the memory chain are there only for the sake of another node: the memory that a plain load, a
//! division or a call without effect yields, for that operation, and a lifetime marker, for its slot. Marking passes
//! over such a link without marking its owner, and the sweep takes it out of the chain if nothing else did.

use firth_analysis::Effects;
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
        let declarations = context.declarations();
        let needed = mark(declarations, graph);
        let is_dead = |&node: &Node| match graph.opcode(node) {
            Opcode::Proj | Opcode::LifetimeStart | Opcode::LifetimeEnd => {
                !needed.contains(owner(declarations, graph, node).unwrap_or(node))
            }
            _ => !needed.contains(node),
        };
        let dead: Vec<Node> = graph.nodes().filter(is_dead).collect();
        if dead.is_empty() || !context.permit("sweeps") {
            return Ok(false);
        }
        context.count("nodes", dead.len() as u64);
        // They are oldest first, so the users at the end of a chain of dead links move only once.
        for &node in &dead {
            if owner(declarations, graph, node).is_some() {
                graph.replace_uses(node, memory_before(graph, node));
            }
        }
        graph.kill_all(&dead);
        if graph.index_bound() > 2 * graph.node_count() {
            graph.compact();
        }
        Ok(true)
    }
}

/// The node that a link of the memory chain stays or goes with.
fn owner(declarations: &Declarations, graph: &Graph, node: Node) -> Option<Node> {
    match graph.op(node) {
        Op::Proj(Output::Memory) => {
            Some(graph.input(node, 0)).filter(|&tuple| !has_effect(declarations, graph, tuple))
        }
        Op::LifetimeStart | Op::LifetimeEnd => {
            Some(graph.input(node, 1)).filter(|&slot| graph.opcode(slot) == Opcode::Slot)
        }
        _ => None,
    }
}

fn has_effect(declarations: &Declarations, graph: &Graph, node: Node) -> bool {
    match graph.op(node) {
        Op::Call(_) => !Effects::of_call(declarations, graph, node).is_removable(),
        op => op.has_effect(),
    }
}

fn memory_before(graph: &Graph, link: Node) -> Node {
    graph.input(graph.skip_proj(link), 0)
}

fn mark(declarations: &Declarations, graph: &Graph) -> NodeSet {
    let (mut needed, mut pending) = (NodeSet::new(graph), Vec::new());
    let is_root = |&node: &Node| {
        let op = graph.op(node);
        matches!(graph.mode(node), Mode::Block | Mode::Control)
            || matches!(op, Op::Proj(Output::Memory))
            || has_effect(declarations, graph, node)
    };
    // Most inputs are older than their users. Going from the newest node to the oldest therefore reads the graph in
    // order, which a search does not, and only the other inputs need one.
    let nodes: Vec<Node> = graph.nodes().collect();
    for &next in nodes.iter().rev() {
        if needed.contains(next) || is_root(&next) {
            needed.insert(next);
            pending.push(next);
        }
        while let Some(node) = pending.pop() {
            let inputs = match owner(declarations, graph, node) {
                Some(_) => &[memory_before(graph, node)],
                None => graph.inputs(node),
            };
            let is_passed = |input: Node| graph.index(input) > graph.index(next);
            pending.extend(inputs.iter().filter(|&&input| needed.insert(input) && is_passed(input)));
        }
    }
    needed
}
