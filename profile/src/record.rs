//! What a profile holds, and how it is made from counts.

use std::cell::LazyCell;

use firth_analysis::{BlockId, Cfg};
use firth_interpreter::Counts;
use firth_irgraph::{Entity, Graph, Node, NodeMap, Program};
use serde::{Deserialize, Serialize};

use crate::identity::{Checksum, Referrers, spelling, tell_twins_apart};

/// How often each function of a program was called and each of its edges was taken, in one or more runs.
///
/// ```
/// use firth_interpreter::{Interpreter, Library};
/// use firth_irgraph::Program;
/// use firth_profile::Profile;
///
/// let mut program = Program::from_text(
///     "example.fir",
///     "firth 1
///      function @main: fn() -> i32 {
///      block %entry
///        (memory %memory) = Start
///        Return %memory, i32 0
///      }",
/// )?;
/// let library = Library::default();
/// let mut interpreter = Interpreter::new(&program, &library, Default::default())?;
/// interpreter.run_main(&["example".as_bytes()])?;
/// let profile = Profile::from_counts(&program, &interpreter.counts());
/// drop(interpreter);
///
/// assert!(profile.apply(&mut program)?.changed.is_empty());
/// let main = program.entity(program.find("main").unwrap());
/// assert_eq!(main.as_function().unwrap().entry_count, Some(1));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    /// Every function that the program defines, called or not, sorted by name and checksum.
    pub(crate) functions: Vec<Record>,
}

/// The counts of one function.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Record {
    pub(crate) name: String,
    pub(crate) checksum: Checksum,
    /// Its [`Referrers`], if the program has another function with the same name and checksum.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) referrers: Option<Checksum>,
    pub(crate) calls: u64,
    /// For each block, the counts of its [`counted_exits`]. There are none if the function was never called.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) edges: Vec<Vec<u64>>,
}

/// The edges out of a block, unless it leaves the function. No counter can be put on an edge into the end block.
pub(crate) fn counted_exits(cfg: &Cfg, block: BlockId) -> &[Node] {
    if cfg.successors(block) == [cfg.end()] { &[] } else { cfg.exits(block) }
}

/// All the blocks but the end block.
pub(crate) fn counted_blocks(cfg: &Cfg) -> impl Iterator<Item = BlockId> + use<> {
    cfg.ids().take(cfg.len() - 1)
}

impl Record {
    pub(crate) fn new(program: &Program, graph: &Graph, calls: u64, count_of: impl Fn(Node) -> u64) -> Self {
        let cfg = Cfg::new(graph);
        let mut edges = Vec::new();
        if calls > 0 {
            for block in counted_blocks(&cfg) {
                edges.push(counted_exits(&cfg, block).iter().map(|&edge| count_of(edge)).collect());
            }
        }
        let name = spelling(program.name(graph.function()));
        Self { name, checksum: Checksum::of(program, graph, &cfg), referrers: None, calls, edges }
    }

    /// What tells it from the records of other functions.
    fn key(&self) -> (&str, Checksum, Option<Checksum>) {
        (&self.name, self.checksum, self.referrers)
    }

    /// Whether it has a count for each edge of this graph, or none at all. A file may have been edited.
    pub(crate) fn has_shape_of(&self, cfg: &Cfg) -> bool {
        let lengths = counted_blocks(cfg).map(|block| counted_exits(cfg, block).len());
        (self.calls == 0 && self.edges.is_empty()) || self.edges.iter().map(Vec::len).eq(lengths)
    }

    /// How often each block of a graph of its shape was entered. Whatever reaches a block that leaves the function is
    /// taken to reach the end block.
    pub(crate) fn block_counts(&self, cfg: &Cfg) -> Vec<u64> {
        let mut counts = vec![0u64; cfg.len()];
        counts[BlockId::START.index()] = self.calls;
        for (block, edges) in cfg.ids().zip(&self.edges) {
            let leaving = [counts[block.index()]];
            let edges = if edges.is_empty() { &leaving[..] } else { edges };
            for (target, &count) in cfg.successors(block).iter().zip(edges) {
                counts[target.index()] = counts[target.index()].saturating_add(count);
            }
        }
        counts
    }

    /// Adds the counts of another run of the same code.
    pub(crate) fn add(&mut self, other: &Self) {
        self.calls = self.calls.saturating_add(other.calls);
        if self.edges.is_empty() {
            self.edges.clone_from(&other.edges);
        } else {
            for (total, &count) in self.edges.iter_mut().flatten().zip(other.edges.iter().flatten()) {
                *total = total.saturating_add(count);
            }
        }
    }
}

impl Profile {
    /// The profile of what an interpreter has executed of this program.
    pub fn from_counts(program: &Program, counts: &Counts) -> Self {
        Self::from_functions(program, |graph| {
            let function = graph.function();
            Record::new(program, graph, counts.calls(function), |edge| counts.edge(function, edge))
        })
    }

    /// The profile with a record for each function of a program, which are asked for in order.
    pub(crate) fn from_functions(program: &Program, mut record: impl FnMut(&Graph) -> Record) -> Self {
        let mut records: Vec<_> =
            program.graphs().iter().map(|graph| (graph.function(), record(graph))).collect();
        tell_twins_apart(program, &mut records);
        Self::from_records(records.into_iter().map(|(_, record)| record))
    }

    pub(crate) fn from_records(records: impl IntoIterator<Item = Record>) -> Self {
        let mut functions: Vec<Record> = records.into_iter().collect();
        functions.sort_by(|a, b| a.key().cmp(&b.key()));
        functions.dedup_by(|later, kept| {
            let is_same = later.key() == kept.key();
            if is_same {
                kept.add(later);
            }
            is_same
        });
        Self { functions }
    }

    /// Adds the counts of another profile. Those of a function that differs between the two are kept apart.
    pub fn merge(&mut self, other: Self) {
        *self = Self::from_records(std::mem::take(&mut self.functions).into_iter().chain(other.functions));
    }

    /// The name of each function, in order, and how often it was called.
    pub fn calls(&self) -> impl Iterator<Item = (&str, u64)> {
        self.functions.iter().map(|record| (record.name.as_str(), record.calls))
    }

    /// How often each block of a function was entered. It is `None` if the profile does not know the function as it is
    /// now.
    pub fn block_counts(&self, program: &Program, function: Entity) -> Option<NodeMap<u64>> {
        let graph = program.graph(function)?;
        let cfg = Cfg::new(graph);
        let record = self.record_of(program, graph, &cfg, &LazyCell::new(|| Referrers::new(program)))?;
        let mut counts = NodeMap::new(graph);
        for (&block, count) in cfg.blocks().iter().zip(record.block_counts(&cfg)) {
            counts[block] = count;
        }
        Some(counts)
    }
}
