//! Recording what [`FunctionEffects`] finds in the functions' attributes, where passes over one graph can see it,
//! and dropping the control flow that it rules out: exception edges, and what follows a call that never returns.

use firth_analysis::{CallGraph, Effects, FunctionEffects, library_callee};
use firth_irgraph::{
    CallRules, Entity, EntityKind, Graph, Linkage, MemoryEffect, Mode, Node, Op, Output, Program,
};
use rayon::prelude::*;

use crate::toolkit::attributes::may_optimise;
use crate::{PassError, ProgramContext, ProgramPass};

/// Functions of the C library that always return and never throw, by what they do to memory. Their names are
/// reserved, and none depends on the locale or sets `errno`.
const LIBRARY: [(MemoryEffect, &str); 3] = [
    (MemoryEffect::None, "abs labs llabs fabs fabsf floor floorf ceil ceilf trunc truncf copysign copysignf"),
    (
        MemoryEffect::Read,
        "strlen strnlen strcmp strncmp strchr strrchr strstr strspn strcspn strpbrk memcmp bcmp memchr",
    ),
    (MemoryEffect::Write, "memcpy memmove memset strcpy strncpy strcat strncat"),
];

/// The pass `infer-effects`.
pub(crate) struct InferEffects;

impl ProgramPass for InferEffects {
    fn name(&self) -> &str {
        "infer-effects"
    }

    fn description(&self) -> &str {
        "Records which functions leave memory alone, return and do not throw, and drops impossible edges"
    }

    fn run(&self, program: &mut Program, context: &mut ProgramContext) -> Result<bool, PassError> {
        let (call_graph, mut changed) = (CallGraph::new(program), false);
        for (function, effects) in library_effects(program, &call_graph) {
            changed |= record(program, context, function, effects);
        }
        let found = FunctionEffects::new(program, &call_graph);
        for &function in call_graph.functions() {
            changed |= record(program, context, function, found.of(function));
        }
        let shared = &*program;
        let work: Vec<(Entity, Vec<Cut>)> = (call_graph.functions().par_iter())
            .filter(|&&function| may_optimise(shared, function))
            .filter_map(|&function| Some((function, cuts(shared.graph(function)?, &call_graph, &found))))
            .collect();
        for (function, mut cuts) in work {
            cuts.retain(|_| context.permit("edges"));
            if let Some(graph) = program.split_mut().1.get_mut(function).filter(|_| !cuts.is_empty()) {
                cuts.into_iter().for_each(|cut| cut.make(graph));
                graph.remove_unreachable_blocks();
                changed = true;
            }
        }
        Ok(changed)
    }
}

fn library_effects(program: &Program, call_graph: &CallGraph) -> Vec<(Entity, Effects)> {
    let is_builtin = |&(caller, call): &(Entity, Node)| {
        program.graph(caller).is_some_and(|graph| library_callee(program, graph, call).is_some())
    };
    let is_from_library = |&function: &Entity| {
        let data = program.entity(function);
        (data.as_function().is_some_and(|it| !it.no_builtin)
            && data.linkage == Linkage::External
            && !program.is_defined(function))
            && call_graph.sites(function).iter().all(is_builtin)
    };
    let mut known = Vec::new();
    for (memory, names) in LIBRARY {
        for function in names.split(' ').filter_map(|name| program.find(name)).filter(is_from_library) {
            let mut effects = Effects::declared(program, function);
            (effects.memory, effects.no_unwind, effects.will_return) =
                (effects.memory.min(memory), true, true);
            known.push((function, effects));
        }
    }
    known
}

fn record(program: &mut Program, context: &mut ProgramContext, function: Entity, effects: Effects) -> bool {
    let EntityKind::Function(attributes) = &mut program.entity_mut(function).kind else { return false };
    let new = (effects.memory, effects.no_unwind, effects.will_return);
    let changes = new != (attributes.memory, attributes.no_unwind, attributes.will_return)
        && context.permit("functions");
    if changes {
        (attributes.memory, attributes.no_unwind, attributes.will_return) = new;
    }
    changes
}

/// A way on from a call that is never taken.
#[derive(Clone, Copy)]
enum Cut {
    Exception(Node),
    Return(Node),
}

fn cuts(graph: &Graph, call_graph: &CallGraph, found: &FunctionEffects) -> Vec<Cut> {
    let cut = |&call: &Node| {
        let Op::Call(site) = graph.op(call) else { return None };
        let effects = graph.direct_callee(call).map(|callee| found.of(callee)).unwrap_or_default();
        if graph.has_exception_edge(call) {
            return (effects.no_unwind || site.no_unwind).then_some(Cut::Exception(call));
        }
        let goes_on =
            || graph.terminator(graph.block_of(call)).is_some_and(|it| *graph.op(it) != Op::Unreachable);
        (effects.no_return && !site.rules.contains(CallRules::MUST_TAIL) && goes_on())
            .then_some(Cut::Return(call))
    };
    let mut cuts: Vec<Cut> = call_graph.calls(graph.function()).iter().filter_map(cut).collect();
    // Where memory forks, the call's own does not stand for all that has happened before it.
    if cuts.iter().any(|cut| matches!(cut, Cut::Return(_)))
        && graph.nodes().any(|it| *graph.op(it) == Op::Sync)
    {
        cuts.retain(|cut| matches!(cut, Cut::Exception(_)));
    }
    cuts
}

impl Cut {
    fn make(self, graph: &mut Graph) {
        match self {
            Self::Exception(call) => {
                let regular =
                    graph.find_proj(call, Output::Regular).expect("it comes with the exception edge");
                graph.make_unconditional(regular);
            }
            Self::Return(call) => {
                let (split, memory) =
                    (graph.split_block_after(call), graph.proj(call, Output::Memory, Mode::Memory));
                graph.remove_predecessor(split.lower, 0);
                graph.set_op(split.jump, Op::Unreachable, Mode::Control);
                graph.push_input(split.jump, memory);
                graph.push_input(graph.end_block(), split.jump);
            }
        }
    }
}
