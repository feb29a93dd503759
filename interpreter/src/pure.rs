//! The value of every floating operation that has operands, at any width and on vectors.

use firth_irgraph::{MathFunction, Mode, Op, Scalar, Types, evaluate};
use smallvec::SmallVec;

use super::Value;
use super::cell::Cell;
use super::value::{element, width};

/// The operation's result in this mode.
pub(crate) fn apply(types: &Types, op: &Op, mode: Mode, operands: &[Value]) -> Value {
    let position = |compound: &Value, index: u32| {
        element(types, compound.mode, index.into()).expect("the element exists").1
    };
    match (op, operands) {
        (Op::Compose, _) => Value::compose(types, mode, operands),
        (&Op::Extract(index), [compound]) => {
            compound.read(mode, position(compound, index), width(types, mode))
        }
        (&Op::Insert(index), [compound, part]) => {
            let mut whole = compound.clone();
            whole.write(position(compound, index), part);
            whole
        }
        (Op::Bitcast, [operand]) => Value { mode, ..operand.clone() },
        (Op::Mux, [condition, if_true, if_false]) if condition.mode == Mode::I1 => {
            cellwise(if_true, if_false, |if_true, if_false| condition.cells[0].choose(if_true, if_false))
        }
        _ if let Mode::Vector(vector) = mode => {
            let lane = |index| {
                let lanes: SmallVec<[Value; 3]> =
                    operands.iter().filter_map(|operand| operand.element(types, index)).collect();
                apply(types, op, vector.lane(), &lanes)
            };
            Value::compose(types, mode, &(0..vector.lanes().into()).map(lane).collect::<Vec<_>>())
        }
        _ => on_bits(types, op, mode, operands)
            .or_else(|| on_numbers(op, mode, operands))
            .unwrap_or_else(|| Value::unspecified(types, mode)),
    }
}

fn cellwise(left: &Value, right: &Value, operation: impl Fn(Cell, Cell) -> Cell) -> Value {
    let cells = left.cells.iter().zip(&right.cells).map(|(&left, &right)| operation(left, right)).collect();
    Value { cells, ..*left }
}

/// The operations whose result is partly known even if an operand is partly unspecified.
fn on_bits(types: &Types, op: &Op, mode: Mode, operands: &[Value]) -> Option<Value> {
    let sign = || Value::from(Scalar::bit(mode, mode.bits().unwrap_or(1) - 1));
    let ones = || Value::int(mode, -1);
    Some(match (op, operands) {
        (Op::Trunc | Op::ZExt | Op::PtrToInt | Op::IntToPtr, [operand]) => {
            operand.read(mode, 0, width(types, mode))
        }
        (Op::High, [operand]) => operand.read(mode, operand.width / 2, operand.width / 2),
        (Op::Concat, [low, high]) => {
            let mut whole = low.read(mode, 0, 2 * low.width);
            whole.write(low.width, high);
            whole
        }
        (Op::And, [left, right]) => cellwise(left, right, Cell::and),
        (Op::Or, [left, right]) => cellwise(left, right, Cell::or),
        (Op::Xor, [left, right]) => cellwise(left, right, Cell::xor),
        (Op::Not, [operand]) => cellwise(operand, &ones(), Cell::xor),
        (Op::FNeg, [operand]) => cellwise(operand, &sign(), Cell::xor),
        (Op::FAbs, [operand]) => cellwise(operand, &cellwise(&ones(), &sign(), Cell::xor), Cell::and),
        (
            Op::Shl | Op::LShr | Op::AShr | Op::Rotr | Op::SExt | Op::ByteSwap | Op::BitReverse,
            [operand, amount @ ..],
        ) => {
            let amount = match amount {
                [amount] => Some(amount.to_scalar()?),
                _ => None,
            };
            let moved = |bits: Scalar| {
                evaluate(op, mode, &[&bits].into_iter().chain(&amount).collect::<SmallVec<[_; 2]>>())
            };
            Value::from(moved(operand.specified_bits())?).blurred(&moved(operand.unspecified_bits())?.into())
        }
        (Op::Add | Op::Sub | Op::Mul | Op::Neg, _) => {
            let bits: SmallVec<[Scalar; 2]> = operands.iter().map(Value::specified_bits).collect();
            let masks = operands.iter().map(|operand| Value::from(operand.unspecified_bits()));
            let tainted = masks.reduce(|left, right| cellwise(&left, &right, Cell::or))?;
            let upwards =
                cellwise(&tainted, &evaluate(&Op::Neg, mode, &[&tainted.specified_bits()])?.into(), Cell::or);
            Value::from(evaluate(op, mode, &bits.iter().collect::<SmallVec<[_; 2]>>())?).blurred(&upwards)
        }
        (&Op::Cmp(relation), [left, right]) if !left.mode.is_float() && left.width <= 64 => {
            Value::from_cell(mode, left.cells[0].compare(right.cells[0], relation, left.width as u32))
        }
        _ => return None,
    })
}

/// The operations that need the whole of each operand.
fn on_numbers(op: &Op, mode: Mode, operands: &[Value]) -> Option<Value> {
    let number =
        |operand: &Value| operand.to_scalar().or_else(|| operand.to_f64().map(|_| operand.specified_bits()));
    let scalars: SmallVec<[Scalar; 3]> = operands.iter().map(number).collect::<Option<_>>()?;
    let exact = evaluate(op, mode, &scalars.iter().collect::<SmallVec<[_; 3]>>());
    match (exact, op) {
        (Some(result), _) => {
            Some(result.to_f64().map_or_else(|| result.into(), |float| Value::float(mode, float)))
        }
        (None, &Op::Math(function)) => {
            Some(Value::float(mode, approximate(function, scalars[0].to_f64()?, scalars.last()?.to_f64()?)?))
        }
        (None, _) => None,
    }
}

/// The functions whose last digit IEEE 754 leaves open. They are the host's.
fn approximate(function: MathFunction, x: f64, y: f64) -> Option<f64> {
    Some(match function {
        MathFunction::Sin => x.sin(),
        MathFunction::Cos => x.cos(),
        MathFunction::Tan => x.tan(),
        MathFunction::Asin => x.asin(),
        MathFunction::Acos => x.acos(),
        MathFunction::Atan => x.atan(),
        MathFunction::Sinh => x.sinh(),
        MathFunction::Cosh => x.cosh(),
        MathFunction::Tanh => x.tanh(),
        MathFunction::Exp => x.exp(),
        MathFunction::Exp2 => x.exp2(),
        MathFunction::Exp10 => 10f64.powf(x),
        MathFunction::Log => x.ln(),
        MathFunction::Log2 => x.log2(),
        MathFunction::Log10 => x.log10(),
        MathFunction::Atan2 => x.atan2(y),
        MathFunction::Pow => x.powf(y),
        _ => return None,
    })
}
