//! The operations that may give any of several values: `Freeze`, `IsConstant` and `ObjectSize`.
//!
//! Each gives the plainest, unless [`Options::choices`](crate::Options::choices) asks for another. A choice depends
//! only on the operand and the seed. So a floating `Freeze` that is executed in each round of a loop is one value.

use firth_irgraph::{Mode, Scalar, SizeQuery};

use super::{Interpreter, Value};

impl Interpreter<'_> {
    pub(super) fn freeze(&self, operand: &Value) -> Value {
        let pattern = match self.options.choices {
            None => 0,
            // The first seed differs from the default in every bit.
            Some(0) => u64::MAX,
            Some(seed) => fastrand::Rng::with_seed(seed).u64(..),
        };
        let cells = operand.cells.iter().map(|cell| cell.freeze(pattern)).collect();
        Value { cells, ..*operand }
    }

    /// Any operand might become known, by inlining for example.
    pub(super) fn is_constant(&self) -> Value {
        Scalar::from(self.options.choices.is_some()).into()
    }

    pub(super) fn object_size(&self, query: SizeQuery, address: &Value, mode: Mode) -> Value {
        let loosest = Value::int(mode, if query.minimum { 0 } else { -1 });
        let exact = match address.to_u64() {
            _ if self.options.choices.is_none() => None,
            Some(0) => (!query.null_is_unknown).then_some(0),
            Some(address) => self.memory.bytes_to_end_of_object(address),
            None => None,
        };
        let Some(exact) = exact else { return loosest };
        let answer = Scalar::from_bits(mode, exact);
        let fits = answer.to_u64() == Some(exact);
        if fits { answer.into() } else { loosest }
    }
}
