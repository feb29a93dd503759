//! Idioms on floats. They panic for operands of any other kind.

use super::integer::limits;
use crate::{Graph, Mode, Node, Op, Relation, Scalar, Sign, evaluate};

/// What kind of number a float is, whatever its sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(clippy::exhaustive_enums, reason = "IEEE 754 fixes the classes")]
pub enum FloatClass {
    /// Zero.
    Zero,
    /// Too small for full precision.
    Subnormal,
    /// Finite, with full precision.
    Normal,
    /// Infinity.
    Infinite,
    /// A NaN whose highest fraction bit is clear.
    SignallingNan,
    /// A NaN whose highest fraction bit is set.
    QuietNan,
}

/// The number of bits after the binary point in a float of this width.
fn fraction_bits(width: u16) -> u16 {
    match width {
        16 => 10,
        32 => 23,
        64 => 52,
        80 => 63,
        _ => 112,
    }
}

/// The ranges of bit patterns, without the sign, that these classes cover. Neighbours are joined.
fn magnitude_ranges(width: u16, classes: &[FloatClass]) -> Vec<std::ops::Range<u128>> {
    let (least_normal, end) = (1u128 << fraction_bits(width), 1u128 << (width - 1));
    let infinity = end - least_normal;
    let starts = [0, 1, least_normal, infinity, infinity + 1, infinity + least_normal / 2, end];
    let mut ranges: Vec<std::ops::Range<u128>> = Vec::new();
    for class in (0..6).filter(|&class| classes.iter().any(|&listed| listed as usize == class)) {
        match ranges.last_mut() {
            Some(last) if last.end == starts[class] => last.end = starts[class + 1],
            _ => ranges.push(starts[class]..starts[class + 1]),
        }
    }
    ranges
}

impl Graph {
    fn float_bits(&mut self, value: Node) -> Node {
        let mode = self.mode(value).with_lane(Mode::Int(self.lane_width(value)));
        self.floating(Op::Bitcast, mode, &[value])
    }

    /// The bits of a float's sign, and those of its magnitude.
    fn sign_and_magnitude(&mut self, value: Node) -> [Node; 2] {
        let bits = self.float_bits(value);
        limits(Sign::Signed, self.lane_width(value)).map(|mask| {
            let mask = self.uniform(self.mode(bits), mask);
            self.and(bits, mask)
        })
    }

    /// The float with the magnitude of one and the sign of another.
    pub fn copy_sign(&mut self, magnitude: Node, sign: Node) -> Node {
        let ([_, low], [high, _]) = (self.sign_and_magnitude(magnitude), self.sign_and_magnitude(sign));
        let bits = self.or(low, high);
        self.floating(Op::Bitcast, self.mode(magnitude), &[bits])
    }

    /// Whether a float is in one of the classes that are listed for its sign.
    pub fn is_in_class(&mut self, value: Node, positive: &[FloatClass], negative: &[FloatClass]) -> Node {
        // C's `isnan` is a comparison, which unlike a test of the bits does not look at a NaN's unspecified payload.
        let is_any_nan = |classes: &[FloatClass]| {
            let nans = [FloatClass::SignallingNan, FloatClass::QuietNan];
            nans.iter().all(|nan| classes.contains(nan)) && classes.iter().all(|class| nans.contains(class))
        };
        if is_any_nan(positive) && is_any_nan(negative) {
            return self.compare(Relation::FUNO, value, value);
        }
        let width = self.lane_width(value);
        let [positive, negative] = [positive, negative].map(|classes| magnitude_ranges(width, classes));
        let (bits, negative) = if positive == negative {
            (self.sign_and_magnitude(value)[1], Vec::new())
        } else {
            (self.float_bits(value), negative)
        };
        let negative = negative.iter().map(|range| (range, 1 << (width - 1)));
        let signed = positive.iter().map(|range| (range, 0)).chain(negative);
        let mut found = self.uniform(self.mode(value).with_lane(Mode::I1), false.into());
        for (range, sign) in signed {
            let [start, length] = [range.start | sign, range.end - range.start]
                .map(|number| self.uniform(self.mode(bits), Scalar::from_u128(Mode::Int(width), number)));
            let distance = self.sub(bits, start);
            let within = self.compare(Relation::ULT, distance, length);
            found = self.or(found, within);
        }
        found
    }

    /// IEEE 754's `minimum`: a NaN if either operand is one, and `-0.0` is less than `0.0`.
    pub fn float_minimum(&mut self, left: Node, right: Node) -> Node {
        self.float_extreme(Relation::FOLT, Op::Or, left, right)
    }

    /// IEEE 754's `maximum`: a NaN if either operand is one, and `0.0` is greater than `-0.0`.
    pub fn float_maximum(&mut self, left: Node, right: Node) -> Node {
        self.float_extreme(Relation::FOGT, Op::And, left, right)
    }

    /// IEEE 754's `minimumNumber`: as [`float_minimum`](Self::float_minimum), but a NaN only if both operands are.
    pub fn minimum_number(&mut self, left: Node, right: Node) -> Node {
        let left = self.unless_nan(left, right);
        let right = self.unless_nan(right, left);
        self.float_minimum(left, right)
    }

    /// IEEE 754's `maximumNumber`: as [`float_maximum`](Self::float_maximum), but a NaN only if both operands are.
    pub fn maximum_number(&mut self, left: Node, right: Node) -> Node {
        let left = self.unless_nan(left, right);
        let right = self.unless_nan(right, left);
        self.float_maximum(left, right)
    }

    /// The float itself, or a quiet NaN if it is any NaN.
    pub fn quieten(&mut self, value: Node) -> Node {
        let quiet = self.binary(Op::FAdd, value, value);
        self.unless_nan(value, quiet)
    }

    fn unless_nan(&mut self, value: Node, otherwise: Node) -> Node {
        let is_nan = self.compare(Relation::FUNO, value, value);
        self.mux(is_nan, otherwise, value)
    }

    /// Equal floats differ at most in the sign of zero, which `tie_break` on their bits decides.
    fn float_extreme(&mut self, beats: Relation, tie_break: Op, left: Node, right: Node) -> Node {
        let [left_bits, right_bits] = [left, right].map(|value| self.float_bits(value));
        let tie = self.binary(tie_break, left_bits, right_bits);
        let tie = self.floating(Op::Bitcast, self.mode(left), &[tie]);
        let nan = self.binary(Op::FAdd, left, right);
        [(beats, left), (Relation::FOEQ, tie), (Relation::FUNO, nan)].into_iter().fold(
            right,
            |otherwise, (relation, chosen)| {
                let holds = self.compare(relation, left, right);
                self.mux(holds, chosen, otherwise)
            },
        )
    }

    /// A float rounded towards zero, or the nearest integer of this mode to that. A NaN gives zero.
    pub fn saturating_float_to_int(&mut self, sign: Sign, mode: Mode, value: Node) -> Node {
        let mut result = self.floating(Op::FloatToInt(sign), mode, &[value]);
        let bits = self.lane_width(result);
        let [least, greatest] = limits(sign, bits);
        // A power of two is exact in any float mode, or else infinite. That of the widest integer is beyond a
        // double's range, so it is made as the sum of its halves.
        let float = self.mode(value).lane();
        let exponent = u64::from(bits) - u64::from(sign == Sign::Signed);
        let half = Scalar::float(float, f64::from_bits((1023 + exponent - 1) << 52));
        let end = evaluate(&Op::FAdd, float, &[&half, &half]).expect("floats can be added");
        let start = match sign {
            Sign::Signed => evaluate(&Op::FNeg, float, &[&end]).expect("a float can be negated"),
            Sign::Unsigned => Scalar::zero(float),
        };
        for (relation, bound, limit) in [
            (Relation::FOLE, start, least),
            (Relation::FOGE, end, greatest),
            (Relation::FUNO, Scalar::zero(float), Scalar::zero(mode.lane())),
        ] {
            let (bound, limit) = (self.uniform(self.mode(value), bound), self.uniform(mode, limit));
            let beyond = self.compare(relation, value, bound);
            result = self.mux(beyond, limit, result);
        }
        result
    }
}
