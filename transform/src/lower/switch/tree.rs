//! The blocks and branches that find a switch's cluster, and the target within it.

use std::sync::Arc;

use firth_irgraph::{Mode, Node, Op, Output, Probability, Relation, Scalar, SwitchTable};
use rustc_hash::FxHashMap;

use super::clusters::{Cluster, Kind, case_count, is_dense, targets};
use crate::lower::emit::{Emitter, WORD, WORD_BITS};

/// So few clusters are tried one after another.
const MAX_CHAIN: usize = 3;
/// A table spends up to so many entries on beginning at 0, to save a subtraction.
const MAX_LEADING_HOLES: i64 = 4;

/// The least and the greatest value that the selector can have in some block.
type Bounds = (i64, i64);

pub(super) struct Tree<'e, 'g> {
    e: &'e mut Emitter<'g>,
    selector: Node,
    /// The weight of target 0, if the switch has weights at all.
    default_weight: Option<f64>,
    /// The edges made so far, each with its target.
    edges: Vec<(u32, Node)>,
}

impl<'e, 'g> Tree<'e, 'g> {
    pub(super) fn new(e: &'e mut Emitter<'g>, selector: Node, default_weight: Option<f64>) -> Self {
        Self { e, selector, default_weight, edges: Vec::new() }
    }

    /// Ends `block` with the search, and returns the edges that leave it, each with its target.
    pub(super) fn build(mut self, block: Node, clusters: &[Cluster]) -> Vec<(u32, Node)> {
        let mut total = 0.0;
        let sums = clusters.iter().map(|cluster| {
            total += cluster.weight();
            total
        });
        let before: Vec<f64> = [0.0].into_iter().chain(sums).collect();
        let mut pending =
            vec![(block, 0..clusters.len(), self.initial_bounds(), self.default_weight.unwrap_or(0.0))];
        while let Some((block, span, (least, greatest), stray)) = pending.pop() {
            if span.len() <= MAX_CHAIN {
                self.chain(block, &clusters[span], (least, greatest), stray);
                continue;
            }
            let (first, last) = (before[span.start], before[span.end]);
            let lighter =
                before[span.start + 1..span.end - 1].partition_point(|&sum| sum < first.midpoint(last));
            let pivot = span.start + 1 + lighter;
            let (bound, stray) = (clusters[pivot].low(), stray / 2.0);
            let is_below = self.e.test(Relation::SLT, self.selector, bound);
            let edges =
                self.branch(block, is_below, before[pivot] - first + stray, last - before[pivot] + stray);
            let [below, above] = edges.map(|edge| self.e.graph.new_block(&[edge]));
            pending.push((above, pivot..span.end, (bound, greatest), stray));
            pending.push((below, span.start..pivot, (least, bound - 1), stray));
        }
        self.edges
    }

    fn initial_bounds(&self) -> Bounds {
        let unused = 64 - self.e.bits(self.selector);
        (i64::MIN >> unused, i64::MAX >> unused)
    }

    /// Ends a block with a `Cond`, given the weights of its true and false edges, which it returns.
    fn branch(&mut self, block: Node, condition: Node, taken: f64, other: f64) -> [Node; 2] {
        let chance = self.default_weight.map(|_| Probability::new(taken / (taken + other)));
        let cond = self.e.graph.pinned(block, Op::Cond(chance), Mode::Tuple, &[condition]);
        [Output::True, Output::False].map(|edge| self.e.graph.new_proj(cond, edge, Mode::Control))
    }

    fn jump(&mut self, block: Node, target: u32) {
        self.edges.push((target, self.e.graph.pinned(block, Op::Jmp, Mode::Control, &[])));
    }

    /// Tries each cluster in turn. `stray` is the weight of the values that come here and are in none.
    fn chain(&mut self, mut block: Node, clusters: &[Cluster], bounds: Bounds, stray: f64) {
        match *clusters {
            [] => return self.jump(block, 0),
            [only] if only.kind == Kind::Range && (only.low(), only.high()) == bounds => {
                return self.jump(block, only.ranges[0].target);
            }
            _ => {}
        }
        let mut clusters = clusters.to_vec();
        clusters.sort_by(|a, b| b.weight().total_cmp(&a.weight()));
        let mut misses = Vec::new();
        for (position, &cluster) in clusters.iter().enumerate() {
            if position > 0 {
                block = self.e.graph.new_block(&misses);
                misses.clear();
            }
            let rest = stray + clusters[position + 1..].iter().map(|later| later.weight()).sum::<f64>();
            match cluster.kind {
                Kind::Range => {
                    let is_inside = self.contains(cluster.low(), cluster.high(), bounds);
                    let [hit, miss] = self.branch(block, is_inside, cluster.weight(), rest);
                    self.edges.push((cluster.ranges[0].target, hit));
                    misses.push(miss);
                }
                Kind::Masks => self.masks(block, cluster, rest, &mut misses),
                Kind::Table => self.table(block, cluster, rest, &mut misses),
            }
        }
        self.edges.extend(misses.into_iter().map(|miss| (0, miss)));
    }

    /// Whether the selector is between two values, inclusive.
    fn contains(&mut self, low: i64, high: i64, (least, greatest): Bounds) -> Node {
        if low == high {
            self.e.test(Relation::EQ, self.selector, low)
        } else if low == least {
            self.e.test(Relation::SLE, self.selector, high)
        } else if high == greatest {
            self.e.test(Relation::SGE, self.selector, low)
        } else {
            let index = self.index(low);
            self.e.test(Relation::ULE, index, high - low)
        }
    }

    fn index(&mut self, base: i64) -> Node {
        self.e.immediate(Op::Sub, self.selector, base)
    }

    /// Tests that the selector is between `base` and the cluster's end, and returns the block where it is.
    fn enter(&mut self, block: Node, cluster: Cluster, base: i64, rest: f64, misses: &mut Vec<Node>) -> Node {
        let index = self.index(base);
        let is_inside = self.e.test(Relation::ULE, index, cluster.high() - base);
        let [inside, outside] = self.branch(block, is_inside, cluster.weight() + rest / 2.0, rest / 2.0);
        misses.push(outside);
        self.e.graph.new_block(&[inside])
    }

    fn masks(&mut self, block: Node, cluster: Cluster, rest: f64, misses: &mut Vec<Node>) {
        let base = if cluster.low() >= 0 && cluster.high() < WORD_BITS.into() { 0 } else { cluster.low() };
        let mut block = self.enter(block, cluster, base, rest, misses);
        let (index, one) = (self.index(base), self.e.word(1));
        let index = self.e.convert(index, WORD);
        let bit = self.e.binary(Op::Shl, one, index);
        let (mut untested, mut previous_miss) = (cluster.weight(), None);
        for target in targets(cluster.ranges) {
            let own = cluster.ranges.iter().filter(|range| range.target == target);
            let values = own.clone().flat_map(|range| range.low..=range.high);
            let mask: i64 = values.map(|value| 1 << (value - base)).sum();
            let weight: f64 = own.map(|range| range.weight).sum();
            untested -= weight;
            block = previous_miss.map_or(block, |miss| self.e.graph.new_block(&[miss]));
            let masked = self.e.immediate(Op::And, bit, mask);
            let is_set = self.e.test(Relation::NE, masked, 0);
            let [hit, miss] = self.branch(block, is_set, weight, untested + rest / 2.0);
            self.edges.push((target, hit));
            previous_miss = Some(miss);
        }
        misses.extend(previous_miss);
    }

    fn table(&mut self, mut block: Node, cluster: Cluster, rest: f64, misses: &mut Vec<Node>) {
        let begins_at_zero = (0..=MAX_LEADING_HOLES).contains(&cluster.low())
            && is_dense(case_count(cluster.ranges), cluster.high().unsigned_abs());
        let base = if begins_at_zero { 0 } else { cluster.low() };
        if self.e.graph.mode(self.selector) != WORD {
            block = self.enter(block, cluster, base, rest, misses);
        }
        let targets = targets(cluster.ranges);
        let numbers: FxHashMap<u32, u32> = targets.iter().copied().zip(1..).collect();
        let (mut table, mut weights) = (SwitchTable::default(), vec![0.0; targets.len() + 1]);
        weights[0] = rest;
        for range in cluster.ranges {
            let number = numbers[&range.target];
            table
                .cases
                .extend((range.low..=range.high).map(|value| (Scalar::int(WORD, value - base), number)));
            weights[number as usize] += range.weight;
        }
        if self.default_weight.is_some() {
            table.weights = weights.iter().map(|weight| weight.round() as u32).collect();
        }
        let index = self.index(base);
        let index = self.e.convert(index, WORD);
        let graph = &mut *self.e.graph;
        let switch = graph.pinned(block, Op::Switch(Arc::new(table)), Mode::Tuple, &[index]);
        let mut edge = |number| graph.new_proj(switch, Output::Target(number), Mode::Control);
        misses.push(edge(0));
        self.edges.extend(targets.into_iter().zip((1..).map(edge)));
    }
}
