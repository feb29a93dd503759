//! Counting the instructions that a program executes, with the QEMU plugin in `counter.c`.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Cache, Error, PATIENCE, Result, Toolchain, finish, output};

/// QEMU 9 no longer loads plugins of version 1, and earlier ones know no other.
fn plugin_version() -> Result<u32> {
    let banner = output(Toolchain::ARM32.emulator().arg("--version"))?;
    let major =
        banner.split_once("version ").and_then(|(_, rest)| rest.split('.').next()?.parse::<u32>().ok());
    let major = major.ok_or(Error::Unexpected(format!("QEMU names no version: {banner}")))?;
    Ok(if major < 9 { 1 } else { 2 })
}

fn plugin(cache: &Cache) -> Result<PathBuf> {
    let source = cache.text("counter.c", include_str!("counter.c"))?;
    let version = format!("-DPLUGIN_VERSION={}", plugin_version()?);
    cache.compiled(Command::new("cc").args(["-O2", "-shared", "-fPIC", &version]), &source, "so")
}

/// What a program did under QEMU.
#[derive(Clone, Debug)]
pub struct Counted {
    /// What it wrote to standard output.
    pub printed: Vec<u8>,
    /// What it wrote to standard error.
    pub said: String,
    /// What it exited with.
    pub status: i32,
    /// How many instructions it and its libraries executed.
    pub instructions: u64,
}

/// Runs an ARM32 executable under QEMU with these arguments, of which the first is its name, and no input or environment.
/// It is an error if it crashes or does not end.
pub fn run_counted(executable: &Path, arguments: &[String], cache: &Cache) -> Result<Counted> {
    let mut qemu = Toolchain::ARM32.emulator();
    // The C library reads the whole environment, which would make the count differ from one shell to the next.
    qemu.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).args(["-U", "PATH"]);
    let (name, arguments) =
        arguments.split_first().map_or(("program", arguments), |(name, rest)| (name, rest));
    qemu.args(["-0", name, "-plugin"]).arg(plugin(cache)?).arg(executable).args(arguments);
    let ended = finish(&mut qemu, PATIENCE)?;
    let message = String::from_utf8_lossy(&ended.said);
    let (said, count) = message.rsplit_once("executed: ").unwrap_or((&message, ""));
    match (ended.status.code(), count.trim().parse()) {
        (Some(status), Ok(instructions)) => {
            Ok(Counted { printed: ended.printed, said: said.into(), status, instructions })
        }
        _ => Err(Error::Failed("the program under QEMU".into(), ended.status, said.into())),
    }
}
