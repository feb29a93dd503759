//! One module for each kind of picture.

pub(crate) mod blocks;
pub(crate) mod calls;
mod flow;
mod folds;
pub(crate) mod interprocedural;
pub(crate) mod machine;
mod nesting;
mod node_boxes;
pub(crate) mod nodes;
pub(crate) mod trees;
pub(crate) mod types;
