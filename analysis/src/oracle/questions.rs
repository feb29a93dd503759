//! The questions of each kind of oracle. Every default is the answer that claims nothing.

use firth_irgraph::Node;

use super::Query;
use crate::{Effects, Footprint, Range};

/// Tells which operations cannot touch the same bytes. A "no" from Firth or from any oracle is believed.
///
/// It is asked while a pass edits the graph, so it may meet nodes that are younger than its analyses.
pub trait AliasOracle: Send + Sync {
    /// Whether the bytes may overlap. A "no" permits any reordering of the two accesses.
    ///
    /// A node that both addresses depend on has the same value in both. A footprint without a size reaches to both
    /// ends of its object.
    fn may_alias(&self, query: &Query, first: &Footprint, second: &Footprint) -> bool;

    /// Whether a load may read bytes whose last store was this one, although they may overlap. This is the question
    /// that types can answer. A "no" only lets the load look past the store.
    fn may_read_from(&self, _query: &Query, _loaded: &Footprint, _stored: &Footprint) -> bool {
        true
    }

    /// Whether a `Call` may write the bytes.
    fn call_may_write(&self, _query: &Query, _call: Node, _bytes: &Footprint) -> bool {
        true
    }

    /// Whether a `Call` may read the bytes.
    fn call_may_read(&self, _query: &Query, _call: Node, _bytes: &Footprint) -> bool {
        true
    }
}

/// Tells what a call is certain not to do. What Firth or any oracle promises is believed.
pub trait EffectOracle: Send + Sync {
    /// What is certain of every defined run of a `Call`. The default [`Effects`] promise nothing.
    fn effects(&self, query: &Query, call: Node) -> Effects;
}

/// Bounds integers of up to 64 bits, and addresses. The ranges of Firth and of all oracles are intersected.
///
/// A range must hold for every choice of unspecified bits, and must be of its node's mode.
pub trait RangeOracle: Send + Sync {
    /// A range that holds wherever the node has a value.
    fn range(&self, query: &Query, node: Node) -> Option<Range>;

    /// The ranges that hold once an edge out of a `Cond` or a `Switch` has been taken, for nodes that have their
    /// values at that branch.
    fn ranges_on_edge(&self, _query: &Query, _edge: Node) -> Vec<(Node, Range)> {
        Vec::new()
    }
}

/// Predicts how often code runs. The first oracle that has an answer gives it. A bad one only makes code worse.
pub trait FrequencyOracle: Send + Sync {
    /// The chance that a block with several exits is left by this edge. The exits without an answer share the rest.
    ///
    /// It comes before Firth's heuristics. It comes before the weights of the branch, such as a profile's, only if the
    /// oracle is [replacing](super::Oracle::replacing).
    fn probability(&self, _query: &Query, _edge: Node) -> Option<f32> {
        None
    }

    /// How often a block runs for each call of the function, in place of what follows from the probabilities.
    fn frequency(&self, _query: &Query, _block: Node) -> Option<f32> {
        None
    }
}
