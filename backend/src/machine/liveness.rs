//! Which values are live where, and how far off their next use is.
//!
//! Distances are those of Braun and Hack, "Register Spilling and Live-Range Splitting for SSA-Form Programs"
//! (2009), with two more penalties beside that for leaving a loop: for passing a call and for taking a rare edge.
//! Live sets are short lists, since they hold only values that are used outside their own block.
//!
//! [`Liveness`] is the usual backward data-flow analysis, with the least distance in place of mere membership. It
//! serves scheduling too.
//!
//! With thousands of values live through thousands of blocks, the sets would be quadratic, although only a few of those
//! values can have a register. So a set may have a limit. The values that it has no room for become *untracked*: they
//! are in no block's set, but are stored at their definition, and reloaded in each block that uses them.

use firth_analysis::BlockId;
use fixedbitset::FixedBitSet;

use super::{Instruction, MachineFunction, Value};
use crate::per_block::PerBlock;

/// How far off a use is, roughly in instructions. Only the order of distances means anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Distance(pub(crate) u32);

impl Distance {
    /// There is no further use.
    pub const NEVER: Self = Self(u32::MAX);
    /// What passing a call adds. A use that is nearer lies beyond none.
    pub const CALL: Self = Self(1 << 10);
    /// What leaving a loop adds. A use that is nearer lies within the loop.
    pub const LOOP_EXIT: Self = Self(1 << 22);

    /// The use is at the top of the block, or at the instruction that is being looked at.
    pub(crate) const NOW: Self = Self(0);

    pub(super) fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0).min(u32::MAX - 1))
    }
}

/// After this many sweeps only the live sets are brought to a fixed point; distances are a mere guide.
const SWEEPS_FOR_DISTANCES: usize = 3;
/// A sweep carries news into one more level of a nest of loops. After so many, the loop tree does the rest at once.
const SWEEPS_FOR_LOOPS: usize = 6;
/// What taking an edge adds, for each time that its source is left another way for once that it is taken. An edge
/// of an even branch so counts as sixteen instructions.
const RARE_EDGE_PENALTY: f32 = 16.0;
/// The most that an edge adds for being rare: about eight calls, and far less than leaving a loop.
const MAX_RARE_EDGE_PENALTY: f32 = 8000.0;
/// A guess at the values that are live into a block, for reserving memory.
const TYPICAL_LIVE_SET: usize = 8;

/// The values that are live into each block. Its distances are those from before scheduling.
#[derive(Debug)]
pub struct Liveness {
    live_in: PerBlock<(Value, Distance)>,
    /// The most values, parameters apart, that are listed for one block.
    limit: usize,
    /// The numbers of the values that are left out to keep within the limit.
    untracked: FixedBitSet,
}

/// A set of values with a distance for each, which is emptied in time proportional to its size.
pub(super) struct LiveSet {
    pub(super) distances: Vec<Distance>,
    pub(super) members: Vec<Value>,
}

impl LiveSet {
    pub(super) fn new(function: &MachineFunction) -> Self {
        let values = function.value_count();
        Self { distances: vec![Distance::NEVER; values], members: Vec::with_capacity(values) }
    }

    #[inline]
    pub(super) fn note_use(&mut self, value: Value, distance: Distance) {
        let known = &mut self.distances[value.index()];
        if *known == Distance::NEVER {
            self.members.push(value);
        }
        *known = distance.min(*known);
    }

    pub(super) fn clear(&mut self) {
        for value in self.members.drain(..) {
            self.distances[value.index()] = Distance::NEVER;
        }
    }
}

/// What passing an instruction adds to a distance.
pub(super) fn span(function: &MachineFunction, instruction: &Instruction) -> Distance {
    if function.is_call(instruction) { Distance::CALL } else { Distance(1) }
}

/// What taking an edge adds to a distance.
fn edge_penalty(function: &MachineFunction, from: BlockId, to: BlockId) -> Distance {
    let flow = function.flow();
    if flow.loops.innermost(from).is_some_and(|inner| !flow.loops.contains(inner, to)) {
        return Distance::LOOP_EXIT;
    }
    let odds_against = flow.frequency(from) / flow.frequency(to) - 1.0;
    Distance((RARE_EDGE_PENALTY * odds_against).clamp(0.0, MAX_RARE_EDGE_PENALTY) as u32)
}

/// Enough of a live set to see that it has changed, given that sets only grow.
#[derive(PartialEq)]
struct Summary {
    values: usize,
    total_distance: u64,
}

impl Summary {
    fn of(set: &[(Value, Distance)], heeds_distances: bool) -> Self {
        let distances = if heeds_distances { set } else { &[] };
        let total_distance = distances.iter().map(|&(_, distance)| u64::from(distance.0)).sum();
        Self { values: set.len(), total_distance }
    }
}

impl Liveness {
    /// Analyses a function. Reordering the instructions within its blocks leaves the live sets right.
    pub(crate) fn new(function: &MachineFunction, limit: Option<usize>) -> Self {
        let blocks = function.block_count();
        let mut liveness = Self {
            live_in: PerBlock::new(blocks, TYPICAL_LIVE_SET * blocks),
            limit: limit.unwrap_or(usize::MAX),
            untracked: FixedBitSet::new(),
        };
        loop {
            let untracked_before = liveness.untracked.count_ones(..);
            liveness.solve(function);
            if liveness.untracked.count_ones(..) == untracked_before {
                return liveness;
            }
            // The sets that were made before a value became untracked still have it.
            liveness.live_in = PerBlock::new(blocks, TYPICAL_LIVE_SET * blocks);
        }
    }

    fn solve(&mut self, function: &MachineFunction) {
        let flow = function.flow();
        let mut live = LiveSet::new(function);
        // Sweeps go backwards, so only news that crosses a back edge needs another.
        let mut stale = vec![true; function.block_count()];
        for sweep in 0.. {
            if sweep == SWEEPS_FOR_LOOPS {
                self.extend_round_loops(function, &mut live);
                stale.fill(true);
            }
            let heeds_distances = function.optimise && sweep < SWEEPS_FOR_DISTANCES;
            let mut again = false;
            for block in flow.blocks().rev() {
                if !std::mem::take(&mut stale[block.index()]) {
                    continue;
                }
                let before = Summary::of(&self.live_in[block], heeds_distances);
                self.update(function, block, &mut live);
                if Summary::of(&self.live_in[block], heeds_distances) != before {
                    for &predecessor in flow.predecessors(block) {
                        stale[predecessor.index()] = true;
                        again |= predecessor >= block;
                    }
                }
            }
            if !again {
                break;
            }
        }
    }

    /// Recomputes a block's live-in set.
    fn update(&mut self, function: &MachineFunction, block: BlockId, live: &mut LiveSet) {
        let mut position = Distance::NOW;
        for instruction in function.block(block).instructions {
            for operand in function.operands(instruction).iter().filter(|operand| operand.is_use()) {
                live.note_use(operand.value, position);
            }
            position = position.plus(span(function, instruction));
        }
        self.note_live_out(function, block, position, live);
        self.set_live_in(function, block, live);
    }

    /// What is live into a loop's header, and is defined outside the loop, is live into all its blocks (Brandner et
    /// al., "Computing Liveness Sets for SSA-Form Programs", 2011).
    fn extend_round_loops(&mut self, function: &MachineFunction, live: &mut LiveSet) {
        let loops = &function.flow().loops;
        for block in function.flow().blocks() {
            let around = loops.headed_by(block).map_or(loops.innermost(block), |own| loops.parent(own));
            let Some(around) = around else { continue };
            for &(value, distance) in self.live_in[block].iter().filter(|it| it.1 != Distance::NEVER) {
                live.note_use(value, distance);
            }
            for &(value, distance) in &self.live_in[loops.header(around)] {
                if !loops.contains(around, function.defining_block(value)) {
                    // The sweeps have found all that is wanted without leaving a loop.
                    live.note_use(value, distance.plus(Distance::LOOP_EXIT));
                }
            }
            self.set_live_in(function, block, live);
        }
    }

    /// Makes those of the values that a block does not define its set, and empties `live`.
    fn set_live_in(&mut self, function: &MachineFunction, block: BlockId, live: &mut LiveSet) {
        let live_in = &mut self.live_in.items;
        // Parameters come first and in order, even dead ones, so that they line up with the arguments.
        for &parameter in &function.blocks.parameters[block] {
            live_in.push((parameter, live.distances[parameter.index()]));
        }
        let first = live_in.len();
        for value in live.members.drain(..) {
            let distance = std::mem::replace(&mut live.distances[value.index()], Distance::NEVER);
            if function.defining_block(value) != block && !self.untracked.contains(value.index()) {
                live_in.push((value, distance));
            }
        }
        if live_in.len() - first > self.limit {
            self.untrack_furthest(first);
        }
        self.live_in.close(block);
    }

    /// Cuts the values from this position on, which are too many, down to half the limit.
    #[cold]
    fn untrack_furthest(&mut self, first: usize) {
        let (live_in, kept) = (&mut self.live_in.items, self.limit / 2);
        live_in[first..].select_nth_unstable_by_key(kept, |&(value, distance)| (distance, value));
        for (value, _) in live_in.drain(first + kept..) {
            self.untracked.grow_and_insert(value.index());
        }
    }

    /// Adds what the successors of a block of this length need, with the distances from its top.
    pub(super) fn note_live_out(
        &self,
        function: &MachineFunction,
        block: BlockId,
        length: Distance,
        live: &mut LiveSet,
    ) {
        let arguments = function.block(block).arguments;
        for &successor in function.flow().successors(block) {
            let live_in = &self.live_in[successor];
            let base = length.plus(edge_penalty(function, block, successor));
            for (position, &argument) in arguments.iter().enumerate() {
                let onward = live_in.get(position).map_or(Distance::NEVER, |&(_, distance)| distance);
                live.note_use(argument, base.plus(onward));
            }
            for &(value, distance) in live_in.get(arguments.len()..).unwrap_or_default() {
                live.note_use(value, base.plus(distance));
            }
        }
    }

    /// A block's parameters, in order, and then the other values that are live into it, each with the distance
    /// from its top to the next use. All of them are there, unless the spiller has set a
    /// [limit](crate::Spiller::live_set_limit).
    pub fn live_in(&self, block: BlockId) -> &[(Value, Distance)] {
        &self.live_in[block]
    }

    /// The values that are in no block's set, although they are live across blocks.
    pub(crate) fn untracked(&self) -> impl Iterator<Item = Value> {
        self.untracked.ones().map(|index| Value(index as u32))
    }

    /// The values that are live out of a block, some of them perhaps more than once.
    pub fn live_out<'a>(
        &'a self,
        function: &'a MachineFunction,
        block: BlockId,
    ) -> impl Iterator<Item = Value> + 'a {
        let arguments = function.block(block).arguments;
        let successors = function.flow().successors(block).iter();
        let live_through = successors.flat_map(|&successor| &self.live_in(successor)[arguments.len()..]);
        arguments.iter().copied().chain(live_through.map(|&(value, _)| value))
    }
}
