//! Tests of the testkit through its public API.

mod fuzz;
mod generate;
mod invariants;
mod reduce;
mod wrong_passes;
