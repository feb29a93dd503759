//! `printf` and its family. A variadic call gives its function a `va_list` too, so each function and its `v` twin
//! are one.

use firth_irgraph::{Mode, Scalar};

use super::call::{FloatType, IntType};
use super::streams::{self, STDOUT};
use super::{Call, Result, floats};
use crate::float::Magnitude;
use crate::{Library, Limit, Stop, VaCursor, Value};

/// The widest field, and the greatest precision of a number.
const MAX_FIELD: usize = 1 << 26;

/// What stands between a `%` and its conversion.
struct Field {
    flags: Vec<u8>,
    width: usize,
    precision: Option<usize>,
    /// The width of an integer argument.
    bits: u16,
    float_type: FloatType,
}

impl Field {
    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        match (is_negative, self.has(b'+'), self.has(b' ')) {
            (true, ..) => "-",
            (_, true, _) => "+",
            (.., true) => " ",
            _ => "",
        }
    }

    fn digits(&self) -> Result<Option<usize>> {
        if self.precision > Some(MAX_FIELD) { Err(Stop::Limit(Limit::Memory)) } else { Ok(self.precision) }
    }

    fn pad(&self, prefix: &str, body: &[u8], takes_zeros: bool) -> Vec<u8> {
        let (prefix, missing) = (prefix.as_bytes(), self.width.saturating_sub(prefix.len() + body.len()));
        if self.has(b'-') {
            [prefix, body, &b" ".repeat(missing)].concat()
        } else if self.has(b'0') && takes_zeros {
            [prefix, &b"0".repeat(missing), body].concat()
        } else {
            [&b" ".repeat(missing), prefix, body].concat()
        }
    }

    fn integer(&self, conversion: u8, bits: u64) -> Result<Vec<u8>> {
        let spare = 64 - self.bits;
        let (signed, unsigned) = ((bits << spare) as i64 >> spare, bits << spare >> spare);
        let marked = |prefix| if self.has(b'#') && unsigned != 0 { prefix } else { "" };
        let (prefix, digits) = match conversion {
            b'd' | b'i' => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
            b'o' => ("", format!("{unsigned:o}")),
            b'x' => (marked("0x"), format!("{unsigned:x}")),
            b'X' => (marked("0X"), format!("{unsigned:X}")),
            b'p' => ("0x", format!("{unsigned:x}")),
            _ => ("", unsigned.to_string()),
        };
        let digits = digits.trim_start_matches('0');
        let least_zeros = if conversion == b'o' && self.has(b'#') { 1 } else { 0 };
        let zeros = self.digits()?.unwrap_or(1).saturating_sub(digits.len()).max(least_zeros);
        Ok(self.pad(prefix, ("0".repeat(zeros) + digits).as_bytes(), self.precision.is_none()))
    }

    fn float(&self, conversion: u8, value: &Scalar) -> Result<Vec<u8>> {
        let is_finite = Magnitude::of(value).is_some();
        let style = conversion.to_ascii_lowercase();
        let base = if style == b'a' && is_finite { "0x" } else { "" };
        let mut prefix = [self.sign(value.is_negative()), base].concat();
        let mut body = floats::format(value, style, self.digits()?, self.has(b'#'));
        if conversion != style {
            prefix.make_ascii_uppercase();
            body.make_ascii_uppercase();
        }
        Ok(self.pad(&prefix, body.as_bytes(), is_finite))
    }
}

struct Formatter<'a, 'b, 'p> {
    call: &'a mut Call<'b, 'p>,
    rest: &'a [u8],
    cursor: VaCursor,
}

impl<'a> Formatter<'a, '_, '_> {
    fn take_while(&mut self, is_wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        let length = self.rest.iter().take_while(|byte| is_wanted(byte)).count();
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    /// Moves past a byte, and tells whether it was next.
    fn skip(&mut self, byte: u8) -> bool {
        let Some(rest) = self.rest.strip_prefix(&[byte]) else { return false };
        self.rest = rest;
        true
    }

    fn argument<T>(&mut self, mode: Mode, convert: fn(&Value) -> Option<T>) -> Result<T> {
        let value = self.call.machine.variadic_argument(&mut self.cursor, mode)?;
        convert(&value).ok_or_else(|| Stop::unspecified("a value that is printed"))
    }

    fn int(&mut self) -> Result<i32> {
        Ok(self.argument(Mode::I32, Value::to_u64)? as i32)
    }

    fn pointer(&mut self) -> Result<u64> {
        self.argument(Mode::Ptr, Value::to_u64)
    }

    fn number(&mut self) -> Result<i32> {
        if self.skip(b'*') {
            return self.int();
        }
        let append =
            |number: i32, digit: &u8| number.saturating_mul(10).saturating_add((digit - b'0').into());
        Ok(self.take_while(u8::is_ascii_digit).iter().fold(0, append))
    }

    fn field(&mut self) -> Result<Field> {
        let mut flags = self.take_while(|byte| b"-+ #0'".contains(byte)).to_vec();
        let width = self.number()?;
        if width < 0 {
            flags.push(b'-');
        }
        let precision = if self.skip(b'.') { usize::try_from(self.number()?).ok() } else { None };
        let length = self.take_while(|byte| b"hlLqjzt".contains(byte));
        let bits = match length {
            b"hh" => 8,
            b"h" => 16,
            b"l" | b"z" | b"t" => self.call.int_bits(IntType::Long),
            b"ll" | b"L" | b"q" | b"j" => self.call.int_bits(IntType::LongLong),
            _ => self.call.int_bits(IntType::Int),
        };
        let float_type = match length {
            b"L" | b"ll" | b"q" => FloatType::LongDouble,
            _ => FloatType::Fixed(Mode::F64),
        };
        let width = width.unsigned_abs() as usize;
        if width > MAX_FIELD {
            Err(Stop::Limit(Limit::Memory))
        } else {
            Ok(Field { flags, width, precision, bits, float_type })
        }
    }

    fn convert(&mut self, printed: usize) -> Result<Vec<u8>> {
        let field = self.field()?;
        let conversion =
            *self.rest.split_off_first().ok_or_else(|| Stop::undefined("a format ends in `%`"))?;
        match conversion {
            b'%' => Ok(vec![b'%']),
            b'c' => Ok(field.pad("", &[self.int()? as u8], false)),
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => {
                field.integer(conversion, self.argument(Mode::Int(field.bits.max(32)), Value::to_u64)?)
            }
            b'p' => match self.pointer()? {
                0 => Ok(field.pad("", b"(nil)", false)),
                address => Field { bits: 64, ..field }.integer(conversion, address),
            },
            b's' => {
                let (address, most) = (self.pointer()?, field.precision.map_or(u64::MAX, |most| most as u64));
                Ok(field.pad("", self.call.memory().read_string(address, most)?, false))
            }
            b'n' => {
                let (address, count) = (self.pointer()?, Value::int(Mode::Int(field.bits), printed as i64));
                self.call.memory_mut().store(address, &count).map(|()| Vec::new())
            }
            b'a' | b'e' | b'f' | b'g' | b'A' | b'E' | b'F' | b'G' => {
                let mode = self.call.float_mode(field.float_type);
                field.float(conversion, &self.argument(mode, Value::to_float)?)
            }
            _ => Err(Stop::Unsupported(format!(
                "the interpreter cannot print `%{}`",
                conversion.escape_ascii()
            ))),
        }
    }
}

/// The text that the format at this position gives.
pub(super) fn format(call: &mut Call, position: usize) -> Result<Vec<u8>> {
    let format = call.string(position)?.to_vec();
    let cursor = match call.arguments.get(position + 1) {
        Some(list) => call.machine.variadic_arguments(list)?,
        // A call without a prototype passes none.
        None => VaCursor::NONE,
    };
    let (mut formatter, mut text) = (Formatter { call, rest: &format, cursor }, Vec::new());
    loop {
        text.extend(formatter.take_while(|&byte| byte != b'%'));
        if !formatter.skip(b'%') {
            return Ok(text);
        }
        text.extend(formatter.convert(text.len())?);
    }
}

pub(super) fn print(call: &mut Call, stream: u64, position: usize) -> Result<i32> {
    let text = format(call, position)?;
    streams::write(call, stream, &text).map(|()| text.len() as i32)
}

pub(super) fn print_to_string(call: &mut Call, room: u64, position: usize) -> Result<i32> {
    let text = format(call, position)?;
    if room > 0 {
        call.set_string(call.address(0)?, &text[..(room - 1).min(text.len() as u64) as usize])?;
    }
    Ok(text.len() as i32)
}

pub(super) fn define(library: &mut Library) {
    library.add("printf vprintf", |call| print(call, STDOUT, 0));
    library.add("fprintf vfprintf", |call| print(call, call.address(0)?, 1));
    library.add("sprintf vsprintf", |call| print_to_string(call, u64::MAX, 1));
    library.add("snprintf vsnprintf", |call| print_to_string(call, call.size(1)?, 2));
}
