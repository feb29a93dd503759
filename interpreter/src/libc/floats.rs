//! The digits that `%e`, `%f`, `%g` and `%a` print. They are exact, and ties round to even.

/// No double has a digit other than zero beyond so many places.
const EXACT_PLACES: usize = 1100;
const FRACTION_BITS: usize = 52;

/// Formats a value without a sign, in the style of a lower-case conversion. `keeps_point` is the flag `#`.
pub(super) fn format(value: f64, style: u8, precision: Option<usize>, keeps_point: bool) -> String {
    if !value.is_finite() {
        return if value.is_nan() { "nan" } else { "inf" }.into();
    }
    let places = precision.unwrap_or(6);
    let (digits, exponent) = match style {
        b'a' => hexadecimal(value, precision),
        b'e' => with_exponent(scientific(value, places)),
        b'f' => (fixed(value, places), String::new()),
        _ => general(value, places.max(1), keeps_point),
    };
    let point = if keeps_point && !digits.contains('.') { "." } else { "" };
    digits + point + &exponent
}

fn fixed(value: f64, places: usize) -> String {
    format!("{value:.*}", places.min(EXACT_PLACES)) + &"0".repeat(places.saturating_sub(EXACT_PLACES))
}

fn scientific(value: f64, places: usize) -> (String, i64) {
    let text = format!("{value:.*e}", places.min(EXACT_PLACES));
    let (digits, exponent) = text.split_once('e').expect("it has an exponent");
    let zeros = "0".repeat(places.saturating_sub(EXACT_PLACES));
    ([digits, &zeros].concat(), exponent.parse().expect("it is a number"))
}

fn with_exponent((digits, exponent): (String, i64)) -> (String, String) {
    (digits, format!("e{exponent:+03}"))
}

fn general(value: f64, significant: usize, keeps_zeros: bool) -> (String, String) {
    let (digits, exponent) = scientific(value, significant - 1);
    let (digits, exponent) = match (-4..significant as i64).contains(&exponent) {
        true => (fixed(value, (significant as i64 - 1 - exponent) as usize), String::new()),
        false => with_exponent((digits, exponent)),
    };
    let is_trimmed = !keeps_zeros && digits.contains('.');
    (if is_trimmed { digits.trim_end_matches('0').trim_end_matches('.').into() } else { digits }, exponent)
}

fn hexadecimal(value: f64, precision: Option<usize>) -> (String, String) {
    let (biased, fraction) = (value.to_bits() >> FRACTION_BITS, value.to_bits() & ((1 << FRACTION_BITS) - 1));
    let mut significand = fraction | biased.min(1) << FRACTION_BITS;
    let exponent = if value == 0.0 { 0 } else { biased.max(1) as i64 - 1023 };
    let dropped = precision.map_or(0, |places| FRACTION_BITS.saturating_sub(4 * places));
    if dropped > 0 {
        significand += (1 << (dropped - 1)) - 1 + (significand >> dropped & 1);
    }
    let all = format!("{significand:014x}");
    let (whole, fraction) = all.split_at(1);
    let fraction: String = match precision {
        Some(places) => fraction.chars().chain(std::iter::repeat('0')).take(places).collect(),
        None => fraction.trim_end_matches('0').into(),
    };
    ([whole, if fraction.is_empty() { "" } else { "." }, &fraction].concat(), format!("p{exponent:+}"))
}
