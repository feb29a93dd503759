//! `--rules` and `firth prove`.

use std::process::Command;

use crate::support::Scratch;

const PROGRAM: &str = "firth 1
function @f: fn(i32, i32) -> i32 {
block %entry
  (memory %memory, value 0 %x: i32, value 1 %y: i32) = Start
  %either: i32 = Or %y, %x
  %both: i32 = And %x, %y
  %difference: i32 = Sub %either, %both
  Return %memory, %difference
}";
const REWRITE: &str = "opt f.fir --passes rewrite --rules mine.rules --stats --verify-each";

fn with_rules(rules: impl AsRef<[u8]>) -> Scratch {
    let scratch = Scratch::with("mine.rules", rules);
    std::fs::write(scratch.path("f.fir"), PROGRAM).unwrap();
    scratch
}

fn prove(arguments: &[&str]) -> (Option<i32>, String) {
    let mut firth = Command::new(env!("CARGO_BIN_EXE_firth"));
    let output = firth.arg("prove").args(arguments).current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn loaded_rules_fire_and_are_counted_however_the_file_was_saved() {
    let text = include_str!("../../examples/rules/sound.rules");
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), windows.as_bytes(), &wide] {
        let ended = with_rules(bytes).succeeds(REWRITE);
        assert!(ended.printed.contains("= Xor") && !ended.printed.contains("= Sub"), "{ended:?}");
        assert_eq!(ended.said.trim(), "1  rewrite: or-minus-and");
    }
}

#[test]
fn rules_that_loop_are_stopped_and_named() {
    for (rules, names) in [
        ("turn: x & y => y & x", "`turn`"),
        ("inside: x & y => (y & x) * 3", "`inside`"),
        ("grow: x - y => (x * 3) - (y * 5)", "`grow`"),
        ("there: x - y => rotr(x, y)\nidle: x ^ 5 => x\nback: rotr(x, y) => x - y", "`back`, `there`"),
    ] {
        with_rules(format!("firth-rules 1\n{rules}")).fails(
            REWRITE,
            1,
            &format!("no end to the firings of {names}"),
        );
    }
}

#[test]
fn bad_rules_and_idle_ones_are_reported() {
    with_rules("firth-rules 1\nlost: x - y => z").fails(
        REWRITE,
        1,
        "mine.rules:2:16: the pattern has no `z`",
    );
    let ended = with_rules("firth-rules 1").succeeds("opt f.fir --passes fold --rules mine.rules");
    assert!(ended.said.contains("the rules have no effect"));
}

#[test]
fn proofs_say_when_z3_is_missing() {
    with_rules("firth-rules 1\ntwice: ~~x => x").fails("prove mine.rules", 1, "proofs need z3");
}

#[test]
fn the_sound_examples_are_proved_and_the_unsound_ones_refuted() {
    assert_eq!(prove(&["examples/rules/sound.rules"]), (Some(0), "5 proved, 0 tested, 0 failed\n".into()));
    let (code, text) = prove(&["examples/rules/unsound.rules"]);
    assert_eq!((code, text.matches("wrong; counterexample: ").count()), (Some(1), 5), "{text}");
    assert!(text.contains("x = i8 127, the pattern gives i1 0, but the result gives i1 1"), "{text}");
}

#[test]
fn an_operation_of_a_rule_file_is_proved_made_and_compiled() {
    let rules = include_str!("../../examples/rules/saturating.rules");
    let program = include_str!("../../examples/saturating_add.ll");
    assert_eq!(
        prove(&["examples/rules/saturating.rules"]),
        (Some(0), "3 proved, 0 tested, 0 failed\n".into())
    );

    let scratch = Scratch::with_files(&[("mine.rules", rules), ("mix.ll", program)]);
    scratch.succeeds("opt mix.ll --rules mine.rules -o mix.fir");
    scratch.succeeds("compile mix.fir -o mix.s");
    assert!(scratch.read("mix.s").contains("\tqadd "));
}

#[test]
fn the_built_in_integer_rules_are_proved() {
    let (code, text) = prove(&["--timeout", "600"]);
    assert_eq!(code, Some(0), "{text}");
    assert!(
        text.lines().filter(|line| line.contains("not proved")).all(|line| line.ends_with("floats")),
        "{text}"
    );
}
