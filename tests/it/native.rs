//! `firth measure --native`, and variants that are LLVM's pipelines.

use std::collections::HashMap;

use crate::measure::row;
use crate::support::Scratch;

/// Also notes the name of its executable in a file, which shows the order of the runs.
const SQUARES: &str = r#"
    #include <stdio.h>
    #include <unistd.h>
    static unsigned square(unsigned x) { return x * x; }
    int main(int count, char **words) {
        unsigned sum = 0;
        for (unsigned i = 0; i < 1000u * count; i++) sum += square(i) ^ i;
        char path[4096] = {0};
        FILE *log = fopen("runs", "a");
        readlink("/proc/self/exe", path, sizeof path - 1);
        fprintf(log, "%s\n", path);
        printf("%s %u\n", words[0], sum);
    }
"#;

fn records(csv: &str) -> Vec<HashMap<String, String>> {
    csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[test]
fn variants_of_firth_and_llvm_take_turns_and_stand_in_one_table() {
    let scratch = Scratch::with("squares.c", SQUARES);
    let variants = "--variant none=opt:verify --variant gvn=opt:mem2reg,gvn --variant clang:O2";
    let ended =
        scratch.with_tools(&format!("measure squares.c --native --runs 3 {variants} -o a.csv -- one"));
    assert_eq!(ended.code, Some(0), "{}", ended.said);
    assert!(row(&ended.printed, "run time", "baseline")[0].contains(" ms \u{b1} "));
    // Three runs cannot show any difference.
    assert!(row(&ended.printed, "run time", "clang:O2").iter().all(|cell| cell.ends_with("(within noise)")));
    assert_eq!(row(&ended.printed, "nodes", "gvn"), ["-", "-"]);

    let csv = scratch.read("a.csv");
    let [baseline, none, gvn, _] = &records(&csv)[..] else { panic!("{csv}") };
    assert_eq!([&baseline["within_noise"], &gvn["within_noise"]], ["", "true"]);
    assert_eq!(gvn["all_runs_ms"].split(' ').count(), 3);
    assert!(gvn["all_runs_ms"].split(' ').any(|time| time.parse::<f64>() == gvn["run_ms"].parse()), "{csv}");
    assert_ne!(gvn["code_bytes"], none["code_bytes"]);

    let log = scratch.read("runs");
    let runs: Vec<&str> = log.lines().collect();
    let rounds: Vec<&[&str]> = runs[1..].chunks(4).collect();
    assert_eq!(rounds.len(), 4, "{log}");
    for (earlier, later) in rounds.iter().zip(&rounds[1..]) {
        assert!(earlier[1..] == later[..3] && earlier[0] == later[3] && earlier[0] != later[0], "{log}");
    }
}

#[test]
fn llvm_alone_starts_from_the_ir_that_the_program_came_from() {
    // Only LLVM IR can say that this sum does not wrap, and only then is the test always true.
    let text = "define i1 @grows(i32 %x) {\n  %y = add nsw i32 %x, 1\n  %is = icmp sgt i32 %y, %x\n  ret i1 %is\n}\n";
    let scratch = Scratch::with("a.ll", text);
    let variants = "--variant alone=clang:O2 --variant after=O0,clang:O2";
    let printed = scratch.with_tools(&format!("measure a.ll {variants}")).printed;
    let bytes = |variant| row(&printed, "code bytes", variant)[0].parse::<f64>().unwrap();
    assert!(bytes("alone") < bytes("after"), "{printed}");
}

#[test]
fn a_variant_that_goes_wrong_is_shown_with_its_status_and_standard_error() {
    let text = "#include <stdio.h>\n#include <stdlib.h>\nvolatile int one = 1;\nint main(int count, char **words) {\n\
                if (one * 100 == 100) return 0; fputs(\"bad product\\n\", stderr); if (count > 1) abort(); return 7; }";
    let scratch =
        Scratch::with_files(&[("a.c", text), ("wrong.rules", "firth-rules 1\nwrong: x * 100 => x * 98\n")]);
    for (options, status) in [
        ("--native", "on this machine, it exits with 7"),
        ("--native -- abort", "SIGABRT"),
        ("--arm --no-interpreter", "under QEMU, it exits with 7"),
        ("", "in the interpreter, it exits with 7"),
    ] {
        let ended =
            scratch.with_tools(&format!("measure a.c -O0 --variant mine=rewrite,wrong.rules {options}"));
        let is_told = ["a, mine: ", status, "bad product"].iter().all(|part| ended.said.contains(part));
        assert!(ended.code == Some(1) && is_told, "{ended:?}");
    }
}

#[test]
fn mistakes_are_refused_before_anything_is_timed() {
    let main = "define i32 @main() {\n  ret i32 0\n}\n";
    let scratch = Scratch::with("a.ll", format!("target triple = \"armv7-unknown-linux-gnueabihf\"\n{main}"));
    scratch.fails("measure a.ll --native", 1, "the file is for arm32, but the target is");
    scratch.fails("measure a.ll --native --target arm32", 2, "runs programs on this machine");
    scratch.fails("measure a.ll --variant clang:fast", 2, "clang's levels are");
    scratch.fails("measure a.ll --runs 3", 2, "--native");
    assert!(scratch.with_tools("measure a.ll --variant opt:nonsense").said.contains("nonsense'"));
}
