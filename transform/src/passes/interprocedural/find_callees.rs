//! Writing on each `Call` the functions that it may call.

use std::sync::Arc;

use firth_analysis::Hierarchy;
use firth_irgraph::{Entity, Mode, Node, Op, Opcode, Program};
use rustc_hash::FxHashMap;

use crate::lower::claim_hierarchies;
use crate::toolkit::attributes::may_optimise;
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
    // The calls of one function or method share a list.
    let (mut lists, mut changed) = (FxHashMap::<Op, Option<Arc<Vec<Entity>>>>::default(), 0);
    for graph in graphs.iter_mut().filter(|graph| may_optimise(declarations, graph.function())) {
        let calls: Vec<Node> = graph.nodes_of([Opcode::Call]).collect();
        for call in calls {
            let source = graph.op(graph.skip_proj(graph.input(call, 1))).clone();
            let callees = lists
                .entry(source)
                .or_insert_with(|| hierarchy.callees(declarations, graph, call).map(Arc::new));
            if let Op::Call(site) = graph.op(call)
                && callees.is_some()
                && site.callees != *callees
            {
                let mut site = site.clone();
                site.callees.clone_from(callees);
                graph.set_op(call, Op::Call(site), Mode::Tuple);
                changed += 1;
            }
        }
    }
    changed
}
