//! The blocks that a run must reach in order to test a change.

use firth_interpreter::ChangedBlocks;
use firth_irgraph::Node;

use crate::Change;

/// The changed blocks of each version. If there are none in either, as when only unused nodes have gone, any run will do.
pub(super) fn blocks(change: &Change) -> [Vec<Node>; 2] {
    let (old, new) = (change.old.graph, change.new.graph);
    let blocks =
        [(old, new), (new, old)].map(|(graph, other)| ChangedBlocks::new(graph, other).blocks().to_vec());
    if blocks.iter().all(Vec::is_empty) { [old, new].map(|graph| vec![graph.start_block()]) } else { blocks }
}
