//! Inferring function attributes, as LLVM's FunctionAttrs does, and dropping the control flow that they rule out.
//!
//! 1. The functions of the C library get the attributes that C promises of them.
//! 2. What [`FunctionEffects`] finds is recorded in each function's attributes, where a pass over one graph can see it.
//! 3. A call that cannot throw loses its exception edge, and one that cannot return loses the code after it.

use firth_analysis::{CallEffects, CallGraph, Effects, FunctionEffects, library_callee};
use firth_irgraph::{
    CallRules, Entity, EntityKind, Graph, Linkage, MemoryEffect, Mode, Node, Op, Output, Program,
};
use rayon::prelude::*;

use crate::toolkit::attributes::{has_rule, may_optimise};
use crate::toolkit::memory::has_forks;
use crate::{PassContext, PassError, ProgramContext, ProgramPass};

/// Functions of the C library that always return and never throw, by what they do to memory. Their names are
/// reserved, and none depends on the locale or sets `errno`.
const LIBRARY: [(MemoryEffect, &str); 4] = [
    (MemoryEffect::None, "abs labs llabs fabs fabsf floor floorf ceil ceilf trunc truncf copysign copysignf"),
    (MemoryEffect::None, "fabsl floorl ceill truncl copysignl"),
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
        let call_graph = CallGraph::new(program);
        let mut changed = false;
        for (function, effects) in library_effects(program, &call_graph) {
            changed |= record(program, context, function, effects);
        }

        let found = FunctionEffects::with_advice(program, &call_graph, context.advice());
        for &function in call_graph.functions() {
            changed |= record(program, context, function, found.of(function));
        }

        let graphs: Vec<&Graph> =
            program.graphs().iter().filter(|it| may_optimise(program, it.function())).collect();
        let shared = &*context;
        let work: Vec<(Entity, Vec<DeadPath>)> = graphs
            .into_par_iter()
            .map(|graph| (graph.function(), dead_paths(graph, &shared.for_graph(program), &found)))
            .collect();
        let (_, graphs) = program.split_mut();
        for (function, mut paths) in work {
            paths.retain(|_| context.permit("edges"));
            if paths.is_empty() {
                continue;
            }
            let graph = graphs.get_mut(function).expect("the paths were found in it");
            for path in paths {
                path.remove(graph);
            }
            graph.remove_unreachable_blocks();
            changed = true;
        }
        Ok(changed)
    }
}

fn library_effects(program: &Program, call_graph: &CallGraph) -> Vec<(Entity, Effects)> {
    let mut known = Vec::new();
    for (memory, names) in LIBRARY {
        for function in names.split(' ').filter_map(|name| program.find(name)) {
            if is_from_library(program, call_graph, function) {
                let mut effects = Effects::declared(program, function);
                effects.memory = effects.memory.min(memory);
                effects.no_unwind = true;
                effects.will_return = true;
                known.push((function, effects));
            }
        }
    }
    known
}

/// Attributes hold for all the calls of a function, so each of them must allow it to be taken for the library's.
fn is_from_library(program: &Program, call_graph: &CallGraph, function: Entity) -> bool {
    let data = program.entity(function);
    let may_be_builtin = data.as_function().is_some_and(|function| !function.no_builtin);
    if !may_be_builtin || data.linkage != Linkage::External || program.is_defined(function) {
        return false;
    }
    call_graph.sites(function).iter().all(|&(caller, call)| {
        program.graph(caller).is_some_and(|graph| library_callee(program, graph, call).is_some())
    })
}

/// Writes effects into a function's attributes, and tells whether that changed them.
fn record(program: &mut Program, context: &mut ProgramContext, function: Entity, effects: Effects) -> bool {
    let EntityKind::Function(attributes) = &mut program.entity_mut(function).kind else { return false };
    let is_recorded = attributes.memory == effects.memory
        && attributes.no_unwind == effects.no_unwind
        && attributes.will_return == effects.will_return;
    if is_recorded || !context.permit("functions") {
        return false;
    }
    attributes.memory = effects.memory;
    attributes.no_unwind = effects.no_unwind;
    attributes.will_return = effects.will_return;
    true
}

/// A way on from a call that is never taken.
#[derive(Clone, Copy)]
enum DeadPath {
    ExceptionFrom(Node),
    ReturnFrom(Node),
}

fn dead_paths(graph: &Graph, context: &PassContext, found: &FunctionEffects) -> Vec<DeadPath> {
    let call_effects = context.analysis::<CallEffects>(graph);
    let mut paths = Vec::new();
    for &(call, callee) in &graph.references().calls {
        let of_callee = callee.map(|callee| found.of(callee)).unwrap_or_default();
        let effects = call_effects.refine(context.declarations(), graph, call, of_callee);
        paths.extend(DeadPath::after(graph, call, effects));
    }
    // Where memory forks, the call's own does not stand for all that has happened before it.
    if paths.iter().any(|path| matches!(path, DeadPath::ReturnFrom(_))) && has_forks(graph) {
        paths.retain(|path| matches!(path, DeadPath::ExceptionFrom(_)));
    }
    paths
}

impl DeadPath {
    fn after(graph: &Graph, call: Node, effects: Effects) -> Option<Self> {
        if graph.has_exception_edge(call) {
            return (effects.no_unwind || graph.call_site(call)?.no_unwind)
                .then_some(Self::ExceptionFrom(call));
        }
        // A call that must be a tail call needs its `Return`, whether or not that is reached.
        if !effects.no_return || has_rule(graph, call, CallRules::MUST_TAIL) {
            return None;
        }
        let terminator = graph.terminator(graph.block_of(call))?;
        (*graph.op(terminator) != Op::Unreachable).then_some(Self::ReturnFrom(call))
    }

    fn remove(self, graph: &mut Graph) {
        match self {
            Self::ExceptionFrom(call) => {
                let regular =
                    graph.find_proj(call, Output::Regular).expect("it comes with the exception edge");
                graph.make_unconditional(regular);
            }
            // Split the block after the call, and turn the jump between the halves into an `Unreachable`.
            Self::ReturnFrom(call) => {
                let split = graph.split_block_after(call);
                let memory = graph.proj(call, Output::Memory, Mode::Memory);
                graph.remove_predecessor(split.lower, 0);
                graph.set_op(split.jump, Op::Unreachable, Mode::Control);
                graph.push_input(split.jump, memory);
                graph.push_input(graph.end_block(), split.jump);
            }
        }
    }
}
