//! New induction variables, and tests that count iterations.

use firth_analysis::CountedExit;
use firth_irgraph::{Graph, Mode, Node, Op, Output, Relation};
use smallvec::SmallVec;

use super::Loop;
use super::formulas::{advance, count_plus};
use crate::toolkit::operands::SELECTOR_INPUT;

/// Gives the header a `Phi` that begins at `start`, an integer or an address, and grows by the integer `step` in each
/// iteration. Both must exist before the loop.
pub fn add_variable(graph: &mut Graph, body: &Loop, start: Node, step: Node) -> Node {
    let phi = graph.pinned(body.header(), Op::Phi, graph.mode(start), &[]);
    let next = advance(graph, phi, step);
    // Every edge into the header but one is a backedge.
    let mut inputs = SmallVec::<[Node; 2]>::from_elem(next, graph.inputs(body.header()).len());
    inputs[body.entry()] = start;
    graph.set_inputs(phi, &inputs);
    phi
}

/// How often the test of a counted exit runs, which is one more than its trip count. If the sum wraps, it is zero.
///
/// The value is as wide as an address, which needs no extending, unless the count may not fit in that.
pub fn iterations(graph: &mut Graph, body: &Loop, exit: &CountedExit) -> Node {
    count_plus(graph, &exit.count, 1, counter_mode(body, exit))
}

pub(super) fn counter_mode(body: &Loop, exit: &CountedExit) -> Mode {
    let own_bits = exit.count.distance.bits();
    let needed_bits = match exit.count.as_const() {
        Some(count) => count.max(1).ilog2() as u16 + 1,
        None => own_bits,
    };
    let address_bits = body.nest.declarations.data_layout().pointer_bits;
    Mode::Int(if needed_bits <= address_bits { address_bits } else { own_bits })
}

/// Makes an exit's test leave on its run number `iterations`, by a new counter that falls to zero, and returns that
/// `Phi`. A counter that starts at zero goes all the way round.
///
/// With the exit's own [`iterations`] the loop does what it did. The old condition is left to `dead-code`.
pub fn count_down(graph: &mut Graph, body: &Loop, exit: &CountedExit, iterations: Node) -> Node {
    let cond = graph.skip_proj(exit.stay);
    graph.set_current_location(graph.location(cond));
    let minus_one = graph.int(graph.mode(iterations), -1);
    let zero = graph.int(graph.mode(iterations), 0);
    let counter = add_variable(graph, body, iterations, minus_one);
    let next = graph.add(counter, minus_one);
    let stays_if_true = *graph.op(exit.stay) == Op::Proj(Output::True);
    let relation = if stays_if_true { Relation::NE } else { Relation::EQ };
    let condition = graph.compare(relation, next, zero);
    graph.set_input(cond, SELECTOR_INPUT, condition);
    counter
}
