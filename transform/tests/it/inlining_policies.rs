//! The public inliner, and the built-in policy over it.

use firth_irgraph::{Opcode, Program};
use firth_transform::inlining::{Candidate, Declined, Inliner, inline_call};
use firth_transform::{Driver, DriverOptions, Pipeline, Report};

use crate::texts::{after, attributes, calls, count, graph, read, result};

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
