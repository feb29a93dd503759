//! Peeling and unrolling: copies of the iteration before the loop, or on its backedge.
//!
//! A trip count is how often the loop goes back to its header, which is one less than the number of its iterations. The
//! loop may have other exits besides the counted one, and every copy keeps those.

use firth_analysis::CountedExit;
use firth_irgraph::{Graph, Mode, Node, Op, Output, Probability, Relation};

use super::copies::{Iterations, remove_trivial_phis};
use super::counters::counter_mode;
use super::declined::permit;
use super::{Declined, Loop, count_down, decide, iterations};
use crate::PassContext;

/// No mechanism makes more copies, whatever it is asked.
const MAX_COPIES: u64 = 1 << 12;

/// Copies the first so many iterations to before the loop. Each copy keeps its tests.
pub fn peel(graph: &mut Graph, context: &mut PassContext, body: &Loop, count: u32) -> Result<(), Declined> {
    check(graph, body, count.into())?;
    permit(context, "peeled loops")?;
    let copies = Iterations::new(graph, body, count as usize);
    copies.insert_on(graph, 0..count as usize, body.entry());
    copies.finish(graph);
    remove_trivial_phis(graph, body.header());
    Ok(())
}

/// Replaces a loop with a constant trip count by its iterations. The original blocks are the last of them.
pub fn unroll_completely(graph: &mut Graph, context: &mut PassContext, body: &Loop) -> Result<(), Declined> {
    let (exit, trips) = body.constant_exit().ok_or(Declined::UnknownTripCount)?;
    if trips > 0 {
        check(graph, body, trips)?;
    }
    permit(context, "completely unrolled loops")?;
    let copies = Iterations::new(graph, body, trips as usize);
    copies.insert_on(graph, 0..trips as usize, body.entry());
    copies.remove_tests(graph, 0..trips as usize, exit);
    copies.finish(graph);
    decide(graph, exit.leave);
    Ok(())
}

/// Puts `factor` iterations into one, of which only the last keeps the counted test.
///
/// The iterations that are left over run first. If their number is constant they are peeled. Otherwise the factor must be
/// a power of two, and they run in a remainder loop:
///
/// ```text
///                                      left = n;
/// do body(); while (++i != n);    =>   while (left % 4 != 0) { body(); if (--left == 0) goto done; }
///                                      do { body(); body(); body(); body(); } while ((left -= 4) != 0);
/// ```
pub fn unroll(
    graph: &mut Graph,
    context: &mut PassContext,
    body: &Loop,
    factor: u32,
) -> Result<(), Declined> {
    let constant = body.constant_exit();
    let exit = constant.map(|(exit, _)| exit).or(body.exits().first()).ok_or(Declined::UnknownTripCount)?;
    let counter_bits = counter_mode(body, exit).bits().expect("a counter is an integer");
    let is_fit = match constant {
        Some((_, trips)) => u64::from(factor) <= trips.saturating_add(1),
        None => factor.is_power_of_two() && factor.ilog2() < counter_bits.into(),
    };
    if factor < 2 || !is_fit {
        return Err(Declined::UnfitFactor);
    }
    let backedge = check(graph, body, factor.into())?;
    permit(context, "partly unrolled loops")?;

    // The copies for the backedge come first, and then those for what is left over.
    let inner = factor as usize - 1;
    let copies = match constant {
        Some((_, trips)) => {
            let left_over = (trips % u64::from(factor) + 1) as usize % factor as usize;
            let copies = Iterations::new(graph, body, inner + left_over);
            copies.insert_on(graph, 0..inner, backedge);
            copies.insert_on(graph, inner..inner + left_over, body.entry());
            copies.remove_tests(graph, inner..inner + left_over, exit);
            copies
        }
        None => {
            let count = iterations(graph, body, exit);
            let counter = count_down(graph, body, exit, count);
            let copies = Iterations::new(graph, body, inner + 1);
            copies.insert_on(graph, 0..inner, backedge);
            add_remainder(graph, body, &copies, counter, factor);
            copies
        }
    };
    copies.remove_tests(graph, 0..inner - 1, exit);
    copies.finish(graph);
    raise_chance_of_leaving(graph, copies.image(inner - 1, exit.leave), factor);
    decide(graph, exit.stay);
    Ok(())
}

/// The position of the backedge, if the loop may get so many copies.
fn check(graph: &Graph, body: &Loop, copies: u64) -> Result<usize, Declined> {
    if copies > MAX_COPIES {
        return Err(Declined::TooLarge);
    }
    let backedge = body.backedge(graph).ok_or(Declined::SeveralBackedges)?;
    body.check_copying(graph)?;
    Ok(backedge)
}

/// Lets the last copy run before the loop, until the counter is a multiple of the factor.
fn add_remainder(graph: &mut Graph, body: &Loop, copies: &Iterations, counter: Node, factor: u32) {
    let remainder = factor as usize - 1;
    let [next] = graph.operands(copies.image(remainder, counter));
    let enters_loop = is_multiple(graph, graph.input(counter, body.entry()), factor);
    let guard = copies.enter_unless(graph, remainder, body.entry(), enters_loop);
    graph.set_op(guard, Op::Cond(Some(Probability::new(1.0 / f64::from(factor)))), Mode::Tuple);
    if factor == 2 {
        // One iteration is all that can be left over.
        copies.lead_to_original(graph, remainder);
    } else {
        let is_done = is_multiple(graph, next, factor);
        let test = copies.lead_to_original_if(graph, remainder, is_done);
        // On average, half as many iterations as the factor are left over.
        graph.set_op(test, Op::Cond(Some(Probability::new(2.0 / f64::from(factor)))), Mode::Tuple);
    }
}

fn is_multiple(graph: &mut Graph, value: Node, power_of_two: u32) -> Node {
    let mask = graph.int(graph.mode(value), i64::from(power_of_two) - 1);
    let zero = graph.int(graph.mode(value), 0);
    let low_bits = graph.and(value, mask);
    graph.compare(Relation::EQ, low_bits, zero)
}

/// A test that stands for several leaves that much more often. This keeps a profile's frequencies true.
fn raise_chance_of_leaving(graph: &mut Graph, leave: Node, factor: u32) {
    let cond = graph.skip_proj(leave);
    let Op::Cond(Some(of_true)) = *graph.op(cond) else { return };
    let leaves_if_true = *graph.op(leave) == Op::Proj(Output::True);
    let of_leaving = if leaves_if_true { of_true } else { of_true.complement() };
    // A loop that ran too few iterations for the factor must not seem never to have gone round.
    let ceiling = of_leaving.fraction().max(0.5);
    let raised = Probability::new((of_leaving.fraction() * f64::from(factor)).min(ceiling));
    graph.set_op(
        cond,
        Op::Cond(Some(if leaves_if_true { raised } else { raised.complement() })),
        Mode::Tuple,
    );
}

impl Iterations {
    /// Makes these copies go on without their counted test.
    fn remove_tests(&self, graph: &mut Graph, copies: std::ops::Range<usize>, exit: &CountedExit) {
        for copy in copies {
            graph.make_unconditional(self.image(copy, exit.stay));
        }
    }
}
