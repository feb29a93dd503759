//! Induction variables, the values that are affine in them, and trip counts: a small scalar evolution (SCEV).
//!
//! An expression is expanded into a [`Sum`] of invariants and `Phi`s of the loop's header. A `Phi` is an induction
//! variable if its next value less itself is invariant. In
//!
//! ```text
//! for (i = 2; i != n; i++) a[3 * i] = 0;        // with elements of 4 bytes
//! ```
//!
//! the next value of `i` expands to `i + 1`, so `i` starts at 2 and has the step 1. The address expands to `a + 12 * i`.
//! Putting in the values of `i` in the first two iterations gives its start, `a + 24`, and its step, 12. The test of `i`
//! gives the loop's trip count, `n - 2`.
//!
//! Everything is exact in wrapping arithmetic, and every search has a fixed bound, beyond which nothing is claimed.

mod exits;
mod sum;
mod trips;

use std::sync::Arc;

use firth_irgraph::{Declarations, Graph, Mode, Node};
use smallvec::{SmallVec, smallvec};

pub use self::exits::CountedExit;
pub use self::sum::{Sum, Term};
pub use self::trips::{Comparison, TripCount};
use crate::{Analyses, Analysis, Cfg, Dominators, LoopId, Loops};

/// How deep an expression is expanded.
const MAX_DEPTH: u32 = 8;
/// The most operations in an expression that is found to be invariant.
const MAX_INVARIANT: usize = 32;
/// The most induction variables of one loop.
const MAX_VARIABLES: usize = 32;

/// A value that is `start + k * step` after the loop has gone back to its header `k` times.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Affine {
    /// The value in the first iteration.
    pub start: Sum,
    /// What each further one adds.
    pub step: Sum,
}

/// A `Phi` of a loop's header that changes by the same amount in each iteration.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InductionVariable {
    /// The `Phi`.
    pub phi: Node,
    /// Its input on every backedge.
    pub next: Node,
    /// Its values.
    pub value: Affine,
}

/// How values change in one loop.
#[derive(Clone, Debug)]
#[doc(alias = "ScalarEvolution", alias = "SCEV")]
pub struct Evolution {
    cfg: Arc<Cfg>,
    loops: Arc<Loops>,
    id: LoopId,
    entry: usize,
    address_bits: u16,
    variables: Vec<InductionVariable>,
    exits: Vec<CountedExit>,
}

/// The [`Evolution`] of each loop.
///
/// ```
/// use firth_analysis::{Analyses, Inductions};
/// use firth_irgraph::Program;
///
/// let program = Program::from_text(
///     "example.fir",
///     "firth 1
///      function @f: fn() {
///      block %entry
///        (memory %memory) = Start
///        %enter = Jmp
///      block %body <- %enter, %again
///        %i: i32 = Phi i32 0, %next
///        %next: i32 = Add %i, i32 2
///        %below = Cmp(ult) %next, i32 20
///        (true %again, false %leave) = Cond %below
///      block %exit <- %leave
///        Return %memory
///      }",
/// )?;
/// let graph = program.graph(program.find("f").unwrap()).unwrap();
/// let inductions = Analyses::default().get::<Inductions>(&program, graph);
/// let evolution = inductions.iter().next().unwrap();
/// assert_eq!(evolution.variables()[0].value.step.as_const(), Some(2));
/// assert_eq!(evolution.exits()[0].count.as_const(), Some(9));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Inductions(Vec<Option<Evolution>>);

impl Analysis for Inductions {
    fn compute(declarations: &Declarations, graph: &Graph, analyses: &Analyses) -> Self {
        let (cfg, loops) = (analyses.get(declarations, graph), analyses.get::<Loops>(declarations, graph));
        let dominators = analyses.get::<Dominators>(declarations, graph);
        let evolution = |id| Evolution::new(declarations, graph, &cfg, &loops, &dominators, id);
        Self(loops.ids().map(evolution).collect())
    }
}

impl Inductions {
    /// The facts about a loop, unless several edges enter it.
    pub fn of(&self, id: LoopId) -> Option<&Evolution> {
        self.0[id.index()].as_ref()
    }

    /// The facts about every loop that has them.
    pub fn iter(&self) -> impl Iterator<Item = &Evolution> {
        self.0.iter().flatten()
    }
}

impl Evolution {
    /// Analyses one loop, unless several edges enter it.
    ///
    /// A pass that edits one loop after another may go on with the same control-flow analyses, as long as this loop
    /// keeps its blocks, and the branches that guarded it still do.
    pub fn new(
        declarations: &Declarations,
        graph: &Graph,
        cfg: &Arc<Cfg>,
        loops: &Arc<Loops>,
        dominators: &Dominators,
        id: LoopId,
    ) -> Option<Self> {
        if !loops.is_reducible(id) {
            return None;
        }
        let mut this = Self {
            cfg: cfg.clone(),
            loops: loops.clone(),
            id,
            entry: 0,
            address_bits: declarations.data_layout().pointer_bits,
            variables: Vec::new(),
            exits: Vec::new(),
        };
        this.entry = this.only_entry_position(graph)?;
        let variables = graph.phis(this.header()).filter_map(|phi| this.as_variable(graph, phi));
        this.variables = variables.take(MAX_VARIABLES).collect();
        if !this.variables.is_empty() {
            this.exits = this.counted_exits(graph, dominators);
        }
        Some(this)
    }

    /// The loop.
    pub fn id(&self) -> LoopId {
        self.id
    }

    /// The loop's first block.
    pub fn header(&self) -> Node {
        self.cfg.node(self.loops.header(self.id))
    }

    /// The position among the header's inputs of the edge that enters the loop.
    pub fn entry(&self) -> usize {
        self.entry
    }

    /// The integer and address `Phi`s that are found to have an invariant step.
    pub fn variables(&self) -> &[InductionVariable] {
        &self.variables
    }

    /// The tests with a trip count, the last in an iteration first. The loop may have other exits.
    pub fn exits(&self) -> &[CountedExit] {
        &self.exits
    }

    /// Whether a block, or a pinned node, is in the loop.
    pub fn holds(&self, graph: &Graph, node: Node) -> bool {
        self.cfg
            .id(graph.block(node).unwrap_or(node))
            .is_some_and(|block| self.loops.contains(self.id, block))
    }

    /// Whether a value is certain not to depend on anything that is pinned in the loop. Unless the loop uses the
    /// value, it may depend on something that comes after the loop.
    pub fn is_invariant(&self, graph: &Graph, value: Node) -> bool {
        if !graph.opcode(value).is_floating() {
            return !self.holds(graph, value);
        }
        let mut operations: SmallVec<[Node; MAX_INVARIANT]> = smallvec![value];
        let mut next = 0;
        while let Some(&node) = operations.get(next) {
            for &input in graph.inputs(node) {
                if !graph.opcode(input).is_floating() {
                    if self.holds(graph, input) {
                        return false;
                    }
                } else if !graph.inputs(input).is_empty() && !operations.contains(&input) {
                    if operations.len() == MAX_INVARIANT {
                        return false;
                    }
                    operations.push(input);
                }
            }
            next += 1;
        }
        true
    }

    /// The value that a `Phi` of the header has on every backedge, if that is one node.
    pub fn next_value(&self, graph: &Graph, phi: Node) -> Option<Node> {
        let (before, after) = graph.inputs(phi).split_at(self.entry);
        let mut values = before.iter().chain(&after[1..]);
        values.next().copied().filter(|&first| values.all(|&value| value == first))
    }

    /// A value of the loop in terms of the iteration's number, if it is invariant or a sum of multiples of
    /// induction variables.
    pub fn affine(&self, graph: &Graph, value: Node) -> Option<Affine> {
        let sum = self.expand(graph, value)?;
        if sum.terms().iter().any(|term| self.is_quadratic(term)) {
            return None;
        }
        let start = self.in_iteration(graph, &sum, 0)?;
        let step = self.in_iteration(graph, &sum, 1)?.minus(&start);
        Some(Affine { start, step })
    }

    fn variable_of(&self, phi: Node) -> Option<&InductionVariable> {
        self.variables.iter().find(|variable| variable.phi == phi)
    }

    /// Whether a term is the product of two induction variables.
    fn is_quadratic(&self, term: &Term) -> bool {
        term.times
            .is_some_and(|other| self.variable_of(other).is_some() && self.variable_of(term.value).is_some())
    }

    /// A sum in one iteration, in terms of invariants alone.
    fn in_iteration(&self, graph: &Graph, sum: &Sum, iteration: i64) -> Option<Sum> {
        sum.substitute(|node| match self.variable_of(node) {
            Some(variable) => Some(variable.value.start.plus(&variable.value.step.scaled(iteration))),
            None if self.is_invariant(graph, node) => Some(Sum::of_term(node, sum.bits())),
            None => None,
        })
    }

    /// The width of the sums for a mode, if it has any.
    fn bits(&self, mode: Mode) -> Option<u16> {
        match mode {
            Mode::Ptr => Some(self.address_bits),
            Mode::Int(bits @ ..=64) => Some(bits),
            _ => None,
        }
    }

    fn expand(&self, graph: &Graph, value: Node) -> Option<Sum> {
        let bits = self.bits(graph.mode(value))?;
        Some(Sum::expand(graph, value, bits, MAX_DEPTH, &|node| self.is_invariant(graph, node)))
    }

    /// The position among the header's inputs of the edge from outside the loop, if there is only one.
    fn only_entry_position(&self, graph: &Graph) -> Option<usize> {
        let edges = graph.inputs(self.header());
        let mut entries = (0..edges.len()).filter(|&position| !self.holds(graph, edges[position]));
        let first = entries.next()?;
        entries.next().is_none().then_some(first)
    }

    fn as_variable(&self, graph: &Graph, phi: Node) -> Option<InductionVariable> {
        let bits = self.bits(graph.mode(phi))?;
        let next = self.next_value(graph, phi)?;
        let step = self.expand(graph, next)?.minus(&Sum::of_term(phi, bits));
        let mut operands = step.terms().iter().flat_map(|term| [Some(term.value), term.times]).flatten();
        if !operands.all(|operand| self.is_invariant(graph, operand)) {
            return None;
        }
        let start = Sum::of_node(graph, graph.input(phi, self.entry), bits);
        Some(InductionVariable { phi, next, value: Affine { start, step } })
    }
}
