//! The built-in optimisations. They use only the public API.

mod dead_code;
mod dead_entities;
mod devirtualise;
mod find_callees;
mod fold;
mod inline;
mod mark_backedges;
mod number_values;
mod phi_cycles;
mod simplify_cfg;
mod worklist;

pub use self::dead_code::DeadCode;
pub use self::dead_entities::DeadEntities;
pub use self::devirtualise::Devirtualise;
pub use self::find_callees::FindCallees;
pub use self::fold::Fold;
pub use self::inline::InlineAlways;
pub use self::mark_backedges::MarkBackedges;
pub use self::number_values::NumberValues;
pub use self::simplify_cfg::SimplifyCfg;
pub(crate) use self::simplify_cfg::decided_edge;
