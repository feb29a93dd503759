//! Carrying out a [`Plan`].
//!
//! All the new values are built before any input changes, since the plan speaks of the graph as it was. Nothing removes
//! an old variable here. It is left as a cycle of a `Phi` and its step that nothing uses, which `dead-code` sweeps.

use firth_analysis::Affine;
use firth_irgraph::{Graph, Node, Use};

use super::profit::{Anchor, Plan};
use super::uses::{Family, Uses};
use crate::PassContext;
use crate::loops::formulas::{self, advance, last_value};
use crate::loops::{Loop, add_variable, count_down, iterations};
use crate::toolkit::operands::{selector, used_value};

/// An input, and the value that it is to have.
struct Replacement {
    edge: Use,
    value: Node,
}

pub(super) fn carry_out(graph: &mut Graph, context: &mut PassContext, body: &Loop, uses: &Uses, plan: &Plan) {
    let mut replacements = Vec::new();
    for &family in &plan.reduced {
        context.count("variables", 1);
        reduce(graph, body, &uses.families[family], &mut replacements);
    }
    for site in uses.after_loop.iter().filter(|site| site.sources.intersects(plan.removed)) {
        let exit = body.only_exit().expect("without it the variable stays");
        let mode = graph.mode(used_value(graph, site.edge));
        let value = last_value(graph, &site.value, mode, &exit.count);
        replacements.push(Replacement { edge: site.edge, value });
    }

    let mut old_values: Vec<Node> =
        replacements.iter().map(|replacement| used_value(graph, replacement.edge)).collect();
    for Replacement { edge, value } in replacements {
        graph.set_input(edge.user, edge.position, value);
    }
    for test in uses.exit_tests.iter().filter(|test| test.site.sources.intersects(plan.removed)) {
        context.count("tests", 1);
        let exit = &body.exits()[test.exit];
        old_values.push(selector(graph, graph.skip_proj(exit.stay)));
        let count = iterations(graph, body, exit);
        count_down(graph, body, exit, count);
    }
    for value in old_values {
        graph.kill_if_unused(value);
    }
}

/// Makes a variable with the value of one of the family's sites, and gives each site that plus a constant.
fn reduce(graph: &mut Graph, body: &Loop, family: &Family, replacements: &mut Vec<Replacement>) {
    let anchor = Anchor::of(graph, body, family).site;
    graph.set_current_location(graph.location(anchor.edge.user));
    let Affine { start, step, .. } = &anchor.value;
    let start_node = formulas::value(graph, start, family.mode);
    let step_node = formulas::integer(graph, step);
    let variable = add_variable(graph, body, start_node, step_node);
    for site in &family.sites {
        let distance = site.value.start.offset_from(start).expect("that makes them a family");
        let distance = graph.int(graph.mode(step_node), distance);
        replacements.push(Replacement { edge: site.edge, value: advance(graph, variable, distance) });
    }
}
