//! Giving a function the personality routine of its callees, ahead of inlining.
//!
//! A body with a cleanup can be inlined only into a function that has a personality routine, and a graph pass cannot
//! give it one. A routine that no call needs costs nothing, so this pass hands them up the call graph beforehand.

use firth_analysis::CallGraph;
use firth_irgraph::{Entity, EntityKind, Graph, Opcode, Program};

use crate::toolkit::attributes::{attributes_of, may_optimise};
use crate::{PassError, ProgramContext, ProgramPass};

/// The pass `share-personality`.
pub(crate) struct SharePersonality;

impl ProgramPass for SharePersonality {
    fn name(&self) -> &str {
        "share-personality"
    }

    fn description(&self) -> &str {
        "Gives callers the personality routine of their callees, so that cleanups can be inlined"
    }

    fn run(&self, program: &mut Program, context: &mut ProgramContext) -> Result<bool, PassError> {
        let with_routine =
            |graph: &Graph| Some((graph.function(), attributes_of(program, graph).personality?));
        let mut pending: Vec<(Entity, Entity)> = program.graphs().iter().filter_map(with_routine).collect();
        if pending.is_empty() {
            return Ok(false);
        }
        let call_graph = CallGraph::new(program);
        let mut changed = false;
        while let Some((callee, routine)) = pending.pop() {
            for &caller in call_graph.callers(callee) {
                if may_take_a_routine(program, caller)
                    && context.permit("functions")
                    && let EntityKind::Function(attributes) = &mut program.entity_mut(caller).kind
                {
                    attributes.personality = Some(routine);
                    pending.push((caller, routine));
                    changed = true;
                }
            }
        }
        Ok(changed)
    }
}

/// A function that catches a `Raise` gets its routine when that is lowered.
fn may_take_a_routine(program: &Program, function: Entity) -> bool {
    let graph = program.graph(function).expect("a caller is defined");
    attributes_of(program, graph).personality.is_none()
        && may_optimise(program, function)
        && graph.nodes_of([Opcode::Call]).all(|call| !graph.has_exception_edge(call))
}
