//! The letters and register names of constraints on ARM.

use crate::arm32::inst::Reg;
use crate::arm32::registers::set_of;
use crate::machine::{Class, RegisterSet};
use crate::select::assembly::{self, Codes, Refusal, braced};

/// r8-r12 and lr.
const HIGH: RegisterSet = RegisterSet(0x5f00);
/// r0, r2 and so on up to lr.
const EVEN: RegisterSet = RegisterSet(0x5555);
/// r1, r3 and so on up to r11.
const ODD: RegisterSet = RegisterSet(0x0aaa);
/// d0-d7.
const LOW_DOUBLES: RegisterSet = RegisterSet(0x00ff_0000);

/// The registers that an operand may start in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Choice {
    Any(Class),
    Among(Class, RegisterSet),
    Named(Reg),
    /// The odd single in this D register.
    HighHalf(Reg),
}

impl Choice {
    pub(super) fn class(self) -> Class {
        match self {
            Self::Any(class) | Self::Among(class, _) => class,
            Self::Named(reg) if reg.is_core() => Class::Integer,
            Self::Named(_) | Self::HighHalf(_) => Class::Float,
        }
    }
}

pub(super) type Constraint<'a> = assembly::Constraint<'a, Choice>;

impl Codes for Choice {
    fn add(constraint: &mut Constraint, code: &str) -> Result<bool, Refusal> {
        match code {
            // In A32 every core register is a low one.
            "r" | "l" | "p" => constraint.choices.push(Choice::Any(Class::Integer)),
            "h" => constraint.choices.push(Choice::Among(Class::Integer, HIGH)),
            "^Te" => constraint.choices.push(Choice::Among(Class::Integer, EVEN)),
            "^To" => constraint.choices.push(Choice::Among(Class::Integer, ODD)),
            "w" | "t" => constraint.choices.push(Choice::Any(Class::Float)),
            "x" => constraint.choices.push(Choice::Among(Class::Float, LOW_DOUBLES)),
            "Q" => constraint.allows_memory = true,
            "j" | "I" | "J" | "K" | "L" | "M" => constraint.constants.extend(code.chars()),
            _ if code.starts_with("^U") => constraint.allows_memory = true,
            _ if let Some(name) = braced(code) => constraint.choices.push(named(&name)?),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn any(class: Class) -> Self {
        Self::Any(class)
    }

    fn clobbered(name: &str) -> Result<RegisterSet, Refusal> {
        clobbered(name)
    }
}

/// A register's name as the letter of its bank and its number there.
fn bank_and_number(name: &str) -> Option<(&str, u32)> {
    // These are r9 to r15.
    let aliases = ["sb", "sl", "fp", "ip", "sp", "lr", "pc"];
    if let Some((_, number)) = aliases.into_iter().zip(9..).find(|&(alias, _)| alias == name) {
        return Some(("r", number));
    }
    let (bank, number) = name.split_at_checked(1)?;
    Some((bank, number.parse().ok()?))
}

fn named(name: &str) -> Result<Choice, Refusal> {
    Ok(match bank_and_number(name) {
        Some(("r", number @ (0..=12 | 14))) => Choice::Named(Reg::core(number)),
        Some(("s", number @ 0..32)) if number % 2 == 1 => Choice::HighHalf(Reg::double(number / 2)),
        Some(("s", number @ 0..32)) => Choice::Named(Reg::double(number / 2)),
        Some(("d", number @ 0..16)) => Choice::Named(Reg::double(number)),
        Some(("q", number @ 0..8)) => Choice::Named(Reg::double(2 * number)),
        _ => return Err(format!("an operand cannot be in {name:?}")),
    })
}

fn clobbered(name: &str) -> Result<RegisterSet, Refusal> {
    Ok(match bank_and_number(name) {
        Some(("r", number @ (0..=12 | 14))) => set_of([Reg::core(number)]),
        Some(("r", 13 | 15)) => return Err(format!("{name} cannot be clobbered")),
        Some(("s", number @ 0..32)) => set_of([Reg::double(number / 2)]),
        Some(("d", number @ 0..16)) => set_of([Reg::double(number)]),
        Some(("q", number @ 0..8)) => set_of([Reg::double(2 * number), Reg::double(2 * number + 1)]),
        // Nothing is kept in NEON's upper registers, and all inline assembly may change memory and the flags.
        Some(("d", 16..32) | ("q", 8..16)) => RegisterSet::default(),
        _ if matches!(name, "memory" | "cc" | "cpsr" | "apsr" | "fpscr") => RegisterSet::default(),
        _ => return Err(format!("the clobber {name:?} is unknown")),
    })
}
