//! Tests of the testkit through its public API.

mod generate;
