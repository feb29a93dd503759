//! `printf` and its family. A variadic call and a `va_list` both give the address of the arguments, so each
//! function and its `v` twin are one.

use firth_irgraph::Mode;

use super::streams::{self, STDOUT};
use super::{Call, Result, floats};
use crate::{Library, Limit, Stop, Value};

/// The widest field, and the greatest precision of a number.
const MAX_FIELD: usize = 1 << 26;

/// What stands between a `%` and its conversion.
struct Field {
    flags: Vec<u8>,
    width: usize,
    precision: Option<usize>,
    /// The width of an integer argument.
    bits: u16,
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

    fn float(&self, conversion: u8, value: f64) -> Result<Vec<u8>> {
        let style = conversion.to_ascii_lowercase();
        let base = if style == b'a' && value.is_finite() { "0x" } else { "" };
        let mut prefix = [self.sign(value.is_sign_negative()), base].concat();
        let mut body = floats::format(value.abs(), style, self.digits()?, self.has(b'#'));
        if conversion != style {
            prefix.make_ascii_uppercase();
            body.make_ascii_uppercase();
        }
        Ok(self.pad(&prefix, body.as_bytes(), value.is_finite()))
    }
}

struct Formatter<'a, 'b, 'p> {
    call: &'a mut Call<'b, 'p>,
    rest: &'a [u8],
    /// The address of the next argument.
    cursor: u32,
}

impl<'a> Formatter<'a, '_, '_> {
    fn take_while(&mut self, is_wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.iter().take_while(|byte| is_wanted(byte)).count());
        taken
    }

    fn skip(&mut self, byte: u8) -> bool {
        self.rest.strip_prefix(&[byte]).map(|rest| self.rest = rest).is_some()
    }

    fn argument<T>(&mut self, mode: Mode, convert: fn(&Value) -> Option<T>) -> Result<T> {
        let value = self.call.machine.variadic_argument(&mut self.cursor, mode)?;
        convert(&value).ok_or_else(|| Stop::unspecified("a value that is printed"))
    }

    fn word(&mut self) -> Result<u32> {
        self.argument(Mode::I32, Value::to_u64).map(|bits| bits as u32)
    }

    fn number(&mut self) -> Result<i32> {
        if self.skip(b'*') {
            return self.word().map(|word| word as i32);
        }
        let append =
            |number: i32, digit: &u8| number.saturating_mul(10).saturating_add((digit - b'0').into());
        Ok(self.take_while(u8::is_ascii_digit).iter().fold(0, append))
    }

    fn field(&mut self) -> Result<Field> {
        let mut flags = self.take_while(|byte| b"-+ #0'".contains(byte)).to_vec();
        let width = self.number()?;
        flags.extend((width < 0).then_some(b'-'));
        let precision = if self.skip(b'.') { usize::try_from(self.number()?).ok() } else { None };
        let bits = match self.take_while(|byte| b"hlLqjzt".contains(byte)) {
            b"hh" => 8,
            b"h" => 16,
            b"ll" | b"L" | b"q" | b"j" => 64,
            _ => 32,
        };
        let width = width.unsigned_abs() as usize;
        if width > MAX_FIELD {
            Err(Stop::Limit(Limit::Memory))
        } else {
            Ok(Field { flags, width, precision, bits })
        }
    }

    fn convert(&mut self, printed: usize) -> Result<Vec<u8>> {
        let field = self.field()?;
        let conversion =
            *self.rest.split_off_first().ok_or_else(|| Stop::undefined("a format ends in `%`"))?;
        match conversion {
            b'%' => Ok(vec![b'%']),
            b'c' => Ok(field.pad("", &[self.word()? as u8], false)),
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => {
                field.integer(conversion, self.argument(Mode::Int(field.bits.max(32)), Value::to_u64)?)
            }
            b'p' => match self.word()? {
                0 => Ok(field.pad("", b"(nil)", false)),
                address => field.integer(conversion, address.into()),
            },
            b's' => {
                let (address, most) = (self.word()?, field.precision.map_or(u64::MAX, |most| most as u64));
                Ok(field.pad("", self.call.memory().read_string(address, most)?, false))
            }
            b'n' => {
                let (address, count) = (self.word()?, Value::int(Mode::Int(field.bits), printed as i64));
                self.call.memory_mut().store(address, &count).map(|()| Vec::new())
            }
            b'a' | b'e' | b'f' | b'g' | b'A' | b'E' | b'F' | b'G' => {
                field.float(conversion, self.argument(Mode::F64, Value::to_f64)?)
            }
            _ => Err(Stop::Unsupported(format!(
                "the interpreter cannot print `%{}`",
                conversion.escape_ascii()
            ))),
        }
    }
}

/// The text that the format at this position gives.
fn format(call: &mut Call, position: usize) -> Result<Vec<u8>> {
    let (format, cursor) = (call.string(position)?.to_vec(), list(call, position + 1)?);
    let (mut formatter, mut text) = (Formatter { call, rest: &format, cursor }, Vec::new());
    loop {
        text.extend(formatter.take_while(|&byte| byte != b'%'));
        if !formatter.skip(b'%') {
            return Ok(text);
        }
        text.extend(formatter.convert(text.len())?);
    }
}

/// A `va_list` is passed as an aggregate of one word. A call without a prototype may pass nothing.
fn list(call: &Call, position: usize) -> Result<u32> {
    let Some(list) = call.arguments.get(position) else { return Ok(0) };
    let address = list.read(Mode::Ptr, 0, 32).to_u64();
    address.map(|address| address as u32).ok_or_else(|| Stop::unspecified("a va_list"))
}

fn print(call: &mut Call, stream: u32, position: usize) -> Result<i32> {
    let text = format(call, position)?;
    streams::write(call, stream, &text).map(|()| text.len() as i32)
}

fn print_to_string(call: &mut Call, room: u32, position: usize) -> Result<i32> {
    let text = format(call, position)?;
    if room > 0 {
        call.set_string(call.word(0)?, &text[..text.len().min(room as usize - 1)])?;
    }
    Ok(text.len() as i32)
}

pub(super) fn define(library: &mut Library) {
    library.add("printf vprintf", |call| print(call, STDOUT, 0));
    library.add("fprintf vfprintf", |call| print(call, call.word(0)?, 1));
    library.add("sprintf vsprintf", |call| print_to_string(call, u32::MAX, 1));
    library.add("snprintf vsnprintf", |call| print_to_string(call, call.word(1)?, 2));
}
