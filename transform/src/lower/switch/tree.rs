//! The blocks and branches that find a switch's cluster, and the target within it.

use std::sync::Arc;

use firth_irgraph::{Mode, Node, Op, Output, Probability, Relation, Scalar, SwitchTable};
use rustc_hash::FxHashMap;

use super::clusters::{Cluster, Kind, case_count, targets};
use super::{DEFAULT, SwitchLimits};
use crate::lower::emit::Emitter;

/// The least and the greatest value that the selector can have in some block.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Bounds {
    least: i64,
    greatest: i64,
}

/// An edge that leaves the search for one of the switch's targets.
pub(super) struct Exit {
    pub(super) target: u32,
    pub(super) edge: Node,
}

/// A block that has yet to search some of the clusters.
struct Subtree {
    block: Node,
    /// The positions of those clusters.
    span: std::ops::Range<usize>,
    bounds: Bounds,
    /// The weight of the values that come here and are in no cluster.
    default_weight: f64,
}

pub(super) struct Tree<'e, 'g> {
    e: &'e mut Emitter<'g>,
    selector: Node,
    /// The weight of the default target, if the switch has weights at all.
    default_weight: Option<f64>,
    limits: SwitchLimits,
    exits: Vec<Exit>,
}

impl<'e, 'g> Tree<'e, 'g> {
    pub(super) fn new(
        e: &'e mut Emitter<'g>,
        selector: Node,
        default_weight: Option<f64>,
        limits: SwitchLimits,
    ) -> Self {
        Self { e, selector, default_weight, limits, exits: Vec::new() }
    }

    /// Ends `block` with the search, and returns the edges that leave it.
    pub(super) fn build(mut self, block: Node, clusters: &[Cluster]) -> Vec<Exit> {
        // For each position, the weight of the clusters before it.
        let mut weight_before = vec![0.0];
        for (position, cluster) in clusters.iter().enumerate() {
            weight_before.push(weight_before[position] + cluster.weight());
        }
        let unused_bits = 64 - self.e.bits(self.selector);
        let bounds = Bounds { least: i64::MIN >> unused_bits, greatest: i64::MAX >> unused_bits };
        let default_weight = self.default_weight.unwrap_or(0.0);
        let mut pending = vec![Subtree { block, span: 0..clusters.len(), bounds, default_weight }];
        while let Some(tree) = pending.pop() {
            if tree.span.len() <= self.limits.max_chain {
                self.chain(tree.block, &clusters[tree.span], tree.bounds, tree.default_weight);
            } else {
                let [below, above] = self.bisect(tree, clusters, &weight_before);
                pending.extend([above, below]);
            }
        }
        self.exits
    }

    /// Ends a subtree's block with a comparison that sends about half of its weight either way.
    fn bisect(&mut self, tree: Subtree, clusters: &[Cluster], weight_before: &[f64]) -> [Subtree; 2] {
        let Subtree { block, span, bounds, default_weight } = tree;
        let first = weight_before[span.start];
        let last = weight_before[span.end];
        let candidates = &weight_before[span.start + 1..span.end - 1];
        let pivot = span.start + 1 + candidates.partition_point(|&sum| sum < first.midpoint(last));
        let bound = clusters[pivot].low();

        let default_weight = default_weight / 2.0;
        let weight_below = weight_before[pivot] - first + default_weight;
        let weight_above = last - weight_before[pivot] + default_weight;
        let is_below = self.e.test(Relation::SLT, self.selector, bound);
        let edges = self.branch(block, is_below, weight_below, weight_above);
        let [below, above] = edges.map(|edge| self.e.graph.new_block(&[edge]));
        [
            Subtree {
                block: below,
                span: span.start..pivot,
                bounds: Bounds { greatest: bound - 1, ..bounds },
                default_weight,
            },
            Subtree {
                block: above,
                span: pivot..span.end,
                bounds: Bounds { least: bound, ..bounds },
                default_weight,
            },
        ]
    }

    /// Ends a block with a `Cond`, given the weights of its true and false edges, which it returns.
    fn branch(&mut self, block: Node, condition: Node, taken: f64, other: f64) -> [Node; 2] {
        let chance = self.default_weight.map(|_| Probability::new(taken / (taken + other)));
        let cond = self.e.graph.pinned(block, Op::Cond(chance), Mode::Tuple, &[condition]);
        [Output::True, Output::False].map(|edge| self.e.graph.new_proj(cond, edge, Mode::Control))
    }

    fn jump(&mut self, block: Node, target: u32) {
        let edge = self.e.graph.pinned(block, Op::Jmp, Mode::Control, &[]);
        self.exits.push(Exit { target, edge });
    }

    /// Tries each cluster in turn, the likeliest first.
    fn chain(&mut self, mut block: Node, clusters: &[Cluster], bounds: Bounds, default_weight: f64) {
        match *clusters {
            [] => return self.jump(block, DEFAULT),
            [only]
                if only.kind == Kind::Range
                    && bounds == (Bounds { least: only.low(), greatest: only.high() }) =>
            {
                return self.jump(block, only.ranges[0].target);
            }
            _ => {}
        }
        let mut clusters = clusters.to_vec();
        clusters.sort_by(|a, b| b.weight().total_cmp(&a.weight()));
        // The edges on which the latest cluster has not matched. `rest` below is the weight of all that takes them.
        let mut misses = Vec::new();
        for (position, &cluster) in clusters.iter().enumerate() {
            if position > 0 {
                block = self.e.graph.new_block(&misses);
                misses.clear();
            }
            let rest =
                default_weight + clusters[position + 1..].iter().map(|later| later.weight()).sum::<f64>();
            match cluster.kind {
                Kind::Range => {
                    let is_inside = self.contains(cluster.low(), cluster.high(), bounds);
                    let [hit, miss] = self.branch(block, is_inside, cluster.weight(), rest);
                    self.exits.push(Exit { target: cluster.ranges[0].target, edge: hit });
                    misses.push(miss);
                }
                Kind::Masks => self.masks(block, cluster, rest, &mut misses),
                Kind::Table => self.table(block, cluster, rest, &mut misses),
            }
        }
        self.exits.extend(misses.into_iter().map(|edge| Exit { target: DEFAULT, edge }));
    }

    /// Whether the selector is between two values, inclusive.
    fn contains(&mut self, low: i64, high: i64, Bounds { least, greatest }: Bounds) -> Node {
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

    /// The distance of the selector above a value.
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

    /// Makes a word with one bit for the selector, and tests it against the mask of each target in turn.
    fn masks(&mut self, block: Node, cluster: Cluster, rest: f64, misses: &mut Vec<Node>) {
        let base =
            if cluster.low() >= 0 && cluster.high() < self.e.word.bits.into() { 0 } else { cluster.low() };
        let mut block = self.enter(block, cluster, base, rest, misses);
        let index = self.index(base);
        let one = self.e.word_constant(1);
        let index = self.e.convert_to_word(index);
        let bit = self.e.binary(Op::Shl, one, index);
        let mut untested = cluster.weight();
        let mut previous_miss = None;
        for target in targets(cluster.ranges) {
            let own = cluster.ranges.iter().filter(|range| range.target == target);
            let values = own.clone().flat_map(|range| range.low..=range.high);
            let mask = values.fold(0i64, |mask, value| mask | 1 << (value - base));
            let weight: f64 = own.map(|range| range.weight).sum();
            untested -= weight;
            if let Some(miss) = previous_miss {
                block = self.e.graph.new_block(&[miss]);
            }
            let masked = self.e.immediate(Op::And, bit, mask);
            let is_set = self.e.test(Relation::NE, masked, 0);
            let [hit, miss] = self.branch(block, is_set, weight, untested + rest / 2.0);
            self.exits.push(Exit { target, edge: hit });
            previous_miss = Some(miss);
        }
        misses.extend(previous_miss);
    }

    /// Ends a block with a dense `Switch`.
    fn table(&mut self, mut block: Node, cluster: Cluster, rest: f64, misses: &mut Vec<Node>) {
        let begins_at_zero = (0..=self.limits.max_leading_holes.into()).contains(&cluster.low())
            && self.limits.is_dense(case_count(cluster.ranges), cluster.high().unsigned_abs());
        let base = if begins_at_zero { 0 } else { cluster.low() };
        let word = self.e.word.mode();
        // The table checks the range of a word itself, but would not see the upper bits of a wider selector.
        if self.e.graph.mode(self.selector) != word {
            block = self.enter(block, cluster, base, rest, misses);
        }
        let targets = targets(cluster.ranges);
        let numbers: FxHashMap<u32, u32> = targets.iter().copied().zip(1..).collect();
        let mut table = SwitchTable::default();
        let mut weights = vec![0.0; targets.len() + 1];
        weights[0] = rest;
        for range in cluster.ranges {
            let number = numbers[&range.target];
            table
                .cases
                .extend((range.low..=range.high).map(|value| (Scalar::int(word, value - base), number)));
            weights[number as usize] += range.weight;
        }
        if self.default_weight.is_some() {
            table.weights = weights.iter().map(|weight| weight.round() as u32).collect();
        }
        let index = self.index(base);
        let index = self.e.convert_to_word(index);
        let graph = &mut *self.e.graph;
        let switch = graph.pinned(block, Op::Switch(Arc::new(table)), Mode::Tuple, &[index]);
        misses.push(graph.new_proj(switch, Output::Target(DEFAULT), Mode::Control));
        for (target, number) in targets.into_iter().zip(1..) {
            let edge = graph.new_proj(switch, Output::Target(number), Mode::Control);
            self.exits.push(Exit { target, edge });
        }
    }
}
