//! Tests of the driver and the passes through their public API.

mod driver;
mod editing;
mod formats;
mod large_flow;
mod lower;
mod manual;
mod optimisations;
mod rules;
mod samples;
mod scalar;
