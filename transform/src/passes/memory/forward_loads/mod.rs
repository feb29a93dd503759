//! Load forwarding: a load whose value is at hand on every path to it becomes that value.
//!
//! From each load, a search goes back along the memory chain, past what cannot write its bytes, to stores and loads
//! of them. Where it passes `Phi`s of memory, the value gets `Phi`s too. If just one rarer edge into the nearest join
//! lacks the value, the load moves to that edge: that is how invariant loads leave loops. Each search has a budget.
//! A load from a known place in a read-only global needs none.

mod build;
mod search;

use firth_irgraph::{Constant, Declarations, Graph, Node, Op, Opcode, Output};

use self::search::{Facts, Search};
use crate::toolkit::constant_memory::ConstantMemory;
use crate::toolkit::worklist::Worklist;
use crate::{GraphPass, PassContext, PassError};

/// The pass `forward-loads`.
pub(crate) struct ForwardLoads;

impl GraphPass for ForwardLoads {
    fn name(&self) -> &str {
        "forward-loads"
    }

    fn description(&self) -> &str {
        "Replaces loads by values that were stored or loaded before, and moves invariant ones out of loops"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        if graph.nodes_of([Opcode::Load]).next().is_none() {
            return Ok(false);
        }
        let before = graph.stamp();
        graph.remove_unreachable_blocks();
        let (declarations, facts) = (context.declarations(), Facts::new(graph, context));
        let mut worklist = Worklist::new(graph, facts.cfg.blocks().iter().copied());
        while let Some(node) = worklist.next(graph) {
            if graph.opcode(node).is_floating() {
                // Loads through equal addresses are found only once those are one node.
                if let Some(twin) = graph.find_twin(node).filter(|_| context.permit("expressions")) {
                    worklist.replace(graph, node, twin);
                }
            } else if let Some((old, constant)) =
                constant_load(declarations, graph, node).filter(|_| context.permit("constants"))
            {
                let new = graph.materialise(declarations, constant).expect("it is no union");
                worklist.replace(graph, old, new);
                graph.remove_memory_operation(node);
            } else if let Some(search) = Search::run(&facts, graph, node).filter(|_| context.permit("loads"))
            {
                let (old, new) = (search.value, search.build(graph));
                worklist.replace(graph, old, new);
                graph.remove_memory_operation(node);
            }
        }
        Ok(graph.stamp() != before)
    }
}

/// The value of a load from a read-only global, and the constant that it is.
fn constant_load(declarations: &Declarations, graph: &Graph, load: Node) -> Option<(Node, Constant)> {
    let Op::Load(access) = graph.op(load) else { return None };
    let constant = ConstantMemory::at(declarations, graph, graph.input(load, 1))?.load(access.mode)?;
    let value = graph.find_proj(load, Output::Value(0))?;
    (access.is_plain() && !graph.has_exception_edge(load)).then_some((value, constant))
}
