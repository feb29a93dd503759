//! The pass `split-conditions`, which prepares a lowered graph for selection.

use firth_irgraph::{Graph, Mode, Node, Op, Opcode, Output};
use firth_transform::Pass;

/// The position of the condition among the inputs of a `Cond`.
const CONDITION_INPUT: usize = 0;

pub(crate) fn pass() -> Pass {
    Pass::from_fn("split-conditions", "Branches on each part of a combined condition", |graph, _| {
        Ok(split_conditions(graph))
    })
}

/// A branch on `a & b` or `a | b` takes fewer instructions as two branches than the truth values alone would.
fn split_conditions(graph: &mut Graph) -> bool {
    let mut pending: Vec<Node> =
        graph.nodes_of([Opcode::Cond]).filter(|&branch| has_combined_condition(graph, branch)).collect();
    let found_any = !pending.is_empty();
    while let Some(branch) = pending.pop() {
        let Some(halves) = split_condition(graph, branch) else { continue };
        pending.extend(halves.into_iter().filter(|&half| has_combined_condition(graph, half)));
    }
    found_any
}

/// Whether a branch is the only user of an `And` or `Or` with a comparison in it.
fn has_combined_condition(graph: &Graph, branch: Node) -> bool {
    let Op::Cond(_) = graph.op(branch) else { return false };
    let [condition] = graph.operands(branch);
    matches!(graph.op(condition), Op::And | Op::Or)
        && graph.only_user(condition).is_some()
        && graph.inputs(condition).iter().any(|&part| matches!(graph.op(part), Op::Cmp(_) | Op::And | Op::Or))
}

/// Makes a branch test only the first part of its condition, and a new block test the second. Returns both branches.
fn split_condition(graph: &mut Graph, branch: Node) -> Option<[Node; 2]> {
    let [condition] = graph.operands(branch);
    let [first, second] = graph.operands(condition);
    // One outcome of the first part decides the whole, and the other leaves it open.
    let (deciding, open) = if *graph.op(condition) == Op::And {
        (Output::False, Output::True)
    } else {
        (Output::True, Output::False)
    };
    let decided_entry = graph.destination(graph.find_proj(branch, deciding)?)?;
    let open_edge = graph.find_proj(branch, open)?;
    let open_entry = graph.destination(open_edge)?;

    graph.set_current_location(graph.location(branch));
    let middle = graph.new_block(&[open_edge]);
    let second_branch = graph.pinned(middle, graph.op(branch).clone(), Mode::Tuple, &[second]);
    let decided_later = graph.proj(second_branch, deciding, Mode::Control);
    let still_open = graph.proj(second_branch, open, Mode::Control);
    graph.set_input(open_entry.user, open_entry.position, still_open);
    graph.push_predecessor(decided_entry.user, decided_later, |graph, phi| {
        graph.input(phi, decided_entry.position)
    });
    graph.set_input(branch, CONDITION_INPUT, first);
    graph.kill_if_unused(condition);
    Some([branch, second_branch])
}
