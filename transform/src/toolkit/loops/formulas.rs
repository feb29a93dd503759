//! Nodes for the symbolic results of the induction analysis. They are floating, so they need no preheader.

use firth_analysis::{Affine, Sum, Term, TripCount};
use firth_irgraph::{Graph, Mode, Node, Op, Sign};

/// The address that a sum displaces.
pub(crate) fn base_of(graph: &Graph, sum: &Sum) -> Option<Term> {
    let is_base =
        |term: &Term| term.factor == 1 && term.times.is_none() && graph.mode(term.value) == Mode::Ptr;
    sum.terms().iter().copied().find(is_base)
}

/// The sum of some terms, if there are any. Those that are added come first, so that the others need no negation.
fn add_terms(graph: &mut Graph, mode: Mode, terms: impl Iterator<Item = Term> + Clone) -> Option<Node> {
    let added = terms.clone().filter(|term| term.factor > 0);
    let subtracted = terms.filter(|term| term.factor < 0);
    let mut total = None;
    for term in added.chain(subtracted) {
        let part = magnitude(graph, mode, term);
        total = Some(match (total, term.factor > 0) {
            (None, true) => part,
            (None, false) => graph.unary(Op::Neg, part),
            (Some(total), true) => graph.add(total, part),
            (Some(total), false) => graph.sub(total, part),
        });
    }
    total
}

/// A term without the sign of its factor.
fn magnitude(graph: &mut Graph, mode: Mode, term: Term) -> Node {
    let mut value = term.value;
    if graph.mode(value) == Mode::Ptr {
        value = graph.floating(Op::PtrToInt, mode, &[value]);
    }
    if let Some(other) = term.times {
        value = graph.mul(value, other);
    }
    let factor = term.factor.wrapping_abs();
    let factor_node = graph.int(mode, factor);
    if factor == 1 { value } else { graph.mul(value, factor_node) }
}

/// An integer or an address moved by an integer.
pub(crate) fn advance(graph: &mut Graph, value: Node, amount: Node) -> Node {
    match graph.mode(value) {
        _ if graph.as_i64(amount) == Some(0) => value,
        Mode::Ptr => graph.offset(value, amount),
        _ => graph.add(value, amount),
    }
}

/// The sum as an integer of its own width.
pub(crate) fn integer(graph: &mut Graph, sum: &Sum) -> Node {
    let mode = Mode::Int(sum.bits());
    let constant = graph.int(mode, sum.constant());
    match add_terms(graph, mode, sum.terms().iter().copied()) {
        Some(terms) => advance(graph, terms, constant),
        None => constant,
    }
}

/// The sum as a value of this mode. An address is built as `Offset`s from its base, and so stays in that one's object.
pub(crate) fn value(graph: &mut Graph, sum: &Sum, mode: Mode) -> Node {
    if mode != Mode::Ptr {
        return integer(graph, sum);
    }
    let base = base_of(graph, sum).expect("an address has a base");
    let index_mode = Mode::Int(sum.bits());
    let mut address = base.value;
    if let Some(index) =
        add_terms(graph, index_mode, sum.terms().iter().copied().filter(|&term| term != base))
    {
        address = graph.offset(address, index);
    }
    let constant = graph.int(index_mode, sum.constant());
    advance(graph, address, constant)
}

/// The trip count plus a constant, in an integer mode.
pub(crate) fn count_plus(graph: &mut Graph, count: &TripCount, addend: i64, mode: Mode) -> Node {
    if let Some(count) = count.as_const() {
        return graph.int(mode, addend.wrapping_add_unsigned(count));
    }
    if let Some(sum) = as_sum(count).filter(|sum| Mode::Int(sum.bits()) == mode) {
        return integer(graph, &sum.plus_constant(addend));
    }
    let distance = integer(graph, &count.distance);
    let shift = graph.int(graph.mode(distance), count.shift.into());
    let zero = graph.int(graph.mode(distance), 0);
    let mut trips = graph.lshr(distance, shift);
    if let Some(proviso) = &count.proviso {
        let left = integer(graph, &proviso.left);
        let right = integer(graph, &proviso.right);
        let holds = graph.compare(proviso.relation, left, right);
        trips = graph.mux(holds, trips, zero);
    }
    let trips = graph.resize(trips, mode, Sign::Unsigned);
    let addend = graph.int(mode, addend);
    advance(graph, trips, addend)
}

/// The count, if it is nothing but its distance.
fn as_sum(count: &TripCount) -> Option<&Sum> {
    (count.shift == 0 && count.proviso.is_none()).then_some(&count.distance)
}

/// What an affine value is in the iteration that leaves by a counted exit: `start + count * step`.
pub(crate) fn last_value(graph: &mut Graph, affine: &Affine, mode: Mode, count: &TripCount) -> Node {
    // As one sum its terms can cancel, which makes `0 + (n - 1) * 1` plus 1 simply `n`.
    if let Some(travel) = travel(graph, &affine.step, count) {
        return value(graph, &affine.start.plus(&travel), mode);
    }
    let start = value(graph, &affine.start, mode);
    let step = integer(graph, &affine.step);
    let count = count_plus(graph, count, 0, Mode::Int(affine.step.bits()));
    let travel = graph.mul(count, step);
    advance(graph, start, travel)
}

/// `count * step`, if a sum can express it.
fn travel(graph: &Graph, step: &Sum, count: &TripCount) -> Option<Sum> {
    if let Some(count) = count.as_const() {
        return Some(step.scaled(count.cast_signed()));
    }
    let count = as_sum(count)?;
    // Addresses among the terms of a count could be mistaken for the base, or cancel it.
    let has_address = count.terms().iter().any(|term| graph.mode(term.value) == Mode::Ptr);
    if has_address || count.bits() != step.bits() {
        return None;
    }
    step.times(count)
}
