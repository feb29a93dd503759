//! The built-in optimisations. They use only the public API.

mod dead_code;
mod dead_entities;
mod dead_stores;
mod devirtualise;
mod find_callees;
mod fold;
mod forward_loads;
mod inline;
mod mark_backedges;
mod number_values;
mod phi_cycles;
mod rotate_loops;
mod scalars;
mod simplify_cfg;
mod size;
mod worklist;

pub use self::dead_code::DeadCode;
pub use self::dead_entities::DeadEntities;
pub use self::dead_stores::DeadStores;
pub use self::devirtualise::Devirtualise;
pub use self::find_callees::FindCallees;
pub use self::fold::Fold;
pub use self::forward_loads::ForwardLoads;
pub use self::inline::{Inline, InlineAlways, InlineSingleCalls};
pub use self::mark_backedges::MarkBackedges;
pub use self::number_values::NumberValues;
pub use self::rotate_loops::RotateLoops;
pub use self::scalars::ReplaceScalars;
pub use self::simplify_cfg::SimplifyCfg;
pub(crate) use self::simplify_cfg::decided_edge;
