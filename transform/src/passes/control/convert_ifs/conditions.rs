//! Two branches on one integer that lead to the same place, as one branch on a [test](super::integer_tests) of a range
//! or under a mask.
//!
//! ```text
//! if (c < 'a') goto other;
//! if (c > 'z') goto other;        =>        if (c - 'a' >u 25) goto other;
//! ```
//!
//! The second condition reads only what the first does, so it is safe to evaluate on every path.

use firth_irgraph::{Graph, Mode, Node, Op, Probability};

use super::integer_tests::{IntegerTest, Outcome};
use super::{next_branch, remove_branch};
use crate::PassContext;
use crate::toolkit::branches::{CondBranch, are_equivalent, arrival, entry, remove_edge};
use crate::toolkit::operands::SELECTOR_INPUT;
use crate::toolkit::weights::probability;

/// A branch, and the truth with which it goes to the shared target.
#[derive(Clone, Copy)]
struct Exit {
    branch: CondBranch,
    truth: bool,
}

impl Exit {
    fn outcome(self) -> Outcome {
        Outcome { condition: self.branch.condition, truth: self.truth }
    }

    fn edge_to_target(self) -> Node {
        self.branch.edge(self.truth)
    }

    fn onward_edge(self) -> Node {
        self.branch.edge(!self.truth)
    }
}

/// Two branches in a row, and the test that holds when either goes to their shared target.
struct Pair {
    first: Exit,
    second: Exit,
    test: IntegerTest,
}

/// Merges the branch that follows the block's own into that, and tells whether it could.
pub(super) fn merge(graph: &mut Graph, block: Node, context: &mut PassContext) -> bool {
    let Some(Pair { first, second, test }) = find_pair(graph, block) else { return false };
    // The second's own way to the target must not be left without an entry.
    let is_only_entry = graph.inputs(entry(graph, second.edge_to_target()).user).len() == 1;
    if is_only_entry || !context.permit("merged tests") {
        return false;
    }

    graph.set_current_location(graph.location(first.branch.condition));
    let goes_to_target = test.build(graph);
    let condition = if first.truth { goes_to_target } else { graph.unary(Op::Not, goes_to_target) };
    graph.set_current_location(None);
    graph.set_input(first.branch.cond, SELECTOR_INPUT, condition);
    graph.set_op(first.branch.cond, Op::Cond(merged_probability(graph, first, second)), Mode::Tuple);

    remove_edge(graph, second.edge_to_target());
    graph.replace(second.onward_edge(), first.onward_edge());
    remove_branch(graph, second.branch, block);
    graph.kill_if_unused(first.branch.condition);
    graph.kill_if_unused(goes_to_target);
    true
}

/// The probability of the first branch once it has made the second's test too, if both say how likely they are.
fn merged_probability(graph: &Graph, first: Exit, second: Exit) -> Option<Probability> {
    let passes_first = first.branch.chance(graph, !first.truth)?;
    // A test that a profile never saw run has no weights, and needs none.
    let passes_second = if passes_first == 0.0 { 0.0 } else { second.branch.chance(graph, !second.truth)? };
    let goes_on = passes_first * passes_second;
    Some(probability(if first.truth { 1.0 - goes_on } else { goes_on }))
}

fn find_pair(graph: &Graph, block: Node) -> Option<Pair> {
    let branch = CondBranch::ending(graph, block)?;
    for first in [true, false].map(|truth| Exit { branch, truth }) {
        let Some(next) = next_branch(graph, first.onward_edge()) else { continue };
        for second in [true, false].map(|truth| Exit { branch: next, truth }) {
            if let Some(test) = IntegerTest::either(graph, first.outcome(), second.outcome())
                && are_equivalent(
                    graph,
                    arrival(graph, first.edge_to_target()),
                    arrival(graph, second.edge_to_target()),
                )
            {
                return Some(Pair { first, second, test });
            }
        }
    }
    None
}
