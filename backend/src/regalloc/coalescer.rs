//! What a coalescer decides: which values should share a register.

use super::SpillPlan;
use super::preferences::{Preference, Weighted};
use crate::machine::{Class, Liveness, MachineFunction, Role, Value};

/// Decides which copies are worth removing, by merging their two values into one group.
///
/// The values of a group aim at one register: the first that any of them gets. A value whose group's register is taken
/// gets another, and the copy stays. So a group whose values interfere makes the code worse, but never wrong.
///
/// ```
/// use std::sync::Arc;
///
/// use firth_backend::machine::{Liveness, MachineFunction};
/// use firth_backend::{Coalescer, Groups, Options, SpillPlan};
///
/// /// Merges the values of each copy that runs more often than its function.
/// struct InLoops;
///
/// impl Coalescer for InLoops {
///     fn coalesce(&self, _: &MachineFunction, _: &Liveness, _: &SpillPlan, groups: &mut Groups) {
///         for copy in groups.copies().to_vec() {
///             if copy.frequency > 1.0 {
///                 groups.merge(copy.from, copy.to);
///             }
///         }
///     }
/// }
///
/// let mut options = Options::default();
/// options.coalescer = Some(Arc::new(InLoops));
/// ```
pub trait Coalescer: Send + Sync {
    /// Merges some of the groups of one function. At first each value is a group of its own.
    fn coalesce(
        &self,
        function: &MachineFunction,
        liveness: &Liveness,
        plan: &SpillPlan,
        groups: &mut Groups,
    );
}

/// A copy that is needed unless two values share a register. It is from an argument to its block parameter, or from an
/// operand to a result that is best computed in its place.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Affinity {
    /// The argument or the operand.
    pub from: Value,
    /// The parameter or the result.
    pub to: Value,
    /// How often the copy would run for each call of the function.
    pub frequency: f32,
}

/// A partition of a function's values, as a union-find forest.
#[derive(Clone, Debug)]
pub struct Groups {
    copies: Vec<Affinity>,
    /// For each value. A leader is its own parent.
    parents: Vec<Value>,
    /// For each leader, how many values its group has.
    sizes: Vec<u32>,
    /// For each value.
    classes: Vec<Class>,
}

impl Groups {
    pub(crate) fn new(function: &MachineFunction) -> Self {
        let count = function.value_count();
        let values = (0..count as u32).map(Value);
        Self {
            copies: copies(function),
            parents: values.clone().collect(),
            sizes: vec![1; count],
            classes: values.map(|value| function.class(value)).collect(),
        }
    }

    /// The copies that coalescing could remove, block by block.
    pub fn copies(&self) -> &[Affinity] {
        &self.copies
    }

    /// The value that stands for this one's group.
    pub fn leader(&self, mut value: Value) -> Value {
        while self.parents[value.index()] != value {
            value = self.parents[value.index()];
        }
        value
    }

    /// Makes one group of those of two values. Panics unless they are of one class.
    pub fn merge(&mut self, first: Value, second: Value) {
        let is_possible = self.classes[first.index()] == self.classes[second.index()];
        assert!(
            is_possible,
            "{first} and {second} are of different classes, so they cannot share a register"
        );
        let mut leaders = [self.leader(first), self.leader(second)];
        // The smaller goes below the larger, which keeps every path short.
        leaders.sort_by_key(|leader| self.sizes[leader.index()]);
        let [smaller, larger] = leaders;
        if smaller != larger {
            self.parents[smaller.index()] = larger;
            self.sizes[larger.index()] += self.sizes[smaller.index()];
        }
    }
}

fn copies(function: &MachineFunction) -> Vec<Affinity> {
    let flow = function.flow();
    let mut copies = Vec::new();
    for block in flow.blocks() {
        let frequency = flow.frequency(block);
        for instruction in function.block(block).instructions {
            let operands = function.operands(instruction);
            let last_result = operands.iter().rfind(|operand| !operand.is_use());
            for (position, operand) in operands.iter().enumerate().filter(|(_, operand)| operand.is_use()) {
                let update = operands.get(position + 1).filter(|next| next.role == Role::Update);
                let result = update.or(last_result.filter(|_| instruction.prefers_place_of(position)));
                let result =
                    result.filter(|result| function.class(result.value) == function.class(operand.value));
                copies.extend(result.map(|result| Affinity {
                    from: operand.value,
                    to: result.value,
                    frequency,
                }));
            }
        }
        if let &[join] = flow.successors(block) {
            let pairs = function.block(block).arguments.iter().zip(function.block(join).parameters);
            copies.extend(pairs.map(|(&from, &to)| Affinity { from, to, frequency }));
        }
    }
    copies
}

/// A coalescer's groups, as assignment uses them.
pub(super) struct Coalesced {
    /// For each value, its leader, and how many copies the value saves by keeping to its group.
    affinities: Vec<Weighted<Value>>,
}

impl Coalesced {
    pub(super) fn new(groups: &Groups) -> Self {
        let leaders = groups.parents.iter().map(|&parent| groups.leader(parent));
        let mut this =
            Self { affinities: leaders.map(|leader| Weighted { choice: leader, weight: 0.0 }).collect() };
        for copy in &groups.copies {
            if this.are_merged(copy.from, copy.to) {
                this.affinities[copy.from.index()].weight += copy.frequency;
                this.affinities[copy.to.index()].weight += copy.frequency;
            }
        }
        this
    }

    pub(super) fn leader(&self, value: Value) -> Value {
        self.affinities[value.index()].choice
    }

    pub(super) fn are_merged(&self, first: Value, second: Value) -> bool {
        self.leader(first) == self.leader(second)
    }

    /// Puts a value's group in the place of the affinity that Firth has found for it. One with itself stays, since that
    /// only brings a value back to its own register.
    pub(super) fn overrule(&self, value: Value, preference: &mut Preference) {
        let of_group = Some(self.affinities[value.index()]).filter(|affinity| affinity.weight > 0.0);
        preference.affinity = of_group.or(preference.affinity.filter(|affinity| affinity.choice == value));
    }
}
