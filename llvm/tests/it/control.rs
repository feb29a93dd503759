use firth_irgraph::{Clause, ConstantKind, Op, Opcode, Output, Symbol};

use crate::{expression, graph, nodes, ops, read, returned};

pub const SAMPLE: &str = include_str!("samples/control.ll");

#[test]
fn blocks_come_in_any_order_and_unreachable_ones_vanish() {
    let program = read(SAMPLE);
    let graph = graph(&program, "shuffled");
    let (next, phi) = (returned(graph), graph.input(returned(graph), 0));
    assert_eq!((graph.as_i64(graph.input(phi, 0)), &graph.inputs(phi)[1..]), (Some(0), &[next][..]));
}

#[test]
fn weights_and_expectations_become_probabilities() {
    let program = read(SAMPLE);
    let chance = |name| match ops(graph(&program, name), Opcode::Cond)[..] {
        [Op::Cond(Some(probability))] => (probability.fraction() * 10_000.0).round(),
        _ => panic!("no probability"),
    };
    assert_eq!([chance("shuffled"), chance("hinted")], [7500.0, 5.0]);
    let graph = graph(&program, "hinted");
    let Op::Switch(table) = ops(graph, Opcode::Switch)[0] else { unreachable!() };
    assert_eq!(table.weights, [10, 50]);
    assert_eq!(expression(graph, returned(graph)), "Phi[7, 8, 9]");
}

#[test]
fn indirect_branches_share_one_jump() {
    let program = read(SAMPLE);
    let graph = graph(&program, "jumps");
    let [jump] = nodes(graph, Opcode::IJmp)[..] else { panic!("not one IJmp") };
    let table = program.entity(program.find("targets").unwrap()).as_global().unwrap().initialiser.unwrap();
    for (index, result) in [(0, "Phi[1, 2]"), (1, "Phi[Value(0), Unknown[]]")] {
        let address = program.const_element(table, index).unwrap();
        let &ConstantKind::Symbol(Symbol::Label(_, label)) = program.constants().kind(address) else {
            panic!()
        };
        let block = graph.destination(graph.find_proj(jump, Output::Target(label)).unwrap()).unwrap().user;
        assert_eq!(expression(graph, graph.input(graph.terminator(block).unwrap(), 1)), result);
    }
}

#[test]
fn a_handler_sees_variables_as_they_were_at_each_call() {
    let program = read(SAMPLE);
    let graph = graph(&program, "catches");
    assert_eq!(expression(graph, returned(graph)), "Phi[Value(0), Phi[1, 2]]");
    assert_eq!(expression(graph, graph.input(nodes(graph, Opcode::Resume)[0], 1)), "Phi[Thrown, Thrown]");
    let Op::Call(site) = ops(graph, Opcode::Call)[1] else { unreachable!() };
    let clauses = [Clause::Catch(program.find("info")), Clause::Filter(Vec::new()), Clause::Cleanup];
    assert_eq!(**site.clauses.as_ref().unwrap(), clauses);
}

#[test]
fn long_chains_and_wide_joins_need_no_deep_stack() {
    let link = |n| format!("b{n}:\n br i1 %c, label %b{}, label %join\n", n + 1);
    let chain: String = (0..20_000).map(link).collect();
    let entries: String = (0..20_000).map(|n| format!(", [ {n}, %b{n} ]")).collect();
    let program = read(&format!(
        "define i32 @f(i1 %c) {{\n{chain}b20000:\n br label %join\njoin:\n\
         %r = phi i32 [ -1, %b20000 ]{entries}\n ret i32 %r\n}}"
    ));
    let graph = graph(&program, "f");
    assert_eq!(graph.inputs(returned(graph)).len(), 20_001);
}
