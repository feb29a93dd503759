//! ARMv7-A instructions, in the A32 encoding with VFPv3-D16.
//!
//! One type serves from selection to emission. The condition, the set-flags bit, the flexible second operand
//! and the addressing mode are data, not opcodes. Fields have the names that the architecture manual gives
//! them: `rd` is a result, `rn` and `rm` are operands, and `rt` is transferred to or from memory.
//!
//! A single-precision operand is named by its S register, or else by a D register, which then means the low half.

mod build;
mod condition;
mod custom;
mod display;
mod effects;
mod encode;
mod operand;
mod operation;
mod register;

pub(crate) use build::{
    add_immediate, alu, compare, load_word, mov, move_immediate, move_word, shifted, store_word,
};
pub(crate) use condition::Condition;
pub(crate) use custom::Custom;
pub(crate) use effects::Role;
use firth_irgraph::Sign;
pub(crate) use operand::{Address, FloatImmediate, Indexing, Offset, Operand2, Shift, ShiftOp};
pub(crate) use operation::{
    AluOp, CompareOp, Conversion, FloatOp, FloatUnaryOp, Half, MultipleMode, Precision, UnaryOp, Via, Width,
};
pub(crate) use register::{Reg, RegList};

pub(crate) use crate::object::{Label, Sym};

/// An instruction, which runs if its condition holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Inst {
    /// It is `Al` for `clrex`, `dmb`, `pld`, `udf`, `bkpt` and users' own: see [`Inst::is_predicable`].
    pub(crate) cond: Condition,
    pub(crate) kind: Kind,
}

impl From<Kind> for Inst {
    fn from(kind: Kind) -> Self {
        Self { cond: Condition::Al, kind }
    }
}

/// What an instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    /// `rd = rn op operand`.
    Alu { op: AluOp, set_flags: bool, rd: Reg, rn: Reg, operand: Operand2 },
    /// `mov`, or `mvn` if inverted. Shifts are moves.
    Move { invert: bool, set_flags: bool, rd: Reg, operand: Operand2 },
    /// Sets the flags from `rn op operand`.
    Compare { op: CompareOp, rn: Reg, operand: Operand2 },
    /// `rd = value`.
    Movw { rd: Reg, value: u16 },
    /// Replaces the upper half of `rd`.
    Movt { rd: Reg, value: u16 },

    /// `rd = rn * rm`.
    Mul { set_flags: bool, rd: Reg, rn: Reg, rm: Reg },
    /// `mla` and `mls`: `rd = ra ± rn * rm`.
    MulAdd { subtract: bool, rd: Reg, rn: Reg, rm: Reg, ra: Reg },
    /// `umull`, `smull`, `umlal` and `smlal`. `low` and `high` differ.
    MulLong { sign: Sign, accumulate: bool, low: Reg, high: Reg, rn: Reg, rm: Reg },
    /// `smmul`: the upper word of the signed product.
    MulHigh { rd: Reg, rn: Reg, rm: Reg },
    /// `smulxy` and `smlaxy`: the signed product of a half of `rn` and a half of `rm`, plus `add`.
    MulHalves { halves: (Half, Half), rd: Reg, rn: Reg, rm: Reg, add: Option<Reg> },
    /// `sdiv` and `udiv`, which not every ARMv7-A core has.
    Div { sign: Sign, rd: Reg, rn: Reg, rm: Reg },

    /// `sxtb`, `uxtah` and the like: `rd = add + extend(rm ror rotate)`, from any width but a word. The
    /// rotation is 0, 8, 16 or 24.
    Extend { from: Width, rd: Reg, add: Option<Reg>, rm: Reg, rotate: u8 },
    /// `ubfx` and `sbfx`.
    BitExtract { sign: Sign, rd: Reg, rn: Reg, lsb: u8, width: u8 },
    /// `ssat` or `usat`: the shifted `rn`, clamped to what fits in so many bits. The shift is `lsl` or `asr`, by less than 32.
    Saturate { sign: Sign, rd: Reg, bits: u8, rn: Reg, shift: Shift },
    /// `bfi`, or `bfc` without `rn`.
    BitInsert { rd: Reg, rn: Option<Reg>, lsb: u8, width: u8 },
    /// `rd = op rm`.
    Unary { op: UnaryOp, rd: Reg, rm: Reg },

    /// `ldr`, `ldrsh` and the like. With write-back, `rt` is not the base.
    Load { width: Width, rt: Reg, address: Address },
    /// `str`, `strh` and `strb`. The width's sign counts for nothing, in [`Offset::fits`] too if you ask with
    /// [`Width::unsigned`].
    Store { width: Width, rt: Reg, address: Address },
    /// `ldrd`. `rt` is even, `rt2` is the next, and neither is the index.
    LoadPair { rt: Reg, rt2: Reg, address: Address },
    /// `strd`. `rt` is even and `rt2` is the next.
    StorePair { rt: Reg, rt2: Reg, address: Address },
    /// `ldm`.
    LoadMultiple { mode: MultipleMode, base: Reg, write_back: bool, regs: RegList },
    /// `stm`.
    StoreMultiple { mode: MultipleMode, base: Reg, write_back: bool, regs: RegList },
    /// `push`.
    Push { regs: RegList },
    /// `pop`. With `pc` it returns.
    Pop { regs: RegList },
    /// `vpush` of so many D registers, from `d<first>`.
    FloatPush { first: u8, count: u8 },
    /// `vpop` of so many D registers, from `d<first>`.
    FloatPop { first: u8, count: u8 },

    /// `ldrex`, `ldrexh` and `ldrexb`, which extend with zeros whatever the width's sign.
    LoadExclusive { width: Width, rt: Reg, base: Reg },
    /// `strex`, `strexh` and `strexb`. `status` differs from the other registers.
    StoreExclusive { width: Width, status: Reg, rt: Reg, base: Reg },
    /// `ldrexd`. `rt` is even and `rt2` is the next.
    LoadExclusivePair { rt: Reg, rt2: Reg, base: Reg },
    /// `strexd`. `rt` is even, `rt2` is the next, and `status` differs from the other registers.
    StoreExclusivePair { status: Reg, rt: Reg, rt2: Reg, base: Reg },
    /// `clrex`.
    ClearExclusive,
    /// `dmb ish`.
    Barrier,
    /// `pld`, with the offsets of a word's load.
    Preload { base: Reg, offset: Offset },
    /// `udf`.
    Undefined { code: u16 },
    /// `bkpt #0`, which Linux reports as `SIGTRAP`.
    Breakpoint,
    /// `nop`.
    Nop,
    /// Reads the thread pointer from coprocessor 15.
    ThreadPointer { rd: Reg },

    /// `b` to a label, at any distance.
    Branch { target: Label },
    /// `bl`. It may change `ip`, as the linker's veneers do.
    Call { callee: Sym },
    /// `b` to a symbol. It may change `ip` too.
    TailCall { callee: Sym },
    /// `bx`.
    BranchReg { rm: Reg },
    /// `blx`.
    CallReg { rm: Reg },

    /// `rd = rn op rm`.
    Float { op: FloatOp, precision: Precision, rd: Reg, rn: Reg, rm: Reg },
    /// `rd = op rm`.
    FloatUnary { op: FloatUnaryOp, precision: Precision, rd: Reg, rm: Reg },
    /// `vmov` of an immediate.
    FloatMoveImmediate { precision: Precision, rd: Reg, value: FloatImmediate },
    /// `vmov.f32` from a half of `rm` to a half of `rd`, which are D registers.
    MoveHalf { rd: Reg, to: Half, rm: Reg, from: Half },
    /// `vmov` from a core register to a single.
    CoreToSingle { rd: Reg, rm: Reg },
    /// `vmov` from a single to a core register.
    SingleToCore { rd: Reg, rm: Reg },
    /// `vmov` from two core registers to a double.
    CoreToDouble { rd: Reg, low: Reg, high: Reg },
    /// `vmov` from a double to two core registers, which differ.
    DoubleToCore { low: Reg, high: Reg, rm: Reg },
    /// `vcmp` of `rn` with `rm`, or with zero. It sets the VFP's own flags.
    FloatCompare { precision: Precision, rn: Reg, rm: Option<Reg> },
    /// `vmrs`: copies the VFP's flags to the core's.
    FloatFlags,
    /// `vcvt`. An integer is held in a single.
    Convert { conversion: Conversion, rd: Reg, rm: Reg },
    /// `vldr`: see [`Offset::fits_float`].
    FloatLoad { precision: Precision, rt: Reg, base: Reg, offset: i32 },
    /// `vstr`: see [`Offset::fits_float`].
    FloatStore { precision: Precision, rt: Reg, base: Reg, offset: i32 },
    /// `vldmia base!, {rt}`, which is the VFP's only load with a post-increment.
    FloatLoadAndStep { precision: Precision, rt: Reg, base: Reg },
    /// `vstmia base!, {rt}`.
    FloatStoreAndStep { precision: Precision, rt: Reg, base: Reg },

    /// The instruction of a user's operation.
    Custom(Custom),

    /// Pseudo-instruction: `ldr` from a literal pool.
    #[cfg_attr(not(test), expect(dead_code, reason = "only the tests of literal pools ask for one directly"))]
    Literal { rd: Reg, value: u32 },
    /// Pseudo-instruction: `vldr` from a literal pool.
    FloatLiteral { precision: Precision, rd: Reg, bits: u64 },
    /// Pseudo-instruction: a symbol's address plus the addend. It is two instructions and a literal; an
    /// addend to what comes from the GOT takes further `add`s.
    SymbolAddress { via: Via, rd: Reg, symbol: Sym, addend: i32 },
    /// Pseudo-instruction: a load from a symbol plus the addend, at a fixed distance from `pc`. It is two
    /// instructions and a literal.
    LoadSymbol { width: Width, rt: Reg, symbol: Sym, addend: i32 },
    /// Pseudo-instruction: a label's address.
    #[cfg_attr(not(test), expect(dead_code, reason = "only the tests of literal pools ask for one directly"))]
    LabelAddress { rd: Reg, label: Label },
    /// Pseudo-instruction: goes to the target at `index` in the function's jump table number `table`, or to
    /// the table's default if the condition fails. It never falls through.
    JumpTable { index: Reg, table: u32 },
}

impl Kind {
    /// This instruction, under a condition.
    pub(crate) fn when(self, cond: Condition) -> Inst {
        Inst { cond, kind: self }
    }
}

// Every phase copies instructions, so a larger variant would slow them all.
const _: () = assert!(size_of::<Inst>() <= 48);
