//! Reading LLVM's constraint strings. The alternatives of an operand are pooled: any of them will do.

use super::Refusal;
use crate::arm32::inst::Reg;
use crate::arm32::registers::set_of;
use crate::machine::{Class, RegisterSet};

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

/// What one output or input allows.
#[derive(Debug, Default)]
pub(super) struct Constraint<'a> {
    pub(super) text: &'a str,
    pub(super) is_output: bool,
    /// An output that is written before all inputs are read.
    pub(super) is_early: bool,
    /// Its argument is the operand's address.
    pub(super) is_indirect: bool,
    /// The output whose place this input shares.
    pub(super) tie: Option<usize>,
    pub(super) choices: Vec<Choice>,
    pub(super) allows_memory: bool,
    /// The letters that allow constants.
    pub(super) constants: Vec<char>,
}

/// The operands' constraints, in the order in which the template numbers them, and the clobbered registers.
pub(super) fn parse(text: &str) -> Result<(Vec<Constraint<'_>>, RegisterSet), Refusal> {
    let mut operands = Vec::new();
    let mut clobbers = RegisterSet::default();
    for entry in text.split_terminator(',') {
        match entry.strip_prefix('~').and_then(braced) {
            Some(name) => clobbers |= clobbered(&name)?,
            None => operands.push(operand(entry)?),
        }
    }
    Ok((operands, clobbers))
}

fn operand(text: &str) -> Result<Constraint<'_>, Refusal> {
    let mut constraint = Constraint { text, is_output: text.starts_with('='), ..Constraint::default() };
    let mut rest = text.strip_prefix('=').unwrap_or(text);
    while !rest.is_empty() {
        let (code, after) = split_code(rest).ok_or_else(|| constraint.unknown())?;
        constraint.add(code)?;
        rest = after;
    }
    Ok(constraint)
}

/// Splits off the first code: a letter, `^` and two letters, a number, or a register in braces.
fn split_code(text: &str) -> Option<(&str, &str)> {
    let length = match text.chars().next()? {
        '{' => text.find('}')? + 1,
        '^' => 3,
        '0'..='9' => text.bytes().take_while(u8::is_ascii_digit).count(),
        _ => 1,
    };
    text.split_at_checked(length)
}

impl Constraint<'_> {
    fn add(&mut self, code: &str) -> Result<(), Refusal> {
        match code {
            // The bar between alternatives, and the mark of operands that may be exchanged.
            "|" | "%" => {}
            "&" => self.is_early = true,
            "*" => self.is_indirect = true,
            // In A32 every core register is a low one.
            "r" | "l" | "p" => self.choices.push(Choice::Any(Class::Integer)),
            "h" => self.choices.push(Choice::Among(Class::Integer, HIGH)),
            "^Te" => self.choices.push(Choice::Among(Class::Integer, EVEN)),
            "^To" => self.choices.push(Choice::Among(Class::Integer, ODD)),
            "w" | "t" => self.choices.push(Choice::Any(Class::Float)),
            "x" => self.choices.push(Choice::Among(Class::Float, LOW_DOUBLES)),
            "m" | "o" | "V" | "Q" | "<" | ">" => self.allows_memory = true,
            "i" | "n" | "s" | "j" | "I" | "J" | "K" | "L" | "M" => self.constants.extend(code.chars()),
            "X" => {
                self.choices.extend(Class::ALL.map(Choice::Any));
                self.constants.push('i');
                self.allows_memory = true;
            }
            _ if code.starts_with("^U") => self.allows_memory = true,
            _ if let Some(name) = braced(code) => self.choices.push(named(&name)?),
            _ if let (Ok(output), false) = (code.parse(), self.is_output) => self.tie = Some(output),
            _ => return Err(self.unknown()),
        }
        Ok(())
    }

    fn unknown(&self) -> Refusal {
        format!("the constraint {:?} is unknown", self.text)
    }
}

/// The name between braces, in lower case.
fn braced(code: &str) -> Option<String> {
    Some(code.strip_prefix('{')?.strip_suffix('}')?.to_ascii_lowercase())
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
