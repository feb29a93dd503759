//! The functions whose last digit IEEE 754 leaves open.
//!
//! Up to a double they are the host's. The host has nothing wider, so a `long double` is computed with many more
//! bits than it has, and then rounded.

use astro_float_num::{BigFloat, Consts, RoundingMode, WORD_BIT_SIZE};
use firth_irgraph::{Mode, Scalar};

use crate::float::{self, Magnitude};

/// The bits of each intermediate result: over twice a quad's, so that cancellation leaves enough.
const PRECISION: usize = 320;
/// Intermediate results are not rounded with care, since the bits to spare make up for it.
const ROUGH: RoundingMode = RoundingMode::None;
/// Two to a power of this size is beyond every format, and so is its reciprocal.
const BEYOND_ANY_EXPONENT: i32 = 20_000;

/// A function of one or two operands. One that takes a single operand gets it twice.
#[derive(Clone, Copy)]
pub(crate) struct Transcendental {
    /// The name of the C function on doubles.
    pub(crate) name: &'static str,
    pub(crate) arity: usize,
    on_doubles: fn(f64, f64) -> f64,
    precisely: fn(&BigFloat, &BigFloat, &mut Consts) -> BigFloat,
}

/// A function of one operand that doubles and precise numbers both have as a method.
macro_rules! method {
    ($name:literal, $method:ident) => {
        Transcendental {
            name: $name,
            arity: 1,
            on_doubles: |x, _| x.$method(),
            precisely: |x, _, constants| x.$method(PRECISION, ROUGH, constants),
        }
    };
}

pub(crate) const FUNCTIONS: [Transcendental; 24] = [
    method!("sin", sin),
    method!("cos", cos),
    method!("tan", tan),
    method!("asin", asin),
    method!("acos", acos),
    method!("atan", atan),
    method!("sinh", sinh),
    method!("cosh", cosh),
    method!("tanh", tanh),
    method!("asinh", asinh),
    method!("acosh", acosh),
    method!("atanh", atanh),
    method!("log", ln),
    method!("log2", log2),
    method!("log10", log10),
    Transcendental {
        name: "exp",
        arity: 1,
        on_doubles: |x, _| x.exp(),
        precisely: |x, _, constants| exp(x, constants),
    },
    Transcendental {
        name: "exp2",
        arity: 1,
        on_doubles: |x, _| x.exp2(),
        precisely: |x, _, constants| power(&integer(2), x, constants),
    },
    Transcendental {
        name: "exp10",
        arity: 1,
        on_doubles: |x, _| 10f64.powf(x),
        precisely: |x, _, constants| power(&integer(10), x, constants),
    },
    Transcendental { name: "expm1", arity: 1, on_doubles: |x, _| x.exp_m1(), precisely: exp_minus_one },
    Transcendental {
        name: "log1p",
        arity: 1,
        on_doubles: |x, _| x.ln_1p(),
        precisely: |x, _, constants| {
            x.add_full_prec(&integer(1)).ln(precision_beside_one(x), ROUGH, constants)
        },
    },
    Transcendental {
        name: "cbrt",
        arity: 1,
        on_doubles: |x, _| x.cbrt(),
        precisely: |x, _, _| x.cbrt(PRECISION, ROUGH),
    },
    Transcendental { name: "pow", arity: 2, on_doubles: f64::powf, precisely: power },
    Transcendental { name: "atan2", arity: 2, on_doubles: f64::atan2, precisely: angle },
    Transcendental { name: "hypot", arity: 2, on_doubles: f64::hypot, precisely: hypotenuse },
];

impl Transcendental {
    pub(crate) fn named(name: &str) -> Option<Self> {
        FUNCTIONS.into_iter().find(|function| function.name == name)
    }

    /// The result for operands of one float mode.
    pub(crate) fn apply(self, x: &Scalar, y: &Scalar) -> Scalar {
        let mode = x.mode();
        if let (Some(x), Some(y)) = (x.to_f64(), y.to_f64()) {
            return Scalar::float(mode, (self.on_doubles)(x, y));
        }
        // C's many rules for zeros, infinities and NaNs are the same in every format, so the host knows them.
        if is_special(x) || is_special(y) {
            let result = (self.on_doubles)(double_of_same_kind(x), double_of_same_kind(y));
            if result == 0.0 || result.abs() == 1.0 || !result.is_finite() {
                return Scalar::float(mode, result);
            }
        }
        let mut constants = Consts::new().expect("there is memory for a few digits");
        round(&(self.precisely)(&exactly(x), &exactly(y), &mut constants), mode)
    }
}

fn is_special(float: &Scalar) -> bool {
    Magnitude::of(float).is_none_or(|magnitude| magnitude.significand == 0)
}

/// The nearest double that is a zero or an infinity only if the float is.
fn double_of_same_kind(float: &Scalar) -> f64 {
    let nearest = float::convert(float, Mode::F64).to_f64().expect("it is a double");
    if is_special(float) {
        nearest
    } else {
        nearest.abs().clamp(f64::MIN_POSITIVE, f64::MAX).copysign(nearest)
    }
}

fn integer(value: u128) -> BigFloat {
    BigFloat::from_u128(value, PRECISION)
}

/// A float that is no NaN as a precise number. For a zero and an infinity, the very small and very large stand in.
fn exactly(float: &Scalar) -> BigFloat {
    let Magnitude { significand, exponent } = match Magnitude::of(float) {
        Some(Magnitude { significand: 0, .. }) => {
            Magnitude { significand: 1, exponent: -BEYOND_ANY_EXPONENT }
        }
        Some(magnitude) => magnitude,
        None => Magnitude { significand: 1, exponent: BEYOND_ANY_EXPONENT },
    };
    let mut number = integer(significand);
    number.set_exponent(number.exponent().expect("it is finite") + exponent);
    if float.is_negative() { number.neg() } else { number }
}

fn round(number: &BigFloat, mode: Mode) -> Scalar {
    let sign = if number.is_negative() { "-" } else { "" };
    let text = match number.mantissa_digits().zip(number.exponent()) {
        Some((words, exponent)) => {
            let width = WORD_BIT_SIZE / 4;
            let digits: String = words.iter().rev().map(|word| format!("{word:0width$x}")).collect();
            format!("{sign}0x0.{digits}0p{}", exponent.clamp(-BEYOND_ANY_EXPONENT, BEYOND_ANY_EXPONENT))
        }
        None if number.is_nan() => "nan".into(),
        None => format!("{sign}inf"),
    };
    float::parse(&text, mode).expect("it is a number").value
}

/// The precision at which `1 + x` keeps as many bits of a small `x` as any other result has.
fn precision_beside_one(x: &BigFloat) -> usize {
    PRECISION + x.exponent().unwrap_or(0).min(0).unsigned_abs() as usize
}

fn exp(x: &BigFloat, constants: &mut Consts) -> BigFloat {
    // A result that underflows would come with the operand's sign.
    x.exp(PRECISION, ROUGH, constants).abs()
}

fn exp_minus_one(x: &BigFloat, _: &BigFloat, constants: &mut Consts) -> BigFloat {
    x.exp(precision_beside_one(x), ROUGH, constants).sub(&integer(1), PRECISION, ROUGH)
}

fn power(base: &BigFloat, exponent: &BigFloat, constants: &mut Consts) -> BigFloat {
    if base.is_negative() && !exponent.is_int() {
        return BigFloat::nan(None);
    }
    let logarithm = base.abs().ln(PRECISION, ROUGH, constants).mul(exponent, PRECISION, ROUGH);
    let magnitude = exp(&logarithm, constants);
    let is_odd = !exponent.div(&integer(2), PRECISION, ROUGH).is_int();
    if base.is_negative() && is_odd { magnitude.neg() } else { magnitude }
}

fn angle(y: &BigFloat, x: &BigFloat, constants: &mut Consts) -> BigFloat {
    // On the horizontal axis the slope is zero, even if `x` is a zero too.
    let stands_for_zero = y.exponent() == Some(1 - BEYOND_ANY_EXPONENT);
    let slope = if stands_for_zero { y.clone() } else { y.div(x, PRECISION, ROUGH) };
    let in_right_half = slope.atan(PRECISION, ROUGH, constants);
    if x.is_positive() {
        return in_right_half;
    }
    let pi = constants.pi(PRECISION, ROUGH);
    let half_turn = if y.is_negative() { pi.neg() } else { pi };
    in_right_half.add(&half_turn, PRECISION, ROUGH)
}

fn hypotenuse(x: &BigFloat, y: &BigFloat, _: &mut Consts) -> BigFloat {
    let [x_squared, y_squared] = [x, y].map(|side| side.mul(side, PRECISION, ROUGH));
    x_squared.add(&y_squared, PRECISION, ROUGH).sqrt(PRECISION, ROUGH)
}
