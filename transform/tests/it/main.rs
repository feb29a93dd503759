//! Tests of the driver and the passes through their public API.

mod alias_tags;
mod attributes;
mod driver;
mod editing;
mod formats;
mod incremental;
mod inlining;
mod inlining_policies;
mod large_flow;
mod lower;
mod manual;
mod optimisations;
mod parameters;
mod queries;
mod rules;
mod rules_applied;
mod samples;
mod scalar;
mod slots;
mod texts;
mod wide_addresses;
