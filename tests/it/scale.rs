//! A function of a million nodes, and a deep nest of loops. Tests and rayon's workers run on default-sized stacks, which any recursion
//! along its chains of values and of memory would overflow.

use firth::analysis::*;
use firth::backend;
use firth::irgraph::Align;
use firth::prelude::*;

const NODES: usize = 1_000_000;

/// One loop, in whose body each value depends on the one before it, and now and then is stored.
fn huge() -> Program {
    let mut program = Program::default();
    let (word, address) = (program.types().int(32), program.types().pointer());
    let function = program.add_function("huge", Signature::new([word, address], Some(word)));
    let mut b = Builder::new(&program, function);
    let (x, p, variable) = (b.parameter(0), b.parameter(1), b.variable(Mode::I32));
    let (body, exit) = (b.new_block(), b.new_block());
    b.set_value(variable, x);
    b.jump(body);
    b.switch_to(body);
    let mut value = b.get_value(variable);
    for step in 0..NODES / 2 {
        value = b.xor(value, x);
        value = b.mul(value, value);
        if step % 10 == 0 {
            b.store(Access::new(Mode::I32, Align::new(4).unwrap()), p, value);
        }
    }
    b.set_value(variable, value);
    let again = b.compare(Relation::ULT, value, x);
    b.branch(again, body, exit);
    b.switch_to(exit);
    b.ret(Some(value));
    let graph = b.finish();
    program.set_graph(graph);
    program
}

fn graph(program: &Program) -> &Graph {
    program.graphs().iter().next().unwrap()
}

fn size(program: &Program) -> usize {
    graph(program).nodes().count()
}

#[test]
fn the_walkers_and_analyses() {
    let program = huge();
    let (graph, analyses) = (graph(&program), Analyses::default());
    verify_program(&program).unwrap();
    for visited in [graph.preorder().count(), graph.postorder().count(), graph.topological_order().len()] {
        assert!(visited > NODES);
    }
    assert_eq!(graph.block_by_block().count(), 4);
    let returned = graph.nodes().find(|&node| graph.opcode(node) == Opcode::Return).unwrap();
    let (result, start) = (graph.input(returned, 1), BlockId::new(0));
    assert_eq!(analyses.get::<AllKnownBits>(&program, graph).of(graph, result).as_const(), None);
    assert_eq!(analyses.get::<DemandedBits>(&program, graph).of(result), u64::from(u32::MAX));
    assert!(analyses.get::<ValueRanges>(&program, graph).at(graph, result, start).is_full());
    assert!(analyses.get::<Liveness>(&program, graph).live_in(start).is_empty());
    assert_eq!(analyses.get::<Inductions>(&program, graph).iter().count(), 1);
    assert!(!analyses.get::<Aliases>(&program, graph).is_private_slot(result));
    assert!(!FunctionEffects::new(&program, &CallGraph::new(&program)).of(graph.function()).is_removable());
    assert!(Interprocedural::new(&program).vertex_count() > NODES);
}

#[test]
fn the_text_form() {
    assert!(size(&Program::from_text("huge.fir", &huge().to_text()).unwrap()) > NODES);
}

#[test]
fn the_json_form() {
    assert!(size(&Program::from_json("huge.json", &huge().to_json()).unwrap()) > NODES);
}

#[test]
fn the_back_end() {
    let object = backend::compile(huge(), &backend::Options::default(), &Driver::default()).unwrap();
    assert!(object.len() > 4 * NODES);
}

/// `for (i = 0; i < *p; i++) for (j = 0; j < *p; j++) ... *p = i;` with volatile accesses.
fn nest_of_loops(depth: usize) -> Program {
    let mut program = Program::default();
    let address = program.types().pointer();
    let function = program.add_function("nest", Signature::new([address], None));
    let mut b = Builder::new(&program, function);
    let (p, zero, one) = (b.parameter(0), b.int(Mode::I32, 0), b.int(Mode::I32, 1));
    let mut access = Access::new(Mode::I32, Align::new(4).unwrap());
    access.volatile = true;
    let mut loops = Vec::new();
    for _ in 0..depth {
        let (counter, [header, body, exit]) = (b.variable(Mode::I32), [(); 3].map(|()| b.new_block()));
        b.set_value(counter, zero);
        b.jump(header);
        b.switch_to(header);
        let (count, bound) = (b.get_value(counter), b.load(access, p));
        let goes_on = b.compare(Relation::ULT, count, bound);
        b.branch(goes_on, body, exit);
        b.switch_to(body);
        loops.push((counter, count, header, exit));
    }
    b.store(access, p, loops[0].1);
    for (counter, count, header, exit) in loops.into_iter().rev() {
        let next = b.add(count, one);
        b.set_value(counter, next);
        b.jump(header);
        b.switch_to(exit);
    }
    b.ret(None);
    let graph = b.finish();
    program.set_graph(graph);
    program
}

/// Rotating one loop must leave no needless `Phi` in those within it, or their number doubles with each level. And the
/// register checker sees a value that liveness has not carried to the innermost loop.
#[test]
fn a_deep_nest_of_loops() {
    let (mut program, mut checks) = (nest_of_loops(40), DriverOptions::default());
    checks.verify_each = true;
    let (driver, before) = (Driver::new(checks), size(&program));
    driver.run(&Pipeline::parse("rotate-loops", &Registry::default()).unwrap(), &mut program).unwrap();
    assert!((before + 1..3 * before).contains(&size(&program)));
    backend::compile(program, &backend::Options::default(), &driver).unwrap();
}
