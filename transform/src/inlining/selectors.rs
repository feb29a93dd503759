//! Finding the selector of the exception that a `Resume` passes on.
//!
//! A `Resume` takes only the address of what was thrown, since the unwinder works out afresh which clause matches in
//! the next frame. Once the `Resume` is a jump to a handler, that handler needs the selector from the call at which
//! the exception landed. It need not be the last call to have caught something, since a cleanup may catch exceptions
//! of its own. So this follows the address back to its calls, and lets the selectors take the same way:
//!
//! ```text
//! %thrown = Phi %first.thrown, %second.thrown        %selector = Phi %first.selector, %second.selector
//! Resume %memory, %thrown                       =>   Resume %memory, %thrown, %selector
//! ```
//!
//! A `Resume` with a third input is no valid operation. It exists only in a private copy of the callee, and in the
//! caller until [`exceptions`](super::exceptions) has replaced it.

use firth_irgraph::{Declarations, Graph, Mode, Node, Op, Opcode, Output};
use rustc_hash::FxHashMap;

use super::Declined;
use crate::slots::{Limits, Promotion, slots_of};

/// A copy of a body in which each `Resume` has its selector as a further input.
pub(super) fn add_to_resumes(declarations: &Declarations, body: &Graph) -> Result<Graph, Declined> {
    let mut graph = body.clone();
    graph.remove_unreachable_blocks();
    // Unoptimised code keeps the exception in a slot, where it could not be followed.
    let mut promotion = Promotion::new(declarations, &graph, Limits::default());
    for slot in slots_of(&graph) {
        if let Ok(plan) = promotion.plan(&graph, slot) {
            promotion.split(&mut graph, plan);
        }
    }
    promotion.finish(&mut graph);

    let mut tracer = Tracer::default();
    let resumes: Vec<Node> = graph.nodes_of([Opcode::Resume]).collect();
    for resume in resumes {
        let [_memory, thrown] = graph.operands(resume);
        let selector = tracer.selector_of(&mut graph, Carrier { node: thrown, element: None })?;
        graph.push_input(resume, selector);
    }
    tracer.finish_merges(&mut graph)?;
    Ok(graph)
}

/// A value that holds the address of an exception.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Carrier {
    node: Node,
    /// Which element is the address, if the value is an aggregate, as the result of LLVM's `landingpad` is.
    element: Option<u32>,
}

#[derive(Default)]
struct Tracer {
    /// For each `Phi` or `Mux` of addresses that has been met, its twin that merges their selectors.
    twins: FxHashMap<Carrier, Node>,
    /// Those whose twins have no inputs yet. They wait so that a cycle of `Phi`s ends at a twin.
    unfinished: Vec<Carrier>,
}

impl Tracer {
    fn selector_of(&mut self, graph: &mut Graph, mut carrier: Carrier) -> Result<Node, Declined> {
        loop {
            let Carrier { node, element } = carrier;
            carrier = match (graph.op(node), element, graph.inputs(node)) {
                (Op::Proj(Output::Thrown), _, &[call]) => {
                    return Ok(graph.proj(call, Output::Selector, Mode::I32));
                }
                (Op::Phi | Op::Mux, _, _) => return Ok(self.twin_of(graph, carrier)),
                // The variable's value on a path that has no exception, and so does not lead to the `Resume`.
                (Op::Unknown | Op::Const(_), _, _) => return Ok(graph.unknown(Mode::I32)),
                (Op::Freeze, _, &[operand]) => Carrier { node: operand, element },
                (&Op::Extract(index), None, &[compound]) => Carrier { node: compound, element: Some(index) },
                (&Op::Insert(index), Some(wanted), &[_, inserted]) if index == wanted => {
                    Carrier { node: inserted, element: None }
                }
                (Op::Insert(_), Some(_), &[compound, _]) => Carrier { node: compound, element },
                (Op::Compose, Some(index), elements) => {
                    Carrier { node: elements[index as usize], element: None }
                }
                _ => return Err(Declined::UntracedResume),
            };
        }
    }

    fn twin_of(&mut self, graph: &mut Graph, merge: Carrier) -> Node {
        *self.twins.entry(merge).or_insert_with(|| {
            self.unfinished.push(merge);
            graph.new_node(graph.op(merge.node).clone(), Mode::I32, graph.block(merge.node), &[])
        })
    }

    fn finish_merges(&mut self, graph: &mut Graph) -> Result<(), Declined> {
        while let Some(merge) = self.unfinished.pop() {
            let mut inputs = graph.inputs(merge.node).to_vec();
            // A `Mux` keeps its condition.
            let first_value = if graph.opcode(merge.node) == Opcode::Mux { 1 } else { 0 };
            for input in &mut inputs[first_value..] {
                *input = self.selector_of(graph, Carrier { node: *input, ..merge })?;
            }
            graph.set_inputs(self.twins[&merge], &inputs);
        }
        Ok(())
    }
}
