//! Oracles: a user's answers to the questions that passes ask about aliases, calls, ranges and frequencies.
//!
//! An oracle goes through three stages, so that it can work on the whole program and on each function.
//!
//! 1. An [`Oracle`] is a named recipe, as a pass is. It can be registered before any program has been read.
//! 2. [`Oracles::study`] gives it a program, from which it makes the value that answers. Those values are the
//!    [`Advice`], which every function's [`Analyses`] shares.
//! 3. When [`Aliases`](crate::Aliases), [`CallEffects`](crate::CallEffects), [`ValueRanges`](crate::ValueRanges) or
//!    [`Frequencies`](crate::Frequencies) is computed for a graph, it takes a `Panel` of the oracles of its kind, each
//!    with the analyses of that graph that it uses.
//!
//! Passes only ever ask those four analyses, so they need not know that there are oracles. Without any, a panel is an
//! empty list, and Firth's own answers take no indirect call.

mod panel;
mod questions;

use std::fmt;
use std::sync::Arc;

use firth_irgraph::Program;

pub(crate) use self::panel::Panel;
pub use self::panel::{Advice, Query};
use self::panel::{Adviser, Terms};
pub use self::questions::{AliasOracle, EffectOracle, FrequencyOracle, RangeOracle};
#[cfg(doc)]
use crate::Analyses;
use crate::Analysis;

/// Studies a program, and adds the result to the advice of its kind.
type Study = dyn Fn(&Program, Terms, &mut Advice) + Send + Sync;

/// A named source of answers of one kind. By default they are combined with Firth's own.
///
/// It is registered as a pass is, and a pipeline that names it has all of its passes consult it.
///
/// Each constructor takes a function that studies a whole program and returns what will answer. The driver calls it
/// before each program pass, before each run of graph passes, and before code generation.
///
/// ```
/// use firth_analysis::{Analyses, Cfg, Frequencies, FrequencyOracle, Loops, Oracle, Oracles, Query};
/// use firth_irgraph::{Builder, Node, Program, Signature};
///
/// struct TenTrips;
///
/// impl FrequencyOracle for TenTrips {
///     fn frequency(&self, query: &Query, block: Node) -> Option<f32> {
///         let depth = query.analysis::<Loops>().depth(query.analysis::<Cfg>().id(block)?);
///         Some(10f32.powi(depth as i32))
///     }
/// }
///
/// let mut program = Program::default();
/// let spin = program.add_function("spin", Signature::default());
/// let mut b = Builder::new(&program, spin);
/// let body = b.new_block();
/// b.jump(body);
/// b.switch_to(body);
/// b.jump(body);
/// let graph = b.finish();
///
/// let oracle = Oracle::frequencies("ten-trips", "Takes each loop to run ten times", |_program| TenTrips);
/// let oracles = Oracles::from(oracle.using::<Cfg>().using::<Loops>());
/// let analyses = Analyses::with_advice(oracles.study(&program));
/// let body = analyses.get::<Cfg>(&program, &graph).id(body).unwrap();
/// assert_eq!(analyses.get::<Frequencies>(&program, &graph).block(body), 10.0);
/// ```
#[derive(Clone)]
pub struct Oracle {
    description: String,
    terms: Terms,
    study: Arc<Study>,
}

impl Oracle {
    /// An oracle that tells which accesses cannot touch the same bytes.
    pub fn aliases<O: AliasOracle + 'static>(
        name: impl Into<String>,
        description: impl Into<String>,
        study: impl Fn(&Program) -> O + Send + Sync + 'static,
    ) -> Self {
        Self::new(name.into(), description.into(), move |program, terms, advice| {
            advice.aliases.push(Adviser { terms, answerer: Arc::new(study(program)) });
        })
    }

    /// An oracle that tells what calls are certain not to do.
    pub fn effects<O: EffectOracle + 'static>(
        name: impl Into<String>,
        description: impl Into<String>,
        study: impl Fn(&Program) -> O + Send + Sync + 'static,
    ) -> Self {
        Self::new(name.into(), description.into(), move |program, terms, advice| {
            advice.effects.push(Adviser { terms, answerer: Arc::new(study(program)) });
        })
    }

    /// An oracle that bounds integers and addresses.
    pub fn ranges<O: RangeOracle + 'static>(
        name: impl Into<String>,
        description: impl Into<String>,
        study: impl Fn(&Program) -> O + Send + Sync + 'static,
    ) -> Self {
        Self::new(name.into(), description.into(), move |program, terms, advice| {
            advice.ranges.push(Adviser { terms, answerer: Arc::new(study(program)) });
        })
    }

    /// An oracle that predicts branches, or how often blocks run.
    pub fn frequencies<O: FrequencyOracle + 'static>(
        name: impl Into<String>,
        description: impl Into<String>,
        study: impl Fn(&Program) -> O + Send + Sync + 'static,
    ) -> Self {
        Self::new(name.into(), description.into(), move |program, terms, advice| {
            advice.frequencies.push(Adviser { terms, answerer: Arc::new(study(program)) });
        })
    }

    fn new(
        name: String,
        description: String,
        study: impl Fn(&Program, Terms, &mut Advice) + Send + Sync + 'static,
    ) -> Self {
        Self { description, terms: Terms::new(name), study: Arc::new(study) }
    }

    /// The same oracle, which may ask its [`Query`] for this analysis of the function.
    #[must_use]
    pub fn using<A: Analysis>(mut self) -> Self {
        self.terms.add_analysis::<A>();
        self
    }

    /// The same oracle, whose answers take the place of Firth's own. Other oracles of its kind are still asked.
    #[must_use]
    pub fn replacing(mut self) -> Self {
        self.terms.replaces = true;
        self
    }

    /// The name on the command line and in messages: lower-case words joined by hyphens.
    pub fn name(&self) -> &str {
        &self.terms.name
    }

    /// What it knows, in one line.
    pub fn description(&self) -> &str {
        &self.description
    }
}

impl fmt::Debug for Oracle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The oracles that a run consults, in order. The default has none.
#[derive(Clone, Debug, Default)]
pub struct Oracles(Vec<Oracle>);

impl Oracles {
    /// Adds an oracle at the end, in place of any other of its name.
    pub fn push(&mut self, oracle: Oracle) {
        self.0.retain(|known| known.name() != oracle.name());
        self.0.push(oracle);
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Has each oracle study the program as it is now.
    pub fn study(&self, program: &Program) -> Advice {
        let mut advice = Advice::default();
        for oracle in &self.0 {
            (oracle.study)(program, oracle.terms.clone(), &mut advice);
        }
        advice
    }
}

impl From<Oracle> for Oracles {
    fn from(oracle: Oracle) -> Self {
        Self(vec![oracle])
    }
}
