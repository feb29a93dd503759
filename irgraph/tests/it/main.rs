//! Tests of the IR through its public API.

mod calls;
mod constants;
mod custom;
mod evaluate;
mod flatten;
mod forms;
mod identities;
mod idioms;
mod link;
mod manual;
mod out_edges;
mod rare_floats;
mod refine;
mod source_names;
mod targets;
