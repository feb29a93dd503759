//! Moving values between their virtual registers and the places that the calling convention gives them.
//!
//! Arguments and results are treated alike, on the caller's side and on the callee's. To *send* a value is to emit
//! what puts it in place, and to add fixed uses to the call or return that follows. To *receive* one is to add fixed
//! definitions to the call or entry, and to collect the [`Fixup`]s that must come after that.

use firth_irgraph::{Extension, Mode, Node, Sign, Signature};
use firth_transform::PassError;

use super::x87::EXTENDED_BYTES;
use super::{Regs, Selector};
use crate::select::shapes::{members, packed_size};
use crate::select::{Operands, read_from, written_to};
use crate::x86_64::abi::{Assignment, Part, Place, XMM_BYTES, passed_parts};
use crate::x86_64::code::Code;
use crate::x86_64::inst::{Address, Area, Inst, Op, Operand, Reg, Size};

/// What brings a received value into its own registers.
pub(super) enum Fixup {
    /// Another function makes an `i1` 0 or 1 only if it promises to.
    Mask {
        result: Reg,
        word: Reg,
    },
    Unpack {
        vector: Mode,
        packed: Regs,
        lanes: Regs,
    },
    PopFromX87(Reg),
    /// The value lies in a buffer at this offset among the locals.
    Load {
        mode: Mode,
        buffer: i32,
        parts: Regs,
    },
}

fn move_part(part: Part, destination: impl Into<Operand>, source: impl Into<Operand>) -> Inst {
    match part {
        Part::Integer(size) => Inst::mov(size, destination, source),
        _ => Inst::move_float(part.bytes() as u8, destination, source),
    }
}

impl Selector<'_> {
    /// Refuses a signature with a vector that other code would pass in a register of AVX.
    pub(super) fn check_vectors(&self, signature: &Signature, node: Node) -> Result<(), PassError> {
        if !self.subtarget.has_avx {
            return Ok(());
        }
        let types = self.declarations.types();
        let modes = signature
            .parameters
            .iter()
            .chain(&signature.result)
            .filter_map(|parameter| types.mode(parameter.ty));
        let mut passed = modes.flat_map(|mode| members(types, mode));
        match passed.find(|&member| packed_size(member, 64).is_some_and(|bytes| bytes > XMM_BYTES)) {
            Some(vector) => {
                let message = format!(
                    "with AVX, a {vector} is passed in a register that Firth's back end does not use"
                );
                Err(PassError::new(message).at(self.graph.location(node)))
            }
            None => Ok(()),
        }
    }

    /// The registers of an argument or result, extended to at least 32 bits if that is promised.
    pub(super) fn outgoing(&mut self, node: Node, extension: Extension) -> Regs {
        let sign = match extension {
            _ if !self.graph.mode(node).is_int() || self.bits(node) > 64 => return self.regs(node),
            Extension::None => return self.regs(node),
            Extension::Zero => Sign::Unsigned,
            Extension::Sign => Sign::Signed,
        };
        Regs::from_elem(self.extended(node, sign, self.size(node)), 1)
    }

    /// Puts a value that has these parts in its places.
    pub(super) fn send(
        &mut self,
        mode: Mode,
        mut parts: &[Reg],
        assignments: &[Assignment],
        operands: &mut Operands,
    ) {
        let mut passed = Regs::new();
        for member in members(self.declarations.types(), mode) {
            let own = parts.split_off(..self.part_count(member)).expect("each part has a register");
            if member.is_scalar() {
                passed.extend_from_slice(own);
            } else {
                passed.extend(self.pack_into_xmm(member, own, passed_parts(member).len()));
            }
        }
        // The first value for the x87 must end up on top.
        for (&Assignment { part, place }, reg) in assignments.iter().zip(passed).rev() {
            self.needs.has_wide_floats |= part.bytes() == XMM_BYTES;
            match place {
                Place::Register(physical) => operands.push(read_from(self.source_for_copy(reg), physical)),
                Place::Stack(offset) => {
                    self.emit(move_part(part, Address::in_frame(Area::Outgoing, offset as i32), reg))
                }
                Place::X87 => self.push_on_x87(reg, EXTENDED_BYTES),
            }
        }
    }

    /// Takes a value from its places into these parts. What arrives on the stack stays there, and is rematerialised by a
    /// load where it is needed.
    pub(super) fn receive(
        &mut self,
        (mode, extension): (Mode, Extension),
        mut parts: &[Reg],
        assignments: &[Assignment],
        operands: &mut Operands,
        fixups: &mut Vec<Fixup>,
    ) {
        let mut passed = Regs::new();
        let mut later = Vec::new();
        for member in members(self.declarations.types(), mode) {
            let own = parts.split_off(..self.part_count(member)).expect("each part has a register");
            let needs_mask = member == Mode::I1 && (mode, extension) != (Mode::I1, Extension::Zero);
            if member.is_scalar() && !needs_mask {
                passed.extend_from_slice(own);
                continue;
            }
            let packed: Regs =
                passed_parts(member).into_iter().map(|part| self.new_reg(part.class())).collect();
            passed.extend_from_slice(&packed);
            later.push(match needs_mask {
                true => Fixup::Mask { result: own[0], word: packed[0] },
                false => Fixup::Unpack { vector: member, packed, lanes: own.into() },
            });
        }
        for (&Assignment { part, place }, reg) in assignments.iter().zip(passed) {
            if part == Part::Integer(Size::Long) {
                self.note_narrow(reg.value());
            }
            match place {
                Place::Register(physical) => operands.push(written_to(reg, physical)),
                Place::Stack(offset) => {
                    let load = move_part(part, reg, Address::in_frame(Area::Incoming, offset as i32));
                    self.set_recipe(reg, Code::Plain(load), false);
                }
                Place::X87 => fixups.push(Fixup::PopFromX87(reg)),
            }
        }
        fixups.extend(later);
    }

    pub(super) fn emit_fixups(&mut self, fixups: Vec<Fixup>) {
        for fixup in fixups {
            match fixup {
                Fixup::Mask { result, word } => self.compute_into(result, Op::And, Size::Long, word, 1),
                Fixup::Unpack { vector, packed, lanes } => self.unpack_from_xmm(vector, &packed, &lanes),
                Fixup::PopFromX87(result) => self.pop_from_x87(result, EXTENDED_BYTES),
                Fixup::Load { mode, buffer, parts } => {
                    let words = self.new_words(self.word_count(mode));
                    for (&word, offset) in words.iter().zip((buffer..).step_by(8)) {
                        self.emit(Inst::mov(Size::Quad, word, Address::in_frame(Area::Locals, offset)));
                    }
                    self.unpack_words(mode, &words, &parts);
                }
            }
        }
    }

    /// Stores a value in the layout of its type, and touches none of the bytes beyond that.
    pub(super) fn store_value(&mut self, mode: Mode, parts: &[Reg], address: Address) {
        let types = self.declarations.types();
        let size = types.layout(types.of_mode(mode)).map_or(0, |layout| layout.size);
        for (word, first_byte) in self.pack_words(mode, parts).into_iter().zip((0..size).step_by(8)) {
            let count = (size - first_byte).min(8) as u16;
            let mut done = 0;
            while done < count {
                let piece = Size::of_bits(8 << (count - done).ilog2()).expect("it is at most a word");
                let bits = self.shifted(Op::Shr, word, 8 * done);
                self.emit(Inst::mov(piece, address.plus(first_byte as i32 + i32::from(done)), bits));
                done += piece.bytes() as u16;
            }
        }
    }
}
