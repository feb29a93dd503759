//! Files that are damaged, oddly saved or beyond the limits.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::support::Scratch;

#[test]
fn an_empty_file_is_refused_but_an_empty_module_is_not() {
    for name in ["a.ll", "a.fir", "a.json"] {
        Scratch::with(name, "\n").fails(&format!("opt {name}"), 1, &format!("{name}:1:1: the file is empty"));
    }
    Scratch::with("a.ll", "; ModuleID = 'a.c'\n").succeeds("opt a.ll");
}

#[test]
fn a_byte_that_is_not_utf_8_is_refused_unless_it_is_in_a_comment() {
    for (name, text, place) in [
        ("a.ll", &b"; \"\n@\";\xe9\" = global i8 0"[..], "2:4"),
        ("a.ll", b"@a = global [4 x i8] c\"\\\\\xe9\"", "1:26"),
        ("a.fir", b"firth 1\nglobal @\"\\\";\xe9\": i8", "2:13"),
        ("a.json", b"{\"firth\": 1, \"source_name\": \"\xe9\"}", "1:30"),
    ] {
        let message = format!("{name}:{place}: this string is not valid UTF-8");
        Scratch::with(name, text).fails(&format!("opt {name}"), 1, &message);
    }
    let listing = |text: &[u8]| Scratch::with("a.ll", text).succeeds("opt a.ll").printed;
    assert_eq!(listing(b"; \"caf\xe9\"\n@a = global i8 0 ; \xff"), listing(b"@a = global i8 0"));
    Scratch::with("a.bc", b"BC\xc0\xde\"\xff").fails("opt a.bc", 1, "bitcode is read by way of clang");
    let after_backslash = b"@\"a\\\" = global i8 0\n@b = global [3 x i8] c\"\xe9\"\n";
    Scratch::with("a.ll", after_backslash).fails("opt a.ll", 1, "a.ll:2:24: this string is not valid UTF-8");
    Scratch::with("words", b"-DA=\xe9").fails("cc @words", 1, "words: the file is not valid UTF-8");
}

#[test]
fn errors_are_the_same_with_any_line_ends() {
    for (command, text) in [
        ("opt", "; LLVM\n@a = global i8 0\n@b = global ptr @c\n"),
        ("opt", "; Firth\nfirth 1\nglobal @\"a: i8\nglobal @\"b\": i8\n"),
        ("opt", "{\n\"firth\": 1,\n\"types\": [,]\n}\n"),
        ("prove", "; rules\nfirth-rules 1\na: x + => x\nb: x => x\n"),
    ] {
        let [lf, crlf, cr] = ["\n", "\r\n", "\r"]
            .map(|end| Scratch::new().run_with_input(&format!("{command} -"), &text.replace('\n', end)).said);
        assert!(lf.contains("<stdin>:3:") && lf == crlf && lf == cr, "{lf}{crlf}{cr}");
    }
}

#[test]
fn a_stored_value_has_the_limits_of_one_in_llvm_ir() {
    let types = |parts: fn(usize) -> String, count| {
        let named = (1..=count).map(|n| format!("type $t{n}: struct [{}]\n", parts(n - 1)));
        (format!("type $t0: struct []\n{}", named.collect::<String>()), format!("$t{count}"))
    };
    for (types, ty) in [
        (String::new(), "[1048577 x i8]".to_owned()),
        (String::new(), "<65535 x i1024>".to_owned()),
        types(|n| format!("$t{n}, $t{n}"), 100),
        types(|n| format!("$t{n}"), 257),
    ] {
        let scratch = Scratch::with("a.fir", format!("firth 1\n{types}global @g: {ty}"));
        scratch.succeeds("opt a.fir");
        let body = |node: &str| format!("{{\nblock %0\n(memory %m) = Start\n{node}\nReturn %m\n}}");
        let unknown = body(&format!("%x: {ty} = Unknown"));
        for function in [format!("fn({ty}) {}", body("")), format!("fn() {unknown}")] {
            fs::write(scratch.path("a.fir"), format!("firth 1\n{types}function @f: {function}")).unwrap();
            scratch.fails("opt a.fir", 1, "a value has at most");
        }
    }
}

#[test]
fn a_number_of_any_length_wraps() {
    let listing = |number: &str| {
        Scratch::with("a.ll", format!("@a = global i1024 {number}")).succeeds("opt a.ll").printed
    };
    assert_eq!(listing(&"9".repeat(3_000_000)), listing("-1"));
    assert_eq!(listing(&format!("-{}", "9".repeat(1025))), listing("1"));
}

#[test]
fn a_symbol_is_not_mistaken_for_a_section() {
    for text in
        ["@a = global ptr @.text\n@.text = external global i8", "@a = internal global i8 1, section \"a\""]
    {
        let scratch = Scratch::with("a.ll", format!("{text}\n@user = global ptr @a"));
        scratch.fails("compile a.ll -O0 -o a.s", 1, "use `--emit obj`");
        scratch.succeeds("compile a.ll -O0 -o a.o");
    }
}

#[test]
fn an_output_survives_a_failed_write_even_behind_a_link() {
    let scratch = Scratch::with("a.ll", "@a = global i8 0");
    fs::write(scratch.path("kept"), "kept").unwrap();
    symlink("kept", scratch.path("link")).unwrap();
    for output in ["kept", "link"] {
        let script = format!("trap '' XFSZ; ulimit -f 0; \"$0\" opt a.ll -o {output}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_firth")]).current_dir(scratch.path(""));
        assert_eq!(shell.output().unwrap().status.code(), Some(1));
        assert_eq!(scratch.read("kept"), "kept");
    }
    assert!(scratch.succeeds("opt a.ll -o /dev/stdout").printed.starts_with("firth "));
}
