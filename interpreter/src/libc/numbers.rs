//! The `strtol` and `strtod` families, `abs` and `rand`.

use std::collections::VecDeque;

use firth_irgraph::{Mode, Scalar, Sign};
use rustc_apfloat::Status;

use super::call::{EINVAL, ERANGE, FloatType, IntType};
use super::characters::is_space;
use super::{Call, Result};
use crate::{Library, Value, float};

/// Reads the first argument's text no further than a number needs.
struct Scanner<'a, 'b, 'p> {
    call: &'a Call<'b, 'p>,
    address: u64,
}

impl<'a, 'b, 'p> Scanner<'a, 'b, 'p> {
    /// Starts after any spaces and sign, and tells whether that was a minus.
    fn new(call: &'a Call<'b, 'p>) -> Result<(Self, bool)> {
        let mut scanner = Self { call, address: call.address(0)? };
        scanner.take_while(is_space)?;
        let is_negative = !scanner.skip("+")? && scanner.skip("-")?;
        Ok((scanner, is_negative))
    }

    fn take_while(&mut self, is_wanted: impl Fn(&u8) -> bool) -> Result<String> {
        let mut text = String::new();
        loop {
            let byte = self.call.byte_at(self.address)?;
            if !is_wanted(&byte) {
                return Ok(text);
            }
            text.push(byte.into());
            self.address += 1;
        }
    }

    fn digits(&mut self, base: u32) -> Result<String> {
        self.take_while(|&byte| char::from(byte).is_digit(base))
    }

    /// Moves past a word in either case, if it is next.
    fn skip(&mut self, word: &str) -> Result<bool> {
        for (address, wanted) in (self.address..).zip(word.bytes()) {
            if self.call.byte_at(address)?.to_ascii_lowercase() != wanted {
                return Ok(false);
            }
        }
        self.address += word.len() as u64;
        Ok(true)
    }

    /// What `read` finds. If that is nothing, nothing has been read.
    fn attempt(&mut self, read: impl FnOnce(&mut Self) -> Result<Option<String>>) -> Result<Option<String>> {
        let start = self.address;
        let found = read(self)?.filter(|text| !text.is_empty());
        if found.is_none() {
            self.address = start;
        }
        Ok(found)
    }

    /// A float in base 10 or 16, rewritten with every optional part.
    fn float(&mut self, prefix: &str, base: u32, marker: &str) -> Result<Option<String>> {
        self.attempt(|this| {
            if !this.skip(prefix)? {
                return Ok(None);
            }
            let whole = this.digits(base)?;
            let fraction = if this.skip(".")? { this.digits(base)? } else { String::new() };
            let exponent =
                this.attempt(|this| if this.skip(marker)? { this.exponent() } else { Ok(None) })?;
            let text = format!("{prefix}0{whole}.{fraction}0{marker}{}", exponent.as_deref().unwrap_or("0"));
            Ok((whole.len() + fraction.len() > 0).then_some(text))
        })
    }

    fn exponent(&mut self) -> Result<Option<String>> {
        let sign = if !self.skip("+")? && self.skip("-")? { "-" } else { "" };
        let digits = self.digits(10)?;
        Ok((!digits.is_empty()).then(|| format!("{sign}{digits}")))
    }

    fn any_float(&mut self) -> Result<Option<String>> {
        for (word, text) in [("infinity", "inf"), ("inf", "inf"), ("nan", "nan")] {
            if self.skip(word)? {
                return Ok(Some(text.into()));
            }
        }
        match self.float("0x", 16, "p")? {
            Some(hexadecimal) => Ok(Some(hexadecimal)),
            None => self.float("", 10, "e"),
        }
    }
}

/// Stores at `end_pointer`, unless that is null, where the number ended, or the text's start if there was none.
fn finish(call: &mut Call, end_pointer: u64, end: Option<u64>, is_out_of_range: bool) -> Result<()> {
    if end_pointer != 0 {
        call.set_pointer(end_pointer, end.unwrap_or(call.address(0)?))?;
    }
    if is_out_of_range { call.set_errno(ERANGE) } else { Ok(()) }
}

fn integer(call: &mut Call, sign: Sign, ty: IntType, end_pointer: u64, base: u32) -> Result<Value> {
    let bits = call.int_bits(ty);
    if base == 1 || base > 36 {
        call.set_errno(EINVAL)?;
        return Ok(Value::int(Mode::Int(bits), 0));
    }
    let (mut scanner, is_negative) = Scanner::new(call)?;
    let marked = scanner.attempt(|this| {
        if matches!(base, 0 | 16) && this.skip("0x")? { this.digits(16).map(Some) } else { Ok(None) }
    })?;
    let base = match base {
        0 if marked.is_some() => 16,
        0 if call.byte_at(scanner.address)? == b'0' => 8,
        0 => 10,
        _ => base,
    };
    let digits = marked.map_or_else(|| scanner.digits(base), Ok)?;
    let magnitude =
        if digits.is_empty() { 0 } else { i128::from_str_radix(&digits, base).unwrap_or(i128::MAX) };
    let exact = if is_negative { -magnitude } else { magnitude };
    let value = match sign {
        Sign::Signed => exact.clamp(-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
        Sign::Unsigned if magnitude >> bits == 0 => exact,
        Sign::Unsigned => -1,
    };
    let end = (!digits.is_empty()).then_some(scanner.address);
    finish(call, end_pointer, end, value != exact)?;
    Ok(Value::int(Mode::Int(bits), value as i64))
}

fn real(call: &mut Call, ty: FloatType, end_pointer: u64) -> Result<Value> {
    let mode = call.float_mode(ty);
    let (mut scanner, is_negative) = Scanner::new(call)?;
    let sign = if is_negative { "-" } else { "" };
    let parsed = scanner.any_float()?.and_then(|digits| float::parse(&format!("{sign}{digits}"), mode));
    let Some(parsed) = parsed else {
        finish(call, end_pointer, None, false)?;
        return Ok(Scalar::zero(mode).into());
    };
    let end = scanner.address;
    finish(call, end_pointer, Some(end), parsed.status.intersects(Status::OVERFLOW | Status::UNDERFLOW))?;
    Ok(parsed.value.into())
}

fn absolute(call: &Call, ty: IntType) -> Result<Value> {
    let mode = Mode::Int(call.int_bits(ty));
    let value = Scalar::from_bits(mode, call.bits(0)?).to_i64().expect("it has at most 64 bits");
    Ok(Value::int(mode, value.wrapping_abs()))
}

/// glibc's additive generator, so that a seed gives the numbers that it gives there. Each term is the sum of those
/// `DEGREE` and `SEPARATION` places before it, and this holds the last `DEGREE`, oldest first.
struct Random(VecDeque<u32>);

impl Random {
    const DEGREE: usize = 31;
    const SEPARATION: usize = 3;
    /// The first terms come from Park and Miller's generator, which has this multiplier.
    const MULTIPLIER: i64 = 16807;

    fn new(seed: u32) -> Self {
        let mut terms = VecDeque::from([seed.max(1)]);
        for index in 1..Self::DEGREE {
            let product = Self::MULTIPLIER * i64::from(terms[index - 1] as i32);
            terms.push_back(product.rem_euclid(i32::MAX.into()) as u32);
        }
        terms.rotate_left(Self::SEPARATION);
        let mut random = Self(terms);
        for _ in 0..10 * Self::DEGREE {
            random.draw();
        }
        random
    }

    fn draw(&mut self) -> u32 {
        let term = self.0[0].wrapping_add(self.0[Self::DEGREE - Self::SEPARATION]);
        self.0.pop_front();
        self.0.push_back(term);
        term >> 1
    }
}

impl Default for Random {
    fn default() -> Self {
        Self::new(1)
    }
}

pub(super) fn define(library: &mut Library) {
    for (name, sign, ty) in [
        ("strtol", Sign::Signed, IntType::Long),
        ("strtoul", Sign::Unsigned, IntType::Long),
        ("strtoll", Sign::Signed, IntType::LongLong),
        ("strtoull", Sign::Unsigned, IntType::LongLong),
        ("strtoimax", Sign::Signed, IntType::LongLong),
        ("strtoumax", Sign::Unsigned, IntType::LongLong),
    ] {
        library.add(&format!("{name} __isoc23_{name}"), move |call| {
            integer(call, sign, ty, call.address(1)?, call.int(2)? as u32)
        });
    }
    // The caller of `atoi` keeps the lower 32 bits, as glibc does.
    library.add("atoi atol", |call| integer(call, Sign::Signed, IntType::Long, 0, 10));
    library.add("atoll", |call| integer(call, Sign::Signed, IntType::LongLong, 0, 10));
    for (name, ty) in [
        ("strtof", FloatType::Fixed(Mode::F32)),
        ("strtod", FloatType::Fixed(Mode::F64)),
        ("strtold", FloatType::LongDouble),
        ("strtof128", FloatType::Fixed(Mode::F128)),
    ] {
        library.add(name, move |call| real(call, ty, call.address(1)?));
    }
    library.add("atof", |call| real(call, FloatType::Fixed(Mode::F64), 0));
    library.add("abs", |call| absolute(call, IntType::Int));
    library.add("labs", |call| absolute(call, IntType::Long));
    library.add("llabs imaxabs", |call| absolute(call, IntType::LongLong));
    library.add("rand random", |call| Ok(u64::from(call.machine.state::<Random>().draw())));
    library.add("srand srandom", |call| {
        *call.machine.state() = Random::new(call.int(0)? as u32);
        Ok(())
    });
}
