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

const SCALE: &str = "
int weight(int);
void scale(int *to, const int *from, int n) { for (int i = 0; i < n; i++) to[i] = from[i] * 5 + weight(i); }";
/// It is wrong: `x * 5` is `(x << 2) + x`.
const WRONG_RULE: &str = "firth-rules 1\ntimes-five: x * 5 => x << 2\n";

#[test]
fn own_programs_are_linked_with_a_library_tested_and_reduced() {
    let files = [
        ("scale.c", SCALE),
        ("weight.c", "int weight(int i) { return i + 1; }"),
        ("wrong.rules", WRONG_RULE),
    ];
    let scratch = Scratch::with_files(&files);
    let alone = scratch.with_tools("fuzz scale.c --seeds 0..10");
    assert!(alone.code == Some(1) && alone.said.contains("`weight` is neither defined"), "{alone:?}");

    let right = scratch.with_tools("fuzz scale.c --library weight.c --seeds 0..10 --target x86-64");
    assert!(right.code == Some(0) && right.printed.contains("Programs changed: 10,"), "{right:?}");
    let wrong = scratch
        .with_tools("fuzz scale.c --library weight.c --seeds 0..10 --rules wrong.rules --max-findings 1");
    assert!(wrong.code == Some(1) && wrong.said.contains("`times-five`"), "{wrong:?}");

    let seed = wrong.printed.rsplit("Failing seeds: ").next().unwrap().trim();
    let finding = format!("firth-fuzz/seed-{seed}/before.fir");
    scratch.fails(&format!("fuzz {finding} --seeds 0..10"), 2, "both an input and the output");
    scratch.succeeds(&format!("fuzz {finding} --seeds 0..10 -o again"));
}

#[test]
fn a_generator_is_a_command_that_gets_the_seed() {
    let scratch = Scratch::with("wrong.rules", WRONG_RULE);
    scratch.script("generate", r#"echo "define i32 @f(i32 %x) { %r = mul i32 %x, $1 ret i32 %r }""#);
    let command =
        "fuzz --generator ./generate --generates ll --seeds 0..8 --passes rewrite --rules wrong.rules";
    let ended = scratch.with_tools(command);
    assert!(ended.code == Some(1) && ended.printed.contains("Failing seeds: 5\n"), "{ended:?}");
    scratch.fails("fuzz --generator ./absent --seeds 0..8", 1, "absent");
    scratch.fails("fuzz --generator ./generate --seeds 0..8 --arm", 2, "only Firth's generated programs");
    scratch.fails("fuzz --library weight.c --seeds 0..8", 2, "needs programs of your own");
}

#[test]
fn bad_ranges_and_missing_tools_are_refused() {
    let scratch = Scratch::new();
    scratch.fails("fuzz --seeds 7", 2, "a range such as");
    scratch.fails("fuzz --seeds 7..7", 2, "empty");
    scratch.fails("fuzz --seeds 0..x", 2, "`x`");
    scratch.fails("fuzz --seeds 0..1 --passes fould", 2, "did you mean `fold`");
    scratch.fails("fuzz --seeds 0..1 --arm", 1, "cannot find arm-linux-gnueabihf-gcc");
    scratch.fails("fuzz --seeds 0..1 --arm --target x86-64", 2, "use --back-end or --llvm");
    scratch.fails("fuzz --seeds 0..1 --target aarch64", 1, "cannot find clang");
    scratch.succeeds("fuzz --seeds 0..1 --target aarch64 --no-llvm");
}
