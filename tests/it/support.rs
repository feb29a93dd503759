//! Running the command under test.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use firth::prelude::*;
use firth::testkit::interpreter::{Interpreter, Library, Options};
use firth_corpus::{Cache, Result, Toolchain};
use tempfile::TempDir;

pub fn cache() -> Cache {
    Cache::new(Path::new(env!("CARGO_TARGET_TMPDIR")).join("corpus"))
}

/// The command, with no other program to call.
pub fn firth() -> Command {
    let mut firth = Command::new(env!("CARGO_BIN_EXE_firth"));
    firth.env("PATH", "");
    firth
}

/// A step's result, or else a panic with its message as it is meant to be read.
#[track_caller]
pub fn must<T>(result: Result<T>) -> T {
    result.unwrap_or_else(|error| panic!("{error}"))
}

/// The program that clang makes of some C, before any pass.
pub fn from_c(source: &str) -> Program {
    let ended = Scratch::with("test.c", source).with_tools("opt test.c --passes=");
    assert_eq!(ended.code, Some(0), "{}", ended.said);
    Program::from_text("test.fir", &ended.printed).unwrap()
}

/// What a program prints in the interpreter. It must verify, and exit with 0.
#[track_caller]
pub fn interpret(program: &Program, options: Options) -> String {
    verify_program(program).unwrap();
    let library = Library::default();
    let mut interpreter = Interpreter::new(program, &library, options).unwrap();
    assert_eq!(interpreter.run_main(&[b"test"]), Ok(0));
    String::from_utf8(interpreter.output().to_vec()).unwrap()
}

/// The option that runs every lowering, in order.
pub fn all_lowerings() -> String {
    let passes = [firth::transform::program_lowerings(), firth::transform::lowerings(Default::default())];
    format!("--passes={}", passes.iter().flatten().map(Pass::name).collect::<Vec<_>>().join(","))
}

/// A folder that the command runs in.
pub struct Scratch(TempDir);

/// How a run ended.
#[derive(Debug)]
pub struct Ended {
    pub code: Option<i32>,
    pub printed: String,
    pub said: String,
}

impl From<std::process::Output> for Ended {
    fn from(output: std::process::Output) -> Self {
        let [printed, said] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code(), printed, said }
    }
}

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn with(name: &str, content: impl AsRef<[u8]>) -> Self {
        let scratch = Self::new();
        fs::write(scratch.path(name), content).unwrap();
        scratch
    }

    /// A folder with these files, whose names may have folders in them.
    pub fn with_files(files: &[(&str, &str)]) -> Self {
        let scratch = Self::new();
        for (name, text) in files {
            fs::create_dir_all(scratch.path(name).parent().unwrap()).unwrap();
            fs::write(scratch.path(name), text).unwrap();
        }
        scratch
    }

    /// Makes a program of a line of shell.
    pub fn script(&self, name: &str, line: &str) -> PathBuf {
        fs::write(self.path(name), format!("#!/bin/sh\n{line}\n")).unwrap();
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
        self.path(name)
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// `firth` with the words of `arguments`, and with the installed tools to call.
    pub fn command(&self, arguments: &str) -> Command {
        let mut firth = Command::new(env!("CARGO_BIN_EXE_firth"));
        firth.args(arguments.split_whitespace()).current_dir(&self.0).env_remove("FIRTH_CLANG");
        firth
    }

    /// Runs that [command](Self::command).
    pub fn with_tools(&self, arguments: &str) -> Ended {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs `firth` with the words of `arguments`.
    pub fn run_with_input(&self, arguments: &str, input: &str) -> Ended {
        let mut command = firth();
        command.args(arguments.split_whitespace()).current_dir(&self.0);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        child.wait_with_output().unwrap().into()
    }

    #[track_caller]
    pub fn succeeds(&self, arguments: &str) -> Ended {
        let ended = self.run_with_input(arguments, "");
        assert_eq!(ended.code, Some(0), "{}", ended.said);
        ended
    }

    #[track_caller]
    pub fn fails(&self, arguments: &str, code: i32, message: &str) {
        let ended = self.run_with_input(arguments, "");
        assert!(
            ended.code == Some(code) && ended.said.contains(message) && ended.printed.is_empty(),
            "{ended:?}"
        );
    }

    /// Compiles a file into this folder, under its own name with another extension.
    pub fn compile(&self, ir: &Path, options: &[&str], extension: &str) -> Result<PathBuf> {
        let output = self.path(ir.file_name().unwrap()).with_extension(extension);
        firth_corpus::output(firth().arg("compile").arg(ir).args(options).arg("-o").arg(&output))
            .map(|_| output)
    }

    /// Optimises a file and exports it into this folder. Clang verifies that and compiles it, at the same level.
    pub fn compile_by_llvm(&self, toolchain: Toolchain, ir: &Path, level: &str) -> Result<PathBuf> {
        let [exported, object] = ["exported.ll", "exported.o"].map(|name| self.path(name));
        firth_corpus::output(firth().arg("opt").arg(ir).args([level, "-o"]).arg(&exported))?;
        let mut clang = toolchain.ir_compiler();
        clang.args([level, "-fverify-intermediate-code"]).arg(&exported).arg("-o").arg(&object);
        firth_corpus::output(&mut clang).map(|_| object)
    }

    /// What these objects print once they are linked.
    pub fn link_and_run(&self, objects: &[PathBuf]) -> Result<String> {
        Toolchain::ARM32.link(objects, &self.path("executable"))?;
        Toolchain::ARM32.run(&self.path("executable"))
    }
}
