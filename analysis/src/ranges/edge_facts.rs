//! The facts on one edge into a join, gathered on demand from the nearest branches before it.

use firth_irgraph::{Declarations, Graph, Node, Op, Opcode, Output, Relation, Use};
use smallvec::SmallVec;

use super::implications::{Fact, for_each_implied, range_of_target};
use super::orders::{Outcomes, Pair};
use super::query::{Facts, QUERY_DEPTH, range_of};
use super::{AdvisedRanges, NonNull, Range};
use crate::{BlockId, Cfg, Dominators};

/// How many dominators of an edge are asked for the branch that led to them. Farther ones seldom matter.
const MAX_DOMINATORS: usize = 8;
/// The most cases of a `Switch` that are searched for the values behind one of its edges.
const MAX_CASES: usize = 32;

/// What is known when a block is entered through one of its edges, as jump threading needs it.
///
/// The block's `Phi`s stand for their inputs on that edge. Unlike [`ValueRanges`](crate::ValueRanges) this takes a
/// bounded time to make, as it looks only at the nearest dominating branches.
///
/// ```
/// use firth_analysis::{Cfg, Dominators, EdgeFacts};
/// use firth_irgraph::{Opcode, Program, Use};
///
/// let program = Program::from_text(
///     "example.fir",
///     "firth 1
///      function @f: fn(i32) -> i1 {
///      block %entry
///        (memory %memory, value 0 %x: i32) = Start
///        %small = Cmp(ult) %x, i32 10
///        (true %yes, false %no) = Cond %small
///      block %join <- %yes, %no
///        %y: i32 = Phi %x, i32 99
///        %fits = Cmp(ult) %y, i32 20
///        Return %memory, %fits
///      }",
/// )?;
/// let graph = program.graph(program.find("f").unwrap()).unwrap();
/// let cfg = Cfg::new(graph);
/// let dominators = Dominators::new(&cfg);
/// let exit = graph.nodes_of([Opcode::Return]).next().unwrap();
/// let [_memory, fits] = graph.operands(exit);
/// let answers = [0, 1].map(|position| {
///     let entry = Use { user: graph.block_of(exit), position };
///     EdgeFacts::new(&program, graph, &cfg, &dominators, entry).unwrap().range(fits).as_const()
/// });
/// assert_eq!(answers, [Some(1), Some(0)]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct EdgeFacts<'a> {
    graph: &'a Graph,
    non_null: NonNull<'a>,
    entry: Use,
    /// The block that the edge leaves.
    source: BlockId,
    /// From the farthest branch to the nearest.
    facts: SmallVec<[Fact; 24]>,
    /// The edges that the facts come from, the nearest first.
    edges: SmallVec<[Node; MAX_DOMINATORS + 1]>,
    advised: Option<&'a AdvisedRanges>,
}

impl<'a> EdgeFacts<'a> {
    /// The facts for an input of a block. There are none for a backedge, where a `Phi` has both an old and a new value,
    /// nor for an edge from an unreachable block.
    pub fn new(
        declarations: &'a Declarations,
        graph: &'a Graph,
        cfg: &'a Cfg,
        dominators: &'a Dominators,
        entry: Use,
    ) -> Option<Self> {
        let edge = graph.input(entry.user, entry.position);
        let source = cfg.id(graph.block_of(edge))?;
        if source >= cfg.id(entry.user)? {
            return None;
        }
        let mut edges = SmallVec::<[Node; MAX_DOMINATORS + 1]>::from_elem(edge, 1);
        for block in
            std::iter::successors(Some(source), |&block| dominators.immediate(block)).take(MAX_DOMINATORS)
        {
            if let &[only_entry] = graph.inputs(cfg.node(block)) {
                edges.push(only_entry);
            }
        }
        let non_null = NonNull::new(declarations, graph, cfg, dominators);
        let mut this = Self { graph, non_null, entry, source, facts: SmallVec::new(), edges, advised: None };
        for position in (0..this.edges.len()).rev() {
            this.assume(this.edges[position]);
        }
        Some(this)
    }

    /// The same facts, with those of the oracles.
    #[must_use]
    pub fn with_advice(mut self, advised: &'a AdvisedRanges) -> Self {
        if advised.replaces() {
            self.facts.clear();
        }
        for &edge in &self.edges {
            self.facts.extend_from_slice(advised.on_edge(edge));
        }
        Self { advised: Some(advised), ..self }
    }

    /// The range that a node has in the block after the edge.
    pub fn range(&self, node: Node) -> Range {
        let depth = self.advised.map_or(QUERY_DEPTH, |advised| advised.query_depth(self.graph, node));
        range_of(self.graph, self, node, depth)
    }

    fn assume(&mut self, edge: Node) {
        let Some(fact) = selector_on_edge(self.graph, edge) else { return };
        let mut implied = SmallVec::<[Fact; 8]>::new();
        for_each_implied(self.graph, self, fact, &mut |fact| implied.push(fact));
        self.facts.extend_from_slice(&implied);
    }
}

/// What the selector of a branch must have been for it to take this edge.
fn selector_on_edge(graph: &Graph, edge: Node) -> Option<Fact> {
    let branch = graph.skip_proj(edge);
    match (graph.op(edge), graph.op(branch), graph.inputs(branch)) {
        (&Op::Proj(output), Op::Cond(_), &[condition]) => {
            Some(Fact::truth(condition, output == Output::True))
        }
        (&Op::Proj(Output::Target(target)), Op::Switch(table), &[selector])
            if table.cases.len() <= MAX_CASES && Range::describes(graph.mode(selector)) =>
        {
            Some(Fact { node: selector, range: range_of_target(table, graph.mode(selector), target)? })
        }
        _ => None,
    }
}

impl Facts for EdgeFacts<'_> {
    fn recorded_range(&self, node: Node) -> Option<Range> {
        let ranges = self.facts.iter().filter(|fact| fact.node == node).map(|fact| fact.range);
        let known = ranges.reduce(Range::meet);
        self.advised.map_or(known, |advised| advised.refine(node, known))
    }

    fn recorded_outcomes(&self, pair: Pair) -> Option<Outcomes> {
        let all = self.facts.iter().filter_map(|&fact| Outcomes::implied_by(self.graph, fact));
        all.filter(|&(other, _)| other == pair).map(|(_, outcomes)| outcomes).reduce(Outcomes::intersection)
    }

    fn phi_range(&self, _phi: Node) -> Option<Range> {
        None
    }

    // The edge is no backedge, so neither the inputs on it nor the branches before it depend on the block's `Phi`s.
    fn translate(&self, node: Node) -> Node {
        let graph = self.graph;
        let is_own_phi = graph.opcode(node) == Opcode::Phi && graph.block(node) == Some(self.entry.user);
        if is_own_phi { graph.input(node, self.entry.position) } else { node }
    }

    fn decide(&self, relation: Relation, left: Node, right: Node) -> Option<bool> {
        self.non_null.decide(relation, left, right, self.source)
    }
}
