//! Constant propagation through parameters and results.
//!
//! It is optimistic: a port is constant until two values are seen to reach it, so a constant survives being handed
//! round a recursion. Each port changes at most twice. Arithmetic on the way is left to `fold` and a second run.

use firth_irgraph::{Graph, Node, Op, Output, Program, Symbol};

use super::{Closed, Ports, body, body_mut};
use crate::toolkit::branches::returns;
use crate::{PassError, ProgramContext, ProgramPass};

/// The most inputs of a `Phi` that is looked through, which keeps the work linear if it is passed often.
const MAX_MERGED: usize = 8;

/// The pass `propagate-arguments`.
pub(crate) struct PropagateArguments;

impl ProgramPass for PropagateArguments {
    fn name(&self) -> &str {
        "propagate-arguments"
    }

    fn description(&self) -> &str {
        "Replaces parameters and results of local functions that are always the same constant"
    }

    fn run(&self, program: &mut Program, context: &mut ProgramContext) -> Result<bool, PassError> {
        let (ports, mut changed) = (Ports::new(program), false);
        let values = Solver::solve(program, &ports);
        let mut replace = |graph: &mut Graph, tuple, index: usize, op: &Op, counter| {
            let old = graph.find_proj(tuple, Output::Value(index as u32));
            if let Some(old) = old.filter(|&old| graph.has_users(old) && context.permit(counter)) {
                let new = graph.floating(op.clone(), graph.mode(old), &[]);
                graph.replace(old, new);
                changed = true;
            }
        };
        for &closed in &ports.functions {
            for index in 0..closed.parameters {
                if let Value::Constant(op) = &values[closed.parameter(index)] {
                    let graph = body_mut(program, closed.function);
                    replace(graph, graph.start(), index, op, "parameters");
                }
            }
            if let Value::Constant(op) = &values[closed.result] {
                for &(caller, call) in ports.call_graph.sites(closed.function) {
                    replace(body_mut(program, caller), call, 0, op, "results");
                }
            }
        }
        Ok(changed)
    }
}

#[derive(Clone, PartialEq)]
enum Value {
    Unreached,
    /// That of this operation without inputs.
    Constant(Op),
    Varying,
}

struct Solver<'a> {
    ports: &'a Ports,
    values: Vec<Value>,
    /// For each port, those that its value is passed on to.
    onward: Vec<Vec<usize>>,
    changed: Vec<usize>,
}

impl<'a> Solver<'a> {
    fn solve(program: &Program, ports: &'a Ports) -> Vec<Value> {
        let (values, onward) = (vec![Value::Unreached; ports.count], vec![Vec::new(); ports.count]);
        let mut solver = Self { ports, values, onward, changed: Vec::new() };
        ports.functions.iter().for_each(|&closed| solver.connect(program, closed));
        while let Some(port) = solver.changed.pop() {
            let value = solver.values[port].clone();
            (0..solver.onward[port].len()).for_each(|edge| solver.meet(solver.onward[port][edge], &value));
        }
        solver.values
    }

    fn connect(&mut self, program: &Program, closed: Closed) {
        for (index, parameter) in program.signature(closed.function).parameters.iter().enumerate() {
            // The callee gets the address of a copy.
            if parameter.by_value.is_some() {
                self.meet(closed.parameter(index), &Value::Varying);
            }
        }
        for &(caller, call) in self.ports.call_graph.sites(closed.function) {
            let graph = body(program, caller);
            for (index, &argument) in graph.inputs(call)[2..].iter().enumerate() {
                self.feed(closed.parameter(index), graph, argument);
            }
        }
        let graph = body(program, closed.function);
        for &result in returns(graph).flat_map(|exit| &graph.inputs(exit)[1..]) {
            self.feed(closed.result, graph, result);
        }
    }

    fn feed(&mut self, port: usize, graph: &Graph, node: Node) {
        let is_merge = *graph.op(node) == Op::Phi && graph.inputs(node).len() <= MAX_MERGED;
        for &source in if is_merge { graph.inputs(node) } else { std::slice::from_ref(&node) } {
            match graph.op(source) {
                _ if self.values[port] == Value::Varying => return,
                op @ (Op::Const(_) | Op::SymConst(Symbol::Address(_))) => {
                    self.meet(port, &Value::Constant(op.clone()))
                }
                _ if let Some(from) = self.ports.read_by(graph, source) => self.onward[from].push(port),
                _ => self.meet(port, &Value::Varying),
            }
        }
    }

    fn meet(&mut self, port: usize, value: &Value) {
        self.values[port] = match &self.values[port] {
            Value::Unreached => value.clone(),
            old @ Value::Constant(_) if old != value => Value::Varying,
            _ => return,
        };
        self.changed.push(port);
    }
}
