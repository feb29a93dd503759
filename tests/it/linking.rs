//! Several files as one program.

use std::fs;

use firth_corpus::{IrKind, Program};

use crate::support::{Scratch, cache, firth, must};

fn runs_as_one_object(program: &Program, kind: IrKind, level: &str) {
    let (scratch, files) = (Scratch::new(), must(program.ir(kind, &cache())));
    let objects = ["-j1", "-j2"].map(|threads| {
        let object = scratch.path(format!("linked{threads}.o"));
        // At -O0 few passes run, so what is verified is mainly what linking made.
        let verify = (level == "-O0").then_some("--verify-each");
        let mut command = firth();
        command.arg("compile").args(&files).args([level, threads]).args(verify).arg("-o").arg(&object);
        must(firth_corpus::output(&mut command));
        object
    });
    assert!(fs::read(&objects[0]).unwrap() == fs::read(&objects[1]).unwrap(), "-j changes the object");
    assert_eq!(must(scratch.link_and_run(&objects[..1])), must(program.expected_output(&cache())));
}

#[test]
fn lua_runs_as_one_object() {
    runs_as_one_object(&Program::LUA, IrKind::Raw, "-O2");
}

#[test]
fn zlib_runs_as_one_object() {
    runs_as_one_object(&Program::ZLIB, IrKind::Debug, "-O0");
}

#[test]
fn languages_mix_and_conflicts_name_their_files() {
    let scratch = Scratch::with("a.ll", "@b = external global i32\n@a = global ptr @b\n");
    fs::write(scratch.path("b.fir"), "firth 1\nglobal @b: i32, initialiser 7\n").unwrap();
    scratch.succeeds("opt b.fir -o b.json");
    let linked =
        scratch.run_with_input("opt a.ll b.json -", "firth 1\nglobal @c: i8, initialiser 1\n").printed;
    for line in ["@a: ptr, initialiser @b", "@b: i32, initialiser 7", "@c: i8, initialiser 1"] {
        assert!(linked.contains(line), "{linked}");
    }
    scratch.fails("opt a.ll b.fir b.json", 1, "`b` is defined in both b.fir and b.json");
    scratch.fails("opt a.ll absent.ll missing.ll", 1, "absent.ll");
    scratch.fails("opt - -", 2, "only once");
}
