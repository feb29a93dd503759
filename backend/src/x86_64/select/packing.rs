//! Between a value's parts and registers that hold its bytes as memory would.
//!
//! Within a function each lane or element has a register of its own. The calling convention wants a vector packed, and
//! inline assembly and a result in memory want any value so. In general that goes by way of 64-bit words:
//!
//! ```text
//! <4 x i16> a, b, c, d     =>     word = a | b << 16 | c << 32 | d << 48     =>     movq word, xmm
//! ```
//!
//! Vectors of singles and doubles stay in `xmm` registers, since clang passes a struct of two floats as one.

use firth_irgraph::{Mode, Sign};

use super::constants::Constant;
use super::floats::precision;
use super::{Regs, Selector};
use crate::machine::Class;
use crate::select::shapes::placed_scalars;
use crate::x86_64::abi::XMM_BYTES;
use crate::x86_64::inst::{Inst, Op, Reg, Size};

/// The third operand of a shuffle that brings the upper half of a register down.
const UPPER_HALF: i32 = 0b1110_1110;

/// Up to 64 bits of a scalar.
#[derive(Clone, Copy)]
struct Field {
    /// The position of the word that it begins in.
    word: usize,
    /// Where it begins in that word.
    shift: u16,
    bits: u16,
}

impl Field {
    /// The fields of a scalar that begins at this bit.
    fn of(scalar: Mode, first_bit: usize) -> impl Iterator<Item = Self> {
        let bits = scalar.bits().unwrap_or(64);
        let field = move |low: u16| Self {
            word: first_bit / 64 + usize::from(low / 64),
            shift: (first_bit % 64) as u16,
            bits: (bits - low).min(64),
        };
        (0..bits).step_by(64).map(field)
    }

    fn straddles_words(self) -> bool {
        self.shift + self.bits > 64
    }
}

impl Selector<'_> {
    /// Fills an `xmm` register with so many bits from these words.
    pub(super) fn float_from_words(&mut self, result: Reg, words: &[Reg], bits: u16) {
        let to_xmm = |float: Reg, word: Reg| Inst::new(Op::ToXmm, Size::holding(bits), float, word);
        let &[low, high] = words else { return self.emit(to_xmm(result, words[0])) };
        let [low, high] = [low, high].map(|word| self.emit_float(|half| to_xmm(half, word)));
        self.compute_into(result, Op::JoinHalves, Size::Long, low, high);
    }

    /// Fills these words with so many bits of an `xmm` register.
    pub(super) fn float_to_words(&mut self, words: &[Reg], float: Reg, bits: u16) {
        self.emit(Inst::new(Op::FromXmm, Size::holding(bits), words[0], float));
        if let Some(&high) = words.get(1) {
            let half = self.emit_float(|half| Inst::sse(Op::Shuffle, half, float).with_third(UPPER_HALF));
            self.emit(Inst::new(Op::FromXmm, Size::Quad, high, half));
        }
    }

    pub(super) fn new_words(&mut self, count: usize) -> Regs {
        (0..count).map(|_| self.new_reg(Class::Integer)).collect()
    }

    fn placed(&self, mode: Mode) -> Vec<(Mode, usize)> {
        placed_scalars(self.declarations.types(), mode, 64).expect("it is a value")
    }

    /// How many words a value takes, up to its last bit.
    pub(super) fn word_count(&self, mode: Mode) -> usize {
        let ends = self
            .placed(mode)
            .into_iter()
            .map(|(scalar, first_bit)| first_bit + usize::from(scalar.bits().unwrap_or(64)));
        ends.max().unwrap_or(0).div_ceil(64)
    }

    /// The words of a value that has these parts. Any padding is zero, so an `i1` is a C `bool`.
    pub(super) fn pack_words(&mut self, mode: Mode, mut parts: &[Reg]) -> Regs {
        let mut words = vec![None; self.word_count(mode)];
        for (scalar, first_bit) in self.placed(mode) {
            let mut pieces = Regs::from_slice(
                parts.split_off(..self.part_count(scalar)).expect("each part has a register"),
            );
            if let (true, Some(bits)) = (scalar.is_float(), scalar.bits()) {
                let float = std::mem::replace(&mut pieces, self.new_words(bits.div_ceil(64).into()))[0];
                self.float_to_words(&pieces, float, bits);
            }
            for (field, piece) in Field::of(scalar, first_bit).zip(pieces) {
                self.insert_field(&mut words, field, piece);
            }
        }
        words.into_iter().map(|word| word.unwrap_or_else(|| self.word_constant(0))).collect()
    }

    fn insert_field(&mut self, words: &mut [Option<Reg>], field: Field, piece: Reg) {
        let mut clean = piece;
        if field.bits < 64 {
            clean = self.new_reg(Class::Integer);
            self.extend(clean, piece.into(), field.bits, Sign::Unsigned, Size::Quad);
        }
        let mut shares = vec![(field.word, self.shifted(Op::Shl, clean, field.shift))];
        if field.straddles_words() {
            shares.push((field.word + 1, self.shifted(Op::Shr, clean, 64 - field.shift)));
        }
        for (word, bits) in shares {
            words[word] =
                Some(words[word].map_or(bits, |so_far| self.compute(Op::Or, Size::Quad, so_far, bits)));
        }
    }

    pub(super) fn shifted(&mut self, op: Op, word: Reg, amount: u16) -> Reg {
        if amount == 0 { word } else { self.compute(op, Size::Quad, word, i64::from(amount)) }
    }

    /// Fills the parts of a value from its words.
    pub(super) fn unpack_words(&mut self, mode: Mode, words: &[Reg], mut parts: &[Reg]) {
        for (scalar, first_bit) in self.placed(mode) {
            let own = parts.split_off(..self.part_count(scalar)).expect("each part has a register");
            let pieces: Regs =
                Field::of(scalar, first_bit).map(|field| self.extract_field(words, field)).collect();
            match scalar.bits() {
                Some(bits) if scalar.is_float() => self.float_from_words(own[0], &pieces, bits),
                Some(1) => self.compute_into(own[0], Op::And, Size::Long, pieces[0], 1),
                _ => own.iter().zip(pieces).for_each(|(&part, piece)| self.emit_copy(part, piece)),
            }
        }
    }

    fn extract_field(&mut self, words: &[Reg], field: Field) -> Reg {
        let low_bits = self.shifted(Op::Shr, words[field.word], field.shift);
        if !field.straddles_words() {
            return low_bits;
        }
        let high_bits = self.shifted(Op::Shl, words[field.word + 1], 64 - field.shift);
        self.compute(Op::Or, Size::Quad, low_bits, high_bits)
    }

    /// So many `xmm` registers with the bytes of a value. They need not all be filled.
    pub(super) fn pack_into_xmm(&mut self, mode: Mode, parts: &[Reg], count: usize) -> Regs {
        let halves: Regs = match mode.lane() {
            Mode::F64 => parts.into(),
            Mode::F32 => parts.chunks(2).map(|pair| self.join(Op::InterleaveSingles, pair)).collect(),
            _ => {
                let words = self.pack_words(mode, parts);
                words
                    .into_iter()
                    .map(|word| self.emit_float(|half| Inst::new(Op::ToXmm, Size::Quad, half, word)))
                    .collect()
            }
        };
        let mut packed: Regs = halves.chunks(2).map(|pair| self.join(Op::JoinHalves, pair)).collect();
        packed.resize_with(count, || self.constant(Constant::Undefined(Class::Float)));
        packed
    }

    /// Joins two registers, or passes a last one on.
    fn join(&mut self, op: Op, regs: &[Reg]) -> Reg {
        if let &[low, high] = regs { self.compute(op, Size::Long, low, high) } else { regs[0] }
    }

    /// Fills the parts of a value from the `xmm` registers that have its bytes.
    pub(super) fn unpack_from_xmm(&mut self, mode: Mode, packed: &[Reg], parts: &[Reg]) {
        let Some(precision) = precision(mode.lane()) else {
            let words = self.new_words(self.word_count(mode));
            for (pair, &float) in words.chunks(2).zip(packed) {
                self.float_to_words(pair, float, 64 * pair.len() as u16);
            }
            return self.unpack_words(mode, &words, parts);
        };
        let lane_bytes = u32::from(precision.bytes());
        for (lanes, &float) in parts.chunks((XMM_BYTES / lane_bytes) as usize).zip(packed) {
            // The first lane goes last, so that it can keep the register.
            for (position, &lane) in lanes.iter().enumerate().skip(1) {
                let first_single = position as i32 * lane_bytes as i32 / 4;
                let order = first_single | ((first_single + 1) % 4) << 2;
                self.emit(Inst::sse(Op::Shuffle, lane, float).with_third(order));
            }
            self.emit_copy(lanes[0], float);
        }
    }
}
