//! A stock `firth` opens a file with users' operations, and every command works on it.

use firth_corpus::Toolchain;

use crate::support::{Scratch, must};

const FILE: &str = "own.fir";
const PRINTED: &str = "79 72 -6.5\n";

fn scratch() -> Scratch {
    Scratch::with(FILE, include_str!("operations.fir"))
}

#[test]
fn they_are_stored_and_interpreted() {
    let scratch = scratch();
    scratch.succeeds("opt own.fir -O2 --verify-each -o own.json");
    assert_eq!(scratch.read("own.json").matches(r#""op":"Custom""#).count(), 5);
    for file in [FILE, "own.json"] {
        assert_eq!(scratch.succeeds(&format!("run {file}")).printed, PRINTED);
    }
}

#[test]
fn their_instructions_are_right_as_text_and_as_bits() {
    let scratch = scratch();
    for level in ["-O0", "-O2"] {
        let outputs = ["s", "o"].map(|kind| must(scratch.compile(&scratch.path(FILE), &[level], kind)));
        for output in outputs {
            assert_eq!(must(scratch.link_and_run(&[output])), PRINTED);
        }
        let assembly = scratch.read("own.s");
        assert!(assembly.contains("\tmls ") && assembly.contains("@ and_not "), "{assembly}");
    }
}

#[test]
fn the_export_has_their_meanings() {
    let scratch = scratch();
    let object = must(scratch.compile_by_llvm(Toolchain::ARM32, &scratch.path(FILE), "-O2"));
    assert_eq!(must(scratch.link_and_run(&[object])), PRINTED);
}

#[test]
fn they_are_drawn_by_name() {
    assert!(scratch().succeeds("dot own.fir --function main").printed.contains("subtract_product"));
}

#[test]
fn the_validator_knows_their_meanings() {
    let scratch = scratch();
    scratch.succeeds("opt own.fir --passes lower-operations -o expanded.fir");
    let wrong = scratch.read(FILE).replace("Sub %0, %product", "Add %0, %product");
    std::fs::write(scratch.path("wrong.fir"), wrong).unwrap();
    for (other, verdict) in [("expanded.fir", "proved"), ("wrong.fir", "refuted")] {
        scratch.with_tools(&format!("validate own.fir --against {other} -o verdicts.csv"));
        assert!(scratch.read("verdicts.csv").contains(verdict), "{other}");
    }
}

#[test]
fn a_wrong_use_and_an_instruction_that_cannot_be_encoded_are_refused() {
    for (right, wrong, message) in [
        ("%rest, %seven", "%rest", "the number of operands of and_not must be 2, not 1"),
        ("%cleared: i32", "%cleared: i16", "and_not yields i32, not i16"),
        ("0000 0000 bbbb", "0000 0000 0bbb", "its encoding has 3 bits for the register of an i32"),
    ] {
        let scratch = Scratch::with(FILE, include_str!("operations.fir").replace(right, wrong));
        scratch.fails("compile own.fir -o own.s", 1, message);
    }
}
