//! Removing parameters and results that nothing uses.
//!
//! A port is live if a node that reads it is used for anything but handing it to another port, or if that other is
//! live. So a value that only goes round a recursion is dead.

use firth_irgraph::{Graph, Mode, Node, Op, Output, Program, Signature, Use};
use smallvec::SmallVec;

use super::{Closed, Ports, body, body_mut};
use crate::toolkit::branches::returns;
use crate::{PassError, ProgramContext, ProgramPass};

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
        let (ports, mut changed) = (Ports::new(program), false);
        let live = liveness(program, &ports);
        for &closed in &ports.functions {
            let kept = Kept {
                result: live[closed.result] || program.signature(closed.function).result.is_none(),
                parameters: &live[closed.parameter(0)..][..closed.parameters],
            };
            if (!kept.result || kept.parameters.contains(&false)) && context.permit("functions") {
                kept.narrow(program, &ports, closed);
                changed = true;
            }
        }
        Ok(changed)
    }
}

fn liveness(program: &Program, ports: &Ports) -> Vec<bool> {
    let (mut pending, mut sources) = (Vec::new(), vec![Vec::new(); ports.count]);
    let mut follow = |port: usize, graph: &Graph, reader: Node| {
        for edge in graph.uses(reader) {
            match written_by(ports, graph, edge) {
                Some(onward) => sources[onward].push(port),
                None => return pending.push(port),
            }
        }
    };
    for &closed in &ports.functions {
        let graph = body(program, closed.function);
        parameters(graph).for_each(|(index, proj)| follow(closed.parameter(index), graph, proj));
        for &(caller, call) in ports.call_graph.sites(closed.function) {
            let graph = body(program, caller);
            if let Some(result) = graph.find_proj(call, Output::Value(0)) {
                follow(closed.result, graph, result);
            }
        }
    }
    let mut live = vec![false; ports.count];
    while let Some(port) = pending.pop() {
        live[port] = true;
        pending.append(&mut sources[port]);
    }
    live
}

/// The port that an input hands its value to.
fn written_by(ports: &Ports, graph: &Graph, Use { user, position }: Use) -> Option<usize> {
    match graph.op(user) {
        Op::Return => Some(ports.by_entity.get(&graph.function())?.result),
        _ => Some(ports.callee(graph, user)?.parameter(position.checked_sub(2)?)),
    }
}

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
    fn narrow(&self, program: &mut Program, ports: &Ports, closed: Closed) {
        let ty = program.types().function(self.signature(program.signature(closed.function)));
        program.entity_mut(closed.function).ty = ty;
        self.narrow_body(body_mut(program, closed.function));
        for &(caller, call) in ports.call_graph.sites(closed.function) {
            let Op::Call(mut site) = body(program, caller).op(call).clone() else { continue };
            let used = program.types().signature(site.signature).expect("a call has a function type");
            site.signature = program.types().function(self.signature(used));
            let graph = body_mut(program, caller);
            let (fixed, arguments) = graph.inputs(call).split_at(2);
            let inputs: SmallVec<[Node; 8]> = fixed.iter().copied().chain(self.among(arguments)).collect();
            graph.set_op(call, Op::Call(site), Mode::Tuple);
            graph.set_inputs(call, &inputs);
            if let Some(result) = graph.find_proj(call, Output::Value(0)).filter(|_| !self.result) {
                discard(graph, result);
            }
        }
    }

    fn among<T: Copy>(&self, all: &[T]) -> impl Iterator<Item = T> {
        all.iter().zip(self.parameters).filter(|(_, kept)| **kept).map(|(&item, _)| item)
    }

    fn signature(&self, old: &Signature) -> Signature {
        let mut new = old.clone();
        (new.parameters, new.result) =
            (self.among(&old.parameters).collect(), old.result.filter(|_| self.result));
        new
    }

    fn narrow_body(&self, graph: &mut Graph) {
        let mut readers = vec![None; self.parameters.len()];
        parameters(graph).for_each(|(index, proj)| readers[index] = Some(proj));
        for (reader, _) in readers.iter().zip(self.parameters).filter(|(_, kept)| !**kept) {
            reader.iter().for_each(|&proj| discard(graph, proj));
        }
        for (index, reader) in (0..).zip(self.among(&readers)) {
            if let Some(proj) = reader {
                graph.set_op(proj, Op::Proj(Output::Value(index)), graph.mode(proj));
            }
        }
        if !self.result {
            returns(graph).collect::<Vec<_>>().into_iter().for_each(|exit| graph.swap_remove_input(exit, 1));
        }
    }
}

/// Whatever still uses the node hands it to a dead port, which may not have been removed yet.
fn discard(graph: &mut Graph, reader: Node) {
    let unknown = graph.unknown(graph.mode(reader));
    graph.replace(reader, unknown);
    graph.kill_if_unused(unknown);
}
