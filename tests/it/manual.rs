//! The manual stays true. Its Rust is run as doctests, by way of `src/manual.rs`.

use std::fs;
use std::path::{Path, PathBuf};

use firth::prelude::*;
use firth::transform::rules::RuleSet;

use crate::measure::row;
use crate::support::{Scratch, must};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn in_folder(folder: &str) -> Vec<PathBuf> {
    let files = fs::read_dir(Path::new(ROOT).join(folder)).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|file| file.extension().is_some_and(|it| it == "md")).collect()
}

fn pages() -> Vec<(PathBuf, String)> {
    let files = ["", "docs", "docs/passes", "papers", "papers/pages", "examples/minijava"]
        .into_iter()
        .flat_map(in_folder);
    files.map(|file| (file.clone(), fs::read_to_string(file).unwrap())).collect()
}

/// Each block of code in this language, with the name of its page. There must be some.
fn blocks(language: &str) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for (page, text) in pages() {
        let code = text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
        let code = code.filter(|(tag, _)| tag.split(',').next() == Some(language));
        found.extend(
            code.map(|(_, code)| (page.strip_prefix(ROOT).unwrap().display().to_string(), code.into())),
        );
    }
    assert!(!found.is_empty(), "the manual has no {language}");
    found
}

#[test]
fn every_page_with_rust_is_a_doctest() {
    let list = include_str!("../../src/manual.rs");
    blocks("rust").iter().for_each(|(page, _)| assert!(list.contains(page), "src/manual.rs lacks {page}"));
}

/// A doctest leaves out the tutorial's `#[test]`, but the example runs it.
#[test]
fn the_tutorials_pass_is_the_example() {
    let (_, code) = blocks("rust").into_iter().find(|(page, _)| page == "docs/tutorial.md").unwrap();
    assert!(include_str!("../../examples/new_pass.rs").ends_with(&code));
}

#[test]
fn the_manuals_oracle_is_the_example() {
    let (_, code) = blocks("rust").into_iter().find(|(page, _)| page == "docs/oracles.md").unwrap();
    assert!(include_str!("../../examples/alias_oracle.rs").contains(&code));
}

/// The commands on the tutorial's C file work where clang and the linker are the only tools. This binary lacks the
/// tutorial's pass, so a built-in one that makes the same change stands in for it.
#[test]
fn the_tutorial_goes_from_c_to_a_picture_and_to_times() {
    let is_tutorial = |(page, _): &(String, String)| page == "docs/tutorial.md";
    let (_, source) = blocks("c").into_iter().find(is_tutorial).unwrap();
    let scratch = Scratch::with_files(&[("tally.c", &source), ("tools/.keep", "")]);
    let installed = std::env::var_os("PATH").unwrap();
    for (name, tool) in [("clang", "clang-19"), ("ld", "ld")] {
        let found = std::env::split_paths(&installed).map(|folder| folder.join(tool)).find(|it| it.exists());
        std::os::unix::fs::symlink(found.unwrap(), scratch.path("tools").join(name)).unwrap();
    }
    let mut printed = String::new();
    for (_, script) in blocks("sh").into_iter().filter(is_tutorial) {
        for arguments in script.lines().filter(|line| line.contains("tally.c")).filter_map(arguments_in) {
            let mut command = scratch.command(&arguments.join(" ").replace("unsign", "narrow"));
            printed += &must(firth_corpus::output(command.env("PATH", scratch.path("tools"))));
        }
    }
    assert!(scratch.read("tally.dot").contains("ZExt"));
    assert!(scratch.read("trace.html").contains("counts[bucket]++"));
    assert!(row(&printed, "run time", "clang:O2")[0].contains(" ms "));
}

#[test]
fn its_programs_verify_and_its_rules_load() {
    for (page, code) in blocks("fir") {
        verify_program(&Program::from_text(&page, &code).unwrap()).unwrap();
    }
    for (page, code) in blocks("rules") {
        assert!(RuleSet::parse(&page, &code).unwrap().names().next().is_some());
    }
}

/// The words after `firth`, or after what stands for it in a checkout, up to the shell's next operator. A line with
/// the shell's variables has none.
fn arguments_in(line: &str) -> Option<Vec<String>> {
    let line = Some(line).filter(|line| !line.contains('$'))?;
    let starts = ["firth ", "cargo run -- ", "cargo run --release -- "];
    let words = shlex::split(starts.iter().find_map(|start| line.strip_prefix(start))?).unwrap();
    Some(words.into_iter().take_while(|word| !["|", ">", "<", "&&"].contains(&word.as_str())).collect())
}

/// A command's parser refuses an unknown option as it meets it, so `--help` after the last shows that all exist.
/// Files and passes are not looked up. `cc` has a test of its own table.
fn assert_is_known(mut arguments: Vec<String>) {
    let end = arguments.iter().position(|word| word == "--").unwrap_or(arguments.len());
    arguments.insert(end, "--help".into());
    if arguments[0] != "cc" {
        let ended = crate::support::firth().args(&arguments).output().unwrap();
        assert!(ended.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&ended.stderr));
    }
}

#[test]
fn its_commands_and_options_exist() {
    let scripts = blocks("sh");
    let commands: Vec<_> =
        scripts.iter().flat_map(|(_, code)| code.lines()).filter_map(arguments_in).collect();
    assert!(commands.len() > 10);
    commands.into_iter().for_each(assert_is_known);
}

#[test]
fn each_command_has_an_example_in_its_help_and_a_line_in_the_manual() {
    let (scratch, page) = (Scratch::new(), include_str!("../../docs/command-line.md"));
    let overview = scratch.succeeds("--help").printed;
    let listed = overview
        .split("Commands:\n")
        .nth(1)
        .unwrap()
        .lines()
        .map_while(|line| line.split_whitespace().next());
    for name in listed.filter(|&name| name != "help") {
        let help = scratch.succeeds(&format!("help {name}")).printed;
        let summary = help.lines().next().unwrap();
        assert!(
            overview.lines().any(|line| line.contains(name) && line.ends_with(summary)),
            "{name}: {summary}"
        );
        let example =
            help.lines().find_map(|line| arguments_in(line.strip_prefix("Example: ")?)).expect(name);
        assert_eq!(example[0], name);
        assert_is_known(example);
        assert!(page.contains(&format!("\n| `{name}` |")), "the manual lacks `{name}`");
    }
}

fn anchor(heading: &str) -> String {
    let kept = heading
        .trim_start_matches('#')
        .trim()
        .chars()
        .filter(|&it| it.is_alphanumeric() || " -_".contains(it));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

#[test]
fn its_links_lead_somewhere_and_the_readme_lists_every_page() {
    for (page, text) in pages() {
        let prose: String =
            text.split("```").step_by(2).flat_map(|part| part.split('`').step_by(2)).collect();
        let links = prose.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0);
        for link in links.filter(|link| !link.starts_with("https:")) {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_section = || {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|it| it.starts_with('#') && anchor(it) == section)
            };
            assert!(target.exists() && (section.is_empty() || has_section()), "{}: {link}", page.display());
        }
    }
    for page in in_folder("docs") {
        let link = format!("({})", page.strip_prefix(ROOT).unwrap().display());
        assert!(include_str!("../../README.md").contains(&link), "the README lacks {link}");
    }
}

#[test]
fn the_saturating_sum_is_the_example() {
    let (_, code) = blocks("rust").into_iter().find(|(page, _)| page == "docs/own-operations.md").unwrap();
    assert!(include_str!("../../examples/saturating_add.rs").contains(&code));
}
