//! A scheduler and a spiller written as a user would, and what becomes of wrong ones.

use std::sync::Arc;

use firth_backend::machine::{Distance, Instruction, Liveness, MachineFunction, NextUses, Value};
use firth_backend::{Error, Format, Options, Scheduler, SpillPlan, Spiller, Transfer, compile};
use firth_irgraph::{Builder, Mode, Program, Relation, Signature, Target};
use firth_transform::{Driver, DriverOptions};

/// Keeps no value in a register from one instruction to the next.
struct SpillEverywhere;

impl Spiller for SpillEverywhere {
    fn plan(&self, function: &MachineFunction, _: &Liveness, next_uses: &NextUses) -> SpillPlan {
        let mut plan = SpillPlan::default();
        for block in function.flow().blocks() {
            plan.begin_block([]);
            let mut resident: Vec<Value> = Vec::new();
            for (position, instruction) in function.block(block).instructions.iter().enumerate() {
                let operands = function.operands(instruction).iter().zip(next_uses.after(instruction));
                for (operand, _) in operands.clone().filter(|(operand, _)| operand.is_use()) {
                    if !resident.contains(&operand.value) {
                        resident.push(operand.value);
                        plan.push(position, Transfer::Reload(operand.value));
                    }
                }
                let dies = |value| {
                    operands.clone().any(|(operand, &next)| operand.value == value && next == Distance::NEVER)
                };
                resident
                    .drain(..)
                    .filter(|&value| !dies(value))
                    .for_each(|value| plan.push(position, Transfer::Evict(value)));
                let results =
                    operands.clone().filter(|&(operand, &next)| !operand.is_use() && next != Distance::NEVER);
                resident.extend(results.map(|(operand, _)| operand.value));
            }
        }
        plan
    }
}

/// Puts uses before definitions.
struct Backwards;

impl Scheduler for Backwards {
    fn schedule(&self, function: &MachineFunction, _: &Liveness) -> Vec<Instruction> {
        let reversed = |block| function.block(block).instructions.iter().rev().copied();
        function.flow().blocks().flat_map(reversed).collect()
    }
}

/// `do { (a, b) = (b, a + b); } while (--n != 0); return a;`
fn fibonacci(target: Target) -> Program {
    let mut program = Program::new(target);
    let int = program.types().int(32);
    let function = program.add_function("fibonacci", Signature::new([int; 3], Some(int)));
    let mut b = Builder::new(&program, function);
    let variables = [0, 1, 2].map(|position| {
        let (variable, value) = (b.variable(Mode::I32), b.parameter(position));
        b.set_value(variable, value);
        variable
    });
    let (body, exit) = (b.new_block(), b.new_block());
    b.jump(body);
    b.switch_to(body);
    let ([first, second, count], one, zero) =
        (variables.map(|variable| b.get_value(variable)), b.int(Mode::I32, 1), b.int(Mode::I32, 0));
    let next = [second, b.add(first, second), b.sub(count, one)];
    variables.into_iter().zip(next).for_each(|(variable, value)| b.set_value(variable, value));
    let again = b.compare(Relation::NE, next[2], zero);
    b.branch(again, body, exit);
    b.switch_to(exit);
    b.ret(Some(second));
    program.set_graph(b.finish());
    program
}

fn checked_assembly(target: Target, adjust: impl FnOnce(&mut Options)) -> Result<String, Error> {
    let (mut options, mut checks) = (Options::default(), DriverOptions::default());
    (options.format, checks.verify_each) = (Format::Assembly, true);
    adjust(&mut options);
    compile(fibonacci(target), &options, &Driver::new(checks)).map(|text| String::from_utf8(text).unwrap())
}

#[test]
fn a_users_spiller_is_followed_and_passes_the_checker() {
    for (target, in_frame) in [(Target::Arm32, "[sp"), (Target::X86_64, "(%rsp")] {
        assert!(!checked_assembly(target, |_| {}).unwrap().contains(in_frame));
        let spilled =
            checked_assembly(target, |options| options.spiller = Arc::new(SpillEverywhere)).unwrap();
        assert!(spilled.matches(in_frame).count() >= 6, "{spilled}");
    }
}

#[test]
fn a_wrong_schedule_is_an_error_that_names_the_function() {
    for target in [Target::Arm32, Target::X86_64] {
        let error = checked_assembly(target, |options| options.scheduler = Arc::new(Backwards)).unwrap_err();
        assert!(error.to_string().contains("`fibonacci`"), "{error}");
    }
}
