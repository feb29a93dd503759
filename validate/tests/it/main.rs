//! Tests of the validator. They need z3.

mod pairs;
mod pipelines;
