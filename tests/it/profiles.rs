//! Recording and storing profiles, and telling whether one fits a program.
//!
//! `tests/profiles/vN/` holds the samples of version N. **Once released, they are never edited.** If their test fails,
//! the reader or the checksum is what must change.

use std::fs;
use std::path::Path;

use firth::prelude::*;
use firth::profile::Profile;

use crate::support::Scratch;

const COLLATZ: &str = include_str!("../profiles/v1/collatz.fir");
const RECORDED: &str = include_str!("../profiles/v1/collatz.profile");
const TWINS: &str = include_str!("../profiles/v1/twins.fir");
const TWINS_RECORDED: &str = include_str!("../profiles/v1/twins.profile");

fn with_sample() -> Scratch {
    Scratch::with_files(&[("collatz.fir", COLLATZ), ("p.profile", RECORDED)])
}

fn calls(text: &str, function: &str) -> u64 {
    let profile = Profile::from_text("test.profile", text).unwrap();
    profile.calls().filter(|&(name, _)| name == function).map(|(_, calls)| calls).sum()
}

#[test]
fn the_sample_of_version_1_opens_whole_and_fits_its_program() {
    let profile = Profile::from_text("collatz.profile", RECORDED).unwrap();
    assert_eq!(profile.to_text(), RECORDED);
    let mut program = Program::from_text("collatz.fir", COLLATZ).unwrap();
    assert_eq!(profile.apply(&mut program).unwrap().functions, 3);
    // From 27 it takes 111 steps, of which 41 are from an odd number.
    let text = program.to_text();
    assert!(text.contains("entry_count 111,") && text.contains("entry_count 0,"), "{text}");
    let next = program.graph(program.find("next").unwrap()).unwrap();
    let Op::Switch(table) = next.op(next.nodes_of([Opcode::Switch]).next().unwrap()) else { panic!() };
    assert_eq!((f64::from(table.weights[0]) / f64::from(table.weights[1]) * 70.0).round(), 41.0);
}

#[test]
fn the_interpreter_records_that_sample_and_adds_to_it() {
    let scratch = with_sample();
    scratch.succeeds("profile collatz.fir -o once.profile");
    assert_eq!(scratch.read("once.profile"), RECORDED);
    scratch.succeeds("profile collatz.fir --profile p.profile --profile once.profile -o thrice.profile");
    assert_eq!(calls(&scratch.read("thrice.profile"), "next"), 333);
}

#[test]
fn an_instrumented_build_counts_as_the_interpreter_does() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs");
    for (name, target) in [("dispatch.c", "arm32"), ("exceptions.cpp", "arm32"), ("dispatch.c", "host")] {
        let scratch = Scratch::with(name, fs::read(folder.join(name)).unwrap());
        let expected = fs::read_to_string(folder.join(name).with_extension("out")).unwrap();
        for options in ["-o interpreted", "-o counted --instrument"] {
            let ended = scratch.with_tools(&format!("profile {name} --target {target} {options}"));
            assert_eq!((ended.code, &ended.printed), (Some(0), &expected), "{}", ended.said);
        }
        assert_eq!(scratch.read("counted"), scratch.read("interpreted"), "{name}");
        assert_eq!(calls(&scratch.read("counted"), "main"), 1);
    }
}

#[test]
fn a_run_that_exits_counts_but_one_that_aborts_leaves_the_old_file() {
    let source = "#include <stdlib.h>\nint main(int n, char **a) { if (n > 1) abort(); exit(3); }";
    let scratch = Scratch::with("ends.c", source);
    for how in ["", "--instrument"] {
        let exited = scratch.with_tools(&format!("profile ends.c {how} -o p.profile"));
        assert!(exited.code == Some(0) && exited.said.contains("exited with 3"), "{exited:?}");
        let recorded = scratch.read("p.profile");
        assert_eq!(calls(&recorded, "main"), 1);
        let aborted = scratch.with_tools(&format!("profile ends.c {how} -o p.profile -- abort"));
        assert!(aborted.code == Some(1) && aborted.said.contains("o profile was written"), "{aborted:?}");
        assert_eq!(scratch.read("p.profile"), recorded);
    }
}

#[test]
fn a_profile_of_another_program_is_refused() {
    let scratch = with_sample();
    let renamed = COLLATZ.replace("@next", "@step").replace("@never", "@rare");
    let only_main =
        "firth 2\nfunction @main: fn() -> i32 {\nblock %0\n(memory %m) = Start\nReturn %m, i32 0\n}";
    for other in [&renamed, only_main] {
        fs::write(scratch.path("other.fir"), other).unwrap();
        scratch.fails("opt other.fir --profile p.profile", 1, "p.profile: the profile is of another program");
    }
}

#[test]
fn a_changed_function_is_reported_and_the_others_keep_their_counts() {
    let scratch = with_sample();
    assert_eq!(scratch.succeeds("opt collatz.fir --profile p.profile").said, "");
    fs::write(scratch.path("new.fir"), COLLATZ.replace("Cmp(eq) %after, i32 1", "Cmp(eq) %after, i32 2"))
        .unwrap();
    let ended = scratch.succeeds("opt new.fir --passes= --profile p.profile");
    assert_eq!(
        ended.said,
        "warning: `main` has changed since the profile p.profile, and gets no counts from it\n"
    );
    assert!(ended.printed.contains("entry_count 111,") && !ended.printed.contains("entry_count 1,"));
}

#[test]
fn one_profile_serves_each_file_of_a_build_with_statics_of_one_name() {
    let scratch = Scratch::with_files(&[
        (
            "a.c",
            "int b(int); static int step(int x) { return x > 3 ? b(x) : 0; } int main(void) { return step(4); }",
        ),
        ("b.c", "static int step(int x) { while (x > 0) x--; return x; } int b(int x) { return step(x); }"),
    ]);
    assert_eq!(scratch.with_tools("profile a.c b.c -o p.profile").code, Some(0));
    let built = scratch.with_tools("cc -O2 -c a.c b.c -Xfirth --profile=p.profile");
    assert_eq!((built.code, built.said.as_str()), (Some(0), ""));
    let listing = scratch.with_tools("opt b.c --passes= --profile p.profile").printed;
    assert!(listing.contains("Cond(0.8)"), "{listing}");
    let reordered = scratch.with_tools("opt b.c a.c --passes= --profile p.profile");
    assert!(reordered.said.is_empty() && reordered.printed.contains("Cond(0.8)"), "{reordered:?}");
}

#[test]
fn equal_statics_keep_their_own_counts_in_any_order_of_the_files() {
    let mut recorded = Program::from_text("twins.fir", TWINS).unwrap();
    let scratch = Scratch::with("twins.fir", TWINS);
    scratch.succeeds("profile twins.fir -o p.profile");
    assert_eq!(scratch.read("p.profile"), TWINS_RECORDED);
    let profile = Profile::from_text("twins.profile", TWINS_RECORDED).unwrap();
    assert_eq!(profile.to_text(), TWINS_RECORDED);

    // In the other order, linking renames the other of the two.
    let swapped = TWINS.replace("@step.1", "@other").replace("@step", "@step.1").replace("@other", "@step");
    let mut swapped = Program::from_text("swapped.fir", &swapped).unwrap();
    for (program, expected) in [(&mut recorded, [2, 1]), (&mut swapped, [1, 2])] {
        profile.apply(program).unwrap();
        let entry_count =
            |name| program.entity(program.find(name).unwrap()).as_function().unwrap().entry_count;
        assert_eq!(["step", "step.1"].map(entry_count), expected.map(Some));
    }
}

#[test]
fn no_command_writes_over_a_profile_that_it_reads() {
    let scratch = with_sample();
    for command in [
        "profile collatz.fir --profile p.profile",
        "opt collatz.fir --emit json --profile p.profile",
        "compile collatz.fir --profile p.profile",
        "dot collatz.fir --profile p.profile",
        "trace collatz.fir --function main --profile p.profile",
        "cc -c collatz.fir -Xfirth --profile=p.profile",
    ] {
        scratch.fails(&format!("{command} -o ./p.profile"), 2, "is both an input");
    }
    scratch.fails("profile collatz.fir -o collatz.fir", 2, "is both an input");
    assert_eq!([scratch.read("p.profile"), scratch.read("collatz.fir")], [RECORDED, COLLATZ]);
}

#[test]
fn a_profile_is_read_however_it_was_saved_and_a_bad_one_is_located() {
    let scratch = with_sample();
    let command = "opt collatz.fir --profile p.profile";
    let expected = scratch.succeeds(command).printed;
    let save = |text: &str| fs::write(scratch.path("p.profile"), text).unwrap();
    save(&format!("\u{feff}{}", RECORDED.replace('\n', "\r\n")));
    assert_eq!(scratch.succeeds(command).printed, expected);
    save(&RECORDED.replace("\"calls\":111", "\"calls\":-1"));
    scratch.fails(command, 1, "p.profile:4:");
    save(&RECORDED.replace("\"firth_profile\": 1", "\"firth_profile\": 2, \"more\": 0"));
    scratch.fails(command, 1, "of version 2, and this Firth reads up to version 1");
    for other in ["", COLLATZ, "{\"firth\": 2}"] {
        save(other);
        scratch.fails(command, 1, "this is not a profile");
    }
}
