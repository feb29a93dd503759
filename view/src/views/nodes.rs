//! Every node and edge, with blocks as clusters. `node_boxes` writes what is in the boxes.
//!
//! A floating node is drawn in the block under which it is listed: that of its first user. Edges between blocks are
//! what makes a real function unreadable, so beyond a small size only those of control are drawn, and the rest are stubs.

use dot_writer::Scope;
use firth_irgraph::{Mode, Opcode};
use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{Flow, Link};
use super::folds::{FoldBoxes, OVERVIEW_ADVICE};
use super::nesting;
use crate::drawing::Look;
use crate::focus::{Focus, Numbers, carried};
use crate::folding::Folds;
use crate::label::{Side, is_shared};
use crate::snapshot::{NodeData, Number, Snapshot};
use crate::style::{self, Ink};
use crate::{Dot, Edges, Stubs};

/// A drawing with more boxes than this has stubs by default.
const MOST_BOXES_WITHOUT_STUBS: usize = 24;
/// The same without ports, where boxes are smaller and edges find their way more easily.
const MOST_PLAIN_BOXES_WITHOUT_STUBS: usize = 60;

pub(crate) fn name(number: Number) -> String {
    format!("n{number}")
}

pub(crate) fn draw(snapshot: &Snapshot, look: &Look) -> Dot {
    let mut chosen = look.focus.nodes(snapshot, look.edges);
    let stubs = look.stubs.unwrap_or_else(|| default_stubs(snapshot, look, &chosen));
    let inputs = chosen.iter().flat_map(|&user| &snapshot[user].inputs).map(|input| input.number);
    let constants: Vec<Number> = inputs.filter(|&input| snapshot[input].is_constant()).collect();
    chosen.extend(constants.into_iter().filter(|&constant| look.edges.includes(snapshot[constant].mode)));

    let blocks: Numbers = chosen.iter().filter_map(|&node| snapshot[node].home).collect();
    let mut folding = look.folding.clone();
    if matches!(look.focus, Focus::Around(..) | Focus::Block(_)) || look.edges == Edges::Memory {
        // These leave out the control flow that an overview is a picture of.
        folding.overview.get_or_insert(false);
    }
    let folds = Folds::new(snapshot, &folding, &blocks, &notable_blocks(snapshot, look));
    let flow = Flow::new(snapshot, &folds, &blocks, stubs != Stubs::None);
    let ink = Ink::of(look.style);
    let mut nodes =
        Nodes { snapshot, look, chosen, blocks, folds, flow, stubs, ink, stub_users: FxHashMap::default() };
    nodes.stub_users = nodes.find_stub_users();
    Dot::new(|scope| nodes.write(scope))
}

/// Stubs need the control flow to keep the blocks in order, and a neighbourhood is wanted for its edges.
fn default_stubs(snapshot: &Snapshot, look: &Look, chosen: &Numbers) -> Stubs {
    let most = if look.style.ports { MOST_BOXES_WITHOUT_STUBS } else { MOST_PLAIN_BOXES_WITHOUT_STUBS };
    let is_small = chosen.iter().filter(|&&node| snapshot[node].is_box()).count() <= most;
    let needs_edges = look.edges == Edges::Memory || matches!(look.focus, Focus::Around(..));
    if is_small || needs_edges { Stubs::None } else { Stubs::All }
}

/// The blocks that define or use the followed value, or that differ from the other graph of a comparison.
fn notable_blocks(snapshot: &Snapshot, look: &Look) -> Numbers {
    let is_notable = |node: &&NodeData| {
        let uses_followed = node.inputs.iter().any(|input| look.is_followed(&snapshot[input.number]));
        node.change.is_some() || look.is_followed(node) || uses_followed
    };
    snapshot.nodes.iter().filter(is_notable).filter_map(|node| node.home).collect()
}

pub(super) struct Nodes<'a> {
    pub snapshot: &'a Snapshot,
    pub look: &'a Look,
    pub ink: Ink,
    pub flow: Flow<'a>,
    /// For each value that stubs stand for, the blocks and folds that they are in.
    pub stub_users: FxHashMap<Number, Vec<Number>>,
    chosen: Numbers,
    /// The blocks of the chosen nodes.
    blocks: Numbers,
    folds: Folds,
    stubs: Stubs,
}

impl Nodes<'_> {
    pub fn is_centre(&self, node: &NodeData) -> bool {
        matches!(self.look.focus, Focus::Around(centre, _) if centre == node.number)
    }

    /// Whether it is written at the ports of its users. One that has something more to show is not.
    fn is_inline(&self, node: &NodeData) -> bool {
        let annotations = &self.look.annotations;
        let is_annotated =
            !annotations.labels_of(node.handle).is_empty() || annotations.colour_of(node.handle).is_some();
        let is_marked = self.is_centre(node) || is_annotated && !node.is_removed();
        node.is_constant() && !self.look.shares_constants && !is_marked
    }

    /// The tuple at whose foot it is drawn.
    fn host(&self, node: &NodeData) -> Option<&NodeData> {
        node.tuple().filter(|_| !self.look.separates_projs).map(|tuple| &self.snapshot[tuple])
    }

    fn is_folded(&self, node: &NodeData) -> bool {
        node.home.is_some_and(|home| self.folds.is_folded(home))
    }

    fn has_box(&self, node: &NodeData) -> bool {
        let is_shown = self.chosen.contains(&node.number) && !self.is_folded(node);
        is_shown && !self.is_inline(node) && self.host(node).is_none()
    }

    /// The flow of control that an input of a block stands for.
    fn link(&self, block: &NodeData, position: usize) -> Option<Link> {
        let input = block.inputs[position];
        let from = self.snapshot[input.number].home.filter(|_| block.is_block())?;
        let (from, to) = (self.folds.head(from), self.folds.head(block.number));
        Some(Link { from, to, is_backedge: input.is_backedge })
    }

    /// Whether the edge from a node to the input at this position is drawn.
    pub fn has_edge(&self, user: &NodeData, position: usize) -> bool {
        let input = &self.snapshot[user.inputs[position].number];
        if !self.look.edges.includes(carried(user, input)) || !self.chosen.contains(&input.number) {
            return false;
        }
        if let Some(link) = self.link(user, position) {
            return !self.flow.is_stub(link);
        }
        let is_drawn = self.has_box(self.host(input).unwrap_or(input)) && !self.is_inline_parameter(input);
        is_drawn && !self.is_far(user, position)
    }

    fn is_far(&self, user: &NodeData, position: usize) -> bool {
        let input = &self.snapshot[user.inputs[position].number];
        let (Some(own), Some(its)) = (user.home, input.home) else { return false };
        let is_backedge = user.inputs[position].is_backedge;
        let is_predecessor = || self.snapshot.predecessors(&self.snapshot[own]).any(|(from, _)| from == its);
        match self.stubs {
            _ if self.look.shares_constants && self.is_parameter(input) => false,
            Stubs::None => false,
            Stubs::Far => is_backedge || own != its && !is_predecessor(),
            Stubs::All => is_backedge || own != its,
        }
    }

    fn is_parameter(&self, node: &NodeData) -> bool {
        node.mode.is_data() && self.host(node).is_some_and(|tuple| tuple.opcode == Opcode::Start)
    }

    /// Parameters are treated as constants are, since their edges would run the whole length of the picture.
    pub fn is_inline_parameter(&self, node: &NodeData) -> bool {
        self.is_parameter(node)
            && !self.look.shares_constants
            && !matches!(self.look.focus, Focus::Around(..))
    }

    fn find_stub_users(&self) -> FxHashMap<Number, Vec<Number>> {
        let mut stub_users = FxHashMap::<Number, Vec<Number>>::default();
        let users = self.snapshot.nodes.iter().filter(|node| self.chosen.contains(&node.number));
        for user in users.filter(|node| self.host(node).is_none()) {
            let Some(place) = user.home.map(|home| self.folds.head(home)) else { continue };
            for (position, input) in self.inputs(user).enumerate() {
                let is_named_anyway = input.is_constant() || self.is_inline_parameter(input);
                let is_hidden = self.is_folded(user) && !user.is_block();
                let is_stub = is_hidden || !self.has_edge(user, position);
                if is_stub && !is_named_anyway && self.look.edges.includes(carried(user, input)) {
                    stub_users.entry(input.number).or_default().push(place);
                }
            }
        }
        for places in stub_users.values_mut() {
            let mut seen = Numbers::default();
            places.retain(|&place| seen.insert(place));
        }
        stub_users
    }

    pub fn inputs<'a>(&'a self, node: &'a NodeData) -> impl Iterator<Item = &'a NodeData> {
        node.inputs.iter().map(|input| &self.snapshot[input.number])
    }

    fn write(&self, scope: &mut Scope) {
        let boxes: Vec<&NodeData> = self.snapshot.nodes.iter().filter(|node| self.has_box(node)).collect();
        let mut members = FxHashMap::<Option<Number>, Vec<&NodeData>>::default();
        for &node in &boxes {
            members.entry(node.home).or_default().push(node);
        }
        let is_drawn =
            |block: &Number| members.contains_key(&Some(*block)) || self.folds.headed_by(*block).is_some();
        let heads: Vec<Number> = self.snapshot.blocks().map(|block| block.number).filter(is_drawn).collect();
        let advice = self.folds.is_overview.then_some(OVERVIEW_ADVICE);
        let title = self.snapshot.title.as_deref().into_iter().chain(advice);
        style::begin(scope, title, boxes.len().max(heads.len()));

        let (snapshot, lines) = (self.snapshot, self.snapshot.lines_by_block());
        let fold_boxes =
            FoldBoxes { snapshot, look: self.look, flow: &self.flow, lines: &lines, ink: self.ink };
        let nested = heads.iter().map(|&head| (head, self.folds.loop_around(snapshot, head)));
        nesting::in_loops(scope, snapshot, self.look.style, nested, &mut |scope, head| match self
            .folds
            .headed_by(head)
        {
            Some(fold) => fold_boxes.write(scope, head, fold),
            None => self.write_block(&mut scope.cluster(), &snapshot[head], &members[&Some(head)]),
        });
        for node in members.get(&None).into_iter().flatten() {
            self.write_box(scope, node);
        }
        self.write_edges(scope);

        let is_there = |node: &NodeData| self.has_box(node) || self.folds.headed_by(node.number).is_some();
        let head = |block: Number| is_there(&snapshot[block]).then(|| name(block));
        let foot = |block: Number| match members.get(&Some(block)).and_then(|members| members.last()) {
            Some(last) => Some(name(last.number)),
            None => head(block),
        };
        self.flow.write_scaffold(scope, head, foot);
    }

    fn write_block(&self, cluster: &mut Scope, block: &NodeData, members: &[&NodeData]) {
        let name = block.name.as_deref().unwrap_or_default();
        let caption = (!self.has_box(block)).then(|| format!("Block {} {name}", block.own_number()));
        style::block(cluster, caption.as_deref().map(str::trim_end), self.ink);
        for node in members {
            self.write_box(cluster, node);
        }
        self.order_block(cluster, members);
    }

    /// The boxes in a node's own block that its edges keep above it.
    fn local_inputs(&self, node: &NodeData) -> Vec<Number> {
        if matches!(node.opcode, Opcode::Phi | Opcode::Block) {
            return Vec::new();
        }
        let drawn = self.inputs(node).enumerate().filter(|&(position, _)| self.has_edge(node, position));
        let local = drawn.map(|(_, input)| input).filter(|input| input.home == node.home);
        local.map(|input| self.host(input).unwrap_or(input).number).collect()
    }

    /// Keeps a block's own node at its head, and the node that ends it at its foot.
    fn order_block(&self, scope: &mut Scope, members: &[&NodeData]) {
        let used: Numbers = members.iter().flat_map(|node| self.local_inputs(node)).collect();
        let head = members.iter().find(|node| node.is_block());
        let foot = members.iter().find(|node| node.opcode.is_terminator());
        for node in members.iter().filter(|node| !node.is_block()) {
            if let Some(head) = head.filter(|_| self.local_inputs(node).is_empty()) {
                let keep =
                    if node.opcode == Opcode::Phi { style::keep_close_below } else { style::keep_below };
                keep(scope, &name(node.number), &name(head.number));
            }
            let is_last =
                !used.contains(&node.number) && node.mode != Mode::Control && !node.opcode.is_terminator();
            if let Some(foot) = foot.filter(|_| is_last) {
                style::keep_below(scope, &name(foot.number), &name(node.number));
            }
        }
    }

    /// Where the edges to a node end.
    fn foot(&self, node: &NodeData, lacks_ports: bool) -> String {
        if let Some(home) = node.home.filter(|_| self.is_folded(node)) {
            return name(self.folds.head(home));
        }
        let host = self.host(node).unwrap_or(node);
        match host.projs.iter().position(|&proj| proj == node.number) {
            _ if lacks_ports => name(host.number),
            Some(position) => Side::Output.end(&name(host.number), position),
            None => format!("{}:s", name(host.number)),
        }
    }

    fn write_edges(&self, scope: &mut Scope) {
        let mut written = FxHashSet::default();
        for node in &self.snapshot.nodes {
            let is_folded_block =
                node.is_block() && self.blocks.contains(&node.number) && self.is_folded(node);
            if !is_folded_block && !self.has_box(node) {
                continue;
            }
            for position in (0..node.inputs.len()).filter(|&position| self.has_edge(node, position)) {
                let edge = self.edge(node, position);
                let from = self.snapshot[node.inputs[position].number].home;
                let is_hidden = is_folded_block
                    && (from.is_none_or(|from| self.folds.hides(from, node.number))
                        || !written.insert((edge.user.clone(), edge.input.clone())));
                if !is_hidden {
                    edge.write(scope);
                }
            }
        }
    }

    fn edge(&self, node: &NodeData, position: usize) -> style::Edge {
        let input = &self.snapshot[node.inputs[position].number];
        let count = node.inputs.len();
        // Between ports, a backedge would have to curl round both its boxes.
        let is_loop_closed = node.is_block() && node.inputs[position].is_backedge;
        let has_port = self.look.style.ports && count > 1 && !self.is_folded(node) && !is_loop_closed;
        let own = name(if self.is_folded(node) { self.folds.head(node.number) } else { node.number });
        // Without the ports at the foot of a branch, the edge has to say which way it is.
        let lacks_ports = !self.look.style.ports || is_loop_closed;
        let is_at_tuple = lacks_ports && self.host(input).is_some() && !self.is_folded(input);
        let is_unmarked = is_at_tuple || self.is_alone_in_fold(input);
        let way = input.attribute.clone().filter(|_| is_unmarked && input.mode == Mode::Control);
        style::Edge {
            user: if has_port { Side::Input.end(&own, position) } else { own },
            input: self.foot(input, lacks_ports),
            mode: carried(node, input),
            is_backedge: node.inputs[position].is_backedge,
            caption: (has_port && is_shared(position, count)).then(|| position.to_string()),
            output: way,
            is_removed: node.is_removed(),
            ink: self.ink,
        }
    }

    /// Whether its block is folded, and with no other.
    fn is_alone_in_fold(&self, node: &NodeData) -> bool {
        node.home.and_then(|home| self.folds.headed_by(home)).is_some_and(|fold| fold.blocks.len() == 1)
    }
}
