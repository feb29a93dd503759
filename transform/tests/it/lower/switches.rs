//! Lowered switches send each value where their tables did.

use std::collections::BTreeMap;
use std::sync::Arc;

use firth_irgraph::{Mode, Op, Opcode, Program, Scalar, SwitchTable, Target};
use firth_transform::LoweringOptions;
use proptest::prelude::*;

use super::machine::{Machine, run};
use super::{Function, TARGETS, config};

/// A function that returns the target of its argument, through a `Phi` that the odd targets enter directly.
fn dispatcher(mode: Mode, table: &SwitchTable, targets: u32) -> Function {
    dispatcher_for(Target::default(), mode, table, targets)
}

fn dispatcher_for(machine: Target, mode: Mode, table: &SwitchTable, targets: u32) -> Function {
    Function::new(Program::new(machine), &[mode], Some(Mode::I32), |b, parameters| {
        let (result, join) = (b.variable(Mode::I32), b.new_block());
        let odd = b.int(Mode::I32, -1);
        b.set_value(result, odd);
        let blocks: Vec<_> =
            (0..targets).map(|target| if target % 2 == 1 { join } else { b.new_block() }).collect();
        b.branch_to_targets(Op::Switch(Arc::new(table.clone())), parameters[0], (0..).zip(blocks.clone()));
        for (target, block) in (0..).zip(blocks).step_by(2) {
            b.switch_to(block);
            let number = b.int(Mode::I32, target);
            b.set_value(result, number);
            b.jump(join);
        }
        b.switch_to(join);
        let result = b.get_value(result);
        b.ret(Some(result));
    })
}

fn expected(table: &SwitchTable, value: &Scalar) -> Option<Scalar> {
    let target = table.target(value);
    Some(Scalar::int(Mode::I32, if target % 2 == 1 { -1 } else { target.into() }))
}

fn table_of(mode: Mode, cases: impl IntoIterator<Item = (i64, u32)>) -> SwitchTable {
    let distinct: BTreeMap<_, _> = cases
        .into_iter()
        .map(|(value, target)| (Scalar::int(mode, value).to_i64().unwrap(), target))
        .collect();
    SwitchTable::new(
        distinct.into_iter().rev().map(|(value, target)| (Scalar::int(mode, value), target)).collect(),
    )
}

fn clump() -> impl Strategy<Value = Vec<(i64, u32)>> {
    let extremes = vec![i32::MAX.into(), i32::MIN.into(), i64::MAX, i64::MIN, 1 << 32];
    let base = prop_oneof![Just(0), -300..300i64, any::<i64>(), prop::sample::select(extremes)];
    (base, 1..80i64, 1..9u32).prop_flat_map(|(base, spread, targets)| {
        let case = (-2..spread).prop_map(move |offset| base.wrapping_add(offset));
        prop::collection::vec((case, 0..=targets), 1..20)
    })
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn every_value_reaches_its_target(
        bits in prop::sample::select(vec![1, 3, 8, 16, 32, 32, 32, 40, 64, 64, 100]),
        machine in prop::sample::select(TARGETS.to_vec()),
        clumps in prop::collection::vec(clump(), 0..6),
        weights in prop::option::of(prop::collection::vec(0..1000u32, 9)),
        skips_lower_switch in prop::bool::weighted(0.2),
    ) {
        let mode = Mode::Int(bits);
        let mut table = table_of(mode, clumps.concat());
        table.weights = weights.unwrap_or_default();
        let mut function = dispatcher_for(machine, mode, &table, 9);
        if skips_lower_switch {
            function.run(LoweringOptions::default(), |name| name != "lower-switch");
            prop_assert!(function.all(Opcode::Switch).iter().all(|&switch| function.graph.mode(function.graph.input(switch, 0)) == machine.description().word()));
        } else {
            function = function.lowered();
        }
        for near in clumps.concat().iter().map(|&(value, _)| value).chain([0]) {
            for value in [-1, 0, 1, 32, 1 << 32].map(|off| Scalar::int(mode, near.wrapping_add(off))) {
                prop_assert_eq!(run(&function.graph, std::slice::from_ref(&value)), expected(&table, &value));
            }
        }
    }
}

#[test]
fn dense_cases_share_a_table_and_few_targets_a_mask() {
    let shape = |cases: &[(i64, u32)]| {
        let function = dispatcher(Mode::I32, &table_of(Mode::I32, cases.iter().copied()), 6).lowered();
        [Opcode::Switch, Opcode::Cond, Opcode::Shl].map(|opcode| function.count(opcode))
    };
    assert_eq!(shape(&[(-1, 1), (0, 2), (1, 3), (3, 4)]), [1, 0, 0]);
    assert_eq!(shape(&[(100, 1), (101, 2), (102, 3), (104, 4), (9000, 5)]), [1, 1, 0]);
    assert_eq!(shape(&[(97, 2), (101, 2), (105, 2), (111, 2), (117, 2)]), [0, 2, 1]);
    assert_eq!(shape(&[(48, 2), (49, 2), (50, 2), (51, 2), (52, 2)]), [0, 1, 0]);
}

#[test]
fn a_huge_sparse_switch_is_shallow_and_shallowest_where_it_is_likely() {
    const CASES: u32 = 20_000;
    let mut table = table_of(Mode::I32, (1..CASES).map(|target| (i64::from(target) * 1001, target)));
    table.weights = (0..CASES).map(|target| if target == 778 { 100_000_000 } else { 0 }).collect();
    let graph = dispatcher(Mode::I32, &table, CASES).lowered().graph;
    for (target, most_steps) in [(778, 6), (2, 22), (12_346, 22), (19_998, 22)] {
        let argument = [Scalar::int(Mode::I32, target * 1001)];
        let mut machine = Machine::new(&graph, &argument);
        assert_eq!(machine.run(), Some(Scalar::int(Mode::I32, target)));
        assert!(machine.steps <= most_steps, "{} blocks to reach {target}", machine.steps);
    }
}
