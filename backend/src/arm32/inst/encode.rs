//! Instructions as A32 machine code. Where there is a choice of encodings, it is the GNU assembler's.
//!
//! Each encoding is the instruction's fixed bits, in hexadecimal as the architecture manual gives them, joined with its
//! fields. `r(reg, 12)` is a core register's number at bit 12, `d` is the same for a VFP register, and `bit` is one flag.
//!
//! An operand that does not fit is a bug in an earlier phase. It panics, and is never cut down to size.

use firth_irgraph::Sign;

use super::{
    Address, Condition, Conversion, FloatOp, FloatUnaryOp, Indexing, Inst, Kind, Offset, Operand2, Precision,
    Reg, Shift, ShiftOp, UnaryOp, Width,
};

/// The distance field of a branch to itself. It is also the addend that a call's relocation needs.
const BRANCH_TO_SELF: u32 = 0x00ff_fffe;
/// The bits of a branch that hold its distance, in words.
const DISTANCE_FIELD: u32 = 0x00ff_ffff;
/// That field reaches so many bytes in either direction.
const BRANCH_REACH: i32 = 1 << 25;
/// The bit that says an offset is added, not subtracted.
const UP: u32 = 1 << 23;
/// The bit that tells a load from a store.
const LOAD: u32 = 1 << 20;

impl Inst {
    /// The machine code. A branch or call goes to itself until it is patched or relocated.
    ///
    /// Panics for a pseudo-instruction, a virtual register, or an operand out of range.
    pub(crate) fn encode(&self) -> u32 {
        assert!(self.cond == Condition::Al || self.is_predicable(), "`{self}` cannot have a condition");
        let Some(bits) = self.kind.encode() else { panic!("`{self}` has no encoding") };
        (self.cond as u32) << 28 | bits
    }

    /// The machine code of a branch or call, changed to go so many bytes from `pc`, if that is in reach.
    pub(crate) fn retarget(branch: u32, from_pc: i32) -> Option<u32> {
        let distance = (from_pc >> 2) as u32 & DISTANCE_FIELD;
        (-BRANCH_REACH..BRANCH_REACH).contains(&from_pc).then_some((branch & !DISTANCE_FIELD) | distance)
    }
}

/// Each family passes on what it does not know, and what breaks one of its guards. The last gives up.
impl Kind {
    fn encode(&self) -> Option<u32> {
        Some(match *self {
            Self::Alu { op, set_flags, rd, rn, operand } => {
                (op as u32) << 21 | bit(set_flags, 20) | r(rn, 16)? | r(rd, 12)? | operand.encode()?
            }
            Self::Move { invert, set_flags, rd, operand } => {
                0x01a0_0000 | bit(invert, 22) | bit(set_flags, 20) | r(rd, 12)? | operand.encode()?
            }
            Self::Compare { op, rn, operand } => {
                (op as u32) << 21 | 1 << 20 | r(rn, 16)? | operand.encode()?
            }
            Self::Movw { rd, value } => 0x0300_0000 | r(rd, 12)? | split(value.into(), 12, 16),
            Self::Movt { rd, value } => 0x0340_0000 | r(rd, 12)? | split(value.into(), 12, 16),

            Self::Mul { set_flags, rd, rn, rm } => 0x90 | bit(set_flags, 20) | product(rd, rn, rm)?,
            Self::MulAdd { subtract, rd, rn, rm, ra } => {
                0x0020_0090 | bit(subtract, 22) | r(ra, 12)? | product(rd, rn, rm)?
            }
            Self::MulLong { sign, accumulate, low, high, rn, rm } if low != high => {
                0x0080_0090 | signed(sign, 22) | bit(accumulate, 21) | r(low, 12)? | product(high, rn, rm)?
            }
            Self::MulHigh { rd, rn, rm } => 0x0750_f010 | product(rd, rn, rm)?,
            Self::MulHalves { halves: (x, y), rd, rn, rm, add } => {
                let operation = add.map_or(Some(0x0060_0000), |ra| r(ra, 12))?;
                0x0100_0080 | operation | (x as u32) << 5 | (y as u32) << 6 | product(rd, rn, rm)?
            }
            Self::Div { sign, rd, rn, rm } => 0x0730_f010 ^ signed(sign, 21) | product(rd, rn, rm)?,

            Self::Extend { from, rd, add, rm, rotate: rotate @ (0 | 8 | 16 | 24) } if from != Width::Word => {
                let is_unsigned = from == from.unsigned();
                let is_half = from.unsigned() == Width::U16;
                let operation = bit(is_unsigned, 22) | bit(is_half, 20);
                // `pc` in the place of the addend means that there is none.
                let registers = r(add.unwrap_or(Reg::PC), 16)? | r(rd, 12)? | r(rm, 0)?;
                0x06a0_0070 | operation | registers | u32::from(rotate) << 7
            }
            Self::BitExtract { sign, rd, rn, lsb, width } => {
                0x07e0_0050 ^ signed(sign, 22) | bit_field(rd, rn, lsb, width)? | u32::from(width - 1) << 16
            }
            Self::Saturate { sign, rd, bits, rn, shift } => {
                let position =
                    u32::from(bits).checked_sub((sign == Sign::Signed).into()).filter(|&it| it < 32)?;
                let is_encodable = shift.amount < 32 && matches!(shift.op, ShiftOp::Lsl | ShiftOp::Asr);
                let is_right_shift = shift.op == ShiftOp::Asr && shift.amount > 0;
                let source = u32::from(shift.amount) << 7 | bit(is_right_shift, 6) | r(rn, 0)?;
                is_encodable
                    .then_some(0x06e0_0010 ^ signed(sign, 22) | position << 16 | r(rd, 12)? | source)?
            }
            Self::BitInsert { rd, rn, lsb, width } => {
                // `bfc` is `bfi` from `pc`.
                let fields = bit_field(rd, rn.unwrap_or(Reg::PC), lsb, width)?;
                let msb = lsb + width - 1;
                0x07c0_0010 | fields | u32::from(msb) << 16
            }
            Self::Unary { op, rd, rm } => op.encode() | r(rd, 12)? | r(rm, 0)?,
            _ => return self.encode_transfer(),
        })
    }

    fn encode_transfer(&self) -> Option<u32> {
        Some(match *self {
            Self::Load { width, rt, address } => LOAD | transfer(width, rt, address)?,
            Self::Store { width, rt, address } => transfer(width.unsigned(), rt, address)?,
            Self::LoadPair { rt, rt2, address } => 0xd0 | pair(rt, rt2, 12)? | address.encode_short()?,
            Self::StorePair { rt, rt2, address } => 0xf0 | pair(rt, rt2, 12)? | address.encode_short()?,
            Self::LoadMultiple { mode, base, write_back, regs } if !regs.is_empty() => {
                0x0810_0000 | (mode as u32) << 23 | bit(write_back, 21) | r(base, 16)? | u32::from(regs.0)
            }
            Self::StoreMultiple { mode, base, write_back, regs } if !regs.is_empty() => {
                0x0800_0000 | (mode as u32) << 23 | bit(write_back, 21) | r(base, 16)? | u32::from(regs.0)
            }
            // One register is pushed by `str` and popped by `ldr`, and several by `stm` and `ldm`.
            Self::Push { regs } if !regs.is_empty() => match regs.single() {
                Some(rt) if rt != Reg::SP => 0x052d_0004 | r(rt, 12)?,
                _ => 0x092d_0000 | u32::from(regs.0),
            },
            Self::Pop { regs } if !regs.is_empty() => match regs.single() {
                Some(rt) => 0x049d_0004 | r(rt, 12)?,
                None => 0x08bd_0000 | u32::from(regs.0),
            },
            Self::FloatPush { first, count } => 0x0d2d_0b00 | doubles(first, count)?,
            Self::FloatPop { first, count } => 0x0cbd_0b00 | doubles(first, count)?,
            _ => return self.encode_control(),
        })
    }

    /// Synchronisation, hints and branches.
    fn encode_control(&self) -> Option<u32> {
        Some(match *self {
            Self::LoadExclusive { width, rt, base } => {
                0x0190_0f9f | exclusive(width) | r(base, 16)? | r(rt, 12)?
            }
            Self::StoreExclusive { width, status, rt, base } if ![rt, base].contains(&status) => {
                0x0180_0f90 | exclusive(width) | r(base, 16)? | r(status, 12)? | r(rt, 0)?
            }
            Self::LoadExclusivePair { rt, rt2, base } => 0x01b0_0f9f | r(base, 16)? | pair(rt, rt2, 12)?,
            Self::StoreExclusivePair { status, rt, rt2, base } if ![rt, rt2, base].contains(&status) => {
                0x01a0_0f90 | r(base, 16)? | r(status, 12)? | pair(rt, rt2, 0)?
            }
            Self::ClearExclusive => 0xf57f_f01f,
            Self::Barrier => 0xf57f_f05b,
            Self::Preload { base, offset } => {
                0xf050_f000 | Address { offset, ..Address::at(base, 0) }.encode_long()?
            }
            Self::Undefined { code } => 0x07f0_00f0 | split(code.into(), 4, 8),
            Self::Breakpoint => 0x0120_0070,
            Self::Nop => 0x0320_f000,
            Self::ThreadPointer { rd } => 0x0e1d_0f70 | r(rd, 12)?,

            Self::Branch { .. } | Self::TailCall { .. } => 0x0a00_0000 | BRANCH_TO_SELF,
            Self::Call { .. } => 0x0b00_0000 | BRANCH_TO_SELF,
            Self::BranchReg { rm } => 0x012f_ff10 | r(rm, 0)?,
            Self::CallReg { rm } => 0x012f_ff30 | r(rm, 0)?,
            _ => return self.encode_float(),
        })
    }

    /// An even S register has the same field as its D register, so only the size bit tells them apart.
    fn encode_float(&self) -> Option<u32> {
        Some(match *self {
            Self::Float { op, precision, rd, rn, rm } => {
                op.encode() | size(precision) | d(rd, 12)? | d(rn, 16)? | d(rm, 0)?
            }
            Self::FloatUnary { op, precision, rd, rm } => {
                op.encode() | size(precision) | d(rd, 12)? | d(rm, 0)?
            }
            Self::FloatMoveImmediate { precision, rd, value } => {
                0x0eb0_0a00 | size(precision) | d(rd, 12)? | split(value.0.into(), 4, 16)
            }
            Self::MoveHalf { rd, to, rm, from } => {
                FloatUnaryOp::Move.encode() | (to as u32) << 22 | (from as u32) << 5 | d(rd, 12)? | d(rm, 0)?
            }
            Self::CoreToSingle { rd, rm } => 0x0e00_0a10 | d(rd, 16)? | r(rm, 12)?,
            Self::SingleToCore { rd, rm } => 0x0e10_0a10 | d(rm, 16)? | r(rd, 12)?,
            Self::CoreToDouble { rd, low, high } => 0x0c40_0b10 | r(high, 16)? | r(low, 12)? | d(rd, 0)?,
            Self::DoubleToCore { low, high, rm } if low != high => {
                0x0c50_0b10 | r(high, 16)? | r(low, 12)? | d(rm, 0)?
            }
            Self::FloatCompare { precision, rn, rm } => {
                0x0eb4_0a40 | size(precision) | d(rn, 12)? | rm.map_or(Some(1 << 16), |rm| d(rm, 0))?
            }
            Self::FloatFlags => 0x0ef1_fa10,
            Self::Convert { conversion, rd, rm } => conversion.encode() | d(rd, 12)? | d(rm, 0)?,
            Self::FloatLoad { precision, rt, base, offset } => {
                LOAD | float_transfer(precision, rt, base, offset)?
            }
            Self::FloatLoadAndStep { precision, rt, base } => LOAD | float_step(precision, rt, base)?,
            Self::FloatStoreAndStep { precision, rt, base } => float_step(precision, rt, base)?,
            Self::FloatStore { precision, rt, base, offset } => float_transfer(precision, rt, base, offset)?,
            _ => return None,
        })
    }
}

fn bit(set: bool, position: u32) -> u32 {
    u32::from(set) << position
}

/// A bit that is set for the signed form. Where the manual clears it instead, the caller joins it with `^`.
fn signed(sign: Sign, position: u32) -> u32 {
    bit(sign == Sign::Signed, position)
}

fn size(precision: Precision) -> u32 {
    (precision as u32) << 8
}

/// A core register's field.
fn r(reg: Reg, position: u32) -> Option<u32> {
    reg.is_core().then(|| reg.number() << position)
}

/// A D or S register's field. The bit that selects an odd S register lies apart from it.
fn d(reg: Reg, position: u32) -> Option<u32> {
    let double = reg.enclosing_double();
    let is_odd = reg.is_single() && reg.number() % 2 == 1;
    let odd_position = match position {
        0 => 5,
        12 => 22,
        _ => 7,
    };
    double.is_double().then(|| double.number() << position | bit(is_odd, odd_position))
}

/// A value whose low bits stay where they are, while the rest move up to `position`.
fn split(value: u32, low_bits: u32, position: u32) -> u32 {
    let low = value & ((1 << low_bits) - 1);
    let high = value >> low_bits;
    (high << position) | low
}

/// The registers of a multiplication or a division, which lie elsewhere than those of other instructions.
fn product(rd: Reg, rn: Reg, rm: Reg) -> Option<u32> {
    Some(r(rd, 16)? | r(rm, 8)? | r(rn, 0)?)
}

fn bit_field(rd: Reg, rn: Reg, lsb: u8, width: u8) -> Option<u32> {
    let fits = width > 0 && lsb.saturating_add(width) <= 32;
    fits.then_some(r(rd, 12)? | u32::from(lsb) << 7 | r(rn, 0)?)
}

/// Only the first of a pair of registers is encoded.
fn pair(rt: Reg, rt2: Reg, position: u32) -> Option<u32> {
    let is_pair = rt.number().is_multiple_of(2) && rt2 == rt.plus(1) && rt != Reg::LR;
    if is_pair { r(rt, position) } else { None }
}

/// The range of a `vpush` or `vpop`. Its length is counted in words.
fn doubles(first: u8, count: u8) -> Option<u32> {
    (count > 0 && first.saturating_add(count) <= 16).then(|| u32::from(first) << 12 | u32::from(count) << 1)
}

/// The size field of an exclusive access.
fn exclusive(width: Width) -> u32 {
    match width {
        Width::Word => 0,
        Width::U8 | Width::I8 => 2 << 21,
        Width::U16 | Width::I16 => 3 << 21,
    }
}

/// A store of one core register. With [`LOAD`] it is a load.
fn transfer(width: Width, rt: Reg, address: Address) -> Option<u32> {
    let writes_back = address.indexing != Indexing::Offset;
    if writes_back && rt == address.base {
        return None;
    }
    let access = match width {
        Width::Word => address.encode_long()?,
        Width::U8 => 1 << 22 | address.encode_long()?,
        Width::U16 => 0xb0 | address.encode_short()?,
        Width::I8 => 0xd0 | address.encode_short()?,
        Width::I16 => 0xf0 | address.encode_short()?,
    };
    Some(access | r(rt, 12)?)
}

/// `vstmia` of one register. It is `vstr` at the offset of the register's size, with write-back in place of pre-indexing.
fn float_step(precision: Precision, rt: Reg, base: Reg) -> Option<u32> {
    const PRE_INDEXED: u32 = 1 << 24;
    const WRITE_BACK: u32 = 1 << 21;
    Some(float_transfer(precision, rt, base, precision.bytes())? & !PRE_INDEXED | WRITE_BACK)
}

fn float_transfer(precision: Precision, rt: Reg, base: Reg, offset: i32) -> Option<u32> {
    let fields =
        size(precision) | d(rt, 12)? | r(base, 16)? | bit(offset >= 0, 23) | offset.unsigned_abs() >> 2;
    Offset::Imm(offset).fits_float().then_some(0x0d00_0a00 | fields)
}

impl Address {
    /// The form for words and unsigned bytes.
    fn encode_long(self) -> Option<u32> {
        if !self.offset.fits(Width::Word) {
            return None;
        }
        let offset = match self.offset {
            Offset::Imm(offset) => offset.unsigned_abs(),
            Offset::Reg { index, shift, .. } => 1 << 25 | shift.encode()? | r(index, 0)?,
        };
        Some(1 << 26 | self.encode_base()? | offset)
    }

    /// The form for halves, signed bytes and pairs.
    fn encode_short(self) -> Option<u32> {
        if !self.offset.fits_pair() {
            return None;
        }
        let offset = match self.offset {
            Offset::Imm(offset) => 1 << 22 | split(offset.unsigned_abs(), 4, 8),
            Offset::Reg { index, .. } => r(index, 0)?,
        };
        Some(self.encode_base()? | offset)
    }

    fn encode_base(self) -> Option<u32> {
        let direction = match self.offset {
            Offset::Imm(..0) | Offset::Reg { subtract: true, .. } => 0,
            _ => UP,
        };
        let indexing = bit(self.indexing != Indexing::Post, 24) | bit(self.indexing == Indexing::Pre, 21);
        Some(direction | indexing | r(self.base, 16)?)
    }
}

impl Shift {
    fn encode(self) -> Option<u32> {
        match (self.op, self.amount) {
            (_, 0) => Some(0),
            (_, 1..32) | (ShiftOp::Lsr | ShiftOp::Asr, 32) => {
                Some(u32::from(self.amount % 32) << 7 | (self.op as u32) << 5)
            }
            _ => None,
        }
    }
}

impl Operand2 {
    fn encode(self) -> Option<u32> {
        Some(match self {
            Self::Imm(value) => 1 << 25 | Self::encode_immediate(value)?,
            Self::Reg(rm) => r(rm, 0)?,
            Self::Shifted(rm, shift) => shift.encode()? | r(rm, 0)?,
            Self::ShiftedByReg(rm, op, amount) => r(amount, 8)? | (op as u32) << 5 | 1 << 4 | r(rm, 0)?,
        })
    }
}

impl UnaryOp {
    fn encode(self) -> u32 {
        match self {
            Self::Clz => 0x016f_0f10,
            Self::Rbit => 0x06ff_0f30,
            Self::Rev => 0x06bf_0f30,
            Self::Rev16 => 0x06bf_0fb0,
            Self::Revsh => 0x06ff_0fb0,
        }
    }
}

impl FloatOp {
    fn encode(self) -> u32 {
        match self {
            Self::MulAdd => 0x0e00_0a00,
            Self::MulSub => 0x0e00_0a40,
            Self::Mul => 0x0e20_0a00,
            Self::NegMul => 0x0e20_0a40,
            Self::Add => 0x0e30_0a00,
            Self::Sub => 0x0e30_0a40,
            Self::Div => 0x0e80_0a00,
        }
    }
}

impl FloatUnaryOp {
    fn encode(self) -> u32 {
        match self {
            Self::Move => 0x0eb0_0a40,
            Self::Abs => 0x0eb0_0ac0,
            Self::Neg => 0x0eb1_0a40,
            Self::Sqrt => 0x0eb1_0ac0,
        }
    }
}

impl Conversion {
    fn encode(self) -> u32 {
        match self {
            Self::SingleToDouble => 0x0eb7_0ac0,
            Self::DoubleToSingle => 0x0eb7_0bc0,
            Self::IntToFloat(sign, precision) => 0x0eb8_0a40 | signed(sign, 7) | size(precision),
            Self::FloatToInt(sign, precision) => 0x0ebc_0ac0 | signed(sign, 16) | size(precision),
        }
    }
}
