//! Firth's pass driver, optimisations and lowerings.
//!
//! A transformation is a [`GraphPass`] or a [`ProgramPass`]. A [`Registry`] knows passes by name, a [`Pipeline`]
//! puts them in order, and a [`Driver`] runs that. The [`lowerings`] then prepare each graph for a back end.

mod context;
mod costs;
mod driver;
mod error;
pub mod inlining;
mod lower;
mod oracle;
mod parameters;
mod pass;
pub mod passes;
mod pipeline;
mod registry;
pub mod rules;
pub mod slots;
mod toolkit;
mod tuning;

pub use context::{PassContext, ProgramContext};
pub use costs::{CostModel, RegisterKind, RegisterNeed};
pub use driver::{Batch, Driver, DriverOptions, FunctionRunner, Observer, Outcome, Report, bisect_by_fuel};
pub use error::{Failure, FailureKind, PassError};
pub use lower::{
    LoweringOptions, NotLowered, check_lowered, check_lowered_for, guard_hierarchies, lowerings,
    program_lowerings,
};
pub use parameters::{Parameter, ParameterError, ParameterType, Parameters};
pub use pass::{GraphPass, Pass, ProgramPass};
pub use pipeline::{Edit, Level, Pipeline, PipelineError, split_list};
pub use registry::{Registry, UnknownPass};
pub use toolkit::clamps::Clamp;
pub use toolkit::loops;
pub use toolkit::weights::set_weights;
pub use toolkit::worklist::Worklist;
pub use tuning::Tuning;
