//! The value of every floating operation that has operands, at any width and on vectors.

use firth_irgraph::{Mode, Op, Scalar, Types, evaluate};
use smallvec::SmallVec;

use super::Value;
use super::cell::Cell;
use super::transcendental::Transcendental;
use super::value::{element, width};

/// The operation's result in this mode.
pub(crate) fn apply(types: &Types, op: &Op, mode: Mode, operands: &[Value]) -> Value {
    let position = |compound: &Value, index: u32| {
        element(types, compound.mode, index.into()).expect("the element exists").1
    };
    match (op, operands) {
        (Op::Custom(operation), _) => {
            operation.derive(operands, |op, mode, inputs| apply(types, op, mode, inputs))
        }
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
        (Op::Shl | Op::LShr | Op::AShr | Op::Rotr, [operand, amount]) => {
            let amount = amount.to_scalar()?;
            move_bits(operand, |bits| evaluate(op, mode, &[bits, &amount]))?
        }
        (Op::SExt | Op::ByteSwap | Op::BitReverse, [operand]) => {
            move_bits(operand, |bits| evaluate(op, mode, &[bits]))?
        }
        (Op::Add | Op::Sub | Op::Mul | Op::Neg, _) => carrying(op, mode, operands)?,
        (&Op::Cmp(relation), [left, right]) if !left.mode.is_float() && left.width <= 64 => {
            Value::from_cell(mode, 1, left.cells[0].compare(right.cells[0], relation, left.width as u32))
        }
        _ => return None,
    })
}

/// An operation that only moves bits about. The mask of the unspecified ones moves with them.
fn move_bits(operand: &Value, movement: impl Fn(&Scalar) -> Option<Scalar>) -> Option<Value> {
    let bits = movement(&operand.specified_bits())?;
    let unspecified = movement(&operand.unspecified_bits())?;
    Some(Value::from(bits).blurred(&unspecified.into()))
}

/// An operation whose result is known below the lowest bit that is unspecified in any operand.
fn carrying(op: &Op, mode: Mode, operands: &[Value]) -> Option<Value> {
    let bits: SmallVec<[Scalar; 2]> = operands.iter().map(Value::specified_bits).collect();
    let result = evaluate(op, mode, &bits.iter().collect::<SmallVec<[_; 2]>>())?;
    let masks = operands.iter().map(|operand| Value::from(operand.unspecified_bits()));
    let tainted = masks.reduce(|left, right| cellwise(&left, &right, Cell::or))?;
    // `x | -x` has each bit set from the lowest set bit of `x` upwards.
    let negated = evaluate(&Op::Neg, mode, &[&tainted.specified_bits()])?;
    let upwards = cellwise(&tainted, &negated.into(), Cell::or);
    Some(Value::from(result).blurred(&upwards))
}

/// The operations that need the whole of each operand.
fn on_numbers(op: &Op, mode: Mode, operands: &[Value]) -> Option<Value> {
    let numbers = operands.iter().map(|operand| operand.to_scalar().or_else(|| operand.to_float()));
    let numbers: SmallVec<[Scalar; 3]> = numbers.collect::<Option<_>>()?;
    let exact = evaluate(op, mode, &numbers.iter().collect::<SmallVec<[_; 3]>>());
    let result = match (exact, op) {
        (Some(result), _) => result,
        (None, Op::Math(function)) => {
            Transcendental::named(function.name())?.apply(&numbers[0], numbers.last()?)
        }
        (None, _) => return None,
    };
    Some(Value::computed(result))
}
