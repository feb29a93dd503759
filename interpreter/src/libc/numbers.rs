//! The `strtol` and `strtod` families, `abs` and `rand`.

use std::collections::VecDeque;

use firth_irgraph::{Mode, Scalar, Sign};
use rustc_apfloat::ieee::{Double, Single};
use rustc_apfloat::{Float, Round, Status};

use super::call::{EINVAL, ERANGE};
use super::characters::is_space;
use super::{Call, Result};
use crate::{Library, Value};

/// Reads the first argument's text no further than a number needs.
struct Scanner<'a, 'b, 'p> {
    call: &'a Call<'b, 'p>,
    address: u32,
}

impl<'a, 'b, 'p> Scanner<'a, 'b, 'p> {
    /// Starts after any spaces and sign, and tells whether that was a minus.
    fn new(call: &'a Call<'b, 'p>) -> Result<(Self, bool)> {
        let mut scanner = Self { call, address: call.word(0)? };
        scanner.take_while(is_space)?;
        let is_negative = !scanner.skip("+")? && scanner.skip("-")?;
        Ok((scanner, is_negative))
    }

    fn take_while(&mut self, is_wanted: impl Fn(&u8) -> bool) -> Result<String> {
        let mut text = String::new();
        while let Some(byte) = Some(self.call.byte_at(self.address)?).filter(&is_wanted) {
            text.push(byte.into());
            self.address += 1;
        }
        Ok(text)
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
        self.address += word.len() as u32;
        Ok(true)
    }

    /// What `read` finds. If that is nothing, nothing has been read.
    fn attempt(&mut self, read: impl FnOnce(&mut Self) -> Result<Option<String>>) -> Result<Option<String>> {
        let start = self.address;
        let found = read(self)?.filter(|text| !text.is_empty());
        self.address = if found.is_some() { self.address } else { start };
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
        Ok(Some(self.digits(10)?).filter(|digits| !digits.is_empty()).map(|digits| format!("{sign}{digits}")))
    }

    fn any_float(&mut self) -> Result<Option<String>> {
        for (word, text) in [("infinity", "inf"), ("inf", "inf"), ("nan", "nan")] {
            if self.skip(word)? {
                return Ok(Some(text.into()));
            }
        }
        self.float("0x", 16, "p")?.map_or_else(|| self.float("", 10, "e"), |text| Ok(Some(text)))
    }
}

/// Stores where the number ended, or the text's start if there was none. `atoi` and its like do not ask.
fn finish(call: &mut Call, end: Option<u32>, is_out_of_range: bool) -> Result<()> {
    if call.arguments.len() > 1 && call.word(1)? != 0 {
        call.set_word(call.word(1)?, end.unwrap_or(call.word(0)?))?;
    }
    if is_out_of_range { call.set_errno(ERANGE) } else { Ok(()) }
}

fn integer(call: &mut Call, sign: Sign, bits: u16, base: u32) -> Result<Value> {
    if base == 1 || base > 36 {
        return call.set_errno(EINVAL).map(|()| Value::int(Mode::Int(bits), 0));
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
    finish(call, end, value != exact).map(|()| Value::int(Mode::Int(bits), value as i64))
}

fn float<F: Float>(call: &mut Call, mode: Mode) -> Result<Value> {
    let (mut scanner, is_negative) = Scanner::new(call)?;
    let parsed = scanner.any_float()?.and_then(|text| F::from_str_r(&text, Round::NearestTiesToEven).ok());
    let value = parsed.map_or(F::ZERO, |parsed| if is_negative { -parsed.value } else { parsed.value });
    let is_out_of_range =
        parsed.is_some_and(|parsed| parsed.status.intersects(Status::OVERFLOW | Status::UNDERFLOW));
    let end = parsed.map(|_| scanner.address);
    finish(call, end, is_out_of_range).map(|()| Scalar::from_bits(mode, value.to_bits() as u64).into())
}

/// The last 31 terms of glibc's additive generator, so that a seed gives the numbers that it gives there.
struct Random(VecDeque<u32>);

impl Random {
    fn new(seed: u32) -> Self {
        let next = |&term: &u32| Some((16807 * i64::from(term as i32)).rem_euclid(i32::MAX.into()) as u32);
        let mut random = Self(std::iter::successors(Some(seed.max(1)), next).take(31).collect());
        random.0.rotate_left(3);
        (0..310).for_each(|_| _ = random.draw());
        random
    }

    fn draw(&mut self) -> u32 {
        self.0[0] = self.0[0].wrapping_add(self.0[28]);
        self.0.rotate_left(1);
        self.0[30] >> 1
    }
}

impl Default for Random {
    fn default() -> Self {
        Self::new(1)
    }
}

pub(super) fn define(library: &mut Library) {
    for (name, sign, bits) in [
        ("strtol", Sign::Signed, 32),
        ("strtoul", Sign::Unsigned, 32),
        ("strtoll", Sign::Signed, 64),
        ("strtoull", Sign::Unsigned, 64),
        ("strtoimax", Sign::Signed, 64),
        ("strtoumax", Sign::Unsigned, 64),
    ] {
        library.add(&format!("{name} __isoc23_{name}"), move |call| integer(call, sign, bits, call.word(2)?));
    }
    library.add("atoi atol", |call| integer(call, Sign::Signed, 32, 10));
    library.add("atoll", |call| integer(call, Sign::Signed, 64, 10));
    library.add("strtod strtold atof", |call| float::<Double>(call, Mode::F64));
    library.add("strtof", |call| float::<Single>(call, Mode::F32));
    library.add("abs labs", |call| Ok(call.int(0)?.wrapping_abs()));
    library.add("llabs imaxabs", |call| Ok((call.bits(0)? as i64).wrapping_abs()));
    library.add("rand random", |call| Ok(call.machine.state::<Random>().draw()));
    library.add("srand srandom", |call| call.word(0).map(|seed| *call.machine.state() = Random::new(seed)));
}
