//! Between a value's parts and registers that hold its bytes as memory would.
//!
//! Within a function each lane or element has a register of its own. The calling convention wants a vector packed, and
//! inline assembly wants any value so. A `<4 x i16>` in four core registers becomes one D register:
//!
//! ```text
//! bfi  r0, r1, #16, #16
//! bfi  r2, r3, #16, #16
//! vmov d0, r0, r2
//! ```

use firth_irgraph::{Mode, Sign, Types};

use super::Regs;
use super::Selector;
use super::constants::Constant;
use super::floats::precision;
use crate::arm32::abi::Part;
use crate::arm32::inst::{Kind, Operand2, Precision, Reg, ShiftOp, mov, shifted};
use crate::machine::Class;
use crate::select::shapes::placed_scalars;

/// The bits that one part takes.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub(super) part: Part,
    pub(super) first_bit: usize,
    pub(super) bits: usize,
}

impl Field {
    /// The position of the word that it begins in.
    pub(super) fn word(self) -> usize {
        self.first_bit / 32
    }

    /// Where it begins in that word.
    pub(super) fn lsb(self) -> u8 {
        (self.first_bit % 32) as u8
    }

    pub(super) fn straddles_words(self) -> bool {
        usize::from(self.lsb()) + self.bits.min(32) > 32
    }

    pub(super) fn is_whole_word(self) -> bool {
        self.lsb() == 0 && self.bits == 32
    }

    /// The two halves of a double, or else the field itself.
    pub(super) fn words(self) -> impl Iterator<Item = Self> {
        let bits = self.bits.min(32);
        (0..self.bits).step_by(32).map(move |low| Self {
            part: Part::Word,
            first_bit: self.first_bit + low,
            bits,
        })
    }
}

/// Where each part of a value lies.
pub(super) struct Packing {
    fields: Vec<Field>,
}

impl Packing {
    /// There is none for a value that is empty, or that has a part which would straddle two words.
    pub(super) fn new(types: &Types, mode: Mode) -> Option<Self> {
        let fields = Self::fields(types, mode)?;
        let is_possible = !fields.is_empty() && !fields.iter().any(|field| field.straddles_words());
        is_possible.then_some(Self { fields })
    }

    /// Where each part of any value lies.
    pub(super) fn fields(types: &Types, mode: Mode) -> Option<Vec<Field>> {
        let mut fields = Vec::new();
        for (scalar, first_bit) in placed_scalars(types, mode, 32)? {
            let bits = scalar.bits().map_or(32, usize::from);
            if scalar.is_float() {
                fields.push(Field { part: Part::Float(precision(scalar)), first_bit, bits });
                continue;
            }
            for low in (0..bits).step_by(32) {
                fields.push(Field {
                    part: Part::Word,
                    first_bit: first_bit + low,
                    bits: (bits - low).min(32),
                });
            }
        }
        Some(fields)
    }

    /// The packing of a vector that the calling convention packs.
    pub(super) fn of_vector(types: &Types, mode: Mode) -> Self {
        Self::new(types, mode).expect("a lane whose width is a power of two straddles nothing")
    }

    pub(super) fn bytes(&self) -> usize {
        self.fields.iter().map(|field| (field.first_bit + field.bits).div_ceil(8)).max().unwrap_or(0)
    }

    pub(super) fn words(&self) -> usize {
        self.bytes().div_ceil(4)
    }

    /// The class that holds its first part.
    pub(super) fn class(&self) -> Class {
        self.fields[0].part.class()
    }

    /// Whether its parts are already the registers of this class. An `i1` result is not, as it must be 0 or 1.
    pub(super) fn is_native(&self, class: Class) -> bool {
        let register_bits = if class == Class::Float { 64 } else { 32 };
        self.fields.iter().enumerate().all(|(index, field)| {
            field.part.class() == class && field.first_bit == index * register_bits && field.bits > 1
        })
    }

    /// The instructions that fill the parts from these words.
    pub(super) fn unpack(&self, words: &[Reg], parts: &[Reg]) -> impl Iterator<Item = Kind> {
        self.fields.iter().zip(parts).map(|(field, &rd)| {
            let rm = words[field.word()];
            match field.part {
                Part::Float(Precision::Single) => Kind::CoreToSingle { rd, rm },
                Part::Float(Precision::Double) => {
                    Kind::CoreToDouble { rd, low: rm, high: words[field.word() + 1] }
                }
                Part::Word if field.bits == 32 => mov(rd, Operand2::Reg(rm)),
                Part::Word => Kind::BitExtract {
                    sign: Sign::Unsigned,
                    rd,
                    rn: rm,
                    lsb: field.lsb(),
                    width: field.bits as u8,
                },
            }
        })
    }
}

impl Selector<'_> {
    /// Packs a value's parts into registers of a class.
    pub(super) fn pack(&mut self, parts: &[Reg], packing: &Packing, class: Class) -> Regs {
        if packing.is_native(class) {
            return parts.into();
        }
        let words = self.pack_into_words(parts, packing);
        if class == Class::Integer {
            return words;
        }
        let mut doubles = Regs::new();
        for pair in words.chunks(2) {
            doubles.push(self.emit_to_new(class, |rd| match *pair {
                [low, high] => Kind::CoreToDouble { rd, low, high },
                _ => Kind::CoreToSingle { rd, rm: pair[0] },
            }));
        }
        doubles
    }

    fn pack_into_words(&mut self, parts: &[Reg], packing: &Packing) -> Regs {
        let mut words: Vec<Option<Reg>> = vec![None; packing.words()];
        for (field, &rm) in packing.fields.iter().zip(parts) {
            let lsb = field.lsb();
            let word = match (field.part, words[field.word()]) {
                (Part::Float(Precision::Single), _) => self.emit_word(|rd| Kind::SingleToCore { rd, rm }),
                (Part::Float(Precision::Double), _) => {
                    let high = self.new_reg(Class::Integer);
                    words[field.word() + 1] = Some(high);
                    self.emit_word(|low| Kind::DoubleToCore { low, high, rm })
                }
                (Part::Word, None) if lsb == 0 => rm,
                (Part::Word, None) => self.emit_word(|rd| mov(rd, shifted(rm, ShiftOp::Lsl, lsb.into()))),
                (Part::Word, Some(so_far)) => {
                    let rd = self.new_reg(Class::Integer);
                    self.emit_update(
                        Kind::BitInsert { rd, rn: Some(rm), lsb, width: field.bits as u8 },
                        &[so_far],
                    );
                    rd
                }
            };
            words[field.word()] = Some(word);
        }
        let padding = self.constant(Constant::Undefined(Class::Integer));
        words.into_iter().map(|word| word.unwrap_or(padding)).collect()
    }

    /// Core registers for the words in registers of a class. It adds the instructions that fill them to `moves`.
    pub(super) fn split_into_words(&mut self, regs: &[Reg], class: Class, moves: &mut Vec<Kind>) -> Regs {
        if class == Class::Integer {
            return regs.into();
        }
        let mut words = Regs::new();
        for &rm in regs {
            let high = self.new_reg(Class::Integer);
            let low = self.new_reg(Class::Integer);
            moves.push(Kind::DoubleToCore { low, high, rm });
            words.extend([low, high]);
        }
        words
    }
}
