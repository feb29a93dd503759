//! Firth's intermediate representation.
//!
//! A [`Program`] holds [`Declarations`] (types, entities and constants) and one [`Graph`] for each function.
//! A graph is a sea of [`Node`]s, each with an [`Op`], a [`Mode`] and ordered inputs. A [`Builder`] makes
//! graphs in SSA form from variables and jumps, and [`walk`] visits them.
//!
//! `Debug` output is for people, and may change between releases.

mod builder;
mod diagnostic;
mod fold;
mod form;
mod graph;
mod idioms;
mod library;
mod location;
mod mode;
mod name;
mod op;
mod program;
mod scalar;
mod target;
pub mod walk;

pub use builder::{Builder, Variable};
pub use diagnostic::ReadError;
pub use fold::evaluate;
pub use form::{Line, Places, Printer};
pub use graph::{
    Copies, Diamond, Edit, Graph, Node, NodeMap, NodeSet, References, Split, SsaVariables, Stamp, Use,
};
pub use idioms::FloatClass;
pub use library::LibraryFunction;
pub use location::{Location, SourceFile};
pub use mode::{Mode, VectorMode};
pub use name::{Name, spreadsheet_text};
pub use op::attributes::*;
pub use op::custom::{CustomInstruction, CustomOp, CustomOpBuilder, DefinitionError, Law};
pub use op::relation::{Domain, Relation};
pub use op::shape::{Expect, Input, Outputs, Shape};
pub use op::{Op, OpView, Opcode, ops};
pub use petgraph;
pub use program::alias::{AliasTag, AliasTagData, AliasType, AliasTypeData, AliasTypes};
pub use program::class::{Class, Method};
pub use program::constant::flatten::{FlattenError, Reference, Run};
pub use program::constant::{Constant, ConstantKind, Constants};
pub use program::entity::*;
pub use program::function::*;
pub use program::layout::{Align, DataLayout, Layout};
pub use program::link::LinkError;
pub use program::signature::{Convention, Extension, Parameter, Signature};
pub use program::types::{Type, TypeError, TypeKind, Types};
pub use program::{Declarations, Graphs, Program};
pub use scalar::Scalar;
pub use target::*;
