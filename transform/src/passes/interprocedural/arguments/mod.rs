//! Passes on the values that cross calls.
//!
//! [`across_calls`] uses the interprocedural view. The others work on *closed* functions, of which every call is
//! known: local ones that are only called by name, and with the types that they declare.
//!
//! A closed function's result and each of its parameters is a *port*, and the ports are numbered through the whole
//! program. A value is *written* to a port by an argument or a `Return`, and *read* from it by a `Proj` of `Start` or
//! of a call. The ports are those `Filter`s of the interprocedural view that have no unknown input or user. Numbering
//! just them takes a step for each argument, where the whole view takes several for each node.

mod across_calls;
mod dead;
mod propagate;

use firth_analysis::CallGraph;
use firth_irgraph::{CallRules, Entity, Graph, Node, Op, Output, Parameter, Program, Signature, Types};
use rustc_hash::FxHashMap;

pub(crate) use self::across_calls::PropagateAcrossCalls;
pub(crate) use self::dead::DeadArguments;
pub(crate) use self::propagate::PropagateArguments;
use crate::toolkit::attributes::{has_rule, may_optimise};

/// The number of a result or a parameter of a closed function.
type Port = usize;

/// A closed function, with its ports.
#[derive(Clone, Copy)]
struct ClosedFunction {
    function: Entity,
    /// The port of the result, which it has even if there is none. Those of the parameters follow.
    result: Port,
    parameter_count: usize,
}

impl ClosedFunction {
    fn parameter(self, index: usize) -> Port {
        self.result + 1 + index
    }
}

struct Ports {
    call_graph: CallGraph,
    functions: Vec<ClosedFunction>,
    by_entity: FxHashMap<Entity, ClosedFunction>,
    count: usize,
}

impl Ports {
    fn new(program: &Program) -> Self {
        let call_graph = CallGraph::new(program);
        let mut functions = Vec::new();
        let mut count = 0;
        for &function in call_graph.functions() {
            if is_closed(program, &call_graph, function) {
                let parameter_count = program.signature(function).parameters.len();
                functions.push(ClosedFunction { function, result: count, parameter_count });
                count += 1 + parameter_count;
            }
        }
        let by_entity = functions.iter().map(|&closed| (closed.function, closed)).collect();
        Self { call_graph, functions, by_entity, count }
    }

    /// The closed function that a node calls.
    fn callee(&self, graph: &Graph, call: Node) -> Option<ClosedFunction> {
        self.by_entity.get(&graph.direct_callee(call)?).copied()
    }

    /// The port that a node reads: a parameter of its function, or the result of a callee.
    fn read_by(&self, graph: &Graph, node: Node) -> Option<Port> {
        let &Op::Proj(Output::Value(index)) = graph.op(node) else { return None };
        let tuple = graph.skip_proj(node);
        if tuple == graph.start() {
            Some(self.by_entity.get(&graph.function())?.parameter(index as usize))
        } else {
            Some(self.callee(graph, tuple)?.result)
        }
    }
}

/// Whether every call of the function is known, and both sides of each may be changed.
fn is_closed(program: &Program, call_graph: &CallGraph, function: Entity) -> bool {
    let is_only_called_here = program.entity(function).linkage.is_local()
        && program.is_defined(function)
        && !call_graph.escapes(function);
    if !is_only_called_here
        || program.signature(function).variadic_from.is_some()
        || !may_optimise(program, function)
    {
        return false;
    }
    // A musttail call ties the signatures of its caller and its callee together, and its result to its `Return`.
    let graph = body(program, function);
    if call_graph.calls(function).iter().any(|&call| has_rule(graph, call, CallRules::MUST_TAIL)) {
        return false;
    }
    call_graph.sites(function).iter().all(|&(caller, call)| {
        let site = body(program, caller).call_site(call).expect("a site is a call");
        let has_right_types = site.signature == program.entity(function).ty || {
            let used = program.types().signature(site.signature).expect("a call has a function type");
            agrees(program.types(), used, program.signature(function))
        };
        has_right_types && may_optimise(program, caller) && !site.rules.contains(CallRules::MUST_TAIL)
    })
}

/// Whether a call passes and receives what the callee declares, whatever attributes only one of them has.
fn agrees(types: &Types, used: &Signature, declared: &Signature) -> bool {
    let passing = |parameter: &Parameter| (types.mode(parameter.ty), parameter.by_value);
    used.variadic_from.is_none()
        && used.result.as_ref().map(passing) == declared.result.as_ref().map(passing)
        && used.parameters.iter().map(passing).eq(declared.parameters.iter().map(passing))
}

fn body(program: &Program, function: Entity) -> &Graph {
    program.graph(function).expect("callers and closed functions are defined")
}

fn body_mut(program: &mut Program, function: Entity) -> &mut Graph {
    let (_, graphs) = program.split_mut();
    graphs.get_mut(function).expect("callers and closed functions are defined")
}
