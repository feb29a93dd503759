//! Undefined behaviour and unspecified bits. The node to blame is `%90`, on line 7.

use firth_interpreter::Stop;

use super::{int, run};

const SLOT: &str = "%p: ptr = Slot(type [2 x i32], align 4)";
const HEAP: &str = "(memory %m1, value 0 %p: ptr) = Call(signature fn(i32) -> ptr) %m0, @malloc, i32 8";
const FREE: &str = "(memory %m2) = Call(signature fn(ptr)) %m1, @free, %p";
const OBJECT: &str = "(memory %m1, value 0 %p: ptr) = Alloc(type $Base, align 4, region heap) %m0, i32 1";
const LOAD: &str = "Load(mode i32, align 4)";

#[track_caller]
fn assert_blames(body: &str, x: i64, message: &str) {
    let halt = run(body, x).expect_err(body);
    assert!(halt.stop.to_string().contains(message), "{halt}\n{body}");
    assert!(halt.to_string().ends_with(" 90 in `f` (test.c:7)"), "{halt}\n{body}");
}

/// After the setup, the operation stops the run.
#[track_caller]
fn assert_stops(setup: &[&str], operation: &str, x: i64, message: &str) {
    let body =
        format!("{}\n%90 (memory %last) = {operation} at [0, 7, 1]\nReturn %last, %x", setup.join("\n"));
    assert_blames(&body, x, message);
}

#[track_caller]
fn assert_undefined(setup: &[&str], operation: &str, x: i64, what: &str) {
    assert_stops(setup, operation, x, &format!("undefined behaviour: {what}"));
}

#[test]
fn a_division_may_be_undefined() {
    assert_undefined(&[], "Div(unsigned) %m0, i32 1, %x", 0, "a division by zero");
    assert_undefined(
        &[],
        "Mod(signed) %m0, %x, i32 -1",
        i32::MIN.into(),
        "a division by zero, or one that overflows",
    );
}

#[test]
fn an_access_must_be_aligned_and_inside_its_object() {
    let (setup, load) = ([SLOT, "%q: ptr = Offset %p, %x"], format!("{LOAD} %m0, %q"));
    assert_undefined(&setup, &load, 8, "a 4-byte read outside any live object");
    assert_undefined(&setup, &load, -4, "a 4-byte read outside any live object");
    assert_stops(&setup, &load, 2, "is not aligned to 4");
    assert_undefined(&setup, "Store(mode i32, align 1) %m0, %q, %x", 5, "a 4-byte write outside");
    assert_undefined(&["%q: ptr = IntToPtr %x"], &load, 0, "an access through a null address");
    assert_undefined(&["%q: ptr = IntToPtr %x"], &load, 12, "a 4-byte read through a null address");
    assert_undefined(&[], "Store(mode i32, align 4) %m0, @fixed, %x", 0, "a 4-byte write of constant data");
    let copy = "%90 = CopyMemory(align 1) %m0, %p, %q, i32 4 at [0, 7, 1]\nReturn %90, %x";
    assert_blames(&[setup[0], setup[1], copy].join("\n"), 2, "the destination of a copy overlap");
}

#[test]
fn an_object_must_be_alive() {
    let (load, dead) = (format!("{LOAD} %m2, %p"), "a 4-byte read outside any live object");
    assert_undefined(&[HEAP, FREE], &load, 0, dead);
    assert_undefined(
        &["(memory %m2, value 0 %p: ptr) = Call(signature fn() -> ptr) %m0, @leak"],
        &load,
        0,
        dead,
    );
    assert_undefined(&[SLOT, "%m2 = LifetimeEnd %m0, %p"], &load, 0, dead);
    assert_stops(
        &[HEAP, FREE],
        "Call(signature fn(ptr)) %m2, @free, %p",
        0,
        "no live heap object starts there",
    );
}

#[test]
fn control_must_go_somewhere() {
    assert_blames("%90 = Unreachable %m0 at [0, 7, 1]", 0, "undefined behaviour: `Unreachable` is reached");
    assert_stops(&[], "Call(signature fn()) %m0, @cell", 0, "is called, but is not a function");
    assert_stops(
        &[],
        "Call(signature fn(i32) -> i32) %m0, @outside, %x",
        0,
        "`outside` is neither defined nor",
    );
    let jump = "%90 (target 0 %only) = IJmp @cell at [0, 7, 1]\nblock %next <- %only\nReturn %m0, %x";
    assert_blames(jump, 0, "undefined behaviour: a jump to an address that is none of its labels");
    assert_blames("%90 = Raise %m0, @cell at [0, 7, 1]", 0, "an exception is not caught");
}

#[test]
fn an_object_must_be_of_the_right_class() {
    assert_undefined(&[OBJECT], "Cast($Derived) %m1, %p", 0, "a cast fails");
    assert_undefined(&[OBJECT], "SelMethod(@Base.act) %m1, %p", 0, "the object's class has no function");
    assert_undefined(&[], "SelMethod(@Base.act) %m0, ptr 0", 0, "a method of null");
    assert_stops(&[], "Cast($Base) %m0, @cell", 0, "is not an object of any class");
}

#[test]
fn an_exception_edge_catches_the_fault() {
    let body = "(memory %m1, value 0 %q: i32, regular %fine, exception %failed) = Div(signed) %m0, i32 12, %x
        block %good <- %fine
          Return %m1, %q
        block %bad <- %failed
          Return %m1, i32 -1";
    assert_eq!([4, 0].map(|x| run(body, x).unwrap()), [int(3), int(-1)]);
}

#[test]
fn unspecified_bits_are_tracked_one_by_one() {
    let half_written = |result: &str| {
        let setup = "(memory %m1) = Store(mode i16, align 4) %m0, %p, i16 0x1234";
        let load = format!("(memory %m2, value 0 %v: i32) = {LOAD} %m1, %p");
        run(&format!("{SLOT}\n{setup}\n{load}\n%r: i32 = {result}\nReturn %m2, %r"), 32).unwrap().to_string()
    };
    assert_eq!(half_written("And %v, i32 0xffff"), "i32 4660");
    assert_eq!(half_written("Shl %v, i32 16"), "i32 305397760");
    assert_eq!(half_written("Add %v, i32 1"), "i32 0x????1235");
    assert_eq!(half_written("LShr %v, i32 8"), "i32 0x00????12");
    assert_eq!(half_written("Shl i32 1, %x"), "i32 0x????????");
}

#[test]
fn an_outcome_that_depends_on_unspecified_bits_is_reported() {
    let branch = "%u: i32 = Unknown
        %masked: i32 = And %u, %x
        %zero = Cmp(eq) %masked, i32 0
        %90 (true %yes, false %no) = Cond %zero at [0, 7, 1]
        block %first <- %yes
          Return %m0, i32 1
        block %second <- %no
          Return %m0, i32 2";
    assert_eq!(run(branch, 0), Ok(int(1)));
    assert_eq!(run(branch, 4).unwrap_err().stop, Stop::unspecified("the condition of a branch"));
    assert_blames(branch, 4, "depends on unspecified bits");
    assert_stops(&["%u: i32 = Unknown"], "Div(signed) %m0, %x, %u", 1, "unspecified bits in a divisor");
    assert_stops(&["%u: ptr = Unknown"], &format!("{LOAD} %m0, %u"), 1, "unspecified bits in an address");
    assert_stops(
        &[HEAP],
        "Call(signature fn(ptr) -> i32) %m1, @strlen, %p",
        1,
        "unspecified bits in the bytes",
    );
}

#[test]
fn a_branch_whose_arms_only_compute_is_a_mux() {
    let triangle = "%u: i1 = Unknown
        (true %yes, false %no) = Cond %u
        block %arm <- %no
          %more: i32 = Add %x, i32 1
          %on = Jmp
        block %join <- %on, %yes
          %r: i32 = Phi %more, %x
          Return %m0, %r";
    assert_eq!(run(triangle, 0x50).unwrap().to_string(), "i32 0x0000005?");
}
