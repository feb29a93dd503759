//! What two pipelines made differently of one graph.
//!
//! A node of the common input has the same number in both results. Each pipeline numbers its new nodes by itself, so
//! those are paired by structure, spreading out from the nodes that are paired already:
//!
//! - Upwards: two paired nodes have their blocks paired, and their inputs position by position, where these do the
//!   same operation. This gets into cycles, such as a new `Phi` and its increment.
//! - Downwards: two nodes that do the same operation on paired inputs are paired.
//!
//! What is left over on one side is added, and on the other removed. A pair that differs in its operation, block or
//! inputs is changed. The pairing is a guess, but any guess gives a true account of how to get one graph from the other.

use firth_irgraph::{Mode, Opcode};
use rustc_hash::FxHashMap;

use crate::focus::Numbers;
use crate::snapshot::{FOREIGN, Input, NodeData, Number, Snapshot};

/// How a node differs from the other graph.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    Added,
    /// It has a counterpart there, which is as this text says.
    Changed(String),
    Removed,
}

impl Change {
    pub fn sign(&self) -> char {
        match self {
            Self::Added => '+',
            Self::Changed(_) => '~',
            Self::Removed => '−',
        }
    }
}

/// What a node does, whatever it does it to.
#[derive(PartialEq, Eq, Hash)]
struct Operation<'a> {
    opcode: Opcode,
    /// Two programs number their aggregate types differently, so those go by `mode_name` alone.
    mode: Option<Mode>,
    mode_name: &'a Option<String>,
    attribute: &'a Option<String>,
}

impl<'a> Operation<'a> {
    fn of(node: &'a NodeData) -> Self {
        let mode = Some(node.mode).filter(|mode| !matches!(mode, Mode::Aggregate(_)));
        Self { opcode: node.opcode, mode, mode_name: &node.mode_name, attribute: &node.attribute }
    }
}

/// Marks the nodes of `new` that differ from `old`, and adds those that only `old` has. `inherited` holds the numbers
/// of the graph that both were made from.
pub(crate) fn mark(new: &Snapshot, old: &Snapshot, inherited: &Numbers) -> Snapshot {
    let mut pairing =
        Pairing { new, old, new_of_old: FxHashMap::default(), old_of_new: FxHashMap::default() };
    for node in new.nodes.iter().filter(|node| inherited.contains(&node.number)) {
        if old.get(node.number).is_some() {
            pairing.pair(node.number, node.number);
        }
    }
    // Equal inputs are the better evidence, so they go first.
    pairing.spread_downwards();
    pairing.spread_upwards();
    pairing.spread_downwards();
    pairing.marked()
}

struct Pairing<'a> {
    new: &'a Snapshot,
    old: &'a Snapshot,
    new_of_old: FxHashMap<Number, Number>,
    old_of_new: FxHashMap<Number, Number>,
}

impl Pairing<'_> {
    fn pair(&mut self, new: Number, old: Number) {
        self.new_of_old.insert(old, new);
        self.old_of_new.insert(new, old);
    }

    /// The number by which an old node goes in the marked snapshot.
    fn translate(&self, old: Number) -> Number {
        self.new_of_old.get(&old).copied().unwrap_or(old ^ FOREIGN)
    }

    fn spread_upwards(&mut self) {
        let (new, old) = (self.new, self.old);
        let paired = new.nodes.iter().filter(|node| self.old_of_new.contains_key(&node.number));
        let mut pending: Vec<&NodeData> = paired.collect();
        while let Some(node) = pending.pop() {
            let other = &old[self.old_of_new[&node.number]];
            let inputs = node.inputs.iter().zip(&other.inputs).map(|(own, its)| (own.number, its.number));
            for (own, its) in inputs.chain(node.block.zip(other.block)) {
                let are_free = !self.old_of_new.contains_key(&own) && !self.new_of_old.contains_key(&its);
                if are_free && Operation::of(&new[own]) == Operation::of(&old[its]) {
                    self.pair(own, its);
                    pending.push(&new[own]);
                }
            }
        }
    }

    /// In the order of the listing, inputs come before their users, but for constants, which are listed last.
    fn spread_downwards(&mut self) {
        let (new, old) = (self.new, self.old);
        let mut candidates = FxHashMap::default();
        for node in new.nodes.iter().filter(|node| !self.old_of_new.contains_key(&node.number)) {
            let inputs: Vec<Number> = node.inputs.iter().map(|input| input.number).collect();
            candidates.entry((Operation::of(node), pinned_block(node), inputs)).or_insert(node.number);
        }
        let (constants, others): (Vec<_>, Vec<_>) = old.nodes.iter().partition(|node| node.is_constant());
        for node in constants.into_iter().chain(others) {
            if self.new_of_old.contains_key(&node.number) {
                continue;
            }
            let inputs = node.inputs.iter().map(|input| self.translate(input.number)).collect();
            let block = pinned_block(node).map(|block| self.translate(block));
            if let Some(twin) = candidates.remove(&(Operation::of(node), block, inputs)) {
                self.pair(twin, node.number);
            }
        }
    }

    fn marked(&self) -> Snapshot {
        let mut marked = self.new.clone();
        for node in &mut marked.nodes {
            node.change = match self.old_of_new.get(&node.number) {
                Some(&old) => self.former_state(node, &self.old[old]).map(Change::Changed),
                None => Some(Change::Added),
            };
        }
        for node in self.old.nodes.iter().filter(|node| !self.new_of_old.contains_key(&node.number)) {
            marked.push(self.removed(node));
        }
        // A removed `Proj` of a tuple that stays is drawn at the foot of that.
        for position in self.new.nodes.len()..marked.nodes.len() {
            let proj = marked.nodes[position].number;
            if let Some(tuple) = marked[proj].tuple().filter(|&tuple| !marked[tuple].is_removed()) {
                marked[proj].home = marked[tuple].home;
                marked[tuple].projs.push(proj);
            }
        }
        marked
    }

    /// What a node's counterpart has that the node has not, if anything.
    fn former_state(&self, node: &NodeData, former: &NodeData) -> Option<String> {
        let mut parts = Vec::new();
        if Operation::of(node) != Operation::of(former) {
            let caption = former.caption.as_ref().or(former.mode_name.as_ref());
            parts.push(format!("was {}({})", former.opcode, caption.map_or("", String::as_str)));
        }
        let former_inputs = former.inputs.iter().map(|input| self.translate(input.number));
        if !former_inputs.eq(node.inputs.iter().map(|input| input.number)) {
            let inputs: Vec<String> = former.inputs.iter().map(|input| self.spell(input.number)).collect();
            parts.push(format!("took {}", inputs.join(", ")));
        }
        if former.block.map(|block| self.translate(block)) != node.block {
            parts
                .push(former.block.map_or("floated".into(), |block| format!("was in {}", self.spell(block))));
        }
        (!parts.is_empty()).then(|| parts.join("\n"))
    }

    /// An old node, as the picture names it.
    fn spell(&self, old: Number) -> String {
        match (&self.old[old].caption, self.new_of_old.get(&old)) {
            (Some(value), _) if self.old[old].is_constant() => value.clone(),
            (_, Some(new)) => format!("%{new}"),
            (_, None) => format!("−%{old}"),
        }
    }

    fn removed(&self, node: &NodeData) -> NodeData {
        let translate = |number| self.translate(number);
        let loops_around = node.in_loop.into_iter().flat_map(|_| self.old.loops_around(node.number));
        let mut headers = loops_around.map(|position| translate(self.old.loops[position].header));
        let unpaired_projs = node.projs.iter().filter(|proj| !self.new_of_old.contains_key(proj));
        NodeData {
            number: translate(node.number),
            inputs: node.inputs.iter().map(|&it| Input { number: translate(it.number), ..it }).collect(),
            block: node.block.map(translate),
            home: node.home.map(translate),
            in_loop: headers.find_map(|header| self.new.get(header)?.in_loop),
            dominator: node.dominator.map(translate),
            projs: unpaired_projs.copied().map(translate).collect(),
            change: Some(Change::Removed),
            ..node.clone()
        }
    }
}

fn pinned_block(node: &NodeData) -> Option<Number> {
    node.block.filter(|_| !node.opcode.is_floating())
}
