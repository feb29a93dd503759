//! The facts of a whole function.
//!
//! One walk of the dominator tree records what each edge implies, and puts that in force in the subtree that the edge
//! dominates. A sweep in reverse postorder then bounds each `Phi` by its inputs.

use std::sync::Arc;

use firth_irgraph::{Declarations, Graph, Node, NodeMap, Op, Output};
use rustc_hash::FxHashMap;

use super::implications::{BOUND_DEPTH, Fact, for_each_implied, ranges_of_targets};
use super::orders::{Outcomes, Pair};
use super::query::{Facts, range_of};
use super::scoped::Scoped;
use super::{AdvisedRanges, Range};
use crate::{Analyses, Analysis, BlockId, Cfg, Dominators};

/// How many operations are looked through for the input of a `Phi`. All `Phi`s are bounded, asked for or not, so this
/// is less than for a query.
const PHI_DEPTH: u32 = 2;

/// The [`Range`] of each integer and address at each block.
///
/// ```
/// use firth_analysis::{Analyses, Cfg, ValueRanges};
/// use firth_irgraph::{Builder, Mode, Program, Relation, Signature};
///
/// let mut program = Program::default();
/// let signature = Signature::new([program.types().int(32)], None);
/// let function = program.add_function("f", signature);
/// let mut b = Builder::new(&program, function);
/// let (x, ten, small, large) = (b.parameter(0), b.int(Mode::I32, 10), b.new_block(), b.new_block());
/// let (is_small, sum) = (b.compare(Relation::ULT, x, ten), b.add(x, ten));
/// b.branch(is_small, small, large);
/// for block in [small, large] {
///     b.switch_to(block);
///     b.ret(None);
/// }
/// let (graph, analyses) = (b.finish(), Analyses::default());
/// let small = analyses.get::<Cfg>(&program, &graph).id(small).unwrap();
/// let ranges = analyses.get::<ValueRanges>(&program, &graph);
/// assert_eq!(ranges.at(&graph, sum, small).unsigned_bounds(), (10, 19));
/// ```
#[derive(Clone, Debug)]
#[doc(alias = "LazyValueInfo")]
pub struct ValueRanges {
    cfg: Arc<Cfg>,
    dominators: Arc<Dominators>,
    /// What all the edges imply, one edge after another.
    implied: Vec<Fact>,
    /// Each edge's part of `implied`.
    implied_by: NodeMap<Span>,
    ranges: Scoped<Node, Range>,
    orders: Scoped<Pair, Outcomes>,
    phis: FxHashMap<Node, Range>,
    advised: AdvisedRanges,
}

#[derive(Clone, Copy, Debug, Default)]
struct Span {
    first: u32,
    end: u32,
}

impl Span {
    fn indices(self) -> std::ops::Range<usize> {
        self.first as usize..self.end as usize
    }
}

/// The facts in force in one block.
struct InBlock<'a> {
    all: &'a ValueRanges,
    /// The block's position in the preorder of the dominator tree.
    position: usize,
}

impl Facts for InBlock<'_> {
    fn recorded_range(&self, node: Node) -> Option<Range> {
        self.all.advised.refine(node, self.all.ranges.get(node, self.position))
    }

    fn recorded_outcomes(&self, pair: Pair) -> Option<Outcomes> {
        self.all.orders.get(pair, self.position)
    }

    fn phi_range(&self, phi: Node) -> Option<Range> {
        self.all.phis.get(&phi).copied()
    }
}

impl ValueRanges {
    /// The range of a node at a block where it has a value. A condition that is decided there has only one value.
    ///
    /// Unlike a fact about the node itself, this may change only the input of a user that is pinned there.
    pub fn at(&self, graph: &Graph, node: Node, block: BlockId) -> Range {
        range_of(graph, &self.in_block(block), node, self.advised.query_depth(graph, node))
    }

    /// The range of a node when a control edge is taken, as for the input of a `Phi`.
    pub fn on_edge(&self, graph: &Graph, node: Node, edge: Node) -> Range {
        let depth = self.advised.query_depth(graph, node);
        self.along(graph, node, edge, depth).unwrap_or(Range::full(graph.mode(node)))
    }

    fn in_block(&self, block: BlockId) -> InBlock<'_> {
        InBlock { all: self, position: self.dominators.preorder_index(block) }
    }

    /// The range of a node on an edge, or `None` if the edge is never taken.
    fn along(&self, graph: &Graph, node: Node, edge: Node, depth: u32) -> Option<Range> {
        let source = self.cfg.id(graph.block_of(edge))?;
        let mut range = range_of(graph, &self.in_block(source), node, depth);
        for fact in &self.implied[self.implied_by[edge].indices()] {
            if fact.node == node {
                range = range.intersection(fact.range)?;
            }
        }
        Some(range)
    }

    fn walk(&mut self, graph: &Graph, dominators: &Dominators) {
        for (position, &block) in dominators.preorder().iter().enumerate() {
            self.ranges.advance(position);
            self.orders.advance(position);
            if let Some(edge) = self.dominating_entry(graph, block) {
                self.assume(graph, edge, position..position + dominators.subtree(block).len());
            }
            self.record_exits(graph, block);
        }
    }

    /// The only edge into a block, apart from those that come back from blocks that it dominates.
    fn dominating_entry(&self, graph: &Graph, block: BlockId) -> Option<Node> {
        let mut entries = graph.inputs(self.cfg.node(block)).iter().copied().filter(|&edge| {
            let source = self.cfg.id(graph.block_of(edge));
            source.is_some_and(|source| !self.dominators.dominates(block, source))
        });
        let first = entries.next()?;
        entries.next().is_none().then_some(first)
    }

    /// Records what each edge out of the block implies.
    fn record_exits(&mut self, graph: &Graph, block: BlockId) {
        let Some(branch) = graph.terminator(self.cfg.node(block)) else { return };
        let (Op::Cond(_) | Op::Switch(_), &[selector]) = (graph.op(branch), graph.inputs(branch)) else {
            return;
        };
        if !Range::describes(graph.mode(selector)) {
            return;
        }
        let target_ranges = match graph.op(branch) {
            Op::Switch(table) => {
                ranges_of_targets(table, range_of(graph, &self.in_block(block), selector, BOUND_DEPTH))
            }
            _ => FxHashMap::default(),
        };
        let mut implied = std::mem::take(&mut self.implied);
        for (output, edge) in graph.projs(branch) {
            let fact = match output {
                Output::Target(target) => {
                    target_ranges.get(&target).map(|&range| Fact { node: selector, range })
                }
                _ => Some(Fact::truth(selector, output == Output::True)),
            };
            let first = implied.len() as u32;
            if let Some(fact) = fact
                && !self.advised.replaces()
            {
                for_each_implied(graph, &self.in_block(block), fact, &mut |fact| implied.push(fact));
            }
            implied.extend_from_slice(self.advised.on_edge(edge));
            self.implied_by[edge] = Span { first, end: implied.len() as u32 };
        }
        self.implied = implied;
    }

    /// Puts what an edge implies in force in the blocks that it dominates, which have these positions.
    fn assume(&mut self, graph: &Graph, edge: Node, scope: std::ops::Range<usize>) {
        for &fact in &self.implied[self.implied_by[edge].indices()] {
            let known = self.ranges.get(fact.node, scope.start);
            let range = known.map_or(fact.range, |known| known.meet(fact.range));
            self.ranges.set(fact.node, range, &scope);
            if let Some((pair, outcomes)) = Outcomes::implied_by(graph, fact) {
                let known = self.orders.get(pair, scope.start).unwrap_or(outcomes);
                self.orders.set(pair, known.intersection(outcomes), &scope);
            }
        }
    }

    /// The union of a `Phi`'s inputs, each on its edge. With a `header`, only the edges from before that count.
    fn union_of_inputs(&self, graph: &Graph, phi: Node, header: Option<BlockId>) -> Option<Range> {
        let mut union: Option<Range> = None;
        for (&input, &edge) in graph.inputs(phi).iter().zip(graph.inputs(graph.block_of(phi))) {
            if union.is_some_and(Range::is_full) {
                break;
            }
            let is_backedge = header.is_some() && self.cfg.id(graph.block_of(edge)) >= header;
            if !is_backedge && let Some(range) = self.along(graph, input, edge, PHI_DEPTH) {
                union = Some(union.map_or(range, |union| union.union(range)));
            }
        }
        union
    }

    fn bound_phi(&mut self, graph: &Graph, phi: Node, block: BlockId, is_header: bool) {
        let Some(union) = self.union_of_inputs(graph, phi, None) else { return };
        self.phis.insert(phi, union);
        if is_header && graph.mode(phi).is_int() {
            let range = self.bound_counter(graph, phi, block, union).unwrap_or(union);
            self.phis.insert(phi, range);
        }
    }

    /// A tighter range than `union` for the `Phi` of a loop's header. It leaves its last guess in `phis`.
    ///
    /// The loop's test bounds a counter on one side only: in `for (i = 0; i < n; i++)` it shows that `i + 1` does not
    /// wrap, but not that `i` is at least 0. So guess that the counter never passes its first value. By induction the
    /// guess is right if, assuming it, every input is within it.
    fn bound_counter(&mut self, graph: &Graph, phi: Node, header: BlockId, union: Range) -> Option<Range> {
        let initial = self.union_of_inputs(graph, phi, Some(header)).filter(|range| !range.is_full())?;
        let (least, greatest) = initial.signed_bounds();
        let counting_up = union.between(least.cast_unsigned(), union.sign_bit() - 1);
        let counting_down = union.between(0, greatest.cast_unsigned());
        for side in [counting_up, counting_down] {
            let Some(guess) = union.intersection(side).filter(|&guess| guess != union) else { continue };
            self.phis.insert(phi, guess);
            if let Some(range) = self.union_of_inputs(graph, phi, None)
                && guess.includes(range)
            {
                return Some(range);
            }
        }
        None
    }
}

impl Analysis for ValueRanges {
    fn compute(declarations: &Declarations, graph: &Graph, analyses: &Analyses) -> Self {
        let cfg = analyses.get::<Cfg>(declarations, graph);
        let dominators = analyses.get::<Dominators>(declarations, graph);
        let mut ranges = Self {
            cfg: cfg.clone(),
            dominators: dominators.clone(),
            implied: Vec::with_capacity(2 * cfg.len()),
            implied_by: NodeMap::new(graph),
            ranges: Scoped::with_capacity(cfg.len() / 2),
            orders: Scoped::with_capacity(0),
            phis: FxHashMap::default(),
            advised: AdvisedRanges::compute(declarations, graph, analyses),
        };
        ranges.walk(graph, &dominators);
        if ranges.advised.replaces() {
            return ranges;
        }
        for block in cfg.ids() {
            let is_header = cfg.predecessors(block).iter().any(|&source| source >= block);
            for phi in graph.phis(cfg.node(block)).filter(|&phi| Range::describes(graph.mode(phi))) {
                ranges.bound_phi(graph, phi, block, is_header);
            }
        }
        ranges
    }
}
