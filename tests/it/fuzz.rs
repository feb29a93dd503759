//! `firth fuzz`.

use std::process::Command;

use crate::support::{Scratch, must};

#[test]
fn the_standard_pipeline_and_its_arm_code_agree_with_the_interpreter() {
    let mut firth = Command::new(env!("CARGO_BIN_EXE_firth"));
    let scratch = Scratch::new();
    let report = must(firth_corpus::output(
        firth.args(["fuzz", "--arm", "--seeds", "0..100", "-o"]).arg(scratch.path("found")),
    ));
    for part in ["Seeds: 100\n", "Runs under QEMU: ", " place-code\n", "Failing seeds: none\n"] {
        assert!(report.contains(part), "{report}");
    }
    assert!(!scratch.path("found").exists());
}

#[test]
fn the_report_names_what_was_never_exercised() {
    let report = Scratch::new()
        .succeeds("fuzz --seeds 5..8 --passes number-values,dead-code --skip dead-code --fuel 0")
        .printed;
    assert!(
        report.contains("Never changed anything: number-values\n") && !report.contains("dead-code"),
        "{report}"
    );
}

#[test]
fn bad_ranges_and_missing_tools_are_refused() {
    let scratch = Scratch::new();
    scratch.fails("fuzz --seeds 7", 2, "a range such as");
    scratch.fails("fuzz --seeds 7..7", 2, "empty");
    scratch.fails("fuzz --seeds 0..x", 2, "`x`");
    scratch.fails("fuzz --seeds 0..1 --passes fould", 2, "did you mean `fold`");
    scratch.fails("fuzz --seeds 0..1 --arm", 1, "cannot find arm-linux-gnueabihf-gcc");
    scratch.fails("fuzz --seeds 0..1 --arm --target x86-64", 2, "use --llvm");
    scratch.fails("fuzz --seeds 0..1 --target aarch64", 1, "cannot find clang");
    scratch.succeeds("fuzz --seeds 0..1 --target aarch64 --no-llvm");
}
