//! Loads and stores, with address arithmetic folded into the addressing mode.
//!
//! | Address | Mode |
//! |---|---|
//! | A `Slot` plus a constant | `[sp, #offset]`, completed when the frame is known |
//! | Any address plus a constant | `[base, #offset]`, after an `add` for the part that does not fit |
//! | An address plus or minus an index, perhaps scaled | `[base, ±index, lsl #n]` |
//!
//! Pre- and post-indexing, `ldrd` and `ldm` depend on the registers, so `finish` makes them.

use firth_irgraph::{Access, Align, Mode, Node, Op, Output, Sign, Update, ops};

use super::Selector;
use super::floats::precision;
use crate::arm32::abi::Part;
use crate::arm32::code::Area;
use crate::arm32::inst::{
    Address, Kind, Offset, Precision, Reg, Shift, Width, add_immediate, alu, move_immediate,
};
use crate::machine::{Effect, PairPartner};

/// So many of the latest accesses are searched for the other half of a pair.
const PAIR_SEARCH: usize = 4;

/// The position of the base among the operands of a [`Kind::Load`], after `rt`.
const LOAD_BASE: usize = 1;

/// So many constant offsets in a row are added up. Only a graph that was not folded has more than one.
const LONGEST_OFFSET_CHAIN: usize = 4;

/// A guess at the bytes of spill slots and outgoing arguments that will lie below the locals. If they take more, a
/// folded access to a local only gets longer.
const BELOW_LOCALS: i32 = 128;

/// What one instruction moves between a register and memory.
#[derive(Clone, Copy, Debug)]
pub(super) enum Unit {
    Core(Width),
    Float(Precision),
}

impl From<Part> for Unit {
    fn from(part: Part) -> Self {
        match part {
            Part::Word => Self::Core(Width::Word),
            Part::Float(precision) => Self::Float(precision),
        }
    }
}

impl Unit {
    fn of(mode: Mode, sign: Sign) -> Self {
        match mode {
            Mode::F32 | Mode::F64 => Self::Float(precision(mode)),
            _ => Self::Core(Width::new(mode.bits().unwrap_or(32), sign).expect("other widths are lowered")),
        }
    }

    fn allows(self, offset: Offset) -> bool {
        match self {
            Self::Core(width) => offset.fits(width),
            Self::Float(_) => offset.fits_float(),
        }
    }

    pub(super) fn load(self, rt: Reg, address: Address) -> Kind {
        match self {
            Self::Core(width) => Kind::Load { width, rt, address },
            Self::Float(precision) => {
                Kind::FloatLoad { precision, rt, base: address.base, offset: float_offset(address) }
            }
        }
    }

    pub(super) fn store(self, rt: Reg, address: Address) -> Kind {
        match self {
            Self::Core(width) => Kind::Store { width, rt, address },
            Self::Float(precision) => {
                Kind::FloatStore { precision, rt, base: address.base, offset: float_offset(address) }
            }
        }
    }
}

fn float_offset(address: Address) -> i32 {
    let Offset::Imm(offset) = address.offset else { unreachable!("the VFP has no register offsets") };
    offset
}

/// An addressing mode, and the part of the frame that its base stands for, if any.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub(super) address: Address,
    pub(super) area: Option<Area>,
}

/// A plain load or store of an aligned word, at a constant offset from a base.
#[derive(Clone, Copy)]
pub(crate) struct WordAccess {
    is_load: bool,
    is_float: bool,
    area: Option<Area>,
    base: Reg,
    offset: i32,
    rt: Reg,
}

impl WordAccess {
    /// Whether one instruction could make both accesses, given the right registers.
    fn is_next_to(&self, other: &Self) -> bool {
        (self.is_load, self.is_float) == (other.is_load, other.is_float)
            && (self.area, self.base) == (other.area, other.base)
            && self.offset.abs_diff(other.offset) == 4
            && self.rt != other.rt
    }
}

impl Selector<'_> {
    pub(super) fn select_load(&mut self, node: Node, access: Access) {
        let ops::Load { address: pointer, .. } = self.graph.view(node).expect("it is a Load");
        if access.is_plain() && self.used_result(node).is_none() {
            return;
        }
        let results = self.results(node, access.mode);
        // The lowerings split any other access to an `i64`.
        if access.mode == Mode::I64 {
            self.load_atomic_pair(&results, pointer);
        } else {
            let rt = results[0];
            let value = self.graph.find_proj(node, Output::Value(0));
            let sign = value.map_or(Sign::Unsigned, |value| self.load_sign(value));
            let unit = Unit::of(access.mode, sign);
            let mut target = self.match_address(pointer, unit);
            self.offer_for_pairing(access, &mut target, rt, true);
            self.emit_in(target.area, unit.load(rt, target.address));
            // A load that overwrites the address of a symbol can do half of the work of making that.
            if matches!(unit, Unit::Core(_)) && self.is_dear_constant(target.address.base) {
                self.prefer_in_place(LOAD_BASE);
            }
            if !access.is_plain() {
                self.out.latest().effect = Effect::Writes;
            }
        }
        self.fence_after(access.order);
    }

    pub(super) fn select_store(&mut self, node: Node, mut access: Access) {
        // Only `strexd` stores two words indivisibly, and it needs an `ldrexd` before it.
        if access.mode == Mode::I64 {
            return self.select_atomic_update(node, Update::Exchange, access);
        }
        let [_memory, pointer, value] = self.graph.operands(node);
        let rt = match self.single_as_immediate(value) {
            Some(bits) => {
                access.mode = Mode::I32;
                self.word_constant(bits)
            }
            None => self.reg(value),
        };
        let unit = Unit::of(access.mode, Sign::Unsigned);
        let mut target = self.match_address(pointer, unit);
        self.offer_for_pairing(access, &mut target, rt, false);
        self.fence_before(access.order);
        self.emit_in(target.area, unit.store(rt, target.address));
        self.fence_after(access.order);
    }

    fn is_dear_constant(&self, reg: Reg) -> bool {
        reg.virtual_index().is_some() && self.out.info(reg).recipe.is_some_and(|recipe| !recipe.is_cheap)
    }

    /// The bits of a constant `f32` that a core register gets in one instruction, as those of 0 and 1 do.
    fn single_as_immediate(&self, node: Node) -> Option<u32> {
        let bits = self.graph.as_const(node).filter(|value| value.mode() == Mode::F32)?.to_u64()? as u32;
        move_immediate(Reg::IP, bits).map(|_| bits)
    }

    pub(super) fn select_prefetch(&mut self, node: Node) {
        let [_memory, address] = self.graph.operands(node);
        let base = self.reg(address);
        self.emit(Kind::Preload { base, offset: Offset::Imm(0) });
        // It has no result, so only an effect keeps it.
        self.out.latest().effect = Effect::Writes;
    }

    /// The lowerings split such an access, but only in a function that has `strict_align` itself.
    pub(super) fn breaks_strict_alignment(&self, access: Access) -> bool {
        let bytes = u32::from(access.mode.bits().unwrap_or(32) / 8);
        self.widest_access(access.align) < bytes.min(4)
    }

    /// The most bytes that one access may take at an address with this alignment.
    pub(super) fn widest_access(&self, align: Align) -> u32 {
        if self.subtarget.strict_align { align.bytes().min(4) as u32 } else { 4 }
    }

    /// Chooses the addressing mode for a pointer.
    fn match_address(&mut self, pointer: Node, unit: Unit) -> Target {
        let (base, offset) = self.base_and_offset(pointer, unit);
        if let Some(local) = self.slot_offset(base, offset)
            && unit.allows(Offset::Imm(local.saturating_add(BELOW_LOCALS)))
        {
            return Target { address: Address::at(Reg::SP, local), area: Some(Area::Locals) };
        }
        if offset == 0
            && let Some(address) = self.indexed_address(base, unit)
        {
            return Target { address, area: None };
        }
        // If the offset does not fit, the whole pointer may be at hand anyway, or be a constant.
        let is_too_far = !unit.allows(Offset::Imm(offset));
        let address = if is_too_far && (self.is_used(pointer) || self.is_fixed_address(base)) {
            Address::at(self.reg(pointer), 0)
        } else {
            let base = self.reg(base);
            self.displaced(base, offset, unit)
        };
        Target { address, area: None }
    }

    /// Strips constant offsets from a pointer, for as long as that pays.
    fn base_and_offset(&self, pointer: Node, unit: Unit) -> (Node, i32) {
        let mut base = pointer;
        let mut offset = 0i32;
        for _ in 0..LONGEST_OFFSET_CHAIN {
            let Some((inner, step)) = self.as_constant_offset(base) else { break };
            let total = offset.wrapping_add(step);
            if self.is_better_base(base, inner, unit.allows(Offset::Imm(total))) {
                break;
            }
            base = inner;
            offset = total;
        }
        (base, offset)
    }

    /// Whether an access should start from `sum`, which is `inner` plus a constant, rather than from `inner`.
    fn is_better_base(&self, sum: Node, inner: Node, reaches_from_inner: bool) -> bool {
        if !self.optimise || self.is_fixed_address(inner) || self.graph.only_user(sum).is_some() {
            return false;
        }
        if !reaches_from_inner {
            return true;
        }
        // A stepped pointer may take the register of its old value only if the access does not need that.
        let is_computed_anyway = self.is_in_block(sum) && self.is_used(sum);
        is_computed_anyway && (!self.is_used(inner) || self.steps(sum, inner))
    }

    /// `[base, ±index, shift]`, if the pointer is such a sum and the unit has that mode.
    fn indexed_address(&mut self, pointer: Node, unit: Unit) -> Option<Address> {
        // A sum that is at hand anyway takes one register where its terms would take two.
        if *self.graph.op(pointer) != Op::Offset || self.is_used(pointer) || self.is_hoisted(pointer) {
            return None;
        }
        let [base, distance] = self.graph.operands(pointer);
        let negated = self.operand_of(distance, &Op::Neg);
        let subtract = negated.is_some();
        let scaled = negated.unwrap_or(distance);
        let (index, shift) = self.constant_shift(scaled).unwrap_or((scaled, Shift::NONE));
        // A shift that the mode lacks would take an instruction, where it could be part of the addition.
        if !unit.allows(Offset::Reg { index: Reg::IP, subtract, shift }) {
            return None;
        }
        let base = self.reg(base);
        let index = self.reg(index);
        Some(Address { offset: Offset::Reg { index, subtract, shift }, ..Address::at(base, 0) })
    }

    /// An address at any distance from a register. What the addressing mode cannot hold is added first.
    pub(super) fn displaced(&mut self, mut base: Reg, offset: i32, unit: Unit) -> Address {
        let near = Offset::nearest(offset, |near| unit.allows(Offset::Imm(near)));
        // Only the steps' operations and constants count, since each result needs a new virtual register.
        for step in add_immediate(Reg::IP, Reg::IP, offset - near) {
            let Kind::Alu { op, operand, .. } = step else { unreachable!("it adds or subtracts") };
            base = self.emit_word(|rd| alu(op, rd, base, operand));
        }
        Address::at(base, near)
    }

    /// Marks a plain access to an aligned word as one that may merge with a neighbour. If there is such a neighbour, the
    /// allocator is asked to give the two values a pair of registers, which `ldrd` and `strd` need.
    fn offer_for_pairing(&mut self, access: Access, target: &mut Target, rt: Reg, is_load: bool) {
        let is_float = access.mode == Mode::F32 && self.state.has_single_registers;
        let is_word = is_float || matches!(access.mode, Mode::I32 | Mode::Ptr);
        let is_aligned_word = is_word && access.align.bytes() >= 4;
        if !self.optimise || !access.is_plain() || !is_aligned_word {
            return;
        }
        let Address { base, offset: Offset::Imm(offset), .. } = target.address else { return };
        target.address = Address::mergeable(base, offset);

        let this = WordAccess { is_load, is_float, area: target.area, base, offset, rt };
        let mut latest = self.state.word_accesses.iter().rev().take(PAIR_SEARCH);
        let neighbour = latest.find(|other| this.is_next_to(other) && self.is_unpaired(other.rt));
        if let Some(&other) = neighbour
            && self.is_unpaired(rt)
        {
            let is_upper = other.offset > offset;
            self.out.info_mut(rt).pair_partner = Some(PairPartner { value: other.rt.value(), is_upper });
            self.out.info_mut(other.rt).pair_partner =
                Some(PairPartner { value: rt.value(), is_upper: !is_upper });
        }
        self.state.word_accesses.push(this);
    }

    fn is_unpaired(&self, reg: Reg) -> bool {
        self.out.info(reg).pair_partner.is_none()
    }
}
