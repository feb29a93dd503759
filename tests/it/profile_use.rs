//! What a profile changes. One program is trained in two ways, and each decision must follow the side that ran.

use std::sync::LazyLock;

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

/// The assembly of one function, with each profile.
fn assembly(function: &str, options: &str) -> [String; 2] {
    let scratch = trained();
    ["left", "right"].map(|side| {
        let all = scratch.succeeds(&format!("compile sides.fir --profile {side} {options} -o -")).printed;
        let (_, rest) = all.split_once(&format!("\n{function}:")).unwrap();
        rest.split_once(".size").unwrap().0.to_owned()
    })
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
