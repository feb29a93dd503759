//! Each C, C++, LLVM IR or `.fir` program in `tests/programs` prints its `NAME.out`, from each kind of IR at each level.
//!
//! A `NAME.peer.c` is compiled by gcc and linked in, which tests the calling convention. With `PROGRAM=text`
//! in the environment, only the programs with that text in their names run.

use std::fs;
use std::path::{Path, PathBuf};

use firth_corpus::{Error, IrKind, Result, Source};
use rayon::prelude::*;

use crate::support::{Scratch, cache};

fn programs() -> Vec<Source> {
    let wanted = std::env::var("PROGRAM").unwrap_or_default();
    let is_program = |path: &PathBuf| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.contains(&wanted) && ![".out", ".peer.c", ".h"].iter().any(|ending| name.ends_with(ending))
    };
    let folder = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs")).unwrap();
    folder.map(|entry| entry.unwrap().path()).filter(is_program).map(Source::new).collect()
}

fn check(source: &Source, kind: IrKind, level: &str) -> Result<()> {
    let (scratch, cache) = (Scratch::new(), cache());
    let mut objects = vec![scratch.compile(&source.ir(kind, &cache)?, &[level, "--verify-each"], "o")?];
    let peer = Source::new(source.path.with_extension("peer.c"));
    if peer.path.exists() {
        objects.push(peer.reference_object(&cache)?);
    }
    let (printed, expected) =
        (scratch.link_and_run(&objects)?, fs::read_to_string(source.path.with_extension("out"))?);
    if printed == expected {
        return Ok(());
    }
    let same =
        printed.lines().zip(expected.lines()).take_while(|(printed, expected)| printed == expected).count();
    let [printed, expected] = [&printed, &expected].map(|text| text.lines().nth(same));
    Err(Error::Unexpected(format!("line {} is {printed:?}, not {expected:?}", same + 1)))
}

#[test]
fn programs_print_what_they_should() {
    let programs = programs();
    let mut builds = Vec::new();
    for source in &programs {
        let kinds = if source.is_ir() { &[IrKind::Raw][..] } else { &IrKind::ALL };
        builds
            .extend(kinds.iter().flat_map(|&kind| ["-O0", "-O1", "-O2"].map(|level| (source, kind, level))));
    }
    assert!(!builds.is_empty(), "no program was found");
    let failure = |(source, kind, level): (&Source, IrKind, &str)| {
        check(source, kind, level)
            .err()
            .map(|error| format!("{} {kind:?} {level}: {error}", source.path.display()))
    };
    let mut failures: Vec<String> = builds.into_par_iter().filter_map(failure).collect();
    failures.sort();
    assert!(failures.is_empty(), "{} builds failed:\n{}", failures.len(), failures.join("\n"));
}
