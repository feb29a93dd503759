//! Having clang turn C, C++ and bitcode into the text of LLVM IR.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use firth_corpus::Toolchain;
use firth_irgraph::Target;

use super::error::{Error, Result};
use super::language::Language;

/// The ARM architectures that can run what clang makes for ARMv7-A.
const ARM_VERSIONS: [&str; 6] = ["", "v7", "v7a", "v7l", "v8", "v8a"];

// How sources are compiled. A doc comment would replace the command's own in its help.
#[derive(Clone, Debug, clap::Args)]
pub(super) struct SourceOptions {
    /// arm32, x86-64, aarch64, host or a triple [default: arm32 for sources; IR names its own]
    #[arg(long, value_name = "TARGET", value_parser = parse_target)]
    pub target: Option<Target>,
    /// Have clang look for headers in this folder
    #[arg(short = 'I', value_name = "DIR")]
    include_folders: Vec<PathBuf>,
    /// Have clang define this macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    definitions: Vec<String>,
}

/// Reads the value of `--target`. Clang gets Firth's own triple for the target, so a triple that asks for another
/// ABI, C library or an older processor is refused.
pub(super) fn parse_target(text: &str) -> std::result::Result<Target, String> {
    let target = text.parse::<Target>().map_err(|error| error.to_string())?;
    if Target::from_triple(text).is_err() {
        return Ok(target);
    }
    let is_usual = if target == Target::Arm32 {
        let architecture = text.split('-').next().unwrap_or_default();
        let version = architecture.trim_start_matches("arm").trim_start_matches("thumb");
        ARM_VERSIONS.contains(&version) && text.ends_with("linux-gnueabihf")
    } else {
        text.ends_with("linux-gnu") || text.ends_with("linux")
    };
    if is_usual {
        Ok(target)
    } else {
        Err(format!("`{text}` is not a target of Firth, for which {target} is {}", target.triple()))
    }
}

/// The path as an argument that a compiler takes neither for an option nor for a file of options.
pub(super) fn as_operand(path: &Path) -> PathBuf {
    let first = path.as_os_str().as_encoded_bytes().first();
    if matches!(first, Some(b'-' | b'@')) { Path::new(".").join(path) } else { path.into() }
}

impl SourceOptions {
    /// The options as they would be given again.
    pub fn arguments(&self) -> Vec<String> {
        let mut words = Vec::from_iter(self.target.map(|target| format!("--target={target}")));
        words.extend(self.include_folders.iter().map(|folder| format!("-I{}", folder.display())));
        words.extend(self.definitions.iter().map(|definition| format!("-D{definition}")));
        words
    }

    /// Whether none of the options was given.
    pub fn is_empty(&self) -> bool {
        self.target.is_none() && self.include_folders.is_empty() && self.definitions.is_empty()
    }

    fn toolchain(&self) -> Toolchain {
        Toolchain::new(self.target.unwrap_or_default())
    }

    /// The IR of a C or C++ file, with its lines and names. Clang speaks for itself on standard error.
    pub fn compile(&self, file: &Path, language: Language) -> Result<Vec<u8>> {
        let failed = |cause: &dyn std::fmt::Display| Error::in_file(file.display(), cause);
        let mut clang = self.toolchain().front_end();
        clang.args(["-gline-tables-only", "-fno-discard-value-names"]);
        for folder in &self.include_folders {
            clang.arg("-I").arg(folder);
        }
        for definition in &self.definitions {
            clang.arg("-D").arg(definition);
        }
        clang.args(["-o", "-", "-x", language.name]).arg(as_operand(file)).stderr(Stdio::inherit());
        let ended = clang.output().map_err(|error| failed(&firth_corpus::Error::missing(&clang, error)))?;
        if ended.status.success() {
            return Ok(ended.stdout);
        }
        let advice = self.toolchain().missing_headers(language.is_cxx());
        Err(failed(&advice.unwrap_or_else(|| format!("clang failed ({})", ended.status))))
    }

    /// The text of a module in bitcode.
    pub fn disassemble(&self, name: &str, bitcode: &[u8]) -> Result<Vec<u8>> {
        self.toolchain().disassemble(bitcode).map_err(|error| match error {
            firth_corpus::Error::Failed(_, _, message) => Error::in_file(
                name,
                format_args!(
                    "clang cannot read this bitcode, which is damaged or from a newer LLVM\n{}",
                    message.trim_end()
                ),
            ),
            other => Error::in_file(name, format_args!("bitcode is read by way of clang: {other}")),
        })
    }
}
