//! The last step of `firth cc`.

use std::path::{Path, PathBuf};

use super::arguments::{Arguments, Item};
use super::run_tool;
use crate::cli::error::{Error, Result};
use crate::cli::files::Files;
use crate::cli::output;
use crate::cli::source::as_operand;

const DEFAULT_NAME: &str = "a.out";
/// The linker's own options whose value is a file that it reads, without their dashes.
const READING: [&str; 5] = ["T", "script", "version-script", "dynamic-list", "retain-symbols-file"];
const RULES_FOR_MAKE: &str = "dependency-file";
/// Those whose value is a file that it writes.
const WRITING: [&str; 4] = ["o", "output", "Map", RULES_FOR_MAKE];

fn destination(arguments: &Arguments) -> &Path {
    arguments.output.as_deref().unwrap_or(DEFAULT_NAME.as_ref())
}

/// Adds the files that linking writes, and those that its options have it read.
pub(super) fn add_files(files: Files, arguments: &Arguments) -> Files {
    let files = files.reading(values_of(&READING, arguments));
    files.writing(values_of(&WRITING, arguments)).writing([destination(arguments)])
}

/// The values that these options of the linker are given, after `=` or as the next word.
fn values_of<'a>(options: &[&str], arguments: &'a Arguments) -> Vec<&'a str> {
    let mut words = Vec::new();
    for item in &arguments.items {
        match item {
            Item::LinkerOption(word) if let Some(list) = word.strip_prefix("-Wl,") => {
                words.extend(list.split(','))
            }
            Item::LinkerOption(word) if word != "-Xlinker" => words.push(word),
            _ => {}
        }
    }
    let is_named = |word: &str| word.starts_with('-') && options.contains(&word.trim_start_matches('-'));
    let value_at = |position: usize| match words[position].split_once('=') {
        Some((name, value)) => is_named(name).then_some(value),
        None => words.get(position + 1).copied().filter(|_| is_named(words[position])),
    };
    (0..words.len()).filter_map(value_at).collect()
}

/// Links, with each source's object in that source's place among the other files and options.
pub(super) fn link(arguments: &Arguments, objects: &[PathBuf]) -> Result {
    let is_cxx = arguments.links_cxx || arguments.sources().any(|(_, language)| language.is_cxx());
    let mut linker = arguments.toolchain().driver(is_cxx);
    let mut objects = objects.iter();
    for item in &arguments.items {
        match item {
            Item::Source(..) => linker.args(objects.next()),
            Item::Linked(path) => linker.arg(as_operand(path)),
            Item::LinkerOption(word) => linker.arg(word),
        };
    }
    let destination = destination(arguments);
    // The linker names its output in that file, so it must be given the true name.
    if !values_of(&[RULES_FOR_MAKE], arguments).is_empty() {
        return run_tool(linker.arg("-o").arg(destination), arguments);
    }
    // A linker that fails removes its output, and with it the program from before.
    let scratch = tempfile::tempdir().map_err(|error| Error::in_file("a temporary folder", error))?;
    let draft = scratch.path().join(destination.file_name().unwrap_or(DEFAULT_NAME.as_ref()));
    run_tool(linker.arg("-o").arg(&draft), arguments)?;
    // There is no file after `-Wl,--version` and its like.
    if draft.exists() { output::install(&draft, destination) } else { Ok(()) }
}
