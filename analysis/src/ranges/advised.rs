//! The ranges that oracles give for one graph.

use firth_irgraph::{Declarations, Graph, Mode, Node, Op, Opcode};
use rustc_hash::FxHashMap;

use super::Range;
use super::implications::Fact;
use super::query::QUERY_DEPTH;
use crate::oracle::Panel;
use crate::{Analyses, Analysis};

/// All that the [range oracles](crate::RangeOracle) say of a graph.
///
/// [`ValueRanges`](crate::ValueRanges) and [`AllKnownBits`](crate::AllKnownBits) have it built in, and
/// [`EdgeFacts`](crate::EdgeFacts) takes it.
#[derive(Clone, Debug, Default)]
pub struct AdvisedRanges {
    everywhere: FxHashMap<Node, Range>,
    on_edges: FxHashMap<Node, Vec<Fact>>,
    replaces: bool,
}

impl AdvisedRanges {
    /// Whether Firth's own facts are to be left out.
    #[inline]
    pub(super) fn replaces(&self) -> bool {
        self.replaces
    }

    /// The range that the oracles give a node, wherever it has a value.
    #[inline]
    pub fn of(&self, node: Node) -> Option<Range> {
        self.everywhere.get(&node).copied()
    }

    /// What is known of a node, with its range from the oracles added.
    #[inline]
    pub(super) fn refine(&self, node: Node, known: Option<Range>) -> Option<Range> {
        let Some(advised) = self.of(node) else { return known };
        Some(known.map_or(advised, |known| known.meet(advised)))
    }

    /// What holds once an edge has been taken.
    #[inline]
    pub(super) fn on_edge(&self, edge: Node) -> &[Fact] {
        self.on_edges.get(&edge).map_or(&[], Vec::as_slice)
    }

    /// How many operations a query for the node looks through. In place of Firth's reasoning, the oracles' ranges are
    /// only compared.
    #[inline]
    pub(super) fn query_depth(&self, graph: &Graph, node: Node) -> u32 {
        match graph.op(node) {
            _ if !self.replaces => QUERY_DEPTH,
            Op::Cmp(_) => 1,
            _ => 0,
        }
    }
}

/// A range of another width would be read as other values, with no sign that anything is wrong.
fn checked(graph: &Graph, node: Node, range: Range) -> Fact {
    let mode = graph.mode(node);
    let fits = Range::describes(mode) && range.width() == Range::full(mode).width();
    assert!(fits, "an oracle gives a range of {} bits for {node:?}, whose mode is {mode:?}", range.width());
    Fact { node, range }
}

impl Analysis for AdvisedRanges {
    fn compute(declarations: &Declarations, graph: &Graph, analyses: &Analyses) -> Self {
        let oracles = Panel::new(&analyses.advice().ranges, declarations, graph, analyses);
        let mut this = Self { replaces: oracles.replaces(), ..Self::default() };
        if oracles.is_empty() {
            return this;
        }
        for node in graph.nodes() {
            if Range::describes(graph.mode(node)) {
                let ranges = oracles.ask(declarations, graph, |oracle, query| oracle.range(query, node));
                let ranges = ranges.flatten().map(|range| checked(graph, node, range).range);
                this.everywhere.extend(ranges.reduce(Range::meet).map(|range| (node, range)));
            } else if graph.mode(node) == Mode::Control
                && matches!(graph.opcode(graph.skip_proj(node)), Opcode::Cond | Opcode::Switch)
            {
                let facts =
                    oracles.ask(declarations, graph, |oracle, query| oracle.ranges_on_edge(query, node));
                let facts = facts.flatten().map(|(subject, range)| checked(graph, subject, range));
                this.on_edges.insert(node, facts.collect());
            }
        }
        this
    }
}
