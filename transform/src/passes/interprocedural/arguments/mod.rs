//! Passes on the values that cross calls.
//!
//! [`across_calls`] uses the interprocedural view. The others work on the parameters and results of *closed*
//! functions: local ones that are only called by name, and with the types that they declare. Those are the
//! `Filter`s of the interprocedural view that have no unknown input or user. Numbering just them takes a step for
//! each argument, where the whole view takes several for each node.

mod across_calls;
mod dead;
mod propagate;

use firth_analysis::CallGraph;
use firth_irgraph::{CallRules, Entity, Graph, Node, Op, Output, Parameter, Program, Signature};
use rustc_hash::FxHashMap;

pub(crate) use self::across_calls::PropagateAcrossCalls;
pub(crate) use self::dead::DeadArguments;
pub(crate) use self::propagate::PropagateArguments;
use crate::toolkit::attributes::{has_rule, may_optimise};

/// A closed function. Its result and its parameters are its *ports*, which are numbered through the program.
#[derive(Clone, Copy)]
struct Closed {
    function: Entity,
    /// The port of the result, which it has even if there is none. Those of the parameters follow.
    result: usize,
    parameters: usize,
}

impl Closed {
    fn parameter(self, index: usize) -> usize {
        self.result + 1 + index
    }
}

struct Ports {
    call_graph: CallGraph,
    functions: Vec<Closed>,
    by_entity: FxHashMap<Entity, Closed>,
    count: usize,
}

impl Ports {
    fn new(program: &Program) -> Self {
        let (call_graph, mut functions, mut count) = (CallGraph::new(program), Vec::new(), 0);
        for &function in call_graph.functions().iter().filter(|&&it| is_closed(program, &call_graph, it)) {
            let parameters = program.signature(function).parameters.len();
            functions.push(Closed { function, result: count, parameters });
            count += 1 + parameters;
        }
        let by_entity = functions.iter().map(|&closed| (closed.function, closed)).collect();
        Self { call_graph, functions, by_entity, count }
    }

    fn callee(&self, graph: &Graph, call: Node) -> Option<Closed> {
        self.by_entity.get(&graph.direct_callee(call)?).copied()
    }

    /// The port that a node reads: a parameter of its function, or the result of a callee.
    fn read_by(&self, graph: &Graph, node: Node) -> Option<usize> {
        let &Op::Proj(Output::Value(index)) = graph.op(node) else { return None };
        match graph.input(node, 0) {
            start if start == graph.start() => {
                Some(self.by_entity.get(&graph.function())?.parameter(index as usize))
            }
            call => Some(self.callee(graph, call)?.result),
        }
    }
}

fn is_closed(program: &Program, call_graph: &CallGraph, function: Entity) -> bool {
    let (declared, types) = (program.signature(function), program.types());
    let passing = |parameter: &Parameter| (types.mode(parameter.ty), parameter.by_value);
    let agrees = |used: &Signature| {
        used.variadic_from.is_none()
            && used.result.as_ref().map(passing) == declared.result.as_ref().map(passing)
            && used.parameters.iter().map(passing).eq(declared.parameters.iter().map(passing))
    };
    let fits = |&(caller, call): &(Entity, Node)| match body(program, caller).op(call) {
        Op::Call(site) => {
            site.signature == program.entity(function).ty
                || types.signature(site.signature).is_some_and(agrees)
        }
        _ => false,
    };
    program.entity(function).linkage.is_local()
        && program.is_defined(function)
        && declared.variadic_from.is_none()
        && !call_graph.escapes(function)
        && call_graph.sites(function).iter().all(fits)
        && may_optimise(program, function)
        && !call_graph
            .calls(function)
            .iter()
            .any(|&call| has_rule(body(program, function), call, CallRules::MUST_TAIL))
        && call_graph.sites(function).iter().all(|&(caller, call)| {
            may_optimise(program, caller) && !has_rule(body(program, caller), call, CallRules::MUST_TAIL)
        })
}

fn body(program: &Program, function: Entity) -> &Graph {
    program.graph(function).expect("callers and closed functions are defined")
}

fn body_mut(program: &mut Program, function: Entity) -> &mut Graph {
    program.split_mut().1.get_mut(function).expect("callers and closed functions are defined")
}
