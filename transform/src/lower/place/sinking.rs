//! Choosing where copies of a node run less often than a single one would.
//!
//! A value that two rare error paths need has its latest block where those paths part, which may be on the main path. A
//! copy in each of them runs far less often.
//!
//! The blocks that need a value, with their common dominators, form a tree of linear size. One pass over it,
//! in preorder with a stack, gives each subtree the cheaper of one copy at its root and its children's copies.

use firth_analysis::{BlockId, Dominators, Frequencies};

use super::Demand;

/// The share that stands for equal frequencies. It allows for rounding.
const AS_OFTEN: f32 = 1.01;

/// A run of the sorted demands that one copy serves. It ends where the next begins.
pub(super) struct Group {
    /// The last block that dominates them.
    pub(super) latest: BlockId,
    pub(super) first_demand: usize,
}

/// A subtree that the pass has entered and not finished.
struct Subtree {
    root: BlockId,
    first_demand: usize,
    first_group: usize,
    /// How often the copies below the root run. It is infinite if the root itself needs the value.
    cost: f32,
}

pub(super) struct Sinking<'a> {
    dominators: &'a Dominators,
    frequencies: &'a Frequencies,
    /// A copy makes its operands worth copying, so only a limit keeps the growth linear.
    limit: u64,
    /// How often the copies may run in all, for each run of the node that they replace.
    max_frequency: f32,
    pub(super) cloned: u64,
    groups: Vec<Group>,
    open: Vec<Subtree>,
}

impl<'a> Sinking<'a> {
    pub(super) fn new(
        dominators: &'a Dominators,
        frequencies: &'a Frequencies,
        limit: usize,
        max_frequency: f32,
    ) -> Self {
        Self {
            dominators,
            frequencies,
            limit: limit as u64,
            max_frequency,
            cloned: 0,
            groups: Vec::new(),
            open: Vec::new(),
        }
    }

    pub(super) fn is_clearly_rarer(&self, block: BlockId, than: BlockId) -> bool {
        self.frequencies.block(block) < self.max_frequency * self.frequencies.block(than)
    }

    /// Sorts the demands and divides them among copies. `latest` dominates them all, and a single copy would
    /// end up in `single`. The copies of a node that is `free_to_copy` may run as often as that one would.
    pub(super) fn groups(
        &mut self,
        demands: &mut [Demand],
        latest: BlockId,
        single: BlockId,
        free_to_copy: bool,
    ) -> &[Group] {
        self.groups.clear();
        let share = if free_to_copy { AS_OFTEN } else { self.max_frequency };
        if !self.try_to_divide(demands, latest, share * self.frequencies.block(single)) {
            self.groups.clear();
            self.groups.push(Group { latest, first_demand: 0 });
        }
        self.cloned += self.groups.len() as u64 - 1;
        &self.groups
    }

    /// Makes groups, and tells whether they run less often than `max_cost`.
    fn try_to_divide(&mut self, demands: &mut [Demand], latest: BlockId, max_cost: f32) -> bool {
        if demands.iter().any(|demand| demand.block == latest) {
            // The copy that is needed there can serve all the others.
            return false;
        }
        let cost = self.divide(demands, latest);
        cost < max_cost && self.cloned + self.groups.len() as u64 <= self.limit
    }

    /// Finds the best copies below `root`, and returns how often they run.
    fn divide(&mut self, demands: &mut [Demand], root: BlockId) -> f32 {
        demands.sort_by_key(|demand| self.dominators.preorder_index(demand.block));
        self.open.clear();
        self.open.push(Subtree { root, first_demand: 0, first_group: 0, cost: 0.0 });
        for (position, &Demand { block, .. }) in demands.iter().enumerate() {
            let innermost = self.open.last().expect("the whole tree stays open");
            let fork = self.dominators.common(innermost.root, block);
            self.close_below(fork);
            if fork != block {
                let first_group = self.groups.len();
                self.open.push(Subtree {
                    root: block,
                    first_demand: position,
                    first_group,
                    cost: f32::INFINITY,
                });
            }
        }
        self.close_below(root);
        self.open[0].cost
    }

    /// Finishes the open subtrees that `fork` strictly dominates, which leaves its own on top.
    fn close_below(&mut self, fork: BlockId) {
        while let Some(subtree) = self.open.pop_if(|subtree| subtree.root != fork) {
            let at_root = self.frequencies.block(subtree.root);
            let mut cost = subtree.cost;
            if cost >= self.max_frequency * at_root {
                self.groups.truncate(subtree.first_group);
                self.groups.push(Group { latest: subtree.root, first_demand: subtree.first_demand });
                cost = at_root;
            }
            match self.open.last_mut() {
                Some(parent) if self.dominators.dominates(fork, parent.root) => parent.cost += cost,
                _ => self.open.push(Subtree { root: fork, cost, ..subtree }),
            }
        }
    }
}
