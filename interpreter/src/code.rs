//! A graph as a list of steps over a frame of cells, made when its function is first called.

use std::borrow::Cow;
use std::ops::Range;

use firth_analysis::{BlockId, Cfg};
use firth_irgraph::{Graph, Mode, Node, NodeMap, Op, Opcode, Output, Types};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::cell::Cell;
use super::image::Image;
use super::memory::checks_tags;
use super::no_alias::{Way, ways};
use super::steps::Step;
use super::value::width;
use super::{Options, Value, order};

#[derive(Clone, Debug)]
pub(super) struct Edge {
    /// The `Jmp` or `Proj`.
    pub(super) node: Node,
    pub(super) block: BlockId,
    pub(super) first_step: u32,
    /// The number of nodes that taking it executes.
    pub(super) cost: u32,
    pub(super) copies: Range<u32>,
}

#[derive(Debug)]
pub(super) struct Code<'p> {
    pub(super) graph: Cow<'p, Graph>,
    pub(super) cfg: Cfg,
    pub(super) steps: Vec<Step>,
    /// The node of each step.
    pub(super) nodes: Vec<Node>,
    pub(super) edges: Vec<Edge>,
    pub(super) edge_of: NodeMap<u32>,
    /// What edges copy into `Phi`s, as (to, from).
    pub(super) copies: Vec<(u32, u32)>,
    /// For each `Switch` on at most 64 bits, the edge of each case.
    pub(super) cases: FxHashMap<(Node, u64), u32>,
    /// The first cell of each data node that can be executed.
    pub(super) cell_of: NodeMap<Option<u32>>,
    /// How a frame starts: with the constants in place. Its last cell takes unwanted results.
    pub(super) first_cells: Vec<Cell>,
    pub(super) frame_size: usize,
    /// The slots and parameters, which get their values as the function is entered.
    pub(super) arrivals: Vec<Node>,
    /// The nodes that each execution of each block counts.
    pub(super) counted: Vec<Vec<Node>>,
    pub(super) checks_tags: bool,
    /// The addresses whose accesses are checked against the `no_alias` parameters.
    pub(super) ways: FxHashMap<Node, Way>,
}

fn cell_count(types: &Types, mode: Mode) -> usize {
    width(types, mode).div_ceil(64) as usize
}

/// The graph, with a block of its own wherever a `Phi` could need a value that is born on an edge.
fn with_room_on_edges(graph: &Graph) -> Cow<'_, Graph> {
    let mut result = Cow::Borrowed(graph);
    for edge in graph.nodes() {
        if !matches!(graph.op(edge), Op::Proj(Output::Regular | Output::Exception)) {
            continue;
        }
        let Some(entry) = graph.destination(edge) else { continue };
        let mut incoming = graph.phis(entry.user).map(|phi| graph.input(phi, entry.position));
        if incoming.any(|value| graph.opcode(value).is_floating()) {
            result.to_mut().split_edge(edge);
        }
    }
    result
}

impl<'p> Code<'p> {
    pub(super) fn new(graph: &'p Graph, image: &Image, options: &Options, is_observed: bool) -> Self {
        let follow_placement = options.follow_placement && graph.is_placed();
        let graph = if follow_placement { Cow::Borrowed(graph) } else { with_room_on_edges(graph) };
        let cfg = Cfg::new(&graph);
        let orders = order::schedule(&graph, &cfg, follow_placement, options.shuffle);
        let mut code = Self {
            edge_of: NodeMap::new(&graph),
            cell_of: NodeMap::new(&graph),
            ways: if options.check_no_alias { ways(image.program, &graph) } else { FxHashMap::default() },
            graph,
            cfg,
            steps: Vec::new(),
            nodes: Vec::new(),
            edges: Vec::new(),
            copies: Vec::new(),
            cases: FxHashMap::default(),
            first_cells: Vec::new(),
            frame_size: 0,
            arrivals: Vec::new(),
            counted: Vec::new(),
            checks_tags: checks_tags(image.program, options),
        };
        code.list_counted(&orders);
        code.assign_cells(image);
        code.connect_blocks(image.types());
        let mut first_steps = Vec::new();
        for (block, order) in code.cfg.ids().zip(&orders) {
            first_steps.push(code.steps.len() as u32);
            code.translate_block(image.types(), block, order, is_observed);
        }
        for edge in &mut code.edges {
            edge.first_step = first_steps[edge.block.index()];
        }
        code
    }

    fn list_counted(&mut self, orders: &[Vec<Node>]) {
        let graph = &*self.graph;
        for (&block, order) in self.cfg.blocks().iter().zip(orders) {
            let mut counted = vec![block];
            counted.extend(graph.phis(block));
            for &node in order {
                counted.push(node);
                let results = graph.projs(node).map(|(_, proj)| proj);
                counted.extend(results.filter(|&proj| graph.mode(proj) != Mode::Control));
            }
            self.counted.push(counted);
        }
        for &node in &self.counted[0] {
            let is_slot_or_parameter = matches!(graph.op(graph.skip_proj(node)), Op::Start | Op::Slot(_));
            if is_slot_or_parameter && graph.mode(node).is_data() {
                self.arrivals.push(node);
            }
        }
    }

    /// The constants come first, so that a new frame gets them all by one copy.
    fn assign_cells(&mut self, image: &Image) {
        let graph = &*self.graph;
        let data = || self.counted.iter().flatten().copied().filter(|&node| graph.mode(node).is_data());
        for node in data() {
            let mode = graph.mode(node);
            let value = match *graph.op(node) {
                Op::Const(ref value) => Value::from(value.clone()),
                Op::SymConst(symbol) => Value::int(mode, image.symbol(symbol) as i64),
                Op::Unknown => Value::unspecified(image.types(), mode),
                _ => continue,
            };
            let value = value.read(mode, 0, width(image.types(), mode));
            self.cell_of[node] = Some(self.first_cells.len() as u32);
            self.first_cells.extend(value.cells);
        }
        self.frame_size = self.first_cells.len();
        for node in data() {
            if self.cell_of[node].is_none() {
                self.cell_of[node] = Some(self.frame_size as u32);
                self.frame_size += cell_count(image.types(), graph.mode(node));
            }
        }
        self.frame_size += 1;
    }

    pub(super) fn cell(&self, node: Node) -> u32 {
        self.cell_of[node].expect("the graph verifies, so each operand is executed")
    }

    pub(super) fn read(&self, types: &Types, cells: &[Cell], node: Node) -> Value {
        let mode = self.graph.mode(node);
        let cells = &cells[self.cell(node) as usize..][..cell_count(types, mode)];
        Value { mode, width: width(types, mode), cells: SmallVec::from_slice(cells) }
    }

    fn connect_blocks(&mut self, types: &Types) {
        for block in self.cfg.ids() {
            for position in 0..self.cfg.exits(block).len() {
                self.add_edge(types, self.cfg.exits(block)[position], self.cfg.successors(block)[position]);
            }
            if let Some(terminator) = self.graph.terminator(self.cfg.node(block)) {
                self.add_cases(terminator);
            }
        }
    }

    fn add_edge(&mut self, types: &Types, node: Node, target: BlockId) {
        let graph = &*self.graph;
        let entry = graph.destination(node).expect("the edge enters a block");
        let first_copy = self.copies.len() as u32;
        for phi in graph.phis(entry.user).filter(|&phi| graph.mode(phi).is_data()) {
            let to = self.cell(phi);
            let from = self.cell(graph.input(phi, entry.position));
            let count = cell_count(types, graph.mode(phi)) as u32;
            self.copies.extend((0..count).map(|cell| (to + cell, from + cell)));
        }
        // A `Jmp` is counted with its own block, but a `Proj` only when it is taken.
        let own_cost = if graph.opcode(node) == Opcode::Proj { 1 } else { 0 };
        let cost = own_cost + self.counted[target.index()].len() as u32;
        let copies = first_copy..self.copies.len() as u32;
        self.edge_of[node] = self.edges.len() as u32;
        self.edges.push(Edge { node, block: target, first_step: 0, cost, copies });
    }

    fn add_cases(&mut self, terminator: Node) {
        let Op::Switch(table) = self.graph.op(terminator) else { return };
        let edges: FxHashMap<Output, u32> =
            self.graph.projs(terminator).map(|(output, proj)| (output, self.edge_of[proj])).collect();
        for (value, target) in &table.cases {
            if let Some(value) = value.to_u64() {
                self.cases.insert((terminator, value), edges[&Output::Target(*target)]);
            }
        }
    }
}
