//! Which values are live where, and how far off their next use is.
//!
//! Distances are those of Braun and Hack, "Register Spilling and Live-Range Splitting for SSA-Form Programs"
//! (2009), with two more penalties beside that for leaving a loop: for passing a call and for taking a rare edge.
//! Live sets are short lists, since they hold only values that are used outside their own block.
//!
//! [`Liveness`] is the usual backward data-flow analysis, with the least distance in place of mere membership. It
//! serves scheduling too. [`NextUses`] then gives each operand its distance, for the order that scheduling has chosen.

use firth_analysis::BlockId;

use super::{Class, Instruction, MachineFunction, Value};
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

    fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0).min(u32::MAX - 1))
    }
}

/// After this many sweeps only the live sets are brought to a fixed point; distances are a mere guide.
const SWEEPS_FOR_DISTANCES: usize = 3;
/// What taking an edge adds, for each time that its source is left another way for once that it is taken. An edge
/// of an even branch so counts as eight instructions.
const RARE_EDGE_PENALTY: f32 = 8.0;
/// The most that an edge adds for being rare: about eight calls, and far less than leaving a loop.
const MAX_RARE_EDGE_PENALTY: f32 = 8000.0;
/// A guess at the values that are live into a block, for reserving memory.
const TYPICAL_LIVE_SET: usize = 8;

/// The values that are live into each block. Its distances are those from before scheduling.
#[derive(Debug)]
pub struct Liveness {
    live_in: PerBlock<(Value, Distance)>,
}

/// A set of values with a distance for each, which is emptied in time proportional to its size.
struct LiveSet {
    distances: Vec<Distance>,
    members: Vec<Value>,
}

impl LiveSet {
    fn new(function: &MachineFunction) -> Self {
        Self { distances: vec![Distance::NEVER; function.value_count()], members: Vec::new() }
    }

    fn note_use(&mut self, value: Value, distance: Distance) {
        let known = &mut self.distances[value.index()];
        if *known == Distance::NEVER {
            self.members.push(value);
        }
        *known = distance.min(*known);
    }

    /// Empties the set, and yields its values.
    fn drain(&mut self) -> impl Iterator<Item = (Value, Distance)> + '_ {
        let take =
            |value: Value| (value, std::mem::replace(&mut self.distances[value.index()], Distance::NEVER));
        self.members.drain(..).map(take).filter(|&(_, distance)| distance != Distance::NEVER)
    }
}

/// What passing an instruction adds to a distance.
fn span(function: &MachineFunction, instruction: &Instruction) -> Distance {
    if function.is_call(instruction) { Distance::CALL } else { Distance(1) }
}

fn length(function: &MachineFunction, block: BlockId) -> Distance {
    let instructions = function.block(block).instructions.iter();
    instructions.fold(Distance::NOW, |sum, instruction| sum.plus(span(function, instruction)))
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
    fn of(set: &[(Value, Distance)], sweep: usize) -> Self {
        let distances = if sweep < SWEEPS_FOR_DISTANCES { set } else { &[] };
        let total_distance = distances.iter().map(|&(_, distance)| u64::from(distance.0)).sum();
        Self { values: set.len(), total_distance }
    }
}

impl Liveness {
    /// Analyses a function. Reordering the instructions within its blocks leaves the live sets right.
    pub(crate) fn new(function: &MachineFunction) -> Self {
        let flow = function.flow();
        let mut liveness = Self {
            live_in: PerBlock::new(function.block_count(), TYPICAL_LIVE_SET * function.block_count()),
        };
        let mut live = LiveSet::new(function);
        // Sweeps go backwards, so only news that crosses a back edge needs another.
        let mut stale = vec![true; function.block_count()];
        for sweep in 0.. {
            let mut again = false;
            for block in flow.blocks().rev() {
                let was_stale = std::mem::take(&mut stale[block.index()]);
                if was_stale && liveness.update(function, block, sweep, &mut live) {
                    for predecessor in flow.predecessors(block) {
                        stale[predecessor.index()] = true;
                    }
                    again |= flow.has_back_edge(block);
                }
            }
            if !again {
                break;
            }
        }
        liveness
    }

    /// Recomputes a block's live-in set, and tells whether its predecessors should hear of it.
    fn update(
        &mut self,
        function: &MachineFunction,
        block: BlockId,
        sweep: usize,
        live: &mut LiveSet,
    ) -> bool {
        let code = function.block(block);
        let mut position = Distance::NOW;
        for instruction in code.instructions {
            for operand in function.operands(instruction).iter().filter(|operand| operand.is_use()) {
                live.note_use(operand.value, position);
            }
            position = position.plus(span(function, instruction));
        }
        self.note_live_out(function, block, position, live);
        let before = Summary::of(&self.live_in[block], sweep);
        let live_in = &mut self.live_in.items;
        // Parameters come first and in order, even dead ones, so that they line up with the arguments.
        live_in.extend(code.parameters.iter().map(|&value| (value, live.distances[value.index()])));
        live_in.extend(live.drain().filter(|&(value, _)| function.defining_block(value) != block));
        self.live_in.close(block);
        Summary::of(&self.live_in[block], sweep) != before
    }

    /// Adds what the successors of a block of this length need, with the distances from its top.
    fn note_live_out(
        &self,
        function: &MachineFunction,
        block: BlockId,
        length: Distance,
        live: &mut LiveSet,
    ) {
        let arguments = function.block(block).arguments;
        for &successor in function.flow().successors(block) {
            let base = length.plus(edge_penalty(function, block, successor));
            let live_in = &self.live_in[successor];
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
    /// from its top to the next use.
    pub fn live_in(&self, block: BlockId) -> &[(Value, Distance)] {
        &self.live_in[block]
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

/// For each operand, where its value is next used; and the peak number of live values in each block.
#[derive(Debug)]
pub struct NextUses {
    after_operand: Vec<Distance>,
    pressure: Vec<[u32; Class::ALL.len()]>,
}

impl NextUses {
    /// Analyses the instructions in their present order.
    pub fn new(function: &MachineFunction, liveness: &Liveness) -> Self {
        let mut next_uses = Self {
            after_operand: vec![Distance::NEVER; function.operands.len()],
            pressure: vec![Default::default(); function.block_count()],
        };
        let mut live = LiveSet::new(function);
        for block in function.flow().blocks() {
            let length = length(function, block);
            liveness.note_live_out(function, block, length, &mut live);
            next_uses.scan(function, block, length, &mut live);
            live.drain().for_each(drop);
        }
        next_uses
    }

    /// Goes up through a block from its end, at which `live` holds and whose distance from the top is `position`.
    fn scan(
        &mut self,
        function: &MachineFunction,
        block: BlockId,
        mut position: Distance,
        live: &mut LiveSet,
    ) {
        // Constants are not counted: they never force another value out of its register for long.
        let mut pressure = [0; Class::ALL.len()];
        for &value in live.members.iter().filter(|&&value| !function.is_constant(value)) {
            pressure[function.class(value) as usize] += 1;
        }
        let mut peak = pressure;
        for instruction in function.block(block).instructions.iter().rev() {
            position.0 = position.0.saturating_sub(span(function, instruction).0);
            let operands = function.operands(instruction);
            for (operand, next) in operands.iter().zip(&mut self.after_operand[instruction.operand_range()]) {
                *next = live.distances[operand.value.index()];
            }
            for operand in operands {
                let class = function.class(operand.value) as usize;
                let is_live_below = live.distances[operand.value.index()] != Distance::NEVER;
                if operand.is_use() {
                    live.note_use(operand.value, position);
                    if !is_live_below && !function.is_constant(operand.value) {
                        pressure[class] += 1;
                    }
                } else if is_live_below {
                    pressure[class] -= 1;
                }
            }
            peak = std::array::from_fn(|class| peak[class].max(pressure[class]));
        }
        self.pressure[block.index()] = peak;
    }

    /// For each of an instruction's operands, the distance from the top of the block to the next later use.
    pub fn after(&self, instruction: &Instruction) -> &[Distance] {
        &self.after_operand[instruction.operand_range()]
    }

    /// The most values of a class, constants apart, that are live at once in a block.
    pub fn pressure(&self, block: BlockId, class: Class) -> usize {
        self.pressure[block.index()][class as usize] as usize
    }
}
