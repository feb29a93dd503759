//! Reading gcc's command line: response files, and the many spellings of one option.
//!
//! `-uNAME`, `-u NAME`, `--force-link=NAME` and `--force-link NAME` all come out as the option `-u` with the value
//! `NAME`, so that the table of options needs only that spelling.

use std::fmt;
use std::fs;
use std::path::PathBuf;

use super::options;
use crate::cli::error::{Error, Result};

/// Options whose value is the next word, or is joined to them. One that begins like another comes before it.
const WITH_VALUE: &str = "-Ttext -Tdata -Tbss -o -x -I -D -U -L -l -T -u -z -e -B -include -imacros -isystem \
    -iquote -idirafter -isysroot -iprefix -iwithprefixbefore -iwithprefix -MF -MT -MQ -Xclang -Xassembler -Xlinker \
    -Xfirth -mllvm -rpath";

/// Options whose value is the next word or follows `=`, each with its usual spelling. If that ends in `=`, the
/// value becomes part of the name.
const LONG_WITH_VALUE: &[(&str, &str)] = &[
    ("--define-macro", "-D"),
    ("--entry", "-e"),
    ("--for-assembler", "-Xassembler"),
    ("--for-linker", "-Xlinker"),
    ("--force-link", "-u"),
    ("--imacros", "-imacros"),
    ("--include", "-include"),
    ("--include-directory", "-I"),
    ("--include-directory-after", "-idirafter"),
    ("--language", "-x"),
    ("--library-directory", "-L"),
    ("--output", "-o"),
    ("--param", "--param="),
    ("--prefix", "-B"),
    ("--print-file-name", "-print-file-name="),
    ("--print-prog-name", "-print-prog-name="),
    ("--specs", "-specs="),
    ("--std", "-std="),
    ("--sysroot", "--sysroot="),
    ("--target", "--target="),
    ("--undefine-macro", "-U"),
    ("-specs", "-specs="),
    ("-target", "--target="),
];

/// Long names of options without a value. Any other may also be its usual name with a second dash.
const LONG_FLAGS: &[(&str, &str)] = &[
    ("--all-warnings", "-Wall"),
    ("--assemble", "-S"),
    ("--compile", "-c"),
    ("--debug", "-g"),
    ("--dependencies", "-M"),
    ("--extra-warnings", "-Wextra"),
    ("--no-line-commands", "-P"),
    ("--no-standard-includes", "-nostdinc"),
    ("--no-standard-libraries", "-nostdlib"),
    ("--no-undefined", "-Wl,--no-undefined"),
    ("--no-warnings", "-w"),
    ("--optimize", "-O"),
    ("--preprocess", "-E"),
    ("--user-dependencies", "-MM"),
    ("--verbose", "-v"),
    ("--write-dependencies", "-MD"),
    ("--write-user-dependencies", "-MMD"),
];

/// A response file may name others, but so many are taken for one that names itself.
const MOST_RESPONSE_FILES: usize = 2000;

#[derive(Debug)]
pub(super) enum Word {
    File(PathBuf),
    Option(Flag),
}

/// An option in its usual spelling. It displays as it was typed.
#[derive(Debug)]
pub(super) struct Flag {
    pub name: String,
    pub value: Option<String>,
    typed: String,
}

impl Flag {
    /// The option as the arguments of another tool.
    pub fn words(&self) -> impl Iterator<Item = String> {
        [&self.name].into_iter().chain(&self.value).cloned()
    }
}

impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.typed)
    }
}

#[derive(Debug, Default)]
pub(super) struct CommandLine {
    pub words: Vec<Word>,
    pub response_files: Vec<PathBuf>,
}

impl CommandLine {
    pub fn read(arguments: &[String]) -> Result<Self> {
        let mut this = Self::default();
        let mut rest = this.expand(arguments)?.into_iter();
        while let Some(argument) = rest.next() {
            let is_file = argument == "-" || !argument.starts_with('-');
            let word = if is_file {
                Word::File(argument.into())
            } else {
                Word::Option(read_flag(argument, &mut rest)?)
            };
            this.words.push(word);
        }
        Ok(this)
    }

    /// Puts the words of each `@FILE` in its place, and unwraps the preprocessor's options so that the table sees them.
    fn expand(&mut self, arguments: &[String]) -> Result<Vec<String>> {
        let mut expanded = Vec::new();
        let mut pending: Vec<String> = arguments.iter().rev().cloned().collect();
        while let Some(argument) = pending.pop() {
            if let Some(file) = argument.strip_prefix('@') {
                if self.response_files.len() == MOST_RESPONSE_FILES {
                    return Err(Error::in_file(file, "the response files name each other without end"));
                }
                self.response_files.push(file.into());
                pending.extend(read_response_file(file)?.into_iter().rev());
            } else if let Some(list) = argument.strip_prefix("-Wp,") {
                expanded.extend(preprocessor_options(list));
            } else if argument != "-Xpreprocessor" {
                expanded.push(argument);
            }
        }
        Ok(expanded)
    }
}

fn read_response_file(file: &str) -> Result<Vec<String>> {
    let bytes = fs::read(file).map_err(|error| Error::in_file(file, error))?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(Error::in_file(file, "the file is not valid UTF-8"));
    }
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    shlex::split(&text).ok_or_else(|| Error::in_file(file, "a quote is not closed"))
}

/// The options in `-Wp,LIST`. For the preprocessor, unlike the driver, `-MD` takes the name of the file.
fn preprocessor_options(list: &str) -> Vec<String> {
    let mut options = Vec::new();
    for option in list.split(',') {
        options.push(option.to_owned());
        if matches!(option, "-MD" | "-MMD") {
            options.push("-MF".into());
        }
    }
    options
}

fn read_flag(typed: String, rest: &mut impl Iterator<Item = String>) -> Result<Flag> {
    let mut next_word = || rest.next().ok_or_else(|| Error::Usage(format!("`{typed}` needs a value")));
    let (head, after_equals) = match typed.split_once('=') {
        Some((head, value)) => (head, Some(value.to_owned())),
        None => (typed.as_str(), None),
    };
    if let Some(usual) = look_up(LONG_WITH_VALUE, head) {
        let is_separate = after_equals.is_none();
        let value = after_equals.map_or_else(next_word, Ok)?;
        let typed = if is_separate { format!("{typed} {value}") } else { typed };
        return Ok(if usual.ends_with('=') {
            Flag { name: format!("{usual}{value}"), value: None, typed }
        } else {
            Flag { name: usual.into(), value: Some(value), typed }
        });
    }
    if WITH_VALUE.split(' ').any(|name| name == typed) {
        let value = next_word()?;
        return Ok(Flag { typed: format!("{typed} {value}"), name: typed, value: Some(value) });
    }
    let (name, value) = split_word(&typed);
    Ok(Flag { name, value, typed })
}

/// The usual name of an option that is one word, and the value that is joined to it.
fn split_word(word: &str) -> (String, Option<String>) {
    if let Some(usual) = look_up(LONG_FLAGS, word) {
        return (usual.into(), None);
    }
    if let Some(level) = word.strip_prefix("--optimize=") {
        return (format!("-O{level}"), None);
    }
    // This keeps `-undef` from being taken for `-u ndef`.
    if options::has_row(word) {
        return (word.into(), None);
    }
    if word.starts_with("--")
        && options::has_row(&word[1..])
        && !WITH_VALUE.split(' ').any(|it| it == &word[1..])
    {
        return (word[1..].into(), None);
    }
    match WITH_VALUE.split(' ').find_map(|name| Some((name, word.strip_prefix(name)?))) {
        Some((name, value)) => (name.into(), Some(value.into())),
        None => (word.into(), None),
    }
}

fn look_up(spellings: &[(&str, &'static str)], name: &str) -> Option<&'static str> {
    spellings.iter().find(|(long, _)| *long == name).map(|&(_, usual)| usual)
}
