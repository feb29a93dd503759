//! Oracles that have studied a program, and those of one kind at work on one graph.

use std::any::{Any, type_name};
use std::fmt;
use std::sync::Arc;

use firth_irgraph::{Declarations, Graph};

use super::{AliasOracle, EffectOracle, FrequencyOracle, RangeOracle};
use crate::{Analyses, Analysis};

/// The result of any [`Analysis`].
type Snapshot = Arc<dyn Any + Send + Sync>;

/// How an oracle is consulted.
#[derive(Clone)]
pub(super) struct Terms {
    pub(super) name: Arc<str>,
    pub(super) replaces: bool,
    /// How to get each analysis that it uses.
    analyses: Vec<fn(&Analyses, &Declarations, &Graph) -> Snapshot>,
}

impl Terms {
    pub(super) fn new(name: String) -> Self {
        Self { name: name.into(), replaces: false, analyses: Vec::new() }
    }

    pub(super) fn add_analysis<A: Analysis>(&mut self) {
        self.analyses.push(|analyses, declarations, graph| analyses.get::<A>(declarations, graph));
    }
}

/// An oracle that has studied a program.
pub(crate) struct Adviser<O: ?Sized> {
    pub(super) terms: Terms,
    pub(super) answerer: Arc<O>,
}

// Deriving would ask that `O` itself can be cloned.
impl<O: ?Sized> Clone for Adviser<O> {
    fn clone(&self) -> Self {
        Self { terms: self.terms.clone(), answerer: self.answerer.clone() }
    }
}

impl<O: ?Sized> fmt::Debug for Adviser<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.terms.name)
    }
}

/// What [oracles](super::Oracles::study) have found out about one program. The default has nothing.
#[derive(Clone, Debug, Default)]
pub struct Advice {
    pub(crate) aliases: Vec<Adviser<dyn AliasOracle>>,
    pub(crate) effects: Vec<Adviser<dyn EffectOracle>>,
    pub(crate) ranges: Vec<Adviser<dyn RangeOracle>>,
    pub(crate) frequencies: Vec<Adviser<dyn FrequencyOracle>>,
}

impl Advice {
    /// Whether an oracle predicts branches, so that their own weights are not all there is to know.
    pub fn has_frequencies(&self) -> bool {
        !self.frequencies.is_empty()
    }

    /// Whether an oracle bounds values, so that a function without branches may have ranges too.
    pub fn has_ranges(&self) -> bool {
        !self.ranges.is_empty()
    }
}

/// The function that an oracle is asked about.
#[derive(Debug)]
pub struct Query<'a> {
    /// The rest of the program.
    pub declarations: &'a Declarations,
    /// The function's graph as it is now.
    pub graph: &'a Graph,
    oracle: &'a str,
    snapshots: &'a [Snapshot],
}

impl<'a> Query<'a> {
    /// An analysis of the graph, as that was when the running pass asked for its own. No oracle has a part in it.
    ///
    /// Panics unless the oracle was made [`using`](super::Oracle::using) it.
    pub fn analysis<A: Analysis>(&self) -> &'a A {
        let found = self.snapshots.iter().find_map(|snapshot| snapshot.downcast_ref());
        found.unwrap_or_else(|| {
            panic!("the oracle `{}` must be made with `.using::<{}>()`", self.oracle, type_name::<A>())
        })
    }
}

/// The oracles of one kind, each with its analyses of one graph.
pub(crate) struct Panel<O: ?Sized> {
    members: Vec<(Adviser<O>, Vec<Snapshot>)>,
    replaces: bool,
}

impl<O: ?Sized> Panel<O> {
    pub(crate) fn new(
        advisers: &[Adviser<O>],
        declarations: &Declarations,
        graph: &Graph,
        analyses: &Analyses,
    ) -> Self {
        let mut members = Vec::new();
        for adviser in advisers {
            // An oracle that used an analysis in which it has a part would wait for itself.
            let unadvised = analyses.without_advice();
            let snapshots = adviser.terms.analyses.iter().map(|get| get(unadvised, declarations, graph));
            members.push((adviser.clone(), snapshots.collect()));
        }
        Self { members, replaces: advisers.iter().any(|adviser| adviser.terms.replaces) }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    /// Whether Firth's own answers are to be left out.
    #[inline]
    pub(crate) fn replaces(&self) -> bool {
        self.replaces
    }

    /// The answer of each oracle to one question.
    #[inline]
    pub(crate) fn ask<T>(
        &self,
        declarations: &Declarations,
        graph: &Graph,
        question: impl Fn(&O, &Query) -> T,
    ) -> impl Iterator<Item = T> {
        self.members.iter().map(move |(adviser, snapshots)| {
            question(
                &adviser.answerer,
                &Query { declarations, graph, oracle: &adviser.terms.name, snapshots },
            )
        })
    }

    /// Whether no oracle says no.
    #[inline]
    pub(crate) fn all_allow(
        &self,
        declarations: &Declarations,
        graph: &Graph,
        question: impl Fn(&O, &Query) -> bool,
    ) -> bool {
        self.ask(declarations, graph, question).all(|answer| answer)
    }
}

impl<O: ?Sized> Clone for Panel<O> {
    fn clone(&self) -> Self {
        Self { members: self.members.clone(), replaces: self.replaces }
    }
}

impl<O: ?Sized> fmt::Debug for Panel<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.members.iter().map(|(adviser, _)| adviser)).finish()
    }
}
