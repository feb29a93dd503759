//! Writing on each `Call` the functions that it may call, by class-hierarchy analysis (CHA).

use std::sync::Arc;

use firth_analysis::Hierarchy;
use firth_irgraph::{Entity, Node, Op, Opcode, Program};
use rustc_hash::FxHashMap;

use crate::lower::claim_hierarchies;
use crate::toolkit::attributes::{edit_call_site, may_optimise};
use crate::{PassError, ProgramContext, ProgramPass};

/// The pass `find-callees`. A call through any address but a function's or a `SelMethod`'s stays as it is.
pub(crate) struct FindCallees;

impl ProgramPass for FindCallees {
    fn name(&self) -> &str {
        "find-callees"
    }

    fn description(&self) -> &str {
        "Notes the possible callees of direct and virtual calls"
    }

    fn run(&self, program: &mut Program, context: &mut ProgramContext) -> Result<bool, PassError> {
        let hierarchy = Hierarchy::new(program);
        let claims = claim_hierarchies(program, &hierarchy)?;
        let calls = note_callees(&hierarchy, program);
        context.count("calls", calls);
        Ok(calls > 0 || claims > 0)
    }
}

/// Returns the number of calls whose callees have changed.
pub(super) fn note_callees(hierarchy: &Hierarchy, program: &mut Program) -> u64 {
    let (declarations, graphs) = program.split_mut();
    // The calls of one function or method share a list, which is found by the operation that gives their address.
    let mut lists = FxHashMap::<Op, Option<Arc<Vec<Entity>>>>::default();
    let mut changed = 0;
    for graph in graphs.iter_mut().filter(|graph| may_optimise(declarations, graph.function())) {
        let calls: Vec<Node> = graph.nodes_of([Opcode::Call]).collect();
        for call in calls {
            let source = graph.op(graph.skip_proj(graph.callee_address(call))).clone();
            let callees = lists
                .entry(source)
                .or_insert_with(|| hierarchy.callees(declarations, graph, call).map(Arc::new));
            let is_noted = graph.call_site(call).is_some_and(|site| site.callees == *callees);
            if callees.is_some() && !is_noted {
                edit_call_site(graph, call, |site| site.callees.clone_from(callees));
                changed += 1;
            }
        }
    }
    changed
}
