//! A graph as plain data, in the order of its listing.
//!
//! The views and the trace work on this, so it alone has to cope with a graph that does not verify. It names
//! nodes by their numbers, so that one snapshot can be compared with a later one.

use firth_analysis::{Cfg, Dominators, Loops};
use firth_irgraph::{
    Declarations, Entity, Graph, Line, Location, Mode, Node, NodeSet, Op, Opcode, Printer, Symbol,
};
use rustc_hash::FxHashMap;

use crate::difference::Change;
use crate::names;

/// A node's [number](Graph::number).
pub(crate) type Number = u32;

/// It is added to the number of a node that only the other graph of a comparison has, so that the two cannot collide.
pub(crate) const FOREIGN: Number = 1 << 31;

/// The position of the callee's address among the inputs of a `Call`.
pub(crate) const CALLEE_INPUT: usize = 1;

#[derive(Clone, Debug)]
pub(crate) struct Snapshot {
    pub title: Option<String>,
    /// Each tuple is followed by the `Proj`s on its line.
    pub nodes: Vec<NodeData>,
    positions: FxHashMap<Number, usize>,
    /// Each loop comes after the one around it.
    pub loops: Vec<LoopData>,
}

#[derive(Clone, Debug)]
pub(crate) struct NodeData {
    pub handle: Node,
    pub number: Number,
    /// What it was called in the source.
    pub name: Option<String>,
    pub opcode: Opcode,
    pub mode: Mode,
    /// The mode, where it says more than the opcode does.
    pub mode_name: Option<String>,
    /// Its attribute, as in a `.fir` file.
    pub attribute: Option<String>,
    /// The same for people, with names demangled and alias tags named. A direct call has its callee here.
    pub caption: Option<String>,
    /// What its line does not tell a reader: the type of its alias tag, or the demangled name of its callee or symbol.
    pub remark: Option<String>,
    /// The name of the function that it calls directly.
    pub callee: Option<String>,
    pub inputs: Vec<Input>,
    /// The block that it is pinned or placed in.
    pub block: Option<Number>,
    /// The block that it is listed and drawn in. That of a block is itself.
    pub home: Option<Number>,
    /// For a block, the innermost loop around it.
    pub in_loop: Option<usize>,
    /// For a block, its immediate dominator.
    pub dominator: Option<Number>,
    /// Its line of the listing, unless that is its tuple's.
    pub text: Option<String>,
    /// The `Proj`s on its line.
    pub projs: Vec<Number>,
    pub location: Option<Location>,
    /// How it differs from the graph that this one is compared with.
    pub change: Option<Change>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Input {
    pub number: Number,
    pub is_backedge: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct LoopData {
    pub header: Number,
    pub parent: Option<usize>,
    pub is_reducible: bool,
}

/// The text between the brackets of an operation.
pub(crate) fn attribute(printer: &Printer, op: &Op) -> Option<String> {
    Some(printer.op(op).split_once('(')?.1.strip_suffix(')')?.to_owned())
}

/// An attribute for people to read. See [`NodeData::caption`].
pub(crate) fn caption(declarations: &Declarations, printer: &Printer, op: &Op) -> Option<String> {
    if let Op::SymConst(Symbol::Address(entity)) = *op
        && let Some(name) = names::brief(declarations, entity)
    {
        return Some(format!("@{name}"));
    }
    let attribute = attribute(printer, op)?;
    let tag = names::tag_of(op).and_then(|tag| Some((tag.index(), names::tag(declarations, tag)?)));
    let Some((index, name)) = tag else { return Some(attribute) };
    let attribute = attribute.strip_prefix("mode ").unwrap_or(&attribute);
    Some(attribute.replacen(&format!("tag {index}"), &name, 1))
}

pub(crate) fn mode_name(printer: &Printer, opcode: Opcode, mode: Mode) -> Option<String> {
    (opcode == Opcode::Phi || mode.is_data() && opcode != Opcode::Const).then(|| printer.mode(mode))
}

/// The control-flow graph, unless the graph is too broken to have one.
pub(crate) fn cfg_of(graph: &Graph) -> Option<Cfg> {
    let block = |node| graph.contains(node).then(|| graph.block(node)).flatten();
    let (first, last) = (block(graph.start())?, block(graph.end())?);
    (first != last && [first, last].iter().all(|&it| graph.opcode(it) == Opcode::Block))
        .then(|| Cfg::new(graph))
}

impl NodeData {
    pub fn is_block(&self) -> bool {
        self.opcode == Opcode::Block
    }

    pub fn is_constant(&self) -> bool {
        matches!(self.opcode, Opcode::Const | Opcode::SymConst) && self.inputs.is_empty()
    }

    /// Whether only the other graph of a comparison has it.
    pub fn is_removed(&self) -> bool {
        self.change == Some(Change::Removed)
    }

    /// The number that it has in its own graph.
    pub fn own_number(&self) -> Number {
        if self.is_removed() { self.number ^ FOREIGN } else { self.number }
    }

    /// How it is named from afar, as in `%79 i`.
    pub fn reference(&self) -> String {
        match &self.name {
            Some(name) => format!("%{} {name}", self.own_number()),
            None => format!("%{}", self.own_number()),
        }
    }

    /// The node on whose line it stands.
    pub fn line(&self) -> Number {
        self.tuple().unwrap_or(self.number)
    }

    /// Whether it has a box in the default look.
    pub fn is_box(&self) -> bool {
        self.text.is_some() && !self.is_constant()
    }

    /// The tuple on whose line it stands.
    pub fn tuple(&self) -> Option<Number> {
        self.text.is_none().then(|| self.inputs[0].number)
    }
}

impl Snapshot {
    pub fn new(declarations: &Declarations, printer: &Printer, graph: &Graph) -> Self {
        let function = graph.function();
        let flow = cfg_of(graph).map(|cfg| (Loops::new(&cfg), cfg));
        let mut backedges = NodeSet::new(graph);
        flow.iter().flat_map(|(loops, _)| loops.backedges()).for_each(|&edge| _ = backedges.insert(edge));
        let copier = Copier { declarations, printer, graph, backedges };
        let nodes: Vec<NodeData> =
            printer.lines(graph).into_iter().flat_map(|line| copier.line(line)).collect();
        let mut snapshot = Self {
            title: declarations.has_entity(function).then(|| names::full(declarations.name(function))),
            positions: nodes.iter().enumerate().map(|(position, node)| (node.number, position)).collect(),
            nodes,
            loops: Vec::new(),
        };
        if let Some((loops, cfg)) = &flow {
            snapshot.note_loops(graph, cfg, loops);
            snapshot.note_dominators(graph, cfg);
        }
        snapshot.name_phis();
        snapshot
    }

    /// A `Phi` that a pass has made has no name, but is the variable that its inputs are, if they agree on one. A
    /// parameter is only the first value of another variable, so it does not count.
    fn name_phis(&mut self) {
        let is_nameless =
            |node: &&NodeData| node.opcode == Opcode::Phi && node.mode.is_data() && node.name.is_none();
        let phis: Vec<Number> = self.nodes.iter().filter(is_nameless).map(|node| node.number).collect();
        // The second round is for those that get their name along a backedge.
        for &phi in phis.iter().chain(&phis) {
            let inputs = self[phi].inputs.iter().map(|input| &self[input.number]);
            let mut names =
                inputs.filter(|it| self[it.line()].opcode != Opcode::Start).filter_map(|it| it.name.as_ref());
            if let Some(first) = names.next().filter(|&first| names.all(|name| name == first)) {
                self[phi].name = Some(first.clone());
            }
        }
    }

    fn note_loops(&mut self, graph: &Graph, cfg: &Cfg, loops: &Loops) {
        let mut positions = vec![0; loops.len()];
        for &block in loops.order() {
            let number = graph.number(cfg.node(block));
            if let Some(id) = loops.headed_by(block) {
                positions[id.index()] = self.loops.len();
                let parent = loops.parent(id).map(|parent| positions[parent.index()]);
                self.loops.push(LoopData { header: number, parent, is_reducible: loops.is_reducible(id) });
            }
            self.nodes[self.positions[&number]].in_loop =
                loops.innermost(block).map(|id| positions[id.index()]);
        }
    }

    fn note_dominators(&mut self, graph: &Graph, cfg: &Cfg) {
        let dominators = Dominators::new(cfg);
        let number = |block| graph.number(cfg.node(block));
        for block in cfg.ids() {
            self[number(block)].dominator = dominators.immediate(block).map(number);
        }
    }

    pub fn push(&mut self, node: NodeData) {
        self.positions.insert(node.number, self.nodes.len());
        self.nodes.push(node);
    }

    pub fn get(&self, number: Number) -> Option<&NodeData> {
        self.positions.get(&number).map(|&position| &self.nodes[position])
    }

    pub fn blocks(&self) -> impl Iterator<Item = &NodeData> {
        self.nodes.iter().filter(|node| node.is_block())
    }

    /// The loops around a block, innermost first.
    pub fn loops_around(&self, block: Number) -> impl Iterator<Item = usize> {
        std::iter::successors(self[block].in_loop, |&inner| self.loops[inner].parent)
    }

    /// The block that each of a block's inputs leaves, with the input.
    pub fn predecessors<'a>(&'a self, block: &'a NodeData) -> impl Iterator<Item = (Number, Input)> {
        block.inputs.iter().filter_map(|&input| Some((self[input.number].home?, input)))
    }

    /// A node, and then the `Proj`s on its line.
    pub fn with_projs<'a>(&'a self, node: &'a NodeData) -> impl Iterator<Item = &'a NodeData> {
        [node].into_iter().chain(node.projs.iter().map(|&proj| &self[proj]))
    }

    /// The nodes that have a line under each block, without the block's own.
    pub fn lines_by_block(&self) -> FxHashMap<Number, Vec<&NodeData>> {
        let mut lines: FxHashMap<_, _> = self.blocks().map(|block| (block.number, Vec::new())).collect();
        for node in self.nodes.iter().filter(|node| node.text.is_some() && !node.is_block()) {
            if let Some(home) = node.home {
                lines.entry(home).or_default().push(node);
            }
        }
        lines
    }
}

impl std::ops::Index<Number> for Snapshot {
    type Output = NodeData;

    fn index(&self, number: Number) -> &NodeData {
        &self.nodes[self.positions[&number]]
    }
}

impl std::ops::IndexMut<Number> for Snapshot {
    fn index_mut(&mut self, number: Number) -> &mut NodeData {
        &mut self.nodes[self.positions[&number]]
    }
}

struct Copier<'a> {
    declarations: &'a Declarations,
    printer: &'a Printer<'a>,
    graph: &'a Graph,
    backedges: NodeSet,
}

impl Copier<'_> {
    fn line(&self, line: Line) -> impl Iterator<Item = NodeData> {
        let home = line.heading.map(|block| self.graph.number(block));
        let projs = line.projs.iter().map(|&proj| self.graph.number(proj)).collect();
        let own = NodeData { text: Some(line.text), projs, ..self.node(line.node, home) };
        [own].into_iter().chain(line.projs.into_iter().map(move |proj| self.node(proj, home)))
    }

    /// The entity whose address a node is, or that it calls. A broken call may lack the input that would say.
    fn symbol(&self, node: Node) -> Option<Entity> {
        let is_call = self.graph.opcode(node) == Opcode::Call;
        let address = if is_call { *self.graph.inputs(node).get(CALLEE_INPUT)? } else { node };
        match *self.graph.op(address) {
            Op::SymConst(Symbol::Address(entity)) if self.declarations.has_entity(entity) => Some(entity),
            _ => None,
        }
    }

    fn remark(&self, node: Node) -> Option<String> {
        if let Some(tag) = names::tag_of(self.graph.op(node)) {
            return names::tag(self.declarations, tag);
        }
        let entity = self.symbol(node)?;
        let brief = names::brief(self.declarations, entity)?;
        (brief.as_bytes() != self.declarations.name(entity).as_bytes()).then_some(brief)
    }

    fn node(&self, node: Node, home: Option<Number>) -> NodeData {
        let (graph, opcode, mode) = (self.graph, self.graph.opcode(node), self.graph.mode(node));
        let merged_edges = match opcode {
            Opcode::Block => graph.inputs(node),
            Opcode::Phi => graph.block(node).map_or(&[][..], |block| graph.inputs(block)),
            _ => &[],
        };
        let input = |(position, &input): (usize, &Node)| Input {
            number: graph.number(input),
            is_backedge: merged_edges.get(position).is_some_and(|&entry| self.backedges.contains(entry)),
        };
        let callee = self.symbol(node).filter(|_| opcode == Opcode::Call);
        let callee = callee.and_then(|callee| names::brief(self.declarations, callee));
        NodeData {
            handle: node,
            number: graph.number(node),
            name: graph.source_name(node).map(ToString::to_string),
            opcode,
            mode,
            mode_name: mode_name(self.printer, opcode, mode),
            attribute: attribute(self.printer, graph.op(node)),
            caption: callee.clone().or_else(|| caption(self.declarations, self.printer, graph.op(node))),
            remark: self.remark(node),
            callee,
            inputs: graph.inputs(node).iter().enumerate().map(input).collect(),
            block: graph.block(node).map(|block| graph.number(block)),
            home,
            in_loop: None,
            dominator: None,
            text: None,
            projs: Vec::new(),
            location: graph.location(node),
            change: None,
        }
    }
}
