//! Sparse, optimistic, forward data flow over any lattice, after Wegman and Zadeck's SCCP.
//!
//! A node has no fact until its block is reached and its operands have facts. From then on its fact only grows, since
//! each new one is joined with the old. Values settle before another block is entered, and blocks are entered in
//! reverse postorder, so a loop has mostly settled before the code after it is seen. A `Phi` takes in one input at a
//! time, so a change costs the same however many inputs it has.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::ops::Index;

use firth_irgraph::{Graph, Mode, Node, NodeMap, Op, Output, Scalar, Use};

use crate::{BlockId, Cfg};

/// How often any fact may change before it is widened. Without a limit, a long chain could take quadratic time.
const MAX_CHANGES: u8 = 16;

/// A lattice of facts about values, and what each operation does to them.
///
/// ```
/// use firth_analysis::{Cfg, DataFlow, Solution};
/// use firth_irgraph::{Builder, Graph, Mode, Node, Op, Program, Signature};
///
/// /// The fact is whether a value is always even.
/// struct Parity;
///
/// impl DataFlow for Parity {
///     type Fact = bool;
///
///     fn transfer(&self, graph: &Graph, node: Node, is_even: &Solution<bool>) -> bool {
///         match (graph.op(node), graph.inputs(node)) {
///             (Op::Add, &[left, right]) => is_even[left] && is_even[right],
///             _ => graph.as_i64(node).is_some_and(|value| value % 2 == 0),
///         }
///     }
///
///     fn join(&self, first: &bool, second: &bool) -> bool {
///         *first && *second
///     }
/// }
///
/// // for (count = 0;; count += 6);
/// let mut program = Program::default();
/// let function = program.add_function("spin", Signature::default());
/// let mut b = Builder::new(&program, function);
/// let (count, body, zero, six) = (b.variable(Mode::I32), b.new_block(), b.int(Mode::I32, 0), b.int(Mode::I32, 6));
/// b.set_value(count, zero);
/// b.jump(body);
/// b.switch_to(body);
/// let old = b.get_value(count);
/// let new = b.add(old, six);
/// b.set_value(count, new);
/// b.jump(body);
/// let graph = b.finish();
/// assert!(Solution::new(&Parity, &graph, &Cfg::new(&graph))[new]);
/// ```
pub trait DataFlow {
    /// What is known of one value.
    type Fact: Clone + PartialEq;

    /// The fact of a node other than a `Phi`. Its tracked inputs have facts, and so have those of its tuple.
    /// For an operation that it does not know, it must give a fact that is true of any value.
    fn transfer(&self, graph: &Graph, node: Node, facts: &Solution<Self::Fact>) -> Self::Fact;

    /// A fact that holds wherever either does.
    fn join(&self, first: &Self::Fact, second: &Self::Fact) -> Self::Fact;

    /// A fact that includes `new`, which includes `old`. It is asked for when a fact grows along a backedge or has
    /// grown often. The default, `new` itself, will do for a lattice without long chains.
    fn widen(&self, _old: &Self::Fact, new: Self::Fact) -> Self::Fact {
        new
    }

    /// The only value that a fact allows. A branch on such a value takes one edge, and what only the others lead to
    /// gets no facts. By default every edge is taken.
    fn as_const(&self, _fact: &Self::Fact) -> Option<Scalar> {
        None
    }

    /// Whether values of this data mode have facts. By default all have.
    fn tracks(&self, _mode: Mode) -> bool {
        true
    }
}

#[derive(Clone, Debug)]
struct State<F> {
    fact: Option<F>,
    /// For a block or a control edge, and for a branch once it has taken all its edges.
    is_reached: bool,
    is_queued: bool,
    /// How often its users have been told of a new fact.
    changes: u8,
}

/// The facts of a [`DataFlow`] problem. Indexing panics for a node that has none.
#[derive(Clone, Debug)]
pub struct Solution<F> {
    states: NodeMap<State<F>>,
}

impl<F: Clone + PartialEq> Solution<F> {
    /// Solves the problem.
    pub fn new<P: DataFlow<Fact = F>>(problem: &P, graph: &Graph, cfg: &Cfg) -> Self {
        let blank = State { fact: None, is_reached: false, is_queued: false, changes: 0 };
        let solution = Self { states: NodeMap::filled(graph, blank) };
        Solver { problem, graph, cfg, solution, nodes: VecDeque::new(), edges: BinaryHeap::new() }.solve()
    }
}

impl<F> Solution<F> {
    /// The fact of a node, unless it is not tracked, can never be computed, or was made later.
    #[inline]
    pub fn get(&self, node: Node) -> Option<&F> {
        self.states[node].fact.as_ref()
    }

    /// Whether execution may get to this block or control edge.
    #[inline]
    pub fn is_reached(&self, block_or_edge: Node) -> bool {
        self.states[block_or_edge].is_reached
    }
}

impl<F> Index<Node> for Solution<F> {
    type Output = F;

    #[inline]
    fn index(&self, node: Node) -> &F {
        self.get(node).expect("the node has no fact")
    }
}

struct Solver<'a, P: DataFlow> {
    problem: &'a P,
    graph: &'a Graph,
    cfg: &'a Cfg,
    solution: Solution<P::Fact>,
    /// Nodes to evaluate, and `Phi`s whose users have not seen their facts.
    nodes: VecDeque<Node>,
    /// Edges to take, each as the block that it enters and its position there.
    edges: BinaryHeap<Reverse<(BlockId, usize)>>,
}

impl<P: DataFlow> Solver<'_, P> {
    fn solve(mut self) -> Solution<P::Fact> {
        let graph = self.graph;
        // A floating node waits for no block. One that waits for no fact either, such as a constant, can start at once.
        for node in graph.nodes().filter(|&node| graph.opcode(node).is_floating()) {
            if self.tracks(node) && !graph.inputs(node).iter().any(|&input| self.tracks(input)) {
                self.enqueue(node);
            }
        }
        self.enter(graph.start_block());
        loop {
            while let Some(node) = self.nodes.pop_front() {
                self.visit(node);
            }
            // All the open edges into the earliest block are taken together, so its `Phi`s change only once.
            let Some(&Reverse((block, _))) = self.edges.peek() else { return self.solution };
            while let Some(&Reverse((next_block, position))) = self.edges.peek()
                && next_block == block
            {
                self.edges.pop();
                self.take(Use { user: self.cfg.node(block), position });
            }
        }
    }

    #[inline]
    fn tracks(&self, node: Node) -> bool {
        let mode = self.graph.mode(node);
        mode.is_data() && self.problem.tracks(mode)
    }

    #[inline]
    fn enqueue(&mut self, node: Node) {
        let state = &mut self.solution.states[node];
        if !state.is_queued {
            state.is_queued = true;
            self.nodes.push_back(node);
        }
    }

    /// Marks a node as reached, and tells whether that is news.
    fn reach(&mut self, node: Node) -> bool {
        !std::mem::replace(&mut self.solution.states[node].is_reached, true)
    }

    /// Follows an edge into its block, unless that has been done.
    fn take(&mut self, Use { user: block, position }: Use) {
        if self.reach(self.graph.input(block, position)) {
            for phi in self.graph.phis(block) {
                self.merge(phi, position);
            }
            self.enter(block);
        }
    }

    /// Queues a block's nodes when it is first reached, and opens its exits unless a fact will choose among them.
    fn enter(&mut self, block: Node) {
        if !self.reach(block) {
            return;
        }
        let mut awaits_selector = false;
        for node in self.graph.body(block) {
            let op = self.graph.op(node);
            if matches!(op, Op::Cond(_) | Op::Switch(_)) && self.tracks(self.graph.input(node, 0)) {
                awaits_selector = true;
                self.enqueue(node);
            } else if self.tracks(node) && !op.opcode().is_floating() {
                self.enqueue(node);
            }
        }
        if !awaits_selector {
            for exit in self.graph.exits(block) {
                self.open(exit);
            }
        }
    }

    /// Notes that an edge may be taken. It is followed once the values have settled.
    fn open(&mut self, edge: Node) {
        if let Some(entry) = self.graph.destination(edge)
            && let Some(block) = self.cfg.id(entry.user)
        {
            self.edges.push(Reverse((block, entry.position)));
        }
    }

    fn visit(&mut self, node: Node) {
        let graph = self.graph;
        self.solution.states[node].is_queued = false;
        match graph.op(node) {
            Op::Phi => self.publish(node),
            Op::Cond(_) | Op::Switch(_) => self.branch(node),
            _ => {
                let is_ready = |&input: &Node| self.solution.get(input).is_some() || !self.tracks(input);
                if graph.inputs(graph.skip_proj(node)).iter().all(is_ready) {
                    let fact = self.problem.transfer(graph, node, &self.solution);
                    if self.grow(node, fact, |_| false) {
                        self.publish(node);
                    }
                }
            }
        }
    }

    /// Opens the edges that the fact of a branch's selector allows.
    fn branch(&mut self, branch: Node) {
        let graph = self.graph;
        if self.solution.is_reached(branch) {
            // All its edges are open already.
            return;
        }
        let [selector] = graph.operands(branch);
        let Some(fact) = self.solution.get(selector) else { return };
        let output = match (self.problem.as_const(fact), graph.op(branch)) {
            (None, _) => {
                self.reach(branch);
                for exit in graph.users(branch) {
                    self.open(exit);
                }
                return;
            }
            (Some(value), Op::Switch(table)) => Output::Target(table.target(&value)),
            (Some(value), _) if value.is_zero() => Output::False,
            _ => Output::True,
        };
        if let Some(exit) = graph.find_proj(branch, output) {
            self.open(exit);
        }
    }

    /// Joins a fact into the node's, and tells whether that changed. `is_backward` says whether the fact has come along
    /// a backedge. It is a function because the answer is seldom needed.
    fn grow(&mut self, node: Node, fact: P::Fact, is_backward: impl FnOnce(&Self) -> bool) -> bool {
        let state = &self.solution.states[node];
        let grown = match &state.fact {
            None => fact,
            Some(old) => {
                let new = self.problem.join(old, &fact);
                if new == *old {
                    return false;
                }
                let must_widen = state.changes >= MAX_CHANGES || is_backward(self);
                if must_widen { self.problem.widen(old, new) } else { new }
            }
        };
        self.solution.states[node].fact = Some(grown);
        true
    }

    /// Takes in one input of a `Phi`, whose edge has been taken.
    fn merge(&mut self, phi: Node, position: usize) {
        let (graph, block) = (self.graph, self.graph.block_of(phi));
        let is_backward = |solver: &Self| {
            let source = graph.block_of(graph.input(block, position));
            solver.cfg.id(source) >= solver.cfg.id(block)
        };
        if let Some(fact) = self.solution.get(graph.input(phi, position)).cloned()
            && self.grow(phi, fact, is_backward)
        {
            self.enqueue(phi);
        }
    }

    /// Tells a node's users that its fact has changed.
    fn publish(&mut self, node: Node) {
        let graph = self.graph;
        let changes = &mut self.solution.states[node].changes;
        *changes = changes.saturating_add(1);
        for Use { user, position } in graph.uses(node) {
            match graph.op(user) {
                op if op.opcode().is_floating() && self.tracks(user) => self.enqueue(user),
                // A pinned user is evaluated when its block is entered.
                _ if graph.block(user).is_none_or(|block| !self.solution.is_reached(block)) => {}
                Op::Phi if self.solution.is_reached(graph.input(graph.block_of(user), position)) => {
                    self.merge(user, position);
                }
                Op::Cond(_) | Op::Switch(_) => self.enqueue(user),
                // A tuple has no fact, but its `Proj`s do. No other pinned node makes data out of data.
                _ if graph.mode(user) == Mode::Tuple => {
                    for proj in graph.users(user) {
                        if self.tracks(proj) {
                            self.enqueue(proj);
                        }
                    }
                }
                _ => {}
            }
        }
    }
}
