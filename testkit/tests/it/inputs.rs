//! No check passes on nothing, and a user's programs, generator and library take the place of the built-in ones.

use firth_interpreter::{Library, Value};
use firth_irgraph::{Graph, Mode, Node, Op, Opcode, Program, Relation, ops};
use firth_testkit::check::{Check, Failure, Invariant};
use firth_testkit::generate::Features;
use firth_transform::passes::Fold;
use firth_transform::{Pass, Registry};

use crate::wrong_passes::{caught, rewriting};

/// No generated program has this constant.
const RARE: i64 = 48_271;

const SCALE: &str = "
define void @scale(ptr %to, ptr %from, i32 %n) {
entry:
  br label %head
head:
  %i = phi i32 [0, %entry], [%next, %body]
  %goes_on = icmp slt i32 %i, %n
  br i1 %goes_on, label %body, label %done
body:
  %source = getelementptr i32, ptr %from, i32 %i
  %element = load i32, ptr %source
  %product = mul i32 %element, 48271
  %destination = getelementptr i32, ptr %to, i32 %i
  store i32 %product, ptr %destination
  %next = add i32 %i, 1
  br label %head
done:
  ret void
}";

fn read(text: &str) -> Program {
    firth_llvm::read("test.ll", text, &Default::default()).unwrap()
}

fn rare_product(graph: &Graph, node: Node) -> Option<ops::Mul> {
    graph.view::<ops::Mul>(node).filter(|product| graph.as_i64(product.right) == Some(RARE))
}

/// Turns `x * RARE` into `x * (RARE - 1) + x`, which is right, or into the same with `op`.
fn split_product(graph: &mut Graph, node: Node, op: Op) -> Option<()> {
    let operand = rare_product(graph, node)?.left;
    let less = graph.int(Mode::I32, RARE - 1);
    let most = graph.mul(operand, less);
    let whole = graph.binary(op, most, operand);
    graph.replace(node, whole);
    Some(())
}

fn right_split() -> Pass {
    rewriting("split", |graph, node| split_product(graph, node, Op::Add))
}

fn wrong_split() -> Pass {
    rewriting("split", |graph, node| split_product(graph, node, Op::Sub))
}

/// A check that gives up soon, as its programs are tiny.
fn on_tiny_programs() -> Check {
    let mut features = Features::none();
    features.size = 10;
    Check::default().features(features).cases(8)
}

#[test]
fn a_pass_that_never_fires_fails_and_is_told_what_to_do() {
    let failure = on_tiny_programs().pass(wrong_split()).unwrap_err();
    assert!(matches!(&failure, Failure::TooFewChanges { summary, .. } if summary.changed == 0), "{failure}");
    assert!(
        failure.to_string().contains(".program(program)") && failure.to_string().contains("expect_no_change")
    );
}

#[test]
fn neither_a_claim_nor_a_leftover_node_is_a_change() {
    let littering = Pass::from_fn("littering", "Makes a constant, and gives up", |graph, _| {
        graph.int(Mode::I32, RARE);
        Ok(true)
    });
    for pass in [Pass::from_fn("boasting", "Does nothing", |_, _| Ok(true)), littering] {
        let result = on_tiny_programs().pass(pass);
        assert!(matches!(result, Err(Failure::TooFewChanges { .. })), "{result:?}");
    }
}

#[test]
fn a_change_that_no_run_reaches_does_not_count() {
    let unreached = "define i32 @f(i32 %x) {\n ret i32 0\n}
        define internal i32 @g(i32 %x) {\n %r = mul i32 %x, 48271\n ret i32 %r\n}";
    let program = read(unreached);
    let result = Check::default().cases(1).generator(move |_| program.clone()).pass(wrong_split());
    let Err(Failure::TooFewChanges { summary, .. }) = result else { panic!("{result:?}") };
    assert!(summary.changed > 0 && summary.exercised == 0);
}

#[test]
fn a_check_draws_more_programs_until_it_has_enough() {
    let swap = rewriting("swap", |graph, node| {
        let product = graph.view::<ops::MulHigh>(node).filter(|product| product.left != product.right)?;
        graph.set_inputs(node, &[product.right, product.left]);
        Some(())
    });
    let summary = on_tiny_programs().min_changed(10).pass(swap).unwrap();
    assert!(summary.exercised == 10 && summary.cases > 20, "{summary:?}");
}

#[test]
fn a_check_that_is_meant_to_see_no_change_says_so() {
    let check = on_tiny_programs().expect_no_change();
    assert_eq!(check.pass(wrong_split()).unwrap().cases, 8);
    assert_eq!(caught(check, Fold.into()).invariant(), Invariant::Unchanged);
}

#[test]
fn a_function_with_addresses_is_run_and_its_failure_shrunk() {
    let check = Check::default().cases(16).program(read(SCALE));
    assert!(check.pass(right_split()).unwrap().exercised >= 8);
    let found = caught(check, wrong_split());
    assert!(found.invariant() == Invariant::Refines && found.seed() == 0, "{found}");
    assert_eq!(found.program().graphs().iter().flat_map(|graph| graph.nodes_of([Opcode::Phi])).count(), 0);
}

#[test]
fn a_variant_shows_what_the_program_itself_does_not() {
    // This is right for `i < n`, as long as the counter steps by 1 and `n` is not negative.
    let to_inequality = rewriting("to-inequality", |graph, node| {
        let test = graph.view::<ops::Cmp>(node).filter(|test| test.relation != Relation::NE)?;
        (graph.opcode(test.left) == Opcode::Phi).then(|| graph.set_op(node, Op::Cmp(Relation::NE), Mode::I1))
    });
    let check = Check::default().program(read(&SCALE.replace("slt i32 %i, %n", "slt i32 %i, 8")));
    check.clone().cases(1).pass(to_inequality.clone()).unwrap();
    assert!(caught(check, to_inequality).seed() > 0);
}

#[test]
fn a_whole_program_is_compared_by_what_it_prints_though_it_leaves_addresses_about() {
    let program = read(
        r#"@format = private constant [4 x i8] c"%d\0A\00"
        @last = global ptr null
        declare i32 @printf(ptr, ...)
        declare ptr @malloc(i32)
        define i32 @main(i32 %count, ptr %words) {
          %object = call ptr @malloc(i32 4)
          store ptr %object, ptr @last
          %product = mul i32 %count, 48271
          call i32 (ptr, ...) @printf(ptr @format, i32 %product)
          ret i32 0
        }"#,
    );
    let check = Check::default().cases(1).program(program);
    let summary = check.pass(right_split()).unwrap();
    assert_eq!((summary.exercised, summary.void_runs), (1, 0));
    let found = caught(check, wrong_split());
    assert!(found.seed() == 0 && found.invariant() == Invariant::Refines, "{found}");
}

#[test]
fn a_library_supplies_what_the_program_calls_and_sees_the_calls() {
    let program = read(
        "declare i32 @sensor()\n declare void @motor(i32)
        define void @step() {
          %reading = call i32 @sensor()
          %speed = mul i32 %reading, 48271
          call void @motor(i32 %speed)
          ret void
        }",
    );
    let check = Check::default().cases(8).program(program);
    let Err(Failure::BadInput(cause)) = check.pass(right_split()) else { panic!("`sensor` is not missed") };
    assert!(cause.contains("`sensor` is neither defined nor in"), "{cause}");

    let mut library = Library::default();
    library.define("sensor", |_, _| Ok(Some(Value::int(Mode::I32, 2))));
    library.define("motor", |_, _| Ok(None));
    let check = check.library(library);
    check.pass(right_split()).unwrap();
    assert_eq!(caught(check, wrong_split()).invariant(), Invariant::Refines);
}

#[test]
fn a_generator_of_the_users_own_gets_each_seed() {
    let generate = |seed: u64| read(&SCALE.replace("48271", &(RARE as u64 - 5 + seed).to_string()));
    assert_eq!(caught(Check::default().generator(generate), wrong_split()).seed(), 5);
}

#[test]
fn an_access_that_jumps_into_another_object_is_not_held_against_a_pass() {
    let program = read(
        "@near = global [4 x i32] zeroinitializer\n @far = global [1024 x i32] zeroinitializer
        define i32 @f(i8 %index) {
          store i32 1, ptr @far
          %wide = and i8 %index, 15
          %element = getelementptr i32, ptr @near, i8 %wide
          store i32 2, ptr %element
          %same = load i32, ptr @far
          ret i32 %same
        }",
    );
    let forward = Registry::default().find("forward-loads").unwrap().clone();
    let summary = Check::default().cases(32).program(program).pass(forward).unwrap();
    assert!(summary.void_runs > 0);
}

#[cfg(feature = "fuzz")]
#[test]
fn variants_raise_no_false_alarm() {
    let mut campaign = firth_testkit::fuzz::Campaign::new(firth_transform::Pipeline::for_level(
        firth_transform::Level::O2,
        &Registry::default(),
    ));
    let restricted = SCALE.replace("ptr %to, ptr %from", "ptr noalias %to, ptr noalias %from");
    campaign.inputs.programs = vec![read(SCALE), read(&restricted)];
    let report = campaign.run(0..100, &()).unwrap();
    assert!(report.findings.is_empty(), "{}", report.findings[0]);
    assert!(report.summary.exercised > 50, "{report}");
}

#[test]
fn the_validator_finds_what_no_run_on_buffers_does() {
    // The product is reached only through an address in memory, and no buffer holds one.
    let program = read(
        "define i32 @f(ptr %p, i1 %follows) {
          br i1 %follows, label %follow, label %done
        follow:
          %q = load ptr, ptr %p
          %x = load i32, ptr %q
          %product = mul i32 %x, 48271
          ret i32 %product
        done:
          ret i32 0
        }",
    );
    let check = Check::default().cases(1).min_changed(0).program(program);
    check.pass(wrong_split()).unwrap();
    let check = check.validate(firth_validate::Options::default());
    assert_eq!(caught(check.clone(), wrong_split()).invariant(), Invariant::Validates);
    let summary = check.pass(right_split()).unwrap();
    assert_eq!((summary.validated, summary.proved), (1, 1));
}
