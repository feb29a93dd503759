//! Carrying out a [`Plan`].
//!
//! All the new values are built before any input changes, since the plan speaks of the graph as it was. Nothing removes
//! an old variable here. It is left as a cycle of a `Phi` and its step that nothing uses, which `dead-code` sweeps.

use firth_analysis::{Affine, CountedExit};
use firth_irgraph::{Graph, Mode, Node, Op, Output, Relation, Use};
use smallvec::SmallVec;

use super::profit::{Anchor, Plan};
use super::uses::{Family, Uses};
use crate::PassContext;
use crate::passes::loops::body::Body;
use crate::passes::loops::formulas::{self, advance, count_plus, last_value};
use crate::toolkit::operands::{SELECTOR_INPUT, used_value};

/// An input, and the value that it is to have.
struct Replacement {
    edge: Use,
    value: Node,
}

pub(super) fn carry_out(graph: &mut Graph, context: &mut PassContext, body: &Body, uses: &Uses, plan: &Plan) {
    let mut replacements = Vec::new();
    for &family in &plan.reduced {
        context.count("variables", 1);
        reduce(graph, body, &uses.families[family], &mut replacements);
    }
    for test in uses.exit_tests.iter().filter(|test| test.site.sources.intersects(plan.removed)) {
        context.count("tests", 1);
        replacements.push(count_down(graph, body, &body.exits()[test.exit]));
    }
    for site in uses.after_loop.iter().filter(|site| site.sources.intersects(plan.removed)) {
        let exit = body.only_exit().expect("without it the variable stays");
        let mode = graph.mode(used_value(graph, site.edge));
        let value = last_value(graph, &site.value, mode, &exit.count);
        replacements.push(Replacement { edge: site.edge, value });
    }

    let old_values: Vec<Node> =
        replacements.iter().map(|replacement| used_value(graph, replacement.edge)).collect();
    for Replacement { edge, value } in replacements {
        graph.set_input(edge.user, edge.position, value);
    }
    for value in old_values {
        graph.kill_if_unused(value);
    }
}

/// An induction variable that the pass has made.
struct NewVariable {
    phi: Node,
    /// The `Phi` plus its step.
    next: Node,
}

impl NewVariable {
    fn build(graph: &mut Graph, body: &Body, start: Node, step: Node) -> Self {
        let phi = graph.pinned(body.header(), Op::Phi, graph.mode(start), &[]);
        let next = advance(graph, phi, step);
        // Every edge into the header but one is a backedge.
        let mut inputs = SmallVec::<[Node; 2]>::from_elem(next, graph.inputs(body.header()).len());
        inputs[body.entry()] = start;
        graph.set_inputs(phi, &inputs);
        Self { phi, next }
    }
}

/// Makes a variable with the value of one of the family's sites, and gives each site that plus a constant.
fn reduce(graph: &mut Graph, body: &Body, family: &Family, replacements: &mut Vec<Replacement>) {
    let anchor = Anchor::of(graph, body, family).site;
    graph.set_current_location(graph.location(anchor.edge.user));
    let Affine { start, step, .. } = &anchor.value;
    let start_node = formulas::value(graph, start, family.mode);
    let step_node = formulas::integer(graph, step);
    let variable = NewVariable::build(graph, body, start_node, step_node);
    for site in &family.sites {
        let distance = site.value.start.offset_from(start).expect("that makes them a family");
        let distance = graph.int(graph.mode(step_node), distance);
        replacements.push(Replacement { edge: site.edge, value: advance(graph, variable.phi, distance) });
    }
}

/// Makes a counter that reaches zero when the exit is due, and the branch's new condition.
///
/// The test stays in the loop `count` times and then leaves, so it runs `count + 1` times, and the counter starts
/// there. If that sum wraps to zero, the counter goes all the way round, which is as many steps.
fn count_down(graph: &mut Graph, body: &Body, exit: &CountedExit) -> Replacement {
    let cond = graph.skip_proj(exit.stay);
    graph.set_current_location(graph.location(cond));
    let mode = counter_mode(body, exit);
    let start = count_plus(graph, &exit.count, 1, mode);
    let minus_one = graph.int(mode, -1);
    let zero = graph.int(mode, 0);
    let counter = NewVariable::build(graph, body, start, minus_one);
    let stays_if_true = *graph.op(exit.stay) == Op::Proj(Output::True);
    let relation = if stays_if_true { Relation::NE } else { Relation::EQ };
    let condition = graph.compare(relation, counter.next, zero);
    Replacement { edge: Use { user: cond, position: SELECTOR_INPUT }, value: condition }
}

/// The integer as wide as an address, which needs no extending, unless the count may not fit in that.
fn counter_mode(body: &Body, exit: &CountedExit) -> Mode {
    let own_bits = exit.count.distance.bits();
    let needed_bits = match exit.count.as_const() {
        Some(count) => count.max(1).ilog2() as u16 + 1,
        None => own_bits,
    };
    let address_bits = body.nest.declarations.data_layout().pointer_bits;
    Mode::Int(if needed_bits <= address_bits { address_bits } else { own_bits })
}
