//! Merging narrow accesses to adjacent bytes into one. The wider access is no more aligned than its first part, so
//! this pays on targets that allow unaligned accesses, as ARMv7 does.

mod loads;
mod stores;

use firth_irgraph::Graph;

use crate::{GraphPass, PassContext, PassError};

/// The pass `merge-accesses`.
pub(crate) struct MergeAccesses;

impl GraphPass for MergeAccesses {
    fn name(&self) -> &str {
        "merge-accesses"
    }

    fn description(&self) -> &str {
        "Merges loads and stores of adjacent bytes into wider ones"
    }

    fn run(&self, graph: &mut Graph, context: &mut PassContext) -> Result<bool, PassError> {
        let before = graph.stamp();
        loads::merge(graph, context);
        stores::merge(graph, context);
        Ok(graph.stamp() != before)
    }
}

/// The order in memory of the bytes of a number.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    LowFirst,
    HighFirst,
}

impl Order {
    /// Given where in a number each of some consecutive bytes lies, their order and the position of the lowest,
    /// if they make up one field of it.
    fn of(shifts: &[u64]) -> Option<(Self, u64)> {
        if shifts.windows(2).all(|pair| pair[0] + 8 == pair[1]) {
            return Some((Self::LowFirst, shifts[0]));
        }
        shifts
            .windows(2)
            .all(|pair| pair[0] == pair[1] + 8)
            .then(|| (Self::HighFirst, shifts[shifts.len() - 1]))
    }
}
