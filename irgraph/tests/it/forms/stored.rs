//! A file that a release stored opens, whole, in every later one.
//!
//! `tests/formats/vN/` holds the samples of version N. **Once released, they are never edited, refreshed or
//! removed.** If a test here fails, the reader or the writer is what must change. A new version gets a folder of
//! its own, as `docs/formats.md` tells.
//!
//! In each folder `NAME.fir` and `NAME.in.json` are the program that that version wrote as `NAME.json`.
//! `keywords.txt` lists the words of the version, each line after the JSON key or the operation that they follow.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use firth_irgraph::*;
use serde_json::Value;
use serde_json::value::RawValue;

use super::random;

/// The version that Firth writes today.
pub(super) fn current_version() -> u64 {
    let json: Value = serde_json::from_str(&Program::default().to_json()).unwrap();
    json["firth"].as_u64().unwrap()
}

fn folder(version: u64) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/formats/v{version}"))
}

pub(super) fn sample(version: u64, name: &str) -> String {
    fs::read_to_string(folder(version).join(name))
        .unwrap_or_else(|error| panic!("v{version}/{name}: {error}"))
}

fn sample_names(version: u64) -> Vec<String> {
    let entries =
        fs::read_dir(folder(version)).unwrap_or_else(|_| panic!("version {version} has no samples"));
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name.ends_with(".fir") || name.ends_with(".json")).collect()
}

fn load(version: u64, name: &str) -> Program {
    let read = if name.ends_with(".fir") { Program::from_text } else { Program::from_json };
    read(name, &sample(version, name)).unwrap_or_else(|error| panic!("version {version}: {error}"))
}

/// The path to the first thing in `stored` that `written` lacks or has otherwise. `written` may have more members,
/// and another version. Numbers are compared by their digits, of which a `Value` would lose some.
fn first_loss(stored: &str, written: &str) -> Option<String> {
    fn both<'t, T: serde::Deserialize<'t>>(left: &'t str, right: &'t str) -> Option<(T, T)> {
        serde_json::from_str(left).ok().zip(serde_json::from_str(right).ok())
    }
    if let Some((stored, written)) = both::<BTreeMap<String, &RawValue>>(stored, written) {
        return stored.iter().filter(|(key, _)| *key != "firth").find_map(|(key, value)| {
            let loss = first_loss(value.get(), written.get(key).map_or("nothing", |found| found.get()));
            Some(format!(".{key}{}", loss?))
        });
    }
    match both::<Vec<&RawValue>>(stored, written) {
        Some((stored, written)) if stored.len() == written.len() => (0..stored.len())
            .find_map(|at| Some(format!("[{at}]{}", first_loss(stored[at].get(), written[at].get())?))),
        _ => (stored != written).then(|| format!(": {stored:.80} became {written:.80}")),
    }
}

#[test]
fn a_loss_is_noticed_and_an_addition_is_not() {
    let stored = r#"{"firth": 1, "a": [{"b": 18446744073709551617}]}"#;
    assert_eq!(first_loss(stored, r#"{"firth":2,"a":[{"b":18446744073709551617,"c":0}]}"#), None);
    for written in [r#"{"a": [{"b": 18446744073709551616}]}"#, r#"{"a": [{}]}"#, r#"{"a": []}"#, "{}"] {
        assert!(first_loss(stored, written).is_some(), "{written}");
    }
}

#[test]
fn every_sample_opens_whole() {
    for version in 1..=current_version() {
        for name in sample_names(version) {
            let stored_name = format!("{}.json", name.split('.').next().unwrap());
            let (stored, program) = (sample(version, &stored_name), load(version, &name));
            let written = program.to_json();
            assert_eq!(first_loss(&stored, &written), None, "v{version}/{name}");
            if version == current_version() {
                assert_eq!(first_loss(&written, &stored), None, "a new field needs a new version");
            }
            assert!(
                written == load(version, &stored_name).to_json(),
                "v{version}/{name} is not {stored_name}"
            );
            let printed = Program::from_text(&name, &program.to_text()).unwrap();
            assert!(written == printed.to_json(), "v{version}/{name} does not survive as text");
        }
    }
}

/// A default that changed in the reader and the writer alike would pass the comparison of files.
#[test]
fn what_version_1_leaves_out_keeps_its_meaning() {
    let program = load(1, "shorthand.json");
    let layout = program.data_layout();
    assert_eq!((layout.pointer_bits, layout.max_align.bytes()), (32, 8));
    let entity = program.find("long").unwrap();
    let (data, signature) = (program.entity(entity), program.signature(entity));
    assert_eq!((data.linkage, data.visibility), (Linkage::External, Visibility::Default));
    let function = data.as_function().unwrap();
    assert_eq!((function.inlining, function.memory), (Inlining::Default, MemoryEffect::Write));
    assert_eq!((signature.convention, signature.parameters[0].extension), (Convention::C, Extension::None));
}

/// Adds each key and string in `value`, with the key that it follows; for an attribute, with its operation.
fn collect_words<'v>(value: &'v Value, place: &'v str, found: &mut BTreeSet<(&'v str, &'v str)>) {
    match value {
        Value::String(word) => _ = found.insert((place, word)),
        Value::Array(items) => items.iter().for_each(|item| collect_words(item, place, found)),
        Value::Object(members) => {
            for (key, member) in members {
                found.insert((place, key));
                let inner = if key == "attribute" { value["op"].as_str().unwrap() } else { key };
                collect_words(member, inner, found);
            }
        }
        _ => {}
    }
}

#[test]
fn the_samples_use_every_keyword_of_their_version() {
    for version in 1..=current_version() {
        let json: Value = serde_json::from_str(&sample(version, "all.json")).unwrap();
        let mut used = BTreeSet::new();
        collect_words(&json, "file", &mut used);
        for line in sample(version, "keywords.txt").lines() {
            let (place, words) = line.split_once(": ").unwrap();
            for word in words.split(' ') {
                assert!(used.contains(&(place, word)), "v{version}/all.json has no `{word}` after `{place}`");
            }
        }
    }
}

#[test]
fn the_samples_use_the_syntax_of_version_1() {
    let written = [
        ["fn(", ", ...", "(no_return)", " -> ", "[8 x i8]", "<2 x i16>", "$\"either one\"", "@\"odd "],
        [r"\t\r\n\\", r#"\"\'\x00"#, "-0.0", "1e-45", "0x7fa00001", "; from", "[Cmp eq,", "catch none"],
        ["\ngraph ", "\nblock ", " <- ", " in %", " at [", " at none", "%3, i32 -1", "Cond(0.875)"],
    ];
    let only_read = [
        ["linkage external", "visibility default", "inlining default", "memory write", "extension none"],
        ["convention c", "region stack", "dso_local false", "retained true", "align none"],
        ["array [", "vector [", "function (", "scalar f64", "address @"],
        ["bytes [", "Proj(", " in none", "%\"the limit\"", "\tReturn"],
    ];
    for (name, pieces) in [("all.fir", written.as_flattened()), ("shorthand.fir", only_read.as_flattened())] {
        let text = sample(1, name);
        pieces.iter().for_each(|piece| assert!(text.contains(piece), "{name} has no `{piece}`"));
    }
}

/// The words in `.fir` text that are no names, numbers or widths of integers, and stand in no string or comment.
fn bare_words(text: &str) -> BTreeSet<String> {
    let text = text.replace(r"\\", "").replace(r#"\""#, "");
    let is_separator = |next: char| !next.is_ascii_alphanumeric() && !"_.@$%".contains(next);
    let unquoted = text.split('"').step_by(2).flat_map(str::lines);
    let tokens = unquoted.filter_map(|line| line.split(';').next()).flat_map(|code| code.split(is_separator));
    let is_integer = |word: &str| word.strip_prefix('i').is_some_and(|bits| bits.parse::<u16>().is_ok());
    tokens
        .filter(|word| word.starts_with(char::is_alphabetic) && !is_integer(word))
        .map(String::from)
        .collect()
}

/// This fails when the IR has grown, until a new version has samples of what is new.
#[test]
fn all_that_can_be_written_today_is_in_a_sample() {
    let samples = (1..=current_version()).flat_map(|version| {
        sample_names(version)
            .into_iter()
            .filter(|name| name.ends_with(".fir"))
            .map(move |name| sample(version, &name))
    });
    let sampled: BTreeSet<String> = samples.flat_map(|text| bare_words(&text)).collect();
    let mut writable: BTreeSet<String> = Opcode::ALL.iter().map(Opcode::to_string).collect();
    writable.extend(Relation::ALL.iter().map(|relation| relation.name().to_owned()));
    writable.extend(MathFunction::ALL.iter().map(|function| function.name().to_owned()));
    writable.extend((0..32).flat_map(|seed| bare_words(&random::program(seed, false).to_text())));
    let unsampled: Vec<&String> = writable.difference(&sampled).collect();
    assert!(unsampled.is_empty(), "no sample has {unsampled:?}");
}

/// Version 1 aligned no vector to more than 8 bytes, and what it stored must stay where it was.
#[test]
fn version_1_opens_as_arm32_with_its_own_offsets() {
    let read = |version: u32, ty: &str| {
        let program = Program::from_text("old.fir", &format!("firth {version}\nglobal @x: {ty}")).unwrap();
        let ty = program.entity(program.find("x").unwrap()).ty;
        let offset = program.types().element(ty, 1).unwrap().1;
        (program.target(), program.data_layout() == Target::Arm32.data_layout(), offset)
    };
    assert_eq!(read(1, "struct [i8, <4 x i32>]"), (Target::Arm32, true, 8));
    assert_eq!(read(1, "struct [i8, <8 x i32>]"), (Target::Arm32, false, 8));
    assert_eq!(read(2, "struct [i8, <8 x i32>]"), (Target::Arm32, true, 32));
}
