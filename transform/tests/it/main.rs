//! Tests of the driver and the passes through their public API.

mod driver;
mod editing;
mod lower;
mod optimisations;
mod samples;
