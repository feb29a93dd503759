//! Recognising a function in a later compilation: by its name, and by a checksum of what its counts depend on.
//!
//! Checksums are stored, so the way that they are made is part of the file format.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use firth_analysis::{BlockId, Cfg};
use firth_irgraph::{Declarations, Entity, Graph, Name, Node, Op, Opcode, Program, Scalar, Symbol, ops};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::Profile;
use crate::record::{Record, counted_blocks};

/// The two constants of the 64-bit FNV-1a hash. No hasher of the standard library promises to stay the same.
const FNV_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
const FNV_PRIME: u64 = 0x0100_0000_01b3;
const HEXADECIMAL_DIGITS: usize = 16;

/// A hash of a function's control flow, of what its branches test, and of the names that it calls.
///
/// It is stored as text, since many readers of JSON round numbers of this size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Checksum(u64);

impl Checksum {
    pub(crate) fn of(declarations: &Declarations, graph: &Graph, cfg: &Cfg) -> Self {
        let mut checksum = Self(FNV_BASIS);
        for block in counted_blocks(cfg) {
            checksum.add_block(declarations, graph, cfg, block);
        }
        checksum
    }

    fn add_block(&mut self, declarations: &Declarations, graph: &Graph, cfg: &Cfg, block: BlockId) {
        self.add("block");
        for successor in cfg.successors(block) {
            self.add(successor.index());
        }
        if let Some(terminator) = graph.terminator(cfg.node(block)) {
            self.add_test(graph, terminator);
        }
        // The nodes of a block are in no fixed order.
        let callees = graph.body(cfg.node(block)).filter_map(|node| graph.direct_callee(node));
        let mut names: Vec<String> = callees.map(|callee| spelling(declarations.name(callee))).collect();
        names.iter_mut().for_each(|name| name.truncate(stem(name).len()));
        names.sort();
        names.into_iter().for_each(|name| self.add(name));
    }

    fn add_test(&mut self, graph: &Graph, terminator: Node) {
        match graph.op(terminator) {
            Op::Cond(_) => {
                let [condition] = graph.operands(terminator);
                let Some(ops::Cmp { relation, left, right, .. }) = graph.view(condition) else { return };
                // Which of two variables comes first depends on their numbers, which a stored file need not keep.
                match graph.as_const(left).or(graph.as_const(right)) {
                    Some(constant) => {
                        self.add(relation.name());
                        self.add_constant(constant);
                    }
                    None => self.add(relation.name().min(relation.swapped().name())),
                }
            }
            Op::Switch(table) => {
                for (value, target) in &table.cases {
                    self.add_constant(value);
                    self.add(target);
                }
            }
            _ => {}
        }
    }

    fn add_constant(&mut self, constant: &Scalar) {
        self.add(constant.to_u64().unwrap_or(u64::MAX));
    }

    /// Adds the text of a word, and a space to set it off from the next.
    fn add(&mut self, word: impl ToString) {
        for byte in word.to_string().bytes().chain([b' ']) {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(FNV_PRIME);
        }
    }
}

impl From<Checksum> for String {
    fn from(checksum: Checksum) -> Self {
        format!("{:0HEXADECIMAL_DIGITS$x}", checksum.0)
    }
}

impl TryFrom<String> for Checksum {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let number = u64::from_str_radix(&text, 16).ok().filter(|_| text.len() == HEXADECIMAL_DIGITS);
        number.map(Self).ok_or_else(|| format!("a checksum has {HEXADECIMAL_DIGITS} hexadecimal digits"))
    }
}

/// A name as text. One that is not UTF-8 is escaped, so that it stays distinct from others.
pub(crate) fn spelling(name: &Name) -> String {
    let bytes = name.as_bytes();
    String::from_utf8(bytes.to_vec()).unwrap_or_else(|_| bytes.escape_ascii().to_string())
}

/// A name without the dot and the number that linking adds when two files have a `static` of one name.
fn stem(name: &str) -> &str {
    match name.rsplit_once('.') {
        Some((stem, number)) if number.parse::<u32>().is_ok() => stem,
        _ => name,
    }
}

/// For each function that others refer to, a checksum of their names.
///
/// Which of two `static` namesakes is renamed depends on the order in which their files are linked. But each is referred
/// to from its own file alone, so this tells them apart, in any order and also in one file.
pub(crate) struct Referrers(FxHashMap<Entity, Checksum>);

impl Referrers {
    pub(crate) fn new(program: &Program) -> Self {
        let mut names: FxHashMap<Entity, BTreeSet<String>> = FxHashMap::default();
        for graph in program.graphs().iter() {
            let referrer = spelling(program.name(graph.function()));
            for node in graph.nodes_of([Opcode::SymConst]) {
                if let Op::SymConst(Symbol::Address(entity)) = *graph.op(node)
                    && program.graph(entity).is_some()
                {
                    names.entry(entity).or_default().insert(stem(&referrer).to_owned());
                }
            }
        }
        let checksum = |names: BTreeSet<String>| {
            let mut checksum = Checksum(FNV_BASIS);
            names.into_iter().for_each(|name| checksum.add(name));
            checksum
        };
        Self(names.into_iter().map(|(function, names)| (function, checksum(names))).collect())
    }

    pub(crate) fn of(&self, function: Entity) -> Option<Checksum> {
        self.0.get(&function).copied()
    }
}

/// Gives each record its referrers, if its name and checksum are not enough to know it by.
pub(crate) fn tell_twins_apart(program: &Program, records: &mut [(Entity, Record)]) {
    let key = |record: &Record| (stem(&record.name).to_owned(), record.checksum);
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    for (_, record) in records.iter() {
        *counts.entry(key(record)).or_default() += 1;
    }
    let referrers = LazyCell::new(|| Referrers::new(program));
    for (function, record) in records {
        if counts[&key(record)] > 1 {
            record.referrers = referrers.of(*function);
        }
    }
}

impl Profile {
    /// The records that may be of the function with this name, whatever their checksums.
    ///
    /// A profile is recorded from the linked program, and may be applied to one file of it, or to its files in another
    /// order. So a function answers to all the names that linking may have given it.
    pub(crate) fn namesakes<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Record> {
        let wanted = stem(name);
        // Nothing sorts between a stem and the names that continue it with a dot, but for a few rare characters.
        let first = self.functions.partition_point(|record| record.name.as_str() < wanted);
        let nearby = self.functions[first..]
            .iter()
            .take_while(move |record| record.name.strip_prefix(wanted).is_some_and(|rest| rest < "/"));
        nearby.filter(move |record| stem(&record.name) == wanted)
    }

    /// The counts of a function, if it was the same when they were recorded. Where not even the referrers tell which of
    /// several equal functions this is, their counts are added up.
    pub(crate) fn record_of(
        &self,
        program: &Program,
        graph: &Graph,
        cfg: &Cfg,
        referrers: &LazyCell<Referrers, impl FnOnce() -> Referrers>,
    ) -> Option<Record> {
        let name = spelling(program.name(graph.function()));
        let checksum = Checksum::of(program, graph, cfg);
        let mut matching: Vec<&Record> = self
            .namesakes(&name)
            .filter(|record| record.checksum == checksum && record.has_shape_of(cfg))
            .collect();
        let has_same_referrers = |record: &&Record| record.referrers == referrers.of(graph.function());
        if matching.len() > 1 && matching.iter().any(has_same_referrers) {
            matching.retain(has_same_referrers);
        }
        let (&first, others) = matching.split_first()?;
        let mut total = first.clone();
        others.iter().for_each(|record| total.add(record));
        Some(total)
    }
}
