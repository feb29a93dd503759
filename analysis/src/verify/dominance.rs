//! The check that values are defined before they are used.
//!
//! One search over the operands, cut at `Phi`s, finds any other cycle and gives each value the point from which
//! it is available. For a floating node that is the latest point of its operands, which must all lie on one
//! path of the dominator tree. A point is a block, or an edge: `Phi`s use their inputs on edges, and the results
//! of an operation that may throw are born on them.

use firth_irgraph::{Node, NodeMap, Op, Output};

use super::{Check, Fault, Verifier};
use crate::{BlockId, Cfg, Dominators};

/// A block, or one of its exits.
#[derive(Clone, Copy)]
struct Point {
    block: BlockId,
    exit: Option<Node>,
}

impl Point {
    fn of(block: BlockId) -> Self {
        Self { block, exit: None }
    }
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    New,
    /// The search is among its operands, so to meet it again is to find a cycle.
    Open,
    Available(Point),
}

struct Search<'a> {
    verifier: Verifier<'a>,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    /// For each block, how many edges enter it from blocks that it does not dominate.
    entries: Vec<usize>,
    states: NodeMap<State>,
    /// The open nodes, each with the position of its next operand.
    stack: Vec<(Node, usize)>,
    finished: Vec<Node>,
}

impl Verifier<'_> {
    /// Whether a node must stay in its block. A floating node's block means nothing unless the graph is placed.
    fn is_bound_to_block(self, node: Node) -> bool {
        self.graph.is_placed() || !self.graph.opcode(node).is_floating()
    }

    /// Returns the nodes that reachable blocks hold or use. All but `Phi`s come after their inputs.
    pub(super) fn check_dominance(self, cfg: &Cfg, dominators: &Dominators) -> Result<Vec<Node>, Fault> {
        let graph = self.graph;
        let entries_of =
            |block| cfg.predecessors(block).iter().filter(|&&p| !dominators.dominates(block, p)).count();
        let mut search = Search {
            verifier: self,
            cfg,
            dominators,
            entries: cfg.ids().map(entries_of).collect(),
            states: NodeMap::new(graph),
            stack: Vec::new(),
            finished: Vec::with_capacity(graph.node_count()),
        };
        for &block in &cfg.blocks()[..cfg.end().index()] {
            for node in graph.members(block).filter(|&node| self.is_bound_to_block(node)) {
                search.visit(node)?;
            }
            graph.phis(block).try_for_each(|phi| search.check_phi(phi, block))?;
        }
        Ok(search.finished)
    }
}

impl Search<'_> {
    fn check_phi(&mut self, phi: Node, block: Node) -> Result<(), Fault> {
        let graph = self.verifier.graph;
        for (position, (&value, &edge)) in graph.inputs(phi).iter().zip(graph.inputs(block)).enumerate() {
            if let Some(block) = self.cfg.id(graph.block_of(edge)) {
                self.visit(value)?;
                self.check_use(value, position, Point { block, exit: Some(edge) })
                    .map_err(|rule| (phi, rule))?;
            }
        }
        Ok(())
    }

    fn operands(&self, node: Node) -> &[Node] {
        let graph = self.verifier.graph;
        if matches!(graph.op(node), Op::Phi) { &[] } else { graph.inputs(node) }
    }

    fn visit(&mut self, root: Node) -> Result<(), Fault> {
        self.open(root)?;
        while let Some((node, next)) = self.stack.pop() {
            if let Some(&operand) = self.operands(node).get(next) {
                self.stack.push((node, next + 1));
                self.open(operand)?;
            } else {
                let point = self.settle(node).map_err(|rule| (node, rule))?;
                self.states[node] = State::Available(point);
                self.finished.push(node);
            }
        }
        Ok(())
    }

    fn open(&mut self, node: Node) -> Result<(), Fault> {
        let graph = self.verifier.graph;
        let has_block = self.verifier.is_bound_to_block(node);
        match self.states[node] {
            State::Available(_) => Ok(()),
            State::Open => Err((node, "it depends on itself, and not through a Phi".into())),
            State::New if has_block && graph.block(node).and_then(|block| self.cfg.id(block)).is_none() => {
                let place = if graph.block(node).is_some() {
                    "an unreachable block"
                } else {
                    "no block of a placed graph"
                };
                Err((node, format!("reachable code uses it, but it is in {place}")))
            }
            State::New => {
                self.states[node] = State::Open;
                self.stack.push((node, 0));
                Ok(())
            }
        }
    }

    /// Checks a node whose operands are settled, and returns the point from which it is available.
    fn settle(&self, node: Node) -> Result<Point, String> {
        let graph = self.verifier.graph;
        let binding = graph.block(node).filter(|_| self.verifier.is_bound_to_block(node));
        let Some(block) = binding.and_then(|block| self.cfg.id(block)) else {
            return self.latest_operand(node);
        };
        for (position, &operand) in self.operands(node).iter().enumerate() {
            self.check_use(operand, position, Point::of(block))?;
        }
        let born_on = match graph.op(node) {
            Op::Proj(Output::Value(_)) => Output::Regular,
            Op::Proj(Output::Thrown | Output::Selector) => Output::Exception,
            _ => return Ok(Point::of(block)),
        };
        // If the tuple ends its block, its two edges are all the exits. Otherwise none is found, and the block counts.
        let reads_tuple = |exit: Node| graph.inputs(exit) == graph.inputs(node);
        let exits = self.cfg.exits(block).iter().take(2).copied();
        let exit = exits.filter(|&exit| *graph.op(exit) == Op::Proj(born_on)).find(|&exit| reads_tuple(exit));
        Ok(Point { block, exit })
    }

    fn latest_operand(&self, node: Node) -> Result<Point, String> {
        let mut latest = Point::of(BlockId::START);
        for (position, &operand) in self.operands(node).iter().enumerate() {
            let point = self.point(operand);
            if !self.covers(point, latest) {
                ensure!(
                    self.covers(latest, point),
                    "input {position} ({}) is never available together with those before it",
                    self.verifier.name(operand)
                );
                latest = point;
            }
        }
        Ok(latest)
    }

    fn point(&self, settled: Node) -> Point {
        match self.states[settled] {
            State::Available(point) => point,
            _ => unreachable!("operands are settled before their users"),
        }
    }

    fn check_use(&self, value: Node, position: usize, at: Point) -> Check {
        let (definition, name) = (self.point(value), |node| self.verifier.name(node));
        if self.covers(definition, at) {
            return Ok(());
        }
        let origin = match definition.exit.map(|exit| (exit, self.verifier.graph.op(exit))) {
            Some((exit, Op::Proj(output))) => format!("the {output:?} edge ({})", name(exit)),
            _ => name(self.cfg.node(definition.block)),
        };
        let (value, user) = (name(value), name(self.cfg.node(at.block)));
        Err(format!(
            "input {position} ({value}) is defined from {origin} on, which does not dominate its use in {user}"
        ))
    }

    /// Whether every path to `later` passes `earlier`.
    fn covers(&self, earlier: Point, later: Point) -> bool {
        let Some(exit) = earlier.exit else { return self.dominators.dominates(earlier.block, later.block) };
        if later.exit == earlier.exit {
            return true;
        }
        let target = self.verifier.graph.only_user(exit).and_then(|block| self.cfg.id(block));
        let Some(target) = target else { return false };
        // An edge dominates what its target does, if it is the only way in there but for backedges.
        let is_backedge = self.dominators.dominates(target, earlier.block);
        let is_only_entry = self.entries[target.index()] == 1 && !is_backedge;
        is_only_entry && self.dominators.dominates(target, later.block)
    }
}
