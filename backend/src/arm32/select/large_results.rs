//! Results that are too large for the registers.
//!
//! The caller passes the address of a buffer, and the callee writes the result there in the layout of its type, as
//! code from gcc or LLVM expects. Narrow parts share a word, and in a packed struct a part may straddle two. So both
//! sides go by way of the buffer's words.

use firth_irgraph::{Node, Sign, Signature};

use super::Selector;
use super::memory::Unit;
use super::packing::{Field, Packing};
use crate::arm32::abi::{self, Part};
use crate::arm32::code::Area;
use crate::arm32::inst::{
    Address, AluOp, Kind, Operand2, Precision, Reg, ShiftOp, Width, alu, load_word, mov, shifted,
};
use crate::machine::Class;

/// Instructions that follow a call. Each may have its base in an area.
type Moves = Vec<(Option<Area>, Kind)>;

impl Selector<'_> {
    fn result_fields(&self, signature: &Signature) -> Vec<Field> {
        let types = self.declarations.types();
        let mode = abi::result_mode(types, signature).expect("there is a result");
        Packing::fields(types, mode).expect("a result is a value")
    }

    /// The instructions that fill the parts of a call's result from its buffer.
    pub(super) fn load_result(&mut self, call: Node, signature: &Signature, parts: &[Reg]) -> Moves {
        let buffer = self.result_buffer(call, signature);
        let mut moves = Moves::new();
        for (field, &rd) in self.result_fields(signature).into_iter().zip(parts) {
            let words: Vec<Reg> =
                field.words().map(|word| self.load_field(buffer, word, &mut moves)).collect();
            let conversion = match field.part {
                Part::Word => mov(rd, Operand2::Reg(words[0])),
                Part::Float(Precision::Single) => Kind::CoreToSingle { rd, rm: words[0] },
                Part::Float(Precision::Double) => Kind::CoreToDouble { rd, low: words[0], high: words[1] },
            };
            moves.push((None, conversion));
        }
        moves
    }

    /// The register that the moves fill with a field of at most 32 bits.
    fn load_field(&mut self, buffer: i32, field: Field, moves: &mut Moves) -> Reg {
        let load = |rt, word: usize| {
            (Some(Area::Locals), load_word(rt, Address::at(Reg::SP, buffer + 4 * word as i32)))
        };
        let first = self.new_reg(Class::Integer);
        moves.push(load(first, field.word()));
        if field.is_whole_word() {
            return first;
        }
        let (rd, lsb) = (self.new_reg(Class::Integer), field.lsb());
        if field.straddles_words() {
            let low_bits = self.new_reg(Class::Integer);
            moves.push((None, mov(low_bits, shifted(first, ShiftOp::Lsr, lsb.into()))));
            let second = self.new_reg(Class::Integer);
            moves.push(load(second, field.word() + 1));
            let high_bits = shifted(second, ShiftOp::Lsl, 32 - u32::from(lsb));
            moves.push((None, alu(AluOp::Orr, rd, low_bits, high_bits)));
        } else {
            let width = field.bits as u8;
            moves.push((None, Kind::BitExtract { sign: Sign::Unsigned, rd, rn: first, lsb, width }));
        }
        rd
    }

    /// Writes the parts of this function's result to its caller's buffer, and nothing beyond it.
    pub(super) fn store_result(&mut self, parts: &[Reg]) {
        let signature = self.own_signature();
        let layout = self.result_layout(signature);
        let size = layout.size as u32;
        let mut words = vec![None; size.div_ceil(4) as usize];
        for (field, &part) in self.result_fields(signature).into_iter().zip(parts) {
            for (piece, rm) in field.words().zip(self.bits_of(field.part, part)) {
                self.insert_field(&mut words, piece, rm);
            }
        }

        let base = self.own_result_address();
        let widest = self.widest_access(layout.align);
        let mut offset = 0;
        while offset < size {
            let width = Width::at_most((size - offset).min(widest));
            if let Some(word) = words[offset as usize / 4] {
                let rt = self.shift_down(word, 8 * (offset % 4));
                let address = self.displaced(base, offset as i32, Unit::Core(width));
                self.emit(Kind::Store { width, rt, address });
            }
            offset += width.bytes();
        }
    }

    /// Core registers with the bits of a part, lowest first.
    fn bits_of(&mut self, part: Part, rm: Reg) -> Vec<Reg> {
        match part {
            Part::Word => vec![rm],
            Part::Float(Precision::Single) => vec![self.emit_word(|rd| Kind::SingleToCore { rd, rm })],
            Part::Float(Precision::Double) => {
                let high = self.new_reg(Class::Integer);
                vec![self.emit_word(|low| Kind::DoubleToCore { low, high, rm }), high]
            }
        }
    }

    /// Puts a field of at most 32 bits into the words that it lies in. They start as zero, so an `i1` is a C `bool`.
    fn insert_field(&mut self, words: &mut [Option<Reg>], field: Field, rm: Reg) {
        if field.is_whole_word() {
            words[field.word()] = Some(rm);
            return;
        }
        let lsb = field.lsb();
        let width = field.bits.min(32 - usize::from(lsb));
        let so_far = words[field.word()].unwrap_or_else(|| self.word_constant(0));
        let rd = self.new_reg(Class::Integer);
        self.emit_update(Kind::BitInsert { rd, rn: Some(rm), lsb, width: width as u8 }, &[so_far]);
        words[field.word()] = Some(rd);
        if field.straddles_words() {
            let rest = Field { first_bit: field.first_bit + width, bits: field.bits - width, ..field };
            let high_bits = self.shift_down(rm, width as u32);
            self.insert_field(words, rest, high_bits);
        }
    }

    fn shift_down(&mut self, rm: Reg, bits: u32) -> Reg {
        if bits == 0 { rm } else { self.emit_word(|rd| mov(rd, shifted(rm, ShiftOp::Lsr, bits))) }
    }
}
