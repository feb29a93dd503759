//! Interprocedural constant propagation (IPCP) through the parameters and results of closed functions.
//!
//! It is optimistic: a port is constant until two values are seen to reach it, so a constant survives being handed
//! round a recursion. Each port changes at most twice. Arithmetic on the way is left to `fold` and a second run.
//!
//! ```text
//! main:        walk(tree, 8)
//! walk(t, n):  walk(t.left, n)       Only 8 and n itself reach n, so n is 8.
//! ```

use firth_irgraph::{Graph, Node, Op, Output, Program, Symbol};

use super::{ClosedFunction, Port, Ports, body, body_mut};
use crate::toolkit::branches::returns;
use crate::{PassError, ProgramContext, ProgramPass};

crate::parameters! {
    /// The pass `propagate-arguments`.
    pub(crate) struct PropagateArguments {
        /// The most inputs of a `Phi` that is looked through, which keeps the work linear if it is passed often.
        max_phi_inputs: usize = 8;
    }
}

impl ProgramPass for PropagateArguments {
    fn name(&self) -> &str {
        "propagate-arguments"
    }

    fn description(&self) -> &str {
        "Replaces parameters and results of local functions that are always the same constant"
    }

    fn run(&self, program: &mut Program, context: &mut ProgramContext) -> Result<bool, PassError> {
        let ports = Ports::new(program);
        let values = Solver::solve(program, &ports, self.max_phi_inputs);
        let mut changed = false;
        for &closed in &ports.functions {
            for index in 0..closed.parameter_count {
                let graph = body_mut(program, closed.function);
                if let Lattice::Constant(constant) = &values[closed.parameter(index)]
                    && let Some(parameter) = used_value(graph, graph.start(), index)
                    && context.permit("parameters")
                {
                    replace_by_constant(graph, parameter, constant);
                    changed = true;
                }
            }
            let Lattice::Constant(constant) = &values[closed.result] else { continue };
            for &(caller, call) in ports.call_graph.sites(closed.function) {
                let graph = body_mut(program, caller);
                if let Some(result) = used_value(graph, call, 0)
                    && context.permit("results")
                {
                    replace_by_constant(graph, result, constant);
                    changed = true;
                }
            }
        }
        Ok(changed)
    }
}

/// The `Proj` of a tuple's value, if anything uses it.
fn used_value(graph: &Graph, tuple: Node, index: usize) -> Option<Node> {
    graph.find_proj(tuple, Output::Value(index as u32)).filter(|&value| graph.has_users(value))
}

fn replace_by_constant(graph: &mut Graph, old: Node, constant: &Op) {
    let new = graph.floating(constant.clone(), graph.mode(old), &[]);
    graph.replace(old, new);
}

/// What is known of a port. It only ever moves down this list.
#[derive(Clone, PartialEq)]
enum Lattice {
    Unreached,
    /// The value of this operation without inputs: a number, or an entity's address.
    Constant(Op),
    Varying,
}

struct Solver<'a> {
    ports: &'a Ports,
    max_phi_inputs: usize,
    values: Vec<Lattice>,
    /// For each port, those that its value is passed on to.
    onward: Vec<Vec<Port>>,
    /// The ports whose new value has not been passed on yet.
    worklist: Vec<Port>,
}

impl<'a> Solver<'a> {
    fn solve(program: &Program, ports: &'a Ports, max_phi_inputs: usize) -> Vec<Lattice> {
        let mut solver = Self {
            ports,
            max_phi_inputs,
            values: vec![Lattice::Unreached; ports.count],
            onward: vec![Vec::new(); ports.count],
            worklist: Vec::new(),
        };
        for &closed in &ports.functions {
            solver.connect(program, closed);
        }
        let onward = std::mem::take(&mut solver.onward);
        while let Some(port) = solver.worklist.pop() {
            let value = solver.values[port].clone();
            for &next in &onward[port] {
                solver.meet(next, &value);
            }
        }
        solver.values
    }

    /// Notes all that is written to a function's ports.
    fn connect(&mut self, program: &Program, closed: ClosedFunction) {
        for (index, parameter) in program.signature(closed.function).parameters.iter().enumerate() {
            // The callee gets the address of a copy.
            if parameter.by_value.is_some() {
                self.meet(closed.parameter(index), &Lattice::Varying);
            }
        }
        for &(caller, call) in self.ports.call_graph.sites(closed.function) {
            let graph = body(program, caller);
            for (index, &argument) in graph.call_arguments(call).iter().enumerate() {
                self.write(closed.parameter(index), graph, argument);
            }
        }
        let graph = body(program, closed.function);
        for exit in returns(graph) {
            if let &[_memory, result] = graph.inputs(exit) {
                self.write(closed.result, graph, result);
            }
        }
    }

    /// Notes that a node's value is written to a port.
    fn write(&mut self, port: Port, graph: &Graph, node: Node) {
        let is_small_phi = *graph.op(node) == Op::Phi && graph.inputs(node).len() <= self.max_phi_inputs;
        let sources = if is_small_phi { graph.inputs(node) } else { std::slice::from_ref(&node) };
        for &source in sources {
            if self.values[port] == Lattice::Varying {
                return;
            }
            let op = graph.op(source);
            if matches!(op, Op::Const(_) | Op::SymConst(Symbol::Address(_))) {
                self.meet(port, &Lattice::Constant(op.clone()));
            } else if let Some(from) = self.ports.read_by(graph, source) {
                self.onward[from].push(port);
            } else {
                self.meet(port, &Lattice::Varying);
            }
        }
    }

    fn meet(&mut self, port: Port, value: &Lattice) {
        self.values[port] = match &self.values[port] {
            Lattice::Unreached => value.clone(),
            old @ Lattice::Constant(_) if old != value => Lattice::Varying,
            _ => return,
        };
        self.worklist.push(port);
    }
}
