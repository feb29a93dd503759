//! Dead argument elimination: removing the parameters and results of closed functions that nothing uses.
//!
//! A port is live if a node that reads it is used for anything but writing to another port, or if that other is live.
//! So a value that only goes round a recursion is dead.

use firth_irgraph::{EntityKind, Graph, Node, Op, Output, Program, Signature, Use};
use smallvec::{SmallVec, smallvec};

use super::{ClosedFunction, Port, Ports, body, body_mut};
use crate::toolkit::attributes::{ALLOCATION_SIZE, edit_call_site};
use crate::toolkit::branches::returns;
use crate::{PassError, ProgramContext, ProgramPass};

/// The position of a `Call`'s first argument, after its memory and its callee.
const FIRST_ARGUMENT: usize = 2;

/// The pass `dead-arguments`.
pub(crate) struct DeadArguments;

impl ProgramPass for DeadArguments {
    fn name(&self) -> &str {
        "dead-arguments"
    }

    fn description(&self) -> &str {
        "Removes the unused parameters and results of local functions"
    }

    fn run(&self, program: &mut Program, context: &mut ProgramContext) -> Result<bool, PassError> {
        let ports = Ports::new(program);
        let is_live = Liveness::solve(program, &ports);
        let mut changed = false;
        for &closed in &ports.functions {
            let kept = Kept {
                result: is_live[closed.result] || program.signature(closed.function).result.is_none(),
                parameters: &is_live[closed.parameter(0)..closed.parameter(closed.parameter_count)],
            };
            let has_dead_port = !kept.result || kept.parameters.contains(&false);
            if has_dead_port && context.permit("functions") {
                kept.remove_the_rest(program, &ports, closed);
                changed = true;
            }
        }
        Ok(changed)
    }
}

struct Liveness<'a> {
    ports: &'a Ports,
    /// The ports that have been found live, and whose sources have not been looked at.
    worklist: Vec<Port>,
    /// For each port, those whose values are written to it.
    sources: Vec<Vec<Port>>,
}

impl<'a> Liveness<'a> {
    /// For each port, whether it is live.
    fn solve(program: &Program, ports: &'a Ports) -> Vec<bool> {
        let mut liveness = Self { ports, worklist: Vec::new(), sources: vec![Vec::new(); ports.count] };
        for &closed in &ports.functions {
            let graph = body(program, closed.function);
            for (index, parameter) in parameters(graph) {
                liveness.follow_uses(closed.parameter(index), graph, parameter);
            }
            for &(caller, call) in ports.call_graph.sites(closed.function) {
                let graph = body(program, caller);
                if let Some(result) = graph.find_proj(call, Output::Value(0)) {
                    liveness.follow_uses(closed.result, graph, result);
                }
            }
        }
        let mut is_live = vec![false; ports.count];
        while let Some(port) = liveness.worklist.pop() {
            is_live[port] = true;
            liveness.worklist.append(&mut liveness.sources[port]);
        }
        is_live
    }

    /// Notes what is done with a node that reads a port.
    fn follow_uses(&mut self, port: Port, graph: &Graph, reader: Node) {
        for edge in graph.uses(reader) {
            let Some(onward) = self.written_by(graph, edge) else {
                self.worklist.push(port);
                return;
            };
            self.sources[onward].push(port);
        }
    }

    /// The port that an input hands its value to.
    fn written_by(&self, graph: &Graph, Use { user, position }: Use) -> Option<Port> {
        match graph.op(user) {
            Op::Return => Some(self.ports.by_entity.get(&graph.function())?.result),
            _ => Some(self.ports.callee(graph, user)?.parameter(position.checked_sub(FIRST_ARGUMENT)?)),
        }
    }
}

/// The `Proj`s of the parameters that have one, each after its index.
fn parameters(graph: &Graph) -> impl Iterator<Item = (usize, Node)> + '_ {
    graph.projs(graph.start()).filter_map(|(output, proj)| match output {
        Output::Value(index) => Some((index as usize, proj)),
        _ => None,
    })
}

/// Which ports of a function stay.
struct Kept<'a> {
    result: bool,
    parameters: &'a [bool],
}

impl Kept<'_> {
    /// Changes the function's type, its body and each call of it.
    fn remove_the_rest(&self, program: &mut Program, ports: &Ports, closed: ClosedFunction) {
        let ty = program.types().function(self.signature(program.signature(closed.function)));
        let data = program.entity_mut(closed.function);
        data.ty = ty;
        if let EntityKind::Function(function) = &mut data.kind {
            // It names parameters by their positions.
            function.target_attributes.retain(|(name, _)| name.as_bytes() != ALLOCATION_SIZE.as_bytes());
        }
        self.change_body(body_mut(program, closed.function));
        for &(caller, call) in ports.call_graph.sites(closed.function) {
            let site = body(program, caller).call_site(call).expect("a site is a call");
            let used = program.types().signature(site.signature).expect("a call has a function type");
            let signature = program.types().function(self.signature(used));
            let graph = body_mut(program, caller);
            let mut inputs: SmallVec<[Node; 8]> =
                smallvec![graph.memory_input(call), graph.callee_address(call)];
            inputs.extend(self.among(graph.call_arguments(call)));
            edit_call_site(graph, call, |site| site.signature = signature);
            graph.set_inputs(call, &inputs);
            if !self.result
                && let Some(result) = graph.find_proj(call, Output::Value(0))
            {
                discard(graph, result);
            }
        }
    }

    /// Of a list with an item for each parameter, those that stay.
    fn among<T: Copy>(&self, all: &[T]) -> impl Iterator<Item = T> {
        all.iter().zip(self.parameters).filter(|&(_, &is_kept)| is_kept).map(|(&item, _)| item)
    }

    fn signature(&self, old: &Signature) -> Signature {
        let mut new = old.clone();
        new.parameters = self.among(&old.parameters).collect();
        if !self.result {
            new.result = None;
        }
        new
    }

    fn change_body(&self, graph: &mut Graph) {
        let mut readers = vec![None; self.parameters.len()];
        for (index, proj) in parameters(graph) {
            readers[index] = Some(proj);
        }
        let mut new_index = 0;
        for (reader, &is_kept) in readers.into_iter().zip(self.parameters) {
            match reader {
                Some(proj) if is_kept => {
                    graph.set_op(proj, Op::Proj(Output::Value(new_index)), graph.mode(proj))
                }
                Some(proj) => discard(graph, proj),
                None => {}
            }
            if is_kept {
                new_index += 1;
            }
        }
        if !self.result {
            for exit in returns(graph).collect::<Vec<Node>>() {
                graph.set_inputs(exit, &[graph.memory_input(exit)]);
            }
        }
    }
}

/// Whatever still uses the node hands it to a dead port, which may not have been removed yet.
fn discard(graph: &mut Graph, reader: Node) {
    let unknown = graph.unknown(graph.mode(reader));
    graph.replace(reader, unknown);
    graph.kill_if_unused(unknown);
}
