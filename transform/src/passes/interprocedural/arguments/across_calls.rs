//! Sparse constant propagation over the interprocedural view, which comes nearest to LLVM's IPSCCP.
//!
//! There a parameter or a result is a `Filter`, which merges like a `Phi`, so one optimistic sparse propagation
//! covers the whole program: through arithmetic, loops, recursion, and indirect calls whose callees are known. A
//! value changes at most twice, and a merge meets only the input that changed, so the time is linear. Unlike IPSCCP it
//! takes every branch to go both ways.

use firth_analysis::{Interprocedural, Junction, Vertex, VertexId};
use firth_irgraph::{CallRules, Op, Output, Program, Scalar, evaluate};
use smallvec::SmallVec;

use super::{body, body_mut};
use crate::toolkit::attributes::{has_rule, may_optimise};
use crate::{PassError, ProgramContext, ProgramPass};

/// The most operands of an operation that can be evaluated, which are those of a `Mux`.
const MAX_OPERANDS: usize = 3;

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
            let Lattice::Constant(value) = value else { continue };
            let (Some(function), Some(node)) = (view.vertex(id).function(), view.node(id)) else { continue };
            let graph = body_mut(program, function);
            // The expressions on these are left to `fold`.
            let is_pinned = matches!(graph.op(node), Op::Phi | Op::Proj(_));
            if is_pinned && graph.has_users(node) && context.permit("values") {
                let constant = graph.constant(value);
                graph.replace(node, constant);
                changed = true;
            }
        }
        Ok(changed)
    }
}

/// What is known of a vertex. It only ever moves down this list.
#[derive(Clone, PartialEq)]
enum Lattice {
    Unreached,
    Constant(Scalar),
    Varying,
}

/// How a vertex gets its value.
enum Transfer<'a> {
    /// It is the meet of its inputs.
    Merge,
    /// It is this operation on its inputs.
    Evaluate(&'a Op),
    /// It does not depend on its inputs.
    Given(Lattice),
}

struct Solver<'a> {
    program: &'a Program,
    view: &'a Interprocedural,
    values: Vec<Lattice>,
    /// The vertices whose new value has not been passed on yet.
    worklist: Vec<VertexId>,
}

impl<'a> Solver<'a> {
    fn solve(program: &'a Program, view: &'a Interprocedural) -> Vec<Lattice> {
        let values = vec![Lattice::Unreached; view.vertex_count()];
        let mut solver = Self { program, view, values, worklist: Vec::new() };
        for id in view.ids() {
            if let Transfer::Given(value) = solver.transfer(id) {
                solver.meet(id, value);
            }
        }
        while let Some(input) = solver.worklist.pop() {
            for &user in view.users(input) {
                let value = match solver.transfer(user) {
                    Transfer::Merge => solver.values[input.index()].clone(),
                    Transfer::Evaluate(op) => solver.evaluate(user, op),
                    Transfer::Given(_) => continue,
                };
                solver.meet(user, value);
            }
        }
        solver.values
    }

    fn transfer(&self, id: VertexId) -> Transfer<'a> {
        let vertex = self.view.vertex(id);
        let Some(function) = vertex.function().filter(|&function| may_optimise(self.program, function))
        else {
            return Transfer::Given(Lattice::Varying);
        };
        let graph = body(self.program, function);
        match vertex {
            // The result of a musttail call must stay what its caller returns.
            Vertex::Filter(_, Junction::Call(call), _) if has_rule(graph, call, CallRules::MUST_TAIL) => {
                Transfer::Given(Lattice::Varying)
            }
            Vertex::Filter(_, _, Output::Value(_)) => Transfer::Merge,
            Vertex::Node(_, node) => match graph.op(node) {
                Op::Phi => Transfer::Merge,
                Op::Const(value) => Transfer::Given(Lattice::Constant(value.clone())),
                op if op.opcode().is_floating()
                    && (1..=MAX_OPERANDS).contains(&self.view.inputs(id).len()) =>
                {
                    Transfer::Evaluate(op)
                }
                _ => Transfer::Given(Lattice::Varying),
            },
            _ => Transfer::Given(Lattice::Varying),
        }
    }

    fn evaluate(&self, id: VertexId, op: &Op) -> Lattice {
        let mut operands = SmallVec::<[&Scalar; MAX_OPERANDS]>::new();
        for input in self.view.inputs(id) {
            match &self.values[input.index()] {
                Lattice::Constant(value) => operands.push(value),
                other => return other.clone(),
            }
        }
        evaluate(op, self.view.mode(id), &operands).map_or(Lattice::Varying, Lattice::Constant)
    }

    fn meet(&mut self, id: VertexId, value: Lattice) {
        let old = &self.values[id.index()];
        if *old == value || *old == Lattice::Varying || value == Lattice::Unreached {
            return;
        }
        self.values[id.index()] = if *old == Lattice::Unreached { value } else { Lattice::Varying };
        self.worklist.push(id);
    }
}
