//! Inlining the functions that ask for it.
//!
//! This runs at every level: C's `inline` with `always_inline` leaves no other copy of the function to call.

use firth_analysis::CallGraph;
use firth_irgraph::{Declarations, Entity, Graph, Graphs, Inlining, Node, Program};

use super::splice::{can_be_spliced, direct_callee, splice};
use crate::{PassError, ProgramContext, ProgramPass};

/// The pass `inline-always`.
#[derive(Clone, Copy, Debug)]
pub struct InlineAlways;

impl ProgramPass for InlineAlways {
    fn name(&self) -> &str {
        "inline-always"
    }

    fn description(&self) -> &str {
        "Replaces calls of always-inline functions by their bodies"
    }

    fn run(&self, program: &mut Program, context: &mut ProgramContext) -> Result<bool, PassError> {
        if !program.graphs().iter().any(|graph| insists(program, graph.function())) {
            return Ok(false);
        }
        let (call_graph, mut changed) = (CallGraph::new(program), false);
        let (declarations, graphs) = program.split_mut();
        let is_inlined = |callee| insists(declarations, callee) && !call_graph.is_recursive(callee);
        for &function in call_graph.sccs().flatten() {
            let calls_one = call_graph.callees(function).iter().any(|&callee| is_inlined(callee));
            if let Some(mut graph) = calls_one.then(|| graphs.remove(function)).flatten() {
                changed |= inline_calls(declarations, graphs, &mut graph, is_inlined, context);
                graphs.insert(graph);
            }
        }
        Ok(changed)
    }
}

fn insists(declarations: &Declarations, function: Entity) -> bool {
    declarations.entity(function).as_function().is_some_and(|function| function.inlining == Inlining::Always)
}

fn inline_calls(
    declarations: &Declarations,
    graphs: &Graphs,
    graph: &mut Graph,
    is_inlined: impl Fn(Entity) -> bool,
    context: &mut ProgramContext,
) -> bool {
    let with_body = |call| {
        let callee = direct_callee(declarations, graph, call).filter(|&callee| is_inlined(callee))?;
        graphs.get(callee).filter(|body| can_be_spliced(body)).map(|body| (call, body))
    };
    let mut calls: Vec<(Node, &Graph)> = super::calls(graph).into_iter().filter_map(with_body).collect();
    calls.retain(|_| context.permit("calls"));
    calls.iter().for_each(|&(call, body)| _ = splice(graph, call, body));
    if !calls.is_empty() {
        graph.remove_unreachable_blocks();
        graph.set_current_location(None);
    }
    !calls.is_empty()
}
