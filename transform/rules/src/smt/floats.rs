//! Floats as their bits, which keeps apart the NaNs that the solver's own floats take for one.
//!
//! Comparisons, signs and conversions are encoded. Arithmetic is not, since the solver is too slow on it.

use super::encoder::{Encoder, extract};
use crate::{Operator, TermId};

/// An IEEE 754 format. An `f80` is held without its explicit leading digit, so every pattern of bits is a float.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Format {
    exponent: u16,
    /// The leading digit counts, as in SMT-LIB.
    digits: u16,
}

impl Format {
    pub fn of(width: u16) -> Self {
        let (exponent, digits) = match width {
            16 => (5, 11),
            32 => (8, 24),
            64 => (11, 53),
            80 => (15, 64),
            128 => (15, 113),
            _ => unreachable!("a rule names no float of {width} bits"),
        };
        Self { exponent, digits }
    }

    pub fn bits(self) -> u16 {
        self.exponent + self.digits
    }

    /// The solver's float that has these bits.
    fn float(self, bits: &str) -> String {
        format!("((_ to_fp {} {}) {bits})", self.exponent, self.digits)
    }

    pub fn is_nan(self, bits: &str) -> String {
        format!("(fp.isNaN {})", self.float(bits))
    }

    /// The bits of the nearest float to one of another format, which must be no NaN.
    fn rounded(self, bits: &str, from: Self) -> String {
        format!("(fp.to_ieee_bv ((_ to_fp {} {}) RNE {}))", self.exponent, self.digits, from.float(bits))
    }

    /// As [`rounded`](Self::rounded), but any NaN becomes `nan`.
    pub fn converted(self, bits: &str, from: Self, nan: &str) -> String {
        format!("(ite {} {nan} {})", from.is_nan(bits), self.rounded(bits, from))
    }

    pub fn literal(self, double: u64) -> String {
        self.rounded(&format!("#x{double:016x}"), Self::of(64))
    }

    pub fn compare(self, relation: &str, left: &str, right: &str) -> String {
        let [less, equal, greater, unordered] = [0, 1, 2, 3].map(|bit| extract(relation, bit, 1));
        let operands = format!("{} {}", self.float(left), self.float(right));
        format!(
            "(ite (fp.lt {operands}) {less} (ite (fp.eq {operands}) {equal} (ite (fp.gt {operands}) {greater} {unordered})))"
        )
    }

    /// A float from a model. One that Rust has no type for, or a NaN, is given by its fields.
    pub fn show(self, bits: u128) -> String {
        let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits as u64));
        if self == Self::of(32) && !single.is_nan() {
            return format!("{single:?}");
        }
        if self == Self::of(64) && !double.is_nan() {
            return format!("{double:?}");
        }
        let (fraction_bits, greatest_exponent) = (self.digits - 1, (1 << self.exponent) - 1);
        let fraction = bits & ((1 << fraction_bits) - 1);
        let exponent = (bits >> fraction_bits) & greatest_exponent;
        let sign = if bits >> (self.bits() - 1) == 0 { "" } else { "-" };
        if exponent == greatest_exponent && fraction != 0 {
            format!("{sign}NaN({fraction:#x})")
        } else {
            format!("{sign}(exponent {exponent:#x}, fraction {fraction:#x})")
        }
    }
}

impl Encoder<'_> {
    /// The formula that says that the result does not refine the pattern.
    pub fn result_differs(&self) -> String {
        let (root, result) = (self.rule.root, self.rule.result);
        let distinct = format!("(distinct t{root} t{result})");
        if !self.rule.terms[root].sort.is_float() {
            return distinct;
        }
        // Any NaN may stand for one that a conversion has made, since the sign and payload of that are unspecified.
        let is_nan = |id: TermId| self.format(id).is_nan(&format!("t{id}"));
        let floats = (0..=root).filter(|&id| self.rule.terms[id].sort.is_float());
        let is_any_nan = floats.rev().fold(format!("n{root}"), |body, id| {
            let [a, b, c, _] = self.rule.terms[id].slots;
            let value = match self.rule.terms[id].operator() {
                Some(Operator::FConv) => is_nan(id),
                Some(Operator::FNeg | Operator::FAbs) => format!("n{a}"),
                Some(Operator::Mux) => format!("(ite (= t{a} #b1) n{b} n{c})"),
                _ => "false".into(),
            };
            format!("(let ((n{id} {value})) {body})")
        });
        format!("(ite {is_any_nan} (not {}) {distinct})", is_nan(result))
    }
}
