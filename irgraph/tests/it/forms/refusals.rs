//! Bad files get an error that says where and why.

use firth_irgraph::{DataLayout, Program, ReadError};

use super::stored::{current_version, sample};

#[track_caller]
fn assert_refused(result: Result<Program, ReadError>, place: (usize, usize), cause: &str) {
    let error = result.expect_err(cause);
    assert!((error.line(), error.column()) == place && error.cause().contains(cause), "{error}");
}

#[test]
fn bad_declarations() {
    for (line, column, cause) in [
        ("global @g: i0", 12, "expected a type"),
        ("global @g: $missing", 12, "`$missing` is not declared"),
        ("global @g: i8, initialiser 256", 28, "fits in `i8`"),
        ("global @g: i8, align 3", 22, "power of two"),
        ("global @g: i8, readonly", 16, "`readonly` is unknown"),
        ("global @g: i8, retained, retained", 26, "given twice"),
        ("global @g: i8, linkage strong", 24, "one of `external`"),
        ("global @g: [4294967296 x i8]", 12, "too large"),
        ("global @\"a\\q\": i8", 11, "the escapes are"),
        ("global @g: i8, section \"open", 24, "not closed"),
        ("function @f: i32", 1, "needs a function type"),
        ("type $t: struct [$t]", 10, "contains itself"),
        ("data_layout (pointer_bits 0, max_align 8)", 13, "16, 32 or 64"),
        ("colour blue", 1, "`colour` is unknown"),
        ("function @f: fn() {", 20, "the end of the file"),
    ] {
        assert_refused(Program::from_text("bad.fir", &format!("firth 1\n{line}")), (2, column), cause);
    }
}

#[test]
fn bad_nodes() {
    for (line, column, cause) in [
        ("%x: i32 = Plus %1, %1", 11, "no operation `Plus`"),
        ("%x = Add %1, %1", 6, "needs a mode"),
        ("%x: i32 = Add(signed) %1, %1", 15, "has no attribute"),
        ("%x = Cmp %1, %1", 6, "one of eq, ne"),
        ("%x: i32 = Not %y", 15, "`%y` is not defined"),
        ("%x: i32 = Not @g", 15, "`@g` is not declared"),
        ("%1 = Jmp", 1, "defined twice"),
        ("%x = Jmp in %1", 13, "a block"),
        ("%x = Jmp at [0, 1, 1]", 14, "`source_files` has no entry 0"),
        ("%4294967295 = Jmp", 1, "a node number"),
        ("Start", 1, "only one `Start`"),
        ("Load(mode i32) %1", 6, "`align` is missing"),
    ] {
        let text = format!("firth 1\nfunction @f: fn() {{\nblock %0\n%1 = Start\n{line}\n}}");
        assert_refused(Program::from_text("bad.fir", &text), (5, column), cause);
    }
}

#[test]
fn bad_json() {
    for (text, place, cause) in [
        ("{\"firth\": 1,\n \"types\": [,]}", (2, 12), "expected value"),
        ("{\"firth\": 1,\n \"types\": 7}", (2, 11), "expected a sequence"),
        ("{\"firth\": 1,\n \"graphs\": [{\"function\": \"f\"}]}", (2, 26), "`@f` is not declared"),
        ("{\"name\": \"other\"}", (1, 1), "not a Firth program"),
    ] {
        assert_refused(Program::from_json("bad.json", text), place, cause);
    }
}

#[test]
fn a_newer_version_is_named_before_anything_else_is_read() {
    let (known, newer) = (current_version(), current_version() + 1);
    let cause =
        format!("format version {newer}, and this Firth reads versions up to {known}: use a newer Firth");
    let text = sample(1, "all.fir").replacen("firth 1", "", 1).replace("= Add ", "= Add(nsw) #fused ");
    for rest in ["\n#?!", " strict \"open", &text] {
        assert_refused(Program::from_text("new.fir", &format!("firth {newer}{rest}")), (1, 7), &cause);
    }
    let json = sample(1, "all.json").replace("\"op\":\"Add\"", "\"op\":\"Fused\",\"flags\":[\"nsw\"]");
    let json = json.replacen("\"firth\": 1", &format!("\"firth\": {newer}, \"targets\": {{}}"), 1);
    assert_refused(Program::from_json("new.json", &json), (2, 12), &cause);
    let version_last = format!(r#"{{"types": 0, "firth": {newer}}}"#);
    assert_refused(Program::from_json("new.json", &version_last), (1, 23), &cause);
}

#[test]
fn nesting_is_limited() {
    let nested = |depth| format!("firth 1\nglobal @g: {}i8{}", "struct [".repeat(depth), "]".repeat(depth));
    let deep = Program::from_text("deep.fir", &nested(250)).unwrap();
    assert_eq!(Program::from_json("deep.json", &deep.to_json()).unwrap().to_text(), deep.to_text());
    let json = format!("{{\"firth\": 1, \"assembly\": {}{}}}", "[".repeat(20_000), "]".repeat(20_000));
    for result in [Program::from_text("deep.fir", &nested(100_000)), Program::from_json("deep.json", &json)] {
        let message = result.unwrap_err().to_string();
        assert!(message.contains("nested more than 512 deep") && message.len() < 600, "{message}");
    }
}

#[test]
fn an_error_shows_its_line() {
    for end in ["\n", "\r\n", "\r"] {
        let (text, at) = (["one", "twö three", "four"].join(end), 8 + end.len());
        let error = ReadError::new("a.fir", &text, at..at + 5, "not a number");
        assert_eq!(error.to_string(), "error: a.fir:2:5: not a number\n  |\n2 | twö three \n  |     ^^^^^");
    }
}

#[test]
#[should_panic = "16, 32 or 64"]
fn no_program_has_a_data_layout_that_files_cannot() {
    let mut layout = DataLayout::default();
    layout.pointer_bits = 24;
    Program::with_layout(firth_irgraph::Target::default(), layout);
}
