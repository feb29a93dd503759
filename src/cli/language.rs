//! What kind of source a file is, by its name.

use std::path::Path;

use super::error::{Error, Result};

/// The first step that a source takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    FrontEnd,
    /// Only preprocessing and checking, as there are no precompiled headers.
    Header,
    Firth,
    Preprocessor,
    Assembler,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Language {
    /// As `-x` spells it.
    pub name: &'static str,
    extensions: &'static [&'static str],
    pub first_step: Step,
}

const LANGUAGES: [Language; 9] = [
    Language::C,
    Language::new("cpp-output", &["i"], Step::FrontEnd),
    Language::new("c++", &["cc", "cp", "cpp", "cxx", "c++", "C", "CPP"], Step::FrontEnd),
    Language::new("c++-cpp-output", &["ii"], Step::FrontEnd),
    Language::new("c-header", &["h"], Step::Header),
    Language::new("c++-header", &["hh", "hpp", "hxx"], Step::Header),
    Language::new("ir", &["ll", "bc", "fir", "json"], Step::Firth),
    Language::new("assembler-with-cpp", &["S", "sx"], Step::Preprocessor),
    Language::new("assembler", &["s"], Step::Assembler),
];

impl Language {
    const C: Self = Self::new("c", &["c"], Step::FrontEnd);

    const fn new(name: &'static str, extensions: &'static [&'static str], first_step: Step) -> Self {
        Self { name, extensions, first_step }
    }

    pub fn named(name: &str) -> Result<Self> {
        LANGUAGES.into_iter().find(|language| language.name == name).ok_or_else(|| {
            let names = LANGUAGES.map(|language| language.name).join(", ");
            Error::Usage(format!("`-x {name}`: the languages are {names} and none"))
        })
    }

    /// The language that a file's name implies. Standard input is C.
    pub fn of_file(path: &Path) -> Option<Self> {
        if path == Path::new("-") {
            return Some(Self::C);
        }
        let extension = path.extension()?.to_str()?;
        LANGUAGES.into_iter().find(|language| language.extensions.contains(&extension))
    }

    pub fn is_cxx(self) -> bool {
        self.name.starts_with("c++")
    }
}
