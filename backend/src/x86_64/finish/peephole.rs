//! Peepholes: merging neighbouring instructions once their registers are known. `r` is dead afterwards.
//!
//! | Before | After |
//! |---|---|
//! | `mov m, r`; `add r, a` | `add m, a`, which is how reloads become operands |
//! | `mov $1, r`; `mov r, m` | `mov $1, m` |
//! | `lea m, r`; `mov r, a` | `lea m, a` |
//! | `mov a, r` | Nothing |
//! | `mov a, b` … `mov b, a` | The second goes |
//! | `cmp a, b` … `cmp a, b` | The second goes |
//! | `and a, b` … `test b, b` | The test goes |
//! | `add $1, b`; `add $8, a`; `test b, b` | `add $8, a`; `add $1, b` |
//! | `mov $0, a` and `add $1, a`, where the flags allow | `xor a, a` and `inc a`, which are shorter |
//!
//! A block is rewritten from its end, since that is how liveness is known. Each rewrite looks back over a few
//! instructions at most, so the work is linear.

use super::liveness::ImplicitUses;
use super::{Block, Body};
use crate::code::MachineInst;
use crate::machine::{Effect, RegisterSet};
use crate::x86_64::code::{Exit, Item, Selected};
use crate::x86_64::inst::{Address, Base, Condition, Inst, Op, Operand, Precision, Reg, Role, Size, Via};

/// How many instructions back a rewrite looks.
const WINDOW: usize = 6;

/// How much of the flags is read later.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum FlagsUse {
    None,
    /// Only the zero and sign flags.
    OfResult,
    All,
}

impl FlagsUse {
    fn by(condition: Option<Condition>) -> Self {
        if condition.is_some_and(Condition::tests_only_result) { Self::OfResult } else { Self::All }
    }

    /// What is read of the flags before an instruction, given what is after it.
    fn before(self, inst: &Inst) -> Self {
        let passed_on = if inst.sets_flags() { Self::None } else { self };
        if inst.reads_flags() { passed_on.max(Self::by(inst.condition())) } else { passed_on }
    }
}

impl Body {
    pub(super) fn run_peepholes(&mut self, selected: &Selected) {
        let implicit = ImplicitUses::of(selected);
        let live_at_exits = self.live_at_exits(selected.machine.flow(), implicit);
        let mut reversed = Vec::new();
        for (block, live) in self.blocks.iter_mut().zip(live_at_exits) {
            block.run_peepholes(live, implicit, &mut reversed);
        }
    }
}

impl Block {
    /// Moves the items one by one to `reversed`, and then back.
    fn run_peepholes(&mut self, mut live: RegisterSet, implicit: ImplicitUses, reversed: &mut Vec<Item>) {
        let mut flags = match self.exit {
            Exit::Branch { cond, .. } | Exit::Table { cond, .. } => FlagsUse::by(Some(cond)),
            _ => FlagsUse::None,
        };
        while let Some(mut item) = self.items.pop() {
            if let Item::Inst(inst) = &mut item {
                if is_dead(inst, live)
                    || is_repeated(inst, &self.items)
                    || are_flags_set(inst, &self.items, flags)
                {
                    continue;
                }
                if let Some(step) = take_tested_step(inst, &mut self.items, flags) {
                    *inst = step;
                }
                while let Some(position) = self.items.iter().rposition(|item| !item.is_origin())
                    && let Item::Inst(previous) = self.items[position]
                    && let Some(merged) = merge(previous, *inst, live)
                {
                    *inst = merged;
                    self.items.remove(position);
                }
                shorten(inst, flags);
                flags = flags.before(inst);
            }
            live = implicit.before(&item, live);
            reversed.push(item);
        }
        self.items.extend(reversed.drain(..).rev());
    }
}

/// The latest instructions, last first, back to a call or to anything that is no instruction.
fn recent(items: &[Item]) -> impl Iterator<Item = &Inst> {
    let code = items.iter().rev().filter(|item| !item.is_origin()).take(WINDOW);
    code.map_while(|item| match item {
        Item::Inst(inst) if !inst.is_call() => Some(inst),
        _ => None,
    })
}

fn overlap(first: RegisterSet, second: RegisterSet) -> bool {
    !(first & second).is_empty()
}

/// Whether it only puts something that is not from memory in a register that nothing reads.
fn is_dead(inst: &Inst, live: RegisterSet) -> bool {
    let is_pure = matches!(inst.op, Op::Mov | Op::CopyFloat | Op::Lea) && inst.effect() == Effect::None;
    is_pure && !overlap(inst.writes(), live)
}

fn is_copy(inst: &Inst) -> bool {
    matches!(
        (inst.op, inst.destination, inst.source),
        (Op::Mov | Op::CopyFloat, Operand::Reg(_), Operand::Reg(_))
    )
}

/// Whether it copies between two registers that a recent copy has made equal.
fn is_repeated(inst: &Inst, before: &[Item]) -> bool {
    if !is_copy(inst) {
        return false;
    }
    let both = inst.reads() | inst.writes();
    let latest = recent(before).find(|earlier| overlap(earlier.writes(), both));
    latest.is_some_and(|earlier| {
        is_copy(earlier) && earlier.reads() | earlier.writes() == both && earlier.size >= inst.size
    })
}

/// Whether it is a comparison, and the flags already hold all that is read of its outcome.
fn are_flags_set(inst: &Inst, before: &[Item], flags: FlagsUse) -> bool {
    if !matches!(inst.op, Op::Cmp | Op::Test | Op::CompareFloats(_)) || inst.effect() != Effect::None {
        return false;
    }
    let Some(latest) =
        recent(before).find(|earlier| earlier.sets_flags() || overlap(earlier.writes(), inst.reads()))
    else {
        return false;
    };
    let tests_its_result = inst.op == Op::Test
        && inst.source == inst.destination
        && (latest.destination, latest.size) == (inst.destination, inst.size);
    match (latest.op, latest.source) {
        _ if latest == inst => true,
        (Op::And | Op::Or | Op::Xor, _) => tests_its_result,
        (Op::Add | Op::Sub | Op::Neg, _) | (Op::Shl | Op::Shr | Op::Sar, Operand::Immediate(1..)) => {
            tests_its_result && flags <= FlagsUse::OfResult
        }
        _ => false,
    }
}

/// Removes a recent addition of a constant to the register that is tested, if it can take the place of the test.
fn take_tested_step(test: &Inst, before: &mut Vec<Item>, flags: FlagsUse) -> Option<Inst> {
    if test.op != Op::Test || test.source != test.destination || flags > FlagsUse::OfResult {
        return None;
    }
    let is_obstacle =
        |inst: &&Inst| inst.reads_flags() || overlap(inst.reads() | inst.writes(), test.reads());
    let step = *recent(before).find(is_obstacle)?;
    let adds_constant = step.op == Op::Add && matches!(step.source, Operand::Immediate(_));
    if !adds_constant || (step.destination, step.size) != (test.destination, test.size) {
        return None;
    }
    let position = before.iter().rposition(|item| matches!(item, Item::Inst(inst) if *inst == step))?;
    before.remove(position);
    Some(step)
}

/// One instruction that does what two do, if the first only fills a register for the second.
fn merge(first: Inst, second: Inst, live: RegisterSet) -> Option<Inst> {
    let temporary = first.destination.as_reg().filter(|_| first.op.role() == Role::Write)?;
    if overlap(temporary.as_set(), live - second.writes()) {
        return None;
    }
    if is_copy(&second) && second.source == first.destination && !first.op.keeps_upper_lanes() {
        return Some(Inst { destination: second.destination, ..first });
    }
    let merged = match (first.op, first.source) {
        (Op::Mov, Operand::Immediate(_)) => with_immediate(first, second, temporary),
        (Op::Mov | Op::MoveFloat(_), Operand::Memory(address)) => {
            with_memory_operand(first, second, temporary, address)
        }
        _ => None,
    };
    merged.filter(|merged| {
        // The register may still be read as a part of the address, which comes from before the first instruction.
        let others = Inst { source: Operand::None, ..*merged };
        let others = if merged.source == first.source {
            others
        } else {
            Inst { destination: Operand::None, ..*merged }
        };
        !overlap(others.reads(), temporary.as_set())
    })
}

/// A store of a register that has just got a constant.
fn with_immediate(first: Inst, second: Inst, temporary: Reg) -> Option<Inst> {
    let fits = matches!(first.source, Operand::Immediate(value) if i32::try_from(value).is_ok());
    (fits && second.op == Op::Mov && second.source == temporary.into())
        .then_some(Inst { source: first.source, ..second })
}

/// The second instruction with the address from which the first has loaded one of its operands.
fn with_memory_operand(load: Inst, second: Inst, temporary: Reg, address: Address) -> Option<Inst> {
    if second.destination.is_memory() || second.source.is_memory() {
        return None;
    }
    let loaded_bytes = if let Op::MoveFloat(bytes) = load.op { bytes.into() } else { load.size.bytes() };
    let read_bytes = source_bytes(&second)?;
    // The load may be volatile, and must then keep its size. The linker rewrites only some uses of the GOT.
    let may_fold = match address.base {
        Base::Reg(Reg::RSP) | Base::Literal(_) => read_bytes <= loaded_bytes,
        Base::Symbol(_, Via::Got) => second.op == Op::Call,
        Base::Symbol(_, Via::TlsOffset) => false,
        _ => read_bytes == loaded_bytes,
    };
    let temporary = Operand::Reg(temporary);
    match second.op {
        _ if !may_fold => None,
        Op::Test if [second.destination, second.source] == [temporary; 2] => {
            Some(Inst::new(Op::Cmp, second.size, address, 0))
        }
        Op::Cmp | Op::Test if second.destination == temporary => {
            Some(Inst { destination: address.into(), ..second })
        }
        Op::Call if second.source == temporary => {
            let passed = second.third & !(1 << second.source.as_reg()?.0);
            Some(Inst { source: address.into(), third: passed, ..second })
        }
        Op::Test => None,
        _ => (second.source == temporary).then_some(Inst { source: address.into(), ..second }),
    }
}

/// How many bytes an instruction reads of its source, if that could be in memory.
fn source_bytes(inst: &Inst) -> Option<u32> {
    let float_bytes = |precision: Precision| u32::from(precision.bytes());
    match inst.op {
        Op::Add | Op::AddWithCarry | Op::Sub | Op::SubWithBorrow | Op::And | Op::Or | Op::Xor => {
            Some(inst.size.bytes())
        }
        Op::Cmp | Op::Test | Op::Imul | Op::ImulBy | Op::Cmov(_) | Op::MulWide(_) | Op::Call => {
            Some(inst.size.bytes())
        }
        Op::Extend(_, from) => Some(from.bytes()),
        Op::Float(_, precision) | Op::CompareFloats(precision) | Op::FloatToInt(precision)
            if !inst.op.keeps_upper_lanes() =>
        {
            Some(float_bytes(precision))
        }
        _ => None,
    }
}

/// Replaces an instruction by a shorter one that leaves other flags, if nothing reads those.
fn shorten(inst: &mut Inst, flags: FlagsUse) {
    let op = match (inst.op, inst.destination, inst.source) {
        (Op::Mov, Operand::Reg(_), Operand::Immediate(0)) if flags == FlagsUse::None => Op::Zero,
        (Op::Add, Operand::Reg(_), Operand::Immediate(1)) if flags <= FlagsUse::OfResult => Op::Inc,
        (Op::Add, Operand::Reg(_), Operand::Immediate(-1)) if flags <= FlagsUse::OfResult => Op::Dec,
        _ => return,
    };
    let size = if op == Op::Zero { Size::Long } else { inst.size };
    *inst = Inst::new(op, size, inst.destination, Operand::None);
}
