//! Profiles: how often each function was called and each edge was taken, for profile-guided optimisation (PGO).
//!
//! A [`Profile`] comes from the interpreter's counts or from an [`InstrumentedBuild`]. It speaks of a program as that
//! was read, before any pass. [`Profile::apply`] writes it into such a program as branch weights and entry counts.
//! Passes carry those along, and read them through [`Frequencies`](firth_analysis::Frequencies).

mod apply;
mod build;
mod file;
mod identity;
mod instrument;
mod record;

pub use apply::{Applied, WrongProgram};
pub use build::{BuildError, InstrumentedBuild};
pub use record::Profile;
