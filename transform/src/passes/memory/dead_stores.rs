//! Removing stores, copies and fills whose bytes are overwritten, or end with their slot, before anything can read them.
//!
//! The search follows the memory chain only while it does not fork, so what it meets lies on every path.

use firth_analysis::{Aliases, Footprint, LoadedBytes};
use firth_irgraph::{Declarations, Graph, Mode, Node, Op, Output};

use crate::{GraphPass, PassContext, PassError};

/// How many operations after a store are looked at.
const BUDGET: usize = 32;

/// The pass `dead-stores`.
pub(crate) struct DeadStores;

impl GraphPass for DeadStores {
    fn name(&self) -> &str {
        "dead-stores"
    }

    fn description(&self) -> &str {
        "Removes stores that nothing can read"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let (before, aliases) = (graph.stamp(), context.analysis::<Aliases>(graph));
        let is_candidate = |&node: &Node| match graph.op(node) {
            Op::Store(access) => access.is_plain() && !graph.has_exception_edge(node),
            Op::CopyMemory(access) | Op::FillMemory(access) => !access.volatile,
            _ => false,
        };
        for store in graph.nodes().filter(is_candidate).collect::<Vec<_>>() {
            if is_dead(context.declarations(), graph, &aliases, store) == Some(true)
                && context.permit("stores")
            {
                graph.remove_memory_operation(store);
            }
        }
        Ok(graph.stamp() != before)
    }
}

fn is_dead(declarations: &Declarations, graph: &Graph, aliases: &Aliases, store: Node) -> Option<bool> {
    let (bytes, mut node) = (Footprint::of(declarations, graph, store)?, store);
    let slot = bytes.root.filter(|&root| matches!(graph.op(root), Op::Slot(_)));
    for _ in 0..BUDGET {
        node = graph.only_user(if graph.mode(node) == Mode::Tuple {
            graph.find_proj(node, Output::Memory)?
        } else {
            node
        })?;
        match graph.op(node) {
            Op::Return => return Some(slot.is_some()),
            Op::LifetimeEnd if slot == Some(graph.input(node, 1)) => return Some(true),
            op if matches!(op, Op::Phi | Op::Sync | Op::End) || op.opcode().is_terminator() => return None,
            Op::Call(site) if site.returns_twice => return None,
            _ if graph.has_exception_edge(node) => return None,
            Op::Load(access) if access.order.is_none() => {
                let loaded = LoadedBytes::of(declarations, graph, node)?;
                if aliases.may_clobber(declarations, graph, store, &loaded) {
                    return None;
                }
            }
            _ if aliases.may_read(declarations, graph, node, &bytes) => return None,
            Op::Store(_) | Op::FillMemory(_) | Op::CopyMemory(_)
                if Footprint::of(declarations, graph, node)?.covers(&bytes).is_some() =>
            {
                return Some(true);
            }
            _ => {}
        }
    }
    None
}
