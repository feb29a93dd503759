//! Tests of the testkit through its public API.

mod aliases;
mod correlated;
mod editing;
mod export;
#[cfg(feature = "fuzz")]
mod fuzz;
mod generate;
mod inductions;
mod invariants;
mod pipelines;
mod reduce;
mod values;
mod wrong_passes;
