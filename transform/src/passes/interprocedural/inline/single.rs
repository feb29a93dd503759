//! Moving each function that has only one call into its caller. Going from the top down copies each body once.

use firth_analysis::CallGraph;
use firth_irgraph::{Declarations, Entity, Graph, Graphs, Op, Opcode, Program, Symbol};
use rustc_hash::FxHashMap;

use super::splice::{direct_callee, splice};
use super::{MAX_CALLER_NODES, calls, sweep_addresses, travels_light};
use crate::{PassError, ProgramContext, ProgramPass};

/// Beside a larger body the call costs little, and the caller would take longer to compile.
const MAX_MOVED_NODES: usize = 400;

/// The pass `inline-single-calls`.
pub(crate) struct InlineSingleCalls;

impl ProgramPass for InlineSingleCalls {
    fn name(&self) -> &str {
        "inline-single-calls"
    }

    fn description(&self) -> &str {
        "Moves each local function that has only one call into its caller"
    }

    fn run(&self, program: &mut Program, context: &mut ProgramContext) -> Result<bool, PassError> {
        let call_graph = CallGraph::new(program);
        let mut moved = Vec::new();
        let (declarations, graphs) = program.split_mut();
        let singles = single_calls(declarations, graphs, &call_graph);
        for &function in call_graph.sccs().rev().flatten() {
            let Some(mut graph) = graphs.remove(function) else { continue };
            let (mut pending, before) = (calls(&graph), moved.len());
            while let Some(call) = pending.pop().filter(|_| graph.node_count() < MAX_CALLER_NODES) {
                let callee = direct_callee(declarations, &graph, call)
                    .filter(|callee| singles.get(callee) == Some(&1));
                let is_movable =
                    |body: &&Graph| body.node_count() <= MAX_MOVED_NODES && travels_light(declarations, body);
                if let Some(body) = callee
                    .and_then(|callee| graphs.get(callee))
                    .filter(is_movable)
                    .filter(|_| context.permit("functions"))
                {
                    pending.extend(splice(&mut graph, call, body));
                    moved.extend(graphs.remove(body.function()).map(|body| body.function()));
                }
            }
            if moved.len() > before {
                graph.remove_unreachable_blocks();
                sweep_addresses(&mut graph);
            }
            graphs.insert(graph);
        }
        moved.iter().for_each(|&function| program.remove_entity(function));
        Ok(!moved.is_empty())
    }
}

/// How often each local function is named, among those that are only ever called, from one other function.
fn single_calls(
    declarations: &Declarations,
    graphs: &Graphs,
    call_graph: &CallGraph,
) -> FxHashMap<Entity, usize> {
    let mut mentions = FxHashMap::default();
    for graph in graphs.iter() {
        for node in graph.nodes_of([Opcode::SymConst, Opcode::Call]) {
            match graph.op(node) {
                // An unused address counts too, as it would outlive the function.
                &Op::SymConst(Symbol::Address(entity)) => {
                    *mentions.entry(entity).or_default() += graph.users(node).take(2).count().max(1)
                }
                Op::Call(site) => site
                    .callees
                    .iter()
                    .flat_map(|callees| callees.iter())
                    .for_each(|&entity| *mentions.entry(entity).or_default() += 2),
                _ => {}
            }
        }
    }
    mentions.retain(|&entity, _| {
        let data = declarations.entity(entity);
        let is_plain =
            data.linkage.is_local() && !data.retained && data.section.is_none() && data.comdat.is_none();
        is_plain
            && data.as_function().is_some_and(|function| !function.cold)
            && !call_graph.escapes(entity)
            && !call_graph.is_recursive(entity)
    });
    mentions
}
