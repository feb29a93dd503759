//! The functions that a stage has finished with, which are the callees that an inliner can see.

use std::sync::OnceLock;

use firth_irgraph::{Declarations, Entity, Graph, Graphs};
use rustc_hash::FxHashMap;

use super::Callee;
use super::callee::Contents;
use crate::CostModel;

/// What does not depend on the call, and so is found out once for all the callers of a function.
#[derive(Clone, Copy, Debug)]
struct Summary {
    contents: Contents,
    size: u32,
    stack_bytes: u64,
}

/// Graphs that no longer change. Any thread may read them.
#[derive(Debug, Default)]
pub(crate) struct Finished {
    graphs: Graphs,
    summaries: FxHashMap<Entity, OnceLock<Summary>>,
}

impl Finished {
    pub(crate) fn insert(&mut self, graph: Graph) {
        self.summaries.insert(graph.function(), OnceLock::new());
        self.graphs.insert(graph);
    }

    pub(crate) fn graph(&self, function: Entity) -> Option<&Graph> {
        self.graphs.get(function)
    }

    pub(crate) fn into_graphs(self) -> Graphs {
        self.graphs
    }

    pub(super) fn body<'a>(&'a self, declarations: &'a Declarations, function: Entity) -> Option<Body<'a>> {
        Some(Body { declarations, graph: self.graph(function)?, summary: &self.summaries[&function] })
    }
}

/// A finished graph, which is summarised when a policy first asks about it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Body<'a> {
    declarations: &'a Declarations,
    pub(super) graph: &'a Graph,
    summary: &'a OnceLock<Summary>,
}

impl<'a> Body<'a> {
    fn summary(self) -> &'a Summary {
        self.summary.get_or_init(|| {
            let callee = Callee::new(self.graph);
            let costs = CostModel::new(self.declarations.target().description());
            let stack_bytes = callee.stack_bytes(self.declarations);
            Summary { contents: callee.contents, size: costs.function_size(self.graph), stack_bytes }
        })
    }

    pub(super) fn callee(self) -> Callee<'a> {
        Callee { graph: self.graph, contents: self.summary().contents }
    }

    pub(super) fn size(self) -> u32 {
        self.summary().size
    }

    pub(super) fn stack_bytes(self) -> u64 {
        self.summary().stack_bytes
    }
}
