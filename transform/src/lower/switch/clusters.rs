//! Grouping the cases of a switch into ranges, bit tests and jump tables, in time linear in their number.

use super::SwitchLimits;
use crate::lower::word::Word;

/// Consecutive values that have one target.
#[derive(Clone, Copy)]
pub(super) struct Range {
    pub(super) low: i64,
    pub(super) high: i64,
    pub(super) target: u32,
    pub(super) weight: f64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// One range, which a comparison tests for.
    Range,
    /// Ranges within a word's width of one another, with a mask for each target: LLVM's bit tests.
    Masks,
    /// A jump table.
    Table,
}

/// Neighbouring ranges that are tested for together.
#[derive(Clone, Copy)]
pub(super) struct Cluster<'a> {
    pub(super) kind: Kind,
    pub(super) ranges: &'a [Range],
}

impl Cluster<'_> {
    pub(super) fn low(self) -> i64 {
        self.ranges[0].low
    }

    pub(super) fn high(self) -> i64 {
        self.ranges[self.ranges.len() - 1].high
    }

    pub(super) fn weight(self) -> f64 {
        self.ranges.iter().map(|range| range.weight).sum()
    }
}

/// Sorts the cases, and joins the neighbours that have one target.
pub(super) fn merge(cases: &mut Vec<Range>) {
    cases.sort_unstable_by_key(|case| case.low);
    cases.dedup_by(|next, range| {
        let joins = range.target == next.target && range.high + 1 == next.low;
        if joins {
            range.high = next.high;
            range.weight += next.weight;
        }
        joins
    });
}

/// The distance from the first value to the last.
fn extent(ranges: &[Range]) -> u64 {
    ranges[ranges.len() - 1].high.abs_diff(ranges[0].low)
}

pub(super) fn case_count(ranges: &[Range]) -> u64 {
    ranges.iter().map(|range| range.high.abs_diff(range.low) + 1).sum()
}

/// The distinct targets, in the order of their first values.
pub(super) fn targets(ranges: &[Range]) -> Vec<u32> {
    let mut seen = rustc_hash::FxHashSet::default();
    ranges.iter().map(|range| range.target).filter(|&target| seen.insert(target)).collect()
}

/// Neighbouring ranges that would fill enough of a table.
struct Run {
    /// Their positions.
    span: std::ops::Range<usize>,
    cases: u64,
}

impl SwitchLimits {
    /// Whether so many cases fill enough of a table whose last entry is at `extent`.
    pub(super) fn is_dense(self, cases: u64, extent: u64) -> bool {
        extent < cases * self.max_entries_per_case
    }

    /// Whether a mask for each target saves enough comparisons to pay for the range test and the shift.
    fn suits_masks(self, word: Word, ranges: &[Range]) -> bool {
        if ranges.len() < self.min_mask_cases || extent(ranges) >= word.bits.into() {
            return false;
        }
        let masks = targets(ranges).len();
        masks <= self.max_masks && ranges.len() >= self.min_mask_cases + masks - 1
    }

    /// Cuts the ranges into dense runs. Each range joins the runs before it for as long as they stay dense.
    fn dense_runs(self, ranges: &[Range]) -> Vec<Run> {
        let all_cases = case_count(ranges);
        if !ranges.is_empty() && self.is_dense(all_cases, extent(ranges)) {
            return vec![Run { span: 0..ranges.len(), cases: all_cases }];
        }
        let mut runs: Vec<Run> = Vec::new();
        for end in 1..=ranges.len() {
            let mut run = Run { span: end - 1..end, cases: case_count(&ranges[end - 1..end]) };
            while let Some(earlier) = runs.last()
                && self.is_dense(run.cases + earlier.cases, extent(&ranges[earlier.span.start..end]))
            {
                run.span.start = earlier.span.start;
                run.cases += earlier.cases;
                runs.pop();
            }
            runs.push(run);
        }
        runs
    }

    /// Groups sorted ranges into clusters: tables for the dense runs that are long enough, and tests for the rest.
    pub(super) fn clusters(self, word: Word, ranges: &[Range]) -> Vec<Cluster<'_>> {
        let mut clusters = Vec::new();
        let mut done = 0;
        for Run { span, .. } in self.dense_runs(ranges) {
            if span.len() >= self.min_table_cases && !self.suits_masks(word, &ranges[span.clone()]) {
                self.push_tests(word, &mut clusters, &ranges[done..span.start]);
                done = span.end;
                clusters.push(Cluster { kind: Kind::Table, ranges: &ranges[span] });
            }
        }
        self.push_tests(word, &mut clusters, &ranges[done..]);
        clusters
    }

    /// Adds the ranges that no table holds, under masks wherever those suit.
    fn push_tests<'a>(self, word: Word, clusters: &mut Vec<Cluster<'a>>, mut ranges: &'a [Range]) {
        while !ranges.is_empty() {
            let most = ranges.len().min(word.bits.into());
            let cluster = match (1..=most).rfind(|&count| self.suits_masks(word, &ranges[..count])) {
                Some(count) => Cluster { kind: Kind::Masks, ranges: &ranges[..count] },
                None => Cluster { kind: Kind::Range, ranges: &ranges[..1] },
            };
            clusters.push(cluster);
            ranges = &ranges[cluster.ranges.len()..];
        }
    }
}
