//! Constant folding and the basic identities, again after edits, until nothing more folds.
//!
//! An `Unknown` is left alone: a `Phi` that merges one with another value would choose its bits for that one
//! user, and all its users must see the same.

use firth_analysis::Cfg;
use firth_irgraph::{Declarations, Graph, Node, Op, Opcode, Output, Scalar, evaluate};

use crate::toolkit::worklist::Worklist;
use crate::{GraphPass, PassContext, PassError};

/// The pass `fold`: constants, the basic identities, and `Phi`s that merge one value.
#[derive(Clone, Copy, Debug)]
#[expect(clippy::exhaustive_structs, reason = "a clean-up that other passes call, which has no options")]
pub struct Fold;

impl GraphPass for Fold {
    fn name(&self) -> &str {
        "fold"
    }

    fn description(&self) -> &str {
        "Folds constants, basic identities and Phis that merge one value"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let before = graph.stamp();
        fold_with(graph, context, |_, _, _, _| Ok(()))?;
        Ok(graph.stamp() != before)
    }
}

/// Folds until nothing changes, and hands each node that does not fold to `further`.
pub(super) fn fold_with(
    graph: &mut Graph,
    context: &mut PassContext,
    mut further: impl FnMut(&mut Graph, &mut PassContext, &mut Worklist, Node) -> Result<(), PassError>,
) -> Result<(), PassError> {
    let cfg = context.analysis::<Cfg>(graph);
    let mut worklist = Worklist::of_some(graph, cfg.blocks().iter().copied(), may_fold);
    let mut with_exception_edges = Vec::new();
    while let Some(node) = worklist.next(graph) {
        if let Some(result) = division_result(graph, node)
            && context.permit("divisions")
        {
            if let Some(value) = graph.find_proj(node, Output::Value(0)) {
                let constant = graph.constant(result);
                worklist.replace_in_depth(graph, value, constant);
            }
            // Dropping an edge may leave a loop unreachable, where folding need not end. So that waits.
            match graph.find_proj(node, Output::Exception) {
                Some(_) => with_exception_edges.push(node),
                None => worklist.remove_memory_operation(graph, node),
            }
        } else if let Some(simpler) = simpler(context.declarations(), graph, node)
            && context.permit("nodes")
        {
            worklist.replace_in_depth(graph, node, simpler);
        } else {
            further(graph, context, &mut worklist, node)?;
        }
    }
    remove_with_exception_edges(graph, with_exception_edges);
    Ok(())
}

fn may_fold(opcode: Opcode) -> bool {
    match opcode {
        Opcode::Const => false,
        Opcode::Phi | Opcode::Div | Opcode::Mod => true,
        _ => opcode.is_floating(),
    }
}

fn remove_with_exception_edges(graph: &mut Graph, divisions: Vec<Node>) {
    if divisions.is_empty() {
        return;
    }
    for division in divisions {
        if graph.contains(division) {
            graph.remove_memory_operation(division);
        }
    }
    graph.remove_unreachable_blocks();
}

fn simpler(declarations: &Declarations, graph: &mut Graph, node: Node) -> Option<Node> {
    match *graph.op(node) {
        Op::Phi => graph.trivial_phi_value(node),
        Op::SymConst(symbol) => match declarations.layout_value(symbol) {
            Some(bytes) => Some(graph.constant(Scalar::from_bits(graph.mode(node), bytes))),
            None => graph.find_twin(node),
        },
        Op::Extract(index) => {
            let [compound] = graph.operands(node);
            let element = graph.extract(declarations.types(), compound, index);
            (element != node).then_some(element)
        }
        _ if graph.opcode(node).is_floating() => graph.refold(node),
        _ => None,
    }
}

fn division_result(graph: &Graph, node: Node) -> Option<Scalar> {
    let op @ (Op::Div(_) | Op::Mod(_)) = graph.op(node) else { return None };
    let [_, left, right] = graph.operands(node);
    evaluate(op, graph.mode(left), &[graph.as_const(left)?, graph.as_const(right)?])
}
