//! The letters and register names of constraints on x86-64. Clang has already turned gcc's `a` into `{ax}`, and so on.

use crate::machine::{Class, RegisterSet};
use crate::select::assembly::{Codes, Constraint, Refusal, braced};
use crate::x86_64::inst::{Condition, Reg, general_register};

/// `rax`, `rcx`, `rdx` and `rbx`, which have a second byte.
const WITH_HIGH_BYTE: RegisterSet = RegisterSet(0x000f);
/// Those that need no REX prefix.
const LEGACY: RegisterSet = RegisterSet(0x00ef);

/// Where an operand may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Choice {
    Any(Class),
    Among(RegisterSet),
    Named(Reg),
    /// `rax` and `rdx`, of which a value of one word takes the first.
    Accumulators,
    /// An output that is whether the flags meet this condition.
    Flag(Condition),
}

impl Choice {
    pub(super) fn class(self) -> Class {
        match self {
            Self::Any(class) => class,
            Self::Named(reg) if reg.is_xmm() => Class::Float,
            _ => Class::Integer,
        }
    }
}

impl Codes for Choice {
    fn add(constraint: &mut Constraint<Self>, code: &str) -> Result<bool, Refusal> {
        let choice = match code {
            "r" | "q" | "l" | "p" => Self::Any(Class::Integer),
            "Q" => Self::Among(WITH_HIGH_BYTE),
            "R" => Self::Among(LEGACY),
            "A" => Self::Accumulators,
            "x" | "v" | "^Yi" | "^Yt" | "^Y2" => Self::Any(Class::Float),
            "^Yz" => Self::Named(Reg::xmm(0)),
            "f" | "t" | "u" => return Err(NO_X87.into()),
            "I" | "J" | "K" | "L" | "M" | "N" | "O" | "e" | "Z" => {
                constraint.constants.extend(code.chars());
                return Ok(true);
            }
            // Constant floats, which also suit a register or memory wherever these stand.
            "E" | "F" | "G" | "C" => return Ok(true),
            _ if let Some(name) = braced(code) => named(&name)?,
            _ => return Ok(false),
        };
        constraint.choices.push(choice);
        Ok(true)
    }

    fn any(class: Class) -> Self {
        Self::Any(class)
    }

    fn clobbered(name: &str) -> Result<RegisterSet, Refusal> {
        match register_named(name) {
            Some(Reg::RSP) => Err(format!("{name} cannot be clobbered")),
            Some(reg) => Ok(reg.as_set()),
            // All inline assembly may change memory and the flags. Nothing is kept on the x87, nor in what AVX-512 adds.
            None if matches!(
                name,
                "memory" | "cc" | "flags" | "eflags" | "dirflag" | "fpsr" | "fpcr" | "mxcsr"
            ) =>
            {
                Ok(RegisterSet::default())
            }
            None if ["st", "mm", "xmm", "ymm", "zmm", "k", "tmm"]
                .iter()
                .any(|bank| name.starts_with(bank)) =>
            {
                Ok(RegisterSet::default())
            }
            None => Err(format!("the clobber {name:?} is unknown")),
        }
    }
}

const NO_X87: &str = "an operand cannot be on the x87's stack";

fn named(name: &str) -> Result<Choice, Refusal> {
    if let Some(condition) = name.strip_prefix("@cc").and_then(Condition::of_suffix) {
        return Ok(Choice::Flag(condition));
    }
    match register_named(name) {
        Some(reg) if reg != Reg::RSP => Ok(Choice::Named(reg)),
        _ if name.starts_with("st") => Err(NO_X87.into()),
        _ => Err(format!("an operand cannot be in {name:?}")),
    }
}

/// The register of which this names all or the lowest part.
fn register_named(name: &str) -> Option<Reg> {
    if let Some(number) = ["xmm", "ymm", "zmm"].iter().find_map(|bank| name.strip_prefix(bank)) {
        return number.parse().ok().filter(|&number| number < 16).map(Reg::xmm);
    }
    general_register(name).map(|(reg, _)| reg)
}

/// Whether one of gcc's letters for constants allows this value.
pub(super) fn fits(letter: char, value: i64) -> bool {
    match letter {
        // The amounts of shifts, and the number of a port.
        'I' => (0..32).contains(&value),
        'J' => (0..64).contains(&value),
        'M' => (0..4).contains(&value),
        'O' => (0..128).contains(&value),
        'N' => (0..256).contains(&value),
        'K' => i8::try_from(value).is_ok(),
        // The masks that an extension can stand for.
        'L' => matches!(value, 0xff | 0xffff | 0xffff_ffff),
        'e' => i32::try_from(value).is_ok(),
        'Z' => u32::try_from(value).is_ok(),
        _ => matches!(letter, 'i' | 'n'),
    }
}
