//! Where code motion puts nodes. The verifier checks each placement for dominance.

use firth_irgraph::{
    Access, Align, Builder, Mode, Node, Op, Opcode, Probability, Program, Relation, Scalar, Sign,
};
use firth_transform::LoweringOptions;
use proptest::prelude::*;

use super::machine::{Machine, address};
use super::{Function, config};

/// A function of an address, two words and a condition.
fn function(body: impl FnOnce(&mut Builder, [Node; 4])) -> Function {
    Function::new(Program::default(), &[Mode::Ptr, Mode::I32, Mode::I32, Mode::I1], None, |b, parameters| {
        body(b, parameters.try_into().unwrap());
        b.ret(None);
    })
}

fn store(b: &mut Builder, to: Node, value: Node) {
    b.store(Access::new(b.mode(value), Align::BYTE), to, value);
}

fn repeat(b: &mut Builder, condition: Node, body: impl FnOnce(&mut Builder)) {
    let [header, exit] = [(); 2].map(|()| b.new_block());
    b.jump(header);
    b.switch_to(header);
    body(b);
    b.weighted_branch(condition, Some(Probability::new(0.9)), header, exit);
    b.switch_to(exit);
}

fn sometimes(b: &mut Builder, condition: Node, chance: f64, body: impl FnOnce(&mut Builder)) {
    let [then, join] = [(); 2].map(|()| b.new_block());
    b.weighted_branch(condition, Some(Probability::new(chance)), then, join);
    b.mature(then);
    b.switch_to(then);
    body(b);
    b.jump(join);
    b.mature(join);
    b.switch_to(join);
}

fn in_start_block(function: &Function, opcode: Opcode) -> usize {
    let graph = &function.graph;
    function.all(opcode).iter().filter(|&&node| graph.block_of(node) == graph.start_block()).count()
}

fn options(change: impl FnOnce(&mut LoweringOptions)) -> LoweringOptions {
    let mut options = LoweringOptions::default();
    change(&mut options);
    options
}

#[test]
fn invariants_leave_a_loop_within_the_budget() {
    let build = || {
        function(|b, [to, x, _, condition]| {
            repeat(b, condition, |b| {
                for number in 1..=5 {
                    let constant = b.int(Mode::I32, number);
                    let (value, field) = (b.xor(x, constant), b.offset(to, constant));
                    store(b, field, value);
                }
            });
        })
    };
    let hoisted = |options| {
        let function = build().lowered_with(options);
        [Opcode::Xor, Opcode::Offset].map(|opcode| in_start_block(&function, opcode))
    };
    assert_eq!(hoisted(options(|_| ())), [5, 0]);
    assert_eq!(hoisted(options(|options| options.hoisting_budget = 2)), [2, 0]);
    assert_eq!(hoisted(options(|options| options.optimise = false)), [0, 0]);
}

#[test]
fn comparisons_and_rare_work_stay_in_a_loop() {
    let function = function(|b, [to, x, y, condition]| {
        repeat(b, condition, |b| {
            let (sum, product) = (b.add(x, y), b.mul(x, y));
            let is_less = b.compare(Relation::SLT, sum, y);
            sometimes(b, is_less, 0.001, |b| store(b, to, product));
        });
    });
    let function = function.lowered();
    assert_eq!(
        [Opcode::Add, Opcode::Cmp, Opcode::Mul].map(|opcode| in_start_block(&function, opcode)),
        [1, 0, 0]
    );
}

#[test]
fn a_node_is_cloned_only_for_uses_that_are_rare_together() {
    for (chance, copies) in [(0.05, 3), (0.4, 1)] {
        let function = function(|b, [to, x, y, condition]| {
            let sum = b.add(x, y);
            let product = b.mul(sum, y);
            (0..3).for_each(|_| sometimes(b, condition, chance, |b| store(b, to, product)));
        });
        let function = function.lowered();
        assert_eq!([Opcode::Add, Opcode::Mul].map(|opcode| function.count(opcode)), [copies; 2]);
    }
}

#[test]
fn a_result_is_not_hoisted_above_its_exception_edge() {
    let mut regular = None;
    let function = function(|b, [to, x, y, condition]| {
        let (quotient, handler) = (b.div(Sign::Signed, x, y), b.new_block());
        b.on_exception(quotient, handler);
        regular = Some(b.current_block());
        let product = b.mul(quotient, y);
        repeat(b, condition, |b| store(b, to, product));
        b.jump(handler);
        b.switch_to(handler);
    });
    let function = function.lowered();
    assert_eq!(function.graph.block(function.all(Opcode::Mul)[0]), regular);
}

#[test]
fn unused_nodes_and_cycles_of_phis_are_killed() {
    let function = function(|b, [_, x, y, condition]| {
        let sum = b.variable(Mode::I32);
        b.set_value(sum, x);
        repeat(b, condition, |b| {
            let old = b.get_value(sum);
            let new = b.add(old, y);
            b.set_value(sum, new);
        });
    });
    assert_eq!([Opcode::Phi, Opcode::Add].map(|opcode| function.count(opcode)), [1, 1]);
    let function = function.lowered();
    assert_eq!([Opcode::Phi, Opcode::Add].map(|opcode| function.count(opcode)), [0, 0]);
}

#[test]
fn a_long_row_of_branches_is_placed() {
    let function = function(|b, [to, x, y, condition]| {
        let shared = b.mul(x, y);
        for number in 0..20_000 {
            let constant = b.int(Mode::I32, number);
            let value = b.add(shared, constant);
            sometimes(b, condition, 0.5, |b| store(b, to, value));
        }
    });
    let function = function.lowered();
    assert_eq!([Opcode::Mul, Opcode::Add].map(|opcode| in_start_block(&function, opcode)), [1, 0]);
}

/// A block's successors, the chance of the first, and the numbers that choose what it computes.
type Step = ([usize; 2], f64, [usize; 3]);

/// Blocks that jump anywhere, so also into loops, until a counter runs out.
fn tangle(steps: &[Step]) -> Function {
    function(|b, [to, x, y, condition]| {
        let (counter, exit) = (b.variable(Mode::I32), b.new_block());
        let blocks: Vec<Node> = steps.iter().map(|_| b.new_block()).collect();
        let [zero, one, limit] = [0, 1, 40].map(|number| b.int(Mode::I32, number));
        let mut shared = vec![x, y];
        for (_, _, [left, right, _]) in steps {
            let sum = b.add(shared[left % shared.len()], shared[right % shared.len()]);
            shared.push(b.binary(Op::Rotr, sum, one));
        }
        b.set_value(counter, zero);
        b.jump(blocks[0]);
        for (&block, (successors, chance, [_, _, used])) in blocks.iter().zip(steps) {
            b.switch_to(block);
            let (count, value, onward) = (b.get_value(counter), shared[used % shared.len()], b.new_block());
            let (next, cell) = (b.add(count, one), b.offset(to, count));
            b.set_value(counter, next);
            sometimes(b, condition, *chance, |b| store(b, cell, value));
            let goes_on = b.compare(Relation::ULT, next, limit);
            b.branch(goes_on, onward, exit);
            b.switch_to(onward);
            let [first, second] = successors.map(|successor| blocks[successor % blocks.len()]);
            let is_odd = b.resize(count, Mode::I1, Sign::Unsigned);
            b.weighted_branch(is_odd, Some(Probability::new(*chance)), first, second);
        }
        b.switch_to(exit);
    })
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn any_control_flow_keeps_its_meaning(
        steps in prop::collection::vec((any::<[usize; 2]>(), 0.0..0.3, any::<[usize; 3]>()), 1..12),
        budget in 0..3u32,
        splits_edges: bool,
    ) {
        let mut function = tangle(&steps);
        let original = function.graph.clone();
        function.run(options(|options| options.hoisting_budget = budget), |name| splits_edges || name == "place-code");
        prop_assert!(function.graph.is_placed());
        let arguments = [address(8), Scalar::int(Mode::I32, 12_345), Scalar::int(Mode::I32, -987), true.into()];
        let [mut before, mut after] = [&original, &function.graph].map(|graph| Machine::new(graph, &arguments));
        prop_assert_eq!(after.run(), before.run());
        prop_assert_eq!(after.memory, before.memory);
    }
}
