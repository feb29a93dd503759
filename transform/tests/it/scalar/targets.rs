//! Decisions that follow from the description of the target, and floats of every width.

use firth_interpreter::{Interpreter, Library, Options, Value};
use firth_irgraph::{Graph, Mode, Op, Opcode, Target};
use firth_transform::rules::{ProofOptions, RuleSet, Verdict};

use super::restrictions::{FILLING_LOOP, PICKING_SWITCH};
use super::{after, count, program};

/// What `measure` finds in `f` after the passes: on ARM32, on x86-64 and on AArch64.
fn on_each_target<T>(text: &str, passes: &str, measure: impl Fn(&Graph) -> T) -> [T; 3] {
    [Target::Arm32, Target::X86_64, Target::AArch64]
        .map(|target| measure(&after(program(target, text), passes)))
}

#[test]
fn a_product_is_narrowed_only_where_it_is_wider_than_a_word() {
    let text = "function @f: fn(i64, i64) -> i32 {
        block %entry
          (memory %m, value 0 %x: i64, value 1 %y: i64) = Start
          %product: i64 = Mul %x, %y
          %result: i32 = Trunc %product
          Return %m, %result
        }";
    let mode = |graph: &Graph| graph.mode(graph.nodes_of([Opcode::Mul]).next().unwrap());
    assert_eq!(on_each_target(text, "narrow,dead-code", mode), [Mode::I32, Mode::I64, Mode::I64]);
}

#[test]
fn an_address_is_stepped_only_where_an_access_does_that_for_nothing() {
    let has_stepped_address =
        |graph: &Graph| graph.nodes_of([Opcode::Phi]).any(|phi| graph.mode(phi) == Mode::Ptr);
    assert_eq!(
        on_each_target(FILLING_LOOP, "reduce-strength,dead-code", has_stepped_address),
        [true, false, true]
    );
}

#[test]
fn a_displacement_is_taken_out_only_if_an_access_can_hold_it() {
    let text = "function @f: fn(ptr, word) -> ptr {
        block %entry
          (memory %m, value 0 %p: ptr, value 1 %i: word) = Start
          %index: word = Add %i, word 100000
          %address = Offset %p, %index
          Return %m, %address
        }";
    for passes in ["reassociate,dead-code", "rewrite,dead-code"] {
        assert_eq!(on_each_target(text, passes, |graph| count(graph, Opcode::Offset)), [1, 2, 1], "{passes}");
    }
}

#[test]
fn a_branch_becomes_as_many_moves_as_it_costs() {
    let text = "function @f: fn(i1, i64, i64) -> i64 {
        block %entry
          (memory %m, value 0 %c: i1, value 1 %a: i64, value 2 %b: i64) = Start
          (true %yes, false %no) = Cond %c
        block %join <- %yes, %no
          %first: i64 = Phi %a, %b
          %second: i64 = Phi %b, %a
          %difference: i64 = Sub %first, %second
          Return %m, %difference
        }";
    assert_eq!(on_each_target(text, "convert-ifs", |graph| count(graph, Opcode::Mux)), [0, 2, 2]);
}

#[test]
fn the_entries_of_a_switch_are_packed_where_they_fit_in_a_word() {
    assert_eq!(
        on_each_target(PICKING_SWITCH, "switch-to-table", |graph| count(graph, Opcode::Load)),
        [1, 0, 0]
    );
    let mut packed = program(Target::X86_64, PICKING_SWITCH);
    packed.set_graph(after(packed.clone(), "switch-to-table"));
    let library = Library::empty();
    for (selector, expected) in [(-1, 0), (0, 1000), (1, 70), (2, 5000), (3, 0)] {
        let mut interpreter = Interpreter::new(&packed, &library, Options::default()).unwrap();
        let result = interpreter.run(packed.find("f").unwrap(), &[Value::int(Mode::I32, selector)]).unwrap();
        assert_eq!(result.unwrap().to_i64(), Some(expected));
    }
}

#[test]
fn a_division_becomes_a_product_only_if_the_reciprocal_is_normal_in_its_mode() {
    for (mode, divisions) in [("f16", [0, 1]), ("f32", [0, 0]), ("f80", [0, 0]), ("f128", [0, 0])] {
        // The reciprocal of 32768 is a subnormal half.
        let left = ["4.0", "32768.0"].map(|divisor| {
            let text = format!(
                "function @f: fn({mode}) -> {mode} {{
                 block %entry
                   (memory %m, value 0 %x: {mode}) = Start
                   %divisor: {mode} = FConv f64 {divisor}
                   %quotient: {mode} = FDiv %x, %divisor
                   Return %m, %quotient
                 }}"
            );
            let graph = after(program(Target::X86_64, &text), "rewrite,dead-code");
            graph.nodes().filter(|&node| *graph.op(node) == Op::FDiv).count()
        });
        assert_eq!(left, divisions, "{mode}");
    }
}

#[test]
fn a_rule_must_be_right_whatever_the_target_answers() {
    let text = "firth-rules 2
        right: popcount(rotr(x:i8, y)) => popcount(x) if word_bits() == 32
        wrong: x:i32 & C => x & (C & 255) if is_immediate(C)";
    let verdicts = RuleSet::parse("test.rules", text).unwrap().prove(&ProofOptions::default()).unwrap();
    assert!(matches!(verdicts[..], [Verdict::Proved, Verdict::Refuted(_)]), "{verdicts:?}");
}

#[test]
fn the_additions_of_version_2_need_that_version() {
    let sample = include_str!("../../formats/v2/sample.rules");
    let rules: Vec<&str> = sample.lines().filter(|line| line.contains("=>")).collect();
    assert_eq!(RuleSet::parse("sample.rules", sample).unwrap().names().count(), rules.len());
    for rule in rules {
        let error = RuleSet::parse("old.rules", &format!("firth-rules 1\n{rule}")).unwrap_err();
        assert!(error.cause().contains("needs `firth-rules 2`"), "{error}");
    }
}
