//! The changes of a pipeline, built-in and wrong.

use firth_irgraph::{Node, Op, Opcode};
use firth_transform::{Level, Pass, Pipeline, Registry};
use firth_validate::{Validator, Verdict};

use crate::pairs::{patient, read};

const PROGRAM: &str = "
define internal i32 @weigh(i32 %x, i32 %y) {
  %twice = add i32 %x, %x
  %r = sub i32 %twice, %y
  ret i32 %r
}
define i32 @total(ptr %list) {
start:
  br label %test
test:
  %cell = phi ptr [%list, %start], [%rest, %visit]
  %sum = phi i32 [0, %start], [%more, %visit]
  %is_end = icmp eq ptr %cell, null
  br i1 %is_end, label %end, label %visit
visit:
  %field = getelementptr ptr, ptr %cell, i32 1
  %value = load i32, ptr %field
  %rest = load ptr, ptr %cell
  %same_value = load i32, ptr %field
  %weight = call i32 @weigh(i32 %value, i32 %sum)
  %more = xor i32 %weight, %same_value
  br label %test
end:
  ret i32 %sum
}";

#[test]
fn inlining_forwarding_and_rotation_are_proved() {
    let pipeline =
        Pipeline::parse("inline,simplify-cfg,forward-loads,rotate-loops", &Registry::default()).unwrap();
    let report = Validator::new(patient()).validate(&read(PROGRAM), &pipeline).unwrap();
    for pass in ["inline", "forward-loads", "rotate-loops"] {
        let record =
            report.records.iter().find(|record| record.pass == pass && record.function == "total").unwrap();
        assert_eq!((record.verdict, record.loops), (Verdict::Proved, 1), "{pass}: {}", record.detail);
    }
}

#[test]
fn a_square_root_in_place_of_its_call_is_not_refuted() {
    let program = "
declare double @sqrt(double)
define double @root(double %x) {
  %y = call double @sqrt(double %x)
  ret double %y
}";
    let pipeline = Pipeline::parse("simplify-calls", &Registry::default()).unwrap();
    let report = Validator::new(patient()).validate(&read(program), &pipeline).unwrap();
    let [record] = &report.records[..] else { panic!("the pass has made no change") };
    assert_eq!(record.verdict, Verdict::Tested, "{}", record.detail);
}

#[test]
fn dropping_a_check_that_cannot_fail_is_not_refuted() {
    let unbounded = ("ptr, ptr", "ptr %to, ptr %from");
    let bounded = ("ptr, ptr, i32", "ptr %to, ptr %from, i32 4");
    let with_flag = ("ptr, i32", "ptr %to, i32 0");
    let cases = [
        ("stpcpy", unbounded, ""),
        ("strcat", unbounded, ""),
        ("strncat", bounded, ""),
        ("stpncpy", bounded, ""),
        ("mempcpy", bounded, ""),
        ("sprintf", with_flag, ", ptr"),
    ];
    for (name, (types, arguments), format_type) in cases {
        let format = if format_type.is_empty() { "" } else { ", ptr @text" };
        let result = if format_type.is_empty() { "ptr" } else { "i32" };
        let program = format!(
            "
@text = constant [3 x i8] c\"ab\\00\"
declare {result} @__{name}_chk({types}, i32{format_type})
define {result} @copy(ptr %to, ptr %from) {{
  %end = call {result} @__{name}_chk({arguments}, i32 -1{format})
  ret {result} %end
}}"
        );
        let pipeline = Pipeline::parse("answer-queries", &Registry::default()).unwrap();
        let report = Validator::new(patient()).validate(&read(&program), &pipeline).unwrap();
        let [record] = &report.records[..] else { panic!("the check of {name} has stayed") };
        assert_eq!(record.verdict, Verdict::Tested, "{name}: {}", record.detail);
    }
}

#[test]
fn a_wrong_change_after_a_call_with_a_list_of_arguments_is_refuted() {
    let program = "
declare i32 @vsprintf(ptr, ptr, ptr)
define i32 @size(ptr %to, ptr %format, ptr %list) {
  %length = call i32 @vsprintf(ptr %to, ptr %format, ptr %list)
  %size = add i32 %length, 1
  ret i32 %size
}";
    let subtract = Pass::from_fn("subtract", "", |graph, _| {
        let sum = graph.nodes_of([Opcode::Add]).next().unwrap();
        graph.set_op(sum, Op::Sub, graph.mode(sum));
        Ok(true)
    });
    let report =
        Validator::new(patient()).validate(&read(program), &Pipeline::from_iter([subtract])).unwrap();
    assert_eq!(report.records[0].verdict, Verdict::Refuted, "{}", report.records[0].detail);
}

#[test]
fn a_wrong_pass_is_named_even_if_it_claims_to_have_changed_nothing() {
    let registry = Registry::default();
    let mut pipeline = Pipeline::for_level(Level::O1, &registry);
    pipeline.push(Pass::from_fn("exchange", "Exchanges the arguments of calls", |graph, _| {
        for call in graph.nodes_of([Opcode::Call]).collect::<Vec<Node>>() {
            let [memory, callee, first, second] = graph.operands(call);
            graph.set_inputs(call, &[memory, callee, second, first]);
        }
        Ok(false)
    }));
    let report = Validator::new(patient()).validate(&read(PROGRAM), &pipeline).unwrap();
    let refuted: Vec<_> =
        report.with(Verdict::Refuted).map(|record| (&*record.pass, &*record.function, record.step)).collect();
    assert_eq!(refuted, [("exchange", "total", pipeline.passes().len())]);
    assert!(
        report
            .to_string()
            .lines()
            .any(|line| line.starts_with("exchange") && line.split_whitespace().nth(5) == Some("1"))
    );
}

#[test]
fn a_callee_that_is_inlined_at_one_call_and_kept_at_another_really_runs() {
    let with_body = |body: &str| {
        read(&format!(
            "define void @inner(i32 %x) {{\ncall void @observe(i32 %x)\nret void\n}}
             define void @outer() {{\ncall void @inner(i32 1)\nret void\n}}
             define void @f() {{\n{body}\ncall void @inner(i32 2)\nret void\n}}"
        ))
    };
    let mut options = patient();
    options.function = Some("f".into());
    let verdict = |body: &str| {
        let report =
            Validator::new(options.clone()).compare(&with_body("call void @outer()"), &with_body(body));
        report.records[0].verdict
    };
    assert!(matches!(verdict("call void @observe(i32 1)"), Verdict::Proved | Verdict::Tested));
    assert_eq!(verdict("call void @observe(i32 3)"), Verdict::Refuted);
}

#[test]
fn names_stay_text_in_both_forms() {
    let program = read("define i32 @\"=a,\\22b\"(i32 %x) {\n%r = add i32 %x, 0\nret i32 %r\n}");
    let pipeline: Pipeline = [Pass::from_fn("subtract", "Makes sums differences", |graph, _| {
        let sum = graph.nodes_of([Opcode::Add]).next().unwrap();
        graph.set_op(sum, Op::Sub, graph.mode(sum));
        Ok(true)
    })]
    .into_iter()
    .collect();
    let report = Validator::new(patient()).validate(&program, &pipeline).unwrap();
    assert!(report.to_csv().lines().nth(1).unwrap().starts_with("\"'=a,\"\"b\",subtract,1,proved,0,"));
    assert!(report.to_json().contains(r#""function": "=a,\"b""#));
}
