//! Tests of the IR through its public API.

mod evaluate;
mod flatten;
mod forms;
mod identities;
mod out_edges;
