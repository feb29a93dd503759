//! The random numbers from which a scenario is made up.

use std::hash::BuildHasher;

use fastrand::Rng;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// A point at which something is made up: a site, or a parameter counted from the end, and how often it has been there.
type Decision = (u32, u32);

/// What decides a scenario. Each decision has its own random numbers, so changing one leaves the others as they were.
#[derive(Clone)]
pub(super) struct Choices {
    pub seed: u64,
    changed: FxHashMap<Decision, u64>,
    /// The decisions that the latest run with these choices made, in order.
    made: Vec<Decision>,
    /// The bits of those arguments that are not left to chance.
    pub arguments: Vec<Option<u128>>,
}

impl Choices {
    pub fn new(random: &mut Rng) -> Self {
        Self { seed: random.u64(..), changed: FxHashMap::default(), made: Vec::new(), arguments: Vec::new() }
    }

    /// The same, but for a few decisions. The last ones are likeliest to be what stopped the run.
    pub fn varied(&self, random: &mut Rng) -> Self {
        const RECENT: usize = 4;
        let mut varied = Self { made: Vec::new(), ..self.clone() };
        for _ in 0..random.usize(1..=3).min(self.made.len()) {
            let first = if random.bool() { self.made.len().saturating_sub(RECENT) } else { 0 };
            varied.changed.insert(self.made[random.usize(first..self.made.len())], random.u64(..));
        }
        varied
    }

    pub fn fix_arguments(&mut self, arguments: &[Option<u128>]) {
        self.arguments = arguments.into();
    }

    pub fn random_for(&mut self, decision: Decision) -> Rng {
        self.made.push(decision);
        Rng::with_seed(
            self.changed
                .get(&decision)
                .copied()
                .unwrap_or_else(|| FxBuildHasher.hash_one((self.seed, decision))),
        )
    }
}
