//! How likely each exit of a block is.
//!
//! What a `Cond` or `Switch` says is believed. Otherwise each exit gets a weight from static heuristics in the
//! manner of Ball and Larus (1993), and the weights are scaled to sum to 1. An oracle's answers come between
//! the two, or in place of both.

use firth_irgraph::{Declarations, Graph, Mode, Node, Op, Opcode, Output, Relation, Symbol, ops};

use crate::lists::Lists;
use crate::oracle::Panel;
use crate::{BlockId, Cfg, FrequencyOracle, Loops};

/// The weight of an exception edge, or of one that leads only to cold code. An ordinary edge has 1.
const COLD: f32 = 1.0 / 2048.0;
/// The weight of an edge that leaves its block's loop. Against one that stays, it makes the loop run 16 times.
const LOOP_EXIT: f32 = 1.0 / 15.0;
/// The weight of the outcome that a value equals a constant, or that two addresses are the same.
const COINCIDENCE: f32 = 0.6;
/// No edge is ruled out, whatever the program says, so that every frequency is positive.
const LEAST: f32 = 1.0 / 65536.0;

/// How likely each exit of each block is.
#[derive(Clone, Debug)]
pub(crate) struct Probabilities {
    /// For each block, in the order of [`Cfg::exits`].
    pub(crate) of_exits: Lists<f32>,
    /// The blocks in whose probabilities an oracle has a part.
    pub(crate) predicted: Vec<BlockId>,
}

pub(crate) fn estimate(
    declarations: &Declarations,
    graph: &Graph,
    cfg: &Cfg,
    loops: &Loops,
    oracles: &Panel<dyn FrequencyOracle>,
) -> Probabilities {
    let cold = cold_blocks(declarations, graph, cfg);
    let mut predicted = Vec::new();
    let mut of_exits = Lists::with_capacity(cfg.len());
    let mut weights = Vec::new();
    for block in cfg.ids() {
        if cfg.exits(block).len() == 1 {
            of_exits.push([1.0]);
            continue;
        }
        weights.clear();
        for (&exit, &target) in cfg.exits(block).iter().zip(cfg.successors(block)) {
            weights.push(if oracles.replaces() {
                1.0
            } else if let Some(weight) = stated_weight(graph, exit) {
                weight.max(LEAST)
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
        if !oracles.is_empty() && consult(declarations, graph, oracles, cfg.exits(block), &mut weights) {
            predicted.push(block);
        }
        let total: f32 = weights.iter().sum();
        of_exits.push(weights.iter().map(|weight| weight / total));
    }
    Probabilities { of_exits, predicted }
}

/// Gives the exits of a block the probabilities that oracles have for them. The others share what is left, by their
/// weights. Tells whether the oracles have had a part in the result.
fn consult(
    declarations: &Declarations,
    graph: &Graph,
    oracles: &Panel<dyn FrequencyOracle>,
    exits: &[Node],
    weights: &mut [f32],
) -> bool {
    let &[first, _, ..] = exits else { return false };
    if !oracles.replaces() && stated_weight(graph, first).is_some() {
        return false;
    }
    let mut answers = Vec::with_capacity(exits.len());
    let mut unclaimed = 1.0;
    let mut unanswered_weight = 0.0;
    for (&exit, &weight) in exits.iter().zip(weights.iter()) {
        let chances = oracles.ask(declarations, graph, |oracle, query| oracle.probability(query, exit));
        let answer = chances.flatten().next();
        match answer {
            Some(chance) => {
                assert!((0.0..=1.0).contains(&chance), "an oracle gives {exit:?} the probability {chance}");
                unclaimed -= chance;
            }
            None => unanswered_weight += weight,
        }
        answers.push(answer);
    }
    for (weight, answer) in weights.iter_mut().zip(&answers) {
        *weight = answer.unwrap_or(unclaimed * *weight / unanswered_weight).max(LEAST);
    }
    oracles.replaces() || answers.iter().any(Option::is_some)
}

/// The weight that an exit's terminator gives it.
pub(crate) fn stated_weight(graph: &Graph, exit: Node) -> Option<f32> {
    let ops::Proj { output, tuple: branch, .. } = graph.view(exit)?;
    match (graph.op(branch), output) {
        (Op::Cond(Some(chance)), Output::True) => Some(chance.fraction() as f32),
        (Op::Cond(Some(chance)), Output::False) => Some(chance.complement().fraction() as f32),
        (Op::Switch(table), Output::Target(target)) => Some(*table.weights.get(target as usize)? as f32),
        _ => None,
    }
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
    let mut cold = vec![false; cfg.len()];
    for address in graph.nodes_of([Opcode::SymConst]) {
        if let Op::SymConst(Symbol::Address(callee)) = *graph.op(address)
            && declarations.entity(callee).as_function().is_some_and(|function| function.cold)
        {
            let calls = graph.users(address).filter(|&user| graph.direct_callee(user) == Some(callee));
            for block in calls.filter_map(|call| cfg.id(graph.block_of(call))) {
                cold[block.index()] = true;
            }
        }
    }
    // The end block is skipped. It is not cold, and nor is the target of a backedge, which has not been looked at yet.
    for block in cfg.ids().rev().skip(1) {
        let mut exits = cfg.exits(block).iter().zip(cfg.successors(block));
        let leads_to_cold = exits.all(|(&exit, target)| {
            cold[target.index()]
                || matches!(graph.opcode(exit), Opcode::Unreachable | Opcode::Resume | Opcode::Raise)
        });
        cold[block.index()] |= leads_to_cold;
    }
    cold
}
