//! What people write, and what they get to read.

use firth_irgraph::*;

const WRITTEN: &str = "
; The sum of the numbers below a limit.
firth 1

function @sum: fn(i32) -> i32, no_unwind {
block %entry
  (memory %memory, value 0 %limit: i32) = Start
  %enter = Jmp
block %done <- %finished
  Return %memory, %total
block %loop <- %enter, %again
  %i: i32 = Phi i32 0, %next    ; defined below
  %total: i32 = Phi i32 0,
                    %more
  %more: i32 = Add %total, %i
  %next: i32 = Add %i, i32 1
  %below = Cmp(ult) %next, %limit
  (true %again, false %finished) = Cond(0.9) %below
}
";

const LISTED: &str = "firth 2
target arm32

function @sum: fn(i32) -> i32, no_unwind {
block %0  ; to %7
  %1 (memory %2, value 0 %3: i32) = Start
  %4 = Jmp
block %7 <- %4, %14  ; from %0, %7; to %7, %5
  %8: i32 = Phi i32 0, %11
  %9: i32 = Phi i32 0, %10
  %11: i32 = Add %8, i32 1
  %10: i32 = Add %9, %8
  %12 = Cmp(ult) %11, %3
  %13 (true %14, false %15) = Cond(0.9) %12
block %5 <- %15  ; from %7; to %18
  %6 = Return %2, %9
block %18 <- %6  ; from %5
  %19 = End
; constants and unused nodes
  %16 = Const(i32 0)
  %17 = Const(i32 1)
}
";

fn read(text: &str) -> Program {
    Program::from_text("test.fir", text).unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn a_listing_is_in_order_whatever_was_written() {
    assert_eq!(read(WRITTEN).to_text(), LISTED);
    assert_eq!(read(LISTED).to_text(), LISTED);
}

#[test]
fn line_ends_and_tabs_make_no_difference() {
    assert_eq!(read(&WRITTEN.replace('\n', "\r\n").replace(' ', "\t")).to_text(), LISTED);
    assert_eq!(read(&WRITTEN.replace('\n', "\r")).to_text(), LISTED);
}

#[test]
fn a_byte_order_mark_makes_no_difference() {
    assert_eq!(read(&format!("\u{feff}{LISTED}")).to_text(), LISTED);
    let json = format!("\u{feff}{}", read(LISTED).to_json());
    assert_eq!(Program::from_json("marked.json", &json).unwrap().to_text(), LISTED);
}

#[test]
fn a_read_graph_interns_its_constants() {
    let program = read(WRITTEN);
    let mut graph = program.graphs().iter().next().unwrap().clone();
    let one = graph.int(Mode::I32, 1);
    assert_eq!(graph.number(one), 17);
}

#[test]
fn an_implied_end_keeps_an_endless_loop_alive() {
    let text =
        "firth 1\nfunction @f: fn() {\nblock %0\nStart\n%in = Jmp\nblock %1 <- %in, %back\n%back = Jmp\n}";
    assert!(read(text).to_text().contains("= End %1\n"));
}

#[test]
fn json_is_plain_data() {
    let json: serde_json::Value = serde_json::from_str(&read(WRITTEN).to_json()).unwrap();
    let ty = serde_json::json!({"function": {"parameters": ["i32"], "result": "i32"}});
    assert_eq!(
        json["entities"][0],
        serde_json::json!({"kind": "function", "name": "sum", "type": ty, "no_unwind": true})
    );
    let compare =
        serde_json::json!({"number": 12, "op": "Cmp", "attribute": "ult", "mode": "i1", "inputs": [11, 3]});
    assert_eq!(json["graphs"][0]["nodes"][12], compare);
    // Another tool may sort the members, and lay them out in its own way.
    assert_eq!(Program::from_json("sorted.json", &format!("{json:#}")).unwrap().to_text(), LISTED);
}

#[test]
fn parts_print_by_themselves() {
    let program = read(
        "firth 1\nglobal @table: [2 x $pair], initialiser [[1, @table], zero]\ntype $pair: struct [i8, ptr]",
    );
    let (printer, table) = (Printer::new(&program), program.entity(program.find("table").unwrap()));
    assert_eq!(printer.ty(table.ty), "[2 x $pair]");
    assert_eq!(printer.constant(table.as_global().unwrap().initialiser.unwrap()), "[[1, @table], zero]");
    let access = Access::new(Mode::Aggregate(table.ty), Align::new(4).unwrap());
    assert_eq!(printer.op(&Op::Load(access)), "Load(mode [2 x $pair], align 4)");
}

#[test]
fn the_manuals_examples_are_read() {
    let manual = include_str!("../../../../docs/formats.md");
    let examples = |fence| manual.split(fence).skip(1).map(|rest| rest.split("```").next().unwrap());
    assert_eq!(examples("```fir").map(read).count(), 4);
    let json = examples("```json").map(|json| Program::from_json("manual.json", json).unwrap());
    assert_eq!(json.count(), 1);
}
