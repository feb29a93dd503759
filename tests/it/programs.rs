//! Each C, C++, LLVM IR or `.fir` program in `tests/programs` prints its `NAME.out`, from each kind of IR at each level.
//! It does so on ARM, by way of the export to LLVM IR, and in the interpreter. A comment that begins `Not for LLVM:` or
//! `Not for the interpreter:` leaves one of those out, and gives the reason. The interpreter also cannot run a peer.
//!
//! A `NAME.peer.c` is compiled by gcc and linked in, which tests the calling convention. With `PROGRAM=text`
//! in the environment, only the programs with that text in their names run.

use std::fs;
use std::path::{Path, PathBuf};

use firth_corpus::{Error, IrKind, Result, Source, Toolchain};
use rayon::prelude::*;

use crate::support::{Scratch, all_lowerings, cache, firth};

fn programs() -> Vec<Source> {
    let wanted = std::env::var("PROGRAM").unwrap_or_default();
    let is_program = |path: &PathBuf| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.contains(&wanted) && ![".out", ".peer.c", ".h"].iter().any(|ending| name.ends_with(ending))
    };
    let folder = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs")).unwrap();
    let programs: Vec<Source> =
        folder.map(|entry| entry.unwrap().path()).filter(is_program).map(Source::new).collect();
    assert!(!programs.is_empty(), "no program was found");
    programs
}

fn says(source: &Source, words: &str) -> bool {
    fs::read_to_string(&source.path).unwrap().contains(words)
}

fn on_arm(source: &Source, kind: IrKind, level: &str) -> Result<String> {
    let scratch = Scratch::new();
    let object = scratch.compile(&source.ir(kind, &cache())?, &[level, "--verify-each"], "o")?;
    run_with_peer(&scratch, source, object)
}

fn through_llvm(source: &Source, kind: IrKind, level: &str) -> Result<String> {
    let scratch = Scratch::new();
    let object = scratch.compile_by_llvm(Toolchain::ARM32, &source.ir(kind, &cache())?, level)?;
    run_with_peer(&scratch, source, object)
}

fn run_with_peer(scratch: &Scratch, source: &Source, object: PathBuf) -> Result<String> {
    let mut objects = vec![object];
    let peer = Source::new(source.path.with_extension("peer.c"));
    if peer.path.exists() {
        objects.push(peer.reference_object(&cache())?);
    }
    scratch.link_and_run(&objects)
}

fn interpreted(source: &Source, kind: IrKind, pipeline: &str) -> Result<String> {
    firth_corpus::output(firth().arg("run").arg(source.ir(kind, &cache())?).args([pipeline, "--shuffle=1"]))
}

fn compare(source: &Source, printed: String) -> Result<()> {
    let expected = fs::read_to_string(source.path.with_extension("out"))?;
    if printed == expected {
        return Ok(());
    }
    let same =
        printed.lines().zip(expected.lines()).take_while(|(printed, expected)| printed == expected).count();
    let [printed, expected] = [&printed, &expected].map(|text| text.lines().nth(same));
    Err(Error::Unexpected(format!("line {} is {printed:?}, not {expected:?}", same + 1)))
}

fn check_all(programs: &[Source], pipelines: &[&str], run: fn(&Source, IrKind, &str) -> Result<String>) {
    let mut builds = Vec::new();
    for source in programs {
        let kinds = if source.is_ir() { &[IrKind::Raw][..] } else { &IrKind::ALL };
        builds
            .extend(kinds.iter().flat_map(|&kind| pipelines.iter().map(move |&level| (source, kind, level))));
    }
    let failure = |(source, kind, level): (&Source, IrKind, &str)| {
        run(source, kind, level)
            .and_then(|printed| compare(source, printed))
            .err()
            .map(|error| format!("{} {kind:?} {level}: {error}", source.path.display()))
    };
    let mut failures: Vec<String> = builds.into_par_iter().filter_map(failure).collect();
    failures.sort();
    assert!(failures.is_empty(), "{} builds failed:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn programs_print_what_they_should() {
    check_all(&programs(), &["-O0", "-O1", "-O2"], on_arm);
}

#[test]
fn programs_print_the_same_when_they_are_exported() {
    let programs: Vec<Source> =
        programs().into_iter().filter(|source| !says(source, "Not for LLVM:")).collect();
    check_all(&programs, &["-O2"], through_llvm);
}

#[test]
fn programs_print_the_same_in_the_interpreter() {
    let needs_arm = |source: &Source| {
        source.path.with_extension("peer.c").exists() || says(source, "Not for the interpreter:")
    };
    let programs: Vec<Source> = programs().into_iter().filter(|source| !needs_arm(source)).collect();
    check_all(&programs, &["-O0", "-O2", &all_lowerings()], interpreted);
}
