//! `Freeze`, `IsConstant` and `ObjectSize`, which may give any of several values.

use super::{int, run_with};

const CHOICES: [Option<u64>; 3] = [None, Some(0), Some(5)];

fn results(body: &str, x: i64) -> [i64; 3] {
    CHOICES.map(|choices| run_with(body, x, |options| options.choices = choices).unwrap().to_i64().unwrap())
}

#[test]
fn freezing_keeps_the_specified_bits_and_chooses_the_others() {
    let body = "%u: i32 = Unknown
        %high: i32 = Shl %u, i32 8
        %mixed: i32 = Or %high, %x
        %frozen: i32 = Freeze %mixed
        Return %m0, %frozen";
    let [plain, ones, random] = results(body, 0x12);
    assert_eq!((plain, ones, random & 0xff), (0x12, !0xff | 0x12, 0x12));
    assert!(random != plain && random != ones);
}

#[test]
fn a_frozen_value_is_one_value_in_a_loop() {
    // The only uses are in the loop, so the `Freeze` is executed in each round.
    let body = "%enter = Jmp
        block %loop <- %enter, %again
          %i: i32 = Phi i32 0, %next
          %total: i32 = Phi i32 0, %flipped
          %u: i32 = Unknown
          %frozen: i32 = Freeze %u
          %flipped: i32 = Xor %total, %frozen
          %next: i32 = Add %i, i32 1
          %below = Cmp(ult) %next, %x
          (true %again, false %finished) = Cond %below
        block %done <- %finished
          Return %m0, %flipped";
    assert_eq!(results(body, 4), [0; 3]);
}

#[test]
fn queries_get_the_loosest_answer_or_else_the_exact_one() {
    let size = |query: &str, offset| {
        let setup = "%p: ptr = Slot(type [3 x i32], align 4)\n%q: ptr = Offset %p, %x";
        results(&format!("{setup}\n%size: i32 = ObjectSize{query} %q\nReturn %m0, %size"), offset)
    };
    assert_eq!(size("", 5), [-1, 7, 7]);
    assert_eq!(size("(minimum)", 5), [0, 7, 7]);
    assert_eq!(size("", 1 << 20), [-1; 3]);
    let constant = "%known: i1 = IsConstant %x\n%r: i32 = ZExt %known\nReturn %m0, %r";
    assert_eq!(run_with(constant, 3, |_| {}), Ok(int(0)));
    assert_eq!(results(constant, 3), [0, 1, 1]);
}

#[test]
fn addresses_are_a_choice_but_alignment_is_not() {
    let [plain, first, second] = results("%number: i32 = PtrToInt @cell\nReturn %m0, %number", 0);
    assert!(plain != first && first != second);
    assert_eq!([plain, first, second].map(|address| address % 4), [0; 3]);
}
