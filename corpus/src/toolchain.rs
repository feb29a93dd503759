//! The one way to find the tools for a target, and to compile, link and launch with them.

use std::env;
use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;

use firth_irgraph::Target;

use crate::{PATIENCE, Result, finish, output, output_for};

/// The variable in which a user names the clang to run.
pub(crate) const CLANG_VARIABLE: &str = "FIRTH_CLANG";
/// The clang that Firth's figures are measured with.
pub(crate) const USUAL_CLANG: &str = "clang-19";
/// The versions of clang whose IR Firth reads.
const READ_VERSIONS: RangeInclusive<u32> = 14..=22;

/// This version of LLVM reads the type `ptr` only if it is told to. Its code generator then copes, but its loop
/// passes crash.
const LAST_WITH_TYPED_POINTERS: u32 = 14;

/// How the outside world names a target's tools.
#[derive(Debug)]
pub(crate) struct Platform {
    target: Target,
    /// The prefix of the GNU tools, and the folder of their libraries under `/usr`.
    pub machine: &'static str,
    /// Debian's name for the architecture.
    debian: &'static str,
    emulator: &'static str,
    /// What narrows clang's idea of the triple to the processor that Firth describes.
    clang_flags: &'static [&'static str],
    /// The same for gcc.
    gcc_flags: &'static [&'static str],
}

pub(crate) const PLATFORMS: &[Platform] = &[
    Platform {
        target: Target::Arm32,
        machine: "arm-linux-gnueabihf",
        debian: "armhf",
        emulator: "qemu-arm",
        clang_flags: &["-marm", "-mfpu=vfpv3-d16"],
        gcc_flags: &["-marm"],
    },
    Platform {
        target: Target::X86_64,
        machine: "x86_64-linux-gnu",
        debian: "amd64",
        emulator: "qemu-x86_64",
        clang_flags: &[],
        gcc_flags: &[],
    },
    Platform {
        target: Target::AArch64,
        machine: "aarch64-linux-gnu",
        debian: "arm64",
        emulator: "qemu-aarch64",
        clang_flags: &[],
        gcc_flags: &[],
    },
];

/// The tools for one target.
///
/// For the machine that Firth runs on, clang alone does all the work. For any other, the cross gcc assembles and
/// links, and QEMU runs the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Toolchain {
    target: Target,
}

impl Toolchain {
    /// The tools for the default target.
    pub const ARM32: Self = Self::new(Target::Arm32);

    /// The tools for this target. None is looked for until it is needed.
    pub const fn new(target: Target) -> Self {
        Self { target }
    }

    /// What the tools are for.
    pub fn target(self) -> Target {
        self.target
    }

    /// Whether this machine runs the target's programs without an emulator.
    pub fn is_native(self) -> bool {
        Target::host() == Some(self.target)
    }

    /// The target as the GNU tools name it, such as `arm-linux-gnueabihf`.
    pub fn machine(self) -> &'static str {
        self.platform().machine
    }

    fn platform(self) -> &'static Platform {
        PLATFORMS.iter().find(|platform| platform.target == self.target).expect("every target has a row")
    }

    /// Clang, set up for the target. It is the one in `FIRTH_CLANG`, or else `clang-19`, or else `clang`, or else
    /// the newest of `clang-22` to `clang-14`.
    pub fn clang(self) -> Command {
        let mut clang = Command::new(find_clang([USUAL_CLANG.into(), "clang".into()], numbered_clangs()));
        // The host's own triple may name another vendor or C library than Firth's does.
        if !self.is_native() {
            clang.arg(format!("--target={}", self.target.triple()));
        }
        clang.args(self.platform().clang_flags);
        clang
    }

    /// Clang as a front end only, waiting for a source file. It writes LLVM IR that none of LLVM's passes has seen.
    pub fn front_end(self) -> Command {
        let mut clang = self.clang();
        // At -O0 clang would mark every function `optnone`, and leave out alias tags and lifetimes.
        clang.args(["-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm"]);
        clang
    }

    /// Clang, waiting for a level, a file of LLVM IR and `-o`. It runs LLVM's passes, and writes an object.
    pub fn ir_compiler(self) -> Command {
        let mut clang = self.clang();
        clang.args(["-c", "-fPIE", "-Wno-override-module"]);
        clang
    }

    /// The same as [`ir_compiler`](Self::ir_compiler), but as a code generator only.
    pub fn code_generator(self) -> Command {
        let mut clang = self.ir_compiler();
        clang.args(["-Xclang", "-disable-llvm-passes"]);
        if self.clang_version() == Some(LAST_WITH_TYPED_POINTERS) {
            clang.args(["-mllvm", "-opaque-pointers"]);
        }
        clang
    }

    /// The `opt` that belongs to [`clang`](Self::clang). Another might not read its IR, or write what it reads.
    pub fn opt(self) -> Command {
        let Some(version) = self.clang_version() else { return Command::new("opt") };
        let banner = || output(Command::new("opt").arg("--version")).unwrap_or_default();
        let numbered = format!("opt-{version}");
        let is_plain = !is_installed(&numbered) && banner().contains(&format!("version {version}."));
        Command::new(if is_plain { "opt" } else { &numbered })
    }

    /// The major version of [`clang`](Self::clang), if that can be found out.
    fn clang_version(self) -> Option<u32> {
        let mut clang = self.clang();
        let in_name = clang.get_program().to_str()?.strip_prefix("clang-").and_then(|it| it.parse().ok());
        in_name.or_else(|| output(clang.arg("-dumpversion")).ok()?.split('.').next()?.parse().ok())
    }

    /// A GNU tool for the target, such as `gcc` or `objdump`.
    pub fn gnu(self, tool: &str) -> Command {
        Command::new(if self.is_native() { tool.into() } else { format!("{}-{tool}", self.machine()) })
    }

    /// gcc, set up for the target.
    pub fn gcc(self) -> Command {
        let mut gcc = self.gnu("gcc");
        gcc.args(self.platform().gcc_flags);
        gcc
    }

    /// The compiler driver that assembles and links, with the C++ library if that is asked for. It takes gcc's
    /// options, and C files too.
    pub fn driver(self, links_cxx: bool) -> Command {
        if !self.is_native() {
            return self.gnu(if links_cxx { "g++" } else { "gcc" });
        }
        let mut clang = self.clang();
        clang.args(links_cxx.then_some("--driver-mode=g++")).arg("-Qunused-arguments");
        clang
    }

    /// Runs GNU as, for which a warning is an error.
    pub fn assemble(self, assembly: &Path, object: &Path) -> Result<()> {
        output(self.gnu("as").arg("--fatal-warnings").arg(assembly).arg("-o").arg(object)).map(drop)
    }

    /// Links objects and C files into a position-independent executable, whose code must need no relocation at
    /// load time. It gets those of the C++, maths, thread and atomics libraries that it needs.
    pub fn link(self, inputs: &[PathBuf], executable: &Path) -> Result<()> {
        // As `g++`, the driver would take a C file for C++.
        let mut linker = self.driver(false);
        linker.args(["-fPIE", "-pie", "-Wl,-z,text,--as-needed", "-pthread"]).args(inputs);
        linker.args(["-lstdc++", "-lm", "-latomic", "-shared-libgcc"]);
        output(linker.arg("-o").arg(executable)).map(drop)
    }

    /// QEMU, waiting for its own options, an executable and that program's arguments.
    pub fn emulator(self) -> Command {
        let mut qemu = Command::new(self.platform().emulator);
        qemu.arg("-L").arg(Path::new("/usr").join(self.machine()));
        qemu
    }

    /// The command that runs an executable, directly or under QEMU. [`finish`] runs it with a time limit.
    pub fn launcher(self, executable: &Path) -> Command {
        if self.is_native() {
            // A bare name would be looked for in `PATH`.
            return Command::new(Path::new(".").join(executable));
        }
        let mut qemu = self.emulator();
        qemu.arg(executable);
        qemu
    }

    /// What an executable prints, if it exits with 0.
    pub fn run(self, executable: &Path) -> Result<String> {
        let mut launcher = self.launcher(executable);
        let ended = finish(&mut launcher, PATIENCE)?;
        ended.check(&launcher)?;
        Ok(String::from_utf8_lossy(&ended.printed).into())
    }

    /// What to install, if clang runs but cannot find the target's C or C++ headers. It is for explaining a
    /// compilation that has failed.
    pub fn missing_headers(self, is_cxx: bool) -> Option<String> {
        let accepts = |text: &str| {
            let mut clang = self.clang();
            clang.args(["-E", "-x", if is_cxx { "c++" } else { "c" }, "-"]);
            output_for(&mut clang, text.as_bytes()).is_ok()
        };
        let probe = if is_cxx { "#include <cstdio>\n" } else { "#include <stdio.h>\n" };
        if accepts(probe) || !accepts("") {
            return None;
        }
        let package = match (self.is_native(), is_cxx) {
            (true, false) => "libc6-dev".into(),
            (true, true) => "g++".into(),
            (false, false) => format!("libc6-dev-{}-cross", self.platform().debian),
            (false, true) => gnu_package("g++", self.machine()),
        };
        let language = if is_cxx { "C++" } else { "C" };
        let other_way = if self.is_native() { "" } else { OTHER_WAY };
        let target = self.target;
        Some(format!(
            "the {language} headers for {target} are missing: install Debian's package {package}{other_way}"
        ))
    }
}

const OTHER_WAY: &str = ", or work for this machine with `--target host`";

fn numbered_clangs() -> impl Iterator<Item = String> {
    READ_VERSIONS.rev().map(|version| format!("clang-{version}"))
}

/// The clang that the user has named, or else the first of these that is installed.
fn find_clang(
    preferred: impl IntoIterator<Item = String>,
    others: impl IntoIterator<Item = String>,
) -> OsString {
    if let Some(chosen) = env::var_os(CLANG_VARIABLE).filter(|name| !name.is_empty()) {
        return chosen;
    }
    let found = preferred.into_iter().chain(others).find(|name| is_installed(name));
    found.unwrap_or(USUAL_CLANG.into()).into()
}

/// The clang that can read the most bitcode, with no target set.
pub(crate) fn newest_clang() -> Command {
    Command::new(find_clang(numbered_clangs(), ["clang".into()]))
}

pub(crate) fn is_installed(program: &str) -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).any(|folder| folder.join(program).is_file())
}

fn gnu_package(tool: &str, machine: &str) -> String {
    let family = if matches!(tool, "gcc" | "g++") { tool } else { "binutils" };
    // The name of a Debian package has no underscore.
    format!("{family}-{}", machine.replace('_', "-"))
}

/// How to get a program that is not installed, if it is one of the usual tools.
pub(crate) fn installation_advice(program: &str) -> Option<String> {
    let cross_package = |platform: &Platform| {
        let tool = program.strip_prefix(platform.machine)?.strip_prefix('-')?;
        Some(gnu_package(tool, platform.machine))
    };
    let package = match program {
        _ if program.contains("clang") => format!("{USUAL_CLANG}, or name a clang in {CLANG_VARIABLE}"),
        _ if program.starts_with("qemu-") => format!("qemu-user{OTHER_WAY}"),
        _ if let Some(package) = PLATFORMS.iter().find_map(cross_package) => package + OTHER_WAY,
        "opt" => "llvm".into(),
        "cc" | "gcc" => "gcc".into(),
        "as" | "objdump" => "binutils".into(),
        _ if program.starts_with("opt-") || program.starts_with("llvm-") => {
            format!("llvm-{}", program.rsplit('-').next()?)
        }
        _ => return None,
    };
    Some(format!("install Debian's package {package}"))
}
