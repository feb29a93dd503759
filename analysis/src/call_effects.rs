//! The effects of a graph's calls, by their attributes and by oracles.

use firth_irgraph::{Declarations, Graph, Node, Op};

use crate::oracle::Panel;
use crate::{Analyses, Analysis, EffectOracle, Effects};

/// The [`Effects`] of each call in a graph: what attributes say, and what [oracles](EffectOracle) add.
#[derive(Clone, Debug)]
pub struct CallEffects {
    oracles: Panel<dyn EffectOracle>,
}

impl Analysis for CallEffects {
    fn compute(declarations: &Declarations, graph: &Graph, analyses: &Analyses) -> Self {
        Self { oracles: Panel::new(&analyses.advice().effects, declarations, graph, analyses) }
    }
}

impl CallEffects {
    /// What is certain of a `Call`. Of any other node nothing is known.
    #[inline]
    pub fn of(&self, declarations: &Declarations, graph: &Graph, call: Node) -> Effects {
        self.refine(declarations, graph, call, Effects::of_call(declarations, graph, call))
    }

    /// What is certain of a `Call` of which Firth has found this much by itself.
    #[inline]
    pub fn refine(&self, declarations: &Declarations, graph: &Graph, call: Node, found: Effects) -> Effects {
        if self.oracles.is_empty() {
            return found;
        }
        let Op::Call(site) = graph.op(call) else { return found };
        let own = if self.oracles.replaces() { Effects::default() } else { found };
        let advised = self.oracles.ask(declarations, graph, |oracle, query| oracle.effects(query, call));
        advised.fold(own, Effects::both).with_those_of_site(declarations, site)
    }
}
