//! A chain of tests of one integer for equality with constants, as a `Switch`.

use std::sync::Arc;

use firth_irgraph::{Graph, Mode, Node, Op, Output, Relation, Scalar, SwitchTable, ops};
use rustc_hash::FxHashSet;

use super::{next_branch, remove_branch};
use crate::PassContext;
use crate::toolkit::branches::{CondBranch, are_equivalent, entry, remove_edge};
use crate::toolkit::weights::switch_weight;

/// One test of a chain.
#[derive(Clone, Copy)]
struct Case {
    branch: CondBranch,
    subject: Node,
    constant: Node,
    if_equal: Node,
    otherwise: Node,
    /// The chance that the two are equal, if the branch says.
    chance: Option<f64>,
}

impl Case {
    fn of(graph: &Graph, branch: CondBranch) -> Option<Self> {
        let ops::Cmp { relation, left: subject, right: constant, .. } = graph.view(branch.condition)?;
        let is_case =
            relation.is_equality() && graph.mode(subject).is_int() && graph.as_const(constant).is_some();
        if !is_case {
            return None;
        }
        let when_equal = relation == Relation::EQ;
        Some(Self {
            branch,
            subject,
            constant,
            if_equal: branch.edge(when_equal),
            otherwise: branch.edge(!when_equal),
            chance: branch.chance(graph, when_equal),
        })
    }

    fn next(self, graph: &Graph) -> Option<Self> {
        let next = Self::of(graph, next_branch(graph, self.otherwise)?)?;
        // A table has weights for all of its cases, or makes them all up.
        (next.subject == self.subject && next.chance.is_some() == self.chance.is_some()).then_some(next)
    }

    fn value(self, graph: &Graph) -> &Scalar {
        graph.as_const(self.constant).expect("a case compares with a constant")
    }
}

/// Converts the chain that begins with the block's branch.
pub(super) fn convert(graph: &mut Graph, block: Node, context: &mut PassContext, min_cases: usize) {
    let Some(first) = CondBranch::ending(graph, block).and_then(|branch| Case::of(graph, branch)) else {
        return;
    };
    if first.next(graph).is_none() {
        return;
    }
    // A table has each value once, so the chain ends before one that is repeated.
    let mut seen = FxHashSet::default();
    let chain: Vec<Case> = std::iter::successors(Some(first), |case| case.next(graph))
        .take_while(|case| seen.insert(case.value(graph)))
        .collect();
    if chain.len() >= min_cases && context.permit("switches") {
        build_switch(graph, block, &chain);
        remove_chain(graph, block, &chain);
    }
}

/// Makes the `Switch`, and gives it the edges that leave the chain.
fn build_switch(graph: &mut Graph, block: Node, chain: &[Case]) {
    let (first, last) = (chain[0], chain[chain.len() - 1]);
    let switch = graph.pinned(block, Op::Switch(Arc::default()), Mode::Tuple, &[first.subject]);
    graph.set_location(switch, graph.location(first.branch.cond));

    let mut target = 0;
    let mut edge = graph.new_proj(switch, Output::Target(target), Mode::Control);
    graph.replace(last.otherwise, edge);
    let (case_weights, default_weight) = weights(chain);
    let mut table = SwitchTable::default();
    table.weights.push(default_weight);
    for (case, weight) in chain.iter().zip(case_weights) {
        if are_equivalent(graph, entry(graph, edge), entry(graph, case.if_equal)) {
            // It shares the target of the case before it.
            remove_edge(graph, case.if_equal);
        } else {
            target += 1;
            edge = graph.new_proj(switch, Output::Target(target), Mode::Control);
            graph.replace(case.if_equal, edge);
            table.weights.push(0);
        }
        let total = &mut table.weights[target as usize];
        *total = total.saturating_add(weight);
        table.cases.push((case.value(graph).clone(), target));
    }
    graph.set_op(switch, Op::Switch(Arc::new(table)), Mode::Tuple);
}

/// The weight of each case, and that of the default.
fn weights(chain: &[Case]) -> (Vec<u32>, u32) {
    let Some(chances) = chain.iter().map(|case| case.chance).collect::<Option<Vec<f64>>>() else {
        // Programmers test for the likelier values first, and the lowering goes by weight.
        let top_weight = chain.len() as u32;
        return ((1..=top_weight).rev().collect(), top_weight);
    };
    let mut case_weights = Vec::new();
    let mut reaches_test = 1.0;
    for chance in chances {
        case_weights.push(switch_weight(reaches_test * chance));
        reaches_test *= 1.0 - chance;
    }
    (case_weights, switch_weight(reaches_test))
}

fn remove_chain(graph: &mut Graph, block: Node, chain: &[Case]) {
    for (position, case) in chain.iter().enumerate().rev() {
        // The last one's edge has become the default.
        if position + 1 < chain.len() {
            graph.kill(case.otherwise);
        }
        remove_branch(graph, case.branch, block);
    }
}
