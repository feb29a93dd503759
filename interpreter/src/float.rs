//! The float formats, as far as the interpreter must look inside them. A quad holds any of them exactly.

use firth_irgraph::{Mode, Op, Relation, Scalar, evaluate};
use rustc_apfloat::ieee::{Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, Round, StatusAnd};

/// The widths of a format's fields, which lie in the order sign, exponent, significand.
#[derive(Clone, Copy)]
pub(crate) struct Format {
    pub(crate) exponent_bits: u32,
    /// The bits after the binary point.
    pub(crate) fraction_bits: u32,
    /// Whether the bit before the point is stored too, as x87 does.
    stores_integer_bit: bool,
}

impl Format {
    /// Panics unless the mode is that of a float.
    pub(crate) fn of(mode: Mode) -> Self {
        let (exponent_bits, fraction_bits) = match mode {
            Mode::F16 => (5, 10),
            Mode::F32 => (8, 23),
            Mode::F64 => (11, 52),
            Mode::F80 => (15, 63),
            Mode::F128 => (15, 112),
            _ => panic!("{mode} is not a float"),
        };
        Self { exponent_bits, fraction_bits, stores_integer_bit: mode == Mode::F80 }
    }

    fn stored_significand_bits(self) -> u32 {
        self.fraction_bits + u32::from(self.stores_integer_bit)
    }

    /// The bits that every quiet NaN has set: all from the exponent down to the first of the fraction.
    pub(crate) fn quiet_nan(self) -> u128 {
        let sign = 1 << (self.exponent_bits + self.stored_significand_bits());
        sign - (1 << (self.fraction_bits - 1))
    }
}

/// The magnitude of a finite float: the significand times two to the power of the exponent.
#[derive(Clone, Copy)]
pub(crate) struct Magnitude {
    pub(crate) significand: u128,
    pub(crate) exponent: i32,
}

impl Magnitude {
    /// There is none for an infinity or a NaN.
    pub(crate) fn of(float: &Scalar) -> Option<Self> {
        let (format, bits) = (Format::of(float.mode()), float.to_u128()?);
        let stored = format.stored_significand_bits();
        let all_ones = (1 << format.exponent_bits) - 1;
        let biased = (bits >> stored) as i32 & all_ones;
        if biased == all_ones {
            return None;
        }
        // A subnormal number has no integer bit, and the exponent of the least normal one.
        let integer_bit = u128::from(biased != 0) << format.fraction_bits;
        let bias = all_ones / 2;
        Some(Self {
            significand: bits & ((1 << stored) - 1) | integer_bit,
            exponent: biased.max(1) - bias - format.fraction_bits as i32,
        })
    }
}

pub(crate) fn is_nan(float: &Scalar) -> bool {
    match float.to_f64() {
        Some(value) => value.is_nan(),
        None => evaluate(&Op::Cmp(Relation::FORD), Mode::I1, &[float, float]) == Some(false.into()),
    }
}

/// The nearest float of another mode.
pub(crate) fn convert(float: &Scalar, mode: Mode) -> Scalar {
    evaluate(&Op::FConv, mode, &[float]).expect("both modes are floats")
}

pub(crate) fn to_quad(float: &Scalar) -> Quad {
    Quad::from_bits(convert(float, Mode::F128).to_u128().expect("a quad has 128 bits"))
}

pub(crate) fn from_quad(quad: Quad, mode: Mode) -> Scalar {
    convert(&Scalar::from_u128(Mode::F128, quad.to_bits()), mode)
}

/// The nearest float to a decimal or hexadecimal number, and whether that overflows or underflows.
pub(crate) fn parse(text: &str, mode: Mode) -> Option<StatusAnd<Scalar>> {
    fn bits<F: Float>(text: &str) -> Option<StatusAnd<u128>> {
        Some(F::from_str_r(text, Round::NearestTiesToEven).ok()?.map(F::to_bits))
    }
    let parsed = match mode {
        Mode::F16 => bits::<Half>(text),
        Mode::F32 => bits::<Single>(text),
        Mode::F64 => bits::<Double>(text),
        Mode::F80 => bits::<X87DoubleExtended>(text),
        _ => bits::<Quad>(text),
    };
    Some(parsed?.map(|bits| Scalar::from_u128(mode, bits)))
}
