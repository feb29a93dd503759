//! Ranges against the sets that they stand for: all those of 3 bits, and seeded ones at the edges of 64.

use firth_irgraph::{Op, evaluate};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const MODE: Mode = Mode::Int(3);

fn ranges() -> impl Iterator<Item = Range> {
    (0..64).map(|ends| Range::full(MODE).between(ends / 8, ends % 8))
}

fn pairs() -> impl Iterator<Item = (Range, Range)> {
    ranges().flat_map(|a| ranges().map(move |b| (a, b)))
}

fn values(range: Range) -> impl Iterator<Item = u64> + Clone {
    (0..=range.span).map(move |step| (range.first + step) % 8)
}

/// The range as a set with a bit for each value.
fn members(range: Range) -> u8 {
    values(range).map(|value| 1 << value).sum()
}

fn shortest(wanted: impl Iterator<Item = u64> + Clone) -> Option<u64> {
    wanted.clone().next()?;
    ranges().filter(|range| wanted.clone().all(|bits| range.has(bits))).map(|range| range.span).min()
}

fn integer_relations() -> Vec<Relation> {
    Relation::ALL.iter().copied().filter(|relation| relation.domain() != Domain::Float).collect()
}

fn holds(relation: Relation, mode: Mode, left: u64, right: u64) -> bool {
    let [left, right] = [left, right].map(|bits| Scalar::from_bits(mode, bits));
    evaluate(&Op::Cmp(relation), Mode::I1, &[&left, &right]) == Some(true.into())
}

#[test]
fn unions_and_intersections_are_the_shortest_covers() {
    for (a, b) in pairs() {
        let (either, both) = (values(a).chain(values(b)), values(a).filter(|&bits| b.has(bits)));
        assert!(either.clone().all(|bits| a.union(b).has(bits)));
        assert_eq!(Some(a.union(b).span), shortest(either));
        assert!(both.clone().all(|bits| a.intersection(b).unwrap().has(bits)));
        assert_eq!(a.intersection(b).map(|range| range.span), shortest(both));
    }
}

#[test]
fn complements_inclusions_and_exact_unions_are_those_of_sets() {
    for (a, b) in pairs() {
        let either = members(a) | members(b);
        let is_one_run = (either ^ either.rotate_left(1)).count_ones() <= 2;
        assert_eq!(a.exact_union(b).map(members), is_one_run.then_some(either));
        assert_eq!(a.includes(b), either == members(a));
        assert_eq!(a.complement().map_or(0, members), !members(a));
    }
}

#[test]
fn comparisons_are_exact() {
    for relation in integer_relations() {
        let holds = |x, y| holds(relation, MODE, x, y);
        for right in ranges() {
            for x in 0..8 {
                let is_related = right.related_by(relation).is_some_and(|range| range.has(x));
                assert_eq!(is_related, values(right).any(|y| holds(x, y)));
            }
            for left in ranges() {
                let always = |answer| values(left).all(|x| values(right).all(|y| holds(x, y) == answer));
                assert_eq!(left.compare(relation, right), [false, true].into_iter().find(|&a| always(a)));
            }
        }
    }
}

/// A number near 0, or near the sign bit of one of the widths, where a range wraps in one order or the other.
fn near_an_edge() -> impl Strategy<Value = u64> {
    let edges = prop::sample::select(vec![0u64, 1 << 31, 1 << 62, 1 << 63]);
    (edges, -2i64..=2).prop_map(|(edge, distance)| edge.wrapping_add_signed(distance))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn wide_ranges_have_the_values_that_satisfy_their_comparisons(
        width in prop::sample::select(vec![1u16, 32, 63, 64]),
        relations in prop::array::uniform2(prop::sample::select(integer_relations())),
        numbers in prop::array::uniform4(near_an_edge()),
    ) {
        let (mode, mask) = (Mode::Int(width), low_bits(width.into()));
        let [first_bound, second_bound, addend, x] = numbers.map(|bits| bits & mask);
        let in_first = holds(relations[0], mode, x, first_bound);
        let in_second = holds(relations[1], mode, x, second_bound);
        let first = Range::satisfying(relations[0], &Scalar::from_bits(mode, first_bound));
        let second = Range::satisfying(relations[1], &Scalar::from_bits(mode, second_bound));
        prop_assert_eq!(first.is_some_and(|range| range.has(x)), in_first);
        if let (Some(first), Some(second)) = (first, second) {
            prop_assert_eq!(first.complement().is_some_and(|range| range.has(x)), !in_first);
            prop_assert_eq!(first.plus(addend).has(x.wrapping_add(addend) & mask), in_first);
            prop_assert!(first.exact_union(second).is_none_or(|range| range.has(x) == (in_first || in_second)));
            prop_assert!(!(in_first && in_second) || first.intersection(second).is_some_and(|range| range.has(x)));
        }
    }
}
