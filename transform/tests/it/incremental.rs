//! What is kept from one pass to the next is forgotten when it should be, and the short cuts give the right results.

use firth_irgraph::{Builder, EntityKind, Graph, Inlining, Mode, Opcode, Program, Signature};
use firth_transform::inlining::Inliner;
use firth_transform::passes::{DeadCode, Rewrite};
use firth_transform::rules::RuleSet;
use firth_transform::{Driver, DriverOptions, GraphPass, PassContext, Pipeline, Registry};

fn program(text: &str) -> Program {
    Program::from_text("test.fir", &format!("firth 1\n{text}")).unwrap()
}

fn graph_of(program: &Program, name: &str) -> Graph {
    program.graph(program.find(name).unwrap()).unwrap().clone()
}

fn run(pipeline: &Pipeline, program: &mut Program) {
    let mut options = DriverOptions::default();
    options.verify_each = true;
    Driver::new(options).run(pipeline, program).unwrap();
}

fn run_list(passes: &str, program: &mut Program) {
    run(&Pipeline::parse(passes, &Registry::default()).unwrap(), program);
}

fn count(graph: &Graph, opcode: Opcode) -> usize {
    graph.nodes_of([opcode]).count()
}

/// `x - y == 0` becomes `x == y` only if nothing else needs the difference. Here an unused load does.
const SHARED_DIFFERENCE: &str = "
function @f: fn(i32, i32, ptr) -> i1 {
block %entry
  (memory %before, value 0 %x: i32, value 1 %y: i32, value 2 %table: ptr) = Start
  %difference: i32 = Sub %x, %y
  %place: ptr = Offset %table, %difference
  (memory %after, value 0 %unused: i8) = Load(mode i8, align 1) %before, %place
  %same: i1 = Cmp(eq) %difference, i32 0
  Return %after, %same
}";

#[test]
fn rewrite_looks_again_at_what_has_lost_a_user() {
    let program = program(SHARED_DIFFERENCE);
    let (mut graph, mut context) = (graph_of(&program, "f"), PassContext::new(&program));
    assert!(!Rewrite::default().run(&mut graph, &mut context).unwrap());
    assert!(graph.nodes_of([Opcode::Sub, Opcode::Cmp]).all(|node| graph.is_settled(node)));

    assert!(DeadCode.run(&mut graph, &mut context).unwrap());
    graph.compact();
    assert!(Rewrite::default().run(&mut graph, &mut context).unwrap());
    assert_eq!(count(&graph, Opcode::Sub), 0);
}

#[test]
fn a_users_rules_see_settled_nodes() {
    let program = program(SHARED_DIFFERENCE);
    let (mut graph, mut context) = (graph_of(&program, "f"), PassContext::new(&program));
    Rewrite::default().run(&mut graph, &mut context).unwrap();
    let rules = RuleSet::parse("mine.rules", "firth-rules 1\nshared: x - y == 0 => x == y").unwrap();
    assert!(Rewrite::default().with_rules(rules).run(&mut graph, &mut context).unwrap());
}

const WRAPPERS: &str = "
function @outside: fn(i32) -> i32
function @wrapper: fn(i32) -> i32, linkage internal {
block %entry
  (memory %before, value 0 %x: i32) = Start
  %next: i32 = Add %x, i32 1
  (memory %after, value 0 %result: i32) = Call(signature fn(i32) -> i32) %before, @outside, %next
  %twice: i32 = Mul %result, %x
  Return %after, %twice
}
function @main: fn(i32) -> i32 {
block %entry
  (memory %before, value 0 %x: i32) = Start
  (memory %between, value 0 %y: i32) = Call(signature fn(i32) -> i32) %before, @wrapper, %x
  (memory %after, value 0 %z: i32) = Call(signature fn(i32) -> i32) %between, @wrapper, %y
  Return %after, %z
}";

#[test]
fn a_body_of_one_block_joins_the_block_of_its_call() {
    let mut program = program(WRAPPERS);
    run_list("inline", &mut program);
    let main = graph_of(&program, "main");
    assert_eq!([Opcode::Block, Opcode::Call, Opcode::Mul].map(|opcode| count(&main, opcode)), [2, 2, 2]);
}

#[test]
fn references_follow_edits() {
    let program = program(WRAPPERS);
    let [outside, wrapper] = ["outside", "wrapper"].map(|name| program.find(name).unwrap());
    let mut graph = graph_of(&program, "main");
    assert!(graph.references().callees().eq([wrapper, wrapper]));

    let address = graph.address(outside);
    assert_eq!(graph.references().named, [outside]);
    let (first_call, _) = graph.references().calls[0];
    graph.set_input(first_call, 1, address);
    assert!(graph.references().callees().eq([outside, wrapper]));
    assert!(graph.references().named.is_empty() && graph.references().taken.is_empty());
    graph.compare(firth_irgraph::Relation::EQ, address, graph.callee_address(graph.references().calls[1].0));
    assert_eq!(graph.references().taken, [wrapper, outside]);
}

#[test]
fn growth_within_a_limit_is_the_growth() {
    let mut program = program(
        "function @choose: fn(i1, i32) -> i32 {
         block %entry
           (memory %memory, value 0 %flag: i1, value 1 %x: i32) = Start
           (true %yes, false %no) = Cond %flag
         block %short <- %yes
           Return %memory, %x
         block %long <- %no
           %a: i32 = Mul %x, %x
           %b: i32 = Mul %a, %a
           %c: i32 = Mul %b, %b
           %d: i32 = Mul %c, %c
           %e: i32 = Mul %d, %d
           %f: i32 = Mul %e, %e
           %g: i32 = Mul %f, %f
           Return %memory, %g
         }
         function @main: fn(i1, i32) -> i32 {
         block %entry
           (memory %m0, value 0 %flag: i1, value 1 %x: i32) = Start
           (memory %m1, value 0 %a: i32) = Call(signature fn(i1, i32) -> i32) %m0, @choose, i1 1, %x
           (memory %m2, value 0 %b: i32) = Call(signature fn(i1, i32) -> i32) %m1, @choose, i1 0, %a
           (memory %m3, value 0 %c: i32) = Call(signature fn(i1, i32) -> i32) %m2, @choose, %flag, %b
           Return %m3, %c
         }",
    );
    let policy = Inliner::default().pass("check", "Checks the growths", (), |call, ()| {
        let flag = call.caller().call_arguments(call.call())[0];
        let growth = match call.caller().as_const(flag) {
            Some(flag) if flag.is_one() => 0,
            Some(_) => 2,
            None => 3,
        };
        assert_eq!(call.growth(), growth);
        for limit in 0..5 {
            assert_eq!(call.growth_within(limit), Some(growth).filter(|&growth| growth <= limit));
        }
        false
    });
    run(&Pipeline::from_iter([policy]), &mut program);
}

#[test]
fn a_long_block_of_always_inline_calls_keeps_its_order() {
    const CALLS: i64 = 300;
    let mut program = Program::default();
    let int = program.types().int(32);
    let [note, step, main] =
        ["note", "step", "main"].map(|name| program.add_function(name, Signature::new([int], Some(int))));
    let EntityKind::Function(attributes) = &mut program.entity_mut(step).kind else { unreachable!() };
    attributes.inlining = Inlining::Always;

    let mut b = Builder::new(&program, step);
    let body = b.new_block();
    b.jump(body);
    b.switch_to(body);
    let x = b.parameter(0);
    let result = b.call(note, &[x]);
    b.ret(Some(result));
    let graph = b.finish();
    program.set_graph(graph);

    let mut b = Builder::new(&program, main);
    let mut sum = b.parameter(0);
    for number in 0..CALLS {
        let argument = b.int(Mode::I32, number);
        let result = b.call(step, &[argument]);
        sum = b.mul(sum, result);
    }
    b.ret(Some(sum));
    let graph = b.finish();
    program.set_graph(graph);

    run_list("inline-always", &mut program);
    let main = graph_of(&program, "main");
    let calls = main.topological_order().into_iter().filter(|&node| main.direct_callee(node) == Some(note));
    assert!(calls.map(|call| main.as_i64(main.call_arguments(call)[0]).unwrap()).eq(0..CALLS));
}
