//! The machines that a program can be for.
//!
//! A [`Program`](crate::Program) names its [`Target`], and a plain [`TargetDescription`] follows from that name.
//! Passes ask the description, so only the file of a target holds one of its limits.

mod aarch64;
mod addressing;
mod arm32;
mod description;
mod immediates;
mod registers;
mod x86_64;

use std::fmt;
use std::str::FromStr;

pub use self::addressing::*;
pub use self::description::*;
pub use self::immediates::*;
pub use self::registers::*;
use crate::DataLayout;

/// A processor with its Linux ABI.
///
/// ```
/// use firth_irgraph::{Program, Target};
///
/// let target: Target = "x86_64-pc-linux-gnu".parse()?;
/// assert_eq!(target.to_string(), "x86-64");
/// assert_eq!(Program::new(target).data_layout().pointer_bits, 64);
/// # Ok::<(), firth_irgraph::UnknownTarget>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// 32-bit ARM with the EABI.
    #[default]
    Arm32,
    /// x86-64 with the System V ABI.
    X86_64,
    /// 64-bit ARM with AAPCS64.
    AArch64,
}

/// A name or triple that stands for none of Firth's targets.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "`{name}` is not a target of Firth, which has arm32, x86-64 and aarch64, each little-endian and on Linux"
)]
#[non_exhaustive]
pub struct UnknownTarget {
    /// What was asked for.
    pub name: String,
}

impl Target {
    /// Every target. Later releases may add more.
    pub const ALL: &[Self] = &[Self::Arm32, Self::X86_64, Self::AArch64];

    /// What passes need to know of the target.
    #[inline]
    pub fn description(self) -> &'static TargetDescription {
        match self {
            Self::Arm32 => &arm32::DESCRIPTION,
            Self::X86_64 => &x86_64::DESCRIPTION,
            Self::AArch64 => &aarch64::DESCRIPTION,
        }
    }

    /// The name that `--target` takes.
    pub fn name(self) -> &'static str {
        self.description().name
    }

    /// The triple by which clang knows the target.
    pub fn triple(self) -> &'static str {
        self.description().triple
    }

    /// How the target lays out data.
    pub fn data_layout(self) -> DataLayout {
        self.description().data_layout
    }

    /// The machine that Firth is running on, if that is one of its targets.
    pub fn host() -> Option<Self> {
        match (std::env::consts::ARCH, std::env::consts::OS) {
            ("arm", "linux") => Some(Self::Arm32),
            ("x86_64", "linux") => Some(Self::X86_64),
            ("aarch64", "linux") => Some(Self::AArch64),
            _ => None,
        }
    }

    /// The target of a triple such as `armv7-unknown-linux-gnueabihf`.
    pub fn from_triple(triple: &str) -> Result<Self, UnknownTarget> {
        let mut parts = triple.split('-');
        let architecture = parts.next().unwrap_or_default();
        let system: Vec<&str> = parts.collect();
        let is_named = |target: &Self| (target.description().accepts_triple)(architecture, &system);
        Self::ALL.iter().copied().find(is_named).ok_or_else(|| UnknownTarget { name: triple.into() })
    }
}

/// Whether the parts of a triple after its architecture name Linux, with addresses of the usual width.
fn is_plain_linux(system: &[&str]) -> bool {
    matches!(system, [.., "linux"] | [.., "linux", "gnu" | "musl"])
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Reads a target's [name](Target::name), `host`, or a triple.
impl FromStr for Target {
    type Err = UnknownTarget;

    fn from_str(text: &str) -> Result<Self, UnknownTarget> {
        if text == "host" {
            let name = format!("{}-{}", std::env::consts::ARCH, std::env::consts::OS);
            return Self::host().ok_or(UnknownTarget { name });
        }
        let is_named =
            |target: &Self| target.name() == text || target.description().other_names.contains(&text);
        match Self::ALL.iter().copied().find(is_named) {
            Some(target) => Ok(target),
            None => Self::from_triple(text),
        }
    }
}
