//! What `nsw` says of a subscript that is narrower than an address.
//!
//! On a 64-bit target, `a[i + 1]` with an `int i` extends the sum. The graph has no flags, and an extension of a sum that
//! may wrap hides the distance between `a[i]` and `a[i + 1]`. A sum with `nsw` is poison if it wraps, and any address
//! refines poison. So the subscript is read as the sum of the extensions:
//!
//! ```text
//! %sum   = add nsw i32 %i, 1
//! %index = sext i32 %sum to i64                      =>      Offset %a, (SExt %i) + 1
//! %place = getelementptr i8, ptr %a, i64 %index
//! ```
//!
//! A flag belongs to an instruction, and one node may stand for several. So the records are kept by local name.

use firth_irgraph::{Mode, Node, Op, Sign, Type};

use super::Body;
use crate::syntax::Result;

/// How deep a subscript is taken apart. It also bounds the nodes that are made for one.
const MAX_DEPTH: u32 = 5;

/// An operand, with the local that named it if it is not a constant.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub(super) node: Node,
    pub(super) local: Option<usize>,
}

/// An instruction whose result is the same number when it is computed in more bits.
#[derive(Clone)]
pub(super) enum Unwrapped {
    /// An `add`, `sub` or `mul` with `nsw`.
    Arithmetic(Op, [Operand; 2]),
    /// A `sext`.
    Extension(Operand),
}

impl Body<'_> {
    /// A value of this type, which has this mode.
    pub(super) fn named_operand(&mut self, ty: Type, mode: Mode) -> Result<Operand> {
        let local = self.next_local();
        Ok(Operand { node: self.operand(ty, mode)?, local })
    }

    /// Notes what the current instruction, whose operands have this mode, computes.
    pub(super) fn note_unwrapped(&mut self, mode: Mode, instruction: Unwrapped) {
        let is_narrow_int = mode == Mode::I32 && self.p.scope.index_mode() == Mode::I64;
        // With a dispatch block, an operand's node need not be available where the result is used.
        if let Some(result) = self.result.filter(|_| is_narrow_int && self.dispatch.is_none()) {
            self.unwrapped.insert(result, instruction);
        }
    }

    /// A subscript of a `getelementptr`, with its extension moved inwards as far as the flags allow.
    pub(super) fn subscript(&mut self, index: Operand) -> Node {
        let is_noted = index.local.is_some_and(|local| self.unwrapped.contains_key(&local));
        if is_noted { self.widened(index, MAX_DEPTH) } else { index.node }
    }

    fn widened(&mut self, operand: Operand, depth: u32) -> Node {
        let instruction = operand.local.and_then(|local| self.unwrapped.get(&local)).cloned();
        match instruction.filter(|_| depth > 0) {
            Some(Unwrapped::Arithmetic(op, operands)) => {
                let [left, right] = operands.map(|operand| self.widened(operand, depth - 1));
                self.b.binary(op, left, right)
            }
            Some(Unwrapped::Extension(inner))
                if inner.local.is_some_and(|it| self.unwrapped.contains_key(&it)) =>
            {
                self.widened(inner, depth - 1)
            }
            _ => self.b.resize(operand.node, Mode::I64, Sign::Signed),
        }
    }
}
