//! Loop interchange on the dependence analysis, with its test and the whole command line:
//!
//! ```sh
//! cargo test --example interchange
//! cargo run --release --example interchange -- measure examples/columns.c --native \
//!     --variant 'interchange=O2,insert-after(rotate-loops,dead-code,interchange)'
//! ```
//!
//! No block moves. The two loops exchange their numbers of iterations, and each steps the other's variable.

use std::cmp::Ordering::{Greater, Less};

use firth::analysis::{CountedExit, Dependences};
use firth::prelude::*;
use firth::transform::loops::{
    Declined, Loop, MAX_BLOCKS, add_variable, count_down, for_each_loop, iterations,
};

/// A loop with one variable, and its only test at the bottom.
struct Counted<'a> {
    body: &'a Loop<'a>,
    exit: &'a CountedExit,
    variable: Node,
    start: Node,
    step: Node,
    iterations: Node,
}

impl<'a> Counted<'a> {
    fn of(graph: &mut Graph, body: &'a Loop<'a>) -> Result<Self, Declined> {
        let is_at_bottom = |exit: &&CountedExit| graph.inputs(body.header()).contains(&exit.stay);
        let exit = body.only_exit().filter(is_at_bottom).ok_or(Declined::UnknownTripCount)?;
        let [variable] = body.variables() else { return Err(Declined::UnfitNode) };
        let step = variable.value.step.as_const().ok_or(Declined::UnfitNode)?;
        let step = graph.int(Mode::Int(variable.value.step.bits()), step);
        let start = graph.input(variable.phi, body.entry());
        Ok(Self {
            body,
            exit,
            variable: variable.phi,
            start,
            step,
            iterations: iterations(graph, body, exit),
        })
    }
}

/// Whether the outer loop does nothing but count and run the inner one, whose only effects are on memory.
fn is_perfect_nest(graph: &Graph, outer: &Loop, inner: &Loop) -> bool {
    let branches = outer.members(graph).filter(|&node| matches!(graph.op(node), Op::Cond(_) | Op::Switch(_)));
    let variables =
        outer.members(graph).filter(|&node| *graph.op(node) == Op::Phi && graph.mode(node).is_data());
    branches.count() == 2
        && variables.count() == 2
        && outer.operations(graph).all(|node| inner.holds(graph, node) && !graph.has_exception_edge(node))
        && !outer.has_results(graph)
        // A value that is frozen for each row would be frozen for each element.
        && graph.nodes_of([Opcode::Freeze]).next().is_none()
}

fn interchange(graph: &mut Graph, context: &mut PassContext, outer: &Loop) -> Result<(), Declined> {
    let &[inner] = outer.children() else { return Err(Declined::UnfitNode) };
    let inner = &outer.nest().get(graph, inner)?;
    if !is_perfect_nest(graph, outer, inner) {
        return Err(Declined::UnfitNode);
    }

    // It pays if the outer loop is the one that moves to nearer addresses.
    let (dependences, declarations) = (context.analysis::<Dependences>(graph), context.declarations());
    let mut gain = 0;
    for access in inner.operations(graph) {
        let strides =
            dependences.strides(declarations, graph, outer.id(), access).ok_or(Declined::OpaqueMemory)?;
        gain += strides[1].abs() - strides[0].abs();
    }
    if gain <= 0 {
        return Err(Declined::Unprofitable);
    }

    // It is right unless a dependence goes forwards in the outer loop and backwards in the inner.
    for dependence in dependences.within(declarations, graph, outer.id()) {
        if dependence.distances.iter().map(|distance| distance.direction()).eq([Greater, Less]) {
            return Err(Declined::MayAlias);
        }
    }

    let [outer, inner] = [Counted::of(graph, outer)?, Counted::of(graph, inner)?];
    if !outer.body.is_invariant(graph, inner.start) || !outer.body.is_invariant(graph, inner.iterations) {
        return Err(Declined::NotInvariant);
    }
    if !context.permit("nests") {
        return Err(Declined::OutOfFuel);
    }
    for (this, other) in [(&outer, &inner), (&inner, &outer)] {
        count_down(graph, this.body, this.exit, other.iterations);
        let variable = add_variable(graph, this.body, other.start, other.step);
        graph.replace_uses(other.variable, variable);
    }
    Ok(())
}

fn pass() -> Pass {
    Pass::from_fn(
        "interchange",
        "Exchanges two loops so that the inner one walks along memory",
        |graph, context| Ok(for_each_loop(graph, context, MAX_BLOCKS, interchange)),
    )
}

fn main() -> std::process::ExitCode {
    let mut registry = Registry::default();
    registry.register(pass());
    firth::cli::main(registry)
}
