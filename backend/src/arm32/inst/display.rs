//! Instructions in the unified syntax of the GNU assembler. Debug dumps use the same text, and add virtual
//! registers and pseudo-instructions.

use std::fmt::{self, Display, Formatter};

use firth_irgraph::Sign;

use super::{
    Address, AluOp, CompareOp, Condition, Conversion, FloatOp, FloatUnaryOp, Half, Indexing, Inst, Kind,
    MultipleMode, Offset, Operand2, Precision, Reg, Shift, ShiftOp, Sym, UnaryOp, Via, Width,
};

/// Writes `mnemonic parts; suffix => operands`, with the condition after the mnemonic.
///
/// So `line!(f, cond, "vadd"; ".f32" => a, b, c)` writes `vaddeq.f32 a, b, c` if the condition is `Eq`.
macro_rules! line {
    ($f:ident, $cond:expr, $($part:expr),+ $(; $suffix:expr)? $(=> $first:expr $(, $operand:expr)*)?) => {{
        $($f.write_str($part)?;)+
        $f.write_str($cond.suffix())?;
        $($f.write_str($suffix)?;)?
        $(
            $f.write_str(" ")?;
            $first.fmt($f)?;
            $($f.write_str(", ")?; $operand.fmt($f)?;)*
        )?
        Ok(())
    }};
}

/// One match without a wildcard, so that a new kind does not compile until it has a spelling.
impl Display for Inst {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let c = self.cond;
        match self.kind {
            Kind::Alu { op, set_flags, rd, rn, operand } => {
                line!(f, c, op.name(), s(set_flags) => rd, rn, operand)
            }
            Kind::Move { invert, set_flags, rd, operand } => write_move(f, c, invert, set_flags, rd, operand),
            Kind::Compare { op, rn, operand } => line!(f, c, op.name() => rn, operand),
            Kind::Movw { rd, value } => line!(f, c, "movw" => rd, immediate(value)),
            Kind::Movt { rd, value } => line!(f, c, "movt" => rd, immediate(value)),

            Kind::Mul { set_flags, rd, rn, rm } => line!(f, c, "mul", s(set_flags) => rd, rn, rm),
            Kind::MulAdd { subtract, rd, rn, rm, ra } => {
                line!(f, c, if subtract { "mls" } else { "mla" } => rd, rn, rm, ra)
            }
            Kind::MulLong { sign, accumulate, low, high, rn, rm } => {
                line!(f, c, letter(sign), if accumulate { "mlal" } else { "mull" } => low, high, rn, rm)
            }
            Kind::MulHigh { rd, rn, rm } => line!(f, c, "smmul" => rd, rn, rm),
            Kind::MulHalves { halves: (x, y), rd, rn, rm, add } => match add {
                None => line!(f, c, "smul", x.name(), y.name() => rd, rn, rm),
                Some(ra) => line!(f, c, "smla", x.name(), y.name() => rd, rn, rm, ra),
            },
            Kind::Div { sign, rd, rn, rm } => line!(f, c, letter(sign), "div" => rd, rn, rm),

            Kind::Extend { from, rd, add, rm, rotate } => write_extend(f, c, from, rd, add, rm, rotate),
            Kind::BitExtract { sign, rd, rn, lsb, width } => {
                line!(f, c, letter(sign), "bfx" => rd, rn, immediate(lsb), immediate(width))
            }
            Kind::Saturate { sign, rd, bits, rn, shift } => {
                line!(f, c, letter(sign), "sat" => rd, immediate(bits), Operand2::Shifted(rn, shift))
            }
            Kind::BitInsert { rd, rn, lsb, width } => match rn {
                None => line!(f, c, "bfc" => rd, immediate(lsb), immediate(width)),
                Some(rn) => line!(f, c, "bfi" => rd, rn, immediate(lsb), immediate(width)),
            },
            Kind::Unary { op, rd, rm } => line!(f, c, op.name() => rd, rm),

            Kind::Load { width, rt, address } => line!(f, c, "ldr", width.name() => rt, address),
            Kind::Store { width, rt, address } => line!(f, c, "str", width.unsigned().name() => rt, address),
            Kind::LoadPair { rt, rt2, address } => line!(f, c, "ldrd" => rt, rt2, address),
            Kind::StorePair { rt, rt2, address } => line!(f, c, "strd" => rt, rt2, address),
            Kind::LoadMultiple { mode, base, write_back, regs } => {
                line!(f, c, "ldm", mode.name() => updated(base, write_back), regs)
            }
            Kind::StoreMultiple { mode, base, write_back, regs } => {
                line!(f, c, "stm", mode.name() => updated(base, write_back), regs)
            }
            Kind::Push { regs } => line!(f, c, "push" => regs),
            Kind::Pop { regs } => line!(f, c, "pop" => regs),
            Kind::FloatPush { first, count } => line!(f, c, "vpush" => Reg::doubles(first, count)),
            Kind::FloatPop { first, count } => line!(f, c, "vpop" => Reg::doubles(first, count)),

            Kind::LoadExclusive { width, rt, base } => {
                line!(f, c, "ldrex", width.unsigned().name() => rt, Address::at(base, 0))
            }
            Kind::StoreExclusive { width, status, rt, base } => {
                line!(f, c, "strex", width.unsigned().name() => status, rt, Address::at(base, 0))
            }
            Kind::LoadExclusivePair { rt, rt2, base } => {
                line!(f, c, "ldrexd" => rt, rt2, Address::at(base, 0))
            }
            Kind::StoreExclusivePair { status, rt, rt2, base } => {
                line!(f, c, "strexd" => status, rt, rt2, Address::at(base, 0))
            }
            Kind::ClearExclusive => line!(f, c, "clrex"),
            Kind::Barrier => line!(f, c, "dmb" => "ish"),
            Kind::Preload { base, offset } => {
                line!(f, c, "pld" => Address { offset, ..Address::at(base, 0) })
            }
            Kind::Undefined { code } => line!(f, c, "udf" => immediate(code)),
            Kind::Custom(custom) => {
                write!(f, "operation {}", custom.operation)?;
                custom.registers().try_for_each(|reg| write!(f, ", {reg}"))
            }
            Kind::Breakpoint => line!(f, c, "bkpt" => immediate(0)),
            Kind::Nop => line!(f, c, "nop"),
            Kind::ThreadPointer { rd } => line!(f, c, "mrc" => "p15, 0", rd, "c13, c0, 3"),

            Kind::Branch { target } => line!(f, c, "b" => target),
            Kind::Call { callee } => line!(f, c, "bl" => callee),
            Kind::TailCall { callee } => line!(f, c, "b" => callee),
            Kind::BranchReg { rm } => line!(f, c, "bx" => rm),
            Kind::CallReg { rm } => line!(f, c, "blx" => rm),

            Kind::Float { op, precision: p, rd, rn, rm } => {
                line!(f, c, op.name(); p.name() => p.view(rd), p.view(rn), p.view(rm))
            }
            Kind::FloatUnary { op, precision: p, rd, rm } => {
                line!(f, c, op.name(); p.name() => p.view(rd), p.view(rm))
            }
            Kind::FloatMoveImmediate { precision: p, rd, value } => {
                line!(f, c, "vmov"; p.name() => p.view(rd), format_args!("#{:?}", value.value()))
            }
            Kind::MoveHalf { rd, to, rm, from } => line!(f, c, "vmov"; ".f32" => to.view(rd), from.view(rm)),
            Kind::CoreToSingle { rd, rm } => line!(f, c, "vmov" => Half::Low.view(rd), rm),
            Kind::SingleToCore { rd, rm } => line!(f, c, "vmov" => rd, Half::Low.view(rm)),
            Kind::CoreToDouble { rd, low, high } => line!(f, c, "vmov" => rd, low, high),
            Kind::DoubleToCore { low, high, rm } => line!(f, c, "vmov" => low, high, rm),
            Kind::FloatCompare { precision: p, rn, rm } => match rm {
                None => line!(f, c, "vcmp"; p.name() => p.view(rn), "#0"),
                Some(rm) => line!(f, c, "vcmp"; p.name() => p.view(rn), p.view(rm)),
            },
            Kind::FloatFlags => line!(f, c, "vmrs" => "APSR_nzcv, fpscr"),
            Kind::Convert { conversion, rd, rm } => write_conversion(f, c, conversion, rd, rm),
            Kind::FloatLoad { precision, rt, base, offset } => {
                line!(f, c, "vldr" => precision.view(rt), Address::at(base, offset))
            }
            Kind::FloatLoadAndStep { precision, rt, base } => {
                line!(f, c, "vldmia" => format_args!("{base}!"), format_args!("{{{}}}", precision.view(rt)))
            }
            Kind::FloatStoreAndStep { precision, rt, base } => {
                line!(f, c, "vstmia" => format_args!("{base}!"), format_args!("{{{}}}", precision.view(rt)))
            }
            Kind::FloatStore { precision, rt, base, offset } => {
                line!(f, c, "vstr" => precision.view(rt), Address::at(base, offset))
            }

            Kind::Literal { rd, value } => line!(f, c, "ldr" => rd, format_args!("={value:#x}")),
            Kind::FloatLiteral { precision, rd, bits } => {
                line!(f, c, "vldr" => precision.view(rd), format_args!("={bits:#x}"))
            }
            Kind::SymbolAddress { via, rd, symbol: target, addend } => {
                line!(f, c, "adr" => rd, format_args!("{target}{}{addend:+}", via.operator()))
            }
            Kind::LoadSymbol { width, rt, symbol: target, addend } => {
                line!(f, c, "ldr" => rt, format_args!("{width:?} {target}{addend:+}"))
            }
            Kind::LabelAddress { rd, label } => line!(f, c, "adr" => rd, label),
            Kind::JumpTable { index, table } => line!(f, c, "switch" => index, format_args!("table{table}")),
        }
    }
}

/// The unified syntax spells a move of a shifted register as the shift.
fn write_move(
    f: &mut Formatter<'_>,
    c: Condition,
    invert: bool,
    set_flags: bool,
    rd: Reg,
    operand: Operand2,
) -> fmt::Result {
    match operand {
        _ if invert => line!(f, c, "mvn", s(set_flags) => rd, operand),
        Operand2::Shifted(rm, Shift { op, amount: amount @ 1.. }) => {
            line!(f, c, op.name(), s(set_flags) => rd, rm, immediate(amount))
        }
        Operand2::ShiftedByReg(rm, op, amount) => line!(f, c, op.name(), s(set_flags) => rd, rm, amount),
        _ => line!(f, c, "mov", s(set_flags) => rd, operand),
    }
}

fn write_extend(
    f: &mut Formatter<'_>,
    c: Condition,
    from: Width,
    rd: Reg,
    add: Option<Reg>,
    rm: Reg,
    rotate: u8,
) -> fmt::Result {
    let stem = if from == from.unsigned() { "uxt" } else { "sxt" };
    let operand = Operand2::Shifted(rm, Shift { op: ShiftOp::Ror, amount: rotate });
    match add {
        None => line!(f, c, stem, from.unsigned().name() => rd, operand),
        Some(rn) => line!(f, c, stem, "a", from.unsigned().name() => rd, rn, operand),
    }
}

fn write_conversion(
    f: &mut Formatter<'_>,
    c: Condition,
    conversion: Conversion,
    rd: Reg,
    rm: Reg,
) -> fmt::Result {
    let [(to_name, to), (from_name, from)] = conversion.formats();
    write!(f, "vcvt{}{to_name}{from_name} {}, {}", c.suffix(), to.view(rd), from.view(rm))
}

/// The suffix of an instruction that sets the flags.
fn s(set_flags: bool) -> &'static str {
    if set_flags { "s" } else { "" }
}

fn immediate(value: impl Display) -> impl Display {
    fmt::from_fn(move |f| f.write_str("#").and_then(|()| value.fmt(f)))
}

fn updated(base: Reg, write_back: bool) -> impl Display {
    fmt::from_fn(move |f| write!(f, "{base}{}", if write_back { "!" } else { "" }))
}

fn letter(sign: Sign) -> &'static str {
    if sign == Sign::Signed { "s" } else { "u" }
}

impl Display for Sym {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Runtime(name) => f.write_str(name),
            Self::Entity(entity) => write!(f, "{entity:?}"),
            Self::Label(function, number) => write!(f, "{function:?}.label{number}"),
        }
    }
}

/// With its leading comma, or nothing for no shift.
impl Display for Shift {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.amount == 0 { Ok(()) } else { write!(f, ", {} #{}", self.op.name(), self.amount) }
    }
}

impl Display for Operand2 {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Imm(value @ ..=0xffff) => immediate(value).fmt(f),
            Self::Imm(value) => write!(f, "#{value:#x}"),
            Self::Reg(rm) => rm.fmt(f),
            Self::Shifted(rm, shift) => write!(f, "{rm}{shift}"),
            Self::ShiftedByReg(rm, op, amount) => write!(f, "{rm}, {} {amount}", op.name()),
        }
    }
}

impl Display for Offset {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Imm(offset) => immediate(offset).fmt(f),
            Self::Reg { index, subtract, shift } => {
                write!(f, "{}{index}{shift}", if subtract { "-" } else { "" })
            }
        }
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { base, offset, indexing, .. } = self;
        match indexing {
            Indexing::Offset if *offset == Offset::Imm(0) => write!(f, "[{base}]"),
            Indexing::Offset => write!(f, "[{base}, {offset}]"),
            Indexing::Pre => write!(f, "[{base}, {offset}]!"),
            Indexing::Post => write!(f, "[{base}], {offset}"),
        }
    }
}

impl Reg {
    /// The list of so many D registers, from `d<first>`.
    pub(crate) fn doubles(first: u8, count: u8) -> impl Display {
        fmt::from_fn(move |f| match count {
            1 => write!(f, "{{d{first}}}"),
            _ => write!(f, "{{d{first}-d{}}}", first + count - 1),
        })
    }
}

impl Half {
    /// The S register that is this half of a D register.
    fn view(self, reg: Reg) -> impl Display {
        fmt::from_fn(move |f| match self {
            _ if reg.is_double() => reg.half(self).fmt(f),
            Self::Low => reg.fmt(f),
            Self::High => write!(f, "{reg}[1]"),
        })
    }
}

impl Precision {
    /// The name of a D register that holds a float of this precision.
    pub(crate) fn view(self, reg: Reg) -> impl Display {
        fmt::from_fn(move |f| if self == Self::Single { Half::Low.view(reg).fmt(f) } else { reg.fmt(f) })
    }
}

impl Conversion {
    /// The data type and the size of register, for the result and for the operand.
    fn formats(self) -> [(&'static str, Precision); 2] {
        let float = |precision: Precision| (precision.name(), precision);
        let int = |sign| (if sign == Sign::Signed { ".s32" } else { ".u32" }, Precision::Single);
        match self {
            Self::SingleToDouble => [float(Precision::Double), float(Precision::Single)],
            Self::DoubleToSingle => [float(Precision::Single), float(Precision::Double)],
            Self::IntToFloat(sign, precision) => [float(precision), int(sign)],
            Self::FloatToInt(sign, precision) => [int(sign), float(precision)],
        }
    }
}

impl Via {
    /// What follows a symbol to select the relocation.
    pub(crate) fn operator(self) -> &'static str {
        match self {
            Self::Pc => "",
            Self::Got => "(GOT_PREL)",
            Self::TlsOffset => "(GOTTPOFF)",
            Self::TlsDescriptor => "(TLSGD)",
        }
    }
}

macro_rules! names {
    ($($ty:ident { $($variant:ident $name:literal)* })*) => {$(
        impl $ty {
            fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }
        }
    )*};
}

names! {
    AluOp {
        And "and" Eor "eor" Sub "sub" Rsb "rsb" Add "add" Adc "adc" Sbc "sbc" Rsc "rsc" Orr "orr" Bic "bic"
    }
    CompareOp { Tst "tst" Cmp "cmp" Cmn "cmn" }
    ShiftOp { Lsl "lsl" Lsr "lsr" Asr "asr" Ror "ror" }
    UnaryOp { Clz "clz" Rbit "rbit" Rev "rev" Rev16 "rev16" Revsh "revsh" }
    Half { Low "b" High "t" }
    Width { U8 "b" I8 "sb" U16 "h" I16 "sh" Word "" }
    MultipleMode { Da "da" Ia "" Db "db" Ib "ib" }
    Precision { Single ".f32" Double ".f64" }
    FloatOp { Add "vadd" Sub "vsub" Mul "vmul" Div "vdiv" NegMul "vnmul" MulAdd "vmla" MulSub "vmls" }
    FloatUnaryOp { Move "vmov" Abs "vabs" Neg "vneg" Sqrt "vsqrt" }
}
