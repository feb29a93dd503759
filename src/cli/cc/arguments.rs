//! What a command line asks for, sorted by the tool that it is for.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use firth_backend::Cpu;
use firth_corpus::Toolchain;
use firth_irgraph::Target;
use firth_transform::Level;

use super::options::{self, Action};
use super::words::{CommandLine, Flag, Word};
use crate::cli::error::{Error, Result};
use crate::cli::language::Language;
use crate::cli::source::parse_target;

/// Options of which only the last one counts, whatever its value.
const SETTINGS: [&str; 5] = ["--target=", "-mcpu=", "-march=", "-mfpu=", "-mfloat-abi="];
/// Options whose value is a file that clang reads.
const NAMING_INPUTS: [&str; 2] = ["-include", "-imacros"];
/// How the entries of a file of gcc's specs begin that can change a compilation.
const COMPILER_SPECS: [&str; 5] = ["*cc1", "*cpp", "*asm", "*self_spec", "%include"];

/// Where to stop. Of several that are asked for, the earliest holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    Preprocess,
    Check,
    Assembly,
    Object,
    #[default]
    Link,
}

/// A part of the linker's command, where order matters.
#[derive(Debug)]
pub(super) enum Item {
    Source(PathBuf, Language),
    /// An object, a library, or any other file that only the linker reads.
    Linked(PathBuf),
    LinkerOption(String),
}

/// What has been said about the rules for make.
#[derive(Debug, Default)]
pub(super) struct Dependencies {
    /// Whether they are written beside the output, as for `-MD`.
    pub are_extra: bool,
    /// Whether they are the output, as for `-M`.
    pub are_output: bool,
    pub file: Option<PathBuf>,
    pub has_target: bool,
}

/// What becomes of the back end's own warnings.
#[derive(Debug, Default)]
pub(super) struct Warnings {
    all_off: bool,
    all_errors: bool,
    is_on: Option<bool>,
    is_error: Option<bool>,
}

#[derive(Debug, Default)]
pub(super) struct Arguments {
    pub target: Target,
    pub stage: Stage,
    pub output: Option<PathBuf>,
    pub items: Vec<Item>,
    /// The files that options name, and that are read.
    pub other_inputs: Vec<PathBuf>,
    pub for_clang: Vec<String>,
    pub for_firth: Vec<String>,
    /// For clang, where it is the code generator.
    pub for_generator: Vec<String>,
    pub for_assembler: Vec<String>,
    /// The `-mcpu`, `-march` and `-mfpu` that hold on ARM32.
    pub processor: Vec<String>,
    /// The last `-O`.
    level: Option<String>,
    /// LLVM is to generate the code, although Firth has a back end for the target.
    pub llvm_back_end: bool,
    pub function_sections: bool,
    pub data_sections: bool,
    pub dependencies: Dependencies,
    pub warnings: Warnings,
    pub emit_llvm: bool,
    pub verbose: bool,
    pub links_cxx: bool,
    /// An option that asks for a fact instead of a compilation.
    pub question: Option<String>,
    specs: Vec<PathBuf>,
    /// What the last `-x` named.
    language: Option<Language>,
}

/// What is the same for two options of which the later cancels the earlier, as `-fno-common` does `-fcommon`.
fn setting_of(flag: &Flag) -> Option<String> {
    if let Some(setting) = SETTINGS.iter().find(|&setting| flag.name.starts_with(setting)) {
        return Some(setting.to_string());
    }
    let letter = ["-f", "-m"].into_iter().find(|letter| flag.name.starts_with(letter))?;
    let stem = &flag.name[letter.len()..];
    Some(format!("{letter}{}", stem.strip_prefix("no-").unwrap_or(stem)))
}

/// The words that no later one cancels. So an option is not refused if it has been taken back.
fn without_cancelled(words: Vec<Word>) -> Vec<Word> {
    let mut later = HashSet::new();
    let holds = |word: &Word| match word {
        Word::Option(flag) => setting_of(flag).is_none_or(|setting| later.insert(setting)),
        Word::File(_) => true,
    };
    let mut kept: Vec<Word> = words.into_iter().rev().filter(holds).collect();
    kept.reverse();
    kept
}

fn target_of(words: &[Word]) -> Result<Target> {
    let named = words.iter().find_map(|word| match word {
        Word::Option(flag) => Some((flag, flag.name.strip_prefix("--target=")?)),
        Word::File(_) => None,
    });
    let Some((flag, name)) = named else { return Ok(Target::default()) };
    parse_target(name).map_err(|cause| Error::Failed(format!("`{flag}`: {cause}")))
}

impl Arguments {
    pub fn parse(arguments: &[String]) -> Result<Self> {
        let CommandLine { words, response_files } = CommandLine::read(arguments)?;
        let words = without_cancelled(words);
        let mut this = Self { target: target_of(&words)?, other_inputs: response_files, ..Self::default() };
        for word in words {
            match word {
                Word::File(path) => this.add_file(path),
                Word::Option(flag) => this.add_option(&flag)?,
            }
        }
        this.check_specs()?;
        Ok(this)
    }

    pub fn toolchain(&self) -> Toolchain {
        Toolchain::new(self.target)
    }

    pub fn sources(&self) -> impl Iterator<Item = (&Path, Language)> {
        self.items.iter().filter_map(|item| match item {
            Item::Source(path, language) => Some((path.as_path(), *language)),
            _ => None,
        })
    }

    /// The sources, and the files for the linker.
    pub fn input_files(&self) -> impl Iterator<Item = &Path> {
        self.items.iter().filter_map(|item| match item {
            Item::Source(path, _) | Item::Linked(path) => Some(path.as_path()),
            Item::LinkerOption(_) => None,
        })
    }

    pub fn level(&self) -> Level {
        match self.level.as_deref() {
            None | Some("-O0") => Level::O0,
            Some("-O" | "-O1" | "-Og") => Level::O1,
            Some("-Os" | "-Oz") => Level::Os,
            Some(_) => Level::O2,
        }
    }

    /// The core to generate code for. As in gcc, `-march` limits the instructions whatever `-mcpu` says.
    pub fn cpu(&self) -> Cpu {
        let value = |setting: &str| self.processor.iter().find_map(|option| option.strip_prefix(setting));
        let core = value("-mcpu=").and_then(|name| name.split('+').next()?.parse().ok()).unwrap_or_default();
        let forbids_division =
            value("-march=").is_some_and(|it| it.starts_with("armv7") && !it.starts_with("armv7ve"));
        if forbids_division && core != Cpu::CortexA9 { Cpu::Generic } else { core }
    }

    fn add_file(&mut self, path: PathBuf) {
        self.items.push(match self.language.or_else(|| Language::of_file(&path)) {
            Some(language) => Item::Source(path, language),
            None => Item::Linked(path),
        });
    }

    fn add_option(&mut self, flag: &Flag) -> Result {
        let Some(row) = options::row_of(&flag.name, self.target) else {
            let cause = if options::has_row(&flag.name) {
                format!("is not supported for {}", self.target)
            } else {
                "is not an option that Firth knows, so it cannot be honoured".into()
            };
            return Err(Error::Failed(format!("`{flag}` {cause}")));
        };
        if NAMING_INPUTS.contains(&flag.name.as_str()) {
            self.other_inputs.extend(flag.value.iter().map(PathBuf::from));
        }
        self.warnings.note(&flag.name);
        match row.action {
            Action::Driver => self.act_on(flag)?,
            Action::FrontEnd => self.for_clang.extend(flag.words()),
            Action::FrontEndAs(words) => self.for_clang.extend(words.iter().map(|&word| word.into())),
            Action::FrontEndAndGenerator => {
                self.for_clang.extend(flag.words());
                self.for_generator.extend(flag.words());
            }
            Action::FrontEndAndLinker => {
                self.for_clang.extend(flag.words());
                self.add_linker_options(flag.words());
            }
            Action::Assembler => self.for_assembler.extend(flag.words()),
            Action::Linker => self.add_linker_options(flag.words()),
            Action::Harmless => {}
            Action::Refused => return Err(Error::Failed(format!("`{flag}`: {}", row.explanation))),
        }
        Ok(())
    }

    fn add_linker_options(&mut self, words: impl IntoIterator<Item = String>) {
        self.items.extend(words.into_iter().map(Item::LinkerOption));
    }

    /// Acts on an option whose row leaves it to the driver.
    fn act_on(&mut self, flag: &Flag) -> Result {
        let name = flag.name.as_str();
        match (name, flag.value.as_deref()) {
            ("-E", _) => self.stage = Stage::Preprocess,
            ("-fsyntax-only", _) => self.stage = self.stage.min(Stage::Check),
            ("-S", _) => self.stage = self.stage.min(Stage::Assembly),
            ("-c", _) => self.stage = self.stage.min(Stage::Object),
            ("-o", path) => self.output = path.map(PathBuf::from),
            ("-x", Some("none")) => self.language = None,
            ("-x", Some(language)) => self.language = Some(Language::named(language)?),
            ("-Xfirth", Some(word)) => self.for_firth.push(word.into()),
            ("-emit-llvm", _) => self.emit_llvm = true,
            ("--llvm-back-end", _) => self.llvm_back_end = true,
            ("-v", _) => self.verbose = true,
            ("-rpath" | "-export-dynamic", _) => {
                self.add_linker_options(flag.words().flat_map(|word| ["-Xlinker".into(), word]));
            }
            ("-ffunction-sections" | "-fno-function-sections", _) => {
                self.function_sections = !name.starts_with("-fno-");
                self.for_generator.push(name.into());
            }
            ("-fdata-sections" | "-fno-data-sections", _) => {
                self.data_sections = !name.starts_with("-fno-");
                self.for_generator.push(name.into());
            }
            _ if name.starts_with("-O") => {
                self.level = Some(name.into());
                self.for_clang.push(name.into());
                self.for_generator.push(name.into());
            }
            _ if name.starts_with("-M") => self.ask_for_dependencies(flag),
            _ if name.starts_with("-m") => self.processor.push(name.into()),
            _ if name.starts_with("--target=") => {}
            _ if let Some(mode) = name.strip_prefix("--driver-mode=") => self.links_cxx = mode == "g++",
            _ if let Some(file) = name.strip_prefix("-specs=") => {
                self.specs.push(file.into());
                self.other_inputs.push(file.into());
                self.add_linker_options(flag.words());
            }
            _ if name == "--version" || name.starts_with("-dump") || name.starts_with("-print-") => {
                self.question = Some(name.into());
            }
            _ => unreachable!("the table leaves `{name}` to the driver, which does not know it"),
        }
        Ok(())
    }

    fn ask_for_dependencies(&mut self, flag: &Flag) {
        match flag.name.as_str() {
            "-M" | "-MM" => {
                self.stage = Stage::Preprocess;
                self.dependencies.are_output = true;
            }
            "-MD" | "-MMD" => self.dependencies.are_extra = true,
            "-MT" | "-MQ" => self.dependencies.has_target = true,
            // Clang is given a temporary file instead.
            "-MF" => return self.dependencies.file = flag.value.as_ref().map(PathBuf::from),
            _ => {}
        }
        self.for_clang.extend(flag.words());
    }

    /// Only gcc reads specs, and it compiles nothing here. What they would add to a compilation would be lost.
    fn check_specs(&self) -> Result {
        let is_for_compiler = |line: &str| COMPILER_SPECS.iter().any(|start| line.starts_with(start));
        let may_change_compilation =
            |file: &&PathBuf| fs::read_to_string(file).map_or(true, |text| text.lines().any(is_for_compiler));
        match self.specs.iter().find(may_change_compilation) {
            Some(file) if self.sources().next().is_some() => Err(Error::Failed(format!(
                "`-specs={}`: only the linker reads specs, so give them when linking objects",
                file.display()
            ))),
            _ => Ok(()),
        }
    }
}

impl Warnings {
    /// The back end warns only of calls of functions that have the attribute `warning`.
    fn note(&mut self, option: &str) {
        match option {
            "-w" => self.all_off = true,
            "-Werror" => self.all_errors = true,
            "-Wno-error" => self.all_errors = false,
            "-Wattribute-warning" => self.is_on = Some(true),
            "-Wno-attribute-warning" => self.is_on = Some(false),
            "-Werror=attribute-warning" => (self.is_on, self.is_error) = (Some(true), Some(true)),
            "-Wno-error=attribute-warning" => self.is_error = Some(false),
            _ => {}
        }
    }

    pub fn are_shown(&self) -> bool {
        !self.all_off && self.is_on.unwrap_or(true)
    }

    pub fn are_errors(&self) -> bool {
        self.is_error.unwrap_or(self.all_errors)
    }
}
