//! Inlining the functions that ask for it.
//!
//! This runs at every level: C's `inline` with `always_inline` leaves no other copy of the function to call.
//! A function that this leaves without a caller goes, if its linkage allows.

use std::collections::VecDeque;

use firth_analysis::CallGraph;
use firth_irgraph::{Declarations, Entity, Graph, Inlining, Program};
use rustc_hash::FxHashSet;

use super::splice::{can_be_spliced, direct_callee, splice};
use super::{calls, sweep_addresses};
use crate::{PassError, ProgramContext, ProgramPass};

/// The pass `inline-always`.
pub(crate) struct InlineAlways;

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
        let call_graph = CallGraph::new(program);
        let functions: Vec<Entity> = program.graphs().iter().map(Graph::function).collect();
        let templates: FxHashSet<Entity> = functions
            .iter()
            .copied()
            .filter(|&function| is_template(program, &call_graph, function))
            .collect();
        let is_needed =
            |&function: &Entity| !templates.contains(&function) || must_stay(program, &call_graph, function);
        let mut pending: Vec<Entity> = functions.iter().copied().filter(is_needed).collect();
        let (mut needed, mut expanded) = (pending.iter().copied().collect::<FxHashSet<_>>(), Vec::new());
        while let Some(function) = pending.pop() {
            if call_graph.callees(function).iter().any(|callee| templates.contains(callee)) {
                let graph = expand(program, &call_graph, function, &templates, context);
                let remaining = calls(&graph).into_iter().filter_map(|call| graph.direct_callee(call));
                pending
                    .extend(remaining.filter(|&callee| templates.contains(&callee) && needed.insert(callee)));
                expanded.push(graph);
            }
        }
        let is_edited =
            |graph: &Graph| program.graph(graph.function()).map(Graph::stamp) != Some(graph.stamp());
        let changed = needed.len() < functions.len() || expanded.iter().any(is_edited);
        expanded.into_iter().for_each(|graph| program.set_graph(graph));
        functions
            .into_iter()
            .filter(|function| !needed.contains(function))
            .for_each(|spent| program.remove_entity(spent));
        Ok(changed)
    }
}

fn insists(declarations: &Declarations, function: Entity) -> bool {
    declarations.entity(function).as_function().is_some_and(|function| function.inlining == Inlining::Always)
}

/// Whether the function asks to be inlined everywhere, and can be.
fn is_template(program: &Program, call_graph: &CallGraph, function: Entity) -> bool {
    insists(program, function)
        && !call_graph.is_recursive(function)
        && program.graph(function).is_some_and(can_be_spliced)
}

/// Whether the function is needed even when no call of it is left.
fn must_stay(program: &Program, call_graph: &CallGraph, function: Entity) -> bool {
    let data = program.entity(function);
    call_graph.escapes(function) || !data.linkage.is_discardable() || data.comdat.is_some()
}

/// A function's graph with the templates inlined, from the top down so that constants reach the innermost.
fn expand(
    program: &Program,
    call_graph: &CallGraph,
    function: Entity,
    templates: &FxHashSet<Entity>,
    context: &mut ProgramContext,
) -> Graph {
    let mut graph = program.graph(function).expect("it is defined").clone();
    let mut pending = VecDeque::from(calls(&graph));
    while let Some(call) = pending.pop_front() {
        let callee = direct_callee(program, &graph, call).filter(|callee| templates.contains(callee));
        if let Some(body) =
            callee.and_then(|callee| program.graph(callee)).filter(|_| context.permit("calls"))
        {
            // A call that became direct only through an argument might never stop unfolding.
            let is_named = |callee| call_graph.callees(body.function()).contains(&callee);
            let inner = splice(&mut graph, call, body);
            pending.extend(inner.into_iter().filter(|&call| {
                graph
                    .direct_callee(call)
                    .is_some_and(|callee| templates.contains(&callee) && is_named(callee))
            }));
        }
    }
    graph.remove_unreachable_blocks();
    graph.set_current_location(None);
    sweep_addresses(&mut graph);
    graph
}
