//! The intrinsics that become nodes, by family. A family gives nothing for operands that do not fit.

mod arithmetic;
mod library;
mod machine;

use firth_irgraph::{Align, Mode, Node, Op, SizeQuery};
use smallvec::SmallVec;

use super::Body;
use super::control::Expectation;
use crate::syntax::{Result, Token};
use crate::tables::intrinsics::Family;

/// How often `llvm.expect` is taken to be right. LLVM gives the two outcomes the weights 2,000 and 1.
const EXPECTED: f64 = 2000.0 / 2001.0;

/// A call of an intrinsic.
#[derive(Clone, Copy)]
pub(super) struct Use<'a> {
    pub(super) name: Token,
    /// The name without `llvm.` and the types.
    pub(super) stem: &'a str,
    pub(super) result: Option<Mode>,
    pub(super) arguments: &'a [Node],
    /// The least alignment of its pointer arguments.
    pub(super) align: Align,
}

impl Body<'_> {
    /// Makes the nodes for a call, and returns its result if it has one.
    pub(super) fn intrinsic(&mut self, family: Family, call: Use) -> Result<Option<Node>> {
        let modes: SmallVec<[Mode; 4]> = call.arguments.iter().map(|&node| self.b.mode(node)).collect();
        let mut arguments: SmallVec<[Node; 4]> = call.arguments.into();
        if computes_with_floats(family, call.stem) {
            for argument in &mut arguments {
                *argument = self.flushed(*argument);
            }
        }
        let call = Use { arguments: &arguments, ..call };
        let node = match family {
            Family::Memory => self.memory_intrinsic(call, &modes),
            Family::Machine => self.machine_intrinsic(call, &modes),
            Family::Query => self.query(call, &modes),
            Family::Identity => call.arguments.first().copied(),
            Family::Integer => self.integer_intrinsic(call, &modes),
            Family::Float => self.float_intrinsic(call, &modes),
            Family::Lanes => self.lane_intrinsic(call, &modes),
            Family::Library => self.library_call(call, &modes),
            Family::LifetimeStart | Family::LifetimeEnd => unreachable!("a marker reads its own arguments"),
        };
        let value = node.filter(|&node| self.b.mode(node).is_data());
        if node.is_none() || value.map(|value| self.b.mode(value)) != call.result {
            return Err(self
                .p
                .blame(call.name, "is not supported with these operands, or has the wrong types"));
        }
        Ok(value)
    }

    /// The value of an argument that must be a constant `i1`.
    fn flag(&self, argument: Node) -> Option<bool> {
        Some(self.b.as_const(argument)?.is_one())
    }

    /// The intrinsics that ask or tell the compiler something.
    fn query(&mut self, call: Use, modes: &[Mode]) -> Option<Node> {
        let (arguments, result) = (call.arguments, call.result?);
        match (call.stem, modes) {
            ("expect" | "expect.with.probability", [value, expected, ..]) if value == expected => {
                let stated = arguments.get(2).and_then(|&node| self.b.as_const(node)?.to_f64());
                if let (Some(value), Some(local)) = (self.b.as_const(arguments[1]).cloned(), self.result) {
                    let probability = stated.unwrap_or(EXPECTED);
                    self.expectations.insert(local, Expectation { value, probability });
                }
                Some(arguments[0])
            }
            ("is.constant", [_]) => Some(self.b.floating(Op::IsConstant, Mode::I1, arguments)),
            ("objectsize", [Mode::Ptr, _, _, _]) if result.is_int() => {
                let mut query = SizeQuery::default();
                query.minimum = self.flag(arguments[1])?;
                query.null_is_unknown = self.flag(arguments[2])?;
                query.dynamic = self.flag(arguments[3])?;
                Some(self.b.floating(Op::ObjectSize(query), result, &arguments[..1]))
            }
            ("allow.ubsan.check", _) => Some(self.b.constant(true)),
            _ => None,
        }
    }
}

/// Whether an intrinsic takes any floats as numbers, and not as bits.
fn computes_with_floats(family: Family, stem: &str) -> bool {
    match family {
        Family::Float => !matches!(stem, "fabs" | "copysign" | "is.fpclass"),
        Family::Lanes => stem.starts_with("vector.reduce."),
        Family::Library => true,
        _ => false,
    }
}
