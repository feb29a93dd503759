//! What each of the basic optimisations leaves.

use firth_analysis::verify;
use firth_irgraph::{
    Align, Builder, ConstantKind, Graph, Hook, Linkage, Mode, Node, Op, Opcode, Program, Relation, Scalar,
    Sign, Storage, Symbol,
};
use firth_transform::passes::{DeadCode, Fold, SimplifyCfg};
use firth_transform::{Driver, GraphPass, Pass, ProgramContext, Registry};

use crate::samples::{cell, define, function, graph_pass, nodes_of, word};

/// What the pass makes of a function. It must change it, and then find nothing more to do.
fn after(pass: &dyn GraphPass, body: impl FnOnce(&mut Builder, [Node; 2])) -> Graph {
    let ((program, mut graph), driver) = (function(body), Driver::default());
    let mut runner = driver.runner(&program, graph.function());
    assert!(runner.run(pass, &mut graph).unwrap());
    verify(&program, &graph).unwrap();
    assert!(!runner.run(pass, &mut graph).unwrap());
    graph
}

fn count(graph: &Graph, opcode: Opcode) -> usize {
    nodes_of(graph, opcode).len()
}

fn result(graph: &Graph) -> Node {
    graph.input(graph.input(graph.end_block(), 0), 1)
}

/// Runs `arm` with `true` if `left < right` and otherwise with `false`, and merges the values that it gives.
fn choose(
    b: &mut Builder,
    [left, right]: [Node; 2],
    mut arm: impl FnMut(&mut Builder, bool) -> Node,
) -> Node {
    let ([yes, no, join], variable) = ([(); 3].map(|()| b.new_block()), b.variable(Mode::I32));
    let condition = b.compare(Relation::SLT, left, right);
    b.branch(condition, yes, no);
    for (block, holds) in [(yes, true), (no, false)] {
        b.mature(block);
        b.switch_to(block);
        let value = arm(b, holds);
        b.set_value(variable, value);
        b.jump(join);
    }
    b.mature(join);
    b.switch_to(join);
    b.get_value(variable)
}

#[test]
fn fold_sees_through_layout_divisions_and_phis() {
    let graph =
        after(&Fold, |b, parameters| {
            let size = Op::SymConst(Symbol::Size(b.declarations().types().int(64)));
            let (size, two) = (b.floating(size, Mode::I32, &[]), b.int(Mode::I32, 2));
            let merged = choose(b, parameters, |b, holds| {
                if holds { b.div(Sign::Signed, size, two) } else { b.int(Mode::I32, 4) }
            });
            let product = b.mul(merged, size);
            b.ret(Some(product));
        });
    assert_eq!(graph.as_i64(result(&graph)), Some(32));
    assert_eq!([Opcode::Div, Opcode::Phi].map(|opcode| count(&graph, opcode)), [0, 0]);
}

#[test]
fn fold_keeps_unknowns_and_undefined_divisions() {
    let (program, mut graph) =
        function(|b, parameters| {
            let [one, zero] = [1, 0].map(|value| b.int(Mode::I32, value));
            let merged = choose(b, parameters, |b, holds| {
                if holds { b.unknown(Mode::I32) } else { b.div(Sign::Signed, one, zero) }
            });
            b.ret(Some(merged));
        });
    assert!(!Driver::default().runner(&program, graph.function()).run(&Fold, &mut graph).unwrap());
}

#[test]
fn loads_are_numbered_by_the_last_write() {
    let graph = after(graph_pass("number-values"), |b, [x, y]| {
        let [first, second] = [0, 1].map(|index| cell(b, index));
        let mut volatile = word();
        volatile.volatile = true;
        b.load(word(), first);
        b.div(Sign::Signed, x, y);
        // Neither arm dominates the other.
        choose(b, [x, y], |b, _| b.load(word(), second));
        b.load(word(), first);
        b.store(word(), second, x);
        b.load(word(), first);
        b.load(volatile, first);
        let quotient = b.div(Sign::Signed, x, y);
        b.ret(Some(quotient));
    });
    assert_eq!([Opcode::Load, Opcode::Div].map(|opcode| count(&graph, opcode)), [5, 1]);
}

#[test]
fn equal_phis_and_their_users_are_merged() {
    let graph = after(graph_pass("number-values"), |b, [x, y]| {
        let phi = choose(b, [x, y], |_, holds| if holds { x } else { y });
        let block = b.current_block();
        let twin = b.pinned(block, Op::Phi, Mode::I32, &[x, y]);
        let [left, right] = [phi, twin].map(|value| b.unary(Op::Neg, value));
        let product = b.mul(left, right);
        b.ret(Some(product));
    });
    assert_eq!([Opcode::Phi, Opcode::Neg].map(|opcode| count(&graph, opcode)), [1, 1]);
}

#[test]
fn an_irreducible_cycle_of_phis_is_its_one_value() {
    let graph = after(graph_pass("number-values"), |b, [x, y]| {
        let ([left, right, exit], variable) = ([(); 3].map(|()| b.new_block()), b.variable(Mode::I32));
        let condition = b.compare(Relation::SLT, x, y);
        b.set_value(variable, x);
        b.branch(condition, left, right);
        b.switch_to(left);
        b.jump(right);
        b.switch_to(right);
        b.branch(condition, left, exit);
        b.switch_to(exit);
        let value = b.get_value(variable);
        b.ret(Some(value));
    });
    assert_eq!((count(&graph, Opcode::Phi), graph.skip_proj(result(&graph))), (0, graph.start()));
}

#[test]
fn decided_and_empty_branches_leave_one_block() {
    let graph = after(&SimplifyCfg, |b, [x, y]| {
        let constants = [1, 2].map(|value| b.int(Mode::I32, value));
        let value = choose(b, constants, |b, holds| {
            choose(b, [x, y], |b, _| choose(b, [y, x], |_, _| if holds { x } else { y }))
        });
        let (taken, other) = (b.new_block(), b.new_block());
        b.switch(constants[1], other, &[(Scalar::int(Mode::I32, 2), taken)]);
        b.switch_to(taken);
        b.ret(Some(value));
        b.switch_to(other);
        b.unreachable();
    });
    assert_eq!(
        [Opcode::Block, Opcode::Phi, Opcode::Unreachable].map(|opcode| count(&graph, opcode)),
        [2, 0, 0]
    );
}

#[test]
fn a_branch_on_a_phi_of_constants_is_threaded() {
    let graph = after(&SimplifyCfg, |b, [x, y]| {
        let (address, zero) = (cell(b, 0), b.int(Mode::I32, 0));
        let flag = choose(b, [x, y], |b, holds| {
            b.store(word(), address, if holds { x } else { y });
            b.int(Mode::I32, holds.into())
        });
        let value = choose(b, [zero, flag], |b, holds| if holds { b.load(word(), address) } else { flag });
        b.ret(Some(value));
    });
    assert_eq!(count(&graph, Opcode::Cond), 1);
    let load = nodes_of(&graph, Opcode::Load)[0];
    assert_eq!(graph.opcode(graph.skip_proj(graph.input(load, 0))), Opcode::Store);
}

/// A loop that counts in a variable which nothing reads.
fn count_for_nothing(b: &mut Builder, [x, y]: [Node; 2]) {
    let ([body, exit], counter) = ([(); 2].map(|()| b.new_block()), b.variable(Mode::I32));
    b.set_value(counter, x);
    b.jump(body);
    b.switch_to(body);
    let value = b.get_value(counter);
    let (next, condition) = (b.div(Sign::Signed, value, y), b.compare(Relation::SLT, x, y));
    b.set_value(counter, next);
    b.branch(condition, body, exit);
    b.switch_to(exit);
    b.ret(Some(x));
}

#[test]
fn dead_code_keeps_only_effects_and_what_they_need() {
    let graph = after(&DeadCode, |b, [x, y]| {
        let storage = Storage::stack(b.declarations().types().int(32), Align::new(4).unwrap());
        let slots = [(); 3].map(|()| b.slot(storage));
        let mut volatile = word();
        volatile.volatile = true;
        slots.iter().for_each(|&slot| _ = b.effect(Op::LifetimeStart, &[slot]));
        b.load(volatile, slots[0]);
        b.load(word(), slots[1]);
        slots.iter().for_each(|&slot| _ = b.effect(Op::LifetimeEnd, &[slot]));
        count_for_nothing(b, [x, y]);
    });
    let opcodes = [Opcode::Slot, Opcode::LifetimeStart, Opcode::LifetimeEnd, Opcode::Load, Opcode::Div];
    assert_eq!(opcodes.map(|opcode| count(&graph, opcode)), [1, 1, 1, 1, 0]);
    assert!(nodes_of(&graph, Opcode::Phi).iter().all(|&phi| graph.mode(phi) == Mode::Memory));
}

#[test]
fn dead_code_compacts_when_much_has_died() {
    let graph = after(&DeadCode, |b, [x, y]| {
        (0..100).fold(x, |product, _| b.mul(product, y));
        b.ret(Some(x));
    });
    assert_eq!(graph.index_bound(), graph.node_count());
}

#[test]
fn backedges_are_marked() {
    let graph = after(graph_pass("mark-backedges"), count_for_nothing);
    let phi = nodes_of(&graph, Opcode::Phi)[0];
    assert_eq!([0, 1].map(|position| graph.is_backedge(phi, position)), [Some(false), Some(true)]);
}

#[test]
fn only_unreferenced_discardable_entities_go() {
    let mut program = Program::default();
    let names = ["called", "in_table", "hooked", "retained", "grouped", "unused", "recursive"];
    let [called, in_table, hooked, retained, grouped, unused, _] = names.map(|name| {
        let graph = define(&mut program, name, |b, parameters| {
            let function = b.function();
            let value = b.call(function, &parameters);
            b.ret(Some(value));
        });
        let function = graph.function();
        program.set_graph(graph);
        program.entity_mut(function).linkage = Linkage::LinkOnceOdr;
        function
    });
    let [table, _] = [("table", in_table), ("unused_table", unused)].map(|(name, function)| {
        let address = ConstantKind::Symbol(Symbol::Address(function));
        let initialiser = program.constants().intern(program.types().pointer(), address);
        let global = program.add_global(name, initialiser);
        program.entity_mut(global).linkage = Linkage::Internal;
        global
    });
    program.constructors.push(Hook::new(hooked, 1));
    program.entity_mut(retained).retained = true;
    [called, grouped].into_iter().for_each(|member| program.entity_mut(member).comdat = Some("group".into()));
    let main = define(&mut program, "main", |b, [x, _]| {
        let address = b.address(table);
        let loaded = b.load(word(), address);
        let value = b.call(called, &[x, loaded]);
        b.ret(Some(value));
    });
    program.set_graph(main);
    let Pass::Program(pass) = Registry::default().find("dead-entities").unwrap().clone() else {
        panic!("it works on the whole program")
    };
    assert!(pass.run(&mut program, &mut ProgramContext::default()).unwrap());
    let left: Vec<String> = program.entities().map(|entity| program.name(entity).to_string()).collect();
    assert_eq!(left, ["called", "in_table", "hooked", "retained", "grouped", "table", "main"]);
    assert!(!pass.run(&mut program, &mut ProgramContext::default()).unwrap());
}
