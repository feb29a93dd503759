//! The intrinsics on integers, floats and the lanes of vectors.

use firth_irgraph::{FloatClass, Graph, MathFunction, Mode, Node, Op, Relation, Scalar, Sign};

use super::Use;
use crate::body::Body;
use crate::syntax::operators;

impl Body<'_> {
    pub(super) fn integer_intrinsic(&mut self, call: Use, modes: &[Mode]) -> Option<Node> {
        // These take a flag that allows poison.
        let count = if matches!(call.stem, "abs" | "ctlz" | "cttz") { 1 } else { modes.len() };
        let mode = common_mode(modes.get(..count)?).filter(|mode| mode.lane().is_int())?;
        let operands = &call.arguments[..count];
        if let (Some((sign, operation)), &[left, right]) = (split_sign(call.stem), operands) {
            let (value, overflows) = match operation {
                "add.with.overflow" => self.b.overflowing_add(sign, left, right),
                "sub.with.overflow" => self.b.overflowing_sub(sign, left, right),
                "mul.with.overflow" => self.b.overflowing_mul(sign, left, right),
                "cmp" => {
                    return Some(self.b.three_way_compare(sign, integer_result(call, mode)?, left, right));
                }
                _ => return integer_operation(&mut self.b, call.stem, operands),
            };
            return self.pair(call.name, value, overflows).ok();
        }
        integer_operation(&mut self.b, call.stem, operands)
    }

    pub(super) fn float_intrinsic(&mut self, call: Use, modes: &[Mode]) -> Option<Node> {
        let mode = *modes.first().filter(|mode| mode.lane().is_float())?;
        match (call.stem, call.arguments) {
            ("fptosi.sat", &[value]) => {
                Some(self.b.saturating_float_to_int(Sign::Signed, integer_result(call, mode)?, value))
            }
            ("fptoui.sat", &[value]) => {
                Some(self.b.saturating_float_to_int(Sign::Unsigned, integer_result(call, mode)?, value))
            }
            ("is.fpclass", &[value, mask]) => {
                let [positive, negative] = float_classes(self.b.as_const(mask)?.to_u64()?);
                Some(self.b.is_in_class(value, &positive, &negative))
            }
            ("canonicalize", &[value]) => Some(self.b.quieten(value)),
            ("sincos", &[angle]) => {
                let sine = self.b.unary(Op::Math(MathFunction::Sin), angle);
                let cosine = self.b.unary(Op::Math(MathFunction::Cos), angle);
                self.pair(call.name, sine, cosine).ok()
            }
            _ => {
                common_mode(modes)?;
                float_operation(&mut self.b, call.stem, call.arguments)
            }
        }
    }

    pub(super) fn lane_intrinsic(&mut self, call: Use, modes: &[Mode]) -> Option<Node> {
        if let Some(operation) = call.stem.strip_prefix("vector.reduce.") {
            return self.reduction(operation, call.arguments, modes);
        }
        let mode @ Mode::Vector(_) = *modes.first()? else { return None };
        let mut lanes = self.b.lanes(call.arguments[0]);
        if call.stem.ends_with("vector.reverse") {
            lanes.reverse();
            return Some(self.b.compose(mode, &lanes));
        }
        let result = call.result.filter(|result| result.is_int() && mode.lane().is_int())?;
        Some(self.first_set_lane(&lanes, result))
    }

    /// The position of the first lane that is not zero, or else the number of lanes.
    fn first_set_lane(&mut self, lanes: &[Node], result: Mode) -> Node {
        let lane_mode = self.b.mode(lanes[0]);
        let zero = self.b.constant(Scalar::zero(lane_mode));
        let mut first = self.b.int(result, lanes.len() as i64);
        for (position, &lane) in lanes.iter().enumerate().rev() {
            let is_set = self.b.compare(Relation::NE, lane, zero);
            let position = self.b.int(result, position as i64);
            first = self.b.mux(is_set, position, first);
        }
        first
    }

    /// Combines a vector's lanes from first to last. A sum or product of floats has a value to start from.
    fn reduction(&mut self, operation: &str, arguments: &[Node], modes: &[Mode]) -> Option<Node> {
        let lane = modes.last()?.lane();
        let fits = if operation.starts_with('f') { lane.is_float() } else { lane.is_int() };
        if !fits || modes.iter().any(|mode| mode.lane() != lane) {
            return None;
        }
        let values: Vec<Node> = arguments.iter().flat_map(|&argument| self.b.lanes(argument)).collect();
        let op = operators::binary(operation).filter(|op| op.opcode().is_commutative());
        let mut so_far = values[0];
        for &next in &values[1..] {
            so_far = match (&op, operation) {
                (Some(op), _) => self.b.binary(op.clone(), so_far, next),
                (_, "fmin" | "fmax") => float_operation(&mut self.b, operation, &[so_far, next])?,
                (_, "fminimum") => self.b.float_minimum(so_far, next),
                (_, "fmaximum") => self.b.float_maximum(so_far, next),
                (_, "smin" | "smax" | "umin" | "umax") => {
                    integer_operation(&mut self.b, operation, &[so_far, next])?
                }
                _ => return None,
            };
        }
        Some(so_far)
    }
}

/// The mode that all of these are, if there are any.
fn common_mode(modes: &[Mode]) -> Option<Mode> {
    let (&first, others) = modes.split_first()?;
    others.iter().all(|&other| other == first).then_some(first)
}

/// The mode of the call's result, if it has an integer for each lane of the operand.
fn integer_result(call: Use, operand: Mode) -> Option<Mode> {
    call.result.filter(|&result| result.lane().is_int() && operand.with_lane(result.lane()) == result)
}

/// `s` or `u` at the start of a name, and the rest of it.
fn split_sign(stem: &str) -> Option<(Sign, &str)> {
    match stem.split_at_checked(1)? {
        ("s", rest) => Some((Sign::Signed, rest)),
        ("u", rest) => Some((Sign::Unsigned, rest)),
        _ => None,
    }
}

/// An intrinsic whose operands and result are integers of one mode.
fn integer_operation(graph: &mut Graph, stem: &str, operands: &[Node]) -> Option<Node> {
    let bits = graph.mode(*operands.first()?).lane().bits()?;
    Some(match (stem, operands) {
        ("abs", &[value]) => graph.abs(value),
        ("ctlz", &[value]) => graph.unary(Op::Clz, value),
        ("cttz", &[value]) => graph.unary(Op::Ctz, value),
        ("ctpop", &[value]) => graph.unary(Op::Popcount, value),
        ("bswap", &[value]) if bits.is_multiple_of(8) => graph.unary(Op::ByteSwap, value),
        ("bitreverse", &[value]) => graph.unary(Op::BitReverse, value),
        ("fshl", &[high, low, amount]) => graph.funnel_left(high, low, amount),
        ("fshr", &[high, low, amount]) => graph.funnel_right(high, low, amount),
        (_, &[left, right]) => match split_sign(stem)? {
            (sign, "min") => graph.minimum(sign, left, right),
            (sign, "max") => graph.maximum(sign, left, right),
            (sign, "add.sat") => graph.saturating_add(sign, left, right),
            (sign, "sub.sat") => graph.saturating_sub(sign, left, right),
            (sign, "shl.sat") => graph.saturating_shl(sign, left, right),
            _ => return None,
        },
        _ => return None,
    })
}

/// An intrinsic whose operands and result are floats of one mode.
fn float_operation(graph: &mut Graph, stem: &str, operands: &[Node]) -> Option<Node> {
    Some(match (stem, operands) {
        ("fabs", &[value]) => graph.unary(Op::FAbs, value),
        ("copysign", &[magnitude, sign]) => graph.copy_sign(magnitude, sign),
        ("minimum", &[left, right]) => graph.float_minimum(left, right),
        ("maximum", &[left, right]) => graph.float_maximum(left, right),
        ("minimumnum", &[left, right]) => graph.minimum_number(left, right),
        ("maximumnum", &[left, right]) => graph.maximum_number(left, right),
        ("fmuladd", &[left, right, addend]) => {
            let product = graph.binary(Op::FMul, left, right);
            graph.binary(Op::FAdd, product, addend)
        }
        _ => {
            let function = math_function(stem).filter(|function| function.arity() == operands.len())?;
            graph.floating(Op::Math(function), graph.mode(operands[0]), operands)
        }
    })
}

fn math_function(stem: &str) -> Option<MathFunction> {
    let name = match stem {
        "minnum" => "fmin",
        "maxnum" => "fmax",
        // The two differ only in an exception flag.
        "nearbyint" => "rint",
        _ => stem,
    };
    MathFunction::ALL.iter().copied().find(|function| function.name() == name)
}

/// The classes of positive and of negative floats in the mask of `llvm.is.fpclass`.
fn float_classes(mask: u64) -> [Vec<FloatClass>; 2] {
    use FloatClass::{Infinite, Normal, QuietNan, SignallingNan, Subnormal, Zero};
    /// Each class, with its bit for positive floats and its bit for negative ones.
    const BITS: [(FloatClass, [u8; 2]); 6] = [
        (SignallingNan, [0, 0]),
        (QuietNan, [1, 1]),
        (Infinite, [9, 2]),
        (Normal, [8, 3]),
        (Subnormal, [7, 4]),
        (Zero, [6, 5]),
    ];
    [0, 1].map(|sign| {
        BITS.iter().filter(|(_, bits)| (mask >> bits[sign]) & 1 == 1).map(|&(class, _)| class).collect()
    })
}
