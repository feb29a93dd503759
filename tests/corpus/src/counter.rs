//! Counting the instructions that a program executes, with the QEMU plugin in `counter.c`.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::process::outputs;
use crate::{Cache, Error, Result, arm, output};

/// QEMU 9 no longer loads plugins of version 1, and earlier ones know no other.
fn plugin_version() -> Result<u32> {
    let banner = output(Command::new("qemu-arm").arg("--version"))?;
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

/// What an executable prints under QEMU, and how many instructions it and its libraries execute.
pub fn run_counted(executable: &Path, cache: &Cache) -> Result<(String, u64)> {
    let done = outputs(arm::qemu().arg("-plugin").arg(plugin(cache)?).arg(executable))?;
    let message = String::from_utf8_lossy(&done.stderr);
    let count = message.rsplit_once("executed: ").and_then(|(_, count)| count.trim().parse().ok());
    let count = count.ok_or(Error::Unexpected(format!("the plugin gave no count: {message}")))?;
    Ok((String::from_utf8_lossy(&done.stdout).into(), count))
}
