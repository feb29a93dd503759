//! The text of inline assembly, with its operands filled in.
//!
//! Selection reads the template and resolves each `$0` or `${0:Q}` to text or to a virtual register. `finish` renders
//! it, once allocation has chosen the registers.

use std::fmt;

use firth_irgraph::Name;
use smallvec::SmallVec;

use super::inst::{Half, Reg};
use crate::machine::Class;
use crate::select::assembly::{Token, scan_template};

/// What an operand stands for in the text.
#[derive(Clone, Debug)]
pub(super) enum Filling {
    Registers {
        regs: SmallVec<[Reg; 4]>,
        class: Class,
        /// The size of the value.
        words: usize,
        /// Which half of its D register a single is in.
        half: Half,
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
    /// A single in a D register.
    Single(Half),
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
pub(crate) struct Template {
    pieces: Vec<Piece>,
}

impl Template {
    /// Reads a template in LLVM's notation. `unique` is what `${:uid}` stands for.
    pub(super) fn new(text: &[u8], fillings: &[Filling], unique: u64) -> Result<Self, String> {
        let mut template = Self::default();
        scan_template(text, unique, "@", |token| {
            match token {
                Token::Text(text) => template.push_text(text),
                Token::Operand(position, modifier) => {
                    template.push_operand(fillings.get(position)?, modifier)?
                }
                Token::Sign(_) => return None,
            }
            Some(())
        })?;
        Ok(template)
    }

    fn push_text(&mut self, text: impl AsRef<[u8]>) {
        self.pieces.push(Piece::Text(text.as_ref().into()));
    }

    fn push_register(&mut self, reg: Reg, view: View) {
        self.pieces.push(Piece::Register(reg, view));
    }

    /// Registers between brackets, with commas between them.
    fn push_list(&mut self, open: &str, regs: &[Reg], close: &str) {
        for (index, &reg) in regs.iter().enumerate() {
            self.push_text(if index == 0 { open } else { ", " });
            self.push_register(reg, View::Whole);
        }
        self.push_text(close);
    }

    /// The modifiers are those of gcc for ARM.
    fn push_operand(&mut self, filling: &Filling, modifier: &str) -> Option<()> {
        match (filling, modifier) {
            (Filling::Integer(value), "") => self.push_text(format!("#{value}")),
            (Filling::Integer(value), "c" | "a" | "P") => self.push_text(value.to_string()),
            (Filling::Integer(value), "n") => self.push_text(value.wrapping_neg().to_string()),
            (Filling::Integer(value), "B") => self.push_text((!value).to_string()),
            (Filling::Integer(value), "L") => self.push_text((value & 0xffff).to_string()),
            (Filling::Symbol(name), "" | "c" | "a" | "P") => self.push_text(name),
            (&Filling::Memory(base), "" | "A") => self.push_list("[", &[base], "]"),
            (&Filling::Memory(base), "m") => self.push_register(base, View::Whole),
            (Filling::Registers { regs, class: Class::Integer, .. }, _) => self.push_core(regs, modifier)?,
            (Filling::Registers { regs, words, half, .. }, _) => {
                self.push_vfp(regs, *words, *half, modifier)?
            }
            _ => return None,
        }
        Some(())
    }

    fn push_core(&mut self, regs: &[Reg], modifier: &str) -> Option<()> {
        match modifier {
            // The low word, and the high one.
            "" | "Q" => self.push_register(regs[0], View::Whole),
            "R" | "H" => self.push_register(*regs.get(1)?, View::Whole),
            // As an address, and as the list of an `ldm`.
            "a" => self.push_list("[", &regs[..1], "]"),
            "M" => self.push_list("{", regs, "}"),
            _ => return None,
        }
        Some(())
    }

    fn push_vfp(&mut self, regs: &[Reg], words: usize, half: Half, modifier: &str) -> Option<()> {
        match (modifier, words) {
            ("", 1) => self.push_register(regs[0], View::Single(half)),
            // A single as a lane of its D register.
            ("y", 1) => self.push_list("", &regs[..1], if half == Half::High { "[1]" } else { "[0]" }),
            // A D register, or one of the two in a Q register.
            ("" | "P", 2) | ("e", 3 | 4) => self.push_register(regs[0], View::Whole),
            ("f", 3 | 4) => self.push_register(regs[1], View::Whole),
            ("" | "q", 3 | 4) => self.push_register(regs[0], View::Quad),
            ("M" | "h", 2..) => self.push_list("{", regs, "}"),
            _ => return None,
        }
        Some(())
    }

    /// The text, given each register's physical one.
    pub(super) fn render(&self, physical: impl Fn(Reg) -> Reg) -> Name {
        let mut text = Vec::new();
        for piece in &self.pieces {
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
        View::Single(half) if reg.is_double() => format!("s{}", 2 * reg.number() + half as u32),
        View::Quad if reg.is_double() => format!("q{}", reg.number() / 2),
        _ => reg.to_string(),
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "asm {:?}", self.render(|reg| reg))
    }
}
