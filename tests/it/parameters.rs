//! Parameters and edits of pipelines on the command line, the manual's tables of them, and `?` inside a pass.

use std::fs;

use firth::prelude::*;

use crate::support::{Scratch, interpret};

/// Five cases, which are enough for a jump table.
const SWITCH: &str = r#"
declare void @take(i32)
define void @f(i32 %x) {
  switch i32 %x, label %done [i32 0, label %a  i32 1, label %b  i32 2, label %c  i32 3, label %d  i32 4, label %e]
a: call void @take(i32 7)
  br label %b
b: call void @take(i32 8)
  br label %c
c: call void @take(i32 9)
  br label %d
d: call void @take(i32 10)
  br label %e
e: call void @take(i32 11)
  br label %done
done: ret void
}
"#;

#[test]
fn the_listing_has_the_parameters() {
    let scratch = Scratch::new();
    assert!(scratch.succeeds("passes").printed.contains("Takes max_growth=5, max_nodes=24"));
    let described = scratch.succeeds("passes jump-threading fold").printed;
    assert!(described.contains("  max_depth=3 (a whole number from 0 to 8)\n      How many operations deep"));
    assert!(described.ends_with("It has no parameters.\n") && !described.contains("-O2"));
    scratch.fails("passes thread-jump", 2, "did you mean `thread-jumps`");
}

#[test]
fn the_options_edit_in_their_order_and_the_results_record_it() {
    let scratch = Scratch::with("f.ll", SWITCH);
    let edits = "--insert-after fold=narrow --replace fold@2=thread-jumps(max_edges=9),dce --insert-before dce=gvn \
                 --set thread-jumps(max_growth=1) --skip narrow@1";
    scratch.succeeds(&format!("measure f.ll --passes fold,fold {edits} -o a.json"));
    let passes = "fold,thread-jumps(max_growth=1,max_edges=9),number-values,dead-code,narrow";
    assert!(
        scratch.read("a.json").contains(&format!(r#""passes": "{passes}""#)),
        "{}",
        scratch.read("a.json")
    );
}

#[test]
fn every_command_with_a_pipeline_checks_its_edits() {
    let scratch = Scratch::with("f.ll", SWITCH);
    let without_back_end = ["opt f.ll", "run f.ll", "dot f.ll", "tables f.ll", "validate f.ll"];
    let others = ["compile f.ll -o f.o", "trace f.ll -f f", "measure f.ll", "fuzz --seeds 0..1"];
    for command in without_back_end.iter().chain(&others) {
        scratch.fails(
            &format!("{command} -O2 --set narrow(depth=1)"),
            2,
            "the parameters are `sign_search_depth`",
        );
        scratch.fails(&format!("{command} --replace narrow"), 2, "takes TARGET=PASS,...");
    }
    for command in without_back_end {
        scratch.fails(&format!("{command} --set place-code(optimise=false)"), 2, "would have no effect");
    }
    scratch.succeeds("opt f.ll --skip place-code");
    scratch.fails("measure f.ll --variant O0 --set narrow(sign_search_depth=1)", 2, "in the variant `O0`");
}

#[test]
fn edits_reach_the_back_ends_lowerings() {
    let scratch = Scratch::with("f.ll", SWITCH);
    let edit = "--set=lower-switch(min_table_cases=6)";
    let commands =
        ["compile f.ll -o -", "dot f.ll --view machine", "trace f.ll -f f -o -", "cc -O2 -S f.ll -o -"];
    for command in commands {
        let prefix = if command.starts_with("cc") { "-Xfirth" } else { "" };
        let [plain, edited] =
            [command, &format!("{command} {prefix} {edit}")].map(|it| scratch.with_tools(it));
        assert_eq!((plain.code, edited.code), (Some(0), Some(0)), "{}{}", plain.said, edited.said);
        let comparisons = |code: &str| code.matches("cmp").count();
        assert!(comparisons(&edited.printed) > comparisons(&plain.printed), "{command}");
    }
    scratch.fails("compile f.ll --skip place-code -o f.o", 1, "place-code");
}

/// Each end of each range of each built-in parameter, with the other parameters at their defaults.
#[test]
fn extreme_values_keep_the_meaning() {
    const LARGE: &str = "200";
    let source = firth_corpus::Source::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/parameters.c"));
    let ir = fs::read_to_string(source.ir(firth_corpus::IrKind::Raw, &crate::support::cache()).unwrap());
    let original = firth::llvm::read("parameters.ll", &ir.unwrap(), &Default::default()).unwrap();
    let expected = interpret(&original, Default::default());
    let registry = Registry::default();
    let mut prepared = original;
    let preparation = Pipeline::parse("sroa,rewrite,simplify-cfg,rotate-loops,dce", &registry).unwrap();
    Driver::default().run(&preparation, &mut prepared).unwrap();
    for pass in registry.passes() {
        for parameter in pass.parameters() {
            let ends = if parameter.type_name() == "bool" { ("false", "true") } else { ("0", LARGE) };
            let (least, greatest) = parameter.range().unwrap_or(ends);
            for value in [least, greatest] {
                let tuned = pass.with(parameter.name(), value).unwrap();
                let mut program = prepared.clone();
                Driver::default().run(&Pipeline::from_iter([tuned.clone()]), &mut program).unwrap();
                assert_eq!(interpret(&program, Default::default()), expected, "{tuned}");
            }
        }
    }
}

/// This fails to compile if `?` cannot convert one of them.
#[test]
fn a_question_mark_takes_each_of_firths_errors() {
    use firth::*;

    fn passes_on<E>(outcome: Result<(), E>) -> Result<bool, PassError>
    where
        PassError: From<E>,
    {
        outcome?;
        Ok(false)
    }
    macro_rules! each {
        ($($error:ty),+) => { $(assert_eq!(passes_on::<$error>(Ok(())), Ok(false));)+ };
    }
    each!(
        irgraph::ReadError,
        irgraph::LinkError,
        irgraph::TypeError,
        irgraph::FlattenError,
        irgraph::UnknownTarget
    );
    each!(analysis::VerifyError, interpreter::Halt, interpreter::Stop, llvm::WriteError, view::RenderError);
    each!(transform::Failure, transform::NotLowered, transform::ParameterError, transform::PipelineError);
    each!(transform::UnknownPass, transform::rules::SolverError, backend::Error, backend::EmitError);
    each!(backend::UnknownCpu, measure::Error, testkit::check::Failure, testkit::fuzz::ToolError, PassError);
    let error = Program::from_text("empty.fir", "").unwrap_err();
    assert_eq!(passes_on(Err(error.clone())).unwrap_err().to_string(), error.to_string());
}

fn manual_tables() -> String {
    let mut text = String::new();
    for pass in Registry::default().passes().iter().filter(|pass| !pass.parameters().is_empty()) {
        text += &format!(
            "\n### `{}`\n\n| Parameter | Default | Range | Meaning |\n|---|---|---|---|\n",
            pass.name()
        );
        for parameter in pass.parameters() {
            let range = match parameter.range() {
                Some((least, greatest)) => format!("{least} to {greatest}"),
                None => format!("any `{}`", parameter.type_name()),
            };
            let (name, value, doc) =
                (parameter.name(), parameter.value(), parameter.doc().replace('|', "\\|"));
            text += &format!("| `{name}` | {value} | {range} | {doc} |\n");
        }
    }
    text
}

#[test]
fn the_manual_lists_every_parameter() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/parameters.md");
    let page = fs::read_to_string(path).unwrap();
    let (prose, tables) = page.split_at(page.find("\n### `").unwrap_or(page.len()));
    if std::env::var_os("FIRTH_REFRESH").is_some() {
        return fs::write(path, prose.to_owned() + &manual_tables()).unwrap();
    }
    assert!(tables == manual_tables(), "run `FIRTH_REFRESH=1 cargo test --test it every_parameter`");
}
