//! Reading LLVM's constraint strings. The alternatives of an operand are pooled: any of them will do.

use crate::arm32::inst::Reg;
use crate::arm32::select::Refusal;
use crate::machine::{Class, RegisterSet};

/// r8-r12 and lr.
const HIGH: RegisterSet = RegisterSet(0x5f00);
const EVEN: RegisterSet = RegisterSet(0x5555);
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
    let (mut operands, mut clobbers) = (Vec::new(), RegisterSet::default());
    for entry in text.split_terminator(',') {
        match entry.strip_prefix("~{").and_then(|rest| rest.strip_suffix('}')) {
            Some(name) => clobbers |= clobbered(&name.to_ascii_lowercase())?,
            None => operands.push(operand(entry)?),
        }
    }
    Ok((operands, clobbers))
}

fn operand(text: &str) -> Result<Constraint<'_>, Refusal> {
    let unknown = || format!("the constraint {text:?} is unknown");
    let mut constraint = Constraint { text, is_output: text.starts_with('='), ..Constraint::default() };
    let mut rest = text.strip_prefix('=').unwrap_or(text);
    while let Some(letter) = rest.chars().next() {
        let length = match letter {
            '{' => rest.find('}').ok_or_else(unknown)? + 1,
            '^' => 3,
            '0'..='9' => rest.bytes().take_while(u8::is_ascii_digit).count(),
            _ => 1,
        };
        let code;
        (code, rest) = rest.split_at_checked(length).ok_or_else(unknown)?;
        match letter {
            '|' | '%' => {}
            '&' => constraint.is_early = true,
            '*' => constraint.is_indirect = true,
            '0'..='9' if !constraint.is_output => constraint.tie = Some(code.parse().map_err(|_| unknown())?),
            '{' => constraint.choices.push(named(&code[1..length - 1].to_ascii_lowercase())?),
            // In A32 every core register is a low one.
            'r' | 'l' | 'p' => constraint.choices.push(Choice::Any(Class::Integer)),
            'h' => constraint.choices.push(Choice::Among(Class::Integer, HIGH)),
            '^' if code == "^Te" => constraint.choices.push(Choice::Among(Class::Integer, EVEN)),
            '^' if code == "^To" => constraint.choices.push(Choice::Among(Class::Integer, ODD)),
            'w' | 't' => constraint.choices.push(Choice::Any(Class::Float)),
            'x' => constraint.choices.push(Choice::Among(Class::Float, LOW_DOUBLES)),
            '^' if code.starts_with("^U") => constraint.allows_memory = true,
            'm' | 'o' | 'V' | 'Q' | '<' | '>' => constraint.allows_memory = true,
            'i' | 'n' | 's' | 'j' | 'I'..='M' => constraint.constants.push(letter),
            'X' => {
                constraint.choices.extend(Class::ALL.map(Choice::Any));
                constraint.constants.push('i');
                constraint.allows_memory = true;
            }
            _ => return Err(unknown()),
        }
    }
    Ok(constraint)
}

/// A register's name as the letter of its bank and its number there.
fn bank_and_number(name: &str) -> Option<(&str, u32)> {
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
    let doubles = |first: u32, count: u32| (first..first + count).map(|d| Reg::double(d).into()).collect();
    Ok(match bank_and_number(name) {
        Some(("r", number @ (0..=12 | 14))) => [Reg::core(number).into()].into_iter().collect(),
        Some(("r", 13 | 15)) => return Err(format!("{name} cannot be clobbered")),
        Some(("s", number @ 0..32)) => doubles(number / 2, 1),
        Some(("d", number @ 0..16)) => doubles(number, 1),
        Some(("q", number @ 0..8)) => doubles(2 * number, 2),
        // Nothing is kept in NEON's upper registers, and all inline assembly may change memory and the flags.
        Some(("d", 16..32) | ("q", 8..16)) => RegisterSet::default(),
        _ if matches!(name, "memory" | "cc" | "cpsr" | "apsr" | "fpscr") => RegisterSet::default(),
        _ => return Err(format!("the clobber {name:?} is unknown")),
    })
}
