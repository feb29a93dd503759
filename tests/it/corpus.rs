//! Lua and zlib, from each kind of IR at each level, and the corpus's own programs.

use std::fs;
use std::path::{Path, PathBuf};

use firth::prelude::{Driver, Level, Pipeline, Program as Graphs, Registry};
use firth_corpus::{IrKind, Program, Toolchain};
use rayon::prelude::*;

use crate::support::{Scratch, cache, firth, must};

/// The file's object, after checking that neither the threads nor the assembler change it.
fn checked_object(scratch: &Scratch, ir: &Path, level: &str) -> PathBuf {
    let object = must(scratch.compile(ir, &[level, "-j1", "--emit=obj"], "o"));
    let threaded = must(scratch.compile(ir, &[level, "-j2", "--emit=obj"], "threaded"));
    assert!(fs::read(&object).unwrap() == fs::read(threaded).unwrap(), "-j changes the object of {ir:?}");
    let assembly = must(scratch.compile(ir, &[level, "-j2", "--emit=asm"], "s"));
    let assembled = assembly.with_extension("assembled");
    must(Toolchain::ARM32.assemble(&assembly, &assembled));
    let [ours, theirs] = [&object, &assembled].map(|object| must(Toolchain::ARM32.code_sections(object)));
    assert!(ours.keys().eq(theirs.keys()), "the sections of {ir:?} differ");
    for ((name, ours), theirs) in ours.iter().zip(theirs.values()) {
        let difference = ours.iter().zip(theirs).find(|(ours, theirs)| ours != theirs);
        assert!(ours == theirs, "GNU as makes other bytes for {name} of {ir:?}: {difference:#?}");
    }
    object
}

fn check(program: &Program, kind: IrKind, level: &str) {
    let (scratch, files) = (Scratch::new(), must(program.ir(kind, &cache())));
    let objects: Vec<PathBuf> = files.par_iter().map(|ir| checked_object(&scratch, ir, level)).collect();
    let driver = objects.last().unwrap();
    assert!(!must(Toolchain::ARM32.code_sections(driver)).is_empty(), "no code was compared");
    assert_eq!(must(scratch.link_and_run(&objects)), must(program.expected_output(&cache())));
}

macro_rules! builds {
    ($($name:ident: $program:ident $kind:ident $level:literal;)*) => {$(
        #[test]
        fn $name() {
            check(&Program::$program, IrKind::$kind, $level);
        }
    )*};
}

builds! {
    lua_raw_o0: LUA Raw "-O0";
    lua_raw_o2: LUA Raw "-O2";
    lua_debug_o0: LUA Debug "-O0";
    lua_debug_o2: LUA Debug "-O2";
    lua_optimised_o0: LUA Optimised "-O0";
    lua_optimised_o2: LUA Optimised "-O2";
    zlib_raw_o0: ZLIB Raw "-O0";
    zlib_raw_o2: ZLIB Raw "-O2";
    zlib_debug_o0: ZLIB Debug "-O0";
    zlib_debug_o2: ZLIB Debug "-O2";
    zlib_optimised_o0: ZLIB Optimised "-O0";
    zlib_optimised_o2: ZLIB Optimised "-O2";
    kernels_raw_o2: KERNELS Raw "-O2";
    sheet_raw_o2: SHEET Raw "-O2";
    routes_raw_o2: ROUTES Raw "-O2";
}

#[test]
fn zlib_runs_after_a_trip_through_both_stored_forms() {
    for kind in [IrKind::Raw, IrKind::Debug] {
        let scratch = Scratch::new();
        let through_forms = |ir: &PathBuf| {
            let read =
                firth::llvm::read("zlib", &fs::read_to_string(ir).unwrap(), &Default::default()).unwrap();
            let text = Graphs::from_json("zlib", &read.to_json()).unwrap().to_text();
            assert!(text == read.to_text(), "JSON changes {ir:?}");
            let stored = scratch.path(ir.file_name().unwrap()).with_extension("fir");
            fs::write(&stored, text).unwrap();
            must(scratch.compile(&stored, &[], "o"))
        };
        let objects: Vec<PathBuf> =
            must(Program::ZLIB.ir(kind, &cache())).par_iter().map(through_forms).collect();
        assert_eq!(must(scratch.link_and_run(&objects)), must(Program::ZLIB.expected_output(&cache())));
    }
}

/// So a listing shows what a compilation gives, and so does a build with `-g`.
#[test]
fn neither_locations_nor_a_listing_change_the_code() {
    let instructions = |text: &str| -> Vec<String> {
        let lines = text.lines().filter(|line| line.starts_with([' ', '\t'])).map(str::trim);
        lines.filter(|line| !line.starts_with('.')).map(String::from).collect()
    };
    let files =
        [&Program::ZLIB, &Program::LUA].map(|program| must(program.ir(IrKind::Raw, &cache()))).concat();
    files.par_iter().for_each(|ir| {
        let compiled = must(firth_corpus::output(firth().arg("compile").arg(ir).args(["-o", "-"])));
        let mut options = firth::llvm::Options::default();
        options.locate_in_text = true;
        let mut program = firth::llvm::read("a.ll", &fs::read_to_string(ir).unwrap(), &options).unwrap();
        let driver = Driver::default();
        driver.run(&Pipeline::for_level(Level::O2, &Registry::default()), &mut program).unwrap();
        let is_emitted = |&it: &_| program.entity(it).linkage != firth::irgraph::Linkage::AvailableExternally;
        let functions: Vec<_> = program.entities().filter(is_emitted).collect();
        let listings = firth::backend::list(program, &functions, &Default::default(), &driver).unwrap();
        let (ours, theirs) = (
            instructions(&listings.iter().map(ToString::to_string).collect::<String>()),
            instructions(&compiled),
        );
        assert_eq!(ours.iter().zip(&theirs).find(|(ours, theirs)| ours != theirs), None, "in {ir:?}");
        assert_eq!(ours.len(), theirs.len(), "in {ir:?}");
    });
}

#[test]
fn the_counter_sees_each_instruction() {
    let count = |rounds: u32| {
        let code = format!(
            ".global main\nmain: ldr r0, ={rounds}\n1: subs r0, #1\nbne 1b\nbx lr\n.type main, %function\n"
        );
        let scratch = Scratch::with("loop.s", code);
        must(Toolchain::ARM32.assemble(&scratch.path("loop.s"), &scratch.path("loop.o")));
        must(Toolchain::ARM32.link(&[scratch.path("loop.o")], &scratch.path("loop")));
        must(firth_corpus::run_counted(&scratch.path("loop"), &[], &cache())).instructions
    };
    assert_eq!(count(300_001) - count(100_001), 2 * 200_000);
}
