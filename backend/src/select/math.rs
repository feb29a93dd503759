//! The names of the maths library's functions.

use firth_irgraph::{MathFunction, Mode};

/// A routine's name must be static, so the names with a suffix are put together while Firth is compiled.
macro_rules! with_suffix {
    ($function:expr, $suffix:literal) => {
        with_suffix!(
            $function, $suffix, "sqrt" "floor" "ceil" "trunc" "round" "rint" "sin" "cos" "tan" "asin" "acos" "atan" "sinh"
            "cosh" "tanh" "exp" "exp2" "exp10" "log" "log2" "log10" "atan2" "pow" "fmod" "fmin" "fmax" "fma"
        )
    };
    ($function:expr, $suffix:literal, $($name:literal)*) => {
        match $function.name() {
            $($name => concat!($name, $suffix),)*
            other => unreachable!("{other} is missing here"),
        }
    };
}

/// The routine that computes a function on floats of this mode. There is none for `f16`.
pub(crate) fn math_routine(function: MathFunction, mode: Mode) -> &'static str {
    match mode {
        Mode::F32 => with_suffix!(function, "f"),
        Mode::F64 => function.name(),
        Mode::F80 => with_suffix!(function, "l"),
        Mode::F128 => with_suffix!(function, "f128"),
        _ => unreachable!("the maths library has no functions on {mode}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_math_function_has_a_single_precision_routine() {
        for &function in MathFunction::ALL {
            assert_eq!(math_routine(function, Mode::F32), format!("{}f", function.name()));
        }
    }
}
