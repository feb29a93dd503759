//! Graphviz dumps of Firth graphs.

mod escape;
mod interprocedural;
mod nodes;
mod style;

pub use interprocedural::interprocedural_dot;
pub use nodes::dot;
