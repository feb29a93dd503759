//! The pages of the manual that have Rust in them, so that it is run as doctests.

#[doc = include_str!("../README.md")]
mod readme {}

#[doc = include_str!("../docs/analyses.md")]
mod analyses {}

#[doc = include_str!("../docs/backend.md")]
mod backend {}

#[doc = include_str!("../docs/command-line.md")]
mod command_line {}

#[doc = include_str!("../docs/front-ends.md")]
mod front_ends {}

#[doc = include_str!("../docs/inlining.md")]
mod inlining {}

#[doc = include_str!("../docs/interpreter.md")]
mod interpreter {}

#[doc = include_str!("../docs/loops.md")]
mod loops {}

#[doc = include_str!("../docs/oracles.md")]
mod oracles {}

#[doc = include_str!("../docs/parameters.md")]
mod parameters {}

#[doc = include_str!("../docs/own-operations.md")]
mod own_operations {}

#[doc = include_str!("../docs/passes.md")]
mod passes {}

#[doc = include_str!("../docs/rules.md")]
mod rules {}

#[doc = include_str!("../docs/targets.md")]
mod targets {}

#[doc = include_str!("../docs/testing.md")]
mod testing {}

#[doc = include_str!("../docs/tutorial.md")]
mod tutorial {}

#[doc = include_str!("../docs/validation.md")]
mod validation {}

#[doc = include_str!("../docs/viewing.md")]
mod viewing {}
