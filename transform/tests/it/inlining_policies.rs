//! The public inliner, and the built-in policy over it.

use firth_irgraph::{Opcode, Program};
use firth_transform::inlining::{Candidate, Declined, Inliner, inline_call};
use firth_transform::{Driver, DriverOptions, Pipeline, Report};

use crate::texts::{after, attributes, calls, count, graph, keeps_results, read, result};

/// A function of `size` instructions.
fn worker(name: &str, attributes: &str, size: usize) -> String {
    let steps: String = (0..size).map(|n| format!("%v{}: i32 = Mul %v{n}, %v{n}\n", n + 1)).collect();
    format!(
        "function @{name}: fn(i32) -> i32{attributes} {{
        block %entry
          (memory %m0, value 0 %v0: i32) = Start
          {steps}
          Return %m0, %v{size}
        }}\n"
    )
}

fn forwarding(name: &str, attributes: &str, callee: &str, argument: &str) -> String {
    format!(
        "function @{name}: fn(i32) -> i32{attributes} {{
        block %entry
          (memory %m0, value 0 %x: i32) = Start
          (memory %m1, value 0 %y: i32) = Call(signature fn(i32) -> i32) %m0, @{callee}, {argument}
          Return %m1, %y
        }}\n"
    )
}

fn with_policy(text: &str, policy: fn(&Candidate) -> bool) -> (Program, Report) {
    let pass = Inliner::default().pass("mine", "", (), move |call, ()| policy(call));
    let mut options = DriverOptions::default();
    (options.verify_each, options.statistics) = (true, true);
    let (driver, mut program) = (Driver::new(options), read(text));
    driver.run(&Pipeline::from_iter([pass]), &mut program).unwrap();
    (program, driver.report())
}

#[test]
fn a_policy_decides_and_is_told_why_a_call_stays() {
    let text = |attributes| worker("work", attributes, 500) + &forwarding("main", "", "work", "%x");
    assert_eq!(count(&with_policy(&text(""), |call| call.size() == 500).0, "main", Opcode::Call), 0);
    assert_eq!(count(&with_policy(&text(""), |_| false).0, "main", Opcode::Call), 1);
    let (program, report) = with_policy(&text(", inlining never"), |_| true);
    assert_eq!(count(&program, "main", Opcode::Call), 1);
    assert!(report.counters().eq([("mine", "declined as the source forbids it", 1)]));
}

#[test]
fn the_threshold_is_a_parameter() {
    let text = worker("work", "", 104) + &forwarding("main", "", "work", "%x");
    assert_eq!(count(&after("inline(threshold=99)", &text), "main", Opcode::Call), 1);
    assert_eq!(count(&after("inline(threshold=100)", &text), "main", Opcode::Call), 0);
}

#[test]
fn what_a_constant_argument_folds_is_not_growth() {
    let text = |argument| worker("work", "", 5) + &forwarding("main", "", "work", argument);
    let shrinks: fn(&Candidate) -> bool = |call| call.growth() == 0;
    assert_eq!(count(&with_policy(&text("%x"), shrinks).0, "main", Opcode::Call), 1);
    assert_eq!(count(&with_policy(&text("i32 3"), shrinks).0, "main", Opcode::Call), 0);
}

#[test]
fn a_profile_goes_before_the_estimate() {
    let is_inlined = |size, profile| {
        let text = worker("work", "", size) + &forwarding("main", profile, "work", "%x");
        count(&after("inline", &text), "main", Opcode::Call) == 0
    };
    assert!(!is_inlined(100, "") && is_inlined(100, ", entry_count 1000, hot_count 100"));
    assert!(!is_inlined(100, ", entry_count 10, hot_count 100"));
    assert!(is_inlined(10, "") && !is_inlined(10, ", entry_count 0, hot_count 100"));
}

#[test]
fn a_call_that_an_argument_makes_direct_is_inlined_too() {
    let text = worker("square", "", 1)
        + "function @apply: fn(ptr, i32) -> i32 {
        block %entry
          (memory %m0, value 0 %f: ptr, value 1 %x: i32) = Start
          (memory %m1, value 0 %y: i32) = Call(signature fn(i32) -> i32) %m0, %f, %x
          Return %m1, %y
        }
        function @main: fn(i32) -> i32 {
        block %entry
          (memory %m0, value 0 %x: i32) = Start
          (memory %m1, value 0 %y: i32) = Call(signature fn(ptr, i32) -> i32) %m0, @apply, @square, %x
          Return %m1, %y
        }";
    let program = after("inline", &text);
    assert_eq!((count(&program, "main", Opcode::Call), result(&program, "main", &[7])), (0, 49));
    assert_eq!(calls(&after("inline(max_depth=0)", &text), "main", "square").len(), 1);
}

#[test]
fn only_a_program_pass_can_change_the_callers_attributes() {
    let text = worker("work", ", null_is_valid", 1) + &forwarding("main", "", "work", "%x");
    assert_eq!(count(&with_policy(&text, |_| true).0, "main", Opcode::Call), 1);

    let mut program = read(&text);
    let main = program.find("main").unwrap();
    let call = graph(&program, "main").nodes_of([Opcode::Call]).next().unwrap();
    let start = graph(&program, "main").start();
    assert_eq!(inline_call(&mut program, main, start), Err(Declined::NoBody));
    assert_eq!(inline_call(&mut program, main, call), Ok(Vec::new()));
    assert!(attributes(&program, "main").null_is_valid);
    assert_eq!(result(&program, "main", &[5]), 25);
}

#[test]
fn a_list_of_callees_does_not_outlive_a_function_in_it() {
    let text = worker("helper", ", linkage internal, inlining always", 1)
        + &worker("other", "", 1)
        + "function @main: fn(ptr) -> i32 {
        block %entry
          (memory %m0, value 0 %f: ptr) = Start
          (memory %m1, value 0 %y: i32) = Call(signature fn(i32) -> i32, callees [@helper, @other]) %m0, %f, i32 1
          Return %m1, %y
        }";
    let program = after("inline-always", &text);
    assert_eq!(program.find("helper"), None);
    assert!(program.to_text().contains("callees [@other]"));
}

#[test]
fn the_wrappers_in_a_cycle_of_calls_are_inlined() {
    let call =
        "(memory %m1, value 0 %y: i32) = Call(signature fn(i32) -> i32) %m0, @outer, %v40\nReturn %m1, %y";
    let large = worker("large", "", 40).replace("Return %m0, %v40", call);
    let text = forwarding("outer", "", "inner", "%x") + &large + &forwarding("inner", "", "large", "%x");
    assert_eq!(calls(&after("inline", &text), "large", "large").len(), 1);
}

#[test]
fn a_template_with_one_call_goes_unless_its_group_has_another_member() {
    let text = worker("work", r#", linkage link_once_odr, comdat "work""#, 100)
        + &forwarding("main", "", "work", "%x");
    assert_eq!(after("inline-single-calls", &text).find("work"), None);
    let with_member = text + r#"global @state: i32, linkage link_once_odr, comdat "work", initialiser 0"#;
    assert!(after("inline-single-calls", &with_member).find("work").is_some());
}

#[test]
fn the_level_for_size_inlines_only_what_does_not_grow() {
    let text = |size| worker("work", "", size) + &forwarding("main", "", "work", "%x");
    let calls_left = |level, size| count(&after(level, &text(size)), "main", Opcode::Call);
    assert_eq!([calls_left("O2", 12), calls_left("Os", 12), calls_left("Os", 3)], [0, 1, 0]);
}

/// `@repeat` applies a function so many times, by recursion. The function comes in a struct, as an integer.
const REPEATING: &str = "
    function @repeat: fn([1 x i32], i32) -> i32, linkage link_once_odr {
    block %entry
      (memory %m0, value 0 %wrapped: [1 x i32], value 1 %n: i32) = Start
      %is_done = Cmp(eq) %n, i32 0
      (true %done, false %more) = Cond %is_done
    block %base <- %done
      Return %m0, i32 2
    block %step <- %more
      %fewer: i32 = Add %n, i32 -1
      (memory %m1, value 0 %x: i32) = Call(signature fn([1 x i32], i32) -> i32) %m0, @repeat, %wrapped, %fewer
      %number: i32 = Extract(0) %wrapped
      %f = IntToPtr %number
      (memory %m2, value 0 %y: i32) = Call(signature fn(i32) -> i32) %m1, %f, %x
      Return %m2, %y
    }
    function @main: fn(i32) -> i32 {
    block %entry
      (memory %m0, value 0 %n: i32) = Start
      %number: i32 = PtrToInt @square
      %wrapped: [1 x i32] = Compose %number
      (memory %m1, value 0 %y: i32) = Call(signature fn([1 x i32], i32) -> i32) %m0, @repeat, %wrapped, %n
      Return %m1, %y
    }";

#[test]
fn a_passed_function_is_called_directly_all_round_a_recursion() {
    let program = keeps_results(
        "specialise,dead-entities",
        &(worker("square", "", 1) + REPEATING),
        &[(0, 2), (3, 256)],
    );
    assert_eq!(program.find("repeat"), None);
    let copy = "repeat.specialised.1";
    assert_eq!([calls(&program, copy, "square").len(), calls(&program, copy, copy).len()], [1, 1]);
}

#[test]
fn a_function_is_specialised_for_a_number_only_if_it_can_then_go() {
    let text = |linkage| worker("work", linkage, 4) + &forwarding("main", "", "work", "i32 2");
    let program = keeps_results("specialise,dead-entities", &text(", linkage link_once_odr"), &[(0, 65536)]);
    assert_eq!(program.find("work"), None);
    for stays in ["", ", linkage link_once", ", linkage link_once_odr, inlining never"] {
        assert_eq!(calls(&after("specialise", &text(stays)), "main", "work").len(), 1, "{stays}");
    }
}
