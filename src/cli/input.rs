//! Reading the program that a command works on.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use firth_analysis::verify_program;
use firth_irgraph::{Entity, Graph, Program, ReadError};
use firth_transform::rules::RuleSet;
use rayon::prelude::*;

use super::error::{Error, Result};
use super::files::Files;
use super::form::{Form, replacement_in_string};
use super::language::{Language, Step};
use super::output::has_extension;
use super::profile_option::Profiles;
use super::source::SourceOptions;

/// How many functions are offered in place of one that does not exist.
const SUGGESTIONS: usize = 5;
const POISONED: &str = "keeping a text does not panic";

#[derive(Debug, clap::Args)]
pub(super) struct Input {
    /// C, C++, LLVM IR (.ll, .bc), Firth's text (.fir) or JSON; - is standard input. Several are linked, as are those in a folder
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    pub sources: SourceOptions,
    /// Leave the stack slots of LLVM IR in memory, instead of making SSA values of them
    #[arg(long)]
    keep_slots: bool,
    /// Do not fold constants or number values as nodes are made
    #[arg(long)]
    no_fold: bool,
    #[command(flatten)]
    pub profiles: Profiles,
    /// Whether the LLVM IR is from a clang that was told not to mark functions `optnone` by itself.
    #[arg(skip)]
    pub is_unmarked: bool,
    /// The name and text of each file that has been read, if they are to be kept.
    #[arg(skip)]
    texts: Option<Mutex<Vec<(String, String)>>>,
    /// The LLVM IR of each file that has been read, by its name, if that is to be kept. A stored file has none.
    #[arg(skip)]
    llvm_modules: Option<Mutex<BTreeMap<String, Option<String>>>>,
}

fn is_standard_input(file: &Path) -> bool {
    file == Path::new("-")
}

fn name_of(file: &Path) -> Cow<'_, str> {
    if is_standard_input(file) { "<stdin>".into() } else { file.to_string_lossy() }
}

fn is_hidden(file: &Path) -> bool {
    file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn holds_module(file: &Path) -> bool {
    Form::of_name(file).is_some() && !is_hidden(file)
}

/// The language of a file that clang must compile.
fn source_language(file: &Path) -> Option<Language> {
    Language::of_file(file).filter(|it| it.first_step == Step::FrontEnd && !is_standard_input(file))
}

/// The form of a file that holds a program as text.
pub(super) fn form_of_file(file: &Path) -> Option<Form> {
    if source_language(file).is_some() || !file.is_file() {
        return None;
    }
    let bytes = std::fs::read(file).ok().filter(|bytes| !firth_corpus::is_bitcode(bytes))?;
    Some(Form::of(file, &encoding_rs::UTF_8.decode(&bytes).0))
}

/// The file itself, or those in a folder that hold a module, in the order of their names.
///
/// A folder often has both sources and the IR that was made of them, so only one kind is taken: text, or else
/// bitcode, or else sources.
fn files_at(path: &Path) -> io::Result<Vec<PathBuf>> {
    if is_standard_input(path) || !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| !is_hidden(file));
    files.sort();
    let kinds: [fn(&Path) -> bool; 3] =
        [holds_module, |file| has_extension(file, &["bc"]), |file| source_language(file).is_some()];
    let is_kind = kinds.into_iter().find(|is_kind| files.iter().any(|file| is_kind(file)));
    let is_kind =
        is_kind.ok_or(io::Error::other("the folder has no .ll, .fir, .json, .bc, C or C++ file"))?;
    files.retain(|file| is_kind(file));
    Ok(files)
}

fn bytes_of(file: &Path) -> io::Result<Vec<u8>> {
    if !is_standard_input(file) {
        return std::fs::read(file);
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).map(|_| bytes)
}

/// The one function of C++ or Rust that has this name in the source.
fn find_demangled(wanted: &str, program: &Program) -> std::result::Result<Entity, String> {
    let functions = program.graphs().iter().map(|graph| graph.function());
    let named = functions.map(|function| (function, program.name(function).to_string()));
    let mut found: Vec<_> = named.filter(|(_, symbol)| firth_view::is_name_of(wanted, symbol)).collect();
    let is_whole_name = |symbol: &str| firth_view::demangle(symbol).is_some_and(|name| name == wanted);
    if found.iter().any(|(_, symbol)| is_whole_name(symbol)) {
        found.retain(|(_, symbol)| is_whole_name(symbol));
    }
    match found[..] {
        [] => Err(no_such_function(wanted, program)),
        [(function, _)] => Ok(function),
        _ => {
            let mut message =
                format!("`{wanted}` may mean {} functions; give a whole name or a symbol:", found.len());
            for (_, symbol) in &found {
                message += &format!("\n  {}  {symbol}", firth_view::demangle(symbol).unwrap_or_default());
            }
            Err(message)
        }
    }
}

fn no_such_function(wanted: &str, program: &Program) -> String {
    let symbols = program.graphs().iter().map(|graph| program.name(graph.function()).to_string());
    let names = symbols.map(|symbol| firth_view::demangle(&symbol).unwrap_or(symbol));
    let mut names: Vec<(f64, String)> = names.map(|name| (strsim::jaro(wanted, &name), name)).collect();
    names.sort_by(|(left, _), (right, _)| right.total_cmp(left));
    let nearest: Vec<String> = names.into_iter().take(SUGGESTIONS).map(|(_, name)| name).collect();
    match nearest[..] {
        [] => "no function is defined".into(),
        _ => format!("no function `{wanted}` is defined; nearest: `{}`", nearest.join("`, `")),
    }
}

/// What a reader makes of a file's name and text.
pub(super) fn read_with<T>(
    file: &Path,
    parse: fn(&str, &str) -> std::result::Result<T, ReadError>,
) -> Result<T> {
    let name = name_of(file);
    let bytes = bytes_of(file).map_err(|error| Error::in_file(&name, error))?;
    Ok(parse(&name, &encoding_rs::UTF_8.decode(&bytes).0)?)
}

pub(super) fn read_rules(file: &Path) -> Result<RuleSet> {
    read_with(file, RuleSet::parse)
}

impl Input {
    /// The program's name in messages.
    pub fn name(&self) -> Cow<'_, str> {
        match &self.files[..] {
            [file] => name_of(file),
            _ => "the linked program".into(),
        }
    }

    /// The file that the program is in, unless there are several, or it is a folder or standard input.
    pub fn only_file(&self) -> Option<&Path> {
        self.files
            .first()
            .map(PathBuf::as_path)
            .filter(|file| self.files.len() == 1 && !is_standard_input(file) && !file.is_dir())
    }

    /// Keeps the texts that are read from now on, and has the nodes of LLVM IR without debug information located in
    /// them.
    pub fn keep_texts(&mut self) {
        self.texts.get_or_insert_default();
    }

    pub fn take_texts(&self) -> Vec<(String, String)> {
        self.texts.iter().flat_map(|texts| std::mem::take(&mut *texts.lock().expect(POISONED))).collect()
    }

    pub fn keep_llvm_modules(&mut self) {
        self.llvm_modules.get_or_insert_default();
    }

    /// The LLVM IR that the program was read from, if that was kept and all of its files have some.
    pub fn take_llvm_modules(&mut self) -> Option<Vec<String>> {
        self.llvm_modules.take()?.into_inner().expect(POISONED).into_values().collect()
    }

    /// Each file or folder as a program of its own, with its name.
    pub fn programs(&self) -> impl Iterator<Item = (String, Self)> {
        self.files.iter().map(|path| {
            let name = if path.is_dir() { path.file_name() } else { path.file_stem() };
            let is_unique =
                |name: &&OsStr| self.files.iter().filter(|it| it.file_stem() == Some(name)).count() < 2;
            let name = name.filter(is_unique).map_or(name_of(path), OsStr::to_string_lossy);
            (name.into(), self.with_file(path))
        })
    }

    /// Another file or folder, to be read in the same way.
    pub fn with_file(&self, path: &Path) -> Self {
        Self {
            files: vec![path.into()],
            sources: self.sources.clone(),
            profiles: self.profiles.clone(),
            texts: None,
            llvm_modules: None,
            ..*self
        }
    }

    /// The arguments with which another command reads the same program.
    pub fn arguments(&self) -> Vec<String> {
        let mut words: Vec<String> = self.files.iter().map(|file| file.display().to_string()).collect();
        words.extend(self.sources.arguments());
        words.extend(self.profiles.files.iter().map(|file| format!("--profile={}", file.display())));
        words.extend(self.keep_slots.then(|| "--keep-slots".into()));
        words.extend(self.no_fold.then(|| "--no-fold".into()));
        words
    }

    /// Whether a file at this path is part of the input, or would be once it is written.
    pub fn would_read(&self, path: &Path) -> bool {
        let is_given = |path: &Path| {
            path.canonicalize()
                .is_ok_and(|path| self.files.iter().any(|it| it.canonicalize().is_ok_and(|it| it == path)))
        };
        is_given(path) || holds_module(path) && is_given(&path.with_file_name("."))
    }

    /// The files that will be read. A folder that cannot be listed is left for [`Self::load`] to report.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.files.iter().flat_map(|path| files_at(path).unwrap_or_default()).collect()
    }

    /// The files that will be read, to which a command adds its others.
    pub fn files(&self) -> Files {
        Files::default().reading(self.paths()).reading(&self.profiles.files)
    }

    /// The program that the files make together, with the counts of any profiles.
    pub fn load(&self) -> Result<Program> {
        let mut program = self.link()?;
        self.profiles.apply(&mut program)?;
        Ok(program)
    }

    fn link(&self) -> Result<Program> {
        let listed = |path: &PathBuf| files_at(path).map_err(|error| Error::in_file(path.display(), error));
        let files = self.files.iter().map(listed).collect::<Result<Vec<_>>>()?.concat();
        if let [file] = &files[..] {
            return self.read(file);
        }
        if files.iter().filter(|file| is_standard_input(file)).count() > 1 {
            return Err(Error::Usage("standard input can be read only once".into()));
        }
        // All are read before any error is taken, so that it is the first file's at any number of threads.
        let modules: Vec<Result<_>> =
            files.par_iter().map(|file| Ok((name_of(file), self.read(file)?))).collect();
        let modules = modules.into_iter().collect::<Result<Vec<_>>>()?;
        Program::link(modules).map_err(|error| Error::Failed(error.to_string()))
    }

    /// The function of this name, which must have a graph. If there is none, the error offers similar names.
    pub fn function(&self, program: &Program, name: &str) -> Result<Entity> {
        let found = program.find(name).filter(|&function| program.graph(function).is_some());
        found
            .map_or_else(|| find_demangled(name, program), Ok)
            .map_err(|cause| Error::in_file(self.name(), cause))
    }

    /// One file's program, which must be for the target that was asked for.
    fn read(&self, file: &Path) -> Result<Program> {
        let name = name_of(file);
        let bytes = bytes_of(file).map_err(|error| Error::in_file(&name, error))?;
        let program = if let Some(language) = source_language(file) {
            self.keep_text(&name, &encoding_rs::UTF_8.decode(&bytes).0);
            self.read_from_clang(&name, &self.sources.compile(file, language)?, true)?
        } else if firth_corpus::is_bitcode(&bytes) {
            self.read_from_clang(&name, &self.sources.disassemble(&name, &bytes)?, false)?
        } else if Language::of_file(file)
            .is_some_and(|it| !matches!(it.first_step, Step::Firth | Step::FrontEnd))
        {
            return Err(Error::in_file(
                name,
                "a header or a file of assembly is not a program that Firth can read",
            ));
        } else {
            self.read_text(file, &bytes)?
        };
        match self.sources.target {
            Some(wanted) if wanted != program.target() => Err(Error::in_file(
                name,
                format_args!(
                    "the file is for {}, but the target is {wanted}: make it again for {wanted}",
                    program.target()
                ),
            )),
            _ => Ok(program),
        }
    }

    /// The program in LLVM IR that clang has made of the file with this name.
    fn read_from_clang(&self, name: &str, ir: &[u8], is_unmarked: bool) -> Result<Program> {
        let (name, text) = (format!("{name} (as LLVM IR)"), String::from_utf8_lossy(ir));
        self.keep_text(&name, &text);
        self.keep_module(&name, Some(&text));
        Ok(firth_llvm::read(&name, &text, &self.llvm_options(is_unmarked))?)
    }

    fn read_text(&self, file: &Path, bytes: &[u8]) -> Result<Program> {
        let name = name_of(file);
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        if text.trim_ascii_start().is_empty() {
            // LLVM takes it for a module, but it is what a front end leaves behind when it fails.
            return Err(ReadError::new(&name, &text, 0..0, "the file is empty").into());
        }
        let form = Form::of(file, &text);
        let program = self.parse(form, &name, &text)?;
        if is_malformed && let Some(at) = replacement_in_string(&text, form) {
            let cause =
                "this string is not valid UTF-8: save the file as UTF-8, or write the byte as an escape";
            return Err(ReadError::new(&name, &text, at..at, cause).into());
        }
        self.keep_text(&name, &text);
        self.keep_module(&name, (form == Form::Llvm).then_some(&text));
        Ok(program)
    }

    fn keep_text(&self, name: &str, text: &str) {
        if let Some(texts) = &self.texts {
            texts.lock().expect(POISONED).push((name.into(), text.into()));
        }
    }

    fn keep_module(&self, name: &str, llvm_ir: Option<&str>) {
        if let Some(modules) = &self.llvm_modules {
            modules.lock().expect(POISONED).insert(name.into(), llvm_ir.map(String::from));
        }
    }

    /// A program that was stored has been verified, as anybody may have edited it.
    fn parse(&self, form: Form, name: &str, text: &str) -> Result<Program> {
        let (mut program, places) = match form {
            Form::Llvm => return Ok(firth_llvm::read(name, text, &self.llvm_options(self.is_unmarked))?),
            Form::Fir => Program::from_text_with_places(name, text)?,
            Form::Json => Program::from_json_with_places(name, text)?,
        };
        verify_program(&program)
            .map_err(|error| places.error(name, text, error.entity(), error.node(), &error.to_string()))?;
        if self.no_fold {
            program.split_mut().1.iter_mut().for_each(|graph: &mut Graph| graph.set_folding(false));
        }
        Ok(program)
    }

    fn llvm_options(&self, is_unmarked: bool) -> firth_llvm::Options {
        let mut options = firth_llvm::Options::default();
        (options.promote_slots, options.fold) = (!self.keep_slots, !self.no_fold);
        options.honour_optnone = is_unmarked;
        options.default_target = self.sources.target.unwrap_or_default();
        options.locate_in_text = self.texts.is_some();
        options
    }
}
