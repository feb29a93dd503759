//! Firth's pass driver, optimisations and lowerings.

mod context;
mod error;
mod pass;

pub use context::{PassContext, ProgramContext};
pub use error::{Failure, FailureKind, PassError};
pub use pass::{GraphPass, Pass, ProgramPass};
