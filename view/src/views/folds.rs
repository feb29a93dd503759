//! The box of a fold, which sums up what it hides.

use std::collections::BTreeMap;

use dot_writer::Scope;
use firth_irgraph::Opcode;
use rustc_hash::FxHashMap;

use super::flow::Flow;
use super::nodes::name;
use crate::drawing::Look;
use crate::folding::{Fold, FoldKind};
use crate::label::Label;
use crate::snapshot::{NodeData, Number, Snapshot};
use crate::style::{self, Ink};

/// A fold names at most so many of the functions that it calls.
const MOST_CALLEES: usize = 3;

/// What the title of an overview adds.
pub(super) const OVERVIEW_ADVICE: &str =
    "overview: --unfold BLOCK opens a box, and --region BLOCK draws only that";

pub(super) struct FoldBoxes<'a> {
    pub snapshot: &'a Snapshot,
    pub look: &'a Look,
    pub flow: &'a Flow<'a>,
    pub lines: &'a FxHashMap<Number, Vec<&'a NodeData>>,
    pub ink: Ink,
}

impl FoldBoxes<'_> {
    pub fn write(&self, scope: &mut Scope, head: Number, fold: &Fold) {
        let block = &self.snapshot[head];
        let lines: Vec<&NodeData> =
            fold.blocks.iter().flat_map(|block| &self.lines[block]).copied().collect();
        let mut label = Label::in_ink(self.ink);
        if let Some(stub) = self.flow.stub_in(head) {
            label.stub(&stub, style::CONTROL_FILL);
        }
        let kind = match fold.kind {
            FoldKind::Loop => "Loop",
            FoldKind::Region if fold.blocks.len() > 1 => "Region",
            FoldKind::Region | FoldKind::Block => "Block",
        };
        label.named_heading(&format!("{kind} {}", block.own_number()), block.name.as_deref());
        label.detail(&size(fold.blocks.len(), &lines));
        for callee in callees(&lines) {
            label.detail(&callee);
        }
        if let Some(changes) = changes(&lines) {
            label.heading(&changes);
        }
        label.notes(self.look.annotations.labels_of(block.handle));
        if let Some(text) = self.followed_within(&lines) {
            label.stub(&text, style::FOLLOWED_FILL);
        }
        if let Some(stub) = self.flow.stub_out(head) {
            label.stub(&stub, style::CONTROL_FILL);
        }
        let colour = self.look.annotations.colour_of(block.handle).map(|colour| colour.to_string());
        let fill = colour.as_deref().unwrap_or(self.ink.fill(style::BLOCK_FILL));
        let mut look = vec![("shape", "box3d"), ("margin", "0.07,0.05")];
        look.extend(block.change.iter().flat_map(|change| self.ink.border(change)));
        label.write(scope, &name(head), fill, &look);
    }

    fn followed_within(&self, lines: &[&NodeData]) -> Option<String> {
        let value = &self.snapshot[self.look.followed?];
        let uses_it = |node: &&NodeData| {
            node.inputs.iter().any(|input| self.look.is_followed(&self.snapshot[input.number]))
        };
        if lines.iter().any(|node| node.number == value.line()) {
            Some(format!("defines {}", value.reference()))
        } else {
            lines.iter().any(uses_it).then(|| format!("uses {}", value.reference()))
        }
    }
}

/// How much there is, and where in the source it begins.
pub(super) fn size(blocks: usize, lines: &[&NodeData]) -> String {
    let mut parts = Vec::new();
    if blocks > 1 {
        parts.push(format!("{blocks} blocks"));
    }
    parts.push(format!("{} node{}", lines.len(), if lines.len() == 1 { "" } else { "s" }));
    // A floating node or a `Phi` has the location of whatever needed it first.
    let pinned = lines.iter().filter(|node| !node.opcode.is_floating() && node.opcode != Opcode::Phi);
    let mut source_lines = pinned.filter_map(|node| node.location).map(|at| at.line());
    parts.extend(source_lines.find(|&line| line > 0).map(|line| format!("line {line}")));
    parts.join(", ")
}

/// A row for each of the first functions that are called.
fn callees(lines: &[&NodeData]) -> Vec<String> {
    let mut callees: Vec<&str> = Vec::new();
    for callee in lines.iter().filter_map(|node| node.callee.as_deref()) {
        if callees.len() <= MOST_CALLEES && !callees.contains(&callee) {
            callees.push(callee);
        }
    }
    let row = |(position, callee)| if position < MOST_CALLEES { format!("{callee}()") } else { "…".into() };
    callees.into_iter().enumerate().map(row).collect()
}

/// How many lines differ from the other graph of a comparison, as in `+2 ~1`.
fn changes(lines: &[&NodeData]) -> Option<String> {
    let mut counts = BTreeMap::<char, usize>::new();
    for change in lines.iter().filter_map(|node| node.change.as_ref()) {
        *counts.entry(change.sign()).or_default() += 1;
    }
    let parts: Vec<String> = counts.iter().map(|(sign, count)| format!("{sign}{count}")).collect();
    (!parts.is_empty()).then(|| parts.join(" "))
}
