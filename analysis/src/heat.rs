//! What a profile adds to frequencies: counts, and whether a block is worth time or space.

use firth_irgraph::{Declarations, Graph};

use crate::probabilities::stated_weight;
use crate::{BlockId, Cfg};

/// How much a block ran while a profile was recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(clippy::exhaustive_enums, reason = "a count is zero, or below the hot count, or not")]
pub enum Heat {
    /// It never ran, so it should be small.
    Cold,
    /// It ran, but not often.
    Warm,
    /// It ran at least [`hot_count`](firth_irgraph::Function::hot_count) times, so it should be fast.
    Hot,
}

/// What is known of a function that has a profile.
#[derive(Clone, Debug)]
pub(crate) struct Profiled {
    entry_count: f64,
    hot_count: f64,
    /// Whether each block ran at all. Frequencies cannot tell, as none is zero.
    has_run: Vec<bool>,
}

impl Profiled {
    pub(crate) fn of(declarations: &Declarations, graph: &Graph, cfg: &Cfg) -> Option<Self> {
        let attributes = declarations.entity(graph.function()).as_function()?;
        let entry_count = attributes.entry_count?;
        let hot_count = attributes.hot_count.unwrap_or(u64::MAX);

        let mut has_run = vec![false; cfg.len()];
        let mut pending = if entry_count > 0 { vec![BlockId::START] } else { Vec::new() };
        while let Some(block) = pending.pop() {
            if std::mem::replace(&mut has_run[block.index()], true) {
                continue;
            }
            for (&exit, &target) in cfg.exits(block).iter().zip(cfg.successors(block)) {
                if stated_weight(graph, exit) != Some(0.0) {
                    pending.push(target);
                }
            }
        }
        Some(Self { entry_count: entry_count as f64, hot_count: hot_count as f64, has_run })
    }

    pub(crate) fn count(&self, block: BlockId, frequency: f32) -> f64 {
        if self.has_run[block.index()] { self.entry_count * f64::from(frequency) } else { 0.0 }
    }

    pub(crate) fn heat(&self, block: BlockId, frequency: f32) -> Heat {
        if !self.has_run[block.index()] {
            Heat::Cold
        } else if self.count(block, frequency).round() < self.hot_count {
            Heat::Warm
        } else {
            Heat::Hot
        }
    }
}
