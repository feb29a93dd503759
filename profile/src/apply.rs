//! Writing a profile into a program.
//!
//! Each branch that ran gets weights, and each function its entry count. A block's count is then the product of that
//! and its frequency, which stays about right however passes copy, split and merge blocks.

use std::cell::LazyCell;

use firth_analysis::{Analyses, Cfg, Frequencies};
use firth_irgraph::{Entity, EntityKind, Graph, Linkage, Name, Program};
use firth_transform::set_weights;
use rustc_hash::FxHashMap;

use crate::Profile;
use crate::identity::{Referrers, spelling};
use crate::record::{Record, counted_exits};

/// The hot edges are the most frequent ones, as many as make this percentage of all that were taken. LLVM's is the
/// same.
const HOT_PERCENT: u128 = 99;
/// However short the run was, what ran once is not hot.
const LEAST_HOT_COUNT: u64 = 2;

/// What became of each function when a profile was applied.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Applied {
    /// How many functions got their counts.
    pub functions: usize,
    /// Those that have changed since the profile was recorded, and were left alone.
    pub changed: Vec<Name>,
    /// Those that the profile does not name, which were left alone too.
    pub unknown: Vec<Name>,
}

/// A profile was recorded from another program.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the profile is of another program: of this one's {defined} functions it names {named}, and fits {unchanged}"
)]
pub struct WrongProgram {
    defined: usize,
    named: usize,
    unchanged: usize,
}

impl Profile {
    /// Tells what [`apply`](Self::apply) would, and changes nothing.
    pub fn check(&self, program: &Program) -> Result<Applied, WrongProgram> {
        self.compare(program).map(|(applied, _)| applied)
    }

    /// Gives each function its counts, as branch weights and an entry count. The program may be one file of the one
    /// that was recorded. No pass should have run on it, since a function that has changed gets nothing.
    ///
    /// The profile is refused if it names fewer than half of the program's functions, or if the program has a `main`
    /// and nothing else shows the two to belong together.
    pub fn apply(&self, program: &mut Program) -> Result<Applied, WrongProgram> {
        let (applied, records) = self.compare(program)?;
        let hot_count = self.hot_count();
        for (function, record) in records {
            // An instrumented build may have called the library's copy, which has no counters.
            if record.calls == 0 && program.entity(function).linkage == Linkage::AvailableExternally {
                continue;
            }
            let (_, graphs) = program.split_mut();
            let graph = graphs.get_mut(function).expect("its record was found by its graph");
            weigh_branches(graph, &record);
            let own_hot_count = own_hot_count(program, function, &record, hot_count);
            if let EntityKind::Function(attributes) = &mut program.entity_mut(function).kind {
                attributes.entry_count = Some(record.calls);
                attributes.hot_count = Some(own_hot_count);
            }
        }
        Ok(applied)
    }

    /// Finds the record of each function that has one.
    fn compare(&self, program: &Program) -> Result<(Applied, Vec<(Entity, Record)>), WrongProgram> {
        let mut applied = Applied::default();
        let mut records = Vec::new();
        let referrers = LazyCell::new(|| Referrers::new(program));
        for graph in program.graphs().iter() {
            let name = program.name(graph.function());
            match self.record_of(program, graph, &Cfg::new(graph), &referrers) {
                Some(record) => records.push((graph.function(), record)),
                None if self.names(name) => applied.changed.push(name.clone()),
                None => applied.unknown.push(name.clone()),
            }
        }
        applied.functions = records.len();

        let named = applied.functions + applied.changed.len();
        let is_mostly_unknown = applied.unknown.len() > named;
        // Every program has a `main`, so that name alone proves nothing. Its file may have changed all over, but then
        // it still refers to the other files.
        let has_main = program.find("main").is_some_and(|main| program.is_defined(main));
        let mut declared = program.entities().filter(|&entity| !program.is_defined(entity));
        let is_stranger =
            has_main && records.is_empty() && !declared.any(|entity| self.names(program.name(entity)));
        if is_mostly_unknown || is_stranger {
            return Err(WrongProgram {
                defined: named + applied.unknown.len(),
                named,
                unchanged: records.len(),
            });
        }
        Ok((applied, records))
    }

    fn names(&self, name: &Name) -> bool {
        self.namesakes(&spelling(name)).next().is_some()
    }

    /// The count of the least frequent hot edge in the whole profile. A call counts as an edge.
    fn hot_count(&self) -> u64 {
        let mut counts: Vec<u64> = self.functions.iter().map(|record| record.calls).collect();
        counts.extend(self.functions.iter().flat_map(|record| record.edges.iter().flatten()));
        counts.sort_unstable();
        let total: u128 = counts.iter().map(|&count| u128::from(count)).sum();
        let mut covered = 0;
        for &count in counts.iter().rev() {
            covered += u128::from(count);
            if 100 * covered >= HOT_PERCENT * total {
                return count.max(LEAST_HOT_COUNT);
            }
        }
        LEAST_HOT_COUNT
    }
}

/// A branch that never ran keeps the weights that it has, such as those from `__builtin_expect`.
fn weigh_branches(graph: &mut Graph, record: &Record) {
    let cfg = Cfg::new(graph);
    for (block, counts) in cfg.ids().zip(&record.edges).filter(|(_, counts)| counts.len() > 1) {
        let count_of: FxHashMap<_, _> = counted_exits(&cfg, block).iter().zip(counts).collect();
        let branch = graph.terminator(cfg.node(block)).expect("the block has exits");
        set_weights(graph, branch, |edge| count_of.get(&edge).map_or(0.0, |&&count| count as f64));
    }
}

/// The program's hot count, lowered as far as it takes for each of a function's hot blocks to reach it.
///
/// Weights are rounded, and cannot say that a loop makes more than 65,536 trips. So the count that follows from them
/// may be far below the one that was recorded.
fn own_hot_count(program: &Program, function: Entity, record: &Record, hot_count: u64) -> u64 {
    let graph = program.graph(function).expect("its record was found by its graph");
    let analyses = Analyses::default();
    let cfg = analyses.get::<Cfg>(program, graph);
    let frequencies = analyses.get::<Frequencies>(program, graph);
    let hot_blocks = cfg.ids().zip(record.block_counts(&cfg)).filter(|&(_, count)| count >= hot_count);
    let estimates = hot_blocks.map(|(block, _)| record.calls as f64 * f64::from(frequencies.block(block)));
    estimates.map(|estimate| estimate as u64).fold(hot_count, u64::min).max(LEAST_HOT_COUNT)
}
