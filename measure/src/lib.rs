//! Compares pipelines on real programs.
//!
//! An [`Experiment`] takes each of its programs through each [`Variant`], checks that all of them behave alike,
//! and gives [`Results`]. Those can be saved as CSV or JSON, or made into a [`Table`] and its chart.

mod behaviour;
mod build;
mod chart;
mod coverage;
mod error;
mod experiment;
mod record;
mod results;
mod scatter;
mod sweep;
mod table;
mod timing;
mod trial;
mod variant;

pub use coverage::Coverage;
pub use error::Error;
pub use experiment::{Experiment, Step};
pub use results::{Metric, Results};
pub use table::{Cell, Table};
pub use variant::{LlvmPipeline, Variant};
