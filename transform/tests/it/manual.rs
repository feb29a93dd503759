//! Each pass has a section in `docs/passes/`, with an example that stays true.
//!
//! A section's heading names its passes in backquotes. An example is two blocks of `text`. The first opens with the
//! line `; Before`, and holds a program without its `firth` line. The second opens with `; After` and a pipeline, and
//! holds what that pipeline leaves. With `FIRTH_REFRESH=1` in the environment, the second is rewritten.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use firth_irgraph::Program;
use firth_transform::passes::ALIASES;
use firth_transform::{Driver, DriverOptions, Level, Pipeline, Registry};
use regex_lite::{Captures, Regex};

const HEADER: &str = "firth 2\n";
const BEFORE: &str = "text\n; Before\n";
const AFTER: &str = "text\n; After ";
/// The number of a function's first named node. The reader gives the others numbers of its own choice.
const FIRST_NUMBER: usize = 1000;

static NODE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"%[\w.]+").unwrap());
/// What a listing has and a person would leave out: the end block and all after it, notes, and lines of settings.
/// A list of backedges stays, since it is all that `mark-backedges` changes.
static CLUTTER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?m)^block .*\n  %\d+ = End.*\n(?:[^}].*\n)*|  ; .*|^graph [^\[\n]*\n|next_number \d+, |^firth \d+\n|^target arm32\n",
    )
    .unwrap()
});
/// The name of the node that a line defines, with what follows it.
static DEFINITION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^  (%\d+)( = | \()").unwrap());

fn manual() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs")
}

fn pages() -> Vec<(PathBuf, String)> {
    let files = fs::read_dir(manual().join("passes")).unwrap().map(|entry| entry.unwrap().path());
    files.map(|file| (file.clone(), fs::read_to_string(file).unwrap().replace("\r\n", "\n"))).collect()
}

/// The passes that a section's heading names.
fn passes_of(section: &str) -> Vec<&str> {
    section.lines().next().unwrap_or_default().split('`').skip(1).step_by(2).collect()
}

/// A program's text in parts, each after the first beginning with a function's name.
fn split_at_functions(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive("function @")
}

fn function_name(part: &str) -> &str {
    part.split(':').next().unwrap()
}

/// A program whose nodes have numbers in place of their names. Passes keep a node's number, so the names can be put
/// back afterwards.
struct Example {
    text: String,
    /// For each function, its names in the order of their numbers.
    names: HashMap<String, Vec<String>>,
}

impl Example {
    fn new(source: &str) -> Self {
        let mut example = Self { text: HEADER.to_owned(), names: HashMap::new() };
        let mut parts = split_at_functions(source);
        // What stands before the functions keeps its names, since the operands of a meaning have fixed ones.
        example.text.extend(parts.next());
        for part in parts {
            let names = example.names.entry(function_name(part).to_owned()).or_default();
            example.text += &NODE.replace_all(part, |name: &Captures| {
                let position = names.iter().position(|known| *known == name[0]).unwrap_or_else(|| {
                    names.push(name[0].to_owned());
                    names.len() - 1
                });
                format!("%{}", FIRST_NUMBER + position)
            });
        }
        example
    }

    /// What a pipeline leaves, as a person would write it.
    fn after(&self, pipeline: &Pipeline) -> String {
        let mut program =
            Program::from_text("example.fir", &self.text).unwrap_or_else(|error| panic!("{error}"));
        let mut options = DriverOptions::default();
        options.verify_each = true;
        Driver::new(options)
            .run(pipeline, &mut program)
            .unwrap_or_else(|error| panic!("{error}\n{}", self.text));
        let listing = program.to_text();
        let listing = CLUTTER.replace_all(&listing, "");
        let named: String = split_at_functions(&listing).map(|part| self.with_names(part)).collect();
        named.lines().filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect()
    }

    /// Gives the nodes of a function their names back. New ones are numbered from 1, if anything refers to them.
    fn with_names(&self, function: &str) -> String {
        let names = self.names.get(function_name(function)).map_or(&[][..], Vec::as_slice);
        let shortened = DEFINITION.replace_all(function, |line: &Captures| {
            let mentions = NODE.find_iter(function).filter(|node| node.as_str() == &line[1]).count();
            match (mentions, &line[2]) {
                (1, " = ") => "  ".to_owned(),
                (1, _) => "  (".to_owned(),
                _ => line[0].to_owned(),
            }
        });
        let mut new_nodes = HashMap::new();
        let named = NODE.replace_all(&shortened, |node: &Captures| {
            let number: usize = node[0][1..].parse().unwrap();
            if let Some(name) = number.checked_sub(FIRST_NUMBER).and_then(|position| names.get(position)) {
                return name.clone();
            }
            let next = new_nodes.len() + 1;
            format!("%{}", new_nodes.entry(number).or_insert(next))
        });
        named.into_owned()
    }
}

/// The section as it should be.
fn refreshed(section: &str, registry: &Registry) -> String {
    let passes = passes_of(section);
    let mut blocks: Vec<String> = section.split("```").map(str::to_owned).collect();
    let mut example = None;
    let mut shows_its_pass = false;
    for block in &mut blocks {
        if let Some(source) = block.strip_prefix(BEFORE) {
            example = Some(Example::new(source));
        } else if let Some(rest) = block.strip_prefix(AFTER) {
            let example = example.as_ref().expect("an after follows its before");
            let list = rest.lines().next().unwrap();
            let mut pipeline = Pipeline::parse(list, registry).unwrap();
            let after = example.after(&pipeline);
            pipeline.skip(&passes.join(","), registry).unwrap();
            shows_its_pass |= example.after(&pipeline) != after;
            *block = format!("{AFTER}{list}\n{after}");
        }
    }
    assert!(passes.is_empty() || shows_its_pass, "{passes:?} has no example in which it makes a difference");
    blocks.join("```")
}

#[test]
fn each_example_shows_what_its_pass_does() {
    let registry = Registry::default();
    for (page, stated) in pages() {
        let sections: Vec<String> =
            stated.split("\n## ").map(|section| refreshed(section, &registry)).collect();
        let actual = sections.join("\n## ");
        if std::env::var_os("FIRTH_REFRESH").is_some() {
            fs::write(&page, actual).unwrap();
        } else {
            assert!(
                actual == stated,
                "{} is out of date; FIRTH_REFRESH=1 would make it:\n{actual}",
                page.display()
            );
        }
    }
}

#[test]
fn each_pass_has_a_section() {
    let pages = pages();
    let sections = pages.iter().flat_map(|(_, text)| text.split("\n## "));
    let described: BTreeSet<&str> = sections.flat_map(passes_of).collect();
    let registry = Registry::default();
    let names = registry.passes().iter().map(|pass| pass.name());
    let missing: Vec<&str> = names.filter(|name| !described.contains(name)).collect();
    assert!(missing.is_empty(), "docs/passes/ has no section for {missing:?}");
}

/// The row of `docs/passes.md` for a pass.
fn row_in_index(name: &str) -> Option<String> {
    let index = fs::read_to_string(manual().join("passes.md")).unwrap();
    index.lines().find(|line| line.starts_with(&format!("| [`{name}`]"))).map(str::to_owned)
}

#[test]
fn each_alias_finds_its_pass_and_is_in_the_index() {
    let registry = Registry::default();
    for &(alias, name) in ALIASES {
        assert_eq!(registry.find(alias).unwrap().name(), name);
        let is_listed = row_in_index(name).is_some_and(|row| row.contains(&format!("`{alias}`")));
        assert!(is_listed, "the index lacks `{alias}` for `{name}`");
    }
}

#[test]
fn the_index_gives_the_lowest_level_of_each_pass() {
    let registry = Registry::default();
    let levels =
        [Level::O0, Level::O1, Level::O2].map(|level| (level, Pipeline::for_level(level, &registry)));
    for name in registry.passes().iter().map(|pass| pass.name()) {
        let lowest =
            levels.iter().find(|(_, pipeline)| pipeline.passes().iter().any(|pass| pass.name() == name));
        let row = row_in_index(name).unwrap_or_default();
        match lowest {
            Some((level, _)) => {
                assert!(row.contains(&format!("`-{level:?}`")), "`{name}` runs from -{level:?}")
            }
            None => assert!(!row.contains("`-O"), "no level runs `{name}`"),
        }
    }
}
