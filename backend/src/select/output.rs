//! Collecting selected instructions into a machine function.
//!
//! A node's instructions are emitted in order and then committed, last first. Those whose results nothing has
//! read by then are dropped, such as the upper half of a double-word sum that is truncated.

use firth_analysis::BlockId;
use firth_irgraph::Graph;
use smallvec::SmallVec;

use super::{Patterns, Selector};
use crate::code::{Isa, MachineInst, Origin, Reg};
use crate::machine::{Blocks, Class, Effect, Instruction, Operand, RegisterSet, Role, Value, ValueInfo};
use crate::per_block::PerBlock;

pub(crate) type Operands = SmallVec<[Operand; 6]>;

/// A guess at the instructions in a block, for reserving memory.
const TYPICAL_BLOCK: usize = 24;

/// The parts of the machine function so far.
pub(crate) struct Output<I: Isa> {
    pub(crate) blocks: Blocks,
    pub(crate) operands: Vec<Operand>,
    pub(crate) values: Vec<ValueInfo>,
    pub(crate) codes: Vec<(I::Code, Origin)>,
    /// Where the instructions that are emitted next come from.
    pub(crate) origin: Origin,
    /// For each value, whether a committed instruction reads it.
    is_read: Vec<bool>,
    /// The current node's instructions.
    pending: Vec<Pending>,
    /// The current block's committed instructions, last first.
    reversed: Vec<Instruction>,
}

struct Pending {
    instruction: Instruction,
    sets_flags: bool,
}

impl<I: Isa> Output<I> {
    pub(crate) fn new(graph: &Graph, block_count: usize) -> Self {
        // At most about two nodes in three become an instruction or a constant.
        let instructions = graph.node_count() * 2 / 3;
        Self {
            blocks: Blocks {
                parameters: PerBlock::new(block_count, block_count),
                instructions: PerBlock::new(block_count, instructions),
                arguments: PerBlock::new(block_count, block_count),
            },
            operands: Vec::with_capacity(graph.node_count()),
            values: Vec::with_capacity(instructions),
            codes: Vec::with_capacity(instructions),
            origin: Origin::default(),
            is_read: Vec::with_capacity(instructions),
            pending: Vec::new(),
            reversed: Vec::with_capacity(TYPICAL_BLOCK),
        }
    }

    /// Returns the number by which an instruction or a recipe refers to the code.
    pub(crate) fn add_code(&mut self, code: I::Code) -> u32 {
        self.codes.push((code, self.origin));
        self.codes.len() as u32 - 1
    }

    pub(crate) fn is_read(&self, reg: Reg<I>) -> bool {
        self.is_read[reg.value().index()]
    }

    pub(crate) fn info(&self, reg: Reg<I>) -> &ValueInfo {
        &self.values[reg.value().index()]
    }

    pub(crate) fn info_mut(&mut self, reg: Reg<I>) -> &mut ValueInfo {
        &mut self.values[reg.value().index()]
    }

    /// The instruction that was emitted last, for further description.
    pub(crate) fn latest(&mut self) -> &mut Instruction {
        &mut self.pending.last_mut().expect("an instruction has been emitted").instruction
    }

    pub(crate) fn finish_block(&mut self, block: BlockId, parameters: &[Reg<I>]) {
        debug_assert!(self.pending.is_empty(), "the block's first instructions are not committed");
        self.blocks.instructions.set(block, self.reversed.drain(..).rev());
        self.blocks.parameters.set(block, parameters.iter().copied().map(Reg::value));
        self.blocks.arguments.close(block);
        for &parameter in parameters {
            self.info_mut(parameter).block = block;
        }
    }
}

/// A use in any register.
pub(crate) fn read<I>(reg: Reg<I>) -> Operand {
    Operand::new(reg.value(), Role::Use)
}

/// A use in this physical register.
pub(crate) fn read_from<I>(reg: Reg<I>, physical: Reg<I>) -> Operand {
    Operand::fixed(reg.value(), Role::Use, physical.into())
}

/// A definition in this physical register.
pub(crate) fn written_to<I>(reg: Reg<I>, physical: Reg<I>) -> Operand {
    Operand::fixed(reg.value(), Role::Def, physical.into())
}

impl<I: Patterns> Selector<'_, I> {
    pub(crate) fn new_reg(&mut self, class: Class) -> Reg<I> {
        self.out.values.push(ValueInfo { class, block: self.block, recipe: None, pair_partner: None });
        self.out.is_read.push(false);
        Value(self.out.values.len() as u32 - 1).into()
    }

    /// Adds anything, with exactly these operands.
    pub(crate) fn emit_code(
        &mut self,
        code: I::Code,
        operands: &[Operand],
        effect: Effect,
        clobbers: RegisterSet,
    ) {
        let inst = I::main_instruction(&code);
        let fixed_registers: RegisterSet = operands.iter().filter_map(|operand| operand.fixed).collect();
        let instruction = Instruction {
            code: self.out.add_code(code),
            first_operand: self.out.operands.len() as u32,
            operand_count: operands.len() as u16,
            latency: inst.map_or(1, |inst| I::latency(&self.subtarget, &inst)),
            effect,
            reads_flags: inst.is_some_and(|inst| inst.reads_flags()),
            in_place: 0,
            clobbers,
            reserved: clobbers | fixed_registers,
        };
        self.out.operands.extend_from_slice(operands);
        self.out
            .pending
            .push(Pending { instruction, sets_flags: inst.is_some_and(|inst| inst.sets_flags()) });
    }

    /// Adds something that clobbers nothing, and that nothing may be moved across.
    pub(crate) fn emit_barrier(&mut self, code: I::Code, operands: &[Operand]) {
        self.emit_code(code, operands, Effect::Barrier, RegisterSet::default());
    }

    /// Asks that the latest instruction's result take the register of its operand at this position.
    pub(crate) fn prefer_in_place(&mut self, position: usize) {
        self.out.latest().in_place |= 1u8.unbounded_shl(position as u32);
    }

    /// Moves the current node's live instructions into the block, and marks what they read.
    pub(crate) fn commit(&mut self) {
        let mut flags_are_live = false;
        while let Some(Pending { mut instruction, sets_flags }) = self.out.pending.pop() {
            let is_live = self.has_reader(&instruction)
                || instruction.effect >= Effect::Writes
                || (sets_flags && flags_are_live);
            if !is_live {
                continue;
            }
            // Whatever stands between the flags' writer and their reader is tied to both.
            instruction.reads_flags |= flags_are_live && !sets_flags;
            flags_are_live = instruction.reads_flags;
            for index in instruction.operand_range() {
                let operand = self.out.operands[index];
                if operand.is_use() {
                    self.mark_read(operand.value);
                } else {
                    self.out.values[operand.value.index()].block = self.block;
                }
            }
            self.out.reversed.push(instruction);
        }
    }

    fn has_reader(&self, instruction: &Instruction) -> bool {
        let operands = &self.out.operands[instruction.operand_range()];
        operands.iter().any(|operand| !operand.is_use() && self.out.is_read[operand.value.index()])
    }

    pub(crate) fn mark_read(&mut self, value: Value) {
        self.out.is_read[value.index()] = true;
        if self.out.values[value.index()].recipe.is_some() {
            self.widen_scope(value);
        }
    }
}
