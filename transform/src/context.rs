//! What a running pass is given besides the thing that it transforms.

use std::borrow::Cow;
use std::sync::Arc;

use firth_analysis::{Advice, Analyses, Analysis, Effects};
use firth_irgraph::{Declarations, Entity, Graph, Node, TargetDescription};

use crate::CostModel;
use crate::inlining::Finished;

/// The fuel that is left, and what the running pass has counted.
#[derive(Debug, Default)]
pub(crate) struct Meter {
    pub(crate) fuel: Option<u64>,
    pub(crate) counters: Vec<(Cow<'static, str>, u64)>,
}

impl Meter {
    fn count(&mut self, counter: Cow<'static, str>, amount: u64) {
        match self.counters.iter_mut().find(|(name, _)| *name == counter) {
            Some((_, total)) => *total += amount,
            None => self.counters.push((counter, amount)),
        }
    }

    fn permit(&mut self, counter: Cow<'static, str>) -> bool {
        let permitted = self.fuel != Some(0);
        if permitted {
            self.fuel = self.fuel.map(|fuel| fuel - 1);
            self.count(counter, 1);
        }
        permitted
    }
}

/// What a [`GraphPass`](crate::GraphPass) has at hand. One context serves one graph.
#[derive(Debug)]
pub struct PassContext<'a> {
    declarations: &'a Declarations,
    analyses: Analyses,
    pub(crate) finished: Option<&'a Finished>,
    pub(crate) meter: Meter,
}

impl<'a> PassContext<'a> {
    /// A context for running a pass by hand, with no callees, no oracles and no limit on fuel.
    pub fn new(declarations: &'a Declarations) -> Self {
        Self { declarations, analyses: Analyses::default(), finished: None, meter: Meter::default() }
    }

    /// The same context, whose analyses consult these oracles.
    #[must_use]
    pub fn with_advice(self, advice: Advice) -> Self {
        Self { analyses: Analyses::with_advice(advice), ..self }
    }

    /// A context for another graph, such as a callee or a copy. It has the same callees and oracles, but analyses and
    /// counters of its own, and no limit on fuel.
    pub fn for_graph(&self) -> Self {
        Self { finished: self.finished, ..Self::new(self.declarations).with_advice(self.advice().clone()) }
    }

    /// The rest of the program.
    pub fn declarations(&self) -> &'a Declarations {
        self.declarations
    }

    /// What is known of the machine that the program is for.
    pub fn target(&self) -> &'static TargetDescription {
        self.declarations.target().description()
    }

    /// What nodes cost on that machine.
    pub fn costs(&self) -> CostModel {
        CostModel::new(self.target())
    }

    /// An analysis of the graph as it is now, as in `context.analysis::<Dominators>(graph)`. It is computed
    /// only if an edit has outdated the last one, and may be held during further edits.
    pub fn analysis<A: Analysis>(&self, graph: &Graph) -> Arc<A> {
        self.analyses.get(self.declarations, graph)
    }

    /// What is certain of a `Call`, by its attributes and by the oracles.
    pub fn effects(&self, graph: &Graph, call: Node) -> Effects {
        self.analyses.effects(self.declarations, graph, call)
    }

    /// The oracles that the analyses consult.
    pub fn advice(&self) -> &Advice {
        self.analyses.advice()
    }

    /// The cache behind [`analysis`](Self::analysis).
    pub fn analyses(&self) -> &Analyses {
        &self.analyses
    }

    /// The graph of a function that has been through the current run of graph passes.
    ///
    /// For a pass that [wants callees](crate::GraphPass::wants_callees), that includes every defined function
    /// that this one calls directly and that does not lead back to it. A cycle of calls is cut at its largest
    /// functions, so the smaller callees in it are included too.
    pub fn callee(&self, function: Entity) -> Option<&'a Graph> {
        self.finished?.graph(function)
    }

    /// Adds to one of the pass's counters.
    pub fn count(&mut self, counter: impl Into<Cow<'static, str>>, amount: u64) {
        self.meter.count(counter.into(), amount);
    }

    /// Asks to make one optional change. Unless the fuel has run out, this spends a unit, adds 1 to the
    /// counter and returns `true`.
    #[must_use]
    pub fn permit(&mut self, counter: impl Into<Cow<'static, str>>) -> bool {
        self.meter.permit(counter.into())
    }
}

/// What a [`ProgramPass`](crate::ProgramPass) has at hand. The default has no oracles and no limit on fuel.
#[derive(Debug, Default)]
pub struct ProgramContext {
    pub(crate) advice: Advice,
    pub(crate) meter: Meter,
}

impl ProgramContext {
    /// What the oracles had found out about the program when the pass began.
    pub fn advice(&self) -> &Advice {
        &self.advice
    }

    /// A context for one graph, whose analyses consult the oracles. Its counters are its own, and it has no limit on
    /// fuel.
    pub fn for_graph<'a>(&self, declarations: &'a Declarations) -> PassContext<'a> {
        PassContext::new(declarations).with_advice(self.advice.clone())
    }

    /// As [`PassContext::count`].
    pub fn count(&mut self, counter: impl Into<Cow<'static, str>>, amount: u64) {
        self.meter.count(counter.into(), amount);
    }

    /// As [`PassContext::permit`].
    #[must_use]
    pub fn permit(&mut self, counter: impl Into<Cow<'static, str>>) -> bool {
        self.meter.permit(counter.into())
    }
}
