//! An independent check of a register allocation. It shares no logic with the allocator, not even liveness.
//!
//! Each use of a value is a claim that a register holds it. Claims are traced backwards along every path, through
//! copies and block parameters, until they meet the instruction that defines the value in that very place. A claim
//! that meets any other write, or the function's entry, is false.

use std::collections::BTreeSet;

use firth_analysis::BlockId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Allocation, Place, Source, Step};
use crate::machine::{Instruction, MachineFunction, Role, Value};

/// For each place, the values that it is claimed to hold.
type Claims = FxHashMap<Place, Vec<Value>>;

pub(crate) fn check(function: &MachineFunction, allocation: &Allocation) -> Result<(), String> {
    let checker = Checker { function, allocation };
    // The claims at the end of each block that have yet to be traced, and all that have ever been made there.
    let mut at_exit = vec![Claims::default(); function.block_count()];
    let mut seen = FxHashSet::default();
    let mut pending: BTreeSet<BlockId> = function.flow().blocks().collect();
    let mut is_visited = vec![false; function.block_count()];
    while let Some(block) = pending.pop_last() {
        let mut claims = std::mem::take(&mut at_exit[block.index()]);
        let is_first_visit = !std::mem::replace(&mut is_visited[block.index()], true);
        checker
            .trace(block, is_first_visit, &mut claims)
            .map_err(|cause| format!("block {}: {cause}", block.index()))?;

        // What is left at the top of the block becomes a claim at the end of each predecessor.
        let parameters: FxHashMap<Value, usize> =
            function.block(block).parameters.iter().copied().zip(0..).collect();
        let left = claims.iter().flat_map(|(&place, values)| values.iter().map(move |&value| (place, value)));
        for (place, value) in left {
            if block == BlockId::START {
                return Err(format!("{value} is read from {place:?}, which nothing writes on some path"));
            }
            for &predecessor in function.flow().predecessors(block) {
                let source = match parameters.get(&value) {
                    Some(&position) => function.block(predecessor).arguments[position],
                    None => value,
                };
                if seen.insert((predecessor, place, source)) {
                    at_exit[predecessor.index()].entry(place).or_default().push(source);
                    pending.insert(predecessor);
                }
            }
        }
    }
    Ok(())
}

struct Checker<'a> {
    function: &'a MachineFunction,
    allocation: &'a Allocation,
}

/// Ends the claims on a place that is written with this value, or with none.
fn overwrite(claims: &mut Claims, place: Place, written: Option<Value>) -> Result<(), String> {
    match claims.remove(&place).unwrap_or_default().into_iter().find(|&claimed| Some(claimed) != written) {
        Some(claimed) => Err(format!("{place:?} is overwritten while it should hold {claimed}")),
        None => Ok(()),
    }
}

fn claim(claims: &mut Claims, place: Place, value: Value) {
    let values = claims.entry(place).or_default();
    if !values.contains(&value) {
        values.push(value);
    }
}

impl Checker<'_> {
    /// Carries claims from the end of a block to its top. Its own uses add theirs on the first visit only.
    fn trace(&self, block: BlockId, is_first_visit: bool, claims: &mut Claims) -> Result<(), String> {
        let mut expected = self.function.block(block).instructions.iter().rev();
        for step in self.allocation.blocks[block].iter().rev() {
            match *step {
                Step::Run(instruction)
                    if expected.next().is_none_or(|next| next.code != instruction.code) =>
                {
                    return Err("the instructions are not those that were selected".into());
                }
                Step::Run(instruction) => self.trace_instruction(&instruction, is_first_visit, claims)?,
                Step::Copy { from: Source::Constant(value), to, .. } => overwrite(claims, to, Some(value))?,
                Step::Copy { class, from: Source::Place(from), to, .. } => {
                    for value in claims.remove(&to).unwrap_or_default() {
                        if self.function.class(value) != class {
                            return Err(format!("{value} is copied as a value of another class"));
                        }
                        claim(claims, from, value);
                    }
                }
            }
        }
        if expected.next().is_some() {
            return Err("an instruction is missing".into());
        }
        Ok(())
    }

    fn trace_instruction(
        &self,
        instruction: &Instruction,
        is_first_visit: bool,
        claims: &mut Claims,
    ) -> Result<(), String> {
        let operands = self.function.operands(instruction).iter().zip(self.allocation.registers(instruction));
        for (operand, &register) in operands.clone().filter(|(operand, _)| !operand.is_use()) {
            overwrite(claims, Place::Register(register), Some(operand.value))?;
        }
        for register in instruction.clobbers.iter() {
            overwrite(claims, Place::Register(register), None)?;
        }
        if is_first_visit {
            self.check_constraints(instruction)?;
            for (operand, &register) in operands.filter(|(operand, _)| operand.is_use()) {
                claim(claims, Place::Register(register), operand.value);
            }
        }
        Ok(())
    }

    fn check_constraints(&self, instruction: &Instruction) -> Result<(), String> {
        let operands = self.function.operands(instruction);
        let registers = self.allocation.registers(instruction);
        for (index, (operand, &register)) in operands.iter().zip(registers).enumerate() {
            let of_class = self.function.registers().of(self.function.class(operand.value));
            let is_allowed = match operand.fixed {
                Some(fixed) => register == fixed,
                None => of_class.contains(register) && !instruction.clobbers.contains(register),
            };
            // A result may share a register only with a use that it is written after, or that it updates.
            let collides = |other: usize| match (operand.role, operands[other].role) {
                _ if other == index || registers[other] != register => false,
                (Role::Use, _) | (Role::Def, Role::Use) => false,
                (Role::Update, Role::Use) => registers[index - 1] != register,
                _ => true,
            };
            if !is_allowed || !self.allocation.used.contains(register) || (0..operands.len()).any(collides) {
                return Err(format!("{} may not be in {register:?}", operand.value));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use firth_irgraph::{Builder, Program, Signature};
    use firth_transform::{LoweringOptions, PassContext, lowerings};

    use super::*;
    use crate::machine::{Flow, Liveness, NextUses, Register};
    use crate::{FurthestUse, Spiller};

    /// The allocation of a function that has twelve results of calls live at once, so that it must spill.
    fn allocated() -> (MachineFunction, Allocation) {
        let mut program = Program::default();
        let int = program.types().int(32);
        let [caller, callee] =
            ["f", "g"].map(|name| program.add_function(name, Signature::new([int], Some(int))));
        let mut b = Builder::new(&program, caller);
        let mut values = vec![b.parameter(0)];
        (0..12).for_each(|index| values.push(b.call(callee, &[values[index / 2]])));
        let total = values.into_iter().rev().reduce(|total, value| b.mul(total, value));
        b.ret(total);
        let (mut graph, mut context) = (b.finish(), PassContext::new(&program));
        for pass in lowerings(LoweringOptions::default()) {
            pass.as_graph().unwrap().run(&mut graph, &mut context).unwrap();
        }
        let flow = Flow::new(context.analyses(), &program, &graph);
        let function = crate::compile::select_for_test(&program, &graph, flow);
        let liveness = Liveness::new(&function, None);
        let next_uses = NextUses::new(&function, &liveness);
        let plan = FurthestUse.plan(&function, &liveness, &next_uses);
        let allocation = Allocation::new(&function, &liveness, &next_uses, &plan, None, None).unwrap();
        (function, allocation)
    }

    #[test]
    fn dropping_any_step_is_caught() {
        let (function, mut allocation) = allocated();
        assert_eq!(check(&function, &allocation), Ok(()));
        assert!(!allocation.slots.is_empty());
        let steps = allocation.blocks[BlockId::START].to_vec();
        for (position, step) in steps.iter().enumerate() {
            allocation.blocks.set(BlockId::START, [&steps[..position], &steps[position + 1..]].concat());
            assert!(check(&function, &allocation).is_err(), "{step:?} was not missed");
        }
    }

    #[test]
    fn changing_any_register_is_caught() {
        let (function, mut allocation) = allocated();
        for index in function.block(BlockId::START).instructions.iter().flat_map(Instruction::operand_range) {
            let right = std::mem::replace(&mut allocation.registers[index], Register(13));
            assert!(check(&function, &allocation).is_err());
            allocation.registers[index] = right;
        }
        let product =
            function.block(BlockId::START).instructions.iter().rev().nth(2).unwrap().operand_range();
        allocation.registers[product.start + 1] = allocation.registers[product.start + 2];
        assert!(check(&function, &allocation).is_err());
    }
}
