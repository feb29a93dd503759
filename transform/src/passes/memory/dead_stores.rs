//! Dead store elimination (DSE): removing stores, copies and fills that nothing can read.
//!
//! From each write, a search goes forwards along the memory chain. The write is dead if the search meets one of these
//! before anything that may read the bytes:
//!
//! - another write that covers all of them;
//! - the end of their slot, which is a `LifetimeEnd` or a `Return`.
//!
//! ```text
//! %m1 = Store %m0, %p, 1
//! %m2 = Store %m1, %q, 2     =>     %m2 = Store %m0, %q, 2
//! %m3 = Store %m2, %p, 3            %m3 = Store %m2, %p, 3
//! ```
//!
//! The search follows the chain only while each memory has one user, so what it meets lies on every path. It therefore
//! gives up at a branch with accesses on both sides, and at a join.

use firth_analysis::{Aliases, Footprint, LoadedBytes};
use firth_irgraph::{Declarations, Graph, Node, Op, Opcode};

use crate::toolkit::memory::memory_output;
use crate::{GraphPass, PassContext, PassError};

crate::parameters! {
    /// The pass `dead-stores`.
    pub(crate) struct DeadStores {
        /// How many operations after a write are looked at, which keeps the pass linear.
        max_operations: usize = 32;
    }
}

impl GraphPass for DeadStores {
    fn name(&self) -> &str {
        "dead-stores"
    }

    fn description(&self) -> &str {
        "Removes stores that nothing can read"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let before = graph.stamp();
        let aliases = context.analysis::<Aliases>(graph);
        let writes = graph.nodes_of([Opcode::Store, Opcode::CopyMemory, Opcode::FillMemory]);
        let candidates: Vec<Node> = writes.filter(|&write| only_writes(graph, write)).collect();
        for write in candidates {
            if is_dead(context.declarations(), graph, &aliases, write, self.max_operations)
                && context.permit("stores")
            {
                graph.remove_memory_operation(write);
            }
        }
        Ok(graph.stamp() != before)
    }
}

/// Whether changing bytes is all that a write does.
fn only_writes(graph: &Graph, write: Node) -> bool {
    match graph.op(write) {
        Op::Store(access) => access.is_plain() && !graph.has_exception_edge(write),
        Op::CopyMemory(access) | Op::FillMemory(access) => !access.volatile,
        _ => false,
    }
}

fn is_dead(
    declarations: &Declarations,
    graph: &Graph,
    aliases: &Aliases,
    write: Node,
    max_operations: usize,
) -> bool {
    let bytes = Footprint::of(declarations, graph, write).expect("a write has a footprint");
    let slot = bytes.root.filter(|&root| graph.opcode(root) == Opcode::Slot);
    let mut node = write;
    for _ in 0..max_operations {
        let Some(next) = memory_output(graph, node).and_then(|memory| graph.only_user(memory)) else {
            return false;
        };
        node = next;
        match graph.op(node) {
            Op::Return => return slot.is_some(),
            Op::LifetimeEnd => {
                let [_memory, ended] = graph.operands(node);
                if slot == Some(ended) {
                    return true;
                }
            }
            Op::Phi | Op::Sync | Op::End => return false,
            // A handler, or the code that `longjmp` comes back to, is on a path that the chain does not show.
            Op::Call(site) if site.returns_twice => return false,
            op if op.opcode().is_terminator() || graph.has_exception_edge(node) => return false,
            // The load comes after the write, so alias tags count.
            Op::Load(access) if access.order.is_none() => {
                let loaded = LoadedBytes::of(declarations, graph, node).expect("it is a load");
                if aliases.may_clobber(declarations, graph, write, &loaded) {
                    return false;
                }
            }
            _ if aliases.may_read(declarations, graph, node, &bytes) => return false,
            Op::Store(_) | Op::FillMemory(_) | Op::CopyMemory(_) => {
                let written = Footprint::of(declarations, graph, node).expect("a write has a footprint");
                if written.covers(&bytes).is_some() {
                    return true;
                }
            }
            _ => {}
        }
    }
    false
}
