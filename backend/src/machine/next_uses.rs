//! The distance from each operand to the next use of its value, for the order that scheduling has chosen.

use firth_analysis::BlockId;

use super::liveness::{LiveSet, span};
use super::{Class, Distance, Instruction, Liveness, MachineFunction, Value};

fn length(function: &MachineFunction, block: BlockId) -> Distance {
    let instructions = function.block(block).instructions.iter();
    instructions.fold(Distance::NOW, |sum, instruction| sum.plus(span(function, instruction)))
}

/// Whether a block mentions no value, as most of those on split edges do.
fn is_bare_jump(function: &MachineFunction, block: BlockId) -> bool {
    let code = function.block(block);
    matches!(code.instructions, [only] if only.operand_range().is_empty())
        && code.parameters.is_empty()
        && code.arguments.is_empty()
}

/// How many of the values are of each class. Constants are not counted: they never force another value out of its
/// register for long.
fn count(function: &MachineFunction, values: impl Iterator<Item = Value>) -> [u32; Class::ALL.len()] {
    let mut counts = [0; Class::ALL.len()];
    for value in values {
        counts[function.class(value) as usize] += u32::from(!function.is_constant(value));
    }
    counts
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
            if is_bare_jump(function, block) {
                next_uses.pressure[block.index()] =
                    count(function, liveness.live_in(block).iter().map(|it| it.0));
                continue;
            }
            let length = length(function, block);
            liveness.note_live_out(function, block, length, &mut live);
            next_uses.scan(function, block, length, &mut live);
            live.clear();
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
        let mut pressure = count(function, live.members.iter().copied());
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
