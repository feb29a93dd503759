//! The machine instruction of an operation: its assembly text and its bits, each with places for registers.

use super::CustomOp;
use crate::{Mode, Target};

/// The letter of the result's register, and then that of each operand's.
const LETTERS: [char; 1 + CustomOp::MAX_OPERANDS] = ['r', 'a', 'b', 'c', 'd'];

/// An encoding is computed in a `u64`.
const MAX_BITS: usize = 64;

/// One instruction that computes a [`CustomOp`] from registers into a register.
///
/// The letter `r` stands for the result's register, and `a` to `d` for those of the operands. The instruction must
/// read its operands before it writes its result, and must change no other register and no condition flag. Firth takes
/// on trust that it computes the operation's meaning.
///
/// ```
/// use firth_irgraph::{CustomInstruction, Target};
///
/// let encoding = "1110 0001 0000 bbbb rrrr 0000 0101 aaaa";
/// let qadd = CustomInstruction::new(Target::Arm32, "qadd {r}, {a}, {b}", encoding);
/// assert_eq!(qadd.text(&["r0", "r1", "r2"]), "qadd r0, r1, r2");
/// assert_eq!(qadd.encode(&[0, 1, 2]), 0xe102_0051);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CustomInstruction {
    /// The machine that has it.
    pub target: Target,
    /// Its assembly text, with `{r}`, `{a}` and so on for the registers. If it is empty, as for an instruction that no
    /// assembler knows, assembly files get the bits.
    pub template: String,
    /// Its bits, the highest first: `0`, `1`, or a register's letter for each bit of that register's number, again the
    /// highest first. A capital letter takes the number's lowest bit, wherever it stands. Blanks and `_` are ignored.
    pub encoding: String,
}

impl CustomInstruction {
    /// The instruction with these parts. [`CustomOpBuilder::finish`](super::CustomOpBuilder::finish) checks them.
    pub fn new(target: Target, template: impl Into<String>, encoding: impl Into<String>) -> Self {
        Self { target, template: template.into(), encoding: encoding.into() }
    }

    fn bits(&self) -> impl DoubleEndedIterator<Item = char> + '_ {
        self.encoding.chars().filter(|&bit| bit != ' ' && bit != '_')
    }

    /// The number of bits in the instruction.
    pub fn width(&self) -> usize {
        self.bits().count()
    }

    /// The number of bits that a register has in the encoding. The result's is register 0, and the operands' follow.
    pub fn field_width(&self, register: usize) -> usize {
        self.bits().filter(|bit| bit.to_ascii_lowercase() == LETTERS[register]).count()
    }

    /// The template with the names of the registers, the result's first.
    pub fn text(&self, registers: &[impl ToString]) -> String {
        let mut text = self.template.clone();
        for (letter, register) in LETTERS.iter().zip(registers) {
            text = text.replace(&format!("{{{letter}}}"), &register.to_string());
        }
        text
    }

    /// The bits with the numbers of the registers, the result's first.
    pub fn encode(&self, registers: &[u32]) -> u64 {
        let places = || (0..MAX_BITS).zip(self.bits().rev());
        let places_of = |mark: char| places().filter(move |&(_, bit)| bit == mark).map(|(place, _)| place);
        let mut word: u64 = places_of('1').map(|place| 1 << place).sum();
        for (&letter, &register) in LETTERS.iter().zip(registers) {
            let lowest_first = places_of(letter.to_ascii_uppercase()).chain(places_of(letter));
            for (bit, place) in lowest_first.enumerate() {
                word |= (u64::from(register) >> bit & 1) << place;
            }
        }
        word
    }

    pub(super) fn check(&self, operation: &CustomOp) -> Result<(), String> {
        let word = self.target.description().word();
        for &mode in operation.operands().iter().chain([&operation.mode()]) {
            if ![word, Mode::F32, Mode::F64].contains(&mode) {
                return Err(format!(
                    "each value must fill a register, as {word}, f32 and f64 do and {mode} does not"
                ));
            }
        }
        let letters = &LETTERS[..=operation.operands().len()];
        self.check_encoding(letters)?;
        self.check_template(letters)
    }

    fn check_encoding(&self, letters: &[char]) -> Result<(), String> {
        let is_known = |bit: &char| matches!(bit, '0' | '1') || letters.contains(&bit.to_ascii_lowercase());
        if let Some(bit) = self.bits().find(|bit| !is_known(bit)) {
            let (bit, letters) = (bit.escape_debug(), String::from_iter(letters));
            return Err(format!(
                "the encoding has `{bit}`, which is not 0, 1 or one of the letters `{letters}`"
            ));
        }
        let width = self.width();
        if width > MAX_BITS || !width.is_multiple_of(8) {
            return Err(format!(
                "the encoding has {width} bits, and must have whole bytes, up to {MAX_BITS} bits"
            ));
        }
        for (register, letter) in letters.iter().enumerate() {
            let capital = letter.to_ascii_uppercase();
            if self.field_width(register) == 0 {
                return Err(format!("the encoding has no place for the register `{letter}`"));
            }
            if self.bits().filter(|&bit| bit == capital).count() > 1 {
                return Err(format!("the encoding has `{capital}` twice, but a number has one lowest bit"));
            }
        }
        Ok(())
    }

    fn check_template(&self, letters: &[char]) -> Result<(), String> {
        if self.template.is_empty() {
            return Ok(());
        }
        // Branches are laid out by the size of the encoding, so the text must not be more than that.
        if self.template.contains(|next: char| next == ';' || next.is_control() && next != '\t') {
            return Err("the template must be one instruction on one line".into());
        }
        if let Some(letter) = letters.iter().find(|letter| !self.template.contains(&format!("{{{letter}}}")))
        {
            return Err(format!("the template has no `{{{letter}}}`"));
        }
        if self.text(letters).contains(['{', '}']) {
            return Err("the template has braces around something that is none of its registers".into());
        }
        Ok(())
    }
}
