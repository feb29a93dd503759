//! The digits that `%e`, `%f`, `%g` and `%a` print. They are exact, and ties round to even.

use firth_irgraph::{Mode, Scalar};
use num_bigint::BigUint;

use crate::float::{self, Format, Magnitude};

const DEFAULT_PRECISION: usize = 6;
/// `%g` uses an exponent for a number below ten to this power.
const LEAST_PLAIN_EXPONENT: i64 = -4;

/// A number as it is printed, in the two parts between which the flag `#` puts a point.
struct Printed {
    digits: String,
    exponent: String,
}

/// Formats a float without its sign, in the style of a lower-case conversion. `keeps_point` is the flag `#`.
pub(super) fn format(value: &Scalar, style: u8, precision: Option<usize>, keeps_point: bool) -> String {
    let Some(magnitude) = Magnitude::of(value) else {
        return if float::is_nan(value) { "nan" } else { "inf" }.into();
    };
    let places = precision.unwrap_or(DEFAULT_PRECISION);
    let Printed { digits, exponent } = match style {
        b'a' => hexadecimal(magnitude, value.mode(), precision),
        b'e' => Decimal::new(magnitude).scientific(places),
        b'f' => Decimal::new(magnitude).fixed(places),
        _ => Decimal::new(magnitude).general(places.max(1), keeps_point),
    };
    let point = if keeps_point && !digits.contains('.') { "." } else { "" };
    digits + point + &exponent
}

/// An integer over ten to the power of `places`. Every binary float is exactly such a number.
struct Decimal {
    integer: BigUint,
    places: i64,
}

impl Decimal {
    fn new(Magnitude { significand, exponent }: Magnitude) -> Self {
        let significand = BigUint::from(significand);
        if exponent >= 0 || significand == BigUint::ZERO {
            return Self { integer: significand << exponent.max(0), places: 0 };
        }
        // A half is five tenths.
        let places = exponent.unsigned_abs();
        Self { integer: significand * BigUint::from(5u8).pow(places), places: places.into() }
    }

    /// The digits of the number, rounded to so many places after the point, or if negative before it.
    fn digits(&self, places: i64) -> String {
        let Ok(dropped) = u32::try_from(self.places - places) else {
            return self.integer.to_string() + &"0".repeat((places - self.places) as usize);
        };
        let unit = BigUint::from(10u8).pow(dropped);
        let kept = &self.integer / &unit;
        let twice_rest = (&self.integer % &unit) << 1;
        let rounds_up = twice_rest > unit || (twice_rest == unit && kept.bit(0));
        (if rounds_up { kept + 1u8 } else { kept }).to_string()
    }

    /// The power of ten of the first digit, once the number is rounded to so many digits.
    fn exponent(&self, significant: usize) -> i64 {
        let exact = self.integer.to_string().len() as i64 - 1 - self.places;
        let carries = self.digits(significant as i64 - 1 - exact).len() > significant;
        if carries { exact + 1 } else { exact }
    }

    fn fixed(&self, places: usize) -> Printed {
        Printed { digits: with_point(self.digits(places as i64), places), exponent: String::new() }
    }

    fn scientific(&self, places: usize) -> Printed {
        let exponent = self.exponent(places + 1);
        let digits = self.digits(places as i64 - exponent);
        Printed { digits: with_point(digits, places), exponent: format!("e{exponent:+03}") }
    }

    fn general(&self, significant: usize, keeps_zeros: bool) -> Printed {
        let exponent = self.exponent(significant);
        let mut printed = if (LEAST_PLAIN_EXPONENT..significant as i64).contains(&exponent) {
            self.fixed((significant as i64 - 1 - exponent) as usize)
        } else {
            self.scientific(significant - 1)
        };
        if !keeps_zeros {
            printed.digits = without_trailing_zeros(&printed.digits).into();
        }
        printed
    }
}

/// Puts a point before the last so many digits, and as many zeros before them all as that needs.
fn with_point(digits: String, places: usize) -> String {
    let mut digits = "0".repeat((places + 1).saturating_sub(digits.len())) + &digits;
    if places > 0 {
        digits.insert(digits.len() - places, '.');
    }
    digits
}

fn without_trailing_zeros(digits: &str) -> &str {
    if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }
}

/// As in glibc, the first digit has the bits that whole digits after the point leave: one, or four on x87.
fn hexadecimal(magnitude: Magnitude, mode: Mode, precision: Option<usize>) -> Printed {
    let Magnitude { mut significand, exponent } = magnitude;
    let exact_places = Format::of(mode).fraction_bits as usize / 4;
    let mut exponent = if significand == 0 { 0 } else { exponent + 4 * exact_places as i32 };
    let places = precision.unwrap_or(exact_places);
    let kept_places = places.min(exact_places);
    let dropped_bits = 4 * (exact_places - kept_places);
    if dropped_bits > 0 {
        let just_below_half = (1 << (dropped_bits - 1)) - 1;
        let is_odd = significand >> dropped_bits & 1;
        significand = (significand + just_below_half + is_odd) >> dropped_bits;
    }
    let carries_out_of_first_digit = significand >> (4 * kept_places) > 0xf;
    if carries_out_of_first_digit {
        significand >>= 4;
        exponent += 4;
    }
    let digits = with_point(format!("{significand:x}") + &"0".repeat(places - kept_places), places);
    let digits = if precision.is_none() { without_trailing_zeros(&digits).into() } else { digits };
    Printed { digits, exponent: format!("p{exponent:+}") }
}
