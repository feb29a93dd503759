//! A graph as a list of steps over a frame of cells, made when its function is first called.

use std::borrow::Cow;
use std::ops::Range;

use firth_analysis::{BlockId, Cfg};
use firth_irgraph::{Graph, Mode, Node, NodeMap, Op, Opcode, Output, Types, Use};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::cell::Cell;
use super::image::Image;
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
}

/// The graph, with a block of its own wherever a `Phi` could need a value that is born on an edge.
fn with_room_on_edges(graph: &Graph) -> Cow<'_, Graph> {
    let mut result = Cow::Borrowed(graph);
    for edge in
        graph.nodes().filter(|&node| matches!(graph.op(node), Op::Proj(Output::Regular | Output::Exception)))
    {
        let computes = |entry: Use| {
            graph.phis(entry.user).any(|phi| graph.opcode(graph.input(phi, entry.position)).is_floating())
        };
        if graph.destination(edge).is_some_and(computes) {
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
        let (edge_of, cell_of) = (NodeMap::new(&graph), NodeMap::new(&graph));
        let (steps, nodes, edges, copies, cases, first_cells, arrivals, counted) = Default::default();
        let mut code = Self {
            graph,
            cfg,
            steps,
            nodes,
            edges,
            edge_of,
            copies,
            cases,
            cell_of,
            first_cells,
            frame_size: 0,
            arrivals,
            counted,
        };
        code.list_counted(&orders);
        code.assign_cells(image);
        code.connect_blocks(image.types());
        let mut first_steps = Vec::new();
        for (block, order) in code.cfg.ids().zip(&orders) {
            first_steps.push(code.steps.len() as u32);
            code.translate_block(image.types(), block, order, is_observed);
        }
        code.edges.iter_mut().for_each(|edge| edge.first_step = first_steps[edge.block.index()]);
        code
    }

    fn list_counted(&mut self, orders: &[Vec<Node>]) {
        let graph = &*self.graph;
        let with_results = |&node: &Node| {
            let results =
                graph.projs(node).map(|(_, proj)| proj).filter(|&proj| graph.mode(proj) != Mode::Control);
            [node].into_iter().chain(results)
        };
        let list = |(&block, order): (&Node, &Vec<Node>)| {
            [block].into_iter().chain(graph.phis(block)).chain(order.iter().flat_map(with_results)).collect()
        };
        self.counted = self.cfg.blocks().iter().zip(orders).map(list).collect();
        let arrives = |&node: &Node| {
            matches!(graph.op(graph.skip_proj(node)), Op::Start | Op::Slot(_)) && graph.mode(node).is_data()
        };
        self.arrivals = self.counted[0].iter().copied().filter(arrives).collect();
    }

    fn assign_cells(&mut self, image: &Image) {
        let graph = &*self.graph;
        let data = || self.counted.iter().flatten().copied().filter(|&node| graph.mode(node).is_data());
        for node in data() {
            let value = match *graph.op(node) {
                Op::Const(ref value) => Value::from(value.clone()),
                Op::SymConst(symbol) => Value::int(graph.mode(node), image.symbol(symbol) as i64),
                Op::Unknown => Value::unspecified(image.types(), graph.mode(node)),
                _ => continue,
            };
            self.cell_of[node] = Some(self.first_cells.len() as u32);
            self.first_cells.extend(value.cells);
        }
        self.frame_size = self.first_cells.len();
        for node in data() {
            self.cell_of[node].get_or_insert_with(|| {
                let first = self.frame_size;
                self.frame_size += width(image.types(), graph.mode(node)).div_ceil(64) as usize;
                first as u32
            });
        }
        self.frame_size += 1;
    }

    pub(super) fn cell(&self, node: Node) -> u32 {
        self.cell_of[node].expect("the graph verifies, so each operand is executed")
    }

    pub(super) fn read(&self, types: &Types, cells: &[Cell], node: Node) -> Value {
        let mode = self.graph.mode(node);
        let width = width(types, mode);
        Value {
            mode,
            width,
            cells: SmallVec::from_slice(&cells[self.cell(node) as usize..][..width.div_ceil(64) as usize]),
        }
    }

    fn connect_blocks(&mut self, types: &Types) {
        let graph = &*self.graph;
        for block in self.cfg.ids() {
            for (&node, &target) in self.cfg.exits(block).iter().zip(self.cfg.successors(block)) {
                let (entry, first_copy) =
                    (graph.destination(node).expect("the edge enters a block"), self.copies.len() as u32);
                for phi in graph.phis(entry.user).filter(|&phi| graph.mode(phi).is_data()) {
                    let (to, from) = (self.cell(phi), self.cell(graph.input(phi, entry.position)));
                    self.copies.extend(
                        (0..width(types, graph.mode(phi)).div_ceil(64) as u32)
                            .map(|cell| (to + cell, from + cell)),
                    );
                }
                let cost =
                    self.counted[target.index()].len() as u32 + u32::from(graph.opcode(node) == Opcode::Proj);
                self.edge_of[node] = self.edges.len() as u32;
                self.edges.push(Edge {
                    node,
                    block: target,
                    first_step: 0,
                    cost,
                    copies: first_copy..self.copies.len() as u32,
                });
            }
            let Some(switch) = graph.terminator(self.cfg.node(block)) else { continue };
            if let Op::Switch(table) = graph.op(switch) {
                let edges: FxHashMap<Output, u32> =
                    graph.projs(switch).map(|(output, proj)| (output, self.edge_of[proj])).collect();
                self.cases.extend(table.cases.iter().filter_map(|(value, target)| {
                    Some(((switch, value.to_u64()?), edges[&Output::Target(*target)]))
                }));
            }
        }
    }
}
