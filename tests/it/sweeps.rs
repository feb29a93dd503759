//! What `firth measure` says of single passes: sweeps, counters, and the changes that were executed.

use crate::measure::row;
use crate::support::Scratch;

/// `rewrite` simplifies each of the two arms, and only the first runs.
const ARMS: &str = r#"
define i32 @main(i32 %count, ptr %arguments) {
  %alone = icmp eq i32 %count, 1
  br i1 %alone, label %often, label %never
often:
  %once = xor i32 %count, 5
  %twice = xor i32 %once, 6
  ret i32 %twice
never:
  %some = add i32 %count, 5
  %more = add i32 %some, 6
  ret i32 %more
}
"#;

/// The cell of a CSV file that has no quoted line breaks, by the start of its line and its column's heading.
fn cell(csv: &str, line: &str, column: &str) -> String {
    let cells = |line: &str| -> Vec<String> {
        let parts = line.split('"').enumerate();
        let plain: String =
            parts.map(|(at, it)| if at % 2 == 1 { it.replace(',', ";") } else { it.into() }).collect();
        plain.split(',').map(Into::into).collect()
    };
    let position = cells(csv.lines().next().unwrap()).iter().position(|it| it == column).expect(column);
    cells(csv.lines().find(|it| it.starts_with(line)).expect(line))[position].clone()
}

#[test]
fn a_change_counts_as_executed_only_where_the_run_goes() {
    let scratch = Scratch::with("arms.ll", ARMS);
    let command =
        "measure arms.ll --no-fold --passes rewrite,rewrite --variant fold --coverage instcombine -o a.csv";
    let printed = scratch.succeeds(command).printed;
    assert_eq!(row(&printed, "changed blocks executed: rewrite", "baseline"), ["1 of 2 (50%)"]);
    let csv = scratch.read("a.csv");
    let columns =
        ["rewrite: changed blocks", "rewrite: changed blocks executed", "blocks", "blocks_executed"];
    assert_eq!(columns.map(|column| cell(&csv, "arms,baseline", column)), ["2", "1", "3", "2"]);
    assert_eq!(cell(&csv, "arms,fold", columns[0]), "");
    scratch.fails("measure arms.ll -O0 --coverage narrow", 2, "no pipeline runs `narrow`");
}

#[test]
fn the_counters_are_those_of_one_compilation() {
    let scratch = Scratch::with("arms.ll", ARMS);
    let said = scratch.succeeds("opt arms.ll --passes rewrite --stats").said;
    let (sum, name) = said.lines().next().unwrap().trim().split_once("  ").unwrap();
    let command = "measure arms.ll --passes rewrite --variant none= --repeat 2 --stats -o a.csv -o a.json";
    assert_eq!(row(&scratch.succeeds(command).printed, "counters", name), [sum, "0"]);
    assert_eq!(cell(&scratch.read("a.csv"), "arms,baseline", name), sum);
    assert!(scratch.read("a.json").contains(&format!("\"{name}\": {sum}")));
}

#[test]
fn a_sweep_is_a_curve_for_each_variant_that_runs_the_pass() {
    let scratch = Scratch::with("work.c", include_str!("parameters.c"));
    let ended = scratch.with_tools(
        "measure work.c -O1 --variant <a>=O1,switch-to-table(max_phis=9) --variant b=O1,switch-to-table,dce \
         --sweep switch-to-table(min_cases=2,3,50) -o a.svg -o a.csv",
    );
    assert_eq!(ended.code, Some(0), "{}", ended.said);
    let csv = scratch.read("a.csv");
    let swept = |value, column| cell(&csv, &format!("work,<a>: switch-to-table(min_cases={value})"), column);
    assert!(swept(50, "passes").ends_with(";switch-to-table(min_cases=50;max_phis=9)"));
    assert_eq!([swept(50, "sweep"), swept(50, "sweep_value")], ["<a>: switch-to-table(min_cases)", "50"]);
    assert_eq!(swept(50, "nodes_executed"), cell(&csv, "work,baseline", "nodes_executed"));
    assert_ne!(swept(2, "nodes_executed"), swept(50, "nodes_executed"));
    let chart = scratch.read("a.svg");
    assert_eq!(chart.matches("<polyline").count(), 2);
    for text in
        [">2, 3<", ">50<", ">baseline<", ">&lt;a&gt;: switch-to-table(min_cases)<", ">nodes executed<"]
    {
        assert!(chart.contains(text), "{text}: {chart}");
    }
}

#[test]
fn a_wrong_sweep_is_refused_before_anything_runs() {
    let scratch = Scratch::with("arms.ll", ARMS);
    scratch.fails("measure arms.ll --sweep narrow=1,2", 2, "one parameter and its values");
    scratch.fails("measure arms.ll --sweep narrow(sign_search_depth=1,99)", 2, "from 0 to 8, not `99`");
    scratch.fails("measure arms.ll -O0 --sweep narrow(sign_search_depth=1)", 2, "does not run `narrow`");
}
