//! Tests of the `firth` command, from outside.

mod command_line;
mod compile;
mod corpus;
mod programs;
mod support;
