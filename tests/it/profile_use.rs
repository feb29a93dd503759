//! What a profile changes. One program is trained in two ways, and each decision must follow the side that ran.

use std::sync::LazyLock;

use firth::prelude::*;

use crate::support::Scratch;

/// A folder with the program, and the profiles `left` and `right`.
fn trained() -> Scratch {
    static FILES: LazyLock<[String; 3]> = LazyLock::new(|| {
        let scratch = Scratch::with("sides.c", include_str!("../profiles/sides.c"));
        assert_eq!(scratch.with_tools("opt sides.c --passes= -o sides.fir").said, "");
        scratch.succeeds("profile sides.fir -o left");
        scratch.succeeds("profile sides.fir -o right -- right");
        ["sides.fir", "left", "right"].map(|name| scratch.read(name))
    });
    Scratch::with_files(&[("sides.fir", &FILES[0]), ("left", &FILES[1]), ("right", &FILES[2])])
}

fn code_of<'a>(function: &str, assembly: &'a str) -> &'a str {
    let (_, rest) = assembly.split_once(&format!("\n{function}:")).unwrap();
    rest.split_once(".size").unwrap().0
}

/// The assembly of one function, with each profile.
fn assembly(function: &str, options: &str) -> [String; 2] {
    let scratch = trained();
    ["left", "right"].map(|side| {
        let all = scratch.succeeds(&format!("compile sides.fir --profile {side} {options} -o -")).printed;
        code_of(function, &all).to_owned()
    })
}

#[test]
fn inlining_takes_only_the_callee_that_ran() {
    let calls = |code: &str| ["mix_left", "mix_right"].map(|callee| code.contains(callee));
    assert_eq!(assembly("inlining", "").map(|code| calls(&code)), [[false, true], [true, false]]);
    let untrained = trained().succeeds("compile sides.fir -o -").printed;
    assert_eq!(calls(code_of("inlining", &untrained)), [true, true]);
}

#[test]
fn unrolling_copies_only_the_loop_that_ran() {
    let scratch = trained();
    let stores = |options: &str| {
        let listing = scratch.succeeds(&format!("opt sides.fir --passes unroll-loops {options}")).printed;
        let (_, rest) = listing.split_once("function @unrolling").unwrap();
        let (body, _) = rest.split_once("; constants").unwrap();
        let stores = body.lines().filter(|line| line.contains("= Store"));
        ["i32 111", "i32 222"].map(|value| stores.clone().filter(|line| line.contains(value)).count())
    };
    assert_eq!(["", "--profile left", "--profile right"].map(stores), [[1, 1], [12, 1], [1, 12]]);
}

#[test]
fn layout_falls_through_to_the_side_that_ran() {
    let is_left_first = |code: String| code.find("bl left").unwrap() < code.find("bl right").unwrap();
    assert_eq!(assembly("layout", "").map(is_left_first), [true, false]);
}

#[test]
fn code_motion_hoists_only_from_the_side_that_ran() {
    // The left side squares the argument in r3, and the right side that in r2. The loop begins by loading through r0.
    let hoisted = |code: String| {
        let (before_loop, _) = code.split_once("\tb\t").unwrap_or_else(|| code.split_once("[r0]").unwrap());
        let products = before_loop.lines().filter(|line| line.starts_with("\tmul"));
        products.map(|line| line[line.len() - 2..].to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(assembly("motion", "--passes=").map(hoisted), [["r3"], ["r2"]]);
}

#[test]
fn spilling_reloads_only_on_the_side_that_did_not_run() {
    let reloads = |code: String| {
        [111, 222].map(|mark| {
            let (_, rest) = code.split_once(&format!("#{mark}\n")).unwrap();
            rest.split_once(&format!("#{}\n", mark + 1)).unwrap().0.contains("sp")
        })
    };
    assert_eq!(assembly("spilling", "--passes=").map(reloads), [[false, true], [true, false]]);
}

#[test]
fn drawings_show_recorded_counts_and_estimates_after_passes() {
    let scratch = trained();
    let draw = |options: &str| scratch.succeeds(&format!("dot sides.fir --profile left {options}")).printed;
    let recorded = draw("--function motion --view cfg");
    assert!(["ran 200×", "ran 800×", "ran 600×", "ran 0×"].iter().all(|label| recorded.contains(label)));
    let estimated = draw("--function motion -O2");
    assert!(estimated.contains("ran about 200×") && estimated.contains("ran about 0×"), "{estimated}");
    assert!(draw("--view calls").contains("called 200×"));
}

#[test]
fn a_program_stays_right_on_the_side_that_it_was_not_trained_on() {
    let scratch = trained();
    let expected = scratch.succeeds("run sides.fir").printed;
    scratch.succeeds("compile sides.fir --profile right --verify-each -o sides.o");
    assert_eq!(scratch.link_and_run(&[scratch.path("sides.o")]).unwrap(), expected);
}

#[test]
fn passes_that_rebuild_branches_keep_their_weights() {
    let source = "
        volatile int seen;
        void merged(int x) { if (x == 0 || x == 1) seen = x; }
        void chained(int x) { if (x == 0) seen = 5; else if (x == 1) seen++; else if (x == 2) seen--; else if (x == 3) seen *= 3; }
        int tabled(int x) { switch (x) { case 0: return 7; case 1: return 99; case 2: return 3; case 3: return 500; case 4: return 1; } return seen; }
        int main(void) { for (int x = 0; x < 8; x++) { merged(x); chained(x); tabled(x); } }";
    let scratch = Scratch::with("branches.c", source);
    assert_eq!(scratch.with_tools("profile branches.c -o p").said, "");
    let command = "opt branches.c --profile p --passes simplify-cfg,convert-ifs,switch-to-table -o after.fir";
    assert_eq!(scratch.with_tools(command).said, "");
    let program = Program::from_text("after.fir", &scratch.read("after.fir")).unwrap();
    let eighths = |function: &str| {
        let graph = program.graph(program.find(function).unwrap()).unwrap();
        let frequencies = Analyses::default().get::<Frequencies>(&program, graph);
        let chances =
            Cfg::new(graph).ids().map(|block| frequencies.probabilities(block)).find(|it| it.len() > 1);
        let mut eighths: Vec<u32> =
            chances.unwrap().iter().map(|chance| (8.0 * chance).round() as u32).collect();
        eighths.sort_unstable();
        eighths
    };
    assert_eq!(eighths("merged"), [2, 6]);
    assert_eq!(eighths("chained"), [1, 1, 1, 1, 4]);
    assert_eq!(eighths("tabled"), [3, 5]);
}
