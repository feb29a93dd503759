//! `firth trace`.

use std::path::PathBuf;
use std::process::Command;

use firth_corpus::{IrKind, Program};

use crate::support::{Scratch, cache, must};

const NAME: &str = r#"</script><b id='x'>"quoted" & <!--"#;
const ODD: &str = r#"; <img src=x onerror=console.error(1)> </script>
define i32 @"</script><b id='x'>\22quoted\22 & <!--"(i32 %x, i32 %y) {
  %minus = sub i32 0, %x
  %gap = sub i32 %y, %minus
  %"<img id=x>" = xor i32 %y, %gap
  %a = call i32 @first(i32 %"<img id=x>")
  %b = call i32 @second(i32 %a)
  ret i32 %b
}
declare i32 @first(i32)
declare i32 @second(i32)
"#;

fn chromium() -> PathBuf {
    let path = std::env::var_os("PATH").unwrap();
    std::env::split_paths(&path)
        .map(|it| it.join("chromium"))
        .find(|it| it.exists())
        .expect("Chromium is installed")
}

/// It has a load to forward, a byte to widen, a constant, more values than registers, and a parameter with many users.
const BUSY: &str = "int sink(int);
int gather(int, ...);
#define USE(n) sink(key ^ (n));
#define USE_FOUR(n) USE(n) USE(n + 1) USE(n + 2) USE(n + 3)
int busy(int *cell, const unsigned char *bytes, int key, int count) {
    *cell = key + count;
    int forwarded = *cell;
    int a = sink(1), b = sink(2), c = sink(3), d = sink(4), e = sink(5), f = sink(6), g = sink(7), h = sink(8);
    unsigned char last = bytes[0];
    for (int i = 1; i < count; i++) {
        if (bytes[i] == last)
            sink(258);
        else
            last = bytes[i + 7];
    }
    USE_FOUR(1) USE_FOUR(5) USE_FOUR(9) USE_FOUR(13) USE_FOUR(17)
    return gather(forwarded, a, b, c, d, e, f, g, h);
}
";

const FAILING: &str = "define i32 @f(i32 %x) {\n  call void asm \"nop $9\", \"\"()\n  ret i32 %x\n}\n";

#[test]
fn the_page_works_in_a_browser() {
    let scratch = Scratch::with("odd.ll", ODD);
    for (name, text) in [("busy.c", BUSY), ("inlined.ll", INLINED), ("failing.ll", FAILING)] {
        std::fs::write(scratch.path(name), text).unwrap();
    }
    // Only clang is needed, and only for the C source.
    let trace = |page: &str, arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_firth"));
        command.current_dir(scratch.path("")).args(["trace", "-o", page]).args(arguments);
        must(firth_corpus::output(&mut command));
    };
    trace("odd.html", &["odd.ll", "--function", NAME, "--passes=simplify-calls,rewrite"]);
    trace("busy.html", &["busy.c", "--function=busy"]);
    let sources = must(Program::LUA.sources(&cache()));
    let lvm = sources.iter().find(|source| source.path.ends_with("lvm.c")).unwrap();
    trace("lua.html", &[must(lvm.ir(IrKind::Debug, &cache())).to_str().unwrap(), "--function=luaV_execute"]);
    scratch.succeeds("demo -o .");
    scratch.succeeds("trace collatz.ll --function steps --max-nodes 3 --max-blocks 3 -o closed.html");
    scratch.succeeds("trace inlined.ll --function inner -o removed.html");
    scratch.fails("trace failing.ll --function f -o failing.html", 1, "the trace in failing.html ends here");

    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/view/tests/browser.js");
    let ended = Command::new("node").arg(script).arg(scratch.path("")).arg(chromium()).output().unwrap();
    let [printed, said] = [&ended.stdout, &ended.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(ended.status.success() && printed.contains("fail 0"), "{printed}{said}");
}

const INLINED: &str = "define internal i32 @inner(i32 %x) {\n  %y = add i32 %x, 0\n  %z = sub i32 %y, %x\n  ret i32 %z\n}\n\
                       define i32 @outer(i32 %x) {\n  %y = call i32 @inner(i32 %x)\n  ret i32 %y\n}\n";

#[test]
fn a_trace_ends_where_its_function_does() {
    let scratch = Scratch::with("a.ll", INLINED);
    scratch.succeeds("trace a.ll --function inner");
    assert!(scratch.read("trace.html").contains("` removed the function"));
    assert!(
        scratch.run_with_input("trace - --function outer -o -", INLINED).printed.contains("%z = sub i32")
    );
    scratch.fails("dot a.ll -O2 --function inner", 1, "the passes have inlined or removed that function");
    scratch.fails("trace a.ll --function outre", 1, "nearest: `outer`");
}

#[test]
fn the_bundled_ir_of_the_demo_is_what_clang_makes_of_its_source() {
    let scratch = Scratch::new();
    scratch.succeeds("demo -o .");
    let functions = |file: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_firth"));
        command.current_dir(scratch.path("")).args(["dot", "--view=cfg", "--no-overview", file]);
        must(firth_corpus::output(&mut command))
    };
    assert!(
        functions("collatz.c") == functions("collatz.ll"),
        "make collatz.ll again, as its first lines say"
    );
}
