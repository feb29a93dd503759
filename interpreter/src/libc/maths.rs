//! `<math.h>`. A function that is also an operation gives what the operation gives. But it also sets `errno`.

use firth_irgraph::{MathFunction, Mode, Op, Sign};
use rustc_apfloat::ieee::Quad;
use rustc_apfloat::{Float, Round};

use super::call::{EDOM, ERANGE, FloatType, IntType};
use super::{Call, Result};
use crate::{Library, Stop, Value, float, pure, transcendental};

/// The suffix of each float type's functions.
const SUFFIXES: [(&str, FloatType); 4] = [
    ("", FloatType::Fixed(Mode::F64)),
    ("f", FloatType::Fixed(Mode::F32)),
    ("l", FloatType::LongDouble),
    ("f128", FloatType::Fixed(Mode::F128)),
];

/// Which results of a function glibc reports in `errno`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Errors {
    None,
    /// A NaN from operands that are none, and an infinity from finite ones.
    Usual,
    /// Those, and a zero from finite operands of which the first is not zero.
    AlsoUnderflow,
}

impl Errors {
    fn of(stem: &str) -> Self {
        match stem {
            "fma" => Self::None,
            "exp" | "exp2" | "exp10" | "pow" | "atan2" | "ldexp" | "scalbn" => Self::AlsoUnderflow,
            _ => Self::Usual,
        }
    }
}

fn as_quad(value: &Value) -> Option<Quad> {
    if !value.mode().is_float() {
        return None;
    }
    Some(float::to_quad(&value.to_float()?))
}

/// What glibc makes `errno` when a function gives this result, if it changes it.
fn error_code(errors: Errors, arguments: &[Value], result: &Value) -> Option<i32> {
    if errors == Errors::None {
        return None;
    }
    let result = as_quad(result)?;
    let operands: Vec<Quad> = arguments.iter().filter_map(as_quad).collect();
    if result.is_nan() {
        let is_new = !operands.iter().any(|operand| operand.is_nan());
        return is_new.then_some(EDOM);
    }
    let are_finite = operands.iter().all(|operand| operand.is_finite());
    let underflows = errors == Errors::AlsoUnderflow && result.is_zero() && !operands.first()?.is_zero();
    (are_finite && (result.is_infinite() || underflows)).then_some(ERANGE)
}

impl Library {
    /// Adds a function for each float type. It gets the type's mode.
    fn add_for_floats(
        &mut self,
        stem: &str,
        function: impl Fn(&mut Call, Mode) -> Result<Value> + Copy + Send + Sync + 'static,
    ) {
        let errors = Errors::of(stem);
        for (suffix, ty) in SUFFIXES {
            self.add(&format!("{stem}{suffix}"), move |call| {
                let result = function(call, call.float_mode(ty))?;
                if let Some(code) = error_code(errors, call.arguments, &result) {
                    call.set_errno(code)?;
                }
                Ok(result)
            });
        }
    }
}

fn apply(call: &Call, op: Op, mode: Mode, operands: &[Value]) -> Value {
    pure::apply(call.machine.program().types(), &op, mode, operands)
}

/// An operation on the first arguments. They may have unspecified bits, as its operands may.
fn operation(call: &Call, op: Op, arity: usize, mode: Mode) -> Result<Value> {
    match call.arguments.get(..arity) {
        Some(operands) if operands.iter().all(|operand| operand.mode() == mode) => {
            Ok(apply(call, op, mode, operands))
        }
        _ => Err(Stop::undefined("a function of the maths library gets the wrong arguments")),
    }
}

fn quad(call: &Call, index: usize, mode: Mode) -> Result<Quad> {
    Ok(float::to_quad(&call.float(index, mode)?))
}

fn rounded(result: Quad, mode: Mode) -> Value {
    Value::computed(float::from_quad(result, mode))
}

fn to_integer(call: &Call, rounding: MathFunction, mode: Mode, ty: IntType) -> Result<Value> {
    let whole = operation(call, Op::Math(rounding), 1, mode)?;
    Ok(apply(call, Op::FloatToInt(Sign::Signed), Mode::Int(call.int_bits(ty)), &[whole]))
}

fn fdim(call: &mut Call, mode: Mode) -> Result<Value> {
    if quad(call, 0, mode)? <= quad(call, 1, mode)? {
        return Ok(Value::float(mode, 0.0));
    }
    operation(call, Op::FSub, 2, mode)
}

fn ldexp(call: &mut Call, mode: Mode) -> Result<Value> {
    Ok(rounded(quad(call, 0, mode)?.scalbn(call.int(1)?), mode))
}

fn frexp(call: &mut Call, mode: Mode) -> Result<Value> {
    let value = quad(call, 0, mode)?;
    let mut exponent = 0;
    let fraction = value.frexp(&mut exponent);
    call.set_int(call.address(1)?, if value.is_finite() { exponent } else { 0 })?;
    Ok(rounded(fraction, mode))
}

fn modf(call: &mut Call, mode: Mode) -> Result<Value> {
    let (value, destination) = (quad(call, 0, mode)?, call.address(1)?);
    let whole = value.round_to_integral(Round::TowardZero).value;
    call.memory_mut().store(destination, &rounded(whole, mode))?;
    let fraction = if value.is_infinite() { Quad::ZERO } else { (value - whole).value };
    Ok(rounded(fraction.copy_sign(value), mode))
}

/// By repeated squaring, with each product rounded to the mode.
fn integer_power(call: &Call, mode: Mode) -> Result<Value> {
    let exponent = call.int(1)?;
    let one = Value::float(mode, 1.0);
    let mut square = Value::from(call.float(0, mode)?);
    let mut power = one.clone();
    let mut remaining = exponent.unsigned_abs();
    while remaining > 0 {
        if remaining % 2 == 1 {
            power = apply(call, Op::FMul, mode, &[power, square.clone()]);
        }
        square = apply(call, Op::FMul, mode, &[square.clone(), square]);
        remaining /= 2;
    }
    Ok(if exponent < 0 { apply(call, Op::FDiv, mode, &[one, power]) } else { power })
}

pub(super) fn define(library: &mut Library) {
    for function in transcendental::FUNCTIONS {
        library.add_for_floats(function.name, move |call, mode| {
            let (first, last) = (call.float(0, mode)?, call.float(function.arity - 1, mode)?);
            Ok(Value::computed(function.apply(&first, &last)))
        });
    }
    for &function in MathFunction::ALL {
        library.add_for_floats(function.name(), move |call, mode| {
            operation(call, Op::Math(function), function.arity(), mode)
        });
    }
    for stem in ["nearbyint", "roundeven"] {
        library.add_for_floats(stem, |call, mode| operation(call, Op::Math(MathFunction::Rint), 1, mode));
    }
    for (prefix, ty) in [("l", IntType::Long), ("ll", IntType::LongLong)] {
        for rounding in [MathFunction::Round, MathFunction::Rint] {
            let stem = format!("{prefix}{}", rounding.name());
            library.add_for_floats(&stem, move |call, mode| to_integer(call, rounding, mode, ty));
        }
    }
    library.add_for_floats("fabs", |call, mode| operation(call, Op::FAbs, 1, mode));
    library.add_for_floats("copysign", |call, mode| {
        Ok(rounded(quad(call, 0, mode)?.copy_sign(quad(call, 1, mode)?), mode))
    });
    library.add_for_floats("fdim", fdim);
    library.add_for_floats("ldexp", ldexp);
    library.add_for_floats("scalbn", ldexp);
    library.add_for_floats("frexp", frexp);
    library.add_for_floats("modf", modf);
    for (name, mode) in [
        ("__powisf2", Mode::F32),
        ("__powidf2", Mode::F64),
        ("__powixf2", Mode::F80),
        ("__powitf2", Mode::F128),
    ] {
        library.add(name, move |call| integer_power(call, mode));
    }
}
