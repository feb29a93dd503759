//! `<math.h>`. A function that is also an operation gives what the operation gives. None sets `errno`.

use firth_irgraph::{MathFunction, Mode, Op, Sign};
use rustc_apfloat::Float;
use rustc_apfloat::ieee::Double;

use super::{Call, Result};
use crate::{Library, Stop, Value, apply};

type Unary = (&'static str, fn(f64) -> f64);
type Binary = (&'static str, fn(f64, f64) -> f64);

const UNARY: [Unary; 9] = [
    ("fabs", f64::abs),
    ("nearbyint", f64::round_ties_even),
    ("roundeven", f64::round_ties_even),
    ("cbrt", f64::cbrt),
    ("expm1", f64::exp_m1),
    ("log1p", f64::ln_1p),
    ("asinh", f64::asinh),
    ("acosh", f64::acosh),
    ("atanh", f64::atanh),
];
const BINARY: [Binary; 3] = [
    ("copysign", f64::copysign),
    ("hypot", f64::hypot),
    ("fdim", |left, right| if left <= right { 0.0 } else { left - right }),
];

fn operation(call: &Call, function: MathFunction, mode: Mode) -> Result<Value> {
    if call.arguments.len() != function.arity()
        || call.arguments.iter().any(|argument| argument.mode() != mode)
    {
        return Err(Stop::undefined(format_args!("`{}` gets the wrong arguments", function.name())));
    }
    Ok(apply(call.machine.program().types(), &Op::Math(function), mode, call.arguments))
}

fn to_integer(call: &Call, round: fn(f64) -> f64, mode: Mode) -> Result<Value> {
    let rounded = Value::float(Mode::F64, round(call.float(0)?));
    Ok(apply(call.machine.program().types(), &Op::FloatToInt(Sign::Signed), mode, &[rounded]))
}

fn exactly(value: f64, operation: impl FnOnce(Double) -> Double) -> f64 {
    f64::from_bits(operation(Double::from_bits(value.to_bits().into())).to_bits() as u64)
}

fn frexp(call: &mut Call, mode: Mode) -> Result<Value> {
    let (value, mut exponent) = (call.float(0)?, 0);
    let fraction = exactly(value, |value| value.frexp(&mut exponent));
    call.set_word(call.word(1)?, if value.is_finite() { exponent as u32 } else { 0 })?;
    Ok(Value::float(mode, fraction))
}

fn modf(call: &mut Call, mode: Mode) -> Result<Value> {
    let (value, whole) = (call.float(0)?, call.word(1)?);
    call.memory_mut().store(whole, &Value::float(mode, value.trunc()))?;
    Ok(Value::float(mode, if value.is_infinite() { 0.0 } else { value.fract() }.copysign(value)))
}

/// By repeated squaring, with each product rounded to the mode.
fn integer_power(call: &Call, mode: Mode) -> Result<Value> {
    let round = |value: f64| if mode == Mode::F32 { f64::from(value as f32) } else { value };
    let (mut square, exponent, mut power) = (call.float(0)?, call.int(1)?, 1.0);
    for bit in 0..i32::BITS {
        if exponent.unsigned_abs() >> bit & 1 == 1 {
            power = round(power * square);
        }
        square = round(square * square);
    }
    Ok(Value::float(mode, if exponent < 0 { 1.0 / power } else { power }))
}

pub(super) fn define(library: &mut Library) {
    for (suffix, mode) in [("", Mode::F64), ("l", Mode::F64), ("f", Mode::F32)] {
        let name = |stem: &str| format!("{stem}{suffix}");
        for &function in MathFunction::ALL {
            library.add(&name(function.name()), move |call| operation(call, function, mode));
        }
        for (stem, function) in UNARY {
            library.add(&name(stem), move |call| Ok(Value::float(mode, function(call.float(0)?))));
        }
        for (stem, function) in BINARY {
            library.add(&name(stem), move |call| {
                Ok(Value::float(mode, function(call.float(0)?, call.float(1)?)))
            });
        }
        for (prefix, result) in [("l", Mode::I32), ("ll", Mode::I64)] {
            library.add(&format!("{prefix}round{suffix}"), move |call| to_integer(call, f64::round, result));
            library.add(&format!("{prefix}rint{suffix}"), move |call| {
                to_integer(call, f64::round_ties_even, result)
            });
        }
        library.add(&format!("ldexp{suffix} scalbn{suffix}"), move |call| {
            let exponent = call.int(1)?;
            Ok(Value::float(mode, exactly(call.float(0)?, |value| value.scalbn(exponent))))
        });
        library.add(&name("frexp"), move |call| frexp(call, mode));
        library.add(&name("modf"), move |call| modf(call, mode));
    }
    library.add("__powisf2", |call| integer_power(call, Mode::F32));
    library.add("__powidf2", |call| integer_power(call, Mode::F64));
}
