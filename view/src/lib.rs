//! Graphviz views of Firth graphs, and a pass-by-pass trace.
//!
//! A [`Drawing`] shows one graph, also in the middle of a pass. [`calls`], [`interprocedural`] and [`types`] show a
//! program, and [`machine`] its code. Each gives a [`Dot`], which can be saved as text or as a picture. A
//! [`Tracer`] follows one function through a pipeline, and writes a page of HTML. [`Tables`] gives nodes and edges as CSV.

mod annotations;
mod difference;
mod dot;
mod drawing;
mod escape;
mod focus;
mod folding;
mod label;
mod names;
mod snapshot;
mod style;
mod tables;
mod trace;
mod views;

pub use annotations::{Annotations, Colour};
pub use dot::{Dot, Picture, RenderError};
pub use drawing::{Drawing, Edges, Stubs, Style, View};
pub use names::{demangle, is_name_of};
pub use tables::Tables;
pub use trace::{TraceOptions, Tracer};
pub use views::calls::calls;
pub use views::interprocedural::interprocedural;
pub use views::machine::machine;
pub use views::types::types;
