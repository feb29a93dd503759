//! Each reproduction at its quick size.

use std::fs;
use std::path::Path;
use std::process::Command;

fn papers(arguments: &[&str]) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_firth-papers"));
    firth_corpus::output(command.args(arguments)).unwrap_or_else(|error| panic!("{error}"))
}

fn cells(line: &str) -> Vec<&str> {
    line.split('|').map(str::trim).collect()
}

/// Runs a reproduction, checks that its page has the same tables, and gives the cells of the rows with this name.
fn rows(name: &str, row: &str) -> Vec<Vec<f64>> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let printed = papers(&[name, "--quick", "-o", folder.to_str().unwrap()]);
    assert_eq!(fs::read_to_string(folder.join(name).with_extension("md")).unwrap(), printed);
    assert!(
        fs::read_to_string(folder.join(name).with_extension("svg")).unwrap().contains(r#"height="12.0""#)
    );
    let page = fs::read_to_string(format!("{}/pages/{name}.md", env!("CARGO_MANIFEST_DIR"))).unwrap();
    for table in printed.split("\n\n") {
        // A quick run has fewer programs, and so may have fewer columns.
        let headings = cells(table.lines().next().unwrap());
        let has_all = |line: &str| headings.iter().all(|heading| cells(line).contains(heading));
        assert!(page.lines().any(has_all), "the page lacks a table of {headings:?}");
    }
    let number =
        |cell: &str| cell.trim_end_matches(['%', ' ', 'm', 's']).trim().replace(',', "").parse().ok();
    let lines = printed.lines().filter(|line| line.starts_with(&format!("| {row} ")));
    lines.map(|line| line.split('|').filter_map(number).collect()).collect()
}

#[test]
fn all_are_listed() {
    let listed = papers(&["--list"]);
    let names: Vec<&str> = listed.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(
        names,
        ["ssa", "combined", "motion", "dominators", "registers", "passes", "clock", "pgo", "validation"]
    );
}

#[test]
fn ssa() {
    let [cytron, minimal, braun, pruned, mem2reg] = rows("ssa", "zlib")[1][..] else { panic!() };
    assert!(cytron >= minimal && braun >= pruned && pruned == minimal && minimal > 500.0);
    assert!((mem2reg / minimal - 1.0).abs() < 0.1);
}

#[test]
fn combined() {
    assert_eq!(rows("combined", "made-up loop")[1], [1.0, 1.0, 0.0]);
}

#[test]
fn motion() {
    assert!(rows("motion", "earliest")[0][0] > 1.0);
}

#[test]
fn dominators() {
    assert!(rows("dominators", "ladder of 300")[0][1] >= 300.0);
}

#[test]
fn registers() {
    let [reloads, graphs] = &rows("registers", "zlib")[..] else { panic!() };
    assert!(reloads[0] > reloads[1] && reloads[1] > 0.0);
    assert!(graphs[3] > 50.0 && graphs[3..] == [graphs[3]; 3]);
}

#[test]
fn passes() {
    let [stretches, share, ..] = rows("passes", "zlib")[0][..] else { panic!() };
    assert!(stretches > 10.0 && share > 10.0 && share < 100.0);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn clock() {
    let [mean, zlib] = rows("clock", "no scheduler")[0][..] else { panic!() };
    assert!(mean == zlib && mean > 0.0);
}

#[test]
fn pgo() {
    let [instructions, _bytes] = &rows("pgo", "the same input")[..] else { panic!() };
    assert!(instructions[0] < 1.0);
}

#[test]
fn validation() {
    let [changes, proved, _tested, _unknown, refuted, ..] = rows("validation", "with loops")[0][..] else {
        panic!()
    };
    assert!(changes > 0.0 && proved >= changes / 2.0 && refuted == 0.0);
}
