//! The target-neutral view of selected code: a linear function in SSA form.
//!
//! Blocks have the numbers that they have in the graph's [`Cfg`](firth_analysis::Cfg). Phis are block
//! parameters. No edge is critical, so a block that passes arguments has one successor. The last instruction of a
//! block is its terminator. Condition flags are not values: an instruction that reads them follows the one that
//! set them, and nothing that allocation inserts changes them.
//!
//! A [`Scheduler`](crate::Scheduler) or a [`Spiller`](crate::Spiller) is handed this view, and each has an example.
//! Which instructions a graph becomes, and their latencies, may change with any release. A block, value or
//! instruction means something only to its own function: another may panic on it.

mod flow;
mod liveness;
mod next_uses;
mod registers;

use std::fmt;
use std::ops::Range;

use firth_analysis::BlockId;
use firth_irgraph::Entity;

pub use self::flow::Flow;
pub use self::liveness::{Distance, Liveness};
pub use self::next_uses::NextUses;
pub use self::registers::{Class, Register, RegisterFile, RegisterSet};
use crate::per_block::PerBlock;

/// A virtual register. It is defined once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub(crate) u32);

impl Value {
    /// A number below [`MachineFunction::value_count`].
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

/// What an instruction does with an operand. Every role but `Use` defines its value; treat one that you do not know as
/// an `EarlyDef`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Reads it.
    Use,
    /// Writes it after reading all uses, so that it may take the register of one.
    Def,
    /// Writes it while uses are still needed.
    EarlyDef,
    /// An early definition that starts as a copy of the operand before it, whose register it may take.
    Update,
}

/// A value that an instruction reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Operand {
    /// The value.
    pub value: Value,
    /// What is done with it.
    pub role: Role,
    /// The register that it must be in, if there is no choice.
    pub fixed: Option<Register>,
}

impl Operand {
    pub(crate) fn new(value: Value, role: Role) -> Self {
        Self { value, role, fixed: None }
    }

    pub(crate) fn fixed(value: Value, role: Role, register: Register) -> Self {
        Self { value, role, fixed: Some(register) }
    }

    /// Whether the instruction reads it.
    pub fn is_use(&self) -> bool {
        self.role == Role::Use
    }
}

/// How an instruction is ordered against those around it, apart from its operands. A greater effect allows less
/// movement; treat one that you do not know as a `Barrier`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Effect {
    /// Not at all.
    None,
    /// It reads memory.
    Reads,
    /// It writes memory, or must stay in order with all that touch it.
    Writes,
    /// Nothing moves across it.
    Barrier,
}

/// One machine instruction, or a short sequence that allocation treats as one.
#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    /// Which of the target's instructions it is.
    pub(crate) code: u32,
    pub(crate) first_operand: u32,
    pub(crate) operand_count: u16,
    pub(crate) latency: u8,
    pub(crate) effect: Effect,
    pub(crate) reads_flags: bool,
    /// A bit for each use whose register the result should take, as that makes the code shorter.
    pub(crate) in_place: u8,
    /// The registers that it overwrites, besides those of its results.
    pub(crate) clobbers: RegisterSet,
    /// Its clobbers and the registers of its fixed operands.
    pub(crate) reserved: RegisterSet,
}

impl Instruction {
    /// An estimate of the cycles until its results are ready.
    pub fn latency(&self) -> u32 {
        self.latency.into()
    }

    /// How it is ordered against others.
    pub fn effect(&self) -> Effect {
        self.effect
    }

    /// Whether it must stay straight after the instruction before it, whose condition flags it may read.
    pub fn reads_flags(&self) -> bool {
        self.reads_flags
    }

    /// The registers that it overwrites or names. No value lives through it in one, and no free operand gets one.
    pub fn reserved(&self) -> RegisterSet {
        self.reserved
    }

    /// Whether the result should take the register of the operand at this position.
    pub(crate) fn prefers_place_of(&self, position: usize) -> bool {
        self.in_place.unbounded_shr(position as u32) & 1 != 0
    }

    pub(crate) fn operand_range(&self) -> Range<usize> {
        self.first_operand as usize..self.first_operand as usize + usize::from(self.operand_count)
    }
}

/// A basic block of machine instructions.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct MachineBlock<'a> {
    /// The values that its predecessors' arguments define.
    pub parameters: &'a [Value],
    /// The instructions, in order.
    pub instructions: &'a [Instruction],
    /// What it passes to the parameters of its only successor.
    pub arguments: &'a [Value],
}

/// The parts of all the blocks.
#[derive(Debug)]
pub(crate) struct Blocks {
    pub(crate) parameters: PerBlock<Value>,
    pub(crate) instructions: PerBlock<Instruction>,
    pub(crate) arguments: PerBlock<Value>,
}

/// How to rematerialise a constant, which is all that spilling and reloading it takes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Recipe {
    /// The target's instruction that makes it.
    pub(crate) code: u32,
    /// Whether it takes one instruction and no memory access.
    pub(crate) is_cheap: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ValueInfo {
    pub(crate) class: Class,
    /// Where it is defined. A constant has no defining instruction: it is live from the top of this block.
    pub(crate) block: BlockId,
    /// A value that has one is a constant.
    pub(crate) recipe: Option<Recipe>,
    pub(crate) pair_partner: Option<PairPartner>,
}

/// A value that one instruction can load or store along with another, if their registers make a pair.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PairPartner {
    pub(crate) value: Value,
    /// Whether the partner should have the upper register.
    pub(crate) is_upper: bool,
}

/// A function after instruction selection.
#[derive(Debug)]
pub struct MachineFunction {
    pub(crate) function: Entity,
    pub(crate) flow: Flow,
    pub(crate) registers: RegisterFile,
    pub(crate) blocks: Blocks,
    pub(crate) operands: Vec<Operand>,
    pub(crate) values: Vec<ValueInfo>,
    /// A call may return a second time, along no edge, so no two values may share a stack slot.
    pub(crate) returns_twice: bool,
    /// Whether the allocator takes the time for a second look at loops.
    pub(crate) optimise: bool,
}

impl MachineFunction {
    /// The function whose code this is.
    pub fn function(&self) -> Entity {
        self.function
    }

    /// The blocks' edges, loops and frequencies.
    pub fn flow(&self) -> &Flow {
        &self.flow
    }

    /// The registers that may be allocated.
    pub fn registers(&self) -> &RegisterFile {
        &self.registers
    }

    /// One block.
    #[inline]
    pub fn block(&self, block: BlockId) -> MachineBlock<'_> {
        let Blocks { parameters, instructions, arguments } = &self.blocks;
        MachineBlock {
            parameters: &parameters[block],
            instructions: &instructions[block],
            arguments: &arguments[block],
        }
    }

    /// The number of [blocks](Flow::blocks). Their indices lie below it.
    pub fn block_count(&self) -> usize {
        self.flow.block_count()
    }

    /// The number of instructions.
    pub fn instruction_count(&self) -> usize {
        self.blocks.instructions.items.len()
    }

    /// Takes the blocks' instructions in a new order, block after block.
    pub(crate) fn reorder(&mut self, mut order: &[Instruction]) -> Result<(), &'static str> {
        if order.len() != self.instruction_count() {
            return Err("the scheduler has changed the number of instructions");
        }
        for block in self.flow.blocks() {
            let own = self.blocks.instructions.list_mut(block);
            own.copy_from_slice(order.split_off(..own.len()).expect("they were counted"));
        }
        Ok(())
    }

    /// An instruction's operands.
    #[inline]
    pub fn operands(&self, instruction: &Instruction) -> &[Operand] {
        &self.operands[instruction.operand_range()]
    }

    /// The number of values.
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// The kind of register that a value needs.
    pub fn class(&self, value: Value) -> Class {
        self.values[value.index()].class
    }

    /// Whether a value is a constant. No instruction defines one: it starts out of registers, and a reload
    /// rematerialises it.
    pub fn is_constant(&self, value: Value) -> bool {
        self.recipe(value).is_some()
    }

    /// The block that defines a value, or from whose top a constant may be kept.
    #[inline]
    pub(crate) fn defining_block(&self, value: Value) -> BlockId {
        self.values[value.index()].block
    }

    /// A value's position among the parameters of a block, if it is one.
    #[inline]
    pub(crate) fn parameter_position(&self, block: BlockId, value: Value) -> Option<usize> {
        if self.defining_block(value) != block {
            return None;
        }
        self.blocks.parameters[block].iter().position(|&parameter| parameter == value)
    }

    /// What stands, at the end of a predecessor, for a value at the top of a block: the argument for a parameter, and
    /// otherwise the value itself.
    #[inline]
    pub(crate) fn source_on_edge(&self, predecessor: BlockId, block: BlockId, value: Value) -> Value {
        match self.parameter_position(block, value) {
            Some(position) => self.blocks.arguments[predecessor][position],
            None => value,
        }
    }

    /// Whether an instruction takes a value in a register that allocation chooses.
    #[inline]
    pub(crate) fn is_free_operand(&self, instruction: &Instruction, value: Value) -> bool {
        self.operands(instruction).iter().any(|operand| operand.value == value && operand.fixed.is_none())
    }

    pub(crate) fn recipe(&self, value: Value) -> Option<Recipe> {
        self.values[value.index()].recipe
    }

    /// Whether the instruction overwrites the registers that calls do.
    pub fn is_call(&self, instruction: &Instruction) -> bool {
        (self.registers.caller_saved - instruction.clobbers).is_empty()
    }

    pub(crate) fn has_call(&self, block: BlockId) -> bool {
        self.blocks.instructions[block].iter().any(|instruction| self.is_call(instruction))
    }
}
