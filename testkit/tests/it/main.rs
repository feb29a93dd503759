//! Tests of the testkit through its public API.

mod aliases;
mod correlated;
mod dependences;
mod editing;
mod export;
#[cfg(feature = "fuzz")]
mod fuzz;
mod generate;
mod inductions;
mod inputs;
mod invariants;
mod loop_mechanisms;
mod pipelines;
mod reduce;
mod soundness;
mod values;
mod wrong_passes;
