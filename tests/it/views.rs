//! `firth dot`.

use std::fs;
use std::process::Command;

use firth::prelude::{Driver, Graph, Level, Pipeline, Registry};
use firth::view::{self, Drawing, View};
use firth_corpus::{IrKind, Program};
use rayon::prelude::*;

use crate::support::{Scratch, cache, firth, must};

const COLLATZ: &str = include_str!("collatz.ll");
const VIEWS: [&str; 9] =
    ["nodes", "cfg", "dom", "postdom", "loops", "calls", "interprocedural", "types", "machine"];

/// Graphviz needs minutes to place and route a drawing with more edges. It only reads and ranks those.
const MOST_EDGES_LAID_OUT: usize = 600;

/// What Graphviz says about some drawings.
fn complaints(drawings: &[String], options: &[&str]) -> String {
    let scratch = Scratch::with("a.dot", drawings.concat());
    let ended = Command::new("dot").args(options).arg("-Tdot").arg(scratch.path("a.dot")).output().unwrap();
    let (read, said) = (String::from_utf8_lossy(&ended.stdout), String::from_utf8_lossy(&ended.stderr));
    let is_complete = ended.status.success() && read.matches("digraph {").count() == drawings.len();
    if is_complete { said.into() } else { format!("{}: {said}", ended.status) }
}

fn every_view(program: &firth::prelude::Program, graph: &Graph) -> Vec<String> {
    let (function, views) =
        (graph.function(), [View::Nodes, View::Cfg, View::Dominators, View::PostDominators, View::Loops]);
    let code =
        firth::backend::list(program.clone(), &[function], &Default::default(), &Default::default()).unwrap();
    let others = [
        view::calls(program, Some((function, 2))),
        view::interprocedural(program, Some(function)),
        view::types(program, Some(graph)),
        view::machine(&code[0]),
    ];
    let own = views.map(|view| Drawing::new(program, graph).view(view).dot());
    own.into_iter().chain(others).map(|dot| dot.to_string()).collect()
}

#[test]
fn graphviz_accepts_every_view_of_every_function_of_zlib() {
    let read = |ir| firth::llvm::read("zlib", &fs::read_to_string(ir).unwrap(), &Default::default()).unwrap();
    let mut modules: Vec<_> = must(Program::ZLIB.ir(IrKind::Raw, &cache())).into_iter().map(read).collect();
    // The first file also stands for optimised graphs.
    modules.push(modules[0].clone());
    Driver::default().run(&Pipeline::for_level(Level::O2, &Registry::default()), &mut modules[0]).unwrap();
    let graphs: Vec<_> =
        modules.iter().flat_map(|module| module.graphs().iter().map(move |it| (module, it))).collect();
    assert!(graphs.len() > 100);
    let complain = |&(module, graph): &(&firth::prelude::Program, &Graph)| {
        let (small, large): (Vec<_>, Vec<_>) = every_view(module, graph)
            .into_iter()
            .partition(|dot| dot.matches(" -> ").count() <= MOST_EDGES_LAID_OUT);
        let said = complaints(&small, &[]) + &complaints(&large, &["-Gphase=1"]);
        (!said.is_empty()).then(|| format!("{}: {said}", module.name(graph.function())))
    };
    let all: Vec<String> = graphs.par_iter().filter_map(complain).collect();
    assert!(all.is_empty(), "{all:#?}");
}

#[test]
fn the_same_input_gives_the_same_drawing() {
    let files = must(Program::ZLIB.ir(IrKind::Raw, &cache()));
    for view in VIEWS {
        let draw = |jobs| {
            must(firth_corpus::output(firth().args(["dot", "-O1", jobs, "--view", view]).args(&files)))
        };
        assert!(draw("-j1") == draw("-j2"), "{view}");
    }
}

#[test]
fn options_choose_a_part_and_lay_facts_over_it() {
    let scratch = Scratch::with("a.ll", COLLATZ);
    let draw = |options: &str| scratch.succeeds(&format!("dot a.ll --function steps {options}")).printed;
    let listing = draw("--view cfg");
    let mux = listing.split(": i32 = Mux").next().unwrap().rsplit('%').next().unwrap();
    let has = |options: &str| {
        ["Mux", "Mul", "Phi", "Return"].map(|it| draw(options).contains(&format!("<b>{it} ")))
    };
    assert_eq!(has(&format!("--around %{mux} --depth 1")), [true, false, true, false]);
    assert_eq!(has(&format!("--block {mux}")), [true, true, false, false]);
    assert_eq!(has(&format!("--loop {mux}")), [true, true, true, false]);
    assert_eq!(has("--edges control"), [false, false, false, true]);
    assert!(
        draw("--shared-constants").contains("<b>Const ") && draw("--separate-projs").contains("<b>Proj ")
    );
    let annotated = draw("--annotate known-bits,ranges,frequency,counts");
    assert!(
        ["bits 0×31 ?", "in 0..=1", "frequency 1.00", "ran 9999×"].iter().all(|it| annotated.contains(it))
    );
}

#[test]
fn what_cannot_be_drawn_is_explained() {
    let scratch = Scratch::with("a.ll", COLLATZ);
    scratch.fails("dot a.ll --function steps --around 999", 1, "no node %999");
    scratch.fails("dot a.ll --function steps --loop 0", 1, "%0 is in no loop");
    scratch.fails("dot a.ll --view cfg --edges memory", 2, "--edges is only for the view nodes");
    scratch.fails("dot a.ll --function steps -o a.svg", 1, "apt install graphviz");
    assert!(!scratch.path("a.svg").exists());
    let library = Scratch::with("b.ll", "define void @f() {\n  ret void\n}\n");
    library.fails("dot b.ll --annotate counts", 1, "there are no counts");
}

#[test]
fn options_fold_follow_compare_and_choose_a_style() {
    let scratch = Scratch::with("a.ll", COLLATZ);
    let draw = |options: &str| scratch.succeeds(&format!("dot a.ll --function steps {options}")).printed;
    let listing = draw("--view cfg");
    let mux = listing.split(": i32 = Mux").next().unwrap().rsplit('%').next().unwrap();
    let has = |options: &str| ["Mux", "Phi", "Return"].map(|it| draw(options).contains(&format!("<b>{it} ")));
    assert_eq!(has(&format!("--fold {mux}")), [false, true, true]);
    assert_eq!(has(&format!("--fold-loop {mux}")), [false, false, true]);
    assert_eq!(has("--overview"), [false, false, false]);
    assert_eq!(has(&format!("--unfold {mux}")), [true, false, false]);
    assert_eq!(has(&format!("--overview --follow {mux}")), [true, true, false]);
    assert_eq!(has(&format!("--region {mux}")), [true, false, false]);
    assert!(draw("--stubs all").contains("→ block") && !draw("").contains("→ block"));
    assert!(!draw("--compact").contains("port=") && draw("--compact --show ports").contains("port="));
    assert!(draw("-O2 --against O0").contains("<b>− ") && !draw("-O2 --against O2").contains("penwidth=\"3"));
    scratch.fails("dot a.ll --against O2 --view cfg", 2, "--against is only for the view nodes");
    scratch.fails("dot a.ll --against flod", 2, "flod");
}

#[test]
fn functions_go_by_their_names_in_the_source() {
    let symbols = [
        "_ZN5stats3sumEi",
        "_ZN5stats3sumEPii",
        "_ZN5stats4peakIiEEvT_",
        "_ZN4tour4walk17h0123456789abcdefE",
    ];
    let functions = symbols.map(|symbol| format!("define void @{symbol}() {{\n  ret void\n}}\n"));
    let scratch = Scratch::with("a.ll", functions.concat());
    for (given, title) in [
        ("stats::sum(int*,int)", "stats::sum(int*, int)"),
        ("_ZN5stats3sumEi", "stats::sum(int)"),
        ("peak", "void stats::peak<int>(int)"),
        ("tour::walk", "tour::walk"),
    ] {
        assert!(
            scratch.succeeds(&format!("dot a.ll -f {given}")).printed.contains(&format!("label=\"{title}\""))
        );
    }
    assert!(scratch.succeeds("trace a.ll -f peak -o -").printed.contains(r#""function":"void stats::peak"#));
    assert!(
        scratch
            .succeeds("opt a.ll --dump-after fold --passes fold --dump-function peak")
            .said
            .contains("peak")
    );
    scratch.fails("dot a.ll -f sum", 1, "may mean 2 functions");
    scratch.fails("dot a.ll -f tour::wakl", 1, "nearest: `tour::walk`");
}

#[test]
fn the_machine_view_has_computed_gotos_and_says_what_copies_are_for() {
    let source = "define i32 @f(ptr %target, i32 %x) {
        indirectbr ptr %target, [label %one, label %two]
      one:
        ret i32 %x
      two:
        %y = call i32 @g(ptr blockaddress(@f, %one), i32 70000)
        %z = call i32 @g(ptr blockaddress(@f, %two), i32 %y)
        ret i32 %z
    }
    declare i32 @g(ptr, i32)";
    let drawing = Scratch::with("a.ll", source).succeeds("dot a.ll --view machine").printed;
    assert_eq!(drawing.matches("-> computed").count(), 1);
    assert_eq!(drawing.matches("computed ->").count(), 2);
    assert!(["@ copy for %", "@ constant for %", "@ prologue"].iter().all(|it| drawing.contains(it)));
}

#[test]
fn graphviz_is_stopped_when_its_time_is_up() {
    use std::os::unix::fs::PermissionsExt;

    let scratch = Scratch::with("a.ll", COLLATZ);
    fs::write(scratch.path("dot"), "#!/bin/sh\nexec /bin/sleep 600\n").unwrap();
    fs::set_permissions(scratch.path("dot"), fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = firth();
    command.env("PATH", scratch.path("")).current_dir(scratch.path(""));
    let ended =
        command.args(["dot", "a.ll", "-f", "steps", "--timeout=0.05", "-o", "a.svg"]).output().unwrap();
    let said = String::from_utf8_lossy(&ended.stderr);
    assert!(said.contains("Graphviz was stopped after 0.05 s") && said.contains("--overview"), "{said}");
    assert!(ended.status.code() == Some(1) && !scratch.path("a.svg").exists());
}

#[test]
fn a_picture_is_drawn_by_graphviz() {
    let scratch = Scratch::with("a.ll", COLLATZ);
    let mut command = Command::new(env!("CARGO_BIN_EXE_firth"));
    must(firth_corpus::output(command.current_dir(scratch.path("")).args([
        "dot",
        "a.ll",
        "--view=calls",
        "-o",
        "a.svg",
    ])));
    assert!(scratch.read("a.svg").contains(">printf</text>"));
}
