//! Property tests for passes and analyses, in one call.
//!
//! A check draws programs from consecutive seeds and runs each on boundary and random arguments. It goes on until the
//! pass has changed enough of them, in code that those runs execute. The first program that breaks an invariant is
//! shrunk, by the generator and then by the [reducer](crate::reduce), for as long as it breaks the same one.
//! `docs/testing.md` lists the invariants.

mod arguments;
pub(crate) mod behaviour;
mod builder;
mod changes;
mod counterexample;
mod facts;
mod failure;
pub(crate) mod invariants;
pub(crate) mod passes;
pub(crate) mod sample;
mod search;
mod summary;
pub(crate) mod trial;
mod validation;
pub(crate) mod violation;

use firth_irgraph::{Declarations, Graph};
use firth_transform::Pass;

pub use self::builder::Check;
pub use self::counterexample::Counterexample;
pub use self::failure::Failure;
pub use self::summary::Summary;
pub use self::violation::Invariant;
pub use crate::inputs::{Generator, Inputs};
use firth_interpreter::Probe;

/// Tests a pass with the default [`Check`], and panics with a small counterexample if it is wrong.
///
/// It also panics if the pass changes too few of the generated programs. [`Check::program`] gives it others.
///
/// ```
/// firth_testkit::check::check_pass(firth_transform::passes::Fold);
/// ```
#[track_caller]
pub fn check_pass(pass: impl Into<Pass>) {
    if let Err(failure) = Check::default().pass(pass) {
        panic!("{failure}");
    }
}

/// Tests an analysis with the default [`Check`], and panics with a small counterexample if it is wrong.
///
/// `analyse` runs once for each graph. `holds` gets its result each time that a data node is executed.
///
/// ```
/// use firth_irgraph::{NodeSet, Op};
///
/// firth_testkit::check::check_fact(
///     |_declarations, graph| {
///         let mut never_negative = NodeSet::new(graph);
///         graph.nodes().filter(|&node| *graph.op(node) == Op::ZExt).for_each(|node| _ = never_negative.insert(node));
///         never_negative
///     },
///     |never_negative, probe| {
///         !never_negative.contains(probe.node()) || probe.value().to_scalar().is_none_or(|x| !x.is_negative())
///     },
/// );
/// ```
#[track_caller]
pub fn check_fact<A>(analyse: impl Fn(&Declarations, &Graph) -> A, holds: impl Fn(&A, &Probe) -> bool) {
    if let Err(failure) = Check::default().fact(analyse, holds) {
        panic!("{failure}");
    }
}
