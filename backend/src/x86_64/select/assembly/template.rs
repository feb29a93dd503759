//! The text of inline assembly, with its operands filled in.

use crate::select::assembly::{Refusal, Token, scan_template};
use crate::x86_64::inst::{Reg, Size, register_name};

/// What an operand stands for in the text.
#[derive(Clone, Debug)]
pub(super) enum Filling {
    /// A register, with the size of its value.
    Register(Reg, Size),
    /// The memory that this register points to.
    Memory(Reg),
    Integer(i64),
    /// An address, as the assembler spells it.
    Symbol(Vec<u8>),
    /// An operand that the text cannot name.
    Nothing,
}

/// Fills in a template in LLVM's notation. `unique` is what `${:uid}` stands for.
pub(super) fn fill(
    template: &[u8],
    fillings: &[Filling],
    is_intel: bool,
    unique: u64,
) -> Result<Vec<u8>, Refusal> {
    let mut text = Vec::new();
    // Between `$(` and `$)`, there is an alternative for AT&T's syntax and then one for Intel's.
    let mut alternative = None;
    scan_template(template, unique, "#", |token| {
        let is_shown = alternative.is_none_or(|position| position == u32::from(is_intel));
        match token {
            Token::Sign("(") => alternative = Some(0),
            Token::Sign("|") => alternative = Some(alternative? + 1),
            Token::Sign(")") => alternative = None,
            Token::Sign(_) => return None,
            _ if !is_shown => {}
            Token::Text(piece) => text.extend_from_slice(piece),
            Token::Operand(position, modifier) => {
                text.extend(spell(fillings.get(position)?, modifier, is_intel)?)
            }
        }
        Some(())
    })?;
    if is_intel {
        return Ok([b".intel_syntax noprefix\n\t", &text[..], b"\n\t.att_syntax"].concat());
    }
    Ok(text)
}

/// An operand with one of gcc's modifiers, unless that does not suit it.
fn spell(filling: &Filling, modifier: &str, is_intel: bool) -> Option<Vec<u8>> {
    let (percent, dollar) = if is_intel { ("", "") } else { ("%", "$") };
    let is_size = matches!(modifier, "" | "b" | "w" | "k" | "q");
    let memory = |base: Reg, offset: u32| {
        if is_intel { format!("[{base}+{offset}]") } else { format!("{offset}(%{base})") }
    };
    let text = match (filling, modifier) {
        (Filling::Integer(value), _) if is_size => format!("{dollar}{value}"),
        (Filling::Integer(value), "c" | "P" | "p" | "a") => value.to_string(),
        (Filling::Integer(value), "n") => value.wrapping_neg().to_string(),
        (Filling::Symbol(name), "") => {
            return Some([if is_intel { b"offset ".as_slice() } else { b"$" }, name].concat());
        }
        (Filling::Symbol(name), "c" | "P" | "p") => return Some(name.clone()),
        (Filling::Symbol(name), "a") if !is_intel => return Some([name, &b"(%rip)"[..]].concat()),
        (&Filling::Memory(base), "H") => memory(base, 8),
        (&Filling::Memory(base), _) if is_size || modifier == "P" => memory(base, 0),
        (&Filling::Register(reg, _), "" | "x") if reg.is_xmm() => format!("{percent}{reg}"),
        (&Filling::Register(reg, _), _) if reg.is_xmm() => return None,
        (&Filling::Register(reg, _), "a") => memory(reg, 0),
        (&Filling::Register(reg, _), "A") => format!("*{percent}{reg}"),
        (&Filling::Register(reg, _), "h") => {
            format!("{percent}{}", ["ah", "ch", "dh", "bh"].get(usize::from(reg.number()))?)
        }
        (&Filling::Register(reg, size), "V") => register_name(reg, size).to_string(),
        (&Filling::Register(reg, own), _) => {
            let size = match modifier {
                "" | "P" => own,
                "b" => Size::Byte,
                "w" => Size::Word,
                "k" => Size::Long,
                "q" => Size::Quad,
                _ => return None,
            };
            format!("{percent}{}", register_name(reg, size))
        }
        _ => return None,
    };
    Some(text.into_bytes())
}
