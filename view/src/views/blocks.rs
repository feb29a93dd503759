//! The control-flow graph. Unlike the edges of nodes, its arrows point the way that control flows.

use dot_writer::Scope;
use firth_irgraph::Opcode;
use rustc_hash::FxHashMap;

use super::flow::{Flow, Link};
use super::folds::{self, FoldBoxes, OVERVIEW_ADVICE};
use super::nesting;
use super::nodes::name;
use crate::drawing::Look;
use crate::focus::Numbers;
use crate::folding::Folds;
use crate::label::Label;
use crate::snapshot::{NodeData, Number, Snapshot};
use crate::style::{self, Ink};
use crate::{Dot, Stubs, Style};

/// An edge names at most so many of the outputs that take it.
const MOST_CAPTIONS: usize = 3;
/// More blocks than this are drawn as an overview by default. How long their listings are makes no work for Graphviz.
const MOST_LISTED_BLOCKS: usize = 200;

/// The boxes of blocks, for this view and for the trees.
pub(super) struct Blocks<'a> {
    snapshot: &'a Snapshot,
    look: &'a Look,
    /// The nodes that have a line under each block.
    lines: FxHashMap<Number, Vec<&'a NodeData>>,
    pub chosen: Numbers,
}

pub(crate) fn draw(snapshot: &Snapshot, look: &Look) -> Dot {
    let blocks = Blocks::new(snapshot, look);
    let mut folding = look.folding.clone();
    folding.overview.get_or_insert(blocks.chosen.len() > MOST_LISTED_BLOCKS);
    let folds = Folds::new(snapshot, &folding, &blocks.chosen, &Numbers::default());
    let flow = Flow::new(snapshot, &folds, &blocks.chosen, look.stubs != Some(Stubs::None));
    let fold_boxes = FoldBoxes { snapshot, look, flow: &flow, lines: &blocks.lines, ink: Ink::Colour };
    let heads: Vec<Number> = blocks.in_order().filter(|&block| folds.head(block) == block).collect();
    Dot::new(|scope| {
        let advice = folds.is_overview.then_some(OVERVIEW_ADVICE);
        style::begin(scope, snapshot.title.as_deref().into_iter().chain(advice), heads.len());
        let nested = heads.iter().map(|&head| (head, folds.loop_around(snapshot, head)));
        nesting::in_loops(scope, snapshot, Style::default(), nested, &mut |scope, head| match folds
            .headed_by(head)
        {
            Some(fold) => fold_boxes.write(scope, head, fold),
            None => blocks.write_listing(scope, head, &flow),
        });
        blocks.write_arrows(scope, &folds, &flow);
        flow.write_scaffold(scope, |block| Some(name(block)), |block| Some(name(block)));
    })
}

impl<'a> Blocks<'a> {
    pub fn new(snapshot: &'a Snapshot, look: &'a Look) -> Self {
        Self { snapshot, look, lines: snapshot.lines_by_block(), chosen: look.focus.blocks(snapshot) }
    }

    pub fn in_order(&self) -> impl Iterator<Item = Number> {
        self.snapshot.blocks().map(|block| block.number).filter(|block| self.chosen.contains(block))
    }

    fn add_heading(&self, label: &mut Label, block: &NodeData) {
        label.named_heading(&format!("Block {}", block.number), block.name.as_deref());
        label.notes(self.look.annotations.labels_of(block.handle));
    }

    fn write_box(&self, scope: &mut Scope, label: &Label, block: &NodeData) {
        let colour = self.look.annotations.colour_of(block.handle).map(|colour| colour.to_string());
        let fill = colour.as_deref().unwrap_or(style::PLAIN_FILL);
        label.write(scope, &name(block.number), fill, &[("margin", "0.03")]);
    }

    /// A box that says how many lines the block has, where in the source it begins, and what ends it.
    pub fn write_summary(&self, scope: &mut Scope, number: Number) {
        let (block, lines) = (&self.snapshot[number], &self.lines[&number]);
        let last = lines.last().map(|node| format!(", {}", node.opcode));
        let mut label = Label::default();
        self.add_heading(&mut label, block);
        label.detail(&(folds::size(1, lines) + &last.unwrap_or_default()));
        self.write_box(scope, &label, block);
    }

    fn write_listing(&self, scope: &mut Scope, number: Number, flow: &Flow) {
        let block = &self.snapshot[number];
        let mut label = Label::default();
        if let Some(stub) = flow.stub_in(number) {
            label.stub(&stub, style::CONTROL_FILL);
        }
        self.add_heading(&mut label, block);
        for node in &self.lines[&number] {
            self.add_line(&mut label, node);
        }
        if let Some(stub) = flow.stub_out(number) {
            label.stub(&stub, style::CONTROL_FILL);
        }
        self.write_box(scope, &label, block);
    }

    fn add_line(&self, label: &mut Label, node: &NodeData) {
        let annotations = &self.look.annotations;
        let all = || self.snapshot.with_projs(node);
        let fill = all().find_map(|it| annotations.colour_of(it.handle)).map(|colour| colour.to_string());
        let remark = node.remark.as_ref().map(|remark| format!("  ; {remark}")).unwrap_or_default();
        label.code(&format!("{}{remark}", node.text.as_deref().unwrap_or_default()), fill.clone());
        for it in all() {
            for note in annotations.labels_of(it.handle) {
                label.code(&format!("    ; %{}: {note}", it.number), fill.clone());
            }
        }
    }

    /// One arrow from one box to another, however many edges it stands for.
    fn write_arrows(&self, scope: &mut Scope, folds: &Folds, flow: &Flow) {
        let mut order = Vec::new();
        let mut outputs = FxHashMap::<Link, Vec<&str>>::default();
        for block in self.in_order() {
            let entries = self.snapshot.predecessors(&self.snapshot[block]);
            for (from, input) in entries.filter(|(from, _)| self.chosen.contains(from)) {
                let link =
                    Link { from: folds.head(from), to: folds.head(block), is_backedge: input.is_backedge };
                if flow.is_stub(link) || folds.hides(from, block) {
                    continue;
                }
                let taking_it = outputs.entry(link).or_insert_with(|| {
                    order.push(link);
                    Vec::new()
                });
                // Which way a branch goes means nothing if the branch is somewhere within a fold.
                let is_plain = folds.headed_by(link.from).is_none_or(|fold| fold.blocks.len() == 1);
                let edge = &self.snapshot[input.number];
                taking_it
                    .extend(edge.attribute.as_deref().filter(|_| is_plain && edge.opcode == Opcode::Proj));
            }
        }
        for link in order {
            let mut outputs = outputs.remove(&link).unwrap_or_default();
            if outputs.len() > MOST_CAPTIONS {
                outputs.splice(MOST_CAPTIONS.., ["…"]);
            }
            let caption = (!outputs.is_empty()).then(|| outputs.join(", "));
            style::flow(scope, &name(link.from), &name(link.to), link.is_backedge, caption.as_deref());
        }
    }
}
