//! The graph's editing methods, which need the verifier to be tested.

use firth_analysis::verify;
use firth_irgraph::{Mode, Op, Opcode, Output, Program, Relation, Sign};

use crate::samples::{cell, define, function, nodes_of, run, word};

#[test]
fn a_split_moves_the_smaller_side() {
    let mut stores = Vec::new();
    let (program, before) = function(|b, [x, _]| {
        let (body, address) = (b.new_block(), cell(b, 0));
        b.jump(body);
        b.switch_to(body);
        stores.extend((0..300).map(|_| b.store(word(), address, x)));
        b.ret(Some(x));
    });
    let (mut graph, body) = (before.clone(), before.block_of(stores[0]));
    assert_eq!(graph.split_block_before(stores[3]).lower, body);
    assert_eq!(graph.split_block_after(stores[5]).lower, body);
    assert_eq!(graph.split_block_before(stores[296]).upper, body);
    assert_eq!(run(&program, &graph, [5, 0]), 5);
}

#[test]
fn an_arm_of_a_triangle_can_write_memory() {
    let (program, mut graph) = function(|b, _| {
        let address = cell(b, 0);
        let value = b.load(word(), address);
        b.ret(Some(value));
    });
    let load = nodes_of(&graph, Opcode::Load)[0];
    let [memory, address] = graph.operands(load);
    let [x, y] = [0, 1].map(|index| graph.find_proj(graph.start(), Output::Value(index)).unwrap());
    let condition = graph.compare(Relation::SLT, x, y);
    let triangle = graph.insert_triangle(load, condition, None);
    let store = graph.pinned(triangle.if_true, Op::Store(word()), Mode::Tuple, &[memory, address, y]);
    let stored = graph.new_proj(store, Output::Memory, Mode::Memory);
    graph.set_input(triangle.memory.unwrap(), 0, stored);
    for (arguments, result) in [([1, 9], 9), ([9, 1], 3)] {
        assert_eq!(run(&program, &graph, arguments), result);
    }
}

#[test]
fn a_removed_operation_takes_its_exception_edge_along() {
    let mut program = Program::default();
    let mut graph = define(&mut program, "f", |b, [x, y]| {
        let (handler, quotient) = (b.new_block(), b.div(Sign::Signed, x, y));
        b.on_exception(quotient, handler);
        b.ret(Some(x));
        b.switch_to(handler);
        b.ret(Some(y));
    });
    graph.remove_memory_operation(nodes_of(&graph, Opcode::Div)[0]);
    assert!(graph.remove_unreachable_blocks());
    verify(&program, &graph).unwrap();
    let [exit] = nodes_of(&graph, Opcode::Return)[..] else { panic!("the handler is still there") };
    assert!(graph.inputs(exit).iter().all(|&input| graph.skip_proj(input) == graph.start()));
}

#[test]
fn a_later_definition_reaches_the_phi_after_its_block() {
    let mut loads = Vec::new();
    let (program, mut graph) = function(|b, [x, y]| {
        let ([taken, join], variable) = ([(); 2].map(|()| b.new_block()), b.variable(Mode::I32));
        let ([first, second], condition) =
            ([0, 1].map(|index| cell(b, index)), b.compare(Relation::SLT, x, y));
        loads.push(b.load(word(), first));
        b.set_value(variable, x);
        b.branch(condition, taken, join);
        b.switch_to(taken);
        loads.push(b.load(word(), second));
        let sum = b.add(loads[0], y);
        b.set_value(variable, sum);
        b.jump(join);
        b.switch_to(join);
        let merged = b.get_value(variable);
        b.ret(Some(merged));
    });
    graph.repair_ssa(&[(loads[0], loads[1])]);
    assert_eq!(run(&program, &graph, [0, 10]), 11);
}
