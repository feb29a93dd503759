//! Formulas over bit vectors and memories, and a solver for them. Nothing here knows of graphs.
//!
//! `terms` stores each formula once. `logic`, `sums` and `bits` make new ones in a normal form, so that most
//! expressions that a pass has merely rearranged come out as the same term. `prover` decides what is left: `path`
//! simplifies it by the path condition, `cone`
//! picks the part of the formulas that is worth sending, `search` looks for an `assignment` that makes that needless,
//! `script` spells it in SMT-LIB, and `solver` runs the process.

mod assignment;
mod bits;
mod cone;
mod logic;
mod path;
mod prover;
mod script;
mod search;
mod solver;
mod sums;
mod terms;

pub(crate) use self::prover::{Effort, Prover};
pub(crate) use self::solver::Solver;
pub(crate) use self::terms::{Binary, FloatOperation, Kind, MAX_BITS, Sort, Tag, Term, Terms};
