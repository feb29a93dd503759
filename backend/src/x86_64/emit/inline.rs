//! Machine code for simple inline assembly, so that an object needs no assembler for it.
//!
//! Portable C has a little assembly on x86-64 and none elsewhere: `cpuid` to choose a code path, `rdtsc` to read the clock,
//! `pause` in a spin lock. This reads such text: `.byte`, instructions without operands, and the plain integer instructions
//! on registers, numbers and `offset(%base)`. Labels, symbols and all else are left to the GNU assembler.

use firth_irgraph::Sign;

use crate::x86_64::inst::{Address, Inst, Op, Operand, Reg, Size, general_register};

/// Instructions without operands.
const FIXED: [(&str, &[u8]); 13] = [
    ("cpuid", &[0x0f, 0xa2]),
    ("int3", &[0xcc]),
    ("lfence", &[0x0f, 0xae, 0xe8]),
    ("mfence", &[0x0f, 0xae, 0xf0]),
    ("nop", &[0x90]),
    ("pause", &[0xf3, 0x90]),
    ("rdpmc", &[0x0f, 0x33]),
    ("rdtsc", &[0x0f, 0x31]),
    ("rdtscp", &[0x0f, 0x01, 0xf9]),
    ("sfence", &[0x0f, 0xae, 0xf8]),
    ("syscall", &[0x0f, 0x05]),
    ("ud2", &[0x0f, 0x0b]),
    ("xgetbv", &[0x0f, 0x01, 0xd0]),
];

const PREFIXES: [(&str, u8); 2] = [("lock", 0xf0), ("rep", 0xf3)];

/// Which operands an instruction takes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    /// A source and a destination, of which at most one is in memory.
    Binary,
    /// The source is a register.
    FromRegister,
    /// The source is a number or `cl`.
    Shift,
    Unary,
}

const WITH_OPERANDS: [(&str, Op, Shape); 23] = [
    ("mov", Op::Mov, Shape::Binary),
    ("add", Op::Add, Shape::Binary),
    ("adc", Op::AddWithCarry, Shape::Binary),
    ("sub", Op::Sub, Shape::Binary),
    ("sbb", Op::SubWithBorrow, Shape::Binary),
    ("and", Op::And, Shape::Binary),
    ("or", Op::Or, Shape::Binary),
    ("xor", Op::Xor, Shape::Binary),
    ("cmp", Op::Cmp, Shape::Binary),
    ("xchg", Op::Exchange, Shape::FromRegister),
    ("xadd", Op::ExchangeAdd, Shape::FromRegister),
    ("cmpxchg", Op::CompareExchange, Shape::FromRegister),
    ("shl", Op::Shl, Shape::Shift),
    ("shr", Op::Shr, Shape::Shift),
    ("sar", Op::Sar, Shape::Shift),
    ("rol", Op::Rol, Shape::Shift),
    ("ror", Op::Ror, Shape::Shift),
    ("inc", Op::Inc, Shape::Unary),
    ("dec", Op::Dec, Shape::Unary),
    ("neg", Op::Neg, Shape::Unary),
    ("not", Op::Not, Shape::Unary),
    ("mul", Op::MulWide(Sign::Unsigned), Shape::Unary),
    ("div", Op::Div(Sign::Unsigned), Shape::Unary),
];

/// The machine code for this text, unless it has something that only a full assembler reads.
pub(super) fn assemble(text: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for line in str::from_utf8(text).ok()?.lines() {
        let uncommented = line.split_once('#').map_or(line, |(code, _)| code);
        for statement in uncommented.split(';') {
            assemble_statement(statement, &mut bytes)?;
        }
    }
    Some(bytes)
}

fn assemble_statement(statement: &str, bytes: &mut Vec<u8>) -> Option<()> {
    let statement = statement.trim();
    let (word, rest) = statement.split_once(char::is_whitespace).unwrap_or((statement, ""));
    if word == ".byte" {
        for value in rest.split(',') {
            bytes.push(u8::try_from(number(value.trim())?).ok()?);
        }
    } else if let Some(&(_, prefix)) = PREFIXES.iter().find(|&&(name, _)| name == word) {
        bytes.push(prefix);
        assemble_statement(rest, bytes)?;
    } else if let Some(&(_, code)) = FIXED.iter().find(|&&(name, _)| name == statement) {
        bytes.extend_from_slice(code);
    } else if !statement.is_empty() {
        instruction(word, rest)?.encode(bytes, &mut Vec::new());
    }
    Some(())
}

fn instruction(mnemonic: &str, operands: &str) -> Option<Inst> {
    let (op, shape, suffix_size) = WITH_OPERANDS.iter().find_map(|&(stem, op, shape)| {
        let suffix = mnemonic.strip_prefix(stem)?;
        let size = Size::ALL.into_iter().find(|size| size.suffix() == suffix);
        (suffix.is_empty() || size.is_some()).then_some((op, shape, size))
    })?;
    let operands: Vec<_> = operands.split(',').map(|text| operand(text.trim())).collect::<Option<_>>()?;
    let ((source, mut source_size), (destination, destination_size)) = match (shape, operands.as_slice()) {
        (Shape::Unary, &[only]) => ((Operand::None, None), only),
        (Shape::Binary | Shape::FromRegister | Shape::Shift, &[source, destination]) => (source, destination),
        _ => return None,
    };
    if shape == Shape::Shift && source == Operand::Reg(Reg::RCX) {
        source_size.take().filter(|&size| size == Size::Byte)?;
    }

    // The suffix and the registers must all tell of one size.
    let mut sizes = [suffix_size, source_size, destination_size].into_iter().flatten();
    let size = sizes.next()?;
    let has_one_size = sizes.all(|other| other == size);
    let is_source_allowed = match (shape, source) {
        (Shape::Binary, Operand::Immediate(value)) => fits(value, size),
        (Shape::Binary, Operand::Memory(_)) => !destination.is_memory(),
        (Shape::Binary | Shape::FromRegister, Operand::Reg(_)) | (Shape::Unary, _) => true,
        (Shape::Shift, Operand::Immediate(amount)) => u8::try_from(amount).is_ok(),
        (Shape::Shift, Operand::Reg(reg)) => reg == Reg::RCX,
        _ => false,
    };
    let is_valid = has_one_size && is_source_allowed && !matches!(destination, Operand::Immediate(_));
    is_valid.then(|| Inst::new(op, size, destination, source))
}

/// An operand, with its size if it is a register.
fn operand(text: &str) -> Option<(Operand, Option<Size>)> {
    if let Some(value) = text.strip_prefix('$') {
        return Some((number(value)?.into(), None));
    }
    if let Some(name) = text.strip_prefix('%') {
        let (reg, size) = general_register(name)?;
        return Some((reg.into(), Some(size)));
    }
    let (offset, base) = text.strip_suffix(')')?.split_once("(%")?;
    let offset = if offset.is_empty() { 0 } else { number(offset)? };
    let (base, Size::Quad) = general_register(base)? else { return None };
    Some((Address::at(base, offset.try_into().ok()?).into(), None))
}

/// A decimal or hexadecimal number. One with a leading zero would be octal, and is not read.
fn number(text: &str) -> Option<i64> {
    match text.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok().filter(|value: &i64| value.to_string() == text),
    }
}

/// Whether an instruction of this size can hold the number, as a signed or an unsigned one.
fn fits(value: i64, size: Size) -> bool {
    match size {
        Size::Quad => i32::try_from(value).is_ok(),
        _ => size.wrap(value) == value || value >> size.bits() == 0,
    }
}
