//! Constant propagation over the interprocedural view.
//!
//! There a parameter or a result is a `Filter`, which merges like a `Phi`, so one optimistic sparse propagation
//! covers the whole program: through arithmetic, loops, recursion, and indirect calls whose callees are known. A
//! value changes at most twice, and a merge meets only the input that changed, so the time is linear.

use firth_analysis::{Interprocedural, Vertex, VertexId};
use firth_irgraph::{CallRules, Op, Output, Program, Scalar, evaluate};
use smallvec::SmallVec;

use super::{body, body_mut};
use crate::toolkit::attributes::{has_rule, may_optimise};
use crate::{PassError, ProgramContext, ProgramPass};

/// The pass `propagate-across-calls`.
pub(crate) struct PropagateAcrossCalls;

impl ProgramPass for PropagateAcrossCalls {
    fn name(&self) -> &str {
        "propagate-across-calls"
    }

    fn description(&self) -> &str {
        "Finds constants over the interprocedural view, through arithmetic and indirect calls"
    }

    fn run(&self, program: &mut Program, context: &mut ProgramContext) -> Result<bool, PassError> {
        let view = Interprocedural::new(program);
        let values = Solver::solve(program, &view);
        let mut changed = false;
        for (id, value) in view.ids().zip(values) {
            let (Value::Constant(value), Some(function), Some(node)) =
                (value, view.vertex(id).function(), view.node(id))
            else {
                continue;
            };
            let graph = body_mut(program, function);
            if matches!(graph.op(node), Op::Phi | Op::Proj(_))
                && graph.has_users(node)
                && !has_rule(graph, graph.skip_proj(node), CallRules::MUST_TAIL)
                && context.permit("values")
            {
                let constant = graph.constant(value);
                graph.replace(node, constant);
                changed = true;
            }
        }
        Ok(changed)
    }
}

#[derive(Clone, PartialEq)]
enum Value {
    Unreached,
    Constant(Scalar),
    Varying,
}

/// How a vertex gets its value.
enum Rule<'a> {
    Merge,
    Compute(&'a Op),
    Given(Value),
}

struct Solver<'a> {
    program: &'a Program,
    view: &'a Interprocedural,
    values: Vec<Value>,
    changed: Vec<VertexId>,
}

impl<'a> Solver<'a> {
    fn solve(program: &'a Program, view: &'a Interprocedural) -> Vec<Value> {
        let mut solver =
            Self { program, view, values: vec![Value::Unreached; view.vertex_count()], changed: Vec::new() };
        for id in view.ids() {
            if let Rule::Given(value) = solver.rule(id) {
                solver.lower(id, value);
            }
        }
        while let Some(input) = solver.changed.pop() {
            for &user in view.users(input) {
                let value = match solver.rule(user) {
                    Rule::Merge => solver.values[input.index()].clone(),
                    Rule::Compute(op) => solver.compute(user, op),
                    Rule::Given(_) => continue,
                };
                solver.lower(user, value);
            }
        }
        solver.values
    }

    fn rule(&self, id: VertexId) -> Rule<'a> {
        match self.view.vertex(id) {
            vertex if vertex.function().is_some_and(|it| !may_optimise(self.program, it)) => {
                Rule::Given(Value::Varying)
            }
            Vertex::Filter(_, _, Output::Value(_)) => Rule::Merge,
            Vertex::Node(function, node) => match body(self.program, function).op(node) {
                Op::Phi => Rule::Merge,
                Op::Const(value) => Rule::Given(Value::Constant(value.clone())),
                op if op.opcode().is_floating() && matches!(self.view.inputs(id).len(), 1..=3) => {
                    Rule::Compute(op)
                }
                _ => Rule::Given(Value::Varying),
            },
            _ => Rule::Given(Value::Varying),
        }
    }

    fn compute(&self, id: VertexId, op: &Op) -> Value {
        let mut operands = SmallVec::<[&Scalar; 3]>::new();
        for input in self.view.inputs(id) {
            match &self.values[input.index()] {
                Value::Constant(value) => operands.push(value),
                other => return other.clone(),
            }
        }
        evaluate(op, self.view.mode(id), &operands).map_or(Value::Varying, Value::Constant)
    }

    fn lower(&mut self, id: VertexId, value: Value) {
        self.values[id.index()] = match &self.values[id.index()] {
            old if *old == value || *old == Value::Varying || value == Value::Unreached => return,
            Value::Unreached => value,
            _ => Value::Varying,
        };
        self.changed.push(id);
    }
}
