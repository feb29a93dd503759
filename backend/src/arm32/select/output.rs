//! Collecting selected instructions into a machine function.
//!
//! A node's instructions are emitted in order and then committed, last first. Those whose results nothing has
//! read by then are dropped, such as the upper half of a 64-bit sum that is truncated.

use firth_analysis::BlockId;
use firth_irgraph::Graph;
use smallvec::SmallVec;

use super::Selector;
use crate::arm32::code::{Area, Code, value_of};
use crate::arm32::emit::Origin;
use crate::arm32::inst::{self, Condition, Inst, Kind, Reg};
use crate::machine::{Blocks, Class, Effect, Instruction, Operand, RegisterSet, Role, Value, ValueInfo};
use crate::per_block::PerBlock;

pub(super) type Operands = SmallVec<[Operand; 6]>;

/// The parts of the machine function so far.
pub(super) struct Output {
    pub(super) blocks: Blocks,
    pub(super) operands: Vec<Operand>,
    pub(super) values: Vec<ValueInfo>,
    pub(super) codes: Vec<(Code, Origin)>,
    /// Where the instructions that are emitted next come from.
    pub(super) origin: Origin,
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

impl Output {
    pub(super) fn new(graph: &Graph, block_count: usize) -> Self {
        // About every second node becomes an instruction with a result.
        let instructions = graph.node_count() / 2;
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
            reversed: Vec::new(),
        }
    }

    /// Returns the number by which an instruction or a recipe refers to the code.
    pub(super) fn add_code(&mut self, code: Code) -> u32 {
        self.codes.push((code, self.origin));
        self.codes.len() as u32 - 1
    }

    pub(super) fn is_read(&self, reg: Reg) -> bool {
        self.is_read[value_of(reg).index()]
    }

    pub(super) fn info(&self, reg: Reg) -> &ValueInfo {
        &self.values[value_of(reg).index()]
    }

    pub(super) fn info_mut(&mut self, reg: Reg) -> &mut ValueInfo {
        &mut self.values[value_of(reg).index()]
    }

    /// The instruction that was emitted last, for further description.
    pub(super) fn latest(&mut self) -> &mut Instruction {
        &mut self.pending.last_mut().expect("an instruction has been emitted").instruction
    }

    pub(super) fn finish_block(&mut self, block: BlockId, parameters: &[Reg]) {
        debug_assert!(self.pending.is_empty(), "the block's first instructions are not committed");
        self.blocks.instructions.set(block, self.reversed.drain(..).rev());
        self.blocks.parameters.set(block, parameters.iter().copied().map(value_of));
        self.blocks.arguments.close(block);
        for &parameter in parameters {
            self.info_mut(parameter).block = block;
        }
    }
}

/// A use in any register.
pub(super) fn read(reg: Reg) -> Operand {
    Operand::new(value_of(reg), Role::Use)
}

/// A use in this physical register.
pub(super) fn read_from(reg: Reg, physical: Reg) -> Operand {
    Operand::fixed(value_of(reg), Role::Use, physical.into())
}

/// A definition in this physical register.
pub(super) fn written_to(reg: Reg, physical: Reg) -> Operand {
    Operand::fixed(value_of(reg), Role::Def, physical.into())
}

/// Uses in r0, r1 and so on.
pub(super) fn read_from_r0_on(regs: impl IntoIterator<Item = Reg>) -> Operands {
    regs.into_iter().zip(0..).map(|(reg, number)| read_from(reg, Reg::core(number))).collect()
}

/// Adds an instruction's virtual registers. Each that it modifies starts as the next of `old`.
fn collect_operands(kind: Kind, mut old: &[Reg], operands: &mut Operands) {
    Inst::from(kind).visit_regs(|&mut reg, role| {
        let Some(value) = reg.virtual_index().map(Value) else { return };
        match role {
            inst::Role::Use => operands.push(Operand::new(value, Role::Use)),
            // The two instructions of a `Code::Either` share their result.
            inst::Role::Def if operands.contains(&Operand::new(value, Role::Def)) => {}
            inst::Role::Def => operands.push(Operand::new(value, Role::Def)),
            inst::Role::Modify => {
                let old = *old.split_off_first().expect("a modified register has an old value");
                operands.extend([read(old), Operand::new(value, Role::Update)]);
            }
        }
    });
}

impl Selector<'_> {
    pub(super) fn new_reg(&mut self, class: Class) -> Reg {
        self.out.values.push(ValueInfo { class, block: self.block, recipe: None, pair_partner: None });
        self.out.is_read.push(false);
        Value(self.out.values.len() as u32 - 1).into()
    }

    /// Adds anything, with exactly these operands.
    pub(super) fn emit_code(
        &mut self,
        code: Code,
        operands: &[Operand],
        effect: Effect,
        clobbers: RegisterSet,
    ) {
        let inst = match code {
            Code::Plain(inst) | Code::Either(inst, _) | Code::Framed(inst, _) => Some(inst),
            _ => None,
        };
        let fixed_registers: RegisterSet = operands.iter().filter_map(|operand| operand.fixed).collect();
        let instruction = Instruction {
            code: self.out.add_code(code),
            first_operand: self.out.operands.len() as u32,
            operand_count: operands.len() as u16,
            latency: inst.map_or(1, |inst| self.subtarget.cpu.latency(&inst.kind)),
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
    pub(super) fn emit_barrier(&mut self, code: Code, operands: &[Operand]) {
        self.emit_code(code, operands, Effect::Barrier, RegisterSet::default());
    }

    /// Adds an instruction, whose operands and effect follow from what it is.
    fn emit_inst(&mut self, inst: Inst, area: Option<Area>, old: &[Reg]) {
        let mut operands = Operands::new();
        collect_operands(inst.kind, old, &mut operands);
        let effect = if inst.writes_memory() {
            Effect::Writes
        } else if inst.reads_memory() {
            Effect::Reads
        } else {
            Effect::None
        };
        let code = area.map_or(Code::Plain(inst), |area| Code::Framed(inst, area));
        self.emit_code(code, &operands, effect, RegisterSet::default());
    }

    pub(super) fn emit(&mut self, inst: impl Into<Inst>) {
        self.emit_inst(inst.into(), None, &[]);
    }

    /// Adds a two-address instruction: one that modifies its results, which start as copies of `old`.
    pub(super) fn emit_update(&mut self, kind: Kind, old: &[Reg]) {
        self.emit_inst(kind.into(), None, old);
    }

    /// Adds an instruction whose base, if there is an area, is the bottom of that.
    pub(super) fn emit_in(&mut self, area: Option<Area>, kind: Kind) {
        self.emit_inst(kind.into(), area, &[]);
    }

    /// Adds two ways to compute one result, chosen by the flags.
    pub(super) fn emit_either(&mut self, cond: Condition, if_true: Kind, if_false: Kind) {
        let mut operands = Operands::new();
        collect_operands(if_true, &[], &mut operands);
        collect_operands(if_false, &[], &mut operands);
        let code = Code::Either(if_true.when(cond), if_false.when(cond.inverse()));
        self.emit_code(code, &operands, Effect::None, RegisterSet::default());

        // If the result takes the register of a value that is only copied, that copy disappears.
        let copied = [if_true.copied_register(), if_false.copied_register()];
        for (position, operand) in operands.iter().enumerate() {
            if copied.contains(&Some(operand.value.into())) {
                self.prefer_in_place(position);
            }
        }
    }

    /// Asks that the latest instruction's result take the register of its operand at this position.
    pub(super) fn prefer_in_place(&mut self, position: usize) {
        self.out.latest().in_place |= 1u8.unbounded_shl(position as u32);
    }

    /// Adds the instruction that `make` gives for a new register, and returns that register.
    pub(super) fn emit_to_new(&mut self, class: Class, make: impl FnOnce(Reg) -> Kind) -> Reg {
        let rd = self.new_reg(class);
        self.emit(make(rd));
        rd
    }

    /// The same for a core register.
    pub(super) fn emit_word(&mut self, make: impl FnOnce(Reg) -> Kind) -> Reg {
        self.emit_to_new(Class::Integer, make)
    }

    /// Moves the current node's live instructions into the block, and marks what they read.
    pub(super) fn commit(&mut self) {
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

    pub(super) fn mark_read(&mut self, value: Value) {
        self.out.is_read[value.index()] = true;
        if self.out.values[value.index()].recipe.is_some() {
            self.widen_scope(value);
        }
    }
}
