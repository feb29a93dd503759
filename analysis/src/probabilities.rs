//! How likely each exit of a block is.
//!
//! What a `Cond` or `Switch` says is believed. Otherwise each exit gets a weight from static heuristics in the
//! manner of Ball and Larus (1993), and the weights are scaled to sum to 1.

use firth_irgraph::{Declarations, Graph, Mode, Node, Op, Opcode, Output, Relation, ops};

use crate::lists::Lists;
use crate::{Cfg, Loops};

/// The weight of an exception edge, or of one that leads only to cold code. An ordinary edge has 1.
const COLD: f32 = 1.0 / 2048.0;
/// The weight of an edge that leaves its block's loop. Against one that stays, it makes the loop run 16 times.
const LOOP_EXIT: f32 = 1.0 / 15.0;
/// The weight of the outcome that a value equals a constant, or that two addresses are the same.
const COINCIDENCE: f32 = 0.6;
/// No edge is ruled out, whatever the program says, so that every frequency is positive.
const LEAST: f32 = 1.0 / 65536.0;

/// The probabilities of each block's exits, in the order of [`Cfg::exits`].
pub(crate) fn estimate(declarations: &Declarations, graph: &Graph, cfg: &Cfg, loops: &Loops) -> Lists<f32> {
    let cold = cold_blocks(declarations, graph, cfg);
    let mut probabilities = Lists::with_capacity(cfg.len());
    let mut weights = Vec::new();
    for block in cfg.ids() {
        weights.clear();
        for (&exit, &target) in cfg.exits(block).iter().zip(cfg.successors(block)) {
            weights.push(if let Some(weight) = stated_weight(graph, exit) {
                weight
            } else if cold[target.index()] || matches!(graph.op(exit), Op::Proj(Output::Exception)) {
                COLD
            } else if loops.innermost(block).is_some_and(|id| !loops.contains(id, target)) {
                LOOP_EXIT
            } else if is_coincidence(graph, exit) {
                COINCIDENCE
            } else {
                1.0
            });
        }
        let total: f32 = weights.iter().sum();
        probabilities.push(weights.iter().map(|weight| weight / total));
    }
    probabilities
}

/// The weight that an exit's terminator gives it.
fn stated_weight(graph: &Graph, exit: Node) -> Option<f32> {
    let ops::Proj { output, tuple: branch, .. } = graph.view(exit)?;
    let weight = match (graph.op(branch), output) {
        (Op::Cond(Some(chance)), Output::True) => chance.fraction() as f32,
        (Op::Cond(Some(chance)), Output::False) => chance.complement().fraction() as f32,
        (Op::Switch(table), Output::Target(target)) => *table.weights.get(target as usize)? as f32,
        _ => return None,
    };
    Some(weight.max(LEAST))
}

/// Whether the exit is taken when a value equals a constant, or when two addresses are the same.
fn is_coincidence(graph: &Graph, exit: Node) -> bool {
    let Op::Proj(output @ (Output::True | Output::False)) = *graph.op(exit) else { return false };
    let [condition] = graph.operands(graph.skip_proj(exit));
    let Some(ops::Cmp { relation, left, right, .. }) = graph.view(condition) else { return false };
    let when_equal = if output == Output::True { Relation::EQ } else { Relation::NE };
    let has_constant = graph.as_const(left).is_some() || graph.as_const(right).is_some();
    relation == when_equal && (has_constant || graph.mode(left) == Mode::Ptr)
}

/// For each block, whether every path from it calls a cold function or ends other than by `Return`.
fn cold_blocks(declarations: &Declarations, graph: &Graph, cfg: &Cfg) -> Vec<bool> {
    let is_cold = |callee| declarations.entity(callee).as_function().is_some_and(|function| function.cold);
    let calls_cold = |node| graph.direct_callee(node).is_some_and(is_cold);
    let mut cold = vec![false; cfg.len()];
    // The end block is skipped. It is not cold, and nor is the target of a backedge, which has not been looked at yet.
    for block in cfg.ids().rev().skip(1) {
        let mut exits = cfg.exits(block).iter().zip(cfg.successors(block));
        let leads_to_cold = exits.all(|(&exit, target)| {
            cold[target.index()]
                || matches!(graph.opcode(exit), Opcode::Unreachable | Opcode::Resume | Opcode::Raise)
        });
        cold[block.index()] = leads_to_cold || graph.body(cfg.node(block)).any(calls_cold);
    }
    cold
}
