//! Tests of the encoder, and of the files that are written.

mod instructions;
mod relocations;
