//! The walk that turns a graph into terms: its blocks, edges and loops.
//!
//! Blocks are visited once each, in reverse postorder. A block's *gate* is the condition under which control gets
//! there from its immediate dominator, and its *reach* is the conjunction of the gates above it. A `Phi` selects by
//! the conditions on its edges, as in gated SSA.
//!
//! At the header of a loop the side supplies the values for "any one iteration", and a back edge is where the walk
//! ends. So the terms describe one pass through each loop, from an arbitrary state at its top.

use firth_analysis::BlockId;
use firth_irgraph::{Graph, Mode, Node, NodeMap, Op, Opcode, Output, SwitchTable};

use super::flow::Flow;
use super::inlining::Callees;
use super::objects::Slots;
use super::side::{Point, Side};
use super::{Gap, Model, Proof, Spelling};
use crate::smt::Term;

/// All that changes as a function runs, apart from its values: the history, the memory that callees share, and for
/// each private slot its own memory and whether it is alive.
#[derive(Clone)]
pub(super) struct State(pub Vec<Term>);

impl State {
    pub const HISTORY: usize = 0;
    pub const SHARED_MEMORY: usize = 1;

    pub fn slot_memory(slot: usize) -> usize {
        2 + 2 * slot
    }

    pub fn slot_is_alive(slot: usize) -> usize {
        3 + 2 * slot
    }
}

/// A block that has been walked, and that can be reached.
struct Visited {
    gate: Term,
    reach: Term,
    /// At its end.
    state: State,
}

/// A way into a block.
pub(super) struct Arrival {
    /// Among the block's inputs.
    pub position: usize,
    pub from: BlockId,
    /// Given that the block's immediate dominator is reached.
    pub condition: Term,
}

/// How a walk begins.
#[derive(Clone)]
pub(super) struct Entry {
    pub arguments: Vec<Term>,
    pub reach: Term,
    pub state: State,
    /// The side's number for the loop in which an inlined callee is called.
    pub enclosing_loop: Option<usize>,
    /// How many inlined calls deep the graph is.
    pub depth: usize,
}

/// A `Return` of an inlined callee.
pub(super) struct Exit {
    pub reach: Term,
    pub state: State,
    pub result: Option<Term>,
}

/// A graph with all that is needed to walk it.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub spelling: &'a Spelling<'a>,
    pub graph: &'a Graph,
    pub flow: &'a Flow,
    pub slots: &'a Slots,
    /// The nodes with higher numbers are copies that only the proof has made.
    pub last_number: u32,
    /// The callees to walk into. Only the original has any.
    pub callees: Option<&'a Callees<'a>>,
}

pub(super) struct Walk<'a, 'm> {
    pub model: &'a mut Model<'m>,
    pub side: &'a mut dyn Side,
    pub subject: Subject<'a>,
    pub entry: Entry,
    pub values: NodeMap<Option<Term>>,
    /// For each control edge, the condition under which it is taken once its block has been entered.
    pub edges: NodeMap<Option<Term>>,
    visited: Vec<Option<Visited>>,
    /// The side's number for each loop, by its header.
    pub loop_numbers: Vec<Option<usize>>,
    pub exits: Vec<Exit>,

    pub block: BlockId,
    /// The path condition at the current node.
    pub reach: Term,
    /// The part of that which comes from the calls so far in the current block: that they have returned.
    pub progress: Term,
    pub state: State,
}

impl<'a, 'm> Walk<'a, 'm> {
    /// Returns the exits, if the graph is an inlined callee.
    pub fn run(
        model: &'a mut Model<'m>,
        side: &'a mut dyn Side,
        subject: Subject<'a>,
        entry: Entry,
    ) -> Proof<Vec<Exit>> {
        let cfg = &subject.flow.cfg;
        let mut walk = Self {
            model,
            side,
            subject,
            values: NodeMap::new(subject.graph),
            edges: NodeMap::new(subject.graph),
            visited: cfg.ids().map(|_| None).collect(),
            loop_numbers: vec![None; cfg.len()],
            exits: Vec::new(),
            block: BlockId::START,
            reach: entry.reach,
            progress: entry.reach,
            state: entry.state.clone(),
            entry,
        };
        for block in cfg.ids().filter(|&block| block != cfg.end()) {
            walk.block = block;
            walk.visit_block()?;
        }
        Ok(walk.exits)
    }

    /// A node's number, unless it is a copy, or belongs to an inlined callee.
    pub fn number(&self, node: Node) -> Option<u32> {
        Some(self.subject.graph.number(node))
            .filter(|&number| self.entry.depth == 0 && number <= self.subject.last_number)
    }

    pub fn point(&self, node: Node) -> Point {
        Point { reach: self.reach, history: self.state.0[State::HISTORY], node: self.number(node) }
    }

    /// Lets the side exchange a term for one of the same value: see [`Side::align`].
    pub fn align(&mut self, node: Node, position: usize, term: Term) -> Term {
        match self.number(node) {
            Some(number) => self.side.align(self.model, (number, position), self.reach, term),
            None => term,
        }
    }

    /// Notes or checks that a value has no unspecified bits: see [`Side::rely_on`].
    pub fn rely_on(&mut self, node: Node, value: Term, what: &str) -> Proof<()> {
        self.side.rely_on(self.model, self.point(node), value, what)
    }

    fn visit_block(&mut self) -> Proof<()> {
        let (graph, flow) = (self.subject.graph, self.subject.flow);
        let Some(gate) = self.enter_block()? else { return Ok(()) };
        if !self.subject.spelling.is_original && !flow.has_one_meaning(graph, self.block) {
            return Err(Gap::not_modelled("memory that forks within a block"));
        }
        let reach = self.reach;
        self.progress = self.model.terms().truth(true);
        for &node in flow.schedule(self.block) {
            match graph.opcode(node) {
                Opcode::Phi | Opcode::Sync => {}
                Opcode::Jmp | Opcode::Cond | Opcode::Switch => self.branch(node)?,
                _ => self.execute(node)?,
            }
        }
        self.visited[self.block.index()] = Some(Visited { gate, reach, state: self.state.clone() });
        for (&edge, &target) in flow.cfg.exits(self.block).iter().zip(flow.cfg.successors(self.block)) {
            if target <= self.block {
                let taken =
                    self.model.terms().and(reach, self.edges[edge].expect("the block has been walked"));
                self.repeat_loop(target, edge, taken)?;
            }
        }
        Ok(())
    }

    /// Sets the reach, the state and the `Phi`s. Returns the gate, unless the block cannot be reached.
    fn enter_block(&mut self) -> Proof<Option<Term>> {
        let (graph, flow) = (self.subject.graph, self.subject.flow);
        let Some(dominator) = flow.dominators.immediate(self.block) else { return Ok(Some(self.reach)) };
        let arrivals = self.arrivals(dominator);
        if arrivals.is_empty() {
            return Ok(None);
        }
        let block = flow.cfg.node(self.block);
        let gate = self.model.terms().any(arrivals.iter().map(|arrival| arrival.condition));
        let above = self.visited(dominator).reach;
        let reach = self.model.terms().and(above, gate);
        // Every branch so far has been specified, and so is the edge that they lead to.
        if arrivals.len() > 1 && !flow.ends_mux(graph, self.block) {
            arrivals.iter().for_each(|arrival| self.model.note_specified(above, arrival.condition));
        }
        // What is sought here is equality on every path, so the path condition must not come into it.
        self.reach = self.model.terms().truth(true);
        self.reach = self.align(block, 0, reach);

        for part in 0..self.state.0.len() {
            let arms: Vec<(Term, Term)> = arrivals
                .iter()
                .map(|arrival| (arrival.condition, self.visited(arrival.from).state.0[part]))
                .collect();
            let merged = self.model.terms().select(&arms);
            self.state.0[part] =
                if arrivals.len() > 1 { self.align(block, 1 + part, merged) } else { merged };
        }
        let phis = self.data_phis(self.block);
        let mut merged = Vec::new();
        for &phi in &phis {
            let mut arms = Vec::new();
            for arrival in &arrivals {
                arms.push((arrival.condition, self.value(graph.input(phi, arrival.position))?));
            }
            merged.push(self.model.terms().select(&arms));
        }
        match flow.loop_headed_by(self.block) {
            Some(body) => self.enter_loop(body, &phis, merged)?,
            None => phis
                .into_iter()
                .zip(merged)
                .for_each(|(phi, term)| self.values[phi] = Some(self.align(phi, 0, term))),
        }
        Ok(Some(gate))
    }

    /// The `Phi`s of a block that yield data which something uses.
    pub fn data_phis(&self, block: BlockId) -> Vec<Node> {
        let graph = self.subject.graph;
        let is_wanted = |&node: &Node| {
            graph.opcode(node) == Opcode::Phi && graph.mode(node) != Mode::Memory && graph.has_users(node)
        };
        self.subject.flow.schedule(block).iter().copied().filter(is_wanted).collect()
    }

    fn visited(&self, block: BlockId) -> &Visited {
        self.visited[block.index()].as_ref().expect("it dominates a block that is reached")
    }

    /// The edges into the current block that can be taken, but for back edges.
    fn arrivals(&mut self, dominator: BlockId) -> Vec<Arrival> {
        let (graph, flow) = (self.subject.graph, self.subject.flow);
        let mut arrivals = Vec::new();
        for (position, &edge) in graph.inputs(flow.cfg.node(self.block)).iter().enumerate() {
            let (Some(from), Some(taken)) = (flow.cfg.id(graph.block_of(edge)), self.edges[edge]) else {
                continue;
            };
            let between = std::iter::successors(Some(from), |&block| flow.dominators.immediate(block));
            let gates: Vec<Term> = between
                .take_while(|&block| block != dominator)
                .map(|block| self.visited(block).gate)
                .collect();
            let condition = self.model.terms().all(gates.into_iter().rev().chain([taken]));
            if !self.model.terms().is_false(condition) {
                arrivals.push(Arrival { position, from, condition });
            }
        }
        arrivals
    }

    /// Notes that an edge is taken if the block gets this far and the condition holds.
    pub fn take_edge(&mut self, tuple: Node, output: Output, condition: Term) {
        if let Some(edge) = self.subject.graph.find_proj(tuple, output) {
            self.edges[edge] = Some(self.model.terms().and(self.progress, condition));
        }
    }

    fn branch(&mut self, node: Node) -> Proof<()> {
        let graph = self.subject.graph;
        let Some(&input) = graph.inputs(node).first() else {
            self.edges[node] = Some(self.progress);
            return Ok(());
        };
        let tested = self.value(input)?;
        let tested = self.align(node, 0, tested);
        if self.subject.flow.end_of_mux(graph, self.block).is_none() {
            self.rely_on(node, tested, "its branch")?;
        }
        if let Op::Switch(table) = graph.op(node) {
            self.switch(node, table, tested);
        } else {
            let fails = self.model.terms().not(tested);
            self.take_edge(node, Output::True, tested);
            self.take_edge(node, Output::False, fails);
        }
        Ok(())
    }

    fn switch(&mut self, node: Node, table: &SwitchTable, selector: Term) {
        let terms = self.model.terms();
        let mut cases: Vec<(u32, u128)> = Vec::new();
        for (value, target) in table.cases.iter().filter(|&&(_, target)| target != 0) {
            cases.push((*target, value.to_u128().expect("it is as wide as the selector, which has a term")));
        }
        cases.sort_unstable_by_key(|&(_, value)| value);
        let mut matches = Vec::new();
        for &(target, value) in &cases {
            let value = terms.constant_like(selector, value);
            matches.push((target, terms.equal(selector, value)));
        }
        for (output, _) in self.subject.graph.projs(node) {
            let Output::Target(target) = output else { continue };
            let terms = self.model.terms();
            let is_wanted = |&&(case_target, _): &&(u32, Term)| target == 0 || case_target == target;
            let any_case = terms.any(matches.iter().filter(is_wanted).map(|&(_, is_equal)| is_equal));
            let condition = if target == 0 { terms.not(any_case) } else { any_case };
            self.take_edge(node, output, condition);
        }
    }
}
