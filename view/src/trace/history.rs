//! The steps of a trace. `view/trace/history.js` reads what is serialised here.
//!
//! A pass changes few nodes, so each version of a node is stored once, and a state of the graph lists versions.

use std::time::Duration;

use firth_backend::Listing;
use firth_irgraph::{Declarations, Graph, Mode, Name, Opcode, Printer, Stamp};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::TraceOptions;
use super::journal::{self, Making, Replacement};
use crate::names;
use crate::snapshot::{NodeData, Number, Snapshot};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Kind {
    Input,
    Pass,
    ProgramPass,
    Phase,
    /// A program pass that removed the function.
    Removal,
    Failure,
}

#[derive(Debug, Serialize)]
pub(super) struct Step {
    name: String,
    kind: Kind,
    milliseconds: Option<f64>,
    /// The position of the state that it left.
    state: usize,
    /// What it shows in place of a listing.
    text: Option<String>,
    made: Vec<Making>,
    replaced: Vec<Replacement>,
}

/// A node, as it is during one or more steps.
#[derive(Debug, PartialEq, Eq, Hash, Serialize)]
pub(super) struct Version {
    number: Number,
    opcode: String,
    /// Whether it yields data, memory, control or a tuple.
    yields: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mode: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    caption: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    remark: Option<String>,
    inputs: Vec<Number>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    projs: Vec<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    block: Option<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    home: Option<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    /// The position of its source file, and its line there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<(usize, u32)>,
}

#[derive(Debug, Serialize)]
pub(super) struct State {
    /// In the order of the listing.
    versions: Vec<usize>,
    /// Each comes after the one around it.
    loops: Vec<Loop>,
    /// The jumps and `Proj`s that close loops.
    backedges: Vec<Number>,
}

#[derive(Debug, Serialize)]
struct Loop {
    header: Number,
    parent: Option<usize>,
    /// Those that are in no loop within it.
    blocks: Vec<Number>,
}

#[derive(Debug)]
pub(super) struct History {
    pub options: TraceOptions,
    pub function: String,
    pub source_files: Vec<Name>,
    /// Each with its position.
    pub versions: FxHashMap<Version, usize>,
    pub states: Vec<State>,
    pub steps: Vec<Step>,
    pub code: Option<Listing>,
    /// The latest state, and the graph's stamp then.
    latest: Option<(Snapshot, Stamp)>,
    journal_length: usize,
}

impl Step {
    pub fn new(name: &str, kind: Kind, time: Option<Duration>) -> Self {
        let milliseconds = time.map(|time| time.as_micros() as f64 / 1e3);
        Self {
            name: name.into(),
            kind,
            milliseconds,
            state: 0,
            text: None,
            made: Vec::new(),
            replaced: Vec::new(),
        }
    }
}

impl Version {
    fn new(node: &NodeData) -> Self {
        // These have the location of whatever happened to need them first, which would only mislead.
        let is_shared = node.is_constant() || node.opcode == Opcode::Phi;
        let location = node.location.filter(|location| !is_shared && location.line() > 0);
        Self {
            number: node.number,
            opcode: node.opcode.to_string(),
            yields: match node.mode {
                Mode::Memory => "memory",
                Mode::Control | Mode::Block => "control",
                Mode::Tuple => "tuple",
                _ => "data",
            },
            name: node.name.clone(),
            mode: node.mode_name.clone(),
            caption: node.caption.clone(),
            remark: node.remark.clone(),
            inputs: node.inputs.iter().map(|input| input.number).collect(),
            projs: node.projs.clone(),
            block: node.block,
            home: node.home,
            text: node.text.clone(),
            at: location.map(|location| (location.file().index(), location.line())),
        }
    }
}

impl State {
    fn new(snapshot: &Snapshot, versions: Vec<usize>) -> Self {
        let loops =
            snapshot.loops.iter().map(|it| Loop { header: it.header, parent: it.parent, blocks: Vec::new() });
        let mut state = Self { versions, loops: loops.collect(), backedges: Vec::new() };
        for block in snapshot.blocks() {
            if let Some(position) = block.in_loop {
                state.loops[position].blocks.push(block.number);
            }
            state.backedges.extend(block.inputs.iter().filter(|it| it.is_backedge).map(|it| it.number));
        }
        state
    }
}

impl History {
    pub fn new(declarations: &Declarations, graph: &Graph, options: TraceOptions) -> Self {
        let mut history = Self {
            options,
            function: names::full(declarations.name(graph.function())),
            source_files: declarations.source_files().to_vec(),
            versions: FxHashMap::default(),
            states: Vec::new(),
            steps: Vec::new(),
            code: None,
            latest: None,
            journal_length: graph.journal().len(),
        };
        history.add_graph(Step::new("input", Kind::Input, None), declarations, graph);
        history
    }

    pub fn add_graph(&mut self, mut step: Step, declarations: &Declarations, graph: &Graph) {
        let edits = graph.journal().get(self.journal_length..).unwrap_or_default();
        self.journal_length = graph.journal().len();
        if self.latest.as_ref().is_none_or(|&(_, stamp)| stamp != graph.stamp()) {
            let snapshot = Snapshot::new(declarations, &Printer::new(declarations), graph);
            if let Some((before, _)) = &self.latest {
                step.made = journal::makings(edits);
                step.replaced = journal::replacements(edits, before, &snapshot);
            }
            self.add_state(&snapshot);
            self.latest = Some((snapshot, graph.stamp()));
        }
        self.add_step(step);
    }

    /// Does nothing if the edits have cancelled out.
    fn add_state(&mut self, snapshot: &Snapshot) {
        let mut position = |node| {
            let next = self.versions.len();
            *self.versions.entry(Version::new(node)).or_insert(next)
        };
        let versions: Vec<usize> = snapshot.nodes.iter().map(&mut position).collect();
        if self.states.last().is_none_or(|last| last.versions != versions) {
            self.states.push(State::new(snapshot, versions));
        }
    }

    pub fn add_removal(&mut self, step: Step) {
        if self.latest.take().is_some() {
            let text =
                format!("`{}` removed the function: it was inlined everywhere, or never called.", step.name);
            self.add_text(Step { kind: Kind::Removal, ..step }, text);
        }
    }

    pub fn add_text(&mut self, step: Step, text: String) {
        self.add_step(Step { text: Some(text), ..step });
    }

    fn add_step(&mut self, step: Step) {
        self.steps.push(Step { state: self.states.len() - 1, ..step });
    }
}
