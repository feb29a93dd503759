//! Merging narrow accesses to adjacent bytes into one: load combining and store merging.
//!
//! Portable C reads and writes numbers a byte at a time. This pass finds that idiom, in either byte order.
//!
//! ```text
//! p[0] | p[1] << 8                  =>   Load i16 p
//! p[0] << 8 | p[1]                  =>   ByteSwap (Load i16 p)
//! p[0] = x;  p[1] = x >> 8;         =>   Store i16 p, x
//! ```
//!
//! The wider access has no alias tag, since it spans several scalars. It is no more aligned than its first part, so
//! where the target or the function forbids unaligned accesses, that part must be aligned for the whole.

mod loads;
mod stores;

use firth_irgraph::{Graph, Node, Op};

use crate::toolkit::attributes::attributes_of;
use crate::{GraphPass, PassContext, PassError};

crate::parameters! {
    /// The pass `merge-accesses`.
    pub(crate) struct MergeAccesses {
        /// The most nodes in an expression of loads. The default is enough for eight bytes, each extended, shifted and joined.
        max_nodes: usize = 40;
        /// The most loads that may lie between a byte's and the write before it.
        max_loads: usize = 32;
    }
}

impl GraphPass for MergeAccesses {
    fn name(&self) -> &str {
        "merge-accesses"
    }

    fn description(&self) -> &str {
        "Merges loads and stores of adjacent bytes into wider ones"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let before = graph.stamp();
        loads::merge(graph, context, self);
        stores::merge(graph, context);
        Ok(graph.stamp() != before)
    }
}

/// Whether one access of so many bytes may be made at the address of this narrower one.
fn may_widen(graph: &Graph, context: &PassContext, access: Node, size: u64) -> bool {
    let (Op::Load(narrow) | Op::Store(narrow)) = graph.op(access) else { return false };
    let allows_unaligned = context.target().addressing.allows_unaligned
        && !attributes_of(context.declarations(), graph).strict_align;
    allows_unaligned || narrow.align.bytes() >= size
}

/// The order in memory of the bytes of a number.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ByteOrder {
    /// That of every target.
    LittleEndian,
    BigEndian,
}

/// Consecutive bytes of a number, as they lie in memory.
#[derive(Clone, Copy)]
struct Field {
    order: ByteOrder,
    /// The position in the number of the field's lowest bit.
    shift: u64,
}

impl Field {
    /// The field that some bytes at rising addresses make up, given the position of each in the number.
    fn of(shifts: &[u64]) -> Option<Self> {
        if shifts.windows(2).all(|pair| pair[0] + 8 == pair[1]) {
            Some(Self { order: ByteOrder::LittleEndian, shift: *shifts.first()? })
        } else if shifts.windows(2).all(|pair| pair[0] == pair[1] + 8) {
            Some(Self { order: ByteOrder::BigEndian, shift: *shifts.last()? })
        } else {
            None
        }
    }

    /// Turns the field's value into what one access moves, or back.
    fn reorder(self, graph: &mut Graph, value: Node) -> Node {
        match self.order {
            ByteOrder::LittleEndian => value,
            ByteOrder::BigEndian => graph.unary(Op::ByteSwap, value),
        }
    }
}
