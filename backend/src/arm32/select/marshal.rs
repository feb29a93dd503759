//! Moving values between their virtual registers and the places that the calling convention gives them.
//!
//! Arguments and results are treated alike, on the caller's side and on the callee's. To *send* a value is to emit
//! what puts it in place, and to add fixed uses to the call or return that follows. To *receive* one is to add fixed
//! definitions to the call or entry, and to collect the [`Fixups`] that must come after that.

use firth_irgraph::{Extension, Mode, Node, Sign};

use super::Regs;
use super::Selector;
use super::constants::Constant;
use super::extension::extend;
use super::memory::Unit;
use super::output::{Operands, read_from, written_to};
use super::packing::Packing;
use crate::arm32::abi::{self, Assignment, Part, Place};
use crate::arm32::code::Area;
use crate::arm32::inst::{Address, Half, Kind, Precision, Reg};
use crate::machine::Class;

/// The instructions that bring received values into their own registers, in the order in which they must run.
#[derive(Default)]
pub(super) struct Fixups {
    /// From the places of the calling convention to the passed parts. Each may have its base in an area.
    pub(super) moves: Vec<(Option<Area>, Kind)>,
    /// From the passed parts of vectors to their lanes.
    unpacking: Vec<Kind>,
    /// From any word to an `i1` that is 0 or 1.
    masks: Vec<Kind>,
}

impl Selector<'_> {
    /// Registers with the [passed parts](abi::passed_parts) of an argument or result, extended as promised.
    pub(super) fn outgoing(&mut self, node: Node, extension: Extension) -> Regs {
        let mode = self.graph.mode(node);
        if !mode.is_scalar() {
            let regs = self.regs(node);
            return self.pack_vectors(mode, &regs);
        }
        match extension {
            Extension::Zero => self.extended_regs(node, Sign::Unsigned),
            Extension::Sign => self.extended_regs(node, Sign::Signed),
            Extension::None => self.regs(node),
        }
    }

    fn pack_vectors(&mut self, mode: Mode, mut regs: &[Reg]) -> Regs {
        let types = self.declarations.types();
        let mut passed = Regs::new();
        for member in abi::members(types, mode) {
            let own = regs.split_off(..self.part_count(member)).expect("each part has a register");
            if member.is_scalar() {
                passed.extend_from_slice(own);
                continue;
            }
            let parts = abi::passed_parts(types, member);
            let class = parts[0].class();
            let mut packed = self.pack(own, &Packing::of_vector(types, member), class);
            // The lanes need not fill the vector's size, which is a power of two.
            packed.resize_with(parts.len(), || self.constant(Constant::Undefined(class)));
            passed.extend(packed);
        }
        passed
    }

    /// Registers for the passed parts of a value that arrives, from which the fixups will fill `regs`.
    pub(super) fn incoming(
        &mut self,
        mode: Mode,
        extension: Extension,
        regs: &[Reg],
        fixups: &mut Fixups,
    ) -> Regs {
        let types = self.declarations.types();
        let mut rest = regs;
        let mut passed = Regs::new();
        for member in abi::members(types, mode) {
            let own = rest.split_off(..self.part_count(member)).expect("each part has a register");
            // Another function makes an `i1` 0 or 1 only if it promises to.
            if member == Mode::I1 && (mode, extension) != (Mode::I1, Extension::Zero) {
                let word = self.new_reg(Class::Integer);
                fixups.masks.push(extend(own[0], word, 1, Sign::Unsigned));
                passed.push(word);
            } else if member.is_scalar() {
                passed.extend_from_slice(own);
            } else {
                passed.extend(self.incoming_vector(member, own, fixups));
            }
        }
        passed
    }

    fn incoming_vector(&mut self, mode: Mode, lanes: &[Reg], fixups: &mut Fixups) -> Regs {
        let types = self.declarations.types();
        let parts = abi::passed_parts(types, mode);
        let class = parts[0].class();
        let packing = Packing::of_vector(types, mode);
        let mut packed = if packing.is_native(class) { Regs::from_slice(lanes) } else { Regs::new() };
        packed.resize_with(parts.len(), || self.new_reg(class));
        if !packing.is_native(class) {
            let words = self.split_into_words(&packed, class, &mut fixups.unpacking);
            fixups.unpacking.extend(packing.unpack(&words, lanes));
        }
        packed
    }

    /// The place by the name that the allocator has for it.
    fn as_allocated(&self, place: Place) -> Place {
        match place {
            _ if !self.state.has_single_registers => place,
            Place::Register(reg) if reg.is_double() => Place::Register(reg.half(Half::Low)),
            Place::HighHalf(reg) => Place::Register(reg.half(Half::High)),
            _ => place,
        }
    }

    /// Stores the parts that go on the stack, and adds a use for each register that is passed.
    pub(super) fn send(&mut self, assignments: &[Assignment], regs: &[Reg], operands: &mut Operands) {
        debug_assert_eq!(assignments.len(), regs.len());
        for (&Assignment { part, place }, &rm) in assignments.iter().zip(regs) {
            match (part, self.as_allocated(place)) {
                (_, Place::Stack(offset)) => {
                    let address = Address::mergeable(Reg::SP, offset as i32);
                    self.emit_in(Some(Area::Outgoing), Unit::from(part).store(rm, address));
                }
                (_, Place::HighHalf(double)) => {
                    // The allocator has whole D registers, so the two singles become one value.
                    let low = operands.iter_mut().find(|operand| operand.fixed == Some(double.into()));
                    let low = low.expect("a high half is taken after the low one");
                    let rd = self.new_reg(Class::Float);
                    let insert = Kind::MoveHalf { rd, to: Half::High, rm, from: Half::Low };
                    self.emit_update(insert, &[low.value.into()]);
                    *low = read_from(rd, double);
                }
                (Part::Float(Precision::Single), Place::Register(core)) if core.is_core() => {
                    let word = self.emit_word(|rd| Kind::SingleToCore { rd, rm });
                    operands.push(read_from(word, core));
                }
                (Part::Float(Precision::Double), Place::Register(core)) if core.is_core() => {
                    let low = self.new_reg(Class::Integer);
                    let high = self.new_reg(Class::Integer);
                    self.emit(Kind::DoubleToCore { low, high, rm });
                    operands.extend([read_from(low, core), read_from(high, core.plus(1))]);
                }
                (_, Place::Register(physical)) => {
                    operands.push(read_from(self.source_for_copy(rm), physical))
                }
            }
        }
    }

    /// Adds a definition for each register that is received. Parts on the stack are left to the caller.
    pub(super) fn receive(
        &mut self,
        assignments: &[Assignment],
        regs: &[Reg],
        operands: &mut Operands,
        fixups: &mut Fixups,
    ) {
        debug_assert_eq!(assignments.len(), regs.len());
        for (&Assignment { part, place }, &rd) in assignments.iter().zip(regs) {
            let fixup = match (part, self.as_allocated(place)) {
                (_, Place::Stack(_)) => continue,
                (_, Place::HighHalf(double)) => {
                    let mut results = operands.iter().filter(|operand| !operand.is_use());
                    let whole = results.find(|operand| operand.fixed == Some(double.into()));
                    let rm = whole.expect("a high half is taken after the low one").value.into();
                    Kind::MoveHalf { rd, to: Half::Low, rm, from: Half::High }
                }
                (Part::Float(Precision::Single), Place::Register(core)) if core.is_core() => {
                    Kind::CoreToSingle { rd, rm: self.receive_word(core, operands) }
                }
                (Part::Float(Precision::Double), Place::Register(core)) if core.is_core() => {
                    let low = self.receive_word(core, operands);
                    let high = self.receive_word(core.plus(1), operands);
                    Kind::CoreToDouble { rd, low, high }
                }
                (_, Place::Register(physical)) => {
                    operands.push(written_to(rd, physical));
                    continue;
                }
            };
            fixups.moves.push((None, fixup));
        }
    }

    fn receive_word(&mut self, core: Reg, operands: &mut Operands) -> Reg {
        let word = self.new_reg(Class::Integer);
        operands.push(written_to(word, core));
        word
    }

    pub(super) fn emit_fixups(&mut self, fixups: Fixups) {
        for (area, kind) in fixups.moves {
            self.emit_in(area, kind);
        }
        for kind in fixups.unpacking.into_iter().chain(fixups.masks) {
            self.emit(kind);
        }
    }
}
