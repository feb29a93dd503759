//! gcc's arguments, sorted by the tool that they are for.
//!
//! Only those that Firth, the assembler or the linker needs are known here. All others go to clang, which
//! judges them.

use std::fs;
use std::path::{Path, PathBuf};

use firth_backend::Cpu;

use crate::cli::error::{Error, Result};
use crate::cli::language::Language;

/// Options whose value may be the next word. Those of one letter may also be joined to it.
const WITH_VALUE: &str = "-o -x -I -D -U -L -l -T -u -z -e -B -include -imacros -isystem -iquote -idirafter \
    -isysroot -iprefix -iwithprefix -iwithprefixbefore -MF -MT -MQ -Xclang -Xpreprocessor -Xassembler -Xlinker \
    -Xfirth --sysroot --param";

// In these lists, a final `*` stands for any text.

const FOR_LINKER: &str = "-l* -L* -Wl,* -Xlinker -T* -u -z* -e -s -r -shared -shared-lib* -static* -pie -no-pie \
    -rdynamic -nostdlib* -nostartfiles -nodefaultlibs -nolibc -fuse-ld=* -specs=*";
const FOR_CLANG_AND_LINKER: &str = "-pthread --sysroot* -B*";
const FOR_ASSEMBLER: &str = "-Wa,* -Xassembler";

/// What Firth's code is good for as it is: it is position-independent, and interworks with Thumb.
const SATISFIED: &str = "-pipe -flto* -fno-pic -fno-PIC -fno-pie -fno-PIE -marm -mthumb -mthumb-interwork \
    -mtune=* -mcpu=cortex-a* -march=armv7 -march=armv7-a* -march=armv7ve* -march=armv8-a* -mfpu=vfpv3 \
    -mfpu=vfpv3-* -mfpu=vfpv4* -mfpu=neon* -mfloat-abi=hard -mhard-float";
const OTHER_TARGET: &str = "-march=* -mcpu=* -mfpu=* -mfloat-abi=* -msoft-float -mbig-endian -m64";
/// What only LLVM's passes or its code generator would insert.
const INSTRUMENTATION: &str = "-fsanitize=* --coverage -fprofile-arcs -fprofile-generate* -pg";
/// What asks for a protection that Firth's code does not have.
const HARDENING: &str = "-fstack-protector* -fstack-clash-protection";

fn is_among(option: &str, patterns: &str) -> bool {
    let matches =
        |pattern: &str| pattern.strip_suffix('*').map_or(option == pattern, |it| option.starts_with(it));
    patterns.split(' ').any(matches)
}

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

/// What has been said about `-MD` and its file.
#[derive(Debug, Default)]
pub(super) struct Dependencies {
    pub wanted: bool,
    pub has_file: bool,
    pub has_target: bool,
}

#[derive(Debug, Default)]
pub(super) struct Arguments {
    pub stage: Stage,
    pub output: Option<PathBuf>,
    pub items: Vec<Item>,
    pub for_clang: Vec<String>,
    pub for_firth: Vec<String>,
    pub for_assembler: Vec<String>,
    /// Firth's level, from 0 to 2.
    pub level: u8,
    pub cpu: Cpu,
    pub dependencies: Dependencies,
    pub emit_llvm: bool,
    pub verbose: bool,
    pub links_cxx: bool,
    /// An option that asks for a fact instead of a compilation.
    pub question: Option<String>,
    pub warnings: Vec<String>,
    /// What the last `-x` named.
    language: Option<Language>,
}

impl Arguments {
    pub fn parse(words: &[String]) -> Result<Self> {
        let mut this = Self::default();
        let mut words = expand_files(words)?.into_iter();
        while let Some(word) = words.next() {
            if word == "-" || !word.starts_with('-') {
                this.add_file(word.into());
            } else if is_among(&word, WITH_VALUE) {
                let value = words.next().ok_or_else(|| Error::Usage(format!("`{word}` needs a value")))?;
                this.add_option(&word, Some(&value))?;
            } else if word.starts_with("-o") || word.starts_with("-x") {
                this.add_option(&word[..2], Some(&word[2..]))?;
            } else {
                this.add_option(&word, None)?;
            }
        }
        Ok(this)
    }

    pub fn sources(&self) -> impl Iterator<Item = (&Path, Language)> {
        self.items.iter().filter_map(|item| match item {
            Item::Source(path, language) => Some((path.as_path(), *language)),
            _ => None,
        })
    }

    fn add_file(&mut self, path: PathBuf) {
        self.items.push(match self.language.or_else(|| Language::of_file(&path)) {
            Some(language) => Item::Source(path, language),
            None => Item::Linked(path),
        });
    }

    fn add_option(&mut self, option: &str, value: Option<&str>) -> Result {
        match (option, value) {
            ("-E", _) => self.stage = Stage::Preprocess,
            ("-fsyntax-only", _) => self.stage = self.stage.min(Stage::Check),
            ("-S", _) => self.stage = self.stage.min(Stage::Assembly),
            ("-c", _) => self.stage = self.stage.min(Stage::Object),
            ("-o", Some(path)) => self.output = Some(path.into()),
            ("-x", Some("none")) => self.language = None,
            ("-x", Some(name)) => self.language = Some(Language::named(name)?),
            ("-Xfirth", Some(word)) => self.for_firth.push(word.into()),
            ("-emit-llvm", _) => self.emit_llvm = true,
            ("-v", _) => self.verbose = true,
            ("--driver-mode=g++", _) => self.links_cxx = true,
            _ if is_among(option, "--version -dumpversion -dumpmachine -print-* --print-*") => {
                self.question = Some(option.into());
            }
            _ if let Some(Ok(cpu)) = option.strip_prefix("-mcpu=").map(str::parse) => self.cpu = cpu,
            _ if is_among(option, SATISFIED) => {}
            _ if is_among(option, OTHER_TARGET) => {
                let target = "Firth generates code only for little-endian ARMv7-A with hard floats";
                return Err(Error::Usage(format!("`{option}`: {target}")));
            }
            _ if is_among(option, INSTRUMENTATION) => {
                return Err(Error::Usage(format!("`{option}`: Firth does not instrument code")));
            }
            _ if is_among(option, HARDENING) => {
                self.warnings.push(format!("`{option}` is ignored: Firth does not guard the stack"));
            }
            _ => self.pass_on(option, value),
        }
        Ok(())
    }

    fn pass_on(&mut self, option: &str, value: Option<&str>) {
        let words = || [option].into_iter().chain(value).map(String::from);
        if is_among(option, FOR_ASSEMBLER) {
            return self.for_assembler.extend(words());
        }
        if is_among(option, FOR_LINKER) || is_among(option, FOR_CLANG_AND_LINKER) {
            self.items.extend(words().map(Item::LinkerOption));
        }
        if !is_among(option, FOR_LINKER) {
            self.note(option);
            self.for_clang.extend(words());
        }
    }

    /// Takes note of an option for clang that matters here too.
    fn note(&mut self, option: &str) {
        match option {
            "-M" | "-MM" => self.stage = Stage::Preprocess,
            "-O0" => self.level = 0,
            "-O" | "-O1" | "-Og" => self.level = 1,
            _ if option.starts_with("-O") => self.level = 2,
            _ => {}
        }
        self.dependencies.wanted |= is_among(option, "-MD -MMD -Wp,-MD,* -Wp,-MMD,*");
        self.dependencies.has_file |= is_among(option, "-MF* -Wp,-MD,* -Wp,-MMD,*");
        self.dependencies.has_target |= is_among(option, "-MT* -MQ*");
    }
}

/// Puts the words of each `@FILE` in its place.
fn expand_files(words: &[String]) -> Result<Vec<String>> {
    let mut expanded = Vec::new();
    for word in words {
        let Some(file) = word.strip_prefix('@') else {
            expanded.push(word.clone());
            continue;
        };
        let bytes = fs::read(file).map_err(|error| Error::in_file(file, error))?;
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed {
            return Err(Error::in_file(file, "the file is not valid UTF-8"));
        }
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        expanded.extend(shlex::split(&text).ok_or_else(|| Error::in_file(file, "a quote is not closed"))?);
    }
    Ok(expanded)
}
