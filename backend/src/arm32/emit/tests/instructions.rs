//! Random instructions of every kind: the GNU assembler turns their text into their encoding.

use std::collections::HashSet;
use std::mem::discriminant;

use firth_irgraph::Sign;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::{Union, ValueTree};
use proptest::test_runner::TestRunner;

use super::tools::{gnu_assemble, section_bytes};
use crate::arm32::inst::*;

/// A union of strategies, each written as `bindings => value`.
macro_rules! one_of {
    ($($($name:pat in $strategy:expr),* => $value:expr;)*) => {
        Union::new([$((Just(()), $($strategy,)*).prop_map(|(_, $($name,)*)| $value).boxed()),*])
    };
}

fn r() -> impl Strategy<Value = Reg> {
    prop_oneof![13 => (0..13u32).prop_map(Reg::core), 1 => Just(Reg::LR)]
}

fn d() -> impl Strategy<Value = Reg> {
    (0..16u32).prop_map(Reg::double)
}

/// Four different registers, of which the first two are a pair.
fn distinct() -> impl Strategy<Value = [Reg; 4]> {
    (0..6u32, 0..5u32, 5..10u32).prop_map(|(pair, third, fourth)| {
        [0, 1, 2 + third, 2 + fourth].map(|step| Reg::core((2 * pair + step) % 12))
    })
}

fn flag() -> impl Strategy<Value = bool> {
    any::<bool>()
}

fn sign() -> impl Strategy<Value = Sign> {
    select(&[Sign::Signed, Sign::Unsigned][..])
}

fn half() -> impl Strategy<Value = Half> {
    select(&[Half::Low, Half::High][..])
}

fn size() -> impl Strategy<Value = Precision> {
    select(&[Precision::Single, Precision::Double][..])
}

const WIDTHS: &[Width] = &[Width::U8, Width::I8, Width::U16, Width::I16, Width::Word];
const SHIFTS: &[ShiftOp] = &[ShiftOp::Lsl, ShiftOp::Lsr, ShiftOp::Asr, ShiftOp::Ror];

fn shift() -> impl Strategy<Value = Shift> {
    (select(SHIFTS), 0..=32u8).prop_map(|(op, amount)| match op {
        ShiftOp::Lsl | ShiftOp::Ror => Shift { op, amount: amount % 32 },
        _ => Shift { op, amount },
    })
}

fn operand() -> impl Strategy<Value = Operand2> {
    one_of! {
        byte in 0..256u32, half in 0..16u32 => Operand2::immediate(byte.rotate_right(2 * half)).unwrap();
        rm in r() => Operand2::Reg(rm);
        rm in r(), shift in shift() => Operand2::Shifted(rm, shift);
        rm in r(), op in select(SHIFTS), amount in r() => Operand2::ShiftedByReg(rm, op, amount);
    }
}

/// A pair of registers, and an address in others.
fn access() -> impl Strategy<Value = (Reg, Reg, Address)> {
    let indexing = select(&[Indexing::Offset, Indexing::Pre, Indexing::Post][..]);
    let immediate = prop::option::of(prop_oneof![-4095..4096, -255..256, -1..2]);
    let shift = prop_oneof![shift(), Just(Shift::NONE)];
    (distinct(), indexing, immediate, flag(), shift).prop_map(
        |([rt, rt2, base, index], indexing, immediate, subtract, shift)| {
            let offset = immediate.map_or(Offset::Reg { index, subtract, shift }, Offset::Imm);
            (rt, rt2, Address { base, offset, indexing, is_mergeable: false })
        },
    )
}

fn sized_access(signed: bool) -> impl Strategy<Value = (Width, (Reg, Reg, Address))> {
    let fits = move |(width, (.., address)): &(Width, (_, _, Address))| {
        address.offset.fits(if signed { *width } else { width.unsigned() })
    };
    (select(WIDTHS), access()).prop_filter("the offset fits", fits)
}

fn pair_access() -> impl Strategy<Value = (Reg, Reg, Address)> {
    access().prop_filter("the offset fits", |(.., address)| address.offset.fits_pair())
}

/// A base register, and a list without it or `sp`.
fn multiple() -> impl Strategy<Value = (MultipleMode, Reg, bool, RegList)> {
    use MultipleMode::*;
    let list = prop_oneof![any::<u16>(), Just(0)];
    (select(&[Da, Ia, Db, Ib][..]), distinct(), flag(), list).prop_map(
        |(mode, [base, .., member], write_back, bits)| {
            (mode, base, write_back, RegList((bits | 1 << member.0) & !(1 << base.0 | 1 << Reg::SP.0)))
        },
    )
}

/// A start and a length within so many places.
fn range(places: u8) -> impl Strategy<Value = (u8, u8)> {
    (0..places, 0..places).prop_map(|(a, b)| (a.min(b), a.abs_diff(b) + 1))
}

fn integer_kind() -> impl Strategy<Value = Kind> {
    use {AluOp::*, CompareOp::*, UnaryOp::*};
    one_of! {
        op in select(&[And, Eor, Sub, Rsb, Add, Adc, Sbc, Rsc, Orr, Bic][..]), set_flags in flag(),
            rd in r(), rn in r(), operand in operand() => Kind::Alu { op, set_flags, rd, rn, operand };
        invert in flag(), set_flags in flag(), rd in r(), operand in operand()
            => Kind::Move { invert, set_flags, rd, operand };
        op in select(&[Tst, Cmp, Cmn][..]), rn in r(), operand in operand()
            => Kind::Compare { op, rn, operand };
        rd in r(), value in any::<u16>() => Kind::Movw { rd, value };
        rd in r(), value in any::<u16>() => Kind::Movt { rd, value };
        set_flags in flag(), rd in r(), rn in r(), rm in r() => Kind::Mul { set_flags, rd, rn, rm };
        subtract in flag(), rd in r(), rn in r(), rm in r(), ra in r()
            => Kind::MulAdd { subtract, rd, rn, rm, ra };
        sign in sign(), accumulate in flag(), [low, .., high] in distinct(), rn in r(), rm in r()
            => Kind::MulLong { sign, accumulate, low, high, rn, rm };
        rd in r(), rn in r(), rm in r() => Kind::MulHigh { rd, rn, rm };
        halves in (half(), half()), rd in r(), rn in r(), rm in r(), add in prop::option::of(r())
            => Kind::MulHalves { halves, rd, rn, rm, add };
        sign in sign(), rd in r(), rn in r(), rm in r() => Kind::Div { sign, rd, rn, rm };
        from in select(&WIDTHS[..4]), rd in r(), add in prop::option::of(r()), rm in r(), bytes in 0..4u8
            => Kind::Extend { from, rd, add, rm, rotate: 8 * bytes };
        sign in sign(), rd in r(), rn in r(), (lsb, width) in range(32)
            => Kind::BitExtract { sign, rd, rn, lsb, width };
        sign in select(&[Sign::Signed, Sign::Unsigned][..]), rd in r(), bits in 1..32u8, rn in r(),
            op in select(&[ShiftOp::Lsl, ShiftOp::Asr][..]), amount in 0..32u8
            => Kind::Saturate { sign, rd, bits, rn, shift: Shift { op, amount } };
        rd in r(), rn in prop::option::of(r()), (lsb, width) in range(32)
            => Kind::BitInsert { rd, rn, lsb, width };
        op in select(&[Clz, Rbit, Rev, Rev16, Revsh][..]), rd in r(), rm in r() => Kind::Unary { op, rd, rm };
        code in any::<u16>() => Kind::Undefined { code };
        => Kind::Nop;
        rd in r() => Kind::ThreadPointer { rd };
        => Kind::Call { callee: Sym::Runtime("memcpy") };
        => Kind::TailCall { callee: Sym::Runtime("memcpy") };
        rm in r() => Kind::BranchReg { rm };
        rm in r() => Kind::CallReg { rm };
    }
}

fn memory_kind() -> impl Strategy<Value = Kind> {
    one_of! {
        (width, (rt, _, address)) in sized_access(true) => Kind::Load { width, rt, address };
        (width, (rt, _, address)) in sized_access(false) => Kind::Store { width, rt, address };
        (rt, rt2, address) in pair_access() => Kind::LoadPair { rt, rt2, address };
        (rt, rt2, address) in pair_access() => Kind::StorePair { rt, rt2, address };
        (mode, base, write_back, regs) in multiple() => Kind::LoadMultiple { mode, base, write_back, regs };
        (mode, base, write_back, regs) in multiple() => Kind::StoreMultiple { mode, base, write_back, regs };
        (.., regs) in multiple() => Kind::Push { regs };
        (.., regs) in multiple() => Kind::Pop { regs };
        (first, count) in range(16) => Kind::FloatPush { first, count };
        (first, count) in range(16) => Kind::FloatPop { first, count };
        width in select(WIDTHS), rt in r(), base in r() => Kind::LoadExclusive { width, rt, base };
        width in select(WIDTHS), [rt, _, status, base] in distinct()
            => Kind::StoreExclusive { width, status, rt, base };
        [rt, rt2, base, _] in distinct() => Kind::LoadExclusivePair { rt, rt2, base };
        [rt, rt2, base, status] in distinct() => Kind::StoreExclusivePair { status, rt, rt2, base };
        => Kind::ClearExclusive;
        => Kind::Barrier;
        (.., Address { base, offset, .. }) in access() => Kind::Preload { base, offset };
    }
}

fn float_kind() -> impl Strategy<Value = Kind> {
    use {FloatOp::*, FloatUnaryOp::*};
    let conversion = one_of! {
        => Conversion::SingleToDouble;
        => Conversion::DoubleToSingle;
        sign in sign(), precision in size() => Conversion::IntToFloat(sign, precision);
        sign in sign(), precision in size() => Conversion::FloatToInt(sign, precision);
    };
    one_of! {
        op in select(&[Add, Sub, Mul, Div, NegMul, MulAdd, MulSub][..]), precision in size(),
            rd in d(), rn in d(), rm in d() => Kind::Float { op, precision, rd, rn, rm };
        op in select(&[Move, Abs, Neg, Sqrt][..]), precision in size(), rd in d(), rm in d()
            => Kind::FloatUnary { op, precision, rd, rm };
        precision in size(), rd in d(), byte in any::<u8>()
            => Kind::FloatMoveImmediate { precision, rd, value: FloatImmediate(byte) };
        rd in d(), to in half(), rm in d(), from in half() => Kind::MoveHalf { rd, to, rm, from };
        rd in d(), rm in r() => Kind::CoreToSingle { rd, rm };
        rd in r(), rm in d() => Kind::SingleToCore { rd, rm };
        rd in d(), low in r(), high in r() => Kind::CoreToDouble { rd, low, high };
        [high, .., low] in distinct(), rm in d() => Kind::DoubleToCore { low, high, rm };
        precision in size(), rn in d(), rm in prop::option::of(d())
            => Kind::FloatCompare { precision, rn, rm };
        => Kind::FloatFlags;
        conversion in conversion, rd in d(), rm in d() => Kind::Convert { conversion, rd, rm };
        precision in size(), rt in d(), base in r(), words in -255..256
            => Kind::FloatLoad { precision, rt, base, offset: 4 * words };
        precision in size(), rt in d(), base in r(), words in -255..256
            => Kind::FloatStore { precision, rt, base, offset: 4 * words };
        precision in size(), rt in d(), base in r() => Kind::FloatLoadAndStep { precision, rt, base };
        precision in size(), rt in d(), base in r() => Kind::FloatStoreAndStep { precision, rt, base };
    }
}

fn instructions(count: usize) -> Vec<Inst> {
    let kind = prop_oneof![integer_kind(), memory_kind(), float_kind()];
    let inst = (kind, select(&Condition::ALL[..])).prop_map(|(kind, cond)| {
        if Inst::from(kind).is_predicable() { kind.when(cond) } else { kind.into() }
    });
    let mut runner = TestRunner::deterministic();
    (0..count).map(|_| inst.new_tree(&mut runner).unwrap().current()).collect()
}

#[test]
fn encodings_are_those_of_the_gnu_assembler() {
    let instructions = instructions(20_000);
    let kinds: HashSet<_> = instructions.iter().map(|inst| discriminant(&inst.kind)).collect();
    assert_eq!(kinds.len(), 55, "every kind but those that need a label or a pool");
    let lines: String = instructions.iter().map(|inst| format!("{inst}\n")).collect();
    let text = format!(".syntax unified\n.arch armv7-a\n.fpu vfpv3-d16\n.arch_extension idiv\n{lines}");
    let bytes = section_bytes(&gnu_assemble(text.as_bytes()), ".text");
    assert_eq!(bytes.len(), 4 * instructions.len());
    for (inst, &word) in instructions.iter().zip(bytes.as_chunks().0) {
        assert_eq!(format!("{:08x}", inst.encode()), format!("{:08x}", u32::from_le_bytes(word)), "{inst}");
    }
}

#[test]
fn registers_are_visited_in_the_order_of_the_syntax() {
    for mut inst in instructions(2_000) {
        let mut count = 0;
        inst.visit_regs(|reg, _| (*reg, count) = (Reg::virt(count), count + 1));
        let text = inst.to_string();
        // These two write their one operand as a list, before which the base comes.
        let is_stepping = matches!(inst.kind, Kind::FloatLoadAndStep { .. } | Kind::FloatStoreAndStep { .. });
        let outside_lists = match text.split_once('{') {
            Some((base, operand)) if is_stepping => format!("{operand} {base}"),
            Some((operands, _list)) => operands.to_owned(),
            None => text.clone(),
        };
        let is_register =
            |word: &&str| word.starts_with(['r', 'd', 's', 'v']) && word[1..].parse::<u32>().is_ok();
        let words = outside_lists.split(|letter: char| !letter.is_alphanumeric() && letter != '.');
        let registers: Vec<&str> =
            words.filter(|word| is_register(word) || ["ip", "lr"].contains(word)).collect();
        assert_eq!(registers, (0..count).map(|index| format!("v{index}")).collect::<Vec<_>>(), "{text}");
    }
}

#[test]
fn partial_and_conditional_writes_modify() {
    use Role::*;
    let roles = |mut inst: Inst| {
        let mut roles = Vec::new();
        inst.visit_regs(|_, role| roles.push(role));
        roles
    };
    let (rd, rm) = (Reg::virt(0), Reg::virt(1));
    let copy = Kind::Move { invert: false, set_flags: false, rd, operand: Operand2::Reg(rm) };
    assert_eq!(roles(copy.into()), [Def, Use]);
    assert_eq!(roles(copy.when(Condition::Eq)), [Modify, Use]);
    assert_eq!(roles(Kind::Movt { rd, value: 1 }.into()), [Modify]);
    let address = Address { indexing: Indexing::Post, ..Address::at(rm, 4) };
    assert_eq!(roles(Kind::Load { width: Width::Word, rt: rd, address }.into()), [Def, Modify]);
}

#[test]
fn immediates_are_recognised() {
    for byte in 0..=255 {
        let value = FloatImmediate(byte).value();
        for (precision, bits) in
            [(Precision::Double, value.to_bits()), (Precision::Single, (value as f32).to_bits().into())]
        {
            assert_eq!(FloatImmediate::new(precision, bits), Some(FloatImmediate(byte)));
            assert_eq!(FloatImmediate::new(precision, bits + 1), None);
        }
    }
    for value in [0.0, -0.0, 32.0, 0.0625, f64::INFINITY, f64::NAN] {
        assert_eq!(FloatImmediate::new(Precision::Double, value.to_bits()), None);
    }
    assert_eq!(
        [0xf000_000f, 0x3fc, 0x1fe, 0x101].map(|value| Operand2::immediate(value).is_some()),
        [true, true, false, false]
    );
}
