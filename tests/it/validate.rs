//! `firth validate`.

use crate::support::{Ended, Scratch};

const SUM: &str = "
define i32 @sum(ptr %p, i32 %n) {
entry:
  br label %head
head:
  %i = phi i32 [0, %entry], [%next, %body]
  %total = phi i32 [0, %entry], [%more, %body]
  %goes_on = icmp ult i32 %i, %n
  br i1 %goes_on, label %body, label %done
body:
  %element = getelementptr i32, ptr %p, i32 %i
  %first = load i32, ptr %element
  %again = load i32, ptr %element
  %both = add i32 %first, %again
  %more = add i32 %total, %both
  %next = add i32 %i, 1
  br label %head
done:
  ret i32 %total
}
define i32 @scale(ptr %p) {
  %x = load i32, ptr %p
  %three = mul i32 %x, 3
  %five = mul i32 %three, 5
  ret i32 %five
}";

/// The first rule is right, and the second is not.
const RULES: &str = "firth-rules 1\ntimes-three: x * 3 => (x << 2) - x\ntimes-five: x * 5 => x << 2\n";

fn scratch() -> Scratch {
    let same = SUM.replace("add i32 %first, %again", "shl i32 %first, 1");
    let short = SUM.replace("[0, %entry], [%next", "[1, %entry], [%next");
    Scratch::with_files(&[("sum.ll", SUM), ("same.ll", &same), ("short.ll", &short), ("mine.rules", RULES)])
}

/// The limits are elapsed time, and the machine may be busy.
fn validate(scratch: &Scratch, arguments: &str) -> Ended {
    scratch.with_tools(&format!("validate {arguments} --query-limit 60 --proof-limit 120"))
}

/// The counts in a row of the closing table: changes, proved, tested, unknown and refuted.
fn counts(printed: &str, pass: &str) -> Vec<u32> {
    let row = printed.lines().find(|line| line.split(' ').next() == Some(pass)).expect(printed);
    row.split_whitespace().filter_map(|cell| cell.parse().ok()).collect()
}

#[test]
fn a_change_in_a_loop_is_proved_and_recorded_in_both_forms() {
    let scratch = scratch();
    let ended = validate(&scratch, "sum.ll --passes forward-loads -o out.json -o out.csv");
    assert_eq!(
        (ended.code, counts(&ended.printed, "forward-loads")),
        (Some(0), vec![1, 1, 0, 0, 0]),
        "{ended:?}"
    );

    let csv = scratch.read("out.csv");
    assert!(
        csv.starts_with("function,pass,step,verdict,loops,seconds,detail\nsum,forward-loads,1,proved,1,"),
        "{csv}"
    );
    let json: String = scratch.read("out.json").split_whitespace().collect();
    let record = r#"{"records":[{"function":"sum","pass":"forward-loads","step":1,"verdict":"proved","loops":1,"seconds":"#;
    assert!(json.starts_with(record), "{json}");
}

#[test]
fn a_refutation_names_the_pass_and_the_rewrite_and_its_trace_command_works() {
    let scratch = scratch();
    let ended =
        validate(&scratch, "sum.ll --no-fold --passes unroll-loops(max_growth=9),rewrite --rules mine.rules");
    assert!(ended.code == Some(1) && ended.said.contains("1 change is refuted"), "{ended:?}");
    for part in [
        "`rewrite` is refuted on `scale`, at step 2",
        "Arguments: (object0)",
        "Before, it returns",
        "After, it",
    ] {
        assert!(ended.printed.contains(part), "no {part} in {}", ended.printed);
    }
    assert!(ended.printed.contains("`times-five`") && !ended.printed.contains("times-three"), "{ended:?}");

    let command = ended.printed.lines().find_map(|line| line.split_once("firth trace ")).unwrap().1;
    assert!(command.contains("unroll-loops(max_growth=9)"), "{command}");
    let traced = Ended::from(scratch.command("trace").args(shlex::split(command).unwrap()).output().unwrap());
    assert_eq!(traced.code, Some(0), "{traced:?}");
    assert!(scratch.read("trace.html").contains("times-five"));
}

#[test]
fn two_programs_are_compared_function_by_function() {
    let scratch = scratch();
    let same = validate(&scratch, "sum.ll --against same.ll");
    assert!(
        same.code == Some(0) && same.printed.starts_with("`scale` is proved\n`sum` is proved\n"),
        "{same:?}"
    );
    let short = validate(&scratch, "sum.ll --against short.ll");
    assert!(short.code == Some(1) && short.printed.contains("`sum` is refuted:\n  Arguments:"), "{short:?}");
    let other = validate(&scratch, "sum.ll --against short.ll --function scale");
    assert_eq!((other.code, counts(&other.printed, "all")), (Some(0), vec![1, 1, 0, 0, 0]), "{other:?}");
}

#[test]
fn without_a_solver_it_still_tests_and_says_so() {
    // It takes a solver to see that the first two are equal.
    let halving = |operation: &str| format!("define i8 @half(i8 %x) {{\n{operation}\nret i8 %half\n}}");
    let rounded = "%odd = and i8 %x, 1\n%even = sub i8 %x, %odd\n%half = ashr i8 %even, 1";
    let texts = ["%half = ashr i8 %x, 1", rounded, "%half = lshr i8 %x, 1"].map(halving);
    let scratch =
        Scratch::with_files(&[("old.ll", &texts[0]), ("right.ll", &texts[1]), ("wrong.ll", &texts[2])]);

    // These commands have no path on which to find z3.
    let missing = scratch.succeeds("validate old.ll --against right.ll --runs 50");
    assert!(missing.said.contains("`z3`") && missing.printed.contains("`half` is tested"), "{missing:?}");
    let refused = validate(&scratch, "old.ll --against wrong.ll --solver none");
    assert!(refused.code == Some(1) && refused.printed.contains("No solver was used"), "{refused:?}");
    assert!(validate(&scratch, "old.ll --against right.ll").printed.starts_with("`half` is proved"));
}

#[test]
fn bad_usage_is_refused() {
    let scratch = scratch();
    scratch.fails("validate sum.ll -o out.txt", 2, ".json or .csv");
    scratch.fails("validate sum.ll --against same.ll --passes fold", 2, "cannot be used with");
    scratch.fails("validate sum.ll --function summ", 1, "nearest: `sum`");
    scratch.fails("validate sum.ll --against absent.ll", 1, "absent.ll");
}
