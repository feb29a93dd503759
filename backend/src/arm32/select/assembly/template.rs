//! Filling operands into a template. Registers are named last, once allocation has chosen them.

use std::fmt;

use firth_irgraph::Name;

use crate::arm32::inst::Reg;
use crate::arm32::select::Refusal;
use crate::arm32::select::values::Regs;
use crate::machine::Class;

/// What an operand stands for in the text.
#[derive(Clone, Debug)]
pub(super) enum Filling {
    /// A value of so many words.
    Registers {
        regs: Regs,
        class: Class,
        words: usize,
        is_high_half: bool,
    },
    /// The memory that this register points to.
    Memory(Reg),
    Integer(i64),
    /// An address, as the assembler spells it.
    Symbol(Vec<u8>),
}

/// How a register is spelled.
#[derive(Clone, Copy, Debug)]
enum View {
    Whole,
    /// The lower or upper single in a D register.
    Single(u32),
    /// The Q register that starts with a D register.
    Quad,
}

#[derive(Clone, Debug)]
enum Piece {
    Text(Vec<u8>),
    Register(Reg, View),
}

/// Inline assembly whose registers may still be virtual.
#[derive(Clone, Debug, Default)]
pub(in crate::arm32) struct Template(Vec<Piece>);

impl Template {
    /// `unique` is what `${:uid}` stands for.
    pub(super) fn new(mut rest: &[u8], fillings: &[Filling], unique: u64) -> Result<Self, Refusal> {
        let mut template = Self::default();
        while let Some(dollar) = rest.iter().position(|&byte| byte == b'$') {
            template.text(&rest[..dollar]);
            rest = &rest[dollar + 1..];
            let length = match rest.first() {
                Some(b'{') => rest.iter().position(|&byte| byte == b'}').map_or(1, |end| end + 1),
                Some(b'0'..=b'9') => rest.iter().take_while(|byte| byte.is_ascii_digit()).count(),
                _ => rest.len().min(1),
            };
            let reference = String::from_utf8_lossy(&rest[..length]);
            template
                .refer(reference.trim_matches(['{', '}']), fillings, unique)
                .ok_or_else(|| format!("`${reference}` in the template fits no operand"))?;
            rest = &rest[length..];
        }
        template.text(rest);
        Ok(template)
    }

    fn text(&mut self, text: impl AsRef<[u8]>) {
        self.0.push(Piece::Text(text.as_ref().into()));
    }

    fn register(&mut self, reg: Reg, view: View) {
        self.0.push(Piece::Register(reg, view));
    }

    fn enclosed(&mut self, open: &str, regs: &[Reg], close: &str) {
        for (index, &reg) in regs.iter().enumerate() {
            self.text(if index == 0 { open } else { ", " });
            self.register(reg, View::Whole);
        }
        self.text(close);
    }

    fn refer(&mut self, reference: &str, fillings: &[Filling], unique: u64) -> Option<()> {
        match reference.split_once(':').unwrap_or((reference, "")) {
            ("$", "") => self.text("$"),
            ("", "uid") => self.text(unique.to_string()),
            ("", "comment") => self.text("@"),
            ("", "private") => self.text(".L"),
            (number, modifier) => self.fill(fillings.get(number.parse::<usize>().ok()?)?, modifier)?,
        }
        Some(())
    }

    fn fill(&mut self, filling: &Filling, modifier: &str) -> Option<()> {
        match (filling, modifier) {
            (Filling::Integer(value), "") => self.text(format!("#{value}")),
            (Filling::Integer(value), "c" | "a" | "P") => self.text(value.to_string()),
            (Filling::Integer(value), "n") => self.text(value.wrapping_neg().to_string()),
            (Filling::Integer(value), "B") => self.text((!value).to_string()),
            (Filling::Integer(value), "L") => self.text((value & 0xffff).to_string()),
            (Filling::Symbol(name), "" | "c" | "a" | "P") => self.text(name),
            (&Filling::Memory(base), "" | "A") => self.enclosed("[", &[base], "]"),
            (&Filling::Memory(base), "m") => self.register(base, View::Whole),
            (Filling::Registers { regs, class: Class::Integer, .. }, _) => match modifier {
                "" | "Q" => self.register(regs[0], View::Whole),
                "R" | "H" => self.register(*regs.get(1)?, View::Whole),
                "a" => self.enclosed("[", &regs[..1], "]"),
                "M" => self.enclosed("{", regs, "}"),
                _ => return None,
            },
            (&Filling::Registers { ref regs, words, is_high_half, .. }, _) => match (modifier, words) {
                ("", 1) => self.register(regs[0], View::Single(is_high_half.into())),
                ("y", 1) => self.enclosed("", &regs[..1], if is_high_half { "[1]" } else { "[0]" }),
                ("" | "P", 2) | ("e", 3 | 4) => self.register(regs[0], View::Whole),
                ("f", 3 | 4) => self.register(regs[1], View::Whole),
                ("" | "q", 3 | 4) => self.register(regs[0], View::Quad),
                ("M" | "h", 2..) => self.enclosed("{", regs, "}"),
                _ => return None,
            },
            _ => return None,
        }
        Some(())
    }

    /// The text, given each register's physical one.
    pub(in crate::arm32) fn render(&self, physical: impl Fn(Reg) -> Reg) -> Name {
        let mut text = Vec::new();
        for piece in &self.0 {
            match *piece {
                Piece::Text(ref bytes) => text.extend(bytes),
                Piece::Register(reg, view) => text.extend(spell(physical(reg), view).bytes()),
            }
        }
        text.as_slice().into()
    }
}

fn spell(reg: Reg, view: View) -> String {
    match view {
        View::Single(half) if reg.is_double() => format!("s{}", 2 * reg.number() + half),
        View::Quad if reg.is_double() => format!("q{}", reg.number() / 2),
        _ => reg.to_string(),
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "asm {:?}", self.render(|reg| reg))
    }
}
