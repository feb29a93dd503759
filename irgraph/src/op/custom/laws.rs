//! The algebraic laws that an operation may be declared to obey, and a quick test of each.

use super::CustomOp;
use crate::{Mode, Op, Relation, Scalar, evaluate};

/// A law of an operation `f` on two operands of one mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Law {
    /// `f(x, y)` is `f(y, x)`. Both get one value number, and rules match either way round.
    Commutative,
    /// `f(f(x, y), z)` is `f(x, f(y, z))`. Folding combines `y` and `z` if they are constants.
    Associative,
    /// `f(x, x)` is `x`, to which it is folded.
    Idempotent,
}

impl Law {
    /// Every law. Later releases may add more.
    pub const ALL: &[Self] = &[Self::Commutative, Self::Associative, Self::Idempotent];

    /// The word for it in files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Commutative => "commutative",
            Self::Associative => "associative",
            Self::Idempotent => "idempotent",
        }
    }

    /// Tries the law on every combination of some special values.
    pub(super) fn check(self, operation: &CustomOp) -> Result<(), String> {
        let name = self.name();
        let mode = match *operation.operands() {
            [left, right] if left == right => left,
            _ => return Err(format!("to be {name}, it must have two operands of one mode")),
        };
        if self != Self::Commutative && operation.mode() != mode {
            return Err(format!("to be {name}, it must yield the mode of its operands"));
        }
        let variables = match self {
            Self::Idempotent => 1,
            Self::Commutative => 2,
            Self::Associative => 3,
        };
        let samples = special_values(mode);
        for combination in 0..samples.len().pow(variables) {
            let sample = |variable| &samples[combination / samples.len().pow(variable) % samples.len()];
            let values: Vec<&Scalar> = (0..variables).map(sample).collect();
            if !self.holds(operation, &values) {
                let values: Vec<String> = values.iter().map(|value| value.to_string()).collect();
                return Err(format!("it is not {name}, as {} show", values.join(" and ")));
            }
        }
        Ok(())
    }

    fn holds(self, operation: &CustomOp, values: &[&Scalar]) -> bool {
        let f = |left: Option<&Scalar>, right: Option<&Scalar>| operation.evaluate(&[left?, right?]);
        let [x, y, z] = [0, 1, 2].map(|position| values.get(position).copied());
        let (left, right) = match self {
            Self::Commutative => (f(x, y), f(y, x)),
            Self::Associative => (f(f(x, y).as_ref(), z), f(x, f(y, z).as_ref())),
            Self::Idempotent => (f(x, x), x.cloned()),
        };
        // Which NaN an operation yields is not specified.
        left == right || [left, right].iter().all(|side| side.as_ref().is_some_and(is_nan))
    }
}

fn is_nan(value: &Scalar) -> bool {
    value.mode().is_float()
        && evaluate(&Op::Cmp(Relation::FORD), Mode::I1, &[value, value]) == Some(false.into())
}

fn special_values(mode: Mode) -> Vec<Scalar> {
    let Mode::Int(bits) = mode else {
        let reals = [0.0, -0.0, 1.0, -1.0, 0.1, 3.0, 1e30, -1e30, f64::INFINITY, f64::NAN];
        return reals.map(|real| Scalar::float(mode, real)).into();
    };
    let plain = [0, 1, 2, 5, -1, -2, 0x5a5a_5a5a_5a5a_5a5a, -0x1234_5678_9abc_def1];
    let extremes = [Scalar::bit(mode, bits - 1), Scalar::low_mask(mode, bits - 1)];
    plain.map(|number| Scalar::int(mode, number)).into_iter().chain(extremes).collect()
}
