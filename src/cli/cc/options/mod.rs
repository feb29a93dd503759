//! The one table of the options that `firth cc` knows.
//!
//! A row says that its options are honoured and by which tool, or that they are harmless and why, or that they are
//! refused. An option without a row is refused too: passing it to clang would not do, as clang accepts many that
//! only LLVM's passes or its code generator act on, and those would be dropped without a word.

mod table;

use firth_irgraph::Target;

use self::table::TABLE;

/// Options that are treated alike. The first row that has an option, for the target, is the one that holds.
#[derive(Debug)]
pub(super) struct Row {
    /// Their usual spellings, with spaces between them. `[no-]` may be left out, and `*` stands for any text.
    patterns: &'static str,
    /// The targets that the row is for.
    targets: &'static [Target],
    pub action: Action,
    /// What they do, or why they are harmless or refused: a clause without a capital or a full stop.
    pub explanation: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    /// `firth cc` acts on it itself.
    Driver,
    /// Clang gets it, and all that it means is then in the IR.
    FrontEnd,
    /// Clang gets these words in its place.
    FrontEndAs(&'static [&'static str]),
    /// Clang gets it as the front end, and again where it is the code generator.
    FrontEndAndGenerator,
    FrontEndAndLinker,
    Assembler,
    Linker,
    Harmless,
    Refused,
}

impl Row {
    fn has(&self, name: &str) -> bool {
        self.patterns.split(' ').any(|pattern| matches(pattern, name))
    }
}

/// The row that says what becomes of an option on this target.
pub(super) fn row_of(name: &str, target: Target) -> Option<&'static Row> {
    TABLE.iter().find(|row| row.targets.contains(&target) && row.has(name))
}

/// Whether this is the name of an option on some target.
pub(super) fn has_row(name: &str) -> bool {
    TABLE.iter().any(|row| row.has(name))
}

fn matches(pattern: &str, name: &str) -> bool {
    let (pattern, name) = match pattern.split_once("[no-]") {
        Some((letter, stem)) => {
            let Some(rest) = name.strip_prefix(letter) else { return false };
            (stem, rest.strip_prefix("no-").unwrap_or(rest))
        }
        None => (pattern, name),
    };
    match pattern.split_once('*') {
        Some((start, end)) => {
            let rest = name.strip_prefix(start);
            // A second `*` can only be the last character.
            rest.is_some_and(|rest| end.strip_suffix('*').map_or(rest.ends_with(end), |it| rest.contains(it)))
        }
        None => name == pattern,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line_of_manual(row: &Row) -> String {
        let options: Vec<String> = row.patterns.split(' ').map(|pattern| format!("`{pattern}`")).collect();
        let names: Vec<&str> = row.targets.iter().map(|target| target.name()).collect();
        let targets = if row.targets == Target::ALL { "all".into() } else { names.join(", ") };
        let verdict = match row.action {
            Action::Harmless => "Harmless",
            Action::Refused => "Refused",
            _ => "Honoured",
        };
        format!("| {} | {targets} | {verdict}: {}. |\n", options.join(" "), row.explanation)
    }

    #[test]
    fn the_manual_has_the_table() {
        let rows: String = TABLE.iter().map(line_of_manual).collect();
        let table = format!("| Options | Targets | What becomes of them |\n|---|---|---|\n{rows}\n");
        let page = include_str!("../../../../docs/cc.md");
        assert!(format!("{page}\n").contains(&table), "docs/cc.md should have:\n{table}");
    }

    #[test]
    fn no_pattern_is_hidden_by_an_earlier_row() {
        for row in TABLE {
            for pattern in row.patterns.split(' ') {
                let name = pattern.replace("[no-]", "").replace('*', "x");
                let negated = pattern.replace("[no-]", "no-").replace('*', "x");
                let reaches_row = |&target: &Target| {
                    [&name, &negated]
                        .iter()
                        .any(|it| row_of(it, target).is_some_and(|it| std::ptr::eq(it, row)))
                };
                assert!(row.targets.iter().any(reaches_row), "{pattern}");
            }
        }
    }
}
