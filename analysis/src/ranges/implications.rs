//! What taking an edge tells of the values that its branch was computed from.

use firth_irgraph::{Graph, Mode, Node, Op, Relation, Sign, SwitchTable};
use rustc_hash::FxHashMap;

use super::Range;
use super::query::{Facts, range_of};
use super::transfer::{compares_ranges, extend};

/// How far back from a branch its operands are followed: through a conjunction, a comparison, a sum and an extension.
const MAX_DEPTH: u32 = 5;
/// How many operations are looked through for the range of what a value is compared with.
pub(super) const BOUND_DEPTH: u32 = 1;

/// That a node is in a range.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fact {
    pub(super) node: Node,
    pub(super) range: Range,
}

impl Fact {
    /// That a condition has this truth.
    pub(super) fn truth(condition: Node, truth: bool) -> Self {
        Self { node: condition, range: Range::full(Mode::I1).exactly(truth.into()) }
    }
}

/// Reports a fact about the selector of a branch, and all that follows from it. `before` holds at the branch.
pub(super) fn for_each_implied(
    graph: &Graph,
    before: &impl Facts,
    fact: Fact,
    report: &mut impl FnMut(Fact),
) {
    imply(graph, before, fact, MAX_DEPTH, report);
}

fn imply(graph: &Graph, before: &impl Facts, fact: Fact, depth: u32, report: &mut impl FnMut(Fact)) {
    if fact.range.is_full() || depth == 0 || graph.as_const(fact.node).is_some() {
        return;
    }
    report(fact);
    for consequence in consequences(graph, before, fact).into_iter().flatten() {
        imply(graph, before, consequence, depth - 1, report);
    }
}

/// The ranges that a node's operands must be in for it to be in this one.
#[inline]
fn consequences(graph: &Graph, before: &impl Facts, Fact { node, range }: Fact) -> [Option<Fact>; 2] {
    let fact = |node, range| Some(Fact { node, range });
    match (graph.op(node), graph.inputs(node)) {
        (&Op::Cmp(relation), &[left, right])
            if let Some(truth) = range.as_const()
                && compares_ranges(relation, graph.mode(left)) =>
        {
            let holding = if truth == 1 { relation } else { relation.inverse() };
            [bound(graph, before, left, holding, right), bound(graph, before, right, holding.swapped(), left)]
        }
        // Only all ones give all ones, and only zeros give zero.
        (Op::And, &[left, right]) if range.not().as_const() == Some(0) => {
            [fact(left, range), fact(right, range)]
        }
        (Op::Or, &[left, right]) if range.as_const() == Some(0) => [fact(left, range), fact(right, range)],
        (Op::Not, &[operand]) => [fact(operand, range.not()), None],
        (Op::Add, &[left, right]) if let Some(addend) = graph.as_i64(right) => {
            [fact(left, range.plus(addend.wrapping_neg().cast_unsigned())), None]
        }
        (Op::ZExt, &[operand]) => [before_extension(graph, node, operand, Sign::Unsigned, range), None],
        (Op::SExt, &[operand]) => [before_extension(graph, node, operand, Sign::Signed, range), None],
        // If one arm cannot give the result, the other was chosen.
        (Op::Mux, &[condition, if_true, if_false]) => {
            let is_ruled_out = |arm| graph.as_const(arm).is_some_and(|value| !range.contains(value));
            if is_ruled_out(if_false) {
                [Some(Fact::truth(condition, true)), fact(if_true, range)]
            } else if is_ruled_out(if_true) {
                [Some(Fact::truth(condition, false)), fact(if_false, range)]
            } else {
                [None, None]
            }
        }
        _ => [None, None],
    }
}

/// What follows for `subject` from its standing in a relation to `other`.
fn bound(graph: &Graph, before: &impl Facts, subject: Node, relation: Relation, other: Node) -> Option<Fact> {
    if graph.as_const(subject).is_some() {
        return None;
    }
    let range = range_of(graph, before, other, BOUND_DEPTH).related_by(relation)?;
    Some(Fact { node: subject, range })
}

/// What follows for the operand of an extension that is in a range.
fn before_extension(graph: &Graph, extension: Node, operand: Node, sign: Sign, range: Range) -> Option<Fact> {
    let narrow = graph.mode(operand);
    let possible = extend(Range::full(narrow), graph.mode(extension), sign);
    Some(Fact { node: operand, range: possible.intersection(range)?.truncate(narrow) })
}

/// The range of a `Switch`'s selector on the edge to each target, given its range before.
pub(super) fn ranges_of_targets(table: &SwitchTable, selector: Range) -> FxHashMap<u32, Range> {
    let mut cases: Vec<(u64, u32)> = explicit_cases(table).collect();
    cases.sort_unstable();
    // A range can lose values only at its ends, so the cases are taken off from below and then from above.
    let mut default = selector;
    for &(value, _) in cases.iter().chain(cases.iter().rev()) {
        default = default.intersection(default.all_but(value)).unwrap_or(default);
    }
    let mut ranges = FxHashMap::from_iter([(0, default)]);
    for (value, target) in cases {
        let case = selector.exactly(value);
        ranges.entry(target).and_modify(|range| *range = range.union(case)).or_insert(case);
    }
    ranges
}

/// The same for one target other than the default, which needs no sorting.
pub(super) fn range_of_target(table: &SwitchTable, selector: Mode, target: u32) -> Option<Range> {
    let own_cases = explicit_cases(table).filter(|&(_, other)| other == target);
    own_cases.map(|(value, _)| Range::full(selector).exactly(value)).reduce(Range::union)
}

/// The value and the target of each case that does not go where the default does.
fn explicit_cases(table: &SwitchTable) -> impl Iterator<Item = (u64, u32)> {
    let cases = table.cases.iter().filter(|&&(_, target)| target != 0);
    cases.filter_map(|(value, target)| Some((value.to_u64()?, *target)))
}
