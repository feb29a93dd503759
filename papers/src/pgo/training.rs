//! Recording the profiles: on the run that is measured, and on a run with another input.

use std::ffi::OsStr;
use std::fs;

use firth::prelude::*;
use firth::profile::{InstrumentedBuild, Profile};
use firth_corpus::{IrKind, Source};

use crate::Result;
use crate::setting::{Setting, link};

/// How much of its own source a program is trained on in a quick run.
const QUICK_BYTES: usize = 20_000;

pub fn record(program: &Program, arguments: &[impl AsRef<OsStr>]) -> Result<Profile> {
    let build = InstrumentedBuild::new(program)?;
    firth_corpus::output(build.command().args(arguments))?;
    Ok(build.profile()?)
}

/// The profile of a library under another `main`, which gives it the text of the library's own sources.
pub fn record_on_sources(library: &firth_corpus::Program, setting: &Setting) -> Result<Profile> {
    let cache = setting.cache();
    let mut sources = library.sources(cache)?;
    let driver = sources.pop().expect("the driver comes last");

    let mut text = Vec::new();
    for source in &sources {
        text.extend(fs::read(&source.path)?);
    }
    if setting.is_quick {
        text.truncate(QUICK_BYTES);
    }
    let folder = tempfile::tempdir()?;
    let input = folder.path().join("input.txt");
    fs::write(&input, text)?;

    let main =
        if library.name == "lua" { include_str!("train_lua.c") } else { include_str!("train_compressor.c") };
    let code = format!("#define main measured_main\n{}\n{main}", fs::read_to_string(&driver.path)?);
    let trainer = Source { path: folder.path().join("trainer.c"), flags: driver.flags };
    fs::write(&trainer.path, code)?;
    let mut files = library.ir(IrKind::Raw, cache)?;
    files.pop();
    files.push(trainer.ir(IrKind::Raw, cache)?);
    record(&link(&files, &Default::default())?, &[input])
}
