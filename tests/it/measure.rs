//! `firth measure` and `firth corpus`.

use std::fs;

use firth::measure::{Experiment, Variant};
use firth::prelude::*;

use crate::support::{Scratch, must};

/// Prints a sum that takes 100 rounds for each argument.
const SUM: &str = r#"
@format = private constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)
define i32 @main(i32 %count, ptr %arguments) {
entry:
  %rounds = mul i32 %count, 100
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %more, %loop ]
  %hidden = xor i32 %i, %count
  %same = xor i32 %hidden, %count
  %more = add i32 %sum, %same
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %rounds
  br i1 %again, label %loop, label %done
done:
  call i32 (ptr, ...) @printf(ptr @format, i32 %more)
  ret i32 3
}
"#;

/// The cells of the row with this name, in the table with this title.
pub fn row<'a>(printed: &'a str, title: &str, name: &str) -> Vec<&'a str> {
    let cells =
        |line: &'a str| line.split('|').map(str::trim).filter(|it| !it.is_empty()).collect::<Vec<_>>();
    let mut table = printed.lines().map(cells).skip_while(|cells| cells.first() != Some(&title));
    table.find(|cells| cells.first() == Some(&name)).unwrap_or_else(|| panic!("{printed}"))[1..].to_vec()
}

fn with_tools(scratch: &Scratch, arguments: &str) -> String {
    must(firth_corpus::output(&mut scratch.command(arguments)))
}

#[test]
fn variants_and_ablations_are_ratios_to_the_baseline() {
    let scratch = Scratch::with("sum.ll", SUM);
    let ended = scratch.succeeds("measure sum.ll --passes rewrite,dead-code --variant none= --ablate");
    assert!(ended.said.contains("[4/4]"), "{}", ended.said);
    let counted = |passes| {
        let said = scratch.run_with_input(&format!("run sum.ll --counts --passes={passes}"), "").said;
        said.lines().last().unwrap().split_whitespace().next().unwrap().parse::<f64>().unwrap()
    };
    let baseline = counted("rewrite,dead-code");
    let ratio = |passes| format!("{:.3}", counted(passes) / baseline);
    let executed = |name| row(&ended.printed, "nodes executed", name);
    assert_eq!(executed("baseline")[0].replace(',', ""), baseline.to_string());
    assert!(counted("") > 1.1 * baseline);
    for (name, passes) in [("none", ""), ("without rewrite", "dead-code"), ("without dead-code", "rewrite")] {
        assert_eq!(executed(name), [&ratio(passes); 2]);
    }
    assert_eq!(row(&ended.printed, "geo. mean of ratios to baseline", "none")[1], ratio(""));
}

#[test]
fn the_files_record_the_version_and_the_pipeline_and_names_stay_text() {
    let scratch = Scratch::with("=cmd,\"<x>\".ll", SUM);
    scratch.succeeds("measure =cmd,\"<x>\".ll -O0 --variant <&>=O0,fold -o a.csv -o a.json -o a.svg -- one");
    let csv = scratch.read("a.csv");
    let [header, _, variant] = csv.lines().collect::<Vec<_>>()[..] else { panic!("{csv}") };
    assert!(
        header.starts_with("program,variant,nodes,nodes_executed,compile_ms,code_bytes,instructions,passes,")
    );
    assert!(variant.starts_with("\"'=cmd,\"\"<x>\"\"\",<&>,"), "{variant}");
    assert!(variant.contains(concat!(
        "\"inline-always,fold\",generic,true,",
        env!("CARGO_PKG_VERSION"),
        ",\"firth measure "
    )));
    assert!(scratch.read("a.json").contains(r#""program": "=cmd,\"<x>\"""#));
    assert!(scratch.read("a.svg").contains(">&lt;&amp;&gt;</text>"));
}

#[test]
fn a_variant_that_changes_the_output_is_an_error() {
    let wrong = Pass::from_fn("wrong", "Takes Or for Xor", |graph, _| {
        let xors: Vec<Node> = graph.nodes_of([Opcode::Xor]).collect();
        xors.into_iter().for_each(|xor| graph.set_op(xor, Op::Or, Mode::I32));
        Ok(true)
    });
    for (arm, place) in [(false, "in the interpreter"), (true, "under QEMU")] {
        let mut experiment = Experiment::new(Variant::new("right", Pipeline::default()));
        experiment.variants.push(Variant::new("mine", Pipeline::from_iter([wrong.clone()])));
        experiment
            .programs
            .push(("sum".into(), firth::llvm::read("sum.ll", SUM, &Default::default()).unwrap()));
        (experiment.interpret, experiment.arm) = (!arm, arm);
        let error = experiment.run(|_| {}).unwrap_err().to_string();
        assert!(error.starts_with(&format!("sum, mine: {place}, it prints ")), "{error}");
        assert!(error.contains(r#"as line 1, and the baseline "4950\n"; it exits with 3"#), "{error}");
    }
}

#[test]
fn mistakes_show_at_once_and_a_program_that_cannot_run_is_still_sized() {
    let scratch = Scratch::with("library.ll", "define void @f() {\n  ret void\n}\n");
    scratch.fails("measure library.ll -o a.txt", 2, "must end in .csv");
    scratch.fails("measure library.ll -o absent/a.csv", 2, "no such folder");
    scratch.fails("measure library.ll -O0 --ablate inline", 2, "the baseline does not run it");
    scratch.fails("measure library.ll --variant baseline=O1", 2, "a name of its own");
    scratch.fails("measure library.ll --ablate all,fold", 2, "no pass `all`");
    scratch.succeeds("opt library.ll -o library.json");
    scratch.fails("measure library.json -o ./library.json", 2, "both an input");
    scratch.fails("measure . -o results.json", 2, "among the programs");
    fs::create_dir(scratch.path("empty")).unwrap();
    scratch.fails("measure empty", 1, "empty: the folder has no .ll");
    let ended = scratch.succeeds("measure library.ll --arm");
    assert!(ended.said.contains("library was not run") && !ended.printed.contains("executed"), "{ended:?}");
}

#[test]
fn several_programs_are_measured_and_a_variant_may_have_rules_of_its_own() {
    let scratch = Scratch::with("sum.ll", SUM);
    fs::write(scratch.path("spin.ll"), "define i32 @main() {\n br label %l\nl:\n br label %l\n}\n").unwrap();
    fs::write(scratch.path("wrong.rules"), "firth-rules 1\nwrong: x * 100 => x * 99\n").unwrap();
    let ended = scratch.succeeds("measure sum.ll spin.ll --variant O1 --max-steps 100000");
    assert_eq!(row(&ended.printed, "nodes executed", "O1")[1], "-");
    assert!(ended.said.contains("spin has no count of nodes"), "{}", ended.said);
    scratch.fails(
        "measure sum.ll --variant mine=O2,wrong.rules",
        1,
        "sum, mine: in the interpreter, it prints",
    );
}

#[test]
fn any_status_is_an_exit_under_qemu() {
    let scratch = Scratch::with("a.ll", "define i32 @main() {\n  ret i32 124\n}\n");
    assert!(with_tools(&scratch, "measure a.ll --arm").contains("instructions executed"));
}

#[test]
fn a_program_with_inline_assembly_is_assembled_and_counted() {
    let text = "int main(void) { int r; __asm__(\"mov %0, #0\" : \"=r\"(r)); return r; }";
    let printed = with_tools(&Scratch::with("a.c", text), "measure a.c --variant O0 --arm");
    assert_eq!(row(&printed, "instructions executed", "O0").len(), 2);
}

#[test]
fn the_corpus_is_ready_to_be_measured_on_arm() {
    let scratch = Scratch::new();
    with_tools(&scratch, "corpus zlib -o corpus");
    let printed = with_tools(&scratch, "measure corpus/zlib --variant O0 --arm -- 2000");
    for title in ["nodes executed", "instructions executed", "code bytes"] {
        assert!(row(&printed, title, "O0")[0].parse::<f64>().unwrap() > 1.05, "{printed}");
    }
}
