//! Constant folding and the identities that every new floating node goes through.

pub(crate) mod float;
mod identities;
mod integer;

pub(crate) use self::identities::{find_element, simplify};
use crate::{Domain, Mode, Op, Relation, Scalar};

/// The value of an operation on scalars, whose result has this mode. It does not depend on the host.
///
/// This covers the floating operations, and `Div` and `Mod`, whose operands are given without the memory.
/// The operands must have the modes that the operation asks for. Later releases may find more values. Today
/// there is none for:
///
/// - a result that is unspecified or undefined, as of an over-wide shift or a division by zero;
/// - a `Math` function whose result IEEE 754 does not fix, such as `sin`;
/// - what depends on the program's layout: `SymConst`, `Sel`, `SelElement`, and a signed order of addresses.
///
/// ```
/// use firth_irgraph::{Mode, Op, Scalar, Sign, evaluate};
///
/// let [zero, hundred] = [0, 100].map(|value| Scalar::int(Mode::I8, value));
/// assert_eq!(evaluate(&Op::Add, Mode::I8, &[&hundred, &hundred]), Some(Scalar::int(Mode::I8, -56)));
/// assert_eq!(evaluate(&Op::Div(Sign::Signed), Mode::I8, &[&hundred, &zero]), None);
/// ```
pub fn evaluate(op: &Op, mode: Mode, operands: &[&Scalar]) -> Option<Scalar> {
    if !mode.is_scalar() {
        return None;
    }
    match (op, operands) {
        (Op::Const(value), []) => Some(value.clone()),
        (Op::Freeze, &[operand]) => Some(operand.clone()),
        (Op::IsConstant, [_]) => Some(true.into()),
        (Op::ObjectSize(_), _) => None,
        (Op::Custom(operation), _) => operation.evaluate(operands),
        (Op::Cmp(relation), [left, right]) => compare(*relation, left, right).map(Scalar::from),
        (Op::Mux, &[condition, if_true, if_false]) => {
            Some(if condition.is_zero() { if_false } else { if_true }.clone())
        }
        (Op::Bitcast | Op::PtrToInt | Op::IntToPtr, [operand]) => integer::unary(&Op::ZExt, mode, operand),
        (Op::Offset, [base, offset]) => {
            // The offset is as wide as an address, so its mode says where the sum wraps.
            let sum = Scalar::from_bits(offset.mode(), base.to_u64()?.wrapping_add(offset.to_u64()?));
            Some(Scalar::from_bits(mode, sum.to_u64()?))
        }
        (Op::FloatToInt(sign), [operand]) => float::to_integer(*sign, mode, operand),
        _ if mode.is_float() => float::evaluate(op, mode, operands),
        (_, [operand]) if mode.is_int() => integer::unary(op, mode, operand),
        (_, [left, right]) if mode.is_int() => integer::binary(op, mode, left, right),
        _ => None,
    }
}

fn compare(relation: Relation, left: &Scalar, right: &Scalar) -> Option<bool> {
    let outcome = match (relation.domain(), left.mode()) {
        (Domain::Float, _) => float::compare(left, right)?,
        (Domain::Signed, Mode::Ptr) => return None,
        (Domain::Signed, Mode::Int(65..)) => Some(left.to_signed().cmp(&right.to_signed())),
        (Domain::Unsigned, Mode::Int(65..)) => Some(left.to_unsigned().cmp(&right.to_unsigned())),
        (Domain::Signed, _) => Some(left.to_i64().cmp(&right.to_i64())),
        (Domain::Unsigned, _) => Some(left.to_u64().cmp(&right.to_u64())),
    };
    Some(relation.holds(outcome))
}
