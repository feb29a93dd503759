//! What a graph's journal says about one pass, in terms of the graphs before and after it.
//!
//! The journal lists every edit, also of nodes that live only within the pass. `narrow`, for one, gives the users of a
//! node to a stand-in, and later gives them back. A reader of the trace can see only the outcome, so each chain of
//! replacements is followed to its end.
//!
//! The journal does not know of copies. `rotate-loops` builds a loop's values anew and drops the old ones, and a value
//! that is being followed would be lost there. So a node that is gone or unused, and has no heir, gets the new node that looks
//! like it, if there is one, and the page says that this is a guess.

use std::collections::BTreeMap;
use std::sync::Arc;

use firth_irgraph::{Edit, Location, Opcode};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::focus::Numbers;
use crate::snapshot::{NodeData, Number, Snapshot};

/// The nodes from one number up to another were made for a reason.
#[derive(Debug, Serialize)]
pub(super) struct Making {
    from: Number,
    to: Number,
    reason: Arc<str>,
}

/// A node from before the pass lost its users.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Replacement {
    old: Number,
    /// The node that has them after the pass, unless that is gone too.
    heir: Option<Number>,
    /// The reason for each link of the chain that has one.
    reasons: Vec<Arc<str>>,
    /// Whether the heir only looks like a copy of it.
    is_guess: bool,
}

/// What a node and a copy of it have in common.
#[derive(PartialEq, Eq, Hash)]
struct Likeness<'a> {
    opcode: Opcode,
    mode: &'a Option<String>,
    attribute: &'a Option<String>,
    name: &'a Option<String>,
    location: Option<Location>,
}

impl<'a> Likeness<'a> {
    /// There is none for a node that has too little to know it by.
    fn of(node: &'a NodeData) -> Option<Self> {
        // A new `Phi` has the location of whatever the pass was working on.
        let location = node.location.filter(|_| node.opcode != Opcode::Phi);
        let is_plain = node.is_constant() || matches!(node.opcode, Opcode::Block | Opcode::Jmp);
        let is_known = !is_plain && (location.is_some() || node.name.is_some());
        let (mode, attribute, name) = (&node.mode_name, &node.attribute, &node.name);
        is_known.then_some(Self { opcode: node.opcode, mode, attribute, name, location })
    }
}

/// No more reasons are kept of one chain, so that a long chain does not take quadratic space.
const MOST_REASONS: usize = 4;

pub(super) fn makings(edits: &[Edit]) -> Vec<Making> {
    let mut makings: Vec<Making> = Vec::new();
    for edit in edits {
        let Edit::Reason { reason, first_node, .. } = edit else { continue };
        if let Some(open) = makings.last_mut().filter(|last| last.to == Number::MAX) {
            open.to = *first_node;
        }
        makings.extend(reason.clone().map(|reason| Making { from: *first_node, to: Number::MAX, reason }));
    }
    makings.retain(|making| making.from < making.to);
    makings
}

pub(super) fn replacements(edits: &[Edit], before: &Snapshot, after: &Snapshot) -> Vec<Replacement> {
    let mut replacements = recorded_replacements(edits, before, after);
    let recorded: Numbers = replacements.iter().map(|replacement| replacement.old).collect();
    let mut copies = FxHashMap::<Likeness, Vec<&NodeData>>::default();
    for node in after.nodes.iter().filter(|node| node.home.is_some() && before.get(node.number).is_none()) {
        if let Some(likeness) = Likeness::of(node) {
            copies.entry(likeness).or_default().push(node);
        }
    }
    // A node that nothing uses is in no block, and as good as gone.
    let is_lost = |node: &&NodeData| {
        let is_in_use = after.get(node.number).is_some_and(|later| later.home.is_some());
        node.home.is_some() && !is_in_use && !recorded.contains(&node.number)
    };
    for node in before.nodes.iter().filter(is_lost) {
        let Some(copies) = Likeness::of(node).and_then(|likeness| copies.get(&likeness)) else { continue };
        // Of a test that is copied before a loop and within it, the one within is the heir.
        let depth = loop_depth(before, node);
        let heir = copies.iter().find(|copy| loop_depth(after, copy) == depth).unwrap_or(&copies[0]);
        let (old, heir) = (node.number, Some(heir.number));
        replacements.push(Replacement { old, heir, reasons: Vec::new(), is_guess: true });
    }
    replacements
}

fn loop_depth(snapshot: &Snapshot, node: &NodeData) -> usize {
    node.home.map_or(0, |block| snapshot.loops_around(block).count())
}

fn recorded_replacements(edits: &[Edit], before: &Snapshot, after: &Snapshot) -> Vec<Replacement> {
    let mut links = Vec::new();
    let mut current_reason = None;
    for edit in edits {
        match edit {
            Edit::Reason { reason, .. } => current_reason = reason.as_ref(),
            Edit::Replaced { old, new, .. } => links.push((*old, *new, current_reason)),
            _ => {}
        }
    }
    // Going backwards, this holds where the users that a node has at that moment end up, and why.
    let mut ends = FxHashMap::<Number, (Number, Vec<Arc<str>>)>::default();
    for (old, new, reason) in links.into_iter().rev() {
        let (heir, mut reasons) = ends.get(&new).cloned().unwrap_or((new, Vec::new()));
        if let Some(reason) = reason.filter(|reason| !reasons.contains(reason)) {
            reasons.insert(0, reason.clone());
            reasons.truncate(MOST_REASONS);
        }
        ends.insert(old, (heir, reasons));
    }
    let mut replacements = Vec::new();
    for (old, (heir, reasons)) in ends.into_iter().collect::<BTreeMap<_, _>>() {
        let has_heir = heir != old && after.get(heir).is_some();
        let is_gone = after.get(old).is_none();
        if before.get(old).is_some() && (has_heir || is_gone && !reasons.is_empty()) {
            replacements.push(Replacement { old, heir: has_heir.then_some(heir), reasons, is_guess: false });
        }
    }
    replacements
}
