//! The last step of `firth cc`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::arguments::{Arguments, Item};
use super::run_tool;
use crate::cli::error::{Error, Result};
use crate::cli::files::Files;
use crate::cli::output;
use crate::cli::source::as_operand;

const DEFAULT_NAME: &str = "a.out";
/// The linker's own options whose value is a file that it reads, without their dashes.
const READING: [&str; 5] = ["T", "script", "version-script", "dynamic-list", "retain-symbols-file"];
/// Those whose value is a file that it writes. The last of each kind holds.
const OUTPUT: [&str; 2] = ["o", "output"];
const MAP: [&str; 1] = ["Map"];
const RULES_FOR_MAKE: [&str; 1] = ["dependency-file"];

/// As under gcc, the linker's own `-o` overrules the driver's.
fn destination(arguments: &Arguments) -> &Path {
    let for_linker = values_of(&OUTPUT, arguments).pop().map(Path::new);
    for_linker.or(arguments.output.as_deref()).unwrap_or(DEFAULT_NAME.as_ref())
}

/// The file that `-Map` names. In it `%` stands for the output, and for that with `.map` if nothing follows.
fn map_file(arguments: &Arguments) -> Option<String> {
    let pattern = values_of(&MAP, arguments).pop()?;
    let Some((before, after)) = pattern.split_once('%') else { return Some(pattern.into()) };
    let after = if after.is_empty() { ".map" } else { after };
    Some(format!("{before}{}{after}", destination(arguments).display()))
}

/// Adds the files that linking writes, and those that its options have it read.
pub(super) fn add_files(files: Files, arguments: &Arguments) -> Files {
    let files = files.reading(values_of(&READING, arguments));
    files
        .writing(map_file(arguments))
        .writing(values_of(&RULES_FOR_MAKE, arguments))
        .writing([destination(arguments)])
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

    // A linker that fails removes its output, and with it the program from before. So it writes to drafts.
    let destination = destination(arguments);
    let scratch = tempfile::tempdir().map_err(|error| Error::in_file("a temporary folder", error))?;
    let draft = scratch.path().join(destination.file_name().unwrap_or(DEFAULT_NAME.as_ref()));
    let draft_rules = draft.with_added_extension("d");
    let rules = values_of(&RULES_FOR_MAKE, arguments).pop();
    linker.arg("-o").arg(&draft);
    if !values_of(&OUTPUT, arguments).is_empty() {
        overrule(&mut linker, "-o", &draft);
    }
    if let Some(map) = map_file(arguments) {
        overrule(&mut linker, "-Map", map.as_ref());
    }
    if rules.is_some() {
        overrule(&mut linker, "--dependency-file", &draft_rules);
    }
    run_tool(&mut linker, arguments)?;

    // There is no file after `-Wl,--version` and its like.
    if !draft.exists() {
        return Ok(());
    }
    if let Some(rules) = rules {
        let text = fs::read(&draft_rules).map_err(|error| Error::in_file(rules, error))?;
        output::write(rules.as_ref(), &with_target(&text, destination))?;
    }
    output::install(&draft, destination)
}

/// Gives one of the linker's own options a last value.
fn overrule(linker: &mut Command, option: &str, file: &Path) {
    linker.args(["-Xlinker", option, "-Xlinker"]).arg(file);
}

/// The linker's rules for make, with the true output in the place of the draft that they begin with.
fn with_target(rules: &[u8], target: &Path) -> Vec<u8> {
    let colon = rules.windows(2).position(|pair| pair[0] == b':' && pair[1].is_ascii_whitespace());
    [target.as_os_str().as_encoded_bytes(), &rules[colon.unwrap_or(0)..]].concat()
}
