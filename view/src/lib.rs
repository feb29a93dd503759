//! Graphviz dumps of Firth graphs.

mod escape;
mod nodes;

pub use nodes::dot;
