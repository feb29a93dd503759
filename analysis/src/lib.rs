//! Read-only facts about Firth graphs, and the verifier.
//!
//! A [`Cfg`] numbers a graph's reachable blocks densely, and the other control-flow analyses speak in those
//! [`BlockId`]s. Ask an [`Analyses`] for any of them, and it is computed again only if the graph has changed.
//! An [`Oracle`] adds answers of your own to those about aliases, calls, ranges and frequencies.
//!
//! An analysis expects a graph that passes [`verify`], and may panic when asked about a block, loop or node of
//! another graph. What it claims is true, but how much it finds, and what it estimates, may differ between releases.

mod alias;
mod bits;
mod cache;
mod call_effects;
mod call_graph;
mod cfg;
mod control_dependence;
mod dependence;
mod dominators;
mod effects;
mod frequencies;
mod frontiers;
mod heat;
mod hierarchy;
mod induction;
mod interprocedural;
mod library;
mod lists;
mod liveness;
mod loops;
mod oracle;
mod post_dominators;
mod probabilities;
mod ranges;
mod sparse;
mod verify;
mod visit;
mod words;

pub use alias::{Aliases, Footprint, LoadedBytes, tags_are_compatible};
pub use bits::{AllKnownBits, DemandedBits, KnownBits};
pub use cache::{Analyses, Analysis};
pub use call_effects::CallEffects;
pub use call_graph::CallGraph;
pub use cfg::{BlockId, Cfg};
pub use control_dependence::ControlDependence;
pub use dependence::{Dependence, Dependences, Distance};
pub use dominators::Dominators;
pub use effects::{Effects, FunctionEffects};
pub use frequencies::Frequencies;
pub use frontiers::DominanceFrontiers;
pub use heat::Heat;
pub use hierarchy::Hierarchy;
pub use induction::{
    Affine, Comparison, CountedExit, Evolution, InductionVariable, Inductions, Sum, Term, TripCount,
};
pub use interprocedural::{Interprocedural, Junction, Vertex, VertexId};
pub use library::library_callee;
pub use liveness::Liveness;
pub use loops::{LoopId, Loops};
pub use oracle::{Advice, AliasOracle, EffectOracle, FrequencyOracle, Oracle, Oracles, Query, RangeOracle};
pub use post_dominators::PostDominators;
pub use ranges::{AdvisedRanges, EdgeFacts, NonNull, Range, ValueRanges};
pub use sparse::{DataFlow, Solution};
pub use verify::{VerifyError, output_mode, verify, verify_program};
pub use visit::VisitSet;
